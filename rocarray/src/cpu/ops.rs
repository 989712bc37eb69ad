//! Operators. On integers they wrap or fault, and on a user's struct they run its twin.
#![allow(missing_docs, reason = "each function is the operator of its name")]

use std::marker::PhantomData;
use std::ops;

use half::{bf16, f16};
use num_complex::Complex;

use super::context::{Cx, Outcome};
use super::mem::{Mem, touch};
use super::nan::{check, number, referred};
use super::operators::try_run;
use crate::base::element::{Kind, Leaves, Operators, Width};
use crate::language::reason;

/// What an operator gives for two integers, the left one of the given type.
enum Exact {
    /// This, which overflows for the given reason if the type cannot hold it.
    Value(i128, &'static str),
    /// The low bits of this. It overflowed if there is a reason.
    Bits(i128, Option<&'static str>),
    Fault(&'static str),
}

/// Defines an operator whose exact result an `i128` holds, unless the operands have 128 bits too.
macro_rules! exact {
    ($($name:ident $overflowing:ident $reason:ident,)*) => {$(
        #[inline(always)]
        fn $name(ty: Width, a: i128, b: i128) -> Exact {
            if !ty.is_wide() {
                return Exact::Value(a.$overflowing(b).0, reason::$reason);
            }
            let ((bits, signed), (_, unsigned)) = (a.$overflowing(b), (a as u128).$overflowing(b as u128));
            Exact::Bits(bits, if ty.is_signed { signed } else { unsigned }.then_some(reason::$reason))
        }
    )*};
}

exact! {
    sum overflowing_add ADD_OVERFLOW,
    difference overflowing_sub SUBTRACT_OVERFLOW,
    product overflowing_mul MULTIPLY_OVERFLOW,
}

#[inline(always)]
fn divide(ty: Width, a: i128, b: i128, remainder: bool) -> Exact {
    let (zero, overflow) = if remainder {
        (reason::REMAINDER_BY_ZERO, reason::REMAINDER_OVERFLOW)
    } else {
        (reason::DIVIDE_BY_ZERO, reason::DIVIDE_OVERFLOW)
    };
    let value = match (ty.is_signed, remainder) {
        _ if b == 0 => return Exact::Fault(zero),
        (true, _) if b == -1 && a == ty.least() => return Exact::Fault(overflow),
        (true, false) if ty.is_wide() => a / b,
        (true, true) if ty.is_wide() => a % b,
        (false, false) if ty.is_wide() => (a as u128 / b as u128) as i128,
        (false, true) if ty.is_wide() => (a as u128 % b as u128) as i128,
        (true, false) => (a as i64).wrapping_div(b as i64).into(),
        (true, true) => (a as i64).wrapping_rem(b as i64).into(),
        (false, false) => (a as u64 / b as u64).into(),
        (false, true) => (a as u64 % b as u64).into(),
    };
    Exact::Bits(value, None)
}

#[inline(always)]
fn shift(ty: Width, a: i128, b: i128, left: bool) -> Exact {
    let count = b as u32 & (ty.bits - 1);
    let (value, overflow) = match (left, ty.is_signed) {
        (true, _) if ty.is_wide() => (a << count, reason::SHIFT_LEFT_OVERFLOW),
        (false, true) if ty.is_wide() => (a >> count, reason::SHIFT_RIGHT_OVERFLOW),
        (false, false) if ty.is_wide() => {
            ((a as u128 >> count) as i128, reason::SHIFT_RIGHT_OVERFLOW)
        }
        (true, _) => (((a as u64) << count).into(), reason::SHIFT_LEFT_OVERFLOW),
        (false, true) => ((a as i64 >> count).into(), reason::SHIFT_RIGHT_OVERFLOW),
        (false, false) => ((a as u64 >> count).into(), reason::SHIFT_RIGHT_OVERFLOW),
    };
    Exact::Bits(value, if b == i128::from(count) { None } else { Some(overflow) })
}

/// The integer `R` for an exact result.
#[inline]
fn narrow<R: Leaves>(exact: Exact, cx: impl Cx) -> Outcome<R> {
    let bits = match exact {
        Exact::Value(bits, _) | Exact::Bits(bits, _) => bits,
        Exact::Fault(why) => return Err(cx.item().fault_with(why)),
    };
    let Some(result) = R::__wrap(bits) else { unreachable!("operators on integers give integers") };
    if cx.checks_overflow() {
        match exact {
            Exact::Value(_, why) if R::__integer(&result) != bits => {
                return Err(cx.item().fault_with(why));
            }
            Exact::Bits(_, Some(why)) => return Err(cx.item().fault_with(why)),
            _ => {}
        }
    }
    Ok(result)
}

/// The type of `A`, if both it and `B` are integers.
const fn integers<A: Leaves, B: Leaves>() -> Option<Width> {
    if B::__INTEGER.is_some() { A::__INTEGER } else { None }
}

/// One step of an integer's `sum` or `product`.
#[inline]
pub(super) fn accumulate<T: Leaves>(
    total: T,
    number: T,
    multiplies: bool,
    cx: impl Cx,
) -> Outcome<T> {
    let (a, b) = (T::__integer(&total), T::__integer(&number));
    let Some(ty) = T::__INTEGER else { unreachable!("only integers come here") };
    narrow(if multiplies { product(ty, a, b) } else { sum(ty, a, b) }, cx)
}

/// Runs an operator on numbers, or the user's `impl` from the tables of its operands.
#[derive(Clone, Copy)]
pub struct Usual;

/// Returns `$result` of the outcome of the user's operator for these operands, if there is one.
macro_rules! prefer_users {
    ($kind:ident, $left:ty, $right:ty, $a:expr, $b:expr, $cx:ident => |$value:pat_param| $result:expr) => {
        if const { Operators::have(&[<$left>::__OPERATORS, <$right>::__OPERATORS], Kind::$kind) }
            && let Some(outcome) =
                try_run::<{ Kind::$kind as usize }, $left, $right, _, _, _>(&$a, &$b, $cx)
        {
            return outcome.map(|$value| $result);
        }
    };
}

macro_rules! operators {
    ($(
        $op:ident $name:ident, $assign_op:ident $assign:ident $(=> |$ty:pat_param, $a:ident, $b:ident| $exact:expr)?;
    )*) => {
        #[allow(clippy::should_implement_trait, reason = "these take a work-item")]
        impl Usual {$(
            #[inline]
            pub fn $name<A, B>(self, a: A, b: B, cx: impl Cx) -> Outcome<A::Output>
            where
                A: Leaves + ops::$op<B, Output: Leaves>,
                B: Leaves,
            {
                if cx.is_checked() {
                    touch(&a, cx);
                    touch(&b, cx);
                }
                $(if let Some($ty) = const { integers::<A, B>() } {
                    let ($a, $b) = (A::__integer(&a), B::__integer(&b));
                    return narrow($exact, cx);
                })?
                prefer_users!($op, A, B, a, b, cx => |result| result);
                if cx.checks_nan() {
                    let (operands, result) = ([referred(&a), referred(&b)], ops::$op::$name(a, b));
                    return check(stringify!($name), number(&result), &operands, cx.item()).map(|()| result);
                }
                Ok(ops::$op::$name(a, b))
            }

            #[inline]
            pub fn $assign<A, B>(self, mut a: A, b: B, cx: impl Cx) -> Outcome<A>
            where
                A: Leaves + ops::$assign_op<B>,
                B: Leaves,
            {
                touch(&b, cx);
                $(if let Some($ty) = const { integers::<A, B>() } {
                    let ($a, $b) = (A::__integer(&a), B::__integer(&b));
                    return narrow($exact, cx);
                })?
                prefer_users!($assign_op, A, B, Mem::from_mut(&mut a), b, cx => |()| a);
                if cx.checks_nan() {
                    let operands = [referred(&a), referred(&b)];
                    ops::$assign_op::$assign(&mut a, b);
                    return check(stringify!($name), number(&a), &operands, cx.item()).map(|()| a);
                }
                ops::$assign_op::$assign(&mut a, b);
                Ok(a)
            }
        )*}
    };
}

operators! {
    Add add, AddAssign add_assign => |ty, a, b| sum(ty, a, b);
    Sub sub, SubAssign sub_assign => |ty, a, b| difference(ty, a, b);
    Mul mul, MulAssign mul_assign => |ty, a, b| product(ty, a, b);
    Div div, DivAssign div_assign => |ty, a, b| divide(ty, a, b, false);
    Rem rem, RemAssign rem_assign => |ty, a, b| divide(ty, a, b, true);
    Shl shl, ShlAssign shl_assign => |ty, a, b| shift(ty, a, b, true);
    Shr shr, ShrAssign shr_assign => |ty, a, b| shift(ty, a, b, false);
    BitAnd bitand, BitAndAssign bitand_assign;
    BitOr bitor, BitOrAssign bitor_assign;
    BitXor bitxor, BitXorAssign bitxor_assign;
}

#[allow(clippy::should_implement_trait, reason = "these take a work-item")]
impl Usual {
    /// The operands of the native operator in a dead branch.
    pub fn stand_ins<A, B>(self, a: A, b: B) -> (A, B) {
        (a, b)
    }

    #[inline]
    pub fn neg<A: Leaves + ops::Neg<Output: Leaves>>(
        self,
        a: A,
        cx: impl Cx,
    ) -> Outcome<A::Output> {
        touch(&a, cx);
        if let Some(ty) = A::__INTEGER {
            let a = A::__integer(&a);
            let overflow = (a == ty.least()).then_some(reason::NEGATE_OVERFLOW);
            return narrow(Exact::Bits(a.wrapping_neg(), overflow), cx);
        }
        prefer_users!(Neg, A, (), a, (), cx => |result| result);
        Ok(-a)
    }

    #[inline]
    pub fn not<A: Leaves + ops::Not<Output: Leaves>>(
        self,
        a: A,
        cx: impl Cx,
    ) -> Outcome<A::Output> {
        touch(&a, cx);
        prefer_users!(Not, A, (), a, (), cx => |result| result);
        Ok(!a)
    }
}

/// Whether a compound assignment evaluates its place first: `K` is `()` if so, and `bool` if not.
pub struct Order<K>(PhantomData<K>);

impl<K> Order<K> {
    pub const NEW: Self = Self(PhantomData);

    #[inline(always)]
    pub fn place_first(&self) -> bool {
        size_of::<K>() == 0
    }

    pub fn see(&self, _: K) {}
}

// Rust defines its operators on references to numbers too, and handles stand for those.
macro_rules! on_handles {
    ($($op:ident $name:ident $(, Output = $same:ident)? -> $output:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: Leaves + ops::$op<B $(, Output = $same)?>, A, B> ops::$op<B> for &Mem<T, A> {
            type Output = $output;

            #[inline]
            fn $name(self, other: B) -> $output {
                Mem::snapshot(self).$name(other)
            }
        }
    )*};
}

on_handles! {
    Add add -> T::Output;
    Sub sub -> T::Output;
    Mul mul -> T::Output;
    Div div -> T::Output;
    Rem rem -> T::Output;
    BitAnd bitand -> T::Output;
    BitOr bitor -> T::Output;
    BitXor bitxor -> T::Output;
    // A shift has its type before its count has one.
    Shl shl, Output = T -> T;
    Shr shr, Output = T -> T;
}

macro_rules! with_handles {
    ($ops:tt: $($t:ty),*) => {$(with_handles!(@one $t, $ops);)*};
    (@one $t:ty, [$($op:ident $name:ident $assign_op:ident $assign:ident),*]) => {$(
        #[diagnostic::do_not_recommend]
        impl<A> ops::$op<&Mem<$t, A>> for $t {
            type Output = $t;

            #[inline]
            fn $name(self, other: &Mem<$t, A>) -> $t {
                ops::$op::$name(self, Mem::snapshot(other))
            }
        }

        #[diagnostic::do_not_recommend]
        impl<A> ops::$assign_op<&Mem<$t, A>> for $t {
            #[inline]
            fn $assign(&mut self, other: &Mem<$t, A>) {
                ops::$assign_op::$assign(self, Mem::snapshot(other));
            }
        }
    )*};
}

with_handles! {
    [Add add AddAssign add_assign, Sub sub SubAssign sub_assign, Mul mul MulAssign mul_assign,
        Div div DivAssign div_assign, Rem rem RemAssign rem_assign]:
    i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize, f16, bf16, f32, f64, Complex<f32>, Complex<f64>
}

with_handles! {
    [BitAnd bitand BitAndAssign bitand_assign, BitOr bitor BitOrAssign bitor_assign,
        BitXor bitxor BitXorAssign bitxor_assign]:
    bool, i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize
}

with_handles! {
    [Shl shl ShlAssign shl_assign, Shr shr ShrAssign shr_assign]:
    i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize
}

macro_rules! unary_on_handles {
    ($($op:ident $name:ident)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: Leaves + ops::$op, A> ops::$op for &Mem<T, A> {
            type Output = T::Output;

            #[inline]
            fn $name(self) -> T::Output {
                Mem::snapshot(self).$name()
            }
        }
    )*};
}

unary_on_handles!(Neg neg Not not);
