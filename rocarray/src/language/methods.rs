//! The describing twins of the built-in methods. They have the form of a user's.
#![allow(missing_docs, reason = "each item is the twin of the method or trait that it names")]

use std::iter::{Cloned, Copied, Enumerate, Rev, Skip, StepBy, Take, Zip};
use std::ops::{Range, RangeFrom, RangeInclusive, RangeTo, RangeToInclusive};
use std::{array, slice};

use half::{bf16, f16};
use num_complex::Complex;
use num_traits::{AsPrimitive, Float, One, PrimInt, Signed, ToPrimitive, Zero};

use super::intrinsics::{View, ViewMut};
use super::lookup::{ByMut, ByRef, ByValue, Certain, Found, Imported, OfSlice, Subject};
use super::probe::{Describer, Numeric, Returned, never};
use super::tree::{Adapter, BuiltIn, Function, OptionMethod, SliceMethod, ViewMethod};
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

/// An iterator that device code can loop over.
pub trait Counted {}

/// A range with a bound.
pub trait Bounded {}

macro_rules! marked {
    ($($marker:ident: $([$($generics:tt)*] $ty:ty),*;)*) => {$($(
        impl<$($generics)*> $marker for $ty {}
    )*)*};
}

marked! {
    Bounded: [T] Range<T>, [T] RangeInclusive<T>, [T] RangeFrom<T>, [T] RangeTo<T>, [T] RangeToInclusive<T>;
    Counted: [T] Range<T>, [T] RangeInclusive<T>, [T] RangeFrom<T>;
}

macro_rules! iterators {
    ($([$($generics:tt)*] $ty:ty),*) => {
        marked! {
            Counted: $([$($generics)*] $ty),*;
            Returned: $([$($generics)*] $ty),*;
        }
    };
}

iterators! {
    [T] slice::Iter<'_, T>, [T] slice::IterMut<'_, T>, [T, const N: usize] array::IntoIter<T, N>,
    [I] Enumerate<I>, [I, J] Zip<I, J>, [I] Rev<I>, [I] StepBy<I>, [I] Take<I>, [I] Skip<I>,
    [I] Copied<I>, [I] Cloned<I>
}

macro_rules! slices_and_views {
    ($([$($slice:tt)*] $elements:ty),*; $([$($view:tt)*] $strided:ty),*) => {twins! {
        $([$($slice)*] $elements {
            __roc_find_len: OfSlice<ByRef> => SliceMethod::Len,
            __roc_find_is_empty: OfSlice<ByRef> => SliceMethod::IsEmpty,
            __roc_find_get: OfSlice<ByRef> => SliceMethod::Get,
            __roc_find_get_mut: OfSlice<ByMut> => SliceMethod::GetMut,
            __roc_find_get_unchecked: OfSlice<ByRef> => SliceMethod::GetUnchecked,
            __roc_find_get_unchecked_mut: OfSlice<ByMut> => SliceMethod::GetUncheckedMut,
            __roc_find_first: OfSlice<ByRef> => SliceMethod::First,
            __roc_find_last: OfSlice<ByRef> => SliceMethod::Last,
            __roc_find_swap: OfSlice<ByMut> => SliceMethod::Swap,
            __roc_find_fill: OfSlice<ByMut> => SliceMethod::Fill,
            __roc_find_split_at: OfSlice<ByRef> => SliceMethod::SplitAt,
            __roc_find_split_at_mut: OfSlice<ByMut> => SliceMethod::SplitAtMut,
            __roc_find_contains: OfSlice<ByRef> => SliceMethod::Contains,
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
        __roc_find_is_some: ByRef => OptionMethod::IsSome,
        __roc_find_is_none: ByRef => OptionMethod::IsNone,
        __roc_find_unwrap: ByValue => OptionMethod::Unwrap,
        __roc_find_expect: ByValue => OptionMethod::Unwrap,
        __roc_find_unwrap_or: ByValue => OptionMethod::UnwrapOr,
        __roc_find_unwrap_or_else: ByValue => OptionMethod::UnwrapOrElse,
        __roc_find_or: ByValue => OptionMethod::Or,
        __roc_find_map: ByValue => OptionMethod::Map,
        __roc_find_map_or: ByValue => OptionMethod::MapOr,
        __roc_find_and_then: ByValue => OptionMethod::AndThen,
    }
    [T] Option<&T> {
        __roc_find_copied: ByValue => OptionMethod::Copied,
        __roc_find_cloned: ByValue => OptionMethod::Copied,
    }
    [T] Option<&mut T> {
        __roc_find_copied: ByValue => OptionMethod::Copied,
        __roc_find_cloned: ByValue => OptionMethod::Copied,
    }
    [I: Counted] I {
        __roc_find_enumerate: ByValue => Adapter::Enumerate,
        __roc_find_zip: ByValue => Adapter::Zip,
        __roc_find_rev: ByValue => Adapter::Rev,
        __roc_find_step_by: ByValue => Adapter::StepBy,
        __roc_find_take: ByValue => Adapter::Take,
        __roc_find_skip: ByValue => Adapter::Skip,
        __roc_find_copied: ByValue => Adapter::Copied,
        __roc_find_cloned: ByValue => Adapter::Copied,
    }
    [B: Bounded] B {
        __roc_find_contains: ByRef => BuiltIn::RangeContains,
    }
}

/// Describes `Clone::clone`.
#[derive(Clone, Copy)]
pub struct Cloning;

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
