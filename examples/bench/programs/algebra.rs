//! Programs of dense linear algebra and of neural networks.

use rocarray::prelude::*;
use rocarray::{Operand, Result};

use super::inputs::{Array, noise, unit};
use super::timer::{Timer, Timings};

fn softmax_last(x: Expr<'_, f32>, axis: usize) -> Result<RocArray<f32>> {
    let e = (&x - x.max_axis(axis).insert_axis(axis)).exp();
    (&e / e.sum_axis(axis).insert_axis(axis)).eval()
}

/// The softmax of attention scores.
pub fn softmax(timer: &Timer, shape: [usize; 4]) -> Timings {
    let x = noise::<f32>(&shape, 1, 4.0, 0.0)?;
    timer.time(|| Ok([softmax_last(x.into_expr(), 3)?]))
}

/// Inference by a perceptron of three layers, for `n` inputs of `c` features.
pub fn mlp(timer: &Timer, [n, c, s0, s1, s2]: [usize; 5]) -> Timings {
    let matrix =
        |r, c, seed| noise::<f32>(&[r, c], seed, 4.0 / (r as f64).sqrt(), -2.0 / (r as f64).sqrt());
    let bias = |n, seed| noise::<f32>(&[n], seed, 1.0, -0.5);
    let (x, w1, w2, w3) =
        (matrix(n, c, 1)?, matrix(c, s0, 2)?, matrix(s0, s1, 3)?, matrix(s1, s2, 4)?);
    let (b1, b2, b3) = (bias(s0, 5)?, bias(s1, 6)?, bias(s2, 7)?);
    timer.time(|| {
        let h = (&x.matmul(&w1)? + &b1).maximum(0.0).eval()?;
        let h = (&h.matmul(&w2)? + &b2).maximum(0.0).eval()?;
        Ok([softmax_last(&h.matmul(&w3)? + &b3, 1)?])
    })
}

/// The product of a transposed matrix, the matrix and a vector.
pub fn atax(timer: &Timer, [m, n]: [usize; 2]) -> Timings {
    let (a, x) = (unit(&[m, n], 1)?, unit(&[n], 2)?);
    timer.time(|| Ok([a.matmul(&x)?.matmul(&a)?]))
}

/// Durbin's recursion, whose slices grow with each step.
pub fn durbin(timer: &Timer, [n]: [usize; 1]) -> Timings {
    let r = (1.0 / &Array::arange(2.0, n as f64 + 2.0, 1.0)?).eval()?;
    timer.time(|| {
        let (mut y, mut alpha, mut beta) =
            (Array::zeros(n)?, (-r.slice(s![0])?).eval()?, Array::ones([])?);
        y.slice_mut(s![0])?.assign(&alpha)?;
        for k in 1..n {
            beta *= 1.0 - &alpha * &alpha;
            alpha.assign(
                -(r.slice(s![k])? + (r.slice(s![..k;-1])? * y.slice(s![..k])?).sum_all()) / &beta,
            )?;
            let change = (&alpha * y.slice(s![..k;-1])?).eval()?;
            y.slice_mut(s![..k])?.update(|y| y + &change)?;
            y.slice_mut(s![k])?.assign(&alpha)?;
        }
        Ok([y])
    })
}
