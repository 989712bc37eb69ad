//! Reading and writing the positions that an array of indices names.

mod bins;
mod rows;
mod values;

use std::fmt::Display;

use num_traits::AsPrimitive;

use super::input::{Flat, Input, Lanes, Line, Source};
use super::primitive::{Primitive, with_integer};
use crate::array::{Detached, hold_gather};
use crate::fusion::Ty;
use crate::prelude::*;
use crate::runtime::{Buffer, Operation, held};
use crate::{AsArray, Atomic, Error, Expr, Integer, Operand, Result};
use values::{Steps, Values, place};

/// A concrete type of index. A negative one converts to a `usize` that no length reaches.
trait Position: Element + Display + AsPrimitive<usize> {}

impl<I: Element + Display + AsPrimitive<usize>> Position for I {}

/// The quotient and the remainder, without a division in the usual case.
#[roc_device]
fn split(flat: usize, inner: usize) -> (usize, usize) {
    if inner == 1 { (flat, 0) } else { (flat / inner, flat % inner) }
}

#[roc_device]
fn checked<I: Position>(index: I, len: usize) -> usize {
    let position: usize = index.as_();
    assert!(position < len, "index out of bounds: the len is {} but the index is {}", len, index);
    position
}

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
    let position: usize = index.as_();
    // The result is new memory, which must hold a value even where the index is bad.
    out[i] = if position < len { x[[lane, position, column]] } else { T::PLACEHOLDER };
    checked(index, len);
}

/// Leaves at each position that `indices` names the number of one index that names it.
#[roc_kernel(__built_in)]
fn choose_writers<I: Position>(indices: &[I], writers: &mut [usize]) {
    let row = global_id().x;
    let position: usize = indices[row].as_();
    if position < writers.len() {
        writers[position] = row;
    }
}

/// Only the chosen `writers` write, unless there are none.
#[roc_kernel(__built_in)]
fn scatter<T: Element, I: Position>(
    target: ViewMut<T, 2>,
    indices: &[I],
    values: &[T],
    steps: Steps,
    writers: &[usize],
) {
    let [len, inner] = target.shape();
    let (row, column) = split(global_id().x, inner);
    let position = checked(indices[row], len);
    if writers.is_empty() || writers[position] == row {
        target[[position, column]] = values[place(steps, row, column)];
    }
}

#[roc_kernel(__built_in)]
fn scatter_add<T: Atomic, I: Position>(
    target: ViewMut<T, 2>,
    indices: &[I],
    values: &[T],
    steps: Steps,
) {
    let [len, inner] = target.shape();
    let (row, column) = split(global_id().x, inner);
    atomic_add(
        &mut target[[checked(indices[row], len), column]],
        values[place(steps, row, column)],
    );
}

