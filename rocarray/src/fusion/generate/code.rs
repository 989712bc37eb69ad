//! Builds IR in which each operation without an effect is made once, and does index arithmetic.

use std::collections::HashMap;
use std::sync::Arc;

use super::point::Point;
use crate::base::element::{Scalar, Type};
use crate::fusion::graph::Ty;
use crate::fusion::pass::{Axes, Def, Divisor, Pass, Term};
use crate::fusion::recipe::Recipe;
use crate::ir::{BOOL, BinOp, Block, Builder, Label, Op, Space, Stmt, Temp};

pub(super) struct Generator<'g> {
    pub ir: &'g mut Builder,
    pub recipe: &'g Recipe,
    pub pass: &'g Pass<Term>,
    /// The axes that each value depends on.
    pub axes: Vec<Axes>,
    /// The type of positions and offsets.
    pub index: Scalar,
    pub words: Vec<Temp>,
    /// For each definition and type that can fail, its entry in the program's functions.
    pub functions: HashMap<(Def, Ty), usize>,
    /// For each array that is now read from shared memory, its first cell there and its pitches.
    pub staged: HashMap<usize, (Temp, Vec<usize>)>,
    /// The checks of indices that are still to be made: whether each fails, the function that reports it,
    /// its point, and the index with its bound.
    pub deferred: Vec<(Temp, usize, Point, [Temp; 2])>,
    /// What has been made in the blocks that are open, and in which order.
    made: HashMap<(Op, Type), Temp>,
    history: Vec<(Op, Type)>,
}

pub(super) fn array_of(element: Type, len: usize) -> Type {
    Type::Array(Arc::new(element), len)
}

/// An element whose fields the kernel does not look at is an array of words.
pub(super) fn type_of(ty: Ty) -> Type {
    match ty {
        Ty::Scalar(scalar) => Type::Scalar(scalar),
        Ty::Complex(part) => Type::Complex(part),
        Ty::Raw { size, align, .. } => {
            let word = (align as usize).min(8);
            array_of(Type::Scalar(Scalar::unsigned(word)), size / word)
        }
        Ty::Captured(words) => array_of(Type::Scalar(Scalar::U64), words),
    }
}

impl<'g> Generator<'g> {
    pub fn new(ir: &'g mut Builder, recipe: &'g Recipe, words: Vec<Temp>) -> Self {
        ir.program.has_array_operations = true;
        let (pass, index) = (&recipe.pass, if recipe.is_long { Scalar::I64 } else { Scalar::I32 });
        let (functions, staged, made, history) = Default::default();
        Self {
            ir,
            recipe,
            pass,
            axes: pass.value_axes(),
            index,
            words,
            functions,
            staged,
            deferred: Vec::new(),
            made,
            history,
        }
    }

    pub fn ty(&self, temp: Temp) -> Type {
        self.ir.program.ty(temp).clone()
    }

    /// The result of `op`, from where it was made before if that is still in reach.
    pub fn op(&mut self, ty: Type, op: Op) -> Temp {
        let key = (op, ty);
        self.made.get(&key).copied().unwrap_or_else(|| {
            let temp = self.ir.define(key.1.clone(), key.0.clone());
            self.history.push(key.clone());
            self.made.insert(key, temp);
            temp
        })
    }

    fn block(&mut self, write: impl FnOnce(&mut Self)) -> Block {
        let (outer, before) = (self.ir.begin_block(), self.history.len());
        write(self);
        for key in self.history.drain(before..) {
            self.made.remove(&key);
        }
        self.ir.end_block(outer)
    }

    /// Statements that can break to their end.
    pub fn region(&mut self, write: impl FnOnce(&mut Self, Label)) {
        let end = self.ir.label();
        let body = self.block(|g| write(g, end));
        self.ir.end_region(end, body);
    }

    pub fn when(&mut self, holds: Temp, write: impl FnOnce(&mut Self)) {
        self.region(|g, end| {
            if g.ir.program.constant(holds) != Some(1) {
                let fails = g.ir.not(holds);
                g.ir.break_to(end, Some(fails));
            }
            write(g);
        });
    }

