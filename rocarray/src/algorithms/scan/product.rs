//! The accumulator of a float `cumprod`, which keeps its exponent apart.
//!
//! A scan multiplies runs of neighbours first. Such a run can overflow or underflow though every
//! running product fits, as the twos in 0, 2, 2, ... do. So a value that strays far from 1 is scaled
//! back by one large power of two, and the steps are counted. That rounds nothing.

use num_traits::AsPrimitive;

use super::PRODUCT;
use super::accumulator::{Accumulator, Combine, Plain, Stored, Words};
use crate::algorithms::primitive::Primitive;
use crate::{DeviceStruct, Element, roc_device};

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

/// `fraction` times [`Fraction::STEP`] to the power of `steps`. The fraction is within its bounds, or
/// else it is zero, infinite or NaN, and then the steps have no effect.
#[derive(Clone, Copy, DeviceStruct)]
pub(super) struct Scaled<F> {
    fraction: F,
    steps: i32,
}

/// `value` times [`Fraction::STEP`] to the power of `steps`.
#[roc_device]
#[inline]
fn scaled<F: Fraction>(value: F, steps: i32) -> Scaled<F> {
    let (factor, step) = if value.abs() > F::BOUNDS.0 {
        (F::STEP.1, 1)
    } else if value.abs() < F::BOUNDS.1 {
        (F::STEP.0, -1)
    } else {
        return Scaled { fraction: value, steps };
    };
    Scaled { fraction: value * factor, steps: steps + step }
}

/// The words of the fraction come first. Any further one holds the steps.
#[roc_device]
impl<F: Fraction> Words for Scaled<F> {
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
impl<F: Fraction> Combine<PRODUCT> for Scaled<F> {
    #[inline]
    fn combine(earlier: Self, later: Self) -> Self {
        let steps = (earlier.steps + later.steps).clamp(-MOST_STEPS, MOST_STEPS);
        scaled(earlier.fraction * later.fraction, steps)
    }
}

impl<F: Fraction> Accumulator<PRODUCT> for Scaled<F> {
    const IDENTITY: Self = Self { fraction: F::IDENTITIES[PRODUCT as usize], steps: 0 };
}

#[roc_device]
impl<T: Primitive + AsPrimitive<F>, F: Fraction + AsPrimitive<T>> Stored<Scaled<F>> for T {
    #[inline]
    fn lift(value: T) -> Scaled<F> {
        scaled::<F>(value.as_(), 0)
    }

    /// Two steps take any fraction out of the type's range, so further ones change nothing.
    #[inline]
    fn finish(total: Scaled<F>) -> T {
        let mut value = total.fraction;
        if total.steps != 0 {
            let factor = if total.steps > 0 { F::STEP.0 } else { F::STEP.1 };
            value = if total.steps.abs() > 1 { value * factor * factor } else { value * factor };
        }
        value.as_()
    }
}

/// The totals of segments are scanned as they are.
#[roc_device]
impl<F: Element> Stored<Scaled<F>> for Scaled<F> {
    #[inline]
    fn lift(value: Self) -> Self {
        value
    }

    #[inline]
    fn finish(total: Self) -> Self {
        total
    }
}
