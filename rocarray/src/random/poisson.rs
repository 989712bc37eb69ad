//! Poisson counts: by inversion for a small mean, and else by Hörmann's transformed rejection with
//! squeeze (PTRS).

use super::Philox;
use crate::roc_device;

/// Counts around this mean fit a `u64`.
pub(super) const GREATEST_MEAN: f64 = 1e19;
/// The least mean for which the constants of PTRS hold.
const LARGE_MEAN: f64 = 10.0;
/// A probability far below the step between two uniform numbers.
const NEGLIGIBLE: f64 = 1e-20;
/// From this count, four terms of Stirling's series give its factorial to 12 digits.
const STIRLING_FROM: f64 = 10.0;

/// `mean` must be from 0 to [`GREATEST_MEAN`].
#[roc_device]
#[inline]
pub(super) fn poisson_count(random: &mut Philox, mean: f64) -> u64 {
    if mean < LARGE_MEAN { by_inversion(random, mean) } else { by_rejection(random, mean) }
}

/// Draws again if rounding has left the sum of all probabilities below the uniform number.
#[roc_device]
#[inline]
fn by_inversion(random: &mut Philox, mean: f64) -> u64 {
    let of_zero = (-mean).exp();
    loop {
        let (mut rest, mut probability, mut count) = (random.uniform_f64(), of_zero, 0u32);
        // With a constant bound on `count`, NVRTC would keep every quotient in registers.
        while rest >= probability && probability > NEGLIGIBLE {
            rest -= probability;
            count += 1;
            probability *= mean / count as f64;
        }
        if rest < probability {
            return count as u64;
        }
    }
}

/// A candidate is an offset from the mean's whole part, so counts past 2⁵³ keep their low bits.
#[roc_device]
#[inline]
fn by_rejection(random: &mut Philox, mean: f64) -> u64 {
    let whole = mean.floor();
    let fraction = mean - whole;
    let b = 0.931 + 2.53 * mean.sqrt();
    let a = 0.02483 * b - 0.059;
    let (hat_area, squeeze) = (1.1239 + 1.1328 / (b - 3.4), 0.9277 - 3.6224 / (b - 2.0));
    loop {
        let (u, v) = (random.uniform_f64() - 0.5, 1.0 - random.uniform_f64());
        let margin = 0.5 - u.abs();
        let offset = ((2.0 * a / margin + b) * u + fraction + 0.43).floor();
        if margin < 0.07 || v > squeeze {
            if offset < -whole || (margin < 0.013 && v > margin) {
                continue;
            }
            let height = v * hat_area / (a / (margin * margin) + b);
            if height > probability(whole + offset, offset - fraction, mean) {
                continue;
            }
        }
        return (whole as u64).wrapping_add(offset as i64 as u64);
    }
}

/// The probability of `count`, which is `excess` above the mean.
///
/// The usual `count * ln(mean) - mean - ln(count!)` cancels all of its digits at a mean of 10¹⁵. Here
/// the terms that cancel are only as large as `excess`.
#[roc_device]
#[inline]
fn probability(count: f64, excess: f64, mean: f64) -> f64 {
    let (mut exponent, mut factor) = (-mean, 1.0);
    if count < STIRLING_FROM {
        #[unroll(1)]
        for k in 0..count as u32 {
            factor *= mean / (k as f64 + 1.0);
        }
    } else {
        let r = 1.0 / (count * count);
        let series = (1.0 / 12.0 - r * (1.0 / 360.0 - r * (1.0 / 1260.0 - r / 1680.0))) / count;
        exponent = excess - count * (excess / mean).ln_1p() - series;
        factor = 1.0 / (std::f64::consts::TAU * count).sqrt();
    }
    factor * exponent.exp()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn probabilities_follow_their_recurrence() {
        for mean in [10.0f64, 33.3, 200.0] {
            let mut expected = (-mean).exp();
            for count in (0..300).map(f64::from) {
                let found = probability(count, count - mean, mean);
                assert!((found - expected).abs() <= 1e-11 * expected, "{count} at {mean}");
                expected *= mean / (count + 1.0);
            }
        }
    }
}
