//! The dominator tree of a program's statements.
//!
//! Control flow is structured, so the edge that repeats a loop changes no dominator, and one pass in
//! source order builds the tree. Skew-binary jump pointers make each query logarithmic.

use crate::ir::outline::Outline;

#[derive(Clone, Copy)]
struct Node {
    depth: usize,
    parent: usize,
    /// An ancestor at a distance that depends on `depth` alone.
    jump: usize,
}

pub(super) struct Dominance {
    /// By position. A statement that no path reaches has the depth `UNREACHED`.
    nodes: Vec<Node>,
}

const UNREACHED: usize = usize::MAX;

impl Dominance {
    pub fn of(outline: &Outline<'_>) -> Self {
        let len = outline.entries.len();
        let (mut tree, mut parents) = (Self { nodes: Vec::with_capacity(len) }, vec![None; len]);
        for position in 0..len {
            let node = match parents[position] {
                Some(parent) => tree.child_of(parent),
                None => {
                    Node { depth: if position == 0 { 0 } else { UNREACHED }, parent: 0, jump: 0 }
                }
            };
            tree.nodes.push(node);
            if node.depth == UNREACHED {
                continue;
            }
            for later in outline.successors(position).filter(|&later| later > position) {
                let common = |other| tree.common_ancestor(other, position);
                parents[later] = Some(parents[later].map_or(position, common));
            }
        }
        tree
    }

    /// Whether every path to `later` passes `earlier`. That is so if there is no path.
    pub fn dominates(&self, earlier: usize, later: usize) -> bool {
        self.nodes[later].depth == UNREACHED
            || self.ancestor(later, self.nodes[earlier].depth) == earlier
    }

    fn child_of(&self, parent: usize) -> Node {
        let near = self.nodes[parent];
        let far = self.nodes[near.jump];
        let doubles = near.depth - far.depth == far.depth - self.nodes[far.jump].depth;
        Node { depth: near.depth + 1, parent, jump: if doubles { far.jump } else { parent } }
    }

    /// The ancestor at `depth`, or the node itself if it is no deeper.
    fn ancestor(&self, mut node: usize, depth: usize) -> usize {
        while self.nodes[node].depth > depth {
            let Node { parent, jump, .. } = self.nodes[node];
            node = if self.nodes[jump].depth >= depth { jump } else { parent };
        }
        node
    }

    fn common_ancestor(&self, a: usize, b: usize) -> usize {
        let depth = self.nodes[a].depth.min(self.nodes[b].depth);
        let (mut a, mut b) = (self.ancestor(a, depth), self.ancestor(b, depth));
        while a != b {
            let (x, y) = (self.nodes[a], self.nodes[b]);
            (a, b) = if x.jump == y.jump { (x.parent, y.parent) } else { (x.jump, y.jump) };
        }
        a
    }
}
