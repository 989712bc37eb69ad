//! The results that the parts of a row leave for a later launch.

use super::code::Generator;
use super::member::Member;
use super::point::Point;
use super::reducers::{Reducer, Running};
use crate::fusion::recipe::{Partials, Split};
use crate::ir::{BinOp, Label, Temp, USIZE};

impl Generator<'_> {
    pub fn has_partials(&mut self, partials: &Partials) -> Temp {
        let address = self.word(partials.addresses[0]);
        let address = self.reinterpret(address, USIZE);
        self.with(BinOp::Ne, address, 0)
    }

    /// The address of a partial result. `number` counts through the rows of each reduction.
    fn partial(&mut self, partials: &Partials, rows: &[Point], number: usize, part: Temp) -> Temp {
        let row = self.number(&rows[number % rows.len()], 0..self.pass.kept());
        let (row, [of_rows, of_parts]) =
            (self.cast(row, self.index), partials.pitches.map(|pitch| self.term(pitch)));
        let (first, address) =
            (self.mul(row, of_rows), self.word(partials.addresses[number / rows.len()]));
        let offset = self.mul_add(part, of_parts, first);
        self.offset(address, offset)
    }

    pub fn merge(
        &mut self,
        member: &Member<'_>,
        split: &Split,
        rows: &[Point],
        like: &Running,
        start: Temp,
    ) -> Running {
        let parts = self.vectors(member, start, split.depth);
        let merge = |(number, &(reducer, row, _)): (usize, &(Reducer, usize, Temp))| {
            let load = |&(exists, part): &(Temp, Temp)| {
                let address = self.partial(&split.from, rows, number, part);
                let (loaded, exists) = (self.ir.load(address), self.and(exists, rows[row].is_live));
                self.select(exists, loaded, reducer.identity)
            };
            let loaded: Vec<_> = parts.iter().map(load).collect();
            (reducer, row, self.tree(&loaded, &|g, x, y| g.combine(reducer, x, y)))
        };
        like.iter().enumerate().map(merge).collect()
    }

    /// If the launch leaves partial results, stores them and ends the work-item.
    pub fn leave_partials(
        &mut self,
        member: &Member<'_>,
        to: &Partials,
        rows: &[Point],
        running: &Running,
        end: Label,
    ) {
        let (leaves, is_first) = (self.has_partials(to), self.with(BinOp::Eq, member.number, 0));
        self.when(leaves, |g| {
            g.when(is_first, |g| {
                for (number, &(_, row, result)) in running.iter().enumerate() {
                    let address = g.partial(to, rows, number, member.part);
                    g.when(rows[row].is_live, |g| g.ir.write_to(address, result));
                }
            });
            g.ir.break_to(end, None);
        });
    }
}
