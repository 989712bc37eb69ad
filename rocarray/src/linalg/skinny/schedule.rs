//! Decides whether a skinny product beats BLAS, and deals its work to groups.
//!
//! Sizes are compared with the number of compute units. The limits were chosen on an NVIDIA H100.

use super::kernel::{DEPTH, GROUP};
use crate::Limits;

/// The rows of the kernel that takes more than one.
const BAND: usize = 8;
/// A matrix or a batch with fewer elements is not worth compiling a kernel for.
const FEWEST: usize = 512;
/// The longest batch, which lies along an axis of the grid.
const MOST_MATRICES: usize = 65535;

/// How the work is dealt to groups.
#[derive(Clone, Copy, Debug)]
pub(super) struct Schedule {
    /// The rows of `x` that a group takes: 1, or [`BAND`] if an element has 4 bytes or more.
    pub rows: usize,
    /// The work-items of a group that lie side by side along `n`, a power of two. The others lie
    /// along `k`. With several rows it is at least [`DEPTH`], so that a step fits shared memory.
    pub across: usize,
    /// The parts that `k` is cut into. If there are several, a second pass adds their sums. Elements
    /// of 2 bytes have one, since those sums would be rounded.
    pub parts: usize,
}

impl Schedule {
    /// The schedule for `count` products of `m`×`k` and `k`×`n` matrices, whose elements have `size`
    /// bytes. `along_k` tells along which axis the latter are contiguous. `None` where BLAS is better.
    #[inline]
    pub fn of(
        size: usize,
        [count, m, k, n]: [usize; 4],
        along_k: bool,
        limits: &Limits,
    ) -> Option<Self> {
        let (units, elements) = (limits.compute_units.max(1), k * n * count);
        let (bytes, blocks) = (elements * size, n.div_ceil(16 / size));
        // While the cache can serve the matrix once for each row, that makes the most groups.
        let is_cached = (m * size.max(4)).saturating_mul(elements) <= units * (400 << 10);
        let rows = if m == 1 || is_cached { 1 } else { BAND };
        let suits = match (m, rows) {
            // A work-item takes a block of columns, which a long dot product would not fill.
            (1, _) => elements >= FEWEST && (n * size >= 16 || bytes <= 1 << 20),
            (_, 1) => k * n >= 2 * FEWEST,
            // BLAS has matrix instructions for halves, and often for `f64`.
            _ => blocks >= 16 && (size == 4 || (size == 8 && m <= BAND)),
        };
        if !suits || count > MOST_MATRICES {
            return None;
        }

        let bands = m.div_ceil(rows);
        let groups = |across: usize| n.div_ceil(across * (16 / size)) * bands * count;
        let most_down = if rows == 1 { GROUP } else { GROUP / DEPTH };
        let least = GROUP / k.div_ceil(DEPTH).next_power_of_two().min(most_down);
        let streaming = Self::streaming_width(rows, along_k, k, blocks).max(least);
        // One launch fills the device with narrower strips, down to a memory sector.
        let mut across = streaming;
        while across > least.max(if along_k { 1 } else { 2 }) && 10 * groups(across) < 9 * units {
            across /= 2;
        }
        let share = bytes * bands / groups(across);
        // Many groups with little to do spend their time on adding up.
        if groups(across) > 8 * units && share < if rows == 1 { 16 << 10 } else { 64 << 10 } {
            return None;
        }
        let is_starved = 2 * groups(across) < units && share > 128 << 10;
        let is_narrow = bytes > units * (192 << 10) && (rows > 1 || (!along_k && across < 4));
        let is_long = size > 2 && bytes > units * (2 << 20);
        if !(is_starved || is_narrow || is_long) {
            return Some(Self { rows, across, parts: 1 });
        }

        // A unit holds two groups. Several rounds of them even out the end, if the matrix is large
        // enough to outweigh the parts' sums. The last round should be nearly full.
        let (slots, strips) = (2 * units, groups(streaming));
        let fewest = ((bytes * bands / slots) >> if rows == 1 { 20 } else { 22 }).clamp(1, 8);
        let is_full = |rounds: &usize| rounds * slots % strips * 8 <= rounds * slots;
        let rounds = (fewest..fewest + 3).find(is_full).unwrap_or(fewest + 3);
        let parts = (rounds * slots / strips).min(k / (2 * GROUP / streaming * DEPTH)).max(1);
        (size > 2).then_some(Self { rows, across: streaming, parts })
    }

    /// The value of [`across`](Self::across) that reads memory fastest, if there are enough groups.
    fn streaming_width(rows: usize, along_k: bool, k: usize, blocks: usize) -> usize {
        let at_most = |value: usize, least, most| 1usize << value.clamp(least, most).ilog2();
        let best = match (rows, along_k) {
            (1, false) => 32,
            // Long runs of each line, but some steps to make up for the adding up.
            (1, true) => GROUP / at_most(k / (3 * DEPTH), 8, GROUP),
            // The wider a strip, the less of `x` is staged for each element of the matrix.
            (_, false) => at_most(blocks / 16, 16, 128),
            (_, true) => 16,
        };
        best.min(blocks.next_power_of_two())
    }
}
