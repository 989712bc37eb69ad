//! Arithmetic on real and complex elements alike, for kernels and for the host.

use num_traits::{Float, Zero};

use crate::linalg::Field;
use crate::linalg::field::sealed::Parts;
use crate::roc_device;

/// The exponent of zero, which is below any other.
pub(super) const ZERO: i32 = -(1 << 28);
/// The exponent of an infinity or a NaN.
pub(super) const NOT_FINITE: i32 = 1024;

#[roc_device]
pub(super) fn real<T: Field>(z: T) -> T::Real {
    T::__parts(z)[0]
}

#[roc_device]
pub(super) fn from_real<T: Field>(x: T::Real) -> T {
    T::__from_parts(x, T::Real::zero())
}

#[roc_device]
pub(super) fn conj<T: Field>(z: T) -> T {
    let [re, im] = T::__parts(z);
    T::__from_parts(re, -im)
}

#[roc_device]
pub(super) fn scaled<T: Field>(z: T, by: T::Real) -> T {
    let [re, im] = T::__parts(z);
    T::__from_parts(re * by, im * by)
}

#[roc_device]
pub(super) fn unscaled<T: Field>(z: T, by: T::Real) -> T {
    let [re, im] = T::__parts(z);
    T::__from_parts(re / by, im / by)
}

#[roc_device]
pub(super) fn is_real<T: Field>() -> bool {
    size_of::<T>() == size_of::<T::Real>()
}

#[roc_device]
pub(super) fn is_finite<T: Field>(z: T) -> bool {
    let [re, im] = T::__parts(z);
    Float::is_finite(re) && Float::is_finite(im)
}

#[roc_device]
pub(super) fn norm_sqr<T: Field>(z: T) -> T::Real {
    let [re, im] = T::__parts(z);
    if is_real::<T>() { re * re } else { re * re + im * im }
}

#[roc_device]
pub(super) fn abs<T: Field>(z: T) -> T::Real {
    let [re, im] = T::__parts(z);
    if is_real::<T>() { Float::abs(re) } else { Float::hypot(re, im) }
}

/// The magnitude of the greater part, which is cheaper than [`abs`] and cannot overflow.
#[roc_device]
pub(super) fn size<T: Field>(z: T) -> T::Real {
    let [re, im] = T::__parts(z);
    if is_real::<T>() { Float::abs(re) } else { Float::max(Float::abs(re), Float::abs(im)) }
}

/// `z / |z|`, or 1 for zero.
#[roc_device]
pub(super) fn phase<T: Field>(z: T) -> T {
    if z == T::zero() { T::one() } else { unscaled(z, abs(z)) }
}

/// `x / y`, without the overflow and underflow of a complex `y`'s square.
#[roc_device]
pub(super) fn divide<T: Field>(x: T, y: T) -> T {
    if is_real::<T>() { x / y } else { unscaled(x, size(y)) / unscaled(y, size(y)) }
}

/// The base-2 logarithm of the greater part, rounded down. It may be [`ZERO`] or [`NOT_FINITE`].
#[roc_device]
pub(super) fn exponent<T: Field>(z: T) -> i32 {
    let [re, im] = T::__parts(z);
    let (re, im): (f64, f64) = (re.into(), im.into());
    // The compilers drop a conversion there and back, so this needs no `f64`, which may be slow.
    let field = (re as f32).abs().to_bits().max((im as f32).abs().to_bits()) >> 23;
    if size_of::<T::Real>() == 4 && field != 0 && field != 255 {
        return field as i32 - 127;
    }
    let bits = re.abs().to_bits().max(im.abs().to_bits());
    if bits >> 52 != 0 {
        (bits >> 52) as i32 - 1023
    } else if bits != 0 {
        -1011 - bits.leading_zeros() as i32
    } else {
        ZERO
    }
}

/// The [`exponent`] to divide by to bring `z` near 1, or 0 if there is none.
#[roc_device]
pub(super) fn unit<T: Field>(z: T) -> i32 {
    let found = exponent(z);
    if found == ZERO || found == NOT_FINITE { 0 } else { found }
}

/// `z` times 2 to the power of `exponent`.
#[roc_device]
pub(super) fn shifted<T: Field>(z: T, exponent: i32) -> T {
    let is_single = size_of::<T::Real>() == 4;
    let most = if is_single { 126 } else { 1022 };
    let power = |exponent: i32| {
        let field = exponent + most + 1;
        let single = f32::from_bits((field as u32) << 23) as f64;
        nearest::<T::Real>(if is_single { single } else { f64::from_bits((field as u64) << 52) })
    };
    if exponent.abs() <= most {
        return scaled(z, power(exponent));
    }
    // Three steps span the type's range. Those that could round come last.
    let last = most * exponent.signum();
    let second = (exponent - last).clamp(-most, most);
    let first = (exponent - last - second).clamp(-most, most);
    scaled(scaled(scaled(z, power(first)), power(second)), power(last))
}

#[roc_device]
pub(super) fn nearest<T: Field>(x: f64) -> T {
    <T as Parts<T::Real>>::__nearest(x)
}

/// 32 bits that have no pattern.
#[roc_device]
pub(super) fn hash(index: usize) -> u32 {
    let mut hash = index as u32;
    for _ in 0..3 {
        hash = (hash ^ (hash >> 15)).wrapping_mul(0x2c1b_3c6d);
    }
    hash
}
