//! The syntax tree that the macros build, as constant data.
//!
//! A macro sees no types, so a node that needs one holds the index of a [`Slot`], which rustc fills
//! for each instantiation through the probes of [`crate::language::probe`].
#![allow(missing_docs, reason = "the nodes mirror Rust's grammar")]

use crate::base::element::{Constant, Type};
pub use crate::ir::BinOp;
use crate::language::Operand;
use crate::language::lower::Intrinsic;
use crate::runtime::Site;

/// One instantiation of something that device code can call.
pub enum Function {
    /// A function that the back ends implement themselves.
    Intrinsic(Intrinsic),
    /// A method of a built-in type.
    BuiltIn,
    /// A function written in Rust.
    Rust(&'static Body, Vec<Slot>),
}

/// What rustc inferred about one node.
pub enum Slot {
    Type(Type),
    Constant(Type, Constant),
    Call(Type, fn() -> Function),
}

impl Slot {
    pub(crate) fn ty(&self) -> &Type {
        let (Self::Type(ty) | Self::Constant(ty, _) | Self::Call(ty, _)) = self;
        ty
    }
}

pub struct Body {
    pub name: &'static str,
    pub site: Site,
    pub params: &'static [Pattern],
    /// The slots of the parameters' types, without those of closures.
    pub param_types: &'static [usize],
    /// Whether the first parameter is `&mut self`.
    pub changes_receiver: bool,
    /// The slot of the return type.
    pub result: usize,
    pub expr: Expr,
}

type Node = &'static Expr;
type Nodes = &'static [Expr];

/// Variables and labels are numbered within their function. Label 0 is the innermost function or
/// closure, so `return` is a `Break`.
pub enum Expr {
    Constant(usize),
    Local(usize),
    Negate(Node, Site),
    Not(Node),
    Deref(Node),
    /// `&mut` if true.
    Borrow(Node, bool),
    Binary(BinOp, Node, Node, Site),
    And(Node, Node),
    Or(Node, Node),
    Assign(Node, Node),
    /// `order` is a slot in generic functions: `bool` there if the place is known to be primitive.
    Compound {
        op: BinOp,
        place: Node,
        value: Node,
        order: Option<usize>,
        site: Site,
    },
    Cast(Node, usize),
    Field(Node, &'static str),
    Index(Node, Node, Site),
    Range {
        start: Option<Node>,
        end: Option<Node>,
        inclusive: bool,
    },
    Tuple(Nodes),
    Array(Nodes, usize),
    Repeat(Node, usize),
    Struct {
        ty: usize,
        fields: &'static [(&'static str, Expr)],
        rest: Option<Node>,
    },
    Some(Node),
    None(usize),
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
    /// `?` on an `Option`.
    Try(Node),
    Closure {
        params: &'static [Pattern],
        body: Node,
        result: usize,
        moves: bool,
    },
    /// A call of a closure.
    Apply(Node, Nodes),
    Call(usize, Nodes, Site),
    /// A built-in called through a path, with the slot of its result.
    BuiltIn(&'static str, Nodes, usize, Site),
    /// The slot says whether the receiver's type defines the method itself.
    Method {
        name: &'static str,
        receiver: Node,
        args: Nodes,
        slot: usize,
        site: Site,
    },
    /// An iterator source or adapter, or a method of a range: the receiver, then the arguments.
    Iterator(&'static str, Nodes, Site),
    /// The string argument of `expect`.
    Text(&'static str),
    Assert(Node, Message),
    /// `assert_eq!` if true, else `assert_ne!`, of the message's first two operands.
    AssertEqual(bool, Message),
    Panic(Message),
    Print(Message),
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
    /// `ty` is the slot of the variable's type; a closure has none.
    Bind {
        local: usize,
        mutable: bool,
        by_ref: bool,
        ty: Option<usize>,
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
    /// A tuple, tuple struct or array: the patterns before and after any `..`.
    Sequence(&'static [Pattern], Option<&'static [Pattern]>),
    Struct(&'static [(&'static str, Pattern)]),
    Some(&'static Pattern),
    None,
    Deref(&'static Pattern),
}

/// A value in a pattern. It takes the type of what it is matched against.
pub enum Literal {
    Integer(i128),
    /// The bits as an `f32` and as an `f64`.
    Float(u32, u64),
    Constant(usize),
}
