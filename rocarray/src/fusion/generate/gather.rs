//! Loads at indices that the pass computes.

use std::sync::Arc;

use super::code::{Generator, type_of};
use super::point::Point;
use crate::base::element::Scalar;
use crate::base::fault::Category;
use crate::fusion::graph::Ty;
use crate::ir::{BinOp, Builder, Message, Op, Program, Space, Stmt, Temp, USIZE};

impl Generator<'_> {
    /// The value `id`, which is a gather from the buffer at this word. A bad index loads the first
    /// element in vain, so that no load needs a branch.
    pub fn gather(&mut self, id: usize, buffer: usize, point: &Point) -> Temp {
        let value = &self.pass.values[id];
        let [index, offset, stride, len] =
            [0, 1, 2, 3].map(|number| point.value(value.operands[number]));
        let signed = self.ir.scalar(index).is_signed();
        let index = self.cast(index, if signed { Scalar::I64 } else { Scalar::U64 });
        let [position, offset, stride, len] =
            [index, offset, stride, len].map(|own| self.cast(own, Scalar::U64));
        let (is_inside, zero) = (self.less(position, len), self.ir.usize(0));
        let nearest = self.select(is_inside, position, zero);
        let moved = self.binary(BinOp::Mul, nearest, stride);
        let (start, offset) = (
            self.pointer(self.words[buffer], value.ty, Space::ReadOnly),
            self.binary(BinOp::Add, offset, moved),
        );
        let address = self.op(self.ty(start), Op::Offset(start, offset));
        let (element, nothing) =
            (self.op(type_of(value.ty), Op::Load(address)), self.ir.zero(&type_of(value.ty)));
        let result = self.select(is_inside, element, nothing);
        if value.can_fail() {
            let is_bad = self.ir.not(is_inside);
            let fails = self.and(point.is_live, is_bad);
            let function = self.functions[&(value.def, value.ty)];
            self.deferred.push((fails, function, point.at_start(zero), [position, len]));
        }
        result
    }

    /// Reports the bad indices of the gathers so far. That comes after all of their loads, which a branch
    /// would keep from being under way together.
    pub fn report_indices(&mut self) {
        for (fails, function, point, [position, len]) in std::mem::take(&mut self.deferred) {
            self.when(fails, |g| {
                let item = g.number(&point, 0..point.at.len());
                g.ir.define(USIZE, Op::Invoke(function, vec![item, position, len]));
            });
        }
    }
}

/// A function that fails for an index outside a length, at the line that ran the gather.
pub(super) fn index_check(mut ir: Builder, index: Ty) -> Program {
    let mut parameter = |ty| ir.leaf(ty, Space::Unknown, 0, 0);
    let [position, len, result] = [USIZE, USIZE, USIZE.pointer()].map(&mut parameter);
    let text = Arc::new(move |words: &[u64]| {
        let signed = matches!(index, Ty::Scalar(scalar) if scalar.is_signed());
        let index = if signed { i128::from(words[0] as i64) } else { words[0].into() };
        format!("index out of bounds: the len is {} but the index is {index}", words[1])
    });
    ir.program.reports.push(Message { site: None, category: Category::Other, text });
    let holds = ir.binary(BinOp::Lt, position, len);
    ir.block.push(Stmt::Check { holds, report: 0, operands: vec![position, len] });
    ir.write_to(result, position);
    ir.finish()
}
