//! Methods of numbers that would panic: each case is caught before the method runs.

use std::cmp::Ordering;

use super::context::{Cx, Outcome};
use crate::base::element::{DeviceValue, Leaves, Scalar, Width};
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
    fn judge(self, ty: Width, a: i128, b: Option<i128>) -> Verdict {
        let (low, is_negative) = (ty.least(), ty.is_signed && a < 0);
        // The exact result, if it is not negative and a `u128` holds it, and its low bits.
        let within = |exact: Option<u128>, bits: u128, why| match exact {
            Some(exact) if exact <= ty.greatest() => Verdict::Safe,
            _ => Verdict::Overflow(bits as i128, why),
        };
        match (self, b) {
            (Self::Abs, _) if is_negative && a == low => {
                Verdict::Overflow(a, reason::NEGATE_OVERFLOW)
            }
            (Self::NextPowerOfTwo, _) => {
                within((a as u128).checked_next_power_of_two(), 0, reason::ADD_OVERFLOW)
            }
            (Self::SquareRoot, _) if is_negative => Verdict::Fault(reason::SQUARE_ROOT),
            (Self::Logarithm, _) if is_negative || a == 0 => Verdict::Fault(reason::LOGARITHM),
            (Self::Quotient | Self::TotalQuotient, Some(0)) => {
                Verdict::Fault(reason::DIVIDE_BY_ZERO)
            }
            (Self::Remainder | Self::TotalRemainder | Self::NextMultiple, Some(0)) => {
                Verdict::Fault(reason::REMAINDER_BY_ZERO)
            }
            (Self::Quotient, Some(-1)) if is_negative && a == low => {
                Verdict::Fault(reason::DIVIDE_OVERFLOW)
            }
            (Self::Remainder, Some(-1)) if is_negative && a == low => {
                Verdict::Fault(reason::REMAINDER_OVERFLOW)
            }
            (Self::NextMultiple, Some(b)) if b as u128 > ty.greatest() - a as u128 => {
                let (count, b) = ((a as u128).div_ceil(b as u128), b as u128);
                within(count.checked_mul(b), count.wrapping_mul(b), reason::ADD_OVERFLOW)
            }
            (Self::Pow, Some(b)) => {
                let magnitude = if is_negative { a.unsigned_abs() } else { a as u128 };
                // A negative power may be larger by one.
                let exact = magnitude.checked_pow(b as u32);
                let exact = exact.map(|power| power - u128::from(is_negative && b % 2 == 1));
                within(exact, a.wrapping_pow(b as u32) as u128, reason::MULTIPLY_OVERFLOW)
            }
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
