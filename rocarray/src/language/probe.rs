//! Lets rustc's type inference fill in a syntax tree.
//!
//! A describing function declares its probes, and then has a copy of the body which passes
//! expressions through them. That copy is type-checked, which gives each probe its type, but it is
//! unreachable, so it is neither borrow-checked nor compiled. [`Slots`] then turns the probes' types
//! into data.

use std::any::type_name;
use std::marker::PhantomData;

use super::lookup::Naming;
use super::tree::{Body, BuiltIn, Call, Function, Names, Slot};
use crate::base::element::{Constant, Described, Type};
use crate::base::operation::Operation;

/// Learns the type of one expression. Its methods are never run, but for `of`.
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

    /// A probe of the type of `place`.
    pub fn of(_place: &T) -> Self {
        Self::NEW
    }

    /// Gives the probe the type of `value`.
    pub fn see(self, value: T) -> T {
        value
    }

    /// Gives the probe the type of a place.
    pub fn see_place(self, place: &T) -> &T {
        place
    }

    /// Stands for a value of the probe's type.
    pub fn value(self) -> T {
        never()
    }
}

impl<T, F> Probe<(T, F)> {
    /// Sees a name in a pattern, and a closure that reads it. The closure captures a variable, but
    /// not a constant, so its size tells which the name is.
    pub fn see_name(self, _: &T, _: F) {}
}

impl<R, F, W, D> Probe<(R, F, W, D)> {
    /// Sees a call's result, its function, the twin or its owner, and what the twin gave.
    pub fn see_call(self, result: R, _: F, _: W, _: D) -> R {
        result
    }
}

impl Probe<Option<()>> {
    /// Gives a `None` whose payload is still unknown a type. Others get [`Settled::settle`].
    pub fn settle(self) {}
}

/// A probe whose type needs no help.
pub trait Settled: Sized {
    /// Does nothing.
    fn settle(self) {}
}

impl<T> Settled for Probe<T> {}

/// The one value of a type without bytes.
///
/// The macros pass only the types of functions, of closures without captures and of this module's
/// markers, none of which has an invariant.
fn conjure<T: Copy>() -> T {
    assert!(size_of::<T>() == 0, "a describing closure captures nothing");
    // SAFETY: there are no bytes to be wrong, and `zeroed` panics for a type without values.
    unsafe { std::mem::zeroed() }
}

/// The slots of a function, in order.
#[derive(Default)]
pub struct Slots(Vec<Slot>);

impl Slots {
    /// The type of an expression or a variable.
    pub fn ty<T: DeviceType>(&mut self, _: Probe<T>) {
        self.0.push(Slot::Type(T::seen()));
    }

    /// What an operator or an index resolves to.
    pub fn overload(&mut self, found: Option<fn() -> Function>) {
        self.0.push(Slot::Overload(found));
    }

    /// A literal or a constant.
    pub fn constant<T: Described>(&mut self, value: &T) {
        self.0.push(Slot::Constant(T::ty(), value.constant()));
    }

    /// A name in a pattern, which is a constant or a variable.
    pub fn name<T: Described, F: Fn() -> Constant + Copy>(&mut self, _: Probe<(T, F)>) {
        self.0.push(match size_of::<F>() {
            0 => Slot::Constant(T::ty(), conjure::<F>()()),
            _ => Slot::Type(T::ty()),
        });
    }

    fn path_call<R: DeviceType, F, W, D: Describer>(&mut self, evaluate: Option<fn() -> Constant>) {
        let names =
            Names { function: type_name::<F>(), twin: type_name::<W>(), result: type_name::<R>() };
        let (result, names) = (R::seen(), Some(names));
        self.0.push(Slot::Call(Call {
            result,
            describe: describe::<D>,
            names,
            evaluate,
            is_doubtful: false,
        }));
    }

    /// A call through a path.
    pub fn call<R: DeviceType, F, W, D: Describer>(&mut self, _: Probe<(R, F, W, D)>) {
        self.path_call::<R, F, W, D>(None);
    }

    /// The same, for a function that the host runs if it is a built-in one.
    pub fn constant_call<R: Described, F: Fn() -> R + Copy, W, D: Describer>(
        &mut self,
        _: Probe<(R, F, W, D)>,
    ) {
        self.path_call::<R, F, W, D>(Some(|| conjure::<F>()().constant()));
    }

