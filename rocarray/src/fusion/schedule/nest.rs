//! A pass in the making, still in the variables of the whole graph.

use std::collections::HashMap;

use smallvec::SmallVec;

use super::index::Index;
use crate::fusion::graph::{Id, Ty};
use crate::fusion::pass::{Access, Array, Def, Pass, Value};
use crate::fusion::plan::Memory;
use crate::fusion::size::Size;

/// The level of the passes that make a graph's updates.
pub(super) const UPDATES: usize = 1;

/// What a value is of if the scheduler made it.
pub(super) const NO_NODE: Id = Id::MAX;

/// A buffer, with the last two parameters of a [`Kind::Array`](crate::fusion::Kind::Array).
#[derive(Clone, Copy)]
pub(super) struct Place<'t> {
    pub memory: Memory,
    pub start: Size<'t>,
    pub fills_vectors: Size<'t>,
}

impl Place<'_> {
    pub fn aligned(memory: Memory) -> Self {
        Self { memory, start: Size::ZERO, fills_vectors: Size::ONE }
    }
}

#[derive(Default)]
pub(super) struct Nest<'t> {
    /// A pass runs before those of lower levels.
    pub level: usize,
    /// The axes of its outputs.
    pub outer: Vec<usize>,
    /// The axes of each loop. Those of the first may be outer ones.
    pub loops: Vec<Vec<usize>>,
    /// It has no axes or derived variables yet.
    pub pass: Pass<Size<'t>>,
    /// By array.
    pub places: Vec<Place<'t>>,
    /// By value, the node that it is of.
    pub nodes: Vec<Id>,
    /// The value of each condition that has one.
    pub conditions: HashMap<usize, usize>,
    loads: Vec<(usize, usize)>,
}

impl<'t> Nest<'t> {
    pub fn new(level: usize, outer: Vec<usize>) -> Self {
        Self { level, outer, ..Self::default() }
    }

    pub fn push(&mut self, node: Id, ty: Ty, def: Def, operands: &[usize]) -> usize {
        self.nodes.push(node);
        self.pass.values.push(Value { ty, def, operands: operands.into(), when: None });
        self.pass.values.len() - 1
    }

    fn array(&mut self, ty: Ty, place: Place<'t>, at: Index<'t>) -> usize {
        let (shift, access) = (SmallVec::new(), Access::Single);
        self.pass.arrays.push(Array { ty, at, shift, is_read_only: false, access });
        self.places.push(place);
        self.places.len() - 1
    }

    /// It may be one of the last `recalled` loads again. A limit on those keeps planning linear.
    pub fn load(&mut self, ty: Ty, place: Place<'t>, at: Index<'t>, recalled: usize) -> usize {
        let is_same = |&&(array, _): &&(usize, usize)| {
            let known = &self.pass.arrays[array];
            self.places[array].memory == place.memory && known.ty == ty && known.at == at
        };
        if let Some(&(_, value)) = self.loads.iter().rev().take(recalled).find(is_same) {
            return value;
        }
        let array = self.array(ty, place, at);
        let value = self.push(NO_NODE, ty, Def::Load(array), &[]);
        self.loads.push((array, value));
        value
    }

    pub fn store(&mut self, place: Place<'t>, at: Index<'t>, value: usize) {
        let array = self.array(self.pass.values[value].ty, place, at);
        self.pass.stores.push((array, value));
    }

    pub fn index(&mut self, of: Index<'t>, bound: Size<'t>) -> usize {
        self.pass.indices.push((of, bound));
        self.pass.indices.len() - 1
    }
}
