//! The user's own macros in device code, and modules of device code.

use rocarray::Result;
use rocarray::prelude::*;

/// Defines `device`, and `plain` with the same body for rustc alone.
macro_rules! twice {
    (|$x:ident| $body:block) => {
        #[roc_device]
        pub fn device($x: u32) -> u32 $body
        pub fn plain($x: u32) -> u32 $body
    };
}

#[roc_device]
macro_rules! square {
    ($x:expr) => {
        $x * $x
    };
}

#[roc_device]
macro_rules! sum {
    () => { 0 };
    ($first:expr $(, $rest:expr)*) => { $first + sum!($($rest),*) };
}

mod matching {
    use super::*;

    #[roc_device]
    macro_rules! kind {
        (0) => {
            1
        };
        ($name:ident) => {
            2
        };
        ($value:literal) => {
            3
        };
        ($other:expr) => {
            4
        };
    }
    #[roc_device]
    macro_rules! through_trees {
        ($($tree:tt)*) => { kind!($($tree)*) };
    }
    #[roc_device]
    macro_rules! as_expression {
        ($value:expr) => {
            10 * kind!($value) + through_trees!($value)
        };
    }
    #[roc_device]
    macro_rules! each {
        ($ty:ty, $pattern:pat, $block:block, $($statement:stmt);*) => {{
            $($statement)*
            let $pattern = <$ty>::MAX as u32;
            $block
        }};
    }

    twice!(|x| {
        assert!(square!(x + 1) > 0, "{}", square!(x));
        let kinds =
            sum!(kind!(0), 10 * kind!(x), 100 * as_expression!(0), 10_000 * as_expression!(x));
        let grouped =
            square!(sum!(x, 1)) * sum!(1, 2) + matches!(square!(x), 4 | 9 if x < sum!(3)) as u32;
        kinds + grouped + each!(u8, most, { most + y }, let mut y = x; y += 2)
    });
}

#[allow(clippy::manual_swap, clippy::almost_swapped, reason = "the names are meant to collide")]
mod hygiene {
    use super::*;

    #[roc_device]
    macro_rules! swap {
        ($a:ident, $b:ident) => {
            let t = $a;
            $a = $b;
            $b = t;
        };
    }
    #[roc_device]
    macro_rules! repeat {
        ($count:expr, $body:block) => {
            #[cfg(any())]
            missing!();
            #[unroll]
            'each: for i in 0..$count {
                if i == 3 {
                    break 'each;
                }
                $body
            }
        };
    }

    twice!(|x| {
        let (mut t, mut i) = (x, 5);
        swap!(t, i);
        swap!(i, t);
        swap!(t, i);
        'each: for _ in 0..3 {
            repeat!(4, {
                t += i;
                if t > 20 {
                    break 'each;
                }
            });
        }
        t * 100 + i
    });
}

mod inside {
    use super::*;

    #[derive(Clone, Copy, DeviceStruct)]
    struct Pair {
        scale: u32,
    }

    twice!(|x| {
        let (scale, mut total) = (x + 2, 0);
        #[roc_device]
        macro_rules! len {
            () => {
                2
            };
        }
        macro_rules! add {
            ($value:expr) => {
                let scale = Pair { scale }.scale * 2;
                total += $value * scale;
            };
        }
        #[roc_device]
        fn inner() -> u32 {
            len!()
        }
        add!(inner());
        add!(scale);
        add!(square!(scale));
        'outer: for k in [x; len!()] {
            macro_rules! leave {
                () => {
                    assert!(k < 100, "{k}");
                    add!(k);
                    break 'outer
                };
            }
            for _ in 0..len!() {
                if k > 1 {
                    leave!();
                }
                total += 1;
            }
        }
        macro_rules! add {
            ($value:expr) => {
                total + $value
            };
        }
        add!(7)
    });
}

mod many {
    use super::*;

    #[roc_device]
    macro_rules! mix {
        ($state:ident, $k:expr) => {
            let t = square!($k) as u32;
            $state = $state.rotate_left(5) ^ t;
        };
    }
    #[roc_device]
    macro_rules! dozen {
        ($state:ident, $($k:literal)*) => {$(
            mix!($state, $k); mix!($state, 2); mix!($state, 3); mix!($state, 4);
            mix!($state, $k); mix!($state, 6); mix!($state, 7); mix!($state, 8);
            mix!($state, $k); mix!($state, 1); mix!($state, 9); mix!($state, 5);
        )*};
    }

    twice!(|x| {
        let mut state = x;
        dozen!(state, 1 2 3 4 5 6 7 8 9 10);
        state
    });
}

mod deep {
    use super::*;

    twice!(|x| {
        sum!(
            1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24,
            25, 26, 27, 28, 29, 30, 31, x
        )
    });
}

#[roc_device]
mod geometry {
    use rocarray::DeviceStruct;
    use std::fmt;

    macro_rules! doubled {
        ($x:expr) => {
            2 * $x
        };
    }
    pub(crate) use doubled;

    #[derive(Clone, Copy, PartialEq, DeviceStruct)]
    pub struct Side(pub u32);

    pub trait Area {
        fn area(self) -> u32;
    }

    impl Area for Side {
        fn area(self) -> u32 {
            square!(self.0)
        }
    }

    impl Side {
        pub fn perimeter(self) -> u32 {
            macro_rules! pair {
                () => {
                    doubled!(self.0)
                };
            }
            pair!() + pair!()
        }

        #[roc_device(skip)]
        pub fn name(self) -> String {
            describe(self)
        }
    }

    impl fmt::Display for Side {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            write!(f, "side {}", self.0)
        }
    }

    #[roc_device(skip)]
    fn describe(side: Side) -> String {
        side.to_string()
    }

    #[cfg(test)]
    pub fn sides() -> Vec<u32> {
        (0..8).collect()
    }

    pub mod solids {
        use super::{Area, Side};

        pub fn volume(side: Side) -> u32 {
            if side == Side(0) { 0 } else { side.area() * side.0 }
        }
    }
}

#[test]
fn macros_and_modules_mean_what_they_mean_to_rustc() -> Result<()> {
    use geometry::{Side, solids};

    #[roc_kernel]
    fn all(x: &[u32], f: impl Fn(u32) -> u32, out: &mut [[u32; 7]]) {
        let i = global_id().x;
        macro_rules! call {
            ($($module:ident)*) => { ($($module::device(x[i]),)*) };
        }
        let (a, b, c, d, e) = call!(matching hygiene inside many deep);
        let shapes = solids::volume(Side(x[i])) + Side(geometry::doubled!(x[i])).perimeter();
        out[i] = [a, b, c, d, e, shapes, f(x[i])];
    }
    let (x, offset) = (geometry::sides(), 3u32);
    let mut out = RocArray::zeros(x.len())?;
    let f = roc_fn!(|x: u32| {
        macro_rules! moved {
            () => {
                x + offset
            };
        }
        square!(moved!()) + sum!(offset, x)
    });
    all(&RocArray::from(&x), f, &mut out).launch(x.len())?;
    let expected = x.iter().map(|&x| {
        let [a, b, c, d, e] =
            [matching::plain, hygiene::plain, inside::plain, many::plain, deep::plain]
                .map(|f| f(x));
        [a, b, c, d, e, x * x * x + 8 * x, square!(x + 3) + 3 + x]
    });
    assert_eq!(out.to_vec()?, Vec::from_iter(expected));
    assert_eq!(inside::device(5), inside::plain(5));
    assert_eq!(Side(2).name(), "side 2");
    Ok(())
}
