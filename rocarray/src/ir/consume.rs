//! Replaces the stores of tiles in one view parameter by code that takes their elements.
//!
//! As in [`substitute`](super::substitute), each pointer into the view becomes a position, and the kernel
//! keeps every check. So the code gets only positions that the kernel could have written.

use std::mem::take;
use std::sync::Arc;

use super::edit_blocks;
use super::substitute::SITE;
use super::{BinOp, Builder, Definition, Id, Op, Program, Space, Stmt, Temp, TileOp, USIZE};
use crate::Result;
use crate::base::element::{Scalar, Type};

/// The most elements that the code gets at once, and the most runs. Its loads for all of them are under way
/// together.
const BATCH: usize = 32;
const RUNS: usize = 8;

/// Consecutive elements that a kernel would have stored.
pub(crate) struct Run {
    /// A `usize`, and a multiple of the number of elements. It is valid even if the run is not live.
    pub position: Temp,
    /// False for a run beyond the view's edge, which must have no effect.
    pub is_live: Temp,
    pub elements: Vec<Temp>,
}

/// Appends the code for some runs of one length, given the extra arguments.
pub(crate) type Write<'a> = &'a dyn Fn(&mut Builder, &[Temp], &[Run]) -> Result<()>;

struct Consumption<'a> {
    ir: Builder,
    write: Write<'a>,
    words: Vec<Temp>,
    width: usize,
    /// For each temporary of the kernel, whether it pointed into the view.
    is_position: Vec<bool>,
}

impl Program {
    /// Gives what the kernel stores in array parameter number `array` to `write`, in runs of `width`. In the
    /// arguments, `words` words for `write` and the first element's position take the place of the address.
    ///
    /// Unless `width` is 1, the rows of the view and of each stored tile must consist of aligned runs.
    /// `None` if the kernel does anything with a pointer into the view but move it and store tiles.
    pub fn substitute_stores(
        mut self,
        array: usize,
        [words, width]: [usize; 2],
        write: Write<'_>,
    ) -> Result<Option<Self>> {
        let Some(leaf) = self.array_leaf(array) else { return Ok(None) };
        let (start, last) = (self.arguments[leaf].temp, leaf + words);
        let is_store = |op: &Op| matches!(op, Op::Tile(TileOp::CopyOut, ..));
        let Some(is_position) = self.pointers_into(start, is_store) else { return Ok(None) };
        let mut words = self.replace_leaf(leaf, words + 1);
        for temp in self.all().filter(|temp| is_position.get(temp.0) == Some(&true)) {
            let op = if temp == start { Op::Argument(last) } else { self.op(temp).clone() };
            self.temps[temp.0] = Definition { ty: USIZE, op, space: Space::Unknown };
        }
        words.pop().inspect(|spare| self.temps[spare.0].op = Op::Constant(0));
        self.arguments[last].temp = start;

        let (mut body, mut result) = (take(&mut self.body), Ok(()));
        let ir = Builder::resume(self, &SITE);
        let mut pass = Consumption { ir, write, words, width, is_position };
        edit_blocks(&mut body, |block| {
            for statement in take(block) {
                result = result.clone().and_then(|()| pass.statement(statement));
            }
            *block = take(&mut pass.ir.block);
        });
        result?;
        pass.ir.block = body;
        let mut program = pass.ir.finish();
        program.simplify();
        Ok(Some(program))
    }
}

impl Consumption<'_> {
    fn statement(&mut self, statement: Stmt) -> Result<()> {
        let is_position = |temp: Temp| self.is_position.get(temp.0) == Some(&true);
        if let Stmt::Define(temp) = statement {
            match self.ir.program.op(temp).clone() {
                Op::Offset(base, index) if is_position(base) => {
                    let index = self.ir.cast(index, Scalar::U64);
                    self.ir.program.temps[temp.0].op = Op::Binary(BinOp::Add, base, index);
                }
                Op::Tile(TileOp::CopyOut, sides, operands) if is_position(operands[0]) => {
                    return self.tile([sides[0], sides[1]], &operands);
                }
                _ => {}
            }
        }
        self.ir.block.push(statement);
        Ok(())
    }

    /// An unrolled loop over the work-item's runs, given the operands of the tile's store.
    fn tile(&mut self, [m, n]: [usize; 2], operands: &[Temp]) -> Result<()> {
        let &[corner, rows, columns, row_stride, step, rank, own] = operands else {
            unreachable!("a tile's store has these operands")
        };
        // A work-item has a multiple of half a row.
        let (ir, width, batch) =
            (&mut self.ir, self.width, BATCH.min(n / 2).min(RUNS * self.width));
        let (start, mut end) = (ir.usize(0), ir.usize(m * n / batch));
        for axis in 0..3 {
            let items = ir.define(USIZE, Op::Id(Id::GroupSize, axis));
            end = ir.binary(BinOp::Div, end, items);
        }
        let [row_stride, step] = [row_stride, step].map(|stride| ir.cast(stride, Scalar::U64));
        let (counter, outer) = (ir.temp(USIZE, Op::Counter, Space::Unknown), ir.begin_block());
        let first = ir.with(BinOp::Mul, counter, (batch / width) as i128);
        let element = ir.program.target(own).clone();
        let run = |number: usize| {
            let number = ir.with(BinOp::Add, first, number as i128);
            let op = |kind| Op::Tile(kind, vec![n, width], vec![own, rank, number]);
            let place = ir.define(USIZE, op(TileOp::PlaceRun));
            let [i, j] = [BinOp::Div, BinOp::Rem].map(|op| ir.with(op, place, n as i128));
            let inside = [(i, rows), (j, columns)].map(|(at, len)| ir.binary(BinOp::Lt, at, len));
            let moves = [(i, row_stride), (j, step)].map(|(at, by)| ir.binary(BinOp::Mul, at, by));
            let is_live = ir.binary(BinOp::BitAnd, inside[0], inside[1]);
            let moved = ir.binary(BinOp::Add, moves[0], moves[1]);
            let moved = ir.select(is_live, moved, start);
            let all = ir.define(Type::Array(Arc::new(element.clone()), width), op(TileOp::TakeRun));
            let elements =
                (0..width).map(|at| ir.define(element.clone(), Op::Part(all, at))).collect();
            Run { position: ir.binary(BinOp::Add, corner, moved), is_live, elements }
        };
        let runs: Vec<_> = (0..batch / width).map(run).collect();
        (self.write)(ir, &self.words, &runs)?;
        let body = ir.end_block(outer);
        ir.block.push(Stmt::Count { counter, start, end, step: None, body, unroll: Some(0) });
        Ok(())
    }
}
