//! Which digit each pass of the radix sort orders by, and which passes can be skipped.
//!
//! Integer keys often use a small part of their type's range. So the first pass also finds their
//! extremes, and the later ones read the digits of each key's distance from the least. The host
//! does not wait for the extremes: it launches every pass, and those with nothing to do return at
//! once. The passes between the first and the last alternate between two arrays, so they are
//! skipped in pairs. The last takes the highest digit that varies.

use num_traits::AsPrimitive;

use crate::algorithms::primitive::{Bits, Primitive, from_ordinal, ordinal};
use crate::prelude::*;

pub const DIGIT_BITS: usize = 8;
pub const DIGITS: usize = 1 << DIGIT_BITS;

/// Whether passes may be skipped. Floats seldom lie close together, and keys of two bytes have no
/// pair of passes to skip.
#[roc_device]
#[inline]
pub(super) fn may_skip<K: Primitive>() -> bool {
    !K::IS_FLOAT && size_of::<K>() >= 4
}

/// Widens `extremes` to hold `key`. They are the complement of the least ordinal, and the greatest,
/// so that both start at zero and only rise.
#[roc_device]
#[inline]
pub(super) fn widened<K: Primitive>(extremes: [u64; 2], key: K) -> [u64; 2] {
    let (below, above): (u64, u64) = ((!ordinal(key)).as_(), ordinal(key).as_());
    [extremes[0].max(below), extremes[1].max(above)]
}

/// The digit that a pass orders by.
#[derive(Clone, Copy, DeviceStruct)]
pub(super) struct Digit {
    /// What is subtracted from each ordinal. Its lowest digit is 0, as the first pass assumes.
    base: u64,
    shift: usize,
}

/// The digit of the pass for the byte at `shift`, unless that pass is skipped. `extremes` is empty
/// if they are unknown.
#[roc_device]
#[inline]
pub(super) fn digit_of_pass<K: Primitive>(shift: usize, extremes: &[u64]) -> Option<Digit> {
    if !may_skip::<K>() || extremes.len() < 2 {
        return Some(Digit { base: 0, shift });
    }
    let pass = shift / DIGIT_BITS;
    let ones = u64::MAX >> (64 - 8 * size_of::<K>());
    let base = (ones - extremes[0]) & !(DIGITS as u64 - 1);
    let highest = (63 - ((extremes[1] - base) | 1).leading_zeros()) as usize / DIGIT_BITS;
    if pass == size_of::<K>() - 1 {
        return Some(Digit { base, shift: highest * DIGIT_BITS });
    }
    let first_of_pair = (pass - 1) | 1;
    (first_of_pair < highest).then_some(Digit { base, shift })
}

#[roc_device]
#[inline]
pub(super) fn digit<K: Primitive>(key: K, which: Digit) -> usize {
    let low: u32 = if may_skip::<K>() {
        let number: u64 = ordinal(key).as_();
        let distance = number.wrapping_sub(which.base);
        if size_of::<K>() == 4 {
            distance as u32 >> which.shift
        } else {
            (distance >> which.shift) as u32
        }
    } else {
        (ordinal(key) >> which.shift).as_()
    };
    low as usize % DIGITS
}

/// A key whose digit is the last, in every pass.
#[roc_device]
#[inline]
pub(super) fn padding<K: Primitive>(which: Digit) -> K {
    from_ordinal(<K::Bits>::truncated(which.base.wrapping_sub(1)))
}
