//! Inclusive scans along an axis.
//!
//! On a GPU, [`rows`] scans the last axis in one pass. Any other axis, and every axis on the CPU, is
//! cut into segments. If a lane has several, a first pass takes their totals, and the scan of those
//! starts each segment of the second pass. A GPU's kernels compute the elements of an expression as
//! they read them; see [`Source`].

mod accumulator;
mod columns;
mod cpu;
mod operator;
mod product;
mod recurrence;
mod rows;
#[cfg(test)]
mod tests;
mod tile;
mod tree;

use super::input::{Lanes, Line, Source, relabel};
use super::primitive::by_scalar;
use crate::{Complex, Element, Expr, Number, Numeric, Ordered, Result, RocArray, bf16, f16};
use accumulator::{Accumulator, Stored};
pub(super) use operator::by_operator;
use product::Scaled;
pub(super) use recurrence::linear_recurrence;

pub(super) const SUM: u8 = 0;
pub(super) const PRODUCT: u8 = 1;
pub(super) const MIN: u8 = 2;
pub(super) const MAX: u8 = 3;

/// `cumsum` or `cumprod`.
#[track_caller]
pub(super) fn accumulate<T: Numeric, const OP: u8>(
    operation: &str,
    x: &Expr<'_, T>,
    axis: usize,
) -> Result<RocArray<T::Sum>> {
    let (shape, lanes) = (x.shape()?, Lanes::along(operation, axis, x.shape()?)?);
    let source = Source::new(x)?;
    let x = source.line();
    macro_rules! floats {
        ($t:ty, $wide:ty, $width:literal) => {
            if const { OP == PRODUCT } {
                scan_as::<T, _, $t, Scaled<$wide>, $t, PRODUCT, $width>(x, lanes, shape)
            } else {
                scan_as::<T, _, $t, $wide, $t, OP, $width>(x, lanes, shape)
            }
        };
    }
    macro_rules! complex {
        ($part:ty, $width:literal) => {
            if const { OP == PRODUCT } {
                type Z = Complex<$part>;
                scan_as::<T, _, Z, Scaled<Z>, Z, PRODUCT, { $width / 2 }>(x, lanes, shape)
            } else {
                // The parts add up apart, as two columns.
                let parts = Lanes { inner: 2 * lanes.inner, ..lanes };
                scan_as::<T, _, $part, $part, $part, OP, $width>(x, parts, shape)
            }
        };
    }
    // SAFETY: `T::Sum` is a number, which any bits are.
    unsafe {
        by_scalar!(T {
            Bool | U8 => scan_as::<T, _, u8, u64, u64, OP, 2>(x, lanes, shape),
            U16 => scan_as::<T, _, u16, u64, u64, OP, 2>(x, lanes, shape),
            U32 => scan_as::<T, _, u32, u64, u64, OP, 2>(x, lanes, shape),
            I8 => scan_as::<T, _, i8, u64, u64, OP, 2>(x, lanes, shape),
            I16 => scan_as::<T, _, i16, u64, u64, OP, 2>(x, lanes, shape),
            I32 => scan_as::<T, _, i32, u64, u64, OP, 2>(x, lanes, shape),
            U64 | I64 => scan_as::<T, _, u64, u64, u64, OP, 2>(x, lanes, shape),
            F16 => floats!(f16, f32, 8),
            Bf16 => floats!(bf16, f32, 8),
            F32 => floats!(f32, f32, 4),
            F64 => floats!(f64, f64, 2),
            _ => if const { size_of::<T>() == 8 } { complex!(f32, 4) } else { complex!(f64, 2) },
        })
    }
}

/// `cummin` or `cummax`.
#[track_caller]
pub(super) fn extremes<T: Ordered, const OP: u8>(
    operation: &str,
    x: &Expr<'_, T>,
    axis: usize,
) -> Result<RocArray<T>> {
    let (shape, lanes) = (x.shape()?, Lanes::along(operation, axis, x.shape()?)?);
    let source = Source::new(x)?;
    let x = source.line();
    // SAFETY: each result is one of the inputs.
    unsafe {
        by_scalar!(T {
            Bool | U8 => scan_as::<T, T, u8, u32, u8, OP, 8>(x, lanes, shape),
            U16 => scan_as::<T, T, u16, u32, u16, OP, 8>(x, lanes, shape),
            U32 => scan_as::<T, T, u32, u32, u32, OP, 4>(x, lanes, shape),
            U64 => scan_as::<T, T, u64, u64, u64, OP, 2>(x, lanes, shape),
            I8 => scan_as::<T, T, i8, i32, i8, OP, 8>(x, lanes, shape),
            I16 => scan_as::<T, T, i16, i32, i16, OP, 8>(x, lanes, shape),
            I32 => scan_as::<T, T, i32, i32, i32, OP, 4>(x, lanes, shape),
            I64 => scan_as::<T, T, i64, i64, i64, OP, 2>(x, lanes, shape),
            F16 => scan_as::<T, T, f16, f32, f16, OP, 8>(x, lanes, shape),
            Bf16 => scan_as::<T, T, bf16, f32, bf16, OP, 8>(x, lanes, shape),
            F32 => scan_as::<T, T, f32, f32, f32, OP, 4>(x, lanes, shape),
            F64 => scan_as::<T, T, f64, f64, f64, OP, 2>(x, lanes, shape),
        })
    }
}

