//! The search over the tiles of `matmul.hip`.

use rocarray::prelude::*;
use rocarray::source::Program;
use rocarray::tune::{Report, Space, Tuner, close_to};

/// Some of these tiles need more shared memory than any GPU gives a group.
pub fn space() -> Space {
    Space::new()
        .parameter("TILE", [16, 32, 64, 128])
        .parameter("WORK", [1, 2, 4, 8])
        .parameter("DEPTH", [8, 16, 32, 128])
        .constraint(|c| (8..=32).contains(&(c["TILE"] / c["WORK"])))
}

/// Tunes the product of two `n` × `n` matrices. `n` must be a multiple of 128.
pub fn tune(tuner: Tuner, n: usize) -> rocarray::Result<Report> {
    assert!(n.is_multiple_of(128) && n <= 1 << 15, "the size must be a multiple of 128, to 32768");
    // Small whole numbers keep the sums exact, and their periods leave only 7 × 5 distinct ones.
    let a_at = |row: usize, k: usize| ((row + 2 * k) % 7) as f32;
    let b_at = |k: usize, column: usize| ((3 * k + column) % 5) as f32;
    let matrix =
        |at: &dyn Fn(usize, usize) -> f32| (0..n * n).map(|i| at(i / n, i % n)).collect::<Vec<_>>();
    let sum = |i: usize| (0..n).map(|k| a_at(i / 5, k) * b_at(k, i % 5)).sum();
    let sums: [f32; 35] = std::array::from_fn(sum);
    let expected = matrix(&|row, column| sums[row % 7 * 5 + column % 5]);
    let (a, b) = (RocArray::from_slice(&matrix(&a_at))?, RocArray::from_slice(&matrix(&b_at))?);

    let program = Program::new("matmul.hip", include_str!("matmul.hip"));
    tuner.problem([n]).search(
        &mut RocArray::<f32>::zeros([n, n])?,
        |trial, c| {
            let (tile, work, depth) = (trial["TILE"], trial["WORK"], trial["DEPTH"]);
            let kernel = trial.kernel(&program, &format!("matmul<{tile}, {work}, {depth}>"))?;
            let call = kernel.call().arg(&a).arg(&b).arg(c).arg(n as i32);
            // SAFETY: the matrices are n × n, and the groups tile them exactly.
            unsafe { call.launch(Grid::groups([n / tile; 2]).of([tile / work; 2])) }
        },
        |c| close_to(c, &expected, 0.0),
    )
}
