//! How axes are named: from the front or from the end, and with or without `keepdims`.

use super::dims::{Dims, IntoDims};
use crate::{Error, Result};
use std::fmt;

/// The last axis, as NumPy's `-1`. `LAST - 1` is the one before it, and so on. Every call that takes
/// an axis takes these too.
///
/// ```
/// # use rocarray::prelude::*;
/// let x = RocArray::<f32>::ones([2, 3, 4])?;
/// assert_eq!(x.sum_axis(LAST).shape()?, [2, 3]);
/// assert_eq!(x.permute([0, LAST, LAST - 1])?.shape(), [2, 4, 3]);
/// # Ok::<(), rocarray::Error>(())
/// ```
// This is -1 in two's complement, and what rustc suggests in place of a `-1` that should be a `usize`.
pub const LAST: usize = usize::MAX;

/// The axes of a reduction: one `usize`, an array, slice or `Vec` of them, one `i32` or `isize` that counts
/// from the end if it is negative, or [`keepdims`] of those.
///
/// ```
/// # use rocarray::{prelude::*, Axes};
/// fn spread(x: &RocArray<f32>, axes: impl Axes + Clone) -> Expr<'_, f32> {
///     x.max_axis(axes.clone()) - x.min_axis(axes)
/// }
/// assert_eq!(spread(&RocArray::from(&[4.0, 1.0]), 0).item()?, 3.0);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not name axes",
    note = "write one number, or an array of `usize`s such as `[0, LAST]`; `LAST` is NumPy's -1, and `LAST - 1` its -2"
)]
pub trait Axes {
    #[doc(hidden)]
    fn into_axes(self) -> Reduced;
}

/// The axes of a reduction, and whether its result keeps them. [`keepdims`] makes one.
#[derive(Clone, Debug)]
pub struct Reduced {
    pub(crate) axes: Dims,
    pub(crate) keeps: bool,
}

#[diagnostic::do_not_recommend]
impl<D: IntoDims> Axes for D {
    #[inline]
    fn into_axes(self) -> Reduced {
        Reduced { axes: self.into_dims(), keeps: false }
    }
}

macro_rules! signed {
    ($($t:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl Axes for $t {
            #[inline]
            fn into_axes(self) -> Reduced {
                (self as usize).into_axes()
            }
        }
    )*};
}

signed!(i32, isize);

impl Axes for Reduced {
    fn into_axes(self) -> Reduced {
        self
    }
}

/// Axes that a reduction leaves in its result with length 1, so that it broadcasts against its input.
///
/// ```
/// # use rocarray::prelude::*;
/// let m = RocArray::from(&[1, 2, 5, 9]).reshape([2, 2])?;
/// assert_eq!((&m - m.min_axis(keepdims(LAST))).to_vec()?, [0, 1, 0, 4]);
/// # Ok::<(), rocarray::Error>(())
/// ```
pub fn keepdims(axes: impl Axes) -> Reduced {
    Reduced { keeps: true, ..axes.into_axes() }
}

/// The position of `axis` among `rank` axes. It is `rank` or more if there is no such axis.
#[inline(always)]
pub(crate) fn position(axis: usize, rank: usize) -> usize {
    if axis.cast_signed() < 0 { axis.wrapping_add(rank) } else { axis }
}

/// An axis as its user wrote it.
pub(super) struct Spelled(pub usize);

impl fmt::Debug for Spelled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match LAST - self.0 {
            0 => write!(f, "LAST"),
            back if back < self.0 => write!(f, "LAST - {back}"),
            _ => write!(f, "{}", self.0),
        }
    }
}

/// The position of `axis` in `shape`, if that has such an axis.
#[inline]
pub(crate) fn check_axis(operation: &str, axis: usize, shape: &[usize]) -> Result<usize> {
    #[cold]
    fn missing(operation: &str, axis: Spelled, shape: &[usize]) -> Error {
        Error::shape(format!("`{operation}`: axis {axis:?} is out of range for shape {shape:?}"))
    }
    let found = position(axis, shape.len());
    if found < shape.len() { Ok(found) } else { Err(missing(operation, Spelled(axis), shape)) }
}

/// The positions of `axes`, if they are different axes of `shape`.
pub(crate) fn check_axes(operation: &str, axes: &[usize], shape: &[usize]) -> Result<Dims> {
    let mut found = Dims::new();
    for &axis in axes {
        let axis = check_axis(operation, axis, shape)?;
        if found.contains(&axis) {
            let axes = Vec::from_iter(axes.iter().copied().map(Spelled));
            return Err(Error::shape(format!(
                "`{operation}`: axis {axis} is repeated in {axes:?}"
            )));
        }
        found.push(axis);
    }
    Ok(found)
}
