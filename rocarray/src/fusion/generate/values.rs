//! Computes a pass's values at points.

use std::sync::Arc;

use super::code::{Generator, type_of};
use super::gather::index_check;
use super::nan::nan_report;
use super::point::{Coordinate, Point};
use super::reducers::Batch;
use crate::Result;
use crate::base::element::Scalar;
use crate::base::fault::Category;
use crate::base::operation::Operation;
use crate::fusion::graph::{Reduction, Ty, division_report};
use crate::fusion::pass::{Access, Def};
use crate::ir::{BinOp, Builder, Message, Op, Program, Space, Stmt, Temp};
use crate::runtime::Site;

impl Generator<'_> {
    /// Gives the program a function for each thing that can fail. Such a function reports its
    /// failure and gives zeros, so the pass goes on and writes every element.
    pub fn define_functions(&mut self) -> Result<()> {
        for value in self.pass.values.iter().filter(|value| value.can_fail()) {
            let def = match value.def {
                Def::Reduce(Reduction::User(function), _) => Def::Call(function),
                def => def,
            };
            if self.functions.contains_key(&(def, value.ty)) {
                continue;
            }
            self.functions.insert((def, value.ty), self.ir.program.functions.len());
            let function = match def {
                Def::Call(function) => function.program()?,
                Def::Nan(_) => nan_report(Builder::new(self.ir.site)),
                Def::Gather { .. } => {
                    index_check(Builder::new(self.ir.site), self.pass.values[value.operands[0]].ty)
                }
                _ => division(
                    Builder::new(self.ir.site),
                    def == Def::Apply(Operation::Rem),
                    value.ty,
                ),
            };
            self.ir.program.functions.push(function);
        }
        Ok(())
    }

    /// Computes as much of what `roots` need as the points' axes decide. They must be alike in which
    /// axes and values they have.
    pub fn compute(&mut self, roots: &[usize], points: &mut [Point]) {
        let (needed, open) =
            (self.pass.needs(roots, |id| points[0].values[id].is_some()), !points[0].bound_axes());
        let ids: Vec<_> =
            (0..needed.len()).filter(|&id| needed[id] && self.axes[id] & open == 0).collect();
        // All loads come first, so that no branch keeps one from being under way with the others.
        let (loads, rest): (Vec<_>, Vec<_>) =
            ids.iter().partition(|&&id| matches!(self.pass.values[id].def, Def::Load(_)));
        for ids in [loads, rest] {
            for point in &mut *points {
                ids.iter().for_each(|&id| point.values[id] = Some(self.value(id, point)));
            }
        }
        self.report_indices();
    }

    /// The loads that `roots` need and a point lacks.
    pub fn loads(&self, roots: &[usize], point: &Point) -> Vec<usize> {
        let needed = self.pass.needs(roots, |id| point.values[id].is_some());
        (0..needed.len())
            .filter(|&id| needed[id] && matches!(self.pass.values[id].def, Def::Load(_)))
            .collect()
    }

    /// Computes the outputs and stores them.
    pub fn write(&mut self, points: &mut [Point]) {
        let cells = self.results(points);
        self.store(&cells);
    }

    /// The cells that have the outputs of some points. Where a work-item runs the first loop alone and
    /// the outputs spread over it, those are the cells of that loop.
    pub fn results(&mut self, points: &mut [Point]) -> Vec<Point> {
        self.compute(&self.outputs(), points);
        if !self.pass.spreads || points[0].at[self.pass.kept()].is_some() {
            return points.to_vec();
        }
        let rows: Vec<_> = points.iter().map(|point| self.cells_of_loop(0, point)).collect();
        // The lanes of each vector must follow each other.
        let (together, mut cells) = (points[0].on(self.pass.kept() - 1).width, Vec::new());
        let is_along_loop = self.pass.stores.iter().all(|store| {
            matches!(self.pass.arrays[store.0].access, Access::Vector { axis, .. } if axis >= self.pass.kept())
        });
        for rows in rows.chunks(if is_along_loop { 1 } else { together }) {
            cells.extend(
                (0..rows[0].len()).flat_map(|k| rows.iter().map(move |row| row[k].clone())),
            );
        }
        self.compute(&self.outputs(), &mut cells);
        cells
    }

    pub fn outputs(&self) -> Vec<usize> {
        self.pass.stores.iter().map(|store| store.1).collect()
    }

    /// Gives the code that follows the source line of a value, if line tables are wanted.
    pub fn attribute(&mut self, id: usize) {
        if let Some(location) = self.recipe.locations.get(id) {
            self.ir.at(Site::of(location));
        }
    }

    fn value(&mut self, id: usize, point: &Point) -> Temp {
        self.attribute(id);
        let value = &self.pass.values[id];
        let (ty, operands) =
            (type_of(value.ty), || value.operands.iter().map(|&id| point.value(id)));
        match value.def {
            Def::Load(array) => self.load(array, point),
            Def::Scalar(word) => self.scalar(word, value.ty),
            Def::Index(index) => {
                let index = self.index_at(&self.pass.indices[index].0, point);
                self.cast(index, Scalar::I64)
            }
            Def::Within(index) => {
                let (of, bound) = &self.pass.indices[index];
                let (of, bound) = (self.index_at(of, point), self.term(*bound));
                self.within(of, bound)
            }
            Def::Gather { buffer, .. } => self.gather(id, buffer, point),
            Def::Nan(step) => self.nan_step(id, step, point),
            Def::Neighbour => unreachable!("the schedule supplies it"),
            Def::Reduce(_, over) => self.unrolled(id, over, point),
            Def::Apply(operation) if !value.can_fail() => {
                self.op(ty, Op::Element(operation, operands().collect()))
            }
            // Cells that have the same operands share such a call.
            Def::Call(function) if value.when.is_none() && !function.traits().can_report => {
                let (item, function) = (self.ir.usize(0), self.functions[&(value.def, value.ty)]);
                let call = self.invocation(function, item, operands());
                self.op(ty, call)
            }
            Def::Apply(_) | Def::Call(_) => {
                let runs = value
                    .when
                    .map_or(point.is_live, |when| self.and(point.is_live, point.value(when)));
                let (zero, function) = (self.ir.zero(&ty), self.functions[&(value.def, value.ty)]);
                let result = self.variable(zero);
                self.when(runs, |g| {
                    let bound = (0..point.at.len()).filter(|&axis| point.at[axis].is_some());
                    let item = g.number(point, bound);
                    let call = g.invocation(function, item, operands());
                    let own = g.ir.define(ty, call);
                    g.ir.write_to(result, own);
                });
                self.ir.load(result)
            }
        }
    }

    /// A call of one of the program's functions. The words that it has captured are the last operand,
    /// and it gets each of their leaves apart.
    pub fn invocation(
        &mut self,
        function: usize,
        item: Temp,
        operands: impl IntoIterator<Item = Temp>,
    ) -> Op {
        let mut all: Vec<_> = [item].into_iter().chain(operands).collect();
        let leaves = self.ir.program.functions[function].arguments.iter();
        let leaves: Vec<_> =
            leaves.filter(|leaf| leaf.is_captured).map(|leaf| (leaf.offset, leaf.size)).collect();
        if let Some(words) = all.pop_if(|_| !leaves.is_empty()) {
            for (offset, size) in leaves {
                let word = self.part(words, offset / 8);
                let low = self.with(BinOp::Shr, word, offset as i64 % 8 * 8);
                all.push(self.cast(low, Scalar::unsigned(size)));
            }
        }
        Op::Invoke(function, all)
    }

    /// The scalar whose bytes start at an argument word.
    fn scalar(&mut self, word: usize, ty: Ty) -> Temp {
        let (size, whole) = (ty.size(), type_of(ty));
        if size == 0 {
            return self.ir.zero(&whole);
        }
        if let Ty::Captured(count) = ty {
            return self.build(self.words[word..][..count].to_vec());
        }
        let piece = 1 << size.trailing_zeros().min(3);
        let pieces = (0..size).step_by(piece).map(|start| {
            let low = self.with(BinOp::Shr, self.words[word + start / 8], start as i64 % 8 * 8);
            self.cast(low, Scalar::unsigned(piece))
        });
        let pieces: Vec<_> = pieces.collect();
        if ty == Ty::Scalar(Scalar::Bool) {
            return self.with(BinOp::Ne, pieces[0], 0);
        }
        let bits = if let [only] = pieces[..] { only } else { self.build(pieces) };
        self.reinterpret(bits, whole)
    }

    /// Each position of a loop that one work-item runs.
    pub fn cells_of_loop(&mut self, over: usize, point: &Point) -> Vec<Point> {
        let (axes, width, zero) =
            (self.pass.loops[over].clone(), self.recipe.widths[over], self.int(0));
        let mut cells = vec![point.clone()];
        for axis in axes.clone() {
            let (len, width) =
                (self.pass.lens[axis].value(&[]), if axis + 1 == axes.end { width } else { 1 });
            let along = |cell: Point| {
                (0..len).step_by(width).flat_map(move |plus| {
                    let mut cell = cell.clone();
                    cell.at[axis] = Some(Coordinate { plus, ..Coordinate::at(zero) });
                    cell.vector(axis, width)
                })
            };
            cells = cells.into_iter().flat_map(along).collect();
        }
        cells
    }

    /// A reduction over such a loop.
    fn unrolled(&mut self, id: usize, over: usize, point: &Point) -> Temp {
        let (mut cells, zero) = (self.cells_of_loop(over, point), self.int(0));
        let (reducer, operand) = (self.reducer(id, point), self.pass.values[id].operands[0]);
        self.compute(&[operand], &mut cells);
        let exists =
            if self.pass.values[id].can_fail() { point.is_live } else { self.ir.truth(true) };
        let vectors = vec![cells.iter().map(|cell| cell.value(operand)).collect()];
        let batch = Batch { vectors, exists: vec![exists], needs_masks: false, starts: vec![zero] };
        let running = self.fold(reducer, &batch);
        self.finish(reducer, running)
    }
}

