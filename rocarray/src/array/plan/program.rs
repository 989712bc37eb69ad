//! One pass over memory: a space of positions, the arrays in it, and the values to compute.

use crate::array::cpu::Reducer;
use crate::array::dims::{Dims, Strides};
use crate::array::expr::op::{Op, Ty};
use crate::launch::element_fn::ElementFn;
use crate::runtime::{Buffer, Geometry, Work};
use smallvec::SmallVec;
use std::cmp::Reverse;
use std::panic::Location;

pub(crate) struct Program<'a> {
    /// The length of each axis, none of them 0. There is at least one.
    pub axes: Dims,
    /// The first `kept` axes pick a row. Every reduction runs over all the others.
    pub kept: usize,
    /// The output, then the inputs.
    pub slots: Vec<Slot<'a>>,
    /// Each after its operands. The last is the result.
    pub values: Vec<Value>,
    pub scalars: SmallVec<[u64; 4]>,
}

/// An array as the pass sees it. Every position in the space maps to one of its elements.
pub(crate) struct Slot<'a> {
    /// `None` for a counter, which has no memory.
    pub buffer: Option<&'a Buffer>,
    pub address: u64,
    pub ty: Ty,
    pub strides: Strides,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Value {
    pub ty: Ty,
    pub def: Def,
    /// Indices of earlier values.
    pub operands: SmallVec<[u32; 4]>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Def {
    /// The element of this slot.
    Load(usize),
    /// The scalar that starts at this word.
    Scalar(usize),
    Apply(Op),
    Reduce(Reducer),
}

impl Value {
    pub fn operand(&self, index: usize) -> usize {
        self.operands[index] as usize
    }

    pub fn can_fail(&self) -> bool {
        self.user().is_some()
            || matches!(self.def, Def::Apply(op) if op.is_checked_division(self.ty))
    }

    /// The user's function that it calls.
    pub fn user(&self) -> Option<ElementFn> {
        match self.def {
            Def::Apply(op) => op.user(),
            Def::Reduce(reducer) => reducer.user,
            Def::Load(_) | Def::Scalar(_) => None,
        }
    }
}

/// Describes a pass to the runtime, with one work-item for each of its positions.
pub(crate) fn work<'w>(
    positions: usize,
    reads: &'w [&'w Buffer],
    writes: &'w [&'w Buffer],
    location: &'static Location<'static>,
) -> Work<'w> {
    let longest = positions as u64;
    Work {
        stream: None,
        reads,
        writes,
        location,
        geometry: Geometry::Items([longest, 1, 1]),
        longest,
        refill: None,
    }
}

impl Slot<'_> {
    /// How far apart neighbours on `axis` lie. An axis that the slot ignores counts as farthest.
    pub fn spacing(&self, axis: usize) -> usize {
        match self.strides[axis] {
            0 => usize::MAX,
            stride => stride.unsigned_abs(),
        }
    }
}

impl<'a> Program<'a> {
    pub fn output(&self) -> &Buffer {
        self.slots[0].buffer.expect("the output is in memory")
    }

    pub fn rows(&self) -> usize {
        self.axes[..self.kept].iter().product()
    }

    pub fn row_len(&self) -> usize {
        self.axes[self.kept..].iter().product()
    }

    /// Each reduction, with its index.
    pub fn reductions(&self) -> impl Iterator<Item = (usize, Reducer)> {
        self.values.iter().enumerate().filter_map(|(index, value)| match value.def {
            Def::Reduce(reducer) => Some((index, reducer)),
            _ => None,
        })
    }

    /// Whether the output has an element for each position of a row, as a softmax does.
    pub fn spreads(&self) -> bool {
        self.slots[0].strides[self.kept..].iter().any(|&stride| stride != 0)
    }

    /// Whether an input is the output itself. Any other view of its buffer is disjoint from it.
    pub fn is_output(&self, slot: &Slot<'_>) -> bool {
        slot.address == self.slots[0].address
    }

    /// Whether some position reads an element of the output that another position writes.
    pub fn reads_output_elsewhere(&self) -> bool {
        self.slots.iter().any(|slot| self.is_output(slot) && slot.strides != self.slots[0].strides)
    }