/// `x` with `axis` replaced by the axes of `indices`.
#[track_caller]
pub(super) fn gather_axis<T: Element, I: Integer>(
    operation: &str,
    x: &Expr<'_, T>,
    axis: usize,
    indices: &Expr<'_, I>,
) -> Result<RocArray<T>> {
    let axis = crate::array::check_axis(operation, axis, x.shape()?)?;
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
                    gather_into(&x.view(buffers), lanes, Flat::of(&indices), false, &mut out)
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
pub(super) fn gather_along<T: Element, I: Integer>(
    x: &Expr<'_, T>,
    axis: usize,
    indices: &Expr<'_, I>,
) -> Result<RocArray<T>> {
    let (from, shape) = (x.shape()?, indices.shape()?);
    let axis = crate::array::check_axis("gather_along", axis, from)?;
    let lanes = Lanes::along("gather_along", axis, from)?;
    if from.len() != shape.len() || (0..from.len()).any(|k| k != axis && from[k] != shape[k]) {
        return Err(Error::shape(format!(
            "`gather_along`: shapes {from:?} and {shape:?} may differ only on axis {axis}"
        )));
    }
    let x = Input::new(x)?;
    let indices = Input::beside(x.device(), "gather_along", indices)?.dense()?;
    gathered(&x.view(), lanes, Flat::of(&indices), true, shape)
}

/// `shape` must have as many elements as the lanes and the indices give.
#[track_caller]
pub(super) fn gathered<T: Element, I: Integer>(
    x: &ArrayView<'_, T>,
    lanes: Lanes,
    indices: Flat<'_, I>,
    along: bool,
    shape: &[usize],
) -> Result<RocArray<T>> {
    // SAFETY: each element has a work-item, which writes it before it can fail.
    let mut out = unsafe { RocArray::uninit_on(x.device(), shape) }?;
    gather_into(x, lanes, indices, along, &mut out.view_mut()).map(|()| out)
}

/// `out` must be all of an array, with as many elements as the lanes and the indices give.
#[track_caller]
fn gather_into<T: Element, I: Integer>(
    x: &ArrayView<'_, T>,
    lanes: Lanes,
    indices: Flat<'_, I>,
    along: bool,
    out: &mut ArrayViewMut<'_, T>,
) -> Result<()> {
    let len = out.len();
    if len > 0 {
        let x = Input::reshaped(x, &[lanes.outer, lanes.len, lanes.inner])?;
        let count = len / (lanes.outer * lanes.inner);
        let shares_indices = !along && lanes.outer * indices.len * lanes.inner == len;
        with_integer!(
            I as P,
            match rows::Rows::of(&x.view(), count).filter(|_| shares_indices) {
                // SAFETY: `count` rows for each lane make up the result.
                Some(rows) => unsafe { rows.copy::<T, P>(&x.view(), indices.bits(), out) },
                None => gather::<T, P>(&x, &indices.bits(), count, along, out).launch(len),
            }
        )?;
    }
    Ok(())
}

/// What a scatter does with each value. The target has two axes.
trait Mode<T, I> {
    /// Whether the indices or the values may be computed as they are read.
    const COMPUTES: bool;

    #[track_caller]
    fn apply(
        target: &mut ArrayViewMut<'_, T>,
        indices: Line<'_, I>,
        values: Values<'_, T>,
    ) -> Result<()>;
}

struct Replace;

impl<T: Element, I: Position> Mode<T, I> for Replace {
    const COMPUTES: bool = false;

    fn apply(
        target: &mut ArrayViewMut<'_, T>,
        indices: Line<'_, I>,
        values: Values<'_, T>,
    ) -> Result<()> {
        // An element of several numbers takes several stores, which rival writers could interleave.
        let (indices, mut writers) = (*indices.stored(), None);
        if T::SCALAR.is_none() && indices.len > 1 && values.len > 0 {
            // SAFETY: the scatter reads only the positions that it names, which are written here.
            let mut chosen = unsafe { RocArray::uninit_on(target.device(), &target.shape()[..1]) }?;
            choose_writers(&indices, &mut chosen).launch(indices.len)?;
            writers = Some(chosen);
        }
        let writers = writers.as_ref().map_or(indices.empty(), Flat::of);
        scatter(target, &indices, &values.line, values.steps, &writers).launch(values.len)
    }
}

struct Add;

impl<T: Atomic, I: Position> Mode<T, I> for Add {
    const COMPUTES: bool = true;

    fn apply(
        target: &mut ArrayViewMut<'_, T>,
        indices: Line<'_, I>,
        values: Values<'_, T>,
    ) -> Result<()> {
        match bins::Shares::of(target, indices.len()) {
            Some(shares) => bins::add(target, indices, values, shares),
            None => scatter_add(target, &indices, &values.line, values.steps).launch(values.len),
        }
    }
}

/// `P` is the concrete type of `I`. A kernel computes at most one operand: the indices if each is
/// read once, and otherwise the values unless they broadcast.
#[track_caller]
fn scattered<T: Element, I: Integer, P: Position + Primitive, M: Mode<T, P>>(
    operation: &str,
    target: &mut ArrayViewMut<'_, T>,
    indices: &Expr<'_, I>,
    values: &Expr<'_, T>,
) -> Result<()> {
    let device = &target.device().clone();
    let source = match M::COMPUTES && target.shape().iter().skip(1).all(|&len| len == 1) {
        true => Source::beside(device, operation, indices)?,
        false => Source::Stored(Input::beside(device, operation, indices)?.dense()?),
    };
    let lanes = Lanes::along(operation, 0, target.shape())?;
    let shape = [indices.shape()?, &target.shape()[1..]].concat();
    let indices = source.line().bits::<P>();
    let may_compute = M::COMPUTES && matches!(source, Source::Stored(_));
    if may_compute && values.as_view().is_none() && values.shape()? == shape {
        let values = Source::beside(device, operation, values)?;
        return in_rows::<T, P, M>(
            target,
            lanes,
            indices,
            Values::row_major(values.line(), lanes.inner),
        );
    }
    let values = Input::beside(device, operation, values)?;
    let values = values
        .view()
        .assigned_to(&shape)
        .map_err(|error| Error::shape(format!("`{operation}`: {error}")))?;
    let values = Input::reshaped(&values, &[indices.len(), lanes.inner])?;
    in_rows::<T, P, M>(target, lanes, indices, Values::of(&values.view()))
}

/// Scatters into the target as a matrix, through a copy if its strides demand one.
#[track_caller]
fn in_rows<T: Element, I: Position, M: Mode<T, I>>(
    target: &mut ArrayViewMut<'_, T>,
    lanes: Lanes,
    indices: Line<'_, I>,
    values: Values<'_, T>,
) -> Result<()> {
    if let Ok(mut rows) = target.view_mut().reshape([lanes.len, lanes.inner]) {
        return M::apply(&mut rows, indices, values);
    }
    let mut copy = target.view().to_owned()?;
    M::apply(&mut copy.view_mut().reshape([lanes.len, lanes.inner])?, indices, values)?;
    target.assign(&copy)
}

macro_rules! scatters {
    ($($(#[$doc:meta])* $name:ident: $bound:ident, $mode:ty;)*) => {$(
        impl<T: $bound> RocArray<T> {
            $(#[$doc])*
            #[track_caller]
            pub fn $name<'e, I: Integer>(
                &mut self,
                indices: impl Operand<'e, I>,
                values: impl Operand<'e, T>,
            ) -> Result<()> {
                self.view_mut().$name(indices, values)
            }
        }

        impl<T: $bound> ArrayViewMut<'_, T> {
            #[doc = concat!("As [`RocArray::", stringify!($name), "`], which has an example.")]
            #[track_caller]
            pub fn $name<'e, I: Integer>(
                &mut self,
                indices: impl Operand<'e, I>,
                values: impl Operand<'e, T>,
            ) -> Result<()> {
                let (name, values) = (stringify!($name), values.into_expr());
                let _whole = Operation::begin();
                let indices = indices.into_expr();
                with_integer!(I as P, scattered::<T, I, P, $mode>(name, self, &indices, &values))
            }
        }
    )*};
}

scatters! {
    /// Writes `values` to the positions along axis 0 that `indices` names, as NumPy's
    /// `x[indices] = values` does. The values broadcast to the shape that
    /// [`gather`](crate::Algorithms::gather) would give.
    ///
    /// Where an index repeats, each element of its row comes whole from one of the writers. An
    /// index that is negative or too large is a fault.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let mut x = RocArray::<i32>::zeros(4)?;
    /// x.scatter(&RocArray::from(&[3u32, 0]), &RocArray::from(&[7, 8]))?;
    /// assert_eq!(x.to_vec()?, [8, 0, 0, 7]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    scatter: Element, Replace;
    /// As [`scatter`](Self::scatter), but adds every value, as NumPy's `add.at` does. Floats are
    /// added in no fixed order, so their rounding can differ between runs.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let mut votes = RocArray::<u32>::zeros(3)?;
    /// votes.scatter_add(&RocArray::from(&[2u8, 0, 2]), 1)?;
    /// assert_eq!(votes.to_vec()?, [1, 0, 2]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    scatter_add: Atomic, Add;
}
