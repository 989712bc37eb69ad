//! Sparse matrices in `f64`, mostly on the Laplacian of a 1024×1024 grid. `comparison/sparse.py` has
//! the same work.

use rocarray::linalg::Triangle;
use rocarray::prelude::*;
use rocarray::sparse::CsrMatrix;

use crate::harness::{Bench, Goal, Result, Workload, verify};
use crate::science::{laplacian, microseconds, workload};

pub const WORKLOADS: &[Workload] = &[
    workload("sparse_transpose", "the transpose of a Laplacian of 2^20 rows", transpose),
    workload("sparse_product", "the square of that Laplacian", product),
    workload("sparse_solve", "the analysis of its lower triangle, and one solve", solve),
    workload("ilu0", "its ILU(0) factors, applied once", ilu0),
    workload("sparse_from_dense", "the entries of a 4096×4096 Laplacian", from_dense),
    workload("sparse_to_dense", "the reverse", to_dense),
];

/// Reports the time of `work`.
fn time<R>(bench: &mut Bench, name: &str, work: impl Fn() -> rocarray::Result<R>) -> Result {
    let time = microseconds(bench, 10, work)?;
    bench.figure(name, time, "us", Goal::None);
    Ok(())
}

/// The matrix, and a vector whose elements all differ.
fn system(bench: &Bench) -> Result<(CsrMatrix<f64>, RocArray<f64>)> {
    let side = bench.size(1024, 6);
    Ok((laplacian(side)?, RocArray::linspace(0.0, 1.0, side * side)?))
}

fn verify_same(got: &RocArray<f64>, expected: &RocArray<f64>, what: &str) -> Result {
    verify((got - expected).abs().max()? < 1e-10, what)
}

/// The entries of `a` for which `keep(row, column)` holds.
fn part(a: &CsrMatrix<f64>, keep: fn(usize, usize) -> bool) -> Result<CsrMatrix<f64>> {
    let (offsets, columns) = (a.offsets().to_vec()?, a.columns().to_vec()?);
    let rows =
        offsets.windows(2).enumerate().flat_map(|(row, ends)| (ends[0]..ends[1]).map(move |_| row));
    let entries =
        rows.zip(columns).zip(a.values().to_vec()?).map(|((i, j), value)| (i, j as usize, value));
    Ok(CsrMatrix::from_triplets(a.shape(), entries.filter(|&(i, j, _)| keep(i, j)))?)
}

fn transpose(bench: &mut Bench) -> Result {
    let (a, x) = system(bench)?;
    let (lower, upper) = (part(&a, |i, j| j < i)?, part(&a, |i, j| j > i)?);
    verify_same(&lower.transpose()?.matmul(&x)?, &upper.matmul(&x)?, "the transpose")?;
    time(bench, "transpose", || a.transpose())
}

fn product(bench: &mut Bench) -> Result {
    let (a, x) = system(bench)?;
    verify_same(&a.matmul_sparse(&a)?.matmul(&x)?, &a.matmul(&a.matmul(&x)?)?, "the square")?;
    time(bench, "product", || a.matmul_sparse(&a))
}

fn solve(bench: &mut Bench) -> Result {
    let (a, b) = system(bench)?;
    let a = part(&a, |i, j| j <= i)?;
    let lower = a.triangular(Triangle::Lower)?;
    verify_same(&a.matmul(&lower.solve(&b)?)?, &b, "the solution")?;
    time(bench, "analysis and solve", || a.triangular(Triangle::Lower)?.solve(&b))?;
    time(bench, "each further solve", || lower.solve(&b))
}

fn ilu0(bench: &mut Bench) -> Result {
    let (a, b) = system(bench)?;
    let ilu = a.ilu0()?;
    let y = part(ilu.factors(), |i, j| j >= i)?.matmul(&ilu.solve(&b)?)?;
    let restored = (part(ilu.factors(), |i, j| j < i)?.matmul(&y)? + &y).eval()?;
    verify_same(&restored, &b, "the solution")?;
    // Far from the edges, a pivot p is 4 - 2 / p.
    let last = ilu.factors().values().get(a.nnz() - 1)?;
    verify((last - 2.0 - 2f64.sqrt()).abs() < 1e-5, "the last pivot")?;
    time(bench, "factors and solve", || a.ilu0()?.solve(&b))?;
    time(bench, "each further solve", || ilu.solve(&b))
}

fn from_dense(bench: &mut Bench) -> Result {
    let a = laplacian(bench.size(64, 4))?;
    let dense = a.to_dense()?;
    verify(
        CsrMatrix::from_dense(&dense)?.columns().to_vec()? == a.columns().to_vec()?,
        "the columns",
    )?;
    time(bench, "from_dense", || CsrMatrix::from_dense(&dense))
}

fn to_dense(bench: &mut Bench) -> Result {
    let a = laplacian(bench.size(64, 4))?;
    let x = RocArray::linspace(0.0, 1.0, a.shape()[1])?;
    verify_same(&a.to_dense()?.matmul(&x)?, &a.matmul(&x)?, "the dense matrix")?;
    time(bench, "to_dense", || a.to_dense())
}
