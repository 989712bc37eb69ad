//! A user's own functions and operators inside expressions.

use crate::model::*;
use rocarray::Result;
use rocarray::prelude::*;
use rocarray_tests::Random;

#[roc_device]
fn gcd(mut a: u32, mut b: u32) -> u32 {
    while b != 0 {
        let rest = a % b;
        a = b;
        b = rest;
    }
    a
}

#[test]
fn functions_broadcast_and_mix_types() -> Result<()> {
    let host = Host::from_fn(&[37, 50], |k| k as u32);
    let (m, row) = (host.upload(), Host::from_fn(&[50], |k| k as u32 + 1));
    let divisor = roc_fn!(|a: u32, b: u32| gcd(a, b));
    let expected = host.zip(&row, |a, b| gcd(gcd(a, b), 12) + 1);
    assert_same(&Host::of(m.zip(&row.upload(), divisor).zip(12, divisor) + 1), &expected, "gcd");

    let pick =
        roc_fn!(|n: u32, on: bool, x: f64, step: i8| if on { x } else { n as f64 * step as f64 });
    let expected: Vec<_> =
        (0..1850).map(|k| if k < 9 { 0.5 } else { -2.0 * f64::from(k) }).collect();
    assert_eq!(m.zip4(m.lt(9), 0.5, -2, pick).to_vec()?, expected);
    Ok(())
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceStruct)]
struct Summary {
    odd: bool,
    total: u64,
    range: [u16; 2],
}

#[test]
fn an_operator_on_structs_reduces_along_any_axis() {
    let summary = roc_fn!(|x: u16| Summary { odd: x % 2 == 1, total: x as u64, range: [x, x] });
    let merge = roc_fn!(|a: Summary, b: Summary| Summary {
        odd: a.odd ^ b.odd,
        total: a.total + b.total,
        range: [a.range[0].min(b.range[0]), a.range[1].max(b.range[1])],
    });
    let nothing = Summary { odd: false, total: 0, range: [u16::MAX, 0] };
    let random = &mut Random(1);
    for shape in [[0, 3], [3, 2], [700, 45], [5, 9001]] {
        let host = Host::from_fn(&shape, |_| 9 + random.below(60_000) as u16);
        let x = host.upload();
        for axes in [&[0][..], &[1], &[0, 1]] {
            let fold = |xs: &[u16]| {
                xs.iter().fold(nothing, |acc, &x| merge.call((acc, summary.call((x,)))))
            };
            let got = Host::of(x.map(summary).reduce_axis(axes, nothing, merge));
            assert_same(&got, &host.reduce(axes, fold), (shape, axes));
        }
    }
}

#[test]
fn an_operator_fuses_with_what_uses_it() -> Result<()> {
    let m = RocArray::from(&[12u32, 18, 30, 7, 21, 49]).reshape([2, 3])?;
    let common = m.reduce_axis(1, 0, roc_fn!(|a: u32, b: u32| gcd(a, b)));
    assert_eq!((&m / common.insert_axis(1)).to_vec()?, [2, 3, 5, 1, 3, 7]);
    Ok(())
}

#[test]
fn a_panic_in_a_function_is_a_fault_at_its_own_line() -> Result<()> {
    let line = line!() + 2;
    let checked = roc_fn!(|x: i32| {
        assert!(x > 0, "{x} is not positive");
        x
    });
    let mut x = RocArray::from(&[1; 1001]);
    assert_eq!(x.map(checked).sum()?, 1001);
    x.set(777, -5)?;
    let error = x.map(checked).sum().unwrap_err();
    let [fault] = error.faults() else { panic!("{error}") };
    assert_eq!((fault.kernel(), fault.reason(), fault.line()), ("map", "-5 is not positive", line));
    assert!(error.to_string().contains("in work-item 777"), "{error}");
    Ok(())
}

#[test]
fn a_function_that_asks_where_it_runs_is_refused() {
    let x = RocArray::from(&[1usize]);
    let error = x.map(roc_fn!(|x: usize| x + global_id().x)).eval().unwrap_err();
    assert!(error.to_string().contains("sees only its arguments"), "{error}");
}
