//! Finds the describing twin of a method, and the receivers that prove it to be the right one.
//!
//! The twin is looked up on a [`Subject`]. rustc tries the subject's own methods, which are the twins
//! of built-in inherent methods; then those of the receiver's type, which are the user's; then the
//! twins of the number traits. `describe/lookup.rs` of the macros says what is proved afterwards.
//! None of this code runs.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use super::probe::{Probe, never};
use crate::base::element::Referent;

/// Stands for a method's receiver, once references are peeled off.
pub struct Subject<T: ?Sized>(PhantomData<T>);

impl<T: ?Sized> Deref for Subject<T> {
    type Target = T;

    fn deref(&self) -> &T {
        never()
    }
}

impl<T: ?Sized> DerefMut for Subject<T> {
    fn deref_mut(&mut self) -> &mut T {
        never()
    }
}

/// Gives the subject of a receiver. Method lookup follows the references.
pub trait Receiver {
    /// The subject.
    fn as_roc_device_receiver(&self) -> Subject<Self> {
        never()
    }
}

impl<T: Referent + ?Sized> Receiver for T {}

/// A type that can have inherent methods. No bound implies this, so no type parameter has it.
pub trait Concrete {}

/// Whether a receiver's type is known where its method is called.
pub trait Naming {
    /// That it is no type parameter.
    const IS_CONCRETE: bool;
}

impl Naming for bool {
    const IS_CONCRETE: bool = true;
}

impl Naming for () {
    const IS_CONCRETE: bool = false;
}

impl<T: Concrete + ?Sized> Subject<T> {
    /// Only its type matters, as a [`Naming`]. Other subjects get [`Unnamed::__roc_naming`].
    pub fn __roc_naming(&self) -> bool {
        never()
    }
}

/// The subject of a type parameter.
pub trait Unnamed {
    /// Only its type matters, as a [`Naming`].
    fn __roc_naming(&self) {}
}

impl<T: ?Sized> Unnamed for Subject<T> {}

impl Concrete for () {}
impl<T> Concrete for Option<T> {}
impl<T, const N: usize> Concrete for [T; N] {}
impl<T: crate::base::element::Library> Concrete for T {}

/// What a method's twin gives: its describer `D`, its [`Position`] and its [`Origin`].
pub struct Found<D, P, O>(PhantomData<(D, P, O)>);

impl<D, P, O> Found<D, P, O> {
    /// Takes the type of a describer.
    pub fn new(_: D) -> Self {
        Self(PhantomData)
    }

    /// Passes itself on. What stands in for a [missing](super::missing) twin does not.
    pub fn in_device_code(self) -> Self {
        self
    }

    /// Sees the method's result, and whether the receiver's type is generic.
    pub fn see<R, N>(self, _: Probe<(R, D, N)>, result: R, _: N) -> R {
        result
    }
}

/// A method with `self`.
pub struct ByValue;
/// A method with `&self`.
pub struct ByRef;
/// A method with `&mut self`.
pub struct ByMut;
/// A method of slices with such a `self`. An array reaches it only after all of its own.
pub struct OfSlice<M>(M);

/// A method with such a `self`, whose trait references implement by passing the call on. So it makes no
/// difference at which of them rustc finds it.
pub struct Forwarded<M>(M);

/// Chooses between two types by how a method takes `self`.
pub trait Mode {
    /// `Yes` for [`ByRef`].
    type IfRef<Yes, No>;
    /// `Yes` for [`ByMut`].
    type IfMut<Yes, No>;
    /// `Yes` for [`Forwarded`].
    type IfForwarded<Yes, No>;
}

macro_rules! modes {
    ($($mode:ty: $if_ref:ident, $if_mut:ident, $if_forwarded:ident;)*) => {$(
        impl Mode for $mode {
            type IfRef<Yes, No> = $if_ref;
            type IfMut<Yes, No> = $if_mut;
            type IfForwarded<Yes, No> = $if_forwarded;
        }
    )*};
}

modes! {
    ByValue: No, No, No;
    ByRef: Yes, No, No;
    ByMut: No, Yes, No;
    Forwarded<()>: Yes, Yes, Yes;
}

/// Where a method of `T` comes in the list of types that rustc tries, after any references.
pub trait Position<'a, T: ?Sized + 'a> {
    /// Which reference to `T`, if any, the method takes as it is.
    type Takes: Mode;
    /// The type of its `self`.
    type Own;
    /// `T` if that is tried before the method, and else `Skip`.
    type Value<Skip>;
    /// The same for `&T`.
    type Shared<Skip>;
    /// The same for `&mut T`.
    type Mutable<Skip>;
    /// The same for a shared slice.
    type Slice<Skip>;
}

macro_rules! positions {
    ($([$($generics:tt)*] $position:ty, $t:ty: $takes:ty, $own:ty; $a:ty, $b:ty, $c:ty, $d:ty;)*) => {$(
        impl<'a, T: 'a, $($generics)*> Position<'a, $t> for $position {
            type Takes = $takes;
            type Own = $own;
            type Value<Skip> = $a;
            type Shared<Skip> = $b;
            type Mutable<Skip> = $c;
            type Slice<Skip> = $d;
        }
    )*};
}

