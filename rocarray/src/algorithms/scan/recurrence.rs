//! First-order linear recurrences, as scans that compose the maps `y ↦ a y + b`.

use super::accumulator::{Accumulator, Combine, Stored, Words, stored_as_itself};
use super::product::{Factor, Scaled, scaled, times, unscaled};
use super::{PRODUCT, by_operator, scan};
use crate::algorithms::input::{Lanes, Source, relabel};
use crate::algorithms::primitive::by_scalar;
use crate::array::broadcast;
use crate::prelude::*;
use crate::{Number, Result};

const NAME: &str = "linear_recurrence";

/// The map `y ↦ slope * y + offset`. A run's slope is the product of its coefficients, which can
/// leave the range of `F` though every result is within it.
#[derive(Clone, Copy, DeviceStruct)]
struct Affine<F> {
    offset: F,
    slope: Scaled<F>,
}

/// The words of the offset come first.
#[roc_device]
impl<F: Factor> Words for Affine<F> {
    fn word(value: Self, index: usize) -> u32 {
        match index.checked_sub(size_of::<F>() / 4) {
            None => F::word(value.offset, index),
            Some(rest) => <Scaled<F>>::word(value.slope, rest),
        }
    }

    fn blank() -> Self {
        Affine { offset: F::blank(), slope: <Scaled<F>>::blank() }
    }

    fn with_word(mut value: Self, index: usize, word: u32) -> Self {
        match index.checked_sub(size_of::<F>() / 4) {
            None => value.offset = F::with_word(value.offset, index, word),
            Some(rest) => value.slope = <Scaled<F>>::with_word(value.slope, rest, word),
        }
        value
    }
}

#[roc_device]
impl<F: Factor> Combine<PRODUCT> for Affine<F> {
    #[inline]
    fn combine(earlier: Self, later: Self) -> Self {
        let slope = <Scaled<F>>::combine(earlier.slope, later.slope);
        Affine { offset: times(later.slope, earlier.offset) + later.offset, slope }
    }
}

impl<F: Factor> Accumulator<PRODUCT> for Affine<F> {
    const IDENTITY: Self = Self { offset: F::NOTHING, slope: Scaled::IDENTITY };
    const IS_BULKY: bool = true;
}

/// A coefficient and a term.
#[roc_device]
impl<T: Number + Stored<F>, F: Factor> Stored<Affine<F>> for [T; 2] {
    /// The offset is the map's value at zero, which is NaN if the coefficient is not finite. That
    /// then holds wherever a run starts.
    #[inline]
    fn lift(pair: Self) -> Affine<F> {
        let (a, b) = (<T as Stored<F>>::lift(pair[0]), <T as Stored<F>>::lift(pair[1]));
        Affine { offset: a * F::NOTHING + b, slope: scaled(a, 0) }
    }

    #[inline]
    fn finish(map: Affine<F>) -> Self {
        [<T as Stored<F>>::finish(unscaled(map.slope)), <T as Stored<F>>::finish(map.offset)]
    }
}

/// A result stands for the constant map.
#[roc_device]
impl<T: Number + Stored<F>, F: Factor> Stored<Affine<F>> for T {
    #[inline]
    fn lift(value: T) -> Affine<F> {
        Affine { offset: <T as Stored<F>>::lift(value), slope: scaled(F::NOTHING, 0) }
    }

    #[inline]
    fn finish(map: Affine<F>) -> T {
        <T as Stored<F>>::finish(map.offset)
    }
}

stored_as_itself!([F: Element] Affine<F>);

#[track_caller]
pub fn linear_recurrence<'a, T: Number>(
    a: &Expr<'a, T>,
    b: &Expr<'a, T>,
    axis: usize,
) -> Result<RocArray<T>> {
    let shape = broadcast(NAME, a.shape()?, b.shape()?)?;
    let lanes = Lanes::along(NAME, axis, &shape)?;
    macro_rules! floats {
        ($t:ty, $wide:ty, $width:literal) => {{
            let pairs = pairs::<T, $t>(a, b);
            let source = Source::new(&pairs)?;
            let y = scan::<[$t; 2], Affine<$wide>, $t, PRODUCT, $width>(source.line(), lanes)?;
            // SAFETY: `T` is the type of the results.
            unsafe { relabel(y, &shape) }
        }};
    }
    by_scalar!(T {
        U8 | U16 | U32 | U64 | I8 | I16 | I32 | I64 => {
            let composed = roc_fn!(|f: [u64; 2], g: [u64; 2]| {
                [g[0].wrapping_mul(f[0]), g[0].wrapping_mul(f[1]).wrapping_add(g[1])]
            });
            let maps = by_operator(NAME, &pairs::<T, u64>(a, b), axis, composed)?;
            maps.map(roc_fn!(|f: [u64; 2]| f[1])).cast::<T>().eval()
        },
        F16 => floats!(f16, f32, 4),
        Bf16 => floats!(bf16, f32, 4),
        F32 => floats!(f32, f32, 4),
        F64 => floats!(f64, f64, 2),
        _ => if const { size_of::<T>() == 8 } {
            floats!(Complex<f32>, Complex<f32>, 2)
        } else {
            floats!(Complex<f64>, Complex<f64>, 1)
        },
    })
}

#[track_caller]
fn pairs<'a, T: Number, P: Number>(a: &Expr<'a, T>, b: &Expr<'a, T>) -> Expr<'a, [P; 2]> {
    a.cast::<P>().zip(b.cast::<P>(), roc_fn!(|a: P, b: P| -> [P; 2] { [a, b] }))
}
