//! A program of array statements, as plain data.

use std::fmt::{self, Debug, Display, Formatter};

pub type Shape = Vec<usize>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Type {
    I32,
    I64,
    U8,
}

/// A variable that holds an array, or nothing. A statement that needs the array of an empty slot is
/// skipped, so a program still runs when any of its statements are removed.
#[derive(Clone, Copy, PartialEq)]
pub struct Slot {
    pub index: usize,
    pub ty: Type,
}

/// `base + per_step * i`, where `i` is the iteration of the innermost loop.
#[derive(Clone, Copy)]
pub struct Number {
    pub base: i64,
    pub per_step: i64,
}

/// What a slice selects on one axis.
#[derive(Clone, Copy)]
pub enum Cut {
    One(Number),
    /// The start, the end and the step.
    Range(Number, Number, i64),
}

#[derive(Clone, Debug)]
pub enum View {
    Slice(Vec<Cut>),
    Transpose,
    Reshape(Shape),
    InsertAxis(usize),
    Roll { axis: usize, shift: isize },
    Pad { axis: usize, before: usize, after: usize },
}

#[derive(Clone, Copy, Debug)]
pub enum Operator {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    And,
    Xor,
    Max,
    /// A `select` on a comparison of the operands.
    Choose,
}

#[derive(Clone, Copy, Debug)]
pub enum Unary {
    /// A `roc_fn!` that cannot fail.
    Scramble,
    /// A `roc_fn!` that fails for one value in eight.
    LookUp,
    /// The sum along an axis, or of everything.
    Sum(Option<usize>),
    Max(Option<usize>),
    /// The differences along the first axis, from two slices of one `Expr`.
    Differences,
}

/// An expression, in the element type of its statement. An array of another type is cast to it.
#[derive(Clone)]
pub enum Term {
    Scalar(Number),
    Load(Slot),
    View(Box<Term>, View),
    Unary(Unary, Box<Term>),
    Binary(Operator, Box<Term>, Box<Term>),
}

/// How a new array is made.
#[derive(Clone, Debug)]
pub enum Source {
    Eval(Term),
    Clone(Slot),
    Zeros(Shape),
    Random(Shape),
    Concatenate(usize, Vec<Slot>),
    Stack(usize, Vec<Slot>),
    Gather {
        from: Slot,
        axis: usize,
        indices: Term,
    },
    /// The running sums of `i32` along an axis, which are `i64`.
    Cumsum(Term, usize),
}

/// How an array is changed in place.
#[derive(Clone, Debug)]
pub enum Change {
    /// An assignment to a slice, or to the whole array if there are no cuts. It is an update if the
    /// term reads the array.
    Write(Vec<Cut>, Term),
    /// With `split_at_mut`, copies the layer on one side of the split to the other side.
    CopyAcross {
        axis: usize,
        at: usize,
        upwards: bool,
    },
    ScatterAdd {
        indices: Term,
        values: Term,
    },
    /// A user's kernel, which copies two in three elements from `shift` positions further on.
    Kernel {
        from: Slot,
        shift: usize,
    },
    Upload,
    SetFirst(Number),
}

#[derive(Clone, Copy, Debug)]
pub enum Read {
    All,
    First,
    Sum,
    /// All of it, from two other threads at once.
    Together,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Exit {
    Return,
    Error,
    Panic,
}

/// How the body of a [`Statement::Scope`] runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scope {
    Loop(usize),
    /// In a `fuse` of its own, where an [`Exit`] ends.
    Block,
    Thread,
    Stream,
}

/// What may go wrong in a statement.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Risk {
    None,
    /// A division may fail. Its result is still the same on every run.
    Division,
    /// An index may be out of bounds, which leaves unspecified values.
    Index,
}

/// Which of several source lines runs a statement, and what may go wrong there.
#[derive(Clone, Copy)]
pub struct Site {
    pub line: usize,
    pub risk: Risk,
}

#[derive(Clone, Debug)]
pub enum Statement {
    /// Binds a new array to a slot, and drops the one that was there.
    Make(Slot, Source, Site),
    Change(Slot, Change, Site),
    Swap(Slot, Slot),
    Move {
        to: Slot,
        from: Slot,
    },
    Drop(Slot),
    /// Moves an array to a list that outlives the block.
    Push(Slot),
    Read(Slot, Read),
    Synchronize,
    RecordEvent,
    /// The host waits for the last event.
    AwaitEvent,
    /// The second stream waits for the last event.
    FollowEvent,
    /// Leaves the innermost block, if this is that iteration of the innermost loop.
    Exit(Exit, usize),
    Scope(Scope, Vec<Statement>),
}

