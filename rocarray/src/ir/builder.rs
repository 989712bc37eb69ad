//! Builds a [`Program`] one statement at a time, folding the simplest constants on the way.

use std::collections::HashMap;

use super::range::Range;
use super::{
    Argument, BOOL, BinOp, Block, Definition, Label, Op, Program, Space, Stmt, Temp, USIZE, nesting,
};
use crate::base::element::{Scalar, Type};
use crate::runtime::Site;

pub(crate) struct Builder {
    /// The program so far, without its body.
    pub program: Program,
    /// The statements of the innermost open block.
    pub block: Block,
    /// The source of the statements that are being appended.
    pub site: &'static Site,
    /// The temporary of each op for which [`Op::is_given`] holds.
    given: HashMap<(Op, Type), Temp>,
    /// For each label, whether a break names it.
    targeted: Vec<bool>,
}

impl Builder {
    /// Starts an empty program.
    pub fn new(site: &'static Site) -> Self {
        Self::resume(Program::default(), site)
    }

    /// Starts a new body for a program, which may use its temporaries and labels.
    pub(super) fn resume(program: Program, site: &'static Site) -> Self {
        let targeted = vec![true; program.labels];
        Self { program, block: Block::new(), site, given: HashMap::new(), targeted }
    }

    /// The program, with the current block as its body.
    pub fn finish(mut self) -> Program {
        self.program.depth = nesting::depth(&self.block);
        self.program.body = self.block;
        self.program
    }

    /// A new temporary with no statement: an argument, storage, or a loop's counter.
    pub fn temp(&mut self, ty: Type, op: Op, space: Space) -> Temp {
        self.program.temps.push(Definition { ty, op, space });
        Temp(self.program.temps.len() - 1)
    }

    /// Adds the next leaf of the arguments. In a kernel it is the `size` bytes at `offset`.
    pub fn leaf(&mut self, ty: Type, space: Space, offset: usize, size: usize) -> Temp {
        let temp = self.temp(ty, Op::Argument(self.program.arguments.len()), space);
        let argument = Argument { temp, offset, size, inner_stride: false, is_captured: false };
        self.program.arguments.push(argument);
        temp
    }

    /// Evaluates `op` here. Equal ops that need no statement share one temporary.
    pub fn define(&mut self, ty: Type, op: Op) -> Temp {
        let space = match op {
            Op::Offset(base, _) | Op::PartAddress(base, _) | Op::Aligned(base) => {
                self.program.space(base)
            }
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
    pub fn variable(&mut self, ty: &Type) -> Temp {
        let space = Space::Private(Temp(self.program.temps.len()));
        self.temp(ty.pointer(), Op::Variable, space)
    }

    pub fn write_to(&mut self, address: Temp, value: Temp) {
        self.block.push(Stmt::Store { address, value });
    }

    pub fn load(&mut self, address: Temp) -> Temp {
        self.define(self.program.target(address).clone(), Op::Load(address))
    }

    pub fn offset(&mut self, pointer: Temp, index: Temp) -> Temp {
        self.define(self.program.ty(pointer).clone(), Op::Offset(pointer, index))
    }

    /// Notes the source of what follows.
    pub fn at(&mut self, site: &'static Site) {
        self.site = site;
        self.block.push(Stmt::Line(site));
    }

    /// Starts an empty block, and returns the one that [`Self::end_block`] goes back to.
    pub fn begin_block(&mut self) -> Block {
        std::mem::take(&mut self.block)
    }

    /// Returns the current block, and goes on with `outer`.
    pub fn end_block(&mut self, outer: Block) -> Block {
        std::mem::replace(&mut self.block, outer)
    }

    /// The label of a new region. Take it before those of the regions inside.
    pub fn label(&mut self) -> Label {
        self.targeted.push(false);
        self.program.labels += 1;
        Label(self.program.labels - 1)
    }

    /// Leaves the region of `label`, always or only if `when` is true.
    pub fn break_to(&mut self, label: Label, when: Option<Temp>) {
        self.targeted[label.0] = true;
        self.block.push(Stmt::Break { label, when });
    }

    /// Whether any break so far leaves the region of `label`.
    pub fn is_targeted(&self, label: Label) -> bool {
        self.targeted[label.0]
    }

    /// Appends `body` as the region of `label`, or as plain statements if no break leaves it.
    pub fn end_region(&mut self, label: Label, body: Block) {
        if self.is_targeted(label) {
            self.block.push(Stmt::Region(label, body));
        } else {
            self.block.extend(body);
        }
    }

    /// The scalar type of a temporary; an enum counts as its discriminant.
    pub fn scalar(&self, temp: Temp) -> Scalar {
        self.program.ty(temp).scalar().unwrap_or(Scalar::I64)
    }

    /// An integer of the type of `like`, wrapped to fit.
    pub fn integer(&mut self, like: Temp, value: i128) -> Temp {
        let bits = value as u64 & (u64::MAX >> (64 - 8 * self.scalar(like).size()));
        self.define(self.program.ty(like).clone(), Op::Constant(bits))
    }

    pub fn usize(&mut self, value: usize) -> Temp {
        self.define(USIZE, Op::Constant(value as u64))
    }

    pub fn truth(&mut self, value: bool) -> Temp {
        self.define(BOOL, Op::Constant(value.into()))
    }

    pub fn zero(&mut self, ty: &Type) -> Temp {
        self.define(ty.clone(), Op::Constant(0))
    }

    /// An operator on two values of one type, or a shift.
    pub fn binary(&mut self, op: BinOp, a: Temp, b: Temp) -> Temp {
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
    pub fn with(&mut self, op: BinOp, a: Temp, value: i128) -> Temp {
        let b = self.integer(a, value);
        self.binary(op, a, b)
    }

    pub fn not(&mut self, a: Temp) -> Temp {
        match (self.program.op(a), self.program.ty(a).clone()) {
            (&Op::Constant(bits), BOOL) => self.truth(bits == 0),
            (&Op::Not(inner), _) => inner,
            (_, ty) => self.define(ty, Op::Not(a)),
        }
    }

    pub fn select(&mut self, test: Temp, a: Temp, b: Temp) -> Temp {
        self.define(self.program.ty(a).clone(), Op::Select(test, a, b))
    }

    pub fn cast(&mut self, value: Temp, to: Scalar) -> Temp {
        let ty = Type::Scalar(to);
        let number = self.program.discrete(value).zip(self.program.constant(value));
        let op = match (to, number.map(|(from, bits)| Range::of_bits(from, bits).low)) {
            _ if *self.program.ty(value) == ty => return value,
            // NVRTC can leave these conversions in a loop.
            (Scalar::F32, Some(number)) => Op::Constant((number as f32).to_bits().into()),
            (Scalar::F64, Some(number)) => Op::Constant((number as f64).to_bits()),
            _ => Op::Cast(value),
        };
        self.define(ty, op)
    }

    /// A prelude function whose result has the type of its first operand.
    pub fn call(&mut self, name: &'static str, operands: &[Temp]) -> Temp {
        self.define(self.program.ty(operands[0]).clone(), Op::Call(name, operands.to_vec()))
    }

    pub fn predicate(&mut self, name: &'static str, operands: &[Temp]) -> Temp {
        self.define(BOOL, Op::Call(name, operands.to_vec()))
    }
}
