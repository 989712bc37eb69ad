//! Writes or adds to the positions that indices name.

use super::position::{Position, points};
use super::values::{Steps, Values, place};
use super::{bins, split};
use crate::Operands;
use crate::algorithms::input::{Input, Lanes, Line, Source};
use crate::algorithms::primitive::with_integer;
use crate::array::{Watch, check_axis};
use crate::prelude::*;
use crate::runtime::{Operation, profile};
use crate::{Atomic, Error, Expr, Integer, Result};

/// Leaves at each position that `indices` names the number of one index that names it.
#[roc_kernel(__built_in)]
fn choose_writers<I: Position>(indices: &[I], writers: &mut [usize]) {
    let row = global_id().x;
    let position = I::row(indices[row]);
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
    // Both loads come before the index's check, so that they are under way together.
    let (index, value) = (indices[row], values[place(steps, row, column)]);
    let position = I::checked(index, len);
    if writers.is_empty() || writers[position] == row {
        target[[position, column]] = value;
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
    let (index, value) = (indices[row], values[place(steps, row, column)]);
    atomic_add(&mut target[[I::checked(index, len), column]], value);
}

/// What a scatter does with each value. The target has two axes.
trait Mode<T, I> {
    #[track_caller]
    fn apply(
        target: &mut ArrayViewMut<'_, T>,
        indices: Line<'_, I>,
        values: Values<'_, T>,
    ) -> Result<()>;
}

struct Replace;

impl<T: Element, I: Position> Mode<T, I> for Replace {
    fn apply(
        target: &mut ArrayViewMut<'_, T>,
        indices: Line<'_, I>,
        values: Values<'_, T>,
    ) -> Result<()> {
        // An element of several numbers takes several stores, which rival writers could interleave.
        let has_rivals = T::SCALAR.is_none() && indices.len() > 1 && values.len > 0;
        let rows = if has_rivals { target.shape()[0] } else { 0 };
        // SAFETY: the scatter reads only the positions that it names, which are written here.
        let mut writers = unsafe { RocArray::uninit_on(target.device(), &[rows]) }?;
        if has_rivals {
            choose_writers(&indices, &mut writers).launch(indices.len())?;
        }
        scatter(target, &indices, &values.line, values.steps, &writers).launch(values.len)
    }
}

struct Add;

impl<T: Atomic, I: Position> Mode<T, I> for Add {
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

/// The indices name positions on that many leading `axes`, and `concrete` gives them the type that
/// kernels take. A kernel computes at most one operand: the indices if each is read once, and
/// otherwise the values unless they broadcast.
#[track_caller]
fn scattered<T: Element, I: Element, P: Position, M: Mode<T, P>>(
    operation: &str,
    (target, axes): (&mut ArrayViewMut<'_, T>, usize),
    indices: &Expr<'_, I>,
    concrete: for<'l> fn(Line<'l, I>) -> Line<'l, P>,
    values: &Expr<'_, T>,
) -> Result<()> {
    let (device, lanes) = (&target.device().clone(), Lanes::of_leading(axes, target.shape()));
    let source = Source::indices(device, operation, indices, lanes)?;
    let shape = [indices.shape()?, &target.shape()[axes..]].concat();
    let (indices, may_compute) = (concrete(source.line()), matches!(source, Source::Stored(_)));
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
    ($($(#[$doc:meta])* $name:ident, $(#[$nd_doc:meta])* $nd:ident: $bound:ident, $mode:ty;)*) => {$(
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

            $(#[$nd_doc])*
            #[track_caller]
            pub fn $nd<'e, I: Integer>(
                &mut self,
                indices: impl Operands<'e, I>,
                values: impl Operand<'e, T>,
            ) -> Result<()> {
                self.view_mut().$nd(indices, values)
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
                let _call = profile::call();
                let name = stringify!($name);
                let mut watch = Watch::begin(name).reading([&self.view()])?;
                let values = watch.operand(values.into_expr())?;
                let _whole = Operation::begin();
                let indices = indices.into_expr();
                check_axis(name, 0, self.shape())?;
                let done = with_integer!(I as P, {
                    scattered::<T, I, P, $mode>(name, (self, 1), &indices, |line| line.bits(), &values)
                });
                watch.wrote(done, self)
            }

            #[doc = concat!("As [`RocArray::", stringify!($nd), "`], which has an example.")]
            #[track_caller]
            pub fn $nd<'e, I: Integer>(
                &mut self,
                indices: impl Operands<'e, I>,
                values: impl Operand<'e, T>,
            ) -> Result<()> {
                let _call = profile::call();
                let name = stringify!($nd);
                let mut watch = Watch::begin(name).reading([&self.view()])?;
                let values = watch.operand(values.into_expr())?;
                let indices = indices.into_exprs();
                let _whole = Operation::begin();
                let done = with_integer!(I as P, {
                    let points = points::<I, P>(name, self.shape(), &indices)?;
                    let target = (&mut *self, indices.len());
                    scattered::<T, _, _, $mode>(name, target, &points, |line| line, &values)
                });
                watch.wrote(done, self)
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
    scatter,
    /// As [`scatter`](Self::scatter), with an array of indices for each of the leading axes, as
    /// NumPy's `x[i, j] = values` has. The values broadcast to the shape that
    /// [`gather_nd`](crate::Algorithms::gather_nd) would give.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let mut m = RocArray::<i32>::zeros([2, 2])?;
    /// m.scatter_nd([&RocArray::from(&[0u32, 1]), &RocArray::from(&[1, 0])], 7)?;
    /// assert_eq!(m.to_vec()?, [0, 7, 7, 0]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    scatter_nd: Element, Replace;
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
    scatter_add,
    /// As [`scatter_nd`](Self::scatter_nd), but adds every value, as NumPy's
    /// `add.at(x, (i, j), values)` does.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let (truth, guess) = (RocArray::from(&[0u8, 1, 1, 1]), RocArray::from(&[0u8, 1, 0, 1]));
    /// let mut confusion = RocArray::<u32>::zeros([2, 2])?;
    /// confusion.scatter_add_nd([&truth, &guess], 1)?;
    /// assert_eq!(confusion.to_vec()?, [1, 0, 1, 2]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    scatter_add_nd: Atomic, Add;
}
