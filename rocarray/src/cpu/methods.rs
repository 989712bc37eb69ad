//! The CPU's twins of the built-in methods.
//!
//! `x.name(args)` becomes `this.__roc_subject(cx).__roc_call_name(this, args, cx)`, where `this` is
//! the handle of the receiver. rustc looks for that twin in the order that
//! [`lookup`](crate::language::lookup) describes: on the subject, and then on the value itself.
#![allow(missing_docs, reason = "each method is the standard one of its name")]

use std::cell::OnceCell;
use std::ops::{Deref, DerefMut, RangeBounds};
use std::slice;

use super::context::{Cx, Depth, Outcome};
use super::impls::{cloned, of_library};
use super::index::{At, index};
use super::mem::{Access, Mem, ReadOnly, Writable, load, peek, store, swap, touch};
use super::support as __c;
use crate::base::element::{Described, Element, Leaves, Referent};
use crate::language::intrinsics::{View, ViewMut};
use crate::language::methods::{Among, Bounded};
use crate::language::{Operand, from_std, reason};

/// A copy of a receiver, made before the arguments are evaluated.
pub struct Value<T>(pub(crate) T);

impl<T> Deref for Value<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for Value<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

/// Gives the subject of any receiver but a slice or an array, which have inherent methods for that.
pub trait Receiver<T> {
    fn __roc_subject(&self, cx: impl Cx) -> Value<T>;
}

impl<T: Leaves, A> Receiver<T> for Mem<T, A> {
    #[inline(always)]
    fn __roc_subject(&self, cx: impl Cx) -> Value<T> {
        Value(peek(self, cx))
    }
}

/// The subject of a slice, or with a `Whole` that of an array.
pub struct Sequence<W>(W);

/// An array, which is copied only if one of the user's methods takes it.
pub struct Whole<'a, T, A>(&'a Mem<T, A>, OnceCell<T>);

impl<T: Leaves, A> Deref for Sequence<Whole<'_, T, A>> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        self.0.1.get_or_init(|| Mem::snapshot(self.0.0))
    }
}

impl<T: Leaves, A> DerefMut for Sequence<Whole<'_, T, A>> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        let _: &T = self;
        self.0.1.get_mut().expect("the line before fills it")
    }
}

impl<T, A> Mem<[T], A> {
    #[inline(always)]
    pub fn __roc_subject(&self, _: impl Cx) -> Sequence<()> {
        Sequence(())
    }
}

impl<T, A, const N: usize> Mem<[T; N], A> {
    #[inline(always)]
    pub fn __roc_subject(&self, _: impl Cx) -> Sequence<Whole<'_, [T; N], A>> {
        Sequence(Whole(self, OnceCell::new()))
    }
}

/// What a user's twin passes to the closure that would call a number's method of its name.
pub struct Ignored;

rocarray_macros::number_twins!(cpu);

type Slice<'a, T, A> = &'a Mem<[T], A>;
type Part<'a, T, A, I> =
    &'a Mem<<Slice<'a, T, A> as At<'a, I>>::Part, <Slice<'a, T, A> as At<'a, I>>::Access>;

