//! Replaces the reads of one slice parameter by code that computes its elements.
//!
//! The kernel keeps the slice's length, and every check against it. Each pointer into the slice
//! becomes a position, so the code is asked only for positions that the kernel could have read.

use std::mem::take;

use super::{
    Argument, BinOp, Builder, Definition, Op, Program, Space, Stmt, Temp, USIZE, edit_blocks, walk,
};
use crate::base::element::Type;
use crate::runtime::Site;

/// Appends the code for some consecutive elements, and gives them. It takes the extra arguments,
/// the first element's position, and the number of elements, of which the position is a multiple.
pub(crate) type Read<'a> = &'a dyn Fn(&mut Builder, &[Temp], Temp, usize) -> Vec<Temp>;

/// The generated code has no checks, so no report names this.
pub(super) static SITE: Site = Site { file: file!(), line: line!(), column: 1, text: "" };

struct Substitution<'a> {
    ir: Builder,
    read: Read<'a>,
    words: Vec<Temp>,
    /// For each temporary of the kernel, whether it pointed into the slice.
    is_position: Vec<bool>,
    /// For each of them, how many of its lowest bits are always zero.
    zero_bits: Vec<u32>,
}

impl Program {
    /// Computes the elements of array parameter number `array`, a read-only slice, by `read`. In the
    /// arguments, `words` words for `read` take the place of the slice's address.
    ///
    /// `None` if the kernel does anything with a pointer into the slice but move it, prefetch through
    /// it, or load whole elements.
    pub fn substitute(mut self, array: usize, words: usize, read: Read<'_>) -> Option<Self> {
        let leaf = self.array_leaf(array)?;
        let is_read = |op: &Op| matches!(op, Op::Load(_) | Op::LoadWide(_) | Op::Prefetch(_));
        let is_position = self.pointers_into(self.arguments[leaf].temp, is_read)?;
        for temp in self.all().filter(|temp| is_position[temp.0]) {
            let op = match *self.op(temp) {
                Op::Offset(_, index) if *self.ty(index) != USIZE => return None,
                Op::Offset(base, index) => Op::Binary(BinOp::Add, base, index),
                _ => Op::Constant(0),
            };
            self.temps[temp.0] = Definition { ty: USIZE, op, space: Space::Unknown };
        }
        let (zero_bits, words) = (self.zero_bits(), self.replace_leaf(leaf, words));
        let mut body = take(&mut self.body);
        let ir = Builder::resume(self, &SITE);
        let mut pass = Substitution { ir, read, words, is_position, zero_bits };
        edit_blocks(&mut body, |block| {
            take(block).into_iter().for_each(|statement| pass.statement(statement));
            *block = take(&mut pass.ir.block);
        });
        pass.ir.block = body;
        let mut program = pass.ir.finish();
        program.simplify();
        Some(program)
    }

    /// The argument that is the address of array parameter number `array`.
    pub(super) fn array_leaf(&self, array: usize) -> Option<usize> {
        let is_pointer = |&leaf: &usize| self.space(self.arguments[leaf].temp) != Space::Unknown;
        (0..self.arguments.len()).filter(is_pointer).nth(array)
    }

    /// Marks `start` and the pointers that are moved from it, unless one of them escapes to an op that is
    /// not `allowed`.
    pub(super) fn pointers_into(&self, start: Temp, allowed: fn(&Op) -> bool) -> Option<Vec<bool>> {
        let (mut marked, mut escapes) = (vec![false; self.temps.len()], false);
        marked[start.0] = true;
        walk(&self.body, &mut |statement| match statement
            .defined()
            .map(|temp| (temp, self.op(temp)))
        {
            Some((temp, &Op::Offset(base, _))) => marked[temp.0] = marked[base.0],
            Some((_, op)) if allowed(op) => {}
            _ => escapes |= self.inputs(statement).iter().any(|input| marked[input.0]),
        });
        (!escapes).then_some(marked)
    }

