//! Where a reduction runs: over a loop of the pass that wants it, or in a pass of its own.

use super::{Demand, Partition};
use crate::base::operation::Operation;
use crate::fusion::graph::{Id, Kind, Reduction};
use crate::fusion::schedule::context::TINY_ROW;
use crate::fusion::schedule::index::Index;
use crate::fusion::size::{Size, sort_by_size};

/// The most positions that nested loops unroll into.
const UNROLLED: usize = 64;
/// The most reductions in one pass.
pub(super) const REDUCTIONS: usize = 12;
/// One group sweeps a row of this length several times in less time than further launches take.
const SHORT_ROW: usize = 1 << 16;
/// Longer rows leave the cache between sweeps, and their sums would lose digits.
const LONG_ROW: usize = 1 << 20;
/// The longest row that a group holds in registers.
const RESIDENT_ROW_BYTES: usize = 128 << 10;
/// The longest columns that a group holds in registers.
const SHORT_COLUMN: usize = 1024;

impl<'t> Partition<'t> {
    /// The axes that a reduction removes.
    pub(super) fn removed(&self, id: Id) -> Vec<usize> {
        let node = self.context.node(id);
        let count = (self.context.node(node.operands[0]).rank - node.rank) as usize;
        self.context.parameters(id, 0, count).into_iter().map(|axis| axis.fix() as usize).collect()
    }

    /// The axes that a demand's value depends on.
    pub(super) fn axes_behind(&self, demand: &Demand<'t>) -> Vec<usize> {
        let conditions = std::iter::successors(demand.when, |&when| self.conditions[when].outer);
        let mut axes = self
            .variables
            .behind(demand.at.iter().chain(conditions.map(|c| &self.conditions[c].of)));
        axes.retain(|&variable| self.variables.rules[variable].is_none());
        axes
    }

