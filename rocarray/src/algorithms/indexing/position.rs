//! What kernels take as an index: an integer, or one integer for each of several axes.

use std::fmt::Display;

use num_traits::AsPrimitive;

use crate::algorithms::primitive::Primitive;
use crate::array::broadcast;
use crate::prelude::*;
use crate::{Error, Integer, IntoDims, Result};

#[roc_device]
pub(super) trait Position: Element {
    /// The row that it names. For a bad index, that is one which no length reaches.
    fn row(index: Self) -> usize;
    /// The row, after a check that it is among `len`.
    fn checked(index: Self, len: usize) -> usize;
}

/// A concrete integer type. A negative one converts to a `usize` that no length reaches.
pub(super) trait Index: Primitive + Display + AsPrimitive<usize> {}

impl<I: Primitive + Display + AsPrimitive<usize>> Index for I {}

#[roc_device]
impl<I: Index> Position for I {
    fn row(index: I) -> usize {
        index.as_()
    }

    fn checked(index: I, len: usize) -> usize {
        let row: usize = index.as_();
        assert!(row < len, "index out of bounds: the len is {} but the index is {}", len, index);
        row
    }
}

/// The row of a [`Point`] that has a bad index.
const NOWHERE: usize = usize::MAX;

/// Indices along the leading axes of an array, as a row of the matrix in which those axes are one.
/// The other fields describe the first bad index, if there is one. A GPU computes points as it reads
/// them, so they take no memory.
#[derive(Clone, Copy, DeviceStruct)]
pub(super) struct Point<I> {
    row: usize,
    len: usize,
    index: I,
    axis: u32,
}

#[roc_device]
impl<I: Index> Position for Point<I> {
    fn row(point: Self) -> usize {
        point.row
    }

    fn checked(point: Self, rows: usize) -> usize {
        let Point { row, len, index, axis } = point;
        assert!(
            row < rows,
            "index out of bounds on axis {}: the len is {} but the index is {}",
            axis,
            len,
            index
        );
        row
    }
}

/// `point` with one more axis.
#[roc_device]
fn extended<I: Index>(point: Point<I>, axis: u32, len: usize, index: I) -> Point<I> {
    let (own, was_bad): (usize, bool) = (index.as_(), point.row == NOWHERE);
    // With a branch here, a GPU would load each index only after the one before had arrived.
    let row = (point.row * len + own) | ((was_bad | (own >= len)) as usize * NOWHERE);
    let described = if was_bad { point } else { Point { row, len, index, axis } };
    Point { row, ..described }
}

/// The points that one array of `indices` for each leading axis of `shape` names. `P` is the concrete
/// type of `I`.
#[track_caller]
pub(super) fn points<'a, I: Integer, P: Index>(
    operation: &str,
    shape: &[usize],
    indices: &[Expr<'a, I>],
) -> Result<Expr<'a, Point<P>>> {
    let count = indices.len();
    if !(1..=shape.len()).contains(&count) {
        return Err(Error::shape(format!(
            "`{operation}` takes an array of indices for each leading axis, but got {count} for shape {shape:?}"
        )));
    }
    let origin = Point { row: 0, len: 0, index: P::PLACEHOLDER, axis: 0 };
    let (mut points, mut common) = (origin.into_expr(), [].into_dims());
    for ((axis, &len), indices) in (0u32..).zip(shape).zip(indices) {
        common = broadcast(operation, &common, indices.shape()?)?;
        let extend =
            roc_fn!(|point: Point<P>, index: P| -> Point<P> { extended(point, axis, len, index) });
        points = points.zip(indices.cast::<P>(), extend);
    }
    Ok(points)
}
