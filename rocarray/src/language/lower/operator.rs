//! Rust's operators.

use super::call::receiver_type;
use super::value::{Place, Value};
use super::{Flow, Lowering, Stop, refuse};
use crate::base::element::operators::{Kind, Operators};
use crate::base::element::{Described, Scalar, Type};
use crate::ir::{BOOL, BinOp, Op, Temp};
use crate::language::reason;
use crate::language::tree::{Expr, Function};
use crate::runtime::Site;

const NO_OPERATORS: &str = "device code lacks this operator; for your own struct, mark its `impl` of \
    `+ - * / %`, their assigning forms or negation `#[roc_device]`, and declare any bounds of that \
    `impl` on the struct too";

/// The rows of a struct's table for an operator and for its assigning form.
fn kinds(op: BinOp) -> Option<(Kind, Kind)> {
    Some(match op {
        BinOp::Add => (Kind::Add, Kind::AddAssign),
        BinOp::Sub => (Kind::Sub, Kind::SubAssign),
        BinOp::Mul => (Kind::Mul, Kind::MulAssign),
        BinOp::Div => (Kind::Div, Kind::DivAssign),
        BinOp::Rem => (Kind::Rem, Kind::RemAssign),
        _ => return None,
    })
}

/// The function of a struct's own operator.
fn user_operator(kind: Kind, operands: [Type; 2]) -> Option<Function> {
    (Operators::find(kind, &operands)?.describe)().downcast().ok().map(|function| *function)
}

impl Lowering {
    pub(super) fn binary_expr(
        &mut self,
        op: BinOp,
        left: &'static Expr,
        right: &'static Expr,
        site: &'static Site,
    ) -> Flow {
        let (left, right) = (self.expr(left)?, self.expr(right)?);
        self.at(site);
        if op.negated().is_some() {
            return self.compare(op, left, right).map(Value::Temp);
        }
        let operands = [&left, &right].map(|side| self.type_of(side));
        match kinds(op).and_then(|(kind, _)| user_operator(kind, operands)) {
            Some(Function::Rust(body, slots)) => self.inline(body, slots, vec![left, right]),
            _ => self.arithmetic(op, left, right),
        }
    }

    pub(super) fn compound(
        &mut self,
        op: BinOp,
        place: &'static Expr,
        value: &'static Expr,
        order: Option<usize>,
        site: &'static Site,
    ) -> Flow {
        let (locating, place) = self.detached(|this| this.place(place));
        let (computing, value) = self.detached(|this| this.expr(value));
        // rustc evaluates the right side first only if it knows both sides to be primitive.
        let primitive =
            |ty: Type| ty.scalar().is_some_and(|ty| !matches!(ty, Scalar::F16 | Scalar::Bf16));
        let value_first = order.is_none_or(|slot| self.slot_type(slot) == BOOL)
            && place.as_ref().map_or(true, |place| primitive(self.place_type(place)))
            && value.as_ref().map_or(true, |value| primitive(self.type_of(value)));
        let mut sides = [(locating, place.is_ok()), (computing, value.is_ok())];
        sides.rotate_left(value_first.into());
        for (block, continues) in sides {
            self.block.extend(block);
            if !continues {
                break;
            }
        }
        let (place, value) = match (place, value) {
            (Ok(place), Ok(value)) => (place, value),
            (Err(stop @ Stop::Refused(_)), _) | (_, Err(stop)) | (Err(stop), _) => {
                return Err(stop);
            }
        };
        self.at(site);
        let operands = [self.place_type(&place), self.type_of(&value)];
        if let Some(Function::Rust(body, slots)) =
            kinds(op).and_then(|(_, kind)| user_operator(kind, operands))
        {
            let this = self.coerce(place, &receiver_type(body, &slots))?;
            return self.inline(body, slots, vec![this, value]);
        }
        let old = self.read(&place);
        let new = self.arithmetic(op, old, value)?;
        self.write(&place, new).map(|()| Value::unit())
    }

    fn arithmetic(&mut self, op: BinOp, left: Value, right: Value) -> Flow {
        let (left, right) = (self.follow(left)?, self.follow(right)?);
        let (a, b) = (self.whole(&left)?, self.whole(&right)?);
        let result = match (self.type_of(&left), self.type_of(&right)) {
            (Type::Scalar(scalar), Type::Scalar(_)) if scalar.is_integer() => {
                self.integer_operator(op, a, b)
            }
            (Type::Scalar(_), Type::Scalar(_)) => self.binary(op, a, b),
            (ty @ Type::Complex(_), Type::Complex(_) | Type::Scalar(_))
            | (Type::Scalar(_), ty @ Type::Complex(_)) => {
                if op == BinOp::Rem {
                    return refuse("`%` of complex numbers is not available in device code");
                }
                self.define(ty, Op::Binary(op, a, b))
            }
            _ => return refuse(NO_OPERATORS),
        };
        Ok(result.into())
    }

    fn integer_operator(&mut self, op: BinOp, a: Temp, b: Temp) -> Temp {
        let overflow = match op {
            BinOp::Div | BinOp::Rem => {
                self.check_division(op, a, b);
                None
            }
            _ if !self.overflow_checks => None,
            BinOp::Add => Some((self.predicate("add_overflows", &[a, b]), reason::ADD_OVERFLOW)),
            BinOp::Sub => {
                Some((self.predicate("sub_overflows", &[a, b]), reason::SUBTRACT_OVERFLOW))
            }
            BinOp::Mul => {
                Some((self.predicate("mul_overflows", &[a, b]), reason::MULTIPLY_OVERFLOW))
            }
            BinOp::Shl => Some((self.shift_overflows(a, b), reason::SHIFT_LEFT_OVERFLOW)),
            BinOp::Shr => Some((self.shift_overflows(a, b), reason::SHIFT_RIGHT_OVERFLOW)),
            _ => None,
        };
        if let Some((overflows, reason)) = overflow {
            self.fail_if(overflows, reason);
        }
        self.binary(op, a, b)
    }

