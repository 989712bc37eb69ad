//! The cells of a work-item under [`Teams`].

use super::code::Generator;
use super::point::{Coordinate, Point};
use crate::fusion::recipe::{Ahead, HINT, Teams};
use crate::ir::{BinOp, Temp};

/// A work-item's place in its team.
pub(super) struct Member<'s> {
    pub of: &'s Teams,
    pub local: Temp,
    pub lane: Temp,
    pub number: Temp,
    pub members: Temp,
    /// Which part of its rows the team takes.
    pub part: Temp,
    /// The vectors in a row, and the position of the first.
    pub len: Temp,
    pub head: Temp,
}

/// One batch of cells for each of a lane's rows.
pub(super) struct Cells {
    pub points: Vec<Point>,
    /// By point, its row and its vector.
    pub places: Vec<(usize, usize)>,
    /// By vector.
    pub exists: Vec<Temp>,
    pub is_ends: bool,
    pub starts: Vec<Temp>,
}

impl Cells {
    /// Takes the values that the rows have.
    pub fn inherit(&mut self, rows: &[Point]) {
        for (point, &(row, _)) in self.points.iter_mut().zip(&self.places) {
            point
                .values
                .iter_mut()
                .zip(&rows[row].values)
                .for_each(|(own, of_row)| *own = own.or(*of_row));
        }
    }
}

