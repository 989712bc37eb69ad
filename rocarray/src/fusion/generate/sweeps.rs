//! The cells of a work-item under [`Sweeps`], and the loop over their steps.

use std::collections::HashMap;

use super::code::{Generator, type_of};
use super::point::Point;
use crate::base::element::Scalar;
use crate::fusion::graph::Ty;
use crate::fusion::pass::{Def, Term};
use crate::fusion::sweeps::{Exchange, Produced, Stage, Strand, Sweeps, Whereabouts};
use crate::ir::{BinOp, Op, Space, Temp, USIZE};

struct Cell {
    /// In the grid. It may lie beyond the end.
    at: Vec<Temp>,
    /// Whether this tile stores it.
    is_own: Temp,
}

/// A work-item's part of a tile.
struct Tile<'s> {
    of: &'s Sweeps,
    items: Vec<usize>,
    /// The grid's position at its first corner.
    corner: Vec<Temp>,
    cells: Vec<Cell>,
    /// By stage.
    exchanges: Vec<Exchange>,
    /// For each type, the work-item's place in the first row of shared memory.
    shared: HashMap<Ty, Temp>,
}

/// By stage and cell: the values of the step before, and those of this one.
#[derive(Default)]
struct Results([Vec<Vec<Temp>>; 2]);

impl Results {
    fn of(&self, Produced { stage, is_carried }: Produced) -> &[Temp] {
        &self.0[usize::from(!is_carried)][stage]
    }
}

