//! How the groups of a one-pass scan learn what comes before their tiles.
//!
//! Tiles are the leaves of a tree in which a node has [`FAN`] children. A node's total covers the
//! part of its last row that lies in it, and is always combined from its children's in one order.
//! So whoever computes a total gets the same bits, and anyone may publish it. The group with a
//! node's last tile does so unasked. A wave that needs a total and does not find it within a fixed
//! number of looks computes it itself, from the input if need be: no group depends on another's progress.

use super::accumulator::{Accumulator, Words};
use crate::prelude::*;

pub(super) const FAN_BITS: usize = 5;
const FAN: usize = 1 << FAN_BITS;
/// Marks a word that holds 32 bits of a total. Each word is stored whole, so no fence is needed.
const PUBLISHED: u64 = 1 << 32;

/// The words that the totals of a tree take. They must start as zeros.
pub(super) fn words<A>(tiles: usize) -> usize {
    slot(levels(tiles) + 1, 0, tiles) * size_of::<A>() / 4
}

/// The looks at a set of totals before a wave computes the missing ones. Recomputing slows the
/// groups that are late, so it must be rare, and the more groups run at once, the later the last is.
#[inline]
pub(super) fn patience(device: &Device) -> u32 {
    4 * device.planning_limits().compute_units as u32
}

/// The levels of nodes that can lie before a tile.
#[inline]
pub(super) fn levels(tiles: usize) -> usize {
    (tiles.next_power_of_two().ilog2() as usize).div_ceil(FAN_BITS)
}

#[roc_device]
#[inline]
fn slot(level: usize, node: usize, tiles: usize) -> usize {
    node + if level == 0 { 0 } else { tiles + (level - 1) * (tiles / FAN) }
}

#[roc_device]
pub(super) fn publish<A: Words>(
    tree: &mut [u64],
    tiles: usize,
    level: usize,
    node: usize,
    total: A,
) {
    let words = size_of::<A>() / 4;
    if lane_id() < words {
        let part = A::word(total, lane_id());
        atomic_store(
            &mut tree[slot(level, node, tiles) * words + lane_id()],
            PUBLISHED | part as u64,
        );
    }
}

/// A total, and whether it has been published.
#[roc_device]
fn look<A: Words>(tree: &[u64], slot: usize) -> (A, bool) {
    let words = size_of::<A>() / 4;
    let (mut total, mut marks) = (A::blank(), PUBLISHED);
    for part in 0..words {
        let word = atomic_load(&tree[slot * words + part]);
        (total, marks) = (A::with_word(total, part, word as u32), marks & word);
    }
    (total, marks != 0)
}

/// Combines the totals of the nodes on `level` that have the same parent as `end - 1`, from the
/// one that holds tile `first` to that one. A whole wave calls it, and `recompute` gives a tile's total.
#[roc_device]
pub(super) fn siblings<A: Accumulator<OP>, const OP: u8>(
    tree: &mut [u64],
    tiles: usize,
    (level, end): (usize, usize),
    first: usize,
    (identity, patience): (A, u32),
    recompute: impl Fn(usize) -> A,
) -> A {
    // The set being looked at: the one asked for, or the children of a missing node below it.
    let (mut depth, mut limit, mut looks) = (level, end, 0u32);
    loop {
        let eldest = (limit - 1) / FAN * FAN;
        let node = eldest + lane_id();
        let (mut total, mut found) = (identity, true);
        if node >= first >> (FAN_BITS * depth) && node < limit {
            (total, found) = look::<A>(tree, slot(depth, node, tiles));
        }
        let missing = wave_ballot(!found);
        let next = eldest + missing.trailing_zeros() as usize;
        if missing == 0 {
            for step in 0..FAN_BITS {
                let earlier = wave_shuffle_up(total, 1 << step);
                total = if lane_id() >= 1 << step { A::combine(earlier, total) } else { total };
            }
            total = wave_shuffle(total, FAN - 1);
            if depth == level {
                return total;
            }
            publish(tree, tiles, depth + 1, eldest / FAN, total);
            (depth, limit) = (level, end);
        } else if looks < patience {
            looks += 1;
        } else if depth > 0 {
            (depth, limit) = (depth - 1, (next + 1) * FAN);
        } else {
            publish(tree, tiles, 0, next, recompute(next));
        }
    }
}
