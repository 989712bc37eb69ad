//! The division that LLVM emits, against the host's. The guides give no numbers for its helpers.

use fastrand::Rng;

use super::{program, wave};
use crate::value::Float;

/// Divides `v0` by `v2` into `v4`. Each register is the first of a pair, for `f64`.
const SINGLE: &str = "v_div_scale_f32 v4, s0, v2, v2, v0
    v_rcp_f32 v6, v4
    v_div_scale_f32 v8, vcc, v0, v2, v0
    v_fma_f32 v10, -v4, v6, 1.0
    v_fmac_f32 v6, v10, v6
    v_mul_f32 v10, v8, v6
    v_fma_f32 v12, -v4, v10, v8
    v_fmac_f32 v10, v12, v6
    v_fma_f32 v4, -v4, v10, v8
    v_div_fmas_f32 v4, v4, v6, v10
    v_div_fixup_f32 v4, v4, v2, v0";
const DOUBLE: &str = "v_div_scale_f64 v4, s0, v2, v2, v0
    v_rcp_f64 v6, v4
    v_div_scale_f64 v8, vcc, v0, v2, v0
    v_fma_f64 v10, -v4, v6, 1.0
    v_fmac_f64 v6, v6, v10
    v_fma_f64 v10, -v4, v6, 1.0
    v_fmac_f64 v6, v6, v10
    v_mul_f64 v10, v8, v6
    v_fma_f64 v4, -v4, v10, v8
    v_div_fmas_f64 v4, v4, v6, v10
    v_div_fixup_f64 v4, v4, v2, v0";

/// Any sign, with exponents mostly at the ends and the middle of the range, and mantissas of any
/// length.
fn sample<T: Float>(random: &mut Rng) -> T {
    let anchor = [0, T::BIAS, T::MAX_EXPONENT, random.i32(0..T::MAX_EXPONENT)][random.usize(..4)];
    let spread = [2, 70][random.usize(..2)];
    let exponent = (anchor + random.i32(-spread..=spread)).clamp(0, T::MAX_EXPONENT) as u64;
    let mantissa = random.u64(..1 << T::MANTISSA_BITS);
    let cut = random.u32(..=T::MANTISSA_BITS);
    let mantissa = [mantissa, mantissa >> cut, mantissa >> cut << cut][random.usize(..3)];
    T::from_bits(random.u64(..2) << (T::BITS - 1) | exponent << T::MANTISSA_BITS | mantissa)
}

fn divides<T: Float + std::fmt::LowerExp>(text: &str) {
    let (divide, mut wave, mut random) =
        (program(64, text).unwrap(), wave(64, u64::MAX), Rng::with_seed(1));
    for _ in 0..3000 {
        let operands: [[T; 2]; 64] =
            std::array::from_fn(|_| [sample(&mut random), sample(&mut random)]);
        for (lane, pair) in operands.iter().enumerate() {
            (0..4).for_each(|i| {
                wave.row_mut(i)[lane] = (pair[i / 2].bits() >> (32 * (i % 2))) as u32
            });
        }
        divide(&mut wave).unwrap();
        for (lane, [a, b]) in operands.into_iter().enumerate() {
            let (found, expected) = (T::from_bits(wave.pair(4, lane)), a / b);
            let same = found.bits() == expected.bits() || found.is_nan() && expected.is_nan();
            assert!(same, "{a:e} / {b:e} gives {found:e}, not {expected:e}");
        }
    }
}

#[test]
fn single_precision_division_is_correctly_rounded() {
    divides::<f32>(SINGLE);
}

#[test]
fn double_precision_division_is_correctly_rounded() {
    divides::<f64>(DOUBLE);
}
