//! `==` and `<` on users' types.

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
    let mut out = RocArray::from(&[true]);
    matching(Alike::That, &mut out).launch(1).unwrap();
    assert!(!out.item().unwrap());
}
