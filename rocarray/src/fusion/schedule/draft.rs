//! A pass whose loops are settled, and what the schedules ask about it.

use std::ops::Range;

use super::context::Context;
use super::index::Index;
use super::nest::Place;
use crate::fusion::graph::Id;
use crate::fusion::pass::{Pass, Rule};
use crate::fusion::size::{Size, sort_by_size};

/// The bytes of inputs that a work-item holds at most, so that nothing spills.
pub(super) const REGISTERS: usize = 256;
/// The widest access to memory, in bytes.
pub(super) const VECTOR: usize = 16;

pub(super) struct Draft<'t> {
    pub context: &'t Context<'t>,
    pub pass: Pass<Size<'t>>,
    /// By array.
    pub places: Vec<Place<'t>>,
    /// By array, the first view of its stencil, or else itself.
    pub leaders: Vec<usize>,
    /// By value.
    pub nodes: Vec<Id>,
    /// See [`Machine::small`](super::Machine::small).
    pub is_small: bool,
    /// Whether it takes so long that a few percent are worth a kernel of its own.
    pub is_large: bool,
    /// Whether work-items share the first loop. Each runs all other loops alone.
    pub has_team: bool,
}

impl<'t> Draft<'t> {
    pub fn volume(&self, axes: Range<usize>) -> Size<'t> {
        self.pass.lens[axes].iter().copied().product()
    }

    pub fn rows(&self) -> Size<'t> {
        self.volume(0..self.pass.kept())
    }

    /// The positions in the first loop.
    pub fn row_len(&self) -> Size<'t> {
        self.volume(self.pass.loops.first().cloned().unwrap_or_default())
    }

    /// The loops that a work-item runs alone.
    pub fn unrolled_loops(&self) -> &[Range<usize>] {
        &self.pass.loops[self.has_team.into()..]
    }

    pub fn size(&self, array: usize) -> usize {
        self.pass.arrays[array].ty.size()
    }

    /// The largest element of some arrays, in bytes.
    pub fn largest(&self, arrays: &[usize]) -> usize {
        arrays.iter().map(|&array| self.size(array)).max().unwrap_or(4).max(1)
    }

    pub fn arrays(&self) -> Range<usize> {
        0..self.pass.arrays.len()
    }

    pub fn loads(&self) -> impl Iterator<Item = usize> + Clone {
        self.arrays().filter(|&array| !self.pass.is_stored(array))
    }

    pub fn output(&self) -> usize {
        self.pass.stores[0].0
    }

    /// Whether the array's index is in axes alone.
    pub fn is_affine(&self, array: usize) -> bool {
        self.pass.arrays[array].at.terms.iter().all(|term| term.0 < self.pass.lens.len())
    }

    pub fn moves(&self, array: usize, axis: usize) -> bool {
        self.depends(&self.pass.arrays[array].at, axis)
    }

    /// Whether an array moves along the first loop.
    pub fn is_in_row(&self, array: usize) -> bool {
        self.pass.loops[0].clone().any(|axis| self.moves(array, axis))
    }

    pub fn depends(&self, index: &Index<'t>, axis: usize) -> bool {
        let behind = |variable: usize| variable.checked_sub(self.pass.lens.len());
        let through = |derived: usize| self.depends(&self.pass.derived[derived].of, axis);
        index.terms.iter().any(|term| term.0 == axis || behind(term.0).is_some_and(through))
    }

    /// How far apart an array's neighbours on an axis mostly lie, in elements.
    pub fn spacing(&self, array: usize, axis: usize) -> Size<'t> {
        self.slope(&self.pass.arrays[array].at, axis).abs()
    }

    /// How an index changes with an axis, between the places where a derived variable jumps.
    pub fn slope(&self, index: &Index<'t>, axis: usize) -> Size<'t> {
        let through = |&(variable, factor): &(usize, Size<'t>)| {
            let derived = &self.pass.derived[variable.checked_sub(self.pass.lens.len())?];
            (!matches!(derived.rule, Rule::Quotient(_)))
                .then(|| factor * self.slope(&derived.of, axis))
        };
        index.factor(axis) + index.terms.iter().filter_map(through).sum::<Size>()
    }

    /// The axes that an array moves along, from that of its nearest neighbours.
    pub fn order(&self, array: usize) -> Vec<usize> {
        let mut axes: Vec<_> =
            (0..self.pass.lens.len()).rev().filter(|&k| self.moves(array, k)).collect();
        sort_by_size(&mut axes, |&axis| self.spacing(array, axis));
        axes
    }

    /// The bytes that the pass moves to or from an array, if each element moves once.
    pub fn traffic(&self, array: usize) -> Size<'t> {
        let moving = self.pass.lens.iter().enumerate().filter(|(axis, _)| self.moves(array, *axis));
        moving.map(|(_, &len)| len).product::<Size>() * self.size(array)
    }

    /// The arrays that make up a good part of the traffic. The others mostly stay in the cache.
    pub fn heavy(&self) -> Vec<usize> {
        let traffic: Vec<_> = self.arrays().map(|array| self.traffic(array)).collect();
        let most = traffic.iter().fold(Size::ZERO, |most, &own| most.max(own));
        self.arrays().filter(|&array| traffic[array] * 8 >= most).collect()
    }

    /// The loads, from the one with the most traffic.
    pub fn loads_by_traffic(&self) -> Vec<usize> {
        let mut loads: Vec<_> = self.loads().map(|array| (array, -self.traffic(array))).collect();
        sort_by_size(&mut loads, |load| load.1);
        loads.into_iter().map(|load| load.0).collect()
    }

    /// How many elements a position reads of an array, in its unrolled loops.
    pub fn unrolled(&self, array: usize) -> usize {
        let axes =
            self.unrolled_loops().iter().cloned().flatten().filter(|&k| self.moves(array, k));
        axes.map(|axis| self.pass.lens[axis].fix() as usize).product()
    }

    /// The bytes of registers that one position takes, for these arrays or for its widest value.
    pub fn footprint(&self, arrays: impl Iterator<Item = usize>) -> usize {
        let loaded: usize =
            arrays.map(|array| self.size(array).max(4) * self.unrolled(array)).sum();
        self.pass.values.iter().map(|value| value.ty.own_size()).fold(loaded.max(4), usize::max)
    }

    /// So many cells, or fewer if they can fail: each of those keeps its position in registers.
    pub fn fallible_limit(&self, cells: usize) -> usize {
        if self.pass.can_fail() { cells.min(4) } else { cells }
    }

    /// The address of an array's first element, modulo 256.
    pub fn phase(&self, array: usize) -> Size<'t> {
        self.places[array].start + self.pass.arrays[array].at.offset * self.size(array)
    }

    /// The array whose order in memory teams follow.
    pub fn guide(&self) -> Option<usize> {
        let follows_output = self.pass.spreads && !self.is_small;
        if follows_output { Some(self.output()) } else { self.loads_by_traffic().first().copied() }
    }

    /// Whether teams should lie across the rows, and not along them. If so, this gives how many rows
    /// lie side by side in memory.
    pub fn columns(&self) -> Option<Size<'t>> {
        let (guide, team) = (self.guide()?, self.pass.loops[0].clone());
        let mut order = self.order(guide);
        order.retain(|&axis| axis < team.end);
        let (run, rest) =
            order.split_at(order.iter().take_while(|axis| team.contains(axis)).count());
        let (beside, later) =
            rest.split_at(rest.iter().take_while(|axis| !team.contains(axis)).count());
        let volume =
            |axes: &[usize]| axes.iter().map(|&axis| self.pass.lens[axis]).product::<Size>();
        let is_columnwise = match (run, beside) {
            (_, []) => false,
            ([], _) => true,
            // Sliding windows, or an axis of length 1, which has any stride.
            (&[along], &[across]) if self.spacing(guide, along) == self.spacing(guide, across) => {
                !self.pass.spreads && (self.rows() == 1 || self.row_len() > 1)
            }
            _ => !later.is_empty() && volume(run) * self.size(guide) < 64,
        };
        is_columnwise.then(|| volume(beside))
    }
}
