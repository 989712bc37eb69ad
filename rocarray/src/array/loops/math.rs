//! Functions on elements, written so that a loop over them vectorises.

use crate::array::numeric::{Float, Floating, Integer, Measurable, Number, Ordered, cast};
use crate::base::element::{Constant, Scalar};
use crate::{bf16, f16};

/// Computes a function of `$t` floats with `$double` if they are `f64`s, and else with `$single`.
macro_rules! through {
    ($t:ty, $single:expr, $double:expr, $($x:ident),*) => {{
        use $crate::array::numeric::cast;
        if size_of::<$t>() == 8 {
            cast::<f64, $t>(($double)($(cast::<$t, f64>($x)),*))
        } else {
            cast::<f32, $t>(($single)($(cast::<$t, f32>($x)),*))
        }
    }};
}
pub(crate) use through;

#[inline(always)]
pub(crate) fn is_nan<T: Ordered>(x: T) -> bool {
    x.ne(&x)
}

#[inline(always)]
pub(crate) fn minimum<T: Ordered>(x: T, y: T) -> T {
    if (x < y) | is_nan(x) { x } else { y }
}

#[inline(always)]
pub(crate) fn maximum<T: Ordered>(x: T, y: T) -> T {
    if (x > y) | is_nan(x) { x } else { y }
}

/// For a real `x`.
#[inline(always)]
pub(crate) fn abs<T: Number + Measurable>(x: T) -> T {
    if T::SCALAR.is_some_and(|scalar| scalar.is_float()) {
        through!(T, f32::abs, f64::abs, x)
    } else if cast::<T, T::Magnitude>(x) < cast(0u8) {
        T::negated(x)
    } else {
        x
    }
}

/// Whether `test` holds for the real or the imaginary part. It must not hold for 0.
#[inline(always)]
pub(crate) fn has_part<T: Floating>(x: T, test: impl Fn(f64) -> bool) -> bool {
    test(cast(x)) | test(cast(T::__im(x)))
}

#[inline(always)]
fn bits<T: Float>(x: T) -> u64 {
    if let Constant::Bits(bits) = x.constant() { bits } else { 0 }
}

#[inline(always)]
pub(crate) fn is_sign_negative<T: Float>(x: T) -> bool {
    bits(x) >> (8 * size_of::<T>() - 1) != 0
}

#[inline(always)]
pub(crate) fn next_after<T: Float>(x: T, towards: T) -> T {
    if is_nan(x) | is_nan(towards) | (x == towards) {
        return if is_nan(x) { x } else { towards };
    }
    let next = match (x == cast(0u8), (x < towards) != is_sign_negative(x)) {
        (true, _) => u64::from(is_sign_negative(towards)) << (8 * size_of::<T>() - 1) | 1,
        (false, true) => bits(x) + 1,
        (false, false) => bits(x) - 1,
    };
    match T::SCALAR {
        Some(Scalar::F16) => cast(f16::from_bits(next as u16)),
        Some(Scalar::Bf16) => cast(bf16::from_bits(next as u16)),
        Some(Scalar::F32) => cast(f32::from_bits(next as u32)),
        _ => cast(f64::from_bits(next)),
    }
}

#[inline(always)]
pub(crate) fn pow<T: Integer>(x: T, exponent: u32) -> T {
    cast(cast::<T, u64>(x).wrapping_pow(exponent))
}

/// A shift count, masked to the width of `T`.
#[inline(always)]
fn count<T: Integer>(count: T) -> u64 {
    cast::<T, u64>(count) % (8 * size_of::<T>() as u64)
}

#[inline(always)]
pub(crate) fn shift_left<T: Integer>(x: T, by: T) -> T {
    cast(cast::<T, u64>(x) << count(by))
}

#[inline(always)]
pub(crate) fn shift_right<T: Integer>(x: T, by: T) -> T {
    match T::SCALAR.is_some_and(|scalar| scalar.is_signed()) {
        true => cast(cast::<T, i64>(x) >> count(by)),
        false => cast(cast::<T, u64>(x) >> count(by)),
    }
}

/// `x`, or NaN if it is below 1. `libm`'s `acosh` gives a number for some negative arguments.
#[inline(always)]
pub(crate) fn at_least_one<T: Float>(x: T) -> T {
    if x < cast(1u8) { cast(f32::NAN) } else { x }
}

/// Repeated multiplication loses up to half a ULP for each unit of `n`, and with a negative `n` the
/// product can overflow though its reciprocal does not underflow. `f64` has the digits and the range
/// to hide both from a narrower type.
#[inline(always)]
pub(crate) fn powi<T: Floating>(x: T, n: i32) -> T {
    let x = cast::<T, f64>(x);
    if size_of::<T>() < 8 {
        return cast(x.powi(n));
    }
    if n.unsigned_abs() <= 8 {
        let product = x.powi(n.abs());
        if n >= 0 || product.is_normal() {
            return cast(if n >= 0 { product } else { product.recip() });
        }
    }
    cast(x.powf(n.into()))
}

/// `e^x` within 1 ULP, with no branch or call: `2^n * e^r`, where `x = n ln 2 + r`.
#[inline(always)]
pub(crate) fn exp(x: f32) -> f32 {
    /// Adding this leaves a float's nearest integer in its low bits.
    const ROUNDER: f32 = 12_582_912.0;
    /// ln 2 as a part whose product with `n` is exact, and the rest.
    const LN_2: [f32; 2] = [355.0 / 512.0, (std::f64::consts::LN_2 - 355.0 / 512.0) as f32];
    let x = x.clamp(-110.0, 90.0);
    let rounded = x * std::f32::consts::LOG2_E + ROUNDER;
    let n = rounded - ROUNDER;
    let r = x - n * LN_2[0] - n * LN_2[1];
    let tail = 1.0 / 24.0 + r * (1.0 / 120.0 + r * (1.0 / 720.0 + r * (1.0 / 5040.0)));
    let series = 1.0 + (r + r * r * (0.5 + r * (1.0 / 6.0 + r * tail)));
    // In two factors, since 2^n itself may be out of range.
    let n = rounded.to_bits().wrapping_sub(ROUNDER.to_bits()) as i32;
    let power = |n: i32| f32::from_bits((n.wrapping_add(127) as u32) << 23);
    series * power(n >> 1) * power(n.wrapping_sub(n >> 1))
}

#[cfg(test)]
mod tests {
    #[test]
    fn exp_is_within_one_ulp_of_the_rounded_value_everywhere() {
        let special =
            [0.0, -0.0, f32::INFINITY, f32::NEG_INFINITY, 88.722_83, 88.722_84, -103.97, -103.98];
        for x in (0..=u32::MAX).step_by(4099).map(f32::from_bits).chain(special) {
            let (got, expected) = (super::exp(x), f64::from(x).exp() as f32);
            let is_close = got.to_bits().abs_diff(expected.to_bits()) <= 1;
            assert!(
                if x.is_nan() { got.is_nan() } else { is_close },
                "exp({x}) = {got}, not {expected}"
            );
        }
    }
}
