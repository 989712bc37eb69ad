//! One pass of the radix sort on a GPU.
//!
//! A group goes through its chunk a tile at a time. It orders the tile by digit in shared memory,
//! so that keys which end up side by side leave it together.

use num_traits::AsPrimitive;

use super::{DIGIT_BITS, DIGITS, Pass, Rows, Sorted, Value, chunk_of, digit};
use crate::Result;
use crate::algorithms::input::Flat;
use crate::algorithms::primitive::Primitive;
use crate::algorithms::{GROUP, WAVES};
use crate::prelude::*;

const _: () = assert!(GROUP == DIGITS, "each work-item looks after one digit");

/// The tiles in a chunk.
const TILES: usize = 2;
/// The loads that a counting work-item has under way at once.
const BATCH: usize = 8;

/// The keys for each work-item in a tile, which holds at most 32 KiB.
const fn depth<K, V, const PAIRS: bool>() -> usize {
    match size_of::<K>() + if PAIRS { size_of::<V>() } else { 0 } {
        ..=4 => 24,
        5..=8 => 16,
        _ => 8,
    }
}

pub(super) fn chunk<K, V, const PAIRS: bool>() -> usize {
    TILES * GROUP * depth::<K, V, PAIRS>()
}

#[track_caller]
pub(super) fn count<K: Primitive>(
    keys: Flat<'_, K>,
    pass: Pass,
    counts: &mut RocArray<u32>,
) -> Result<()> {
    let groups = Grid::groups(counts.len() / DIGITS).of(GROUP);
    count_digits(&keys, pass, counts).launch(groups)
}

#[roc_kernel(__built_in, __gpu_only)]
fn count_digits<K: Primitive>(keys: &[K], pass: Pass, counts: &mut [u32]) {
    let (own, item, chunk) =
        (shared::<[u32; DIGITS]>(), local_id().x, chunk_of(group_id().x, pass));
    own[item] = 0;
    barrier();
    let mut start = chunk.start;
    while start + BATCH * GROUP <= chunk.end {
        let (batch, mut read) = (&keys[start..start + BATCH * GROUP], [K::placeholder(); BATCH]);
        for i in 0..BATCH {
            read[i] = batch[i * GROUP + item];
        }
        for i in 0..BATCH {
            atomic_add(&mut own[digit(read[i], pass.shift)], 1);
        }
        start += BATCH * GROUP;
    }
    for at in (start + item..chunk.end).step_by(GROUP) {
        atomic_add(&mut own[digit(keys[at], pass.shift)], 1);
    }
    barrier();
    counts[chunk.slot + item * pass.chunks] = own[item];
}

#[track_caller]
pub(super) fn distribute<K, V, W, const PAIRS: bool>(
    Rows { keys, values, .. }: Rows<'_, K, V>,
    pass: Pass,
    ends: &RocArray<u64>,
    Sorted { keys: to_keys, values: to_values }: &mut Sorted<K, W>,
) -> Result<()>
where
    K: Primitive,
    V: Value + AsPrimitive<W>,
    W: Value,
    usize: AsPrimitive<V>,
{
    let kernel = if const { depth::<K, V, PAIRS>() == 24 } {
        move_keys::<K, V, W, PAIRS, 24>(&keys, &values, pass, ends, to_keys, to_values)
    } else if const { depth::<K, V, PAIRS>() == 16 } {
        move_keys::<K, V, W, PAIRS, 16>(&keys, &values, pass, ends, to_keys, to_values)
    } else {
        move_keys::<K, V, W, PAIRS, 8>(&keys, &values, pass, ends, to_keys, to_values)
    };
    kernel.launch(Grid::groups(ends.len() / DIGITS).of(GROUP))
}

/// Counts each lane's digit in its wave's counters. Gives the count before it, in lane order.
#[roc_device]
fn take_turn(counters: &mut [u32; DIGITS], digit: usize) -> u32 {
    let mut alike = wave_active_mask();
    for bit in 0..DIGIT_BITS {
        let is_set = digit & (1 << bit) != 0;
        let lanes = wave_ballot(is_set);
        alike &= if is_set { lanes } else { !lanes };
    }
    let (ahead, mut before) = ((alike & ((1u64 << lane_id()) - 1)).count_ones(), 0u32);
    if ahead == 0 {
        before = atomic_add(&mut counters[digit], alike.count_ones());
    }
    wave_shuffle(before, alike.trailing_zeros() as usize % wave_size()) + ahead
}

