//! A pass that is one reduction.
//!
//! Each row is cut into parts whose results are merged pairwise. The cuts depend on the shape alone,
//! so the result does not depend on the number of threads.

use super::block::{Blocks, Job, Scratch};
use super::stream::{Lens, Stream};
use super::{Run, in_parallel};
use crate::Result;
use crate::fusion::bindings::Form;
use crate::fusion::graph::NanStep;
use crate::fusion::pass::Def;
use crate::runtime::{Buffer, FaultSink, Work, run_owned_on_cpu};

/// The longest block that is folded at once. With the lanes of a fold, it bounds the rounding error.
const FOLDED: usize = 2048;
/// How many running results are merged one after another at most.
const CHAIN: usize = 16;

struct Reduction {
    job: Job,
    reducer: Form,
    /// The words that a user's operator has captured.
    captured: Vec<u64>,
    output: Stream,
    out_size: usize,
    acc_size: usize,
    rows: usize,
    len: usize,
    /// Whether the job's positions run across the rows first, and then along them.
    columnwise: bool,
    /// A row is cut into `parts` of `span` positions.
    span: usize,
    parts: usize,
    /// The address of the running result of each part of each row, by part and then by row.
    partials: usize,
}

/// # Safety
/// As for [`super::run`].
pub(super) unsafe fn run(run: &Run<'_>, work: &Work<'_>) -> Result<()> {
    let &Run { pass, words, is_columnwise: columnwise, .. } = run;
    let (lens, kept) =
        (Lens::from_iter(pass.lens.iter().map(|len| len.value(words) as usize)), pass.kept());
    let (rows, len) =
        (lens[..kept].iter().product::<usize>(), lens[kept..].iter().product::<usize>());
    let (array, root, mut order) =
        (&pass.arrays[pass.stores[0].0], pass.stores[0].1, Lens::from_iter(0..lens.len()));
    let (address, out_size) = (array.at.offset.value(words) as usize, array.ty.size());
    let output = Stream::new(address, out_size, &array.at, words, &order[..kept], &lens[..kept]);
    let reducer = run.forms.of(run.nodes[root]).expect("a reduction has loops for the CPU");
    let acc_size = if let Form::Fold(loops) = reducer { loops.acc_size } else { out_size };
    let captured = pass.captured(&pass.values[root]).map_or(Vec::new(), |operand| {
        let value = &pass.values[operand];
        let Def::Scalar(word) = value.def else { unreachable!("only a scalar has this type") };
        words[word..][..value.ty.size() / 8].to_vec()
    });
    order.rotate_left(if columnwise { kept } else { 0 });
    let mut job = Job::new(run, pass.values[root].operands[0], &order);
    job.block = job.block.min(FOLDED);
    let span = if columnwise { CHAIN * CHAIN } else { CHAIN * job.block };
    let parts = len.div_ceil(span);
    let count = if parts > 1 { rows * parts } else { 0 };
    let buffer = Buffer::new(work.writes[0].device(), count.saturating_mul(acc_size))?;
    let partials = buffer.address() as usize;
    let reduction = Reduction {
        job,
        reducer,
        captured,
        output,
        out_size,
        acc_size,
        rows,
        len,
        columnwise,
        span,
        parts,
        partials,
    };
    // A search for NaNs computes the elements of another reduction, which reports their faults and prints.
    let repeats = pass.values[pass.values[root].operands[0]].def == Def::Nan(NanStep::Test);
    let body = Box::new(move |sink: &FaultSink| {
        let muted = repeats.then(|| sink.muted());
        // SAFETY: the caller vouches for the pass, and the runtime keeps the buffers alive.
        unsafe { reduction.run(muted.as_ref().unwrap_or(sink)) }
    });
    run_owned_on_cpu(pass.name(), &Work { writes: &[work.writes[0], &buffer], ..*work }, body)
}

impl Reduction {
    /// # Safety
    /// The job, the output and the partial results must be alive, and nothing else may write them.
    unsafe fn run(&self, sink: &FaultSink) {
        let Self { rows, len, span, parts, .. } = *self;
        let width =
            if self.columnwise { self.job.block } else { (self.job.block / len).max(1) }.min(rows);
        let bands = rows.div_ceil(width);
        let band = |index: usize| (index * width, width.min(rows - index * width));
        in_parallel(bands * parts, width * span.min(len), &|tasks| {
            let (mut worker, mut blocks) =
                (Worker::new(self, width, sink), Blocks::new(&self.job, sink));
            for task in tasks {
                let ((row, count), part) = (band(task % bands), task / bands);
                let positions = part * span..len.min((part + 1) * span);
                // SAFETY: these rows and positions exist, and only this task has their results.
                unsafe {
                    let accs = worker.fold(&mut blocks, row, count, positions);
                    match parts {
                        1 => worker.finish(accs, row, count),
                        _ => self
                            .partial(part, row)
                            .copy_from_nonoverlapping(accs, count * self.acc_size),
                    }
                }
            }
        });
        if parts == 1 {
            return;
        }
        in_parallel(bands, width * parts, &|tasks| {
            let worker = Worker::new(self, width, sink);
            for (row, count) in tasks.map(band) {
                // SAFETY: every partial result has been written, and only this task has these rows.
                unsafe {
                    worker.halve(self.partial(0, row), parts, rows * self.acc_size, count);
                    worker.finish(self.partial(0, row), row, count);
                }
            }
        });
    }

    fn partial(&self, part: usize, row: usize) -> *mut u8 {
        std::ptr::with_exposed_provenance_mut(
            self.partials + (part * self.rows + row) * self.acc_size,
        )
    }
}

