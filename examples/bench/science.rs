//! Matrix products, Fourier transforms and conjugate gradients. `peers.py` times the same work.

#[path = "../examples/nas_cg/cg.rs"]
mod cg;

use rocarray::linalg::{MatmulElement, matmul_portable};
use rocarray::prelude::*;
use rocarray::sparse::CsrMatrix;

use crate::harness::{Bench, Goal, Result, Workload, verify};

pub const fn workload(
    name: &'static str,
    about: &'static str,
    run: fn(&mut Bench) -> Result,
) -> Workload {
    Workload { name, about, needs_gpu: false, run }
}

pub const WORKLOADS: &[Workload] = &[
    workload("matmul_f32", "a product of 4096×4096 matrices", |bench| matmul(bench, |x| x)),
    workload("matmul_f16", "the same in f16", |bench| matmul(bench, f16::from_f32)),
    #[cfg(feature = "fft")]
    workload("fft", "4096 complex transforms of 4096 points", |bench| transform(bench, &[1])),
    #[cfg(feature = "fft")]
    workload("fft2", "a complex transform of 4096×4096 points", |bench| transform(bench, &[0, 1])),
    workload("cg", "conjugate gradients on the Laplacian of a 1024×1024 grid", conjugate_gradients),
];

/// Microseconds a call on the host's clock: the median of 9 batches that end in a wait.
pub fn microseconds<R>(
    bench: &Bench,
    calls: usize,
    work: impl Fn() -> rocarray::Result<R>,
) -> Result<f64> {
    let calls = bench.size(calls, 1);
    let mut batch = || Ok((0..calls).try_for_each(|_| work().map(drop)).and(synchronize())?);
    let [seconds] = bench.host_times(9, 1, [&mut batch])?;
    Ok(seconds / calls as f64 * 1e6)
}

/// Numbers in `0..1` with all their bits in use: the power that a GPU draws depends on them.
fn noise(len: usize) -> Vec<f32> {
    let step = |state: &u64| Some(state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1));
    std::iter::successors(Some(len as u64), step)
        .take(len)
        .map(|state| (state >> 40) as f32 / (1 << 24) as f32)
        .collect()
}

fn matmul<T: MatmulElement + Into<f64>>(bench: &mut Bench, narrow: fn(f32) -> T) -> Result {
    let side = bench.size(4096, 40);
    let host: Vec<T> = noise(side * side).into_iter().map(narrow).collect();
    let a = RocArray::from(&host).reshape([side, side])?;
    for product in [a.matmul(&a)?, matmul_portable(&a, &a)?] {
        for (i, j) in [(0, side - 1), (side / 3, side / 2), (side - 1, 1)] {
            let exact: f64 =
                (0..side).map(|k| host[i * side + k].into() * host[k * side + j].into()).sum();
            let tolerance = if size_of::<T>() == 2 { 1e-3 } else { 1e-5 };
            verify((product.get([i, j])?.into() / exact - 1.0).abs() < tolerance, "the product")?;
        }
    }
    let library = microseconds(bench, 10, || a.matmul(&a))?;
    bench.figure("matmul", library, "us", Goal::None);
    let portable = microseconds(bench, 2, || matmul_portable(&a, &a))?;
    bench.figure("matmul_portable", portable, "us", Goal::None);
    Ok(())
}

#[cfg(feature = "fft")]
fn transform(bench: &mut Bench, axes: &[usize]) -> Result {
    use std::f64::consts::TAU;
    let side = bench.size(4096, 16);
    let host: Vec<_> =
        noise(2 * side * side).chunks(2).map(|parts| Complex::new(parts[0], parts[1])).collect();
    let x = RocArray::from(&host).reshape([side, side])?;
    let (row, column) = (3, 5);
    let term = |at: usize| {
        let turns = column * at + if axes.len() == 2 { row * (at / side) } else { 0 };
        Complex::<f64>::new(host[at].re.into(), host[at].im.into())
            * Complex::cis(-TAU * (turns % side) as f64 / side as f64)
    };
    let terms = if axes.len() == 2 { 0..side * side } else { row * side..(row + 1) * side };
    let (bound, exact) =
        (1e-4 * (terms.len() as f64).sqrt(), terms.map(term).sum::<Complex<f64>>());
    let got = rocarray::fft::fft(&x, axes)?.get([row, column])?;
    verify(
        (Complex::<f64>::new(got.re.into(), got.im.into()) - exact).norm() < bound,
        "the transform",
    )?;
    let time = microseconds(bench, 10, || rocarray::fft::fft(&x, axes))?;
    bench.figure("fft", time, "us", Goal::None);
    Ok(())
}

/// The five-point Laplacian of a square grid, with zeros beyond the edges.
pub fn laplacian(side: usize) -> rocarray::Result<CsrMatrix<f64>> {
    let row = |at: usize| {
        let (i, j) = (at / side, at % side);
        let near = [(i.wrapping_sub(1), j), (i + 1, j), (i, j.wrapping_sub(1)), (i, j + 1)];
        let inside = near.into_iter().filter(|&(i, j)| i < side && j < side);
        inside.map(move |(i, j)| (at, i * side + j, -1.0)).chain([(at, at, 4.0)])
    };
    CsrMatrix::from_triplets([side * side; 2], (0..side * side).flat_map(row))
}

/// The right side is all ones.
fn conjugate_gradients(bench: &mut Bench) -> Result {
    const TOLERANCE: f64 = 1e-8;
    let side: usize = bench.size(1024, 12);
    let a = laplacian(side)?;
    let b = RocArray::<f64>::ones(side * side)?;
    let solve = || cg::solve(&a, &b, TOLERANCE, 10 * side);
    let solution = solve()?;
    verify((&b - &a.matmul(&solution.x)?).norm()? < 2.0 * TOLERANCE * b.norm()?, "the residual")?;
    let (whole, product) =
        (microseconds(bench, 1, solve)?, microseconds(bench, 100, || a.matmul(&b))?);
    bench.figure("solve", whole, "us", Goal::None);
    bench.figure("steps", solution.steps as f64, "", Goal::None);
    bench.figure("one product", product, "us", Goal::None);
    Ok(())
}
