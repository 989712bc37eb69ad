//! Flattens a graph into a [`Program`].
//!
//! Each node is visited with a map from its axes to the axes of the pass. The first reduction
//! decides which axes the pass reduces, and later ones join in only if they fit the same axes.

use super::{Def, Program, Slot, Temporary, Value};
use crate::array::cpu::Reducer;
use crate::array::dims::{Dims, Strides};
use crate::array::expr::node::{Kind, Node};
use crate::array::layout::Layout;
use crate::launch::arrays::RawView;
use crate::runtime::Buffer;
use smallvec::SmallVec;
use std::rc::Rc;

/// Where a map sends an axis of length 1 that the pass does not have.
const NOWHERE: usize = usize::MAX;

/// Fails with a reduction that needs a pass of its own.
type Lowered<'n, T> = Result<T, &'n Node<'n>>;

/// The pass that computes `root` into `out`, with the first reduction that it finishes.
pub(super) fn lower<'n: 'a, 'a>(
    root: &'n Node<'n>,
    out: RawView<'a>,
    done: &'a [Temporary<'n>],
) -> Lowered<'n, (Program<'a>, Option<&'n Node<'n>>)> {
    let (address, strides) = (out.address(root.ty.size()), Strides::from_slice(out.strides));
    let mut slots = Vec::with_capacity(4);
    slots.push(Slot { buffer: Some(out.buffer), address, ty: root.ty, strides });
    let (axes, values) = (Dims::from_slice(out.shape), Vec::with_capacity(8));
    let program = Program { axes, kept: 0, slots, values, scalars: SmallVec::new() };
    let mut lowering =
        Lowering { program, done, reduced: Dims::new(), seen: Vec::new(), first: None };
    let rank = out.shape.len();
    let map = (1..=root.shape.len()).rev().map(|back| rank.checked_sub(back).unwrap_or(NOWHERE));
    lowering.node(root, &map.collect::<Dims>())?;
    if lowering.program.axes.is_empty() {
        lowering.add_axis(1);
    }
    lowering.program.simplify(&lowering.reduced);
    Ok((lowering.program, lowering.first))
}

struct Lowering<'n, 'a> {
    program: Program<'a>,
    done: &'a [Temporary<'n>],
    /// The axes that the pass reduces. Empty until the first reduction.
    reduced: Dims,
    /// The values of nodes that have more than one user.
    seen: Vec<(&'n Node<'n>, Dims, u32)>,
    first: Option<&'n Node<'n>>,
}

