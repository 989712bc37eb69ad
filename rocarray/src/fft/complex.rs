//! Transforms of complex numbers into a new array.

use super::axes::{self, Axes, MOST_AXES, Order};
use super::in_place;
use super::plan::{self, Direction, Transform, is_only_read};
use super::scaling::scale;
use crate::array::Watch;
use crate::linalg::{ArrayLike, Evaluated, RealField};
use crate::runtime::{Operation, profile};
use crate::{ArrayView, Complex, Element, Result, RocArray};

/// The forward transform over `axes`: `X[k] = Σ x[j] exp(-2πi jk/n)` along each.
///
/// ```
/// # use rocarray::{fft, prelude::*};
/// let ones = RocArray::full([2, 4], Complex::new(1.0f32, 0.0))?;
/// assert_eq!(fft::fft(&ones, 1)?.get([1, 0])?.re, 4.0);
/// assert_eq!(fft::fft(&ones, [0, 1])?.get([0, 0])?.re, 8.0);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[track_caller]
pub fn fft<R: RealField>(
    x: &impl ArrayLike<Complex<R>>,
    axes: impl Axes,
) -> Result<RocArray<Complex<R>>>
where
    Complex<R>: Element,
{
    let _call = profile::call();
    let (watch, x) = (Watch::begin("fft"), Evaluated::new(x, None)?);
    watch.reading([&x.view()])?.gives(complex("fft", &x.view(), axes, Direction::Forward))
}

/// The inverse of [`fft`].
///
/// ```
/// # use rocarray::{fft, prelude::*};
/// let ones = RocArray::full(4, Complex::new(1.0f32, 0.0))?;
/// assert_eq!(fft::ifft(&ones, 0)?.get(0)?.re, 1.0);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[track_caller]
pub fn ifft<R: RealField>(
    x: &impl ArrayLike<Complex<R>>,
    axes: impl Axes,
) -> Result<RocArray<Complex<R>>>
where
    Complex<R>: Element,
{
    let _call = profile::call();
    let (watch, x) = (Watch::begin("ifft"), Evaluated::new(x, None)?);
    watch.reading([&x.view()])?.gives(complex("ifft", &x.view(), axes, Direction::Inverse))
}

#[track_caller]
fn complex<R: RealField>(
    operation: &str,
    x: &ArrayView<'_, Complex<R>>,
    axes: impl Axes,
    direction: Direction,
) -> Result<RocArray<Complex<R>>>
where
    Complex<R>: Element,
{
    let _whole = Operation::from_operands(&[x.buffer]);
    let (axes, norm) = axes::resolve(operation, axes, x.shape())?;
    let factor = norm.factor(direction == Direction::Inverse, x.shape(), &axes);
    let mut out = unscaled(x, &axes, direction)?;
    scale(&mut out.view_mut(), factor, factor).map(|()| out)
}

#[track_caller]
pub(super) fn unscaled<R: RealField>(
    x: &ArrayView<'_, Complex<R>>,
    axes: &[usize],
    direction: Direction,
) -> Result<RocArray<Complex<R>>>
where
    Complex<R>: Element,
{
    let axes = axes::effective(axes, x.shape());
    let (others, axes) = axes.split_at(axes.len().saturating_sub(MOST_AXES));
    if axes.is_empty() {
        return x.to_owned();
    }
    let (order, count) = (Order::ending_with(axes, x.shape().len()), axes.len());
    let moved = x.permute(&order.0[..])?;
    let mut transform = Transform::of::<R>(direction, moved.shape(), count);
    // Leading axes stay where they are, with the batch innermost.
    transform.interleaved =
        transform.batch > 1 && axes[count - 1] == count - 1 && plan::can_interleave(x.device());
    let source = if transform.interleaved { x } else { &moved };
    let out = if is_only_read(source) {
        // SAFETY: the transform writes every element, and the array is dropped unread after an error.
        let mut out = unsafe { RocArray::uninit_on(x.device(), source.shape()) }?;
        plan::keeping::<R, _, _>(&transform, source, &mut out).map(|()| out)?
    } else {
        let mut out = source.to_owned()?;
        plan::in_place::<R>(&transform, &mut out.view_mut()).map(|()| out)?
    };
    let mut out = if transform.interleaved { out } else { order.restore(out)? };
    in_place::unscaled(&mut out.view_mut(), others, direction).map(|()| out)
}
