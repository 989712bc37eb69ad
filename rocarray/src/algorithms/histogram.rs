//! Counts elements in bins of equal width, or sums their weights there.

use std::ops::RangeInclusive;

use num_traits::AsPrimitive;
use parking_lot::Mutex;

use super::cpu::{Memory, Tasks};
use super::input::{Flat, Line, Source};
use super::primitive::{Primitive, by_scalar, with_primitive};
use crate::array::cast;
use crate::base::element::Scalar;
use crate::prelude::*;
use crate::{Atomic, Error, Expr, Number, Ordered, Result};

/// The work-items of a group. Each group ends with an atomic for every bin, so they are large and few.
const GROUP: usize = 1024;
/// The loads that a work-item has under way at once.
const BATCH: usize = 8;
/// The most elements of one group or task, whose counts have 32 bits.
const LONGEST: usize = 1 << 30;

/// As in NumPy, the edges are computed in `f64`, and then rounded to the elements' type if that is a
/// narrower float.
#[derive(Clone, Copy, DeviceStruct)]
struct Bins {
    count: u32,
    low: f64,
    width: f64,
    /// Bins for each unit of value.
    density: f64,
    /// The rounded ends of the range.
    least: f64,
    greatest: f64,
    /// No edge moves by this share of a bin when it is rounded.
    margin: f64,
    /// Half of a narrow float's last place: in the bits of an `f64`, and at its smallest.
    half_place: u64,
    least_half_place: f64,
}

impl Bins {
    fn new<T: Ordered>(count: usize, range: RangeInclusive<f64>) -> Result<Self> {
        let Some(count) = u32::try_from(count).ok().filter(|&count| count > 0) else {
            let reason = format!("`histogram` takes from 1 to {} bins, not {count}", u32::MAX);
            return Err(Error::invalid(reason));
        };
        let widening = if range.start() == range.end() { 0.5 } else { 0.0 };
        let (low, high, bins) =
            (range.start() - widening, range.end() + widening, f64::from(count));
        let (width, density) = ((high - low) / bins, bins / (high - low));
        if !(low <= high && width.is_finite()) {
            let reason = format!("`histogram`: the range {range:?} must rise, by a finite amount");
            return Err(Error::invalid(reason));
        }
        // Narrower bins would have edges that round to one number.
        if !(low + width > low && high - width < high && density.is_finite()) {
            let reason = format!("`histogram`: the range {range:?} is too narrow for {count} bins");
            return Err(Error::invalid(reason));
        }
        let (epsilon, smallest) = match T::SCALAR {
            Some(Scalar::F16) => (f16::EPSILON.into(), f16::from_bits(1).into()),
            Some(Scalar::Bf16) => (bf16::EPSILON.into(), bf16::from_bits(1).into()),
            Some(Scalar::F32) => (f32::EPSILON.into(), f32::from_bits(1).into()),
            _ => (0.0, 0.0),
        };
        let rounded = |end: f64| {
            let near = cast::<T, f64>(cast(end));
            if epsilon > 0.0 && near.is_finite() { near } else { end }
        };
        Ok(Self {
            count,
            low,
            width,
            density,
            least: rounded(low),
            greatest: rounded(high),
            margin: (low.abs().max(high.abs()) * epsilon + smallest) * density,
            half_place: (epsilon / f64::EPSILON) as u64 / 2,
            least_half_place: smallest / 2.0,
        })
    }
}

/// The greatest `f64` that rounds to `value`, which is a narrow float. A rounded edge is at most
/// `value` exactly if the edge itself is at most this.
#[roc_device]
#[inline]
fn last_rounding_to<K: Primitive>(value: K, bins: Bins) -> f64 {
    let (wide, own_bits): (f64, u32) = (value.as_(), value.to_bits().as_());
    let raised = |x: f64, places: u64| {
        let step = if x.is_sign_negative() { places.wrapping_neg() } else { places };
        f64::from_bits(x.to_bits().wrapping_add(step))
    };
    let midpoint = (wide + bins.least_half_place).max(raised(wide + 0.0, bins.half_place));
    // A tie rounds to the even side.
    if own_bits % 2 == 0 { midpoint } else { -raised(-midpoint, 1) }
}

