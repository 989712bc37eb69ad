//! Reductions and scans across a wave, over whichever lanes take part.

use std::ops::Add;

use super::{
    lane_id, wave_active_mask, wave_shuffle, wave_shuffle_up, wave_shuffle_xor, wave_size,
};
use crate::{DeviceValue, roc_device};

#[roc_device]
fn wave_is_whole() -> bool {
    wave_active_mask() == u64::MAX >> (64 - wave_size())
}

#[roc_device]
#[allow(clippy::eq_op, reason = "only NaN differs from itself")]
pub(super) fn lesser<T: DeviceValue + PartialOrd>(a: T, b: T) -> T {
    if b < a || a != a { b } else { a }
}

#[roc_device]
#[allow(clippy::eq_op, reason = "only NaN differs from itself")]
pub(super) fn greater<T: DeviceValue + PartialOrd>(a: T, b: T) -> T {
    if b > a || a != a { b } else { a }
}

/// Combines ever larger blocks of lanes, skipping those in which no lane takes part. Gives the
/// total, and the total up to and including this lane.
#[roc_device]
fn butterfly<T: DeviceValue>(value: T, op: &impl Fn(T, T) -> T) -> (T, T) {
    let (lane, active) = (lane_id(), wave_active_mask());
    let (mut total, mut prefix) = (value, value);
    for level in 0..wave_size().trailing_zeros() {
        let width = 1usize << level;
        let first = (lane ^ width) & !(width - 1);
        let others = (active >> first) & ((1 << width) - 1);
        let other = wave_shuffle(total, first + others.trailing_zeros() as usize);
        if others != 0 && lane & width == 0 {
            total = op(total, other);
        } else if others != 0 {
            (total, prefix) = (op(other, total), op(other, prefix));
        }
    }
    (total, prefix)
}

/// [`wave_reduce`] for an `op` whose operands can swap places.
#[roc_device]
fn commutative<T: DeviceValue>(mut value: T, op: impl Fn(T, T) -> T) -> T {
    if !wave_is_whole() {
        return butterfly(value, &op).0;
    }
    for level in 0..wave_size().trailing_zeros() {
        value = op(value, wave_shuffle_xor(value, 1 << level));
    }
    value
}

/// Combines the values of the lanes that take part, in lane order, and gives all of them the
/// result. `op` must be associative.
///
/// ```
/// # use rocarray::prelude::*;
/// #[roc_kernel]
/// fn example(x: &mut [u32]) {
///     let i = global_id().x;
///     x[i] = wave_reduce(x[i], |a, b| a * b);
/// }
/// let mut x = RocArray::from(&[3, 1, 4, 2]);
/// example(&mut x).launch(Grid::groups(1).of(4))?;
/// assert_eq!(x.to_vec()?, [24; 4]);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[roc_device]
pub fn wave_reduce<T: DeviceValue>(value: T, op: impl Fn(T, T) -> T) -> T {
    butterfly(value, &op).0
}

/// Combines the values of the lanes that take part, up to and including this one. `op` must be
/// associative.
///
/// ```
/// # use rocarray::prelude::*;
/// #[roc_kernel]
/// fn example(x: &mut [u32]) {
///     let i = global_id().x;
///     x[i] = wave_scan(x[i], |a, b| a.max(b));
/// }
/// let mut x = RocArray::from(&[3, 1, 4, 2]);
/// example(&mut x).launch(Grid::groups(1).of(4))?;
/// assert_eq!(x.to_vec()?, [3, 3, 4, 4]);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[roc_device]
pub fn wave_scan<T: DeviceValue>(mut value: T, op: impl Fn(T, T) -> T) -> T {
    if !wave_is_whole() {
        return butterfly(value, &op).1;
    }
    for level in 0..wave_size().trailing_zeros() {
        let before = wave_shuffle_up(value, 1 << level);
        if lane_id() >= 1 << level {
            value = op(before, value);
        }
    }
    value
}

/// The sum over the lanes that take part.
///
/// ```
/// # use rocarray::prelude::*;
/// #[roc_kernel]
/// fn example(x: &mut [u32]) {
///     let i = global_id().x;
///     x[i] = wave_sum(x[i]);
/// }
/// let mut x = RocArray::from(&[3, 1, 4, 2]);
/// example(&mut x).launch(Grid::groups(1).of(4))?;
/// assert_eq!(x.to_vec()?, [10; 4]);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[roc_device]
pub fn wave_sum<T: DeviceValue + Add<Output = T>>(value: T) -> T {
    commutative(value, |a: T, b: T| a + b)
}

/// The sum over the lanes that take part, up to and including this one.
///
/// ```
/// # use rocarray::prelude::*;
/// #[roc_kernel]
/// fn example(x: &mut [u32]) {
///     let i = global_id().x;
///     x[i] = wave_prefix_sum(x[i]);
/// }
/// let mut x = RocArray::from(&[3, 1, 4, 2]);
/// example(&mut x).launch(Grid::groups(1).of(4))?;
/// assert_eq!(x.to_vec()?, [3, 4, 8, 10]);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[roc_device]
pub fn wave_prefix_sum<T: DeviceValue + Add<Output = T>>(value: T) -> T {
    wave_scan(value, |a: T, b: T| a + b)
}

/// The least value among the lanes that take part. It ignores NaN.
///
/// ```
/// # use rocarray::prelude::*;
/// #[roc_kernel]
/// fn example(x: &mut [u32]) {
///     let i = global_id().x;
///     x[i] = wave_min(x[i]);
/// }
/// let mut x = RocArray::from(&[3, 1, 4, 2]);
/// example(&mut x).launch(Grid::groups(1).of(4))?;
/// assert_eq!(x.to_vec()?, [1; 4]);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[roc_device]
pub fn wave_min<T: DeviceValue + PartialOrd>(value: T) -> T {
    commutative(value, |a: T, b: T| lesser(a, b))
}

/// The greatest value among the lanes that take part. It ignores NaN.
///
/// ```
/// # use rocarray::prelude::*;
/// #[roc_kernel]
/// fn example(x: &mut [u32]) {
///     let i = global_id().x;
///     x[i] = wave_max(x[i]);
/// }
/// let mut x = RocArray::from(&[3, 1, 4, 2]);
/// example(&mut x).launch(Grid::groups(1).of(4))?;
/// assert_eq!(x.to_vec()?, [4; 4]);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[roc_device]
pub fn wave_max<T: DeviceValue + PartialOrd>(value: T) -> T {
    commutative(value, |a: T, b: T| greater(a, b))
}