    /// A method call.
    pub fn method<R: DeviceType, D: Describer, N: Naming>(&mut self, _: Probe<(R, D, N)>) {
        let is_doubtful = N::IS_CONCRETE && conjure::<D>().may_be_hidden();
        let (result, describe) = (R::seen(), describe::<D>);
        self.0.push(Slot::Call(Call {
            result,
            describe,
            names: None,
            evaluate: None,
            is_doubtful,
        }));
    }

    /// The function that these slots belong to.
    pub fn finish(&mut self, body: &'static Body) -> Function {
        Function::Rust(body, std::mem::take(&mut self.0).into())
    }
}

fn describe<D: Describer>() -> Function {
    conjure::<D>().describe()
}

/// Stands for a value in unreachable code.
pub fn unreached<T>() -> T {
    never()
}

/// Makes the code after it unreachable.
pub fn never() -> ! {
    unreachable!("a describing copy of a kernel never runs")
}

/// The type of one variable or label in the skeleton that checks a body's names. rustc quotes it if
/// a name refers to another than the macro took it to, which a different spelling settles.
pub struct GiveThisAnotherName<const NUMBER: usize>;

/// A value without bytes that stands for one instantiation of a function.
#[diagnostic::on_unimplemented(
    message = "device code can only call device functions",
    label = "this function is not marked `#[roc_device]`",
    note = "put `#[roc_device]` on its `impl`"
)]
pub trait Describer: Copy {
    /// That instantiation.
    fn describe(self) -> Function;

    /// Whether this is a trait's method, and nothing rules out an inherent one of its name.
    fn may_be_hidden(self) -> bool {
        false
    }
}

#[diagnostic::do_not_recommend]
impl<F: Fn() -> Function + Copy> Describer for F {
    fn describe(self) -> Function {
        self()
    }
}

/// A trait's generic method, and a function that says whether an inherent method may hide it.
#[derive(Clone, Copy)]
pub struct GenericMethod<D, H>(pub D, pub H);

#[diagnostic::do_not_recommend]
impl<D: Describer, H: Fn() -> bool + Copy> Describer for GenericMethod<D, H> {
    fn describe(self) -> Function {
        self.0.describe()
    }

    fn may_be_hidden(self) -> bool {
        self.1()
    }
}

/// The row of this number in the table of operations.
#[derive(Clone, Copy)]
pub struct Numeric<const ROW: usize>;

#[diagnostic::do_not_recommend]
impl<const ROW: usize> Describer for Numeric<ROW> {
    fn describe(self) -> Function {
        Function::BuiltIn(BuiltIn::Numeric(Operation::ALL[ROW]))
    }
}

/// A built-in without arguments, such as `T::zero()`.
#[derive(Clone, Copy)]
pub struct OnHost;

#[diagnostic::do_not_recommend]
impl Describer for OnHost {
    fn describe(self) -> Function {
        Function::BuiltIn(BuiltIn::OnHost)
    }
}

/// What an associated function of the number `T` gives, from which `T` can be inferred.
pub trait Yields<T> {}

impl<T> Yields<T> for T {}
impl<T> Yields<T> for Option<T> {}
impl<T, E> Yields<T> for Result<T, E> {}

/// Tells a primitive place from one of a generic type, which rustc assigns to in another order:
/// `(&Order::of(probe)).primitive()` is a `bool` for the first and `()` for the second.
pub struct Order<T>(PhantomData<T>);

impl<T> Order<T> {
    /// Takes the type of a place.
    pub fn of(_: Probe<T>) -> Self {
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

primitives!(bool i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize f32 f64);

impl<T> GenericOrder for &Order<T> {}

/// Names `!`, which stable Rust spells only as a return type.
pub trait Returns {
    /// The return type.
    type Output;
}

impl<T> Returns for fn() -> T {
    type Output = T;
}

/// A type that a probe can report: that of a value, or of a branch that never ends.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be used in device code",
    label = "not a device type",
    note = "a struct or an enum of your own needs `#[derive(DeviceStruct)]`",
    note = "devices have no heap, and so no `Vec`, `String` or `Box`; use a slice or a fixed array"
)]
pub trait DeviceType {
    /// The type as data.
    fn seen() -> Type;
}

#[diagnostic::do_not_recommend]
impl<T: Described> DeviceType for T {
    fn seen() -> Type {
        T::ty()
    }
}

#[diagnostic::do_not_recommend]
impl DeviceType for <fn() -> ! as Returns>::Output {
    fn seen() -> Type {
        <()>::ty()
    }
}
