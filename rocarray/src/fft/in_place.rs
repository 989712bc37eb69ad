//! Complex transforms that overwrite their input.

use std::cmp::Reverse;

use super::Dims;
use super::axes::{self, Axes, MOST_AXES, Order};
use super::plan::{self, Direction, Transform};
use super::scaling::scale;
use crate::array::Watch;
use crate::linalg::RealField;
use crate::runtime::{Operation, capture, profile};
use crate::{ArrayViewMut, AsArrayMut, Complex, Element, Result};

/// The elements that are copied out at a time, where a library cannot reach them in place: an eighth
/// of all, within these bounds.
const SLAB: [usize; 2] = [1 << 10, 1 << 21];

/// Overwrites an array or a mutable view with its [`fft`](super::fft), and makes no second array. A
/// layout that the library cannot take passes through a buffer, in slabs of whole lines.
///
/// ```
/// # use rocarray::{fft, prelude::*};
/// let mut z = RocArray::full([2, 4], Complex::new(1.0f32, 0.0))?;
/// fft::fft_in_place(&mut z.slice_mut(s![1])?, 0)?;
/// assert_eq!(z.re().to_vec()?, [1.0, 1.0, 1.0, 1.0, 4.0, 0.0, 0.0, 0.0]);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[track_caller]
pub fn fft_in_place<R: RealField>(
    x: &mut impl AsArrayMut<Complex<R>>,
    axes: impl Axes,
) -> Result<()>
where
    Complex<R>: Element,
{
    let _call = profile::call();
    in_place("fft_in_place", ArrayViewMut::of(x), axes, Direction::Forward)
}

/// The inverse of [`fft_in_place`].
///
/// ```
/// # use rocarray::{fft, prelude::*};
/// let mut z = RocArray::full(4, Complex::new(1.0f32, 0.0))?;
/// fft::ifft_in_place(&mut z, 0)?;
/// assert_eq!(z.re().to_vec()?, [1.0, 0.0, 0.0, 0.0]);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[track_caller]
pub fn ifft_in_place<R: RealField>(
    x: &mut impl AsArrayMut<Complex<R>>,
    axes: impl Axes,
) -> Result<()>
where
    Complex<R>: Element,
{
    let _call = profile::call();
    in_place("ifft_in_place", ArrayViewMut::of(x), axes, Direction::Inverse)
}

#[track_caller]
fn in_place<R: RealField>(
    operation: &'static str,
    mut x: ArrayViewMut<'_, Complex<R>>,
    axes: impl Axes,
    direction: Direction,
) -> Result<()>
where
    Complex<R>: Element,
{
    capture::need_results(format_args!("call `{operation}`"))?;
    let watch = Watch::begin(operation).reading([&x.view()])?;
    let _whole = Operation::on(&[], &[x.buffer]);
    let (axes, norm) = axes::resolve(operation, axes, x.shape())?;
    let factor = norm.factor(direction == Direction::Inverse, x.shape(), &axes);
    unscaled(&mut x, &axes, direction)?;
    watch.wrote(scale(&mut x, factor, factor), &mut x)
}

#[track_caller]
pub(super) fn unscaled<R: RealField>(
    x: &mut ArrayViewMut<'_, Complex<R>>,
    axes: &[usize],
    direction: Direction,
) -> Result<()>
where
    Complex<R>: Element,
{
    if x.is_empty() {
        return Ok(());
    }
    // With its axes in the order of memory, a transposed array is contiguous too.
    let mut by_stride: Dims = (0..x.shape().len()).collect();
    by_stride.sort_by_key(|&axis| Reverse(x.strides()[axis].unsigned_abs()));
    let axes: Dims = (0..by_stride.len()).filter(|&at| axes.contains(&by_stride[at])).collect();
    let mut x = x.permute_mut(&by_stride[..])?;
    let mut axes = axes::effective(&axes, x.shape());
    while let Some(&innermost) = axes.last() {
        let done = match directly(&mut x, &axes, direction)? {
            0 => {
                let (order, slab) =
                    (Order::ending_with(&[innermost], by_stride.len()), x.len() / 8);
                in_slabs(x.permute_mut(&order.0[..])?, slab.clamp(SLAB[0], SLAB[1]), direction)?;
                1
            }
            count => count,
        };
        axes.truncate(axes.len() - done);
    }
    Ok(())
}

/// Transforms as many of the last of `axes` as the library can where they are, and gives their number.
#[track_caller]
fn directly<R: RealField>(
    x: &mut ArrayViewMut<'_, Complex<R>>,
    axes: &[usize],
    direction: Direction,
) -> Result<usize>
where
    Complex<R>: Element,
{
    // For any axis but the innermost, the CPU's plan has a workspace of the array's size.
    let is_cpu = x.device().is_cpu();
    for count in (1..=axes.len().min(if is_cpu { 1 } else { MOST_AXES })).rev() {
        let own = &axes[axes.len() - count..];
        let moved = x.permute(&Order::ending_with(own, x.shape().len()).0[..])?;
        let mut transform = Transform::of::<R>(direction, moved.shape(), count);
        let is_leading =
            axes::effective(&Dims::from_iter(0..=own[count - 1]), x.shape())[..] == *own;
        transform.interleaved = !moved.is_contiguous();
        let suits =
            !transform.interleaved || is_leading && !is_cpu && plan::can_interleave(x.device());
        if x.is_contiguous() && suits {
            return plan::in_place(&transform, x).map(|()| count);
        }
    }
    Ok(0)
}

/// Transforms along the last axis, through copies of at most `slab` elements or one line.
#[track_caller]
fn in_slabs<R: RealField>(
    mut x: ArrayViewMut<'_, Complex<R>>,
    slab: usize,
    direction: Direction,
) -> Result<()>
where
    Complex<R>: Element,
{
    let outermost = x.shape()[..x.shape().len() - 1].iter().position(|&len| len > 1);
    if let Some(axis) = outermost.filter(|_| x.len() > slab) {
        let (first, second) = x.split_at_mut(axis, x.shape()[axis] / 2)?;
        in_slabs(first, slab, direction)?;
        return in_slabs(second, slab, direction);
    }
    let mut lines = x.view().to_owned()?;
    plan::in_place(&Transform::of::<R>(direction, x.shape(), 1), &mut lines.view_mut())?;
    x.assign(&lines)
}
