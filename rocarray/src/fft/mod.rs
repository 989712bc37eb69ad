//! Fourier transforms: rocFFT on AMD, cuFFT on NVIDIA, and RustFFT on the CPU. They need the cargo
//! feature `fft`.
//!
//! Each takes one to three axes, and repeats over the others. Scaling is NumPy's: none forwards, and
//! `1/n` backwards. The input is left as it is. Plans are made on first use, and each device keeps
//! its latest 32.
//!
//! ```
//! # use rocarray::{fft, prelude::*};
//! let x = RocArray::from(&[1.0f64, 2.0, 3.0, 4.0]);
//! let spectrum = fft::rfft(&x, 0)?;
//! assert_eq!(spectrum.get(0)?.re, 10.0);
//! assert_eq!(fft::irfft(&spectrum, 0, 4)?.to_vec()?, x.to_vec()?);
//! # Ok::<(), rocarray::Error>(())
//! ```

mod amd;
mod host;
mod nvidia;
mod plan;

use smallvec::SmallVec;

use crate::device::global_id;
use crate::linalg::{ArrayLike, Evaluated, RealField};
use crate::runtime::Operation;
use crate::{
    ArrayView, AsArray, Backend, Complex, Device, Element, Error, IntoDims, Result, RocArray,
    roc_kernel,
};
use plan::{Direction, Transform};

type Dims = SmallVec<[usize; 4]>;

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
    axes: impl IntoDims,
) -> Result<RocArray<Complex<R>>>
where
    Complex<R>: Element,
{
    complex("fft", &Evaluated::new(x, None)?.view(), axes.into_dims(), Direction::Forward)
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
    axes: impl IntoDims,
) -> Result<RocArray<Complex<R>>>
where
    Complex<R>: Element,
{
    complex("ifft", &Evaluated::new(x, None)?.view(), axes.into_dims(), Direction::Inverse)
}

/// [`fft`] of real numbers. The last of `axes` keeps only its first `n / 2 + 1` frequencies, since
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
pub fn rfft<R: RealField>(
    x: &impl ArrayLike<R>,
    axes: impl IntoDims,
) -> Result<RocArray<Complex<R>>>
where
    Complex<R>: Element,
{
    let x = Evaluated::new(x, None)?;
    let (x, axes) = (x.view(), axes.into_dims());
    let _whole = Operation::from_operands(&[x.buffer]);
    let axes = check_axes("rfft", &axes, x.shape())?;
    if let Some((last, others)) = split_real_axis(x.device(), &axes) {
        return complex("rfft", &rfft(&x, last)?.view(), others, Direction::Forward);
    }
    let order = Order::ending_with(&axes, x.shape().len());
    let x = x.permute(&order.0[..])?;
    let transform = Transform::of::<R>(Direction::FromReal, x.shape(), axes.len());
    let len = x.shape()[x.shape().len() - 1];
    if len == 0 {
        return Err(Error::shape(format!("`rfft`: axis {} is empty", axes[axes.len() - 1])));
    }
    // SAFETY: the transform writes every element, and the array is dropped unread after an error.
    let mut out = unsafe { RocArray::uninit_on(x.device(), &with_last(x.shape(), len / 2 + 1)) }?;
    // cuFFT reads the reals as pairs, and must find them aligned as such.
    if is_only_read(&x) && x.raw().address(size_of::<R>()).is_multiple_of(2 * size_of::<R>() as u64)
    {
        plan::keeping::<R, _, _>(&transform, &x, &mut out)?;
    } else {
        plan::consuming::<R, _, _>(&transform, x.to_owned()?, &mut out)?;
    }
    order.restore(out)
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
    axes: impl IntoDims,
    len: usize,
) -> Result<RocArray<R>>
where
    Complex<R>: Element,
{
    let x = Evaluated::new(x, None)?;
    let (x, axes) = (x.view(), axes.into_dims());
    let _whole = Operation::from_operands(&[x.buffer]);
    let axes = check_axes("irfft", &axes, x.shape())?;
    let (last, half) = (axes[axes.len() - 1], len / 2 + 1);
    if len == 0 || x.shape()[last] != half {
        let needs =
            if len == 0 { "cannot be made".into() } else { format!("needs {half} frequencies") };
        let shape = x.shape();
        return Err(Error::shape(format!(
            "`irfft`: a length of {len} {needs}, and axis {last} of shape {shape:?} has {}",
            shape[last]
        )));
    }
    if let Some((last, others)) = split_real_axis(x.device(), &axes) {
        return irfft(&complex("irfft", &x, others, Direction::Inverse)?, last, len);
    }
    let order = Order::ending_with(&axes, x.shape().len());
    let x = x.permute(&order.0[..])?;
    let shape = with_last(x.shape(), len);
    let transform = Transform::of::<R>(Direction::ToReal, &shape, axes.len());
    // SAFETY: the kernel writes every element of the one and the transform of the other, and both
    // are dropped unread after an error.
    let (mut spectrum, mut out) = unsafe {
        (RocArray::uninit_on(x.device(), x.shape())?, RocArray::uninit_on(x.device(), &shape)?)
    };
    let copy = if x.is_contiguous() { None } else { Some(x.to_owned()?) };
    let mut outer = transform.lengths.iter().rev().skip(1).copied();
    let outer = [(); 2].map(|()| outer.next().unwrap_or(1));
    let launch = [half, x.len() / half];
    hermitian_part(
        &copy.as_ref().map_or(x, RocArray::view),
        len,
        outer,
        inverse_scale(&transform),
        &mut spectrum,
    )
    .launch(launch)?;
    plan::consuming::<R, _, _>(&transform, spectrum, &mut out)?;
    order.restore(out)
}

