//! An array program as pure values.
//!
//! A graph holds no address, length or scalar, so one graph serves every run of a
//! statement. Its numbers are a list of *sizes* beside it. Each node has a run of them: its shape,
//! and then the parameters that its [`Kind`] names.

use std::any::TypeId;
use std::panic::Location;

use crate::base::element::Scalar;
use crate::base::operation::Operation;
use crate::ir::placement::{Conversion, misfit};
use crate::language::reason;
use crate::launch::element_fn::FunctionId;
use crate::runtime::nan::Format;
use crate::{Complex, Element};

/// Four elements for a user's function, and what it has captured.
pub(crate) const MOST_OPERANDS: usize = 5;

/// The position of a node in its graph.
pub(crate) type Id = u32;

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Graph {
    /// Each after its operands.
    pub nodes: Vec<Node>,
    /// All values are read before any of these is made.
    pub updates: Vec<Update>,
    /// Whether it has its fused multiply-adds already. A GPU's graph otherwise gets them when it is
    /// planned.
    pub is_contracted: bool,
    /// Whether buffer 0 has no memory. Its elements are the results of another kernel, which runs the
    /// graph on each where it would have stored it.
    pub is_epilogue: bool,
    /// Empty unless line tables are wanted. Then it has the source of each node, or one for all.
    pub locations: Box<[&'static Location<'static>]>,
}

impl Graph {
    /// The statement that a node is from, if line tables are wanted.
    pub fn location(&self, id: Id) -> Option<&'static Location<'static>> {
        self.locations.get(id as usize).or(self.locations.last()).copied()
    }

    /// The graph with a fused multiply-add for each sum or difference of a product that has no other
    /// use. It has the same sizes.
    ///
    /// The device's compiler forms none, or a value that is computed in two places could differ from
    /// itself. They are formed for each statement alone, so that joining statements changes no bit.
    pub fn contracted(&self) -> Self {
        let mut users = vec![0; self.nodes.len()];
        let mut is_noted = vec![false; self.nodes.len()];
        for node in &self.nodes {
            for &id in node.operands() {
                // A check for NaN must change no bit, so it gets a product of its own.
                match node.kind {
                    Kind::Nan(NanStep::Note(_)) => is_noted[id as usize] = true,
                    _ => users[id as usize] += 1,
                }
            }
        }
        let product = |node: &Node| {
            let is_sum = matches!(node.kind, Kind::Apply(Operation::Add | Operation::Sub));
            let is_product = |&side: &usize| {
                let id = node.operands[side] as usize;
                self.nodes[id].kind == Kind::Apply(Operation::Mul) && users[id] == 1
            };
            (0..2).filter(|_| is_sum && node.ty.is_single_or_double()).find(is_product)
        };
        let mut is_fused = vec![false; self.nodes.len()];
        for node in &self.nodes {
            product(node)
                .map(|side| node.operands[side] as usize)
                .inspect(|&id| is_fused[id] = !is_noted[id]);
        }
        let (mut nodes, mut moved) = (Vec::<Node>::new(), Vec::new());
        for (old, is_fused) in self.nodes.iter().zip(is_fused) {
            let mut node = *old;
            if let Some(side) = product(old) {
                let [a, b, ..] = self.nodes[old.operands[side] as usize].operands;
                (node.kind, node.arity) = (Kind::Apply(Operation::MulAdd), 3);
                node.operands = [a, b, old.operands[1 - side], 0, 0];
            }
            node.operands[..node.arity.into()].iter_mut().for_each(|id| *id = moved[*id as usize]);
            if let Some(side) = product(old).filter(|_| old.kind == Kind::Apply(Operation::Sub)) {
                let negated = &mut node.operands[2 * (1 - side)];
                let (kind, operands) = (Kind::Apply(Operation::Neg), [*negated, 0, 0, 0, 0]);
                nodes.push(Node { kind, arity: 1, operands, ..nodes[*negated as usize] });
                *negated = nodes.len() as Id - 1;
            }
            moved.push(nodes.len() as Id);
            nodes.extend((!is_fused).then_some(node));
        }
        let update = |&Update { target, value }: &Update| Update {
            target: moved[target as usize],
            value: moved[value as usize],
        };
        let updates = self.updates.iter().map(update).collect();
        let (is_epilogue, locations) = (self.is_epilogue, self.locations.clone());
        Self { nodes, updates, is_contracted: true, is_epilogue, locations }
    }
}

/// Writes a value, which broadcasts, over the elements of a [`Kind::Array`] node. The targets of a
/// graph's updates are disjoint. A [`Kind::Counter`] as the target numbers the values for a kernel
/// that computes them as it reads them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Update {
    pub target: Id,
    pub value: Id,
}

