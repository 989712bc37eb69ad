//! Matrix products that need no library. Every view is `[batch, rows, columns]`.

use super::field::sealed::Narrow;
use super::{Field, MatmulElement};
use crate::device::{barrier, global_id, group_id, lane_id, local_id, shared, wave_size, wave_sum};
use crate::{ArrayView, ArrayViewMut, Element, Grid, Result, View, ViewMut, roc_kernel};

/// The side of a group of [`tiled`], and the depth of its tiles.
const SIDE: usize = 16;

/// Picks a kernel by the shapes. `c` is not empty.
#[track_caller]
pub(super) fn multiply<T: MatmulElement>(
    a: &ArrayView<'_, T>,
    b: &ArrayView<'_, T>,
    c: &mut ArrayViewMut<'_, T>,
) -> Result<()> {
    let ([count, m, n], k) = ([0, 1, 2].map(|axis| c.shape()[axis]), a.shape()[2]);
    let device = a.device();
    if device.is_cpu() {
        return blocked::<T, T::Wide>(a, b, c).launch([n.div_ceil(4), m.div_ceil(4), count]);
    }
    if m.min(n) >= SIDE {
        let tiles = count * m.div_ceil(4 * SIDE) * n.div_ceil(4 * SIDE);
        return tiled::<T, T::Wide>(a, b, c).launch(Grid::groups(tiles).of([SIDE, SIDE]));
    }
    let outputs = c.len();
    if k >= 128 && outputs <= 1 << 20 {
        let items = outputs * device.limits().wave_size;
        return by_waves::<T, T::Wide>(a, b, c).launch(Grid::covering(items).of(256));
    }
    blocked::<T, T::Wide>(a, b, c).launch([n.div_ceil(4), m.div_ceil(4), count])
}

/// Each work-item sums a block of 4×4 by itself.
#[roc_kernel(contract)]
fn blocked<T: Element, W: Field + From<T> + Narrow<T>>(
    a: View<T, 3>,
    b: View<T, 3>,
    c: ViewMut<T, 3>,
) {
    let ([_, m, k], [_, _, n], id) = (a.shape(), b.shape(), global_id());
    let mut sums = [[W::zero(); 4]; 4];
    for inner in 0..k {
        // A block that overhangs the edge repeats the last row or column, and does not store it.
        let right =
            [0, 1, 2, 3].map(|j: usize| W::from(b[[id.z, inner, (4 * id.x + j).min(n - 1)]]));
        for i in 0..4 {
            let left = W::from(a[[id.z, (4 * id.y + i).min(m - 1), inner]]);
            for j in 0..4 {
                sums[i][j] = sums[i][j] + left * right[j];
            }
        }
    }
    for i in 0..4 {
        for j in 0..4 {
            if 4 * id.y + i < m && 4 * id.x + j < n {
                c[[id.z, 4 * id.y + i, 4 * id.x + j]] = sums[i][j].as_();
            }
        }
    }
}

/// Each wave sums one element, which suits few elements of many terms.
#[roc_kernel(contract)]
fn by_waves<T: Element, W: Field + From<T> + Narrow<T>>(
    a: View<T, 3>,
    b: View<T, 3>,
    c: ViewMut<T, 3>,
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
        c[[matrix, i, j]] = total.as_();
    }
}

/// Each group sums a tile of 64×64 through shared memory, and each work-item 4×4 of that: four
/// neighbouring rows, and every sixteenth column.
#[roc_kernel(contract)]
fn tiled<T: Element, W: Field + From<T> + Narrow<T>>(
    a: View<T, 3>,
    b: View<T, 3>,
    c: ViewMut<T, 3>,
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
                c[[matrix, row + i, column + j * SIDE]] = sums[i][j].as_();
            }
        }
    }
}
