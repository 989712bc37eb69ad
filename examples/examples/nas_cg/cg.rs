//! The method of conjugate gradients. It is generic over `f32` and `f64`, and its scalars stay on the
//! device as arrays of rank 0.

use rocarray::prelude::*;
use rocarray::sparse::CsrMatrix;
use rocarray::{DeviceFloat, Result};

/// Where [`solve`] stopped.
pub struct Solution<T> {
    /// The last iterate.
    pub x: RocArray<T>,
    /// How many steps were taken.
    pub steps: usize,
}

/// Solves `a x = b` for a symmetric, definite `a`. It starts from zero, and stops once the
/// residual's norm is `tolerance` times that of `b`, or after `most_steps`.
pub fn solve<T: DeviceFloat>(
    a: &CsrMatrix<T>,
    b: &RocArray<T>,
    tolerance: T,
    most_steps: usize,
) -> Result<Solution<T>> {
    let mut x = RocArray::zeros_like(b)?;
    let (mut residual, mut direction) = (b.clone(), b.clone());
    let mut rho = b.dot_all(b).eval()?;
    let (enough, mut steps) = (tolerance * tolerance * rho.item()?, 0);
    while steps < most_steps && rho.item()? > enough {
        let image = a.matmul(&direction)?;
        let curvature = direction.dot_all(&image).eval()?;
        residual.update(|r| r - &rho / &curvature * &image)?;
        let next = residual.dot_all(&residual).eval()?;
        x.update(|x| x + &rho / &curvature * &direction)?;
        direction.update(|p| &residual + &next / &rho * p)?;
        (rho, steps) = (next, steps + 1);
    }
    Ok(Solution { x, steps })
}
