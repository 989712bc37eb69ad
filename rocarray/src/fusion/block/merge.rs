//! Makes one graph of a group's statements.
//!
//! A read of what an earlier statement writes becomes a view of that statement's value. Equal nodes are
//! made once.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::lines::{Line, Member};
use super::view::{Map, View, are_equal};
use crate::fusion::graph::{Graph, Id, Kind, MOST_OPERANDS, Node, Update};
use crate::runtime::wants_line_tables;

/// A graph with its sizes and its bindings, whose buffers are slots.
pub(super) struct Merged<'p> {
    pub graph: Cow<'p, Graph>,
    pub sizes: Cow<'p, [i64]>,
    pub scalars: Cow<'p, [u64]>,
    pub slots: Cow<'p, [u32]>,
}

impl<'p> Merged<'p> {
    #[inline]
    pub fn of(lines: &[Line<'p>], members: &[Member]) -> Self {
        if let [only] = members {
            let line = &lines[only.line as usize];
            let graph = Cow::Borrowed(&line.form().graph);
            return Self {
                graph,
                sizes: line.sizes.into(),
                scalars: line.scalars.into(),
                slots: line.slots.into(),
            };
        }
        Self::several(lines, members, None)
    }

    /// The statements as an [epilogue](Graph::is_epilogue) of the kernel that would write `slot`.
    pub fn epilogue(lines: &[Line<'p>], members: &[Member], slot: u32) -> Self {
        Self::several(lines, members, Some(slot))
    }

    fn several(lines: &[Line<'p>], members: &[Member], supplied: Option<u32>) -> Self {
        let own = || members.iter().map(|member| &lines[member.line as usize]);
        let nodes = own().map(|line| line.form().graph.nodes.len() + 2).sum();
        let mut merger = Merger {
            graph: Graph {
                nodes: Vec::with_capacity(nodes),
                updates: Vec::new(),
                is_contracted: true,
                is_epilogue: supplied.is_some(),
                locations: Box::default(),
            },
            sizes: Vec::with_capacity(2 * own().map(|line| line.sizes.len()).sum::<usize>()),
            scalars: Vec::with_capacity(16),
            slots: Vec::with_capacity(16),
            keys: Vec::with_capacity(nodes),
            firsts: Vec::with_capacity(nodes),
            results: SmallVec::new(),
        };
        merger.slots.extend(supplied);
        let (mut locations, has_locations) = (Vec::new(), wants_line_tables());
        for (line, member) in own().zip(members) {
            merger.add(line, member.is_stored);
            if has_locations {
                locations.resize(merger.graph.nodes.len(), line.location);
            }
        }
        merger.graph.locations = locations.into();
        let Merger { graph, sizes, scalars, slots, .. } = merger;
        Self {
            graph: Cow::Owned(graph),
            sizes: sizes.into(),
            scalars: scalars.into(),
            slots: slots.into(),
        }
    }
}

/// What tells most nodes apart.
#[derive(PartialEq)]
struct Key {
    operands: [Id; MOST_OPERANDS],
    kind: Kind,
}

struct Merger<'l, 'p> {
    graph: Graph,
    sizes: Vec<i64>,
    scalars: Vec<u64>,
    slots: Vec<u32>,
    /// By node.
    keys: Vec<Key>,
    /// By node, the first that has the same value.
    firsts: Vec<Id>,
    /// Each statement so far, with its value.
    results: SmallVec<[(&'l Line<'p>, Id); 8]>,
}

impl<'l, 'p> Merger<'l, 'p> {
    fn add(&mut self, line: &'l Line<'p>, is_stored: bool) {
        let (form, mut moved) = (line.form(), SmallVec::<[Id; 32]>::from_elem(0, 1));
        let sizes = |node: &Node| &line.sizes[node.sizes as usize..][..form.size_count(node)];
        for (id, node) in (0..).zip(&form.graph.nodes).skip(1) {
            let mut own = *node;
            own.operands[..node.arity.into()].iter_mut().for_each(|id| *id = moved[*id as usize]);
            match &mut own.kind {
                Kind::Array(buffer) => {
                    let slot = line.slots[*buffer as usize];
                    if let Some(value) = self.forwarded(slot, line.view(id)) {
                        moved.push(value);
                        continue;
                    }
                    let is_supplied = self.graph.is_epilogue && slot == self.slots[0];
                    *buffer = if is_supplied { 0 } else { self.buffer(slot) };
                }
                Kind::Gather { buffer, .. } => *buffer = self.buffer(line.slots[*buffer as usize]),
                Kind::Scalar(word) => {
                    let words = &line.scalars[*word as usize..][..node.ty.size().div_ceil(8)];
                    *word = self.scalars.len() as u32;
                    self.scalars.extend_from_slice(words);
                }
                _ => {}
            }
            moved.push(self.node(own, sizes(node)));
        }
        let value = moved[form.root() as usize];
        if is_stored {
            let target = Node { kind: Kind::Array(self.buffer(line.target())), ..*form.node(0) };
            let target = self.node(target, sizes(form.node(0)));
            self.graph.updates.push(Update { target, value });
        }
        self.results.push((line, value));
    }

    /// The number of a slot's memory. An epilogue may write the slot whose values it is supplied with.
    fn buffer(&mut self, slot: u32) -> u32 {
        let mut known = usize::from(self.graph.is_epilogue)..self.slots.len();
        known.find(|&number| self.slots[number] == slot).unwrap_or_else(|| {
            self.slots.push(slot);
            self.slots.len() - 1
        }) as u32
    }

    /// Equal scalars stay apart, so that the graph does not change when two happen to be equal.
    fn node(&mut self, node: Node, sizes: &[i64]) -> Id {
        let words = |node: &Node| match node.kind {
            Kind::Scalar(word) => &self.scalars[word as usize..][..node.ty.size().div_ceil(8)],
            _ => &[],
        };
        let is_scalar = matches!(node.kind, Kind::Scalar(_));
        let mut key = Key {
            operands: [0; MOST_OPERANDS],
            kind: if is_scalar { Kind::Scalar(0) } else { node.kind },
        };
        for (own, &id) in key.operands.iter_mut().zip(node.operands()) {
            *own = self.firsts[id as usize];
        }
        let is_same = |(known, own): (&Key, &Node)| {
            *known == key
                && (own.ty, own.rank) == (node.ty, node.rank)
                && are_equal(words(own), words(&node))
                && self.sizes[own.sizes as usize..]
                    .get(..sizes.len())
                    .is_some_and(|own| are_equal(own, sizes))
        };
        let next = self.keys.len();
        let first = self.keys.iter().zip(&self.graph.nodes).position(is_same).unwrap_or(next);
        if first != next && !is_scalar {
            return first as Id;
        }
        self.graph.nodes.push(Node { sizes: self.sizes.len() as u32, ..node });
        self.sizes.extend(sizes.iter().copied());
        self.keys.push(key);
        self.firsts.push(first as Id);
        next as Id
    }

    fn arranged(&mut self, kind: Kind, operand: Id, shape: &[i64], parameters: &[i64]) -> Id {
        let (ty, rank) = (self.graph.nodes[operand as usize].ty, shape.len() as u32);
        let sizes: SmallVec<[i64; 24]> = shape.iter().chain(parameters).copied().collect();
        self.node(
            Node { ty, kind, rank, sizes: 0, arity: 1, operands: [operand, 0, 0, 0, 0] },
            &sizes,
        )
    }

    /// The elements of a view, if an earlier statement writes them.
    fn forwarded(&mut self, slot: u32, read: View<'_>) -> Option<Id> {
        let writes = |(line, _): &&(&Line<'_>, Id)| {
            line.target() == slot && !line.written().is_apart_from(&read)
        };
        let &(line, value) = self.results.iter().rev().find(writes)?;
        let written = line.written();
        let value = self.broadcast(value, written.shape);
        if written == read {
            return Some(value);
        }
        // The group has made sure that the statement writes all of the buffer, in row-major order.
        if let Some(map) = read.within(written.shape) {
            return Some(self.arranged(Kind::View, value, read.shape, &map));
        }
        if read.is_dense() && read.len() == written.len() {
            return Some(self.arranged(Kind::Reshape, value, read.shape, &[]));
        }
        let flat = self.arranged(Kind::Reshape, value, &[written.len()], &[]);
        let steps =
            read.shape.iter().zip(read.strides).map(|(&len, &by)| if len > 1 { by } else { 0 });
        Some(self.arranged(
            Kind::View,
            flat,
            read.shape,
            &Map::from_iter([read.offset].into_iter().chain(steps)),
        ))
    }

    /// A statement's value in the shape of its target.
    fn broadcast(&mut self, value: Id, shape: &[i64]) -> Id {
        let node = &self.graph.nodes[value as usize];
        let own = &self.sizes[node.sizes as usize..][..node.rank as usize];
        if are_equal(own, shape) {
            return value;
        }
        let row = 1 + shape.len();
        let mut map = Map::from_elem(0, own.len() * row);
        for (axis, _) in own.iter().enumerate().filter(|axis| *axis.1 > 1) {
            map[axis * row + 1 + axis + shape.len() - own.len()] = 1;
        }
        self.arranged(Kind::View, value, shape, &map)
    }
}
