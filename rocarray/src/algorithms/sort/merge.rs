//! Sorts short rows on a GPU, by merging.
//!
//! A group sorts a tile of whole rows in shared memory. Each work-item orders [`DEPTH`] neighbouring
//! keys in registers, and then the work-items of a row merge their sequences in pairs until one is
//! left. A row that exceeds a tile is cut into runs, which a second kernel merges.
//!
//! Lengths are arguments, so these two kernels serve every shape. Both are quick to compile.

use num_traits::AsPrimitive;

use super::{Rows, Sorted, Value};
use crate::Result;
use crate::algorithms::GROUP;
use crate::algorithms::primitive::{Bits, Primitive, from_ordinal, is_tie, ordinal};
use crate::prelude::*;

/// The keys of one work-item. An odd number spreads the work-items over the banks of shared memory,
/// and one more than a power of two leaves little padding in the usual lengths.
const DEPTH: usize = 17;
const TILE: usize = DEPTH * GROUP;
/// Each key is searched for in every other run of its row, so the runs must be few.
const MOST_RUNS: usize = 16;
/// The searches that a compute unit finishes while the host launches the kernels of a radix sort.
const FREE_SEARCHES: usize = 1 << 16;

/// An ordinal in a tile.
type Word<K> = <<K as Primitive>::Bits as Bits>::Word;

/// Whether merging is quicker than a radix sort, which makes a pass for each byte of a key.
pub(super) fn suits<K: Primitive, V>(rows: &Rows<'_, K, V>) -> bool {
    let (runs, units) =
        (rows.len.div_ceil(TILE), rows.keys.device().planning_limits().compute_units);
    let longest = match size_of::<K>() {
        1 => TILE / 2,
        8 => 2 * TILE,
        _ => TILE,
    };
    rows.len <= longest || (runs <= MOST_RUNS && rows.keys.len() <= units * FREE_SEARCHES / runs)
}

/// How rows are dealt to groups and work-items.
///
/// A *team* of neighbouring work-items sorts a *segment*: one run, or as many tiny rows as fit one
/// work-item. In shared memory, each segment is padded to `DEPTH` keys for each work-item.
#[derive(Clone, Copy, DeviceStruct)]
struct Tiling {
    /// The keys in a row.
    len: usize,
    /// The runs in a row.
    runs: usize,
    /// The keys in a run. The last run of a row may be shorter.
    run: u32,
    /// The keys in a segment.
    segment: u32,
    /// The work-items in a team.
    team: u32,
    /// 2¹⁶ divided by `team` and rounded up, which divides a work-item's number exactly.
    reciprocal: u32,
    /// The keys in a full tile, without padding.
    tile: u32,
    /// Bit `i` is set if a work-item's keys `i` and `i + 1` belong to one row.
    joined: u32,
}

impl Tiling {
    fn new(len: usize) -> Self {
        let runs = len.div_ceil(TILE);
        let run = len.div_ceil(runs);
        let segment = run * (DEPTH / run).max(1);
        let team = segment.div_ceil(DEPTH);
        let joined = (1..DEPTH.min(segment)).filter(|i| i % run != 0).map(|i| 1 << (i - 1));
        Self {
            len,
            runs,
            run: run as u32,
            segment: segment as u32,
            team: team as u32,
            reciprocal: (1u32 << 16).div_ceil(team as u32),
            tile: (if runs > 1 { run } else { GROUP / team * segment }) as u32,
            joined: joined.sum(),
        }
    }
}

/// Fills `out`, whose values are wanted only with `PAIRS`.
#[track_caller]
pub(super) fn sort<K, V, W, const PAIRS: bool>(
    Rows { keys, values, len }: Rows<'_, K, V>,
    out: &mut Sorted<K, W>,
) -> Result<()>
where
    K: Primitive,
    V: Value + AsPrimitive<W>,
    W: Value,
    usize: AsPrimitive<V>,
{
    let tiling = Tiling::new(len);
    if tiling.runs == 1 {
        let tiles = Grid::groups(keys.len().div_ceil(tiling.tile as usize)).of(GROUP);
        return sort_tiles::<K, V, W, PAIRS>(
            &keys,
            &values,
            tiling,
            &mut out.keys,
            &mut out.values,
        )
        .launch(tiles);
    }
    // SAFETY: the tiles cover every key.
    let mut runs = unsafe { Sorted::uninit(keys, true, PAIRS) }?;
    let tiles = keys.len() / len * tiling.runs;
    sort_tiles::<K, V, W, PAIRS>(&keys, &values, tiling, &mut runs.keys, &mut runs.values)
        .launch(Grid::groups(tiles).of(GROUP))?;
    merge_runs(&runs.keys, &runs.values, tiling, &mut out.keys, &mut out.values)
        .launch(Grid::groups(keys.len() / len * len.div_ceil(GROUP)).of(GROUP))
}

