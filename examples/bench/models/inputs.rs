//! Inputs that have the same bits in PyTorch.

use rocarray::Result;
use rocarray::prelude::*;

pub type Array = RocArray<f32>;

#[roc_kernel]
fn hashed(seed: u32, scale: f32, out: &mut [f32]) {
    let i = global_id().x;
    let mut h = (i as u32).wrapping_mul(2654435761).wrapping_add(seed * 40503);
    h = (h ^ (h >> 15)).wrapping_mul(0x2c1b3c6d);
    out[i] = (((h ^ (h >> 12)) >> 8) as f32 / 16777216.0 - 0.5) * scale;
}

/// Uniform in `-scale / 2..scale / 2`.
pub fn noise(shape: &[usize], seed: u32, scale: f32) -> Result<Array> {
    let mut x = Array::zeros(shape)?;
    let len = x.len();
    hashed(seed, scale, &mut x).launch(len)?;
    Ok(x)
}
