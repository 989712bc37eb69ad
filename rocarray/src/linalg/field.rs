//! The element types that the math libraries know.

use std::ffi::c_void;
use std::fmt::Debug;

use bytemuck::Pod;
use hip_sys::math::Precision;
use num_traits::{FromPrimitive, Num, Signed};

use crate::{Complex, Float, Floating, Number, bf16, f16};

/// `f16`, `bf16` or a [`Field`]: what [`matmul`](crate::RocArray::matmul) takes.
///
/// ```
/// # use rocarray::{linalg::MatmulElement, prelude::*};
/// fn gram<T: MatmulElement>(a: &RocArray<T>) -> rocarray::Result<RocArray<T>> {
///     a.t().matmul(a)
/// }
/// assert_eq!(gram(&RocArray::<f16>::zeros([3, 2])?)?.shape(), [2, 2]);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`matmul` does not multiply `{Self}`",
    note = "it takes floats and complex numbers; `linalg::matmul_wide` takes `i8`, `i32` and `i64`"
)]
pub trait MatmulElement: Number + Pod + Debug + sealed::Sealed {
    #[doc(hidden)]
    const KIND: Kind;
    /// The type that sums accumulate in.
    #[doc(hidden)]
    type Wide: Field + sealed::Accumulator<Self> + sealed::Narrow<Self>;
}

/// `f32`, `f64`, or a [`Complex`] of either: what solvers and sparse matrices take.
///
/// ```
/// # use rocarray::{linalg::Field, prelude::*, sparse::CsrMatrix};
/// fn unit<T: Field>() -> rocarray::Result<CsrMatrix<T>> {
///     CsrMatrix::from_triplets([1, 1], [(0, 0, T::one())])
/// }
/// assert_eq!(unit::<Complex<f64>>()?.nnz(), 1);
/// # Ok::<(), rocarray::Error>(())
/// ```
pub trait Field: MatmulElement + Num + Floating + sealed::Parts<<Self as Field>::Real> {
    /// The type of a magnitude, a singular value or a Hermitian matrix's eigenvalue.
    type Real: RealField;
    /// This type again, under faer's bounds.
    #[doc(hidden)]
    #[cfg(feature = "linalg")]
    type Host: faer::traits::ComplexField<Real: Pod>;
}

/// `f32` or `f64`.
///
/// ```
/// fn half<R: rocarray::linalg::RealField>() -> R {
///     R::one() / (R::one() + R::one())
/// }
/// assert_eq!(half::<f32>(), 0.5);
/// ```
pub trait RealField:
    Field<Real = Self> + Float + num_traits::Float + FromPrimitive + Into<f64> + Signed
{
}

impl RealField for f32 {}
impl RealField for f64 {}

pub(super) mod sealed {
    pub trait Sealed {}

    /// A type that products of `T` are summed in.
    pub trait Accumulator<T>: crate::Number + num_traits::Num + From<T> {}

    impl<T, W: crate::Number + num_traits::Num + From<T>> Accumulator<T> for W {}

    /// Rounds a sum to the type of the elements.
    #[crate::roc_device]
    pub trait Narrow<T> {
        fn narrow(sum: Self) -> T;
    }

    /// Lets one kernel serve real and complex numbers. A real type has no imaginary part to set.
    #[crate::roc_device]
    pub trait Parts<R> {
        fn __parts(z: Self) -> [R; 2];
        fn __from_parts(re: R, im: R) -> Self;
        fn __nearest(x: f64) -> Self;
    }
}

/// A [`MatmulElement`] as data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    F16,
    Bf16,
    Field(Precision),
}

impl Kind {
    /// The precision that sums accumulate in.
    pub(crate) const fn precision(self) -> Precision {
        if let Self::Field(precision) = self { precision } else { Precision::Single }
    }

    pub(crate) const fn is_complex(self) -> bool {
        matches!(self.precision(), Precision::ComplexSingle | Precision::ComplexDouble)
    }

    pub(crate) fn is_double(self) -> bool {
        matches!(self.precision(), Precision::Double | Precision::ComplexDouble)
    }

    /// The host addresses of 1 and 0 in that precision.
    pub(crate) fn one_and_zero(self) -> (*const c_void, *const c_void) {
        // C++ aligns a complex number to its size.
        #[repr(C, align(16))]
        struct Aligned<R>([R; 4]);
        static SINGLE: Aligned<f32> = Aligned([1.0, 0.0, 0.0, 0.0]);
        static DOUBLE: Aligned<f64> = Aligned([1.0, 0.0, 0.0, 0.0]);
        if self.is_double() {
            (DOUBLE.0.as_ptr().cast(), DOUBLE.0[2..].as_ptr().cast())
        } else {
            (SINGLE.0.as_ptr().cast(), SINGLE.0[2..].as_ptr().cast())
        }
    }
}

macro_rules! matmul_element {
    ($t:ty, $kind:expr, $wide:ty, |$sum:ident| $narrow:expr) => {
        impl sealed::Sealed for $t {}
        impl MatmulElement for $t {
            const KIND: Kind = $kind;
            type Wide = $wide;
        }
        #[crate::roc_device]
        impl sealed::Narrow<$t> for $wide {
            #[inline]
            fn narrow($sum: Self) -> $t {
                $narrow
            }
        }
    };
}

macro_rules! integers {
    ($($t:ty),*) => {$(
        #[crate::roc_device]
        impl sealed::Narrow<$t> for $t {
            #[inline]
            fn narrow(sum: Self) -> $t {
                sum
            }
        }
    )*};
}

integers!(i32, i64);

#[crate::roc_device]
impl sealed::Narrow<f32> for f64 {
    #[inline]
    fn narrow(sum: Self) -> f32 {
        sum as f32
    }
}

matmul_element!(f16, Kind::F16, f32, |sum| f16::from_f32(sum));
matmul_element!(bf16, Kind::Bf16, f32, |sum| bf16::from_f32(sum));

macro_rules! parts {
    ($($real:ty),*) => {$(
        #[crate::roc_device]
        impl sealed::Parts<$real> for $real {
            #[inline]
            fn __parts(z: Self) -> [$real; 2] {
                [z, 0.0]
            }
            #[inline]
            fn __from_parts(re: $real, _im: $real) -> Self {
                re
            }
            #[inline]
            fn __nearest(x: f64) -> Self {
                x as $real
            }
        }
        #[crate::roc_device]
        impl sealed::Parts<$real> for Complex<$real> {
            #[inline]
            fn __parts(z: Self) -> [$real; 2] {
                [z.re, z.im]
            }
            #[inline]
            fn __from_parts(re: $real, im: $real) -> Self {
                Complex::new(re, im)
            }
            #[inline]
            fn __nearest(x: f64) -> Self {
                Complex::new(x as $real, 0.0)
            }
        }
    )*};
}

parts!(f32, f64);

macro_rules! fields {
    ($($t:ty: $precision:ident, $real:ty;)*) => {$(
        matmul_element!($t, Kind::Field(Precision::$precision), $t, |sum| sum);
        impl Field for $t {
            type Real = $real;
            #[cfg(feature = "linalg")]
            type Host = Self;
        }
    )*};
}

fields! {
    f32: Single, f32;
    f64: Double, f64;
    Complex<f32>: ComplexSingle, f32;
    Complex<f64>: ComplexDouble, f64;
}