/// One thread's room for the running results of a band of rows.
struct Worker<'r> {
    of: &'r Reduction,
    sink: &'r FaultSink,
    /// The total, a chain's total, a copy of one row, and a spare.
    rooms: [*mut u8; 4],
    _scratch: Scratch,
}

impl<'r> Worker<'r> {
    fn new(of: &'r Reduction, width: usize, sink: &'r FaultSink) -> Self {
        let room = (width.max(CHAIN).max(of.job.block) * of.acc_size.max(of.out_size))
            .next_multiple_of(256);
        let mut scratch = Scratch::new(4 * room);
        let start = scratch.start();
        Self {
            of,
            sink,
            rooms: [0, 1, 2, 3].map(|n| start.wrapping_add(n * room)),
            _scratch: scratch,
        }
    }

    /// The running results of `count` rows from `row` on, over some positions of each.
    ///
    /// # Safety
    /// The rows must be one band, and the positions one part.
    unsafe fn fold(
        &mut self,
        blocks: &mut Blocks<'_>,
        row: usize,
        count: usize,
        positions: std::ops::Range<usize>,
    ) -> *mut u8 {
        let Reduction { rows, len, ref job, .. } = *self.of;
        let (size, [total, chain, ..]) = (self.of.acc_size, self.rooms);
        // SAFETY: each block lies within the band and the part, and each room holds a band's
        // results or those of a part's blocks. A room is merged only once it has been written.
        unsafe {
            if self.of.columnwise {
                for first in positions.clone().step_by(CHAIN) {
                    let into = if first == positions.start { total } else { chain };
                    for position in first..positions.end.min(first + CHAIN) {
                        let xs = blocks.compute(position * rows + row, count, None);
                        match position == first {
                            true => self.lift(xs, count, position, into),
                            false => self.absorb(xs, count, position, into),
                        }
                    }
                    if into != total {
                        self.merge(total, chain, count);
                    }
                }
            } else if len <= job.block {
                self.fold_rows(blocks.compute(row * len, count * len, None), count, len, 0, total);
            } else {
                for (index, first) in positions.clone().step_by(job.block).enumerate() {
                    let taken = job.block.min(positions.end - first);
                    let xs = blocks.compute(row * len + first, taken, None);
                    self.fold_rows(xs, 1, taken, first, total.add(index * size));
                }
                self.halve(total, positions.len().div_ceil(job.block), size, 1);
            }
        }
        total
    }

    /// Merges `sets` sets of `count` running results, `pitch` bytes apart, pairwise into the first.
    ///
    /// # Safety
    /// Those results must be valid and ours alone.
    unsafe fn halve(&self, accs: *mut u8, mut sets: usize, pitch: usize, count: usize) {
        while sets > 1 {
            let kept = sets.div_ceil(2);
            for set in kept..sets {
                // SAFETY: the caller vouches for both sets, which differ.
                unsafe { self.merge(accs.add((set - kept) * pitch), accs.add(set * pitch), count) };
            }
            sets = kept;
        }
    }

    /// # Safety
    /// `accs` must hold the running results of the band at `row`, whose outputs are ours alone.
    unsafe fn finish(&self, accs: *const u8, row: usize, count: usize) {
        // SAFETY: the caller vouches for both ends, and the spare room holds a band's results.
        unsafe {
            let Form::Fold(loops) = self.of.reducer else {
                return self.of.output.scatter(row, count, accs);
            };
            (loops.finish)(accs, count, self.of.len, self.rooms[3]);
            self.of.output.scatter(row, count, self.rooms[3]);
        }
    }
}

/// Each of these does what the loop of its name does, for at most a block of elements. The running
/// result of a user's operator is one more element.
impl Worker<'_> {
    unsafe fn lift(&self, xs: *const u8, len: usize, position: usize, accs: *mut u8) {
        // SAFETY: the caller keeps the loop's contract.
        unsafe {
            match self.of.reducer {
                Form::Fold(loops) => (loops.lift)(xs, len, position, accs),
                Form::Block(_) => accs.copy_from_nonoverlapping(xs, len * self.of.acc_size),
            }
        }
    }

    unsafe fn absorb(&self, xs: *const u8, len: usize, position: usize, accs: *mut u8) {
        // SAFETY: the caller keeps the loop's contract.
        unsafe {
            match self.of.reducer {
                Form::Fold(loops) => (loops.absorb)(xs, len, position, accs),
                Form::Block(_) => self.merge(accs, xs, len),
            }
        }
    }

    unsafe fn merge(&self, accs: *mut u8, others: *const u8, len: usize) {
        // SAFETY: the caller keeps the loop's contract, and the spare room holds a block.
        unsafe {
            match self.of.reducer {
                Form::Fold(loops) => (loops.merge)(accs, others, len),
                Form::Block(operator) => {
                    let captured = self.of.captured.as_ptr().cast();
                    operator(&[accs, others, captured], self.rooms[3], len, 0, self.sink);
                    self.lift(self.rooms[3], len, 0, accs);
                }
            }
        }
    }

    unsafe fn fold_rows(
        &self,
        xs: *const u8,
        rows: usize,
        len: usize,
        first: usize,
        accs: *mut u8,
    ) {
        let (size, copy) = (self.of.acc_size, self.rooms[2]);
        // SAFETY: the caller keeps the loop's contract, and uses the room for a row's copy nowhere.
        unsafe {
            if let Form::Fold(loops) = self.of.reducer {
                return (loops.fold)(xs, rows, len, first, accs);
            }
            for row in 0..rows {
                self.lift(xs.add(row * len * size), len, first, copy);
                let mut left = len;
                while left > 1 {
                    self.merge(copy, copy.add(left.div_ceil(2) * size), left / 2);
                    left = left.div_ceil(2);
                }
                self.lift(copy, 1, first, accs.add(row * size));
            }
        }
    }
}