/// The methods that come in a shared and a mutable form. `$this` is the handle that the form takes,
/// and `$access` that of its result.
macro_rules! both_forms {
    ([$($generic:ident)?] $this:ty, $access:ty, $convert:path: $get:ident, $get_unchecked:ident,
        $split_at:ident, $as_slice:ident, $iter:ident) => {
        #[inline]
        pub fn $get<'a, T, I $(, $generic)?>(
            &self,
            this: Slice<'a, T, $this>,
            at: I,
            _: impl Cx,
        ) -> Outcome<Option<Part<'a, T, $access, I>>>
        where
            Slice<'a, T, $access>: At<'a, I>,
        {
            Ok($convert(this).find(at).ok())
        }

        // The check stays: it costs little here, and turns undefined behaviour into a report.
        #[inline]
        pub fn $get_unchecked<'a, T, I $(, $generic)?>(
            &self,
            this: Slice<'a, T, $this>,
            at: I,
            cx: impl Cx,
        ) -> Outcome<Part<'a, T, $access, I>>
        where
            Slice<'a, T, $access>: At<'a, I>,
        {
            index($convert(this), at, cx)
        }

        #[inline]
        pub fn $split_at<'a, T $(, $generic)?>(
            &self,
            this: Slice<'a, T, $this>,
            mid: usize,
            cx: impl Cx,
        ) -> Outcome<(Slice<'a, T, $access>, Slice<'a, T, $access>)> {
            match $convert(this).cells().split_at_checked(mid) {
                Some((front, back)) => Ok((Mem::from_cells(front), Mem::from_cells(back))),
                None => Err(cx.item().fault_with(reason::SPLIT)),
            }
        }

        #[inline]
        pub fn $as_slice<'a, T $(, $generic)?>(
            &self,
            this: Slice<'a, T, $this>,
            _: impl Cx,
        ) -> Outcome<Slice<'a, T, $access>> {
            Ok($convert(this))
        }

        #[inline]
        pub fn $iter<'a, T $(, $generic)?>(
            &self,
            this: Slice<'a, T, $this>,
            _: impl Cx,
        ) -> Outcome<slice::Iter<'a, Mem<T, $access>>> {
            Ok($convert(this).cells().iter())
        }
    };
}

impl<W> Sequence<W> {
    both_forms!([A] A, ReadOnly, Mem::read_only:
        __roc_call_get, __roc_call_get_unchecked, __roc_call_split_at, __roc_call_as_slice, __roc_call_iter);
    both_forms!([] Writable, Writable, Mem::writable:
        __roc_call_get_mut, __roc_call_get_unchecked_mut, __roc_call_split_at_mut,
        __roc_call_as_mut_slice, __roc_call_iter_mut);

    #[inline]
    pub fn __roc_call_len<T, A>(&self, this: Slice<'_, T, A>, _: impl Cx) -> Outcome<usize> {
        Ok(Mem::len(this))
    }

    #[inline]
    pub fn __roc_call_is_empty<T, A>(&self, this: Slice<'_, T, A>, _: impl Cx) -> Outcome<bool> {
        Ok(Mem::len(this) == 0)
    }

    #[inline]
    pub fn __roc_call_swap<T: Leaves>(
        &self,
        this: Slice<'_, T, Writable>,
        a: usize,
        b: usize,
        cx: impl Cx,
    ) -> Outcome<()> {
        swap(index(this, a, cx)?, index(this, b, cx)?, cx)
    }

    #[inline]
    pub fn __roc_call_fill<T: Leaves + Copy>(
        &self,
        this: Slice<'_, T, Writable>,
        value: T,
        cx: impl Cx,
    ) -> Outcome<()> {
        this.cells().iter().for_each(|cell| store(cell, cloned(value), cx));
        Ok(())
    }

    #[inline]
    pub fn __roc_call_map<T: Leaves, A, U, const N: usize>(
        &self,
        this: &Mem<[T; N], A>,
        apply: impl Fn(T, Depth) -> Outcome<U>,
        cx: impl Cx,
    ) -> Outcome<[U; N]> {
        map(load(this, cx), apply, cx)
    }
}

#[inline]
fn map<T, U, const N: usize>(
    values: [T; N],
    apply: impl Fn(T, Depth) -> Outcome<U>,
    cx: impl Cx,
) -> Outcome<[U; N]> {
    let mut outcome = Ok(());
    let results = values.map(|value| {
        cx.repeat();
        let result = outcome.is_ok().then(|| apply(value, cx.depth()))?;
        result.map_err(|stop| outcome = Err(stop)).ok()
    });
    outcome.map(|()| results.map(|result| result.expect("no element failed")))
}

impl from_std::from_fn {
    #[inline]
    pub fn __roc_cpu<T, const N: usize, F: Fn(usize, Depth) -> Outcome<T>>(
        self,
        element: F,
        cx: impl Cx,
    ) -> Outcome<[T; N]> {
        map(std::array::from_fn(|index| index), element, cx)
    }
}

