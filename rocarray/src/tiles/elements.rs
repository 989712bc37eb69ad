//! The numbers that tiles load, store and multiply.

use half::{bf16, f16};

use crate::Element;
use crate::language::intrinsics::MultiplyAdd;

pub(super) mod sealed {
    pub trait Zero {
        const __ZERO: Self;
    }
}

/// What a tile can load and store: a float, or an integer of up to 64 bits.
///
/// ```
/// # use rocarray::{prelude::*, tiles::{Entry, Tile}};
/// #[roc_kernel]
/// fn copy<T: Entry>(from: View<T, 2>, to: ViewMut<T, 2>) {
///     Tile::<T, 32, 16>::load(from, [0, 0]).store(&mut to, [0, 0]);
/// }
/// let mut to = RocArray::zeros([1, 2])?;
/// copy(&RocArray::from(&[1u8, 2]).reshape([1, 2])?, &mut to).launch(Grid::groups(1).of(64))?;
/// assert_eq!(to.to_vec()?, [1, 2]);
/// # Ok::<(), rocarray::Error>(())
/// ```
pub trait Entry: Element + sealed::Zero {}

macro_rules! entries {
    ($($($t:ty),* = $zero:expr;)*) => {$($(
        impl Entry for $t {}
        impl sealed::Zero for $t {
            const __ZERO: Self = $zero;
        }
    )*)*};
}

entries! {
    i8, u8, i16, u16, i32, u32, i64, u64, isize, usize = 0;
    f32, f64 = 0.0;
    f16, bf16 = Self::ZERO;
}

/// A type in which tiles sum the products of `T`s. Sums of integers wrap.
///
/// | Terms | Sum |
/// |---|---|
/// | `f16`, `bf16`, `f32` | `f32` |
/// | `f32`, `f64` | `f64` |
/// | `i8`, `i32` | `i32` |
/// | `i64` | `i64` |
///
/// ```
/// # use rocarray::{prelude::*, tiles::{Entry, SharedTile, SumOf, Tile}};
/// #[roc_device]
/// fn add_square<T: Entry, S: SumOf<T>>(sums: &mut Tile<S, 32, 32>, a: &SharedTile<T, 32, 32>) {
///     sums.add_product(a, a);
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "a tile of `{Self}` cannot sum products of `{T}`",
    note = "`f32` sums `f16`, `bf16` and `f32`; `f64` sums `f32` and `f64`; `i32` sums `i8` and `i32`; `i64` sums `i64`"
)]
pub trait SumOf<T>: Entry + MultiplyAdd<T> {}

macro_rules! sums {
    ($($sum:ty: $($term:ty),* => $add:expr;)*) => {$($(
        impl SumOf<$term> for $sum {}
        impl MultiplyAdd<$term> for $sum {
            #[inline]
            fn __multiply_add(self, a: $term, b: $term) -> Self {
                $add(Self::from(a), Self::from(b), self)
            }
        }
    )*)*};
}

sums! {
    f32: f16, bf16, f32 => f32::mul_add;
    f64: f32, f64 => f64::mul_add;
    i32: i8, i32 => |a: i32, b, sum| a.wrapping_mul(b).wrapping_add(sum);
    i64: i64 => |a: i64, b, sum| a.wrapping_mul(b).wrapping_add(sum);
}
