//! A whole kernel after inlining: typed temporaries, each defined once, in structured control flow.
//!
//! An [`Op`] is evaluated where its [`Stmt::Define`] stands, and that place dominates every use.
//! The ops for which [`Op::is_given`] holds have no such statement: they are valid everywhere.
//!
//! There is no `if`: a branch is a [`Stmt::Region`] that a [`Stmt::Break`] leaves. A value that
//! changes lives in an [`Op::Variable`]. A variable is *plain* if its address serves only to load
//! and store it whole, which lets the passes follow its value.
//!
//! A [`Builder`] makes a program, and [`Program::validate`] checks these rules. Every pass takes
//! time that is near-linear in the statements, times the depth of nested loops, and none overflows a
//! small stack.

mod barriers;
mod branches;
mod builder;
mod consume;
mod coverage;
pub(crate) mod layout;
mod liveness;
mod map;
mod nan;
mod nesting;
mod operation;
mod outline;
pub(crate) mod placement;
mod print;
mod prove;
mod range;
mod simplify;
mod slope;
mod split;
mod substitute;
#[cfg(test)]
mod testing;
mod tiles;
mod uniform;
mod validate;

use std::collections::BTreeMap;
use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

pub(crate) use barriers::{DIFFERENT_BARRIERS, PARTIAL_GROUP, Turnout};
pub(crate) use builder::Builder;
pub(crate) use consume::Run;
pub(crate) use liveness::Indexing;
pub(crate) use nesting::{contains, edit_blocks, walk, with_stack};
pub use operation::BinOp;
pub(crate) use operation::{Atomic, Barrier, Fence, Shuffle, TileOp};
pub(crate) use print::MAX_INDENT;
pub(crate) use prove::{Facts, Known, Width};
pub(crate) use slope::Coarsening;
pub(crate) use uniform::Divergence;

use crate::base::element::{Constant, Scalar, Type};
use crate::base::fault::Category;
use crate::base::operation::Operation;
use crate::runtime::Site;

pub(crate) const BOOL: Type = Type::Scalar(Scalar::Bool);
pub(crate) const USIZE: Type = Type::Scalar(Scalar::U64);

/// A temporary: an index into [`Program::temps`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Temp(pub usize);

pub(crate) type Temps = SmallVec<[Temp; 4]>;

/// The name of a [`Stmt::Region`]. An outer region has a lower number than those inside it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Label(pub usize);

/// A work-item's position, or a size of the launch. [`Op::Id`] adds the axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Id {
    Global,
    GlobalSize,
    Local,
    Group,
    GroupSize,
    GroupCount,
}

/// How a temporary gets its value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Op {
    /// The bits of a scalar or an enum. A constant of any other type is all zeros.
    Constant(u64),
    /// The value of this entry of [`Program::arguments`].
    Argument(usize),
    Id(Id, usize),
    Lane,
    WaveSize,
    /// The number of elements in each shared slice, which the launch gives.
    SharedLen,
    /// The address of private storage.
    Variable,
    /// The address of a value in shared memory, or of a slice's first element if true.
    Shared(bool),
    /// The address of a constant.
    Table(Arc<Constant>),

    /// Integers wrap and shift counts are masked. A divisor has been checked.
    Binary(BinOp, Temp, Temp),
    Not(Temp),
    /// Negates a float or a complex number. An integer is subtracted from zero instead.
    Negate(Temp),
    Cast(Temp),
    /// The same bits under another type.
    Reinterpret(Temp),
    /// The second operand if the first is true, and else the third.
    Select(Temp, Temp, Temp),
    /// A function of the prelude without side effects.
    Call(&'static str, Vec<Temp>),
    /// An operation as arrays have it: integers wrap, and some results are more exact.
    Element(Operation, Vec<Temp>),
    /// A struct, tuple or other aggregate, from one operand for each of [`Type::parts`].
    Build(Vec<Temp>),
    /// One part of an aggregate.
    Part(Temp, usize),
    /// A pointer moved by a number of elements.
    Offset(Temp, Temp),
    /// The address of one part of the aggregate that a pointer points to.
    PartAddress(Temp, usize),
    /// The same address as that of another type, which the program knows it to be a multiple of the
    /// [widest access](layout::widest_access) for.
    Aligned(Temp),

    /// Calls this entry of [`Program::functions`]. The first operand is the work-item that its faults
    /// name. If a check in it fails, the result is all zeros and the caller goes on.
    Invoke(usize, Vec<Temp>),
    Load(Temp),
    /// Loads consecutive elements as one array.
    LoadWide(Temp),
    Prefetch(Temp),
    /// The variable of a [`Stmt::Count`].
    Counter,
    /// An atomic operation on its first operand.
    Atomic(Atomic, Vec<Temp>),
    /// The operand is the vote, for the kinds that take one.
    Barrier(Barrier, Option<Temp>),
    Fence(Fence),
    ActiveMask,
    Ballot(Temp),
    /// The operands are the value, and the lane or distance.
    Shuffle(Shuffle, Temp, Temp),
    /// The numbers are the template arguments of its C++ function.
    Tile(TileOp, Vec<usize>, Vec<Temp>),
}

