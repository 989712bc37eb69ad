//! One pass of the radix sort on a GPU.
//!
//! A group goes through its chunk a tile at a time. It orders the tile by digit in shared memory,
//! so that keys which end up side by side leave it together. What it orders are tickets, each a
//! key's digit and its place in the tile, so the order is the stable one just when they rise.
//!
//! A key's rank among those of its digit comes from one atomic addition. That is stable if the
//! lanes of a wave are served in order, which no vendor promises. So the group checks the tickets,
//! and if they do not rise it ranks the tile again, by votes.

use num_traits::AsPrimitive;

use super::{DIGIT_BITS, DIGITS, Pass, Rows, Sorted, Value, chunk_of, digit};
use crate::Result;
use crate::algorithms::input::Flat;
use crate::algorithms::primitive::Primitive;
use crate::algorithms::{GROUP, WAVES};
use crate::prelude::*;

const _: () = assert!(GROUP == DIGITS, "each work-item looks after one digit");

/// The most tiles in a chunk.
const TILES: usize = 4;
/// The loads that a counting work-item has under way at once.
const BATCH: usize = 8;
/// A ticket is a key's digit above this many bits, which hold a place or a count.
const PLACE_BITS: u32 = 16;

/// The keys for each work-item in a tile. With their values and tickets they take at most 40 KiB.
const fn depth<K, V, const PAIRS: bool>() -> usize {
    match size_of::<K>() + if PAIRS { size_of::<V>() } else { 0 } {
        ..=4 => 16,
        5..=8 => 12,
        _ => 8,
    }
}