    /// The input with the most elements, whose order in memory a reduction follows.
    fn guide(&self) -> &Slot<'a> {
        let volume = |slot: &&Slot<'_>| -> usize {
            let moving = self.axes.iter().zip(&slot.strides).filter(|(_, stride)| **stride != 0);
            moving.map(|(len, _)| len).product()
        };
        let inputs = self.slots[1..].iter().rev().filter(|slot| slot.buffer.is_some());
        inputs.max_by_key(volume).unwrap_or(&self.slots[0])
    }

    /// Whether neighbouring rows lie closer together in memory than neighbours within a row.
    pub fn is_columnwise(&self) -> bool {
        let (guide, last) = (self.guide(), self.axes.len() - 1);
        self.kept > 0
            && (self.axes[last] == 1 || guide.spacing(self.kept - 1) < guide.spacing(last))
    }

    /// What reports and profilers call the pass: an operation that can fail, else a reduction, else
    /// the last operation.
    pub fn name(&self) -> &'static str {
        let named = self.values.iter().filter_map(|value| match value.def {
            Def::Apply(op) if op.is_checked_division(value.ty) => Some((3, op.name())),
            Def::Apply(op) => Some((2 * u8::from(op.user().is_some()), op.name())),
            Def::Reduce(reducer) => {
                Some((1 + u8::from(reducer.user.is_some()), reducer.reduction.name()))
            }
            Def::Load(_) | Def::Scalar(_) => None,
        });
        named.max_by_key(|&(rank, _)| rank).map_or("copy", |(_, name)| name)
    }

    pub fn inputs(&self) -> SmallVec<[&'a Buffer; 8]> {
        self.slots[1..].iter().filter_map(|slot| slot.buffer).collect()
    }

    pub fn positions(&self) -> usize {
        self.axes.iter().product()
    }

    /// Puts the axes in the given order, leaving out any that are not named.
    pub fn reorder(&mut self, order: &[usize]) {
        self.axes = order.iter().map(|&axis| self.axes[axis]).collect();
        for slot in &mut self.slots {
            slot.strides = order.iter().map(|&axis| slot.strides[axis]).collect();
        }
    }

    /// Sorts the kept and the `reduced` axes into memory order, drops those of length 1, and joins
    /// neighbours that every slot runs through evenly.
    pub(super) fn simplify(&mut self, reduced: &[usize]) {
        let rank = self.axes.len();
        if rank == 1 {
            self.kept = usize::from(reduced.is_empty());
            return;
        }
        let guide = if reduced.is_empty() { &self.slots[0] } else { self.guide() };
        let sort = |axes: &mut Dims| {
            // An insertion sort: it is stable, and these lists are tiny.
            for end in 1..axes.len() {
                let key = |axis: &usize| Reverse(guide.spacing(*axis));
                let place = axes[..end].partition_point(|axis| key(axis) <= key(&axes[end]));
                axes[place..=end].rotate_right(1);
            }
        };
        let is_long = |axis: &usize| self.axes[*axis] > 1;
        let mut order: Dims = (0..rank).filter(|k| is_long(k) && !reduced.contains(k)).collect();
        let mut inner: Dims = reduced.iter().copied().filter(is_long).collect();
        sort(&mut order);
        if !self.reductions().any(|(_, reducer)| reducer.reduction.gives_position()) {
            sort(&mut inner);
        }
        match reduced.last() {
            Some(&last) if inner.is_empty() => inner.push(last),
            None if order.is_empty() => order.push(rank - 1),
            _ => {}
        }
        self.join(&mut order);
        self.join(&mut inner);
        self.kept = order.len();
        order.extend(inner);
        self.reorder(&order);
    }

    fn join(&mut self, order: &mut Dims) {
        for index in (1..order.len()).rev() {
            let (outer, inner) = (order[index - 1], order[index]);
            let len = self.axes[inner] as isize;
            let is_even =
                |slot: &Slot| slot.strides[inner].checked_mul(len) == Some(slot.strides[outer]);
            if self.slots.iter().all(is_even) {
                self.axes[inner] *= self.axes[outer];
                order.remove(index - 1);
            }
        }
    }
}