/// An array of values. None is empty.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Node {
    pub ty: Ty,
    pub kind: Kind,
    pub rank: u32,
    /// Where its sizes start.
    pub sizes: u32,
    pub arity: u8,
    pub operands: [Id; MOST_OPERANDS],
}

impl Node {
    pub fn operands(&self) -> &[Id] {
        &self.operands[..self.arity.into()]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    /// A view of the buffer of this number. Parameters: the offset, each stride, the buffer's
    /// address modulo 256, and 1 if it [fills its vectors](crate::runtime::Buffer::fills_vectors).
    Array(u32),
    /// Each element is the `i64` offset that it would have in a view. Parameters: the offset, and
    /// each stride.
    Counter,
    /// Everywhere the scalar that starts at this word.
    Scalar(u32),
    /// An operation on operands that broadcast.
    Apply(Operation),
    /// The same with a user's function. A last operand may be [`Ty::Captured`].
    Call(FunctionId),
    /// Elements of the operand, by an affine map. Parameters: for each of the operand's axes, an
    /// offset, and its step for each axis of this node.
    View,
    /// The operand's elements in row-major order.
    Reshape,
    /// The operand, rotated along an axis. Parameter: the position that comes first.
    Roll(u32),
    /// The first operand laid over the second, which broadcasts. Parameter: where the first starts
    /// on this axis.
    Overlay(u32),
    /// The first operand on some diagonals of the last two axes, and elsewhere the second, which
    /// broadcasts. Parameters: the lowest diagonal, and how many there are.
    Band,
    /// Parameters: the axes that it removes, in rising order. The second operand of a user's
    /// reduction is its identity, and a third is [`Ty::Captured`].
    Reduce(Reduction),
    /// The elements of a line in this buffer, on a GPU. The operands are the indices, and then the
    /// line's offset, stride and length as `i64` scalars. An index outside the line gives zeros.
    Gather { buffer: u32, is_checked: bool },
    /// A step of `ROCARRAY_CHECK_NAN`, on operands that broadcast.
    Nan(NanStep),
}

/// A *note* is the position, from 1, of the [origin](crate::runtime::nan::Origin) that made a NaN, and then
/// the bits of each part of that operation's operands. A first word of 0 means that none was made.
pub(super) const NOTE_WORDS: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum NanStep {
    /// Whether the operand is NaN.
    Test,
    /// The note of this origin, from its result and its operands.
    Note(u32),
    /// The first of some notes that has an origin, if any has.
    First,
    /// Gives its first operand, and fails where the second is a note with an origin. The others are the
    /// element's number, and that of the statement's list of origins.
    Report,
}

impl Kind {
    /// Whether computing a `ty` in this way can fail or print.
    pub(super) fn can_fail(self, ty: Ty) -> bool {
        match self {
            Self::Apply(operation) => is_checked_division(operation, ty),
            Self::Call(_) | Self::Reduce(Reduction::User(_)) | Self::Nan(NanStep::Report) => true,
            Self::Gather { is_checked, .. } => is_checked,
            _ => false,
        }
    }
}

pub(super) fn is_checked_division(operation: Operation, ty: Ty) -> bool {
    ty.is_integer() && matches!(operation, Operation::Div | Operation::Rem)
}

/// The reason of a failed division, with its operands, from their zero-extended bits.
pub(crate) fn division_report(is_remainder: bool, ty: Ty, x: u64, y: u64) -> String {
    let unused = 64 - 8 * ty.size();
    let signed = matches!(ty, Ty::Scalar(scalar) if scalar.is_signed());
    let value = |bits: u64| match signed {
        true => i128::from((bits << unused) as i64 >> unused),
        false => i128::from(bits),
    };
    let reason = match (is_remainder, y == 0) {
        (false, true) => reason::DIVIDE_BY_ZERO,
        (false, false) => reason::DIVIDE_OVERFLOW,
        (true, true) => reason::REMAINDER_BY_ZERO,
        (true, false) => reason::REMAINDER_OVERFLOW,
    };
    format!("{reason}: {} {} {}", value(x), if is_remainder { '%' } else { '/' }, value(y))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Reduction {
    Sum,
    /// Of integers.
    Product,
    /// Of floats or complex numbers. It keeps the exponent apart, so as not to overflow early.
    FloatProduct,
    Min,
    Max,
    ArgMin,
    ArgMax,
    Mean,
    Variance,
    Norm,
    /// The sum of `exp(x - max)`, found in the same sweep as the maximum. Only the scheduler makes it.
    ExpSum,
    User(FunctionId),
}

impl Reduction {
    /// What reports and profilers call it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Sum | Self::ExpSum => "sum",
            Self::Product | Self::FloatProduct => "product",
            Self::Min => "min",
            Self::Max => "max",
            Self::ArgMin => "argmin",
            Self::ArgMax => "argmax",
            Self::Mean => "mean",
            Self::Variance => "variance",
            Self::Norm => "norm",
            Self::User(_) => "reduce",
        }
    }

