//! How the CPU back end moves values that other threads may be writing: one leaf at a time.

use std::any::TypeId;
use std::iter::{Cloned, Copied, Enumerate, Map, Rev, Skip, StepBy, Take, Zip};
use std::mem::{MaybeUninit, transmute_copy};
use std::ops::{Range, RangeFrom, RangeInclusive, RangeTo, RangeToInclusive};
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering::Relaxed};

use half::{bf16, f16};
use num_complex::Complex;

use super::{Impls, Operators, Scalar};

/// A value in the CPU's copy of a kernel.
///
/// # Safety
/// The type has no destructor. An [`Element`](super::Element) loads and stores each leaf with one
/// atomic access; only types that never lie in an array or in shared memory keep the defaults.
/// `__INTEGER` is `Some` only for a built-in integer, or a reference to one, and `__id` is the
/// type's own.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be used in device code",
    label = "not a device type",
    note = "use numbers, `bool`, tuples, arrays, `Option`, or a type marked `#[derive(DeviceStruct)]`"
)]
pub unsafe trait Leaves: Sized {
    /// The integer that this is, or refers to.
    #[doc(hidden)]
    const __INTEGER: Option<Scalar> = None;

    /// The standard traits that a device can stand in for.
    #[doc(hidden)]
    const __IMPLS: Impls = Impls::ALL;

    /// The operators that a user has defined for this.
    #[doc(hidden)]
    const __OPERATORS: Operators = Operators::NONE;

    /// The type's id, if it can be an operand or the result of such an operator.
    #[doc(hidden)]
    #[inline]
    fn __id() -> Option<TypeId> {
        None
    }

    /// The number, if `__INTEGER` is `Some`.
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
        // SAFETY: a type that keeps this default is private to one work-item.
        unsafe { from.read() }
    }

    /// # Safety
    /// `to` is valid for writes, and other threads access it only through this trait.
    #[doc(hidden)]
    #[inline]
    unsafe fn __store(to: *mut Self, value: Self) {
        // SAFETY: a type that keeps this default is private to one work-item.
        unsafe { to.write(value) }
    }
}

/// Where following references ends: any type of device code that is not itself a reference.
pub trait Referent {}

/// A number, `bool` or `Complex`, whose functions come from `std` and the number crates.
pub trait Library {}

macro_rules! scalars {
    ($($t:ty: $atomic:ident $bits:ident $($integer:ident)?,)*) => {$(
        // SAFETY: the one leaf moves with one atomic access of its size.
        unsafe impl Leaves for $t {
            $(
                const __INTEGER: Option<Scalar> = Some(Scalar::$integer);
                #[inline(always)]
                fn __integer(value: &Self) -> i128 {
                    *value as i128
                }
                #[inline(always)]
                fn __wrap(number: i128) -> Option<Self> {
                    Some(number as Self)
                }
            )?
            #[inline(always)]
            fn __id() -> Option<TypeId> {
                Some(TypeId::of::<Self>())
            }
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
    i8: AtomicU8 u8 I8,
    i16: AtomicU16 u16 I16,
    i32: AtomicU32 u32 I32,
    i64: AtomicU64 u64 I64,
    isize: AtomicU64 u64 I64,
    u8: AtomicU8 u8 U8,
    u16: AtomicU16 u16 U16,
    u32: AtomicU32 u32 U32,
    u64: AtomicU64 u64 U64,
    usize: AtomicU64 u64 U64,
    f16: AtomicU16 u16,
    bf16: AtomicU16 u16,
    f32: AtomicU32 u32,
    f64: AtomicU64 u64,
}

// SAFETY: each part moves as its own type does.
unsafe impl<T: Leaves + 'static> Leaves for Complex<T> {
    #[inline(always)]
    fn __id() -> Option<TypeId> {
        Some(TypeId::of::<Self>())
    }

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

// SAFETY: it has no bytes.
unsafe impl Leaves for () {
    #[inline(always)]
    fn __id() -> Option<TypeId> {
        Some(TypeId::of::<Self>())
    }
}

impl Referent for () {}
impl<T> Referent for Complex<T> {}
impl<T> Library for Complex<T> {}
impl<T, const N: usize> Referent for [T; N] {}
impl<T> Referent for [T] {}

macro_rules! private_types {
    ($([$($param:ident)*] $t:ty,)*) => {$(
        // SAFETY: this is no element, and its parts have no destructors.
        unsafe impl<$($param: Leaves),*> Leaves for $t {
            const __IMPLS: Impls = Impls::ALL$(.and($param::__IMPLS))*;
        }
        impl<$($param),*> Referent for $t {}
    )*};
}

private_types! {
    [A] Option<A>,
    [A] Range<A>,
    [A] RangeInclusive<A>,
    [A] RangeFrom<A>,
    [A] RangeTo<A>,
    [A] RangeToInclusive<A>,
    [A] (A,),
    [A B] (A, B),
    [A B C] (A, B, C),
    [A B C D] (A, B, C, D),
    [A B C D E] (A, B, C, D, E),
    [A B C D E F] (A, B, C, D, E, F),
    [A B C D E F G] (A, B, C, D, E, F, G),
    [A B C D E F G H] (A, B, C, D, E, F, G, H),
}

macro_rules! iterators {
    ($([$($generics:tt)*] $t:ty,)*) => {$(
        // SAFETY: this is no element. The CPU's copy makes one only from handles and values of
        // device code, so dropping it does nothing.
        unsafe impl<$($generics)*> Leaves for $t {}
        impl<$($generics)*> Referent for $t {}
    )*};
}

iterators! {
    [T] std::slice::Iter<'_, T>,
    [T] std::slice::IterMut<'_, T>,
    [T, const N: usize] std::array::IntoIter<T, N>,
    [I] Enumerate<I>,
    [I, J] Zip<I, J>,
    [I] Rev<I>,
    [I] StepBy<I>,
    [I] Take<I>,
    [I] Skip<I>,
    [I] Copied<I>,
    [I] Cloned<I>,
    [I, F] Map<I, F>,
}
