use rocarray::device::ln_gamma;
use rocarray::prelude::*;
use rocarray::{Complex, Target, bf16, f16};
use rocarray_tests::Child;

use super::{INF, checked, only_fault, passes};

#[roc_device]
fn ratio(a: f32, b: f32) -> f32 {
    a / b
}

/// Work-item 1 computes one case on `x[0]` and `x[1]`.
#[roc_kernel]
fn compute(case: u32, x: &[f32], out: &mut [f32]) {
    let (a, b) = if global_id().x == 1 { (x[0], x[1]) } else { (1.0, 1.0) };
    let mut total = a;
    out[global_id().x] = match case {
        0 => ratio(a, b),
        1 => a - b,
        2 => a % b,
        3 => a.sqrt(),
        4 => f32::ln(a),
        5 => a.powf(b),
        6 => a.mul_add(b, 1.0),
        7 => a.sin_cos().1,
        8 => a.rem_euclid(b),
        9 => rsqrt(a) + ln_gamma(b),
        10 => (f64::from(a) * f64::from(b)) as f32,
        11 => (f16::from_f32(a) / f16::from_f32(b)).to_f32(),
        12 => (bf16::from_f32(a) + bf16::from_f32(b)).to_f32(),
        13 => (Complex::new(a, 1.0) * Complex::new(b, 0.0)).im,
        14 => [a, 2.0, b].iter().sum(),
        15 => [a, 2.0, b].into_iter().product(),
        16 => x.iter().map(|x| x * a.min(1.0) * 0.0).fold(0.0, f32::max),
        17 => {
            total *= b;
            total
        }
        18 => {
            let _unused = a.asin();
            0.0
        }
        19 => {
            atomic_add(&mut total, b);
            total
        }
        _ if a > 0.0 => a.sqrt(),
        _ => f32::NAN + f32::from_bits(u32::MAX).sqrt(),
    };
}

#[test]
fn each_operation_names_its_expression_and_operands() {
    checked(|| {
        let cases = [
            (0, [0.0, 0.0], "0.0 / 0.0", "a / b"),
            (1, [INF, INF], "inf - inf", "a - b"),
            (2, [0.1, 0.0], "0.1 % 0.0", "a % b"),
            (3, [-1.0, 0.0], "sqrt(-1.0)", "a.sqrt()"),
            (4, [-2.5, 0.0], "ln(-2.5)", "f32::ln(a)"),
            (5, [-8.0, 0.5], "powf(-8.0, 0.5)", "a.powf(b)"),
            (6, [0.0, INF], "mul_add(0.0, inf, 1.0)", "a.mul_add(b, 1.0)"),
            (7, [INF, 0.0], "sin_cos(inf)", "a.sin_cos()"),
            (8, [1.0, 0.0], "rem_euclid(1.0, 0.0)", "a.rem_euclid(b)"),
            (9, [-4.0, 1.0], "rsqrt(-4.0)", "rsqrt(a)"),
            (10, [-0.0, INF], "-0.0 * inf", "f64::from(a) * f64::from(b)"),
            (11, [1e6, -1e6], "inf / -inf", "f16::from_f32(a) / f16::from_f32(b)"),
            (12, [INF, -INF], "inf + -inf", "bf16::from_f32(a) + bf16::from_f32(b)"),
            (13, [INF, 2.0], "(inf+1.0i) * (2.0+0.0i)", "Complex::new(a, 1.0) *"),
            (14, [-INF, INF], "-inf + inf", "[a, 2.0, b].iter().sum()"),
            (15, [3e38, 0.0], "inf * 0.0", "[a, 2.0, b].into_iter().product()"),
            (16, [-3e38, 1.0], "inf * 0.0", "x * a.min(1.0) * 0.0"),
            (17, [0.0, -INF], "0.0 * -inf", "total *= b"),
            (18, [2.0, 0.0], "asin(2.0)", "a.asin()"),
            (19, [INF, -INF], "inf + -inf", "atomic_add(&mut total, b)"),
        ];
        let mut out = RocArray::zeros(3).unwrap();
        for (case, x, operation, expression) in cases {
            let fault = only_fault(compute(case, &RocArray::from(&x), &mut out).launch(3));
            assert_eq!(fault.reason(), format!("NaN from {operation}"), "{fault}");
            assert!(fault.expression().starts_with(expression), "{fault}");
            assert_eq!((fault.file(), fault.global_id().x, fault.failed_items()), (file!(), 1, 1));
            passes(compute(case, &RocArray::from(&[f32::NAN, 1.0]), &mut out).launch(3));
        }
        passes(compute(20, &RocArray::from(&[-1.0, 0.0]), &mut out).launch(3));
        assert!(out.get(1).unwrap().is_nan());
    });
}

#[roc_kernel]
fn combine(case: u32, x: &[f32], weigh: impl Fn(f32) -> f32, total: &mut [f32]) {
    let own = weigh(x[global_id().x]);
    if case == 0 {
        atomic_add(&mut total[0], own);
    } else if case == 1 {
        atomic_store(&mut total[0], wave_sum(own));
    } else {
        atomic_store(&mut total[0], group_sum(own));
    }
}

#[test]
fn collectives_fail_at_the_users_call() {
    checked(|| {
        let run = |case, x: &[f32]| {
            let (x, mut total) = (RocArray::from(x), RocArray::zeros(1).unwrap());
            let weigh = roc_fn!(|x: f32| x * (x + 1.0).abs().sqrt() / (x + 1.0).abs().min(1.0));
            combine(case, &x, weigh, &mut total).launch(Grid::groups(1).of(x.len()))
        };
        for (case, far, call) in [(0, 99, "atomic_add"), (1, 9, "wave_sum"), (2, 99, "group_sum")] {
            let mut x = [1.0; 100];
            x[3] = INF;
            passes(run(case, &x));
            x[far] = -INF;
            let fault = only_fault(run(case, &x));
            assert!(["NaN from inf + -inf", "NaN from -inf + inf"].contains(&fault.reason()));
            assert!(fault.file() == file!() && fault.expression().starts_with(call), "{fault}");
        }
        let fault = only_fault(run(0, &[-1.0; 100]));
        assert_eq!((fault.reason(), fault.failed_items()), ("NaN from -0.0 / 0.0", 100));
    });
}

#[test]
fn nothing_is_checked_without_the_variable() {
    let Some(child) = Child::of(|| {
        let (x, mut out) = (RocArray::from(&[0.0f32; 2]), RocArray::zeros(3).unwrap());
        let source = compute(0, &x, &mut out).source(3, &Target::new("gfx942").unwrap()).unwrap();
        assert!(!source.contains("roc::is_nan(t"));
        passes(compute(0, &x, &mut out).launch(3));
        assert!(out.get(1).unwrap().is_nan() && passes((&x / &x).to_vec())[0].is_nan());
    }) else {
        return;
    };
    child.without("ROCARRAY_CHECK_NAN").passes();
}
