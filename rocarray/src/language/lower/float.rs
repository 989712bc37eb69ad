//! Conversions between numbers, and the methods of floats and complex numbers.

use std::rc::Rc;

use super::method::unknown;
use super::value::Value;
use super::{Flow, Lowering, refuse};
use crate::base::element::{Kind, RANGE_ERRORS, Scalar, Type, Width};
use crate::base::operation::Operation;
use crate::ir::{BOOL, BinOp, Op, Temp};
use crate::language::Operand;
use crate::language::reason;

fn is_number(ty: &Type) -> bool {
    ty.scalar().is_some() || ty.is_wide()
}

impl Lowering {
    /// A method or associated function of a number; the receiver is the first argument.
    pub(super) fn numeric(
        &mut self,
        operation: Operation,
        args: Vec<Value>,
        result: &Type,
    ) -> Flow {
        use Operation as O;
        if let (O::ThenSome, [test, value]) = (operation, &args[..]) {
            return self.whole(test).map(|test| self.option(test, value.clone()));
        }
        let is_built_in =
            |ty: &Type| is_number(ty) || matches!(ty, Type::Complex(_) | Type::Option(_));
        if let (O::From | O::Into, [value]) = (operation, &args[..])
            && !(is_number(&self.type_of(value)) && is_built_in(result))
        {
            return self.conversion(value.clone(), result);
        }
        let mut operands = Vec::new();
        for arg in args {
            operands.push(self.follow(arg).and_then(|value| self.whole(&value))?);
        }
        let name = operation.name();
        let Some(&x) = operands.first() else { return unknown(name) };
        let ty = self.program.ty(x).clone();
        let direct = |this: &mut Self| {
            let value = this.define(result.clone(), Op::Call(name, operands.clone()));
            Ok(this.watched(name, value, &operands).into())
        };
        match (operation, &ty, &operands[1..]) {
            (O::New, _, &[im]) => Ok(Value::Parts(result.clone(), Rc::new([x.into(), im.into()]))),
            (O::From | O::Into | O::As | O::FromF32 | O::FromF64 | O::ToF32 | O::ToF64, _, []) => {
                self.convert(x, result)
            }
            (O::TryFrom | O::TryInto, _, []) => self.try_convert(x, result),
            (O::ToBits | O::FromBits, Type::Scalar(_), []) => {
                Ok(self.define(result.clone(), Op::Reinterpret(x)).into())
            }
            (O::ToLeBytes | O::ToNeBytes | O::FromLeBytes | O::FromNeBytes, _, []) => {
                Ok(self.define(result.clone(), Op::Reinterpret(x)).into())
            }
            (O::ToBeBytes, _, []) => {
                let bytes = self.define(result.clone(), Op::Reinterpret(x));
                self.reversed(bytes)
            }
            (O::FromBeBytes, _, []) => {
                let bytes = self.reversed(x).and_then(|bytes| self.whole(&bytes))?;
                Ok(self.define(result.clone(), Op::Reinterpret(bytes)).into())
            }
            (O::IsZero | O::IsOne, _, []) if is_number(&ty) || matches!(ty, Type::Complex(_)) => {
                let number = self.usize((operation == O::IsOne).into());
                let number = self.convert(number, &ty)?;
                self.compare(BinOp::Eq, x.into(), number).map(Value::Temp)
            }
            (O::Clamp, _, &[low, high]) if is_number(&ty) => Ok(self.clamp(x, low, high).into()),
            (_, _, rest) if ty.width().is_some() || ty == BOOL => {
                self.integer_method(operation, x, rest, result)
            }
            (O::SinCos, Type::Scalar(_), []) => {
                let [sin, cos] = [O::Sin, O::Cos].map(|part| self.call(part.name(), &[x]));
                let sin = self.watched(name, sin, &[x]);
                Ok(self.tuple(vec![sin.into(), cos.into()]))
            }
            (_, Type::Scalar(_), _) if operation.float().is_some() => direct(self),
            (_, Type::Complex(_), _) if operation.complex().is_some() => direct(self),
            // Another trait than `Ord` may have these for a type of the user's.
            (O::Min | O::Max, Type::Struct(_) | Type::Enum(_), [_]) if !is_number(&ty) => refuse(
                "for a type of your own, write `a.max(b)` or `std::cmp::max(a, b)`, and so for `min`",
            ),
            (O::Min | O::Max, _, &[y]) => {
                self.extreme(operation == O::Max, [x.into(), y.into()], result)
            }
            _ => unknown(name),
        }
    }

    fn reversed(&mut self, array: Temp) -> Flow {
        let parts = self.parts(&array.into())?.into_iter().rev().collect();
        Ok(Value::Parts(self.program.ty(array).clone(), parts))
    }

