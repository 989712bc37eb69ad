//! How the CPU back end moves values that other threads may be writing: one leaf at a time.

use std::any::TypeId;
use std::mem::{MaybeUninit, transmute_copy};
use std::ops::{Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering::Relaxed};

use half::{bf16, f16};
use num_complex::Complex;

use super::{Impls, Operators, Width, for_tuples};

/// A value in the CPU's copy of a kernel.
///
/// # Safety
/// The type has no destructor. An [`Element`](super::Element) loads and stores each leaf with one
/// atomic access. The defaults are for types that never lie in an array, and for those with a payload,
/// which threads never race on. `__INTEGER` is `Some` only for a built-in integer, or a reference to one.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be used in device code",
    label = "not a device type",
    note = "a struct or an enum of your own needs `#[derive(DeviceStruct)]`"
)]
pub unsafe trait Leaves: Sized {
    /// The integer that this is, or refers to.
    #[doc(hidden)]
    const __INTEGER: Option<Width> = None;

    /// The standard traits that a device can stand in for.
    #[doc(hidden)]
    const __IMPLS: Impls = Impls::ALL;

    /// The standard traits that a user has implemented for this, or for what it refers to.
    #[doc(hidden)]
    const __OPERATORS: Operators = Operators::NONE;

    /// The address and the type of the value at the end of any references.
    ///
    /// # Safety
    /// `at` points to a valid value.
    #[doc(hidden)]
    #[inline(always)]
    unsafe fn __follow(at: *const Self) -> (*const u8, TypeId) {
        (at.cast(), typeid::of::<Self>())
    }

    /// The number, if `__INTEGER` is `Some`. A `u128` gives its bits.
    #[doc(hidden)]
    #[inline]
    fn __integer(_: &Self) -> i128 {
        0
    }

    /// The low bits of a number, if this is an integer.
    #[doc(hidden)]
    #[inline]
    fn __wrap(_: i128) -> Option<Self> {
        None
    }

    /// The addresses that this refers to, if it is a reference.
    #[doc(hidden)]
    #[inline]
    fn __referent(_: &Self) -> Option<Range<usize>> {
        None
    }

    /// # Safety
    /// `from` points to a valid value, which other threads access only through this trait.
    #[doc(hidden)]
    #[inline]
    unsafe fn __load(from: *const Self) -> Self {
        // SAFETY: no other thread writes a type that keeps this default.
        unsafe { from.read() }
    }

    /// # Safety
    /// `to` is valid for writes, and other threads access it only through this trait.
    #[doc(hidden)]
    #[inline]
    unsafe fn __store(to: *mut Self, value: Self) {
        // SAFETY: no other thread writes a type that keeps this default.
        unsafe { to.write(value) }
    }
}

/// Where following references ends: any type of device code that is not itself a reference.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be used in device code",
    label = "not a device type",
    note = "a struct or an enum of your own needs `#[derive(DeviceStruct)]`"
)]
pub trait Referent {}

/// A number, `bool` or `Complex`, whose functions come from `std` and the number crates.
pub trait Library {}

/// The items of [`Leaves`] that make a type an integer.
macro_rules! integer_items {
    () => {
        const __INTEGER: Option<Width> =
            Some(Width { bits: Self::BITS, is_signed: Self::MIN != 0 });

        #[inline(always)]
        fn __integer(value: &Self) -> i128 {
            *value as i128
        }

        #[inline(always)]
        fn __wrap(number: i128) -> Option<Self> {
            Some(number as Self)
        }
    };
}
pub(super) use integer_items;

macro_rules! scalars {
    ($($t:ty: $atomic:ident $bits:ident $($more:ident)?,)*) => {$(
        // SAFETY: the one leaf moves with one atomic access of its size.
        unsafe impl Leaves for $t {
            $($more!();)?
            #[inline]
            unsafe fn __load(from: *const Self) -> Self {
                const { assert!(align_of::<$t>() == align_of::<$atomic>()) };
                // SAFETY: the atomic has this type's size and alignment. The bits are those of one
                // whole store of this type. A relaxed load may read memory that is read-only.
                unsafe { transmute_copy::<$bits, Self>(&(*from.cast::<$atomic>()).load(Relaxed)) }
            }
            #[inline]
            unsafe fn __store(to: *mut Self, value: Self) {
                // SAFETY: the atomic has this type's size and alignment.
                unsafe { (*to.cast::<$atomic>()).store(transmute_copy(&value), Relaxed) }
            }
        }
        impl Referent for $t {}
        impl Library for $t {}
    )*};
}

scalars! {
    bool: AtomicU8 u8,
    i8: AtomicU8 u8 integer_items,
    i16: AtomicU16 u16 integer_items,
    i32: AtomicU32 u32 integer_items,
    i64: AtomicU64 u64 integer_items,
    isize: AtomicU64 u64 integer_items,
    u8: AtomicU8 u8 integer_items,
    u16: AtomicU16 u16 integer_items,
    u32: AtomicU32 u32 integer_items,
    u64: AtomicU64 u64 integer_items,
    usize: AtomicU64 u64 integer_items,
    f16: AtomicU16 u16,
    bf16: AtomicU16 u16,
    f32: AtomicU32 u32,
    f64: AtomicU64 u64,
}

