//! The methods of slices, views, `Option` and iterators.
//!
//! `x.name(args)` becomes `x.__roc_subject().__roc_call_name(x, args, cx)`, so that a user's type
//! can define the same names.
#![allow(missing_docs, reason = "each method is the standard one of its name")]

use std::iter::{StepBy, successors};
use std::slice;

use super::context::{Cx, Depth, Outcome};
use super::index::{At, index};
use super::mem::{Mem, load, store, swap};
use crate::base::element::{Element, Leaves};
use crate::language::intrinsics::{View, ViewMut};
use crate::language::reason;

/// Gives a user's type as the receiver. The built-in types have inherent methods of this name.
pub trait Subject<T> {
    fn __roc_subject(&self) -> T;
}

impl<T: Leaves> Subject<T> for Mem<T> {
    #[inline(always)]
    fn __roc_subject(&self) -> T {
        Mem::snapshot(self)
    }
}

impl<T, const N: usize> Mem<[T; N]> {
    #[inline(always)]
    pub fn __roc_subject(&self) -> &Mem<[T]> {
        self
    }
}

/// `get` and `get_unchecked`. A handle serves for `&` and `&mut` alike.
macro_rules! element_methods {
    ($get:ident, $get_unchecked:ident) => {
        #[inline]
        pub fn $get<'a, I>(&'a self, _: &Self, at: I, _: impl Cx) -> Outcome<Option<Part<'a, T, I>>>
        where
            &'a Self: At<'a, I>,
        {
            Ok(self.find(at).ok())
        }

        // The check stays: it costs little here, and turns undefined behaviour into a report.
        #[inline]
        pub fn $get_unchecked<'a, I>(
            &'a self,
            _: &Self,
            at: I,
            cx: impl Cx,
        ) -> Outcome<Part<'a, T, I>>
        where
            &'a Self: At<'a, I>,
        {
            index(self, at, cx)
        }
    };
}

impl<T: Leaves> Mem<[T]> {
    #[inline]
    pub fn __roc_subject(&self) -> &Self {
        self
    }

    #[inline]
    pub fn __roc_call_len(&self, _: &Self, _: impl Cx) -> Outcome<usize> {
        Ok(self.cells().len())
    }

    #[inline]
    pub fn __roc_call_is_empty(&self, _: &Self, _: impl Cx) -> Outcome<bool> {
        Ok(self.cells().is_empty())
    }

    #[inline]
    pub fn __roc_call_as_slice(&self, _: &Self, _: impl Cx) -> Outcome<&Self> {
        Ok(self)
    }

    #[inline]
    pub fn __roc_call_as_mut_slice(&self, _: &Self, _: impl Cx) -> Outcome<&Self> {
        Ok(self)
    }

    #[inline]
    pub fn __roc_call_first(&self, _: &Self, _: impl Cx) -> Outcome<Option<&Mem<T>>> {
        Ok(self.cells().first())
    }

    #[inline]
    pub fn __roc_call_last(&self, _: &Self, _: impl Cx) -> Outcome<Option<&Mem<T>>> {
        Ok(self.cells().last())
    }

    element_methods!(__roc_call_get, __roc_call_get_unchecked);
    element_methods!(__roc_call_get_mut, __roc_call_get_unchecked_mut);

    #[inline]
    pub fn __roc_call_split_at(
        &self,
        _: &Self,
        mid: usize,
        cx: impl Cx,
    ) -> Outcome<(&Self, &Self)> {
        match self.cells().split_at_checked(mid) {
            Some((front, back)) => Ok((Self::from_cells(front), Self::from_cells(back))),
            None => Err(cx.item().fault_with(reason::SPLIT)),
        }
    }

    #[inline]
    pub fn __roc_call_split_at_mut(
        &self,
        this: &Self,
        mid: usize,
        cx: impl Cx,
    ) -> Outcome<(&Self, &Self)> {
        self.__roc_call_split_at(this, mid, cx)
    }

    #[inline]
    pub fn __roc_call_swap(&self, _: &Self, a: usize, b: usize, cx: impl Cx) -> Outcome<()> {
        swap(index(self, a, cx)?, index(self, b, cx)?, cx)
    }

    #[inline]
    pub fn __roc_call_fill(&self, _: &Self, value: T, cx: impl Cx) -> Outcome<()>
    where
        T: Copy,
    {
        self.cells().iter().for_each(|cell| store(cell, value, cx));
        Ok(())
    }

    #[inline]
    pub fn __roc_call_contains(&self, _: &Self, value: &Mem<T>, cx: impl Cx) -> Outcome<bool>
    where
        T: PartialEq,
    {
        let value = load(value, cx);
        Ok(self.cells().iter().any(|cell| load(cell, cx) == value))
    }

    #[inline]
    pub fn __roc_call_map<U, const N: usize>(
        &self,
        this: &Mem<[T; N]>,
        apply: impl Fn(T, Depth) -> Outcome<U>,
        cx: impl Cx,
    ) -> Outcome<[U; N]> {
        let mut outcome = Ok(());
        let results = load(this, cx).map(|value| {
            cx.repeat();
            let result = outcome.is_ok().then(|| apply(value, cx.depth()))?;
            result.map_err(|stop| outcome = Err(stop)).ok()
        });
        outcome.map(|()| results.map(|result| result.expect("no element failed")))
    }
}

type Part<'a, T, I> = &'a Mem<<&'a Mem<[T]> as At<'a, I>>::Part>;

/// The receiver of a method of `Option`.
pub struct Maybe<T>(Option<T>);

