//! Solves Poisson's equation `∇²u = f` on a periodic square by Fourier transforms, and shows the
//! error against the analytic solution falling faster than any power of the grid's spacing.

use std::f64::consts::TAU;

use rocarray::fft::{irfft, rfft};
use rocarray::prelude::*;

/// Each mode is an eigenfunction of the Laplacian, with the eigenvalue `-|k|²`.
#[roc_kernel]
fn invert_laplacian(modes: ViewMut<Complex<f64>, 2>) {
    let ([side, _], row, kx) = (modes.shape(), global_id().y, global_id().x);
    let ky = row.min(side - row);
    let k_squared = (kx * kx + ky * ky) as f64;
    // The equation leaves the mean open. It is set to zero.
    let factor = if k_squared == 0.0 { 0.0 } else { -1.0 / k_squared };
    modes[[row, kx]] = modes[[row, kx]].scale(factor);
}

/// The solution of mean zero, for `f` sampled on a grid over `[0, 2π)²`.
fn solve(f: &RocArray<f64>) -> rocarray::Result<RocArray<f64>> {
    let side = f.shape()[0];
    let mut modes = rfft(f, [0, 1])?;
    invert_laplacian(&mut modes).launch([side / 2 + 1, side])?;
    irfft(&modes, [0, 1], side)
}

/// The greatest error on a grid of this side, for `u = exp(sin x) cos 2y`.
fn error(side: usize) -> rocarray::Result<f64> {
    let x = (&RocArray::arange(0.0, side as f64, 1.0)? * (TAU / side as f64)).eval()?;
    let y = x.insert_axis(1)?;
    let u = (x.sin().exp() * (&y * 2.0).cos()).eval()?;
    let f = ((x.cos() * x.cos() - x.sin() - 4.0) * &u).eval()?;
    (&solve(&f)? - &u).abs().max()
}

fn main() -> rocarray::Result<()> {
    println!("on {}\n side   greatest error", Device::current()?);
    for (side, bound) in [(8, 1e-2), (16, 1e-7), (32, 1e-13), (128, 1e-13)] {
        let error = error(side)?;
        println!("{side:5}   {error:.2e}");
        assert!(error < bound, "the error should be below {bound:e}");
    }
    println!("verified");
    Ok(())
}

#[test]
fn verifies() {
    main().unwrap();
}