// SAFETY: each part moves as its own type does.
unsafe impl<T: Leaves> Leaves for Complex<T> {
    #[inline]
    unsafe fn __load(from: *const Self) -> Self {
        // SAFETY: the caller's promise covers both fields.
        unsafe { Self::new(T::__load(&raw const (*from).re), T::__load(&raw const (*from).im)) }
    }

    #[inline]
    unsafe fn __store(to: *mut Self, value: Self) {
        // SAFETY: the caller's promise covers both fields.
        unsafe {
            T::__store(&raw mut (*to).re, value.re);
            T::__store(&raw mut (*to).im, value.im);
        }
    }
}

// SAFETY: each element moves as its own type does.
unsafe impl<T: Leaves, const N: usize> Leaves for [T; N] {
    const __IMPLS: Impls = T::__IMPLS;

    #[inline]
    unsafe fn __load(from: *const Self) -> Self {
        let mut value = MaybeUninit::<Self>::uninit();
        let (from, to) = (from.cast::<T>(), value.as_mut_ptr().cast::<T>());
        // SAFETY: both arrays have `N` elements, and the loop writes all of `value`.
        unsafe {
            for i in 0..N {
                to.add(i).write(T::__load(from.add(i)));
            }
            value.assume_init()
        }
    }

    #[inline]
    unsafe fn __store(to: *mut Self, value: Self) {
        for (i, element) in value.into_iter().enumerate() {
            // SAFETY: the array has `N` elements.
            unsafe { T::__store(to.cast::<T>().add(i), element) }
        }
    }
}

impl<T> Referent for Complex<T> {}
impl<T> Library for Complex<T> {}
impl<T, const N: usize> Referent for [T; N] {}
impl<T> Referent for [T] {}

macro_rules! unraced_types {
    ($([$($param:ident)*] $t:ty,)*) => {$(
        // SAFETY: this has a payload, has no bytes or is no element. Its parts have no destructors.
        unsafe impl<$($param: Leaves),*> Leaves for $t {
            const __IMPLS: Impls = Impls::ALL$(.and($param::__IMPLS))*;
        }

        impl<$($param),*> Referent for $t {}
    )*};
}

unraced_types! {
    [] (),
    [] RangeFull,
    [] std::convert::Infallible,
    [] std::num::TryFromIntError,
    [] std::array::TryFromSliceError,
    [A] std::cmp::Reverse<A>,
    [A] Option<A>,
    [A B] Result<A, B>,
    [A] Range<A>,
    [A] RangeInclusive<A>,
    [A] RangeFrom<A>,
    [A] RangeTo<A>,
    [A] RangeToInclusive<A>,
}

macro_rules! tuples {
    ($(($($t:ident $i:tt),*))*) => {$(
        // SAFETY: each part moves as its own type does.
        unsafe impl<$($t: Leaves),*> Leaves for ($($t,)*) {
            const __IMPLS: Impls = Impls::ALL$(.and($t::__IMPLS))*;

            #[inline]
            unsafe fn __load(from: *const Self) -> Self {
                // SAFETY: the caller's promise covers every part.
                unsafe { ($($t::__load(&raw const (*from).$i),)*) }
            }

            #[inline]
            unsafe fn __store(to: *mut Self, value: Self) {
                // SAFETY: the caller's promise covers every part.
                unsafe { $($t::__store(&raw mut (*to).$i, value.$i);)* }
            }
        }

        impl<$($t),*> Referent for ($($t,)*) {}
    )*};
}

for_tuples!(tuples);

/// Calls `$move` with the number of the size of `$t`, if there is one.
macro_rules! by_size {
    ($t:ty, $move:ident, $otherwise:expr) => {
        match (size_of::<$t>(), align_of::<$t>()) {
            (1, 1) => $move!(u8),
            (2, 2) => $move!(u16),
            (4, 4) => $move!(u32),
            (8, 8) => $move!(u64),
            _ => $otherwise,
        }
    };
}

/// [`Leaves::__load`] for an enum without fields, which is a single leaf.
///
/// # Safety
/// That of `__load`, and `T` is such an enum with no `align`.
#[inline]
pub unsafe fn load_tag<T>(from: *const T) -> T {
    macro_rules! load {
        ($bits:ty) => {
            transmute_copy(&<$bits>::__load(from.cast()))
        };
    }
    // SAFETY: the enum is a number of its own size, or has no bytes. The bits are those of one whole
    // store.
    unsafe { by_size!(T, load, from.read()) }
}

/// [`Leaves::__store`] for an enum without fields.
///
/// # Safety
/// That of `__store`, and `T` is such an enum with no `align`.
#[inline]
pub unsafe fn store_tag<T>(to: *mut T, value: T) {
    macro_rules! store {
        ($bits:ty) => {
            <$bits>::__store(to.cast(), transmute_copy(&value))
        };
    }
    // SAFETY: the enum is a number of its own size, or has no bytes.
    unsafe { by_size!(T, store, to.write(value)) }
}

// SAFETY: it is an enum without fields.
unsafe impl Leaves for std::cmp::Ordering {
    #[inline]
    unsafe fn __load(from: *const Self) -> Self {
        // SAFETY: the caller's promise.
        unsafe { load_tag(from) }
    }

    #[inline]
    unsafe fn __store(to: *mut Self, value: Self) {
        // SAFETY: the caller's promise.
        unsafe { store_tag(to, value) }
    }
}

impl Referent for std::cmp::Ordering {}
