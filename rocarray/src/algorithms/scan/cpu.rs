//! One pass of a scan on the CPU. The order of combining does not depend on the number of cores.

use super::accumulator::{Accumulator, Stored};
use crate::algorithms::cpu::{Memory, Tasks};
use crate::algorithms::input::{Flat, Lanes};
use crate::{Element, Result, RocArray};

/// No more values than this are combined one after another.
const BLOCK: usize = 64;
pub(super) const SEGMENT: usize = BLOCK * BLOCK;
/// The columns that a task scans side by side.
const STRIP: usize = 256;

struct Pass<I, A, O> {
    x: Memory<I>,
    lanes: Lanes,
    carries: Memory<A>,
    totals: Memory<A>,
    out: Memory<O>,
}

/// Fills `out` if it has elements, and else `totals`.
#[track_caller]
pub(super) fn pass<I, A, O, const OP: u8>(
    x: Flat<'_, I>,
    lanes: Lanes,
    carries: &RocArray<A>,
    totals: &mut RocArray<A>,
    out: &mut RocArray<O>,
) -> Result<()>
where
    I: Stored<A>,
    A: Accumulator<OP>,
    O: Stored<A>,
{
    let tasks = Tasks {
        name: "scan",
        count: lanes.outer * lanes.len.div_ceil(SEGMENT) * lanes.inner.div_ceil(STRIP),
        size: lanes.len.min(SEGMENT) * lanes.inner.min(STRIP),
        reads: &[x.buffer, &carries.buffer],
        writes: &[&totals.buffer, &out.buffer],
    };
    let (x, carries) = (Memory::of(&x), Memory::of(carries));
    let pass = Pass { x, lanes, carries, totals: Memory::of(totals), out: Memory::of(out) };
    // SAFETY: `run` holds the four arrays, and gives out each task once.
    tasks.run(move |task| unsafe {
        if lanes.inner == 1 { pass.strip::<OP, 1>(task) } else { pass.strip::<OP, STRIP>(task) }
    })
}

impl<I: Stored<A>, A: Element, O: Stored<A>> Pass<I, A, O> {
    /// Scans up to `WIDTH` neighbouring columns over one segment.
    ///
    /// # Safety
    /// The arrays must be held as [`Tasks::run`] holds them, and no other thread may run this task.
    unsafe fn strip<const OP: u8, const WIDTH: usize>(&self, task: usize)
    where
        A: Accumulator<OP>,
    {
        let Lanes { len, inner, .. } = self.lanes;
        let (strips, segments) = (inner.div_ceil(WIDTH), len.div_ceil(SEGMENT));
        let (place, column) = (task / strips, task % strips * WIDTH);
        let (outer, start) = (place / segments, place % segments * SEGMENT);
        let (slot, end) = (place * inner + column, len.min(start + SEGMENT));
        let width = if WIDTH == 1 { 1 } else { WIDTH.min(inner - column) };
        // SAFETY: the caller holds both for reading.
        let (x, carries) = unsafe { (self.x.read(), self.carries.read()) };

        let identity = A::IDENTITY;
        let [mut carry, mut blocks, mut base, mut local] = [[identity; WIDTH]; 4];
        if start > 0 && !carries.is_empty() {
            carry[..width].copy_from_slice(&carries[slot - inner..][..width]);
        }
        for block in (start..end).step_by(BLOCK) {
            for k in 0..width {
                (base[k], local[k]) = (A::wrapping(carry[k], blocks[k]), identity);
            }
            for row in block..end.min(block + BLOCK) {
                let at = (outer * len + row) * inner + column;
                for (local, &x) in local.iter_mut().zip(&x[at..at + width]) {
                    *local = A::wrapping(*local, I::lift(x));
                }
                if !self.out.is_empty() {
                    let results = (0..width).map(|k| A::wrapping(base[k], local[k]));
                    // SAFETY: these rows and columns belong to this task alone.
                    unsafe { self.out.write_all(at, results.map(O::finish)) };
                }
            }
            (0..width).for_each(|k| blocks[k] = A::wrapping(blocks[k], local[k]));
        }
        if self.out.is_empty() {
            // SAFETY: as above.
            unsafe { self.totals.write_all(slot, blocks[..width].iter().copied()) };
        }
    }
}