macro_rules! operands {
    ($op:expr, $visit:expr) => {
        match $op {
            Op::Not(a)
            | Op::Negate(a)
            | Op::Cast(a)
            | Op::Reinterpret(a)
            | Op::Part(a, _)
            | Op::PartAddress(a, _)
            | Op::Aligned(a)
            | Op::Load(a)
            | Op::LoadWide(a)
            | Op::Prefetch(a)
            | Op::Barrier(_, Some(a))
            | Op::Ballot(a) => [a].into_iter().for_each($visit),
            Op::Binary(_, a, b) | Op::Offset(a, b) | Op::Shuffle(_, a, b) => {
                [a, b].into_iter().for_each($visit)
            }
            Op::Select(a, b, c) => [a, b, c].into_iter().for_each($visit),
            Op::Call(_, all)
            | Op::Element(_, all)
            | Op::Invoke(_, all)
            | Op::Build(all)
            | Op::Tile(_, _, all)
            | Op::Atomic(_, all) => IntoIterator::into_iter(all).for_each($visit),
            _ => {}
        }
    };
}

impl Op {
    /// Whether the value is fixed before the first statement runs, and so needs no definition.
    pub fn is_given(&self) -> bool {
        use Op::*;
        matches!(self, Constant(_) | Argument(_) | Id(..) | Lane | WaveSize | SharedLen)
            || self.is_storage()
    }

    pub fn is_storage(&self) -> bool {
        matches!(self, Op::Variable | Op::Shared(_) | Op::Table(_))
    }

    /// Whether the result depends on the operands alone.
    pub fn is_pure(&self) -> bool {
        use Op::*;
        matches!(self, Binary(..) | Not(_) | Negate(_) | Cast(_) | Reinterpret(_) | Select(..))
            || matches!(self, Call(..) | Build(_) | Part(..) | Offset(..) | PartAddress(..))
            || matches!(self, Element(..) | Aligned(_))
    }

    /// Whether the op must run even if nothing uses its result.
    pub fn has_effect(&self) -> bool {
        matches!(self, Op::Atomic(..) | Op::Barrier(..) | Op::Fence(_) | Op::Prefetch(_))
            || matches!(self, Op::Invoke(..) | Op::Tile(..))
    }

    /// Whether the result depends on which lanes of the wave run the op together.
    pub fn is_wave(&self) -> bool {
        matches!(self, Op::ActiveMask | Op::Ballot(_) | Op::Shuffle(..))
    }

    pub fn operands(&self) -> Temps {
        let mut all = Temps::new();
        operands!(self, |temp| all.push(*temp));
        all
    }

    fn rename(&mut self, rename: impl FnMut(&mut Temp)) {
        operands!(self, rename);
    }
}

/// Where a pointer points.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Space {
    /// An array that nothing writes during the launch.
    ReadOnly,
    /// An array that the kernel may write.
    Global,
    Shared,
    /// Somewhere inside this [`Op::Variable`].
    Private(Temp),
    /// Somewhere inside an [`Op::Table`].
    Table,
    /// Any of the above. Temporaries that are not pointers have this too.
    Unknown,
}

pub(crate) struct Definition {
    pub ty: Type,
    pub op: Op,
    pub space: Space,
}

pub(crate) type Block = Vec<Stmt>;

