//! Refuses, at compile time, an `impl` of a standard trait that devices neither know nor can run.
//!
//! rustc evaluates each assertion for every type that a kernel is compiled with, so generic code is
//! covered too.

use crate::base::element::{Impls, Leaves};

macro_rules! checks {
    ($($assert:ident $(, $name:ident)?: $needed:expr, $trait:literal;)*) => {$(
        /// `is_marked` says that the user's `impl` runs.
        pub(super) const fn $assert<T: Leaves>(is_marked: bool) {
            assert!(
                is_marked || T::__IMPLS.has($needed),
                concat!(
                    "device code needs `#[derive(", $trait, ")]` on this type and on each type inside it, or ",
                    "`#[roc_device]` on the `impl ", $trait, "` of the outermost. If it is derived, write ",
                    "`#[roc_device]` above the type's derives"
                )
            );
        }

        $(
            #[doc = concat!("Returns a value for which Rust's own `", $trait, "` will run.")]
            #[inline(always)]
            pub fn $name<T: Leaves>(value: T) -> T {
                const { $assert::<T>(false) };
                value
            }
        )?
    )*};
}

checks! {
    assert_equated, equated: Impls::EQUAL, "PartialEq";
    assert_ordered, ordered: Impls::ORDER, "PartialOrd";
    assert_totally_ordered: Impls::TOTAL_ORDER.with(Impls::ORDER), "Ord";
    assert_cloned, cloned: Impls::CLONE, "Clone";
    assert_defaulted: Impls::DEFAULT, "Default";
}

/// Returns the operand or the result of a method of numbers.
#[inline(always)]
pub fn of_library<T: Leaves>(value: T) -> T {
    const {
        assert!(
            T::__IMPLS.has(Impls::ALL),
            "device code has `clamp`, `sum`, `product` and the functions of num-traits, such as \
             `zero`, for numbers only. For a type of your own, use `fold`, or define the function in a \
             `#[roc_device] impl` or in a `#[roc_device]` trait of your own"
        );
    };
    value
}
