//! The distinct elements of an array.

use super::indexing::gathered;
use super::input::{Flat, Input, Lanes};
use super::primitive::{Primitive, ordinal, with_primitive};
use super::scan::{self, SUM};
use super::{compact, sort};
use crate::prelude::*;
use crate::{Expr, Ordered, Result};

/// The distinct elements of an array, and how they map to it.
/// [`unique_all`](crate::Algorithms::unique_all) gives this, and has an example.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Unique<T: Element> {
    /// The distinct elements, in rising order.
    pub values: RocArray<T>,
    /// For each of them, the flat row-major position where it first occurs.
    pub indices: RocArray<usize>,
    /// For each element of the array, its position in `values`. It has the array's shape.
    pub inverse: RocArray<usize>,
    /// How often each of the values occurs.
    pub counts: RocArray<u64>,
}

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

/// `runs` has, for each sorted element, the number of runs that have started.
#[roc_kernel(__built_in)]
#[inline]
fn number_elements(order: &[usize], runs: &[u64], inverse: &mut [usize]) {
    let i = global_id().x;
    inverse[order[i]] = runs[i] as usize - 1;
}

/// All the elements in order.
struct Runs<T> {
    sorted: RocArray<T>,
    /// Whether each differs from the one before.
    starts: RocArray<bool>,
}

impl<T: Ordered> Runs<T> {
    #[track_caller]
    fn of_sorted(sorted: RocArray<T>) -> Result<Self> {
        // SAFETY: there is a work-item for each element, and none can fail.
        let mut starts = unsafe { RocArray::uninit_on(sorted.device(), sorted.shape()) }?;
        let keys = Flat::of(&sorted);
        with_primitive!(T as K, mark_runs::<K>(&keys.bits(), &mut starts).launch(keys.len))?;
        Ok(Self { sorted, starts })
    }

    #[track_caller]
    fn new(x: &Expr<'_, T>) -> Result<Self> {
        let x = Input::new(x)?.dense()?;
        Self::of_sorted(sort::rows_of_keys(Flat::of(&x), &[Flat::of(&x).len])?)
    }

    /// Also gives the flat position that each sorted element comes from, and the number of each
    /// element's run in the shape of `x`.
    #[track_caller]
    fn with_order_and_inverse(x: &Expr<'_, T>) -> Result<(Self, [RocArray<usize>; 2])> {
        let (sorted, order) = sort::with_order(Flat::of(&Input::new(x)?.dense()?))?;
        let runs = Self::of_sorted(sorted)?;
        let started = scan::accumulate::<bool, SUM>("unique", &(&runs.starts).into_expr(), 0)?;
        // SAFETY: `order` names each element once, and no work-item can fail.
        let mut inverse = unsafe { RocArray::uninit_on(order.device(), x.shape()?) }?;
        number_elements(&order, &started, &mut inverse).launch(order.len())?;
        Ok((runs, [order, inverse]))
    }

    #[track_caller]
    fn values(&self) -> Result<RocArray<T>> {
        compact::elements(Flat::of(&self.sorted), Flat::of(&self.starts))
    }

    /// Where each run starts, and how long it is.
    #[track_caller]
    fn starts_and_counts(&self) -> Result<(RocArray<usize>, RocArray<u64>)> {
        let starts = compact::positions(Flat::of(&self.starts))?;
        // SAFETY: there is a work-item for each element, and none can fail.
        let mut counts = unsafe { RocArray::uninit_on(starts.device(), starts.shape()) }?;
        measure_runs(&starts, self.sorted.len(), &mut counts).launch(starts.len())?;
        Ok((starts, counts))
    }
}

#[track_caller]
fn at_starts<T: Element>(line: &RocArray<T>, starts: &RocArray<usize>) -> Result<RocArray<T>> {
    gathered(&line.view(), Lanes::line(line.len()), Flat::of(starts), false, starts.shape())
}

#[track_caller]
pub(super) fn values<T: Ordered>(x: &Expr<'_, T>) -> Result<RocArray<T>> {
    Runs::new(x)?.values()
}

#[track_caller]
pub(super) fn values_and_counts<T: Ordered>(
    x: &Expr<'_, T>,
) -> Result<(RocArray<T>, RocArray<u64>)> {
    let runs = Runs::new(x)?;
    let (starts, counts) = runs.starts_and_counts()?;
    Ok((at_starts(&runs.sorted, &starts)?, counts))
}

#[track_caller]
pub(super) fn values_and_inverse<T: Ordered>(
    x: &Expr<'_, T>,
) -> Result<(RocArray<T>, RocArray<usize>)> {
    let (runs, [_, inverse]) = Runs::with_order_and_inverse(x)?;
    Ok((runs.values()?, inverse))
}

#[track_caller]
pub(super) fn all<T: Ordered>(x: &Expr<'_, T>) -> Result<Unique<T>> {
    let (runs, [order, inverse]) = Runs::with_order_and_inverse(x)?;
    let (starts, counts) = runs.starts_and_counts()?;
    // The sort is stable, so a run starts with its first occurrence.
    let (values, indices) = (at_starts(&runs.sorted, &starts)?, at_starts(&order, &starts)?);
    Ok(Unique { values, indices, inverse, counts })
}
