//! Conversions between numbers, and the methods of floats and complex numbers.

use std::rc::Rc;

use super::method::unknown;
use super::value::Value;
use super::{Flow, Lowering};
use crate::base::element::{Scalar, Type};
use crate::ir::{BinOp, Op, Temp};
use crate::language::Operand;
use crate::language::reason;

/// Methods that the prelude has under their own names.
const FLOAT: &str = "abs signum copysign min max midpoint floor ceil round round_ties_even trunc fract \
    sqrt cbrt recip mul_add powi powf exp exp2 exp_m1 ln ln_1p log log2 log10 hypot sin cos tan asin acos \
    atan atan2 sinh cosh tanh asinh acosh atanh to_degrees to_radians div_euclid rem_euclid is_nan \
    is_infinite is_finite is_normal is_subnormal is_sign_positive is_sign_negative cis from_polar";
const COMPLEX: &str = "conj norm norm_sqr l1_norm arg inv scale unscale exp ln sqrt sin cos sinh cosh powf powi is_nan is_finite";

pub(super) fn among(names: &str, name: &str) -> bool {
    names.split_whitespace().any(|known| known == name)
}

impl Lowering {
    /// A method or associated function of a number; the receiver is the first argument.
    pub(super) fn numeric(&mut self, name: &'static str, args: Vec<Value>, result: &Type) -> Flow {
        if let ("then_some", [test, value]) = (name, &args[..]) {
            return self.whole(test).map(|test| self.option(test, value.clone()));
        }
        let mut operands = Vec::new();
        for arg in args {
            operands.push(self.follow(arg).and_then(|value| self.whole(&value))?);
        }
        let Some(&x) = operands.first() else { return unknown(name) };
        let ty = self.program.ty(x).clone();
        let direct = |this: &mut Self| {
            Ok(this.define(result.clone(), Op::Call(name, operands.clone())).into())
        };
        match (name, &ty, &operands[1..]) {
            ("new", _, &[im]) => Ok(Value::Parts(result.clone(), Rc::new([x.into(), im.into()]))),
            ("from" | "into" | "as_" | "from_f32" | "from_f64" | "to_f32" | "to_f64", _, []) => {
                self.convert(x, result)
            }
            ("to_bits" | "from_bits", Type::Scalar(_), []) => {
                Ok(self.define(result.clone(), Op::Reinterpret(x)).into())
            }
            ("is_zero" | "is_one", Type::Scalar(_) | Type::Complex(_), []) => {
                let number = self.usize((name == "is_one").into());
                let number = self.convert(number, &ty)?;
                self.compare(BinOp::Eq, x.into(), number).map(Value::Temp)
            }
            ("clamp", Type::Scalar(_), &[low, high]) => Ok(self.clamp(x, low, high).into()),
            (_, Type::Scalar(scalar), rest) if !scalar.is_float() => {
                self.integer_method(name, x, rest, result)
            }
            ("sin_cos", Type::Scalar(_), []) => {
                let parts = ["sin", "cos"].map(|name| self.call(name, &[x]).into());
                Ok(self.tuple(parts.into()))
            }
            (_, Type::Scalar(_), _) if among(FLOAT, name) => direct(self),
            (_, Type::Complex(_), _) if among(COMPLEX, name) => direct(self),
            ("min" | "max", _, &[y]) => {
                let first = self.compare(
                    if name == "min" { BinOp::Le } else { BinOp::Gt },
                    x.into(),
                    y.into(),
                )?;
                Ok(self.select(first, x, y).into())
            }
            _ => unknown(name),
        }
    }

    fn convert(&mut self, x: Temp, to: &Type) -> Flow {
        match (self.program.ty(x), to) {
            (from, _) if from == to => Ok(x.into()),
            (Type::Scalar(_), Type::Scalar(to)) => Ok(self.cast(x, *to).into()),
            (Type::Scalar(_), Type::Complex(part)) => {
                let parts = [self.cast(x, *part), self.zero(&Type::Scalar(*part))];
                Ok(Value::Parts(to.clone(), parts.map(Value::Temp).into()))
            }
            (Type::Scalar(_), Type::Option(payload)) => {
                let converted = self.convert(x, payload)?;
                let fits = match payload.scalar().filter(|to| to.is_integer()) {
                    Some(to) => self.fits(x, to),
                    None => self.truth(true),
                };
                Ok(self.option(fits, converted))
            }
            _ => unknown("this conversion"),
        }
    }

    /// Whether num-traits converts `x` to the integer type `to`.
    fn fits(&mut self, x: Temp, to: Scalar) -> Temp {
        let from = self.scalar(x);
        let (x, low, high, op) = if from.is_float() {
            let x = self.cast(x, Scalar::F64);
            let [low, end] = [to.least(), to.greatest() + 1].map(|bound| {
                self.define(Type::Scalar(Scalar::F64), Op::Constant((bound as f64).to_bits()))
            });
            (self.call("trunc", &[x]), low, end, BinOp::Lt)
        } else {
            let low = self.integer(x, to.least().max(from.least()));
            (x, low, self.integer(x, to.greatest().min(from.greatest())), BinOp::Le)
        };
        let (above, below) = (self.binary(BinOp::Ge, x, low), self.binary(op, x, high));
        self.binary(BinOp::BitAnd, above, below)
    }

    fn clamp(&mut self, x: Temp, low: Temp, high: Temp) -> Temp {
        let (ordered, ty) = (self.binary(BinOp::Le, low, high), self.program.ty(x).clone());
        let float = self.scalar(x).is_float();
        self.check(ordered, &[low, high], move |bounds| {
            let [low, high] =
                [0, 1].map(|i| Operand::from_leaves(&ty, &mut bounds[i..].iter().copied()));
            reason::clamp(&low, &high, float)
        });
        if !float {
            let raised = self.call("max", &[x, low]);
            return self.call("min", &[raised, high]);
        }
        [(BinOp::Lt, low), (BinOp::Gt, high)].into_iter().fold(x, |x, (op, bound)| {
            let beyond = self.binary(op, x, bound);
            self.select(beyond, bound, x)
        })
    }
}
