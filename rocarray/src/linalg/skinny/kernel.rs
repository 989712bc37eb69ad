//! The kernel of skinny products.

use crate::device::{barrier, group_id, local_id, shared, shared_slice};
use crate::device::{wave_shuffle_xor, wave_size};
use crate::linalg::Field;
use crate::linalg::field::sealed::Narrow;
use crate::{DeviceStruct, Element, roc_kernel};

/// The work-items in a group.
pub(super) const GROUP: usize = 256;
/// How many terms of each sum a work-item takes in one step.
pub(super) const DEPTH: usize = 8;

/// The kernel checks no index, so this must describe elements of its three slices.
#[derive(Clone, Copy, DeviceStruct)]
pub(super) struct Plan {
    /// Between the matrices of `x`, `w` and `out`. Steps in `w` count its vectors.
    pub matrix_steps: [usize; 3],
    /// Between the results of two parts.
    pub part_step: usize,
    /// Between rows, and between columns.
    pub x_steps: [u32; 2],
    pub out_steps: [u32; 2],
    /// Between the contiguous lines of `w`.
    pub line_step: u32,
    /// `m`, `k` and `n`.
    pub sides: [u32; 3],
    /// The logarithm of how many work-items lie side by side along `n`.
    pub across_bits: u32,
    /// The groups that share columns of `w`. They are neighbours, so the cache serves all but one.
    pub bands: u32,
    /// The terms in a part, which are a whole number of steps.
    pub part_len: u32,
}

/// In each step, a work-item loads `DEPTH`×`COLUMNS` elements of `w` as vectors of `WIDTH`, and
/// multiplies `ROWS` rows of `x` by them. Neighbouring work-items load neighbouring vectors. Several
/// rows pass through shared memory, and a step may then have at most `GROUP` terms.
///
/// A load past an edge repeats the last row, column or term. Such terms are replaced by zeros on
/// both sides, since zero times an infinity is NaN.
///
/// Without the launch bounds, NVIDIA's compiler saves registers by waiting for one load after another.
#[roc_kernel(contract, launch_bounds(256, 2), __gpu_only)]
#[allow(clippy::needless_range_loop, reason = "a constant range is what gets unrolled")]
pub(super) fn skinny_product<
    T: Element,
    W: Field + From<T> + Narrow<T>,
    const ROWS: usize,
    const COLUMNS: usize,
    const WIDTH: usize,
    const ALONG_K: bool,
