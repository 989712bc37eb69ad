//! Floating-point arithmetic of the vector unit.
//!
//! The hardware's reciprocals, roots and transcendentals are approximate. Here they are as exact
//! as the host's, with the hardware's special cases.

use std::f64::consts::TAU;

use half::f16;

use super::Table;
use crate::value::Float;

pub fn define(t: &mut Table) {
    arithmetic::<f16>(t, "f16");
    arithmetic::<f32>(t, "f32");
    arithmetic::<f64>(t, "f64");
    approximations::<f16>(t, "f16", |x| x);
    approximations::<f32>(t, "f32", flush);
    approximations::<f64>(t, "f64", |x| x);
    extremes::<f16>(t, "f16");
    extremes::<f32>(t, "f32");
    extremes::<f64>(t, "f64");

    t.vector("v_mad_f32 v_mac_f32 v_madak_f32 v_madmk_f32", |a: f32, b: f32, c: f32| {
        flush(flush(flush(a) * flush(b)) + flush(c))
    });
    t.vector(
        "v_mul_legacy_f32 v_mul_dx9_zero_f32",
        |a: f32, b: f32| if a == 0.0 || b == 0.0 { 0.0 } else { a * b },
    );
    t.vector("v_fma_legacy_f16", f16::fma);
    t.vector("v_ldexp_f16", |a: f16, n: i16| ldexp(a, n.into()));
    t.vector("v_ldexp_f32", ldexp::<f32>);
    t.vector("v_ldexp_f64", ldexp::<f64>);
    t.vector("v_frexp_exp_i16_f16", |a: f16| frexp(a).1 as i16);
    t.vector("v_frexp_exp_i32_f32", |a: f32| frexp(a).1);
    t.vector("v_frexp_exp_i32_f64", |a: f64| frexp(a).1);
    t.vector("v_trig_preop_f64", two_over_pi_segment);
}

fn arithmetic<T: Float>(t: &mut Table, ty: &str) {
    let n = |names: &str| names.replace('#', ty);
    t.vector(&n("v_add_#"), |a: T, b: T| a + b);
    t.vector(&n("v_sub_#"), |a: T, b: T| a - b);
    t.vector(&n("v_subrev_#"), |a: T, b: T| b - a);
    t.vector(&n("v_mul_#"), |a: T, b: T| a * b);
    t.vector(&n("v_fma_# v_fmac_# v_fmaak_# v_fmamk_#"), T::fma);
    t.vector(&n("v_trunc_#"), T::trunc);
    t.vector(&n("v_ceil_#"), T::ceil);
    t.vector(&n("v_floor_#"), T::floor);
    t.vector(&n("v_rndne_#"), |a: T| T::round_from(a.widen().round_ties_even()));
    t.vector(&n("v_frexp_mant_#"), |a: T| frexp(a).0);
    t.vector(&n("v_fract_#"), |a: T| {
        let (fraction, below_one) = (a - a.floor(), T::from_bits(T::one().bits() - 1));
        if fraction > below_one { below_one } else { fraction }
    });
}

/// `flush` is applied to the operand and the result, except for the sine and cosine.
fn approximations<T: Float>(t: &mut Table, ty: &str, flush: fn(T) -> T) {
    let functions: [(_, fn(_) -> _); 5] = [
        ("v_rcp_# v_rcp_iflag_#", f64::recip),
        ("v_rsq_#", |x: f64| x.sqrt().recip()),
        ("v_sqrt_#", f64::sqrt),
        ("v_exp_#", f64::exp2),
        ("v_log_#", f64::log2),
    ];
    for (names, function) in functions {
        t.vector(&names.replace('#', ty), move |a: T| {
            flush(invalid(a, function(flush(a).widen())))
        });
    }
    // Their operand is in whole turns.
    let reduce = |a: T| a.widen() - a.widen().round();
    t.vector(&format!("v_sin_{ty}"), move |a: T| {
        if a.is_zero() { a } else { invalid(a, (reduce(a) * TAU).sin()) }
    });
    t.vector(&format!("v_cos_{ty}"), move |a: T| {
        invalid(a, ((0.25 - reduce(a).abs()) * TAU).sin())
    });
}

