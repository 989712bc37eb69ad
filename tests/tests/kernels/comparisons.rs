//! `==` and `<` on users' types.

use std::cmp::Ordering;

use rocarray::prelude::*;

use crate::{agrees, pairs};

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, DeviceStruct)]
enum Level {
    High = 3,
    Low = -2,
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, DeviceStruct)]
struct Derived {
    level: Level,
    maybe: Option<(bool, i8)>,
    reals: (f16, bf16, [f32; 2], f64),
    count: u16,
}

#[test]
fn derived_comparisons_agree_with_rust() {
    #[roc_device]
    fn make(n: u8) -> Derived {
        Derived {
            level: if n & 1 == 0 { Level::Low } else { Level::High },
            maybe: if n & 2 == 0 { None } else { Some((true, -1)) },
            reals: (f16::ONE, bf16::ONE, [0.0, if n & 4 == 0 { 1.0 } else { f32::NAN }], 0.5),
            count: n as u16 & 8,
        }
    }
    #[roc_device]
    fn compare([a, b]: [u8; 2]) -> [bool; 4] {
        let (a, b) = (make(a), make(b));
        [a == b, a != b, a < b, a >= b]
    }
    agrees!(compare, [u8; 2] => [bool; 4], pairs(&(0..16).collect::<Vec<_>>()));
}

/// Declares a struct of two floats with comparisons of its own, and gives the launches' results.
macro_rules! compared_by {
    (|$a:ident, $b:ident| $equal:expr, $order:expr) => {{
        #[derive(Clone, Copy, DeviceStruct)]
        struct Pair(f32, f32);
        impl PartialEq for Pair {
            fn eq(&self, other: &Self) -> bool {
                let ($a, $b) = (self, other);
                $equal
            }
        }
        impl PartialOrd for Pair {
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                let ($a, $b) = (self, other);
                $order
            }
        }
        #[roc_kernel]
        fn equal(x: Pair, out: &mut [bool]) {
            out[0] = Some(x) == Some(Pair(1.0, 2.0));
        }
        #[roc_kernel]
        fn less(x: Pair, out: &mut [bool]) {
            out[0] = x < Pair(1.0, 2.0);
        }
        let (x, mut out) = (Pair(1.0, 1.0), RocArray::zeros(1).unwrap());
        let equal = equal(x, &mut out).launch(1).and_then(|()| out.item());
        let less = less(x, &mut out).launch(1).and_then(|()| out.item());
        [equal, less].map(|result| result.map_err(|error| error.to_string()))
    }};
}

#[test]
fn written_comparisons_work_or_are_refused() {
    let as_derived =
        compared_by!(|a, b| (a.0, a.1) == (b.0, b.1), (a.0, a.1).partial_cmp(&(b.0, b.1)));
    assert_eq!(as_derived, [Ok(false), Ok(true)]);
    let different = [
        compared_by!(|a, b| a.0 == b.0, a.0.partial_cmp(&b.0)),
        compared_by!(|a, b| a.1 == b.1, (a.1, a.0).partial_cmp(&(b.1, b.0))),
        compared_by!(
            |a, b| (a.0 - b.0).abs() + (a.1 - b.1).abs() < 1e-9,
            (b.0, b.1).partial_cmp(&(a.0, a.1))
        ),
        compared_by!(
            |a, b| (a.0.abs(), a.1) == (b.0.abs(), b.1),
            (a.0.abs(), a.1).partial_cmp(&(b.0.abs(), b.1))
        ),
    ];
    for [equal, less] in different {
        assert!(equal.unwrap_err().contains("`Pair` has a `PartialEq` that differs"));
        assert!(less.unwrap_err().contains("`Pair` has a `PartialOrd` that differs"));
    }
}

#[test]
fn a_pattern_ignores_an_enums_own_equality() {
    #[derive(Clone, Copy, DeviceStruct)]
    enum Alike {
        This,
        That,
    }
    impl PartialEq for Alike {
        fn eq(&self, _: &Self) -> bool {
            true
        }
    }
    #[roc_kernel]
    fn matching(x: Alike, out: &mut [bool]) {
        out[0] = matches!(x, Alike::This);
    }
    #[roc_kernel]
    fn comparing(x: Alike, out: &mut [bool]) {
        out[0] = x == Alike::This;
    }
    let mut out = RocArray::from(&[true]);
    matching(Alike::That, &mut out).launch(1).unwrap();
    assert!(!out.item().unwrap());
    let error = comparing(Alike::That, &mut out).launch(1).unwrap_err().to_string();
    assert!(error.contains("`Alike` has a `PartialEq` that differs; use `match`"), "{error}");
}
