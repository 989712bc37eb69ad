//! The methods of iterators, but for the adapters that the back ends have themselves.

use std::cmp::Ordering;

use super::{Helpers, core_functions};
use crate::base::element::DeviceValue;
use crate::roc_device;

/// An `Option` or a `Result`. It stands for `Try`, which stable Rust cannot name.
#[roc_device]
pub trait Fallible {
    /// What it holds if all went well.
    type Value: DeviceValue;

    /// That value, if all went well.
    fn success(this: Self) -> Option<Self::Value>;

    /// Says that all went well.
    fn succeed(value: Self::Value) -> Self;
}

#[roc_device]
impl<T> Fallible for Option<T> {
    type Value = T;

    fn success(this: Self) -> Option<T> {
        this
    }

    fn succeed(value: T) -> Self {
        Some(value)
    }
}

#[roc_device]
impl<T, E> Fallible for Result<T, E> {
    type Value = T;

    fn success(this: Self) -> Option<T> {
        this.ok()
    }

    fn succeed(value: T) -> Self {
        Ok(value)
    }
}

#[core_functions(iter)]
impl<I: Iterator> I {
    fn filter_map<B>(self, function: impl FnMut(I::Item) -> Option<B>) -> impl Iterator<Item = B> {
        self.map(function).filter(|found| found.is_some()).map(|found| found.unwrap())
    }

    fn map_while<B>(self, function: impl FnMut(I::Item) -> Option<B>) -> impl Iterator<Item = B> {
        self.map(function).take_while(|found| found.is_some()).map(|found| found.unwrap())
    }

    fn flat_map<J: IntoIterator>(
        self,
        function: impl FnMut(I::Item) -> J,
    ) -> impl Iterator<Item = J::Item> {
        self.map(function).flatten()
    }

    fn skip_while(self, skips: impl FnMut(&I::Item) -> bool) -> impl Iterator<Item = I::Item> {
        let mut has_begun = false;
        self.filter(move |item| {
            has_begun = has_begun || !skips(item);
            has_begun
        })
    }

    fn scan<S, B>(
        self,
        mut state: S,
        step: impl FnMut(&mut S, I::Item) -> Option<B>,
    ) -> impl Iterator<Item = B> {
        self.map_while(move |item| step(&mut state, item))
    }

    fn inspect(self, look: impl FnMut(&I::Item)) -> impl Iterator<Item = I::Item> {
        self.map(move |item| {
            look(&item);
            item
        })
    }

    fn for_each(self, function: impl FnMut(I::Item)) {
        for item in self {
            function(item);
        }
    }

    fn fold<B>(self, mut total: B, step: impl FnMut(B, I::Item) -> B) -> B {
        for item in self {
            total = step(total, item);
        }
        total
    }

    fn reduce(self, step: impl FnMut(I::Item, I::Item) -> I::Item) -> Option<I::Item> {
        let mut total = None;
        for item in self {
            total = Some(if let Some(before) = total { step(before, item) } else { item });
        }
        total
    }

    fn count(self) -> usize {
        self.fold(0usize, |count, _| count + 1)
    }

    fn last(self) -> Option<I::Item> {
        self.fold(None, |_, item| Some(item))
    }

    // One assignment for the first item and for a better one compiles to fewer moves than `reduce`.
    fn roc_best(self, replaces: impl FnMut(&I::Item, &I::Item) -> bool) -> Option<I::Item> {
        let mut best = None;
        for item in self {
            if let Some(so_far) = &best
                && !replaces(so_far, &item)
            {
                continue;
            }
            best = Some(item);
        }
        best
    }

    // Of equal items, `min` gives the first and `max` the last.
    fn min_by(self, compare: impl FnMut(&I::Item, &I::Item) -> Ordering) -> Option<I::Item> {
        self.roc_best(|best, item| compare(best, item).is_gt())
    }

    fn max_by(self, compare: impl FnMut(&I::Item, &I::Item) -> Ordering) -> Option<I::Item> {
        self.roc_best(|best, item| compare(best, item).is_le())
    }