/// Reads `T`s as `I`s, scans them as `A`s, and writes `O`s, which stand for `R`s.
///
/// # Safety
/// The results must be valid values of `R`.
#[track_caller]
unsafe fn scan_as<T, R, I, A, O, const OP: u8, const WIDTH: usize>(
    x: Line<'_, T>,
    lanes: Lanes,
    shape: &[usize],
) -> Result<RocArray<R>>
where
    T: Element,
    R: Element,
    I: Number + Stored<A>,
    A: Accumulator<OP> + Stored<A>,
    O: Number + Stored<A>,
{
    let scanned = scan::<I, A, O, OP, WIDTH>(x.bits(), lanes)?;
    // SAFETY: the caller's promise.
    unsafe { relabel(scanned, shape) }
}

/// For each count, the sum of it and all before it.
#[inline]
#[track_caller]
pub(super) fn running_totals(counts: &RocArray<u32>) -> Result<RocArray<u64>> {
    scan::<u32, u64, u64, SUM, 2>(Line::of(counts), Lanes::line(counts.len()))
}

/// `WIDTH` results make 16 bytes, or 8 if each is one byte.
#[track_caller]
fn scan<I, A, O, const OP: u8, const WIDTH: usize>(
    x: Line<'_, I>,
    lanes: Lanes,
) -> Result<RocArray<O>>
where
    I: Stored<A>,
    A: Accumulator<OP> + Stored<A>,
    O: Stored<A>,
{
    if x.len() == 0 {
        RocArray::zeros_on(x.device(), &[0])
    } else if lanes.inner == 1 && !x.device().is_cpu() {
        rows::scan::<I, A, O, OP, WIDTH>(x, lanes.len)
    } else {
        in_segments::<I, A, O, OP>(x, lanes)
    }
}

#[track_caller]
fn in_segments<I, A, O, const OP: u8>(x: Line<'_, I>, lanes: Lanes) -> Result<RocArray<O>>
where
    I: Stored<A>,
    A: Accumulator<OP> + Stored<A>,
    O: Stored<A>,
{
    let device = x.device();
    let rows = if device.is_cpu() { cpu::SEGMENT } else { columns::segment(lanes, device) };
    let segments = Lanes { len: lanes.len.div_ceil(rows), ..lanes };
    let mut carries = RocArray::zeros_on(device, &[0])?;
    if segments.len > 1 {
        let (totals, _) = pass::<I, A, O, OP>(x, lanes, rows, &carries, false)?;
        carries = in_segments::<A, A, A, OP>(Line::of(&totals), segments)?;
    }
    Ok(pass::<I, A, O, OP>(x, lanes, rows, &carries, true)?.1)
}

/// Goes over segments of `rows` rows. Gives each segment's total, or if `last`, the results.
#[track_caller]
fn pass<I, A, O, const OP: u8>(
    x: Line<'_, I>,
    lanes: Lanes,
    rows: usize,
    carries: &RocArray<A>,
    last: bool,
) -> Result<(RocArray<A>, RocArray<O>)>
where
    I: Stored<A>,
    A: Accumulator<OP>,
    O: Stored<A>,
{
    let segments = lanes.outer * lanes.len.div_ceil(rows) * lanes.inner;
    let (totals, results) = if last { (0, x.len()) } else { (segments, 0) };
    // SAFETY: both back ends write every element of whichever array is not empty.
    let (mut totals, mut out) = unsafe {
        (RocArray::uninit_on(x.device(), &[totals])?, RocArray::uninit_on(x.device(), &[results])?)
    };
    if x.device().is_cpu() {
        cpu::pass::<I, A, O, OP>(*x.stored(), lanes, carries, &mut totals, &mut out)?;
    } else {
        columns::pass::<I, A, O, OP>(x, lanes, rows, carries, &mut totals, &mut out)?;
    }
    Ok((totals, out))
}