/// A place in a tile, limited so that it needs no bounds check.
#[roc_device]
#[inline]
fn inside(place: u32) -> usize {
    place.min(TILE as u32 - 1) as usize
}

/// The number of the team that work-item `item` is in.
#[roc_device]
#[inline]
fn team_of(item: u32, tiling: Tiling) -> u32 {
    (item * tiling.reciprocal) >> 16
}

/// For a place in shared memory, where its segment starts among the tile's keys, and its offset in
/// that segment.
#[roc_device]
#[inline]
fn unpadded(place: u32, tiling: Tiling) -> (u32, u32) {
    let team = team_of(place / DEPTH as u32, tiling);
    (team * tiling.segment, place - team * tiling.team * DEPTH as u32)
}

/// Sorts a work-item's keys by odd-even transposition, which is stable.
#[roc_device]
fn sort_own<B: Bits>(own: &mut [B; DEPTH], origins: &mut [u32; DEPTH], tiling: Tiling) {
    #[unroll(1)]
    for _ in 0..tiling.run.min(DEPTH as u32).div_ceil(2) {
        for parity in 0..2 {
            for pair in 0..DEPTH / 2 {
                let i = 2 * pair + parity;
                let swaps = (own[i + 1] < own[i]) & (tiling.joined & (1 << i) != 0);
                let (a, b, c, d) = (own[i], own[i + 1], origins[i], origins[i + 1]);
                (own[i], own[i + 1]) = if swaps { (b, a) } else { (a, b) };
                (origins[i], origins[i + 1]) = if swaps { (d, c) } else { (c, d) };
            }
        }
    }
}

/// Takes `DEPTH` keys from the merger of the sequences `start..middle` and `middle..end`, after
/// skipping `skip`. Ties go to the first sequence. `places` gets where each key was.
#[roc_device]
fn merge_part<B: Bits>(
    tile: &[B; TILE],
    bounds: [u32; 3],
    skip: u32,
    own: &mut [B; DEPTH],
    places: &mut [u32; DEPTH],
) {
    let [start, middle, end] = bounds;
    // The places of the two sequences' next keys always have this sum.
    let sum = start + middle + skip;
    let (mut left, mut most) =
        (start + skip.saturating_sub(end - middle), middle.min(start + skip));
    while left < most {
        let probe = (left + most) / 2;
        let passes = tile[inside(probe)] <= tile[inside(sum - 1 - probe)];
        (left, most) = if passes { (probe + 1, most) } else { (left, probe) };
    }
    let mut right = sum - left;
    let (mut a, mut b) = (tile[inside(left)], tile[inside(right)]);
    for i in 0..DEPTH {
        let takes_right = (right < end) & ((left >= middle) | (b < a));
        let (key, place) = if takes_right { (b, right) } else { (a, left) };
        (own[i], places[i]) = (key, place);
        let next = tile[inside(place + 1)];
        (a, left, b, right) =
            if takes_right { (a, left, next, place + 1) } else { (next, place + 1, b, right) };
    }
}

