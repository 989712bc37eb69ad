//! Arguments whose elements a kernel computes as it reads them, or passes on in place of storing them.
//!
//! A library kernel keeps its ordinary `&[T]` parameter. Given a [`ComputedSlice`] for it, the launch runs
//! a copy of the kernel in which a [`Formula`] has [replaced](crate::ir::Program::substitute) each
//! load, so an expression needs no array of its own. Likewise, an [`Epilogue`] for a `ViewMut` replaces
//! each store.

use std::sync::Arc;

use smallvec::SmallVec;

pub(crate) use super::definition::Instances;
use crate::Result;
use crate::ir::{BinOp, Builder, Op, Program, Run, Temp};
use crate::runtime::{Buffer, Part, Parts};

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

/// Device code that takes a kernel's results, by their positions in row-major order.
pub(crate) trait Consumer: Send + Sync {
    /// Appends the code for some runs of results. `words` are `u64`s. The code cannot fail.
    fn write(&self, ir: &mut Builder, words: &[Temp], runs: &[Run]) -> Result<()>;

    /// The kernels that have this code, which are released with it.
    fn variants(&self) -> &Instances;
}

/// The work that a kernel does on the elements of an array, which then needs no memory.
///
/// Launches trust it: for any position below `len`, `consumer` with these `words` must write only inside
/// the buffers of `writes`, and read only inside those and `reads`. No position may write what another uses.
pub(crate) struct Epilogue<'a> {
    pub consumer: &'a dyn Consumer,
    pub words: SmallVec<[u64; 16]>,
    pub reads: Vec<&'a Buffer>,
    pub writes: Vec<&'a Buffer>,
    pub len: usize,
}

/// A view of an [`Epilogue`]'s array, as the argument of a `ViewMut` parameter with that array's elements.
/// The kernel must only store tiles in it, at columns that are multiples of 16.
#[derive(Clone, Copy)]
pub struct ConsumedView<'a> {
    pub(crate) epilogue: &'a Epilogue<'a>,
    pub(crate) offset: usize,
    pub(crate) shape: &'a [usize],
    pub(crate) strides: &'a [isize],
}

impl ConsumedView<'_> {
    /// The elements of this size in 16 bytes if its rows consist of such aligned vectors, and else 1.
    pub(super) fn width(&self, element_bytes: usize) -> usize {
        let (width, mut axes) = (16 / element_bytes, self.shape.iter().zip(self.strides));
        let has_vectors =
            axes.next_back().is_some_and(|(len, &step)| step == 1 && len % width == 0)
                && axes.all(|(&len, stride)| len == 1 || stride % width as isize == 0);
        if has_vectors && self.offset.is_multiple_of(width) { width } else { 1 }
    }

    /// Whether all of its elements are the epilogue's.
    pub(super) fn is_inside(&self) -> bool {
        let mut axes = self.shape.iter().zip(self.strides);
        let last = axes.try_fold(self.offset, |last, (&len, &stride)| {
            last.checked_add(len.checked_sub(1)?.checked_mul(stride.try_into().ok()?)?)
        });
        last.is_some_and(|last| last < self.epilogue.len)
    }
}

/// The elements of an expression on a GPU, in row-major order.
///
/// Launches trust it: for any position below `len`, `formula` with these `words` must read only
/// inside the buffers of `reads`, and keep to `parts`.
pub(crate) struct Computed<'a> {
    pub formula: Arc<dyn Formula>,
    pub words: SmallVec<[u64; 16]>,
    pub reads: SmallVec<[&'a Buffer; 8]>,
    pub parts: Parts,
    pub len: usize,
}

impl Computed<'_> {
    pub fn as_slice(&self) -> ComputedSlice<'_> {
        let Self { formula, words, reads, parts, len } = self;
        assert_eq!(words.len(), formula.words(), "the formula takes other arguments");
        ComputedSlice { formula: &**formula, words, reads, parts, len: *len, by_parts: false }
    }
}

/// A [`Computed`] as the argument of a slice parameter, whose elements have the size of its own.
#[derive(Clone, Copy)]
pub struct ComputedSlice<'a> {
    pub(super) formula: &'a dyn Formula,
    pub(super) words: &'a [u64],
    pub(crate) reads: &'a [&'a Buffer],
    pub(super) parts: &'a [Part],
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
    /// How many neighbours a consumer gets at a time.
    pub width: usize,
}

/// What takes the place of a parameter's memory.
#[derive(Clone, Copy)]
pub(super) enum Code<'a> {
    Loads(&'a dyn Formula),
    /// With the number of its words.
    Stores(&'a dyn Consumer, usize),
}

impl<'a> Code<'a> {
    pub fn variants(self) -> &'a Instances {
        match self {
            Self::Loads(formula) => formula.variants(),
            Self::Stores(consumer, _) => consumer.variants(),
        }
    }
}

impl Parameter {
    /// The kernel with `code` in the place of this parameter, if it only reads whole elements of it, or
    /// only writes them.
    pub fn substitute(self, program: Program, code: Code<'_>) -> Result<Option<Program>> {
        match code {
            Code::Loads(formula) => Ok(self.substitute_loads(program, formula)),
            Code::Stores(consumer, words) => {
                let write = |ir: &mut _, words: &_, runs: &_| consumer.write(ir, words, runs);
                program.substitute_stores(self.array, [words, self.width], &write)
            }
        }
    }

    fn substitute_loads(self, program: Program, formula: &dyn Formula) -> Option<Program> {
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
