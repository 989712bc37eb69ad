//! The cells of a lane.

use super::code::Generator;
use super::point::{Coordinate, Point};
use crate::fusion::recipe::{GROUP, Lanes, Steps};
use crate::ir::{BinOp, Temp};

impl Generator<'_> {
    pub fn map(&mut self, lanes: &Lanes, group: Temp, local: Temp) {
        let (first, total) = (self.times(group, GROUP), self.term(lanes.total));
        let lane = self.add(first, local);
        let exists = self.less(lane, total);
        self.when(exists, |g| {
            let is_live = g.ir.truth(true);
            let mut cells = g.cells_of_lane(lanes, lane, is_live);
            g.write(&mut cells);
        });
    }

    /// `lane` must exist.
    pub fn cells_of_lane(&mut self, lanes: &Lanes, lane: Temp, is_live: Temp) -> Vec<Point> {
        let (last, mut at) = (self.pass.kept() - 1, self.unravel(lane, &lanes.counts));
        let own = at.clone();
        at[last] = self.times(at[last], lanes.width);
        if lanes.is_ragged {
            return self.ragged_cells(at, lanes.width, is_live);
        }
        let mut vectors = vec![Point { is_live, ..self.point(&at) }];
        for steps in &lanes.steps {
            let width = if steps.axis == last { lanes.width } else { 1 };
            vectors = vectors
                .iter()
                .flat_map(|first| self.steps(steps, own[steps.axis], width, first))
                .collect();
        }
        vectors.into_iter().flat_map(|vector| vector.vector(last, lanes.width)).collect()
    }

    fn ragged_cells(&mut self, mut at: Vec<Temp>, width: usize, is_live: Temp) -> Vec<Point> {
        let last = at.len() - 1;
        let (wanted, len) = (at[last], self.term(self.pass.lens[last]));
        at[last] = self.clamp(wanted, len, width).1;
        let mut cells: Vec<_> = self.point(&at).vector(last, width).collect();
        for cell in &mut cells {
            let position = self.coordinate(cell, last);
            let is_own = self.binary(BinOp::Ge, position, wanted);
            cell.is_live = self.and(is_live, is_own);
        }
        cells
    }

    /// The vectors of lane number `own` on the axis of the steps.
    fn steps(
        &mut self,
        &Steps { axis, depth, apart }: &Steps,
        own: Temp,
        width: usize,
        first: &Point,
    ) -> Vec<Point> {
        let (len, mut vectors) = (self.term(self.pass.lens[axis]), Vec::new());
        for step in 0..depth {
            let (exists, at) = match apart {
                Some([by, mask]) => {
                    let (by, mask) = (self.term(by), self.term(mask));
                    let within = self.binary(BinOp::BitAnd, own, mask);
                    let runs = self.binary(BinOp::Sub, own, within);
                    let (start, moved) = (self.times(runs, depth), self.times(by, step));
                    let start = self.add(start, within);
                    let vector = self.add(start, moved);
                    let wanted = self.times(vector, width);
                    let (exists, base) = self.clamp(wanted, len, width);
                    (exists, Coordinate::at(base))
                }
                // The last lane moves back to end with the axis, and its first steps are dead.
                None => {
                    let wanted = self.times(own, depth);
                    let base = self.clamp(wanted, len, depth).1;
                    let (position, plus) = (self.plus(base, step as i64), step as i64);
                    (
                        self.binary(BinOp::Ge, position, wanted),
                        Coordinate { plus, ..Coordinate::at(base) },
                    )
                }
            };
            let mut vector = first.clone();
            (vector.at[axis], vector.is_live) = (Some(at), self.and(first.is_live, exists));
            vectors.push(vector);
        }
        vectors
    }
}