fn unwrap<T, E: Described>(result: Result<T, E>, text: Option<&str>, cx: impl Cx) -> Outcome<T> {
    result.map_err(|error| {
        cx.item().fault(false, &|| reason::unwrap_error(text, &Operand::new(&error)))
    })
}

macro_rules! by_value {
    ($([$($generics:tt)*] $ty:ty {$(
        $name:ident [$($own:tt)*] ($($param:ident: $input:ty),*) -> $result:ty
            = |$value:pat_param, $cx:pat_param| $body:expr;
    )*})*) => {$(
        impl<$($generics)*> Value<$ty> {$(
            #[inline]
            pub fn $name<$($own)*>(
                self,
                _: &Mem<$ty, impl Access>,
                $($param: $input,)*
                $cx: impl Cx,
            ) -> Outcome<$result> {
                let $value = self.0;
                $body
            }
        )*}
    )*};
}

by_value! {
    [T] Option<T> {
        __roc_call_is_some[]() -> bool = |option, _| Ok(option.is_some());
        __roc_call_is_none[]() -> bool = |option, _| Ok(option.is_none());
        __roc_call_unwrap[]() -> T = |option, cx| {
            option.ok_or_else(|| cx.item().fault_with(reason::UNWRAP_NONE))
        };
        __roc_call_expect[](text: &'static str) -> T = |option, cx| {
            option.ok_or_else(|| cx.item().fault_with(text))
        };
    }
    [T, E] Result<T, E> {
        __roc_call_is_ok[]() -> bool = |result, _| Ok(result.is_ok());
        __roc_call_is_err[]() -> bool = |result, _| Ok(result.is_err());
    }
    [T, E: Described] Result<T, E> {
        __roc_call_unwrap[]() -> T = |result, cx| unwrap(result, None, cx);
        __roc_call_expect[](text: &'static str) -> T = |result, cx| unwrap(result, Some(text), cx);
    }
}

impl<R: Bounded> Value<R> {
    #[inline]
    pub fn __roc_call_contains<T: Leaves + PartialOrd>(
        self,
        _: &Mem<R, impl Access>,
        value: &Mem<T, ReadOnly>,
        cx: impl Cx,
    ) -> Outcome<bool>
    where
        R: RangeBounds<T>,
    {
        Ok(self.0.contains(&of_library(load(value, cx))))
    }
}

macro_rules! views {
    ($($view:ident),*) => {by_value! {$(
        ['a, T: Element, const N: usize] $view<'a, T, N> {
            __roc_call_shape[]() -> [usize; N] = |view, _| Ok(view.shape());
            __roc_call_len[]() -> usize = |view, _| Ok(view.len());
            __roc_call_is_empty[]() -> bool = |view, _| Ok(view.is_empty());
        }
    )*}};
}

views!(View, ViewMut);

macro_rules! free_functions {
    ($($name:ident [$($bounds:tt)*] ($($param:ident: $input:ty),*) -> $result:ty = |$cx:pat_param| $body:expr;)*) => {$(
        impl from_std::$name {
            #[inline]
            pub fn __roc_cpu<T: $($bounds)*>(self, $($param: $input,)* $cx: impl Cx) -> Outcome<$result> {
                $body
            }
        }
    )*};
}

free_functions! {
    min[Leaves + PartialOrd](a: T, b: T) -> T = |cx| __c::extreme(false, a, b, |a, b| if b < a { b } else { a }, cx);
    max[Leaves + PartialOrd](a: T, b: T) -> T = |cx| __c::extreme(true, a, b, |a, b| if b < a { a } else { b }, cx);
    swap[Leaves](a: &Mem<T, Writable>, b: &Mem<T, Writable>) -> () = |cx| swap(a, b, cx);
    size_of[Sized]() -> usize = |_| Ok(size_of::<T>());
    align_of[Sized]() -> usize = |_| Ok(align_of::<T>());
}
