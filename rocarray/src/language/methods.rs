//! The describing twins of the built-in methods. They have the form of a user's.
#![allow(missing_docs, reason = "each item is the twin of the method or trait that it names")]

use std::ops::{Range, RangeFrom, RangeInclusive, RangeTo, RangeToInclusive};

use half::{bf16, f16};
use num_complex::Complex;
use num_traits::{AsPrimitive, Float, One, PrimInt, Signed, ToPrimitive, Zero};

use super::intrinsics::{View, ViewMut};
use super::lookup::{ByMut, ByRef, ByValue, Certain, Forwarded, Found, Imported, OfSlice, Subject};
use super::probe::{Describer, Numeric, never};
use super::tree::{BuiltIn, Function, SliceMethod, ViewMethod};
// Every number has some `TryInto`, and lowering checks which.
use crate::base::element::Library as TryInto;
use crate::base::element::{Described, DeviceValue, Leaves, Referent};

/// A number or `bool` in one of a set of the table's classes, which has a bit for each.
pub trait Among<const CLASSES: usize>: Leaves + Copy {
    /// How its methods take `self`, of those that `Complex` borrows it for.
    type UnlessComplex;
}

rocarray_macros::number_twins!(describe);

macro_rules! twins {
    ($([$($generics:tt)*] $subject:ty { $($name:ident: $position:ty => $built_in:expr,)* })*) => {$(
        impl<$($generics)*> Subject<$subject> {$(
            pub fn $name<A, R>(self, _: A, _: R) -> Found<impl Describer, $position, Certain> {
                Found::new(|| Function::BuiltIn($built_in.into()))
            }
        )*}
    )*};
}

/// A range with a bound.
pub trait Bounded {}

impl<T> Bounded for Range<T> {}
impl<T> Bounded for RangeInclusive<T> {}
impl<T> Bounded for RangeFrom<T> {}
impl<T> Bounded for RangeTo<T> {}
impl<T> Bounded for RangeToInclusive<T> {}

macro_rules! slices_and_views {
    ($([$($slice:tt)*] $elements:ty),*; $([$($view:tt)*] $strided:ty),*) => {twins! {
        $([$($slice)*] $elements {
            __roc_find_len: OfSlice<ByRef> => SliceMethod::Len,
            __roc_find_is_empty: OfSlice<ByRef> => SliceMethod::IsEmpty,
            __roc_find_get: OfSlice<ByRef> => SliceMethod::Get,
            __roc_find_get_mut: OfSlice<ByMut> => SliceMethod::GetMut,
            __roc_find_get_unchecked: OfSlice<ByRef> => SliceMethod::GetUnchecked,
            __roc_find_get_unchecked_mut: OfSlice<ByMut> => SliceMethod::GetUncheckedMut,
            __roc_find_swap: OfSlice<ByMut> => SliceMethod::Swap,
            __roc_find_fill: OfSlice<ByMut> => SliceMethod::Fill,
            __roc_find_split_at: OfSlice<ByRef> => SliceMethod::SplitAt,
            __roc_find_split_at_mut: OfSlice<ByMut> => SliceMethod::SplitAtMut,
            __roc_find_iter: OfSlice<ByRef> => SliceMethod::Iter,
            __roc_find_iter_mut: OfSlice<ByMut> => SliceMethod::IterMut,
        })*
        $([$($view)*] $strided {
            __roc_find_shape: ByRef => ViewMethod::Shape,
            __roc_find_len: ByRef => ViewMethod::Len,
            __roc_find_is_empty: ByRef => ViewMethod::IsEmpty,
        })*
    }};
}

slices_and_views! {
    [T] [T], [T, const N: usize] [T; N];
    [T, const N: usize] View<'_, T, N>, [T, const N: usize] ViewMut<'_, T, N>
}

twins! {
    [T, const N: usize] [T; N] {
        __roc_find_as_slice: ByRef => SliceMethod::AsSlice,
        __roc_find_as_mut_slice: ByMut => SliceMethod::AsMutSlice,
        __roc_find_map: ByValue => SliceMethod::Map,
    }
    [T] Option<T> {
        __roc_find_is_none: ByRef => BuiltIn::Is(0),
        __roc_find_is_some: ByRef => BuiltIn::Is(1),
        __roc_find_unwrap: ByValue => BuiltIn::Unwrap,
        __roc_find_expect: ByValue => BuiltIn::Unwrap,
    }
    [T, E] Result<T, E> {
        __roc_find_is_ok: ByRef => BuiltIn::Is(0),
        __roc_find_is_err: ByRef => BuiltIn::Is(1),
        __roc_find_unwrap: ByValue => BuiltIn::Unwrap,
        __roc_find_expect: ByValue => BuiltIn::Unwrap,
    }
    [B: Bounded] B {
        __roc_find_contains: ByRef => BuiltIn::RangeContains,
    }
}

/// Describes `Clone::clone`.
#[derive(Clone, Copy)]
pub struct Cloning;

#[diagnostic::do_not_recommend]
impl Describer for Cloning {
    fn describe(self) -> Function {
        Function::BuiltIn(BuiltIn::Clone)
    }
}

pub trait ThroughClone {
    fn __roc_find_clone<R>(&self, _: (), _: R) -> Found<Cloning, ByRef, Certain> {
        never()
    }
}

impl<T: Described + Referent + Clone> ThroughClone for T {}

/// Describes `Ord::max` if `IS_MAX`, and else `Ord::min`.
#[derive(Clone, Copy)]
pub struct Extreme<const IS_MAX: bool>;

impl<const IS_MAX: bool> Describer for Extreme<IS_MAX> {
    fn describe(self) -> Function {
        Function::BuiltIn(BuiltIn::Extreme(IS_MAX))
    }
}

/// Describes `cmp` if `IS_TOTAL`, and else `partial_cmp`.
#[derive(Clone, Copy)]
pub struct Comparing<const IS_TOTAL: bool>;

#[diagnostic::do_not_recommend]
impl<const IS_TOTAL: bool> Describer for Comparing<IS_TOTAL> {
    fn describe(self) -> Function {
        Function::BuiltIn(BuiltIn::Order(IS_TOTAL))
    }
}

pub trait ThroughOrder {
    fn __roc_find_cmp<A, R>(
        &self,
        _: A,
        _: R,
    ) -> Found<Comparing<true>, Forwarded<ByRef>, Certain> {
        never()
    }

    fn __roc_find_partial_cmp<A, R>(
        &self,
        _: A,
        _: R,
    ) -> Found<Comparing<false>, Forwarded<ByRef>, Certain> {
        never()
    }
}

impl<T: Described + Referent + PartialOrd> ThroughOrder for T {}
