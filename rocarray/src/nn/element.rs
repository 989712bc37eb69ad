//! The element types of layers.

use num_traits::AsPrimitive;

use crate::tiles::{Entry, SumOf};
use crate::{DeviceStruct, Float, bf16, f16, roc_device};

/// `f16`, `bf16`, `f32` or `f64`: what the functions of [`nn`](super) take. The 16-bit types are
/// summed in `f32`, and rounded once.
///
/// ```
/// # use rocarray::{nn::{self, NnElement}, prelude::*};
/// fn halved<T: NnElement>(image: &RocArray<T>) -> rocarray::Result<RocArray<T>> {
///     nn::avg_pool(image, [2, 2]).eval()
/// }
/// assert_eq!(halved(&RocArray::<bf16>::zeros([4, 6])?)?.shape(), [2, 3]);
/// # Ok::<(), rocarray::Error>(())
/// ```
pub trait NnElement:
    Float + Entry + Packed + num_traits::Zero + AsPrimitive<Self::Accumulator>
{
    /// The type that sums accumulate in.
    #[doc(hidden)]
    type Accumulator: Accumulator<Self>;
}

/// `f32` or `f64`, as the sum of elements of type `T`.
pub trait Accumulator<T: Copy + 'static>:
    SumOf<T> + Float + num_traits::Float + AsPrimitive<T> + AsPrimitive<Self>
{
    fn nearest(value: f64) -> Self {
        num_traits::cast(value).expect("floats convert")
    }
}

/// Neighbouring elements that one instruction reads. As words they stay packed in registers until they are used.
#[derive(Clone, Copy, DeviceStruct)]
#[repr(C, align(16))]
pub struct Words(pub(super) [u32; 4]);

/// A number that can be taken out of [`Words`].
#[roc_device]
pub trait Packed {
    fn part_of(words: Words, index: usize) -> Self;
}

macro_rules! elements {
    ($($t:ty: $sum:ty, |$words:ident, $i:ident| $bits:expr;)*) => {$(
        impl NnElement for $t {
            type Accumulator = $sum;
        }
        impl Accumulator<$t> for $sum {}
        #[roc_device]
        impl Packed for $t {
            fn part_of(words: Words, $i: usize) -> Self {
                let $words = words.0;
                <$t>::from_bits($bits)
            }
        }
    )*};
}

elements! {
    f16: f32, |words, i| (words[i / 2] >> (i % 2 * 16)) as u16;
    bf16: f32, |words, i| (words[i / 2] >> (i % 2 * 16)) as u16;
    f32: f32, |words, i| words[i];
    f64: f64, |words, i| words[2 * i] as u64 | (words[2 * i + 1] as u64) << 32;
}

#[roc_device]
pub(super) fn widen<T: NnElement + AsPrimitive<S>, S: Accumulator<T>>(value: T) -> S {
    <T as AsPrimitive<S>>::as_(value)
}

#[roc_device]
pub(super) fn narrow<T: NnElement, S: Accumulator<T>>(value: S) -> T {
    <S as AsPrimitive<T>>::as_(value)
}