#[derive(Clone, Debug)]
pub(crate) enum Stmt {
    Define(Temp),
    Store {
        address: Temp,
        value: Temp,
    },
    /// Stores an array as consecutive elements.
    StoreWide {
        address: Temp,
        value: Temp,
    },
    /// Unless `holds` is true, the work-item records `operands` for the entry `report` of
    /// [`Program::reports`], and ends.
    Check {
        holds: Temp,
        report: usize,
        operands: Vec<Temp>,
    },
    Print {
        report: usize,
        operands: Vec<Temp>,
    },
    /// A block that [`Stmt::Break`] can leave.
    Region(Label, Block),
    Break {
        label: Label,
        when: Option<Temp>,
    },
    /// Repeats its body until a break leaves a region around it.
    Loop(Block),
    /// A loop over `start..end`. `step` is a `usize` above zero, and an `unroll` of 0 means whole.
    Count {
        counter: Temp,
        start: Temp,
        end: Temp,
        step: Option<Temp>,
        body: Block,
        unroll: Option<u32>,
    },
    /// A note for the prover at the end of a [`Stmt::Loop`]'s body. The temporary is `old op x`, and
    /// replaces `old` in its variable once in every iteration. If it is always above `old`, or always
    /// below, the loop cannot run for ever.
    Progress(Temp),
    /// The source of the statements that follow.
    Line(&'static Site),
}

impl Stmt {
    pub fn body(&self) -> &[Stmt] {
        match self {
            Self::Region(_, body) | Self::Loop(body) | Self::Count { body, .. } => body,
            _ => &[],
        }
    }

    fn body_mut(&mut self) -> Option<&mut Block> {
        match self {
            Self::Region(_, body) | Self::Loop(body) | Self::Count { body, .. } => Some(body),
            _ => None,
        }
    }

    pub fn is_loop(&self) -> bool {
        matches!(self, Self::Loop(_) | Self::Count { .. })
    }

    /// The temporary that the statement gives a value.
    pub fn defined(&self) -> Option<Temp> {
        match *self {
            Self::Define(temp) | Self::Count { counter: temp, .. } => Some(temp),
            _ => None,
        }
    }

    /// The temporaries that the statement itself names as inputs; see also [`Program::inputs`].
    fn uses(&mut self) -> SmallVec<[&mut Temp; 4]> {
        match self {
            Self::Store { address, value } | Self::StoreWide { address, value } => {
                smallvec![address, value]
            }
            Self::Check { holds, operands, .. } => operands.iter_mut().chain([holds]).collect(),
            Self::Print { operands, .. } => operands.iter_mut().collect(),
            Self::Break { when, .. } => when.iter_mut().collect(),
            Self::Count { start, end, step, .. } => step.iter_mut().chain([start, end]).collect(),
            _ => SmallVec::new(),
        }
    }
}

/// Turns the operands of a record into text.
pub(crate) type Text = Arc<dyn Fn(&[u64]) -> String + Send + Sync>;

/// One reason to fail, or one message to print.
pub(crate) struct Message {
    /// `None` stands for the launching line.
    pub site: Option<Site>,
    pub category: Category,
    pub text: Text,
}

/// One scalar or pointer of the packed arguments, which is called a leaf. `offset` and `size` are in
/// bytes.
pub(crate) struct Argument {
    pub temp: Temp,
    pub offset: usize,
    pub size: usize,
    /// Whether this is the stride of a view's last axis.
    pub inner_stride: bool,
    /// Whether a `roc_fn!` has captured it. No proof uses its value, so that one code serves all.
    pub is_captured: bool,
}

/// The bytes of stack that one work-item takes on the CPU.
#[derive(Clone, Copy, Default)]
pub(crate) struct StackNeed {
    /// An upper bound, for any build.
    pub most: usize,
    /// About how much its variables occupy.
    pub likely: usize,
}

#[derive(Default)]
pub(crate) struct Program {
    pub temps: Vec<Definition>,
    pub body: Block,
    /// How many labels there are.
    pub labels: usize,
    /// The most regions and loops around any statement, for [`with_stack`].
    pub depth: usize,
    pub reports: Vec<Message>,
    pub arguments: Vec<Argument>,
    /// The name and site of the first call that needs the launch to choose its groups.
    pub needs_groups: Option<(&'static str, Site)>,
    /// Whether the kernel has barriers.
    pub barriers: bool,
    /// Whether work-items might wait at different barriers, and the program checks that they do not.
    pub compares_barriers: bool,
    /// Whether the kernel has wave operations that only some lanes may reach.
    pub waves: bool,
    pub has_tiles: bool,
    /// Whether its own operations are checked for NaN.
    pub checks_nan: bool,
    /// Each number of rows that a tile in registers has, and where the first such tile is used.
    pub tile_rows: BTreeMap<usize, Site>,
    /// Whether it may write an array of `Option`s or of enums with fields.
    pub writes_payloads: bool,
    /// Whether it needs the prelude's functions for arrays.
    pub has_array_operations: bool,
    /// The last argument of each is the address of its result. Their reports are numbered after the
    /// program's own.
    pub functions: Vec<Program>,
    pub stack: StackNeed,
}

impl Program {
    pub fn op(&self, temp: Temp) -> &Op {
        &self.temps[temp.0].op
    }

