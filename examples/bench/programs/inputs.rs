//! Inputs that have the same bits in every library.

use rocarray::prelude::*;
use rocarray::{Numeric, Result};

pub type Array = RocArray<f64>;

/// Pseudo-random multiples of 1/8192 in `0..1`, times `scale`, plus `shift`.
pub fn noise<T: Numeric>(
    shape: &[usize],
    seed: i64,
    scale: f64,
    shift: f64,
) -> Result<RocArray<T>> {
    let i = RocArray::<i64>::arange(0, shape.iter().product::<usize>() as i64, 1)?;
    let hash = (&i * 2654435761 + seed * 40503) % 1000003;
    let unit = (&hash * &hash % 1000003 % 8192).cast::<f64>() / 8192.0;
    (unit * scale + shift).cast::<T>().eval()?.reshape(shape)
}

/// [`noise`] in `0..1`.
pub fn unit(shape: &[usize], seed: i64) -> Result<Array> {
    noise(shape, seed, 1.0, 0.0)
}