/// Rounds the result of a function. A NaN that it made from a number has its sign bit set.
fn invalid<T: Float>(operand: T, result: f64) -> T {
    if result.is_nan() && !operand.is_nan() { -T::nan() } else { T::round_from(result) }
}

/// Zero in place of a denormal.
fn flush(x: f32) -> f32 {
    if x.is_subnormal() { 0f32.copysign(x) } else { x }
}

/// The smaller number, where -0 is below +0. A NaN counts only if both are.
pub fn min_number<T: Float>(a: T, b: T) -> T {
    let first = b.is_nan() || a < b || a == b && a.is_sign_negative();
    if a.is_nan() && b.is_nan() {
        a.quiet()
    } else if first {
        a
    } else {
        b
    }
}

pub fn max_number<T: Float>(a: T, b: T) -> T {
    -min_number(-a, -b)
}

fn extremes<T: Float>(t: &mut Table, ty: &str) {
    // Kernels run in IEEE mode before RDNA 4, where a signalling NaN wins over a number.
    let never: fn(T) -> bool = |_| false;
    let winners = [("", "_num", never), ("", "", T::is_signalling), ("imum", "", T::is_nan)];
    for (ending, suffix, wins) in winners {
        let min = move |a: T, b: T| {
            [a, b].into_iter().find(|x| wins(*x)).map_or(min_number(a, b), T::quiet)
        };
        let max = move |a: T, b: T| -min(-a, -b);
        let n = |name: &str| format!("v_{}{suffix}_{ty}", name.replace('#', ending));
        t.vector(&n("min#"), min);
        t.vector(&n("max#"), max);
        t.vector(&n("min#3"), move |a: T, b: T, c: T| min(min(a, b), c));
        t.vector(&n("max#3"), move |a: T, b: T, c: T| max(max(a, b), c));
        t.vector(&n("min#max#"), move |a: T, b: T, c: T| max(min(a, b), c));
        t.vector(&n("max#min#"), move |a: T, b: T, c: T| min(max(a, b), c));
        if ending.is_empty() {
            t.vector(&n("med3"), move |a: T, b: T, c: T| {
                match a.is_nan() || b.is_nan() || c.is_nan() {
                    true => min(min(a, b), c),
                    false => max(min(a, b), min(max(a, b), c)),
                }
            });
        }
    }
}

/// `x` times two to the power `n`, rounded once.
pub fn ldexp<T: Float>(x: T, n: i32) -> T {
    T::round_from(libm::scalbn(x.widen(), n))
}

/// A mantissa in `0.5..1` and an exponent, which is zero for zero, infinity and NaN.
fn frexp<T: Float>(x: T) -> (T, i32) {
    let (mantissa, exponent) = libm::frexp(x.widen());
    if x.is_finite() { (T::round_from(mantissa), exponent) } else { (x, 0) }
}

/// The 53 bits of 2/π that a range reduction of `x` needs as its factor number `segment`.
fn two_over_pi_segment(x: f64, segment: u32) -> f64 {
    /// The bits after the point, most significant first.
    const BITS: &[u64] = &[
        0xa2f9836e4e441529,
        0xfc2757d1f534ddc0,
        0xdb6295993c439041,
        0xfe5163abdebbc561,
        0xb7246e3a424dd2e0,
        0x6492eea09d1921c,
        0xfe1deb1cb129a73e,
        0xe88235f52ebb4484,
        0xe99c7026b45f7e41,
        0x3991d639835339f4,
        0x9c845f8bbdf9283b,
        0x1ff897ffde05980f,
        0xef2f118b5a0a6d1f,
        0x6d367ecf27cb09b7,
        0x4f463f669e5fea2d,
        0x7527bac7ebe5f17b,
        0x3d0739f78a5292ea,
        0x6bfb5fb11f8d5d08,
        0x56033046fc7b6bab,
    ];
    const STORED: i32 = 1200;
    let skipped = (segment & 31) as i32 * 53 + (x.exponent() - 1077).max(0);
    let bit = |at: i32| if at < STORED { BITS[at as usize / 64] >> (63 - at % 64) & 1 } else { 0 };
    let mantissa = (skipped..skipped + 53).fold(0, |bits, at| bits << 1 | bit(at));
    ldexp(mantissa as f64, -53 - skipped + if x.exponent() >= 1968 { 128 } else { 0 })
}
