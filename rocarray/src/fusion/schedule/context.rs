//! What every part of the scheduler reads, and the temporaries that it adds.

use std::cell::RefCell;

use super::nest::Place;
use crate::fusion::graph::{Graph, Id, Kind, Node};
use crate::fusion::plan::{Memory, Temporary};
use crate::fusion::size::{Size, Tape};
use crate::{Device, Limits};

/// The longest row that one work-item may reduce alone, in an unrolled loop.
pub(super) const TINY_ROW: usize = 32;

/// What a plan may know of its device.
#[derive(Clone)]
pub(in crate::fusion) struct Machine {
    pub is_cpu: bool,
    pub limits: Limits,
    /// Up to this many positions, a launch takes longer than the work. Such a pass gets a kernel
    /// that serves all lengths, strides and addresses, so that it seldom waits for a compile.
    pub small: usize,
    /// Whether [one group](crate::fusion::recipe::series_group) runs each pass whole,
    /// as a step of a series.
    pub is_one_group: bool,
    /// Whether the plan is of the [general](Style::General) style.
    pub is_general: bool,
}

/// What a plan is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::fusion) enum Style {
    /// To be the fastest for its sizes.
    Fitted,
    /// To need the same kernels at as many sizes as it can. Each pass counts as [small](Machine::small), and
    /// an element-wise one keeps every axis, even of length 1.
    General,
    /// To be run by [one group](Machine::is_one_group).
    OneGroup,
}

impl Machine {
    pub const SMALL: usize = 1 << 19;

    pub fn of(device: &Device, style: Style) -> Self {
        // The tests set this, to reach every schedule with little data.
        let small = if crate::runtime::is_set("ROCARRAY_SPECIALISE") { 0 } else { Self::SMALL };
        let small = if style == Style::Fitted { small } else { i64::MAX as usize };
        Self {
            is_cpu: device.is_cpu(),
            limits: device.planning_limits().clone(),
            small,
            is_one_group: style == Style::OneGroup,
            is_general: style == Style::General,
        }
    }
}

pub(super) struct Context<'t> {
    pub graph: &'t Graph,
    pub tape: &'t Tape<'t>,
    pub machine: &'t Machine,
    pub temporaries: RefCell<Vec<Temporary>>,
}

impl<'t> Context<'t> {
    pub fn node(&self, id: Id) -> &'t Node {
        &self.graph.nodes[id as usize]
    }

    pub fn shape(&self, id: Id) -> Vec<Size<'t>> {
        let Node { sizes, rank, .. } = *self.node(id);
        (sizes..sizes + rank).map(|position| self.tape.size(position as usize)).collect()
    }

    /// `count` of a node's parameters, from number `first` on.
    pub fn parameters(&self, id: Id, first: usize, count: usize) -> Vec<Size<'t>> {
        (first..first + count).map(|number| self.parameter(id, number)).collect()
    }

    pub fn parameter(&self, id: Id, number: usize) -> Size<'t> {
        let Node { sizes, rank, .. } = *self.node(id);
        self.tape.size((sizes + rank) as usize + number)
    }

    /// Whether two nodes are one, or are the same view of a buffer.
    pub fn are_same(&self, a: Id, b: Id) -> bool {
        let [first, second] = [a, b].map(|id| self.node(id));
        let layout = |id| [self.shape(id), self.parameters(id, 0, 1 + first.rank as usize)];
        let is_alike = (first.kind, first.ty, first.rank) == (second.kind, second.ty, second.rank);
        a == b || (is_alike && matches!(first.kind, Kind::Array(_)) && layout(a) == layout(b))
    }

    pub fn temporary(&self, len: Size<'t>, element_bytes: usize) -> Place<'t> {
        let mut temporaries = self.temporaries.borrow_mut();
        temporaries.push(Temporary { len: self.tape.slot(len), element_bytes, last_step: 0 });
        Place::aligned(Memory::Temporary(temporaries.len() - 1))
    }
}
