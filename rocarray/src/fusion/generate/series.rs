//! A kernel whose one group runs a series of passes, from a table.
//!
//! Its arguments are the table's address, its words, and its passes. A pass's words are its kind, its
//! groups, and the arguments of that kind's recipe.

use std::sync::Arc;

use super::code::Generator;
use super::{SITE, argument, word_types};
use crate::Result;
use crate::base::element::{Scalar, Type};
use crate::fusion::graph::Ty;
use crate::fusion::recipe::{Lanes, Recipe, SERIES_WORDS, Schedule, series_group};
use crate::ir::{BinOp, Builder, Id, Op, Program, Space, Temp, USIZE};

/// The lanes that a work-item takes at a time, so that their loads are under way together.
const DEPTH: usize = 4;
/// A pass with more values gains little from that, and would compile slowly.
const LIGHT: usize = 24;

pub(super) fn program(kinds: &[Arc<Recipe>]) -> Result<Program> {
    let mut builder = Builder::new(&SITE);
    let words = (0..3).map(|word| argument(&mut builder, word, USIZE, Space::Unknown)).collect();
    // The passes are small, so the first kind's index type serves the table too.
    let mut g = Generator::new(&mut builder, &kinds[0], words);
    let local = g.id(Id::Local, 0);
    let (table, passes) = (g.stage_table(local), g.cast(g.words[2], g.index));
    let (zero, mut result) = (g.int(0), Ok(()));
    let next = g.variable(zero);
    g.repeat(passes, |g, _| {
        let start = g.ir.load(next);
        let row = g.offset(table, start);
        let kind = g.ir.load(row);
        for (number, recipe) in kinds.iter().enumerate() {
            let is_own = g.with(BinOp::Eq, kind, number as i64);
            g.when(is_own, |g| {
                let end = g.plus(start, 2 + recipe.words as i64);
                g.ir.write_to(next, end);
                let mut own = Generator::new(g.ir, recipe, Vec::new());
                result = own.define_functions().and(std::mem::replace(&mut result, Ok(())));
                if result.is_ok() {
                    own.pass_of_series(row, local);
                }
            });
        }
        g.barrier();
    });
    result.map(|()| builder.finish())
}

impl Generator<'_> {
    /// Copies the table to shared memory.
    fn stage_table(&mut self, local: Temp) -> Temp {
        let from = self.pointer(self.words[0], Ty::Scalar(Scalar::U64), Space::ReadOnly);
        let (to, len) = (self.shared(USIZE, SERIES_WORDS), self.cast(self.words[1], self.index));
        let mut words = Vec::new();
        for first in (0..SERIES_WORDS).step_by(series_group(self.recipe.wave_size)) {
            let place = self.plus(local, first as i64);
            let nearest = self.clamp(place, len, 1).1;
            let address = self.offset(from, nearest);
            words.push((self.offset(to, place), self.ir.load(address)));
        }
        words.into_iter().for_each(|(address, word)| self.ir.write_to(address, word));
        self.barrier();
        to
    }

    fn read_words(&mut self, row: Temp) {
        self.words.clear();
        for (number, (ty, space)) in word_types(self.recipe).into_iter().enumerate() {
            let place = self.int(2 + number as i64);
            let address = self.offset(row, place);
            let mut word = self.ir.load(address);
            if let Type::Pointer(_) = ty {
                word = self.ir.define(ty, Op::Reinterpret(word));
                self.ir.program.temps[word.0].space = space;
            }
            self.words.push(word);
        }
    }

    fn pass_of_series(&mut self, row: Temp, local: Temp) {
        let local = self.cast(local, self.index);
        self.read_words(row);
        match &self.recipe.schedule {
            Schedule::Map(lanes) => self.all_lanes(lanes, local),
            Schedule::Teams(teams) => {
                let one = self.int(1);
                let address = self.offset(row, one);
                let groups = self.ir.load(address);
                let groups = self.cast(groups, self.index);
                self.repeat(groups, |g, group| {
                    // The last group's results may still be read from shared memory.
                    let follows = g.with(BinOp::Gt, group, 0);
                    g.when(follows, Self::barrier);
                    g.region(|g, end| g.teams(teams, group, local, end));
                });
            }
            _ => unreachable!("a small pass has lanes or teams"),
        }
    }

    /// Takes whole batches of lanes while there are enough, and then single ones.
    fn all_lanes(&mut self, lanes: &Lanes, local: Temp) {
        let group = series_group(self.recipe.wave_size);
        let (total, mut first) = (self.term(lanes.total), local);
        let write = |g: &mut Self, first: Temp, depth: usize| {
            let mut cells = Vec::new();
            for step in 0..depth {
                let wanted = g.plus(first, (step * group) as i64);
                let (is_live, lane) =
                    if step == 0 { (g.ir.truth(true), wanted) } else { g.clamp(wanted, total, 1) };
                cells.extend(g.cells_of_lane(lanes, lane, is_live));
            }
            g.write(&mut cells);
        };
        let is_light = self.pass.values.len() <= LIGHT && self.pass.loops.is_empty();
        for depth in [DEPTH, 1].into_iter().skip((!is_light).into()) {
            // A batch is worth its dead cells if it has two live ones.
            let (rest, span) = (self.binary(BinOp::Sub, total, first), depth * group);
            let rest = self.plus(rest, (span - 1 - if depth > 1 { group } else { 0 }) as i64);
            let rounds = self.with(BinOp::Shr, rest, span.ilog2().into());
            self.repeat(rounds, |g, round| {
                let moved = g.times(round, span);
                let first = g.add(first, moved);
                write(g, first, depth);
            });
            let moved = self.times(rounds, span);
            first = self.add(first, moved);
        }
    }
}