impl<T: Leaves> Mem<Option<T>> {
    #[inline(always)]
    pub fn __roc_subject(&self) -> Maybe<T> {
        Maybe(Mem::snapshot(self))
    }
}

type This<'a, T> = &'a Mem<Option<T>>;

impl<T> Maybe<T> {
    #[inline]
    pub fn __roc_call_is_some(self, _: This<'_, T>, _: impl Cx) -> Outcome<bool> {
        Ok(self.0.is_some())
    }

    #[inline]
    pub fn __roc_call_is_none(self, _: This<'_, T>, _: impl Cx) -> Outcome<bool> {
        Ok(self.0.is_none())
    }

    #[inline]
    pub fn __roc_call_unwrap(self, this: This<'_, T>, cx: impl Cx) -> Outcome<T> {
        self.__roc_call_expect(this, reason::UNWRAP_NONE, cx)
    }

    #[inline]
    pub fn __roc_call_expect(self, _: This<'_, T>, text: &'static str, cx: impl Cx) -> Outcome<T> {
        self.0.ok_or_else(|| cx.item().fault_with(text))
    }

    #[inline]
    pub fn __roc_call_unwrap_or(self, _: This<'_, T>, default: T, _: impl Cx) -> Outcome<T> {
        Ok(self.0.unwrap_or(default))
    }

    #[inline]
    pub fn __roc_call_or(self, _: This<'_, T>, other: Option<T>, _: impl Cx) -> Outcome<Option<T>> {
        Ok(self.0.or(other))
    }

    #[inline]
    pub fn __roc_call_unwrap_or_else(
        self,
        _: This<'_, T>,
        default: impl Fn(Depth) -> Outcome<T>,
        cx: impl Cx,
    ) -> Outcome<T> {
        self.0.map_or_else(|| default(cx.depth()), Ok)
    }

    #[inline]
    pub fn __roc_call_map<U>(
        self,
        _: This<'_, T>,
        apply: impl Fn(T, Depth) -> Outcome<U>,
        cx: impl Cx,
    ) -> Outcome<Option<U>> {
        self.0.map(|value| apply(value, cx.depth())).transpose()
    }

    #[inline]
    pub fn __roc_call_map_or<U>(
        self,
        _: This<'_, T>,
        default: U,
        apply: impl Fn(T, Depth) -> Outcome<U>,
        cx: impl Cx,
    ) -> Outcome<U> {
        self.0.map_or(Ok(default), |value| apply(value, cx.depth()))
    }

    #[inline]
    pub fn __roc_call_and_then<U>(
        self,
        _: This<'_, T>,
        apply: impl Fn(T, Depth) -> Outcome<Option<U>>,
        cx: impl Cx,
    ) -> Outcome<Option<U>> {
        self.0.map_or(Ok(None), |value| apply(value, cx.depth()))
    }
}

impl<'a, T: Leaves> Maybe<&'a Mem<T>> {
    #[inline]
    pub fn __roc_call_copied(self, _: This<'_, &'a Mem<T>>, cx: impl Cx) -> Outcome<Option<T>> {
        Ok(self.0.map(|place| load(place, cx)))
    }

    #[inline]
    pub fn __roc_call_cloned(self, _: This<'_, &'a Mem<T>>, cx: impl Cx) -> Outcome<Option<T>> {
        Ok(self.0.map(|place| load(place, cx)))
    }
}

macro_rules! views {
    ($($view:ident),*) => {$(
        impl<T: Element, const N: usize> Mem<$view<'_, T, N>> {
            #[inline]
            pub fn __roc_subject(&self) -> &Self {
                self
            }

            #[inline]
            pub fn __roc_call_shape(&self, _: &Self, _: impl Cx) -> Outcome<[usize; N]> {
                Ok(Mem::snapshot(self).shape())
            }

            #[inline]
            pub fn __roc_call_len(&self, _: &Self, _: impl Cx) -> Outcome<usize> {
                Ok(Mem::snapshot(self).len())
            }

            #[inline]
            pub fn __roc_call_is_empty(&self, _: &Self, _: impl Cx) -> Outcome<bool> {
                Ok(Mem::snapshot(self).is_empty())
            }
        }
    )*};
}

views!(View, ViewMut);

impl<'a, T> IntoIterator for &'a Mem<[T]> {
    type Item = &'a Mem<T>;
    type IntoIter = slice::Iter<'a, Mem<T>>;

    #[inline]
    fn into_iter(self) -> Self::IntoIter {
        self.cells().iter()
    }
}

impl<'a, T, const N: usize> IntoIterator for &'a Mem<[T; N]> {
    type Item = &'a Mem<T>;
    type IntoIter = slice::Iter<'a, Mem<T>>;

    #[inline]
    fn into_iter(self) -> Self::IntoIter {
        <&Mem<[T]>>::into_iter(self)
    }
}

/// `Iterator::copied`.
#[inline]
pub fn copied<'a, T: Leaves + 'a, I: Iterator<Item = &'a Mem<T>>, C: Cx>(
    places: I,
    cx: C,
) -> std::iter::Map<I, impl FnMut(&'a Mem<T>) -> T> {
    places.map(move |place| load(place, cx))
}

#[inline]
pub fn step_by<I: Iterator>(items: I, step: usize, cx: impl Cx) -> Outcome<StepBy<I>> {
    if step == 0 { Err(cx.item().fault_with(reason::ZERO_STEP)) } else { Ok(items.step_by(step)) }
}

/// `start..`, which wraps in debug builds too.
#[inline]
pub fn count_from<T: Leaves>(start: T) -> impl Iterator<Item = T> {
    successors(Some(start), |last| T::__wrap(T::__integer(last) + 1))
}
