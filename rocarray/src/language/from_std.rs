//! The types that hold the twins of `std`'s free functions, as `#[roc_device]` would define them.
//!
//! A call falls back to one of these where its name brings no such type of the user's.
#![allow(non_camel_case_types, missing_docs, reason = "each type has the name of its function")]

pub use super::library::functions::*;
use super::probe::Describer;
use super::tree::{BuiltIn, Function};

macro_rules! functions {
    ($($name:ident $([$($generics:tt)*])? ($($input:ty),*) -> $result:ty => $built_in:expr;)*) => {$(
        pub struct $name;

        impl $name {
            pub const DEVICE_CODE_CANNOT_RECURSE_SO_WRITE_A_LOOP: () = ();

            #[inline]
            pub fn marked_roc_device() -> Self {
                Self
            }

            pub fn roc_device_description<T, $($($generics)*)?>(self, _: ($($input,)*), _: $result) -> impl Describer {
                || Function::BuiltIn($built_in)
            }
        }
    )*};
}

functions! {
    min(T, T) -> T => BuiltIn::Extreme(false);
    max(T, T) -> T => BuiltIn::Extreme(true);
    swap(&mut T, &mut T) -> () => BuiltIn::Swap;
    from_fn[const N: usize, F](F) -> [T; N] => BuiltIn::ArrayFromFn;
    iter_from_fn[F](F) -> T => BuiltIn::IterFromFn;
    size_of() -> usize => BuiltIn::Layout("size_of", std::mem::size_of::<T>());
    align_of() -> usize => BuiltIn::Layout("align_of", std::mem::align_of::<T>());
}
