//! Values near the ends of a type's range, where a plain formula overflows or rounds twice.

use crate::model::*;
use num_traits::AsPrimitive;
use rocarray::prelude::*;
use rocarray::{Float, Number, Numeric, Ordered, Result};
use rocarray_tests::Random;
use std::fmt::Debug;

const INFINITY: f64 = f64::INFINITY;

/// `f32` or `f64`.
trait Real:
    Float + Ordered<TotalMean = Self> + Numeric<Total = Self> + AsPrimitive<f64> + Debug
{
    /// The exponent of the greatest power of two.
    const TOP: i32;
    const EPSILON: f64;
    fn near(x: f64) -> Self;
}

impl Real for f32 {
    const TOP: i32 = 127;
    const EPSILON: f64 = f32::EPSILON as f64;
    fn near(x: f64) -> f32 {
        x as f32
    }
}

impl Real for f64 {
    const TOP: i32 = 1023;
    const EPSILON: f64 = f64::EPSILON;
    fn near(x: f64) -> f64 {
        x
    }
}

/// `x * 2^exponent`.
fn scaled(x: f64, exponent: i32) -> f64 {
    x * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2)
}

/// Panics unless `got` is within `places` last places of `expected`, once that is rounded to `T`.
#[track_caller]
fn assert_near<T: Real>(got: T, expected: f64, places: f64, case: impl Debug) {
    let (got, expected): (f64, f64) = (got.as_(), T::near(expected).as_());
    let place = expected.abs().max(scaled(1.0, 1 - T::TOP)) * T::EPSILON;
    let is_near = expected.is_finite() && (got - expected).abs() <= places * place;
    let is_same = got == expected || (got.is_nan() && expected.is_nan());
    assert!(is_near || is_same, "{got:e}, not {expected:e}, for {case:?}");
}

#[test]
fn complex_division_is_right_at_every_scale() -> Result<()> {
    fn check<T: Real>(random: &mut Random) -> Result<()>
    where
        Complex<T>: Number,
    {
        let (mut xs, mut ys, mut quotients) = (Vec::new(), Vec::new(), Vec::new());
        for _ in 0..1500 {
            let [a, b, c, d] = [(); 4].map(|()| random.below(15) as f64 - 7.0);
            let [m, n] =
                [(); 2].map(|()| random.below(2 * T::TOP as usize + 8) as i32 - T::TOP - 10);
            let (x, y) = (Complex::new(a, b), Complex::new(c, if c == 0.0 { 1.0 } else { d }));
            xs.push(Complex::new(T::near(scaled(x.re, m)), T::near(scaled(x.im, m))));
            ys.push(Complex::new(T::near(scaled(y.re, n)), T::near(scaled(y.im, n))));
            quotients.push((x / y, (m - n).clamp(-2000, 2000)));
        }
        let got = (&RocArray::from(&xs) / &RocArray::from(&ys)).to_vec()?;
        for (k, (quotient, exponent)) in quotients.into_iter().enumerate() {
            assert_near(got[k].re, scaled(quotient.re, exponent), 2.0, (xs[k], ys[k]));
            assert_near(got[k].im, scaled(quotient.im, exponent), 2.0, (xs[k], ys[k]));
        }
        Ok(())
    }
    check::<f32>(&mut Random(1))?;
    check::<f64>(&mut Random(2))?;

    let z = (&RocArray::from(&[Complex::new(3e25f32, 4e25)]) / Complex::new(1e25, 0.0)).item()?;
    assert_near(z.re, 3.0, 1.0, z);
    assert_near(z.im, 4.0, 1.0, z);
    Ok(())
}