#[track_caller]
fn complex<R: RealField>(
    operation: &str,
    x: &ArrayView<'_, Complex<R>>,
    axes: Dims,
    direction: Direction,
) -> Result<RocArray<Complex<R>>>
where
    Complex<R>: Element,
{
    let _whole = Operation::from_operands(&[x.buffer]);
    let mut axes = check_axes(operation, &axes, x.shape())?;
    axes.retain(|axis| x.shape()[*axis] != 1);
    axes.sort_unstable();
    if axes.is_empty() {
        return x.to_owned();
    }
    let (rank, count) = (x.shape().len(), axes.len());
    let order = Order::ending_with(&axes, rank);
    let moved = x.permute(&order.0[..])?;
    let mut transform = Transform::of::<R>(direction, moved.shape(), count);
    // Leading axes stay where they are, with the batch innermost. Given that layout and a length with
    // a large prime factor, rocFFT before ROCm 10.2 faults (rocm-libraries pull 8571).
    transform.interleaved =
        transform.batch > 1 && axes[count - 1] == count - 1 && x.device().backend() != Backend::Hip;
    let source = if transform.interleaved { x } else { &moved };
    let mut out = if is_only_read(source) {
        // SAFETY: the transform writes every element, and the array is dropped unread after an error.
        let mut out = unsafe { RocArray::uninit_on(x.device(), source.shape()) }?;
        plan::keeping::<R, _, _>(&transform, source, &mut out).map(|()| out)?
    } else {
        let mut out = source.to_owned()?;
        plan::in_place::<R>(&transform, &mut out).map(|()| out)?
    };
    if direction == Direction::Inverse {
        scale(inverse_scale(&transform), &mut out).launch(x.len())?;
    }
    if transform.interleaved { Ok(out) } else { order.restore(out) }
}

/// The real axis and the others, where a real transform over several axes must be made in two steps.
///
/// Before ROCm 10.1, rocFFT gives such a plan the twiddle table of any live complex plan of matching
/// lengths, and the result is silently wrong (rocm-libraries pull 11595). That plan may be another
/// library's. Real transforms along one axis have tables of their own.
fn split_real_axis(device: &Device, axes: &[usize]) -> Option<(usize, Dims)> {
    let (&last, others) = axes.split_last()?;
    (device.backend() == Backend::Hip && !others.is_empty()).then(|| (last, others.into()))
}

/// Whether the library can take `x` as the input of any transform but one to reals, and leave it as
/// it is. rocFFT's header allows it to overwrite every input.
fn is_only_read<T: Element>(x: &ArrayView<'_, T>) -> bool {
    x.is_contiguous() && x.device().backend() == Backend::Cuda
}

fn check_axes(operation: &str, axes: &[usize], shape: &[usize]) -> Result<Dims> {
    if !(1..=3).contains(&axes.len()) {
        return Err(Error::shape(format!("`{operation}` takes one to three axes, not {axes:?}")));
    }
    crate::array::check_axes(operation, axes, shape)
}

fn with_last(shape: &[usize], len: usize) -> Dims {
    shape[..shape.len() - 1].iter().copied().chain([len]).collect()
}

fn inverse_scale<R: RealField>(transform: &Transform) -> R {
    R::from_f64(1.0 / transform.lengths.iter().product::<usize>() as f64).expect("floats convert")
}

/// An order of an array's axes that puts those of the batch first.
struct Order(Dims);

impl Order {
    fn ending_with(axes: &[usize], rank: usize) -> Self {
        Self((0..rank).filter(|axis| !axes.contains(axis)).chain(axes.iter().copied()).collect())
    }

    /// Puts the axes of a result back.
    #[track_caller]
    fn restore<T: Element>(&self, result: RocArray<T>) -> Result<RocArray<T>> {
        let mut inverse: Dims = (0..self.0.len()).collect();
        inverse.sort_unstable_by_key(|&position| self.0[position]);
        let view = result.permute(&inverse[..])?;
        if !view.is_contiguous() {
            return view.to_owned();
        }
        let shape = Dims::from_slice(view.shape());
        drop(view);
        result.reshape(&shape[..])
    }
}

#[roc_kernel]
fn scale<R: RealField>(factor: R, x: &mut [Complex<R>])
where
    Complex<R>: Element,
{
    let i = global_id().x;
    x[i] = x[i].scale(factor);
}

/// Copies `x`, scaled, and makes each element that has its mirror image in `x` the conjugate of
/// that. The libraries give different results for any other input. `outer` has the lengths of the
/// other transformed axes, innermost first.
#[roc_kernel]
fn hermitian_part<R: RealField>(
    x: &[Complex<R>],
    len: usize,
    outer: [usize; 2],
    factor: R,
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
    out[row * half + k] = value.scale(factor);
}
