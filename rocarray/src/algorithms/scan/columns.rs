//! One pass of a scan on a GPU, along an axis that is not the last.
//!
//! A group walks down a strip of neighbouring columns. In each step, its work-items form bands one
//! below the other, and each work-item takes [`RUN`] rows of one column.

use super::accumulator::{Accumulator, Stored};
use crate::Result;
use crate::algorithms::GROUP;
use crate::algorithms::input::{Lanes, Line};
use crate::language::intrinsics::prefetch;
use crate::prelude::*;

const RUN: usize = 16;
/// No more steps than this are combined one after another, and then no more such blocks.
const BLOCK: usize = 32;
/// A segment of fewer steps is not worth the two launches that segments cost.
const FEWEST_STEPS: usize = 8;
/// Groups beyond this many take turns, which keeps a launch within every device's grid.
pub(super) const MOST_GROUPS: usize = 1 << 20;

/// How lanes are cut into strips and segments.
#[derive(Clone, Copy, DeviceStruct)]
pub(super) struct Plan {
    pub len: usize,
    pub inner: usize,
    pub columns: usize,
    /// The logarithm of a strip's width.
    pub width_bits: u32,
    pub strips: usize,
    /// The rows in a segment.
    pub rows: usize,
    pub segments: usize,
}

impl Plan {
    pub fn new(Lanes { outer, len, inner }: Lanes, width: usize, rows: usize) -> Self {
        let (columns, segments) = (outer * inner, len.div_ceil(rows));
        let strips = columns.div_ceil(width);
        Self { len, inner, columns, width_bits: width.ilog2(), strips, rows, segments }
    }
}

/// The columns in a strip: enough for whole memory transactions, and more if they are short.
/// So many work-`items` share the strip, and each takes a `run` of rows.
pub(super) fn width(lanes: Lanes, items: usize, run: usize) -> usize {
    let bands = lanes.len.div_ceil(run).min(items).next_power_of_two();
    lanes.inner.min(32).next_power_of_two().max(items / bands)
}

/// The rows in a segment. Lanes are cut only if they are too few to fill the device, or very long.
pub(super) fn segment(lanes: Lanes, device: &Device) -> usize {
    let (width, units) = (width(lanes, GROUP, RUN), device.planning_limits().compute_units);
    let (step, strips) = (GROUP / width * RUN, (lanes.outer * lanes.inner).div_ceil(width));
    let segments = if strips >= 2 * units { 1 } else { (16 * units).div_ceil(strips) };
    step * lanes.len.div_ceil(step * segments).clamp(FEWEST_STEPS, BLOCK * BLOCK)
}

/// Fills `out` if it has elements, and else `totals`.
#[track_caller]
pub(super) fn pass<I, A, O, const OP: u8>(
    x: Line<'_, I>,
    lanes: Lanes,
    rows: usize,
    carries: &RocArray<A>,
    totals: &mut RocArray<A>,
    out: &mut RocArray<O>,
) -> Result<()>
where
    I: Stored<A>,
    A: Accumulator<OP>,
    O: Stored<A>,
{
    let plan = Plan::new(lanes, width(lanes, GROUP, RUN), rows);
    let call = match x {
        Line::Stored(_) => scan_columns::<I, A, O, OP, false>(&x, carries, totals, out, plan),
        Line::Computed(..) => scan_columns::<I, A, O, OP, true>(&x, carries, totals, out, plan),
    };
    call.launch(Grid::groups((plan.strips * plan.segments).min(MOST_GROUPS)).of(GROUP))
}

/// Combines the `total`s of the work-items in this one's column: those above it, and all.
#[roc_device]
fn across_bands<A: Accumulator<OP>, const OP: u8>(
    mut total: A,
    width: usize,
    identity: A,
) -> (A, A) {
    let (totals, item) = (shared::<[A; GROUP]>(), local_id().x);
    let mut reach = width;
    loop {
        barrier();
        totals[item] = total;
        barrier();
        if reach >= GROUP {
            break;
        }
        if item >= reach {
            total = A::combine(totals[item - reach], total);
        }
        reach *= 2;
    }
    let above = if item >= width { totals[(item - width) % GROUP] } else { identity };
    (above, totals[(item | !(width - 1)) % GROUP])
}

