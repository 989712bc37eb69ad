//! Matrix products that need no library. Every view has batch axes, then rows and columns.

use num_traits::Num;

use super::field::sealed::{Accumulator, Narrow};
use super::tiled::{self, Output};
use super::{batch, small};
use crate::device::{barrier, global_id, group_id, lane_id, local_id, shared, wave_size, wave_sum};
use crate::{
    ArrayView, ArrayViewMut, Element, Grid, Result, View, ViewMut, roc_device, roc_kernel,
};

/// The side of a group of [`complex_tiles`], and the depth of its tiles.
const SIDE: usize = 16;

/// The rank of the views of [`blocked_many`].
const MANY: usize = 8;

/// `c = a b`, where `c` is not empty and the longest batch axis is the last. `W` is the type of the
/// sums. `is_small` tells whether [`small`] suited the product before its batch was rearranged.
#[track_caller]
pub(super) fn multiply<T: Element, W: Accumulator<T> + Narrow<O>, O: Element, const TF32: bool>(
    a: &ArrayView<'_, T>,
    b: &ArrayView<'_, T>,
    c: &mut ArrayViewMut<'_, O>,
    is_small: bool,
) -> Result<()> {
    let rank = if batch::is_worth_calls([&a.layout, &b.layout, &c.layout]) { 3 } else { MANY };
    for [left, right, result] in batch::all_parts([&a.layout, &b.layout, &c.layout], rank) {
        let (a, b) = (ArrayView::new(a.buffer, left), ArrayView::new(b.buffer, right));
        let c = &mut ArrayViewMut::<O>::new(c.buffer, result);
        if rank == MANY {
            let [m, n] = [c.shape()[MANY - 2], c.shape()[MANY - 1]];
            let blocks = c.len() / (m * n) * m.div_ceil(4) * n.div_ceil(4);
            blocked_many::<T, W, O>(&a, &b, c).launch(blocks)?;
        } else if is_small {
            small::multiply::<T, W, O>(&a, &b, c)?;
        } else {
            multiply_stacks::<T, W, O, TF32>(&a, &b, c)?;
        }
    }
    Ok(())
}

/// Picks a kernel for one batch axis, by the shapes.
#[track_caller]
fn multiply_stacks<T, W, O, const TF32: bool>(
    a: &ArrayView<'_, T>,
    b: &ArrayView<'_, T>,
    c: &mut ArrayViewMut<'_, O>,
) -> Result<()>
where
    T: Element,
    W: Accumulator<T> + Narrow<O>,
    O: Element,
{
    let ([count, m, n], k) = ([0, 1, 2].map(|axis| c.shape()[axis]), a.shape()[2]);
    let (device, outputs) = (a.device(), c.len());
    if tiled::suits(device, [m, k, n]) {
        if const { T::SCALAR.is_some() } {
            let stacks = [(a.buffer, &a.layout), (b.buffer, &b.layout)];
            return tiled::multiply::<T, O, TF32>(stacks, (Output::Stored(c.buffer), &c.layout));
        } else {
            let tiles = count * m.div_ceil(4 * SIDE) * n.div_ceil(4 * SIDE);
            return complex_tiles::<T, W, O>(a, b, c).launch(Grid::groups(tiles).of([SIDE, SIDE]));
        }
    }
    if !device.is_cpu() && k >= 128 && outputs <= 1 << 20 {
        let items = outputs * device.limits().wave_size;
        return by_waves::<T, W, O>(a, b, c).launch(Grid::covering(items).of(256));
    }
    blocked::<T, W, O>(a, b, c).launch([n.div_ceil(4), m.div_ceil(4), count])
}

/// Each work-item sums a block of 4×4 by itself.
#[roc_kernel(contract)]
fn blocked<T: Element, W: Accumulator<T> + Narrow<O>, O: Element>(
    a: View<T, 3>,
    b: View<T, 3>,
    c: ViewMut<O, 3>,
) {
    let ([_, m, k], [_, _, n], id) = (a.shape(), b.shape(), global_id());
    let sums = block_sums(
        [m, k, n],
        [id.y, id.x],
        |i, p| W::from(a[[id.z, i, p]]),
        |p, j| W::from(b[[id.z, p, j]]),
    );
    for i in 0..4 {
        for j in 0..4 {
            if 4 * id.y + i < m && 4 * id.x + j < n {
                c[[id.z, 4 * id.y + i, 4 * id.x + j]] = W::narrow(sums[i][j]);
            }
        }
    }
}

