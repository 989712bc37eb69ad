//! The accumulator of a real or complex `cumprod`, which keeps its exponent apart.
//!
//! A scan multiplies runs of neighbours first. Such a run can overflow or underflow though every
//! running product fits, as the twos in 0, 2, 2, ... do. So a value that strays far from 1 is scaled
//! back by one large power of two, and the steps are counted. That rounds nothing.

use std::ops::{Add, Mul};

use super::accumulator::{Accumulator, Combine, Plain, Stored, Words, stored_as_itself};
use super::{PRODUCT, SUM};
use crate::{Complex, DeviceStruct, Element, Number, roc_device};

/// Counts of steps stop at this magnitude, so that their sums cannot wrap.
const MOST_STEPS: i32 = 1 << 29;

/// `f32` or `f64`. Each pair is a power of two and its reciprocal.
pub(super) trait Fraction: Plain + num_traits::Float {
    /// The bounds of a fraction's magnitude. The product of two fractions is always normal.
    const BOUNDS: (Self, Self);
    /// The squares of the bounds. One step brings any finite number but zero within them.
    const STEP: (Self, Self);
}

macro_rules! fractions {
    ($($t:ident: $exponent:literal),*) => {$(
        impl Fraction for $t {
            const BOUNDS: ($t, $t) = {
                let shift = $exponent << ($t::MANTISSA_DIGITS - 1);
                let high = $t::from_bits($t::to_bits(1.0) + shift);
                (high, 1.0 / high)
            };
            const STEP: ($t, $t) = (Self::BOUNDS.0 * Self::BOUNDS.0, Self::BOUNDS.1 * Self::BOUNDS.1);
        }
    )*};
}

fractions!(f32: 60, f64: 500);

/// A [`Fraction`], or a complex number of two.
#[roc_device]
pub(super) trait Factor: Words + Add<Output = Self> + Mul<Output = Self> {
    type Part: Fraction;
    const UNIT: Self;
    /// The zero that changes no other in a sum.
    const NOTHING: Self;

    /// The magnitude of the larger part.
    fn magnitude(value: Self) -> Self::Part;
    fn times_part(value: Self, factor: Self::Part) -> Self;
}

#[roc_device]
impl<F: Fraction> Factor for F {
    type Part = F;
    const UNIT: F = F::IDENTITIES[PRODUCT as usize];
    const NOTHING: F = F::IDENTITIES[SUM as usize];

    #[inline]
    fn magnitude(value: F) -> F {
        value.abs()
    }

    #[inline]
    fn times_part(value: F, factor: F) -> F {
        value * factor
    }
}

macro_rules! complex {
    ($($part:ident),*) => {$(
        #[roc_device]
        impl Factor for Complex<$part> {
            type Part = $part;
            const UNIT: Self = Complex::new(1.0, 0.0);
            const NOTHING: Self = Complex::new(-0.0, -0.0);

            #[inline]
            fn magnitude(z: Self) -> $part {
                z.re.abs().max(z.im.abs())
            }

            #[inline]
            fn times_part(z: Self, factor: $part) -> Self {
                z.scale(factor)
            }
        }

        /// The words of the real part come first.
        #[roc_device]
        impl Words for Complex<$part> {
            #[inline]
            fn word(z: Self, index: usize) -> u32 {
                let words = size_of::<$part>() / 4;
                <$part as Words>::word(if index < words { z.re } else { z.im }, index % words)
            }

            #[inline]
            fn blank() -> Self {
                Complex::new(0.0, 0.0)
            }

            #[inline]
            fn with_word(mut z: Self, index: usize, word: u32) -> Self {
                match index.checked_sub(size_of::<$part>() / 4) {
                    None => z.re = <$part as Words>::with_word(z.re, index, word),
                    Some(rest) => z.im = <$part as Words>::with_word(z.im, rest, word),
                }
                z
            }
        }

        stored_as_itself!([] Complex<$part>);
    )*};
}

complex!(f32, f64);