#[test]
fn complex_division_keeps_small_parts_and_infinities() -> Result<()> {
    let two = |exponent| scaled(1.0, exponent);
    let cases = [
        [1.0, 1.0, 1.0, two(1023), two(-1023), -two(-1023)],
        [two(1023), two(-1023), two(677), two(-677), two(346), -two(-1008)],
        [two(-71), two(1021), two(1001), two(-323), two(-1072), two(20)],
        [two(-1074), two(-1074), two(-1073), two(-1074), 0.6, 0.2],
        [f64::MAX, f64::MAX, f64::MAX, f64::MAX, 1.0, 0.0],
        [1.0, -2.0, 0.0, 0.0, INFINITY, -INFINITY],
        [1.0, -2.0, INFINITY, 3.0, 0.0, 0.0],
        [0.0, 0.0, 0.0, 0.0, f64::NAN, f64::NAN],
        [1.0, 1.0, f64::NAN, 1.0, f64::NAN, f64::NAN],
    ];
    let [x, y] = [0, 2].map(|k| RocArray::from(&cases.map(|c| Complex::new(c[k], c[k + 1]))));
    for (z, case) in (&x / &y).to_vec()?.into_iter().zip(cases) {
        assert_near(z.re, case[4], 1.0, case);
        assert_near(z.im, case[5], 1.0, case);
    }
    Ok(())
}

/// Checks the moments of small integers times a power of two, which is another for each row.
fn moments_scale<T: Real>(random: &mut Random, len: usize, place: &Placement) -> Result<()> {
    let (top, half) = (T::TOP, T::TOP / 2);
    let exponents = [-top - 12, -top, -half - 9, -half, -47, 0, 36, half - 25, half - 2, top - 3];
    let exponents: Vec<_> = exponents.iter().flat_map(|&e| [e, e - 1]).collect();
    let plain = Host::<f64>::random(random, &[exponents.len(), len]);
    let host = Host::from_fn(&plain.shape, |k| T::near(scaled(plain.data[k], exponents[k / len])));
    let storage = place.storage(&host, T::near(f64::NAN)).upload();
    let x = place.view(&storage);
    let (means, norms) = (x.mean_axis(1).to_vec()?, x.norm_axis(1).to_vec()?);
    let variances = x.variance_axis(1).to_vec()?;
    for (k, (row, &exponent)) in plain.data.chunks(len).zip(&exponents).enumerate() {
        let mean = row.iter().sum::<f64>() / len as f64;
        let squares = row.iter().map(|x| x * x).sum::<f64>();
        let variance =
            (squares * len as f64 - (mean * len as f64).round().powi(2)) / (len * len) as f64;
        let case = (len, exponent, place);
        assert_near(means[k], scaled(mean, exponent), 4.0, ("mean", case));
        assert_near(norms[k], scaled(squares.sqrt(), exponent), 4.0, ("norm", case));
        let variance = scaled(scaled(variance, exponent), exponent);
        assert_near(variances[k], variance, 16.0, ("variance", case));
    }
    Ok(())
}

#[test]
fn moments_overflow_only_if_their_result_does() -> Result<()> {
    let random = &mut Random(3);
    for len in [2, 37, 2500] {
        for place in [Placement::dense(2), Placement::transposed(2)] {
            moments_scale::<f32>(random, len, &place)?;
            moments_scale::<f64>(random, len, &place)?;
        }
    }
    Ok(())
}

#[test]
fn moments_of_whole_arrays_mix_every_scale() -> Result<()> {
    let norm = |xs: &[f64]| RocArray::from(xs).norm();
    assert_near(norm(&[1e200, 1e200])?, 2f64.sqrt() * 1e200, 1.0, "large");
    assert_near(norm(&[3e-200, 0.0, -4e-200])?, 5e-200, 1.0, "small");
    assert_eq!((norm(&[5e-324])?, norm(&[f64::MAX, 1.0])?), (5e-324, f64::MAX));
    assert_eq!((norm(&[f64::MAX; 2])?, norm(&[1.0, -INFINITY])?), (INFINITY, INFINITY));
    assert!(norm(&[1e300, f64::NAN, 0.0])?.is_nan());
    // Each part has another scale, and is long enough to be summed on its own.
    for (low, high) in [(1e-140, 1e-137), (1e144, 1e147), (1e-300, 1e300)] {
        let xs = [vec![low; 10_000], vec![high; 10_000]].concat();
        assert_near(norm(&xs)?, 100.0 * low.hypot(high), 32.0, high);
    }

    let greatest = RocArray::full(40_001, f32::MAX)?;
    assert_near(greatest.mean()?, f32::MAX.into(), 8.0, "mean");
    assert_eq!(greatest.variance()?, 0.0);
    let apart = RocArray::from(&[f32::MAX, f32::MIN]);
    assert_eq!((apart.mean()?, apart.variance()?), (0.0, f32::INFINITY));
    let endless = RocArray::from(&[1.0, f32::INFINITY]);
    assert!(endless.mean()? == f32::INFINITY && endless.variance()?.is_nan());
    Ok(())
}

