//! Iterators in the CPU's copy of a kernel. Making an item can run the user's code, and so can fault.

use std::ops::{Range, RangeFrom, RangeInclusive};
use std::{array, option, slice};

use super::context::{Cx, Outcome};
use super::mem::{Mem, ReadOnly, Writable};
use crate::base::element::{Cpu, Leaves, OnCpu, Referent};

/// `Iterator`, and the traits that extend it. rustc has checked that the original has those that are
/// used, so the others' methods are never called.
pub trait Items: Leaves + Referent {
    /// What it yields.
    type Item: Leaves;

    /// Whether lowering knows its length, which [`left`](Self::left) then gives.
    const IS_COUNTED: bool = false;

    /// The next item.
    fn next(&mut self, cx: impl Cx) -> Outcome<Option<Self::Item>>;

    /// The last item.
    #[inline]
    fn next_back(&mut self, _: impl Cx) -> Outcome<Option<Self::Item>> {
        Ok(None)
    }

    /// How many items are left.
    #[inline]
    fn left(&self) -> usize {
        0
    }

    /// Drops `count` items, from the back if `BACK`. Gives whether there were that many.
    #[inline]
    fn pass<const BACK: bool>(&mut self, count: usize, cx: impl Cx) -> Outcome<bool> {
        for _ in 0..count {
            if if BACK { self.next_back(cx)? } else { self.next(cx)? }.is_none() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The next item of the iterator in a place.
    #[inline]
    fn next_at(this: &Mem<Self, Writable>, cx: impl Cx) -> Outcome<Option<Self::Item>> {
        // SAFETY: only a user's iterator can be an element, and that overrides this. So the place is a
        // work-item's own, and the original body proves that nothing else uses it during the call.
        unsafe { &mut *Mem::as_ptr(this).cast_mut() }.next(cx)
    }
}

/// `IntoIterator`.
#[diagnostic::on_unimplemented(
    message = "device code cannot iterate over `{Self}`",
    label = "not an iterator of device code",
    note = "it takes ranges, arrays, slices, `Option`s and their adapters",
    note = "for an iterator of your own, put `#[roc_device]` on its `impl Iterator`"
)]
pub trait Iterable: Leaves {
    /// What it yields.
    type Item: Leaves;
    /// The iterator.
    type IntoIter: Items<Item = Self::Item>;

    /// See [`iterate`].
    fn items(self) -> Self::IntoIter;
}

/// `into_iter`.
#[inline(always)]
pub fn iterate<I: Iterable>(source: I) -> I::IntoIter {
    source.items()
}

#[diagnostic::do_not_recommend]
impl<I: Items> Iterable for I {
    type Item = I::Item;
    type IntoIter = I;

    #[inline(always)]
    fn items(self) -> I {
        self
    }
}

macro_rules! iterables {
    ($([$($generics:tt)*] $ty:ty => $items:ty, $item:ty = |$source:ident| $body:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Iterable for $ty {
            type Item = $item;
            type IntoIter = $items;

            #[inline]
            fn items(self) -> $items {
                let $source = self;
                $body
            }
        }
    )*};
}

