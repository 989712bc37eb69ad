//! Reductions and scans across a group, over the work-items that have not returned.
//!
//! Each wave combines its own lanes, and leaves its total in shared memory between two barriers.
//! Every work-item then folds the totals that it needs, in order.

use std::ops::Add;

use super::collective::{greater, lesser};
use super::{
    atomic_load, atomic_xor, group_size, lane_id, local_id, outside_kernel, wave_active_mask,
    wave_max, wave_min, wave_scan, wave_size, wave_sum,
};
use crate::{DeviceValue, roc_device};

/// The waves in the largest group, at the smaller wave size.
const MOST_WAVES: usize = 32;

intrinsics! {
    /// As `shared`, but for any value. It may be read before it is written, and the checking mode
    /// does not watch it.
    fn scratch[T: DeviceValue]() -> &'static mut T {
        outside_kernel()
    }

    /// As `barrier`, but the checking mode accepts that some work-items have returned.
    fn meet[]() -> () {
        outside_kernel()
    }
}

/// The position of this work-item's wave in its group.
#[roc_device]
fn wave_id() -> usize {
    let (id, size) = (local_id(), group_size());
    (id.x + size.x * (id.y + size.y * id.z)) / wave_size()
}

#[roc_device]
fn wave_count() -> usize {
    let size = group_size();
    (size.x * size.y * size.z).div_ceil(wave_size())
}

/// Combines the totals of the waves below `end`, if any of them takes part. The last lane of each
/// wave supplies its `total`.
///
/// A wave that has returned leaves a stale total, and no work-item is sure to remain that could
/// clear a flag. So each wave flips its own bit of a word, and those that take part are the bits that
/// change. The first barrier also keeps this call's writes behind the previous call's reads.
#[roc_device]
#[allow(clippy::needless_range_loop, reason = "the index is also the number of a wave")]
fn fold_waves<T: DeviceValue>(total: T, end: usize, op: &impl Fn(T, T) -> T) -> Option<T> {
    let totals = scratch::<[T; MOST_WAVES]>();
    let flips = scratch::<u32>();
    let (own, count) = (wave_id(), wave_count());
    let before = atomic_load(flips);
    meet();
    if lane_id() + wave_active_mask().leading_zeros() as usize == 63 {
        totals[own] = total;
        atomic_xor(flips, 1 << own);
    }
    meet();
    let present = atomic_load(flips) ^ before;
    if present == u32::MAX >> (MOST_WAVES - count) {
        // The count is a constant of the compiled code, so this loop unrolls and its loads merge.
        let mut result = totals[0];
        for wave in 1..count {
            let next = totals[wave];
            if wave < end {
                result = op(result, next);
            }
        }
        return if end == 0 { None } else { Some(result) };
    }
    let mut result = None;
    #[unroll(1)]
    for wave in 0..end {
        if (present >> wave) & 1 != 0 {
            let next = totals[wave];
            result = Some(if let Some(so_far) = result { op(so_far, next) } else { next });
        }
    }
    result
}

/// Combines the totals of all waves.
#[roc_device]
fn fold_group<T: DeviceValue>(total: T, op: impl Fn(T, T) -> T) -> T {
    if let Some(result) = fold_waves(total, wave_count(), &op) { result } else { total }
}

/// Combines the values of the group's work-items in order, with `x` varying fastest, and gives all
/// of them the result. `op` must be associative.
///
/// This is also a [`barrier()`](fn@super::barrier): every work-item that has not returned must
/// reach the same call.
///
/// ```
/// # use rocarray::prelude::*;
/// #[roc_kernel]
/// fn example(x: &mut [u32]) {
///     let i = global_id().x;
///     x[i] = group_reduce(x[i], |a, b| a * b);
/// }
/// let mut x = RocArray::from(&[3, 1, 4, 2]);
/// example(&mut x).launch(Grid::groups(1).of(4))?;
/// assert_eq!(x.to_vec()?, [24; 4]);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[roc_device]
pub fn group_reduce<T: DeviceValue>(value: T, op: impl Fn(T, T) -> T) -> T {
    fold_group(wave_scan(value, |a: T, b: T| op(a, b)), |a: T, b: T| op(a, b))
}