#[test]
fn moments_scale_inside_a_fused_row() -> Result<()> {
    let rows = [1e30f32, 1.0, 1e-30].map(|scale| [3.0 * scale, 4.0 * scale]);
    let x = RocArray::from(rows.as_flattened()).reshape([3, 2])?;
    let got = (&x / x.norm_axis(1).insert_axis(1) + &x / x.mean_axis(1).insert_axis(1)).to_vec()?;
    for (k, &got) in got.iter().enumerate() {
        assert_near(got, [3.0, 4.0][k % 2] * (1.0 / 5.0 + 1.0 / 3.5), 4.0, k);
    }
    Ok(())
}

#[test]
fn the_longest_fused_rows_are_normalised_at_any_scale() -> Result<()> {
    for len in [8192, 32_768] {
        // The sum of squares overflows in the first row, and the variance does not.
        let scales = [scaled(1.0, 62), 1.0];
        let x = Host::from_fn(&[2, len], |k| ([1.0, 3.0][k % 2] * scales[k / len]) as f32).upload();
        let deviation = x.variance_axis(1).insert_axis(1).sqrt();
        let standard = (&x - x.mean_axis(1).insert_axis(1)) / deviation;
        assert!(standard.to_vec()? == [-1.0, 1.0].repeat(len), "{len}");
        let unit = (&x / x.norm_axis(1).insert_axis(1)).to_vec()?;
        for k in [0, len] {
            assert_near(unit[k], (5.0 * len as f64).sqrt().recip(), 4.0, (len, k));
        }
    }
    Ok(())
}

#[test]
fn moments_of_narrow_types_reach_the_ends_of_their_range() -> Result<()> {
    fn check<T: Ordered + AsPrimitive<f64>>(value: T) -> Result<()> {
        let (x, wide): (_, f64) = (RocArray::full([64, 64], value)?, value.as_());
        let moments = [x.mean_all(), x.variance_all(), x.norm_all()];
        for (got, expected) in moments.iter().zip([wide, 0.0, 64.0 * wide.abs()]) {
            assert_eq!(got.cast::<f64>().item()?, expected);
        }
        assert_eq!(x.mean_axis(0).cast::<f64>().to_vec()?, [wide; 64]);
        Ok(())
    }
    check(f16::from_f32(-32_768.0))?;
    check(f16::from_bits(1))?;
    check(bf16::from_f32(2f32.powi(120)))?;
    check(bf16::from_bits(1))?;
    check(i64::MIN)
}

