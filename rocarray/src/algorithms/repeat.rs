//! Repeats each element a number of times of its own.
//!
//! The running sums of the counts say where each element's copies end. A binary search in those gives
//! each position of the result its source, and a gather moves the elements.

use super::indexing::gathered;
use super::input::{Flat, Input, Lanes};
use super::scan::{self, SUM};
use crate::array::{cast, check_axis};
use crate::prelude::*;
use crate::{Error, Integer, Result};

const NAME: &str = "repeat_by";
/// The sources of positions this far apart are found first, which shortens the other searches.
const STRIDE: usize = 256;

/// Finds the source of every position if there are `milestones`, and otherwise the milestones.
#[roc_kernel(__built_in)]
#[inline]
fn find_sources(ends: &[u64], milestones: &[usize], out: &mut [usize]) {
    let i = global_id().x;
    let (position, low, high) = match milestones.is_empty() {
        true => (i * STRIDE, 0, ends.len()),
        false => (i, milestones[i / STRIDE], milestones[i / STRIDE + 1]),
    };
    out[i] = low + ends[low..high].partition_point(|end: &u64| *end <= position as u64);
}

#[track_caller]
#[inline]
fn sources(
    ends: &RocArray<u64>,
    milestones: Flat<'_, usize>,
    len: usize,
) -> Result<RocArray<usize>> {
    // SAFETY: there is a work-item for each element. The ends rise, and so none can fail.
    let mut out = unsafe { RocArray::uninit_on(ends.device(), &[len]) }?;
    find_sources(ends, &milestones, &mut out).launch(len).map(|()| out)
}

/// Waits for the sum of the counts.
#[track_caller]
fn total<I: Integer>(counts: &ArrayView<'_, I>) -> Result<usize> {
    // A negative count converts to one that is too large.
    let sum =
        counts.cast::<usize>().reduce(0, roc_fn!(|a: usize, b: usize| a.saturating_add(b)))?;
    if isize::try_from(sum).is_ok() {
        return Ok(sum);
    }
    let least = counts.min()?;
    Err(Error::invalid(match least < cast(0u8) {
        true => format!("`{NAME}`: a count is negative: {}", cast::<I, i64>(least)),
        false => format!("`{NAME}`: the sum of the counts overflows"),
    }))
}

#[track_caller]
pub(super) fn by_counts<T: Element, I: Integer>(
    x: &Expr<'_, T>,
    axis: usize,
    counts: &Expr<'_, I>,
) -> Result<RocArray<T>> {
    let (mut shape, given) = (x.shape()?.to_vec(), counts.shape()?);
    let (axis, lanes) = (check_axis(NAME, axis, &shape)?, Lanes::along(NAME, axis, &shape)?);
    if !matches!(given, [] | [1]) && given != [lanes.len] {
        return Err(Error::shape(format!(
            "`{NAME}`: counts of shape {given:?} do not match axis {axis} of shape {shape:?}"
        )));
    }
    let x = Input::new(x)?;
    let counts = Input::beside(x.device(), NAME, counts)?;
    let counts = counts.view().broadcast(lanes.len)?;
    shape[axis] = total(&counts)?;
    if shape.contains(&0) {
        return RocArray::zeros_on(x.device(), &shape);
    }
    let ends = scan::accumulate::<u64, SUM>(NAME, &counts.cast(), 0)?;
    let milestones = sources(&ends, Flat::of(&ends).empty(), shape[axis] / STRIDE + 2)?;
    let sources = sources(&ends, Flat::of(&milestones), shape[axis])?;
    gathered(&x.view(), lanes, Flat::of(&sources), false, &shape)
}
