//! What a group does with its tile, in a scan of the last axis.
//!
//! Each wave takes one part of the tile, in `DEPTH` steps of one vector for each lane. The [`tree`](super::tree)
//! gives the total of what precedes the tile in its first row.

use super::accumulator::{Accumulator, Stored};
use super::tree::{FAN_BITS, publish, siblings};
use crate::algorithms::{GROUP, WAVES};
use crate::prelude::*;

/// More levels than the tree of any array has.
const LEVELS: usize = 16;

#[derive(Clone, Copy, DeviceStruct)]
pub(super) struct Plan {
    /// The elements in a row.
    pub len: usize,
    /// The levels of the tree, or 0 if there is none.
    pub levels: usize,
    pub patience: u32,
    pub ahead: usize,
}

/// Where rows start in a tile, in 32 bits: a long row is replaced by a shorter one that starts and
/// ends at the same places in the tile.
#[derive(Clone, Copy, DeviceStruct)]
pub(super) struct Starts {
    phase: u32,
    period: u32,
}

#[roc_device]
impl Starts {
    /// For a tile of `size` elements whose first has `phase` before it in a row of `len`.
    pub fn of_tile(phase: usize, size: usize, len: usize) -> Starts {
        let period = len.min(2 * size);
        let phase = if len - phase < size { period - (len - phase) } else { phase.min(1) };
        Starts { phase: phase as u32, period: period.max(1) as u32 }
    }

    /// How far the element at `offset` in the tile is from its row's start. Where the row starts
    /// before the tile, this is only some number greater than `offset`.
    pub fn column(self, offset: usize) -> u32 {
        (self.phase + offset as u32) % self.period.max(1)
    }

    /// The column that lies `stride` elements after `column`.
    pub fn after(self, column: u32, stride: usize) -> u32 {
        let column = column + stride as u32 % self.period.max(1);
        column.min(column.wrapping_sub(self.period))
    }

    /// How many elements from `column` on continue a row that has started.
    pub fn continuing(self, column: u32) -> u32 {
        if column == 0 { 0 } else { self.period - column }
    }
}

/// How many elements precede the one at `position` in its row.
#[roc_device]
pub(super) fn column_of<const ROWS: bool>(position: usize, len: usize) -> usize {
    if !ROWS || position < len { position } else { position % len }
}

/// Past the end there are placeholders, which spoil only the total of the last tile.
#[roc_device]
pub(super) fn load_any<I: Element, const WIDTH: usize>(x: &[I], at: usize) -> [I; WIDTH] {
    let mut vector = [I::PLACEHOLDER; WIDTH];
    for i in 0..WIDTH {
        if at + i < x.len() {
            vector[i] = x[at + i];
        }
    }
    vector
}

/// Stores as much of `vector` as fits.
#[roc_device]
pub(super) fn store_any<O: Element, const WIDTH: usize>(
    out: &mut [O],
    at: usize,
    vector: [O; WIDTH],
) {
    for i in 0..WIDTH {
        if at + i < out.len() {
            out[at + i] = vector[i];
        }
    }
}

/// One step of a wave, whose lanes hold neighbouring vectors. This lane's starts at `column`.
/// Continues from the total `so_far`, and gives this lane's results and the total after the step.
#[roc_device]
pub(super) fn step<I, A, const OP: u8, const WIDTH: usize, const ROWS: bool>(
    vector: [I; WIDTH],
    mut column: u32,
    starts: Starts,
    so_far: A,
) -> ([A; WIDTH], A)
where
    I: Stored<A>,
    A: Accumulator<OP>,
{
    // How many of the elements continue the row that the vector before this one ends in.
    let continuing = starts.continuing(column);
    let mut results = [I::lift(vector[0]); WIDTH];
    for i in 1..WIDTH {
        column = if column + 1 == starts.period { 0 } else { column + 1 };
        results[i] = extend::<A, OP>(results[i - 1], I::lift(vector[i]), !ROWS || column != 0);
    }
    // How many lanes below this one end in the row that it ends in.
    let (lane, reach) = (lane_id() as u32, if ROWS { column / WIDTH as u32 } else { u32::MAX });
    let mut total = results[WIDTH - 1];
    for level in 0..wave_size().trailing_zeros() {
        total = extend::<A, OP>(
            wave_shuffle_up(total, 1 << level),
            total,
            lane.min(reach) >= 1 << level,
        );
    }
    total = extend::<A, OP>(so_far, total, reach > lane);
    let below = wave_shuffle_up(total, 1);
    let before = if lane == 0 { so_far } else { below };
    for i in 0..WIDTH - 1 {
        results[i] = extend::<A, OP>(before, results[i], !ROWS || continuing > i as u32);
    }
    results[WIDTH - 1] = total;
    (results, wave_shuffle(total, wave_size() - 1))
}

