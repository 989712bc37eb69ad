//! Refuses, at compile time, a user's own `impl` of a trait that devices implement themselves.
//!
//! Each function returns its argument. rustc evaluates its assertion for every type that a kernel
//! is compiled with, so generic code is covered too.

use crate::base::element::{Impls, Leaves};

macro_rules! checks {
    ($($(#[$doc:meta])* $name:ident: $needed:ident, $message:expr;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        pub fn $name<T: Leaves>(value: T) -> T {
            const { assert!(T::__IMPLS.has(Impls::$needed), $message) };
            value
        }
    )*};
}

macro_rules! not_derived {
    ($trait:literal, $advice:literal) => {
        concat!(
            "device code needs `#[derive(",
            $trait,
            ")]` on this type, and on each type inside it. ",
            "If the `impl` is your own, ",
            $advice,
            ". If it is derived, write `#[roc_device]` above ",
            "the type's derives"
        )
    };
}

checks! {
    /// An operand of `==` or `!=`.
    equated: EQUAL, not_derived!("PartialEq", "compare in a `#[roc_device]` method");
    /// An operand of `<` or its kin.
    ordered: ORDER, not_derived!("PartialOrd", "compare in a `#[roc_device]` method");
    /// A value that Rust would clone.
    cloned: CLONE, not_derived!("Clone", "copy the value in place of `clone`, `cloned` or `fill`");
    /// The result of `default()`.
    defaulted: DEFAULT, not_derived!("Default", "use a constant or a `#[roc_device]` function");
    /// The operand or the result of a method of numbers.
    of_library: ALL, "device code has `min`, `max`, `clamp` and the functions of num-traits, such \
        as `zero`, for numbers only. For a type of your own, define the function in a \
        `#[roc_device] impl`, or in a `#[roc_device]` trait of your own";
}
