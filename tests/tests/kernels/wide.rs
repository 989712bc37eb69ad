//! `u128` and `i128`, and checked conversions between integers.
#![allow(clippy::all, reason = "each form is under test")]

use std::num::TryFromIntError;

use rocarray::prelude::*;

use crate::{agrees, fault, pairs};

/// Numbers around the edges of each word, and seeded ones of many lengths.
fn samples() -> Vec<u128> {
    let edges = [1, 10, 1 << 63, 1 << 64, 1 << 127, u128::MAX, (1 << 100) + (1 << 76)];
    let mut state = 1u128;
    let seeded = [0, 0, 1, 9, 31, 50, 63, 64, 64, 65, 80, 100].map(|shift| {
        state = state.wrapping_mul(MULTIPLIER).wrapping_add(12345);
        state >> shift
    });
    edges.iter().flat_map(|x| [x - 1, *x, x.wrapping_add(1)]).chain(seeded).collect()
}

const MULTIPLIER: u128 = 0x2360_ed05_1fc6_5da4_4385_df64_9fcc_f645;

macro_rules! methods_of {
    ($($name:ident: $t:ident, |$a:ident, $b:ident| [$($own:expr),*];)*) => {$(
        #[test]
        fn $name() {
            #[roc_device]
            fn or(value: Option<$t>) -> $t {
                value.map_or(42, |value| value ^ 1)
            }
            #[roc_device]
            fn all([$a, $b]: [$t; 2]) -> [[$t; 10]; 6] {
                let (a, b, n) = ($a, $b, $b as u32);
                let divisor = if a.checked_div(b).is_some() { b } else { 3 };
                let flagged = |(value, flag): ($t, bool)| value ^ flag as $t;
                let class = match a {
                    0 => 1,
                    2..=0xffff_ffff_ffff_ffff => 2,
                    $t::MAX => 3,
                    0x1_0000_0000_0000_0001 => 4,
                    _ => 5,
                };
                let mut changed = a;
                changed ^= &b;
                changed >>= b & 127;
                changed |= 1 << 90;
                [
                    [
                        a.wrapping_add(b), a.wrapping_sub(b), a.wrapping_mul(b), a.wrapping_neg(),
                        a.wrapping_shl(n), a.wrapping_shr(n), a.wrapping_pow(n % 140), a / divisor, a % divisor,
                        (a & b) ^ (!a | b),
                    ],
                    [
                        or(a.checked_add(b)), or(a.checked_sub(b)), or(a.checked_mul(b)), or(a.checked_rem_euclid(b)),
                        or(a.checked_neg()), or(a.checked_shl(n)), or(a.checked_pow(n % 140)), class, changed,
                        (a.checked_ilog2().unwrap_or(99) + 200 * a.checked_ilog10().unwrap_or(99)) as $t,
                    ],
                    [
                        a.saturating_add(b), a.saturating_sub(b), a.saturating_mul(b), flagged(a.overflowing_add(b)),
                        flagged(a.overflowing_sub(b)), a.min(b), a.max(b), a.clamp(3, 1 << 70), a.abs_diff(b) as $t,
                        a.midpoint(b),
                    ],
                    [
                        (a.count_ones() + 200 * b.count_zeros()) as $t,
                        (a.leading_zeros() + 200 * b.leading_ones()) as $t,
                        (a.trailing_zeros() + 200 * b.trailing_ones()) as $t, a.rotate_left(n), a.rotate_right(n),
                        a.swap_bytes(), a.reverse_bits(), a.div_euclid(divisor), a.max(0).isqrt(),
                        $t::from_be_bytes(a.to_le_bytes()) ^ $t::from_le_bytes(b.to_be_bytes()) >> 1,
                    ],
                    [
                        a as i8 as $t, $t::from(a as u64), (a as f32).to_bits().into(), (a as f64).to_bits().into(),
                        (a as f32 / 3.0) as $t, (a as f64 * -1.5) as $t, f64::from_bits(b as u64) as $t,
                        (b as f64 * 1.5) as $t, (a < b) as $t + 2 * (a >= b) as $t + 4 * (a != b) as $t,
                        a.cmp(&b) as $t ^ ([a, 1] <= [b, 0]) as $t,
                    ],
                    [
                        [a >> 2, b >> 2].iter().sum(), (1..=(b & 31)).rev().product(), (1u32 << (b & 31)) as $t,
                        (a..b).contains(&(1 << 64)) as $t, (a.saturating_sub(2)..a).rev().chain(1..3).fold(0, |all, x| (all >> 1) ^ x),
                        $($own),*
                    ],
                ]
            }
            let values: Vec<_> = samples().into_iter().map(|x| x as $t).collect();
            agrees!(all, [$t; 2] => [[$t; 10]; 6], pairs(&values));
        }
    )*};
}