iterables! {
    [T: Leaves, const N: usize] [T; N] => array::IntoIter<T, N>, T = |array| array.into_iter();
    [T: Leaves] Option<T> => option::IntoIter<T>, T = |option| option.into_iter();
    ['a, T: Leaves, A] &'a Mem<[T], A> => slice::Iter<'a, Mem<T, A>>, &'a Mem<T, A> = |slice| slice.cells().iter();
    ['a, T: Leaves, A, const N: usize] &'a Mem<[T; N], A> => slice::Iter<'a, Mem<T, A>>, &'a Mem<T, A> =
        |array| <&Mem<[T], A>>::items(array);
    ['a, I: Items] &'a Mem<I, Writable> => Lent<'a, I>, I::Item = |place| Lent(place);
}

macro_rules! native {
    ($([$($generics:tt)*] $ty:ty => $item:ty,)*) => {$(
        impl<$($generics)*> Items for $ty
        where
            Self: DoubleEndedIterator<Item = $item>,
        {
            type Item = $item;
            const IS_COUNTED: bool = true;

            #[inline(always)]
            fn next(&mut self, _: impl Cx) -> Outcome<Option<$item>> {
                Ok(Iterator::next(self))
            }

            #[inline(always)]
            fn next_back(&mut self, _: impl Cx) -> Outcome<Option<$item>> {
                Ok(DoubleEndedIterator::next_back(self))
            }

            #[inline]
            fn left(&self) -> usize {
                self.size_hint().0
            }

            #[inline]
            fn pass<const BACK: bool>(&mut self, count: usize, _: impl Cx) -> Outcome<bool> {
                let Some(last) = count.checked_sub(1) else { return Ok(true) };
                Ok(if BACK { self.nth_back(last) } else { self.nth(last) }.is_some())
            }
        }
    )*};
}

native! {
    [T: Leaves] Range<T> => T,
    [T: Leaves] RangeInclusive<T> => T,
    [T: Leaves, const N: usize] array::IntoIter<T, N> => T,
    [T: Leaves] option::IntoIter<T> => T,
    ['a, T: Leaves, A] slice::Iter<'a, Mem<T, A>> => &'a Mem<T, A>,
}

// SAFETY: none of these is an element, and dropping one drops only values of device code.
unsafe impl<T: Leaves, const N: usize> Leaves for array::IntoIter<T, N> {}
// SAFETY: as above.
unsafe impl<T: Leaves> Leaves for option::IntoIter<T> {}
// SAFETY: as above.
#[diagnostic::do_not_recommend]
unsafe impl<T, A> Leaves for slice::Iter<'_, Mem<T, A>> {}

impl<'a, T: OnCpu<__Cpu: 'a>> OnCpu for slice::Iter<'a, T> {
    type __Cpu = slice::Iter<'a, Mem<Cpu<T>, ReadOnly>>;
}

impl<'a, T: OnCpu<__Cpu: 'a>> OnCpu for slice::IterMut<'a, T> {
    type __Cpu = slice::Iter<'a, Mem<Cpu<T>, Writable>>;
}

/// `start..` wraps, in debug builds too.
impl<T: Leaves> Items for RangeFrom<T>
where
    Self: Iterator,
{
    type Item = T;
    const IS_COUNTED: bool = true;

    #[inline]
    fn left(&self) -> usize {
        usize::MAX
    }

    #[inline]
    fn next(&mut self, _: impl Cx) -> Outcome<Option<T>> {
        let next = T::__wrap(T::__integer(&self.start).wrapping_add(1));
        Ok(next.map(|next| std::mem::replace(&mut self.start, next)))
    }

    #[inline]
    fn pass<const BACK: bool>(&mut self, count: usize, _: impl Cx) -> Outcome<bool> {
        let next = T::__wrap(T::__integer(&self.start).wrapping_add(count as i128));
        Ok(next.map(|next| self.start = next).is_some())
    }
}

/// `&mut` of an iterator.
pub struct Lent<'a, I>(pub(super) &'a Mem<I, Writable>);

// SAFETY: it is no element, and has no destructor.
unsafe impl<I> Leaves for Lent<'_, I> {}
impl<I> Referent for Lent<'_, I> {}

impl<I: Items> Lent<'_, I> {
    /// Works on a copy, since a user's iterator may lie in an array.
    #[inline]
    fn update<R>(&self, change: impl FnOnce(&mut I) -> R) -> R {
        let mut items = Mem::snapshot(self.0);
        let result = change(&mut items);
        Mem::overwrite(self.0, items);
        result
    }
}

impl<I: Items> Items for Lent<'_, I> {
    type Item = I::Item;

    #[inline]
    fn next(&mut self, cx: impl Cx) -> Outcome<Option<I::Item>> {
        I::next_at(self.0, cx)
    }

    #[inline]
    fn next_back(&mut self, cx: impl Cx) -> Outcome<Option<I::Item>> {
        self.update(|items| items.next_back(cx))
    }

    #[inline]
    fn left(&self) -> usize {
        Mem::snapshot(self.0).left()
    }

    #[inline]
    fn pass<const BACK: bool>(&mut self, count: usize, cx: impl Cx) -> Outcome<bool> {
        self.update(|items| items.pass::<BACK>(count, cx))
    }
}