/// The bin between whose edges `element` lies, where edge `i` is `low + i * width`.
#[roc_device]
#[inline]
fn bin_of<K: Primitive>(element: K, bins: Bins) -> Option<usize> {
    let mut value: f64 = element.as_();
    let is_inside = (value >= bins.least) & (value <= bins.greatest);
    let mut scaled = (value - bins.low) * bins.density;
    if K::IS_FLOAT && size_of::<K>() < 8 {
        let bin = scaled as u32;
        let fraction = scaled - bin as f64;
        if !is_inside | ((fraction > bins.margin) & (fraction < 1.0 - bins.margin)) {
            return is_inside.then_some(bin.min(bins.count - 1) as usize);
        }
        // Where many edges would round to one element, the exact edges decide.
        let last = last_rounding_to(element, bins);
        if last - value < bins.width {
            value = last;
            scaled = (value - bins.low) * bins.density;
        }
    }
    // Rounding can put the guess one bin to either side.
    let guess = (scaled as u32).min(bins.count - 1);
    let position = guess as f64;
    let below = (value < bins.low + position * bins.width) & (guess > 0);
    let above = (value >= bins.low + (position + 1.0) * bins.width) & (guess < bins.count - 1);
    is_inside.then_some((guess + above as u32 - below as u32) as usize)
}

/// Each group takes `chunk` elements. It counts in its shared slice, unless that is empty.
#[roc_kernel(__gpu_only)]
fn histogram<K: Primitive>(x: &[K], bins: Bins, chunk: usize, counts: &mut [u64]) {
    let (own, item) = (shared_slice::<u32>(), local_id().x);
    for bin in (item..own.len()).step_by(GROUP) {
        own[bin] = 0;
    }
    barrier();
    let start = group_id().x * chunk;
    let end = x.len().min(start + chunk);
    for at in (start + item..end).step_by(GROUP * BATCH) {
        let mut values = [K::PLACEHOLDER; BATCH];
        let last = (end - 1 - at).min(BATCH * GROUP) as u32;
        for i in 0..BATCH {
            // SAFETY: the position is below `end`. A check here would make each computed element wait
            // for the one before.
            values[i] = unsafe { *x.get_unchecked(at + ((i * GROUP) as u32).min(last) as usize) };
        }
        for i in 0..BATCH {
            if let (Some(bin), true) = (bin_of(values[i], bins), (i * GROUP) as u32 <= last) {
                if own.is_empty() {
                    atomic_add(&mut counts[bin], 1);
                } else {
                    atomic_add(&mut own[bin], 1);
                }
            }
        }
    }
    barrier();
    for bin in (item..own.len()).step_by(GROUP) {
        if own[bin] != 0 {
            atomic_add(&mut counts[bin], own[bin] as u64);
        }
    }
}

/// Each task counts on its own, and then adds its counts to the result.
#[track_caller]
fn on_cpu<K: Primitive>(x: Flat<'_, K>, bins: Bins, counts: &mut RocArray<u64>) -> Result<()> {
    let size = x
        .len
        .div_ceil(x.device().planning_limits().compute_units)
        .max(counts.len())
        .clamp(1 << 16, LONGEST);
    let (reads, writes) = (&[x.buffer], &[&counts.buffer]);
    let tasks = Tasks { name: "histogram", count: x.len.div_ceil(size), size, reads, writes };
    let (x, counts) = (Memory::of(&x), Mutex::new(Memory::of(counts)));
    tasks.run(move |task| {
        // SAFETY: `run` holds the array.
        let rest = unsafe { &x.read()[task * size..] };
        let found = rest.iter().take(size).filter_map(|&value| bin_of(value, bins));
        // SAFETY: `run` holds the array, and the lock keeps the other tasks from it.
        let add = |counts: &Memory<u64>, bin, more| unsafe {
            counts.write(bin, counts.read()[bin] + more)
        };
        let mut own = Vec::<u32>::new();
        if rest.len() < bins.count as usize || own.try_reserve_exact(bins.count as usize).is_err() {
            let counts = counts.lock();
            return found.for_each(|bin| add(&counts, bin, 1));
        }
        own.resize(bins.count as usize, 0);
        found.for_each(|bin| own[bin] += 1);
        let counts = counts.lock();
        own.into_iter().enumerate().for_each(|(bin, count)| add(&counts, bin, count.into()));
    })
}

