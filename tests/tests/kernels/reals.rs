//! Floats of every width, and complex numbers.

use num_traits::{AsPrimitive, Float, Num};
use rocarray::prelude::*;
use rocarray_tests::Random;

use crate::{agrees, pairs};

/// The bound that the kernel guide gives for the functions that are not exact.
const MAX_ULPS: f64 = 16.0;

fn same_bits<T: Float>(a: &[T], b: &[T]) -> bool {
    a.iter()
        .zip(b)
        .all(|(a, b)| a.integer_decode() == b.integer_decode() || (a.is_nan() && b.is_nan()))
}

fn close<T: Float>(a: &[T], b: &[T]) -> bool {
    let bound = |b: T| {
        T::from(MAX_ULPS).unwrap() * T::epsilon() * b.abs().max(T::min_positive_value())
            / (T::one() + T::one())
    };
    a.iter().zip(b).all(|(&a, &b)| same_bits(&[a], &[b]) || (a - b).abs() <= bound(b))
}

macro_rules! of_both_widths {
    ($($module:ident: $t:ident;)*) => {$(
        mod $module {
            use super::*;

            #[test]
            fn exact_operations_match_bit_for_bit() {
                #[roc_device]
                fn exact([a, b]: [$t; 2]) -> [$t; 28] {
                    [
                        a + b, a - b, a * b, a / b, a % b, a * b + a, a.mul_add(b, a), a.sqrt(), -a, a.abs(),
                        a.floor(), a.ceil(), a.round(), a.round_ties_even(), a.trunc(), a.fract(), a.recip(),
                        a.clamp(-1.0, 2.0), a.copysign(if b < 0.0 { -1.0 } else { 1.0 }), a.signum(),
                        a.max(b) + 0.0, $t::min(a, b) + 0.0, a as f32 as $t, a as i64 as $t, a as u32 as $t,
                        a as i8 as $t, $t::from_bits(b.abs().min(9.0).to_bits() + 1),
                        (a.is_nan() as u8 + 2 * a.is_finite() as u8 + 4 * a.is_normal() as u8 + 8 * (a <= b) as u8) as $t,
                    ]
                }
                let tiny = $t::MIN_POSITIVE;
                let values = [
                    0.0, -0.0, 0.1, 0.5, 1.0, -1.5, 2.5, 3.3, -200.7, 5e9, -1e19, 1e30, tiny, tiny / 3.0,
                    $t::MAX, $t::INFINITY, $t::NEG_INFINITY, $t::NAN,
                ];
                agrees!(exact, [$t; 2] => [$t; 28], pairs(&values), |a, b| same_bits(a, b));
            }

            #[test]
            fn other_functions_stay_within_their_bound() {
                #[roc_device]
                fn functions([a, b]: [$t; 2]) -> [$t; 31] {
                    let (unit, (sin, cos)) = (a / 20.0, a.sin_cos());
                    [
                        sin, cos, a.tan(), unit.asin(), unit.acos(), a.atan(), a.atan2(b), a.sinh(), a.cosh(),
                        a.tanh(), a.asinh(), (b + 1.5).acosh(), unit.atanh(), a.exp(), a.exp2(), unit.exp_m1(),
                        b.ln(), b.ln_1p(), b.log2(), b.log10(), b.log(3.0), a.cbrt(), a.hypot(b), b.powf(a),
                        a.powi(-3), a.to_degrees().to_radians(), erf(unit), erfc(a / 4.0), gamma(b),
                        ln_gamma(b + 3.0), rsqrt(b),
                    ]
                }
                let mut random = Random(7);
                let mut unit = || (random.bits() >> 11) as $t / (1u64 << 53) as $t;
                let inputs: Vec<_> = (0..2000).map(|_| [unit() * 38.0 - 19.0, unit() * 12.0 + 0.01]).collect();
                agrees!(functions, [$t; 2] => [$t; 31], inputs, |a, b| close(a, b));
            }

            #[test]
            fn complex_arithmetic_matches_bit_for_bit() {
                #[roc_device]
                fn exact([a, b]: [Complex<$t>; 2]) -> [Complex<$t>; 9] {
                    let mut sum = Complex::new(a.norm_sqr(), b.im);
                    sum += a;
                    sum.re *= 3.0;
                    let equal = Complex { re: (a == b) as u8 as $t, im: 0.0 };
                    [a + b, a - b, a * b, a / b, -a.conj(), 2.0 * a - b / 3.0, a.inv().scale(0.3), sum, equal]
                }
                let values = [(1.0, 0.0), (0.3, -0.7), (-5.5, 2.25), (0.0, 9.1)].map(|(re, im)| Complex::new(re, im));
                agrees!(exact, [Complex<$t>; 2] => [Complex<$t>; 9], pairs(&values));
            }

            #[test]
            fn complex_functions_are_close() {
                #[roc_device]
                fn functions(z: Complex<$t>) -> [Complex<$t>; 10] {
                    let polar = Complex::from_polar(z.norm(), z.arg());
                    [z.exp(), z.ln(), z.sqrt(), z.sin(), z.cos(), z.sinh(), z.cosh(), z.powf(1.5), z.powi(-3), polar]
                }
                let values = [(2.0, 0.0), (0.3, -0.7), (-5.5, 2.25), (0.0, 3.1)].map(|(re, im)| Complex::new(re, im));
                agrees!(functions, Complex<$t> => [Complex<$t>; 10], values, |a, b| {
                    a.iter().zip(b).all(|(a, b)| (a - b).norm() <= MAX_ULPS as $t * $t::EPSILON * b.norm())
                });
            }
        }
    )*};
}

