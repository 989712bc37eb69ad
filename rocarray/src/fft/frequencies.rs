//! The frequencies of a transform's elements, and their order. These only build expressions.

use crate::array::{cast, check_axes, here};
use crate::{ArrayOps, Element, Error, Expr, Float, IntoDims, Operand, select};

/// The frequency of each element of an [`fft`](super::fft) of `n` samples that lie `spacing` apart, in
/// cycles per unit of `spacing`: zero, the positive ones, and then the negative ones.
///
/// ```
/// assert_eq!(rocarray::fft::fftfreq(4, 0.5f32).to_vec()?, [0.0, 0.5, -1.0, -0.5]);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[track_caller]
pub fn fftfreq<'a, R: Float>(n: usize, spacing: R) -> Expr<'a, R> {
    let k = Expr::positions(&[n]);
    in_cycles("fftfreq", select(k.lt(n.div_ceil(2) as i64), &k, &k - n as i64), n, spacing)
}

/// As [`fftfreq`], for the `n / 2 + 1` elements of an [`rfft`](super::rfft). None is negative.
///
/// ```
/// assert_eq!(rocarray::fft::rfftfreq(4, 0.5f32).to_vec()?, [0.0, 0.5, 1.0]);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[track_caller]
pub fn rfftfreq<'a, R: Float>(n: usize, spacing: R) -> Expr<'a, R> {
    in_cycles("rfftfreq", Expr::positions(&[n / 2 + 1]), n, spacing)
}

#[track_caller]
fn in_cycles<'a, R: Float>(operation: &str, k: Expr<'a, i64>, n: usize, spacing: R) -> Expr<'a, R> {
    let spacing: f64 = cast(spacing);
    if n == 0 || spacing == 0.0 {
        let reason =
            format!("`{operation}`: {n} samples that lie {spacing} apart have no frequencies");
        return here(Err(Error::invalid(reason))).unwrap_or_else(Expr::failed);
    }
    (k.cast::<f64>() * (n as f64 * spacing).recip()).cast()
}

/// Moves the zero frequency to the middle of each of `axes`, so that the frequencies rise.
///
/// ```
/// # use rocarray::fft;
/// assert_eq!(fft::fftshift(fft::fftfreq(5, 0.2), 0).to_vec()?, [-2.0, -1.0, 0.0, 1.0, 2.0]);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[track_caller]
pub fn fftshift<'a, T: Element>(x: impl Operand<'a, T>, axes: impl IntoDims) -> Expr<'a, T> {
    roll_by_halves("fftshift", x.into_expr(), &axes.into_dims(), 1)
}

/// The inverse of [`fftshift`]. They differ on axes of odd length.
///
/// ```
/// # use rocarray::{fft, prelude::*};
/// assert_eq!(fft::ifftshift(&RocArray::from(&[-1, 0, 1]), LAST).to_vec()?, [0, 1, -1]);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[track_caller]
pub fn ifftshift<'a, T: Element>(x: impl Operand<'a, T>, axes: impl IntoDims) -> Expr<'a, T> {
    roll_by_halves("ifftshift", x.into_expr(), &axes.into_dims(), -1)
}

#[track_caller]
fn roll_by_halves<'a, T: Element>(
    operation: &str,
    mut x: Expr<'a, T>,
    axes: &[usize],
    sign: isize,
) -> Expr<'a, T> {
    let Ok(shape) = x.shape().map(<[usize]>::to_vec) else { return x };
    match here(check_axes(operation, axes, &shape)) {
        Ok(axes) => {
            for axis in axes {
                x = x.roll(axis, sign * (shape[axis] / 2) as isize);
            }
            x
        }
        Err(error) => Expr::failed(error),
    }
}
