//! The operators of `std::ops`, on arrays, views and expressions, with scalars on either side.
//!
//! An expression takes an array that stands by value, and frees it when it is dropped.

use super::lazy::{Expr, Old, Operand};
use crate::array::loops::forms;
use crate::array::numeric::{Bitwise, Integer, Number, Ordered};
use crate::array::owned::{RocArray, or_panic};
use crate::array::view::{ArrayView, ArrayViewMut};
use crate::launch::arrays::AsArray;
use crate::{Complex, bf16, f16};
use std::ops::*;

/// Calls `$then!` for each kind of operand that is not a scalar.
macro_rules! each_operand {
    ($then:ident, $t:ty, $args:tt) => {
        $then!(&'a RocArray<$t>, $t, $args);
        $then!(&'a ArrayViewMut<'_, $t>, $t, $args);
        $then!(ArrayView<'a, $t>, $t, $args);
        $then!(&ArrayView<'a, $t>, $t, $args);
        $then!(Old<'a, $t>, $t, $args);
        $then!(&Old<'a, $t>, $t, $args);
        $then!(Expr<'a, $t>, $t, $args);
        $then!(&Expr<'a, $t>, $t, $args);
    };
}

macro_rules! on_left {
    ($operand:ty, $t:ty, ($Op:ident $method:ident $form:ident [$($bound:tt)*])) => {
        impl<'a, T: $($bound)*, R: Operand<'a, T>> $Op<R> for $operand {
            type Output = Expr<'a, T>;
            #[inline]
            #[track_caller]
            fn $method(self, other: R) -> Expr<'a, T> {
                Operand::<T>::into_expr(self).combined(forms::$form::<T>(), other.into_expr())
            }
        }
    };
}

macro_rules! owned_on_left {
    ($operand:ty, $t:ty, ($Op:ident $method:ident [$($bound:tt)*])) => {
        impl<'a, T: $($bound)*> $Op<$operand> for RocArray<T> {
            type Output = Expr<'a, T>;
            #[inline]
            #[track_caller]
            fn $method(self, other: $operand) -> Expr<'a, T> {
                Expr::owning(self).$method(other)
            }
        }
    };
}

/// The same beside a scalar or another owned array, where nothing is borrowed.
macro_rules! owned_alone {
    ($Op:ident $method:ident [$($bound:tt)*]) => {
        impl<T: $($bound)*> $Op<T> for RocArray<T> {
            type Output = Expr<'static, T>;
            #[inline]
            #[track_caller]
            fn $method(self, other: T) -> Expr<'static, T> {
                Expr::owning(self).$method(other)
            }
        }

        impl<T: $($bound)*> $Op for RocArray<T> {
            type Output = Expr<'static, T>;
            #[inline]
            #[track_caller]
            fn $method(self, other: Self) -> Expr<'static, T> {
                Expr::owning(self).$method(Expr::owning(other))
            }
        }
    };
}

/// For one element type. For all at once it would overlap `on_left`, since another crate could make
/// an array of its own type an `Operand`.
macro_rules! owned_on_right {
    ($operand:ty, $t:ty, ($Op:ident $method:ident $($rest:tt)*)) => {
        impl<'a> $Op<RocArray<$t>> for $operand {
            type Output = Expr<'a, $t>;
            #[inline]
            #[track_caller]
            fn $method(self, other: RocArray<$t>) -> Expr<'a, $t> {
                self.$method(Expr::owning(other))
            }
        }
    };
}

macro_rules! owned_beside {
    ($t:ty, ($Op:ident $method:ident $Assign:ident $assign:ident)) => {
        impl $Op<RocArray<$t>> for $t {
            type Output = Expr<'static, $t>;
            #[inline]
            #[track_caller]
            fn $method(self, other: RocArray<$t>) -> Expr<'static, $t> {
                self.$method(Expr::owning(other))
            }
        }
        owned_beside!(RocArray<$t>, $t, $Assign $assign);
        owned_beside!(ArrayViewMut<'_, $t>, $t, $Assign $assign);
    };
    ($target:ty, $t:ty, $Assign:ident $assign:ident) => {
        impl $Assign<RocArray<$t>> for $target {
            #[inline]
            #[track_caller]
            fn $assign(&mut self, other: RocArray<$t>) {
                self.$assign(&other);
            }
        }
    };
}

