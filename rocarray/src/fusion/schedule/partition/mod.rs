//! Cuts a graph into passes.
//!
//! It goes from the updates to the leaves. A node has *demands* by then: the positions at which
//! passes want it. Meeting one in its pass makes demands on the node's operands. The other way is a
//! pass of the node's own, into a temporary. No node is computed in more than a few places, so the
//! time is linear in the graph.

mod reductions;
mod temporaries;

use std::collections::HashMap;

use smallvec::SmallVec;

use super::context::Context;
use super::index::{Index, Variables};
use super::nest::{Nest, Place, UPDATES};
use crate::fusion::graph::{Id, Kind, Update};
use crate::fusion::pass::Rule;
use crate::fusion::plan::Memory;
use crate::fusion::size::Size;
use crate::{Error, Result};

/// A node with more demands goes through memory.
const RECOMPUTED: usize = 16;
/// A node that can fail must be computed at exactly the demanded positions, and may have this many.
const MOST_DEMANDS: usize = 1024;
/// Each reshape can double the [weight](Variables::weight) of a position. Above this one, the
/// node goes through memory.
const TANGLED: usize = 512;
/// The same for a node that can fail, and of which only a part is demanded.
const MOST_TANGLED: usize = 1 << 14;

pub(super) struct Demand<'t> {
    pub nest: usize,
    /// An index for each of the node's axes.
    pub at: Vec<Index<'t>>,
    /// The condition under which the value is used, if computing it can fail.
    pub when: Option<usize>,
    site: Site<'t>,
    pub source: Source<'t>,
}

/// Where in its pass a demand comes from.
#[derive(Clone, Copy)]
struct Site<'t> {
    /// Whether it is stored with no further arithmetic.
    is_output: bool,
    /// Whether it is inside a reduction.
    is_inside: bool,
    /// Whether each element of the node is used.
    is_whole: bool,
    /// The positions of the unrolled loops around it.
    unrolled: Size<'t>,
}

const OUTPUT: Site<'_> =
    Site { is_output: true, is_inside: false, is_whole: true, unrolled: Size::ONE };

pub(super) enum Source<'t> {
    Memory(Place<'t>, Index<'t>),
    /// From these nodes' demands. `detail` is a reduction's loop, or the condition under which the
    /// first operand shows.
    Operands {
        demands: SmallVec<[(Id, usize); 4]>,
        detail: usize,
    },
}

/// Holds where `of` lies in `0..bound`. What is used under it is also under `outer`.
pub(super) struct Condition<'t> {
    pub of: Index<'t>,
    pub bound: Size<'t>,
    pub outer: Option<usize>,
}

pub(super) struct Store<'t> {
    pub place: Place<'t>,
    pub at: Index<'t>,
    pub node: Id,
    pub demand: usize,
}

pub(super) struct Partition<'t> {
    pub context: &'t Context<'t>,
    pub variables: Variables<'t>,
    pub nests: Vec<Nest<'t>>,
    /// By node.
    pub demands: Vec<Vec<Demand<'t>>>,
    pub conditions: Vec<Condition<'t>>,
    pub stores: Vec<Store<'t>>,
    /// By node, whether anything in it can fail.
    can_fail: Vec<bool>,
    /// By nest.
    reductions: Vec<usize>,
    /// By level, the last pass that is nothing but reductions, and the first of those.
    siblings: HashMap<usize, (usize, Id)>,
}

impl<'t> Partition<'t> {
    pub fn of(context: &'t Context<'t>) -> Result<Self> {
        let (nodes, mut can_fail) = (&context.graph.nodes, Vec::new());
        for node in nodes {
            let below = node.operands().iter().any(|&operand| can_fail[operand as usize]);
            can_fail.push(below || node.kind.can_fail(node.ty));
        }
        let demands = nodes.iter().map(|_| Vec::new()).collect();
        let (variables, nests, conditions, stores, reductions, siblings) = Default::default();
        let mut this = Self {
            context,
            variables,
            nests,
            demands,
            conditions,
            stores,
            can_fail,
            reductions,
            siblings,
        };
        context.graph.updates.iter().for_each(|&update| this.update(update));
        (0..nodes.len() as Id).rev().try_for_each(|id| this.meet_all(id))?;
        Ok(this)
    }

    fn nest(&mut self, level: usize, outer: Vec<usize>) -> usize {
        self.nests.push(Nest::new(level, outer));
        self.reductions.push(0);
        self.nests.len() - 1
    }

    fn nest_of_shape(&mut self, level: usize, shape: &[Size<'t>]) -> usize {
        let outer = shape.iter().map(|&len| self.variables.axis(len)).collect();
        self.nest(level, outer)
    }

    fn position(&self, nest: usize) -> Vec<Index<'t>> {
        self.nests[nest].outer.iter().map(|&axis| Index::variable(axis)).collect()
    }

