//! What one run of a graph works on: its buffers, its scalars, and the CPU's loops.

use smallvec::SmallVec;

use super::graph::Id;
use crate::runtime::{Buffer, FaultSink};

#[derive(Default)]
pub(super) struct Bindings<'a> {
    pub buffers: SmallVec<[&'a Buffer; 8]>,
    pub scalars: SmallVec<[u64; 4]>,
    pub forms: Forms,
}

/// By rising node. Only a statement for the CPU has any.
#[derive(Default)]
pub(super) struct Forms(pub Vec<(Id, Form)>);

impl Forms {
    pub fn of(&self, node: Id) -> Option<Form> {
        self.0.binary_search_by_key(&node, |entry| entry.0).ok().map(|at| self.0[at].1)
    }
}

/// How the CPU computes a node. Typed code makes these, so a program compiles the loops of only the
/// operations that it uses.
#[derive(Clone, Copy)]
pub(crate) enum Form {
    /// An operation, or the operator of a user's reduction.
    Block(BlockFn),
    Fold(&'static Loops),
}

/// Computes `len` results, the first of them for work-item `first_item`.
///
/// Each input and the output are `len` aligned elements of the operation's types, and the output
/// overlaps no input. Every result is written, even after a fault. A user's function gets the words
/// that it has captured as a last input.
pub(crate) type BlockFn =
    unsafe fn(inputs: &[*const u8], out: *mut u8, len: usize, first_item: u64, sink: &FaultSink);

/// A built-in reduction. Every pointer is aligned, and no two regions overlap. A set of running
/// results is always passed whole, since its layout depends on its length.
pub(crate) struct Loops {
    /// The size of a running result.
    pub acc_size: usize,
    /// Folds each of `rows` consecutive rows of `len` elements, the first at position `first`.
    pub fold: unsafe fn(xs: *const u8, rows: usize, len: usize, first: usize, accs: *mut u8),
    /// Makes a running result of each of `len` elements, all at the same position.
    pub lift: unsafe fn(xs: *const u8, len: usize, position: usize, accs: *mut u8),
    /// As `lift`, but merges them into the running results that are there.
    pub absorb: unsafe fn(xs: *const u8, len: usize, position: usize, accs: *mut u8),
    pub merge: unsafe fn(accs: *mut u8, others: *const u8, len: usize),
    /// `count` is the number of elements behind each result.
    pub finish: unsafe fn(accs: *const u8, len: usize, count: usize, out: *mut u8),
}