    fn min_by_key<K: PartialOrd>(self, key: impl FnMut(&I::Item) -> K) -> Option<I::Item> {
        let keyed = self.map(|item| (key(&item), item));
        keyed.reduce(|best, item| if item.0 < best.0 { item } else { best }).map(|best| best.1)
    }

    fn max_by_key<K: PartialOrd>(self, key: impl FnMut(&I::Item) -> K) -> Option<I::Item> {
        let keyed = self.map(|item| (key(&item), item));
        keyed.reduce(|best, item| if item.0 < best.0 { best } else { item }).map(|best| best.1)
    }

    fn try_fold<B: DeviceValue, R: DeviceValue + Fallible<Value = B>>(
        &mut self,
        mut total: B,
        step: impl FnMut(B, I::Item) -> R,
    ) -> R {
        for item in self {
            let result = step(total, item);
            let Some(value) = Fallible::success(result) else { return result };
            total = value;
        }
        R::succeed(total)
    }

    fn try_for_each<R: DeviceValue + Fallible<Value = ()>>(
        &mut self,
        step: impl FnMut(I::Item) -> R,
    ) -> R {
        for item in self {
            let result = step(item);
            if Fallible::success(result).is_none() {
                return result;
            }
        }
        R::succeed(())
    }

    fn next(&mut self) -> Option<I::Item> {
        for item in self {
            return Some(item);
        }
        None
    }

    fn nth(&mut self, position: usize) -> Option<I::Item> {
        self.by_ref().skip(position).next()
    }

    fn find_map<B>(&mut self, function: impl FnMut(I::Item) -> Option<B>) -> Option<B> {
        for item in self {
            if let Some(found) = function(item) {
                return Some(found);
            }
        }
        None
    }

    fn find(&mut self, test: impl FnMut(&I::Item) -> bool) -> Option<I::Item> {
        for item in self {
            if test(&item) {
                return Some(item);
            }
        }
        None
    }

    fn position(&mut self, test: impl FnMut(I::Item) -> bool) -> Option<usize> {
        for (position, item) in self.by_ref().enumerate() {
            if test(item) {
                return Some(position);
            }
        }
        None
    }

    fn any(&mut self, test: impl FnMut(I::Item) -> bool) -> bool {
        for item in self {
            if test(item) {
                return true;
            }
        }
        false
    }

    fn all(&mut self, test: impl FnMut(I::Item) -> bool) -> bool {
        !self.any(|item| !test(item))
    }
}

#[core_functions(iter)]
impl<I: DoubleEndedIterator> I {
    fn next_back(&mut self) -> Option<I::Item> {
        self.by_ref().rev().next()
    }

    fn rfind(&mut self, test: impl FnMut(&I::Item) -> bool) -> Option<I::Item> {
        self.by_ref().rev().find(test)
    }
}

#[core_functions(iter)]
impl<I: DoubleEndedIterator + ExactSizeIterator> I {
    fn rposition(&mut self, test: impl FnMut(I::Item) -> bool) -> Option<usize> {
        self.by_ref().enumerate().rev().find_map(|(position, item)| test(item).then_some(position))
    }
}

// Numbers have `min` and `max` too, so calls reach these through a trait.
#[core_functions(iter)]
impl<T: PartialOrd, I: Iterator<Item = T>> I {
    fn least(self) -> Option<T> {
        self.reduce(|best, item| if item < best { item } else { best })
    }

    fn greatest(self) -> Option<T> {
        self.reduce(|best, item| if item < best { best } else { item })
    }
}

#[core_functions(iter)]
impl<'a, T: 'a, I: Iterator<Item = &'a T>> I {
    fn copied(self) -> impl Iterator<Item = T> {
        self.roc_project(|item| *item)
    }
}

#[core_functions(iter)]
impl<'a, T: DeviceValue, I: Iterator<Item = &'a T>> I {
    fn cloned(self) -> impl Iterator<Item = T> {
        self.map(|item| item.clone())
    }
}
