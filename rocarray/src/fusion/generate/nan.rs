//! The steps of `ROCARRAY_CHECK_NAN` in a pass.

use std::sync::Arc;

use super::code::Generator;
use super::point::Point;
use crate::base::element::Scalar;
use crate::base::fault::Category;
use crate::fusion::graph::{NOTE_WORDS, NanStep};
use crate::ir::{BinOp, Builder, Message, Op, Program, Space, Stmt, Temp, USIZE};
use crate::runtime::nan;

impl Generator<'_> {
    /// The value `id`, which is this step.
    pub fn nan_step(&mut self, id: usize, step: NanStep, point: &Point) -> Temp {
        let value = &self.pass.values[id];
        let operands: Vec<_> = value.operands.iter().map(|&id| point.value(id)).collect();
        let zero = self.ir.usize(0);
        match step {
            NanStep::Test => self.ir.predicate("is_nan", &operands),
            NanStep::Note(origin) => {
                let holds = self.ir.makes_no_nan(operands[0], &operands[1..]);
                let origin = self.ir.usize(origin as usize);
                let mut words = vec![self.select(holds, zero, origin)];
                words.extend(self.ir.words_of_numbers(&operands[1..]));
                words.resize(NOTE_WORDS, zero);
                self.build(words)
            }
            NanStep::First => {
                let mut words = vec![zero; NOTE_WORDS];
                for &note in operands.iter().rev() {
                    let has_origin = self.has_origin(note);
                    for (index, word) in words.iter_mut().enumerate() {
                        let own = self.part(note, index);
                        *word = self.select(has_origin, own, *word);
                    }
                }
                self.build(words)
            }
            NanStep::Report => {
                let [result, note, element, list] = [0, 1, 2, 3].map(|index| operands[index]);
                let tests = [self.has_origin(note)].into_iter();
                let fails = tests
                    .chain(value.when.map(|when| point.value(when)))
                    .fold(point.is_live, |all, test| self.and(all, test));
                let function = self.functions[&(value.def, value.ty)];
                self.when(fails, |g| {
                    let mut arguments = vec![g.cast(element, Scalar::U64), list];
                    arguments.extend((0..NOTE_WORDS).map(|index| g.part(note, index)));
                    g.ir.define(USIZE, Op::Invoke(function, arguments));
                });
                result
            }
        }
    }

    fn has_origin(&mut self, note: Temp) -> Temp {
        let origin = self.part(note, 0);
        self.with(BinOp::Ne, origin, 0)
    }
}

/// A function of a list of origins and a note, which fails if the note has an origin.
pub(super) fn nan_report(mut ir: Builder) -> Program {
    let mut parameter = |ty| ir.leaf(ty, Space::Unknown, 0, 0);
    let operands: Vec<_> = (0..=NOTE_WORDS).map(|_| parameter(USIZE)).collect();
    let (result, origin) = (parameter(USIZE.pointer()), operands[1]);
    let text = Arc::new(|words: &[u64]| nan::explain(words).1);
    ir.program.reports.push(Message { site: None, category: Category::NanInStatement, text });
    let holds = ir.with(BinOp::Eq, origin, 0);
    ir.block.push(Stmt::Check { holds, report: 0, operands });
    ir.write_to(result, origin);
    ir.finish()
}
