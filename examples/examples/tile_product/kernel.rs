//! The product of `f16` matrices of any sizes, summed in `f32` on the matrix cores.

use rocarray::Result;
use rocarray::prelude::*;
use rocarray::tiles::{SharedTile, Tile, pipeline};

/// Each group sums `SIDE`×`SIDE` elements of `c`, in steps of `K` terms.
pub const SIDE: usize = 128;

#[roc_kernel]
pub fn product<const K: usize>(a: View<f16, 2>, b: View<f16, 2>, c: ViewMut<f16, 2>) {
    let (row, column) = (SIDE * group_id().y, SIDE * group_id().x);
    let mut sums = Tile::<f32, SIDE, SIDE>::splat(0.0);
    // Two steps are on their way into shared memory while a third is multiplied.
    pipeline(
        shared::<[(SharedTile<f16, SIDE, K>, SharedTile<f16, K, SIDE>); 3]>(),
        a.shape()[1].div_ceil(K),
        |step, (left, right)| {
            left.load(a, [row, K * step]);
            right.load(b, [K * step, column]);
        },
        |_, (left, right)| sums.add_product(left, right),
    );
    sums.map(f16::from_f32).store(&mut c, [row, column]);
}

/// One group for each tile of `c`. Those at the edges may overhang it.
pub fn grid(c: &RocArray<f16>) -> Grid {
    // On AMD a work-item has registers for only 64 sums.
    let size = if c.device().backend() == rocarray::Backend::Hip { 256 } else { 128 };
    Grid::groups([c.shape()[1].div_ceil(SIDE), c.shape()[0].div_ceil(SIDE)]).of(size)
}

pub fn multiply(a: &RocArray<f16>, b: &RocArray<f16>, c: &mut RocArray<f16>) -> Result<()> {
    let grid = grid(c);
    // Steps of 64 take 96 KiB of shared memory, which most AMD cards lack.
    match c.device().limits().shared_bytes >= 96 << 10 {
        true => product::<64>(a, b, c).launch(grid),
        false => product::<32>(a, b, c).launch(grid),
    }
}
