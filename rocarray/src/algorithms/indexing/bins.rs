//! `scatter_add` into few bins, on a GPU.
//!
//! Atomics on a few global addresses take turns. So each group sums its share of the values in
//! shared memory, and then adds each of its sums to the target once. It sums 16-bit floats as `f32`.

use std::ops::Add;

use num_traits::AsPrimitive;

use super::position::Position;
use super::values::{Steps, Values, place};
use crate::algorithms::input::Line;
use crate::algorithms::primitive::{Bits, Primitive, by_scalar};
use crate::prelude::*;
use crate::{Atomic, Result};

/// The work-items of a group. Bins that fill shared memory leave room for only one group.
const GROUP: usize = 1024;
/// The bytes of terms that a work-item has under way at once. With more, it needs too many registers
/// for a compute unit to hold two groups.
const BATCH_BYTES: usize = 16;
/// Fewer values than this are added to the target sooner than three launches are made.
const FEWEST: usize = 1 << 15;
/// Bins are repeated in up to half of shared memory, so that work-items seldom add to the same copy.
const MOST_COPIES: usize = 256;
/// The most work-items that look for bad indices. Up to this many values, each has its own.
const MOST_REPORTERS: usize = 1 << 20;

/// How the values are dealt to groups, and summed there.
#[derive(Clone, Copy, DeviceStruct)]
pub(super) struct Shares {
    /// The rows of values for each group.
    rows: usize,
    /// How often a group holds each bin: a power of two.
    copies: u32,
}

impl Shares {
    /// The shares for `rows` indices into `target`, if shared memory is the quicker way.
    pub fn of<T: Atomic>(target: &ArrayViewMut<'_, T>, rows: usize) -> Option<Self> {
        let (limits, bins, columns) =
            (target.device().planning_limits(), target.len(), target.shape()[1]);
        let sum_bytes = size_of::<T>().max(size_of::<f32>());
        let bytes = bins * sum_bytes;
        let fits = (1..=limits.shared_bytes).contains(&bytes) && columns <= GROUP;
        if target.device().is_cpu() || !fits || rows * columns < FEWEST {
            return None;
        }
        let copies = 1 << (limits.shared_bytes / 2 / bytes).clamp(1, MOST_COPIES).ilog2();
        let resident = (limits.shared_bytes / (bytes * copies)).min(limits.items_per_unit / GROUP);
        let even = rows.div_ceil(resident.max(1) * limits.compute_units);
        let rows = even.next_multiple_of(GROUP / columns * (BATCH_BYTES / sum_bytes));
        // With fewer values than bins, a group would make more global atomics than it saves.
        (rows * columns >= bins).then_some(Self { rows, copies: copies as u32 })
    }
}

/// Adds row `i` of `values` to row `indices[i]` of `target`.
#[track_caller]
pub(super) fn add<T: Atomic, I: Position>(
    target: &mut ArrayViewMut<'_, T>,
    indices: Line<'_, I>,
    values: Values<'_, T>,
    shares: Shares,
) -> Result<()> {
    assert_eq!(values.len, indices.len() * target.shape()[1], "each index has a row of values");
    let mut any_bad = RocArray::<u32>::zeros_on(target.device(), &[1])?;
    let groups = Grid::groups(indices.len().div_ceil(shares.rows)).of(GROUP);
    let slots = target.len() * shares.copies as usize;
    macro_rules! sum_as {
        ($t:ty, $sum:ty) => {{
            let mut target = ArrayViewMut::<$t>::new(target.buffer, target.layout.clone());
            let terms = values.line.bits::<$t>();
            sum_in_groups::<$t, $sum, I, { BATCH_BYTES / size_of::<$sum>() }>(
                &mut target,
                &indices,
                &terms,
                values.steps,
                shares,
                &mut any_bad,
            )
            .shared_len(slots)
            .launch(groups)
        }};
    }
    by_scalar!(T {
        I32 | U32 => sum_as!(u32, u32),
        I64 | U64 => sum_as!(u64, u64),
        F16 => sum_as!(f16, f32),
        Bf16 => sum_as!(bf16, f32),
        F32 => sum_as!(f32, f32),
        F64 => sum_as!(f64, f64),
    })?;
    let each = values.len.div_ceil(MOST_REPORTERS);
    scatter_add(target, &indices, &any_bad, each).launch(values.len.div_ceil(each))
}

