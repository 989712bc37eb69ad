//! The graphs of held statements, each kept once with what is known of it.

use std::collections::HashMap;
use std::panic::Location;

use super::cost;
use crate::fusion::graph::{Graph, Id, Kind, Node, Reduction, Ty};
use crate::fusion::hash::Words;

/// How many source lines find their form with no hash of the graph.
const RECENT: usize = 256;
/// The forms are forgotten when there are more than this many.
const CAPACITY: usize = 1024;
/// No register holds much of a larger element.
const LARGEST_LOCAL: usize = 64;

pub(super) struct Form {
    /// As the statement recorded it.
    pub recorded: Graph,
    /// With its fused multiply-adds. The first node is the target.
    pub graph: Graph,
    /// The arrays that it reads, with their buffers.
    pub arrays: Vec<(Id, usize)>,
    /// The buffer that it gathers from.
    pub gathered: Option<usize>,
    pub reads_target: bool,
    /// Whether it can fail or print, whatever its scalars are.
    pub can_fail: bool,
    /// The word and the size of each scalar that it divides integers by.
    divisors: Vec<(usize, usize)>,
    pub reductions: Vec<Id>,
    /// Whether each result needs only a few elements, and any values of those are harmless.
    pub is_local: bool,
    /// By node, and their sum.
    pub weights: Vec<f64>,
    pub weight: f64,
    /// How much code it is, counted in nodes.
    pub code: usize,
}

impl Form {
    fn new(recorded: &Graph) -> Self {
        let graph = recorded.contracted();
        let (mut arrays, mut divisors, mut reductions) = (Vec::new(), Vec::new(), Vec::new());
        let (mut gathered, mut can_fail, mut is_local) = (None, false, true);
        for (id, node) in (0..).zip(&graph.nodes).skip(1) {
            match node.kind {
                Kind::Array(buffer) => arrays.push((id, buffer as usize)),
                Kind::Apply(_) if node.kind.can_fail(node.ty) => {
                    match graph.nodes[node.operands[1] as usize].kind {
                        Kind::Scalar(word) => divisors.push((word as usize, node.ty.size())),
                        _ => can_fail = true,
                    }
                }
                Kind::Call(function) | Kind::Reduce(Reduction::User(function)) => {
                    can_fail |= function.traits().can_report;
                    is_local &= !function.traits().has_loops;
                }
                Kind::Gather { buffer, is_checked } => {
                    (gathered, can_fail) = (Some(buffer as usize), can_fail | is_checked);
                }
                _ => {}
            }
            reductions.extend(matches!(node.kind, Kind::Reduce(_)).then_some(id));
            is_local &= (node.ty.is_captured() || (1..=LARGEST_LOCAL).contains(&node.ty.size()))
                && matches!(
                    node.kind,
                    Kind::Array(_)
                        | Kind::Counter
                        | Kind::Scalar(_)
                        | Kind::Apply(_)
                        | Kind::Call(_)
                        | Kind::View
                        | Kind::Roll(_)
                );
        }
        let weights: Vec<_> = graph.nodes.iter().map(cost::weight).collect();
        Self {
            recorded: recorded.clone(),
            reads_target: arrays.iter().any(|array| array.1 == 0) || gathered == Some(0),
            weight: weights.iter().sum(),
            code: graph.nodes.iter().map(cost::code).sum(),
            graph,
            arrays,
            gathered,
            can_fail,
            divisors,
            reductions,
            is_local,
            weights,
        }
    }

    /// Whether a division by one of these scalars can fail, as those by 0 and by -1 can.
    #[inline]
    pub fn has_risky_divisor(&self, scalars: &[u64]) -> bool {
        self.divisors.iter().any(|&(word, size)| {
            let ones = u64::MAX >> (64 - 8 * size);
            [0, ones].contains(&(scalars[word] & ones))
        })
    }

    pub fn node(&self, id: Id) -> &Node {
        &self.graph.nodes[id as usize]
    }

    pub fn root(&self) -> Id {
        self.graph.updates[0].value
    }

    /// The type of the target.
    pub fn ty(&self) -> Ty {
        self.graph.nodes[0].ty
    }

    /// How many sizes a node has: its shape, and its parameters.
    pub fn size_count(&self, node: &Node) -> usize {
        let (rank, of_operand) = (node.rank as usize, || self.node(node.operands[0]).rank as usize);
        match node.kind {
            Kind::Array(_) => 2 * rank + 3,
            Kind::Counter => 2 * rank + 1,
            Kind::View => rank + of_operand() * (rank + 1),
            Kind::Roll(_) | Kind::Overlay(_) => rank + 1,
            Kind::Band => rank + 2,
            Kind::Reduce(_) => of_operand(),
            Kind::Scalar(_)
            | Kind::Apply(_)
            | Kind::Call(_)
            | Kind::Reshape
            | Kind::Nan(_)
            | Kind::Gather { .. } => rank,
        }
    }
}

pub(super) struct Forms {
    pub all: Vec<Form>,
    numbers: HashMap<Graph, u32, Words>,
    /// By a hash of the source line.
    recent: [u32; RECENT],
}

impl Default for Forms {
    fn default() -> Self {
        Self { all: Vec::new(), numbers: HashMap::default(), recent: [0; RECENT] }
    }
}

impl Forms {
    #[inline]
    pub fn number(&mut self, graph: &Graph, location: &Location<'_>) -> u32 {
        let place =
            (location.line() as usize * 7 + location.column() as usize * 41 + graph.nodes.len())
                % RECENT;
        let recent = self.recent[place];
        if self.all.get(recent as usize).is_none_or(|form| form.recorded != *graph) {
            self.recent[place] = self.numbers.get(graph).copied().unwrap_or_else(|| {
                self.all.push(Form::new(graph));
                self.numbers.insert(graph.clone(), self.all.len() as u32 - 1);
                self.all.len() as u32 - 1
            });
        }
        self.recent[place]
    }

    /// Whether it takes too much memory.
    pub fn is_full(&self) -> bool {
        self.all.len() > CAPACITY
    }
}