    /// A loop over `0..count` that is not unrolled.
    pub fn repeat(&mut self, count: Temp, write: impl FnOnce(&mut Self, Temp)) {
        let (counter, start) =
            (self.ir.temp(self.ty(count), Op::Counter, Space::Unknown), self.int(0));
        let body = self.block(|g| write(g, counter));
        self.ir.block.push(Stmt::Count {
            counter,
            start,
            end: count,
            step: None,
            body,
            unroll: Some(1),
        });
    }

    /// A variable that starts as `value`.
    pub fn variable(&mut self, value: Temp) -> Temp {
        let variable = self.ir.variable(&self.ty(value));
        self.ir.write_to(variable, value);
        variable
    }

    pub fn int(&mut self, value: i64) -> Temp {
        let bits = if self.recipe.is_long { value as u64 } else { (value as u32).into() };
        self.ir.define(Type::Scalar(self.index), Op::Constant(bits))
    }

    /// The value of an index, if it is a constant.
    pub fn known(&self, index: Temp) -> Option<i64> {
        let bits = self.ir.program.constant(index)?;
        Some(if self.recipe.is_long { bits as i64 } else { (bits as i32).into() })
    }

    pub fn term(&mut self, term: Term) -> Temp {
        match term {
            Term::Known(value) => self.int(value),
            Term::Argument(word) => self.cast(self.words[word], self.index),
        }
    }

    /// The argument as it is passed.
    pub fn word(&mut self, term: Term) -> Temp {
        match term {
            Term::Known(value) => self.ir.usize(value as usize),
            Term::Argument(word) => self.words[word],
        }
    }

    pub fn cast(&mut self, value: Temp, to: Scalar) -> Temp {
        let ty = Type::Scalar(to);
        if self.ty(value) == ty { value } else { self.op(ty, Op::Cast(value)) }
    }

    pub fn reinterpret(&mut self, value: Temp, ty: Type) -> Temp {
        if self.ty(value) == ty { value } else { self.op(ty, Op::Reinterpret(value)) }
    }

    /// An address that is passed as a number.
    pub fn pointer(&mut self, word: Temp, to: Ty, space: Space) -> Temp {
        let pointer = self.reinterpret(word, type_of(to).pointer());
        self.ir.program.temps[pointer.0].space = space;
        pointer
    }

    pub fn binary(&mut self, op: BinOp, a: Temp, b: Temp) -> Temp {
        let ty = if op.negated().is_some() { BOOL } else { self.ty(a) };
        self.op(ty, Op::Binary(op, a, b))
    }

    /// `a op value`, for an integer `a`.
    pub fn with(&mut self, op: BinOp, a: Temp, value: i64) -> Temp {
        let b = self.ir.integer(a, value.into());
        self.binary(op, a, b)
    }

    pub fn add(&mut self, a: Temp, b: Temp) -> Temp {
        match (self.known(a), self.known(b)) {
            (Some(a), Some(b)) => self.int(a.wrapping_add(b)),
            (Some(0), _) => b,
            (_, Some(0)) => a,
            _ => self.binary(BinOp::Add, a, b),
        }
    }

    pub fn plus(&mut self, a: Temp, value: i64) -> Temp {
        let b = self.int(value);
        self.add(a, b)
    }

    pub fn mul(&mut self, a: Temp, b: Temp) -> Temp {
        match (self.known(a), self.known(b)) {
            (Some(a), Some(b)) => self.int(a.wrapping_mul(b)),
            (Some(0), _) | (_, Some(1)) => a,
            (_, Some(0)) | (Some(1), _) => b,
            _ => self.binary(BinOp::Mul, a, b),
        }
    }

    pub fn times(&mut self, a: Temp, value: usize) -> Temp {
        let b = self.int(value as i64);
        self.mul(a, b)
    }

    /// `a * b + c`.
    pub fn mul_add(&mut self, a: Temp, b: Temp, c: Temp) -> Temp {
        let product = self.mul(a, b);
        self.add(c, product)
    }

    pub fn less(&mut self, a: Temp, b: Temp) -> Temp {
        self.binary(BinOp::Lt, a, b)
    }

    /// Whether `index` lies in `0..bound`.
    pub fn within(&mut self, index: Temp, bound: Temp) -> Temp {
        let [index, bound] =
            [index, bound].map(|temp| self.cast(temp, Scalar::unsigned(self.index.size())));
        self.less(index, bound)
    }

