//! Keeps the positions where a mask is true, in order.
//!
//! One pass counts them in each span. The scan of the counts tells the host how long the result
//! is, and tells the second pass where each span's part starts.

use super::GROUP;
use super::cpu::{Memory, Tasks};
use super::indexing::gathered;
use super::input::{Flat, Input, Lanes};
use super::scan::running_totals;
use crate::array::check_axis;
use crate::prelude::*;
use crate::{Error, Expr, Numeric, Result};

/// The elements that one wave, or one task on the CPU, goes through.
const SPAN: usize = 2048;
/// The loads that a work-item has under way at once.
const BATCH: usize = 8;
/// A batch of larger elements would not fit in registers, so those are gathered.
const LARGEST: usize = 16;

#[roc_device]
fn own_span() -> usize {
    global_id().x / wave_size()
}

#[roc_kernel(__gpu_only)]
#[inline]
fn count_kept(mask: &[u8], counts: &mut [u32]) {
    let (span, mut count) = (own_span(), 0u32);
    for step in 0..SPAN / (BATCH * wave_size()) {
        let at = span * SPAN + (step * wave_size() + lane_id()) * BATCH;
        if at + BATCH <= mask.len() {
            let bytes: [u8; BATCH] = load_wide(mask, at);
            for i in 0..BATCH {
                count += (bytes[i] != 0) as u32;
            }
        } else {
            for i in at..mask.len() {
                count += (mask[i] != 0) as u32;
            }
        }
    }
    let total = wave_sum(count);
    if lane_id() == 0 && span < counts.len() {
        counts[span] = total;
    }
}

/// Writes the value of each kept position in this wave's span. `value` gets the position in two
/// parts, of which the second is constant.
#[roc_device]
fn pack<T: Element>(mask: &[u8], ends: &[u64], out: &mut [T], value: impl Fn(usize, usize) -> T) {
    let (span, stride) = (own_span(), wave_size());
    let mut next = if span == 0 { 0 } else { ends[(span - 1).min(ends.len() - 1)] as usize };
    for step in 0..SPAN / (BATCH * stride) {
        let at = mask.len().min(span * SPAN + step * BATCH * stride + lane_id());
        let (own, mut kept, mut values) = (&mask[at..], [0u8; BATCH], [T::PLACEHOLDER; BATCH]);
        for i in 0..BATCH {
            if i * stride < own.len() {
                kept[i] = own[i * stride];
            }
        }
        for i in 0..BATCH {
            if kept[i] != 0 {
                values[i] = value(at, i * stride);
            }
        }
        for i in 0..BATCH {
            let lanes = wave_ballot(kept[i] != 0);
            let to = next + (lanes & ((1u64 << lane_id()) - 1)).count_ones() as usize;
            if (kept[i] != 0) & (to < out.len()) {
                out[to] = values[i];
            }
            next += lanes.count_ones() as usize;
        }
    }
}

#[roc_kernel(__gpu_only)]
fn pack_elements<T: Element>(mask: &[u8], ends: &[u64], x: &[T], out: &mut [T]) {
    pack(mask, ends, out, |at: usize, offset: usize| {
        let own = &x[at.min(x.len())..];
        if offset < own.len() { own[offset] } else { T::PLACEHOLDER }
    });
}

#[roc_kernel(__gpu_only)]
#[inline]
fn pack_positions(mask: &[u8], ends: &[u64], out: &mut [usize]) {
    pack(mask, ends, out, |at: usize, offset: usize| at + offset);
}

/// Divides flat positions by the length of their last axis, and gives the remainders.
#[roc_kernel(__built_in)]
#[inline]
fn split_off_axis(flat: &mut [usize], len: usize, along: &mut [usize]) {
    let i = global_id().x;
    (flat[i], along[i]) = (flat[i] / len, flat[i] % len);
}

/// A mask whose spans have been counted.
struct Counted<'a> {
    mask: Flat<'a, u8>,
    /// For each span, how many positions it and those before it keep.
    ends: RocArray<u64>,
}

#[inline]
fn span_of(mask: &[u8], span: usize) -> &[u8] {
    &mask[span * SPAN..mask.len().min((span + 1) * SPAN)]
}

impl<'a> Counted<'a> {
    #[track_caller]
    #[inline]
    fn new(mask: Flat<'a, bool>) -> Result<Self> {
        let (mask, spans) = (mask.bits::<u8>(), mask.len.div_ceil(SPAN));
        // SAFETY: both back ends write a count for each span.
        let mut counts = unsafe { RocArray::uninit_on(mask.device(), &[spans]) }?;
        if mask.device().is_cpu() {
            let (reads, writes) = (&[mask.buffer], &[&counts.buffer]);
            let (bytes, out) = (Memory::of(&mask), Memory::of(&counts));
            let tasks = Tasks { name: "count_kept", count: spans, size: SPAN, reads, writes };
            // SAFETY: `run` holds both arrays, and each task writes its own count.
            tasks.run(move |span| unsafe {
                out.write(
                    span,
                    span_of(bytes.read(), span).iter().map(|&byte| u32::from(byte != 0)).sum(),
                );
            })?;
        } else {
            count_kept(&mask, &mut counts).launch(Self::grid(mask))?;
        }
        Ok(Self { mask, ends: running_totals(&counts)? })
    }

    #[inline]
    fn grid(mask: Flat<'_, u8>) -> Grid {
        Grid::covering(mask.len.div_ceil(SPAN) * mask.device().limits().wave_size).of(GROUP)
    }