#[track_caller]
fn count<K: Primitive>(x: Line<'_, K>, bins: Bins) -> Result<RocArray<u64>> {
    let (device, len) = (x.device(), bins.count as usize);
    let mut counts = RocArray::zeros_on(device, &[len])?;
    if device.is_cpu() {
        on_cpu(*x.stored(), bins, &mut counts)?;
    } else {
        let limits = device.planning_limits();
        let shared = if len <= limits.shared_bytes / size_of::<u32>() { len } else { 0 };
        let resident = (limits.items_per_unit / GROUP).max(1) * limits.compute_units;
        let even = x.len().div_ceil(resident).max(4 * shared);
        let chunk = even.clamp(1, LONGEST).next_multiple_of(GROUP * BATCH);
        let groups = Grid::groups(x.len().div_ceil(chunk)).of(GROUP);
        histogram(&x, bins, chunk, &mut counts).shared_len(shared).launch(groups)?;
    }
    Ok(counts)
}

#[track_caller]
pub(super) fn counts<T: Ordered>(
    x: &Expr<'_, T>,
    bins: usize,
    range: RangeInclusive<f64>,
) -> Result<RocArray<u64>> {
    let (bins, x) = (Bins::new::<T>(bins, range)?, Source::new(x)?);
    with_primitive!(T as K, count::<K>(x.line().bits(), bins))
}

/// The bin of `element`, or one past the last if it has none.
#[roc_device]
fn bin_or_spare<K: Primitive>(element: K, bins: Bins) -> u32 {
    bin_of(element, bins).unwrap_or(bins.count as usize) as u32
}

/// Adds each weight to the bin that `places` names, as an `S`.
#[track_caller]
fn summed<W: Ordered, S: Number + Atomic>(
    places: &RocArray<u32>,
    bins: usize,
    weights: &Expr<'_, W>,
) -> Result<RocArray<W::Sum>> {
    let mut sums = RocArray::<S>::zeros_on(places.device(), &[bins + 1])?;
    sums.scatter_add(places, weights.cast::<S>())?;
    sums.at(s![..bins]).cast().eval()
}

#[track_caller]
pub(super) fn weighted<T: Ordered, W: Ordered>(
    x: &Expr<'_, T>,
    count: usize,
    range: RangeInclusive<f64>,
    weights: &Expr<'_, W>,
) -> Result<RocArray<W::Sum>> {
    let (bins, shape, other) = (Bins::new::<T>(count, range)?, x.shape()?, weights.shape()?);
    if shape != other {
        return Err(Error::shape(format!(
            "`histogram_weighted`: the shape is {shape:?} but that of the weights is {other:?}"
        )));
    }
    let places = with_primitive!(T as K, places::<K>(&x.cast(), bins))?;
    // A sum in `f32` would stop growing at 2^24 times its terms.
    by_scalar!(W {
        F16 | Bf16 | F32 | F64 => summed::<W, f64>(&places, count, weights),
        _ => summed::<W, u64>(&places, count, weights),
    })
}

#[track_caller]
fn places<K: Primitive>(x: &Expr<'_, K>, bins: Bins) -> Result<RocArray<u32>> {
    x.map(roc_fn!(|element: K| -> u32 { bin_or_spare(element, bins) })).eval()
}