#[roc_kernel(__gpu_only)]
fn scan_columns<I, A, O, const OP: u8, const COMPUTED: bool>(
    x: &[I],
    carries: &[A],
    totals: &mut [A],
    out: &mut [O],
    plan: Plan,
) where
    I: Stored<A>,
    A: Accumulator<OP>,
    O: Stored<A>,
{
    let identity = A::IDENTITY;
    // A segment is whole steps of either length.
    let rows = if A::IS_BULKY { RUN / 2 } else { RUN };
    let (item, width) = (local_id().x, 1usize << plan.width_bits);
    let (band, step) = (item >> plan.width_bits, (GROUP >> plan.width_bits) * rows);
    // With a check between the reads, each computed element would wait for its loads before the next
    // one's began, and a formula leaves AMD too few scalar registers to check each store. Stored
    // elements are faster with their checks on wide arrays.
    let total = plan.columns * plan.len;
    assert!(!COMPUTED || total != 0 && total <= x.len() && (out.is_empty() || total <= out.len()));
    for task in (group_id().x..plan.strips * plan.segments).step_by(group_count().x) {
        let segment = task / plan.strips;
        let wanted = (task - segment * plan.strips) * width + (item & (width - 1));
        // Work-items past the last column or row read that one again, and write nothing.
        let (column, exists) = (wanted.min(plan.columns - 1), wanted < plan.columns);
        let outer = column / plan.inner;
        let first = column + outer * (plan.len - 1) * plan.inner;
        let slot = column + (outer * (plan.segments - 1) + segment) * plan.inner;
        let (start, end) = (segment * plan.rows, plan.len.min((segment + 1) * plan.rows));
        let last =
            (first + (end - 1) * plan.inner).min(if COMPUTED { total - 1 } else { usize::MAX });

        let continues = segment > 0 && !carries.is_empty();
        let mut far = if continues { carries[slot - plan.inner] } else { identity };
        let (mut near, mut steps) = (identity, 0u32);
        for row in (start..end).step_by(step) {
            let at = first + (row + band * rows) * plan.inner;
            let mut read = [I::PLACEHOLDER; RUN];
            for i in 0..rows {
                let place = last.min(at + i * plan.inner);
                // SAFETY: `place` is at most `last`, which is below `total`.
                read[i] = if COMPUTED { unsafe { *x.get_unchecked(place) } } else { x[place] };
            }
            // The work-items of a row share the hints for the next step between them.
            let later = at + (step + item % rows) * plan.inner;
            if later <= last {
                prefetch(&x[later]);
            }
            let (mut run, mut total) = ([identity; RUN], identity);
            for i in 0..rows {
                total = A::combine(total, I::lift(read[i]));
                run[i] = total;
            }
            let (above, all) = across_bands::<A, OP>(total, width, identity);
            let base = A::combine(far, A::combine(near, above));
            if exists && !out.is_empty() {
                for i in 0..rows {
                    let place = at + i * plan.inner;
                    if place <= last {
                        let cell = if COMPUTED {
                            // SAFETY: `place` is at most `last`, which is below `total`.
                            unsafe { out.get_unchecked_mut(place) }
                        } else {
                            &mut out[place]
                        };
                        *cell = O::finish(A::combine(base, run[i]));
                    }
                }
            }
            (near, steps) = (A::combine(near, all), steps + 1);
            if steps % BLOCK as u32 == 0 {
                (far, near) = (A::combine(far, near), identity);
            }
        }
        // Rows that were read again spoil only the last segment's total, which starts no other.
        if exists && band == 0 && out.is_empty() {
            totals[slot] = A::combine(far, near);
        }
    }
}
