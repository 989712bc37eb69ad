//! The core language: a body after [`desugar`](crate::desugar), from which both copies are written.
//!
//! It has no `#[cfg]`, macro, `while`, `continue` or destructuring assignment. Variables and
//! labels are numbers. Paths, types and method names stay as tokens, for rustc to resolve.

use proc_macro2::{Span, TokenStream};
use syn::{BinOp, ExprPath, Ident, Item, Lifetime, LitStr, Member, RangeLimits, Type, UnOp};

use crate::site::Site;

pub struct Function {
    pub params: Vec<Pattern>,
    pub body: Expr,
    pub variables: Vec<Variable>,
    /// Statements that compile only if each name means what the desugaring took it to mean.
    pub name_checks: TokenStream,
    /// Statements that evaluate the constant `RECURSION_CHECK` of each free function that it calls.
    pub recursion_checks: TokenStream,
    /// How many expressions it has.
    pub size: usize,
    /// For one of `rocarray`'s own, the module of `core` that has the original.
    pub library: Option<String>,
    /// Whether its faults are reported where it is called.
    pub tracks_caller: bool,
    pub gates: crate::gate::Gates,
}

pub struct Variable {
    /// Its name in the generated copies.
    pub name: Ident,
    pub kind: VariableKind,
    pub hint: Hint,
}

