//! A perceptron that learns ten classes, with its gradients written out.

use rocarray::Result;
use rocarray::prelude::*;

use super::inputs::{Array, noise};

/// `rate` and `fix` hold the corrections for the bias of the moments `m` and `v`.
#[roc_kernel(contract)]
fn adam(rate: f32, fix: f32, g: &[f32], m: &mut [f32], v: &mut [f32], p: &mut [f32]) {
    let i = global_id().x;
    m[i] = 0.9 * m[i] + 0.1 * g[i];
    v[i] = 0.999 * v[i] + 0.001 * g[i] * g[i];
    p[i] -= rate * m[i] / ((v[i] * fix).sqrt() + 1e-8);
}

/// Weights `p`, and the first and second moments of their gradient.
struct Parameter {
    p: Array,
    m: Array,
    v: Array,
}

pub struct Mlp {
    layers: Vec<[Parameter; 2]>,
    steps: i32,
    classes: RocArray<u32>,
}

impl Mlp {
    pub fn new(sizes: &[usize]) -> Result<Self> {
        let new = |shape: &[usize], seed| -> Result<_> {
            Ok(Parameter {
                p: noise(shape, seed, 0.07)?,
                m: Array::zeros(shape)?,
                v: Array::zeros(shape)?,
            })
        };
        let layers = sizes
            .windows(2)
            .zip(0..)
            .map(|(s, i)| Ok([new(s, 2 * i + 1)?, new(&s[1..], 2 * i + 2)?]));
        Ok(Self {
            layers: layers.collect::<Result<_>>()?,
            steps: 0,
            classes: RocArray::arange(0, 10, 1)?,
        })
    }

    /// One step of Adam on the cross-entropy, which it returns.
    pub fn step(&mut self, x: &Array, labels: &RocArray<u32>) -> Result<Array> {
        let mut outputs: Vec<Array> = Vec::new();
        for (i, [w, b]) in self.layers.iter().enumerate() {
            let mut z = outputs.last().unwrap_or(x).matmul(&w.p)?;
            let floor = if i + 1 < self.layers.len() { 0.0 } else { f32::NEG_INFINITY };
            z.update(|z| (z + &b.p).maximum(floor))?;
            outputs.push(z);
        }
        let (mut grad, batch) = (outputs.pop().expect("a layer"), x.shape()[0] as f32);
        let labels = labels.insert_axis(1)?;
        let hot = self.classes.eq(&labels);
        grad.update(|z| softmax(z + 0.0, 1))?;
        let loss = (select(&hot, grad.ln(), 0.0).sum_all() / -batch).eval()?;
        grad.update(|p| (p - hot.cast::<f32>()) / batch)?;
        self.steps += 1;
        let (rate, fix) =
            (1e-3 / (1.0 - 0.9f32.powi(self.steps)), 1.0 / (1.0 - 0.999f32.powi(self.steps)));
        for layer in self.layers.iter_mut().rev() {
            let input = outputs.pop();
            let grads = [input.as_ref().unwrap_or(x).t().matmul(&grad)?, grad.sum_axis(0).eval()?];
            if let Some(input) = &input {
                grad = grad.matmul(&layer[0].p.t())?;
                grad.update(|g| select(input.gt(0.0), g, 0.0))?;
            }
            for (Parameter { p, m, v }, g) in layer.iter_mut().zip(&grads) {
                adam(rate, fix, g, m, v, p).launch(g.len())?;
            }
        }
        Ok(loss)
    }
}

fn softmax<'a>(x: Expr<'a, f32>, last: usize) -> Expr<'a, f32> {
    let e = (&x - x.max_axis(last).insert_axis(last)).exp();
    &e / e.sum_axis(last).insert_axis(last)
}
