//! `einsum` and its kin, on the inputs of [`operations`](crate::operations).

use rocarray::linalg;
use rocarray::prelude::*;

use crate::harness::Result;
use crate::operations::{Setup, close, sample, workloads};

workloads! {
    einsum_heads "bqhd,bkhd->bhqk for two 64 x 256 x 16 x 256 arrays"
    einsum_chain "ij,jk,kl->il for two 8192 x 8192 matrices and one of 64 columns"
    tensordot "two 256 x 512 x 512 arrays, over their last axes crosswise"
    vecdot "the dot products of the rows of two 2^16 x 1024 matrices"
    outer "the outer product of two vectors of 8192 f32"
    cross "the cross products of 2^24 pairs of vectors"
    trace "the traces of 2^18 matrices of 16 x 16"
    vector_norm_3 "the 3-norm of 2^26 f32"
    vector_norm_rows "the 2.5-norm of each row of a 2^16 x 1024 matrix"
    cov "the covariances of 256 variables with 2^18 observations"
    corrcoef "the correlations of the same"
}

/// Some elements, on the host.
fn host(x: Expr<f32>) -> Result<Vec<f64>> {
    Ok(x.eval()?.to_vec()?.into_iter().map(f64::from).collect())
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// Checks a sample of the elements, by their row-major positions, to a relative error of 1e-3.
fn check(result: RocArray<f32>, expected: impl Fn(usize) -> Result<f64>) -> Result {
    let result = result.reshape(INFER)?;
    sample(result.len(), |at| {
        let expected = expected(at)?;
        close(result.get(at)?, expected, 1e-3 * expected.abs() + 1e-6)
    })
}

impl Setup<'_> {
    /// `x` and `y` under one shape.
    fn both(&self, shape: &[usize]) -> rocarray::Result<[ArrayView<'_, f32>; 2]> {
        Ok([self.x.view().reshape(shape)?, self.y.view().reshape(shape)?])
    }
}

fn einsum_heads(on: Setup) -> Result<f64> {
    let (len, heads) = on.bench.size((256, 16), (16, 4));
    let [q, k] = on.both(&[INFER, len, heads, len])?;
    let expected = |at: usize| {
        let (batch, head) = (at / (len * len * heads), at / (len * len) % heads);
        let (query, key) = (q.at(s![batch, at / len % len, head]), k.at(s![batch, at % len, head]));
        Ok(dot(&host(query)?, &host(key)?))
    };
    on.time(|| linalg::einsum("bqhd,bkhd->bhqk", (&q, &k)), |scores| check(scores, expected))
}

fn einsum_chain(on: Setup) -> Result<f64> {
    let (side, columns) = (on.n.isqrt(), on.bench.size(64, 4));
    let [a, b] = on.both(&[side, side])?;
    let c = on.x.slice(s![..side * columns])?.reshape([side, columns])?;
    let expected = |at: usize| {
        let row = a.slice(s![at / columns])?.matmul(&b)?;
        Ok(dot(&host(row.at(s![..]))?, &host(c.at(s![.., at % columns]))?))
    };
    on.time(|| linalg::einsum("ij,jk,kl->il", (&a, &b, &c)), |result| check(result, expected))
}

fn tensordot(on: Setup) -> Result<f64> {
    let side = on.bench.size(512, 16);
    let [a, b] = on.both(&[INFER, side, side])?;
    let len = a.shape()[0];
    let expected = |at| Ok(dot(&host(a.at(s![at / len]))?, &host(b.at(s![at % len]).t())?));
    on.time(|| linalg::tensordot(&a, &b, [1, 2], [2, 1]), |result| check(result, expected))
}

fn vecdot(on: Setup) -> Result<f64> {
    let [a, b] = on.both(&[INFER, 1024])?;
    let expected = |at: usize| Ok(dot(&host(a.at(s![at]))?, &host(b.at(s![at]))?));
    on.time(|| linalg::vecdot(&a, &b, LAST).eval(), |result| check(result, expected))
}

fn outer(on: Setup) -> Result<f64> {
    let len = on.n.isqrt();
    let (a, b) = (on.x.slice(s![..len])?, on.y.slice(s![..len])?);
    let expected = |at| Ok(f64::from(a.get(at / len)? * b.get(at % len)?));
    on.time(|| linalg::outer(&a, &b).eval(), |result| check(result, expected))
}

fn cross(on: Setup) -> Result<f64> {
    let [a, b] = [&on.x, &on.y].map(|own| own.at(s![..on.n / 4 * 3]).reshape([INFER, 3]));
    let expected = |at: usize| {
        let (a, b) = (host(a.at(s![at / 3]))?, host(b.at(s![at / 3]))?);
        let (next, last) = ((at + 1) % 3, (at + 2) % 3);
        Ok(a[next] * b[last] - a[last] * b[next])
    };
    on.time(|| linalg::cross(&a, &b, LAST).eval(), |result| check(result, expected))
}

fn trace(on: Setup) -> Result<f64> {
    let [stack, _] = on.both(&[INFER, 16, 16])?;
    let expected = |at: usize| Ok(host(stack.at(s![at]))?.iter().step_by(17).sum());
    on.time(|| linalg::trace(&stack, 0).eval(), |result| check(result, expected))
}

fn norm(x: Expr<f32>, order: f64) -> Result<f64> {
    Ok(host(x)?.iter().map(|x| x.powf(order)).sum::<f64>().powf(order.recip()))
}

fn vector_norm_3(on: Setup) -> Result<f64> {
    let expected = norm(on.x.at(s![..]), 3.0)?;
    on.time(|| linalg::vector_norm(&on.x, 3).eval(), |result| check(result, |_| Ok(expected)))
}

fn vector_norm_rows(on: Setup) -> Result<f64> {
    let rows = on.rows(1024)?;
    let call = || linalg::vector_norm_axis(&rows, 2.5, LAST).eval();
    on.time(call, |result| check(result, |at| norm(rows.at(s![at]), 2.5)))
}

const VARIABLES: usize = 256;

/// The covariance of two rows.
fn covariance(x: &ArrayView<f32>, rows: [usize; 2]) -> Result<f64> {
    let (a, b) = (host(x.at(s![rows[0]]))?, host(x.at(s![rows[1]]))?);
    let len = a.len() as f64;
    Ok((dot(&a, &b) - a.iter().sum::<f64>() * b.iter().sum::<f64>() / len) / (len - 1.0))
}

fn cov(on: Setup) -> Result<f64> {
    let len = on.bench.size(VARIABLES, 8);
    let x = on.rows(on.n / len)?;
    on.time(
        || linalg::cov(&x, 1),
        |result| check(result, |at| covariance(&x, [at / len, at % len])),
    )
}

fn corrcoef(on: Setup) -> Result<f64> {
    let len = on.bench.size(VARIABLES, 8);
    let x = on.rows(on.n / len)?;
    let expected = |at| {
        let [i, j] = [at / len, at % len];
        Ok(covariance(&x, [i, j])? / (covariance(&x, [i, i])? * covariance(&x, [j, j])?).sqrt())
    };
    on.time(|| linalg::corrcoef(&x), |result| check(result, expected))
}