    /// `From` and `Into`, as the user or `core` implements them.
    pub(super) fn conversion(&mut self, value: Value, to: &Type) -> Flow {
        let from = self.type_of(&value);
        let converts = |[source, _, target]: &[Type; 3]| (source, target) == (&from, to);
        if let Some(function) = self.implementation(Kind::From, &[&from, to], converts) {
            return self.run(function, vec![value]);
        }
        match (&from, to) {
            _ if from == *to => Ok(value),
            _ if is_number(&from) && (is_number(to) || matches!(to, Type::Complex(_))) => {
                self.whole(&value).and_then(|x| self.convert(x, to))
            }
            (Type::Array(..), Type::Tuple(_)) | (Type::Tuple(_), Type::Array(..)) => {
                Ok(Value::Parts(to.clone(), self.parts(&value)?.into()))
            }
            (_, Type::Option(payload)) if **payload == from => self.variant(to, 1, vec![value]),
            _ => refuse(
                "device code lacks this conversion; put `#[roc_device]` on its `impl From`, and declare \
                 any bounds of that `impl` on the type too",
            ),
        }
    }

    pub(super) fn convert(&mut self, x: Temp, to: &Type) -> Flow {
        match (self.program.ty(x), to) {
            (from, _) if from == to => Ok(x.into()),
            (from, _) if is_number(from) && is_number(to) => Ok(self.cast_to(x, to).into()),
            (from, Type::Complex(part)) if is_number(from) => {
                let parts = [self.cast(x, *part), self.zero(&Type::Scalar(*part))];
                Ok(Value::Parts(to.clone(), parts.map(Value::Temp).into()))
            }
            (from, Type::Option(payload)) if is_number(from) => {
                let converted = self.convert(x, payload)?;
                let fits = match payload.width() {
                    Some(to) => self.fits(x, to),
                    None => self.truth(true),
                };
                Ok(self.option(fits, converted))
            }
            _ => unknown("this conversion"),
        }
    }

    /// `TryFrom` and `TryInto`, which give `result`.
    fn try_convert(&mut self, x: Temp, result: &Type) -> Flow {
        let (to, error) = (result.part(1), result.part(2));
        let (Some(_), Some(width)) = (self.program.ty(x).width(), to.width()) else {
            return refuse("device code has `try_from` and `try_into` between integers only");
        };
        let number = self.cast_to(x, &to);
        if !error.is_tagged() {
            return self.variant(result, 0, vec![number.into()]);
        }
        let fits = self.fits(x, width);
        let is_low = match RANGE_ERRORS.len() {
            1 => self.truth(false),
            _ => self.with(BinOp::Lt, x, 0),
        };
        let [tag, cause] = [self.not(fits), is_low].map(|test| self.cast(test, Scalar::U32));
        let error = Value::Parts(error, Rc::new([cause.into()]));
        Ok(Value::Parts(result.clone(), Rc::new([tag.into(), number.into(), error])))
    }

    /// Whether an integer type holds `x`, without any fraction.
    fn fits(&mut self, x: Temp, to: Width) -> Temp {
        let from = self.width(x);
        let (x, low, high, op) = if self.scalar(x).is_float() {
            let x = self.cast(x, Scalar::F64);
            let [low, end] = [to.least() as f64, to.greatest() as f64 + 1.0]
                .map(|bound| self.define(Type::Scalar(Scalar::F64), Op::Constant(bound.to_bits())));
            (self.call(Operation::Trunc.name(), &[x]), low, end, BinOp::Lt)
        } else {
            let low = self.integer(x, to.least().max(from.least()));
            (x, low, self.integer(x, to.greatest().min(from.greatest()) as i128), BinOp::Le)
        };
        let (above, below) = (self.binary(BinOp::Ge, x, low), self.binary(op, x, high));
        self.binary(BinOp::BitAnd, above, below)
    }

    fn clamp(&mut self, x: Temp, low: Temp, high: Temp) -> Temp {
        let (ordered, ty) = (self.binary(BinOp::Le, low, high), self.program.ty(x).clone());
        let float = self.scalar(x).is_float();
        let leaves = if ty.is_wide() {
            [self.words(low), self.words(high)].concat()
        } else {
            vec![low, high]
        };
        self.check(ordered, &leaves, move |leaves| {
            let leaves = &mut leaves.iter().copied();
            let [low, high] = [(); 2].map(|()| Operand::from_leaves(&ty, leaves));
            reason::clamp(&low, &high, float)
        });
        if !float {
            let raised = self.call(Operation::Max.name(), &[x, low]);
            return self.call(Operation::Min.name(), &[raised, high]);
        }
        [(BinOp::Lt, low), (BinOp::Gt, high)].into_iter().fold(x, |x, (op, bound)| {
            let beyond = self.binary(op, x, bound);
            self.select(beyond, bound, x)
        })
    }
}
