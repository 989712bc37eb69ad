//! The product of floats or complex numbers, which overflows or underflows only if its result does.
//!
//! A reduction multiplies in another order than the elements have, so even the factors 2, ½, 2, ½
//! and so on would give an infinity times a zero. A running result therefore keeps its exponent
//! apart. The prelude's `reducers.h` has the same method.

use super::reducers::{Fold, in_lanes};
use crate::Complex;
use crate::array::numeric::{Number, cast};
use crate::fusion::Reduction;
use std::marker::PhantomData;

pub(crate) struct FloatProduct<T>(PhantomData<T>);

impl<T: Number> FloatProduct<T> {
    /// Whether `T` is made of `f64`s. If not, it is made of `f32`s.
    const IS_DOUBLE: bool = align_of::<T>() == align_of::<f64>();
    /// 2 to this power is normal, and so is its reciprocal.
    const LIMIT: i32 = if Self::IS_DOUBLE { 1022 } else { 126 };
    /// What counts as 1 in a running exponent. It makes one that is too long for an `f32` infinite,
    /// where it would silently lose digits.
    const UNIT: f32 = (1u128 << 104) as f32;

    /// The exponent of the larger part of `x`. It is past the limit for what is not normal.
    #[inline(always)]
    fn exponent(x: T) -> i32 {
        let biased = if Self::IS_DOUBLE {
            let (z, field) = (cast::<T, Complex<f64>>(x), |x: f64| x.abs().to_bits() >> 52);
            (field(z.re) as i32).max(field(z.im) as i32)
        } else {
            let (z, field) = (cast::<T, Complex<f32>>(x), |x: f32| x.abs().to_bits() >> 23);
            (field(z.re) as i32).max(field(z.im) as i32)
        };
        biased - Self::LIMIT - 1
    }

    /// `x` as a fraction near 1 and an exponent.
    #[inline(always)]
    fn split(x: T) -> [T; 2] {
        let exponent = Self::exponent(x).clamp(-Self::LIMIT, Self::LIMIT);
        let biased = (Self::LIMIT + 1 - exponent) as u32;
        let factor = match Self::IS_DOUBLE {
            true => T::of_f64(f64::from_bits(u64::from(biased) << 52)),
            false => T::of_f32(f32::from_bits(biased << 23)),
        };
        [T::times(x, factor), T::of_f32(exponent as f32 * Self::UNIT)]
    }
}

/// The fraction and the exponent.
impl<T: Number> Fold for FloatProduct<T> {
    type In = T;
    type Acc = [T; 2];
    type Out = T;
    const REDUCTION: Reduction = Reduction::FloatProduct;
    const PLANES: usize = 2;

    #[inline(always)]
    fn lift(x: T, _: usize) -> [T; 2] {
        Self::split(x)
    }

    #[inline(always)]
    fn combine(x: [T; 2], y: [T; 2]) -> [T; 2] {
        let [fraction, carry] = Self::split(T::times(x[0], y[0]));
        [fraction, T::plus(T::plus(x[1], y[1]), carry)]
    }

    #[inline(always)]
    fn finish([fraction, exponent]: [T; 2], _: usize) -> T {
        let exponent = cast::<T, f64>(exponent) / f64::from(Self::UNIT);
        if exponent.is_nan() {
            return cast(exponent);
        }
        let (z, exponent) = (cast::<T, Complex<f64>>(fraction), exponent.clamp(-4e3, 4e3) as i32);
        cast(Complex::new(libm::ldexp(z.re, exponent), libm::ldexp(z.im, exponent)))
    }

    /// The plain product serves if no step of it left the normal range.
    #[inline(always)]
    fn fold(xs: &[T], _: usize) -> [T; 2] {
        let flushed = |x| if Self::exponent(x) < -Self::LIMIT { T::of_f32(0.0) } else { x };
        let plain = in_lanes(xs, |x| x, |x, y| flushed(T::times(x, y)));
        match Self::exponent(plain).abs() <= Self::LIMIT {
            true => Self::split(plain),
            false => in_lanes(xs, Self::split, Self::combine),
        }
    }
}