#[test]
fn a_product_overflows_only_if_its_result_does() -> Result<()> {
    fn check<T: Real>(len: usize, place: &Placement) -> Result<()> {
        let (high, low) = (scaled(1.0, T::TOP), scaled(1.0, -T::TOP));
        // Each row is 3 times `len` of its first factor and `len` of its second.
        let rows = [
            [2.0, 0.5, 3.0],
            [high, low, 3.0],
            [-low, -high, 3.0],
            [high, 0.0, 0.0],
            [high, 2.0, INFINITY],
            [low, low, 0.0],
            [INFINITY, low, INFINITY],
            [INFINITY, 0.0, f64::NAN],
        ];
        let host = Host::from_fn(&[16, 2 * len + 1], |k| {
            let (row, column) = (k / (2 * len + 1), k % (2 * len + 1));
            let factor = if row < 8 { column % 2 } else { column / len };
            T::near(if column == 2 * len { 3.0 } else { rows[row % 8][factor] })
        });
        let storage = place.storage(&host, T::near(f64::NAN)).upload();
        for (row, got) in place.view(&storage).product_axis(1).to_vec()?.into_iter().enumerate() {
            assert_near(got, rows[row % 8][2], 0.0, (len, row, place));
        }
        Ok(())
    }
    for len in [2, 1300] {
        for place in [Placement::dense(2), Placement::transposed(2)] {
            check::<f32>(len, &place)?;
            check::<f64>(len, &place)?;
        }
    }
    for factors in [[1e-20f32, 1e-22, 1e30, 1e12], [1e-20, 1e30, 1e-22, 1e12]] {
        assert_near(RocArray::from(&factors).product()?, 1.0, 4.0, factors);
    }
    let turns = [Complex::new(0.0, 4.0f32), Complex::new(0.25, 0.0)].repeat(4001);
    assert_eq!(RocArray::from(&turns).product()?, Complex::new(0.0, 1.0));
    Ok(())
}

#[test]
fn inverse_hyperbolic_functions_reach_the_ends_of_their_domains() -> Result<()> {
    fn check<T: Real>() -> Result<()> {
        let ln_2 = std::f64::consts::LN_2;
        let (large, tiny) = (scaled(1.875, T::TOP), scaled(1.0, -T::TOP - 5));
        let (logarithm, gap) = (large.ln() + ln_2, T::EPSILON / 2.0);
        let steep = (ln_2 - gap.ln() - gap / 2.0) / 2.0;
        let above_one = (2.0 * T::EPSILON).sqrt() * (1.0 - T::EPSILON / 12.0);
        let array = |xs: [f64; 4]| RocArray::from(&xs.map(T::near));
        let sines = array([large, -large, tiny, -INFINITY]);
        let cosines = array([large, 1.0 + T::EPSILON, -large, -1e4]);
        let tangents = array([gap - 1.0, 1.0 - gap, -tiny, -1.0]);
        let cases = [
            (sines.asinh(), [logarithm, -logarithm, tiny, -INFINITY]),
            (cosines.acosh(), [logarithm, above_one, f64::NAN, f64::NAN]),
            (tangents.atanh(), [-steep, steep, -tiny, -INFINITY]),
        ];
        for (function, (got, expected)) in cases.into_iter().enumerate() {
            for (got, expected) in got.to_vec()?.into_iter().zip(expected) {
                assert_near(got, expected, 4.0, function);
            }
        }
        Ok(())
    }
    check::<f32>()?;
    check::<f64>()?;
    assert_eq!(RocArray::from(&[bf16::MAX]).asinh().item()?, bf16::from_f32(89.5));
    Ok(())
}

#[test]
fn integer_powers_keep_their_range_and_their_digits() -> Result<()> {
    fn check<T: Real>() -> Result<()> {
        let below = -T::TOP - 5;
        let cases = [
            (2.0, below, scaled(1.0, below)),
            (scaled(1.0, -below / 2), -2, scaled(1.0, below)),
            (-1.0, i32::MIN, 1.0),
            (-1.0, i32::MAX, -1.0),
            (-0.0, -3, -INFINITY),
            (f64::NAN, 0, 1.0),
            (1.0 + scaled(1.0, -20), 1_000_000, (1.0 + scaled(1.0, -20)).powf(1e6)),
        ];
        let x = RocArray::from(&cases.map(|case| T::near(case.0)));
        let powers = x.powi(&RocArray::from(&cases.map(|case| case.1))).to_vec()?;
        powers.into_iter().zip(cases).for_each(|(got, case)| assert_near(got, case.2, 2.0, case));
        Ok(())
    }
    check::<f32>()?;
    check::<f64>()
}

