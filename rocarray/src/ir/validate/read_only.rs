//! Follows pointers to read-only arrays and to tables, to find a write through one.
//!
//! Each pointer that a temporary holds or leads to is a node of a graph, and an edge means that one
//! pointer may be copied into another. Fields have separate nodes, so a struct may hold a read-only
//! slice beside a writable one; the elements of an array share theirs. The order of statements is
//! ignored, which is exact enough because Rust never lets a `&` become a `&mut`.
//!
//! One thing is not followed: a pointer that is stored through a *copy* of a variable's address.
//! Simplification removes most such copies, and the program is validated again after it.

use crate::base::element::Type;
use crate::ir::outline::Outline;
use crate::ir::{Atomic, Op, Program, Space, Stmt, Temp, TileOp, layout};

/// The nodes of a value: for each pointer in it, one, followed by those of its target.
fn node_count(ty: &Type) -> usize {
    match ty {
        Type::Scalar(_) | Type::Complex(_) => 0,
        Type::Pointer(target) => 1 + node_count(target),
        Type::Array(element, _) => node_count(element),
        _ => ty.parts().iter().map(node_count).sum(),
    }
}

/// Where the nodes of a part start, among those of the whole.
fn part_start(whole: &Type, index: usize) -> usize {
    match whole {
        Type::Array(..) => 0,
        _ => whole.parts()[..index].iter().map(node_count).sum(),
    }
}

struct Graph {
    /// The first node of each temporary, and then the number of nodes.
    starts: Vec<usize>,
    edges: Vec<Vec<usize>>,
}

impl Graph {
    fn len(&self, temp: Temp) -> usize {
        self.starts[temp.0 + 1] - self.starts[temp.0]
    }

    /// Links `len` nodes. Each end is a temporary, and how many of its nodes to skip.
    fn link(&mut self, from: (Temp, usize), to: (Temp, usize), len: usize) {
        let [from, to] = [from, to].map(|(temp, skip)| self.starts[temp.0] + skip);
        (0..len).for_each(|n| self.edges[from + n].push(to + n));
    }

    fn define(&mut self, program: &Program, temp: Temp) {
        let len = self.len(temp);
        match *program.op(temp) {
            _ if len == 0 => {}
            Op::Select(_, a, b) => {
                [a, b].into_iter().for_each(|x| self.link((x, 0), (temp, 0), len))
            }
            Op::Part(whole, index) => {
                self.link((whole, part_start(program.ty(whole), index)), (temp, 0), len)
            }
            Op::Build(ref parts) => {
                for (index, &part) in parts.iter().enumerate() {
                    self.link(
                        (part, 0),
                        (temp, part_start(program.ty(temp), index)),
                        self.len(part),
                    );
                }
            }
            Op::Load(address) | Op::LoadWide(address) => self.link((address, 1), (temp, 0), len),
            Op::Offset(base, _) => self.alias(base, 0, temp),
            Op::PartAddress(base, index) => {
                self.alias(base, part_start(program.target(base), index), temp)
            }
            _ => {}
        }
    }

    /// `inner` points into the target of `base`, so what is stored through one is seen by the other.
    fn alias(&mut self, base: Temp, skip: usize, inner: Temp) {
        let len = self.len(inner) - 1;
        self.link((base, 0), (inner, 0), 1);
        self.link((base, 1 + skip), (inner, 1), len);
        self.link((inner, 1), (base, 1 + skip), len);
    }
}

impl Program {
    /// The position of the first statement that may write to a read-only array or a table.
    pub(super) fn write_to_read_only(&self, outline: &Outline<'_>) -> Option<usize> {
        let mut starts = vec![0];
        for temp in self.all() {
            starts.push(starts[temp.0] + node_count(self.ty(temp)));
        }
        let mut graph = Graph { edges: vec![Vec::new(); starts[self.temps.len()]], starts };
        for entry in &outline.entries {
            match *entry.statement {
                Stmt::Define(temp) => graph.define(self, temp),
                Stmt::Store { address, value } | Stmt::StoreWide { address, value } => {
                    graph.link((value, 0), (address, 1), graph.len(value))
                }
                _ => {}
            }
        }
        let is_source = |&temp: &Temp| match self.op(temp) {
            _ if graph.len(temp) == 0 => false,
            // An empty table can stand for an empty `&mut [T]`.
            Op::Table(_) => layout::size(self.target(temp)) > 0,
            _ => self.space(temp) == Space::ReadOnly,
        };
        let mut pending: Vec<_> =
            self.all().filter(is_source).map(|temp| graph.starts[temp.0]).collect();
        let mut read_only = vec![false; graph.edges.len()];
        while let Some(node) = pending.pop() {
            if !std::mem::replace(&mut read_only[node], true) {
                pending.extend(&graph.edges[node]);
            }
        }
        outline.entries.iter().position(|entry| {
            self.written(entry.statement).is_some_and(|address| read_only[graph.starts[address.0]])
        })
    }

    /// The address that a statement writes to.
    fn written(&self, statement: &Stmt) -> Option<Temp> {
        match *statement {
            Stmt::Store { address, .. } | Stmt::StoreWide { address, .. } => Some(address),
            Stmt::Define(temp) => match self.op(temp) {
                Op::Atomic(kind, operands) if *kind != Atomic::Load => Some(operands[0]),
                Op::Tile(kind, _, operands)
                    if !matches!(kind, TileOp::ReadBlock | TileOp::Afresh) =>
                {
                    operands.first().copied()
                }
                _ => None,
            },
            _ => None,
        }
    }
}