impl<'n: 'a, 'a> Lowering<'n, 'a> {
    fn add_axis(&mut self, len: usize) -> usize {
        self.program.slots.iter_mut().for_each(|slot| slot.strides.push(0));
        self.program.axes.push(len);
        self.program.axes.len() - 1
    }

    fn push(&mut self, node: &Node<'_>, def: Def, operands: SmallVec<[u32; 4]>) -> u32 {
        self.program.values.push(Value { ty: node.ty, def, operands });
        self.program.values.len() as u32 - 1
    }

    /// Lowers a node whose last axes are those of `map`, as broadcasting has it.
    fn operand(&mut self, node: &'n Rc<Node<'n>>, map: &[usize]) -> Lowered<'n, u32> {
        let map = &map[map.len() - node.shape.len()..];
        if Rc::strong_count(node) == 1 {
            return self.node(node, map);
        }
        let mut seen = self.seen.iter().rev();
        if let Some(seen) = seen.find(|seen| std::ptr::eq(seen.0, &**node) && *seen.1 == *map) {
            return Ok(seen.2);
        }
        let value = self.node(node, map)?;
        self.seen.push((node, Dims::from_slice(map), value));
        Ok(value)
    }

    fn operands(&mut self, node: &'n Node<'n>, map: &[usize], def: Def) -> Lowered<'n, u32> {
        let mut operands = SmallVec::new();
        for operand in node.operands() {
            operands.push(self.operand(operand, map)?);
        }
        Ok(self.push(node, def, operands))
    }

    fn node(&mut self, node: &'n Node<'n>, map: &[usize]) -> Lowered<'n, u32> {
        match &node.kind {
            Kind::Array { buffer, offset, strides } => {
                Ok(self.load(node, map, Some(buffer), *offset, strides))
            }
            Kind::Counter(strides) => Ok(self.load(node, map, None, 0, strides)),
            Kind::Scalar(words) => {
                let def = Def::Scalar(self.program.scalars.len());
                self.program.scalars.extend_from_slice(words);
                Ok(self.push(node, def, SmallVec::new()))
            }
            Kind::Apply(op) => self.operands(node, map, Def::Apply(*op)),
            Kind::InsertAxis(axis) => {
                let mut map = Dims::from_slice(map);
                map.remove(*axis);
                self.operand(node.operand(), &map)
            }
            Kind::Reduce(reducer, axes) => self.reduction(node, map, **reducer, axes),
        }
    }

    fn load(
        &mut self,
        node: &Node<'_>,
        map: &[usize],
        buffer: Option<&'a Buffer>,
        offset: usize,
        own_strides: &[isize],
    ) -> u32 {
        let Program { axes, slots, values, .. } = &mut self.program;
        let mut strides = Strides::from_elem(0, axes.len());
        for ((&axis, len), &stride) in map.iter().zip(&node.shape).zip(own_strides) {
            if axes.get(axis) == Some(len) {
                strides[axis] = stride;
            }
        }
        let address =
            buffer.map_or(0, |buffer| buffer.address() + (offset * node.ty.size()) as u64);
        let is_same = |slot: &Slot| {
            (slot.buffer.map(std::ptr::from_ref), slot.address, slot.ty)
                == (buffer.map(std::ptr::from_ref), address, node.ty)
                && slot.strides == strides
        };
        let loaded = |value: &Value| matches!(value.def, Def::Load(slot) if is_same(&slots[slot]));
        if let Some(value) = values.iter().position(loaded) {
            return value as u32;
        }
        slots.push(Slot { buffer, address, ty: node.ty, strides });
        let def = Def::Load(slots.len() - 1);
        self.push(node, def, SmallVec::new())
    }

    fn reduction(
        &mut self,
        node: &'n Node<'n>,
        map: &[usize],
        reducer: Reducer,
        removed: &[usize],
    ) -> Lowered<'n, u32> {
        if let Some(done) = self.done.iter().find(|done| std::ptr::eq(done.node, node)) {
            let strides = Layout::row_major(node.shape.clone()).strides;
            return Ok(self.load(node, map, Some(&done.buffer), 0, &strides));
        }
        let map = self.fit(node, map, removed).ok_or(node)?;
        let value = self.operands(node, &map, Def::Reduce(reducer))?;
        self.first.get_or_insert(node);
        Ok(value)
    }

    /// The map for a reduction's operand, if the reduction can be part of the pass.
    fn fit(&mut self, node: &Node<'_>, map: &[usize], removed: &[usize]) -> Option<Dims> {
        let (from, axes) = (&node.operand().shape, &self.program.axes);
        let moves = |axis| map.iter().zip(&node.shape).any(|(&to, &len)| to == axis && len > 1);
        // The reduction has one result for all positions along these axes, so it must run along them.
        let repeats: Dims = (0..axes.len()).filter(|&k| axes[k] > 1 && !moves(k)).collect();
        let targets: Dims = if self.reduced.is_empty() && repeats.is_empty() {
            let added: Dims = removed.iter().map(|&axis| self.add_axis(from[axis])).collect();
            self.reduced =
                if added.is_empty() { [self.add_axis(1)][..].into() } else { added.clone() };
            added
        } else {
            let lengths = removed.iter().map(|&axis| from[axis]);
            let reduced = self.reduced.iter().filter(|&&axis| axes[axis] > 1);
            if !lengths.clone().filter(|&len| len > 1).eq(repeats.iter().map(|&axis| axes[axis]))
                || (!self.reduced.is_empty() && !reduced.eq(&repeats))
            {
                return None;
            }
            let mut free = repeats.iter().copied();
            let targets = lengths.map(|len| if len > 1 { free.next() } else { Some(NOWHERE) });
            let targets = targets.collect::<Option<_>>()?;
            if self.reduced.is_empty() {
                self.reduced = repeats;
            }
            targets
        };
        let mut inner = Dims::from_slice(map);
        removed.iter().zip(targets).for_each(|(&axis, target)| inner.insert(axis, target));
        Some(inner)
    }
}
