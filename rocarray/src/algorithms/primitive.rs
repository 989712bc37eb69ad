//! From the public families of element types to the concrete types that kernels compute with.

use std::ops::{Add, Shl, Shr, Sub};

use num_traits::AsPrimitive;

use crate::base::element::Scalar;
use crate::{Element, Integer, Number, Ordered, bf16, f16, roc_device};

/// An unsigned integer that holds the bits of a [`Primitive`].
#[roc_device]
pub(super) trait Bits:
    Integer
    + Ord
    + AsPrimitive<u32>
    + AsPrimitive<u64>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Shl<usize, Output = Self>
    + Shr<usize, Output = Self>
{
    /// This type, or `u32` if that is wider. A GPU compares narrower ones more slowly.
    type Word: Bits;
    const ONES: Self;

    fn truncated(wide: u64) -> Self;
}

macro_rules! bits {
    ($($t:ty: $word:ty),*) => {$(
        #[roc_device]
        #[allow(clippy::unnecessary_cast, reason = "one of the types is `u64`")]
        impl Bits for $t {
            type Word = $word;
            const ONES: Self = <$t>::MAX;

            #[inline]
            fn truncated(wide: u64) -> Self {
                wide as $t
            }
        }
    )*};
}

bits!(u8: u32, u16: u32, u32: u32, u64: u64);

/// An integer or a float.
#[roc_device]
pub(super) trait Primitive: Number + Ordered + AsPrimitive<f64> {
    type Bits: Bits;
    const IS_FLOAT: bool;
    /// The sign bit, or 0 if there is none.
    const SIGN: Self::Bits;
    /// The bits of the greatest value, which for a float is infinity.
    const GREATEST: Self::Bits;

    fn to_bits(self) -> Self::Bits;
    fn from_bits(bits: Self::Bits) -> Self;
}

macro_rules! primitives {
    (|$x:ident| $($t:ty: $bits:ty, $is_float:literal, $signed:literal, $greatest:expr, $to:expr, $from:expr;)*) => {$(
        #[roc_device]
        #[allow(clippy::unnecessary_cast, reason = "an unsigned integer is its own bits")]
        impl Primitive for $t {
            type Bits = $bits;
            const IS_FLOAT: bool = $is_float;
            const SIGN: $bits = ($signed as $bits).rotate_right(1);
            const GREATEST: $bits = <$bits>::from_ne_bytes($greatest.to_ne_bytes());

            #[inline]
            fn to_bits(self) -> $bits {
                let $x = self;
                $to
            }
            #[inline]
            fn from_bits($x: $bits) -> Self {
                $from
            }
        }
    )*};
}

primitives! {
    |x|
    u8: u8, false, false, u8::MAX, x as u8, x as u8;
    u16: u16, false, false, u16::MAX, x as u16, x as u16;
    u32: u32, false, false, u32::MAX, x as u32, x as u32;
    u64: u64, false, false, u64::MAX, x as u64, x as u64;
    i8: u8, false, true, i8::MAX, x as u8, x as i8;
    i16: u16, false, true, i16::MAX, x as u16, x as i16;
    i32: u32, false, true, i32::MAX, x as u32, x as i32;
    i64: u64, false, true, i64::MAX, x as u64, x as i64;
    f16: u16, true, true, f16::INFINITY, f16::to_bits(x), f16::from_bits(x);
    bf16: u16, true, true, bf16::INFINITY, bf16::to_bits(x), bf16::from_bits(x);
    f32: u32, true, true, f32::INFINITY, f32::to_bits(x), f32::from_bits(x);
    f64: u64, true, true, f64::INFINITY, f64::to_bits(x), f64::from_bits(x);
}

/// A number that orders keys as sorting does: -0.0 equals 0.0, and all NaNs tie for last.
#[roc_device]
#[inline]
pub(super) fn ordinal<K: Primitive>(key: K) -> K::Bits {
    let bits = key.to_bits();
    if !K::IS_FLOAT {
        return bits ^ K::SIGN;
    }
    let magnitude = bits & !K::SIGN;
    let number = if bits == magnitude { K::SIGN + magnitude } else { K::SIGN - magnitude };
    if magnitude > K::GREATEST { <K::Bits>::ONES } else { number }
}

/// A key that has this [`ordinal`].
#[roc_device]
#[inline]
pub(super) fn from_ordinal<K: Primitive>(number: K::Bits) -> K {
    let is_negative_float = K::IS_FLOAT & (number < K::SIGN);
    K::from_bits(if is_negative_float { (K::SIGN - number) | K::SIGN } else { number ^ K::SIGN })
}

/// Whether several keys have this [`ordinal`]: the two zeros, or the NaNs.
#[roc_device]
#[inline]
pub(super) fn is_tie<K: Primitive>(number: K::Bits) -> bool {
    K::IS_FLOAT & ((number == K::SIGN) | (number == <K::Bits>::ONES))
}

/// Whether `T` is one of `scalars`.
pub(super) const fn is_among<T: Element>(scalars: &[Scalar]) -> bool {
    match (T::SCALAR, scalars) {
        (Some(own), [first, rest @ ..]) => own as u8 == *first as u8 || is_among::<T>(rest),
        _ => false,
    }
}

/// Evaluates the arm that lists the scalar of `$t`. The others are never compiled to machine code.
macro_rules! by_scalar {
    ($t:ty { $($($scalar:ident)|+ => $arm:expr,)+ $(_ => $otherwise:expr,)? }) => {
        $(if const { $crate::algorithms::primitive::is_among::<$t>(&[$($crate::base::element::Scalar::$scalar),+]) } {
            $arm
        } else)+ {
            $crate::algorithms::primitive::by_scalar!(@otherwise $($otherwise)?)
        }
    };
    (@otherwise $otherwise:expr) => { $otherwise };
    (@otherwise) => { unreachable!("the element type's bounds leave no other scalar") };
}

/// Evaluates `$body` with `$p` as the [`Primitive`] that has the size, the values and the order of
/// the integer type `$t`.
macro_rules! with_integer {
    ($t:ty as $p:ident, $body:expr $(, $($scalar:ident)|+ => $more:ty)*) => {
        $crate::algorithms::primitive::by_scalar!($t {
            Bool | U8 => { type $p = u8; $body },
            U16 => { type $p = u16; $body },
            U32 => { type $p = u32; $body },
            U64 => { type $p = u64; $body },
            I8 => { type $p = i8; $body },
            I16 => { type $p = i16; $body },
            I32 => { type $p = i32; $body },
            I64 => { type $p = i64; $body },
            $($($scalar)|+ => { type $p = $more; $body },)*
        })
    };
}

/// As [`with_integer`], for any ordered type.
macro_rules! with_primitive {
    ($t:ty as $p:ident, $body:expr) => {
        $crate::algorithms::primitive::with_integer!(
            $t as $p, $body, F16 => $crate::f16, Bf16 => $crate::bf16, F32 => f32, F64 => f64
        )
    };
}

pub(super) use {by_scalar, with_integer, with_primitive};
