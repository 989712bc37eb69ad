//! Where Rust would panic, a kernel wraps or faults. These run on the current device.

use std::hint::black_box;
use std::panic::catch_unwind;

use rocarray::prelude::*;

use crate::fault;

#[roc_device]
fn fail(case: u32, x: &[i32]) -> i32 {
    let (zero, minus_one, least) = (x[0], x[1], x[2]);
    let far = (3 - minus_one) as usize;
    match case {
        0 => x[far],
        1 => x[far..][0],
        2 => x[1..=far - 1][0],
        3 => x[far - 2..1][0],
        4 => x.split_at(far).0[0],
        5 => 1 / zero,
        6 => 1 % zero,
        7 => least / minus_one,
        8 => least % minus_one,
        9 => least.div_euclid(minus_one),
        10 => least.rem_euclid(zero),
        11 => least.wrapping_div(zero),
        12 => least.isqrt(),
        13 => zero.ilog2() as i32,
        14 => far.next_multiple_of(zero as usize) as i32,
        15 => (far as f32).clamp(1.0, zero as f32) as i32,
        16 => *x.get(far).unwrap(),
        17 => x.get(far).copied().expect("no such {element}"),
        18 => unreachable!("{:>4} and {zero:?}", &x[1]),
        19 => {
            assert_ne!((zero, Some(far)), (0, Some(4)), "at {:#x}", far * 4);
            0
        }
        _ => {
            for _ in (0..3).step_by(zero as usize) {}
            0
        }
    }
}

const VALUES: [i32; 3] = [0, -1, i32::MIN];

#[test]
fn reasons_are_rusts() -> rocarray::Result<()> {
    #[roc_kernel]
    fn run(case: u32, x: &[i32], out: &mut [i32]) {
        out[0] = fail(case, x) | 1;
    }
    let (x, mut out) = (RocArray::from(&VALUES), RocArray::zeros(1)?);
    for case in 0..=20 {
        let panic = catch_unwind(|| fail(black_box(case), &VALUES)).expect_err("the case panics");
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or_else(|| panic.downcast_ref::<&str>().copied());
        run(case, &x, &mut out).launch(1)?;
        assert_eq!(Some(fault().reason()), text, "case {case}");
    }
    assert_eq!(out.to_vec()?, [0]);
    Ok(())
}

#[test]
fn rounding_up_overflows() -> rocarray::Result<()> {
    #[roc_kernel(overflow_checks)]
    fn round_up(x: u8, step: u8, out: &mut [u8]) {
        out[0] = if step == 0 { x.next_power_of_two() } else { x.next_multiple_of(step) };
    }
    let mut out = RocArray::zeros(1)?;
    for (largest, step) in [(128, 0), (250, 50)] {
        round_up(largest, step, &mut out).launch(1)?;
        assert_eq!(out.to_vec()?, [largest]);
        round_up(largest + 1, step, &mut out).launch(1)?;
        assert_eq!(fault().reason(), "attempt to add with overflow");
    }
    Ok(())
}

#[roc_device]
fn overflow<T: num_traits::PrimInt + num_traits::Signed>(case: usize, a: T, b: T) -> T {
    match case {
        0 => a + b,
        1 => T::one() - a,
        2 => a * (b + b),
        3 => -a,
        4 => b << 33,
        5 => a >> 62,
        6 => a.abs(),
        _ => (b + b + b).pow(21),
    }
}

#[test]
fn integers_wrap_unless_the_kernel_checks() -> rocarray::Result<()> {
    #[roc_kernel]
    fn wrapping(x: &[i32], out: &mut [i32]) {
        out[global_id().x] = overflow(global_id().x, x[2], x[1]);
    }
    #[roc_kernel(overflow_checks)]
    fn checking(case: usize, x: &[i32], out: &mut [i32]) {
        out[case] = overflow(case, x[2], x[1]);
    }
    let (x, mut out, min) = (RocArray::from(&VALUES), RocArray::zeros(8)?, i32::MIN);
    wrapping(&x, &mut out).launch(8)?;
    assert_eq!(out.to_vec()?, [i32::MAX, min + 1, 0, min, -2, -2, min, (-3i32).wrapping_pow(21)]);
    let verbs = [
        "add",
        "subtract",
        "multiply",
        "negate",
        "shift left",
        "shift right",
        "negate",
        "multiply",
    ];
    for (case, verb) in verbs.iter().enumerate() {
        checking(case, &x, &mut out).launch(1)?;
        assert_eq!(fault().reason(), format!("attempt to {verb} with overflow"));
    }
    Ok(())
}
