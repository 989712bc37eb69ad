//! Float functions that stable `std` lacks. They work on the host too.

use half::{bf16, f16};

use super::sealed::Sealed;
use crate::Element;

/// `f16`, `bf16`, `f32` or `f64`.
///
/// ```
/// # use rocarray::prelude::*;
/// #[roc_device]
/// fn tail<T: rocarray::Real>(x: T) -> T {
///     erfc(x)
/// }
/// assert_eq!(tail(0.0f32), 1.0);
/// ```
pub trait Real: Element + Sealed {
    #[doc(hidden)]
    fn __apply(self, single: fn(f32) -> f32, double: fn(f64) -> f64) -> Self;
}

macro_rules! real {
    ($($t:ty: |$x:ident, $single:pat_param, $double:pat_param| $result:expr;)*) => {$(
        impl Real for $t {
            #[inline]
            fn __apply(self, $single: fn(f32) -> f32, $double: fn(f64) -> f64) -> Self {
                let $x = self;
                $result
            }
        }
    )*};
}

real! {
    f16: |x, f, _| f16::from_f32(f(x.to_f32()));
    bf16: |x, f, _| bf16::from_f32(f(x.to_f32()));
    f32: |x, f, _| f(x);
    f64: |x, _, f| f(x);
}

intrinsics! {
    /// The error function.
    ///
    /// ```
    /// assert!((rocarray::device::erf(1.0f64) - 0.842_700_793).abs() < 1e-9);
    /// ```
    fn erf[T: Real](x: T) -> T {
        x.__apply(libm::erff, libm::erf)
    }

    /// `1 - erf(x)`, accurate for large `x`.
    ///
    /// ```
    /// assert!((rocarray::device::erfc(1.0f64) - 0.157_299_207).abs() < 1e-9);
    /// ```
    fn erfc[T: Real](x: T) -> T {
        x.__apply(libm::erfcf, libm::erfc)
    }

    /// The gamma function.
    ///
    /// ```
    /// assert!((rocarray::device::gamma(5.0f64) - 24.0).abs() < 1e-9);
    /// ```
    fn gamma[T: Real](x: T) -> T {
        x.__apply(libm::tgammaf, libm::tgamma)
    }

    /// The natural logarithm of the gamma function's magnitude.
    ///
    /// ```
    /// assert!((rocarray::device::ln_gamma(5.0f64) - 24f64.ln()).abs() < 1e-9);
    /// ```
    fn ln_gamma[T: Real](x: T) -> T {
        x.__apply(libm::lgammaf, libm::lgamma)
    }

    /// `1 / sqrt(x)`. A GPU computes it much faster than that expression, and less exactly.
    ///
    /// ```
    /// assert!((rocarray::device::rsqrt(4.0f64) - 0.5).abs() < 1e-9);
    /// ```
    fn rsqrt[T: Real](x: T) -> T {
        x.__apply(|x| x.sqrt().recip(), |x| x.sqrt().recip())
    }
}
