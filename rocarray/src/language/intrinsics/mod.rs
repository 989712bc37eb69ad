//! Functions and types for use inside kernels.
//!
//! On the host, the functions that only make sense for a work-item panic.

/// Defines functions that the back ends implement themselves. Each gets the hidden type that
/// `#[roc_device]` would give it.
macro_rules! intrinsics {
    ($(
        $(#[$attribute:meta])*
        fn $name:ident [$($generics:tt)*] ($($param:ident: $ty:ty),*) -> $result:ty $body:block
    )*) => {$(
        $(#[$attribute])*
        #[allow(unused_variables, clippy::unused_unit)]
        #[track_caller]
        pub fn $name<$($generics)*>($($param: $ty),*) -> $result $body

        #[doc(hidden)]
        #[allow(non_camel_case_types)]
        pub struct $name {}

        impl $name {
            #[doc(hidden)]
            #[inline]
            pub fn marked_roc_device() -> Self {
                Self {}
            }

            #[doc(hidden)]
            #[allow(dead_code, reason = "methods do not refer to it")]
            pub const DEVICE_CODE_CANNOT_RECURSE_SO_WRITE_A_LOOP: () = ();

            #[doc(hidden)]
            pub fn roc_device_description<$($generics)*>(
                self,
                _: ($($ty,)*),
                _: $result,
            ) -> impl $crate::language::probe::Describer {
                || $crate::language::tree::Function::Intrinsic($crate::language::lower::Intrinsic::$name)
            }
        }
    )*};
}

mod atomics;
mod collective;
mod group;
mod group_collective;
mod ids;
mod special;
mod tiles;
mod view;
mod wave;
mod wide;

pub use atomics::*;
pub use collective::*;
pub use group::*;
pub use group_collective::*;
pub use ids::*;
pub use special::*;
pub use tiles::*;
pub use view::{View, ViewMut};
pub use wave::*;
pub use wide::*;

#[track_caller]
fn outside_kernel() -> ! {
    panic!("this function works only inside a kernel")
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! seal {
    ($($t:ty),*) => {$(impl sealed::Sealed for $t {})*};
}

seal!(i32, u32, i64, u64, isize, usize, f32, f64, half::f16, half::bf16);