    /// Waits for the count, and makes room for that many.
    ///
    /// # Safety
    /// The caller must pack into the array before it is read.
    #[track_caller]
    unsafe fn room<T: Element>(&self) -> Result<RocArray<T>> {
        let len = if self.ends.is_empty() { 0 } else { self.ends.get(self.ends.len() - 1)? };
        // SAFETY: packing writes as many elements as were counted.
        unsafe { RocArray::uninit_on(self.mask.device(), &[len as usize]) }
    }

    /// `value` may read `source`.
    #[track_caller]
    fn pack_on_cpu<T: Element, S: Element>(
        &self,
        source: Flat<'_, S>,
        out: &mut RocArray<T>,
        value: impl Fn(&[S], usize) -> T + Send + Sync + 'static,
    ) -> Result<()> {
        let (reads, writes) =
            (&[self.mask.buffer, &self.ends.buffer, source.buffer], &[&out.buffer]);
        let tasks = Tasks { name: "pack", count: self.ends.len(), size: SPAN, reads, writes };
        let (mask, ends) = (Memory::of(&self.mask), Memory::of(&self.ends));
        let (source, out) = (Memory::of(&source), Memory::of(out));
        tasks.run(move |span| {
            // SAFETY: `run` holds all three.
            let (mask, ends, source) = unsafe { (mask.read(), ends.read(), source.read()) };
            // Listing the positions first takes no branch that depends on the mask.
            let (mut kept, mut count) = ([0u16; SPAN], 0);
            for (i, &byte) in span_of(mask, span).iter().enumerate() {
                kept[count] = i as u16;
                count += usize::from(byte != 0);
            }
            let values = kept[..count].iter().map(|&i| value(source, span * SPAN + usize::from(i)));
            // SAFETY: `run` holds the array, and the spans' parts of it do not overlap.
            unsafe { out.write_all(ends[span] as usize - count, values) }
        })
    }
}

/// The positions where `mask` is true.
#[track_caller]
#[inline]
pub(super) fn positions(mask: Flat<'_, bool>) -> Result<RocArray<usize>> {
    let counted = Counted::new(mask)?;
    // SAFETY: either branch packs into it.
    let mut out = unsafe { counted.room() }?;
    if mask.device().is_cpu() {
        counted.pack_on_cpu(mask, &mut out, |_, i| i)?;
    } else {
        pack_positions(&counted.mask, &counted.ends, &mut out)
            .launch(Counted::grid(counted.mask))?;
    }
    Ok(out)
}

/// The flat positions of the elements that are not zero.
#[track_caller]
pub(super) fn nonzero<T: Numeric>(x: &Expr<'_, T>) -> Result<RocArray<usize>> {
    positions(Flat::of(&Input::new(&x.cast::<bool>())?.dense()?))
}

/// For each axis, the positions along it of the elements that are not zero.
#[track_caller]
pub(super) fn nonzero_by_axis<T: Numeric>(x: &Expr<'_, T>) -> Result<Vec<RocArray<usize>>> {
    let shape = x.shape()?;
    check_axis("nonzero_by_axis", 0, shape)?;
    let (mut rest, mut axes) = (nonzero(x)?, Vec::new());
    let count = rest.len();
    for &len in shape[1..].iter().rev() {
        // SAFETY: there is a work-item for each element, and none can fail: if there are any, no
        // length is zero.
        let mut own = unsafe { RocArray::uninit_on(rest.device(), rest.shape()) }?;
        split_off_axis(&mut rest, len, &mut own).launch(count)?;
        axes.push(own);
    }
    Ok([rest].into_iter().chain(axes.into_iter().rev()).collect())
}

/// The elements of `x` where `mask`, which is as long, is true.
#[track_caller]
pub(super) fn elements<T: Element>(x: Flat<'_, T>, mask: Flat<'_, bool>) -> Result<RocArray<T>> {
    let counted = Counted::new(mask)?;
    // SAFETY: either branch packs into it.
    let mut out = unsafe { counted.room() }?;
    if mask.device().is_cpu() {
        counted.pack_on_cpu(x, &mut out, |x, i| x[i])?;
    } else {
        pack_elements(&counted.mask, &counted.ends, &x, &mut out)
            .launch(Counted::grid(counted.mask))?;
    }
    Ok(out)
}

/// The parts of `x` where `mask`, which covers its leading axes, is true.
#[track_caller]
pub(super) fn masked<T: Element>(x: &Expr<'_, T>, mask: &Expr<'_, bool>) -> Result<RocArray<T>> {
    let (shape, leading) = (x.shape()?, mask.shape()?);
    let Some(rest) = shape.strip_prefix(leading) else {
        return Err(Error::shape(format!(
            "`masked`: a mask of shape {leading:?} does not match the leading axes of shape {shape:?}"
        )));
    };
    let x = Input::new(x)?;
    let mask = Input::beside(x.device(), "masked", mask)?.dense()?;
    let mask = Flat::of(&mask);
    if rest.is_empty() && size_of::<T>() <= LARGEST {
        return elements(Flat::of(&x.dense()?), mask);
    }
    let (kept, lanes) = (positions(mask)?, Lanes::of_leading(leading.len(), shape));
    gathered(&x.view(), lanes, Flat::of(&kept), false, &[&[kept.len()], rest].concat())
}