impl Generator<'_> {
    pub fn sweeps(&mut self, sweeps: &Sweeps, group: Temp, local: Temp) {
        let tile = self.tile(sweeps, group, local);
        let mut variables = vec![Vec::new(); sweeps.stages.len()];
        for strand in &sweeps.strands {
            let zero = self.ir.zero(&type_of(self.stage_type(sweeps, strand.stage)));
            let first =
                |cell| if strand.is_carried { self.load_cell(sweeps, strand, cell) } else { zero };
            let first: Vec<_> = tile.cells.iter().map(first).collect();
            variables[strand.stage] = first.into_iter().map(|value| self.variable(value)).collect();
        }
        let points: Vec<_> = sweeps.stages.iter().map(|stage| self.points(&tile, stage)).collect();
        let steps = self.term(sweeps.steps);
        self.repeat(steps, |g, step| {
            g.read_row(sweeps, step);
            let mut results = Results::default();
            for variables in &variables {
                results.0[0].push(variables.iter().map(|&variable| g.ir.load(variable)).collect());
            }
            for (number, points) in points.into_iter().enumerate() {
                let own = g.stage(&tile, number, points, &results);
                results.0[1].push(own);
            }
            for (&variable, &value) in
                variables.iter().zip(&results.0[1]).flat_map(|(a, b)| a.iter().zip(b))
            {
                g.ir.write_to(variable, value);
            }
        });
        for strand in &sweeps.strands {
            let to = self.word(strand.to);
            let is_stored = self.with(BinOp::Ne, to, 0);
            self.when(is_stored, |g| {
                for (cell, &variable) in tile.cells.iter().zip(&variables[strand.stage]) {
                    let (offset, exists) = g.place_in(strand, cell);
                    let is_changed = g.is_changed(sweeps, strand, cell).unwrap_or(exists);
                    let stores = g.and(cell.is_own, is_changed);
                    g.when(stores, |g| {
                        let (address, value) =
                            (g.element(sweeps, strand, to, offset), g.ir.load(variable));
                        g.ir.write_to(address, value);
                    });
                }
            });
        }
    }

    fn stage_type(&self, sweeps: &Sweeps, stage: usize) -> Ty {
        self.pass.values[sweeps.stages[stage].root].ty
    }

    fn tile<'s>(&mut self, of: &'s Sweeps, group: Temp, local: Temp) -> Tile<'s> {
        let items: Vec<_> = of.axes.iter().map(|axis| axis.items).collect();
        let tiles =
            self.unravel(group, &Vec::from_iter(of.axes[1..].iter().map(|axis| axis.count)));
        // Cells lie side by side only where they gain from it. Otherwise neighbouring work-items do.
        let is_column =
            of.stages.iter().flat_map(|stage| &stage.neighbours).any(|own| own.shift[0] != 0);
        let (mut corner, always) = (Vec::new(), self.ir.truth(true));
        let mut cells: Vec<_> =
            (0..of.depth).map(|_| Cell { at: Vec::new(), is_own: always }).collect();
        for (number, (axis, tile)) in of.axes.iter().zip(tiles).enumerate() {
            let outer = self.divide_by(local, items[number + 1..].iter().product()).0;
            let item = self.with(BinOp::BitAnd, outer, axis.items as i64 - 1);
            let [low, own, start, len] = [axis.low, axis.own, axis.start, self.pass.lens[number]]
                .map(|term| self.term(term));
            let (first, end) = (self.mul(tile, own), self.add(low, own));
            let (left, extent) =
                (self.binary(BinOp::Sub, len, first), self.int(tile_extent(of, number)));
            let (from, to) = match axis.ring {
                Some(_) => {
                    let last = self.add(left, low);
                    (low, self.clamp(end, last, 0).1)
                }
                None => {
                    let (is_first, is_last) =
                        (self.with(BinOp::Eq, tile, 0), self.binary(BinOp::Le, left, extent));
                    (self.select(is_first, tile, low), self.select(is_last, extent, end))
                }
            };
            let in_grid = |g: &mut Self, place: Temp| {
                let at = g.add(first, place);
                axis.ring.map_or(at, |ring| {
                    let at = g.add(at, start);
                    g.divide(at, ring).1
                })
            };
            let zero = self.int(0);
            corner.push(in_grid(self, zero));
            for (row, cell) in cells.iter_mut().enumerate() {
                let place = match (number, is_column) {
                    (0, true) => {
                        let top = self.times(item, of.depth);
                        self.plus(top, row as i64)
                    }
                    (0, false) => self.plus(item, (row * axis.items) as i64),
                    _ => item,
                };
                let (is_after, is_before) =
                    (self.binary(BinOp::Ge, place, from), self.less(place, to));
                let is_own = self.and(is_after, is_before);
                cell.at.push(in_grid(self, place));
                cell.is_own = self.and(is_own, cell.is_own);
            }
        }
        let exchanges: Vec<_> =
            of.stages.iter().map(|stage| Exchange::of(stage, of.depth)).collect();
        let (margin, mut shared) = (Exchange::margin(&exchanges, &items), HashMap::new());
        for (ty, len) in Exchange::cells(&exchanges, &items, |stage| self.stage_type(of, stage)) {
            let first = self.shared(type_of(ty), len);
            if matches!(ty, Ty::Scalar(Scalar::Bool) | Ty::Raw { .. }) {
                self.clear(first, len, local);
            }
            let place = self.plus(local, margin as i64);
            shared.insert(ty, self.offset(first, place));
        }
        Tile { of, items, corner, cells, exchanges, shared }
    }

    /// The rim of a tile reads what nothing has written, which for some types would be no value at all.
    fn clear(&mut self, cells: Temp, len: usize, local: Temp) {
        let (rounds, end) =
            (self.int(len.div_ceil(self.recipe.bound) as i64), self.int(len as i64));
        self.repeat(rounds, |g, round| {
            let first = g.times(round, g.recipe.bound);
            let place = g.add(first, local);
            let exists = g.less(place, end);
            g.when(exists, |g| {
                let (address, zero) =
                    (g.offset(cells, place), g.ir.zero(&g.ir.program.target(cells).clone()));
                g.ir.write_to(address, zero);
            });
        });
    }

    /// A cell's coordinates in a stage's box, with 0 for each that lies outside, and whether none does.
    fn in_box(&mut self, stage: &Stage, cell: &Cell) -> (Vec<Temp>, Temp) {
        let (mut at, mut is_inside, zero) = (Vec::new(), self.ir.truth(true), self.int(0));
        for (axis, &own) in cell.at.iter().enumerate().rev() {
            let (corner, len) = (self.term(stage.corner[axis]), self.term(stage.lens[axis]));
            let moved = self.binary(BinOp::Sub, own, corner);
            let is_within = self.within(moved, len);
            at.insert(0, self.select(is_within, moved, zero));
            is_inside = self.and(is_inside, is_within);
        }
        (at, is_inside)
    }

    /// A cell's offset in a strand, and whether the strand has it.
    fn place_in(&mut self, strand: &Strand, cell: &Cell) -> (Temp, Temp) {
        let (mut offset, mut exists) = (self.int(0), self.ir.truth(true));
        for (&at, &len) in cell.at.iter().zip(&strand.shape) {
            let len = self.term(len);
            let (is_within, at) = self.clamp(at, len, 1);
            (offset, exists) = (self.mul_add(offset, len, at), self.and(exists, is_within));
        }
        (offset, exists)
    }

    /// Whether a cell is in one of a strand's boxes, if it has any.
    fn is_changed(&mut self, sweeps: &Sweeps, strand: &Strand, cell: &Cell) -> Option<Temp> {
        let each: Vec<_> =
            strand.boxes.iter().map(|&stage| self.in_box(&sweeps.stages[stage], cell).1).collect();
        each.into_iter().reduce(|a, b| self.binary(BinOp::BitOr, a, b))
    }

    fn element(&mut self, sweeps: &Sweeps, strand: &Strand, start: Temp, offset: Temp) -> Temp {
        let start = self.pointer(start, self.stage_type(sweeps, strand.stage), Space::Global);
        let (address, ty) = (self.offset(start, offset), self.ty(start));
        self.op(ty, Op::Aligned(address))
    }

    /// No load needs a branch: one whose value is not needed reads the first element.
    fn load_cell(&mut self, sweeps: &Sweeps, strand: &Strand, cell: &Cell) -> Temp {
        let (mut offset, mut start) = (self.place_in(strand, cell).0, self.word(strand.from));
        if let Some(is_changed) = self.is_changed(sweeps, strand, cell) {
            let (home, zero) = (self.word(strand.home), self.int(0));
            match strand.is_handed_on {
                true => start = self.select(is_changed, start, home),
                false => (start, offset) = (home, self.select(is_changed, zero, offset)),
            }
        }
        let address = self.element(sweeps, strand, start, offset);
        self.ir.load(address)
    }

    /// A point for each cell, with the loads that are made once.
    fn points(&mut self, tile: &Tile<'_>, stage: &Stage) -> Vec<Point> {
        let is_constant = |&id: &usize| match self.pass.values[id].def {
            Def::Load(array) => {
                matches!(self.pass.arrays[array].at.offset, Term::Argument(word) if !tile.of.varying.contains(&word))
            }
            _ => false,
        };
        let kept: Vec<_> = stage
            .values
            .clone()
            .filter(|_| tile.of.keeps_loads && !stage.is_thin)
            .filter(is_constant)
            .collect();
        let point = |cell| {
            let at = self.in_box(stage, cell).0;
            self.point(&at)
        };
        let mut points: Vec<_> = tile.cells.iter().map(point).collect();
        self.compute(&kept, &mut points);
        points
    }

    /// Takes the words that change from the table.
    fn read_row(&mut self, sweeps: &Sweeps, step: Temp) {
        let (table, first) = (self.word(sweeps.table), self.times(step, sweeps.varying.len()));
        for (column, &word) in sweeps.varying.iter().enumerate() {
            let (table, place) = (
                self.pointer(table, Ty::Scalar(Scalar::U64), Space::ReadOnly),
                self.plus(first, column as i64),
            );
            let address = self.offset(table, place);
            self.words[word] = self.op(USIZE, Op::Load(address));
        }
    }

    fn stage(
        &mut self,
        tile: &Tile<'_>,
        number: usize,
        mut points: Vec<Point>,
        results: &Results,
    ) -> Vec<Temp> {
        let stage = &tile.of.stages[number];
        let mut compute = |g: &mut Self| -> Vec<Temp> {
            let fetched = g.exchange_cells(tile, &tile.exchanges[number], results);
            for (cell, point) in points.iter_mut().enumerate() {
                for neighbour in &stage.neighbours {
                    let place @ (of, row, _) = neighbour.of_cell(cell, tile.of.depth);
                    point.values[neighbour.value] =
                        Some(fetched.get(&place).copied().unwrap_or(results.of(of)[row]));
                }
            }
            g.compute(&[stage.root], &mut points);
            let result = |(row, point): (usize, &Point)| match stage.rest {
                None => point.value(stage.root),
                Some(rest) => {
                    let is_inside = g.in_box(stage, &tile.cells[row]).1;
                    g.select(is_inside, point.value(stage.root), results.of(rest)[row])
                }
            };
            points.iter().enumerate().map(result).collect()
        };
        let Some(rest) = stage.rest.filter(|_| stage.is_thin) else { return compute(self) };
        let variables: Vec<_> =
            results.of(rest).iter().map(|&value| self.variable(value)).collect();
        let meets = self.meets(tile, stage);
        self.when(meets, |g| {
            let values = compute(g);
            variables
                .iter()
                .zip(values)
                .for_each(|(&variable, value)| g.ir.write_to(variable, value));
        });
        variables.into_iter().map(|variable| self.ir.load(variable)).collect()
    }

    /// Whether a tile has a cell in a stage's box: on each axis, one of them starts inside the other.
    fn meets(&mut self, tile: &Tile<'_>, stage: &Stage) -> Temp {
        let mut meets = self.ir.truth(true);
        for (number, axis) in tile.of.axes.iter().enumerate() {
            let (corner, len) = (self.term(stage.corner[number]), self.term(stage.lens[number]));
            let extent = self.int(tile_extent(tile.of, number));
            let [a, b] =
                [(corner, tile.corner[number], extent), (tile.corner[number], corner, len)].map(
                    |(first, start, len)| {
                        let mut apart = self.binary(BinOp::Sub, first, start);
                        if let Some(ring) = axis.ring {
                            let (is_behind, turn) =
                                (self.with(BinOp::Lt, apart, 0), self.term(ring.value));
                            let ahead = self.add(apart, turn);
                            apart = self.select(is_behind, ahead, apart);
                        }
                        self.within(apart, len)
                    },
                );
            let either = self.binary(BinOp::BitOr, a, b);
            meets = self.and(meets, either);
        }
        meets
    }

    fn exchange_cells(
        &mut self,
        tile: &Tile<'_>,
        exchange: &Exchange,
        results: &Results,
    ) -> HashMap<Whereabouts, Temp> {
        let address = |g: &mut Self, row: (Produced, usize), distance: i64| {
            let ty = g.stage_type(tile.of, row.0.stage);
            let before = exchange.rows.iter().take_while(|&&own| own != row);
            let rows = before.filter(|own| g.stage_type(tile.of, own.0.stage) == ty).count();
            let place = g.int((rows * g.recipe.bound) as i64 + distance);
            g.offset(tile.shared[&ty], place)
        };
        if !exchange.rows.is_empty() {
            self.barrier();
            for &row in &exchange.rows {
                let address = address(self, row, 0);
                self.ir.write_to(address, results.of(row.0)[row.1]);
            }
            self.barrier();
        }
        let read = |&(of, row, apart): &Whereabouts| {
            let address = address(self, (of, row), Exchange::distance(apart, &tile.items));
            ((of, row, apart), self.ir.load(address))
        };
        exchange.reads.iter().map(read).collect()
    }
}

fn tile_extent(sweeps: &Sweeps, axis: usize) -> i64 {
    (sweeps.axes[axis].items * if axis == 0 { sweeps.depth } else { 1 }) as i64
}
