//! Computes a node in a pass of its own, into a temporary that its demands then read.

use std::ops::Range;

use super::reductions::REDUCTIONS;
use super::{OUTPUT, Partition, Site, Source, Store};
use crate::fusion::graph::{Id, Kind};
use crate::fusion::schedule::index::Index;
use crate::fusion::schedule::nest::{Place, UPDATES};
use crate::fusion::size::Size;

impl<'t> Partition<'t> {
    fn wants_all(&self, id: Id, numbers: Range<usize>) -> bool {
        self.demands[id as usize][numbers].iter().any(|demand| demand.site.is_whole)
    }

    /// An element that is not demanded must not fail.
    pub(super) fn can_compute_box(&self, id: Id, numbers: Range<usize>) -> bool {
        !self.can_fail[id as usize] || self.wants_all(id, numbers)
    }

    /// The corner and the shape of a box that holds what some demands take.
    pub(super) fn box_around(
        &self,
        id: Id,
        numbers: Range<usize>,
    ) -> (Vec<Size<'t>>, Vec<Size<'t>>) {
        let (demands, shape) =
            (&self.demands[id as usize][numbers.clone()], self.context.shape(id));
        let (mut starts, mut lens) = (vec![Size::ZERO; shape.len()], shape.to_vec());
        for axis in (0..shape.len()).filter(|_| !self.wants_all(id, numbers.clone())) {
            let ranges = demands.iter().map(|demand| self.variables.range(&demand.at[axis]));
            let (low, high) =
                ranges.fold((shape[axis], Size::ZERO), |a, b| (a.0.min(b.0), a.1.max(b.1)));
            starts[axis] = low.max(0);
            lens[axis] = (high + 1).min(shape[axis]) - starts[axis];
        }
        (starts, lens)
    }

    /// Computes the box around some demands into a temporary, which they then read.
    pub(super) fn compute_box(&mut self, id: Id, numbers: Range<usize>) {
        let demands = &self.demands[id as usize][numbers.clone()];
        let level = 1 + demands.iter().map(|d| self.nests[d.nest].level).max().unwrap_or(UPDATES);
        let is_whole = self.wants_all(id, numbers.clone());
        let (starts, lens) = self.box_around(id, numbers.clone());
        let nest = self.sibling(id, level).filter(|_| is_whole).unwrap_or_else(|| {
            let nest = self.nest_of_shape(level, &lens);
            if is_whole && matches!(self.context.node(id).kind, Kind::Reduce(_)) {
                self.siblings.insert(level, (nest, id));
            }
            nest
        });
        let at = self
            .position(nest)
            .iter()
            .zip(&starts)
            .map(|(index, &start)| index.plus(start))
            .collect();
        let place = self.compute(id, nest, at, None, is_whole);
        for demand in &mut self.demands[id as usize][numbers] {
            let at: Vec<_> =
                demand.at.iter().zip(&starts).map(|(index, &start)| index.plus(-start)).collect();
            demand.source =
                Source::Memory(place, self.variables.rejoin(Index::row_major(&at, &lens)));
        }
    }

    /// A pass of this level that reduces the same axes of the same shape, as the mean and the
    /// variance of a layer norm do.
    fn sibling(&self, id: Id, level: usize) -> Option<usize> {
        let (context, &(nest, other)) = (self.context, self.siblings.get(&level)?);
        let operand_shape = |id| context.shape(context.node(id).operands[0]);
        let is_alike = !context.machine.is_cpu
            && matches!(context.node(id).kind, Kind::Reduce(_))
            && self.reductions[nest] < REDUCTIONS / 3
            && operand_shape(id) == operand_shape(other)
            && self.removed(id) == self.removed(other);
        is_alike.then_some(nest)
    }

    /// Computes the demanded elements, and no others, into a temporary.
    pub(super) fn compute_exactly(&mut self, id: Id, number: usize) {
        let demand = &self.demands[id as usize][number];
        let (at, when, level) = (demand.at.clone(), demand.when, self.nests[demand.nest].level + 1);
        let nest = self.nest(level, self.axes_behind(demand));
        let place = self.compute(id, nest, at, when, false);
        self.demands[id as usize][number].source = Source::Memory(place, self.dense(nest));
    }

    /// The row-major position in a pass's outputs.
    fn dense(&self, nest: usize) -> Index<'t> {
        Index::row_major(&self.position(nest), &self.variables.lens_of(&self.nests[nest].outer))
    }

    /// Makes the node an output of `nest`.
    fn compute(
        &mut self,
        id: Id,
        nest: usize,
        at: Vec<Index<'t>>,
        when: Option<usize>,
        is_whole: bool,
    ) -> Place<'t> {
        let len = self.variables.volume(&self.nests[nest].outer);
        let place = self.context.temporary(len, self.context.node(id).ty.size());
        let (_, demand) = self.demand(id, nest, at, when, Site { is_whole, ..OUTPUT });
        self.stores.push(Store { place, at: self.dense(nest), node: id, demand });
        self.meet(id, demand);
        place
    }
}
