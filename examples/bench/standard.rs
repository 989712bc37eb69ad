//! Rearrangements and element-wise functions of the array API standard, on the inputs of
//! [`operations`](crate::operations).

use rocarray::prelude::*;

use crate::harness::Result;
use crate::operations::{Setup, check_rows, close, sample, workloads};

workloads! {
    repeat "each of 2^26 f32 three times"
    repeat_rows "each row of a 2^16 x 1024 matrix three times"
    tile "a 2^16 x 1024 matrix twice along each axis"
    diff "the differences of 2^26 f32"
    meshgrid "the sum of the coordinates of an 8192 x 8192 grid"
    concatenate_mixed "an array, a reversed view and an expression of 2^26 f32 each, end to end"
    std_rows "the standard deviation of each row of a 2^16 x 1024 matrix"
    div_floor "the floored quotients of 2^26 f32"
    ln_add_exp "logaddexp of 2^26 f32"
    next_after "nextafter of 2^26 f32"
    complex_exp "exp of 2^26 complex f32"
    complex_sqrt "their roots"
    complex_ln "their logarithms"
    complex_abs "their magnitudes"
    complex_scale "each times a real number"
    complex_variance "their variance"
}

/// The element at a row-major position.
fn at<T: Element>(x: &RocArray<T>, position: usize) -> Result<T> {
    Ok(x.view().reshape(INFER)?.get(position)?)
}

/// Times the building and running of an expression, and checks a sample of its elements.
fn time<'a>(
    on: &Setup,
    expr: impl Fn() -> Expr<'a, f32>,
    expected: impl Fn(usize) -> Result<f32>,
) -> Result<f64> {
    on.time(
        || expr().eval(),
        |got| sample(got.len(), |k| close(at(&got, k)?, expected(k)?.into(), 1e-6)),
    )
}

fn repeat(on: Setup) -> Result<f64> {
    time(&on, || on.x.repeat(0, 3), |k| at(&on.x, k / 3))
}

fn repeat_rows(on: Setup) -> Result<f64> {
    let rows = on.rows(1024)?;
    time(&on, || rows.repeat(0, 3), |k| at(&on.x, k / 3072 * 1024 + k % 1024))
}

fn tile(on: Setup) -> Result<f64> {
    let rows = on.rows(1024)?;
    time(&on, || rows.tile([2, 2]), |k| at(&on.x, (k / 2048 * 1024 + k % 1024) % on.n))
}

fn diff(on: Setup) -> Result<f64> {
    time(&on, || on.x.diff(0), |k| Ok(at(&on.x, k + 1)? - at(&on.x, k)?))
}

fn meshgrid(on: Setup) -> Result<f64> {
    let side = on.n.isqrt();
    let sum = || {
        let [x, y] = Expr::meshgrid([on.x.at(s![..side]), on.y.at(s![..side])]);
        x + y
    };
    time(&on, sum, |k| Ok(at(&on.x, k / side)? + at(&on.y, k % side)?))
}

fn concatenate_mixed(on: Setup) -> Result<f64> {
    let joined = || Expr::concatenate(0, (&on.x, on.y.at(s![..;-1]), &on.x * 2.0));
    time(&on, joined, |k| match (k / on.n, k % on.n) {
        (1, k) => at(&on.y, on.n - 1 - k),
        (part, k) => Ok(at(&on.x, k)? * part.max(1) as f32),
    })
}

fn std_rows(on: Setup) -> Result<f64> {
    let rows = on.rows(1024)?;
    let deviation = |row: Vec<f64>| {
        let mean = row.iter().sum::<f64>() / 1024.0;
        vec![(row.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / 1024.0).sqrt()]
    };
    on.time(|| rows.std_axis(keepdims(LAST)).eval(), |got| check_rows(&rows, &got, 1e-6, deviation))
}

fn div_floor(on: Setup) -> Result<f64> {
    time(&on, || on.x.div_floor(&on.y), |k| Ok(at(&on.x, k)?.div_euclid(at(&on.y, k)?)))
}

fn ln_add_exp(on: Setup) -> Result<f64> {
    time(&on, || on.x.ln_add_exp(&on.y), |k| Ok((at(&on.x, k)?.exp() + at(&on.y, k)?.exp()).ln()))
}

fn next_after(on: Setup) -> Result<f64> {
    let is_right = |got: RocArray<f32>| {
        sample(on.n, |k| {
            let (x, y) = (at(&on.x, k)?, at(&on.y, k)?);
            close(at(&got, k)?, if x < y { x.next_up() } else { x.next_down() }.into(), 0.0)
        })
    };
    on.time(|| on.x.next_after(&on.y).eval(), is_right)
}

type C32 = Complex<f32>;

fn complex(on: &Setup) -> Result<RocArray<C32>> {
    Ok(Expr::complex(0.0, &on.x).exp().eval()?)
}

/// Times a function of the complex numbers `exp(ix)`, and checks it against num-complex.
fn time_complex(
    on: &Setup,
    function: impl Fn(&RocArray<C32>) -> rocarray::Result<RocArray<C32>>,
    expected: impl Fn(C32) -> C32,
) -> Result<f64> {
    let z = complex(on)?;
    on.time(
        || function(&z),
        |got| sample(on.n, |k| close((at(&got, k)? - expected(at(&z, k)?)).norm(), 0.0, 1e-5)),
    )
}

fn complex_exp(on: Setup) -> Result<f64> {
    time_complex(&on, |z| z.exp().eval(), C32::exp)
}

fn complex_sqrt(on: Setup) -> Result<f64> {
    time_complex(&on, |z| z.sqrt().eval(), C32::sqrt)
}

fn complex_ln(on: Setup) -> Result<f64> {
    time_complex(&on, |z| z.ln().eval(), C32::ln)
}

fn complex_scale(on: Setup) -> Result<f64> {
    time_complex(&on, |z| z.scale(&on.x).eval(), |z| z * z.arg())
}

fn complex_abs(on: Setup) -> Result<f64> {
    let z = complex(&on)?;
    time(&on, || z.abs(), |k| Ok(at(&z, k)?.norm()))
}

fn complex_variance(on: Setup) -> Result<f64> {
    let z = complex(&on)?;
    let expected = 1.0 - (2.0 * 0.5f64.sin()).powi(2);
    on.time(
        || z.variance_all().eval(),
        |got| close(got.item()?, expected, 0.5 / (on.n as f64).sqrt()),
    )
}