macro_rules! on_right {
    ($operand:ty, $t:ty, ($Op:ident $method:ident $($rest:tt)*)) => {
        impl<'a> $Op<$operand> for $t {
            type Output = Expr<'a, $t>;
            #[inline]
            #[track_caller]
            fn $method(self, other: $operand) -> Expr<'a, $t> {
                Operand::<$t>::into_expr(self).$method(other)
            }
        }
    };
}

macro_rules! in_place {
    ($target:ty, $Assign:ident $assign:ident $method:ident [$($bound:tt)*]) => {
        impl<'a, T: $($bound)*, R: Operand<'a, T>> $Assign<R> for $target {
            /// Shorthand for `update`.
            ///
            /// # Panics
            /// Where `update` fails.
            #[track_caller]
            fn $assign(&mut self, other: R) {
                let other = other.into_expr();
                let new = Operand::<T>::into_expr(Old::new(self.raw())).$method(other);
                // SAFETY: only `Old` reaches the elements during the exclusive borrow.
                or_panic(unsafe { new.write_to(self.raw(), crate::fusion::Write::Update) });
            }
        }
    };
}

/// Implements binary operators. Each line ends with the operator's name in the table of operations.
macro_rules! operators {
    ($($Op:ident $method:ident, $Assign:ident $assign:ident, [$($bound:tt)*], $scalars:ident, $form:ident;)*) => {$(
        each_operand!(on_left, T, ($Op $method $form [$($bound)*]));
        each_operand!(owned_on_left, T, ($Op $method [$($bound)*]));
        owned_alone!($Op $method [$($bound)*]);
        $scalars!(($Op $method $Assign $assign));
        in_place!(RocArray<T>, $Assign $assign $method [$($bound)*]);
        in_place!(ArrayViewMut<'_, T>, $Assign $assign $method [$($bound)*]);
    )*};
}

macro_rules! scalars {
    ($args:tt: $($t:ty),*) => {$(
        each_operand!(on_right, $t, $args);
        each_operand!(owned_on_right, $t, $args);
        owned_beside!($t, $args);
    )*};
}
macro_rules! integers {
    ($args:tt) => { scalars!($args: i8, i16, i32, i64, isize, u8, u16, u32, u64, usize); };
}
macro_rules! bitwise {
    ($args:tt) => { integers!($args); scalars!($args: bool); };
}
macro_rules! reals {
    ($args:tt) => { integers!($args); scalars!($args: f16, bf16, f32, f64); };
}
macro_rules! numbers {
    ($args:tt) => { reals!($args); scalars!($args: Complex<f32>, Complex<f64>); };
}

operators! {
    Add add, AddAssign add_assign, [Number], numbers, add;
    Sub sub, SubAssign sub_assign, [Number], numbers, sub;
    Mul mul, MulAssign mul_assign, [Number], numbers, mul;
    Div div, DivAssign div_assign, [Number], numbers, div;
    Rem rem, RemAssign rem_assign, [Number + Ordered], reals, rem;
    BitAnd bitand, BitAndAssign bitand_assign, [Bitwise], bitwise, bit_and;
    BitOr bitor, BitOrAssign bitor_assign, [Bitwise], bitwise, bit_or;
    BitXor bitxor, BitXorAssign bitxor_assign, [Bitwise], bitwise, bit_xor;
    Shl shl, ShlAssign shl_assign, [Integer], integers, wrapping_shl;
    Shr shr, ShrAssign shr_assign, [Integer], integers, wrapping_shr;
}

macro_rules! unary {
    ($operand:ty, $t:ty, ($Op:ident $method:ident $form:ident $bound:ident)) => {
        impl<'a, T: $bound> $Op for $operand {
            type Output = Expr<'a, T>;
            #[inline]
            #[track_caller]
            fn $method(self) -> Expr<'a, T> {
                Expr::apply(forms::$form::<T>(), &[&Operand::<T>::into_expr(self).built])
            }
        }
    };
}

macro_rules! unary_owned {
    ($($Op:ident $method:ident $bound:ident;)*) => {$(
        impl<T: $bound> $Op for RocArray<T> {
            type Output = Expr<'static, T>;
            #[inline]
            #[track_caller]
            fn $method(self) -> Expr<'static, T> {
                Expr::owning(self).$method()
            }
        }
    )*};
}

unary_owned! {
    Neg neg Number;
    Not not Bitwise;
}

each_operand!(unary, T, (Neg neg neg Number));
each_operand!(unary, T, (Not not bit_not Bitwise));
