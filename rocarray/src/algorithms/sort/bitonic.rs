//! Sorts short rows on a GPU, with a bitonic network in shared memory.
//!
//! Each row is padded to a power of two, and a group takes as many as fill its tile. Ties go by
//! position, which makes the network stable and keeps the padding last.

use num_traits::AsPrimitive;

use super::{Rows, Sorted, Value};
use crate::Result;
use crate::algorithms::GROUP;
use crate::algorithms::primitive::{Bits, Primitive, ordinal};
use crate::prelude::*;

pub(super) const LONGEST: usize = 2048;

#[track_caller]
pub(super) fn sort<K, V, W>(rows: Rows<'_, K, V>, out: &mut Sorted<K, W>) -> Result<()>
where
    K: Primitive,
    V: Value + AsPrimitive<W>,
    W: Value,
    usize: AsPrimitive<V>,
{
    let (count, padded) = (rows.keys.len / rows.len, rows.len.next_power_of_two());
    sort_short(&rows.keys, &rows.values, rows.len, padded.ilog2(), &mut out.keys, &mut out.values)
        .launch(Grid::groups(count.div_ceil(LONGEST / padded)).of(GROUP))
}

/// A padded row has `2^bits` slots.
#[roc_kernel(__gpu_only)]
fn sort_short<K, V, W>(
    keys: &[K],
    values: &[V],
    len: usize,
    bits: u32,
    sorted_keys: &mut [K],
    sorted_values: &mut [W],
) where
    K: Primitive,
    V: Value + AsPrimitive<W>,
    W: Value,
    usize: AsPrimitive<V>,
{
    let (ordinals, positions) = (shared::<[K::Bits; LONGEST]>(), shared::<[u16; LONGEST]>());
    // The start of a slot's row, its position there, and whether it holds a key.
    let locate = |slot: usize| {
        let row_start = ((group_id().x * LONGEST + slot) >> bits) * len;
        let position = slot & ((1 << bits) - 1);
        (row_start, position, position < len && row_start < keys.len())
    };
    for slot in (local_id().x..LONGEST).step_by(GROUP) {
        let (row_start, position, exists) = locate(slot);
        ordinals[slot] = if exists { ordinal(keys[row_start + position]) } else { <K::Bits>::ONES };
        positions[slot] = position as u16;
    }
    barrier();
    for level in 0..bits {
        for stage in (0..level + 1).rev() {
            // The first stage of a merge pairs each slot with its mirror image.
            let reach = 1u32 << stage;
            let partner = if stage == level { 2 * reach - 1 } else { reach };
            for pair in (local_id().x as u32..LONGEST as u32 / 2).step_by(GROUP) {
                let low = 2 * pair - (pair & (reach - 1));
                let (a, b) = (low as usize % LONGEST, (low ^ partner) as usize % LONGEST);
                let (first, second) = ((ordinals[a], positions[a]), (ordinals[b], positions[b]));
                if (second.0 < first.0) | ((second.0 == first.0) & (second.1 < first.1)) {
                    (ordinals[a], positions[a]) = second;
                    (ordinals[b], positions[b]) = first;
                }
            }
            barrier();
        }
    }
    for slot in (local_id().x..LONGEST).step_by(GROUP) {
        let ((row_start, to, exists), from) = (locate(slot), positions[slot] as usize);
        if exists && !sorted_keys.is_empty() {
            sorted_keys[row_start + to] = keys[row_start + from];
        }
        if exists && !sorted_values.is_empty() {
            let value: V = if values.is_empty() { from.as_() } else { values[row_start + from] };
            sorted_values[row_start + to] = value.as_();
        }
    }
}