of_both_widths! {
    single: f32;
    double: f64;
}

#[roc_device]
fn norm<T: Float>([a, b]: [T; 2]) -> T {
    let mut sum = T::zero();
    sum = sum + a * a;
    (sum + b * b / T::from(3).unwrap()).sqrt().max(T::epsilon()) - T::one()
}

#[test]
fn generic_floats_include_the_narrow_ones() {
    let values = [0.0, 0.001, 0.3, -1.7, 100.0];
    agrees!(norm, [f64; 2] => f64, pairs(&values));
    agrees!(norm, [f16; 2] => f16, pairs(&values.map(f16::from_f64)));
    agrees!(norm, [bf16; 2] => bf16, pairs(&values.map(bf16::from_f64)));
}

#[test]
fn narrow_floats_convert_as_the_half_crate_does() {
    #[roc_device]
    fn convert(x: f32) -> [u16; 4] {
        let (half, brain) = (f16::from_f32(x), bf16::from_f32(x));
        let whole: u16 = half.as_();
        [half.to_bits(), brain.to_bits(), (half.to_f32() > brain.to_f32()) as u16, whole]
    }
    agrees!(convert, f32 => [u16; 4], [0.0, -0.0, 1e-7, 6e-5, 0.1, 1.000_488_3, 2049.0, 65519.0, 65520.0, -1e38]);
}

#[test]
fn one_generic_kernel_serves_each_number() {
    #[roc_kernel]
    fn horner<T: Num + Copy, const N: usize>(coefficients: [T; N], x: &mut [T]) {
        let (i, mut sum) = (global_id().x, T::zero());
        for coefficient in coefficients {
            sum = sum * x[i] + coefficient;
        }
        x[i] = sum;
    }
    let (mut bytes, mut reals) = (RocArray::from(&[2u8, 20]), RocArray::from(&[0.5f32, 2.0]));
    let mut complex = RocArray::from(&[Complex::<f64>::I]);
    horner([1, 0, 3], &mut bytes).launch(2).unwrap();
    horner([4.0, 1.0], &mut reals).launch(2).unwrap();
    horner([Complex::ONE, Complex::ZERO, Complex::I], &mut complex).launch(1).unwrap();
    assert_eq!(bytes.to_vec().unwrap(), [7, 147]);
    assert_eq!(reals.to_vec().unwrap(), [3.0, 9.0]);
    assert_eq!(complex.to_vec().unwrap(), [Complex::new(-1.0, 1.0)]);
}

#[test]
fn contraction_is_opt_in() {
    #[roc_kernel]
    fn separate(x: &mut [f32]) {
        x[0] = x[0] * x[1] + x[2];
    }
    #[roc_kernel(contract)]
    fn fused(x: &mut [f32]) {
        x[0] = x[0] * x[1] + x[2];
    }
    #[roc_kernel(fast_math)]
    fn fast(x: &mut [f32]) {
        x[0] = (x[0] / x[1]).sin();
    }
    let input = [1.0 + f32::EPSILON, 1.0 - f32::EPSILON, -1.0];
    let [mut a, mut b, mut c] = [input; 3].map(RocArray::from);
    separate(&mut a).launch(1).unwrap();
    fused(&mut b).launch(1).unwrap();
    fast(&mut c).launch(1).unwrap();
    assert_eq!(a.get(0).unwrap(), 0.0);
    let fuses = !Device::current().unwrap().is_cpu();
    assert!(!fuses || b.get(0).unwrap() == -f32::EPSILON * f32::EPSILON);
    assert!((c.get(0).unwrap() - 1f32.sin()).abs() < 1e-4);
}
