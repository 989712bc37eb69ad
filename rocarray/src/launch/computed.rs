//! Arguments whose elements a kernel computes as it reads them.
//!
//! A library kernel keeps its ordinary `&[T]` parameter. Given a [`ComputedSlice`] for it, the launch runs
//! a copy of the kernel in which a [`Formula`] has [replaced](crate::ir::Program::substitute) each
//! load, so an expression needs no array of its own.

use std::sync::Arc;

use smallvec::SmallVec;

pub(crate) use super::definition::Instances;
use crate::ir::{BinOp, Builder, Op, Program, Temp};
use crate::runtime::Buffer;

/// Device code for the elements of an expression, by their positions in row-major order.
pub(crate) trait Formula: Send + Sync {
    /// How many words of arguments the code takes.
    fn words(&self) -> usize;

    /// Appends the code for `count` consecutive elements, and gives them. `words` are `u64`s.
    /// `position` is a `usize` and a multiple of `count`, and all of the elements exist.
    ///
    /// The code has only pure ops and loads from read-only memory, and cannot fail. An element must
    /// have the same bits for every `count`. The loads through pointers of `Space::ReadOnly` are
    /// prefetched where the kernel prefetches.
    fn read(&self, ir: &mut Builder, words: &[Temp], position: Temp, count: usize) -> Vec<Temp>;

    /// The kernels that read this formula, which are released with it.
    fn variants(&self) -> &Instances;
}

/// The elements of an expression on a GPU, in row-major order.
///
/// Launches trust it: for any position below `len`, `formula` with these `words` must read only
/// inside the buffers of `reads`.
pub(crate) struct Computed<'a> {
    pub formula: Arc<dyn Formula>,
    pub words: SmallVec<[u64; 16]>,
    pub reads: SmallVec<[&'a Buffer; 8]>,
    pub len: usize,
}

impl Computed<'_> {
    pub fn as_slice(&self) -> ComputedSlice<'_> {
        let Self { formula, words, reads, len } = self;
        assert_eq!(words.len(), formula.words(), "the formula takes other arguments");
        ComputedSlice { formula: &**formula, words, reads, len: *len, by_parts: false }
    }
}

/// A [`Computed`] as the argument of a slice parameter, whose elements have the size of its own.
#[derive(Clone, Copy)]
pub struct ComputedSlice<'a> {
    pub(super) formula: &'a dyn Formula,
    pub(super) words: &'a [u64],
    pub(crate) reads: &'a [&'a Buffer],
    pub(crate) len: usize,
    pub(super) by_parts: bool,
}

impl ComputedSlice<'_> {
    /// The real and imaginary parts of complex elements, in turn.
    pub(crate) fn by_parts(self) -> Self {
        assert!(!self.by_parts, "a part has no parts");
        Self { len: 2 * self.len, by_parts: true, ..self }
    }
}

/// Which parameter of a kernel is computed, and how.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Parameter {
    /// Its place among the kernel's arrays.
    pub array: usize,
    pub by_parts: bool,
}

impl Parameter {
    /// The kernel with `formula` in the place of this parameter, if it only reads whole elements.
    pub fn substitute(self, program: Program, formula: &dyn Formula) -> Option<Program> {
        program.substitute(self.array, formula.words(), &|ir, words, position, count| {
            if !self.by_parts {
                return formula.read(ir, words, position, count);
            }
            let whole = ir.with(BinOp::Shr, position, 1);
            let mut parts = Vec::new();
            for number in formula.read(ir, words, whole, count.div_ceil(2)) {
                let ty = ir.program.ty(number).part(0);
                parts.extend([0, 1].map(|index| ir.define(ty.clone(), Op::Part(number, index))));
            }
            if count > 1 {
                return parts;
            }
            let index = ir.with(BinOp::BitAnd, position, 1);
            let is_real = ir.with(BinOp::Eq, index, 0);
            vec![ir.select(is_real, parts[0], parts[1])]
        })
    }
}
