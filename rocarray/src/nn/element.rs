//! The element types of layers.

use num_traits::AsPrimitive;

use crate::linalg::MatmulElement;
use crate::tiles::{Entry, SumOf};
use crate::{Float, bf16, f16, roc_device};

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
pub trait NnElement: Float + Entry + MatmulElement + num_traits::Zero {
    /// The type that sums accumulate in.
    #[doc(hidden)]
    type Accumulator: Sum<Self>;
    /// The same for products of tiles, on a device that multiplies `f32`s faster into `f64`.
    #[doc(hidden)]
    type Widest: Sum<Self> + From<Self::Accumulator>;
}

/// `f32` or `f64`, as the sum of elements of type `T`.
pub trait Sum<T: NnElement>:
    SumOf<T> + Float + num_traits::Float + Convert<T> + AsPrimitive<T> + AsPrimitive<T::Accumulator>
{
}

/// Conversions between a sum and its terms.
#[roc_device]
pub trait Convert<T> {
    fn widen(term: T) -> Self;
    fn narrow(sum: Self) -> T;
}

macro_rules! elements {
    ($($t:ty: $sum:ty, $wide:ty;)*) => {$(
        impl NnElement for $t {
            type Accumulator = $sum;
            type Widest = $wide;
        }
    )*};
}

elements! {
    f16: f32, f32;
    bf16: f32, f32;
    f32: f32, f64;
    f64: f64, f64;
}

macro_rules! sums {
    ($($sum:ty: $t:ty;)*) => {$(
        impl Sum<$t> for $sum {}
        #[roc_device]
        impl Convert<$t> for $sum {
            #[inline]
            fn widen(term: $t) -> Self {
                <$t as AsPrimitive<$sum>>::as_(term)
            }
            #[inline]
            fn narrow(sum: Self) -> $t {
                <$sum as AsPrimitive<$t>>::as_(sum)
            }
        }
    )*};
}

sums! {
    f32: f16;
    f32: bf16;
    f32: f32;
    f64: f32;
    f64: f64;
}

/// The value of a type of sums that is nearest to `value`.
pub(super) fn nearest<S: num_traits::Float>(value: f64) -> S {
    num_traits::cast(value).expect("floats convert")
}