/// An integer division that fails where Rust's does, at the line that ran the expression.
fn division(mut ir: Builder, is_remainder: bool, ty: Ty) -> Program {
    let integer = type_of(ty);
    let mut parameter = |ty| ir.leaf(ty, Space::Unknown, 0, 0);
    let [x, y, result] = [integer.clone(), integer.clone(), integer.pointer()].map(&mut parameter);
    let (scalar, mut holds) = (ir.scalar(x), ir.with(BinOp::Ne, y, 0));
    if scalar.is_signed() {
        let (has_room, keeps_sign) =
            (ir.with(BinOp::Ne, x, scalar.least()), ir.with(BinOp::Ne, y, -1));
        let fits = ir.binary(BinOp::BitOr, has_room, keeps_sign);
        holds = ir.binary(BinOp::BitAnd, holds, fits);
    }
    // Narrow operands share a word, which saves the fault path a register.
    let operands = match ty.size() {
        ..=4 => {
            let [low, high] = [x, y].map(|operand| {
                let bits = ir.cast(operand, Scalar::unsigned(ty.size()));
                ir.cast(bits, Scalar::U64)
            });
            let high = ir.with(BinOp::Shl, high, 32);
            vec![ir.binary(BinOp::BitOr, low, high)]
        }
        _ => vec![x, y],
    };
    let text = Arc::new(move |words: &[u64]| match ty.size() {
        ..=4 => division_report(is_remainder, ty, words[0] & 0xffff_ffff, words[0] >> 32),
        _ => division_report(is_remainder, ty, words[0], words[1]),
    });
    ir.program.reports.push(Message { site: None, category: Category::Other, text });
    ir.block.push(Stmt::Check { holds, report: 0, operands });
    let value = ir.binary(if is_remainder { BinOp::Rem } else { BinOp::Div }, x, y);
    ir.write_to(result, value);
    ir.finish()
}
