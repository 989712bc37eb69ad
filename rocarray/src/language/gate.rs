//! Values whose types are wrong if some other function has an error. `gate.rs` of the macros uses them to
//! keep rustc from repeating that error for each copy of a body. None of this code runs.

use std::marker::{PhantomData, PhantomPinned};

use super::probe::{Describer, DeviceType, never};
use super::tree::Function;
use crate::base::element::{DeviceValue, Element};

/// What hides behind the `impl Trait` result of a function without errors. It is never `Unpin`, while
/// rustc gives the result of any other every auto trait.
#[derive(Clone, Copy)]
pub struct Checked<T>(T, PhantomPinned);

impl<T> Checked<T> {
    /// Wraps a result.
    #[inline(always)]
    pub fn new(value: T) -> Self {
        Self(value, PhantomPinned)
    }
}

#[diagnostic::do_not_recommend]
impl<F: Fn() -> Function + Copy> Describer for Checked<F> {
    fn describe(self) -> Function {
        self.0()
    }
}

/// Zero, as an array's length. If the function that gives `R` has an error, rustc fails to evaluate this
/// and says nothing more.
pub const fn gate<R>(_: fn() -> R) -> usize {
    size_of::<&R>() - size_of::<usize>()
}

/// The same question in generic code, which an array's length cannot mention. It costs one more message.
pub struct Verdict<R>(PhantomData<R>);

impl<R> Verdict<R> {
    /// Takes the type of a function's result.
    pub fn of(_: impl FnOnce() -> R) -> Self {
        never()
    }
}

/// The verdict on a function with an error.
pub struct HasErrors;

/// The half of [`Verdict`] that method lookup tries first.
pub trait Failing {
    /// Only its type matters.
    fn verdict(&self) -> HasErrors {
        HasErrors
    }
}

impl<R: Unpin> Failing for &Verdict<R> {}

/// The half of [`Verdict`] that method lookup falls back to.
pub trait Passing {
    /// Only its type matters.
    fn verdict(&self) {}
}

impl<R> Passing for Verdict<R> {}

/// The verdict on a function without errors.
#[diagnostic::on_unimplemented(
    message = "this function cannot be compiled for devices until its other errors are fixed",
    label = "see the other errors in it"
)]
pub trait Compiles: Sized {
    /// A tuple with the gate in it.
    type Gate;

    /// Only its type matters.
    fn gate(self) -> Self::Gate {
        never()
    }
}

#[diagnostic::do_not_recommend]
impl Compiles for () {
    type Gate = ((),);
}

/// Compiles if device code can hold a `T`.
pub fn device_type<T: DeviceType>() {}

/// Compiles if a kernel can take a `T`.
pub fn kernel_argument<T: DeviceValue>() {}

/// Compiles if an array can hold a `T`.
pub fn array_element<T: Element>() {}

/// Makes a closure `FnOnce`, so that its result may borrow from what it captures.
pub fn called_once<R>(_: impl FnOnce() -> R) {}
