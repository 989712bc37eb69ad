//! One pass over memory: nested loops, the arrays in them, and the values to compute.
//!
//! The types are generic over their numbers. The scheduler works on [`Size`]s, and a finished plan
//! holds [`Term`]s.

use std::ops::Range;

use smallvec::SmallVec;

use super::graph::{NanStep, Reduction, Ty, is_checked_division};
use super::size::Size;
use crate::base::operation::Operation;
use crate::launch::element_fn::FunctionId;

/// A number that is compiled in, or else the position of its word among the arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Term {
    Known(i64),
    Argument(usize),
}

impl Term {
    pub fn value(self, words: &[u64]) -> i64 {
        match self {
            Self::Known(value) => value,
            Self::Argument(word) => words[word] as i64,
        }
    }
}

/// A set of axes, one bit for each.
pub(super) type Axes = u128;

/// Variables are numbered from 0: first the axes, and then those that are derived from them.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Pass<S> {
    /// The length of each axis. The *kept* ones come first, outermost first, and then those of each
    /// loop.
    pub lens: Vec<S>,
    /// The axes of each loop, over which reductions run. The first loop may be shared by a *team* of
    /// work-items, and the output may then have an element for each of its positions too.
    pub loops: Vec<Range<usize>>,
    /// Whether it has, as in a softmax.
    pub spreads: bool,
    pub derived: Vec<Derived<S>>,
    pub arrays: Vec<Array<S>>,
    /// Each index that is no address, with its bound if it has one.
    pub indices: Vec<(Affine<S>, S)>,
    /// Each after its operands.
    pub values: Vec<Value>,
    /// Each output's array and value.
    pub stores: Vec<(usize, usize)>,
}

/// An offset, plus some variables times their factors. No factor is 0, and the variables rise.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Affine<S> {
    pub offset: S,
    pub terms: SmallVec<[(usize, S); 2]>,
}

/// A variable in `0..len` that is a function of an index in earlier variables.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Derived<S> {
    pub rule: Rule<S>,
    pub of: Affine<S>,
    pub len: S,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Rule<S> {
    Quotient(Divisor<S>),
    Remainder(Divisor<S>),
    /// The index, less `len` if it is not below that.
    Wrap,
    /// The index if it is in `0..len`, and else 0.
    Inside,
}

/// `n / value` is `(mul_high(n, magic + 1) + n) >> shift`, where `n` leaves the top bit of its word
/// clear. A 32-bit word takes the upper half of `magic`. This is the method of Granlund and Montgomery.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Divisor<S> {
    pub value: S,
    pub magic: S,
    pub shift: S,
}

impl<'t> Divisor<Size<'t>> {
    pub fn new(value: Size<'t>) -> Self {
        Self { value, magic: value.magic(), shift: value.log2_ceil() }
    }
}

impl<S> Divisor<S> {
    pub fn map<T>(self, mut change: impl FnMut(S) -> T) -> Divisor<T> {
        Divisor { value: change(self.value), magic: change(self.magic), shift: change(self.shift) }
    }
}

/// Memory as the pass sees it. Every position of the pass maps to an element of a view.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Array<S> {
    pub ty: Ty,
    /// In elements. In a plan, the offset is an address instead.
    pub at: Affine<S>,
    /// For a view in a stencil, how far it lies from `at` on each axis. Else it is empty.
    pub shift: SmallVec<[i8; 8]>,
    /// Whether the pass writes nothing in its buffer.
    pub is_read_only: bool,
    pub access: Access,
}

