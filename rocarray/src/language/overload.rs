//! Finds the user's `impl` of an operator or an index, where a body's types say which it is.
//!
//! Method lookup tries the candidates in order, and takes the first whose bounds may hold: operands that
//! are numbers, then an overload, then two known types without one, which is an error. What is left is
//! generic code, which searches the [tables](crate::base::element::Operators) of its operands.

use std::marker::PhantomData;
use std::slice::SliceIndex;

use half::{bf16, f16};
use num_complex::Complex;

use super::intrinsics::{View, ViewMut};
use super::lookup::{Concrete, Subject};
use super::probe::{Describer, Probe};
use super::tree::Function;
use crate::base::element::Kind;

/// What describes the user's `impl`, if there is one.
pub type Overloading = Option<fn() -> Function>;

/// The describing twin of a user's `impl` of the standard trait `KIND`. `L` and `R` are the types of its
/// method's parameters, or `()`. `Key` tells apart the `impl`s that differ only in their result.
pub trait Describes<const KIND: usize, L, R, Key = ()> {
    /// The method, for a GPU.
    fn describer() -> impl Describer;

    /// What that describes.
    fn roc_device_description() -> Function {
        Self::describer().describe()
    }
}

/// An operand that needs no overload: a number, a reference to one, or the `()` of a unary operator.
pub trait Number {}

macro_rules! numbers {
    ($($t:ty)*) => {$(impl Number for $t {})*};
}

numbers!(() bool i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize f16 bf16 f32 f64);

impl<T> Number for Complex<T> {}
impl<T: Number> Number for &T {}

/// The operands of the operator whose trait is `KIND`. If it `ASSIGNS`, it takes `&mut L`.
pub struct Operands<const KIND: usize, const ASSIGNS: bool, L, R>(PhantomData<(L, R)>);

impl<const KIND: usize, const ASSIGNS: bool, L, R> Operands<KIND, ASSIGNS, L, R> {
    /// Takes the types.
    #[inline(always)]
    pub fn of(_: Probe<L>, _: Probe<R>) -> Self {
        Self(PhantomData)
    }
}

impl<const KIND: usize, const ASSIGNS: bool, L: Number, R: Number> Operands<KIND, ASSIGNS, L, R> {
    /// Numbers have none.
    pub fn device_operator(self) -> Overloading {
        None
    }
}

/// Operands with an overload.
pub trait Overloaded {
    /// That overload.
    fn device_operator(self) -> Overloading;
}

impl<const KIND: usize, L: Describes<KIND, L, R>, R> Overloaded for Operands<KIND, false, L, R> {
    fn device_operator(self) -> Overloading {
        Some(L::roc_device_description)
    }
}

impl<'a, const KIND: usize, L: Describes<KIND, &'a mut L, R> + 'a, R> Overloaded
    for Operands<KIND, true, L, R>
{
    fn device_operator(self) -> Overloading {
        Some(L::roc_device_description)
    }
}

/// Nothing implements this: it exists for its message.
#[diagnostic::on_unimplemented(
    message = "device code cannot apply this operator to `{Self}` and `{R}`",
    label = "its `impl` is not marked `#[roc_device]`",
    note = "put `#[roc_device]` on the `impl` of the operator"
)]
pub trait HasDeviceOperator<R> {}

/// Operands of known types without an overload.
pub trait Lacking<L, R> {
    /// Calling this is an error.
    fn device_operator(&self) -> Overloading
    where
        L: HasDeviceOperator<R>,
    {
        None
    }
}

impl<const KIND: usize, const ASSIGNS: bool, L: Concrete, R: Concrete> Lacking<L, R>
    for Operands<KIND, ASSIGNS, L, R>
{
}

/// Any other operands.
pub trait Generic {
    /// Lowering searches their tables.
    fn device_operator(&mut self) -> Overloading {
        None
    }
}

impl<const KIND: usize, const ASSIGNS: bool, L, R> Generic for Operands<KIND, ASSIGNS, L, R> {}

/// Marks what is the user's, and so keeps an `impl` for those apart from one for built-in types.
pub struct Own;

/// What device code can index with `I`. `Whose` is [`Own`] or `()`.
#[diagnostic::on_unimplemented(
    message = "device code cannot index `{Self}` with `{I}`",
    label = "no array, slice or view, and no `impl Index` that is marked `#[roc_device]`",
    note = "put `#[roc_device]` on the `impl` of `Index`, and of `IndexMut` to write"
)]
pub trait Indexed<'a, Whose, I, const MUTABLE: bool> {
    /// The overload.
    const FOUND: Overloading = None;
}

impl<T, I: SliceIndex<[T]>, const MUTABLE: bool> Indexed<'_, (), I, MUTABLE> for [T] {}
impl<T, I: SliceIndex<[T]>, const N: usize, const MUTABLE: bool> Indexed<'_, (), I, MUTABLE>
    for [T; N]
{
}
impl<T, const N: usize, const MUTABLE: bool> Indexed<'_, (), [usize; N], MUTABLE>
    for View<'_, T, N>
{
}
impl<T, const N: usize, const MUTABLE: bool> Indexed<'_, (), [usize; N], MUTABLE>
    for ViewMut<'_, T, N>
{
}

#[diagnostic::do_not_recommend]
impl<'a, T: Describes<{ Kind::Index as usize }, &'a T, I> + 'a, I> Indexed<'a, Own, I, false>
    for T
{
    const FOUND: Overloading = Some(T::roc_device_description);
}

#[diagnostic::do_not_recommend]
impl<'a, T: Describes<{ Kind::IndexMut as usize }, &'a mut T, I> + 'a, I> Indexed<'a, Own, I, true>
    for T
{
    const FOUND: Overloading = Some(T::roc_device_description);
}

/// The overload of an indexing expression.
pub fn indexing<'a, Whose, T: Indexed<'a, Whose, I, MUTABLE> + ?Sized, I, const MUTABLE: bool>(
    _: Probe<Subject<T>>,
    _: Probe<I>,
) -> Overloading {
    T::FOUND
}
