//! Programs that sweep grids.

use rocarray::Result;
use rocarray::prelude::*;

use super::inputs::{Array, unit};
use super::timer::{Timer, Timings};

/// Jacobi's iteration, to and fro between two grids.
pub fn jacobi_2d(timer: &Timer, [n, steps]: [usize; 2]) -> Timings {
    let (a0, b0) = (unit(&[n, n], 1)?, unit(&[n, n], 2)?);
    fn sweep(a: &Array, b: &mut Array) -> Result<()> {
        b.slice_mut(s![1..-1, 1..-1])?.assign(
            0.2 * (a.slice(s![1..-1, 1..-1])?
                + a.slice(s![1..-1, ..-2])?
                + a.slice(s![1..-1, 2..])?
                + a.slice(s![2.., 1..-1])?
                + a.slice(s![..-2, 1..-1])?),
        )
    }
    timer.time(|| {
        let (mut a, mut b) = (a0.clone(), b0.clone());
        for _ in 0..steps {
            sweep(&a, &mut b)?;
            sweep(&b, &mut a)?;
        }
        Ok([a])
    })
}

/// Finite differences in the time domain, for an electric and a magnetic field.
pub fn fdtd_2d(timer: &Timer, [nx, ny, steps]: [usize; 3]) -> Timings {
    let (ex0, ey0, hz0, source) =
        (unit(&[nx, ny], 1)?, unit(&[nx, ny], 2)?, unit(&[nx, ny], 3)?, unit(&[steps], 4)?);
    timer.time(|| {
        let (mut ex, mut ey, mut hz) = (ex0.clone(), ey0.clone(), hz0.clone());
        for t in 0..steps {
            ey.slice_mut(s![0])?.assign(source.slice(s![t])?)?;
            let mut part = ey.slice_mut(s![1..])?;
            part -= 0.5 * (hz.slice(s![1..])? - hz.slice(s![..-1])?);
            let mut part = ex.slice_mut(s![.., 1..])?;
            part -= 0.5 * (hz.slice(s![.., 1..])? - hz.slice(s![.., ..-1])?);
            let curl = ex.slice(s![..-1, 1..])? - ex.slice(s![..-1, ..-1])?
                + ey.slice(s![1.., ..-1])?
                - ey.slice(s![..-1, ..-1])?;
            let mut part = hz.slice_mut(s![..-1, ..-1])?;
            part -= 0.7 * curl;
        }
        Ok([ex, ey, hz])
    })
}

/// Horizontal diffusion with limited fluxes. Each stage that is read at two offsets is an array.
pub fn hdiff(timer: &Timer, [i, j, k]: [usize; 3]) -> Timings {
    let (f, coeff) = (unit(&[i + 4, j + 4, k], 1)?, unit(&[i, j, k], 2)?);
    timer.time(|| {
        let lap = (4.0 * f.slice(s![1..-1, 1..-1])?
            - (f.slice(s![2.., 1..-1])?
                + f.slice(s![..-2, 1..-1])?
                + f.slice(s![1..-1, 2..])?
                + f.slice(s![1..-1, ..-2])?))
        .eval()?;
        let r = lap.slice(s![1.., 1..-1])? - lap.slice(s![..-1, 1..-1])?;
        let fx = select(
            (&r * (f.slice(s![2..-1, 2..-2])? - f.slice(s![1..-2, 2..-2])?)).gt(0.0),
            0.0,
            &r,
        )
        .eval()?;
        let r = lap.slice(s![1..-1, 1..])? - lap.slice(s![1..-1, ..-1])?;
        let fy = select(
            (&r * (f.slice(s![2..-2, 2..-1])? - f.slice(s![2..-2, 1..-2])?)).gt(0.0),
            0.0,
            &r,
        )
        .eval()?;
        let div = fx.slice(s![1..])? - fx.slice(s![..-1])? + fy.slice(s![.., 1..])?
            - fy.slice(s![.., ..-1])?;
        Ok([(f.slice(s![2..-2, 2..-2])? - &coeff * div).eval()?])
    })
}

/// The centre, east, west, north and south views of a grid.
fn star(a: &Array) -> Result<[ArrayView<'_, f64>; 5]> {
    Ok([
        a.slice(s![1..-1, 1..-1])?,
        a.slice(s![1..-1, 2..])?,
        a.slice(s![1..-1, ..-2])?,
        a.slice(s![2.., 1..-1])?,
        a.slice(s![..-2, 1..-1])?,
    ])
}

/// One step of the velocity `u`, `v` and the pressure `p`, with grid spacing `h` and viscosity `nu`.
fn cavity_step(
    u: &mut Array,
    v: &mut Array,
    p: &mut Array,
    sweeps: usize,
    h: f64,
    dt: f64,
    nu: f64,
) -> Result<()> {
    let (old_u, old_v, n) = (u.clone(), v.clone(), p.shape()[0]);
    let ([uc, ue, uw, un, us], [vc, ve, vw, vn, vs]) = (star(&old_u)?, star(&old_v)?);
    let (ux, uy, vx, vy) = (
        (&ue - &uw) / (2.0 * h),
        (&un - &us) / (2.0 * h),
        (&ve - &vw) / (2.0 * h),
        (&vn - &vs) / (2.0 * h),
    );
    let b = ((&ux + &vy) / dt - &ux * &ux - 2.0 * uy * vx - &vy * &vy).eval()?;
    for _ in 0..sweeps {
        let old = p.clone();
        let [_, pe, pw, pn, ps] = star(&old)?;
        p.slice_mut(s![1..-1, 1..-1])?.assign(0.25 * (pe + pw + pn + ps) - 0.25 * h * h * &b)?;
        let (rest, mut edge) = p.split_at_mut(1, n - 1)?; // p[:, -1] = p[:, -2]
        edge.assign(rest.slice(s![.., -1..])?)?;
        let (mut edge, rest) = p.split_at_mut(0, 1)?; // p[0] = p[1]
        edge.assign(rest.slice(s![..1])?)?;
        let (mut edge, rest) = p.split_at_mut(1, 1)?; // p[:, 0] = p[:, 1]
        edge.assign(rest.slice(s![.., ..1])?)?;
        p.slice_mut(s![-1])?.assign(0.0)?;
    }
    let [_, pe, pw, pn, ps] = star(p)?;
    u.slice_mut(s![1..-1, 1..-1])?.assign(
        &uc - dt / h * (&uc * (&uc - &uw) + &vc * (&uc - &us) + 0.5 * (pe - pw))
            + nu * dt / (h * h) * (&ue + &uw + &un + &us - 4.0 * &uc),
    )?;
    v.slice_mut(s![1..-1, 1..-1])?.assign(
        &vc - dt / h * (&uc * (&vc - &vw) + &vc * (&vc - &vs) + 0.5 * (pn - ps))
            + nu * dt / (h * h) * (&ve + &vw + &vn + &vs - 4.0 * &vc),
    )?;
    u.slice_mut(s![-1])?.assign(1.0)
}

/// The Navier-Stokes equations in a box with a moving lid.
pub fn cavity_flow(timer: &Timer, [n, steps, sweeps]: [usize; 3]) -> Timings {
    let (h, zeros) = (2.0 / (n - 1) as f64, || Array::zeros([n, n]));
    timer.time(|| {
        let (mut u, mut v, mut p) = (zeros()?, zeros()?, zeros()?);
        for _ in 0..steps {
            cavity_step(&mut u, &mut v, &mut p, sweeps, h, h * h, 0.1)?;
        }
        Ok([u, v, p])
    })
}
