//! The methods of slices and arrays.
//!
//! An access without a check has an index that depends on lengths alone, or one that the code around it
//! bounds whatever the comparisons give. So no race can lead it outside the slice.

use std::cmp::Ordering;

use super::{Helpers, SliceHelpers, core_functions};
use crate::base::element::DeviceValue;
use crate::base::element::integers::WRONG_LENGTH;

/// A longer slice is sorted as a heap.
const INSERTION_LIMIT: usize = 20;

macro_rules! shared_and_mutable {
    ([$($mutable:tt)?] $get:ident $unchecked:ident:
     $first:ident $last:ident $split_first:ident $split_last:ident $chunks:ident $exact:ident) => {
        #[core_functions(slice)]
        impl<T> [T] {
            fn $first(&$($mutable)? self) -> Option<&$($mutable)? T> {
                self.$get(0)
            }

            fn $last(&$($mutable)? self) -> Option<&$($mutable)? T> {
                self.$get(self.len().wrapping_sub(1))
            }

            fn $split_first(&$($mutable)? self) -> Option<(&$($mutable)? T, &$($mutable)? [T])> {
                Some((self.$first()?, self.$get(1..)?))
            }

            fn $split_last(&$($mutable)? self) -> Option<(&$($mutable)? T, &$($mutable)? [T])> {
                Some((self.$last()?, self.$get(..self.len() - 1)?))
            }

            fn $chunks(&$($mutable)? self, size: usize) -> impl Iterator<Item = &$($mutable)? [T]> {
                assert!(size != 0, "chunk size must be non-zero");
                (0..self.len().div_ceil(size)).roc_project(move |chunk| unsafe {
                    let rest = self.$unchecked(chunk * size..);
                    rest.$unchecked(..size.min(rest.len()))
                })
            }

            fn $exact(&$($mutable)? self, size: usize) -> impl Iterator<Item = &$($mutable)? [T]> {
                assert!(size != 0, "chunk size must be non-zero");
                (0..self.len() / size).roc_project(move |chunk| unsafe { self.$unchecked(chunk * size..).$unchecked(..size) })
            }
        }
    };
}

shared_and_mutable!([] get get_unchecked: first last split_first split_last chunks chunks_exact);
shared_and_mutable!([mut] get_mut get_unchecked_mut:
    first_mut last_mut split_first_mut split_last_mut chunks_mut chunks_exact_mut);

#[core_functions(slice)]
impl<T> [T] {
    fn windows(&self, size: usize) -> impl Iterator<Item = &[T]> {
        assert!(size != 0, "window size must be non-zero");
        let count = self.len().saturating_sub(size - 1);
        (0..count)
            .roc_project(move |start| unsafe { self.get_unchecked(start..).get_unchecked(..size) })
    }

    fn copy_from_slice(&mut self, source: &[T]) {
        assert!(
            self.len() == source.len(),
            "copy_from_slice: source slice length ({}) does not match destination slice length ({})",
            source.len(),
            self.len()
        );
        for (to, from) in self.iter_mut().zip(source) {
            *to = *from;
        }
    }

    fn try_into<const N: usize>(&self) -> Result<[T; N], std::array::TryFromSliceError> {
        if self.len() != N {
            return Err(WRONG_LENGTH);
        }
        Ok(std::array::from_fn(|at| unsafe { *self.get_unchecked(at) }))
    }

    fn swap_with_slice(&mut self, other: &mut [T]) {
        assert!(self.len() == other.len(), "destination and source slices have different lengths");
        for (a, b) in self.iter_mut().zip(other) {
            std::mem::swap(a, b);
        }
    }

    fn copy_within(&mut self, source: std::ops::Range<usize>, destination: usize) {
        let (start, count) = (source.start, self[source].len());
        assert!(destination <= self.len() - count, "dest is out of bounds");
        for step in 0..count {
            let at = if destination <= start { step } else { count - 1 - step };
            unsafe { *self.get_unchecked_mut(destination + at) = *self.get_unchecked(start + at) };
        }
    }

    fn fill_with(&mut self, value: impl FnMut() -> T) {
        for element in self {
            *element = value();
        }
    }

    fn reverse(&mut self) {
        let len = self.len();
        for at in 0..len / 2 {
            unsafe {
                std::mem::swap(self.get_unchecked_mut(at), self.get_unchecked_mut(len - 1 - at))
            };
        }
    }

    fn rotate_left(&mut self, middle: usize) {
        assert!(middle <= self.len(), "assertion failed: mid <= self.len()");
        let (front, back) = self.split_at_mut(middle);
        front.reverse();
        back.reverse();
        self.reverse();
    }

    fn rotate_right(&mut self, count: usize) {
        assert!(count <= self.len(), "assertion failed: k <= self.len()");
        self.rotate_left(self.len() - count);
    }

    // As `core`'s, this finds the last of several equal elements.
    fn binary_search_by<'a>(
        &'a self,
        compare: impl FnMut(&'a T) -> Ordering,
    ) -> Result<usize, usize>
    where
        T: 'a,
    {
        let (mut base, mut size) = (0usize, self.len());
        if size == 0 {
            return Err(0);
        }
        // Each step takes the larger half, so their number depends on the length alone.
        for _ in 0..usize::BITS - (size - 1).leading_zeros() {
            let half = size / 2;
            if compare(unsafe { self.get_unchecked(base + half) }).is_le() {
                base += half;
            }
            size -= half;
        }
        let order = compare(unsafe { self.get_unchecked(base) });
        if order.is_eq() { Ok(base) } else { Err(base + order.is_lt() as usize) }
    }

