//! The type of expressions, and what can stand in one.

use super::node::{self, Built, Content, Held, Node};
use super::record;
use crate::array::bytes::words_of;
use crate::array::dims::check_single;
use crate::array::layout::Layout;
use crate::array::loops::forms;
use crate::array::loops::op::Op;
use crate::array::numeric::Numeric;
use crate::array::owned::RocArray;
use crate::array::view::{ArrayView, ArrayViewMut};
use crate::fusion::{Ty, Write};
use crate::launch::arrays::{AsArray, RawView};
use crate::launch::computed::Computed;
use crate::runtime::{Buffer, Operation, profile};
use crate::{Device, Element, Error, Result};
use std::any::TypeId;
use std::fmt;
use std::marker::PhantomData;
use std::rc::Rc;

/// A computation on arrays that has not run yet.
///
/// Operators, [`ArrayOps`](crate::ArrayOps) and [`Reductions`](crate::Reductions) build one, and never fail. [`eval`](Self::eval),
/// [`assign`](RocArray::assign) or a reduction to a host value runs it, as one kernel where it can,
/// and reports any mistake in its shapes or devices with the line that made it. Cloning is cheap, and a part that is used twice is
/// computed once. An expression stays on the thread that built it.
///
/// ```
/// # use rocarray::prelude::*;
/// let m = RocArray::from(&[1.0f32, 1.0, 5.0, 5.0]).reshape([2, 2])?;
/// let e = (&m - m.max_axis(1).insert_axis(1)).exp();
/// let softmax = &e / e.sum_axis(1).insert_axis(1);
/// assert_eq!(softmax.eval()?.to_vec()?, [0.5; 4]);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[derive(Clone)]
#[must_use = "an expression computes nothing until `eval`, `assign` or a reduction runs it"]
pub struct Expr<'a, T> {
    pub(in crate::array) built: Built<'a>,
    element: PhantomData<T>,
}

impl<'a, T: Element> Expr<'a, T> {
    /// The node must have type `T`.
    #[inline]
    pub(in crate::array) fn new(built: Built<'a>) -> Self {
        Self { built, element: PhantomData }
    }

    /// An expression that reports `error` when it runs.
    pub(crate) fn failed(error: Error) -> Self {
        Self::new(Err(error.into()))
    }

    /// `op` must take the operands' types and give a `T`.
    #[inline(always)]
    #[track_caller]
    pub(super) fn apply(op: Op, operands: &[&Built<'a>]) -> Self {
        Self::new(node::apply(op, Ty::of::<T>(), operands))
    }

    /// `op` must take two `T`s and give a third.
    #[inline(always)]
    #[track_caller]
    pub(in crate::array) fn combined(self, op: Op, other: Self) -> Self {
        Self::apply(op, &[&self.built, &other.built])
    }

    /// Makes `ROCARRAY_CHECK_NAN` take this for one operation on `operands`.
    #[inline]
    #[track_caller]
    pub(super) fn watched(self, name: &'static str, operands: &[&Built<'a>]) -> Self {
        Self::new(node::watch(name, self.built, operands))
    }

