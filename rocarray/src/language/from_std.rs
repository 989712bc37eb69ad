//! The types that hold the twins of `std`'s free functions, as `#[roc_device]` would define them.
//!
//! A call falls back to one of these where its name brings no such type of the user's.
#![allow(non_camel_case_types, missing_docs, reason = "each type has the name of its function")]

use std::marker::PhantomData;

pub use super::library::functions::*;
use super::probe::{Describer, never};
use super::tree::{BuiltIn, Function};

macro_rules! functions {
    ($($name:ident $([$($generics:tt)*])? ($($input:ty),*) -> $result:ty => $built_in:expr;)*) => {$(
        pub struct $name;

        impl $name {
            pub const DEVICE_CODE_CANNOT_RECURSE_SO_WRITE_A_LOOP: () = ();

            #[inline]
            pub fn __roc_twins() -> Self {
                Self
            }

            pub fn __roc_describe<T, $($($generics)*)?>(self, _: ($($input,)*), _: $result) -> impl Describer {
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

/// What any other name falls back to.
pub struct Unmarked<T>(PhantomData<T>);

impl<T> Unmarked<T> {
    /// Lets the check for recursion pass, so that there is one error.
    pub const DEVICE_CODE_CANNOT_RECURSE_SO_WRITE_A_LOOP: () = ();

    /// Calling this is an error, with the trait's message.
    pub fn __roc_twins() -> T::Twins
    where
        T: DeviceFunction,
    {
        never()
    }
}

/// Nothing implements this: it exists for its message.
#[diagnostic::on_unimplemented(
    message = "device code can only call device functions",
    label = "this function is not marked `#[roc_device]`",
    note = "add `#[roc_device]` to its definition, or compute its result on the host and pass that"
)]
pub trait DeviceFunction {
    /// The type that would hold the twins.
    type Twins;
}
