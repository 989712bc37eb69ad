//! The distinct elements of an array.

use super::indexing::gathered;
use super::input::{Flat, Input, Lanes};
use super::primitive::{Primitive, ordinal, with_primitive};
use super::{compact, sort};
use crate::prelude::*;
use crate::{Expr, Ordered, Result};

#[roc_kernel(__built_in)]
fn mark_runs<K: Primitive>(sorted: &[K], starts: &mut [bool]) {
    let i = global_id().x;
    starts[i] = (i == 0) | (ordinal(sorted[i.saturating_sub(1)]) != ordinal(sorted[i]));
}

#[roc_kernel(__built_in)]
#[inline]
fn measure_runs(starts: &[usize], len: usize, counts: &mut [u64]) {
    let i = global_id().x;
    let end = if i + 1 < starts.len() { starts[i + 1] } else { len };
    counts[i] = (end - starts[i]) as u64;
}

/// All the elements in order, and whether each differs from the one before.
#[track_caller]
fn runs<T: Ordered>(x: &Expr<'_, T>) -> Result<(RocArray<T>, RocArray<bool>)> {
    let x = Input::new(x)?.dense()?;
    let (x, len) = (Flat::of(&x), Flat::of(&x).len);
    let sorted = sort::rows_of_keys(x, &[len])?;
    // SAFETY: there is a work-item for each element, and none can fail.
    let mut starts = unsafe { RocArray::uninit_on(x.device(), &[len]) }?;
    with_primitive!(T as K, mark_runs::<K>(&Flat::of(&sorted).bits(), &mut starts).launch(len))?;
    Ok((sorted, starts))
}

#[track_caller]
pub(super) fn values<T: Ordered>(x: &Expr<'_, T>) -> Result<RocArray<T>> {
    let (sorted, starts) = runs(x)?;
    compact::elements(Flat::of(&sorted), Flat::of(&starts))
}

#[track_caller]
pub(super) fn values_and_counts<T: Ordered>(
    x: &Expr<'_, T>,
) -> Result<(RocArray<T>, RocArray<u64>)> {
    let (sorted, starts) = runs(x)?;
    let starts = compact::positions(Flat::of(&starts))?;
    let values = gathered(
        &sorted.view(),
        Lanes::line(sorted.len()),
        Flat::of(&starts),
        false,
        starts.shape(),
    )?;
    // SAFETY: there is a work-item for each element, and none can fail.
    let mut counts = unsafe { RocArray::uninit_on(sorted.device(), starts.shape()) }?;
    measure_runs(&starts, sorted.len(), &mut counts).launch(starts.len())?;
    Ok((values, counts))
}
