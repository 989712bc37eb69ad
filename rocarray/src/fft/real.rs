//! Transforms between real numbers and one half of a Hermitian array.

use super::axes::{self, Axes, MOST_AXES, Order};
use super::plan::{self, Direction, Transform, is_only_read};
use super::scaling::scale;
use super::{Dims, complex};
use crate::array::Watch;
use crate::device::global_id;
use crate::linalg::{ArrayLike, Evaluated, RealField};
use crate::runtime::{Operation, profile};
use crate::{
    ArrayView, AsArray, Backend, Complex, Device, Element, Error, Result, RocArray, roc_kernel,
};

/// [`fft`](super::fft) of real numbers. The last of `axes` keeps only its first `n / 2 + 1` frequencies, since
/// the others are their conjugates.
///
/// ```
/// # use rocarray::{fft, prelude::*};
/// let x = RocArray::<f32>::zeros([6, 8])?;
/// assert_eq!(fft::rfft(&x, [0, 1])?.shape(), [6, 5]);
/// assert_eq!(fft::rfft(&x, [1, 0])?.shape(), [4, 8]);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[track_caller]
pub fn rfft<R: RealField>(x: &impl ArrayLike<R>, axes: impl Axes) -> Result<RocArray<Complex<R>>>
where
    Complex<R>: Element,
{
    let _call = profile::call();
    let (watch, x) = (Watch::begin("rfft"), Evaluated::new(x, None)?);
    watch.reading([&x.view()])?.gives(from_reals("rfft", &x.view(), axes, Direction::Forward))
}

/// The inverse of [`rfft`]. `len` is the real length of the last of `axes`, which has `len / 2 + 1`
/// frequencies. As in NumPy, whatever part of `x` no real array could give is ignored.
///
/// ```
/// # use rocarray::{fft, prelude::*};
/// let spectrum = RocArray::full(3, Complex::new(1.0f32, 0.0))?;
/// assert_eq!(fft::irfft(&spectrum, 0, 4)?.to_vec()?, [1.0, 0.0, 0.0, 0.0]);
/// assert_eq!(fft::irfft(&spectrum, 0, 5)?.len(), 5);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[track_caller]
pub fn irfft<R: RealField>(
    x: &impl ArrayLike<Complex<R>>,
    axes: impl Axes,
    len: usize,
) -> Result<RocArray<R>>
where
    Complex<R>: Element,
{
    let _call = profile::call();
    let (watch, x) = (Watch::begin("irfft"), Evaluated::new(x, None)?);
    watch.reading([&x.view()])?.gives(to_reals("irfft", &x.view(), axes, len, Direction::Inverse))
}

/// [`fft`](super::fft) of a Hermitian signal, whose spectrum is real. `len` is the full length of the
/// last of `axes`, of which `x` has the first `len / 2 + 1` points.
///
/// ```
/// # use rocarray::{fft, prelude::*};
/// let half = RocArray::from([1.0f64, 2.0, 3.0].map(Complex::from));
/// assert_eq!(fft::hfft(&half, 0, 4)?.to_vec()?, [8.0, -2.0, 0.0, -2.0]);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[track_caller]
pub fn hfft<R: RealField>(
    x: &impl ArrayLike<Complex<R>>,
    axes: impl Axes,
    len: usize,
) -> Result<RocArray<R>>
where
    Complex<R>: Element,
{
    let _call = profile::call();
    let (watch, x) = (Watch::begin("hfft"), Evaluated::new(x, None)?);
    watch.reading([&x.view()])?.gives(to_reals("hfft", &x.view(), axes, len, Direction::Forward))
}

/// The inverse of [`hfft`]. The last of `axes` keeps only its first `n / 2 + 1` points.
///
/// ```
/// # use rocarray::{fft, prelude::*};
/// let spectrum = RocArray::from(&[8.0f64, -2.0, 0.0, -2.0]);
/// assert_eq!(fft::ihfft(&spectrum, 0)?.re().to_vec()?, [1.0, 2.0, 3.0]);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[track_caller]
pub fn ihfft<R: RealField>(x: &impl ArrayLike<R>, axes: impl Axes) -> Result<RocArray<Complex<R>>>
where
    Complex<R>: Element,
{
    let _call = profile::call();
    let (watch, x) = (Watch::begin("ihfft"), Evaluated::new(x, None)?);
    watch.reading([&x.view()])?.gives(from_reals("ihfft", &x.view(), axes, Direction::Inverse))
}

/// The libraries go from reals only forwards. The inverse transform of reals is the conjugate of that.
#[track_caller]
fn from_reals<R: RealField>(
    operation: &str,
    x: &ArrayView<'_, R>,
    axes: impl Axes,
    direction: Direction,
) -> Result<RocArray<Complex<R>>>
where
    Complex<R>: Element,
{
    let _whole = Operation::from_operands(&[x.buffer]);
    let (axes, norm) = axes::resolve(operation, axes, x.shape())?;
    let last = last_axis(operation, &axes)?;
    if x.shape()[last] == 0 {
        return Err(Error::shape(format!("`{operation}`: axis {last} is empty")));
    }
    let is_inverse = direction == Direction::Inverse;
    let (factor, half): (R, _) =
        (norm.factor(is_inverse, x.shape(), &axes), x.shape()[last] / 2 + 1);
    let (others, axes) = split(x.device(), &axes);
    let order = Order::ending_with(axes, x.shape().len());
    let x = x.permute(&order.0[..])?;
    let transform = Transform::of::<R>(Direction::FromReal, x.shape(), axes.len());
    // SAFETY: the transform writes every element, and the array is dropped unread after an error.
    let mut out = unsafe {
        RocArray::uninit_on(x.device(), &with_len(x.shape(), x.shape().len() - 1, half))
    }?;
    // cuFFT reads the reals as pairs, and must find them aligned as such.
    if is_only_read(&x) && x.raw().address(size_of::<R>()).is_multiple_of(2 * size_of::<R>() as u64)
    {
        plan::keeping::<R, _, _>(&transform, &x, &mut out)?;
    } else {
        plan::consuming::<R, _, _>(&transform, x.to_owned()?, &mut out)?;
    }
    let mut out = order.restore(out)?;
    if !others.is_empty() {
        out = complex::unscaled(&out.view(), others, Direction::Forward)?;
    }
    scale(&mut out.view_mut(), factor, if is_inverse { -factor } else { factor }).map(|()| out)
}

