//! The cells of a work-item under [`Lines`].

use super::code::Generator;
use super::point::{Coordinate, Point};
use crate::fusion::recipe::{GROUP, HINT, Lines, SECTOR};
use crate::ir::{BinOp, Temp};

impl Generator<'_> {
    pub fn lines(&mut self, lines: &Lines, group: Temp, local: Temp) {
        let (x, mut at) = (self.pass.kept() - 1, self.unravel(group, &lines.counts));
        let (tile, (line, lane)) = (at[x], self.divide_by(local, lines.lanes));
        at[x] = self.int(0);
        let Some(y) = x.checked_sub(1) else {
            let start = self.point(&at);
            return self.line(lines, &start, tile, lane);
        };
        let (together, depth) = (GROUP / lines.lanes, self.int(lines.depth as i64));
        let first = self.times(at[y], together * lines.depth);
        let (first, height) = (self.add(first, line), self.term(self.pass.lens[y]));
        self.repeat(depth, |g, step| {
            let down = g.times(step, together);
            at[y] = g.add(first, down);
            let (exists, start) = (g.less(at[y], height), g.point(&at));
            g.when(exists, |g| {
                g.fetch_line(lines, at.clone(), tile, lane);
                g.line(lines, &start, tile, lane);
            });
        });
    }

    /// Gives the hints for the work-item's place on a later line than that at `at`.
    fn fetch_line(&mut self, lines: &Lines, mut at: Vec<Temp>, tile: Temp, lane: Temp) {
        let (Some(ahead), x) = (&lines.ahead, self.pass.kept() - 1) else { return };
        let [down, height, len] =
            [ahead.lines, self.pass.lens[x - 1], self.pass.lens[x]].map(|term| self.term(term));
        let (room, first) =
            (self.binary(BinOp::Sub, height, at[x - 1]), self.times(tile, lines.lanes));
        let vector = self.add(first, lane);
        at[x] = self.times(vector, lines.width);
        let (has_line, has_vector) = (self.less(down, room), self.less(at[x], len));
        let exists = self.and(has_line, has_vector);
        for &array in &ahead.arrays {
            let in_hint = (HINT / (lines.width * self.pass.arrays[array].ty.size())).max(1);
            let place = self.with(BinOp::BitAnd, lane, in_hint as i64 - 1);
            let is_first = self.with(BinOp::Eq, place, 0);
            let gives = self.and(exists, is_first);
            self.when(gives, |g| {
                let mut at = at.clone();
                at[x - 1] = g.add(at[x - 1], down);
                let (point, zero) = (g.point(&at), g.int(0));
                g.prefetch(array, &point.at_start(zero));
            });
        }
    }

    /// The cells on the line that begins at `start`.
    fn line(&mut self, lines: &Lines, start: &Point, tile: Temp, lane: Temp) {
        let (x, output, width) = (self.pass.kept() - 1, self.pass.stores[0].0, lines.width);
        let (len, address) = (self.term(self.pass.lens[x]), self.address(output, start, 0));
        let (lead, size) = (self.phase(address, SECTOR), self.pass.arrays[output].ty.size());
        let (lead, first) = (
            self.with(BinOp::Shr, lead, size.ilog2().into()),
            self.times(tile, lines.lanes * width),
        );
        let first = self.binary(BinOp::Sub, first, lead);
        let cell = |at: Temp| {
            let mut cell = start.clone();
            cell.at[x] = Some(Coordinate::at(at));
            cell
        };
        let is_inner = |g: &mut Self, at: Temp| {
            let room = g.plus(len, 1 - width as i64);
            g.within(at, room)
        };
        let own = self.times(lane, width);
        let own = self.add(first, own);
        let inner = is_inner(self, own);
        self.when(inner, |g| {
            g.write(&mut Vec::from_iter(cell(own).vector(x, width)));
        });
        let last = self.plus(first, ((lines.lanes - 1) * width) as i64);
        let (starts_inside, ends_inside) = (is_inner(self, first), is_inner(self, last));
        let is_whole = self.and(starts_inside, ends_inside);
        let (has_end, count) = (self.ir.not(is_whole), self.int(width as i64));
        self.when(has_end, |g| {
            g.repeat(count, |g, step| {
                let along = g.times(step, lines.lanes);
                let along = g.add(along, lane);
                let vector = g.with(BinOp::BitAnd, along, -(width as i64));
                let (at, vector) = (g.add(first, along), g.add(first, vector));
                let (exists, is_done) = (g.within(at, len), is_inner(g, vector));
                let is_left = g.ir.not(is_done);
                let runs = g.and(exists, is_left);
                g.when(runs, |g| g.write(&mut [cell(at)]));
            })
        });
    }
}