    /// Whether the result is a position, so that the order of the axes matters.
    pub(super) fn gives_position(self) -> bool {
        matches!(self, Self::ArgMin | Self::ArgMax)
    }

    /// Whether the result is one of the elements, or its position.
    pub(super) fn picks(self) -> bool {
        self.gives_position() || matches!(self, Self::Min | Self::Max)
    }

    /// The reals in its running result on a GPU, for those whose code is in `reducers.h`.
    pub(super) fn reals(self, of: Ty) -> Option<usize> {
        match self {
            Self::FloatProduct => Some(2 + usize::from(matches!(of, Ty::Complex(_)))),
            Self::Mean | Self::ExpSum => Some(2),
            Self::Norm => Some(3),
            Self::Variance => Some(4),
            _ => None,
        }
    }

    /// The size of its running result on a GPU, or more.
    pub(super) fn running_bytes(self, of: Ty) -> usize {
        match (self.reals(of), of) {
            (Some(reals), Ty::Scalar(real) | Ty::Complex(real)) => reals * real.size(),
            _ if self.gives_position() => 16,
            _ => of.size(),
        }
    }
}

/// An element type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Ty {
    Scalar(Scalar),
    Complex(Scalar),
    /// Any other element. Only a user's function looks inside one.
    Raw {
        size: usize,
        align: u32,
        /// Whether a GPU's layout of it has this size.
        fits_gpu: bool,
    },
    /// This many words that a user's function has captured. Only a [`Kind::Scalar`] has this type.
    Captured(usize),
}

impl Ty {
    pub const NOTE: Self = Self::Raw { size: 8 * NOTE_WORDS, align: 8, fits_gpu: true };

    #[inline]
    pub fn of<T: Element>() -> Self {
        match T::SCALAR {
            Some(scalar) => Self::Scalar(scalar),
            None if TypeId::of::<T>() == TypeId::of::<Complex<f32>>() => Self::Complex(Scalar::F32),
            None if TypeId::of::<T>() == TypeId::of::<Complex<f64>>() => Self::Complex(Scalar::F64),
            None => Self::Raw {
                size: size_of::<T>(),
                align: align_of::<T>() as u32,
                fits_gpu: Conversion::of::<T>().is_none_or(|own| own.fits),
            },
        }
    }

    #[inline]
    pub fn size(self) -> usize {
        match self {
            Self::Scalar(scalar) => scalar.size(),
            Self::Complex(part) => 2 * part.size(),
            Self::Raw { size, .. } => size,
            Self::Captured(words) => 8 * words,
        }
    }

    /// The bytes that a value takes at each position. All positions share what is captured.
    #[inline]
    pub(super) fn own_size(self) -> usize {
        if self.is_captured() { 0 } else { self.size() }
    }

    #[inline]
    pub(super) fn is_captured(self) -> bool {
        matches!(self, Self::Captured(_))
    }

    /// Fails unless arrays, and the blocks that hold intermediate values, suit this type.
    pub(super) fn check_room(self, is_cpu: bool) -> crate::Result<()> {
        match self {
            Self::Raw { size, fits_gpu: false, .. } if !is_cpu => {
                Err(misfit("a value of this expression", size))
            }
            Self::Raw { align, .. } => crate::runtime::check_alignment(align as usize),
            _ => Ok(()),
        }
    }

    /// Whether it is a float or a complex number.
    #[inline]
    pub fn may_be_nan(self) -> bool {
        matches!(self, Self::Scalar(scalar) | Self::Complex(scalar) if scalar.is_float())
    }

    /// The format of a number. A `bool` has none.
    pub fn format(self) -> Option<Format> {
        match self {
            Self::Scalar(Scalar::Bool) | Self::Raw { .. } | Self::Captured(_) => None,
            Self::Scalar(scalar) => Some(Format { scalar, is_complex: false }),
            Self::Complex(scalar) => Some(Format { scalar, is_complex: true }),
        }
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Self::Scalar(scalar) if scalar.is_integer())
    }

    pub(super) fn is_single_or_double(self) -> bool {
        matches!(self, Self::Scalar(Scalar::F32 | Scalar::F64))
    }
}
