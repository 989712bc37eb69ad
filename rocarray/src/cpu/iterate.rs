//! What `for` loops over, and the adapters of iterators.
#![allow(missing_docs, reason = "each method is the standard one of its name")]

use std::iter::{self, Enumerate, Map, Rev, Skip, StepBy, Take, Zip};
use std::ops::{Range, RangeFrom, RangeInclusive};
use std::{array, slice};

use super::context::{Cx, Outcome};
use super::impls::cloned;
use super::mem::{Access, Mem, load};
use super::methods::Value;
use crate::base::element::{Leaves, Referent};
use crate::language::reason;

/// Something that device code can loop over.
#[diagnostic::on_unimplemented(
    message = "device code cannot loop over `{Self}`",
    note = "`for` takes ranges, arrays and slices, and their `iter`, `enumerate`, `zip` and so on"
)]
pub trait Iterable {
    /// The iterator.
    type Items: Iterator;

    /// See [`iterate`].
    fn items(self) -> Self::Items;
}

/// `into_iter`.
#[inline(always)]
pub fn iterate<I: Iterable>(source: I) -> I::Items {
    source.items()
}

macro_rules! iterators {
    ($([$($generics:tt)*] $ty:ty),*) => {$(
        impl<$($generics)*> Iterable for $ty where Self: Iterator {
            type Items = Self;

            #[inline(always)]
            fn items(self) -> Self {
                self
            }
        }
    )*};
}

iterators! {
    [T] Range<T>, [T] RangeInclusive<T>, [T] CountFrom<T>, [T] slice::Iter<'_, T>,
    [T, const N: usize] array::IntoIter<T, N>, [I] Enumerate<I>, [I, J] Zip<I, J>, [I] Rev<I>,
    [I] StepBy<I>, [I] Take<I>, [I] Skip<I>, [I, F] Map<I, F>
}

/// `start..`, which wraps in debug builds too.
pub struct CountFrom<T>(T);

impl<T: Leaves> Iterator for CountFrom<T> {
    type Item = T;

    #[inline]
    fn next(&mut self) -> Option<T> {
        let next = T::__wrap(T::__integer(&self.0) + 1)?;
        Some(std::mem::replace(&mut self.0, next))
    }
}

// SAFETY: this is no element, and its number has no destructor.
unsafe impl<T: Leaves> Leaves for CountFrom<T> {}
impl<T> Referent for CountFrom<T> {}

impl<T: Leaves> Iterable for RangeFrom<T> {
    type Items = CountFrom<T>;

    #[inline]
    fn items(self) -> CountFrom<T> {
        CountFrom(self.start)
    }
}

impl<T, const N: usize> Iterable for [T; N] {
    type Items = array::IntoIter<T, N>;

    #[inline]
    fn items(self) -> Self::Items {
        self.into_iter()
    }
}

impl<'a, T, A> Iterable for &'a Mem<[T], A> {
    type Items = slice::Iter<'a, Mem<T, A>>;

    #[inline]
    fn items(self) -> Self::Items {
        self.cells().iter()
    }
}

impl<'a, T, A, const N: usize> Iterable for &'a Mem<[T; N], A> {
    type Items = slice::Iter<'a, Mem<T, A>>;

    #[inline]
    fn items(self) -> Self::Items {
        <&Mem<[T], A>>::items(self)
    }
}

macro_rules! adapters {
    ($(
        $name:ident [$($generics:tt)*] ($($param:ident: $ty:ty),*) -> $result:ty
            $(where [$($bounds:tt)*])? = |$items:ident, $cx:pat_param| $body:expr;
    )*) => {
        impl<I: Iterable> Value<I> {$(
            #[inline]
            pub fn $name<$($generics)* C: Cx>(
                self,
                _: &Mem<I, impl Access>,
                $($param: $ty,)*
                $cx: C,
            ) -> Outcome<$result> $(where $($bounds)*)? {
                let $items = self.0.items();
                Ok($body)
            }
        )*}
    };
}

adapters! {
    __roc_call_enumerate[]() -> Enumerate<I::Items> = |items, _| items.enumerate();
    __roc_call_take[](count: usize) -> Take<I::Items> = |items, _| items.take(count);
    __roc_call_skip[](count: usize) -> Skip<I::Items> = |items, _| items.skip(count);
    __roc_call_zip[J: Iterable,](other: J) -> Zip<I::Items, J::Items> = |items, _| {
        iter::zip(items, other.items())
    };
    __roc_call_rev[]() -> Rev<I::Items> where [I::Items: DoubleEndedIterator] = |items, _| items.rev();
    __roc_call_step_by[](step: usize) -> StepBy<I::Items> = |items, cx| match step {
        0 => return Err(cx.item().fault_with(reason::ZERO_STEP)),
        _ => items.step_by(step),
    };
}

#[expect(clippy::type_complexity, reason = "an alias cannot name a closure")]
impl<'a, T: Leaves + 'a, A: 'a, I: Iterable<Items: Iterator<Item = &'a Mem<T, A>>>> Value<I> {
    #[inline]
    pub fn __roc_call_copied<B, C: Cx>(
        self,
        _: &Mem<I, B>,
        cx: C,
    ) -> Outcome<Map<I::Items, impl FnMut(&'a Mem<T, A>) -> T + use<'a, T, A, I, B, C>>> {
        Ok(self.0.items().map(move |place| load(place, cx)))
    }

    #[inline]
    pub fn __roc_call_cloned<B, C: Cx>(
        self,
        _: &Mem<I, B>,
        cx: C,
    ) -> Outcome<Map<I::Items, impl FnMut(&'a Mem<T, A>) -> T + use<'a, T, A, I, B, C>>> {
        Ok(self.0.items().map(move |place| cloned(load(place, cx))))
    }
}
