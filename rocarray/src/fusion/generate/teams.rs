//! The sweeps of a team over its rows.

use super::code::Generator;
use super::member::{Cells, Member};
use super::point::Point;
use super::reducers::{Batch, Reducer, Running};
use crate::fusion::graph::Reduction;
use crate::fusion::recipe::{Ahead, Teams};
use crate::ir::{BinOp, Label, Temp};

impl Generator<'_> {
    pub fn teams(&mut self, teams: &Teams, group: Temp, local: Temp, end: Label) {
        let (member, mut rows) = self.member(teams, group, local);
        let (sweeps, zero) = (self.pass.sweeps(), self.int(0));
        let mut ends = teams.guide.map(|_| self.ends(&member, &rows));
        let mut resident = teams.chain.is_none().then(|| self.batch(&member, &rows, zero));
        for (number, ids) in sweeps.iter().enumerate() {
            let roots: Vec<_> = ids.iter().flat_map(|&id| self.pass.values[id].inputs()).collect();
            self.compute(&roots, &mut rows);
            // What a nested loop reads of the row alone is loaded once, and found again in the sweep.
            for (over, row) in
                (1..self.pass.loops.len()).flat_map(|over| rows.iter().map(move |row| (over, row)))
            {
                let (loads, mut cells) = (self.loads(&roots, row), self.cells_of_loop(over, row));
                self.compute(&loads, &mut cells);
            }
            let pairs =
                ids.iter().flat_map(|&id| rows.iter().enumerate().map(move |row| (id, row)));
            let reducers = pairs.map(|(id, (number, row))| (self.reducer(id, row), number));
            let mut running: Running =
                reducers.map(|(reducer, row)| (reducer, row, reducer.identity)).collect();
            if let Some(cells) = &mut resident {
                let all = [cells].into_iter().chain(&mut ends);
                running = self.fold_all(
                    &running,
                    &rows,
                    all.collect(),
                    teams.ahead.as_ref().filter(|_| number == 0),
                    &member,
                );
            } else {
                self.sweep(&member, &rows, &mut running, ends.as_mut(), number);
            }
            self.across(&member, &mut running);
            if let Some(split) = &teams.split {
                self.leave_partials(&member, &split.to, &rows, &running, end);
            }
            for (reducer, row, running) in running {
                rows[row].values[reducer.id] = Some(self.finish(reducer, running));
            }
        }
        if !self.pass.spreads {
            let is_first = self.with(BinOp::Eq, member.number, 0);
            return self.when(is_first, |g| g.write(&mut rows));
        }
        self.compute(&self.outputs(), &mut rows);
        let write = |g: &mut Self, cells: &mut Cells| {
            cells.inherit(&rows);
            g.write(&mut cells.points);
        };
        match &mut resident {
            Some(cells) => write(self, cells),
            None => self.batches(&member, teams.depth, sweeps.len(), |g, start| {
                let mut cells = g.batch(&member, &rows, start);
                write(g, &mut cells);
            }),
        }
        // A sweep that loops may have left values that are out of reach.
        let mut ends =
            if resident.is_some() { ends } else { teams.guide.map(|_| self.ends(&member, &rows)) };
        ends.iter_mut().for_each(|cells| write(self, cells));
    }

    /// The running results of some batches. `like` says which reductions and rows.
    fn fold_all(
        &mut self,
        like: &Running,
        rows: &[Point],
        mut all: Vec<&mut Cells>,
        ahead: Option<&Ahead>,
        member: &Member<'_>,
    ) -> Running {
        let roots: Vec<_> = like.iter().map(|own| self.pass.values[own.0.id].operands[0]).collect();
        let loads = self.loads(&roots, &rows[0]);
        for cells in &mut all {
            cells.inherit(rows);
            self.compute(&loads, &mut cells.points);
        }
        ahead.inspect(|ahead| self.fetch_row(member, ahead));
        all.iter_mut().for_each(|cells| self.compute(&roots, &mut cells.points));
        let fold = |(&(reducer, row, _), &root): (&(Reducer, usize, Temp), &usize)| {
            let folded: Vec<_> =
                all.iter().map(|cells| self.fold_row(reducer, root, cells, row)).collect();
            (reducer, row, self.tree(&folded, &|g, x, y| g.combine(reducer, x, y)))
        };
        like.iter().zip(&roots).map(fold).collect()
    }

    fn fold_row(&mut self, reducer: Reducer, root: usize, cells: &Cells, row: usize) -> Temp {
        let (mut vectors, mut exists) =
            (vec![Vec::new(); cells.exists.len()], cells.exists.clone());
        for (point, &(_, vector)) in
            cells.points.iter().zip(&cells.places).filter(|cell| cell.1.0 == row)
        {
            vectors[vector].push(point.value(root));
            if matches!(reducer.reduction, Reduction::User(_)) {
                exists[vector] = point.is_live;
            }
        }
        let needs_masks = cells.is_ends || self.pass.can_fail();
        self.fold(reducer, &Batch { vectors, exists, needs_masks, starts: cells.starts.clone() })
    }

    /// Runs through the team's part of its rows, or else through the partial results that there are.
    fn sweep(
        &mut self,
        member: &Member<'_>,
        rows: &[Point],
        running: &mut Running,
        ends: Option<&mut Cells>,
        number: usize,
    ) {
        running.iter_mut().for_each(|own| own.2 = self.variable(own.2));
        let variables = &*running;
        let absorb = |g: &mut Self, more: Running| {
            for (&(reducer, _, variable), (.., more)) in variables.iter().zip(more) {
                let so_far = g.ir.load(variable);
                let both = g.combine(reducer, so_far, more);
                g.ir.write_to(variable, both);
            }
        };
        let mut reads_rows = self.ir.truth(true);
        if let Some(split) = &member.of.split {
            let merges = self.has_partials(&split.from);
            self.when(merges, |g| {
                let member = Member { len: g.term(member.of.len), ..*member };
                g.batches(&member, split.depth, 0, |g, start| {
                    let merged = g.merge(&member, split, rows, variables, start);
                    absorb(g, merged);
                })
            });
            reads_rows = self.ir.not(merges);
        }
        self.when(reads_rows, |g| {
            // Its load is under way during the loop.
            let ends = ends.map(|_| g.ends(member, rows));
            let ends =
                ends.map(|mut cells| g.fold_all(variables, rows, vec![&mut cells], None, member));
            g.batches(member, member.of.depth, number, |g, start| {
                let mut cells = g.batch(member, rows, start);
                let folded = g.fold_all(variables, rows, vec![&mut cells], None, member);
                absorb(g, folded);
            });
            ends.into_iter().for_each(|folded| absorb(g, folded));
        });
        running.iter_mut().for_each(|own| own.2 = self.ir.load(own.2));
    }
}