    /// Whether many positions of a demand come to one result, as under a reshape, a pad or windows,
    /// so that a temporary saves work.
    pub(super) fn is_wasteful(&self, id: Id, number: usize, removed: &[usize]) -> bool {
        let (demand, numbers) = (&self.demands[id as usize][number], number..number + 1);
        let is_plain = |index: &Index<'t>| match index.terms[..] {
            [(variable, _)] => self.variables.rules[variable].is_none(),
            _ => index.terms.is_empty(),
        };
        if (demand.when.is_none() && demand.at.iter().all(is_plain))
            || !self.can_compute_box(id, numbers.clone())
        {
            return false;
        }
        let shape = self.context.shape(self.context.node(id).operands[0]);
        let len: Size = removed.iter().map(|&axis| shape[axis]).product();
        let results: Size = self.box_around(id, numbers).1.into_iter().product();
        let positions = self.variables.volume(&self.axes_behind(demand));
        positions > results * 2 || (positions > results + results / 4 && len > UNROLLED)
    }

    /// The loop of the demand's own pass over which the reduction should run, if any.
    pub(super) fn find_loop(&mut self, id: Id, number: usize, removed: &[usize]) -> Option<usize> {
        let (demand, machine) = (&self.demands[id as usize][number], self.context.machine);
        let (nest, site, axes) = (&self.nests[demand.nest], demand.site, self.axes_behind(demand));
        if (machine.is_cpu && !site.is_output) || self.reductions[demand.nest] >= REDUCTIONS {
            return None;
        }
        let shape = self.context.shape(self.context.node(id).operands[0]);
        let mut lens: Vec<_> = removed.iter().map(|&axis| shape[axis]).collect();
        if lens.is_empty() {
            lens.push(Size::ONE);
        }
        let (len, team) = (lens.iter().copied().product::<Size>(), nest.loops.first());
        // The reduction has one result for all positions along these axes.
        let around = nest
            .outer
            .iter()
            .chain(team.filter(|_| site.is_inside && !nest.pass.spreads).into_iter().flatten());
        let mut repeats: Vec<usize> = around.copied().filter(|axis| !axes.contains(axis)).collect();
        let has_lens = |axes: &[usize]| self.variables.lens_of(axes) == lens;
        if !has_lens(&repeats) {
            repeats.retain(|&axis| self.variables.lens[axis] > 1);
        }
        let is_per_row =
            axes.iter().all(|a| nest.outer.contains(a) && !team.is_some_and(|t| t.contains(a)));
        let can_sweep = || !machine.is_cpu && self.can_sweep(id, removed, demand, &repeats, len);
        let (is_shared, is_spread) = match team {
            None => (false, !repeats.is_empty() && has_lens(&repeats) && can_sweep()),
            Some(team) if !is_per_row || !has_lens(team) => (false, false),
            Some(team) => (repeats.is_empty() || (repeats == *team && can_sweep()), false),
        };
        let repeated = self.variables.volume(&repeats);
        let is_first = team.is_none() && repeated == 1;
        let is_unrolled = || {
            !machine.is_cpu
                && site.unrolled * len <= UNROLLED
                && (repeated == 1 || repeated * len <= 16)
        };
        if is_shared {
            return Some(0);
        }
        if !is_spread && !is_first && !is_unrolled() {
            return None;
        }
        let own = if is_spread {
            repeats
        } else {
            lens.iter().map(|&len| self.variables.axis(len)).collect()
        };
        let nest = &mut self.nests[self.demands[id as usize][number].nest];
        nest.pass.spreads |= is_spread;
        nest.loops.push(own);
        Some(nest.loops.len() - 1)
    }

    /// Whether a team should sweep the row of a reduction, and then again for what uses the result.
    fn can_sweep(
        &self,
        id: Id,
        removed: &[usize],
        demand: &Demand<'t>,
        row: &[usize],
        len: Size<'t>,
    ) -> bool {
        let nest = &self.nests[demand.nest];
        let (machine, operand) = (self.context.machine, self.context.node(id).operands[0]);
        let kept: Vec<_> = nest.outer.iter().copied().filter(|axis| !row.contains(axis)).collect();
        let rows = self.variables.volume(&kept);
        if rows * len <= machine.small {
            return len <= SHORT_ROW;
        }
        if len <= TINY_ROW {
            return true;
        }
        let innermost = self.innermost_axis(operand);
        let is_rowwise = innermost.is_none_or(|axis| removed.contains(&axis));
        // If the output has other neighbours than the input, a pass of its own transposes better.
        let is_neighbour = |&last: &usize| match innermost.filter(|_| !is_rowwise) {
            Some(axis) => demand.at[axis - removed.partition_point(|&gone| gone < axis)].has(last),
            None => row.contains(&last),
        };
        let last = nest.outer.iter().rfind(|&&axis| self.variables.lens[axis] > 1);
        if nest.outer.contains(&row[0]) && !last.is_none_or(is_neighbour) {
            return false;
        }
        match is_rowwise {
            true => len <= SHORT_ROW || (len <= LONG_ROW && rows >= machine.limits.compute_units),
            false => len <= SHORT_COLUMN,
        }
    }

    /// If a node sums `exp(x - max(x))` over rows that do not stay in registers, this gives `x` as the
    /// maximum sees it. The sum then need not wait for the maximum, which saves reading `x` once.
    pub(super) fn softmax_exponents(
        &self,
        id: Id,
        removed: &[usize],
        at: &[Index<'t>],
    ) -> Option<Id> {
        let context = self.context;
        let below =
            |id: Id, kind: Kind| (context.node(id).kind == kind).then(|| context.node(id).operands);
        let uncast =
            |id: Id| below(id, Kind::Apply(Operation::Cast)).map_or(id, |operands| operands[0]);
        let [terms, ..] =
            below(id, Kind::Reduce(Reduction::Sum)).filter(|_| !context.machine.is_cpu)?;
        let [difference, ..] = below(uncast(terms), Kind::Apply(Operation::Exp))?;
        let [x, mut maximum, ..] = below(difference, Kind::Apply(Operation::Sub))?;
        let (shape, ty) = (context.shape(terms), context.node(id).ty);
        let mut row = self.broadcast(at, &shape, maximum);
        while let Some([operand, ..]) = below(maximum, Kind::View) {
            (row, maximum) = (self.through_view(maximum, &row), operand);
        }
        let (maximum, is_half) = (uncast(maximum), context.node(x).ty.size() == 2);
        let [compared, ..] = below(maximum, Kind::Reduce(Reduction::Max))?;
        let own = (0..at.len()).filter(|axis| !removed.contains(axis)).map(|axis| &at[axis]);
        let is_softmax = ty.is_single_or_double()
            && context.node(compared).ty == ty
            && context.are_same(if is_half { uncast(compared) } else { compared }, x)
            && context.shape(x) == shape
            && self.removed(maximum) == removed
            && own.eq(&row);
        let (positions, len) = (
            shape.iter().copied().product::<Size>(),
            removed.iter().map(|&k| shape[k]).product::<Size>(),
        );
        let is_resident = || match self.innermost_axis(x).is_none_or(|axis| removed.contains(&axis))
        {
            true => len * ty.size() <= RESIDENT_ROW_BYTES,
            false => len <= SHORT_COLUMN,
        };
        (is_softmax && positions > context.machine.small && !is_resident()).then_some(compared)
    }

    /// A guess at the axis along which the largest array under a node has its nearest neighbours.
    fn innermost_axis(&self, top: Id) -> Option<usize> {
        let (context, lens) = (self.context, self.context.shape(top));
        let (mut id, mut at) = (top, Vec::from_iter((0..lens.len()).map(Index::variable)));
        let offset = loop {
            let (node, shape) = (context.node(id), context.shape(id));
            (id, at) = match node.kind {
                Kind::Array(_) => {
                    break Index::combination(
                        Size::ZERO,
                        &at,
                        &context.parameters(id, 1, at.len()),
                    );
                }
                Kind::View => (node.operands[0], self.through_view(id, &at)),
                Kind::Apply(_) | Kind::Call(_) => {
                    let mut operands = node.operands().to_vec();
                    sort_by_size(&mut operands, |&id| {
                        -context.shape(id).into_iter().product::<Size>()
                    });
                    (operands[0], self.broadcast(&at, &shape, operands[0]))
                }
                _ => break Index::row_major(&at, &shape),
            };
        };
        let mut terms: Vec<_> = offset.terms.iter().filter(|term| lens[term.0] > 1).collect();
        sort_by_size(&mut terms, |term| term.1.abs());
        terms.first().map(|term| term.0)
    }
}
