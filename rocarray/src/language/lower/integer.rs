//! The methods of integers.

use super::method::unknown;
use super::value::Value;
use super::{Flow, Lowering};
use crate::base::element::{Scalar, Type};
use crate::base::operation::{Arithmetic, Family, Guard, Operation};
use crate::ir::{BinOp, Op, Temp};
use crate::language::reason;

impl Lowering {
    /// A method of the integer or `bool` `x`, with the further operands `rest`.
    pub(super) fn integer_method(
        &mut self,
        operation: Operation,
        x: Temp,
        rest: &[Temp],
        result: &Type,
    ) -> Flow {
        let y = rest.first().copied().unwrap_or(x);
        if let Some(guard) = operation.guard() {
            self.check_guard(guard, x, y);
        }
        if let Some((family, arithmetic)) = operation.overflow() {
            return Ok(self.overflow_family(family, arithmetic, x, y));
        }
        let value = match operation {
            Operation::Pow => self.call(Operation::WrappingPow.name(), &[x, y]),
            Operation::CastSigned | Operation::CastUnsigned => self.cast_to(x, result),
            Operation::IsMultipleOf => {
                let zero = self.with(BinOp::Eq, y, 0);
                let divisor = self.unless(zero, y);
                let rest = self.binary(BinOp::Rem, x, divisor);
                let rest = self.select(zero, x, rest);
                self.with(BinOp::Eq, rest, 0)
            }
            _ if operation.integer().is_some() => {
                self.define(result.clone(), Op::Call(operation.name(), [&[x], rest].concat()))
            }
            _ => return unknown(operation.name()),
        };
        Ok(value.into())
    }

    /// Makes a fault of each case in which a method with this guard panics on the host.
    fn check_guard(&mut self, guard: Guard, x: Temp, y: Temp) {
        match guard {
            Guard::Abs => self.check_fits(Arithmetic::Abs, x, y, reason::NEGATE_OVERFLOW),
            Guard::Pow => self.check_fits(Arithmetic::Pow, x, y, reason::MULTIPLY_OVERFLOW),
            Guard::NextPowerOfTwo => {
                self.check_fits(Arithmetic::NextPowerOfTwo, x, y, reason::ADD_OVERFLOW);
            }
            Guard::NextMultiple => {
                self.check_division(BinOp::Rem, x, y);
                if self.overflow_checks {
                    let multiple = self.call(Operation::NextMultipleOf.name(), &[x, y]);
                    let overflows = self.binary(BinOp::Lt, multiple, x);
                    self.fail_if(overflows, reason::ADD_OVERFLOW);
                }
            }
            Guard::Quotient => self.check_division(BinOp::Div, x, y),
            Guard::Remainder => self.check_division(BinOp::Rem, x, y),
            Guard::TotalQuotient => self.check_divisor(BinOp::Div, y),
            Guard::TotalRemainder => self.check_divisor(BinOp::Rem, y),
            Guard::SquareRoot => {
                let negative = self.with(BinOp::Lt, x, 0);
                self.fail_if(negative, reason::SQUARE_ROOT);
            }
            Guard::Logarithm => {
                let outside = self.with(BinOp::Le, x, 0);
                self.fail_if(outside, reason::LOGARITHM);
            }
            // Floats share this check, so `Lowering::clamp` makes it.
            Guard::Clamp => {}
        }
    }

    /// Under `overflow_checks`, makes it a fault that the arithmetic overflows.
    fn check_fits(&mut self, arithmetic: Arithmetic, x: Temp, y: Temp, reason: &'static str) {
        if self.overflow_checks {
            let (_, overflows) = self.overflowing(arithmetic, x, y);
            self.fail_if(overflows, reason);
        }
    }

    /// `x`, or 1 where `bad` holds.
    fn unless(&mut self, bad: Temp, x: Temp) -> Temp {
        let one = self.integer(x, 1);
        self.select(bad, one, x)
    }