/// How a GPU moves an array's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Access {
    /// One at a time, in the words that their type is aligned to.
    Single,
    /// One at a time, in the widest words that they are made of.
    Whole,
    /// Where a work-item takes several neighbours on this axis, they are one aligned vector.
    Vector { axis: usize, is_reversed: bool },
    /// The same, but they are cut out of the aligned vectors around them. In a stencil those also hold
    /// what the other views need, up to `before` and `after` elements away in memory.
    Window { axis: usize, is_reversed: bool, before: usize, after: usize },
    /// Not at all: the kernel that runs an epilogue has them in its registers.
    Supplied,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Value {
    pub ty: Ty,
    pub def: Def,
    pub operands: SmallVec<[usize; 4]>,
    /// For a value that can fail, a `bool` value. Where that is false, this is all zeros instead.
    pub when: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Def {
    /// The element of this array.
    Load(usize),
    /// The scalar that starts at this word: of the bindings, and in a plan of the arguments.
    Scalar(usize),
    /// This index, as an `i64`.
    Index(usize),
    /// Whether this index is at least 0 and below its bound.
    Within(usize),
    Apply(Operation),
    Call(FunctionId),
    /// As [`Kind::Gather`](super::Kind::Gather). In a plan, `buffer` is the word of its address.
    Gather {
        buffer: usize,
        is_checked: bool,
    },
    /// A result of a loop's stage, which [`Sweeps`](super::sweeps::Sweeps) supplies.
    Neighbour,
    /// Over this loop.
    Reduce(Reduction, usize),
    Nan(NanStep),
}

impl Value {
    pub fn can_fail(&self) -> bool {
        match self.def {
            Def::Apply(operation) => is_checked_division(operation, self.ty),
            Def::Call(_) | Def::Reduce(Reduction::User(_), _) | Def::Nan(NanStep::Report) => true,
            Def::Gather { is_checked, .. } => is_checked,
            _ => false,
        }
    }

    /// The values that it needs.
    pub fn inputs(&self) -> impl Iterator<Item = usize> {
        self.operands.iter().copied().chain(self.when)
    }
}

pub(super) fn axes_in(range: Range<usize>) -> Axes {
    range.fold(0, |set, axis| set | 1 << axis)
}

impl<S> Default for Pass<S> {
    fn default() -> Self {
        let (lens, loops, derived, arrays, indices, values, stores) = Default::default();
        Self { lens, loops, spreads: false, derived, arrays, indices, values, stores }
    }
}

impl<S> Pass<S> {
    /// The number of kept axes.
    pub fn kept(&self) -> usize {
        self.loops.first().map_or(self.lens.len(), |axes| axes.start)
    }

    /// The axes that each variable depends on.
    pub fn variable_axes(&self) -> Vec<Axes> {
        let mut sets: Vec<_> = (0..self.lens.len()).map(|axis| 1 << axis).collect();
        for derived in &self.derived {
            sets.push(derived.of.axes(&sets));
        }
        sets
    }

    /// The axes that each value depends on.
    pub fn value_axes(&self) -> Vec<Axes> {
        let (variables, mut sets) = (self.variable_axes(), Vec::<Axes>::new());
        for value in &self.values {
            let inherited = value.inputs().fold(0, |set, input| set | sets[input]);
            sets.push(match value.def {
                Def::Load(array) => self.arrays[array].at.axes(&variables),
                Def::Index(index) | Def::Within(index) => self.indices[index].0.axes(&variables),
                Def::Reduce(_, over) => inherited & !axes_in(self.loops[over].clone()),
                _ => inherited,
            });
        }
        sets
    }

    /// The reductions over the first loop, by the sweep over it that can compute them.
    pub fn sweeps(&self) -> Vec<Vec<usize>> {
        let (mut ready, mut sweeps) = (Vec::<usize>::new(), Vec::<Vec<usize>>::new());
        for (id, value) in self.values.iter().enumerate() {
            let mut sweep = value.inputs().map(|input| ready[input]).max().unwrap_or(0);
            if let Def::Reduce(_, 0) = value.def {
                sweeps.resize(sweeps.len().max(sweep + 1), Vec::new());
                sweeps[sweep].push(id);
                sweep += 1;
            }
            ready.push(sweep);
        }
        sweeps
    }

    /// Which values `roots` need, themselves included. It does not look behind those that are `known`.
    pub fn needs(&self, roots: &[usize], known: impl Fn(usize) -> bool) -> Vec<bool> {
        let mut needed = vec![false; self.values.len()];
        roots.iter().for_each(|&root| needed[root] = true);
        for (id, value) in self.values.iter().enumerate().rev() {
            needed[id] = needed[id] && !known(id);
            if needed[id] {
                value.inputs().for_each(|input| needed[input] = true);
            }
        }
        needed
    }

    /// Each reduction, with the type of its elements.
    pub fn reductions(&self) -> impl Iterator<Item = (Reduction, Ty, usize)> {
        self.values.iter().filter_map(|value| match value.def {
            Def::Reduce(reduction, over) => {
                Some((reduction, self.values[value.operands[0]].ty, over))
            }
            _ => None,
        })
    }

    /// Those over the first loop.
    pub fn team_reductions(&self) -> impl Iterator<Item = (Reduction, Ty)> {
        self.reductions().filter(|own| own.2 == 0).map(|(reduction, ty, _)| (reduction, ty))
    }

    /// The operand that holds what the user's function in `value` has captured.
    pub fn captured(&self, value: &Value) -> Option<usize> {
        value.operands.last().copied().filter(|&last| self.values[last].ty.is_captured())
    }

    pub fn is_stored(&self, array: usize) -> bool {
        self.stores.iter().any(|store| store.0 == array)
    }

    pub fn can_fail(&self) -> bool {
        self.values.iter().any(Value::can_fail)
    }

    /// What reports and profilers call the pass: an operation that can fail, else a reduction, else
    /// the last operation.
    pub fn name(&self) -> &'static str {
        let named = self.values.iter().filter_map(|value| match value.def {
            Def::Apply(operation) => Some((3 * u8::from(value.can_fail()), operation.name())),
            Def::Gather { .. } => Some((4 * u8::from(value.can_fail()), "gather")),
            Def::Call(_) => {
                let elements = value.operands.len() - usize::from(self.captured(value).is_some());
                Some((2, ["map", "zip", "zip3", "zip4"][elements - 1]))
            }
            Def::Reduce(reduction, _) => Some((1 + u8::from(value.can_fail()), reduction.name())),
            Def::Nan(NanStep::Report) => Some((1, "expression")),
            _ => None,
        });
        named.max_by_key(|&(rank, _)| rank).map_or("copy", |(_, name)| name)
    }

    pub fn affines_mut(&mut self) -> impl Iterator<Item = &mut Affine<S>> {
        let arrays = self.arrays.iter_mut().map(|array| &mut array.at);
        let derived = self.derived.iter_mut().map(|derived| &mut derived.of);
        arrays.chain(derived).chain(self.indices.iter_mut().map(|index| &mut index.0))
    }
}

impl<S> Affine<S> {
    /// The axes that it depends on, given those of each variable.
    pub fn axes(&self, variables: &[Axes]) -> Axes {
        self.terms.iter().fold(0, |set, term| set | variables[term.0])
    }
}