    pub fn ty(&self, temp: Temp) -> &Type {
        &self.temps[temp.0].ty
    }

    pub fn space(&self, temp: Temp) -> Space {
        self.temps[temp.0].space
    }

    /// The type that a pointer points to.
    pub fn target(&self, pointer: Temp) -> &Type {
        match self.ty(pointer) {
            Type::Pointer(target) => target,
            other => other,
        }
    }

    /// The temporary's type, if that is an integer or `bool`.
    pub fn discrete(&self, temp: Temp) -> Option<Scalar> {
        self.ty(temp).scalar().filter(|scalar| !scalar.is_float())
    }

    pub fn constant(&self, temp: Temp) -> Option<u64> {
        match self.op(temp) {
            Op::Constant(bits) => Some(*bits),
            _ => None,
        }
    }

    pub fn all(&self) -> impl Iterator<Item = Temp> + use<> {
        (0..self.temps.len()).map(Temp)
    }

    /// The temporaries that still exist, each after its operands. The order of their numbers will
    /// not do: the lowering may emit two expressions in the opposite order to that of their making.
    pub fn in_order(&self) -> Vec<Temp> {
        let mut temps: Vec<_> = self.all().filter(|&temp| self.op(temp).is_given()).collect();
        walk(&self.body, &mut |statement| temps.extend(statement.defined()));
        temps
    }

    /// A new temporary, for a pass that edits a finished program.
    fn add(&mut self, ty: Type, op: Op) -> Temp {
        let temp = Temp(self.temps.len());
        let space = if op == Op::Variable { Space::Private(temp) } else { Space::Unknown };
        self.temps.push(Definition { ty, op, space });
        temp
    }

    /// The same, with its definition at the end of `block` if it needs one.
    fn append(&mut self, ty: Type, op: Op, block: &mut Block) -> Temp {
        let needs_statement = !op.is_given();
        let temp = self.add(ty, op);
        block.extend(needs_statement.then_some(Stmt::Define(temp)));
        temp
    }

    /// The temporaries that a statement reads, which for a definition are its op's operands.
    fn inputs(&self, statement: &Stmt) -> Temps {
        match *statement {
            Stmt::Define(temp) => self.op(temp).operands(),
            Stmt::Store { address, value } | Stmt::StoreWide { address, value } => {
                smallvec![address, value]
            }
            Stmt::Check { holds, ref operands, .. } => {
                operands.iter().copied().chain([holds]).collect()
            }
            Stmt::Print { ref operands, .. } => Temps::from_slice(operands),
            Stmt::Break { when, .. } => when.into_iter().collect(),
            Stmt::Count { start, end, step, .. } => step.into_iter().chain([start, end]).collect(),
            Stmt::Region(..) | Stmt::Loop(_) | Stmt::Progress(_) | Stmt::Line(_) => Temps::new(),
        }
    }

    /// Whether `block` evaluates, at any depth, an op that satisfies `wanted`.
    pub fn defines(&self, block: &[Stmt], wanted: fn(&Op) -> bool) -> bool {
        contains(block, &|statement| matches!(statement, Stmt::Define(t) if wanted(self.op(*t))))
    }
}