/// `fraction` times [`Fraction::STEP`] to the power of `steps`. The fraction is within its bounds, or
/// else it is zero, infinite or NaN, and then the steps have no effect.
#[derive(Clone, Copy, DeviceStruct)]
pub(super) struct Scaled<F> {
    fraction: F,
    steps: i32,
}

/// The first of `powers` if `raises`, the second if `lowers`, and otherwise 1. The functions below
/// always multiply, since on a GPU a branch would cost more than it saves.
#[roc_device]
#[inline]
fn power<F: Fraction>(powers: (F, F), raises: bool, lowers: bool) -> F {
    let other = if lowers { powers.1 } else { <F as Factor>::UNIT };
    if raises { powers.0 } else { other }
}

/// `value` times [`Fraction::STEP`] to the power of `steps`.
#[roc_device]
#[inline]
pub(super) fn scaled<F: Factor>(value: F, steps: i32) -> Scaled<F> {
    let magnitude = F::magnitude(value);
    let (is_large, is_small) = (magnitude > <F::Part>::BOUNDS.0, magnitude < <F::Part>::BOUNDS.1);
    let fraction = F::times_part(value, power(<F::Part>::STEP, is_small, is_large));
    Scaled { fraction, steps: steps + is_large as i32 - is_small as i32 }
}

/// Two steps take any fraction out of the type's range, so further ones change nothing.
#[roc_device]
#[inline]
pub(super) fn unscaled<F: Factor>(Scaled { fraction, steps }: Scaled<F>) -> F {
    let once = F::times_part(fraction, power(<F::Part>::STEP, steps > 0, steps < 0));
    F::times_part(once, power(<F::Part>::STEP, steps > 1, steps < -1))
}

/// `factor * value`, which overflows or underflows only if that product does. Half a step brings the
/// fraction to the side of 1 that the others lead to, and three steps take any value out of range.
#[roc_device]
#[inline]
pub(super) fn times<F: Factor>(factor: Scaled<F>, value: F) -> F {
    let Scaled { fraction, steps } = factor;
    let half = power(<F::Part>::BOUNDS, steps > 0, steps < 0);
    let once = F::times_part(F::times_part(fraction, half) * value, half);
    let twice = F::times_part(once, power(<F::Part>::STEP, steps > 1, steps < -1));
    F::times_part(twice, power(<F::Part>::STEP, steps > 2, steps < -2))
}

/// The words of the fraction come first. Any further one holds the steps.
#[roc_device]
impl<F: Factor> Words for Scaled<F> {
    fn word(value: Self, index: usize) -> u32 {
        if index < size_of::<F>() / 4 { F::word(value.fraction, index) } else { value.steps as u32 }
    }

    fn blank() -> Self {
        Scaled { fraction: F::blank(), steps: 0 }
    }

    fn with_word(value: Self, index: usize, word: u32) -> Self {
        if index < size_of::<F>() / 4 {
            Scaled { fraction: F::with_word(value.fraction, index, word), steps: value.steps }
        } else {
            Scaled { fraction: value.fraction, steps: word as i32 }
        }
    }
}

#[roc_device]
impl<F: Factor> Combine<PRODUCT> for Scaled<F> {
    #[inline]
    fn combine(earlier: Self, later: Self) -> Self {
        let steps = (earlier.steps + later.steps).clamp(-MOST_STEPS, MOST_STEPS);
        scaled(earlier.fraction * later.fraction, steps)
    }
}

impl<F: Factor> Accumulator<PRODUCT> for Scaled<F> {
    const IDENTITY: Self = Self { fraction: F::UNIT, steps: 0 };
}

#[roc_device]
impl<T: Number + Stored<F>, F: Factor> Stored<Scaled<F>> for T {
    #[inline]
    fn lift(value: T) -> Scaled<F> {
        scaled(<T as Stored<F>>::lift(value), 0)
    }

    #[inline]
    fn finish(total: Scaled<F>) -> T {
        <T as Stored<F>>::finish(unscaled(total))
    }
}

stored_as_itself!([F: Element] Scaled<F>);