    /// A method such as `checked_add`.
    fn overflow_family(
        &mut self,
        family: Family,
        arithmetic: Arithmetic,
        x: Temp,
        y: Temp,
    ) -> Value {
        let (wrapped, overflows) = self.overflowing(arithmetic, x, y);
        match family {
            Family::Wrapping => wrapped.into(),
            Family::Overflowing => self.tuple(vec![wrapped.into(), overflows.into()]),
            Family::Checked => {
                let fits = self.not(overflows);
                self.option(fits, wrapped.into())
            }
            Family::Saturating => {
                let downwards = match arithmetic {
                    Arithmetic::AddSigned => self.with(BinOp::Lt, y, 0),
                    Arithmetic::Pow => {
                        let (negative, odd) =
                            (self.with(BinOp::Lt, x, 0), self.with(BinOp::BitAnd, y, 1));
                        let odd = self.with(BinOp::Eq, odd, 1);
                        self.binary(BinOp::BitAnd, negative, odd)
                    }
                    _ => self.truth(false),
                };
                let width = self.width(x);
                let [least, greatest] =
                    [width.least(), width.greatest() as i128].map(|end| self.integer(x, end));
                let limit = self.select(downwards, least, greatest);
                self.select(overflows, limit, wrapped).into()
            }
        }
    }

    /// The wrapped result of a method, and whether its `checked_` form gives `None`.
    fn overflowing(&mut self, arithmetic: Arithmetic, x: Temp, y: Temp) -> (Temp, Temp) {
        use Arithmetic as A;
        let ty = self.program.ty(x).clone();
        match arithmetic {
            A::Add => (self.binary(BinOp::Add, x, y), self.predicate("add_overflows", &[x, y])),
            A::Sub if !self.width(x).is_signed => {
                (self.binary(BinOp::Sub, x, y), self.binary(BinOp::Lt, x, y))
            }
            A::Sub => (self.binary(BinOp::Sub, x, y), self.predicate("sub_overflows", &[x, y])),
            A::Mul => (self.binary(BinOp::Mul, x, y), self.predicate("mul_overflows", &[x, y])),
            A::Pow => {
                let power = self.call(Operation::WrappingPow.name(), &[x, y]);
                (power, self.predicate("pow_overflows", &[x, y]))
            }
            A::Shl => (self.binary(BinOp::Shl, x, y), self.shift_overflows(x, y)),
            A::Shr => (self.binary(BinOp::Shr, x, y), self.shift_overflows(x, y)),
            A::Abs => {
                let magnitude = self.call(Operation::WrappingAbs.name(), &[x]);
                (magnitude, self.with(BinOp::Eq, x, self.width(x).least()))
            }
            A::Neg => {
                let zero = self.integer(x, 0);
                self.overflowing(A::Sub, zero, x)
            }
            A::AddSigned => {
                // The prover can follow a sum of signed numbers, which does not wrap at zero.
                let signed = self.cast_to(x, &self.program.ty(y).clone());
                let sum = self.binary(BinOp::Add, signed, y);
                let (sum, negative) = (self.cast_to(sum, &ty), self.with(BinOp::Lt, y, 0));
                let carries = self.binary(BinOp::Lt, sum, x);
                (sum, self.binary(BinOp::Ne, carries, negative))
            }
            A::Div | A::Rem | A::DivEuclid | A::RemEuclid => {
                let (zero, overflows) = (self.with(BinOp::Eq, y, 0), self.division_overflows(x, y));
                let fails = self.binary(BinOp::BitOr, zero, overflows);
                let y = self.unless(fails, y);
                let result = match arithmetic {
                    A::Div => self.binary(BinOp::Div, x, y),
                    A::Rem => self.binary(BinOp::Rem, x, y),
                    A::DivEuclid => self.call(Operation::DivEuclid.name(), &[x, y]),
                    _ => self.call(Operation::RemEuclid.name(), &[x, y]),
                };
                (result, fails)
            }
            A::Ilog2 | A::Ilog10 => {
                let log = if arithmetic == A::Ilog2 { Operation::Ilog2 } else { Operation::Ilog10 };
                let fails = self.with(BinOp::Le, x, 0);
                let x = self.unless(fails, x);
                (self.define(Type::Scalar(Scalar::U32), Op::Call(log.name(), vec![x])), fails)
            }
            A::NextPowerOfTwo => {
                let power = self.call(Operation::NextPowerOfTwo.name(), &[x]);
                (power, self.with(BinOp::Eq, power, 0))
            }
        }
    }
}
