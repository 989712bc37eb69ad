//! Conditional code, items in blocks, and names that several things share.

use rocarray::Result;
use rocarray::prelude::*;

use crate::agrees;

#[test]
fn conditions_apply_to_parameters_fields_arms_and_arguments() -> Result<()> {
    #[derive(Clone, Copy, DeviceStruct)]
    struct Pair {
        #[cfg(any())]
        absent: f64,
        #[cfg_attr(all(), cfg(all()))]
        present: u32,
    }
    #[roc_kernel]
    fn choose(#[cfg(any())] absent: &mut [f64], y: &mut [u32]) {
        let pair = Pair {
            #[cfg(any())]
            absent: 1.0,
            present: 5,
        };
        let list = [
            #[cfg_attr(all(), cfg(any()))]
            100,
            20,
        ];
        y[0] = match y[0] {
            #[cfg(any())]
            0 => 1000,
            #[cfg(test)]
            0 if cfg!(test) => pair.present + list[0],
            _ => 2000,
        };
    }
    let mut y = RocArray::zeros(1)?;
    choose(&mut y).launch(1)?;
    assert_eq!(y.item()?, 25);
    Ok(())
}

#[test]
#[allow(non_upper_case_globals, reason = "the constant hides a variable")]
fn items_in_a_block_hide_outer_variables() {
    #[roc_device]
    fn triple(x: u32) -> u32 {
        x * 3
    }
    #[roc_device]
    fn scopes(x: u32) -> u32 {
        let (step, scale) = (x + 1, x + 2);
        let inner = {
            #[roc_device]
            fn last(x: u32) -> u32 {
                x % 10
            }
            use self::halve as scale;
            const step: u32 = 1000;
            scale(step) + last(triple(x))
        };
        inner + step * scale
    }
    agrees!(scopes, u32 => u32, 0..20);
}

#[roc_device]
fn halve(x: u32) -> u32 {
    x / 2
}

#[test]
fn a_macro_can_supply_a_label() {
    macro_rules! searcher {
        ($outer:lifetime, $found:stmt) => {
            #[roc_device]
            fn search(x: u32) -> u32 {
                let mut steps = 0;
                $outer: for _ in 0..5 {
                    'found: for j in 0..5 {
                        steps += 1;
                        if j == x {
                            $found
                        }
                        if j == 3 {
                            break 'found;
                        }
                    }
                }
                steps
            }
        };
    }
    searcher!('found, break 'found);
    agrees!(search, u32 => u32, 0..6);
}

mod unmarked {
    pub use super::marked::*;

    /// This hides the device function of the glob.
    pub fn scale(x: u32) -> u32 {
        x * 3
    }
}

mod marked {
    #[rocarray::roc_device]
    pub fn scale(x: u32) -> u32 {
        x * 2
    }
}

#[test]
fn a_host_function_that_hides_a_device_function_is_refused() -> Result<()> {
    #[roc_kernel]
    fn misled(y: &mut [u32]) {
        y[0] = unmarked::scale(y[0]);
    }
    let mut y = RocArray::from(&[1]);
    let error = misled(&mut y).launch(1).unwrap_err().to_string();
    assert!(error.contains("unmarked::scale") && error.contains("#[roc_device]"), "{error}");
    assert_eq!(y.item()?, 1);
    Ok(())
}

#[test]
fn the_marker_shows_derives_that_a_macro_wrote() {
    macro_rules! value {
        ($name:ident, $derive:path, $($others:ident),*) => {
            #[roc_device]
            #[derive($($others,)* $derive)]
            struct $name(u32);
        };
    }
    value!(Id, DeviceStruct, Clone, Copy, Default, PartialEq);
    #[roc_device]
    fn is_unset(x: u32) -> bool {
        Id(x) == Id::default()
    }
    agrees!(is_unset, u32 => bool, 0..2);
}

#[test]
fn a_macros_arguments_keep_their_grouping() -> Result<()> {
    macro_rules! doubled {
        ($n:expr, $x:ident, $test:expr, $small:pat, $statement:stmt, $f:expr) => {
            #[derive(Clone, Copy, DeviceStruct)]
            struct Row([u8; $n * 2]);
            #[roc_device]
            fn sizes($x: usize) -> [usize; 8] {
                const SIZE: usize = $n * 2;
                #[cfg(any())]
                $test;
                assert!($n * 2 == 8 && matches!($n * 2, 8));
                $statement;
                let matched = match $x {
                    found @ $small => found,
                    _ => 0,
                };
                let row = Row([0; $n * 2]);
                [
                    $n * 2,
                    SIZE,
                    const { $n * 2 },
                    row.0.len(),
                    size_of::<Row>(),
                    $test as usize,
                    matched,
                    $f($x),
                ]
            }
            #[roc_kernel(launch_bounds($n * 2))]
            fn tile(y: &mut [usize]) {
                y[0] = shared::<[u8; $n * $n]>().len();
            }
        };
    }
    doubled!(3 + 1, x, x > 1, 1 | 2, let x = x + 1, |v: usize| v + 1);
    assert_eq!(sizes(1), [8, 8, 8, 8, 8, 1, 2, 3]);
    agrees!(sizes, usize => [usize; 8], 0..4);
    let mut y = RocArray::zeros(1)?;
    tile(&mut y).launch(Grid::groups(1).of(8))?;
    assert_eq!(y.item()?, 16);
    Ok(())
}

#[test]
fn conditional_derives_count() {
    #[derive(Clone, Copy, DeviceStruct)]
    #[cfg_attr(test, cfg_attr(not(any()), derive(Default, PartialEq)))]
    struct Id(u32);
    #[roc_device]
    fn is_unset(x: u32) -> bool {
        Id(x) == Id::default()
    }
    agrees!(is_unset, u32 => bool, 0..2);
}
