//! The functions of `core` that are written once, in the kernel language, for every back end.
//!
//! A call of the original finds the twins of these, as it finds those of a user's function. Their bounds
//! are only what their bodies need, since rustc has checked the call against the original's.

mod iterator;
mod option;
mod slice;
mod small;

pub mod functions;

use rocarray_macros::core_functions;

use super::probe::never;

/// Methods that only the library calls. Its describing copies make each call as it is written, so these
/// must exist, though they never run.
trait Helpers {
    /// `map` with a function that has no effects, so that it need not run for items that are skipped.
    fn roc_project<B, F: FnMut(Self::Item) -> B>(self, _: F) -> std::iter::Map<Self, F>
    where
        Self: Iterator + Sized,
    {
        never()
    }

    fn roc_best(self, _: impl FnMut(&Self::Item, &Self::Item) -> bool) -> Option<Self::Item>
    where
        Self: Iterator + Sized,
    {
        never()
    }
}

impl<I: Iterator> Helpers for I {}

/// The same for slices.
trait SliceHelpers<T> {
    fn roc_insertion_sort(&mut self, _: impl FnMut(&T, &T) -> bool) {}
    fn roc_sort(&mut self, _: impl FnMut(&T, &T) -> bool) {}
}

impl<T> SliceHelpers<T> for [T] {}