/// As [`blocked`], for six batch axes.
#[roc_kernel(contract)]
fn blocked_many<T: Element, W: Accumulator<T> + Narrow<O>, O: Element>(
    a: View<T, 8>,
    b: View<T, 8>,
    c: ViewMut<O, 8>,
) {
    // Taken by pattern, the lengths bound the indices, and a launch can prove every check.
    let ([l0, l1, l2, l3, l4, l5, m, n], [_, _, _, _, _, _, _, k]) = (c.shape(), a.shape());
    let mut rest = global_id().x;
    let mut digit = |len: usize| {
        let digit = rest % len;
        rest /= len;
        digit
    };
    let (x, y) = (digit(n.div_ceil(4)), digit(m.div_ceil(4)));
    let (u, t, s) = (digit(l5), digit(l4), digit(l3));
    let (r, q, p) = (digit(l2), digit(l1), digit(l0));
    let at = |i: usize, j: usize| [p, q, r, s, t, u, i, j];
    let sums =
        block_sums([m, k, n], [y, x], |i, j| W::from(a[at(i, j)]), |i, j| W::from(b[at(i, j)]));
    for i in 0..4 {
        for j in 0..4 {
            if 4 * y + i < m && 4 * x + j < n {
                c[at(4 * y + i, 4 * x + j)] = W::narrow(sums[i][j]);
            }
        }
    }
}

/// One block of 4×4 of the product of an `m`×`k` and a `k`×`n` matrix. A block that overhangs the
/// edge repeats the last row or column.
#[roc_device]
#[allow(clippy::needless_range_loop, reason = "the index serves two arrays")]
fn block_sums<W: Element + Num>(
    sides: [usize; 3],
    block: [usize; 2],
    a: impl Fn(usize, usize) -> W,
    b: impl Fn(usize, usize) -> W,
) -> [[W; 4]; 4] {
    let ([m, k, n], [y, x]) = (sides, block);
    let mut sums = [[W::zero(); 4]; 4];
    // For integers, AMD's compiler would vectorise this loop, and run out of registers.
    #[unroll(1)]
    for inner in 0..k {
        let right = [0, 1, 2, 3].map(|j: usize| b(inner, (4 * x + j).min(n - 1)));
        for i in 0..4 {
            let left = a((4 * y + i).min(m - 1), inner);
            for j in 0..4 {
                sums[i][j] = sums[i][j] + left * right[j];
            }
        }
    }
    sums
}

/// Each wave sums one element, which suits few elements of many terms.
#[roc_kernel(contract)]
fn by_waves<T: Element, W: Accumulator<T> + Narrow<O>, O: Element>(
    a: View<T, 3>,
    b: View<T, 3>,
    c: ViewMut<O, 3>,
) {
    let ([count, m, k], [_, _, n]) = (a.shape(), b.shape());
    let element = global_id().x / wave_size();
    let (matrix, i, j) = (element / n / m, element / n % m, element % n);
    if matrix >= count {
        return;
    }
    let mut sum = W::zero();
    for inner in (lane_id()..k).step_by(wave_size()) {
        sum = sum + W::from(a[[matrix, i, inner]]) * W::from(b[[matrix, inner, j]]);
    }
    let total = wave_sum(sum);
    if lane_id() == 0 {
        c[[matrix, i, j]] = W::narrow(total);
    }
}

/// Each group sums a tile of 64×64 through shared memory, and each work-item 4×4 of that: four
/// neighbouring rows, and every sixteenth column. [`tiled`] has the real types.
#[roc_kernel(contract)]
fn complex_tiles<T: Element, W: Accumulator<T> + Narrow<O>, O: Element>(
    a: View<T, 3>,
    b: View<T, 3>,
    c: ViewMut<O, 3>,
) {
    let ([_, m, k], [_, _, n]) = (a.shape(), b.shape());
    let (down, across) = (m.div_ceil(4 * SIDE), n.div_ceil(4 * SIDE));
    let (tile, x, y) = (group_id().x, local_id().x, local_id().y);
    let matrix = tile / across / down;
    let (row, column) = (tile / across % down * 4 * SIDE + 4 * y, tile % across * 4 * SIDE + x);
    // The spare entry spreads the stores to `lefts` over the banks.
    let mut lefts = shared::<[[[W; 4]; SIDE + 1]; SIDE]>();
    let mut rights = shared::<[[[W; 4]; SIDE]; SIDE]>();
    let mut sums = [[W::zero(); 4]; 4];
    for first in (0..k).step_by(SIDE) {
        let (mut left, mut right) = ([W::zero(); 4], [W::zero(); 4]);
        for p in 0..4 {
            if row + p < m && first + x < k {
                left[p] = W::from(a[[matrix, row + p, first + x]]);
            }
            if first + y < k && column + p * SIDE < n {
                right[p] = W::from(b[[matrix, first + y, column + p * SIDE]]);
            }
        }
        barrier();
        lefts[x][y] = left;
        rights[y][x] = right;
        barrier();
        for inner in 0..SIDE {
            let (left, right) = (lefts[inner][y], rights[inner][x]);
            for i in 0..4 {
                for j in 0..4 {
                    sums[i][j] = sums[i][j] + left[i] * right[j];
                }
            }
        }
    }
    for i in 0..4 {
        for j in 0..4 {
            if row + i < m && column + j * SIDE < n {
                c[[matrix, row + i, column + j * SIDE]] = W::narrow(sums[i][j]);
            }
        }
    }
}