/// The libraries go to reals only backwards. The forward transform is that of the conjugate.
#[track_caller]
fn to_reals<R: RealField>(
    operation: &str,
    x: &ArrayView<'_, Complex<R>>,
    axes: impl Axes,
    len: usize,
    direction: Direction,
) -> Result<RocArray<R>>
where
    Complex<R>: Element,
{
    let _whole = Operation::from_operands(&[x.buffer]);
    let (axes, norm) = axes::resolve(operation, axes, x.shape())?;
    let (last, half) = (last_axis(operation, &axes)?, len / 2 + 1);
    if len == 0 || x.shape()[last] != half {
        let needs =
            if len == 0 { "cannot be made".into() } else { format!("needs {half} frequencies") };
        let shape = x.shape();
        return Err(Error::shape(format!(
            "`{operation}`: a length of {len} {needs}, and axis {last} of shape {shape:?} has {}",
            shape[last]
        )));
    }
    let is_inverse = direction == Direction::Inverse;
    let factor: R = norm.factor(is_inverse, &with_len(x.shape(), last, len), &axes);
    let (others, axes) = split(x.device(), &axes);
    let begun =
        if others.is_empty() { None } else { Some(complex::unscaled(x, others, direction)?) };
    let order = Order::ending_with(axes, x.shape().len());
    let x = begun.as_ref().map_or(x.clone(), RocArray::view).permute(&order.0[..])?;
    let shape = with_len(x.shape(), x.shape().len() - 1, len);
    let transform = Transform::of::<R>(Direction::ToReal, &shape, axes.len());
    // SAFETY: the kernel writes every element of the one and the transform of the other, and both
    // are dropped unread after an error.
    let (mut spectrum, mut out) = unsafe {
        (RocArray::uninit_on(x.device(), x.shape())?, RocArray::uninit_on(x.device(), &shape)?)
    };
    let copy = if x.is_contiguous() { None } else { Some(x.to_owned()?) };
    let x = copy.as_ref().map_or(x, RocArray::view);
    let mut outer = transform.lengths.iter().rev().skip(1).copied();
    let outer = [(); 2].map(|()| outer.next().unwrap_or(1));
    let factors = [factor, if is_inverse { factor } else { -factor }];
    hermitian_part(&x, len, outer, factors, &mut spectrum).launch([half, x.len() / half])?;
    plan::consuming::<R, _, _>(&transform, spectrum, &mut out)?;
    order.restore(out)
}

fn last_axis(operation: &str, axes: &[usize]) -> Result<usize> {
    axes.last()
        .copied()
        .ok_or_else(|| Error::shape(format!("`{operation}` needs at least one axis")))
}

/// The axes that need a complex transform of their own, and those that the real one takes.
///
/// Before ROCm 10.1, rocFFT gives a real plan over several axes the twiddle table of any live complex
/// plan of matching lengths, and the result is silently wrong (rocm-libraries pull 11595). That plan
/// may be another library's. Real transforms along one axis have tables of their own.
fn split<'a>(device: &Device, axes: &'a [usize]) -> (&'a [usize], &'a [usize]) {
    let most = if device.backend() == Backend::Hip { 1 } else { MOST_AXES };
    axes.split_at(axes.len().saturating_sub(most))
}

fn with_len(shape: &[usize], axis: usize, len: usize) -> Dims {
    let mut shape = Dims::from_slice(shape);
    shape[axis] = len;
    shape
}

/// Copies `x` with a factor for each part, and makes each element that has its mirror image in `x` the
/// conjugate of that. The libraries give different results for any other input. `outer` has the lengths
/// of the other transformed axes, innermost first.
#[roc_kernel]
fn hermitian_part<R: RealField>(
    x: &[Complex<R>],
    len: usize,
    outer: [usize; 2],
    factors: [R; 2],
    out: &mut [Complex<R>],
) where
    Complex<R>: Element,
{
    let (k, row, half) = (global_id().x, global_id().y, len / 2 + 1);
    let mut value = x[row * half + k];
    if k == 0 || 2 * k == len {
        let [near, far] = outer;
        let (i, j, first) = (row % near, row / near % far, row - row % (near * far));
        let mirror = first + (far - j) % far * near + (near - i) % near;
        let one_half = R::one() / (R::one() + R::one());
        value = value.scale(one_half) + x[mirror * half + k].conj().scale(one_half);
    }
    out[row * half + k] = Complex::new(value.re * factors[0], value.im * factors[1]);
}
