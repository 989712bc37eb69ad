//! `ROCARRAY_CHECK_NAN` for a library call, which counts as one operation.
//!
//! A vendor's routine cannot be looked into, and the library's own kernels compute on padding. So the
//! call fails if its result has a NaN and none of its operands has.

use std::panic::Location;

use super::expr::lazy::{Expr, Operand};
use super::expr::node::{self, Along, Built, Held};
use super::expr::record;
use super::owned::RocArray;
use super::view::ArrayView;
use crate::fusion::{Ty, Write};
use crate::launch::arrays::{AsArray, AsArrayMut, RawView};
use crate::runtime::{Operation, nan};
use crate::{Element, Result};

/// One call. It does nothing unless the call is checked.
pub(crate) struct Watch(Option<Box<Call>>);

struct Call {
    name: &'static str,
    location: &'static Location<'static>,
    /// Whether the operands so far have a NaN.
    has_nan: Expr<'static, bool>,
    /// It keeps the calls and expressions inside this one from being checked.
    _whole: Operation,
}

impl Watch {
    /// This must come before the call begins any [`Operation`], as evaluating an operand does.
    #[inline]
    #[track_caller]
    pub fn begin(name: &'static str) -> Self {
        let location = Location::caller();
        Self(nan::checks_this_call().then(|| Call::new(name, location)))
    }

    /// Takes note of operands, before the call can change them.
    #[inline]
    #[track_caller]
    pub fn reading<T: Element, const N: usize>(
        mut self,
        operands: [&ArrayView<'_, T>; N],
    ) -> Result<Self> {
        if let Some(call) = &mut self.0 {
            for operand in operands {
                call.read(&array(Ty::of::<T>(), operand.raw()))?;
            }
        }
        Ok(self)
    }

    /// The same for numbers on the host.
    #[inline]
    pub fn given<T: PartialEq, const N: usize>(self, numbers: [T; N]) -> Self {
        #[allow(clippy::eq_op, reason = "only NaN differs from itself")]
        Self(self.0.filter(|_| numbers.iter().all(|number| number == number)))
    }

    /// The same for an expression. The call must read the result in its place, so that it runs once.
    #[inline]
    #[track_caller]
    pub fn operand<'a, T: Element>(&mut self, mut operand: Expr<'a, T>) -> Result<Expr<'a, T>> {
        if let Some(call) = self.0.as_mut().filter(|_| Ty::of::<T>().may_be_nan()) {
            if operand.as_view().is_none() && operand.device()?.is_some() {
                operand = Expr::owning(operand.eval()?);
            }
            call.read(&operand.built)?;
        }
        Ok(operand)
    }

    /// Ends a call that gives a new array.
    #[inline]
    #[track_caller]
    pub fn gives<T: Element>(self, result: Result<RocArray<T>>) -> Result<RocArray<T>> {
        let mut result = result?;
        self.wrote(Ok(()), &mut result).map(|()| result)
    }

    /// Ends a call that has written `out`.
    #[inline]
    #[track_caller]
    pub fn wrote<T: Element>(self, done: Result<()>, out: &mut impl AsArrayMut<T>) -> Result<()> {
        match self.0 {
            // SAFETY: `out` is borrowed exclusively, and has this type.
            Some(call) if done.is_ok() => unsafe { call.check(Ty::of::<T>(), out.raw()) },
            _ => done,
        }
    }
}

fn array(ty: Ty, view: RawView<'_>) -> Built<'_> {
    node::array(ty, Held::Borrowed(view.buffer), view.offset, view.shape, view.strides)
}

impl Call {
    #[cold]
    fn new(name: &'static str, location: &'static Location<'static>) -> Box<Self> {
        Box::new(Self { name, location, has_nan: false.into_expr(), _whole: Operation::begin() })
    }

    #[track_caller]
    fn read(&mut self, operand: &Built<'_>) -> Result<()> {
        if operand.as_ref().is_ok_and(|operand| operand.ty.may_be_nan()) {
            let along = Along { name: self.name, axes: None };
            let own = Expr::<bool>::new(node::has_nan(&along, operand)).eval()?;
            self.has_nan = self.has_nan.clone() | Expr::owning(own);
        }
        Ok(())
    }

    /// Writes `out` over itself, so that a fault marks it.
    ///
    /// # Safety
    /// As for [`record::evaluate`].
    #[track_caller]
    unsafe fn check(&self, ty: Ty, out: RawView<'_>) -> Result<()> {
        // An operand without arrays was looked at on the current device, which may be another.
        let is_beside = self.has_nan.device().is_ok_and(|own| own == Some(out.buffer.device()));
        if !ty.may_be_nan() || !is_beside || out.len() == 0 {
            return Ok(());
        }
        let origin = (self.name, self.location);
        let root = node::watched(origin, array(ty, out), &[&self.has_nan.built]);
        let root = root.as_deref().map_err(|error| crate::Error::clone(error))?;
        // SAFETY: the caller's promise.
        unsafe { record::evaluate(root, out, Write::Update, None) }
    }
}