/// A guess at a type: a leaf inside `depth` arrays, slices or views.
#[derive(Clone, Copy, Default)]
pub struct Hint {
    pub leaf: Leaf,
    pub depth: usize,
    /// Whether it is a reference or a view.
    pub borrows: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Leaf {
    #[default]
    Unknown,
    /// A type parameter.
    Generic,
    Number,
}

/// What is known about `base[index]`.
#[derive(Clone, Copy)]
pub struct Indexing {
    /// Whether it may be a user's `Index`.
    pub is_open: bool,
    /// Whether the place is written, or borrowed mutably.
    pub is_mutable: bool,
}

impl Variable {
    /// Its name, for a use that errors should point to.
    pub fn at(&self, span: Span) -> Ident {
        let mut name = self.name.clone();
        name.set_span(name.span().located_at(span));
        name
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum VariableKind {
    /// It is never written once it has a value.
    Fixed,
    Mutable,
    /// It holds a closure, or a reference to one.
    Closure,
    /// A bare name in a pattern that can fail, which is a constant if one of that name is in scope.
    /// It keeps its spelling, so that rustc decides.
    MaybeConstant,
}

pub struct Label {
    pub number: usize,
    pub span: Span,
}

impl Label {
    pub fn lifetime(&self) -> Lifetime {
        Lifetime::new(&format!("'__roc_{}", self.number), Span::mixed_site().located_at(self.span))
    }
}

type Node = Box<Expr>;

pub enum Expr {
    /// A literal, perhaps negated or cast.
    Literal(syn::Expr),
    /// A path or a `const` block. The host evaluates it.
    Constant(syn::Expr),
    Local(usize, Span),
    /// `-` or `!`.
    Unary(UnOp, Node, Site, Hint),
    Deref(Node, Site),
    /// `&mut` if true.
    Borrow(Node, bool, Span),
    /// Any operator that does not assign, with the hint of its result.
    Binary(BinOp, Node, Node, Site, Hint),
    /// `==`, `<` and their kin, and whether one side is a number.
    Compare(BinOp, Node, Node, Site, bool),
    Assign(Node, Node, Site),
    /// An operator such as `+=`.
    Compound(BinOp, Node, Node, Site, Hint),
    Cast(Node, Box<Type>),
    Field(Node, Member, Site),
    Index(Node, Node, Site, Indexing),
    /// `?`
    Try(Node, Site),
    Range(Option<Node>, RangeLimits, Option<Node>),
    /// `.into_iter()`.
    Iterate(Node, Span),
    Tuple(Vec<Expr>),
    Array(Vec<Expr>, Span),
    Repeat(Node, Box<syn::Expr>, Span),
    /// It ends with the struct's type, if that seems to hold references.
    Struct(syn::Path, Vec<(Member, Expr)>, Option<Node>, Option<Box<Type>>),
    /// A call of a tuple struct's or a variant's constructor.
    Construct(ExprPath, Vec<Expr>),
    Block(Block),
    /// A region that `Break` leaves.
    Labelled(Label, Node),
    /// The condition may hold `Let`, between `&&`s.
    If(Node, Node, Option<Node>, Span),
    Let(Box<Pattern>, Node),
    Match(Node, Vec<Arm>, Span),
    Loop(Label, Node),
    For(Box<For>),
    Break(Label, Option<Node>),
    Return(Option<Node>),
    Closure(Box<Closure>),
    /// A call of a closure.
    Apply(Node, Vec<Expr>),
    Call(Box<Call>),
    Method(Box<Method>),
    /// A string literal, which only a method can take.
    Text(LitStr),
    Panic(Box<Message>),
    Print(Box<Message>),
}

pub struct Block {
    pub items: Vec<Item>,
    pub statements: Vec<Statement>,
    pub tail: Option<Node>,
    pub is_unsafe: bool,
}

#[expect(clippy::large_enum_variant, reason = "most statements are of the large kind")]
pub enum Statement {
    Let { pattern: Pattern, value: Option<Expr>, otherwise: Option<Expr> },
    Expr(Expr),
}

pub struct Arm {
    pub pattern: Pattern,
    pub guard: Option<Expr>,
    pub body: Expr,
}

pub struct For {
    pub label: Label,
    pub pattern: Pattern,
    pub source: Expr,
    pub body: Expr,
    /// How many iterations to unroll, or 0 for all.
    pub unroll: Option<u32>,
}

pub struct Closure {
    pub params: Vec<Pattern>,
    pub output: Option<Type>,
    pub body: Expr,
    /// The outer variables that it names.
    pub captures: Vec<usize>,
    pub moves: bool,
    pub span: Span,
}

pub struct Call {
    pub path: ExprPath,
    pub callee: Callee,
    pub args: Vec<Expr>,
    pub site: Site,
}

/// Where to look for the twins of a function that is called through a path.
pub enum Callee {
    /// They are methods of the value of this expression.
    Free(TokenStream),
    /// They stand beside it, in its `impl` or trait.
    Associated,
    /// The same, where the file shows no `#[roc_device]` or derive that would make the twins.
    Unmarked,
    /// As `Associated`, but the name is also a built-in's, which serves the types that meet a bound.
    OrBuiltIn(crate::built_in::Associated, TokenStream),
    /// It is a built-in.
    BuiltIn(crate::built_in::Associated),
}

pub struct Method {
    pub receiver: Expr,
    pub name: Ident,
    pub generics: Option<syn::AngleBracketedGenericArguments>,
    pub args: Vec<Expr>,
    pub site: Site,
}

/// Text with values from the device.
pub struct Message {
    pub operands: Vec<Expr>,
    /// A closure that coerces to `fn(&[Operand]) -> String`.
    pub formatter: TokenStream,
    pub site: Site,
}

pub enum Pattern {
    Any,
    /// `by_ref` is `Some(true)` for `ref mut`.
    Bind {
        variable: usize,
        by_ref: Option<bool>,
        inner: Option<Box<Pattern>>,
        site: Site,
    },
    /// A constant or a variant without fields.
    Constant(ExprPath, Site),
    Literal(syn::Lit, Site),
    Range(syn::ExprRange, Site),
    Either(Vec<Pattern>),
    /// `&mut` if true.
    Deref(Box<Pattern>, bool, Site),
    /// `rest @ ..`, as the first of the patterns after the `..`.
    Rest(Box<Pattern>),
    Sequence(Shape, Vec<Pattern>, Option<Vec<Pattern>>),
    /// A struct or a variant, and whether it seems to be a variant.
    Struct(syn::Path, Vec<(Member, Pattern)>, bool),
    Typed(Box<Pattern>, Box<Type>),
}

/// What encloses the parts of a pattern that go by position, before and after any `..`.
pub enum Shape {
    Tuple,
    Slice,
}

impl Pattern {
    /// The patterns directly inside this one.
    pub fn parts(&self) -> Vec<&Self> {
        match self {
            Self::Bind { inner, .. } => inner.as_deref().into_iter().collect(),
            Self::Either(cases) => cases.iter().collect(),
            Self::Deref(inner, ..) | Self::Typed(inner, _) | Self::Rest(inner) => vec![inner],
            Self::Sequence(_, before, after) => {
                before.iter().chain(after.iter().flatten()).collect()
            }
            Self::Struct(_, fields, _) => fields.iter().map(|(_, inner)| inner).collect(),
            Self::Any | Self::Constant(..) | Self::Literal(..) | Self::Range(..) => Vec::new(),
        }
    }

    /// Each variable that it binds, once.
    pub fn variables(&self) -> Vec<usize> {
        let parts = match self {
            Self::Either(cases) => vec![&cases[0]],
            _ => self.parts(),
        };
        let own = if let Self::Bind { variable, .. } = self { Some(*variable) } else { None };
        parts.into_iter().flat_map(Self::variables).chain(own).collect()
    }

    /// Whether it binds a variable with `ref`.
    pub fn borrows(&self) -> bool {
        matches!(self, Self::Bind { by_ref: Some(_), .. })
            || self.parts().into_iter().any(Self::borrows)
    }

    /// Whether it binds a variable with `ref mut`.
    pub fn borrows_mutably(&self) -> bool {
        matches!(self, Self::Bind { by_ref: Some(true), .. })
            || self.parts().into_iter().any(Self::borrows_mutably)
    }

    /// The pattern without its type annotation, and that type.
    pub fn split(&self) -> (&Self, Option<&Type>) {
        match self {
            Self::Typed(inner, ty) => (inner, Some(ty)),
            _ => (self, None),
        }
    }
}

impl Expr {
    pub fn block(statements: Vec<Statement>, tail: Option<Self>) -> Self {
        let tail = tail.map(Box::new);
        Self::Block(Block { items: Vec::new(), statements, tail, is_unsafe: false })
    }

    /// Whether rustc would promote a shared borrow of this to a static one.
    pub fn is_constant(&self) -> bool {
        match self {
            Self::Literal(_) | Self::Constant(_) => true,
            Self::Array(parts, _) => parts.iter().all(Self::is_constant),
            Self::Repeat(part, ..) => part.is_constant(),
            _ => false,
        }
    }

    /// Notes that this place is written, or borrowed mutably.
    pub fn make_mutable(&mut self) {
        match self {
            Self::Index(base, _, _, indexing) => {
                indexing.is_mutable = true;
                base.make_mutable();
            }
            Self::Field(base, ..) | Self::Deref(base, _) => base.make_mutable(),
            _ => {}
        }
    }

    /// Whether evaluating this place can neither fault nor run code.
    fn is_inert(&self) -> bool {
        match self {
            Self::Local(..) => true,
            Self::Field(base, ..) | Self::Deref(base, _) => base.is_inert(),
            _ => false,
        }
    }

    /// Whether it can matter which side of `self op= value` is evaluated first.
    pub fn has_order(&self, value: &Self) -> bool {
        !self.is_inert() && !value.is_constant()
    }
}
