//! The adapters that `core`'s others are written with, and `sum` and `product`.
#![allow(missing_docs, reason = "each item is the standard one of its name")]

use std::iter::{Product, Sum};

use super::context::{Cx, Depth, Outcome};
use super::impls::of_library;
use super::iterate::{Items, Iterable, Lent};
use super::mem::{Access, Mem, ReadOnly, Writable};
use super::methods::Value;
use super::nan::{Total, number};
use super::ops::accumulate;
use super::patterns::Referred;
use crate::base::element::{Leaves, Referent};
use crate::language::{from_std, reason};

/// Writes `next` and `next_back` from one body, in which `$take` calls the same method of another iterator.
macro_rules! both_ends {
    (|$this:ident, $cx:ident, $take:ident| $body:expr) => {
        both_ends!(@one next, |$this, $cx, $take| $body);
        both_ends!(@one next_back, |$this, $cx, $take| $body);
    };
    (@one $name:ident, |$this:ident, $cx:ident, $take:ident| $body:expr) => {
        #[inline]
        fn $name(&mut self, $cx: impl Cx) -> Outcome<Option<Self::Item>> {
            let ($this, $take) = (self, Items::$name);
            $body
        }
    };
}

/// The item in an `Option`, or else returns `None`.
macro_rules! item {
    ($next:expr) => {
        match $next? {
            Some(item) => item,
            None => return Ok(None),
        }
    };
}

/// Runs `step` until it gives something, as a loop that wave operations can tell from the one around it.
#[inline(always)]
fn until<T, C: Cx>(cx: C, mut step: impl FnMut(C) -> Outcome<Option<T>>) -> Outcome<T> {
    let cx = cx.enter(0);
    loop {
        cx.repeat();
        if let Some(found) = step(cx)? {
            return Ok(found);
        }
    }
}

pub struct Map<I, F, const PURE: bool>(I, F);

