//! Appends to the program.

use super::value::Value;
use super::{Flow, Lowering};
use crate::base::element::{Scalar, Type};
use crate::ir::{BOOL, BinOp, Block, Definition, Op, Space, Stmt, Temp, USIZE};
use crate::runtime::Site;

impl Lowering {
    pub(super) fn temp(&mut self, ty: Type, op: Op, space: Space) -> Temp {
        self.program.temps.push(Definition { ty, op, space });
        Temp(self.program.temps.len() - 1)
    }

    pub(super) fn define(&mut self, ty: Type, op: Op) -> Temp {
        let space = match op {
            Op::Offset(base, _) | Op::PartAddress(base, _) => self.program.space(base),
            Op::Table(_) => Space::Table,
            _ => Space::Unknown,
        };
        if !op.is_given() {
            let temp = self.temp(ty, op, space);
            self.block.push(Stmt::Define(temp));
            return temp;
        }
        let key = (op, ty);
        self.given.get(&key).copied().unwrap_or_else(|| {
            let temp = self.temp(key.1.clone(), key.0.clone(), space);
            self.given.insert(key, temp);
            temp
        })
    }

    /// The address of new private storage.
    pub(super) fn variable(&mut self, ty: &Type) -> Temp {
        let space = Space::Private(Temp(self.program.temps.len()));
        self.temp(ty.pointer(), Op::Variable, space)
    }

    pub(super) fn store(&mut self, address: Temp, value: &Value) -> Flow<()> {
        let value = self.whole(value)?;
        self.block.push(Stmt::Store { address, value });
        Ok(())
    }

    pub(super) fn load(&mut self, address: Temp) -> Temp {
        self.define(self.program.target(address).clone(), Op::Load(address))
    }

    pub(super) fn offset(&mut self, pointer: Temp, index: Temp) -> Temp {
        self.define(self.program.ty(pointer).clone(), Op::Offset(pointer, index))
    }

    /// Notes the source of what follows.
    pub(super) fn at(&mut self, site: &'static Site) {
        self.site = site;
        self.block.push(Stmt::Line(site));
    }

    /// Collects what `build` appends, apart from the current block.
    pub(super) fn detached<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> (Block, T) {
        let outer = std::mem::take(&mut self.block);
        let built = build(self);
        (std::mem::replace(&mut self.block, outer), built)
    }

    /// The scalar type of a temporary; an enum counts as its discriminant.
    pub(super) fn scalar(&self, temp: Temp) -> Scalar {
        self.program.ty(temp).scalar().unwrap_or(Scalar::I64)
    }

    /// An integer of the type of `like`, wrapped to fit.
    pub(super) fn integer(&mut self, like: Temp, value: i128) -> Temp {
        let bits = value as u64 & (u64::MAX >> (64 - 8 * self.scalar(like).size()));
        self.define(self.program.ty(like).clone(), Op::Constant(bits))
    }

    pub(super) fn usize(&mut self, value: usize) -> Temp {
        self.define(USIZE, Op::Constant(value as u64))
    }

    pub(super) fn truth(&mut self, value: bool) -> Temp {
        self.define(BOOL, Op::Constant(value.into()))
    }

    pub(super) fn zero(&mut self, ty: &Type) -> Temp {
        self.define(ty.clone(), Op::Constant(0))
    }

    /// An operator on two values of one type, or a shift.
    pub(super) fn binary(&mut self, op: BinOp, a: Temp, b: Temp) -> Temp {
        let ty = if op.negated().is_some() { BOOL } else { self.program.ty(a).clone() };
        let (left, right) = (self.program.constant(a), self.program.constant(b));
        let unsigned = self.program.discrete(a).is_some_and(|scalar| !scalar.is_signed());
        match (op, left, right) {
            (BinOp::Eq, Some(a), Some(b)) if unsigned => self.truth(a == b),
            (BinOp::Lt, Some(a), Some(b)) if unsigned => self.truth(a < b),
            (BinOp::Le, Some(a), Some(b)) if unsigned => self.truth(a <= b),
            (BinOp::BitAnd, Some(1), _) if ty == BOOL => b,
            (BinOp::Add | BinOp::Sub, _, Some(0)) if unsigned => a,
            _ => self.define(ty, Op::Binary(op, a, b)),
        }
    }

    /// `a op value`, for an integer `a`.
    pub(super) fn with(&mut self, op: BinOp, a: Temp, value: i128) -> Temp {
        let b = self.integer(a, value);
        self.binary(op, a, b)
    }

    pub(super) fn not(&mut self, a: Temp) -> Temp {
        match (self.program.op(a), self.program.ty(a).clone()) {
            (&Op::Constant(bits), BOOL) => self.truth(bits == 0),
            (&Op::Not(inner), _) => inner,
            (_, ty) => self.define(ty, Op::Not(a)),
        }
    }

    pub(super) fn select(&mut self, test: Temp, a: Temp, b: Temp) -> Temp {
        self.define(self.program.ty(a).clone(), Op::Select(test, a, b))
    }

    pub(super) fn cast(&mut self, value: Temp, to: Scalar) -> Temp {
        let ty = Type::Scalar(to);
        if *self.program.ty(value) == ty { value } else { self.define(ty, Op::Cast(value)) }
    }

    /// A prelude function whose result has the type of its first operand.
    pub(super) fn call(&mut self, name: &'static str, operands: &[Temp]) -> Temp {
        self.define(self.program.ty(operands[0]).clone(), Op::Call(name, operands.to_vec()))
    }

    pub(super) fn predicate(&mut self, name: &'static str, operands: &[Temp]) -> Temp {
        self.define(BOOL, Op::Call(name, operands.to_vec()))
    }
}