    /// On a GPU, consecutive updates of one shape share a pass.
    fn update(&mut self, Update { target, value }: Update) {
        let shape = self.context.shape(target);
        let shares = |nest: &Nest<'_>| {
            !self.context.machine.is_cpu && self.variables.lens_of(&nest.outer) == shape
        };
        let nest = match self.nests.last().is_some_and(shares) {
            true => self.nests.len() - 1,
            false => self.nest_of_shape(UPDATES, &shape),
        };
        let position = self.position(nest);
        let (place, at) = self.address(target, &position);
        let (_, demand) =
            self.demand(value, nest, self.broadcast(&position, &shape, value), None, OUTPUT);
        self.stores.push(Store { place, at, node: value, demand });
    }

    /// Where the element `at` of an array is.
    fn address(&self, id: Id, at: &[Index<'t>]) -> (Place<'t>, Index<'t>) {
        let place = match self.context.node(id).kind {
            Kind::Array(buffer) => {
                let [start, fills_vectors] =
                    [1, 2].map(|number| self.context.parameter(id, number + at.len()));
                Place { memory: Memory::Given(buffer as usize), start, fills_vectors }
            }
            _ => Place::aligned(Memory::Reader),
        };
        (place, self.offset(id, at))
    }

    /// The same for the value of a counter.
    pub fn offset(&self, id: Id, at: &[Index<'t>]) -> Index<'t> {
        let (offset, strides) =
            (self.context.parameter(id, 0), self.context.parameters(id, 1, at.len()));
        self.variables.rejoin(Index::combination(offset, at, &strides))
    }

    /// The position in `operand` that broadcasts to `at` in `shape`.
    fn broadcast(&self, at: &[Index<'t>], shape: &[Size<'t>], operand: Id) -> Vec<Index<'t>> {
        let own = self.context.shape(operand);
        let index =
            |(axis, &len): (usize, &Size<'t>)| match (axis + shape.len()).checked_sub(own.len()) {
                Some(axis) if shape[axis] == len => at[axis].clone(),
                _ => Index::constant(Size::ZERO),
            };
        own.iter().enumerate().map(index).collect()
    }

    /// The position in a view's operand.
    fn through_view(&self, id: Id, at: &[Index<'t>]) -> Vec<Index<'t>> {
        let (context, row) = (self.context, 1 + at.len());
        let index = |axis: usize| {
            let steps = context.parameters(id, axis * row + 1, at.len());
            Index::combination(context.parameter(id, axis * row), at, &steps)
        };
        (0..context.node(context.node(id).operands[0]).rank as usize).map(index).collect()
    }

    /// Whether a view shows all of its operand.
    fn shows_all(&self, id: Id) -> bool {
        let (shape, mut seen) = (self.context.shape(id), Vec::new());
        let position = Vec::from_iter((0..shape.len()).map(Index::variable));
        let lens = self.context.shape(self.context.node(id).operands[0]);
        self.through_view(id, &position).iter().zip(lens).all(
            |(index, len)| match index.terms[..] {
                [(axis, _)] if !seen.contains(&axis) => {
                    seen.push(axis);
                    shape[axis] == len
                }
                // Windows.
                [(a, x), (b, y)] if !seen.contains(&a) && !seen.contains(&b) => {
                    seen.extend([a, b]);
                    x.abs() == 1 && y.abs() == 1 && shape[a] + shape[b] - 1 == len
                }
                _ => len == 1,
            },
        )
    }

    fn demand(
        &mut self,
        id: Id,
        nest: usize,
        at: Vec<Index<'t>>,
        when: Option<usize>,
        site: Site<'t>,
    ) -> (Id, usize) {
        let (when, demands) =
            (when.filter(|_| self.can_fail[id as usize]), &mut self.demands[id as usize]);
        let mut recent = demands.iter_mut().enumerate().rev().take(4 * RECOMPUTED);
        if let Some((number, known)) =
            recent.find(|(_, d)| (d.nest, d.when) == (nest, when) && d.at == at)
        {
            known.site = Site {
                is_output: false,
                is_inside: known.site.is_inside || site.is_inside,
                is_whole: known.site.is_whole || site.is_whole,
                unrolled: known.site.unrolled.max(site.unrolled),
            };
            return (id, number);
        }
        let source = Source::Operands { demands: SmallVec::new(), detail: 0 };
        demands.push(Demand { nest, at, when, site, source });
        (id, demands.len() - 1)
    }

    fn meet_all(&mut self, id: Id) -> Result<()> {
        let count = self.demands[id as usize].len();
        let limit = match self.context.node(id).kind {
            Kind::Array(_) | Kind::Counter | Kind::Scalar(_) => usize::MAX,
            Kind::Reduce(_) => 1,
            _ => RECOMPUTED,
        };
        let weights = self.demands[id as usize].iter().map(|own| self.variables.weight(&own.at));
        let weight = match self.context.node(id).kind {
            Kind::Reshape | Kind::Roll(_) | Kind::Overlay(_) => weights.max().unwrap_or(0),
            _ => 0,
        };
        if (count > limit || weight > TANGLED) && self.can_compute_box(id, 0..count) {
            self.compute_box(id, 0..count);
        } else if weight > MOST_TANGLED {
            return Err(Error::invalid(
                "an expression selects from a part that can fail through too many reshapes, rolls \
                 and pads; `eval` that part first",
            ));
        } else if count > limit.max(MOST_DEMANDS) {
            return Err(Error::invalid(format!(
                "an expression uses a part that can fail under more than {MOST_DEMANDS} views; \
                 `eval` that part first"
            )));
        } else {
            (0..count).for_each(|number| self.meet(id, number));
        }
        Ok(())
    }

    fn meet(&mut self, id: Id, number: usize) {
        let Demand { nest, ref at, when, site, .. } = self.demands[id as usize][number];
        let (node, shape, mut at) = (self.context.node(id), self.context.shape(id), at.clone());
        let (first, within) = (node.operands[0], Site { is_output: false, ..site });
        let parameter = |number| self.context.parameter(id, number);
        let (mut demands, mut detail) = (SmallVec::new(), 0);
        match node.kind {
            Kind::Array(_) => {
                let (place, at) = self.address(id, &at);
                self.demands[id as usize][number].source = Source::Memory(place, at);
                return;
            }
            Kind::Counter
            | Kind::Scalar(_)
            | Kind::Apply(_)
            | Kind::Call(_)
            | Kind::Nan(_)
            | Kind::Gather { .. } => {}
            Kind::View => {
                let site = Site { is_whole: site.is_whole && self.shows_all(id), ..site };
                demands.push(self.demand(first, nest, self.through_view(id, &at), when, site))
            }
            Kind::Reshape => {
                let at = self.variables.reshape(&at, &shape, &self.context.shape(first));
                demands.push(self.demand(first, nest, at, when, site));
            }
            Kind::Roll(axis) => {
                let (mut at, axis) = (at.clone(), axis as usize);
                at[axis] =
                    self.variables.derive(Rule::Wrap, at[axis].plus(parameter(0)), shape[axis]);
                demands.push(self.demand(first, nest, at, when, site));
            }
            Kind::Overlay(axis) => {
                let (mut at, axis) = (at.clone(), axis as usize);
                let (of, bound) = (at[axis].plus(-parameter(0)), self.context.shape(first)[axis]);
                at[axis] = self.variables.derive(Rule::Inside, of.clone(), bound);
                detail = self.conditions.len();
                self.conditions.push(Condition { of, bound, outer: when });
                demands.push(self.demand(first, nest, at, Some(detail), within));
            }
            Kind::Band => {
                let (corner, signs) = (&at[at.len() - 2..], [-Size::ONE, Size::ONE]);
                let (of, bound) = (Index::combination(-parameter(0), corner, &signs), parameter(1));
                detail = self.conditions.len();
                self.conditions.push(Condition { of, bound, outer: when });
                let within = Site { is_whole: false, ..within };
                demands.push(self.demand(first, nest, at.clone(), Some(detail), within));
            }
            Kind::Reduce(_) => {
                let removed = self.removed(id);
                if self.is_wasteful(id, number, &removed) {
                    return self.compute_box(id, number..number + 1);
                }
                let Some(over) = self.find_loop(id, number, &removed) else {
                    return match site.is_whole {
                        true => self.compute_box(id, number..number + 1),
                        false => self.compute_exactly(id, number),
                    };
                };
                let axes = &self.nests[nest].loops[over];
                removed
                    .iter()
                    .zip(axes)
                    .for_each(|(&k, &axis)| at.insert(k, Index::variable(axis)));
                let len = if over == 0 { Size::ONE } else { self.variables.volume(axes) };
                let site = Site { is_inside: true, unrolled: site.unrolled * len, ..within };
                self.reductions[nest] += 1;
                detail = over;
                let terms = self.softmax_exponents(id, &removed, &at).unwrap_or(first);
                demands.push(self.demand(terms, nest, at.clone(), when, site));
                at.truncate(shape.len());
            }
        }
        for &operand in &node.operands()[demands.len()..] {
            demands.push(self.demand(
                operand,
                nest,
                self.broadcast(&at, &shape, operand),
                when,
                within,
            ));
        }
        self.demands[id as usize][number].source = Source::Operands { demands, detail };
    }
}
