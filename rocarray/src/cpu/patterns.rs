//! Lets patterns look through handles, as they look through references.

use std::marker::PhantomData;
use std::ptr;

use super::context::{Cx, Outcome};
use super::mem::{Mem, load};
use crate::base::element::{Leaves, Referent, for_tuples};

/// Something that a tuple, array or `Option` pattern can match.
pub trait Open {
    /// The value itself, or for a handle the same shape filled with handles.
    type Parts;

    /// See [`open`].
    fn open(self) -> Self::Parts;
}

/// What to match one level of a pattern against.
#[inline(always)]
pub fn open<T: Open>(value: T) -> T::Parts {
    value.open()
}

impl<T: Referent> Open for T {
    type Parts = T;

    #[inline(always)]
    fn open(self) -> T {
        self
    }
}

impl<'a, T: ?Sized, A, B> Open for &Mem<&'a Mem<T, B>, A>
where
    &'a Mem<T, B>: Open,
{
    type Parts = <&'a Mem<T, B> as Open>::Parts;

    #[inline]
    fn open(self) -> Self::Parts {
        // SAFETY: only a work-item's own variables hold references.
        unsafe { Mem::get(self) }.open()
    }
}

impl<'a, T, A> Open for &'a Mem<[T], A> {
    type Parts = &'a [Mem<T, A>];

    #[inline]
    fn open(self) -> Self::Parts {
        self.cells()
    }
}

impl<'a, T, A, const N: usize> Open for &'a Mem<[T; N], A> {
    type Parts = &'a [Mem<T, A>; N];

    #[inline]
    fn open(self) -> Self::Parts {
        // SAFETY: a cell of an array and an array of cells have one layout and one meaning.
        unsafe { &*ptr::from_ref(self).cast() }
    }
}

impl<'a, T, A> Open for &'a Mem<Option<T>, A> {
    type Parts = Option<&'a Mem<T, A>>;

    #[inline]
    fn open(self) -> Self::Parts {
        // SAFETY: no other thread writes an `Option`, so a brief borrow is fine. The unmodified body
        // proves that it keeps its payload while the result lives.
        unsafe { Some(Mem::payload(self, (*Mem::as_ptr(self)).as_ref()?)) }
    }
}

macro_rules! tuples {
    ($(($($t:ident $i:tt),*))*) => {$(
        impl<'a, Access, $($t),*> Open for &'a Mem<($($t,)*), Access> {
            type Parts = ($(&'a Mem<$t, Access>,)*);

            #[inline]
            fn open(self) -> Self::Parts {
                // SAFETY: each pointer is to a field of the value.
                unsafe { ($(Mem::project(self, &raw const (*Mem::as_ptr(self)).$i),)*) }
            }
        }
    )*};
}

for_tuples!(tuples);

/// What `rest @ ..` matches among `Open::Parts`.
#[diagnostic::on_unimplemented(
    message = "device code cannot borrow the rest of an array",
    note = "match the array's value, or a slice of it such as `&x[..]`"
)]
pub trait Rest {
    /// What the variable holds.
    type Whole;

    /// That value.
    fn whole(self) -> Self::Whole;
}

impl<T, const N: usize> Rest for [T; N] {
    type Whole = Self;

    #[inline(always)]
    fn whole(self) -> Self {
        self
    }
}

impl<'a, T, A> Rest for &'a [Mem<T, A>] {
    type Whole = &'a Mem<[T], A>;

    #[inline(always)]
    fn whole(self) -> Self::Whole {
        Mem::from_cells(self)
    }
}

/// A struct, or a reference to one, under a struct pattern.
pub trait Whole<'a, F, A> {
    /// What the pattern binds for a field: its value, or for a reference its handle.
    type Part;

    /// Converts the field's handle.
    fn part(&self, field: &'a Mem<F, A>) -> Self::Part;
}

impl<S: Referent, F: Leaves, A> Whole<'_, F, A> for S {
    type Part = F;

    #[inline(always)]
    fn part(&self, field: &Mem<F, A>) -> F {
        Mem::snapshot(field)
    }
}

impl<'a, S, F: 'a, A: 'a, B> Whole<'a, F, A> for &Mem<S, B> {
    type Part = &'a Mem<F, A>;

    #[inline(always)]
    fn part(&self, field: &'a Mem<F, A>) -> Self::Part {
        field
    }
}

/// The type of what a pattern is matched against. Method lookup takes one that is still unknown for a
/// value, as Rust does. None of this runs.
pub struct Matched<T>(PhantomData<T>);

impl<T> Matched<T> {
    /// Takes the type.
    pub fn of(_: T) -> Self {
        Self(PhantomData)
    }
}

impl<T: Referent> Matched<T> {
    /// A value of that type.
    pub fn value(self) -> T {
        crate::language::probe::never()
    }
}

/// A [`Matched`] handle, or what such handles lead to.
pub trait Peeled: Sized {
    /// The type at their end.
    type Target;

    /// A value of that type.
    fn value(self) -> Self::Target {
        crate::language::probe::never()
    }
}

impl<T: Referent> Peeled for Matched<T> {
    type Target = T;
}

impl<T, A> Peeled for Matched<&Mem<T, A>>
where
    Matched<T>: Peeled,
{
    type Target = <Matched<T> as Peeled>::Target;
}

/// Learns whether a bare name in a pattern is a constant. Matching a constant gives `T` its type, but
/// a variable leaves `T` open, so that method lookup chooses `Variable` for it.
pub struct Name<T>(PhantomData<T>);

/// A [`Name`] that binds.
pub struct Variable;

impl<T> Name<T> {
    /// A name whose kind is yet to be inferred.
    pub const NEW: Self = Self(PhantomData);

    /// Stands for a value in unreachable code.
    pub fn value(&self) -> T {
        crate::language::probe::never()
    }
}

impl Name<Variable> {
    /// The name is a variable.
    #[inline(always)]
    pub fn kind(self) -> Variable {
        Variable
    }
}

impl Variable {
    /// What to bind the variable to.
    #[inline(always)]
    pub fn take<S>(self, subject: S, _: impl Cx) -> S {
        subject
    }
}

/// A [`Name`] that compares.
pub trait NamesConstant<T>: Sized {
    /// The name is a constant.
    #[inline(always)]
    fn kind(self) -> Self {
        self
    }

    /// What to compare the constant with.
    #[inline(always)]
    fn take(self, subject: impl Referred<T>, cx: impl Cx) -> T {
        subject.referred(cx)
    }
}

impl<T> NamesConstant<T> for Name<T> {}

/// A `T`, or handles that lead to one.
pub trait Referred<T> {
    /// That `T`.
    fn referred(self, cx: impl Cx) -> T;
}

impl<T: Referent> Referred<T> for T {
    #[inline(always)]
    fn referred(self, _: impl Cx) -> T {
        self
    }
}

impl<T, S: Leaves + Referred<T>, A> Referred<T> for &Mem<S, A> {
    #[inline(always)]
    fn referred(self, cx: impl Cx) -> T {
        load(self, cx).referred(cx)
    }
}

/// Ends a work-item for which no arm of a `match` applied. Each arm reads memory anew.
#[inline]
pub fn unmatched<T>(cx: impl Cx) -> Outcome<T> {
    Err(cx.item().fault_with("data race: a value changed while it was being matched"))
}
