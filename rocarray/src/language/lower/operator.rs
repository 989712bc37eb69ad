//! Rust's operators.

use super::value::{Place, Value};
use super::{Flow, Lowering, Stop, refuse};
use crate::base::element::{Described, Kind, Scalar, Type};
use crate::ir::{BOOL, BinOp, Op, Temp};
use crate::language::reason;
use crate::language::tree::{Expr, Function, Slot};
use crate::runtime::Site;

const NO_OPERATORS: &str = "device code lacks this operator; for your own type, put `#[roc_device]` on \
    its `impl`. For generic code to find it, declare any bounds of that `impl` on the type too";

fn kinds(op: BinOp) -> Option<(Kind, Kind)> {
    Some(match op {
        BinOp::Add => (Kind::Add, Kind::AddAssign),
        BinOp::Sub => (Kind::Sub, Kind::SubAssign),
        BinOp::Mul => (Kind::Mul, Kind::MulAssign),
        BinOp::Div => (Kind::Div, Kind::DivAssign),
        BinOp::Rem => (Kind::Rem, Kind::RemAssign),
        BinOp::BitAnd => (Kind::BitAnd, Kind::BitAndAssign),
        BinOp::BitOr => (Kind::BitOr, Kind::BitOrAssign),
        BinOp::BitXor => (Kind::BitXor, Kind::BitXorAssign),
        BinOp::Shl => (Kind::Shl, Kind::ShlAssign),
        BinOp::Shr => (Kind::Shr, Kind::ShrAssign),
        _ => return None,
    })
}

/// The function of a struct's own operator.
impl Lowering {
    /// The user's `impl` of a trait in the tables of some types, if exactly one has such parameters and
    /// such a result. `usize` and `u64` look the same here.
    pub(super) fn implementation(
        &self,
        kind: Kind,
        owners: &[&Type],
        fits: impl Fn(&[Type; 3]) -> bool,
    ) -> Option<Function> {
        let entries = owners.iter().flat_map(|ty| ty.operators().of_kind(kind as usize));
        let mut entries = entries.filter(|entry| fits(&(entry.types)()));
        let found = entries.next()?;
        let is_unique = entries.all(|other| (other.ids)() == (found.ids)());
        (found.describe)().downcast().ok().filter(|_| is_unique).map(|function| *function)
    }

    /// The user's `impl` that rustc chose for a node.
    pub(super) fn overload(&mut self, slot: Option<usize>) -> Option<Function> {
        let Slot::Overload(describe) = self.frame.slots[slot?] else { return None };
        describe.map(|describe| self.function(describe))
    }

    /// Whether a `!` may have an operand that is no `bool`.
    pub(super) fn is_overloaded(&self, expr: &Expr) -> bool {
        matches!(expr, Expr::Not(_, _, Some(_)))
    }

    fn own_operator(
        &mut self,
        kind: Kind,
        slot: Option<usize>,
        [left, right]: [Type; 2],
    ) -> Option<Function> {
        let takes = |[a, b, _]: &[Type; 3]| (a, b) == (&left, &right);
        self.overload(slot).or_else(|| self.implementation(kind, &[&left, &right], takes))
    }

