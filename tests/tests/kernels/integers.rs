//! Integer operators and methods, on the values at which they go wrong.

use rocarray::prelude::*;

use crate::{agrees, pairs};

macro_rules! methods_of {
    ($($name:ident: $t:ident, |$a:ident, $b:ident| [$($own:expr),*];)*) => {$(
        #[test]
        fn $name() {
            #[roc_device]
            fn or(value: Option<$t>) -> $t {
                value.map_or(42, |value| value ^ 1)
            }
            #[roc_device]
            fn all([$a, $b]: [$t; 2]) -> [[$t; 12]; 5] {
                let (a, b, n) = ($a, $b, $b as u32);
                let divisor = if a.checked_div(b).is_some() { b } else { 3 };
                let flagged = |(value, flag): ($t, bool)| value ^ flag as $t;
                [
                    [
                        a.wrapping_add(b), a.wrapping_sub(b), a.wrapping_mul(b), a.wrapping_neg(),
                        a.wrapping_shl(n), a.wrapping_shr(n), a.wrapping_pow(n % 70), a / divisor, a % divisor,
                        a.wrapping_div(b | 1), a.wrapping_rem(b | 1), (a & b) ^ (!a | b),
                    ],
                    [
                        or(a.checked_add(b)), or(a.checked_sub(b)), or(a.checked_mul(b)), or(a.checked_div(b)),
                        or(a.checked_rem(b)), or(a.checked_neg()), or(a.checked_shl(n)), or(a.checked_shr(n)),
                        or(a.checked_pow(n % 70)), or(a.checked_div_euclid(b)), or(a.checked_rem_euclid(b)),
                        (a.checked_ilog2().unwrap_or(99) + a.checked_ilog10().unwrap_or(9)) as $t,
                    ],
                    [
                        a.saturating_add(b), a.saturating_sub(b), a.saturating_mul(b), a.saturating_div(b | 1),
                        a.saturating_pow(n % 70), flagged(a.overflowing_add(b)), flagged(a.overflowing_sub(b)),
                        flagged(a.overflowing_mul(b)), a.min(b), a.max(b), a.clamp(3, 100), a.abs_diff(b) as $t,
                    ],
                    [
                        (a.count_ones() + 2 * b.count_zeros()) as $t, a.leading_zeros() as $t,
                        a.trailing_zeros() as $t, (a.leading_ones() + 2 * b.trailing_ones()) as $t, a.rotate_left(n),
                        a.rotate_right(n), a.swap_bytes(), a.reverse_bits(), a.div_euclid(divisor),
                        a.rem_euclid(divisor), a.midpoint(b), a.max(0).isqrt(),
                    ],
                    [
                        a as i8 as $t, a as u16 as $t, (a as i64 >> 40) as $t, (a as f32 / 3.0) as $t,
                        (a as f64 * 2.5) as $t, (a < b) as $t + 2 * (a >= b) as $t, $($own),*
                    ],
                ]
            }
            let near = |x: $t| [x.wrapping_sub(1), x, x.wrapping_add(1)];
            let values = [0, 3, 8, 32, 64, $t::MAX / 2, $t::MAX, $t::MAX.isqrt()].map(near).concat();
            agrees!(all, [$t; 2] => [[$t; 12]; 5], pairs(&values));
        }
    )*};
}

macro_rules! of_both_signs {
    ($($signed_name:ident: $s:ident, $unsigned_name:ident: $u:ident;)*) => {methods_of! {$(
        $signed_name: $s, |a, b| [
            a.wrapping_abs(), a.checked_abs().unwrap_or(5), a.saturating_abs() ^ b.saturating_neg(), a.signum(),
            a.unsigned_abs().cast_signed(), a.is_positive() as $s - b.is_negative() as $s
        ];
        $unsigned_name: $u, |a, b| [
            a.div_ceil(b.max(1)), a.checked_next_power_of_two().unwrap_or(5), a.saturating_add_signed(b as $s),
            a.checked_add_signed(b as $s).unwrap_or(5), (a / 2).next_multiple_of(b / 4 + 1),
            a.is_power_of_two() as $u + 2 * a.is_multiple_of(b) as $u
        ];
    )*}};
}

of_both_signs! {
    methods_of_i8: i8, methods_of_u8: u8;
    methods_of_i16: i16, methods_of_u16: u16;
    methods_of_i32: i32, methods_of_u32: u32;
    methods_of_isize: isize, methods_of_usize: usize;
}

#[test]
fn operators_wrap_and_casts_saturate() {
    #[roc_kernel]
    fn corners(seven: i32, byte: u8, count: u32, least: i32, nan: f32, huge: f32, out: &mut [i64]) {
        let results = [
            -seven / 2,
            -seven % 2,
            (byte + 100) as i32,
            (1u32 << count) as i32,
            least.wrapping_abs(),
            nan as i32,
            huge as i32,
            -least - 1,
            (byte * byte) as i32,
            -huge as u8 as i32,
        ];
        for (out, result) in out.iter_mut().zip(results) {
            *out = result as i64;
        }
    }
    let mut out = RocArray::zeros(10).unwrap();
    corners(7, 200, 33, i32::MIN, f32::NAN, 1e20, &mut out).launch(1).unwrap();
    let expected = [-3, -1, 44, 2, i32::MIN, 0, i32::MAX, i32::MAX, 64, 0];
    assert_eq!(out.to_vec().unwrap(), expected.map(i64::from));
}

#[test]
fn a_negative_byte_becomes_a_sixteen_bit_number() {
    #[roc_device]
    fn class(x: f64, rounds: u32) -> u32 {
        let mut total = 0;
        for round in 0..rounds {
            total += match x as i8 as u16 {
                0 | 1 => round,
                n @ (2..=100 | 127..) if n % 3 == 1 => u32::from(n),
                n => u32::from(n / 7),
            };
        }
        total
    }
    #[roc_kernel]
    fn classes(x: &[f64], rounds: u32, out: &mut [u32]) {
        out[global_id().x] = class(x[global_id().x], rounds);
    }
    let host: Vec<_> = (-140..140).map(f64::from).collect();
    let mut out = RocArray::zeros(host.len()).unwrap();
    classes(&RocArray::from(&host), 3, &mut out).launch(host.len()).unwrap();
    assert_eq!(out.to_vec().unwrap(), host.iter().map(|&x| class(x, 3)).collect::<Vec<_>>());
}
