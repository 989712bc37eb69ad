//! Seeded inputs, and comparisons that tell -0.0 from 0.0.

use std::cmp::Ordering;
use std::fmt::Debug;

use rocarray::prelude::*;
use rocarray::{Ordered, Result};
use rocarray_tests::{Random, on_emulator};

/// An ordered type whose values can be made from bits.
pub trait Sample: Ordered + Debug {
    /// Values at the ends of the type's range, and those that compare oddly.
    fn specials() -> Vec<Self>;
    fn of_bits(bits: u64) -> Self;
    fn bits(self) -> u64;
}

macro_rules! integers {
    ($($t:ty),*) => {$(
        impl Sample for $t {
            fn specials() -> Vec<Self> {
                vec![0, 1, !0, Self::MIN, Self::MAX]
            }
            fn of_bits(bits: u64) -> Self {
                bits as Self
            }
            fn bits(self) -> u64 {
                self as u64
            }
        }
    )*};
}

macro_rules! floats {
    ($($t:ty),*) => {$(
        impl Sample for $t {
            fn specials() -> Vec<Self> {
                let odd_nan = Self::of_bits(Self::INFINITY.bits() + 1);
                let positive = [Self::of_bits(0), Self::of_bits(1), Self::MAX, Self::INFINITY, Self::NAN, odd_nan];
                positive.into_iter().flat_map(|x| [x, -x]).collect()
            }
            fn of_bits(bits: u64) -> Self {
                Self::from_bits(bits as _)
            }
            fn bits(self) -> u64 {
                self.to_bits().into()
            }
        }
    )*};
}

integers!(u8, u16, u32, u64, usize, i8, i16, i32, i64);
floats!(f16, bf16, f32, f64);

impl Sample for bool {
    fn specials() -> Vec<Self> {
        vec![false, true]
    }
    fn of_bits(bits: u64) -> Self {
        bits % 2 == 1
    }
    fn bits(self) -> u64 {
        self.into()
    }
}

/// Any bits, with many ties and special values among them.
pub fn mixed<T: Sample>(random: &mut Random, len: usize) -> Vec<T> {
    let mut common = T::specials();
    common.extend((0..20).map(|_| T::of_bits(random.bits())));
    let mut one = || match random.below(3) {
        0 => common[random.below(common.len())],
        _ => T::of_bits(random.bits()),
    };
    (0..len).map(|_| one()).collect()
}

/// The order of a sort: NaN is last, and the zeros tie.
pub fn order<T: PartialOrd>(a: &T, b: &T) -> Ordering {
    let is_nan = |x: &T| x.partial_cmp(x).is_none();
    a.partial_cmp(b).unwrap_or_else(|| is_nan(a).cmp(&is_nan(b)))
}

/// Lengths around the sizes of vectors, waves, groups, spans and tiles.
pub fn lengths() -> impl Iterator<Item = usize> {
    let around = [4, 16, 32, 64, 256, 1024, 2048, 3072, 4096, 8192, 16384];
    [0, 1, 2].into_iter().chain(around.into_iter().flat_map(|len| len - 1..=len + 1))
}

/// `large` on real GPUs, and `small` on the slow devices.
pub fn by_speed<T>(small: T, large: T) -> T {
    if Device::current().unwrap().is_cpu() || on_emulator() { small } else { large }
}

pub fn upload<T: Element>(host: &[T], shape: &[usize]) -> Result<RocArray<T>> {
    RocArray::from_slice(host)?.reshape(shape)
}

/// Fails at the first difference, without printing every element.
#[track_caller]
pub fn assert_same<T: PartialEq + Debug>(found: &[T], expected: &[T], case: impl Debug) {
    assert_eq!(found.len(), expected.len(), "the lengths differ in {case:?}");
    if let Some(i) = (0..found.len()).find(|&i| found[i] != expected[i]) {
        panic!("element {i} is {:?}, not {:?}, in {case:?}", found[i], expected[i]);
    }
}

#[track_caller]
pub fn assert_same_bits<T: Sample>(found: &RocArray<T>, expected: &[T], case: impl Debug) {
    let bits = |values: &[T]| values.iter().map(|x| x.bits()).collect::<Vec<_>>();
    assert_same(
        &bits(&found.to_vec().unwrap()),
        &bits(expected),
        (std::any::type_name::<T>(), case),
    );
}
