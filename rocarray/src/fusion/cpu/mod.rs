//! Runs a pass on the CPU: one block of elements at a time through each operation's vectorised
//! loop, so that intermediate values stay in the cache, and blocks on all cores.

mod nan;
mod stream;

mod block;
mod reduce;

use super::bindings::Forms;
use super::graph::Id;
use super::pass::{Def, Pass, Term};
use crate::Result;
use crate::runtime::{FaultSink, Work, parallel, run_owned_on_cpu};
use block::{Blocks, Job};
use std::ops::Range;

/// Below this many elements, a task costs more to hand to another core than to do.
const GRAIN: usize = 1 << 15;

/// A pass with one output, and with no reduction unless that is its last value.
pub(super) struct Run<'r> {
    pub pass: &'r Pass<Term>,
    pub words: &'r [u64],
    /// By value, the node that `forms` has its loop under.
    pub nodes: &'r [Id],
    pub forms: &'r Forms,
    pub is_columnwise: bool,
}

/// Runs the pass.
///
/// # Safety
/// Every array must lie inside a buffer of `work`. Nothing else may reach the output, and a position
/// may read only the element of it that it writes.
pub(super) unsafe fn run(run: &Run<'_>, work: &Work<'_>) -> Result<()> {
    let root = run.pass.values.len() - 1;
    if let Def::Reduce(..) = run.pass.values[root].def {
        // SAFETY: the caller vouches for the pass.
        return unsafe { reduce::run(run, work) };
    }
    let job = Job::new(run, root, &Vec::from_iter(0..run.pass.lens.len()));
    // SAFETY: the caller vouches for the pass, and the runtime keeps its buffers alive.
    let body = Box::new(move |sink: &FaultSink| unsafe { elementwise(&job, sink) });
    run_owned_on_cpu(run.pass.name(), work, body)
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