#[test]
fn casts_to_half_floats_round_once() -> Result<()> {
    macro_rules! check {
        ($half:ty) => {
            // Just below, on and just above the tie between two neighbours, with either sign.
            let (mut wide, mut expected) = (Vec::new(), Vec::new());
            let last = <$half>::MAX.to_bits();
            for bits in (0..last).step_by(37).chain([last]) {
                let [before, low, high] = [bits.max(1) - 1, bits, bits + 1].map(<$half>::from_bits);
                let gap = if bits == last { low - before } else { high - low };
                let tie = low.to_f64() + gap.to_f64() / 2.0;
                let even = if bits % 2 == 0 { low } else { high };
                for (x, rounded) in [(tie.next_down(), low), (tie, even), (tie.next_up(), high)] {
                    wide.extend([x, -x]);
                    expected.extend([rounded, -rounded]);
                }
            }
            let x = RocArray::from(&wide);
            for got in [x.cast::<$half>(), x.cast::<Complex<f64>>().cast()] {
                for (k, got) in got.to_vec()?.into_iter().enumerate() {
                    assert_eq!(got.to_bits(), expected[k].to_bits(), "{:e}", wide[k]);
                }
            }
        };
    }
    check!(f16);
    check!(bf16);
    let x = RocArray::from(&[1.0 + scaled(1.0, -11) + scaled(1.0, -40), 1e300, -1e-300, f64::NAN]);
    let got = x.cast::<f16>().to_vec()?;
    assert_eq!(got[..3], [f16::ONE + f16::EPSILON, f16::INFINITY, f16::NEG_ZERO]);
    assert!(got[3].is_nan());
    Ok(())
}

#[test]
fn casts_of_long_integers_round_once() -> Result<()> {
    macro_rules! check {
        ($($integer:ty: $sign:literal => $float:ty),*) => {$(
            let digits = <$float>::MANTISSA_DIGITS;
            let (mut integers, mut expected) = (Vec::<$integer>::new(), Vec::new());
            for top in digits + 1..=<$integer>::MAX.ilog2() {
                let (power, half) = (1i128 << top, 1i128 << (top - digits));
                for (offset, rounded) in [(half, 0), (half + 1, 2 * half), (3 * half - 1, 2 * half)] {
                    integers.push((power + offset).wrapping_mul($sign) as $integer);
                    expected.push((power + rounded).wrapping_mul($sign) as f64);
                }
            }
            assert_eq!(RocArray::from(&integers).cast::<$float>().cast::<f64>().to_vec()?, expected);
        )*};
    }
    check!(u32: 1 => bf16, i32: -1 => bf16, u64: 1 => bf16, i64: -1 => bf16);
    check!(u64: 1 => f32, i64: -1 => f32);
    Ok(())
}

#[test]
fn mul_add_of_half_floats_rounds_once() -> Result<()> {
    // Each product is a tie, which the least addend decides.
    fn results<T: Float>(x: f32, y: f32, least: f32) -> Result<Vec<f32>> {
        let [x, y, z] = [&[x][..], &[y], &[least, -least, 0.0]].map(RocArray::from);
        x.cast::<T>().mul_add(y.cast(), z.cast()).cast().to_vec()
    }
    assert_eq!(results::<f16>(683.0, 3.0, 6e-8)?, [2050.0, 2048.0, 2048.0]);
    assert_eq!(results::<bf16>(37.0, 7.0, 1e-38)?, [260.0, 258.0, 260.0]);
    Ok(())
}

#[test]
fn very_large_and_small_floats_print_with_exponents() {
    let x = RocArray::from(&[0.25, 1e300]);
    assert_eq!(x.to_string(), "[ 0.25, 1e300]");
    assert_eq!(format!("{x:.1}"), "[    0.2, 1.0e300]");
    assert!(format!("{x:.1?}").starts_with("[    0.2, 1.0e300], shape=[2]"));
    assert_eq!(RocArray::from(&[-1e-30f32, 0.0, f32::NAN]).to_string(), "[-1e-30,      0,    NaN]");
    assert_eq!(RocArray::from(&[bf16::from_f32(2f32.powi(100))]).to_string(), "[1.2676506e30]");
    assert_eq!(RocArray::from(&[Complex::new(1e300, -1e-300)]).to_string(), "[1e300-1e-300i]");
}
