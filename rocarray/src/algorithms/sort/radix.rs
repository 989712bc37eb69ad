//! One pass of the radix sort on a GPU.
//!
//! A group takes one chunk as its tile. It orders the tile by digit in shared memory,
//! so that keys which end up side by side leave it together. What it orders are tickets, each a
//! key's digit and its place in the tile, so the order is the stable one just when they rise.
//!
//! A key's rank among those of its digit comes from one atomic addition. That is stable if the
//! lanes of a wave are served in order, which no vendor promises. So the group checks the tickets,
//! and if they do not rise it ranks the tile again, by votes.

use num_traits::AsPrimitive;

use super::digits::{DIGIT_BITS, DIGITS, digit, digit_of_pass, may_skip, padding, widened};
use super::{Chunk, Pass, Rows, Sorted, Value, chunk_of};
use crate::Result;
use crate::algorithms::input::Line;
use crate::algorithms::primitive::Primitive;
use crate::algorithms::{GROUP, WAVES, ahead};
use crate::prelude::*;

const _: () = assert!(GROUP == DIGITS, "each work-item looks after one digit");

/// The loads that a counting work-item has under way at once.
const BATCH: usize = 8;
/// A ticket is a key's digit above this many bits, which hold a place or a count.
const PLACE_BITS: u32 = 16;

/// The shared memory of a compute unit, which must hold two tiles so that one loads while the other
/// is ranked.
#[derive(Clone, Copy)]
enum Room {
    /// GCN and CDNA have 64 KiB. Their waves of 64 need half as many counters.
    Small,
    Medium,
    Large,
}

impl Room {
    fn of(device: &Device) -> Self {
        match device.planning_limits() {
            limits if limits.shared_bytes >= 160 << 10 => Self::Large,
            limits if limits.wave_size == 64 => Self::Small,
            _ => Self::Medium,
        }
    }
}

/// The keys for each work-item in a tile, by [`Room`]. A longer tile writes longer runs. None is
/// shorter than 8, where the counts would outweigh the gain.
const fn depths<K, V, const PAIRS: bool>() -> [usize; 3] {
    match size_of::<K>() + if PAIRS { size_of::<V>() } else { 0 } {
        ..=4 => [12, 16, 32],
        5..=8 => [8, 12, 20],
        _ => [8, 8, 12],
    }
}

/// The keys in a chunk, which is one tile. Groups that run together then write side by side, and
/// the cache joins their partial lines.
pub(super) fn chunk<K, V, const PAIRS: bool>(device: &Device) -> usize {
    GROUP * depths::<K, V, PAIRS>()[Room::of(device) as usize]
}

#[track_caller]
pub(super) fn count<K: Primitive>(
    keys: Line<'_, K>,
    pass: Pass,
    known: &RocArray<u64>,
    found: &mut RocArray<u64>,
    counts: &mut RocArray<u32>,
) -> Result<()> {
    let groups = Grid::groups(counts.len() / DIGITS).of(GROUP);
    count_digits(&keys, pass, known, found, counts).launch(groups)
}

/// `N` elements that lie `step` apart.
#[roc_device]
fn spaced<T: Element, const N: usize>(x: &[T], first: usize, step: usize) -> [T; N] {
    let (part, mut read) = (&x[first..first + (N - 1) * step + 1], [T::PLACEHOLDER; N]);
    for i in 0..N {
        read[i] = part[i * step];
    }
    read
}