    pub(super) fn binary_expr(
        &mut self,
        op: BinOp,
        [left, right]: [&'static Expr; 2],
        site: &'static Site,
        overload: Option<usize>,
    ) -> Flow {
        let (left, right) = (self.expr(left)?, self.expr(right)?);
        self.at(site);
        let Some((kind, _)) = kinds(op) else {
            return self.compare(op, left, right).map(Value::Temp);
        };
        match self.own_operator(kind, overload, [&left, &right].map(|side| self.type_of(side))) {
            Some(function) => self.run(function, vec![left, right]),
            None => self.arithmetic(op, left, right),
        }
    }

    pub(super) fn compound(
        &mut self,
        op: BinOp,
        [place, value]: [&'static Expr; 2],
        order: Option<usize>,
        site: &'static Site,
        overload: Option<usize>,
    ) -> Flow {
        let (locating, place) = self.detached(|this| this.place(place));
        let (computing, value) = self.detached(|this| this.expr(value));
        // rustc evaluates the right side first only if it knows both sides to be primitive.
        let primitive = |ty: Type| {
            ty.is_wide() || ty.scalar().is_some_and(|ty| !matches!(ty, Scalar::F16 | Scalar::Bf16))
        };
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
        let operands = [self.place_type(&place).pointer(), self.type_of(&value)];
        if let Some(function) =
            kinds(op).and_then(|(_, kind)| self.own_operator(kind, overload, operands))
        {
            let place = self.mutable(place)?;
            return self.run(function, vec![self.borrow(place), value]);
        }
        let old = self.read(&place);
        let new = self.arithmetic(op, old, value)?;
        self.write(&place, new).map(|()| Value::unit())
    }

    pub(super) fn arithmetic(&mut self, op: BinOp, left: Value, right: Value) -> Flow {
        let (left, right) = (self.follow(left)?, self.follow(right)?);
        let (a, b) = (self.whole(&left)?, self.whole(&right)?);
        let result = match (self.type_of(&left), self.type_of(&right)) {
            (left, right) if left.width().and(right.width()).is_some() => {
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
        Ok(self.watched_operator(op, result, [a, b]).into())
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
        let count = self.cast_to(count, &if self.is_wide(count) { u128::ty() } else { u64::ty() });
        self.with(BinOp::Ge, count, self.width(value).bits.into())
    }

    /// Whether `a / b` is `MIN / -1`.
    pub(super) fn division_overflows(&mut self, a: Temp, b: Temp) -> Temp {
        let width = self.width(a);
        let minus_one = self.integer(b, -1);
        if !width.is_signed || (self.program.constant(b).is_some() && b != minus_one) {
            return self.truth(false);
        }
        let (least, negates) =
            (self.with(BinOp::Eq, a, width.least()), self.binary(BinOp::Eq, b, minus_one));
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

    /// `-` if `negates`, and else `!`.
    pub(super) fn unary(
        &mut self,
        negates: bool,
        operand: &'static Expr,
        site: &'static Site,
        overload: Option<usize>,
    ) -> Flow {
        let (operand, kind) = (self.expr(operand)?, if negates { Kind::Neg } else { Kind::Not });
        self.at(site);
        if let Some(function) =
            self.own_operator(kind, overload, [self.type_of(&operand), <()>::ty()])
        {
            return self.run(function, vec![operand]);
        }
        let x = self.follow(operand).and_then(|x| self.whole(&x))?;
        match self.program.discrete(x) {
            _ if negates => self.negate(x),
            Some(_) => Ok(self.not(x).into()),
            None if self.is_wide(x) => Ok(self.with(BinOp::BitXor, x, -1).into()),
            None => refuse(NO_OPERATORS),
        }
    }

    fn negate(&mut self, x: Temp) -> Flow {
        match self.program.ty(x).clone() {
            ty if ty.width().is_some() => {
                if self.overflow_checks {
                    let overflows = self.with(BinOp::Eq, x, self.width(x).least());
                    self.fail_if(overflows, reason::NEGATE_OVERFLOW);
                }
                let zero = self.integer(x, 0);
                Ok(self.binary(BinOp::Sub, zero, x).into())
            }
            ty @ (Type::Scalar(_) | Type::Complex(_)) => Ok(self.define(ty, Op::Negate(x)).into()),
            _ => refuse(NO_OPERATORS),
        }
    }

    pub(super) fn swap(&mut self, a: &Place, b: &Place) -> Flow {
        let (first, second) = (self.read(a), self.read(b));
        self.write(a, second)?;
        self.write(b, first).map(|()| Value::unit())
    }
}