>(
    plan: Plan,
    x: &[T],
    w: &[[T; WIDTH]],
    out: &mut [T],
) {
    let ([m, k, n], group, width) = (plan.sides, group_id(), WIDTH as u32);
    let (item, group_bits) = (local_id().x as u32, (GROUP as u32).trailing_zeros());
    let (across_bits, down_bits) = (plan.across_bits, group_bits - plan.across_bits);
    let (across, down) = match ALONG_K {
        true => (item >> down_bits, item & ((1 << down_bits) - 1)),
        false => (item & ((1 << across_bits) - 1), item >> across_bits),
    };
    let (strip, part) = (group.x as u32 / plan.bands.max(1), group.y as u32);
    let first_row = (group.x as u32 - strip * plan.bands) * ROWS as u32;
    let first_column = (strip * COLUMNS as u32) << across_bits;
    let column = |q: usize| {
        let (q, run) = (q as u32, if ALONG_K { 1 } else { width });
        first_column + (((q / run) << across_bits) + across) * run + q % run
    };
    // The place in a step of the work-item's run of `WIDTH` terms, counted in runs.
    let run = |r: usize| ((r as u32) << down_bits) + down;
    let scaled = |index: u32, step: u32| index as usize * step as usize;
    let from_x = |i: usize, term: u32| {
        let row = scaled((first_row + i as u32).min(m - 1), plan.x_steps[0]);
        let at = group.z * plan.matrix_steps[0] + row + scaled(term.min(k - 1), plan.x_steps[1]);
        // SAFETY: the matrix, the row and the term exist, and `x` spans the stack.
        let value = W::from(unsafe { *x.get_unchecked(at) });
        if term < k { value } else { W::zero() }
    };
    let from_w = |term: u32, column: u32| {
        let (term, column) = (term.min(k - 1), column.min(n - 1));
        let (line, place) = if ALONG_K { (column, term) } else { (term, column) };
        let at = group.z * plan.matrix_steps[1] + scaled(line, plan.line_step);
        // SAFETY: the element exists, its line consists of whole vectors, and `w` spans the stack.
        unsafe { *w.get_unchecked(at + (place / width) as usize) }
    };

    let staged = shared_slice::<[W; WIDTH]>();
    let mut sums = [[W::zero(); COLUMNS]; ROWS];
    let (start, step) = (part * plan.part_len, (DEPTH as u32) << down_bits);
    for first in (start..k.min(start + plan.part_len)).step_by(step.max(1) as usize) {
        let term = |p: usize| first + run(p / WIDTH) * width + (p % WIDTH) as u32;
        let mut tile = [[T::PLACEHOLDER; COLUMNS]; DEPTH];
        #[unroll]
        for vector in 0..DEPTH * COLUMNS / WIDTH {
            let (p, q) = match ALONG_K {
                true => (vector / COLUMNS * WIDTH, vector % COLUMNS),
                false => (vector * WIDTH / COLUMNS, vector * WIDTH % COLUMNS),
            };
            let loaded = from_w(term(p), column(q));
            #[unroll]
            for e in 0..WIDTH {
                let (p, q) = if ALONG_K { (p + e, q) } else { (p, q + e) };
                tile[p % DEPTH][q % COLUMNS] = loaded[e];
            }
        }
        if ROWS > 1 {
            barrier();
            if item < step {
                #[unroll]
                for i in 0..ROWS {
                    let at = i * GROUP + item as usize;
                    // SAFETY: `staged` has `ROWS * GROUP` numbers.
                    let vector = unsafe { staged.get_unchecked_mut(at / WIDTH) };
                    vector[at % WIDTH] = from_x(i, first + item);
                }
            }
            barrier();
        }
        #[unroll]
        for r in 0..DEPTH / WIDTH {
            let mut right = [[W::zero(); COLUMNS]; WIDTH];
            #[unroll]
            for e in 0..WIDTH {
                let p = (r * WIDTH + e) % DEPTH;
                right[e] = tile[p].map(|one: T| if term(p) < k { W::from(one) } else { W::zero() });
            }
            #[unroll]
            for i in 0..ROWS {
                let mut left = [W::zero(); WIDTH];
                if ROWS > 1 {
                    // SAFETY: as above, and a step has at most `GROUP` terms.
                    left = unsafe { *staged.get_unchecked(i * GROUP / WIDTH + run(r) as usize) };
                } else {
                    #[unroll]
                    for e in 0..WIDTH {
                        left[e] = from_x(0, term(r * WIDTH + e));
                    }
                }
                #[unroll]
                for e in 0..WIDTH {
                    #[unroll]
                    for q in 0..COLUMNS {
                        sums[i][q] = sums[i][q] + left[e] * right[e][q];
                    }
                }
            }
        }
    }

    // The work-items that share a column differ in the bits `low..high` of `item`. Those of a wave
    // add their sums by shuffles, and the first of them then adds those of the other waves.
    let (low, high) = if ALONG_K { (0, down_bits) } else { (across_bits, group_bits) };
    let wave_bits = wave_size().trailing_zeros();
    for bit in low..high.min(wave_bits) {
        #[unroll]
        for i in 0..ROWS {
            sums[i] = sums[i].map(|sum: W| sum + wave_shuffle_xor(sum, 1 << bit));
        }
    }
    let (totals, low) = (shared::<[[W; COLUMNS]; GROUP]>(), low.max(wave_bits));
    for row in first_row..if ROWS == 1 { first_row + 1 } else { m.min(first_row + ROWS as u32) } {
        // The rows move up, so that the loop need not be unrolled to keep them in registers.
        let mut own = sums[0];
        #[unroll]
        for i in 1..ROWS {
            sums[i - 1] = sums[i];
        }
        if low < high {
            if ROWS > 1 {
                barrier();
            }
            totals[local_id().x] = own;
            barrier();
            if down == 0 {
                #[unroll(4)]
                for other in 1..1u32 << (high - low) {
                    let theirs = totals[(item + (other << low)) as usize % GROUP];
                    #[unroll]
                    for q in 0..COLUMNS {
                        own[q] = own[q] + theirs[q];
                    }
                }
            }
        }
        let matrix = group.y * plan.part_step + group.z * plan.matrix_steps[2];
        #[unroll]
        for q in 0..COLUMNS {
            if down == 0 && column(q) < n {
                let at = scaled(row, plan.out_steps[0]) + scaled(column(q), plan.out_steps[1]);
                // SAFETY: the element exists, and `out` spans the stack of each part.
                unsafe { *out.get_unchecked_mut(matrix + at) = W::narrow(own[q]) };
            }
        }
    }
}
