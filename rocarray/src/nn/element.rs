//! The element types of layers.

use num_traits::AsPrimitive;

use crate::{Element, Float, bf16, f16, roc_device};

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
pub trait NnElement: Float + num_traits::Zero + AsPrimitive<Self::Accumulator> {
    /// The type that sums accumulate in.
    #[doc(hidden)]
    type Accumulator: Accumulator<Self>;
}

/// `f32` or `f64`, as the sum of elements of type `T`.
pub trait Accumulator<T: Copy + 'static>: Element + num_traits::Float + AsPrimitive<T> {}

macro_rules! elements {
    ($($t:ty: $sum:ty),*) => {$(
        impl NnElement for $t {
            type Accumulator = $sum;
        }
        impl Accumulator<$t> for $sum {}
    )*};
}

elements!(f16: f32, bf16: f32, f32: f32, f64: f64);

#[roc_device]
pub(super) fn widen<T: NnElement + AsPrimitive<S>, S: Accumulator<T>>(value: T) -> S {
    <T as AsPrimitive<S>>::as_(value)
}
