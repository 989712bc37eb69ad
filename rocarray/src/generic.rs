//! The one bound for code that is generic over `f32` and `f64`.

use std::fmt::{Display, LowerExp};
use std::iter::{Product, Sum};
use std::ops::{Add, Div, Mul, Sub};

use num_traits::{FloatConst, NumAssign};

use crate::array::Part;
use crate::linalg::RealField;
use crate::random::{Philox, SampleFloat};
use crate::{
    ArrayView, Atomic, Complex, Element, Expr, Numeric, Old, Ordered, Real, RocArray, roc_device,
};

/// `f32` or `f64`: one bound for arrays, linear algebra, transforms, kernels, atomics and random numbers.
///
/// It has num-traits' `Float` and `FloatConst`, so `T::zero()`, `T::epsilon()`, `T::PI()` and `x.sqrt()` work on
/// the host and in device code. Reductions give a `T`, and a `T` can stand on either side of an array.
/// Products and solvers of *complex* matrices also need `where Complex<T>: linalg::Field`.
///
/// ```
/// # use rocarray::prelude::*;
/// use rocarray::DeviceFloat;
/// use rocarray::random::{Philox, Rng};
///
/// #[roc_kernel]
/// fn jitter<T: DeviceFloat>(x: &[T], total: &mut [T]) {
///     let i = global_id().x;
///     let mut rng = Philox::new(7, i as u64);
///     atomic_add(&mut total[0], x[i].sqrt() + T::of(1e-9) * rng.normal::<T>());
/// }
///
/// fn estimate<T: DeviceFloat>() -> rocarray::Result<T> {
///     let x = Rng::new(1).uniform::<T>(100)?;
///     let mut total = RocArray::zeros(1)?;
///     jitter(&(T::of(4.0) * &x * &x).eval()?, &mut total).launch(100)?;
///     Ok(total.item()? / x.sum()?)
/// }
/// assert!((estimate::<f32>()? - 2.0).abs() < 1e-4 && (estimate::<f64>()? - 2.0).abs() < 1e-6);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[roc_device]
pub trait DeviceFloat:
    RealField
    + Numeric<Total = Self>
    + Ordered<TotalMean = Self>
    + Real
    + Atomic
    + SampleFloat
    + FloatConst
    + NumAssign
    + Sum
    + Product
    + Default
    + Display
    + LowerExp
    + for<'a> sealed::Beside<'a, &'a RocArray<Self>>
    + for<'a> sealed::Beside<'a, ArrayView<'a, Self>>
    + for<'a> sealed::Beside<'a, Old<'a, Self>>
    + for<'a, 'b> sealed::Beside<'a, &'b ArrayView<'a, Self>>
    + for<'a, 'b> sealed::Beside<'a, &'b Old<'a, Self>>
    + for<'a> sealed::Beside<'a, Expr<'a, Self>>
    + for<'a, 'b> sealed::Beside<'a, &'b Expr<'a, Self>>
    + Part
    + sealed::Implies<Complex<Self>, Type: Element>
{
    /// The nearest value to `x`, for a constant or a count.
    fn of(x: f64) -> Self;
}

mod sealed {
    use super::*;

    /// A scalar that can stand on the left of an operand.
    pub trait Beside<'a, R>:
        Sized
        + Add<R, Output = Expr<'a, Self>>
        + Sub<R, Output = Expr<'a, Self>>
        + Mul<R, Output = Expr<'a, Self>>
        + Div<R, Output = Expr<'a, Self>>
    {
    }

    impl<'a, R, T> Beside<'a, R> for T where
        T: Add<R, Output = Expr<'a, T>>
            + Sub<R, Output = Expr<'a, T>>
            + Mul<R, Output = Expr<'a, T>>
            + Div<R, Output = Expr<'a, T>>
    {
    }

    /// Lets a supertrait bound another type than `Self`. A `where` clause would not reach the trait's users.
    pub trait Implies<T>: Names<T, Type = T> {}

    impl<S, T> Implies<T> for S {}

    pub trait Names<T> {
        type Type;
    }

    impl<S, T> Names<T> for S {
        type Type = T;
    }
}

#[roc_device]
impl DeviceFloat for f32 {
    #[inline]
    fn of(x: f64) -> Self {
        x as f32
    }
}

#[roc_device]
impl DeviceFloat for f64 {
    #[inline]
    fn of(x: f64) -> Self {
        x
    }
}

/// Defines a draw for either precision, from the methods for each.
macro_rules! draws {
    ($($name:ident $single:ident $double:ident;)*) => {
        #[roc_device]
        impl Philox {$(
            #[doc = concat!("[`", stringify!($single), "`](Self::", stringify!($single), ") or its `f64` form, for [generic code](DeviceFloat).")]
            pub fn $name<T: DeviceFloat>(&mut self) -> T {
                T::of(if const { size_of::<T>() == 4 } { self.$single() as f64 } else { self.$double() })
            }
        )*}
    };
}

draws! {
    uniform uniform_f32 uniform_f64;
    normal normal_f32 normal_f64;
    exponential exponential_f32 exponential_f64;
}
