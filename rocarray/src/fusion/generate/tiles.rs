//! The cells of a work-item under [`Tiles`].

use super::code::{Generator, type_of};
use super::point::{Coordinate, Point};
use crate::fusion::pass::Def;
use crate::fusion::recipe::{GROUP, SECTOR, Staged, Tiles};
use crate::ir::{BinOp, Temp};

/// Where a box starts, and where it would if it had not moved back.
struct Corner {
    at: Point,
    wanted: Vec<Temp>,
}

impl Generator<'_> {
    pub fn tiles(&mut self, tiles: &Tiles, group: Temp, local: Temp) {
        let (x, mut corner) = (self.pass.kept() - 1, vec![group; self.pass.kept()]);
        for (&axis, number) in tiles.order.iter().zip(self.unravel(group, &tiles.counts)) {
            corner[axis] =
                self.times(number, tiles.extents[axis] - if axis == x { tiles.overlap } else { 0 });
        }
        // The last box on an axis moves back to end with it, and its first cells are dead.
        let mut moved = corner.clone();
        for (axis, at) in moved.iter_mut().enumerate().filter(|(axis, _)| tiles.extents[*axis] > 1)
        {
            let len = self.term(self.pass.lens[axis]);
            *at = self.clamp(*at, len, tiles.extents[axis]).1;
        }
        let corner = Corner { at: self.point(&moved), wanted: corner };
        let (mut cells, is_needed) =
            self.cover(tiles, &corner, &Vec::from_iter((0..=x).rev()), tiles.width, local);
        let is_direct = |def: Def| matches!(def, Def::Load(array) if tiles.staged.iter().all(|own| own.array != array));
        let direct: Vec<_> =
            (0..self.pass.values.len()).filter(|&id| is_direct(self.pass.values[id].def)).collect();
        self.compute(&direct, &mut cells);

        let mut loaded = Vec::new();
        for staged in &tiles.staged {
            let points = self.cover(tiles, &corner, &staged.order, staged.width, local).0;
            loaded.push(Vec::from_iter(
                points.into_iter().map(|point| (self.load(staged.array, &point), point)),
            ));
        }
        for (staged, loaded) in tiles.staged.iter().zip(loaded) {
            let (shared, pitches) = self.box_for(tiles, staged);
            // A dead cell repeats another, with the same value.
            for (value, point) in loaded {
                let address = self.staged_address(shared, &pitches, &point);
                self.ir.write_to(address, value);
            }
            self.staged.insert(staged.array, (shared, pitches));
        }
        self.barrier();
        for cell in cells.iter_mut().filter(|_| tiles.overlap > 0) {
            let is_owned = self.owns(tiles, &corner, cell);
            cell.is_live = self.and(cell.is_live, is_owned);
        }
        let room = tiles.output.as_ref().map(|output| self.box_for(tiles, output));
        self.when(is_needed, |g| {
            let results = g.results(&mut cells);
            let Some((shared, pitches)) = &room else { return g.store(&results) };
            for cell in results {
                let address = g.staged_address(*shared, pitches, &cell);
                g.when(cell.is_live, |g| g.ir.write_to(address, cell.value(g.outputs()[0])));
            }
        });
        if let Some((output, (shared, pitches))) = tiles.output.as_ref().zip(room) {
            self.barrier();
            let (mut cells, value) = (
                self.cover(tiles, &corner, &output.order, output.width, local).0,
                self.outputs()[0],
            );
            for cell in &mut cells {
                let address = self.staged_address(shared, &pitches, cell);
                cell.values[value] = Some(self.ir.load(address));
            }
            self.store(&cells);
        }
    }

    /// Shared memory for an array's part of the box, and the pitch on each axis.
    fn box_for(&mut self, tiles: &Tiles, staged: &Staged) -> (Temp, Vec<usize>) {
        let (mut pitches, mut len) = (vec![0; self.pass.lens.len()], 1);
        for &axis in &staged.order {
            // Odd pitches put the neighbours on every axis in different banks.
            pitches[axis] = if len < 4 { len } else { len | 1 };
            len = pitches[axis] * tiles.extents[axis];
        }
        (self.shared(type_of(self.pass.arrays[staged.array].ty), len), pitches)
    }

    /// Deals a box to a group, so that neighbouring work-items take neighbours in `order`. Also gives
    /// whether this one has any part in it.
    fn cover(
        &mut self,
        tiles: &Tiles,
        corner: &Corner,
        order: &[usize],
        width: usize,
        local: Temp,
    ) -> (Vec<Point>, Temp) {
        let (mut points, mut rest, mut room) = (vec![corner.at.clone()], local, GROUP);
        for (number, &axis) in order.iter().enumerate() {
            let (extent, width) = (tiles.extents[axis], if number == 0 { width } else { 1 });
            let count = extent / width;
            let (steps, zero) = (count.div_ceil(room), self.int(0));
            let (lanes, mut lane) = (count.div_ceil(steps), zero);
            if lanes > 1 {
                (rest, lane) = self.divide_by(rest, lanes);
                room /= lanes;
            }
            let start = corner.at.at[axis].map_or(zero, |at| at.base);
            let mut along = Vec::new();
            for step in 0..steps {
                let (mut is_live, mut own, mut plus) =
                    (self.ir.truth(true), self.times(lane, width), step * lanes * width);
                if (step + 1) * lanes > count {
                    let (wanted, end) = (self.plus(own, plus as i64), self.int(extent as i64));
                    ((is_live, own), plus) = (self.clamp(wanted, end, width), 0);
                }
                let at = Coordinate {
                    plus: plus as i64,
                    local: Some(own),
                    ..Coordinate::at(self.add(start, own))
                };
                if let Some(&wanted) = corner.wanted.get(axis).filter(|_| extent > 1) {
                    let lead = self.binary(BinOp::Sub, at.base, wanted);
                    let is_own = self.with(BinOp::Ge, lead, -at.plus);
                    is_live = self.and(is_live, is_own);
                }
                along.push((is_live, at));
            }
            let pairs =
                along.iter().flat_map(|along| points.iter().map(move |point| (along, point)));
            let moved = pairs.map(|(&(is_live, at), point)| {
                let mut point = point.clone();
                (point.at[axis], point.is_live) = (Some(at), self.and(point.is_live, is_live));
                point
            });
            points = moved.collect();
        }
        // The work-items beyond the box repeat the first ones.
        let is_needed = self.with(BinOp::Eq, rest, 0);
        points.iter_mut().for_each(|point| point.is_live = self.and(is_needed, point.is_live));
        (points.into_iter().flat_map(|point| point.vector(order[0], width)).collect(), is_needed)
    }

    /// Whether the output's sector at a cell starts in this box's own part of the line.
    fn owns(&mut self, tiles: &Tiles, corner: &Corner, cell: &Point) -> Temp {
        let (x, output) = (self.pass.kept() - 1, self.pass.stores[0].0);
        let (size, address) = (self.pass.arrays[output].ty.size(), self.address(output, cell, 0));
        let (into_sector, own) = (self.phase(address, SECTOR), self.coordinate(cell, x));
        let own = self.binary(BinOp::Sub, own, corner.wanted[x]);
        let (is_first, sector, zero) =
            (self.with(BinOp::Eq, corner.wanted[x], 0), self.int(SECTOR as i64), self.int(0));
        let (lead, bytes) = (self.select(is_first, sector, zero), self.times(own, size));
        let bytes = self.add(bytes, lead);
        let (start, span) = (
            self.binary(BinOp::Sub, bytes, into_sector),
            (tiles.extents[x] - tiles.overlap) * size,
        );
        let end = self.plus(lead, span as i64);
        self.within(start, end)
    }
}