    /// Whether `index` is below `end`, and the nearest such index that is `width` before it or more.
    pub fn clamp(&mut self, index: Temp, end: Temp, width: usize) -> (Temp, Temp) {
        let last = self.plus(end, -(width as i64));
        (self.less(index, end), self.op(self.ty(index), Op::Call("min", vec![index, last])))
    }

    pub fn and(&mut self, a: Temp, b: Temp) -> Temp {
        match (self.ir.program.constant(a), self.ir.program.constant(b)) {
            (Some(1), _) => b,
            (_, Some(1)) => a,
            _ => self.binary(BinOp::BitAnd, a, b),
        }
    }

    pub fn select(&mut self, test: Temp, a: Temp, b: Temp) -> Temp {
        match self.ir.program.constant(test) {
            Some(holds) => [b, a][holds as usize],
            None => self.op(self.ty(a), Op::Select(test, a, b)),
        }
    }

    pub fn part(&mut self, whole: Temp, index: usize) -> Temp {
        self.op(self.ty(whole).part(index), Op::Part(whole, index))
    }

    /// An array of the given values.
    pub fn build(&mut self, parts: Vec<Temp>) -> Temp {
        self.op(array_of(self.ty(parts[0]), parts.len()), Op::Build(parts))
    }

    /// The quotient and the remainder of an index that is not negative.
    pub fn divide(&mut self, n: Temp, by: Divisor<Term>) -> (Temp, Temp) {
        let (word, magic) = (Scalar::unsigned(self.index.size()), self.word(by.magic));
        let (bits, shift) = (self.cast(n, word), self.term(by.shift));
        let quotient = match by.magic {
            Term::Known(0) => self.binary(BinOp::Shr, bits, shift),
            _ => {
                let high = self.mul_high(bits, magic);
                let sum = self.binary(BinOp::Add, high, bits);
                self.binary(BinOp::Shr, sum, shift)
            }
        };
        let (quotient, value) = (self.cast(quotient, self.index), self.term(by.value));
        let whole = self.mul(quotient, value);
        (quotient, self.binary(BinOp::Sub, n, whole))
    }

    fn mul_high(&mut self, bits: Temp, magic: Temp) -> Temp {
        if self.recipe.is_long {
            let magic = self.with(BinOp::Add, magic, 1);
            return self.op(self.ty(bits), Op::Call("hw::mul_high", vec![bits, magic]));
        }
        let upper = self.with(BinOp::Shr, magic, 32);
        let upper = self.cast(upper, Scalar::U32);
        let magic = self.with(BinOp::Add, upper, 1);
        let [bits, magic] = [bits, magic].map(|half| self.cast(half, Scalar::U64));
        let product = self.binary(BinOp::Mul, bits, magic);
        let high = self.with(BinOp::Shr, product, 32);
        self.cast(high, Scalar::U32)
    }

    pub fn divide_by(&mut self, n: Temp, value: usize) -> (Temp, Temp) {
        self.divide(n, Divisor::new(value.into()).map(|part| Term::Known(part.fix())))
    }

    /// The coordinates of a row-major position, given the length of each axis but the first.
    pub fn unravel(&mut self, mut position: Temp, counts: &[Divisor<Term>]) -> Vec<Temp> {
        let mut coordinates = Vec::new();
        for &count in counts.iter().rev() {
            let (quotient, remainder) = self.divide(position, count);
            coordinates.push(remainder);
            position = quotient;
        }
        coordinates.push(position);
        coordinates.reverse();
        coordinates
    }

    /// The first of `len` new cells of shared memory.
    pub fn shared(&mut self, ty: Type, len: usize) -> Temp {
        let all =
            self.ir.temp(array_of(ty.clone(), len).pointer(), Op::Shared(false), Space::Shared);
        self.op(ty.pointer(), Op::PartAddress(all, 0))
    }

    pub fn offset(&mut self, pointer: Temp, by: Temp) -> Temp {
        if self.known(by) == Some(0) {
            pointer
        } else {
            self.op(self.ty(pointer), Op::Offset(pointer, by))
        }
    }

    pub fn barrier(&mut self) {
        self.ir.program.barriers = true;
        self.ir.define(Type::Tuple([].into()), Op::Barrier(crate::ir::Barrier::Plain, None));
    }
}