impl Generator<'_> {
    /// The work-item's place, and a point for each row of its lane.
    pub fn member<'s>(
        &mut self,
        of: &'s Teams,
        group: Temp,
        local: Temp,
    ) -> (Member<'s>, Vec<Point>) {
        let ordered = |(slow, fast)| if of.is_columnwise { (fast, slow) } else { (slow, fast) };
        let zero = self.int(0);
        let (team, number) =
            if of.is_solo { (local, zero) } else { ordered(self.divide(local, of.inner)) };
        let (block, part) =
            of.split.as_ref().map_or((group, zero), |split| ordered(self.divide(group, split.by)));
        let (teams, total) = (self.term(of.teams), self.term(of.lanes.total));
        let lane = self.mul_add(block, teams, team);
        let (is_live, lane) = self.clamp(lane, total, 1);
        let rows = self.cells_of_lane(&of.lanes, lane, is_live);
        let (members, len) = (self.term(of.members), self.term(of.len));
        let mut member = Member { of, local, lane, number, members, part, len, head: zero };
        if let Some((guide, _)) = of.guide {
            let (axis, size) = (self.pass.kept(), self.pass.arrays[guide].ty.size());
            let address = self.address(guide, &rows[0].at_start(zero), 0);
            let phase = self.phase(address, of.width * size);
            let into_vector = self.with(BinOp::Shr, phase, size.ilog2().into());
            let back = self.binary(BinOp::Sub, zero, into_vector);
            member.head = self.with(BinOp::BitAnd, back, of.width as i64 - 1);
            let elements = self.term(self.pass.lens[axis]);
            let rest = self.binary(BinOp::Sub, elements, member.head);
            member.len = self.with(BinOp::Shr, rest, of.width.ilog2().into());
        }
        (member, rows)
    }

    /// Runs `body` with the first vector of each batch of the team's part. Every other sweep goes
    /// backwards, and so starts with what is still in the cache.
    pub fn batches(
        &mut self,
        member: &Member<'_>,
        depth: usize,
        sweep: usize,
        body: impl FnOnce(&mut Self, Temp),
    ) {
        let (chain, size) =
            (self.term(member.of.chain.expect("it loops")), self.times(member.members, depth));
        let first = self.mul(member.part, chain);
        self.repeat(chain, |g, mut number| {
            if sweep % 2 == 1 {
                let last = g.plus(chain, -1);
                number = g.binary(BinOp::Sub, last, number);
            }
            let number = g.add(first, number);
            let start = g.mul(number, size);
            let exists = g.less(start, member.len);
            g.when(exists, |g| body(g, start));
        });
    }

    /// This member's vectors of the batch at `start`: whether each exists, and its number if so.
    pub fn vectors(&mut self, member: &Member<'_>, start: Temp, depth: usize) -> Vec<(Temp, Temp)> {
        let first = self.add(start, member.number);
        let vector = |step| {
            let moved = self.times(member.members, step);
            let wanted = self.add(first, moved);
            self.clamp(wanted, member.len, 1)
        };
        (0..depth).map(vector).collect()
    }

    pub fn batch(&mut self, member: &Member<'_>, rows: &[Point], start: Temp) -> Cells {
        let (of, mut vectors, mut starts) = (member.of, Vec::new(), Vec::new());
        for (exists, vector) in self.vectors(member, start, of.depth) {
            let mut at = self.unravel(vector, &of.counts);
            let (last, start) =
                (self.times(at[of.counts.len()], of.width), self.times(vector, of.width));
            at[of.counts.len()] = self.add(last, member.head);
            vectors.push((exists, at));
            starts.push(self.add(start, member.head));
        }
        Cells { starts, ..self.cells(member, rows, &vectors, of.width) }
    }

    /// The member's elements before the row's first vector and after its last.
    pub fn ends(&mut self, member: &Member<'_>, rows: &[Point]) -> Cells {
        let (between, len) =
            (self.times(member.len, member.of.width), self.term(self.pass.lens[self.pass.kept()]));
        let (is_first_part, mut elements) = (self.with(BinOp::Eq, member.part, 0), Vec::new());
        for step in 0..member.of.guide.map_or(0, |guide| guide.1) {
            let moved = self.times(member.members, step);
            let number = self.add(member.number, moved);
            let (is_before, after) = (self.less(number, member.head), self.add(number, between));
            let wanted = self.select(is_before, number, after);
            let (exists, at) = self.clamp(wanted, len, 1);
            elements.push((self.and(exists, is_first_part), vec![at]));
        }
        let starts = elements.iter().map(|element| element.1[0]).collect();
        Cells { is_ends: true, starts, ..self.cells(member, rows, &elements, 1) }
    }

    /// The cells of vectors at these coordinates in the loop.
    fn cells(
        &mut self,
        member: &Member<'_>,
        rows: &[Point],
        vectors: &[(Temp, Vec<Temp>)],
        width: usize,
    ) -> Cells {
        let (axes, together) = (self.pass.loops[0].clone(), member.of.lanes.width);
        let exists = vectors.iter().map(|vector| vector.0).collect();
        let mut cells = Cells {
            points: Vec::new(),
            places: Vec::new(),
            exists,
            is_ends: false,
            starts: Vec::new(),
        };
        for first in (0..rows.len()).step_by(together) {
            for (number, (exists, at)) in vectors.iter().enumerate() {
                for (row, point) in rows.iter().enumerate().skip(first).take(together) {
                    let mut point = point.clone();
                    axes.clone()
                        .zip(at)
                        .for_each(|(axis, &at)| point.at[axis] = Some(Coordinate::at(at)));
                    point.is_live = self.and(point.is_live, *exists);
                    cells.points.extend(point.vector(axes.end - 1, width));
                    cells.places.resize(cells.points.len(), (row, number));
                }
            }
        }
        cells
    }

    pub fn fetch_row(&mut self, member: &Member<'_>, ahead: &Ahead) {
        let (lines, total, axis) =
            (self.term(ahead.lines), self.term(member.of.lanes.total), self.pass.kept());
        let (later, len) = (self.add(member.lane, lines), self.term(self.pass.lens[axis]));
        let exists = self.less(later, total);
        self.when(exists, |g| {
            let zero = g.int(0);
            let mut point = g.cells_of_lane(&member.of.lanes, later, exists)[0].at_start(zero);
            for &array in &ahead.arrays {
                let apart = (HINT / g.pass.arrays[array].ty.size()).max(1);
                for step in 0..(member.of.depth * member.of.width).div_ceil(apart) {
                    let moved = g.times(member.members, step);
                    let hint = g.add(member.number, moved);
                    let wanted = g.times(hint, apart);
                    point.at[axis] = Some(Coordinate::at(g.clamp(wanted, len, 1).1));
                    g.prefetch(array, &point);
                }
            }
        });
    }
}
