//! Membership of a set, by a hash table with linear probing.
//!
//! A slot holds the [`ordinal`] of a key, or 0 if it is free. The key whose ordinal is 0 has the slot
//! after the others to itself. At most a quarter of those are ever taken, so every probe ends.

use num_traits::AsPrimitive;

use super::input::{Flat, Input, Source};
use super::primitive::{Primitive, ordinal, with_primitive};
use crate::prelude::*;
use crate::{Ordered, Result};

/// The slot at which the probe for a key starts, among a power of two of them.
#[roc_device]
#[inline]
fn home(key: u64, slots: usize) -> usize {
    // The upper bits of a product depend on all of the key. Two rounds spread evenly spaced keys too.
    const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;
    let mixed = key.wrapping_mul(GOLDEN);
    ((mixed ^ (mixed >> 32)).wrapping_mul(GOLDEN) >> (64 - slots.trailing_zeros())) as usize
}

#[roc_kernel(__built_in)]
fn insert<K: Primitive>(set: &[K], table: &mut [u64]) {
    let (key, slots): (u64, _) = (ordinal(set[global_id().x]).as_(), table.len() - 1);
    if key == 0 {
        return atomic_store(&mut table[slots], 1);
    }
    let mut slot = home(key, slots);
    loop {
        // Repeats of a key only read, so they do not queue up for its slot.
        let mut seen = atomic_load(&table[slot]);
        if seen == 0 {
            seen = atomic_compare_exchange(&mut table[slot], 0, key);
        }
        if seen == 0 || seen == key {
            break;
        }
        slot = (slot + 1) & (slots - 1);
    }
}

#[roc_kernel(__built_in)]
#[allow(clippy::eq_op, reason = "only NaN differs from itself")]
fn isin<K: Primitive>(table: &[u64], values: &[K], out: &mut [bool]) {
    let (value, slots) = (values[global_id().x], table.len() - 1);
    let key: u64 = ordinal(value).as_();
    let mut slot = if key == 0 { slots } else { home(key, slots) };
    let mut seen = table[slot];
    while key != 0 && seen != 0 && seen != key {
        slot = (slot + 1) & (slots - 1);
        seen = table[slot];
    }
    out[global_id().x] = seen != 0 && value == value;
}

/// For each element of `x`, whether it equals one of `set`.
#[track_caller]
pub(super) fn members<T: Ordered>(x: &Expr<'_, T>, set: &Expr<'_, T>) -> Result<RocArray<bool>> {
    let source = Source::new(x)?;
    let values = source.line();
    let set = Input::beside(values.device(), "isin", set)?.dense()?;
    let set = Flat::of(&set);
    let distinct =
        if size_of::<T>() < 4 { set.len.min(1 << (8 * size_of::<T>())) } else { set.len };
    let mut table =
        RocArray::zeros_on(values.device(), &[(4 * distinct.max(1)).next_power_of_two() + 1])?;
    // SAFETY: there is a work-item for each element, and none can fail.
    let mut out = unsafe { RocArray::uninit_on(values.device(), x.shape()?) }?;
    with_primitive!(T as K, {
        insert::<K>(&set.bits(), &mut table).launch(set.len)?;
        isin::<K>(&table, &values.bits(), &mut out).launch(values.len())
    })?;
    Ok(out)
}
