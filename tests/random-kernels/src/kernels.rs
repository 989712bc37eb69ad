//! The generated kernels, and the functions that they call.

use std::ops::{Add, Mul, SubAssign};

use rocarray::prelude::*;
use rocarray::{AsArray, AsArrayMut, Launch};

pub use generated::CASES;

/// The path of the generated file.
pub const SOURCE: &str = concat!(env!("OUT_DIR"), "/kernels.rs");
/// How many integers, and how many floats, each work-item has.
pub const INPUTS: usize = 4;

type In<'a, T> = &'a dyn AsArray<T>;
type Out<'a, T> = &'a mut dyn AsArrayMut<T>;
type ComputingKernel =
    for<'a> fn(In<'a, bool>, In<'a, u64>, In<'a, f64>, Out<'a, u64>) -> Launch<'a>;

#[derive(Clone, Copy)]
pub struct Computing {
    pub body: fn(usize, &[u64], &[f64], &mut [u64]),
    pub kernel: ComputingKernel,
}

#[derive(Clone, Copy)]
pub struct Waves {
    /// A copy of the kernel's body that calls the wave operations of [`crate::lanes`].
    pub body: fn(usize, &[u64], &[f64], &mut [u64]),
    pub kernel: for<'a> fn(In<'a, u64>, In<'a, f64>, Out<'a, u64>) -> Launch<'a>,
}

#[derive(Clone, Copy)]
pub struct Indexing {
    pub body: fn(usize, usize, &[u32]) -> u32,
    pub kernel: for<'a> fn(usize, In<'a, u32>, Out<'a, u32>) -> Launch<'a>,
}

#[derive(Clone, Copy)]
#[allow(dead_code, reason = "a short range of seeds may lack a kind")]
pub enum Case {
    Computing(Computing),
    Waves(Waves),
    Indexing(Indexing),
}

#[derive(Clone, Copy, DeviceStruct)]
struct Pair<A, B>(A, B);

#[derive(Clone, Copy, DeviceStruct)]
enum Choice<A, B> {
    Neither,
    First(A),
    Both { first: A, second: B },
}

#[roc_device]
impl<A: Copy, B: Copy> Choice<A, B> {
    /// It passes through an array, so that it is laid out in memory.
    fn pick(selector: u8, first: A, second: B) -> Self {
        let mut all = [Self::Neither; 3];
        all[selector as usize % 2] = Self::First(first);
        all[selector as usize % 3] = Self::Both { first, second };
        all[selector as usize / 3 % 3]
    }

    fn first(&self) -> Result<A, u8> {
        let found = if let Self::First(first) | Self::Both { first, .. } = self {
            Ok(first)
        } else {
            Err(6u8)
        };
        Ok(*found?)
    }
}

#[roc_device]
fn record(value: u64, digest: &mut u64) {
    *digest = (digest.rotate_left(23) ^ value).wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(1);
}

/// All NaNs are alike: their payloads are unspecified.
#[roc_device]
fn float_bits(value: f64) -> u64 {
    if value.is_nan() { u64::MAX } else { value.to_bits() }
}

#[roc_device]
fn exchange<T: Copy>(value: T, place: &mut T) -> T {
    let old = *place;
    *place = value;
    old
}

#[roc_device]
fn apply<A, R>(argument: A, mut function: impl FnMut(A) -> R) -> R {
    function(argument)
}

#[roc_device]
fn blend<T: Copy + Add<Output = T> + Mul<Output = T> + SubAssign>(mut a: T, b: T) -> T {
    a -= a * b;
    a + b
}

/// What the oracle's copy of a body with wave operations can name.
#[allow(unused_imports, reason = "a short range of seeds may need few of them")]
mod plain {
    pub(super) use rocarray::prelude::{bf16, f16};

    pub(super) use super::{Choice, INPUTS, Pair, apply, blend, exchange, float_bits, record};
    pub(super) use crate::lanes::*;
}

#[allow(
    unused,
    unused_comparisons,
    arithmetic_overflow,
    unconditional_panic,
    invalid_nan_comparisons,
    non_contiguous_range_endpoints,
    clippy::all,
    reason = "random code does what lints warn of"
)]
mod generated {
    use super::*;

    macro_rules! computing {
        ($name:ident) => {
            #[roc_kernel]
            fn $name(active: &[bool], x: &[u64], f: &[f64], out: &mut [u64]) {
                if active[global_id().x] {
                    body(global_id().x, x, f, out);
                }
            }
            pub const CASE: Case = Case::Computing(Computing { body, kernel: $name });
        };
    }

    macro_rules! waves {
        ($name:ident) => {
            #[roc_kernel]
            fn $name(x: &[u64], f: &[f64], out: &mut [u64]) {
                body(global_id().x, x, f, out);
            }
            pub const CASE: Case = Case::Waves(Waves { body: plain::body, kernel: $name });
        };
    }

    macro_rules! indexing {
        ($name:ident) => {
            #[roc_kernel]
            fn $name(n: usize, table: &[u32], out: &mut [u32]) {
                out[global_id().x] = body(global_id().x, n, table);
            }
            pub const CASE: Case = Case::Indexing(Indexing { body, kernel: $name });
        };
    }

    include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
}
