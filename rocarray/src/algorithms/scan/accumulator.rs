//! The types that a scan computes in, and the way into and out of them.

use std::ops::{Add, Mul};

use num_traits::AsPrimitive;

use super::{MIN, PRODUCT, SUM};
use crate::algorithms::primitive::Primitive;
use crate::{Element, roc_device};

/// A value that groups pass to each other as 32-bit words, one for every four bytes of its size.
#[roc_device]
pub(super) trait Words: Element {
    fn word(value: Self, index: usize) -> u32;
    /// The value whose words are all zero.
    fn blank() -> Self;
    /// Sets a word that is still zero.
    fn with_word(value: Self, index: usize, word: u32) -> Self;
}

/// A type that device code can scan in, under the operator `OP`.
#[roc_device]
pub(super) trait Combine<const OP: u8>: Words {
    fn combine(earlier: Self, later: Self) -> Self;
}

/// A type that a scan computes in.
pub(super) trait Accumulator<const OP: u8>: Combine<OP> {
    /// The value that changes no other.
    const IDENTITY: Self;
    /// Whether combining takes so much code that a work-item should hold half as many of them.
    const IS_BULKY: bool = false;

    /// [`Combine::combine`], with integers that wrap on the host too.
    #[inline]
    fn wrapping(earlier: Self, later: Self) -> Self {
        Self::combine(earlier, later)
    }
}

/// A type that a scan reads or writes, while it computes in `A`.
#[roc_device]
pub(super) trait Stored<A: Element>: Element {
    fn lift(value: Self) -> A;
    fn finish(total: A) -> Self;
}

/// A number that is its own accumulator.
pub(super) trait Plain:
    Primitive<Bits: From<u32>> + Add<Output = Self> + Mul<Output = Self>
{
    /// The identity of each operator.
    const IDENTITIES: [Self; 4];
}

macro_rules! plain {
    ($($t:ty: $identities:expr;)*) => {$(
        impl Plain for $t {
            const IDENTITIES: [Self; 4] = $identities;
        }
    )*};
}

plain! {
    i32: [0, 1, i32::MAX, i32::MIN];
    u32: [0, 1, u32::MAX, u32::MIN];
    i64: [0, 1, i64::MAX, i64::MIN];
    u64: [0, 1, u64::MAX, u64::MIN];
    f32: [-0.0, 1.0, f32::INFINITY, f32::NEG_INFINITY];
    f64: [-0.0, 1.0, f64::INFINITY, f64::NEG_INFINITY];
}

#[roc_device]
impl<A: Plain> Words for A {
    fn word(value: A, index: usize) -> u32 {
        (value.to_bits() >> (32 * index)).as_()
    }

    fn blank() -> A {
        A::from_bits(<A::Bits>::from(0u32))
    }

    fn with_word(value: A, index: usize, word: u32) -> A {
        A::from_bits(value.to_bits() | <A::Bits>::from(word) << (32 * index))
    }
}

#[roc_device]
impl<A: Plain, const OP: u8> Combine<OP> for A {
    #[inline]
    #[allow(clippy::eq_op, reason = "only NaN differs from itself")]
    fn combine(earlier: A, later: A) -> A {
        if OP == SUM {
            earlier + later
        } else if OP == PRODUCT {
            earlier * later
        } else {
            let wins = if OP == MIN { later < earlier } else { later > earlier };
            if wins | (later != later) { later } else { earlier }
        }
    }
}

impl<A: Plain, const OP: u8> Accumulator<OP> for A {
    const IDENTITY: A = A::IDENTITIES[OP as usize];

    #[inline]
    fn wrapping(earlier: A, later: A) -> A {
        match OP {
            SUM => A::plus(earlier, later),
            PRODUCT => A::times(earlier, later),
            _ => <A as Combine<OP>>::combine(earlier, later),
        }
    }
}

#[roc_device]
impl<T: Primitive + AsPrimitive<A>, A: Plain + AsPrimitive<T>> Stored<A> for T {
    #[inline]
    fn lift(value: T) -> A {
        value.as_()
    }

    #[inline]
    fn finish(total: A) -> T {
        total.as_()
    }
}

/// Lets a scan read and write a type as it is, as it does the totals of segments.
macro_rules! stored_as_itself {
    ([$($generics:tt)*] $t:ty) => {
        #[crate::roc_device]
        impl<$($generics)*> Stored<$t> for $t {
            #[inline]
            fn lift(value: Self) -> Self {
                value
            }

            #[inline]
            fn finish(total: Self) -> Self {
                total
            }
        }
    };
}

pub(super) use stored_as_itself;