    pub(in crate::array) fn root(&self) -> Result<&Node<'a>> {
        self.built.as_deref().map_err(|error| Error::clone(error))
    }

    /// Begins an operation that computes from this expression, and may skip it if it is empty.
    pub(crate) fn begin_operation(&self) -> Operation {
        let operation = Operation::begin();
        if let Some(root) = self.built.as_ref().ok().filter(|root| root.shape.contains(&0)) {
            root.for_each_buffer(|operand| operation.note_operand(operand));
        }
        operation
    }

    /// The view that the expression is, if it computes nothing.
    pub(crate) fn as_view(&self) -> Option<ArrayView<'_, T>> {
        let root = self.built.as_ref().ok()?;
        let Content::Array { ref buffer, offset, ref strides } = root.content else { return None };
        let (shape, strides) = (root.shape.clone(), strides.clone());
        Some(ArrayView::new(buffer, Layout { offset, shape, strides }))
    }

    /// The elements as code that a GPU's kernel runs in place of its loads. `None` on the CPU, and
    /// where the expression has to be evaluated first.
    #[track_caller]
    pub(crate) fn computed(&self) -> Result<Option<Computed<'_>>> {
        let root = self.root()?;
        let Some(device) = &root.device else { return Ok(None) };
        record::computed(root, device)
    }

    #[cfg(test)]
    pub(crate) fn planned(&self, outs: &[RawView<'_>]) -> crate::fusion::Planned {
        record::planned(self.root().unwrap(), outs)
    }

    /// The device of the arrays in the expression, if it has any.
    pub(crate) fn device(&self) -> Result<Option<&Device>> {
        Ok(self.root()?.device.as_ref())
    }

    /// The shape of the result, or the mistake that running the expression would report.
    ///
    /// ```
    /// let x = rocarray::RocArray::<f32>::zeros(3)?;
    /// assert_eq!((&x + x.insert_axis(1)?).shape()?, [3, 3]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    pub fn shape(&self) -> Result<&[usize]> {
        Ok(&self.root()?.shape)
    }

    /// Queues the computation of a new array, on the device of the arrays in the expression.
    ///
    /// ```
    /// let x = rocarray::RocArray::from(&[1, 2]);
    /// assert_eq!((&x * 3).eval()?.to_vec()?, [3, 6]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    pub fn eval(&self) -> Result<RocArray<T>> {
        match self.device()? {
            Some(device) => self.eval_on(device),
            None => self.eval_on(&Device::current()?),
        }
    }

    #[track_caller]
    pub(crate) fn eval_on(&self, device: &Device) -> Result<RocArray<T>> {
        self.eval_or(device, None)
    }

    /// The same. If the statement is held back and then joined with no other, `alone` does its work.
    #[inline]
    #[track_caller]
    pub(crate) fn eval_or(
        &self,
        device: &Device,
        alone: Option<record::Alone<'_>>,
    ) -> Result<RocArray<T>> {
        let root = self.root()?;
        // SAFETY: a pass writes every element, even those that fail, and the array is ours alone.
        unsafe {
            let array = RocArray::result_on(device, &root.shape)?;
            let write = if array.buffer.has_memory() { Write::Update } else { Write::Replace };
            record::evaluate(root, array.raw(), write, alone)?;
            Ok(array)
        }
    }

    /// # Safety
    /// As for [`record::evaluate`].
    #[track_caller]
    pub(in crate::array) unsafe fn write_to(&self, out: RawView<'_>, write: Write) -> Result<()> {
        // SAFETY: the caller vouches for `out`.
        unsafe { record::evaluate(self.root()?, out, write, None) }
    }

    /// Overwrites `out`, with `alone` as in [`eval_or`](Self::eval_or).
    ///
    /// # Safety
    /// As for [`record::evaluate`].
    #[track_caller]
    pub(crate) unsafe fn write_or(&self, out: RawView<'_>, alone: record::Alone<'_>) -> Result<()> {
        // SAFETY: the caller vouches for `out`.
        unsafe { record::evaluate(self.root()?, out, Write::Replace, Some(alone)) }
    }

    /// Runs the expression, waits, and copies the result to the host in row-major order.
    ///
    /// ```
    /// let x = rocarray::RocArray::from(&[1i32, 2]);
    /// assert_eq!((10 - &x).to_vec()?, [9, 8]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let _call = profile::call();
        self.eval()?.to_vec()
    }

    /// Runs an expression of one element, waits, and reads that element.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let x = RocArray::from(&[3.0f32, 4.0]);
    /// assert_eq!((&x * &x).sum_all().sqrt().item()?, 5.0);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    pub fn item(&self) -> Result<T> {
        let _call = profile::call();
        check_single(self.shape()?)?;
        self.eval()?.item()
    }

    /// `as`, with no node where the types are the same.
    #[track_caller]
    pub(super) fn convert<U: Numeric>(self) -> Expr<'a, U>
    where
        T: Numeric,
    {
        if TypeId::of::<T>() == TypeId::of::<U>() {
            return Expr::new(self.built);
        }
        Expr::apply(forms::cast::<T, U>(), &[&self.built])
    }
}

impl<T: Element> fmt::Debug for Expr<'_, T> {
    /// Shows the shape or the mistake. It runs nothing.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.shape() {
            Ok(shape) => write!(f, "Expr<{}> of shape {shape:?}", std::any::type_name::<T>()),
            Err(error) => write!(f, "Expr<{}> that fails: {error}", std::any::type_name::<T>()),
        }
    }
}

