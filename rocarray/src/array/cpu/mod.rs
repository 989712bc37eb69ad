//! Runs a pass on the CPU: one block of elements at a time through each operation's vectorised
//! loop, so that intermediate values stay in the cache, and blocks on all cores.

mod block;
mod complex;
pub(super) mod forms;
pub(super) mod loops;
pub(super) mod math;
pub(super) mod moments;
pub(super) mod product;
mod reduce;
pub(super) mod reducers;

pub(super) use reducers::Reducer;

use super::plan::{Def, Program, work};
use crate::Result;
use crate::runtime::{FaultSink, parallel, run_owned_on_cpu};
use block::{Blocks, Job};
use std::ops::Range;
use std::panic::Location;

/// Below this many elements, a task costs more to hand to another core than to do.
const GRAIN: usize = 1 << 15;

/// Whether the program has no reduction, or is one reduction and nothing more.
pub(super) fn can_run(program: &Program<'_>) -> bool {
    program.reductions().all(|(index, _)| index == program.values.len() - 1 && !program.spreads())
}

/// Runs the pass.
///
/// # Safety
/// [`can_run`] must hold, and every slot must lie inside its buffer. Nothing else may reach the
/// output, and the program must read it only where it writes it.
pub(super) unsafe fn run(program: Program<'_>, location: &'static Location<'static>) -> Result<()> {
    let root = program.values.len() - 1;
    if let Def::Reduce(reducer) = program.values[root].def {
        // SAFETY: the caller vouches for the program.
        return unsafe { reduce::run(program, reducer, location) };
    }
    let (reads, writes, job) = (program.inputs(), [program.output()], Job::new(&program, root));
    // SAFETY: the caller vouches for the program, and the runtime keeps its buffers alive.
    let body = Box::new(move |sink: &FaultSink| unsafe { elementwise(&job, sink) });
    run_owned_on_cpu(program.name(), &work(program.positions(), &reads, &writes, location), body)
}

/// Calls `body` on ranges that make up `0..tasks`, on all cores if the tasks' `size` is worth it.
pub(crate) fn in_parallel(tasks: usize, size: usize, body: &(dyn Fn(Range<usize>) + Sync)) {
    let fewest = GRAIN.div_ceil(size);
    if tasks < 2 * fewest {
        return body(0..tasks);
    }
    let each = fewest.max(tasks / (16 * parallel::threads()));
    parallel::for_each(tasks.div_ceil(each), &|n| body(n * each..tasks.min((n + 1) * each)));
}

/// # Safety
/// As for [`run`].
unsafe fn elementwise(job: &Job, sink: &FaultSink) {
    let (total, inner) = (job.axes.iter().product::<usize>(), job.axes[job.axes.len() - 1]);
    // Long lines are cut so that no block straddles two, and short ones are gathered.
    let line = if inner >= 128 { inner } else { total };
    let lines = total / line;
    // A transposed input is read in tiles, so that each of its cache lines is fetched once.
    let (band, block) =
        if lines > 1 && job.is_strided() { (16, job.block.min(128)) } else { (1, job.block) };
    let cuts = line.div_ceil(block);
    in_parallel(lines.div_ceil(band) * cuts, band * block.min(line), &|tasks| {
        let mut blocks = Blocks::new(job, sink);
        for task in tasks {
            let (first, start) = (task / cuts * band, task % cuts * block);
            for index in first..lines.min(first + band) {
                // SAFETY: the caller vouches for the job, and each position is in one block.
                unsafe { blocks.write(index * line + start, block.min(line - start)) };
            }
        }
    });
}