/// Replaces each wave's count of each digit by the place in the tile where those keys start. Gives
/// the start and the count of this work-item's digit.
#[roc_device]
fn lay_out(counters: &mut [[u32; DIGITS]; WAVES]) -> (u32, u32) {
    let (item, waves, sums) = (local_id().x, GROUP / wave_size(), shared::<[u32; WAVES]>());
    let (mut count, mut before) = (0u32, [0u32; WAVES]);
    for wave in 0..WAVES {
        before[wave] = count;
        count += if wave < waves { counters[wave][item] } else { 0 };
    }
    let mut start = wave_prefix_sum(count) - count;
    if lane_id() == wave_size() - 1 {
        sums[item / wave_size()] = start + count;
    }
    barrier();
    for wave in 0..WAVES {
        start += if wave < item / wave_size() { sums[wave] } else { 0 };
    }
    for wave in 0..WAVES {
        if wave < waves {
            counters[wave][item] = start + before[wave];
        }
    }
    (start, count)
}

#[roc_kernel(__built_in, __gpu_only, launch_bounds(GROUP, 3))]
fn move_keys<K, V, W, const PAIRS: bool, const DEPTH: usize>(
    keys: &[K],
    values: &[V],
    pass: Pass,
    ends: &[u64],
    to_keys: &mut [K],
    to_values: &mut [W],
) where
    K: Primitive,
    V: Value + AsPrimitive<W>,
    W: Value,
    usize: AsPrimitive<V>,
{
    let (item, chunk, size) = (local_id().x, chunk_of(group_id().x, pass), DEPTH * GROUP);
    let (tile, tile_values) = (shared::<[[K; GROUP]; DEPTH]>(), shared::<[[V; GROUP]; DEPTH]>());
    // For each digit, what turns a place in the tile into one in the result.
    let (counters, moves) = (shared::<[[u32; DIGITS]; WAVES]>(), shared::<[usize; DIGITS]>());
    let wave = item / wave_size();
    // A wave takes one part of the tile, a key for each lane at a time.
    let first = wave * DEPTH * wave_size() + lane_id();

    let slot = chunk.slot + item * pass.chunks;
    let mut next = if slot == 0 { 0 } else { ends[slot - 1] as usize };
    for start in (chunk.start..chunk.end).step_by(size) {
        let len = size.min(chunk.end - start) as u32;
        // The padding has the last digit and comes last, so it stays at the end of the tile.
        let mut own = [K::from_bits(!K::SIGN); DEPTH];
        let present = &keys[start..start + len as usize];
        for i in 0..DEPTH {
            if first + i * wave_size() < present.len() {
                own[i] = present[first + i * wave_size()];
            }
        }
        for other in 0..GROUP / wave_size() {
            counters[other][item] = 0;
        }
        barrier();
        for i in 0..DEPTH {
            atomic_add(&mut counters[wave][digit(own[i], pass.shift)], 1);
        }
        barrier();
        let (digit_start, count) = lay_out(counters);
        moves[item] = next.wrapping_sub(digit_start as usize);
        next += count as usize;
        barrier();

        let mut carried = [V::placeholder(); DEPTH];
        if PAIRS {
            for i in 0..DEPTH {
                let at = start + first + i * wave_size();
                carried[i] =
                    if at < values.len() { values[at] } else { (at - chunk.row_start).as_() };
            }
        }
        for i in 0..DEPTH {
            let place =
                (take_turn(&mut counters[wave], digit(own[i], pass.shift)) as usize).min(size - 1);
            tile[place / GROUP][place % GROUP] = own[i];
            if PAIRS {
                tile_values[place / GROUP][place % GROUP] = carried[i];
            }
        }
        barrier();

        for i in 0..DEPTH {
            let (key, place) = (tile[i][item], i * GROUP + item);
            let to = moves[digit(key, pass.shift)].wrapping_add(place);
            if (place as u32) < len && to < to_keys.len() {
                to_keys[to] = key;
            }
            if PAIRS && (place as u32) < len && to < to_values.len() {
                to_values[to] = tile_values[i][item].as_();
            }
        }
    }
}
