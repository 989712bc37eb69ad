//! Shifts, Hermitian transforms and transforms in place. `comparison/fourier.py` has the same work.

use rocarray::fft;
use rocarray::prelude::*;
use rocarray::random::Rng;

use crate::arrays::wall_time;
use crate::harness::{Bench, Goal, Job, Result, Workload, verify};
use crate::science::workload;

pub const WORKLOADS: &[Workload] = &[
    workload("fftshift", "both axes of an 8192×8192 f32 matrix, shifted", shift),
    workload("fft_in_place", "a complex transform of 4096×4096 points and its inverse", in_place),
    workload("hfft", "4096 Hermitian transforms of 4096 points", |bench| hermitian(bench, false)),
    workload("ihfft", "their inverses", |bench| hermitian(bench, true)),
];

fn time(bench: &mut Bench, name: &str, job: Job) -> Result {
    let seconds = wall_time(bench, 10, job)?;
    bench.figure(name, seconds * 1e6, "us", Goal::None);
    Ok(())
}

fn noise(side: usize) -> Result<RocArray<f32>> {
    Ok(Rng::new(1).uniform([side, side])?)
}

fn shift(bench: &mut Bench) -> Result {
    let side = bench.size(8192, 16);
    let x = noise(side)?;
    let shifted = || fft::fftshift(&x, [0, 1]).eval();
    verify(shifted()?.get([side / 2 + 1, 2])? == x.get([1, side / 2 + 2])?, "the shift")?;
    time(bench, "fftshift", &mut || Ok(shifted().map(drop)?))
}

fn in_place(bench: &mut Bench) -> Result {
    let x = noise(bench.size(4096, 16))?;
    let mut z = (x.to_complex() * Complex::new(1.0, 2.0)).eval()?;
    fft::fft_in_place(&mut z, [0, 1])?;
    verify((z.get([0, 0])?.re / x.sum()? - 1.0).abs() < 1e-4, "the transform")?;
    fft::ifft_in_place(&mut z, [0, 1])?;
    verify((z.re() - &x).abs().max()? < 1e-4, "the inverse")?;
    time(bench, "there and back", &mut || {
        fft::fft_in_place(&mut z, [0, 1])?;
        Ok(fft::ifft_in_place(&mut z, [0, 1])?)
    })
}

fn hermitian(bench: &mut Bench, is_inverse: bool) -> Result {
    let side = bench.size(4096, 16);
    let x = noise(side)?;
    let half = fft::ihfft(&x, 1)?;
    verify((fft::hfft(&half, 1, side)? - &x).abs().max()? < 1e-4, "the round trip")?;
    match is_inverse {
        true => time(bench, "ihfft", &mut || Ok(fft::ihfft(&x, 1).map(drop)?)),
        false => time(bench, "hfft", &mut || Ok(fft::hfft(&half, 1, side).map(drop)?)),
    }
}
