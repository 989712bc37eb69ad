//! The operators of `std::ops`, on arrays, views and expressions, with scalars on either side.

use super::{Expr, Old, Operand};
use crate::array::cpu::forms;
use crate::array::numeric::{Bitwise, Integer, Number, Ordered};
use crate::array::owned::or_panic;
use crate::array::{ArrayView, ArrayViewMut, RocArray};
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
        $then!(Expr<'a, $t>, $t, $args);
        $then!(&Expr<'a, $t>, $t, $args);
    };
}

macro_rules! on_left {
    ($operand:ty, $t:ty, ($Op:ident $method:ident $form:ident [$($bound:tt)*])) => {
        impl<'a, T: $($bound)*, R: Operand<'a, T>> $Op<R> for $operand {
            type Output = Expr<'a, T>;
            #[inline]
            fn $method(self, other: R) -> Expr<'a, T> {
                Operand::<T>::into_expr(self).combined(forms::$form::<T>(), other.into_expr())
            }
        }
    };
}

macro_rules! on_right {
    ($operand:ty, $t:ty, ($Op:ident $method:ident)) => {
        impl<'a> $Op<$operand> for $t {
            type Output = Expr<'a, $t>;
            #[inline]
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
                or_panic(self.update(|old| old.$method(other)));
            }
        }
    };
}

/// Implements binary operators. Each line ends with the operator's name in the table of operations.
macro_rules! operators {
    ($($Op:ident $method:ident, $Assign:ident $assign:ident, [$($bound:tt)*], $scalars:ident, $form:ident;)*) => {$(
        each_operand!(on_left, T, ($Op $method $form [$($bound)*]));
        $scalars!(($Op $method));
        in_place!(RocArray<T>, $Assign $assign $method [$($bound)*]);
        in_place!(ArrayViewMut<'_, T>, $Assign $assign $method [$($bound)*]);
    )*};
}

macro_rules! scalars {
    ($args:tt: $($t:ty),*) => { $(each_operand!(on_right, $t, $args);)* };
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
            fn $method(self) -> Expr<'a, T> {
                Expr::apply(forms::$form::<T>(), &[&Operand::<T>::into_expr(self).graph])
            }
        }
    };
}

each_operand!(unary, T, (Neg neg neg Number));
each_operand!(unary, T, (Not not bit_not Bitwise));
