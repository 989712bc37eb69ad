//! Single layers of neural networks.

use rocarray::prelude::*;
use rocarray::{Result, nn};

use super::inputs::{Array, noise};
use super::{Timer, Timing, magnitude};

/// The input of a residual block.
fn features(timer: Timer) -> Result<Array> {
    noise(&timer.size([32, 64, 56, 56], [2, 6, 5, 5]), 1, 2.0)
}

pub fn conv2d(timer: Timer) -> Result<Timing> {
    let x = features(timer)?;
    let weights = noise(&[x.shape()[1], x.shape()[1], 3, 3], 2, 0.1)?;
    timer.time(20, || nn::conv(&x, &weights).padding(1).eval(), magnitude)
}

/// NPBench's convolution, in which the channels come last.
pub fn conv2d_bias(timer: Timer) -> Result<Timing> {
    let [batch, side, inputs, outputs, window] = timer.size([8, 256, 3, 16, 20], [2, 8, 3, 6, 3]);
    let x = noise(&[batch, side, side, inputs], 1, 2.0)?;
    let weights = noise(&[window, window, inputs, outputs], 2, 0.1)?;
    let (x, weights) = (x.permute([0, 3, 1, 2])?, weights.permute([3, 2, 0, 1])?);
    let (bias, side) = (noise(&[outputs], 3, 1.0)?, side - window + 1);
    let mut y = Array::zeros([batch, side, side, outputs])?;
    let layer = || nn::conv(&x, &weights).bias(&bias).eval_into(&mut y.permute_mut([0, 3, 1, 2])?);
    let timing = timer.time(10, layer, |()| Ok(0.0))?;
    Ok(Timing { checksum: magnitude(&y)?, ..timing })
}

pub fn attention(timer: Timer) -> Result<Timing> {
    let shape = timer.size([8, 16, 2048, 64], [1, 2, 20, 8]);
    let operand = |seed| noise(&shape, seed, 2.0)?.cast::<f16>().eval();
    let (q, k, v) = (operand(1)?, operand(2)?, operand(3)?);
    timer.time(20, || nn::attention(&q, &k, &v).causal().eval(), |y| y.cast::<f32>().abs().mean())
}

pub fn max_pool2d(timer: Timer) -> Result<Timing> {
    let x = features(timer)?;
    timer.time(50, || nn::max_pool(&x, [3, 3]).stride(2).padding(1).eval(), magnitude)
}

pub fn avg_pool2d(timer: Timer) -> Result<Timing> {
    let x = features(timer)?;
    timer.time(50, || nn::avg_pool(&x, [2, 2]).eval(), magnitude)
}
