//! Methods of numbers that would panic: each case is caught before the method runs.

use std::cmp::Ordering;

use super::context::{Cx, Outcome};
use super::ops::least;
use crate::base::element::{DeviceValue, Leaves, Scalar};
pub use crate::base::operation::Guard;
use crate::language::Operand;
use crate::language::reason;

enum Verdict {
    Safe,
    /// The result is the low bits of this number.
    Overflow(i128, &'static str),
    Fault(&'static str),
}

/// The arguments of a guarded method.
pub trait Operands {
    /// The only argument, if it is an integer.
    #[inline]
    fn integer(&self) -> Option<i128> {
        None
    }

    /// If these are bounds in the wrong order, the reason that `clamp` gives.
    #[inline]
    fn disorder(&self) -> Option<String> {
        None
    }
}

impl Operands for () {}

impl<A: Leaves> Operands for (A,) {
    #[inline]
    fn integer(&self) -> Option<i128> {
        A::__INTEGER.map(|_| A::__integer(&self.0))
    }
}

impl<A: DeviceValue + PartialOrd> Operands for (A, A) {
    #[inline]
    fn disorder(&self) -> Option<String> {
        let (min, max) = *self;
        let float = A::SCALAR.is_some_and(Scalar::is_float);
        matches!(min.partial_cmp(&max), None | Some(Ordering::Greater))
            .then(move || reason::clamp(&Operand::new(&min), &Operand::new(&max), float))
    }
}

impl Guard {
    #[inline(always)]
    fn judge(self, ty: Scalar, a: i128, b: Option<i128>) -> Verdict {
        let low = if ty.is_signed() { least(ty) } else { 0 };
        let range = low..low + (1 << (8 * ty.size()));
        let within = |value, why| {
            if range.contains(&value) { Verdict::Safe } else { Verdict::Overflow(value, why) }
        };
        match (self, b) {
            (Self::Abs, _) => within(a.abs(), reason::NEGATE_OVERFLOW),
            (Self::NextPowerOfTwo, _) => {
                within((a as u128).next_power_of_two() as i128, reason::ADD_OVERFLOW)
            }
            (Self::SquareRoot, _) if a < 0 => Verdict::Fault(reason::SQUARE_ROOT),
            (Self::Logarithm, _) if a <= 0 => Verdict::Fault(reason::LOGARITHM),
            (Self::Quotient | Self::TotalQuotient, Some(0)) => {
                Verdict::Fault(reason::DIVIDE_BY_ZERO)
            }
            (Self::Remainder | Self::TotalRemainder | Self::NextMultiple, Some(0)) => {
                Verdict::Fault(reason::REMAINDER_BY_ZERO)
            }
            (Self::Quotient, Some(-1)) if a == low => Verdict::Fault(reason::DIVIDE_OVERFLOW),
            (Self::Remainder, Some(-1)) if a == low => Verdict::Fault(reason::REMAINDER_OVERFLOW),
            (Self::NextMultiple, Some(b)) if !range.contains(&(a + b)) => {
                within((a + b - 1) / b * b, reason::ADD_OVERFLOW)
            }
            (Self::Pow, Some(b)) => match a.checked_pow(b as u32) {
                Some(power) => within(power, reason::MULTIPLY_OVERFLOW),
                None => Verdict::Overflow(a.wrapping_pow(b as u32), reason::MULTIPLY_OVERFLOW),
            },
            _ => Verdict::Safe,
        }
    }
}

/// `native(receiver, arguments)`, unless that would panic.
#[inline]
pub fn guarded<T: Leaves, A: Operands, R: Leaves>(
    guard: Guard,
    receiver: T,
    arguments: A,
    native: impl FnOnce(T, A) -> R,
    cx: impl Cx,
) -> Outcome<R> {
    if guard == Guard::Clamp
        && let Some(reason) = arguments.disorder()
    {
        return Err(cx.item().fault(false, &|| reason.clone()));
    }
    if let Some(ty) = T::__INTEGER {
        match guard.judge(ty, T::__integer(&receiver), arguments.integer()) {
            Verdict::Safe => {}
            Verdict::Overflow(bits, _) if !cx.checks_overflow() => {
                if let Some(result) = R::__wrap(bits) {
                    return Ok(result);
                }
            }
            Verdict::Overflow(_, why) | Verdict::Fault(why) => {
                return Err(cx.item().fault_with(why));
            }
        }
    }
    Ok(native(receiver, arguments))
}
