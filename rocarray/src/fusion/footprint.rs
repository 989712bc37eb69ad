//! The regions of its buffers that a graph reads and writes.
//!
//! They are those of its array nodes. A pass may load aligned vectors that reach beyond a view, but it
//! ignores the extra elements, and it stores only inside its targets.

use super::graph::{Graph, Kind, Node};
use crate::runtime::{Buffer, Region};

/// A graph with its sizes.
#[derive(Clone, Copy)]
pub(super) struct Footprint<'f> {
    pub graph: &'f Graph,
    pub sizes: &'f [i64],
}

impl Footprint<'_> {
    /// Whether any array is less than the whole of its buffer.
    #[inline]
    pub fn has_parts(self, buffers: &[&Buffer]) -> bool {
        self.graph.nodes.iter().any(|node| match node.kind {
            Kind::Array(number) => buffers[number as usize].is_used_in_part(self.bytes(node)),
            _ => false,
        })
    }

    /// The regions that are written, or else all that are used, of `buffer`, which has this number.
    /// `None` is the whole buffer.
    pub fn regions(
        self,
        (number, buffer): (usize, &Buffer),
        written: bool,
    ) -> impl Iterator<Item = Option<Region>> {
        let Graph { nodes, updates, .. } = self.graph;
        let count = if written { updates.len() } else { nodes.len() };
        let id = move |at: usize| if written { updates[at].target as usize } else { at };
        (0..count).map(move |at| &nodes[id(at)]).filter_map(move |node| match node.kind {
            Kind::Array(own) if own as usize == number => {
                Some(buffer.is_used_in_part(self.bytes(node)).then(|| self.region(node)))
            }
            Kind::Gather { buffer, .. } if buffer as usize == number => Some(None),
            _ => None,
        })
    }

    #[inline]
    fn bytes(self, array: &Node) -> usize {
        let shape = &self.sizes[array.sizes as usize..][..array.rank as usize];
        shape.iter().product::<i64>() as usize * array.ty.size()
    }

    fn region(self, array: &Node) -> Region {
        let (shape, rest) = self.sizes[array.sizes as usize..].split_at(array.rank as usize);
        let axes = shape.iter().copied().zip(rest[1..].iter().copied());
        Region::of_view(array.ty.size(), rest[0], axes)
    }
}
