//! Reads the positions that indices name.

use super::position::{Position, points};
use super::{rows, split};
use crate::algorithms::input::{Flat, Input, Lanes, Line, Source};
use crate::algorithms::primitive::with_integer;
use crate::array::{Detached, check_axis, hold_gather};
use crate::broadcast_shapes;
use crate::fusion::Ty;
use crate::prelude::*;
use crate::runtime::{Buffer, held};
use crate::{AsArray, Error, Expr, Integer, Result};

/// If `along`, there is an index for each result; if not, all lanes share `count` indices.
#[roc_kernel(__built_in)]
fn gather<T: Element, I: Position>(
    x: View<T, 3>,
    indices: &[I],
    count: usize,
    along: bool,
    out: &mut [T],
) {
    let (i, [lanes, len, inner]) = (global_id().x, x.shape());
    let (row, column) = split(i, inner);
    let (lane, place) = if lanes == 1 { (0, row) } else { (row / count, row % count) };
    let index = indices[if along { i } else { place }];
    let position = I::row(index);
    // The result is new memory, which must hold a value even where the index is bad.
    out[i] = if position < len { x[[lane, position, column]] } else { T::PLACEHOLDER };
    I::checked(index, len);
}

/// `x` with `axis` replaced by the axes of `indices`.
#[track_caller]
pub fn gather_axis<T: Element, I: Integer>(
    operation: &str,
    x: &Expr<'_, T>,
    axis: usize,
    indices: &Expr<'_, I>,
) -> Result<RocArray<T>> {
    let axis = check_axis(operation, axis, x.shape()?)?;
    let (from, lanes) = (x.shape()?, Lanes::along(operation, axis, x.shape()?)?);
    let shape = [&from[..axis], indices.shape()?, &from[axis + 1..]].concat();
    let x = Input::new(x)?;
    let indices = Input::beside(x.device(), operation, indices)?;
    if held::is_holding(x.device())
        && from.len() == 1
        && from[0] * size_of::<T>() > 0
        && !shape.contains(&0)
    {
        // SAFETY: the statement writes every element, and the array is otherwise dropped unread. The
        // views are of the types that they are given with.
        unsafe {
            let out = RocArray::result_on(x.device(), &shape)?;
            let alone = |buffers: &[&Buffer]| -> held::Call {
                let (x, indices) =
                    (Detached::new(&x.view(), buffers), Detached::new(&indices.view(), buffers));
                let layout = out.layout.clone();
                Box::new(move |buffers| {
                    let indices = Input::<I>::Borrowed(indices.view(buffers)).dense()?;
                    let mut out = ArrayViewMut::<T>::new(buffers[0], layout.clone());
                    with_integer!(I as P, {
                        let indices = Line::of(&indices).bits::<P>();
                        gather_into(&x.view(buffers), lanes, indices, false, &mut out)
                    })
                })
            };
            let (line, at) = ((x.raw(), Ty::of::<T>()), (indices.raw(), Ty::of::<I>()));
            if hold_gather(line, at, out.raw(), &alone)? {
                return Ok(out);
            }
        }
    }
    let indices = indices.dense()?;
    gathered(&x.view(), lanes, Flat::of(&indices), false, &shape)
}

/// For each index, the element of `x` at the same position on every axis but `axis`.
#[track_caller]
pub fn gather_along<T: Element, I: Integer>(
    x: &Expr<'_, T>,
    axis: usize,
    indices: &Expr<'_, I>,
) -> Result<RocArray<T>> {
    let (from, given) = (x.shape()?, indices.shape()?);
    let axis = check_axis("gather_along", axis, from)?;
    let with_len = |shape: &[usize], len| [&shape[..axis], &[len], &shape[axis + 1..]].concat();
    let others = (from.len() == given.len())
        .then(|| broadcast_shapes(&[&with_len(from, 1), &with_len(given, 1)]).ok());
    let Some(others) = others.flatten() else {
        return Err(Error::shape(format!(
            "`gather_along`: shapes {from:?} and {given:?} may differ only on axis {axis}, or where one has length 1"
        )));
    };
    let (from, shape) = (&with_len(&others, from[axis]), &with_len(&others, given[axis]));
    let (x, indices) = (&x.broadcast(from), &indices.broadcast(shape));
    let lanes = Lanes::along("gather_along", axis, from)?;
    let x = Input::new(x)?;
    let indices = Input::beside(x.device(), "gather_along", indices)?.dense()?;
    gathered(&x.view(), lanes, Flat::of(&indices), true, shape)
}

/// `x` with its leading axes replaced by the axes that the `indices` broadcast to.
#[track_caller]
pub fn gather_nd<T: Element, I: Integer>(
    x: &Expr<'_, T>,
    indices: &[Expr<'_, I>],
) -> Result<RocArray<T>> {
    let from = x.shape()?;
    with_integer!(I as P, {
        let points = points::<I, P>("gather_nd", from, indices)?;
        let _whole = points.begin_operation();
        let shape = [points.shape()?, &from[indices.len()..]].concat();
        let (x, lanes) = (Input::new(x)?, Lanes::of_leading(indices.len(), from));
        let points = Source::indices(x.device(), "gather_nd", &points, lanes)?;
        at_positions(&x.view(), lanes, points.line(), false, &shape)
    })
}

/// `shape` must have as many elements as the lanes and the indices give.
#[track_caller]
pub fn gathered<T: Element, I: Integer>(
    x: &ArrayView<'_, T>,
    lanes: Lanes,
    indices: Flat<'_, I>,
    along: bool,
    shape: &[usize],
) -> Result<RocArray<T>> {
    with_integer!(I as P, at_positions(x, lanes, Line::Stored(indices).bits::<P>(), along, shape))
}

/// [`gathered`], for indices of a concrete type.
#[track_caller]
fn at_positions<T: Element, I: Position>(
    x: &ArrayView<'_, T>,
    lanes: Lanes,
    indices: Line<'_, I>,
    along: bool,
    shape: &[usize],
) -> Result<RocArray<T>> {
    // SAFETY: each element has a work-item, which writes it before it can fail.
    let mut out = unsafe { RocArray::uninit_on(x.device(), shape) }?;
    gather_into(x, lanes, indices, along, &mut out.view_mut()).map(|()| out)
}

/// `out` must be all of an array, with as many elements as the lanes and the indices give.
#[track_caller]
fn gather_into<T: Element, I: Position>(
    x: &ArrayView<'_, T>,
    lanes: Lanes,
    indices: Line<'_, I>,
    along: bool,
    out: &mut ArrayViewMut<'_, T>,
) -> Result<()> {
    let len = out.len();
    if len == 0 {
        return Ok(());
    }
    let x = Input::reshaped(x, &[lanes.outer, lanes.len, lanes.inner])?;
    let count = len / (lanes.outer * lanes.inner);
    let shares_indices = !along && lanes.outer * indices.len() * lanes.inner == len;
    match rows::Rows::of(&x.view(), count).filter(|_| shares_indices) {
        // SAFETY: `count` rows for each lane make up the result.
        Some(rows) => unsafe { rows.copy(&x.view(), indices, out) },
        None => gather(&x, &indices, count, along, out).launch(len),
    }
}
