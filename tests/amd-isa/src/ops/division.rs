//! The three helpers with which compilers make a correctly rounded division from a reciprocal.
//!
//! `v_div_scale` moves the operands away from overflow and denormals, `v_div_fmas` does the last
//! Newton step and undoes that scaling, and `v_div_fixup` supplies the special cases.
//!
//! The guides' pseudo-code cannot be right in three places, since the sequence would not divide:
//! the direction of one scaling, the factor of `v_div_fmas`, and the operand whose overflow
//! `v_div_fixup` tests. A test holds this reading to IEEE division.

use half::f16;

use super::Table;
use super::float::ldexp;
use crate::value::Float;

pub fn define(t: &mut Table) {
    t.vector("v_div_scale_f32", |x: f32, below: f32, above: f32| scale(x, below, above, 64, 96));
    t.vector("v_div_scale_f64", |x: f64, below: f64, above: f64| scale(x, below, above, 128, 768));
    t.vector("v_div_fmas_f32", |a: f32, b: f32, c: f32, scaled: bool| {
        last_step(a, b, c, scaled, 64)
    });
    t.vector("v_div_fmas_f64", |a: f64, b: f64, c: f64, scaled: bool| {
        last_step(a, b, c, scaled, 128)
    });
    t.vector("v_div_fixup_f16 v_div_fixup_legacy_f16", fix_up::<f16>);
    t.vector("v_div_fixup_f32", fix_up::<f32>);
    t.vector("v_div_fixup_f64", fix_up::<f64>);
}

/// Scales `x`, which is the denominator or the numerator. The flag says that only one of the two
/// is scaled, so that the quotient is too.
fn scale<T: Float>(x: T, denominator: T, numerator: T, step: i32, widest_gap: i32) -> (T, bool) {
    let only = |operand: T, by| (if x == operand { ldexp(x, by) } else { x }, true);
    let is_tiny = |value: T| value.exponent() == 0;
    if numerator.is_zero() || denominator.is_zero() {
        (T::nan(), false)
    } else if numerator.exponent() - denominator.exponent() >= widest_gap {
        only(denominator, step)
    } else if is_tiny(denominator) {
        (ldexp(x, step), false)
    } else {
        match (is_tiny(denominator.recip()), is_tiny(numerator / denominator)) {
            (true, true) => only(denominator, -step),
            (true, false) => (ldexp(x, -step), false),
            (false, true) => only(numerator, step),
            _ if numerator.exponent() <= T::MANTISSA_BITS as i32 + 1 => (ldexp(x, step), false),
            _ => (x, false),
        }
    }
}

fn last_step<T: Float>(a: T, b: T, quotient: T, scaled: bool, step: i32) -> T {
    let sum = a.fma(b, quotient);
    if !scaled {
        return sum;
    } else if quotient.exponent() > T::BIAS {
        return ldexp(sum, step);
    }
    // The hardware rounds once. Where `sum` lies halfway between two denormals, what its own
    // rounding lost decides between them.
    let (result, spacing) = (ldexp(sum, -step), T::from_bits(1));
    let (moved, lost) = (ldexp(result, step) - sum, a.fma(b, quotient - sum));
    let wrong_way = moved.abs() == ldexp(spacing, step - 1)
        && !lost.is_zero()
        && moved.signum() != lost.signum();
    if wrong_way { result + spacing * lost.signum() } else { result }
}

fn fix_up<T: Float>(quotient: T, denominator: T, numerator: T) -> T {
    let underflows =
        numerator.exponent() - denominator.exponent() < -T::BIAS - T::MANTISSA_BITS as i32;
    let magnitude = if numerator.is_nan() {
        return numerator.quiet();
    } else if denominator.is_nan() {
        return denominator.quiet();
    } else if numerator.abs() == denominator.abs()
        && (numerator.is_zero() || numerator.is_infinite())
    {
        return -T::nan();
    } else if denominator.is_zero() || numerator.is_infinite() {
        T::infinity()
    } else if denominator.is_infinite() || numerator.is_zero() || underflows && T::BITS > 16 {
        T::zero()
    } else if quotient.is_nan() {
        T::infinity()
    } else {
        quotient.abs()
    };
    if numerator.is_sign_negative() != denominator.is_sign_negative() {
        -magnitude
    } else {
        magnitude
    }
}
