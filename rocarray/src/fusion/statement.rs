//! Records one run of a graph: the graph, its sizes and its bindings.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::mem::take;
use std::ptr;

use super::bindings::{Bindings, Form};
use super::graph::{Graph, Id, Kind, Node, Ty, Update};
use crate::Device;
use crate::base::element::Scalar;
use crate::runtime::Buffer;

/// Buffers beyond this many are found through a map.
const SCANNED: usize = 16;

/// A thread keeps the lists of a statement with at most this many nodes, for its next one.
const KEPT: usize = 256;

thread_local! {
    static SPARE: Cell<(Graph, Vec<i64>)> = Cell::default();
}

pub(crate) struct Statement<'a> {
    pub(super) device: &'a Device,
    pub(super) graph: Graph,
    pub(super) sizes: Vec<i64>,
    pub(super) bindings: Bindings<'a>,
    later_buffers: BTreeMap<*const Buffer, usize>,
}

impl Drop for Statement<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.graph.nodes.capacity() <= KEPT {
            self.graph.nodes.clear();
            self.graph.updates.clear();
            self.sizes.clear();
            let _ =
                SPARE.try_with(|spare| spare.set((take(&mut self.graph), take(&mut self.sizes))));
        }
    }
}

impl<'a> Statement<'a> {
    #[inline(always)]
    pub fn new(device: &'a Device) -> Self {
        let (graph, sizes) = SPARE.try_with(Cell::take).unwrap_or_default();
        Self { device, graph, sizes, bindings: Bindings::default(), later_buffers: BTreeMap::new() }
    }

    #[inline]
    pub fn device(&self) -> &'a Device {
        self.device
    }

    /// In the order of their numbers.
    pub fn buffers(&self) -> &[&'a Buffer] {
        &self.bindings.buffers
    }

    /// Adds a node. [`Kind`] says what its parameters and operands are.
    #[inline(always)]
    pub fn node(
        &mut self,
        ty: Ty,
        kind: Kind,
        shape: &[usize],
        parameters: &[isize],
        own_operands: &[Id],
    ) -> Id {
        let (rank, sizes) = (shape.len() as u32, self.sizes.len() as u32);
        for &len in shape {
            self.sizes.push(len as i64);
        }
        self.parameters(parameters);
        let operand =
            |number: usize| if number < own_operands.len() { own_operands[number] } else { 0 };
        let (arity, operands) = (
            own_operands.len() as u8,
            [operand(0), operand(1), operand(2), operand(3), operand(4)],
        );
        self.graph.nodes.push(Node { ty, kind, rank, sizes, arity, operands });
        self.graph.nodes.len() as Id - 1
    }

    /// Says how the CPU computes the newest node.
    #[inline]
    pub fn bind(&mut self, form: Form) {
        if self.device.is_cpu() {
            self.bindings.forms.0.push((self.graph.nodes.len() as Id - 1, form));
        }
    }

    #[inline(always)]
    pub fn array(
        &mut self,
        ty: Ty,
        buffer: &'a Buffer,
        offset: usize,
        shape: &[usize],
        strides: &[isize],
    ) -> Id {
        let kind = Kind::Array(self.number(buffer) as u32);
        let id = self.node(ty, kind, shape, &[offset as isize], &[]);
        self.parameters(strides);
        self.sizes.push(buffer.phase() as i64);
        self.sizes.push(buffer.fills_vectors().into());
        id
    }

    /// `words` are the bytes of one element.
    #[inline]
    pub fn scalar(&mut self, ty: Ty, words: &[u64], shape: &[usize]) -> Id {
        let kind = Kind::Scalar(self.bindings.scalars.len() as u32);
        self.bindings.scalars.extend_from_slice(words);
        self.node(ty, kind, shape, &[], &[])
    }

    /// Replaces the value of a scalar of one word.
    pub fn set_scalar(&mut self, id: Id, value: u64) {
        if let Kind::Scalar(word) = self.graph.nodes[id as usize].kind {
            self.bindings.scalars[word as usize] = value;
        }
    }

    /// The element of a line at each of `indices`, which has this shape. The line must have elements.
    pub fn gather(
        &mut self,
        ty: Ty,
        buffer: &'a Buffer,
        line: [i64; 3],
        indices: Id,
        shape: &[usize],
    ) -> Id {
        let [offset, stride, len] =
            line.map(|number| self.scalar(Ty::Scalar(Scalar::I64), &[number as u64], &[]));
        let kind = Kind::Gather { buffer: self.number(buffer) as u32, is_checked: true };
        self.node(ty, kind, shape, &[], &[indices, offset, stride, len])
    }

    /// Writes `value` over the array `target`. `value` must have its type and broadcast to its
    /// shape, but for leading axes of length 1.
    #[inline]
    pub fn update(&mut self, target: Id, value: Id) {
        self.graph.updates.push(Update { target, value });
    }

    #[inline(always)]
    fn parameters(&mut self, parameters: &[isize]) {
        for &parameter in parameters {
            self.sizes.push(parameter as i64);
        }
    }

    #[inline(always)]
    fn number(&mut self, buffer: &'a Buffer) -> usize {
        let buffers = &mut self.bindings.buffers;
        let number = match buffers[..buffers.len().min(SCANNED)]
            .iter()
            .position(|&known| ptr::eq(known, buffer))
        {
            Some(number) => number,
            None if buffers.len() < SCANNED => buffers.len(),
            None => *self.later_buffers.entry(buffer).or_insert(buffers.len()),
        };
        if number == buffers.len() {
            buffers.push(buffer);
        }
        number
    }
}
