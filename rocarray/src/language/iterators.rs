//! The iterators that device code can hold, and the describing twins of the methods that the back ends
//! implement themselves. [`library`](super::library) has the others.
#![allow(missing_docs, reason = "each item is the twin of the method that it names")]

use std::ops::{Range, RangeFrom, RangeInclusive};
use std::{array, iter, option, slice};

use super::lookup::{ByMut, ByValue, Certain, Forwarded, Found, Subject};
use super::probe::{Describer, unreached};
use super::tree::{Adapter, BinOp, BuiltIn, Function};
use crate::base::element::{Constant, Described, Referent, Type};

/// An iterator of device code.
#[diagnostic::on_unimplemented(
    message = "device code cannot iterate over `{Self}`",
    note = "for an iterator of your own, put `#[roc_device]` on its `impl Iterator`"
)]
pub trait DeviceIterator: Iterator<Item: Described> + Described + Referent {}

/// What device code can make an iterator of.
pub trait DeviceIterable:
    IntoIterator<IntoIter: DeviceIterator, Item: Described> + Described
{
}

impl<T: IntoIterator<IntoIter: DeviceIterator, Item: Described> + Described> DeviceIterable for T {}

macro_rules! iterators {
    ($([$($generics:tt)*] $ty:ty,)*) => {$(
        // SAFETY: it has no value on a device, and no constant is one.
        unsafe impl<$($generics)*> Described for $ty {
            fn ty() -> Type {
                <()>::ty()
            }

            fn constant(&self) -> Constant {
                Constant::Parts(Vec::new())
            }
        }

        impl<$($generics)*> Referent for $ty {}
        impl<$($generics)*> DeviceIterator for $ty where Self: Iterator<Item: Described> {}
    )*};
}

iterators! {
    ['a, T] slice::Iter<'a, T>,
    ['a, T] slice::IterMut<'a, T>,
    ['a, T] slice::Windows<'a, T>,
    ['a, T] slice::Chunks<'a, T>,
    ['a, T] slice::ChunksMut<'a, T>,
    ['a, T] slice::ChunksExact<'a, T>,
    ['a, T] slice::ChunksExactMut<'a, T>,
    [T, const N: usize] array::IntoIter<T, N>,
    ['a, T] option::Iter<'a, T>,
    [T] option::IntoIter<T>,
    [I, J] iter::Chain<I, J>,
    [I] iter::Cloned<I>,
    [I] iter::Copied<I>,
    [I] iter::Enumerate<I>,
    [I, F] iter::Filter<I, F>,
    [I, F] iter::FilterMap<I, F>,
    [I, J: IntoIterator, F] iter::FlatMap<I, J, F>,
    [I: Iterator<Item: IntoIterator>] iter::Flatten<I>,
    [F] iter::FromFn<F>,
    [I, F] iter::Inspect<I, F>,
    [I, F] iter::Map<I, F>,
    [I, F] iter::MapWhile<I, F>,
    [T] iter::Once<T>,
    [T] iter::Repeat<T>,
    [T] iter::RepeatN<T>,
    [F] iter::RepeatWith<F>,
    [I] iter::Rev<I>,
    [I, S, F] iter::Scan<I, S, F>,
    [I] iter::Skip<I>,
    [I, F] iter::SkipWhile<I, F>,
    [I] iter::StepBy<I>,
    [T, F] iter::Successors<T, F>,
    [I] iter::Take<I>,
    [I, F] iter::TakeWhile<I, F>,
    [I, J] iter::Zip<I, J>,
}

impl<T: Described> DeviceIterator for Range<T> where Self: Iterator<Item = T> {}
impl<T: Described> DeviceIterator for RangeInclusive<T> where Self: Iterator<Item = T> {}
impl<T: Described> DeviceIterator for RangeFrom<T> where Self: Iterator<Item = T> {}

macro_rules! adapters {
    ($($name:ident: $position:ident => $adapter:ident,)*) => {
        impl<I: DeviceIterator> Subject<I> {$(
            pub fn $name<A, R>(self, _: A, _: R) -> Found<impl Describer, Forwarded<$position>, Certain> {
                Found::new(|| Function::BuiltIn(Adapter::$adapter.into()))
            }
        )*}
    };
}

adapters! {
    __roc_find_by_ref: ByMut => ByRef,
    __roc_find_chain: ByValue => Chain,
    __roc_find_enumerate: ByValue => Enumerate,
    __roc_find_filter: ByValue => Filter,
    __roc_find_flatten: ByValue => Flatten,
    __roc_find_map: ByValue => Map,
    __roc_find_roc_project: ByValue => Project,
    __roc_find_rev: ByValue => Rev,
    __roc_find_skip: ByValue => Skip,
    __roc_find_step_by: ByValue => StepBy,
    __roc_find_take: ByValue => Take,
    __roc_find_take_while: ByValue => TakeWhile,
    __roc_find_zip: ByValue => Zip,
}

type Consumes<D> = Found<D, Forwarded<ByValue>, Certain>;

impl<I: DeviceIterator> Subject<I> {
    pub fn __roc_find_sum<S>(self, _: (), _: S) -> Consumes<impl Describer> {
        Found::new(|| Function::BuiltIn(BuiltIn::Total(BinOp::Add)))
    }

    pub fn __roc_find_product<S>(self, _: (), _: S) -> Consumes<impl Describer> {
        Found::new(|| Function::BuiltIn(BuiltIn::Total(BinOp::Mul)))
    }
}

/// The subject of a number has these names too, so those of an iterator cannot be inherent.
pub trait Extremes<I: DeviceIterator<Item: PartialOrd>>: Sized {
    fn __roc_find_min(self, _: (), result: Option<I::Item>) -> Consumes<impl Describer> {
        unreached::<Subject<I>>().__roc_find_least((), result)
    }

    fn __roc_find_max(self, _: (), result: Option<I::Item>) -> Consumes<impl Describer> {
        unreached::<Subject<I>>().__roc_find_greatest((), result)
    }
}

impl<I: DeviceIterator<Item: PartialOrd>> Extremes<I> for Subject<I> {}
