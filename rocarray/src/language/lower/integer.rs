//! The methods of integers.

use super::float::among;
use super::method::unknown;
use super::{Flow, Lowering};
use crate::base::element::{Scalar, Type};
use crate::ir::{BinOp, Op, Temp};
use crate::language::reason;

/// Methods that cannot fail, and that the prelude has under their own names.
const TOTAL: &str = "min max abs signum abs_diff unsigned_abs midpoint saturating_add saturating_sub \
    saturating_mul count_ones count_zeros leading_zeros trailing_zeros leading_ones trailing_ones \
    rotate_left rotate_right swap_bytes reverse_bits is_power_of_two next_power_of_two is_positive is_negative";

/// What a method says if its result overflows under `overflow_checks`.
fn overflow_reason(name: &str) -> Option<&'static str> {
    match name {
        "abs" => Some(reason::NEGATE_OVERFLOW),
        "pow" => Some(reason::MULTIPLY_OVERFLOW),
        "next_power_of_two" | "next_multiple_of" => Some(reason::ADD_OVERFLOW),
        _ => None,
    }
}

impl Lowering {
    pub(super) fn integer_method(
        &mut self,
        name: &'static str,
        x: Temp,
        rest: &[Temp],
        result: &Type,
    ) -> Flow {
        let y = rest.first().copied().unwrap_or(x);
        if let Some((family @ ("wrapping" | "checked" | "overflowing" | "saturating"), base)) =
            name.split_once('_')
            && !among(TOTAL, name)
        {
            return self.overflow_family(family, base, x, y);
        }
        if self.overflow_checks
            && let Some(reason) = overflow_reason(name)
        {
            let overflows = if name == "next_multiple_of" {
                self.check_division(BinOp::Rem, x, y);
                let multiple = self.call(name, &[x, y]);
                self.binary(BinOp::Lt, multiple, x)
            } else {
                self.overflowing(name, x, y)?.1
            };
            self.fail_if(overflows, reason);
        }
        match name {
            "pow" => return Ok(self.call("wrapping_pow", &[x, y]).into()),
            "cast_signed" | "cast_unsigned" => {
                return Ok(self.define(result.clone(), Op::Cast(x)).into());
            }
            "is_multiple_of" => {
                let zero = self.with(BinOp::Eq, y, 0);
                let divisor = self.unless(zero, y);
                let rest = self.binary(BinOp::Rem, x, divisor);
                let rest = self.select(zero, x, rest);
                return Ok(self.with(BinOp::Eq, rest, 0).into());
            }
            "div_euclid" | "div_ceil" => self.check_division(BinOp::Div, x, y),
            "rem_euclid" | "next_multiple_of" => self.check_division(BinOp::Rem, x, y),
            "ilog2" | "ilog10" | "isqrt" => {
                let (op, reason) = if name == "isqrt" {
                    (BinOp::Lt, reason::SQUARE_ROOT)
                } else {
                    (BinOp::Le, reason::LOGARITHM)
                };
                let outside = self.with(op, x, 0);
                self.fail_if(outside, reason);
            }
            _ if among(TOTAL, name) => {}
            _ => return unknown(name),
        }
        Ok(self.define(result.clone(), Op::Call(name, [&[x], rest].concat())).into())
    }

    /// `x`, or 1 where `bad` holds.
    fn unless(&mut self, bad: Temp, x: Temp) -> Temp {
        let one = self.integer(x, 1);
        self.select(bad, one, x)
    }

    fn overflow_family(&mut self, family: &str, base: &'static str, x: Temp, y: Temp) -> Flow {
        let divides = base.starts_with("div") || base.starts_with("rem");
        if divides && family != "checked" {
            self.check_divisor(if base.starts_with("div") { BinOp::Div } else { BinOp::Rem }, y);
        }
        let (wrapped, overflows) = self.overflowing(base, x, y)?;
        Ok(match family {
            "wrapping" => wrapped.into(),
            "overflowing" => self.tuple(vec![wrapped.into(), overflows.into()]),
            "checked" => {
                let fits = self.not(overflows);
                self.option(fits, wrapped.into())
            }
            _ => {
                let downwards = match base {
                    "add_signed" => self.with(BinOp::Lt, y, 0),
                    "pow" => {
                        let (negative, odd) =
                            (self.with(BinOp::Lt, x, 0), self.with(BinOp::BitAnd, y, 1));
                        let odd = self.with(BinOp::Eq, odd, 1);
                        self.binary(BinOp::BitAnd, negative, odd)
                    }
                    _ => self.truth(false),
                };
                let scalar = self.scalar(x);
                let [least, greatest] =
                    [scalar.least(), scalar.greatest()].map(|end| self.integer(x, end));
                let limit = self.select(downwards, least, greatest);
                self.select(overflows, limit, wrapped).into()
            }
        })
    }

    /// The wrapped result of a method, and whether its `checked_` form gives `None`.
    fn overflowing(&mut self, base: &'static str, x: Temp, y: Temp) -> Flow<(Temp, Temp)> {
        let scalar = self.scalar(x);
        Ok(match base {
            "add" => (self.binary(BinOp::Add, x, y), self.predicate("add_overflows", &[x, y])),
            "sub" => (self.binary(BinOp::Sub, x, y), self.predicate("sub_overflows", &[x, y])),
            "mul" => (self.binary(BinOp::Mul, x, y), self.predicate("mul_overflows", &[x, y])),
            "pow" => (self.call("wrapping_pow", &[x, y]), self.predicate("pow_overflows", &[x, y])),
            "shl" => (self.binary(BinOp::Shl, x, y), self.shift_overflows(x, y)),
            "shr" => (self.binary(BinOp::Shr, x, y), self.shift_overflows(x, y)),
            "abs" => (self.call("wrapping_abs", &[x]), self.with(BinOp::Eq, x, scalar.least())),
            "neg" => {
                let zero = self.integer(x, 0);
                self.overflowing("sub", zero, x)?
            }
            "add_signed" => {
                let (addend, negative) = (self.cast(y, scalar), self.with(BinOp::Lt, y, 0));
                let (sum, carries) = self.overflowing("add", x, addend)?;
                (sum, self.binary(BinOp::Ne, carries, negative))
            }
            "div" | "rem" | "div_euclid" | "rem_euclid" => {
                let (zero, overflows) = (self.with(BinOp::Eq, y, 0), self.division_overflows(x, y));
                let fails = self.binary(BinOp::BitOr, zero, overflows);
                let y = self.unless(fails, y);
                let result = match base {
                    "div" => self.binary(BinOp::Div, x, y),
                    "rem" => self.binary(BinOp::Rem, x, y),
                    _ => self.call(base, &[x, y]),
                };
                (result, fails)
            }
            "ilog2" | "ilog10" => {
                let fails = self.with(BinOp::Le, x, 0);
                let x = self.unless(fails, x);
                (self.define(Type::Scalar(Scalar::U32), Op::Call(base, vec![x])), fails)
            }
            "next_power_of_two" => {
                let power = self.call(base, &[x]);
                (power, self.with(BinOp::Eq, power, 0))
            }
            _ => return unknown(base),
        })
    }
}