    /// For each `usize`, a lower bound on its trailing zeros.
    fn zero_bits(&self) -> Vec<u32> {
        let mut bits = vec![0; self.temps.len()];
        for temp in self.in_order().into_iter().filter(|&temp| *self.ty(temp) == USIZE) {
            bits[temp.0] = match *self.op(temp) {
                Op::Constant(value) => value.trailing_zeros(),
                Op::WaveSize => 32u32.ilog2(),
                Op::Binary(BinOp::Add | BinOp::Sub, a, b) | Op::Select(_, a, b) => {
                    bits[a.0].min(bits[b.0])
                }
                Op::Binary(BinOp::Mul, a, b) => (bits[a.0] + bits[b.0]).min(u64::BITS),
                Op::Binary(BinOp::BitAnd, a, b) => bits[a.0].max(bits[b.0]),
                _ => 0,
            };
        }
        bits
    }

    /// Puts `count` words in the place of an argument of one word, and gives them.
    pub(super) fn replace_leaf(&mut self, leaf: usize, count: usize) -> Vec<Temp> {
        let (first, start) = (self.temps.len(), self.arguments[leaf].offset);
        for later in &mut self.arguments[leaf + 1..] {
            later.offset = later.offset - 8 + 8 * count;
        }
        let word = |_| Definition { ty: USIZE, op: Op::Argument(leaf), space: Space::Unknown };
        self.temps.extend((0..count).map(word));
        let word = |n| Argument {
            temp: Temp(first + n),
            offset: start + 8 * n,
            size: 8,
            inner_stride: false,
            is_captured: false,
        };
        self.arguments.splice(leaf..=leaf, (0..count).map(word));
        for (leaf, argument) in self.arguments.iter().enumerate() {
            self.temps[argument.temp.0].op = Op::Argument(leaf);
        }
        (first..first + count).map(Temp).collect()
    }
}

impl Substitution<'_> {
    fn statement(&mut self, statement: Stmt) {
        let Stmt::Define(temp) = statement else { return self.ir.block.push(statement) };
        let is_position = |at: Temp| self.is_position.get(at.0) == Some(&true);
        let ty = self.ir.program.ty(temp).clone();
        self.ir.program.temps[temp.0].op = match *self.ir.program.op(temp) {
            Op::Load(at) if is_position(at) => Op::Reinterpret(self.elements(at, 1, &ty)[0]),
            Op::LoadWide(at) if is_position(at) => Op::Build(self.wide(at, &ty)),
            Op::Prefetch(at) if is_position(at) => return self.prefetch(at, &ty),
            _ => return self.ir.block.push(statement),
        };
        self.ir.block.push(statement);
    }

    /// The elements as the kernel's type `ty`, which may have another sign than they do.
    fn elements(&mut self, position: Temp, count: usize, ty: &Type) -> Vec<Temp> {
        let mut elements = (self.read)(&mut self.ir, &self.words, position, count);
        for element in &mut elements {
            if self.ir.program.ty(*element) != ty {
                *element = self.ir.define(ty.clone(), Op::Reinterpret(*element));
            }
        }
        elements
    }

    /// Reads the elements together if the position is known to be a multiple of their number. A test
    /// at run time would double the code, and keep the compiler from gathering the loads.
    fn wide(&mut self, position: Temp, array: &Type) -> Vec<Temp> {
        let (count, ty) = (array.parts().len(), array.part(0));
        if count.is_power_of_two() && count.ilog2() <= self.zero_bits[position.0] {
            return self.elements(position, count, &ty);
        }
        let single = |n| {
            let at = self.ir.with(BinOp::Add, position, n as i128);
            self.elements(at, 1, &ty)[0]
        };
        (0..count).map(single).collect()
    }

    /// Prefetches what the element is computed from. Its value is unused, so simplification leaves
    /// only the loads that give addresses.
    fn prefetch(&mut self, position: Temp, unit: &Type) {
        let outer = self.ir.begin_block();
        (self.read)(&mut self.ir, &self.words, position, 1);
        let (mut code, ir) = (self.ir.begin_block(), &mut self.ir);
        edit_blocks(&mut code, |block| {
            for statement in take(block) {
                if let Some(&Op::Load(address)) = statement.defined().map(|t| ir.program.op(t))
                    && ir.program.space(address) == Space::ReadOnly
                {
                    ir.define(unit.clone(), Op::Prefetch(address));
                }
                ir.block.push(statement);
            }
            *block = take(&mut ir.block);
        });
        self.ir.block = outer;
        self.ir.block.append(&mut code);
    }
}