/// The keys in a chunk. Longer chunks mean fewer counts, once there are enough to fill the device.
pub(super) fn chunk<K: Element, V, const PAIRS: bool>(keys: Flat<'_, K>) -> usize {
    let tile = GROUP * depth::<K, V, PAIRS>();
    tile * (keys.len / tile / (16 * keys.device().limits().compute_units)).clamp(1, TILES)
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

/// `N` elements that lie `step` apart.
#[roc_device]
fn spaced<T: Element, const N: usize>(x: &[T], first: usize, step: usize) -> [T; N] {
    let (part, mut read) = (&x[first..first + (N - 1) * step + 1], [T::placeholder(); N]);
    for i in 0..N {
        read[i] = part[i * step];
    }
    read
}

#[roc_kernel(__gpu_only)]
fn count_digits<K: Primitive>(keys: &[K], pass: Pass, counts: &mut [u32]) {
    let (own, item, chunk) =
        (shared::<[u32; DIGITS]>(), local_id().x, chunk_of(group_id().x, pass));
    own[item] = 0;
    barrier();
    let rest = chunk.end - (chunk.end - chunk.start) % (BATCH * GROUP);
    for start in (chunk.start..rest).step_by(BATCH * GROUP) {
        let read = spaced::<K, BATCH>(keys, start + item, GROUP);
        for i in 0..BATCH {
            atomic_add(&mut own[digit(read[i], pass.shift)], 1);
        }
    }
    for at in (rest + item..chunk.end).step_by(GROUP) {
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
    let kernel = if const { depth::<K, V, PAIRS>() == 16 } {
        move_keys::<K, V, W, PAIRS, 16, { 16 * GROUP }>(
            &keys, &values, pass, ends, to_keys, to_values,
        )
    } else if const { depth::<K, V, PAIRS>() == 12 } {
        move_keys::<K, V, W, PAIRS, 12, { 12 * GROUP }>(
            &keys, &values, pass, ends, to_keys, to_values,
        )
    } else {
        move_keys::<K, V, W, PAIRS, 8, { 8 * GROUP }>(
            &keys, &values, pass, ends, to_keys, to_values,
        )
    };
    let staged = if values.len == 0 { 0 } else { GROUP * depth::<K, V, PAIRS>() };
    kernel.shared_len(staged).launch(Grid::groups(ends.len() / DIGITS).of(GROUP))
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

/// Copies this work-item's share of the `len` elements from `start` to `tile`, and pads it.
#[roc_device]
fn stage<T: Element, const DEPTH: usize, const SIZE: usize>(
    x: &[T],
    (start, len): (usize, usize),
    padding: T,
    tile: &mut [T],
) {
    if len == SIZE {
        let read = spaced::<T, DEPTH>(x, start + own_place::<DEPTH>(0), wave_size());
        for i in 0..DEPTH {
            tile[own_place::<DEPTH>(i)] = read[i];
        }
    } else {
        for i in 0..DEPTH {
            let place = own_place::<DEPTH>(i);
            tile[place] = if place < len { x[start + place] } else { padding };
        }
    }
}

/// The place of this work-item's key number `i`. Each wave takes one part of the tile.
#[roc_device]
fn own_place<const DEPTH: usize>(i: usize) -> usize {
    let item = local_id().x;
    (item / wave_size() * DEPTH + i) * wave_size() + item % wave_size()
}

#[roc_kernel(__gpu_only)]
fn move_keys<K, V, W, const PAIRS: bool, const DEPTH: usize, const SIZE: usize>(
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
    let (tile, tile_values) = (shared::<[K; SIZE]>(), shared_slice::<V>());
    let (tickets, counters) = (shared::<[u32; SIZE]>(), shared::<[[u32; DIGITS]; WAVES]>());
    // For each digit, what turns a place in the ordered tile into one in the result.
    let moves = shared::<[usize; DIGITS]>();
    let (item, chunk) = (local_id().x, chunk_of(group_id().x, pass));
    let (wave, slot) = (item / wave_size(), chunk.slot + item * pass.chunks);
    let inside = |place: u32| place.min(SIZE as u32 - 1) as usize;
    let parts =
        |ticket: u32| ((ticket >> PLACE_BITS) as usize % DIGITS, ticket % (1 << PLACE_BITS));

    let mut next = if slot == 0 { 0 } else { ends[slot - 1] as usize };
    for start in (chunk.start..chunk.end).step_by(SIZE) {
        let len = SIZE.min(chunk.end - start);
        // The padding has the last digit and comes last, so it stays at the end of the tile.
        stage::<K, DEPTH, SIZE>(keys, (start, len), K::from_bits(!K::SIGN), tile);
        if PAIRS && !values.is_empty() {
            stage::<V, DEPTH, SIZE>(values, (start, len), V::placeholder(), tile_values);
        }
        for other in 0..GROUP / wave_size() {
            counters[other][item] = 0;
        }
        barrier();
        let mut ranked = [0u32; DEPTH];
        for i in 0..DEPTH {
            let digit = digit(tile[own_place::<DEPTH>(i)], pass.shift);
            ranked[i] = (digit as u32) << PLACE_BITS | atomic_add(&mut counters[wave][digit], 1);
        }
        barrier();
        let (digit_start, count) = lay_out(counters);
        moves[item] = next.wrapping_sub(digit_start as usize);
        next += count as usize;
        barrier();
        for i in 0..DEPTH {
            let (digit, rank) = parts(ranked[i]);
            tickets[inside(counters[wave][digit] + rank)] =
                ranked[i] - rank + own_place::<DEPTH>(i) as u32;
        }
        barrier();

        let mut falls = false;
        for i in 0..DEPTH / 4 {
            let place = 4 * (i * GROUP + item);
            let [a, b, c, d] = load_wide(tickets, place);
            falls |= (tickets[place.saturating_sub(1)] > a) | (a > b) | (b > c) | (c > d);
        }
        if barrier_any(falls) {
            for i in 0..DEPTH {
                let (place, digit) =
                    (own_place::<DEPTH>(i), digit(tile[own_place::<DEPTH>(i)], pass.shift));
                tickets[inside(take_turn(&mut counters[wave], digit))] =
                    (digit as u32) << PLACE_BITS | place as u32;
            }
            barrier();
        }

        for i in 0..DEPTH {
            let place = i * GROUP + item;
            let (digit, from) = parts(tickets[place]);
            let (key, to, exists) =
                (tile[inside(from)], moves[digit].wrapping_add(place), from < len as u32);
            if exists & (to < to_keys.len()) {
                to_keys[to] = key;
            }
            if PAIRS && exists & (to < to_values.len()) {
                let position = start - chunk.row_start + from as usize;
                let value: V =
                    if values.is_empty() { position.as_() } else { tile_values[inside(from)] };
                to_values[to] = value.as_();
            }
        }
        barrier();
    }
}
