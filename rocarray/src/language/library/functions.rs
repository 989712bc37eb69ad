//! Free functions of `core::mem` and `core::iter`.

use super::core_functions;
use crate::base::element::DeviceValue;

/// `mem::replace`.
#[core_functions(mem)]
fn replace<T>(place: &mut T, value: T) -> T {
    let old = *place;
    *place = value;
    old
}

/// `mem::take`.
#[core_functions(mem)]
fn take<T: DeviceValue + Default>(place: &mut T) -> T {
    std::mem::replace(place, T::default())
}

/// `iter::once`.
#[core_functions(iter)]
fn once<T>(value: T) -> impl Iterator<Item = T> {
    Some(value).into_iter()
}

/// `iter::repeat`.
#[core_functions(iter)]
fn repeat<T: DeviceValue>(value: T) -> impl Iterator<Item = T> {
    (0usize..).map(move |_| value.clone())
}

/// `iter::repeat_n`.
#[core_functions(iter)]
fn repeat_n<T: DeviceValue>(value: T, count: usize) -> impl Iterator<Item = T> {
    (0..count).map(move |_| value.clone())
}

/// `iter::repeat_with`.
#[core_functions(iter)]
fn repeat_with<T>(value: impl FnMut() -> T) -> impl Iterator<Item = T> {
    (0usize..).map(move |_| value())
}

/// `iter::successors`.
#[core_functions(iter)]
fn successors<T>(
    mut next: Option<T>,
    after: impl FnMut(&T) -> Option<T>,
) -> impl Iterator<Item = T> {
    std::iter::from_fn(move || {
        let item = next?;
        next = after(&item);
        Some(item)
    })
}

/// `iter::zip`.
#[core_functions(iter)]
fn zip<A: IntoIterator, B: IntoIterator>(a: A, b: B) -> impl Iterator<Item = (A::Item, B::Item)> {
    a.into_iter().zip(b)
}
