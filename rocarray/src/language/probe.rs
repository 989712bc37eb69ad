//! Lets rustc's type inference fill in a syntax tree.
//!
//! A describing function makes its probes, reports them, returns, and only then has a copy of the
//! body, which passes expressions through the probes. That copy is type-checked, which gives each
//! probe its type, but it is unreachable, so it is neither borrow-checked nor compiled.

use std::marker::PhantomData;

use crate::base::element::{Described, Referent, Type};
use crate::language::tree::{Function, Slot};

/// Learns the type of one expression.
pub struct Probe<T>(PhantomData<T>);

impl<T> Clone for Probe<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Probe<T> {}

impl<T> Probe<T> {
    /// A probe of a type yet to be inferred.
    pub const NEW: Self = Self(PhantomData);

    /// Gives the probe the type of `value`.
    pub fn see(self, value: T) -> T {
        value
    }

    /// Gives the probe the type of a variable.
    pub fn see_place(self, _: &T) {}

    /// The type that the probe saw.
    pub fn ty(self) -> Slot
    where
        T: Seen,
    {
        Slot::Type(T::seen())
    }
}

impl<R, D> Probe<(R, D)> {
    /// Gives the probe the result and the describing closure of a call.
    pub fn call(self, (result, _): (R, D)) -> R {
        result
    }

    /// Gives the probe the result of a method, and what describes that method.
    pub fn method(self, result: R, _: D) -> R {
        result
    }

    /// The call that the probe saw.
    ///
    /// # Safety
    /// `D` must be [`BuiltIn`] or a closure without captures.
    pub unsafe fn callee(self) -> Slot
    where
        R: Seen,
        D: Describer,
    {
        Slot::Call(R::seen(), || {
            const { assert!(size_of::<D>() == 0, "a describing closure captures nothing") };
            // SAFETY: the caller says that `D` has no bytes and no invariant.
            unsafe { std::mem::zeroed::<D>() }.describe()
        })
    }
}

/// The slot of a literal or a constant.
pub fn constant<T: Described>(value: &T) -> Slot {
    Slot::Constant(T::ty(), value.constant())
}

/// Stands for a value in unreachable code.
pub fn unreached<T>() -> T {
    never()
}

/// Makes the code after it unreachable.
pub fn never() -> ! {
    unreachable!("a describing copy of a kernel never runs")
}

/// A method's receiver once references are peeled off.
pub trait Receiver {}

impl<T: Referent + ?Sized> Receiver for T {}

/// A value without bytes that stands for one instantiation of a function.
pub trait Describer: Copy {
    /// That instantiation.
    fn describe(self) -> Function;
}

impl<F: Fn() -> Function + Copy> Describer for F {
    fn describe(self) -> Function {
        self()
    }
}

/// Describes a method that no `#[roc_device] impl` defines.
#[derive(Clone, Copy)]
pub struct BuiltIn;

impl Describer for BuiltIn {
    fn describe(self) -> Function {
        Function::BuiltIn
    }
}

/// Tells a primitive place from one of a generic type, which rustc assigns to in another order:
/// `(&Order::of(&place)).primitive()` is a `bool` for the first and `()` for the second.
pub struct Order<T>(PhantomData<T>);

impl<T> Order<T> {
    /// Takes the type of a place.
    pub fn of(_: &T) -> Self {
        Self(PhantomData)
    }
}

/// The half of [`Order`] that method lookup tries first.
pub trait PrimitiveOrder {
    /// Only its type matters.
    fn primitive(&self) -> bool {
        true
    }
}

/// The half of [`Order`] that method lookup falls back to.
pub trait GenericOrder {
    /// Only its type matters.
    fn primitive(&self) {}
}

macro_rules! primitives {
    ($($t:ty)*) => {$(impl PrimitiveOrder for Order<$t> {})*};
}

primitives!(bool i8 i16 i32 i64 isize u8 u16 u32 u64 usize f32 f64);

impl<T> GenericOrder for &Order<T> {}

/// What a call resolves to if its function has no twins.
pub struct Unmarked<T>(PhantomData<T>);

impl<T> Unmarked<T> {
    /// Lets the check for recursion pass, so that there is one error.
    pub const DEVICE_CODE_CANNOT_RECURSE_SO_WRITE_A_LOOP: () = ();

    /// Calling this is an error, with the trait's message.
    pub fn __roc_holder() -> T::Twins
    where
        T: DeviceFunction,
    {
        never()
    }
}

/// Nothing implements this: it exists for its message.
#[diagnostic::on_unimplemented(
    message = "device code can only call device functions",
    label = "this function is not marked `#[roc_device]`",
    note = "add `#[roc_device]` to its definition, or compute its result on the host and pass that"
)]
pub trait DeviceFunction {
    /// The type that would hold the twins.
    type Twins;
}

/// Names `!`, which stable Rust spells only as a return type.
pub trait Returns {
    /// The return type.
    type Output;
}

impl<T> Returns for fn() -> T {
    type Output = T;
}

/// A type that a probe can report: that of a value, or of a branch that never ends.
pub trait Seen {
    /// The type as data.
    fn seen() -> Type;
}

impl<T: Described> Seen for T {
    fn seen() -> Type {
        T::ty()
    }
}

impl Seen for <fn() -> ! as Returns>::Output {
    fn seen() -> Type {
        <()>::ty()
    }
}
