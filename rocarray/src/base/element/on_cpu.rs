//! The type that stands for each type in the CPU's copy of a kernel, and the way back.
//!
//! They differ only where there is a reference, which that copy replaces with a handle.

use std::cmp::{Ordering, Reverse};
use std::ops::{Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};

use half::{bf16, f16};
use num_complex::Complex;

use super::Library;

/// A type of device code.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be used in device code",
    label = "not a device type",
    note = "a struct or an enum of your own needs `#[derive(DeviceStruct)]`"
)]
pub trait OnCpu {
    /// What stands for it.
    #[doc(hidden)]
    type __Cpu;
}

/// What stands for `T` in the CPU's copy of a kernel.
pub type Cpu<T> = <T as OnCpu>::__Cpu;

/// A type of the CPU's copy of a kernel.
pub trait FromCpu {
    /// What it stands for.
    #[doc(hidden)]
    type __Native;
}

/// What `T` stands for.
pub type Native<T> = <T as FromCpu>::__Native;

// One `impl` for all numbers lets rustc see through it before a literal has its type.
impl<T: Library> FromCpu for T {
    type __Native = T;
}

macro_rules! numbers {
    ($($t:ty)*) => {$(
        impl OnCpu for $t {
            type __Cpu = Self;
        }
    )*};
}

numbers!(bool i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize f16 bf16 f32 f64);

impl<T> OnCpu for Complex<T> {
    type __Cpu = Self;
}

macro_rules! unchanged {
    ($($t:ty $(where $param:ident)?,)*) => {$(
        impl<$($param)?> OnCpu for $t {
            type __Cpu = Self;
        }

        impl<$($param)?> FromCpu for $t {
            type __Native = Self;
        }
    )*};
}

unchanged! {
    (),
    Ordering,
    RangeFull,
    std::convert::Infallible,
    std::num::TryFromIntError,
    std::array::TryFromSliceError,
    Range<T> where T,
    RangeInclusive<T> where T,
    RangeFrom<T> where T,
    RangeTo<T> where T,
    RangeToInclusive<T> where T,
}

macro_rules! containers {
    ($($container:ident<$($param:ident),*>)*) => {$(
        impl<$($param: OnCpu),*> OnCpu for $container<$($param),*> {
            type __Cpu = $container<$(Cpu<$param>),*>;
        }

        impl<$($param: FromCpu),*> FromCpu for $container<$($param),*> {
            type __Native = $container<$(Native<$param>),*>;
        }
    )*};
    ($(($($param:ident)*))*) => {$(
        impl<$($param: OnCpu),*> OnCpu for ($($param,)*) {
            type __Cpu = ($(Cpu<$param>,)*);
        }

        impl<$($param: FromCpu),*> FromCpu for ($($param,)*) {
            type __Native = ($(Native<$param>,)*);
        }
    )*};
}

containers!(Option<T> Result<T, E> Reverse<T>);
containers! {
    (A) (A B) (A B C) (A B C D) (A B C D E) (A B C D E F) (A B C D E F G) (A B C D E F G H)
}

impl<T: OnCpu, const N: usize> OnCpu for [T; N] {
    type __Cpu = [Cpu<T>; N];
}

impl<T: FromCpu, const N: usize> FromCpu for [T; N] {
    type __Native = [Native<T>; N];
}