positions! {
    [] ByValue, T: ByValue, T; Skip, Skip, Skip, Skip;
    [] ByRef, T: ByRef, &'a T; T, Skip, Skip, Skip;
    [] ByMut, T: ByMut, &'a mut T; T, &'a T, Skip, Skip;
    [] Forwarded<ByValue>, T: Forwarded<()>, T; Skip, Skip, Skip, Skip;
    [] Forwarded<ByRef>, T: Forwarded<()>, &'a T; T, Skip, Skip, Skip;
    [] Forwarded<ByMut>, T: Forwarded<()>, &'a mut T; T, &'a T, Skip, Skip;
    [] OfSlice<ByRef>, [T]: ByRef, (); Skip, Skip, Skip, Skip;
    [] OfSlice<ByMut>, [T]: ByMut, (); Skip, Skip, Skip, &'a [T];
    [const N: usize] OfSlice<ByRef>, [T; N]: ByValue, (); [T; N], &'a [T; N], &'a mut [T; N], Skip;
    [const N: usize] OfSlice<ByMut>, [T; N]: ByValue, (); [T; N], &'a [T; N], &'a mut [T; N], &'a [T];
}

/// The references by which a receiver leads to `T`, as far as rustc tries them for a method that
/// takes `M`.
#[diagnostic::on_unimplemented(
    message = "device code calls methods through at most two references",
    label = "dereference this receiver with `*`"
)]
pub trait References<T: ?Sized, M> {
    /// The receiver's type if it is a reference that the method does not take, and else `Skip`.
    type Outer<Skip>;
    /// The same for what it refers to.
    type Inner<Skip>;
    /// `Later` if rustc gets past the references, and else `Skip`.
    type Then<Later, Skip>;
}

impl<T: ?Sized, M> References<T, M> for T {
    type Outer<Skip> = Skip;
    type Inner<Skip> = Skip;
    type Then<Later, Skip> = Later;
}

macro_rules! references {
    ($($reference:ty: $choice:ident;)*) => {$(
        impl<'a, T: ?Sized, M: Mode> References<T, M> for $reference {
            type Outer<Skip> = M::$choice<Skip, Self>;
            type Inner<Skip> = Skip;
            type Then<Later, Skip> = M::$choice<Skip, Later>;
        }
        references!(@outer &$reference, $reference, $choice);
        references!(@outer &mut $reference, $reference, $choice);
    )*};
    (@outer $outer:ty, $inner:ty, $choice:ident) => {
        impl<'a, T: ?Sized, M: Mode> References<T, M> for $outer {
            type Outer<Skip> = M::IfForwarded<Skip, Self>;
            type Inner<Skip> = M::$choice<Skip, $inner>;
            type Then<Later, Skip> = M::$choice<Skip, Later>;
        }
    };
}

references! {
    &'a T: IfRef;
    &'a mut T: IfMut;
}

/// What could take a method's place at its own type in the list.
pub trait Origin {
    /// `Own` for a device trait's method, which must accept the [`Marker`]; else `Skip`.
    type Marked<Own, Skip>;
    /// `Own` for a method of num-traits, which must be found with its trait in scope; else `Skip`.
    type Imported<Own, Skip>;
}

macro_rules! origins {
    ($($(#[$doc:meta])* $origin:ident: $marked:ident, $imported:ident;)*) => {$(
        $(#[$doc])*
        pub struct $origin;

        impl Origin for $origin {
            type Marked<Own, Skip> = $marked;
            type Imported<Own, Skip> = $imported;
        }
    )*};
}

origins! {
    /// Nothing that a probe must rule out: the method is inherent, or its trait is in the prelude.
    Certain: Skip, Skip;
    /// An inherent method without `#[roc_device]`.
    Marked: Own, Skip;
    /// A method of another trait, while that of num-traits is not in scope.
    Imported: Skip, Own;
}

/// The one value of the generic parameter that a device trait's methods get.
pub struct Marker;

/// Lets rustc infer [`Marker`], as the only type that it is implemented for.
pub trait Infers<M> {}

impl Infers<Marker> for () {}

/// One method call, with the receiver's type `R`, which leads to `T`.
pub struct Lookup<'a, R: ?Sized, T: ?Sized, P, O>(PhantomData<(&'a R, &'a T, P, O)>);

impl<'a, R, T: ?Sized, P: Position<'a, T>, O: Origin> Lookup<'a, R, T, P, O>
where
    R: References<T, P::Takes> + ?Sized,
{
    /// Takes the types.
    pub fn new<D>(_: &R, _: &Subject<T>, _: &Found<D, P, O>) -> Self {
        never()
    }

    /// Two references and four further types, which rustc tries before the method's own.
    #[allow(clippy::type_complexity, reason = "the macros take the tuple apart by position")]
    pub fn earlier<S>(
        &self,
    ) -> (
        R::Outer<S>,
        R::Inner<S>,
        R::Then<P::Value<S>, S>,
        R::Then<P::Shared<S>, S>,
        R::Then<P::Mutable<S>, S>,
        R::Then<P::Slice<S>, S>,
    ) {
        never()
    }

    /// See [`Origin::Marked`].
    pub fn marked<S>(&self) -> O::Marked<P::Own, S> {
        never()
    }

    /// See [`Origin::Imported`].
    pub fn imported<S>(&self) -> O::Imported<P::Own, S> {
        never()
    }
}

/// What two methods of a guard trait give.
#[diagnostic::on_unimplemented(
    message = "Rust calls another method of this name than the one that device code would run",
    label = "a trait in scope, or an `impl` without `#[roc_device]`, has this name too",
    note = "rename that method, or call the one that you mean by its path, as in `Trait::method(x)`"
)]
pub trait Unhidden {}

#[diagnostic::do_not_recommend]
impl Unhidden for (PhantomData<fn() -> !>, PhantomData<fn() -> !>) {}

/// Compiles if method lookup chose the guard trait both times.
pub fn unhidden<T: Unhidden>(_: T) {}

/// Whether this function is an inherent item of its type, and not a trait's.
pub fn is_inherent<F>(_: &F) -> bool {
    !std::any::type_name::<F>().starts_with('<')
}
