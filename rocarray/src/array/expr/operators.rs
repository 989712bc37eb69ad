//! The operators of `std::ops`, on arrays, views and expressions, with scalars on either side.

use super::op::{Op, Ty};
use super::{Expr, Old, Operand};
use crate::array::cpu::complex;
use crate::array::cpu::loops::{divide, elementwise};
use crate::array::numeric::{Bitwise, Integer, Number, Ordered, cast};
use crate::array::owned::or_panic;
use crate::array::{ArrayView, ArrayViewMut, RocArray};
use crate::base::element::Scalar;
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
    ($operand:ty, $t:ty, ($Op:ident $method:ident [$($bound:tt)*])) => {
        impl<'a, T: $($bound)*, R: Operand<'a, T>> $Op<R> for $operand {
            type Output = Expr<'a, T>;
            #[inline]
            fn $method(self, other: R) -> Expr<'a, T> {
                Operand::<T>::into_expr(self).combined($method::<T>(), other.into_expr())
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

macro_rules! operators {
    ($($Op:ident $method:ident, $Assign:ident $assign:ident, [$($bound:tt)*], $scalars:ident, $op:expr;)*) => {$(
        fn $method<T: $($bound)*>() -> Op {
            $op
        }
        each_operand!(on_left, T, ($Op $method [$($bound)*]));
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

/// A shift count, masked to the width of `T`.
#[inline(always)]
fn count<T: Integer>(count: T) -> u64 {
    cast::<T, u64>(count) % (8 * size_of::<T>() as u64)
}

#[inline(always)]
fn shift_right<T: Integer>(x: T, by: T) -> T {
    match T::SCALAR.is_some_and(|scalar| scalar.is_signed()) {
        true => cast(cast::<T, i64>(x) >> count(by)),
        false => cast(cast::<T, u64>(x) >> count(by)),
    }
}

operators! {
    Add add, AddAssign add_assign, [Number], numbers,
        elementwise!("add", |x: T, y: T| -> T { T::plus(x, y) });
    Sub sub, SubAssign sub_assign, [Number], numbers,
        elementwise!("sub", |x: T, y: T| -> T { T::minus(x, y) });
    Mul mul, MulAssign mul_assign, [Number], numbers,
        elementwise!("mul", |x: T, y: T| -> T { T::times(x, y) });
    Div div, DivAssign div_assign, [Number], numbers,
        Op::built_in("div", match Ty::of::<T>() {
            Ty::Complex(Scalar::F32) => complex::divide::<f32>,
            Ty::Complex(_) => complex::divide::<f64>,
            _ => divide::<T, false>,
        });
    Rem rem, RemAssign rem_assign, [Number + Ordered], reals,
        Op::built_in("rem", divide::<T, true>);
    BitAnd bitand, BitAndAssign bitand_assign, [Bitwise], bitwise,
        elementwise!("bit_and", |x: T, y: T| -> T { x & y });
    BitOr bitor, BitOrAssign bitor_assign, [Bitwise], bitwise,
        elementwise!("bit_or", |x: T, y: T| -> T { x | y });
    BitXor bitxor, BitXorAssign bitxor_assign, [Bitwise], bitwise,
        elementwise!("bit_xor", |x: T, y: T| -> T { x ^ y });
    Shl shl, ShlAssign shl_assign, [Integer], integers,
        elementwise!("wrapping_shl", |x: T, y: T| -> T { cast(cast::<T, u64>(x) << count(y)) });
    Shr shr, ShrAssign shr_assign, [Integer], integers,
        elementwise!("wrapping_shr", |x: T, y: T| -> T { shift_right(x, y) });
}

macro_rules! unary {
    ($operand:ty, $t:ty, ($Op:ident $method:ident $bound:ident)) => {
        impl<'a, T: $bound> $Op for $operand {
            type Output = Expr<'a, T>;
            #[inline]
            fn $method(self) -> Expr<'a, T> {
                Expr::apply($method::<T>(), &[&Operand::<T>::into_expr(self).graph])
            }
        }
    };
}

fn neg<T: Number>() -> Op {
    elementwise!("neg", |x: T| -> T { T::negated(x) })
}

fn not<T: Bitwise>() -> Op {
    elementwise!("bit_not", |x: T| -> T { !x })
}

each_operand!(unary, T, (Neg neg Number));
each_operand!(unary, T, (Not not Bitwise));