#[derive(Clone)]
pub struct Program {
    /// It also seeds the inputs' values.
    pub seed: u64,
    /// The arrays that exist before the block.
    pub inputs: Vec<(Slot, Shape)>,
    pub body: Vec<Statement>,
}

impl Number {
    pub fn at(self, iteration: usize) -> i64 {
        self.base + self.per_step * iteration as i64
    }
}

impl From<usize> for Number {
    fn from(base: usize) -> Self {
        Self { base: base as i64, per_step: 0 }
    }
}

impl Cut {
    pub fn range(start: usize, len: usize) -> Self {
        Self::Range(start.into(), (start + len).into(), 1)
    }
}

impl Term {
    pub fn scalar(value: usize) -> Self {
        Self::Scalar(value.into())
    }

    pub fn view(self, view: View) -> Self {
        Self::View(self.into(), view)
    }

    pub fn slice(self, cuts: Vec<Cut>) -> Self {
        self.view(View::Slice(cuts))
    }

    pub fn apply(self, unary: Unary) -> Self {
        Self::Unary(unary, self.into())
    }

    pub fn with(self, operator: Operator, other: Self) -> Self {
        Self::Binary(operator, self.into(), other.into())
    }

    pub fn sources(&self) -> Vec<Slot> {
        match self {
            Self::Scalar(_) => Vec::new(),
            Self::Load(slot) => vec![*slot],
            Self::View(term, _) | Self::Unary(_, term) => term.sources(),
            Self::Binary(_, a, b) => [a.sources(), b.sources()].concat(),
        }
    }
}

impl Source {
    pub fn sources(&self) -> Vec<Slot> {
        match self {
            Self::Eval(term) | Self::Cumsum(term, _) => term.sources(),
            Self::Clone(from) => vec![*from],
            Self::Zeros(_) | Self::Random(_) => Vec::new(),
            Self::Concatenate(_, parts) | Self::Stack(_, parts) => parts.clone(),
            Self::Gather { from, indices, .. } => [vec![*from], indices.sources()].concat(),
        }
    }
}

impl Change {
    pub fn sources(&self) -> Vec<Slot> {
        match self {
            Self::Write(_, term) => term.sources(),
            Self::ScatterAdd { indices, values } => [indices.sources(), values.sources()].concat(),
            Self::Kernel { from, .. } => vec![*from],
            Self::CopyAcross { .. } | Self::Upload | Self::SetFirst(_) => Vec::new(),
        }
    }
}

impl Debug for Slot {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "a{}:{:?}", self.index, self.ty)
    }
}

impl Debug for Number {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self.per_step {
            0 => write!(f, "{}", self.base),
            per_step => write!(f, "({}{per_step:+}i)", self.base),
        }
    }
}

impl Debug for Cut {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::One(at) => write!(f, "{at:?}"),
            Self::Range(start, end, 1) => write!(f, "{start:?}..{end:?}"),
            Self::Range(start, end, step) => write!(f, "{start:?}..{end:?};{step}"),
        }
    }
}

impl Debug for Term {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Scalar(number) => write!(f, "{number:?}"),
            Self::Load(slot) => write!(f, "a{}", slot.index),
            Self::View(term, View::Slice(cuts)) => write!(f, "{term:?}{cuts:?}"),
            Self::View(term, view) => write!(f, "{term:?}.{view:?}"),
            Self::Unary(unary, term) => write!(f, "{term:?}.{unary:?}"),
            Self::Binary(operator, a, b) => write!(f, "({a:?} {operator:?} {b:?})"),
        }
    }
}

impl Debug for Site {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self.risk {
            Risk::None => write!(f, "line {}", self.line),
            risk => write!(f, "line {}, risks {risk:?}", self.line),
        }
    }
}

impl Display for Program {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        fn list(f: &mut Formatter, body: &[Statement], indent: usize) -> fmt::Result {
            body.iter().try_for_each(|statement| match statement {
                Statement::Scope(scope, body) => {
                    writeln!(f, "{:indent$}{scope:?}:", "")?;
                    list(f, body, indent + 4)
                }
                _ => writeln!(f, "{:indent$}{statement:?}", ""),
            })
        }
        writeln!(f, "inputs: {:?}", self.inputs)?;
        list(f, &self.body, 0)
    }
}
