//! A product of square matrices, by tiles in shared memory.

use rocarray::prelude::*;

pub const TILE: usize = 16;

#[roc_kernel(contract)]
fn tiled_matmul(n: usize, a: &[f32], b: &[f32], c: &mut [f32]) {
    let left = shared::<[[f32; TILE]; TILE]>();
    let right = shared::<[[f32; TILE]; TILE]>();
    let (Dim3 { x, y, .. }, Dim3 { x: column, y: row, .. }) = (local_id(), global_id());
    let mut sum = 0.0;
    for tile in (0..n).step_by(TILE) {
        left[y][x] = a[row * n + tile + x];
        right[y][x] = b[(tile + y) * n + column];
        barrier();
        for k in 0..TILE {
            sum += left[y][k] * right[k][x];
        }
        barrier();
    }
    c[row * n + column] = sum;
}

/// `n` is a multiple of [`TILE`].
pub fn run(
    n: usize,
    a: &RocArray<f32>,
    b: &RocArray<f32>,
    c: &mut RocArray<f32>,
) -> rocarray::Result<()> {
    tiled_matmul(n, a, b, c).launch(Grid::covering([n, n]).of([TILE, TILE]))
}

/// Small integers, so that every sum is exact.
pub fn matrix(n: usize, seed: usize) -> Vec<f32> {
    (0..n * n).map(|i| ((i * (seed + 6) + i / n) % 11) as f32 - 5.0).collect()
}

/// Checks up to about 5000 elements.
pub fn is_right(n: usize, a: &[f32], b: &[f32], c: &[f32]) -> bool {
    let expected = |i: usize| (0..n).map(|k| a[i / n * n + k] * b[k * n + i % n]).sum::<f32>();
    (0..n * n).step_by(n * n / 5000 + 1).all(|i| c[i] == expected(i))
}