    fn binary_search_by_key<'a, K: PartialOrd>(
        &'a self,
        wanted: &K,
        key: impl FnMut(&'a T) -> K,
    ) -> Result<usize, usize>
    where
        T: 'a,
    {
        self.binary_search_by(|element| {
            let own = key(element);
            if own < *wanted {
                Ordering::Less
            } else if *wanted < own {
                Ordering::Greater
            } else {
                Ordering::Equal
            }
        })
    }

    fn partition_point(&self, test: impl FnMut(&T) -> bool) -> usize {
        let found =
            self.binary_search_by(
                |element| if test(element) { Ordering::Less } else { Ordering::Greater },
            );
        found.unwrap_or_else(|at| at)
    }

    fn sort_by(&mut self, compare: impl FnMut(&T, &T) -> Ordering) {
        self.roc_insertion_sort(|a, b| compare(a, b).is_lt());
    }

    fn sort_by_key<K: PartialOrd>(&mut self, key: impl FnMut(&T) -> K) {
        self.roc_insertion_sort(|a, b| key(a) < key(b));
    }

    fn sort_unstable_by(&mut self, compare: impl FnMut(&T, &T) -> Ordering) {
        self.roc_sort(|a, b| compare(a, b).is_lt());
    }

    fn sort_unstable_by_key<K: PartialOrd>(&mut self, key: impl FnMut(&T) -> K) {
        self.roc_sort(|a, b| key(a) < key(b));
    }

    // Its loops have fixed bounds, so that a short array can stay in registers.
    fn roc_insertion_sort(&mut self, is_less: impl FnMut(&T, &T) -> bool) {
        for end in 1..self.len() {
            for back in 0..end {
                let (before, element) = unsafe {
                    (self.get_unchecked_mut(end - back - 1), self.get_unchecked_mut(end - back))
                };
                if !is_less(&*element, &*before) {
                    break;
                }
                std::mem::swap(before, element);
            }
        }
    }

    fn roc_sort(&mut self, is_less: impl FnMut(&T, &T) -> bool) {
        let len = self.len();
        if len <= INSERTION_LIMIT {
            return self.roc_insertion_sort(is_less);
        }
        // The first steps build the heap, and each later one moves its top to the end.
        for step in (0..len + len / 2).rev() {
            let (mut node, end) = if step >= len { (step - len, len) } else { (0, step) };
            if step < len {
                unsafe { std::mem::swap(self.get_unchecked_mut(0), self.get_unchecked_mut(step)) };
            }
            while 2 * node + 1 < end {
                let mut child = 2 * node + 1;
                unsafe {
                    if child + 1 < end
                        && is_less(self.get_unchecked(child), self.get_unchecked(child + 1))
                    {
                        child += 1;
                    }
                    if !is_less(self.get_unchecked(node), self.get_unchecked(child)) {
                        break;
                    }
                    std::mem::swap(self.get_unchecked_mut(node), self.get_unchecked_mut(child));
                }
                node = child;
            }
        }
    }
}

#[core_functions(array)]
impl<T, const N: usize> [T; N] {
    fn each_ref(&self) -> [&T; N] {
        std::array::from_fn(|at| &self[at])
    }

    fn each_mut(&mut self) -> [&mut T; N] {
        std::array::from_fn(|at| &mut self[at])
    }
}

#[core_functions(slice)]
impl<T: PartialEq> [T] {
    fn contains(&self, wanted: &T) -> bool {
        self.iter().any(|element| *element == *wanted)
    }

    fn starts_with(&self, start: &[T]) -> bool {
        self.len() >= start.len() && self.iter().zip(start).all(|(a, b)| *a == *b)
    }

    fn strip_prefix(&self, start: &[T]) -> Option<&[T]> {
        if self.starts_with(start) { self.get(start.len()..) } else { None }
    }

    fn ends_with(&self, end: &[T]) -> bool {
        self.len() >= end.len() && self[self.len() - end.len()..].starts_with(end)
    }
}

#[core_functions(slice)]
impl<T: PartialOrd> [T] {
    fn is_sorted(&self) -> bool {
        self.iter().zip(self.iter().skip(1)).all(|(a, b)| *a <= *b)
    }

    fn binary_search(&self, wanted: &T) -> Result<usize, usize> {
        self.binary_search_by(|element| {
            if *element < *wanted {
                Ordering::Less
            } else if *wanted < *element {
                Ordering::Greater
            } else {
                Ordering::Equal
            }
        })
    }

    fn sort(&mut self) {
        self.roc_insertion_sort(|a, b| *a < *b);
    }

    fn sort_unstable(&mut self) {
        self.roc_sort(|a, b| *a < *b);
    }

    fn select_nth_unstable(&mut self, index: usize) -> (&mut [T], &mut T, &mut [T]) {
        assert!(
            index < self.len(),
            "partition_at_index index {} greater than length of slice {}",
            index,
            self.len()
        );
        self.roc_sort(|a, b| *a < *b);
        (&mut self[..index], &mut self[index], &mut self[index + 1..])
    }
}

#[core_functions(slice)]
impl<T: DeviceValue> [T] {
    fn clone_from_slice(&mut self, source: &[T]) {
        assert!(self.len() == source.len(), "destination and source slices have different lengths");
        for (to, from) in self.iter_mut().zip(source) {
            *to = from.clone();
        }
    }
}
