//! Quantiles by NumPy's default method, which interpolates between the elements of two ranks.

use super::radix;
use crate::algorithms::indexing::gathered;
use crate::algorithms::input::{Flat, Input, Lanes, relabel};
use crate::algorithms::primitive::with_primitive;
use crate::algorithms::sort;
use crate::array::{Reduced, check_axes};
use crate::prelude::*;
use crate::{Error, Float, Ordered, Result};

/// The value that lies `fraction` of the way from `low` to `high`, or NaN if the lane's `last` is.
#[roc_device]
#[inline]
fn interpolated(low: f64, high: f64, fraction: f64, last: f64) -> f64 {
    let gap = high - low;
    if last.is_nan() {
        last
    } else if fraction == 0.0 || low == high {
        low
    } else if fraction == 0.5 || !gap.is_finite() {
        low * (1.0 - fraction) + high * fraction
    } else if fraction < 0.5 {
        low + gap * fraction
    } else {
        high - gap * (1.0 - fraction)
    }
}

/// For each row of `len` elements, a row with those of these `ranks`.
#[track_caller]
fn of_ranks<T: Ordered>(x: Flat<'_, T>, len: usize, ranks: &[usize]) -> Result<RocArray<T>> {
    let (rows, device) = (x.len / len, x.device());
    let shape = [rows, ranks.len()];
    if radix::suits(device, len, ranks.len()) {
        // SAFETY: each result equals one of the elements, and a `bool` has no other bits that do.
        return with_primitive!(T as K, unsafe {
            relabel(radix::keys_of_ranks::<K>(x.bits(), len, ranks)?, &shape)
        });
    }
    let (sorted, ranks) =
        (sort::rows_of_keys(x, &[rows, len])?, RocArray::from_slice_on(device, ranks)?);
    gathered(&sorted.view(), Lanes { outer: rows, len, inner: 1 }, Flat::of(&ranks), false, &shape)
}

/// The quantiles along some axes, or over all of them. The result's first axis is that of `q`.
#[track_caller]
pub(super) fn several<T: Ordered, R: Float>(
    operation: &str,
    x: &Expr<'_, T>,
    axes: Option<Reduced>,
    q: &[f64],
) -> Result<RocArray<R>> {
    if let Some(q) = q.iter().find(|q| !(0.0..=1.0).contains(*q)) {
        return Err(Error::invalid(format!("`{operation}`: q must be from 0 to 1, not {q}")));
    }
    let from = x.shape()?;
    let Reduced { axes, keeps } =
        axes.unwrap_or_else(|| Reduced { axes: (0..from.len()).collect(), keeps: false });
    let axes = check_axes(operation, &axes, from)?;
    let (kept, reduced): (Vec<_>, Vec<_>) = (0..from.len()).partition(|axis| !axes.contains(axis));
    let len: usize = reduced.iter().map(|&axis| from[axis]).product();
    if len == 0 {
        let reason =
            format!("`{operation}` needs elements along {reduced:?}, but the shape is {from:?}");
        return Err(Error::shape(reason));
    }
    let lens = (0..from.len()).filter_map(|axis| match axes.contains(&axis) {
        true => keeps.then_some(1),
        false => Some(from[axis]),
    });
    let shape = Vec::from_iter([q.len()].into_iter().chain(lens));

    let places = q.iter().map(|q| q * (len - 1) as f64);
    let fractions = Vec::from_iter(places.clone().map(f64::fract));
    let (lows, highs) = (places.clone().map(f64::floor), places.map(f64::ceil));
    // NaN sorts last, so the last rank tells whether a lane has one.
    let ranks = Vec::from_iter(lows.chain(highs).map(|rank| rank as usize).chain([len - 1]));

    let x = x.permute([kept, reduced].concat());
    let x = Input::new(&x)?.dense()?;
    let fractions = RocArray::from_slice_on(x.device(), &fractions)?;
    let found = of_ranks(Flat::of(&x), len, &ranks)?;
    let (found, count) = (found.cast::<f64>().t(), q.len());
    let values = found.slice(s![..count]).zip4(
        found.slice(s![count..2 * count]),
        fractions.insert_axis(1)?,
        found.slice(s![2 * count]),
        roc_fn!(|low: f64, high: f64, fraction: f64, last: f64| {
            interpolated(low, high, fraction, last)
        }),
    );
    values.cast::<R>().eval()?.reshape(shape)
}

/// As [`several`], for one `q` and without its axis.
#[track_caller]
pub(super) fn one<T: Ordered, R: Float>(
    operation: &str,
    x: &Expr<'_, T>,
    axes: Option<Reduced>,
    q: f64,
) -> Result<RocArray<R>> {
    let values = several(operation, x, axes, &[q])?;
    let shape = values.shape()[1..].to_vec();
    values.reshape(shape)
}