/// The values that an array held before [`update`](RocArray::update), as an operand that is `Copy`.
///
/// ```
/// # use rocarray::prelude::*;
/// let mut y = RocArray::from(&[2, 3]);
/// y.update(|y| y * y + y)?;
/// assert_eq!(y.to_vec()?, [6, 12]);
/// # Ok::<(), rocarray::Error>(())
/// ```
///
/// [`at`](crate::ArrayOps::at) and the views of an expression reach its other elements. As in NumPy,
/// all are read before any is written.
///
/// ```
/// # use rocarray::prelude::*;
/// let mut m = RocArray::from(&[1, 2, 3, 4]).reshape([2, 2])?;
/// m.update(|m| m + m.at(s![..]).t())?;
/// assert_eq!(m.to_vec()?, [2, 5, 5, 8]);
/// # Ok::<(), rocarray::Error>(())
/// ```
///
/// The array itself is borrowed, so neither of these compiles.
///
/// ```compile_fail,E0502
/// let mut m = rocarray::RocArray::<i32>::zeros([9, 9]).unwrap();
/// m.update(|old| old + m.t()).unwrap();
/// ```
/// ```compile_fail,E0502
/// let mut m = rocarray::RocArray::<i32>::zeros([9, 9]).unwrap();
/// m.assign(&m + m.t()).unwrap();
/// ```
#[derive(Clone, Copy)]
pub struct Old<'a, T> {
    view: RawView<'a>,
    /// Neither `Send` nor `Sync`: another thread could read through it during the update.
    element: PhantomData<(T, *const ())>,
}

impl<'a, T> Old<'a, T> {
    pub(in crate::array) fn new(view: RawView<'a>) -> Self {
        Self { view, element: PhantomData }
    }
}

/// What can stand in an expression of `T`s: a `T`, a reference to an array, or a view or an
/// expression by value or by reference.
///
/// ```
/// # use rocarray::{prelude::*, Operand};
/// fn twice<'a>(x: impl Operand<'a, f32>) -> Expr<'a, f32> {
///     x.into_expr() * 2.0
/// }
/// let x = RocArray::from(&[1.0f32, 2.0]);
/// assert_eq!((twice(&x) + twice(10.0)).to_vec()?, [22.0, 24.0]);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot stand in an expression of `{T}`",
    note = "take a reference to an array, as in `&x`; convert another element type with `.cast::<{T}>()`",
    note = "a constant has the elements' type: `2.0` and not `2` for floats, and `T::of(2.0)` in generic code",
    note = "to mix real and complex elements, write `z.scale(&x)`, `z.unscale(&x)` or `&z + x.to_complex()`"
)]
pub trait Operand<'a, T: Element> {
    /// The operand as an expression.
    fn into_expr(self) -> Expr<'a, T>;
}

#[inline]
fn raw<T: Element>(view: RawView<'_>) -> Built<'_> {
    node::array(Ty::of::<T>(), Held::Borrowed(view.buffer), view.offset, view.shape, view.strides)
}

#[inline]
fn borrowed<'a, T: Element>(buffer: &'a Buffer, layout: &Layout) -> Built<'a> {
    node::array(
        Ty::of::<T>(),
        Held::Borrowed(buffer),
        layout.offset,
        &layout.shape,
        &layout.strides,
    )
}

impl<T: Element> Expr<'_, T> {
    /// An array is no [`Operand`], or `x.into_expr()` would move it.
    pub(crate) fn owning(RocArray { buffer, layout, .. }: RocArray<T>) -> Self {
        let buffer = Held::Owned(Rc::new(buffer));
        Self::new(node::array(Ty::of::<T>(), buffer, layout.offset, &layout.shape, &layout.strides))
    }
}

macro_rules! operands {
    ($($t:ty, |$x:ident| $built:expr;)*) => {$(
        impl<'a, T: Element> Operand<'a, T> for $t {
            #[inline]
            fn into_expr(self) -> Expr<'a, T> {
                let $x = self;
                Expr::new($built)
            }
        }
    )*};
}

operands! {
    T, |value| node::scalar(Ty::of::<T>(), words_of(&value), &[]);
    &'a RocArray<T>, |array| raw::<T>(array.raw());
    &'a ArrayViewMut<'_, T>, |view| raw::<T>(view.raw());
    ArrayView<'a, T>, |view| borrowed::<T>(view.buffer, &view.layout);
    &ArrayView<'a, T>, |view| borrowed::<T>(view.buffer, &view.layout);
    Old<'a, T>, |old| raw::<T>(old.view);
    &Old<'a, T>, |old| raw::<T>(old.view);
    Expr<'a, T>, |expr| expr.built;
    &Expr<'a, T>, |expr| expr.built.clone();
}