methods_of! {
    unsigned_methods: u128, |a, b| [
        a.checked_next_power_of_two().unwrap_or(7), a.is_power_of_two() as u128, a.div_ceil(b | 1),
        a.saturating_add_signed(b.cast_signed()), matches!(a, 0xffff_ffff_ffff_ffff_ffff_ffff_ffff_fffe..) as u128
    ];
    signed_methods: i128, |a, b| [
        a.saturating_abs(), a.signum(), a.unsigned_abs().cast_signed(), -(b >> 1).abs(),
        matches!(a, -0x8000_0000_0000_0000_0000_0000_0000_0000..=-2) as i128
    ];
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceStruct)]
struct Pcg {
    draws: u8,
    state: u128,
    last: Option<u128>,
}

#[roc_device]
impl Pcg {
    fn below(&mut self, increment: u128, bound: u64) -> u64 {
        self.last = Some(self.state);
        self.state = self.state.wrapping_mul(MULTIPLIER).wrapping_add(increment);
        self.draws += 1;
        let word = ((self.state >> 64) as u64 ^ self.state as u64)
            .rotate_right((self.state >> 122) as u32);
        let square = (word as u128 * word as u128 % bound as u128) as u64;
        square ^ ((word as u128 * bound as u128) >> 64) as u64
    }
}

#[test]
fn parameters_fields_and_elements() {
    #[roc_kernel]
    fn draw(_: u8, increment: u128, generators: &mut [Pcg], words: &mut [u64]) {
        let i = global_id().x;
        words[i] = generators[i].below(increment, words[i]);
    }
    let mut host: Vec<_> =
        samples().into_iter().map(|state| Pcg { draws: 3, state, last: None }).collect();
    let bounds: Vec<_> = samples().iter().map(|&x| x as u64 | 1).collect();
    let (mut generators, mut words) = (RocArray::from(&host), RocArray::from(&bounds));
    draw(1, !MULTIPLIER, &mut generators, &mut words).launch(host.len()).unwrap();
    let expected: Vec<_> =
        host.iter_mut().zip(bounds).map(|(one, bound)| one.below(!MULTIPLIER, bound)).collect();
    assert_eq!((words.to_vec().unwrap(), generators.to_vec().unwrap()), (expected, host));
}

#[test]
fn faults_have_rusts_words() {
    #[roc_kernel(overflow_checks)]
    fn one(case: u32, a: i128, b: i128, out: &mut [i128]) {
        let (x, y) = (a as u128, b as u128);
        out[0] = match case {
            0 => a + b,
            1 => (x - y) as i128,
            2 => a * b,
            3 => a / b,
            4 => (x % y) as i128,
            5 => -a,
            6 => (1u8 << y) as i128,
            7 => a.pow(b as u32),
            8 => a.clamp(b, 0),
            9 => u64::try_from(a).unwrap().into(),
            _ => panic!("{a} {x:#x} {:?}", Some(b)),
        };
    }
    let (min, max) = (i128::MIN, i128::MAX);
    let refused = format!("{:?}", u64::try_from(-1i128).unwrap_err());
    for (case, a, b, expected) in [
        (0, max, min, Ok(-1)),
        (0, max, 1, Err("attempt to add with overflow")),
        (1, min, 1, Ok(max)),
        (1, 1, min, Err("attempt to subtract with overflow")),
        (2, -1 << 63, 1 << 64, Ok(min)),
        (2, 1 << 63, 1 << 64, Err("attempt to multiply with overflow")),
        (3, min, -1, Err("attempt to divide with overflow")),
        (4, min, -1, Ok(min)),
        (4, 1, 0, Err("with a divisor of zero")),
        (5, min, 0, Err("attempt to negate with overflow")),
        (6, 0, 1 << 64, Err("attempt to shift left with overflow")),
        (7, -2, 127, Ok(min)),
        (7, 2, 127, Err("attempt to multiply with overflow")),
        (8, 0, 1 << 64, Err("min = 18446744073709551616, max = 0")),
        (9, -1, 0, Err(&*refused)),
        (10, -1, 1 << 64, Err("-1 0xffffffffffffffffffffffffffffffff Some(18446744073709551616)")),
    ] {
        let mut out = RocArray::zeros(1).unwrap();
        let launched = one(case, a, b, &mut out).launch(1);
        match expected {
            Ok(value) => assert_eq!(launched.and_then(|()| out.to_vec()).unwrap(), [value]),
            Err(text) => {
                let found = fault(launched).to_string();
                assert!(found.contains(text), "{found}");
            }
        }
    }
}

#[test]
fn checked_conversions() {
    #[roc_device]
    fn halves(x: i128) -> Result<i64, TryFromIntError> {
        let low: i32 = (x as i64).try_into()?;
        Ok(i64::try_from(x >> 1)? / 2 + i64::from(low))
    }
    #[roc_device]
    fn all(x: i128) -> [i64; 7] {
        [
            halves(x).unwrap_or(-7),
            u8::try_from(x as i32).map_or(-1, i64::from),
            usize::try_from(x as i64).ok().map_or(-1, |n| n as i64 / 2),
            u128::try_from(x).is_ok() as i64,
            i128::try_from(x as u128).is_err() as i64,
            i64::try_from(x as u32).unwrap(),
            match u64::try_from(x as u128) {
                Ok(n) => (n >> 1) as i64,
                Err(_) => -2,
            },
        ]
    }
    agrees!(all, i128 => [i64; 7], samples().into_iter().map(|x| x as i128).chain([255, 256]));
}
