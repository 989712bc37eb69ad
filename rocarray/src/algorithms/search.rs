//! Binary search in a sorted array.

use super::input::{Flat, Input};
use super::primitive::{Primitive, ordinal, with_primitive};
use crate::prelude::*;
use crate::{Error, Expr, Ordered, Result};

/// How many elements of `sorted` are less than `value`, or if `right`, not greater.
#[roc_device]
fn place<K: Primitive>(sorted: &[K], value: K, right: bool) -> usize {
    let wanted = ordinal(value);
    let (mut low, mut high) = (0usize, sorted.len());
    while low < high {
        let middle = (low + high) / 2;
        let found = ordinal(sorted[middle]);
        let passes = (found < wanted) | (right & (found == wanted));
        (low, high) = if passes { (middle + 1, high) } else { (low, middle) };
    }
    low
}

#[roc_kernel(__built_in)]
fn searchsorted<K: Primitive>(sorted: &[K], values: &[K], right: bool, out: &mut [usize]) {
    out[global_id().x] = place(sorted, values[global_id().x], right);
}

/// The [`place`] of each value.
#[track_caller]
pub(super) fn places<T: Ordered>(
    operation: &str,
    sorted: &Expr<'_, T>,
    values: &Expr<'_, T>,
    right: bool,
) -> Result<RocArray<usize>> {
    let shape = sorted.shape()?;
    if shape.len() != 1 {
        return Err(Error::shape(format!(
            "`{operation}` searches one axis, but the shape is {shape:?}"
        )));
    }
    let sorted = Input::new(sorted)?.dense()?;
    let values = Input::beside(sorted.device(), operation, values)?.dense()?;
    // SAFETY: there is a work-item for each element, and none can fail.
    let mut out = unsafe { RocArray::uninit_on(sorted.device(), values.shape()) }?;
    let (sorted, values) = (Flat::of(&sorted), Flat::of(&values));
    with_primitive!(
        T as K,
        searchsorted::<K>(&sorted.bits(), &values.bits(), right, &mut out).launch(values.len)
    )?;
    Ok(out)
}
