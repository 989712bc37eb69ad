//! Rounding to odd, which lets a value pass through a wider float and still be rounded only once.
//!
//! An inexact value becomes whichever of its two neighbours has an odd last bit. That is never a
//! tie in a type with at least two bits fewer, so rounding it to nearest there gives the same as
//! rounding the exact value. The prelude's `numerics.h` does the same on a GPU.

/// A value rounded to odd, given its `nearest` float and the side on which that misses it.
#[inline(always)]
fn to_odd(nearest: f32, is_too_low: bool, is_too_high: bool) -> f32 {
    let overshoots = if nearest.is_sign_negative() { is_too_low } else { is_too_high };
    let truncated = nearest.to_bits().wrapping_sub(overshoots.into());
    f32::from_bits(truncated | u32::from(is_too_low | is_too_high))
}

#[inline(always)]
pub(super) fn odd_of_f64(x: f64) -> f32 {
    let nearest = x as f32;
    to_odd(nearest, f64::from(nearest) < x, f64::from(nearest) > x)
}

#[inline(always)]
pub(super) fn odd_of_u64(x: u64) -> f32 {
    /// The bits that an `f64` may have no room for.
    const LOW: u64 = 0x7ff;
    let exact = if x >> 53 == 0 { x } else { (x | ((x & LOW) + LOW)) & !LOW };
    odd_of_f64(exact as f64)
}

#[inline(always)]
pub(super) fn odd_of_i64(x: i64) -> f32 {
    let magnitude = odd_of_u64(x.unsigned_abs());
    if x < 0 { -magnitude } else { magnitude }
}

/// `x * y + z` for operands that came from `f16` or `bf16`, whose product is exact.
#[inline(always)]
pub(super) fn odd_mul_add(x: f32, y: f32, z: f32) -> f32 {
    // Knuth's two-sum. If anything overflows, the error is NaN and the sum stays as it is.
    let (product, sum) = (x * y, x.mul_add(y, z));
    let part = sum - product;
    let error = (product - (sum - part)) + (z - part);
    to_odd(sum, error > 0.0, error < 0.0)
}