/// `own`, combined with what comes `before` it if both are in one row.
#[roc_device]
pub(super) fn extend<A: Accumulator<OP>, const OP: u8>(before: A, own: A, continues: bool) -> A {
    if continues { A::combine(before, own) } else { own }
}

/// Whether the row that ends part number `part`, of `size` elements, starts before it.
#[roc_device]
fn spans_part(starts: Starts, part: usize, size: usize) -> bool {
    starts.column((part + 1) * size - 1) >= size as u32
}

/// The total that a tile's group publishes, computed by one wave in few registers.
#[roc_device]
fn recompute<I, A, const OP: u8, const WIDTH: usize, const DEPTH: usize, const ROWS: bool>(
    x: &[I],
    len: usize,
    tile: usize,
    identity: A,
) -> A
where
    I: Stored<A>,
    A: Accumulator<OP>,
{
    let (size, stride) = (GROUP * DEPTH * WIDTH, wave_size() * WIDTH);
    let starts = Starts::of_tile(column_of::<ROWS>(tile * size, len), size, len);
    let (mut total, mut own) = (identity, identity);
    for index in 0..size / stride {
        let offset = index * stride + lane_id() * WIDTH;
        let vector = load_any::<I, WIDTH>(x, tile * size + offset);
        own = step::<I, A, OP, WIDTH, ROWS>(vector, starts.column(offset), starts, own).1;
        if index % DEPTH == DEPTH - 1 {
            let continues = !ROWS || spans_part(starts, index / DEPTH, DEPTH * stride);
            (total, own) = (extend::<A, OP>(total, own, continues), identity);
        }
    }
    total
}

/// Takes the total of this wave's part, and gives that of what precedes the part in its first row.
/// The whole group calls it. The tile's first element has `phase` before it in its row.
#[roc_device]
pub(super) fn preceding<
    I,
    A,
    const OP: u8,
    const WIDTH: usize,
    const DEPTH: usize,
    const ROWS: bool,
>(
    x: &[I],
    plan: Plan,
    tree: &mut [u64],
    (phase, starts): (usize, Starts),
    own: A,
    identity: A,
) -> A
where
    I: Stored<A>,
    A: Accumulator<OP>,
{
    let Plan { len, levels, patience, .. } = plan;
    let (size, stride, waves) = (GROUP * DEPTH * WIDTH, wave_size() * WIDTH, GROUP / wave_size());
    let (tile, tiles, wave) = (group_id().x, group_count().x, local_id().x / wave_size());
    let start = tile * size;
    let (parts, spans) = (shared::<[A; WAVES]>(), shared::<[bool; WAVES]>());
    if lane_id() == 0 {
        (parts[wave], spans[wave]) = (own, spans_part(starts, wave, DEPTH * stride));
    }
    barrier();
    let (mut total, mut outside) = (identity, identity);
    for other in 0..waves {
        outside = if other == wave { total } else { outside };
        total = extend::<A, OP>(total, parts[other], !ROWS || spans[other]);
    }

    // Each wave but the last takes some levels of what precedes the tile. The last publishes.
    let earlier = shared::<[A; LEVELS]>();
    let publishes = wave == waves - 1;
    if publishes && levels > 0 {
        publish(tree, tiles, 0, tile, total);
    }
    let end = start + size - 1;
    let row_start = if publishes { end - column_of::<ROWS>(end, len) } else { start - phase };
    let mut level = if publishes { 0 } else { wave };
    while level < levels {
        let node = tile >> (FAN_BITS * level);
        if publishes && ((tile + 1).trailing_zeros() as usize) < FAN_BITS * (level + 1) {
            break;
        }
        let mut total = identity;
        if publishes || !node.is_multiple_of(1 << FAN_BITS) {
            let again =
                |tile: usize| recompute::<I, A, OP, WIDTH, DEPTH, ROWS>(x, len, tile, identity);
            let nodes = (level, node + publishes as usize);
            total = siblings::<A, OP>(
                tree,
                tiles,
                nodes,
                row_start / size,
                (identity, patience),
                again,
            );
        }
        if publishes {
            publish(tree, tiles, level + 1, node >> FAN_BITS, total);
        } else if lane_id() == 0 {
            earlier[level] = total;
        }
        level += if publishes { 1 } else { waves - 1 };
    }
    barrier();
    let part = wave * DEPTH * stride;
    if !ROWS || starts.column(part) > part as u32 {
        for level in 0..levels {
            outside = A::combine(earlier[level], outside);
        }
    }
    outside
}
