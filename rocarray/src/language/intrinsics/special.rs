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

/// Defines the function of each row of the table of operations that has the column `function`.
macro_rules! functions {
    ($($variant:ident $name:ident ($(#[$doc:meta])*) ($single:expr, $double:expr))*) => {
        intrinsics! {$(
            $(#[$doc])*
            fn $name[T: Real](x: T) -> T {
                x.__apply($single, $double)
            }
        )*}
    };
}

rocarray_macros::operations!(functions, function, cpu);