/// Sorts each run of a tile. What it orders are ordinals. Their origins, which are offsets in the
/// segment, follow them only if there are values or some ordinal stands for several keys.
#[roc_kernel(__gpu_only)]
#[allow(clippy::manual_memcpy, reason = "kernels have no `copy_from_slice`")]
fn sort_tiles<K, V, W, const PAIRS: bool>(
    keys: &[K],
    values: &[V],
    tiling: Tiling,
    sorted_keys: &mut [K],
    sorted_values: &mut [W],
) where
    K: Primitive,
    V: Value + AsPrimitive<W>,
    W: Value,
    usize: AsPrimitive<V>,
{
    let (tile, tile_origins) = (shared::<[Word<K>; TILE]>(), shared::<[u16; TILE]>());
    let (item, group, size) = (local_id().x as u32, group_id().x, tiling.tile as usize);
    // Where the tile starts in its row and in the array, and where it must end.
    let (mut before, mut start, mut limit) = (0, group * size, keys.len());
    if tiling.runs > 1 {
        let row = (group as u32 / tiling.runs as u32) as usize;
        before = (group - row * tiling.runs) * size;
        (start, limit) = (row * tiling.len + before, (row + 1) * tiling.len);
    }
    let part = &keys[start..limit.min(start + size)];

    // The padding has the greatest ordinal and comes last, so it stays at the end of its segment.
    let mut read = [from_ordinal::<K>(<K::Bits>::ONES); DEPTH];
    for i in 0..DEPTH {
        let (segment, offset) = unpadded((i * GROUP) as u32 + item, tiling);
        let at = (segment + offset) as usize;
        if (offset < tiling.segment) & (at < part.len()) {
            read[i] = part[at];
        }
    }
    let mut loses_bits = false;
    for i in 0..DEPTH {
        let number = ordinal(read[i]);
        tile[i * GROUP + item as usize] = <Word<K>>::truncated(number.as_());
        loses_bits |= from_ordinal::<K>(number).to_bits() != read[i].to_bits();
    }
    let tracks = (barrier_any(loses_bits) & K::IS_FLOAT) | PAIRS;

    let (team, first) = (team_of(item, tiling), item as usize * DEPTH);
    let (leader, has_keys) = (team * tiling.team, team * tiling.segment < part.len() as u32);
    let (member, mut own, mut origins) = (item - leader, [<Word<K>>::ONES; DEPTH], [0u32; DEPTH]);
    for i in 0..DEPTH {
        (own[i], origins[i]) = (tile[first + i], member * DEPTH as u32 + i as u32);
    }
    if has_keys {
        sort_own(&mut own, &mut origins, tiling);
    }
    #[unroll(1)]
    for round in 0..GROUP.ilog2() + 1 {
        for i in 0..DEPTH {
            tile[first + i] = own[i];
        }
        if tracks {
            for i in 0..DEPTH {
                tile_origins[first + i] = origins[i] as u16;
            }
        }
        barrier();
        // Each sorted sequence now spans this many work-items.
        let width = 1u32 << round;
        if width >= tiling.team {
            break;
        }
        if has_keys {
            let pair = member & !(2 * width - 1);
            let place = |member: u32| (leader + member.min(tiling.team)) * DEPTH as u32;
            let bounds = [place(pair), place(pair + width), place(pair + 2 * width)];
            merge_part(tile, bounds, (member - pair) * DEPTH as u32, &mut own, &mut origins);
            if tracks {
                for i in 0..DEPTH {
                    origins[i] = tile_origins[inside(origins[i])] as u32;
                }
            }
        }
        barrier();
    }

    #[unroll(1)]
    for place in (item..TILE as u32).step_by(GROUP) {
        let (segment, offset) = unpadded(place, tiling);
        if (offset >= tiling.segment) | (segment + offset >= part.len() as u32) {
            continue;
        }
        let number = <K::Bits>::truncated(tile[place as usize].as_());
        let to = start + (segment + offset) as usize;
        let origin = || tile_origins[place as usize] as u32;
        if to < sorted_keys.len() {
            sorted_keys[to] = if tracks & is_tie::<K>(number) {
                part[(segment + origin()) as usize]
            } else {
                from_ordinal(number)
            };
        }
        if PAIRS {
            let value: V = if values.is_empty() {
                (before + (origin() % tiling.run) as usize).as_()
            } else {
                values[start + (segment + origin()) as usize]
            };
            sorted_values[to] = value.as_();
        }
    }
}

/// Moves each key to its place in its row, which is the number of keys that precede it in all the
/// sorted runs. Each row has whole groups to itself.
#[roc_kernel(__gpu_only)]
fn merge_runs<K: Primitive, W: Value>(
    keys: &[K],
    values: &[W],
    tiling: Tiling,
    sorted_keys: &mut [K],
    sorted_values: &mut [W],
) {
    let (group, len) = (group_id().x as u32, tiling.len as u32);
    let groups = len.div_ceil(GROUP as u32);
    let (start, position) = (
        (group / groups) as usize * tiling.len,
        group % groups * GROUP as u32 + local_id().x as u32,
    );
    if position >= len {
        return;
    }
    let row = &keys[start..start + len as usize];
    let (key, mut rank) = (row[position as usize], 0u32);
    for first in (0..len).step_by(tiling.run as usize) {
        let (mut low, mut high) = (first, len.min(first + tiling.run));
        if (low <= position) & (position < high) {
            (low, high) = (position, position);
        }
        while low < high {
            let probe = (low + high) / 2;
            let (found, own) = (ordinal(row[probe as usize]), ordinal(key));
            let precedes = (found < own) | ((found == own) & (probe < position));
            (low, high) = if precedes { (probe + 1, high) } else { (low, probe) };
        }
        rank += low - first;
    }
    if !sorted_keys.is_empty() {
        sorted_keys[start + rank as usize] = key;
    }
    if !sorted_values.is_empty() {
        sorted_values[start + rank as usize] = values[start + position as usize];
    }
}
