//! The syntax tree that the macros build, as constant data.
//!
//! A macro sees no types, so a node that needs one holds the index of a [`Slot`], which rustc fills
//! for each instantiation through the probes of [`crate::language::probe`].
#![allow(missing_docs, reason = "the nodes mirror Rust's grammar")]

use std::rc::Rc;

use crate::base::element::{Constant, Type};
use crate::base::operation::Operation;
pub use crate::ir::BinOp;
use crate::language::Operand;
use crate::language::lower::Intrinsic;
use crate::runtime::Site;

/// One instantiation of something that device code can call.
#[derive(Clone)]
pub enum Function {
    /// A function of `rocarray::device` that the back ends implement themselves.
    Intrinsic(Intrinsic),
    BuiltIn(BuiltIn),
    /// A function written in Rust.
    Rust(&'static Body, Rc<[Slot]>),
}

/// A function of `std` or of a number crate.
#[derive(Clone, Copy)]
pub enum BuiltIn {
    Numeric(Operation),
    Slice(SliceMethod),
    View(ViewMethod),
    Adapter(Adapter),
    /// `sum` or `product`.
    Total(BinOp),
    /// Whether an `Option` or a `Result` is the variant of this number.
    Is(usize),
    /// `unwrap` or `expect`.
    Unwrap,
    /// `cmp` if true, and else `partial_cmp`.
    Order(bool),
    /// `Ord`'s `max` if true, and else its `min`.
    Extreme(bool),
    /// `array::from_fn`.
    ArrayFromFn,
    /// `iter::from_fn`.
    IterFromFn,
    RangeContains,
    Clone,
    /// `mem::swap`.
    Swap,
    /// `size_of` or `align_of`, and its value.
    Layout(&'static str, usize),
    /// One without arguments, which the host runs.
    OnHost,
    /// The constructor of the tuple struct or variant of this name.
    Constructor(&'static str),
}

macro_rules! methods {
    ($($variant:ident $name:ident { $($method:ident),* })*) => {$(
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub enum $name { $($method),* }

        impl From<$name> for BuiltIn {
            fn from(method: $name) -> Self {
                Self::$variant(method)
            }
        }
    )*};
}

methods! {
    Slice SliceMethod {
        Len, IsEmpty, Get, GetMut, GetUnchecked, GetUncheckedMut, Swap, Fill, SplitAt,
        SplitAtMut, AsSlice, AsMutSlice, Map, Iter, IterMut
    }
    View ViewMethod { Shape, Len, IsEmpty }
    Adapter Adapter {
        ByRef, Chain, Enumerate, Filter, Flatten, Map, Project, Rev, Skip, StepBy, Take, TakeWhile, Zip
    }
}

/// What rustc inferred about one node.
#[derive(Clone)]
pub enum Slot {
    Type(Type),
    Constant(Type, Constant),
    Call(Call),
    /// The user's `impl` that an operator or an index resolves to, if its types say so.
    Overload(Option<fn() -> Function>),
}

impl Slot {
    pub(crate) fn ty(&self) -> &Type {
        match self {
            Self::Type(ty) | Self::Constant(ty, _) | Self::Call(Call { result: ty, .. }) => ty,
            Self::Overload(_) => unreachable!("no node takes its type from an overload"),
        }
    }
}

#[derive(Clone)]
pub struct Call {
    pub result: Type,
    pub describe: fn() -> Function,
    /// For a call through a path.
    pub names: Option<Names>,
    /// Runs the function on the host, if it may be a [`BuiltIn::OnHost`].
    pub evaluate: Option<fn() -> Constant>,
    /// Whether rustc may have chosen an inherent method, where the twin is a trait's.
    pub is_doubtful: bool,
}

/// The paths, as `type_name` prints them, of the function that was called, of its twin or the type
/// that holds its twins, and of its result's type.
#[derive(Clone)]
pub struct Names {
    pub function: &'static str,
    pub twin: &'static str,
    pub result: &'static str,
}

pub struct Body {
    pub name: &'static str,
    pub site: Site,
    pub params: &'static [Pattern],
    /// The slot of each parameter's type. A closure has none.
    pub param_types: &'static [Option<usize>],
    /// Whether the first parameter is `&mut self`.
    pub changes_receiver: bool,
    /// For a function of `language::library`, the module of `core` that has the original.
    pub library: Option<&'static str>,
    /// Whether its faults are reported where it is called.
    pub tracks_caller: bool,
    /// The slot of the return type.
    pub result: usize,
    /// How many expressions it has.
    pub size: usize,
    pub expr: Expr,
}

type Node = &'static Expr;
type Nodes = &'static [Expr];

/// Variables and labels are numbered within their function. Label 0 is the innermost function or
/// closure, so `return` is a `Break`.
pub enum Expr {
    Constant(usize),
    Local(usize),
    /// Here and below, an `Option<usize>` after a site is the slot of an overload.
    Negate(Node, Site, Option<usize>),
    Not(Node, Site, Option<usize>),
    Deref(Node),
    /// `&mut` if true.
    Borrow(Node, bool),
    Binary(BinOp, Node, Node, Site, Option<usize>),
    And(Node, Node),
    Or(Node, Node),
    Assign(Node, Node),
    /// `order` is a slot where the order of the sides can matter: `bool` there if the place is known to be primitive.
    Compound {
        op: BinOp,
        place: Node,
        value: Node,
        order: Option<usize>,
        site: Site,
        overload: Option<usize>,
    },
    Cast(Node, usize),
    Field(Node, &'static str),
    /// It ends with whether an overload is `IndexMut`.
    Index(Node, Node, Site, Option<usize>, bool),
    Range {
        start: Option<Node>,
        end: Option<Node>,
        inclusive: bool,
    },
    Tuple(Nodes),
    Array(Nodes, usize),
    Repeat(Node, usize),
    /// A struct, or the variant of this name.
    Struct {
        ty: usize,
        name: &'static str,
        fields: &'static [(&'static str, Expr)],
        rest: Option<Node>,
    },
    Block(&'static [Stmt], Option<Node>),
    /// A region that `Break` leaves, with the slot of its value's type.
    Labelled(usize, Node, Option<usize>),
    /// `if` and `match` arms: a condition may hold `Let`.
    If(Node, Node, Option<Node>, Option<usize>),
    Let(&'static Pattern, Node),
    Match(Node, &'static [Arm], Option<usize>),
    /// Repeats until a `Break`. `while` is a `Loop` around an `If`.
    Loop(Node),
    /// The pattern, the source, the body, and how many iterations to unroll, with 0 for all.
    For(&'static Pattern, Node, Node, Option<u32>),
    Break(usize, Option<Node>),
    Closure(&'static Closure),
    /// A call of a closure.
    Apply(Node, Nodes),
    /// A call through a path.
    Call(usize, Nodes, Site),
    Method {
        receiver: Node,
        args: Nodes,
        slot: usize,
        site: Site,
    },
    /// `?`
    Try(Node, Site),
    /// `into_iter`.
    Iterate(Node),
    /// The string argument of `expect`.
    Text(&'static str),
    Panic(Message),
    Print(Message),
}

pub struct Closure {
    pub params: &'static [Pattern],
    pub body: Expr,
    /// The slot of the return type.
    pub result: usize,
    /// The outer variables that it names.
    pub captures: &'static [usize],
    pub moves: bool,
}

pub struct Message {
    pub operands: Nodes,
    pub format: fn(&[Operand]) -> String,
    pub site: Site,
}

pub enum Stmt {
    Let { pattern: Pattern, value: Option<Expr>, otherwise: Option<Expr> },
    Expr(Expr),
}

pub struct Arm {
    pub pattern: Pattern,
    pub guard: Option<Expr>,
    pub body: Expr,
}

pub enum Pattern {
    Any,
    /// `slot` has the variable's type; a closure has none. If it has a constant, the name is that
    /// constant, and binds nothing new.
    Bind {
        local: usize,
        mutable: bool,
        by_ref: bool,
        slot: Option<usize>,
    },
    /// Both patterns match, as in `x @ 1..=5`.
    Both(&'static Pattern, &'static Pattern),
    Either(&'static [Pattern]),
    Equal(Literal),
    Range {
        start: Option<Literal>,
        end: Option<Literal>,
        inclusive: bool,
    },
    /// A tuple, array or slice: the patterns before and after any `..`.
    Sequence(&'static [Pattern], Option<&'static [Pattern]>),
    /// `rest @ ..`, as the first of the patterns after the `..`.
    Rest(&'static Pattern),
    /// A struct, or the variant of this name.
    Struct(&'static str, &'static [(&'static str, Pattern)], Site),
    Deref(&'static Pattern),
}

/// A value in a pattern. It takes the type of what it is matched against.
pub enum Literal {
    Integer(i128),
    /// The bits as an `f32` and as an `f64`.
    Float(u32, u64),
    Constant(usize),
}