/// `known` holds the keys' extremes, or else `found` gets them. Either may be empty.
#[roc_kernel(__gpu_only)]
fn count_digits<K: Primitive>(
    keys: &[K],
    pass: Pass,
    known: &[u64],
    found: &mut [u64],
    counts: &mut [u32],
) {
    let Some(which) = digit_of_pass::<K>(pass.shift, known) else { return };
    let (finds, mut extremes) = (may_skip::<K>() && found.len() == 2, [0u64; 2]);
    let (own, item, chunk) =
        (shared::<[u32; DIGITS]>(), local_id().x, chunk_of(group_id().x, pass));
    // Few waves improve on what earlier groups have found, and the rest need no atomics.
    let seen = if finds { [found[0], found[1]] } else { extremes };
    own[item] = 0;
    barrier();
    let rest = chunk.end - (chunk.end - chunk.start) % (BATCH * GROUP);
    for start in (chunk.start..rest).step_by(BATCH * GROUP) {
        let read = spaced::<K, BATCH>(keys, start + item, GROUP);
        for i in 0..BATCH {
            atomic_add(&mut own[digit(read[i], which)], 1);
        }
        if finds {
            for i in 0..BATCH {
                extremes = widened(extremes, read[i]);
            }
        }
    }
    for at in (rest + item..chunk.end).step_by(GROUP) {
        atomic_add(&mut own[digit(keys[at], which)], 1);
        extremes = widened(extremes, keys[at]);
    }
    barrier();
    counts[chunk.slot + item * pass.chunks] = own[item];
    if finds {
        for side in 0..2 {
            if wave_any(extremes[side] > seen[side]) {
                let extreme = wave_max(extremes[side]);
                if lane_id() == 0 {
                    atomic_max(&mut found[side], extreme);
                }
            }
        }
    }
}