/// Copy `c` of bin `b` is slot `b * copies + c`. A bad index adds nothing, and sets `any_bad`.
#[roc_kernel(__gpu_only)]
fn sum_in_groups<T, K, I: Position, const BATCH: usize>(
    target: ViewMut<T, 2>,
    indices: &[I],
    values: &[T],
    steps: Steps,
    shares: Shares,
    any_bad: &mut [u32],
) where
    T: Atomic + AsPrimitive<K>,
    K: Primitive + Atomic + Add<Output = K> + AsPrimitive<T>,
{
    let (sums, item, [len, columns]) = (shared_slice::<K>(), local_id().x as u32, target.shape());
    let (columns, copies) = (columns as u32, shares.copies);
    // Adding -0.0 changes no float, whereas adding 0.0 changes -0.0.
    let nothing = K::from_bits(if K::IS_FLOAT { K::SIGN } else { !<K::Bits>::ONES });
    for slot in (item..sums.len() as u32).step_by(GROUP) {
        sums[slot as usize] = nothing;
    }
    barrier();
    // Each work-item stays in one column, and those that are left over take no rows.
    let (step, row, column) = ((GROUP as u32 / columns) as usize, item / columns, item % columns);
    let start = group_id().x * shares.rows;
    let end = if (row as usize) < step { indices.len().min(start + shares.rows) } else { 0 };
    let (own, pitch) = (column * copies + (row & (copies - 1)), columns * copies);
    // Values for one bin are summed in a register while they follow each other, as sorted ones do.
    let (mut slot, mut pending, mut is_bad) = (own, nothing, false);
    for first in (start + row as usize..end).step_by(BATCH * step) {
        let (mut positions, mut terms) = ([I::PLACEHOLDER; BATCH], [T::PLACEHOLDER; BATCH]);
        let last = (end - 1 - first).min(BATCH * GROUP) as u32;
        for i in 0..BATCH {
            let row = first + ((i * step) as u32).min(last) as usize;
            // SAFETY: the row is below `end`, so it has an index, and `add` has checked that it has
            // values. A check here would make each computed element wait for the one before.
            unsafe {
                positions[i] = *indices.get_unchecked(row);
                terms[i] = *values.get_unchecked(place(steps, row, column as usize));
            }
        }
        for i in 0..BATCH {
            let position = I::row(positions[i]);
            is_bad |= position >= len;
            if (position < len) & ((i * step) as u32 <= last) {
                let next = position as u32 * pitch + own;
                if next != slot {
                    atomic_add(&mut sums[slot as usize], pending);
                    (slot, pending) = (next, nothing);
                }
                let term: K = terms[i].as_();
                pending = pending + term;
            }
        }
    }
    atomic_add(&mut sums[slot as usize], pending);
    if is_bad {
        any_bad[0] = 1;
    }
    barrier();
    for bin in (item..len as u32 * columns).step_by(GROUP) {
        let mut sum = nothing;
        for copy in 0..copies {
            // Neighbours start at different copies, which lie in different banks.
            sum = sum + sums[(bin * copies + ((copy + bin) & (copies - 1))) as usize];
        }
        if sum.to_bits() != nothing.to_bits() {
            let sum: T = sum.as_();
            atomic_add(&mut target[[(bin / columns) as usize, (bin % columns) as usize]], sum);
        }
    }
}

/// Reports bad indices as the kernel that adds to the target directly would, under its name. Each
/// work-item answers for `each` neighbouring values. It takes `target` so that a fault marks it.
#[roc_kernel(__built_in, __gpu_only)]
fn scatter_add<T: Element, I: Position>(
    target: ViewMut<T, 2>,
    indices: &[I],
    any_bad: &[u32],
    each: usize,
) {
    if any_bad[0] != 0 {
        let ([len, columns], first) = (target.shape(), global_id().x * each);
        for row in first / columns..indices.len().min((first + each).div_ceil(columns)) {
            I::checked(indices[row], len);
        }
    }
}
