//! The kernel of large products. Each group sums one tile of the result.

use crate::device::{group_id, shared};
use crate::linalg::field::sealed::Narrow;
use crate::tiles::{Entry, SharedTile, SumOf, Tile, pipeline};
use crate::{DeviceStruct, View, ViewMut, roc_device, roc_kernel};

/// How the groups share a product.
#[derive(Clone, Copy, DeviceStruct)]
pub(super) struct Plan {
    /// The matrices in the batch, and the tiles along the rows and the columns of each.
    pub count: u32,
    pub down: u32,
    pub across: u32,
    /// Groups run down a band of this many tiles before they move on to the next column. Those that run at
    /// the same time then read few rows and columns, which the cache keeps.
    pub band: u32,
    /// Some AMD cards deal groups in turn to chiplets, which have a cache each. So each chiplet's groups take a
    /// `share` of neighbouring tiles.
    pub chiplets: u32,
    pub share: u32,
    /// The terms of each sum that a group takes. The sums of each such part are further matrices of `c`.
    pub depth: usize,
}

/// The work of one group.
#[derive(Clone, Copy, DeviceStruct)]
struct Work {
    matrix: usize,
    /// The first element of its tile in `c`.
    corner: [usize; 3],
    first_term: usize,
    terms: usize,
}

#[roc_device]
fn work(plan: Plan, tile: [usize; 2], k: usize) -> Work {
    let (Plan { count, down, across, band, chiplets, share, depth }, id) =
        (plan, group_id().x as u32);
    let group = if id / chiplets < share { id % chiplets * share + id / chiplets } else { id };
    let (slab, number) = (group / (down * across), group % (down * across));
    let (top, within) = (number / (band * across) * band, number % (band * across));
    let height = band.min(down - top);
    let (y, x) = ((top + within % height) as usize, (within / height) as usize);
    let first_term = (slab / count) as usize * depth;
    Work {
        matrix: (slab % count) as usize,
        corner: [slab as usize, y * tile[0], x * tile[1]],
        first_term,
        terms: depth.min(k - first_term),
    }
}

/// `A` and `B` say whether the columns of `a` and of `b` are contiguous.
#[roc_kernel(__gpu_only)]
pub(super) fn tiled_product<
    T: Entry,
    W: SumOf<T> + Narrow<O>,
    O: Entry,
    const TF32: bool,
    const M: usize,
    const N: usize,
    const K: usize,
    const STAGES: usize,
    const A: bool,
    const B: bool,
>(
    a: View<T, 3>,
    b: View<T, 3>,
    c: ViewMut<O, 3>,
    plan: Plan,
) {
    let Work { matrix, corner, first_term, terms } = work(plan, [M, N], a.shape()[2]);
    let mut sums = Tile::<W, M, N>::splat(W::PLACEHOLDER);
    pipeline(
        shared::<[(SharedTile<T, M, K, A>, SharedTile<T, K, N, B>); STAGES]>(),
        terms.div_ceil(K),
        |step, stage| {
            stage.0.load(a, [matrix, corner[1], first_term + K * step]);
            stage.1.load(b, [matrix, first_term + K * step, corner[2]]);
        },
        |_, stage| sums.add_shared(&stage.0, &stage.1, TF32, |term| term),
    );
    sums.map(|sum| W::narrow(sum)).store(&mut c, corner);
}