#[track_caller]
pub(super) fn distribute<K, V, W, const PAIRS: bool>(
    Rows { keys, values, .. }: Rows<'_, K, V>,
    pass: Pass,
    extremes: &RocArray<u64>,
    ends: &RocArray<u64>,
    Sorted { keys: to_keys, values: to_values }: &mut Sorted<K, W>,
) -> Result<()>
where
    K: Primitive,
    V: Value + AsPrimitive<W>,
    W: Value,
    usize: AsPrimitive<V>,
{
    let ahead = ahead::distance::<K>(keys.device());
    macro_rules! at_depth {
        ($([$small:literal, $medium:literal, $large:literal]),*) => {
            $(if const { matches!(depths::<K, V, PAIRS>(), [$small, $medium, $large]) } {
                match Room::of(keys.device()) {
                    Room::Small => at_depth!($small, { GROUP / 64 }),
                    Room::Medium => at_depth!($medium, WAVES),
                    Room::Large => at_depth!($large, WAVES),
                }
            } else)* {
                unreachable!("`depths` gives no others")
            }
        };
        ($depth:literal, $waves:tt) => {
            move_keys::<K, V, W, PAIRS, $depth, { $depth * GROUP }, $waves>(
                &keys, &values, pass, ahead, extremes, ends, to_keys, to_values,
            )
        };
    }
    let kernel = at_depth!([12, 16, 32], [8, 12, 20], [8, 8, 12]);
    kernel
        .shared_len(if values.len == 0 { 0 } else { pass.chunk })
        .launch(Grid::groups(ends.len() / DIGITS).of(GROUP))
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
/// the start of this work-item's digit.
#[roc_device]
fn lay_out<const ROWS: usize>(counters: &mut [[u32; DIGITS]; ROWS]) -> u32 {
    let (item, waves, sums) = (local_id().x, GROUP / wave_size(), shared::<[u32; ROWS]>());
    let (mut count, mut before) = (0u32, [0u32; ROWS]);
    for wave in 0..ROWS {
        before[wave] = count;
        count += if wave < waves { counters[wave][item] } else { 0 };
    }
    let mut start = wave_prefix_sum(count) - count;
    if lane_id() == wave_size() - 1 {
        sums[item / wave_size()] = start + count;
    }
    barrier();
    for wave in 0..ROWS {
        start += if wave < item / wave_size() { sums[wave] } else { 0 };
    }
    for wave in 0..ROWS {
        if wave < waves {
            counters[wave][item] = start + before[wave];
        }
    }
    start
}

/// Copies this work-item's share of a chunk to `tile`, with padding, and gives it.
#[roc_device]
fn stage<T: Element, const DEPTH: usize>(
    x: &[T],
    chunk: Chunk,
    padding: T,
    tile: &mut [T],
) -> [T; DEPTH] {
    let own = &x[chunk.end.min(chunk.start + own_place::<DEPTH>(0))..chunk.end];
    let mut read = [padding; DEPTH];
    for i in 0..DEPTH {
        if i * wave_size() < own.len() {
            read[i] = own[i * wave_size()];
        }
    }
    let staged = &mut tile[..DEPTH * GROUP];
    for i in 0..DEPTH {
        staged[own_place::<DEPTH>(i)] = read[i];
    }
    read
}

/// The place of this work-item's key number `i`. Each wave takes one part of the tile.
#[roc_device]
fn own_place<const DEPTH: usize>(i: usize) -> usize {
    let item = local_id().x;
    (item / wave_size() * DEPTH + i) * wave_size() + item % wave_size()
}

/// There are `ROWS` rows of counters, at least one for each wave.
#[roc_kernel(__gpu_only)]
#[allow(clippy::too_many_arguments, reason = "a struct cannot carry arrays to a kernel")]
fn move_keys<K, V, W, const PAIRS: bool, const DEPTH: usize, const SIZE: usize, const ROWS: usize>(
    keys: &[K],
    values: &[V],
    pass: Pass,
    ahead: usize,
    extremes: &[u64],
    ends: &[u64],
    to_keys: &mut [K],
    to_values: &mut [W],
) where
    K: Primitive,
    V: Value + AsPrimitive<W>,
    W: Value,
    usize: AsPrimitive<V>,
{
    let Some(which) = digit_of_pass::<K>(pass.shift, extremes) else { return };
    let (tile, tile_values) = (shared::<[K; SIZE]>(), shared_slice::<V>());
    let (tickets, counters) = (shared::<[u32; SIZE]>(), shared::<[[u32; DIGITS]; ROWS]>());
    // For each digit, what turns a place in the ordered tile into one in the result.
    let moves = shared::<[usize; DIGITS]>();
    let (item, chunk) = (local_id().x, chunk_of(group_id().x, pass));
    let (wave, slot) = (item / wave_size(), chunk.slot + item * pass.chunks);
    let inside = |place: u32| place.min(SIZE as u32 - 1) as usize;
    let parts =
        |ticket: u32| ((ticket >> PLACE_BITS) as usize % DIGITS, ticket % (1 << PLACE_BITS));

    let next = if slot == 0 { 0 } else { ends[slot - 1] as usize };
    let len = chunk.end - chunk.start;
    // The padding has the last digit and comes last, so it stays at the end of the tile.
    let own = stage::<K, DEPTH>(keys, chunk, padding(which), tile);
    if PAIRS && !values.is_empty() {
        stage::<V, DEPTH>(values, chunk, V::PLACEHOLDER, tile_values);
        ahead::fetch(values, chunk.start + ahead, SIZE);
    }
    ahead::fetch(keys, chunk.start + ahead, SIZE);
    for other in 0..GROUP / wave_size() {
        counters[other][item] = 0;
    }
    barrier();
    let mut ranked = [0u32; DEPTH];
    for i in 0..DEPTH {
        let digit = digit(own[i], which);
        ranked[i] = (digit as u32) << PLACE_BITS | atomic_add(&mut counters[wave][digit], 1);
    }
    barrier();
    moves[item] = next.wrapping_sub(lay_out(counters) as usize);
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
            let (place, digit) = (own_place::<DEPTH>(i), digit(tile[own_place::<DEPTH>(i)], which));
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
            let position = chunk.start - chunk.row_start + from as usize;
            let value: V =
                if values.is_empty() { position.as_() } else { tile_values[inside(from)] };
            to_values[to] = value.as_();
        }
    }
}
