//! Traversals of nested statements that are safe on a small stack.
//!
//! A chain of `else if` nests one region for each arm, and a launch may come from any thread. So
//! the plain walks keep their own stack, and a pass that recurses runs under [`with_stack`].

use corosensei::stack::DefaultStack;
use smallvec::{SmallVec, smallvec};

use super::{Block, Program, Stmt};

/// Programs that nest no deeper are processed on the caller's own stack.
const SHALLOW: usize = 12;
/// The stack that a pass may take for each level of nesting, in a build without optimisation.
const LEVEL_BYTES: usize = 16 << 10;
/// Room for what a pass calls at its innermost level.
const MARGIN_BYTES: usize = 1 << 20;

/// Runs a pass that recurses once for each of `depth` levels of nesting. A deep one gets a stack of
/// its own, of which only the touched pages cost memory.
pub(crate) fn with_stack<T>(depth: usize, pass: impl FnOnce() -> T) -> T {
    if depth <= SHALLOW {
        return pass();
    }
    // Like any other small allocation, this fails only once the process is out of memory.
    let stack = DefaultStack::new(depth * LEVEL_BYTES + MARGIN_BYTES);
    corosensei::on_stack(stack.expect("out of memory for a stack"), pass)
}

/// Every statement with the number of regions and loops around it, outer ones first.
fn with_depths(block: &[Stmt]) -> impl Iterator<Item = (&Stmt, usize)> {
    let mut open: SmallVec<[_; 8]> = smallvec![block.iter()];
    std::iter::from_fn(move || {
        loop {
            let Some(statement) = open.last_mut()?.next() else {
                open.pop();
                continue;
            };
            let depth = open.len() - 1;
            if !statement.body().is_empty() {
                open.push(statement.body().iter());
            }
            return Some((statement, depth));
        }
    })
}

/// The most regions and loops around any statement.
pub(super) fn depth(block: &[Stmt]) -> usize {
    with_depths(block).map(|(_, depth)| depth).max().unwrap_or(0)
}

/// Visits every statement, outer ones first.
pub(crate) fn walk<'a>(block: &'a [Stmt], visit: &mut dyn FnMut(&'a Stmt)) {
    with_depths(block).for_each(|(statement, _)| visit(statement));
}

/// Whether any statement, at any depth, is as `wanted`.
pub(crate) fn contains(block: &[Stmt], wanted: &dyn Fn(&Stmt) -> bool) -> bool {
    with_depths(block).any(|(statement, _)| wanted(statement))
}

/// Lets `edit` change `block`, and then each block that is left inside it.
pub(crate) fn edit_blocks(block: &mut Block, mut edit: impl FnMut(&mut Block)) {
    let mut pending = vec![block];
    while let Some(block) = pending.pop() {
        edit(block);
        pending.extend(block.iter_mut().filter_map(Stmt::body_mut));
    }
}

/// The automatic drop would recurse on nesting.
impl Drop for Program {
    fn drop(&mut self) {
        while let Some(mut statement) = self.body.pop() {
            if let Some(body) = statement.body_mut() {
                self.body.append(body);
            }
        }
    }
}