/// As [`group_reduce()`], over the work-items up to and including this one.
///
/// ```
/// # use rocarray::prelude::*;
/// #[roc_kernel]
/// fn example(x: &mut [u32]) {
///     let i = global_id().x;
///     x[i] = group_scan(x[i], |a, b| a.max(b));
/// }
/// let mut x = RocArray::from(&[3, 1, 4, 2]);
/// example(&mut x).launch(Grid::groups(1).of(4))?;
/// assert_eq!(x.to_vec()?, [3, 3, 4, 4]);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[roc_device]
pub fn group_scan<T: DeviceValue>(value: T, op: impl Fn(T, T) -> T) -> T {
    let own = wave_scan(value, |a: T, b: T| op(a, b));
    if let Some(earlier) = fold_waves(own, wave_id(), &op) { op(earlier, own) } else { own }
}

/// The sum over the group. It waits as [`group_reduce()`] does.
///
/// ```
/// # use rocarray::prelude::*;
/// #[roc_kernel]
/// fn example(x: &mut [u32]) {
///     let i = global_id().x;
///     x[i] = group_sum(x[i]);
/// }
/// let mut x = RocArray::from(&[3, 1, 4, 2]);
/// example(&mut x).launch(Grid::groups(1).of(4))?;
/// assert_eq!(x.to_vec()?, [10; 4]);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[roc_device]
pub fn group_sum<T: DeviceValue + Add<Output = T>>(value: T) -> T {
    fold_group(wave_sum(value), |a: T, b: T| a + b)
}

/// The sum over the group, up to and including this work-item. It waits as [`group_reduce()`] does.
///
/// ```
/// # use rocarray::prelude::*;
/// #[roc_kernel]
/// fn example(x: &mut [u32]) {
///     let i = global_id().x;
///     x[i] = group_prefix_sum(x[i]);
/// }
/// let mut x = RocArray::from(&[3, 1, 4, 2]);
/// example(&mut x).launch(Grid::groups(1).of(4))?;
/// assert_eq!(x.to_vec()?, [3, 4, 8, 10]);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[roc_device]
pub fn group_prefix_sum<T: DeviceValue + Add<Output = T>>(value: T) -> T {
    group_scan(value, |a: T, b: T| a + b)
}

/// The least value in the group. It ignores NaN, and waits as [`group_reduce()`] does.
///
/// ```
/// # use rocarray::prelude::*;
/// #[roc_kernel]
/// fn example(x: &mut [u32]) {
///     let i = global_id().x;
///     x[i] = group_min(x[i]);
/// }
/// let mut x = RocArray::from(&[3, 1, 4, 2]);
/// example(&mut x).launch(Grid::groups(1).of(4))?;
/// assert_eq!(x.to_vec()?, [1; 4]);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[roc_device]
pub fn group_min<T: DeviceValue + PartialOrd>(value: T) -> T {
    fold_group(wave_min(value), |a: T, b: T| lesser(a, b))
}

/// The greatest value in the group. It ignores NaN, and waits as [`group_reduce()`] does.
///
/// ```
/// # use rocarray::prelude::*;
/// #[roc_kernel]
/// fn example(x: &mut [u32]) {
///     let i = global_id().x;
///     x[i] = group_max(x[i]);
/// }
/// let mut x = RocArray::from(&[3, 1, 4, 2]);
/// example(&mut x).launch(Grid::groups(1).of(4))?;
/// assert_eq!(x.to_vec()?, [4; 4]);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[roc_device]
pub fn group_max<T: DeviceValue + PartialOrd>(value: T) -> T {
    fold_group(wave_max(value), |a: T, b: T| greater(a, b))
}