    pub(super) fn shift_overflows(&mut self, value: Temp, count: Temp) -> Temp {
        let count = self.cast(count, Scalar::U64);
        self.with(BinOp::Ge, count, 8 * self.scalar(value).size() as i128)
    }

    /// Whether `a / b` is `MIN / -1`.
    pub(super) fn division_overflows(&mut self, a: Temp, b: Temp) -> Temp {
        let scalar = self.scalar(a);
        let minus_one = self.integer(b, -1);
        if !scalar.is_signed() || (self.program.constant(b).is_some() && b != minus_one) {
            return self.truth(false);
        }
        let (least, negates) =
            (self.with(BinOp::Eq, a, scalar.least()), self.binary(BinOp::Eq, b, minus_one));
        self.binary(BinOp::BitAnd, least, negates)
    }

    pub(super) fn check_divisor(&mut self, op: BinOp, b: Temp) {
        if self.program.constant(b).is_none_or(|bits| bits == 0) {
            let zero = self.with(BinOp::Eq, b, 0);
            self.fail_if(
                zero,
                if op == BinOp::Div { reason::DIVIDE_BY_ZERO } else { reason::REMAINDER_BY_ZERO },
            );
        }
    }

    pub(super) fn check_division(&mut self, op: BinOp, a: Temp, b: Temp) {
        self.check_divisor(op, b);
        let overflows = self.division_overflows(a, b);
        self.fail_if(
            overflows,
            if op == BinOp::Div { reason::DIVIDE_OVERFLOW } else { reason::REMAINDER_OVERFLOW },
        );
    }

    pub(super) fn negate(&mut self, x: Temp, site: &'static Site) -> Flow {
        self.at(site);
        match self.program.ty(x).clone() {
            Type::Scalar(scalar) if scalar.is_integer() => {
                if self.overflow_checks {
                    let overflows = self.with(BinOp::Eq, x, scalar.least());
                    self.fail_if(overflows, reason::NEGATE_OVERFLOW);
                }
                let zero = self.integer(x, 0);
                Ok(self.binary(BinOp::Sub, zero, x).into())
            }
            ty @ (Type::Scalar(_) | Type::Complex(_)) => Ok(self.define(ty, Op::Negate(x)).into()),
            ty => match user_operator(Kind::Neg, [ty, <()>::ty()]) {
                Some(Function::Rust(body, slots)) => self.inline(body, slots, vec![x.into()]),
                _ => refuse(NO_OPERATORS),
            },
        }
    }

    pub(super) fn complement(&mut self, x: Temp) -> Flow {
        if self.program.discrete(x).is_some() {
            Ok(self.not(x).into())
        } else {
            refuse(NO_OPERATORS)
        }
    }

    /// Compares as a pattern does, or as `#[derive(PartialEq, PartialOrd)]` would. The CPU's copy does
    /// not compile for a type with any other `impl`.
    pub(super) fn compare(&mut self, op: BinOp, left: Value, right: Value) -> Flow<Temp> {
        let (left, right) = (self.follow(left)?, self.follow(right)?);
        let ty = self.type_of(&left);
        if matches!(ty, Type::Slice(_)) || ty != self.type_of(&right) {
            return refuse(
                "device code compares two values of one type, and no slices; write a `for` loop",
            );
        }
        if let Type::Scalar(_) | Type::Enum(_) = ty {
            let (a, b) = (self.whole(&left)?, self.whole(&right)?);
            return Ok(self.binary(op, a, b));
        }
        if op == BinOp::Ne {
            return self.compare(BinOp::Eq, left, right).map(|equal| self.not(equal));
        }
        let pairs: Vec<_> = self.parts(&left)?.into_iter().zip(self.parts(&right)?).collect();
        let is_option = matches!(ty, Type::Option(_));
        let decide = |this: &mut Self, done| {
            for (position, (a, b)) in pairs.into_iter().enumerate() {
                this.attempt(|this, same| {
                    let differ = this.compare(BinOp::Ne, a.clone(), b.clone())?;
                    this.require(differ, same)?;
                    let result = if op == BinOp::Eq {
                        this.truth(false)
                    } else {
                        this.compare(op, a.clone(), b)?
                    };
                    this.leave(done, result.into())
                })?;
                if is_option && position == 0 {
                    this.attempt(|this, present| {
                        let absent = this.whole(&a).map(|flag| this.not(flag))?;
                        this.require(absent, present)?;
                        let result = this.truth(!matches!(op, BinOp::Lt | BinOp::Gt));
                        this.leave(done, result.into())
                    })?;
                }
            }
            Ok(this.truth(!matches!(op, BinOp::Lt | BinOp::Gt)).into())
        };
        let result = self.region(Some(BOOL), decide)?;
        self.whole(&result)
    }

    pub(super) fn swap(&mut self, a: &Place, b: &Place) -> Flow {
        let (first, second) = (self.read(a), self.read(b));
        self.write(a, second)?;
        self.write(b, first).map(|()| Value::unit())
    }
}
