//! Stacks of small `f32` matrices, on the inputs of [`operations`](crate::operations). A number in a
//! name is the side.

use rocarray::linalg::{self, MatrixNorm};
use rocarray::prelude::*;

use crate::harness::{Result, verify};
use crate::operations::{Setup, workloads};

workloads! {
    solve_4 "2^20 systems of 4 equations"
    solve_16 "2^16 systems of 16 equations"
    solve_64 "2^12 systems of 64 equations"
    inverse_16 "the inverses of 2^16 matrices"
    cholesky_16 "the Cholesky factors of 2^16 matrices"
    det_16 "the determinants of 2^16 matrices"
    qr_16 "the QR factors of 2^16 matrices"
    svd_16 "the singular values and vectors of 2^14 matrices"
    eigh_16 "the eigenvalues and eigenvectors of 2^14 symmetric matrices"
    pinv_16 "the pseudo-inverses of 2^14 matrices"
    lstsq_32x8 "2^14 least-squares fits of 8 unknowns to 32 equations"
    eig_32 "the eigenvalues and eigenvectors of 32 general matrices"
    matrix_power_16 "the fifth powers of 2^18 matrices"
    matrix_norm_16 "the 1-norms of 2^18 matrices"
}

type Stack = RocArray<f32>;

/// `2^bits` matrices that are uniform in `0..1`.
fn noise(on: &mut Setup, bits: u32, [rows, columns]: [usize; 2]) -> Result<Stack> {
    Ok(on.rng.uniform([on.bench.size(1 << bits, 2), rows, columns])?)
}

/// The same, but symmetric and with a dominant diagonal.
fn definite(on: &mut Setup, bits: u32, side: usize) -> Result<Stack> {
    let x = noise(on, bits, [side; 2])?;
    Ok(((&x + transposed(&x)?) / 2.0 + Stack::eye(side)? * side as f32).eval()?)
}

fn transposed(a: &Stack) -> rocarray::Result<ArrayView<'_, f32>> {
    a.permute([0, 2, 1])
}

fn agree<'a>(got: impl Operand<'a, f32>, expected: impl Operand<'a, f32>) -> Result {
    verify(got.into_expr().all_close(expected, 1e-3, 1e-3)?, "the identity that defines it")
}

fn solve(mut on: Setup, bits: u32, side: usize) -> Result<f64> {
    let (a, b) = (definite(&mut on, bits, side)?, noise(&mut on, bits, [side, 1])?);
    on.time(|| linalg::solve(&a, &b), |x| agree(&a.matmul(&x)?, &b))
}

fn solve_4(on: Setup) -> Result<f64> {
    solve(on, 20, 4)
}

fn solve_16(on: Setup) -> Result<f64> {
    solve(on, 16, 16)
}

fn solve_64(on: Setup) -> Result<f64> {
    solve(on, 12, 64)
}

fn inverse_16(mut on: Setup) -> Result<f64> {
    let a = definite(&mut on, 16, 16)?;
    on.time(|| linalg::inverse(&a), |inverse| agree(&a.matmul(&inverse)?, &Stack::eye(16)?))
}

fn cholesky_16(mut on: Setup) -> Result<f64> {
    let a = definite(&mut on, 16, 16)?;
    on.time(|| linalg::cholesky(&a)?.l(), |l| agree(&l.matmul(&transposed(&l)?)?, &a))
}

fn det_16(mut on: Setup) -> Result<f64> {
    let a = definite(&mut on, 16, 16)?;
    let l = linalg::cholesky(&a)?.l()?;
    on.time(|| linalg::det(&a), |det| agree(det.sqrt(), l.diagonal(0).product_axis(1)))
}

fn qr_16(mut on: Setup) -> Result<f64> {
    let a = noise(&mut on, 16, [16; 2])?;
    on.time(|| linalg::qr(&a), |qr| agree(&qr.q.matmul(&qr.r)?, &a))
}

fn svd_16(mut on: Setup) -> Result<f64> {
    let a = noise(&mut on, 14, [16; 2])?;
    on.time(|| linalg::svd(&a), |svd| agree(&(&svd.u * svd.s.insert_axis(1)?).matmul(&svd.vh)?, &a))
}

fn eigh_16(mut on: Setup) -> Result<f64> {
    let a = definite(&mut on, 14, 16)?;
    let check = |linalg::Eigh { values, vectors, .. }| {
        agree(&a.matmul(&vectors)?, &vectors * values.insert_axis(1)?)
    };
    on.time(|| linalg::eigh(&a), check)
}

fn pinv_16(mut on: Setup) -> Result<f64> {
    let a = definite(&mut on, 14, 16)?;
    on.time(|| linalg::pinv(&a, None), |inverse| agree(&a.matmul(&inverse)?, &Stack::eye(16)?))
}

fn lstsq_32x8(mut on: Setup) -> Result<f64> {
    let (a, b) = (noise(&mut on, 14, [32, 8])?, noise(&mut on, 14, [32, 1])?);
    // The residual is orthogonal to each column.
    on.time(
        || linalg::lstsq(&a, &b, None),
        |fit| agree(&transposed(&a)?.matmul(&(a.matmul(&fit.x)? - &b))?, 0.0),
    )
}

fn eig_32(mut on: Setup) -> Result<f64> {
    let a = noise(&mut on, 5, [32; 2])?;
    let check = |linalg::Eig { values, vectors, .. }| {
        let images = (&a).to_complex().matmul(&vectors)?;
        agree((&images - &vectors * values.insert_axis(1)?).abs(), 0.0)
    };
    on.time(|| linalg::eig(&a), check)
}

fn matrix_power_16(mut on: Setup) -> Result<f64> {
    let a = noise(&mut on, 18, [16; 2])?;
    let expected = (1..5).try_fold(a.clone(), |power, _| power.matmul(&a))?;
    on.time(|| linalg::matrix_power(&a, 5), |power| agree(&power, &expected))
}

fn matrix_norm_16(mut on: Setup) -> Result<f64> {
    let a = noise(&mut on, 18, [16; 2])?;
    let sums = Stack::ones(16)?.matmul(&a)?;
    on.time(|| linalg::matrix_norm(&a, MatrixNorm::One), |norms| agree(&norms, sums.max_axis(1)))
}