impl<B: Leaves, I: Items, F: Fn(I::Item, Depth) -> Outcome<B>, const PURE: bool> Items
    for Map<I, F, PURE>
{
    type Item = B;
    const IS_COUNTED: bool = I::IS_COUNTED;

    both_ends!(|this, cx, take| {
        let item = item!(take(&mut this.0, cx.enter(0)));
        this.1(item, cx.enter(1).depth()).map(Some)
    });

    #[inline]
    fn left(&self) -> usize {
        self.0.left()
    }

    #[inline]
    fn pass<const BACK: bool>(&mut self, count: usize, cx: impl Cx) -> Outcome<bool> {
        if PURE {
            return self.0.pass::<BACK>(count, cx);
        }
        for _ in 0..count {
            if if BACK { self.next_back(cx)? } else { self.next(cx)? }.is_none() {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

pub struct Filter<I, F>(I, F);

impl<I: Items, F: Fn(&Mem<I::Item, ReadOnly>, Depth) -> Outcome<bool>> Items for Filter<I, F> {
    type Item = I::Item;

    both_ends!(|this, cx, take| until(cx, |cx| {
        let Some(item) = take(&mut this.0, cx.enter(0))? else { return Ok(Some(None)) };
        Ok(this.1(Mem::from_ref(&item), cx.enter(1).depth())?.then_some(Some(item)))
    }));
}

/// Its flag says whether it has stopped.
pub struct TakeWhile<I, F>(I, F, bool);

impl<I: Items, F: Fn(&Mem<I::Item, ReadOnly>, Depth) -> Outcome<bool>> Items for TakeWhile<I, F> {
    type Item = I::Item;

    #[inline]
    fn next(&mut self, cx: impl Cx) -> Outcome<Option<I::Item>> {
        if self.2 {
            return Ok(None);
        }
        let item = item!(self.0.next(cx.enter(0)));
        self.2 = !self.1(Mem::from_ref(&item), cx.enter(1).depth())?;
        Ok((!self.2).then_some(item))
    }
}

pub struct FromFn<F>(F);

impl<T: Leaves, F: Fn(Depth) -> Outcome<Option<T>>> Items for FromFn<F> {
    type Item = T;

    #[inline]
    fn next(&mut self, cx: impl Cx) -> Outcome<Option<T>> {
        self.0(cx.depth())
    }
}

/// Its flag says whether the side that it began with has ended.
pub struct Chain<I, J>(I, J, bool);

impl<I: Items, J: Items<Item = I::Item>> Items for Chain<I, J> {
    type Item = I::Item;

    #[inline]
    fn next(&mut self, cx: impl Cx) -> Outcome<Option<I::Item>> {
        if !self.2
            && let Some(item) = self.0.next(cx.enter(0))?
        {
            return Ok(Some(item));
        }
        self.2 = true;
        self.1.next(cx.enter(1))
    }

    #[inline]
    fn next_back(&mut self, cx: impl Cx) -> Outcome<Option<I::Item>> {
        if !self.2
            && let Some(item) = self.1.next_back(cx.enter(0))?
        {
            return Ok(Some(item));
        }
        self.2 = true;
        self.0.next_back(cx.enter(1))
    }
}

/// It holds the inner iterator that it has begun. Device code uses an adapter from one end only.
pub struct Flatten<I: Items<Item: Iterable>>(I, Option<<I::Item as Iterable>::IntoIter>);

impl<I: Items<Item: Iterable>> Flatten<I> {
    #[inline]
    fn step<const BACK: bool>(
        &mut self,
        cx: impl Cx,
    ) -> Outcome<Option<<I::Item as Iterable>::Item>> {
        loop {
            if let Some(inner) = &mut self.1
                && let Some(item) = if BACK { inner.next_back(cx)? } else { inner.next(cx)? }
            {
                return Ok(Some(item));
            }
            self.1 = Some(item!(if BACK { self.0.next_back(cx) } else { self.0.next(cx) }).items());
        }
    }
}

impl<I: Items<Item: Iterable>> Items for Flatten<I> {
    type Item = <I::Item as Iterable>::Item;

    #[inline]
    fn next(&mut self, cx: impl Cx) -> Outcome<Option<Self::Item>> {
        self.step::<false>(cx)
    }

    #[inline]
    fn next_back(&mut self, cx: impl Cx) -> Outcome<Option<Self::Item>> {
        self.step::<true>(cx)
    }
}

pub struct Zip<I, J>(I, J);

impl<I: Items, J: Items> Items for Zip<I, J> {
    type Item = (I::Item, J::Item);
    const IS_COUNTED: bool = I::IS_COUNTED && J::IS_COUNTED;

    #[inline]
    fn next(&mut self, cx: impl Cx) -> Outcome<Option<Self::Item>> {
        // As in lowering, the left side then makes no item that has no partner.
        if Self::IS_COUNTED && self.1.left() == 0 && self.0.left() > 0 {
            return self.1.next(cx.enter(1)).map(|_| None);
        }
        Ok(Some((item!(self.0.next(cx.enter(0))), item!(self.1.next(cx.enter(1))))))
    }

    #[inline]
    fn next_back(&mut self, cx: impl Cx) -> Outcome<Option<Self::Item>> {
        let count = self.left();
        self.0.pass::<true>(self.0.left() - count, cx)?;
        self.1.pass::<true>(self.1.left() - count, cx)?;
        Ok(Some((item!(self.0.next_back(cx.enter(0))), item!(self.1.next_back(cx.enter(1))))))
    }

    #[inline]
    fn left(&self) -> usize {
        self.0.left().min(self.1.left())
    }
}

pub struct Enumerate<I>(I, usize);

impl<I: Items> Items for Enumerate<I> {
    type Item = (usize, I::Item);
    const IS_COUNTED: bool = I::IS_COUNTED;

    #[inline]
    fn next(&mut self, cx: impl Cx) -> Outcome<Option<Self::Item>> {
        let (position, item) = (self.1, item!(self.0.next(cx)));
        self.1 = position.wrapping_add(1);
        Ok(Some((position, item)))
    }

    #[inline]
    fn next_back(&mut self, cx: impl Cx) -> Outcome<Option<Self::Item>> {
        let item = item!(self.0.next_back(cx));
        Ok(Some((self.1.wrapping_add(self.0.left()), item)))
    }

    #[inline]
    fn left(&self) -> usize {
        self.0.left()
    }

    #[inline]
    fn pass<const BACK: bool>(&mut self, count: usize, cx: impl Cx) -> Outcome<bool> {
        self.1 = self.1.wrapping_add(if BACK { 0 } else { count });
        self.0.pass::<BACK>(count, cx)
    }
}

pub struct Rev<I>(I);

impl<I: Items> Items for Rev<I> {
    type Item = I::Item;
    const IS_COUNTED: bool = I::IS_COUNTED;

    #[inline]
    fn next(&mut self, cx: impl Cx) -> Outcome<Option<I::Item>> {
        self.0.next_back(cx)
    }

    #[inline]
    fn next_back(&mut self, cx: impl Cx) -> Outcome<Option<I::Item>> {
        self.0.next(cx)
    }

    #[inline]
    fn left(&self) -> usize {
        self.0.left()
    }

    #[inline]
    fn pass<const BACK: bool>(&mut self, count: usize, cx: impl Cx) -> Outcome<bool> {
        if BACK { self.0.pass::<false>(count, cx) } else { self.0.pass::<true>(count, cx) }
    }
}

/// It has the most items that are left.
pub struct Take<I>(I, usize);

impl<I: Items> Items for Take<I> {
    type Item = I::Item;
    const IS_COUNTED: bool = I::IS_COUNTED;

    #[inline]
    fn next(&mut self, cx: impl Cx) -> Outcome<Option<I::Item>> {
        self.1 = item!(Ok(self.1.checked_sub(1)));
        self.0.next(cx)
    }

    #[inline]
    fn next_back(&mut self, cx: impl Cx) -> Outcome<Option<I::Item>> {
        let surplus = self.0.left().saturating_sub(self.1);
        self.1 = item!(Ok(self.1.checked_sub(1)));
        self.0.pass::<true>(surplus, cx)?;
        self.0.next_back(cx)
    }

    #[inline]
    fn left(&self) -> usize {
        self.0.left().min(self.1)
    }
}

/// `skip` and `step_by`: it drops `first` items, and then `gap` after each that it yields.
pub struct Spaced<I> {
    items: I,
    first: usize,
    gap: usize,
}

impl<I: Items> Items for Spaced<I> {
    type Item = I::Item;
    const IS_COUNTED: bool = I::IS_COUNTED;

    #[inline]
    fn next(&mut self, cx: impl Cx) -> Outcome<Option<I::Item>> {
        let count = std::mem::replace(&mut self.first, self.gap);
        if count == 0 || self.items.pass::<false>(count, cx)? {
            self.items.next(cx)
        } else {
            Ok(None)
        }
    }

    #[inline]
    fn next_back(&mut self, cx: impl Cx) -> Outcome<Option<I::Item>> {
        let last = item!(Ok(self.items.left().saturating_sub(self.first).checked_sub(1)));
        self.items.pass::<true>(last % (self.gap + 1), cx)?;
        self.items.next_back(cx)
    }

    #[inline]
    fn left(&self) -> usize {
        self.items.left().saturating_sub(self.first).div_ceil(self.gap + 1)
    }
}

macro_rules! private_types {
    ($([$($generics:tt)*] $ty:ty,)*) => {$(
        // SAFETY: this is no element. It holds only values and closures of device code, so dropping it
        // does nothing.
        unsafe impl<$($generics)*> Leaves for $ty {}
        impl<$($generics)*> Referent for $ty {}
    )*};
}

private_types! {
    [I, F, const PURE: bool] Map<I, F, PURE>,
    [I, F] Filter<I, F>,
    [I, F] TakeWhile<I, F>,
    [F] FromFn<F>,
    [I, J] Chain<I, J>,
    [I: Items<Item: Iterable>] Flatten<I>,
    [I, J] Zip<I, J>,
    [I] Enumerate<I>,
    [I] Rev<I>,
    [I] Take<I>,
    [I] Spaced<I>,
}

macro_rules! methods {
    ($(
        $name:ident [$($generics:tt)*] ($($param:ident: $ty:ty),*) -> $result:ty $(where [$($bounds:tt)*])?
            = |$items:ident, $cx:pat_param| $body:expr;
    )*) => {
        impl<I: Items> Value<I> {$(
            #[inline]
            pub fn $name<$($generics)*>(
                self,
                _: &Mem<I, impl Access>,
                $($param: $ty,)*
                $cx: impl Cx,
            ) -> Outcome<$result>
            $(where $($bounds)*)?
            {
                let $items = self.0;
                Ok($body)
            }
        )*}
    };
}

methods! {
    __roc_call_map[B, F: Fn(I::Item, Depth) -> Outcome<B>](function: F) -> Map<I, F, false> =
        |items, _| Map(items, function);
    __roc_call_roc_project[B, F: Fn(I::Item, Depth) -> Outcome<B>](function: F) -> Map<I, F, true> =
        |items, _| Map(items, function);
    __roc_call_filter[F: Fn(&Mem<I::Item, ReadOnly>, Depth) -> Outcome<bool>](test: F) -> Filter<I, F> =
        |items, _| Filter(items, test);
    __roc_call_take_while[F: Fn(&Mem<I::Item, ReadOnly>, Depth) -> Outcome<bool>](test: F) -> TakeWhile<I, F> =
        |items, _| TakeWhile(items, test, false);
    __roc_call_chain[J: Iterable<Item = I::Item>](other: J) -> Chain<I, J::IntoIter> =
        |items, _| Chain(items, other.items(), false);
    __roc_call_flatten[]() -> Flatten<I> where [I::Item: Iterable] = |items, _| Flatten(items, None);
    __roc_call_zip[J: Iterable](other: J) -> Zip<I, J::IntoIter> = |items, _| Zip(items, other.items());
    __roc_call_enumerate[]() -> Enumerate<I> = |items, _| Enumerate(items, 0);
    __roc_call_rev[]() -> Rev<I> = |items, _| Rev(items);
    __roc_call_take[](count: usize) -> Take<I> = |items, _| Take(items, count);
    __roc_call_skip[](count: usize) -> Spaced<I> = |items, _| Spaced { items, first: count, gap: 0 };
    __roc_call_step_by[](step: usize) -> Spaced<I> = |items, cx| match step {
        0 => return Err(cx.item().fault_with(reason::ZERO_STEP)),
        _ => Spaced { items, first: 0, gap: step - 1 },
    };
    __roc_call_sum[S: Leaves + Sum]() -> S where [I::Item: Referred<S>] =
        |items, cx| total(items, false, |numbers| numbers.sum(), cx)?;
    __roc_call_product[S: Leaves + Product]() -> S where [I::Item: Referred<S>] =
        |items, cx| total(items, true, |numbers| numbers.product(), cx)?;
}

/// The numbers of an iterator, until it ends or faults.
struct Numbers<'a, I, C, S> {
    items: I,
    outcome: &'a mut Outcome<()>,
    cx: C,
    total: Total,
    number: std::marker::PhantomData<S>,
}

impl<S, I: Items<Item: Referred<S>>, C: Cx> Iterator for Numbers<'_, I, C, S> {
    type Item = S;

    #[inline]
    fn next(&mut self) -> Option<S> {
        self.cx.repeat();
        let item = self.items.next(self.cx).map_err(|stop| *self.outcome = Err(stop)).ok()??;
        let next = item.referred(self.cx);
        if self.cx.checks_nan() {
            self.total
                .take(number(&next), self.cx.item())
                .map_err(|stop| *self.outcome = Err(stop))
                .ok()?;
        }
        Some(next)
    }
}

/// `native` is Rust's own sum or product, which would panic for integers that overflow.
#[inline]
fn total<S: Leaves, I: Items<Item: Referred<S>>, C: Cx>(
    items: I,
    multiplies: bool,
    native: impl FnOnce(Numbers<'_, I, C, S>) -> S,
    cx: C,
) -> Outcome<S> {
    let mut outcome = Ok(());
    let mut numbers = Numbers {
        items,
        outcome: &mut outcome,
        cx,
        total: Total { multiplies, so_far: None },
        number: std::marker::PhantomData,
    };
    let total = match S::__wrap(multiplies.into()) {
        Some(start) => {
            numbers.try_fold(start, |total, number| accumulate(total, number, multiplies, cx))?
        }
        None => of_library(native(numbers)),
    };
    outcome.map(|()| total)
}

impl<I: Items> Value<I> {
    #[inline]
    pub fn __roc_call_by_ref(self, this: &Mem<I, Writable>, _: impl Cx) -> Outcome<Lent<'_, I>> {
        Ok(Lent(this))
    }
}

/// As the describing twins, `min` and `max` of an iterator cannot be inherent.
pub trait Extremes<I: Items> {
    fn __roc_call_min(self, this: &Mem<I, impl Access>, cx: impl Cx) -> Outcome<Option<I::Item>>;
    fn __roc_call_max(self, this: &Mem<I, impl Access>, cx: impl Cx) -> Outcome<Option<I::Item>>;
}

impl<I: Items<Item: PartialOrd>> Extremes<I> for Value<I> {
    #[inline]
    fn __roc_call_min(self, this: &Mem<I, impl Access>, cx: impl Cx) -> Outcome<Option<I::Item>> {
        self.__roc_call_least(this, cx)
    }

    #[inline]
    fn __roc_call_max(self, this: &Mem<I, impl Access>, cx: impl Cx) -> Outcome<Option<I::Item>> {
        self.__roc_call_greatest(this, cx)
    }
}

impl from_std::iter_from_fn {
    #[inline]
    pub fn __roc_cpu<T, F: Fn(Depth) -> Outcome<Option<T>>>(
        self,
        next: F,
        _: impl Cx,
    ) -> Outcome<FromFn<F>> {
        Ok(FromFn(next))
    }
}
