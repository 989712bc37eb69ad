//! Programs over points and particles.

use rocarray::Result;
use rocarray::prelude::*;

use super::inputs::{Array, noise, unit};
use super::timer::{Timer, Timings};

/// The haversine formula.
pub fn arc_distance(timer: &Timer, [n]: [usize; 1]) -> Timings {
    let (t1, p1, t2, p2) = (unit(&[n], 1)?, unit(&[n], 2)?, unit(&[n], 3)?, unit(&[n], 4)?);
    timer.time(|| {
        let h = ((&t2 - &t1) / 2.0).sin().powi(2)
            + t1.cos() * t2.cos() * ((&p2 - &p1) / 2.0).sin().powi(2);
        Ok([(2.0 * h.sqrt().atan2((1.0 - &h).sqrt())).eval()?])
    })
}

/// `pos[j, axis] - pos[i, axis]` at `[i, j]`, for each axis.
fn separations(pos: &Array) -> Result<[Expr<'_, f64>; 3]> {
    let d = |c: usize| -> Result<_> { Ok(pos.slice(s![.., c])? - pos.slice(s![.., c..c + 1])?) };
    Ok([d(0)?, d(1)?, d(2)?])
}

/// Gravity between all pairs, with each step's kinetic and potential energy.
pub fn nbody(timer: &Timer, [n, steps]: [usize; 2]) -> Timings {
    let dt = 0.01;
    let (pos0, vel0) = (noise::<f64>(&[n, 3], 1, 4.0, -2.0)?, noise::<f64>(&[n, 3], 2, 1.0, -0.5)?);
    let (mass, index) = (
        noise::<f64>(&[n], 3, 20.0 / n as f64, 10.0 / n as f64)?,
        RocArray::arange(0, n as i32, 1)?,
    );
    let accelerations = |pos: &Array| {
        let [dx, dy, dz] = separations(pos)?;
        let w = &mass * (&dx * &dx + &dy * &dy + &dz * &dz + 0.01).powf(-1.5);
        Array::stack(
            1,
            &[
                (dx * &w).sum_axis(1).eval()?,
                (dy * &w).sum_axis(1).eval()?,
                (dz * &w).sum_axis(1).eval()?,
            ],
        )
    };
    timer.time(|| {
        let (mut pos, mut vel, mut energy) =
            (pos0.clone(), vel0.clone(), Array::zeros([steps, 2])?);
        let m = mass.insert_axis(1)?;
        vel.update(|v| v - (&m * v).mean_axis(0) / mass.mean_all())?;
        let mut acc = accelerations(&pos)?;
        for t in 0..steps {
            vel += &acc * (dt / 2.0);
            pos += &vel * dt;
            acc = accelerations(&pos)?;
            vel += &acc * (dt / 2.0);
            let [dx, dy, dz] = separations(&pos)?;
            let r = (&dx * &dx + &dy * &dy + &dz * &dz).sqrt();
            let upper = index.gt(index.insert_axis(1)?);
            energy.slice_mut(s![t, 0])?.assign(0.5 * (&m * &vel * &vel).sum_all())?;
            energy
                .slice_mut(s![t, 1])?
                .assign(select(upper & r.gt(0.0), -(&m * &mass) / &r, 0.0).sum_all())?;
        }
        Ok([pos, energy])
    })
}

/// The iteration at which each point of a grid escapes.
pub fn mandelbrot1(timer: &Timer, [n, iterations]: [usize; 2]) -> Timings {
    let (x, y) = (Array::linspace(-2.25, 0.75, n)?, Array::linspace(-1.25, 1.25, n)?);
    let iterations = iterations as i64;
    timer.time(|| {
        let c = (x.cast::<Complex<f64>>()
            + y.insert_axis(1)?.cast::<Complex<f64>>() * Complex::new(0.0, 1.0))
        .eval()?;
        let (mut z, mut count) =
            (RocArray::<Complex<f64>>::zeros([n, n])?, RocArray::<i64>::zeros([n, n])?);
        for i in 0..iterations {
            count.update(|count| select(z.norm_sqr().lt(4.0), i, count))?;
            z.update(|z| select(z.norm_sqr().lt(4.0), z * z + &c, z))?;
        }
        count.update(|count| select(count.eq(iterations - 1), 0, count))?;
        Ok([count])
    })
}

/// Azimuthal integration: the mean of the data in each ring.
pub fn azimint_hist(timer: &Timer, [n, bins]: [usize; 2]) -> Timings {
    let (data, radius) = (unit(&[n], 1)?, unit(&[n], 2)?);
    timer.time(|| {
        let (low, high) = (radius.min()?, radius.max()?);
        let counts = radius.histogram(bins, low..=high)?;
        let mut sums = Array::zeros(bins)?;
        sums.scatter_add(
            ((&radius - low) * (bins as f64 / (high - low))).cast::<u32>().minimum(bins as u32 - 1),
            &data,
        )?;
        Ok([(&sums / counts.cast::<f64>()).eval()?])
    })
}
