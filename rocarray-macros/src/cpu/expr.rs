//! Values and operators.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::visit_mut::VisitMut;
use syn::{BinOp, Ident, UnOp};

use super::{Rewriter, at, attempt, coercible};
use crate::ast::{Expr, VariableKind};
use crate::site::Site;

/// For an operator that can overflow or fault, the function that stands in for it.
fn stand_in(op: BinOp) -> Option<Ident> {
    macro_rules! table {
        ($($plain:ident $assign:ident $name:literal,)*) => {
            match op {
                $(BinOp::$plain(_) => Some(format_ident!($name)),
                BinOp::$assign(_) => Some(format_ident!("{}_assign", $name)),)*
                _ => None,
            }
        };
    }
    table!(
        Add AddAssign "add", Sub SubAssign "sub", Mul MulAssign "mul", Div DivAssign "div",
        Rem RemAssign "rem", Shl ShlAssign "shl", Shr ShrAssign "shr",
    )
}

/// Operators that nest this deeply become statements, or the copy would overflow rustc's parser.
const DEEP: usize = 32;

/// Whether an operator always evaluates both operands.
fn is_eager(op: BinOp) -> bool {
    !matches!(op, BinOp::And(_) | BinOp::Or(_))
}

/// Whether such operators nest at least `depth` deep from the top of `expr`.
fn has_depth(expr: &Expr, depth: usize) -> bool {
    depth == 0
        || matches!(expr, Expr::Binary(op, left, right, _)
            if is_eager(*op) && (has_depth(left, depth - 1) || has_depth(right, depth - 1)))
}

/// The native operator stays in a dead branch: rustc infers more from it than from its trait.
fn binary(op: BinOp, left: TokenStream, right: TokenStream, site: &Site) -> TokenStream {
    let left = match op {
        BinOp::Eq(_) | BinOp::Ne(_) => quote_spanned!(site.span=> __c::equated(#left)),
        BinOp::Lt(_) | BinOp::Le(_) | BinOp::Gt(_) | BinOp::Ge(_) => {
            quote_spanned!(site.span=> __c::ordered(#left))
        }
        _ => left,
    };
    let Some(function) = stand_in(op) else { return quote!((#left #op #right)) };
    let at = at(site);
    let result = attempt(quote!(__c::#function(__l, __r, #at)));
    quote!((match (#left, #right) { (__l, __r) => if false { __l #op __r } else { #result } }))
}

impl Rewriter<'_> {
    pub(super) fn exprs<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e Expr>,
    ) -> Vec<TokenStream> {
        exprs.into_iter().map(|expr| self.expr(expr)).collect()
    }

    pub(super) fn optional(&mut self, expr: Option<&Expr>) -> Option<TokenStream> {
        expr.map(|expr| self.expr(expr))
    }

    /// The value of an expression, in a form that binds as tightly as a name.
    // Each arm is one call, which keeps this frame small: it recurs as deeply as the code nests.
    pub(super) fn expr(&mut self, expr: &Expr) -> TokenStream {
        match expr {
            Expr::Binary(..) if has_depth(expr, DEEP) => {
                let mut statements = TokenStream::new();
                let value = self.flattened(expr, &mut statements);
                quote!(({ #statements #value }))
            }
            Expr::Binary(op, left, right, site) => {
                binary(*op, self.expr(left), self.expr(right), site)
            }
            Expr::Compound(op, place, value, site) => self.compound(*op, place, value, site),
            Expr::Assign(place, value, site) => self.assign(place, value, site),
            Expr::Deref(inner, _) if self.is_closure(inner) => self.expr(inner),
            Expr::Deref(_, site) | Expr::Field(.., site) | Expr::Index(.., site) => {
                self.load(expr, site)
            }
            Expr::Block(block) => self.block(block),
            Expr::If(test, then, otherwise, _) => self.branch(test, then, otherwise.as_deref()),
            Expr::Match(value, arms, _) => self.match_arms(value, arms),
            Expr::Loop(label, body) => self.endless_loop(label, body),
            Expr::For(each) => self.for_loop(each),
            Expr::Closure(closure) => self.closure(closure),
            Expr::Apply(closure, args) => self.apply(closure, args),
            Expr::Call(call) => self.call(call),
            Expr::Method(call) => self.method(call),
            Expr::Panic(message) => self.report(quote!(return __c::fail), message),
            Expr::Print(message) => self.report(quote!(__c::print), message),
            _ => self.simple(expr),
        }
    }

    fn simple(&mut self, expr: &Expr) -> TokenStream {
        match expr {
            Expr::Literal(value) => quote!((#value)),
            Expr::Text(text) => quote!(#text),
            Expr::Constant(value) => self.constant(value),
            &Expr::Local(variable, span) => match self.use_variable(variable, span) {
                (name, VariableKind::Mutable) => coercible(quote!(__c::Mem::get(#name))),
                // A closure that owns cells is not `Copy`, though its original may be.
                (name, VariableKind::Closure) => quote!(__c::copy(&#name)),
                (name, _) => quote!(#name),
            },
            Expr::Cast(value, ty) => {
                let value = self.expr(value);
                quote!((#value as #ty))
            }
            Expr::Unary(UnOp::Neg(_), value, site) => {
                let (value, at) = (self.expr(value), at(site));
                let negated = attempt(quote!(__c::neg(__l, #at)));
                quote!((match #value { __l => if false { -__l } else { #negated } }))
            }
            Expr::Unary(op, value, _) => {
                let value = self.expr(value);
                quote!((#op #value))
            }
            Expr::Borrow(closure, ..) if self.is_closure(closure) => {
                let closure = self.callable(closure);
                quote!((&#closure))
            }
            &Expr::Borrow(ref target, mutable, span) => self.borrow(target, mutable, span),
            Expr::Range(start, limits, end) => {
                let [start, end] = [start, end].map(|bound| self.optional(bound.as_deref()));
                quote!((#start #limits #end))
            }
            Expr::Iterate(source, span) => {
                let source = self.expr(source);
                quote_spanned!(*span=> __c::iterate(#source))
            }
            Expr::Tuple(parts) => {
                let parts = self.exprs(parts);
                quote!((#(#parts,)*))
            }
            Expr::Array(parts, _) => {
                let parts = self.exprs(parts);
                quote!([#(#parts),*])
            }
            Expr::Repeat(value, len, _) => {
                let value = self.expr(value);
                quote!([#value; #len])
            }
            Expr::Struct(path, fields, rest) => {
                let values = self.exprs(fields.iter().map(|(_, value)| value));
                let members = fields.iter().map(|(member, _)| member);
                let rest = self.optional(rest.as_deref()).map(|rest| quote!(..#rest));
                quote!((#path { #(#members: #values,)* #rest }))
            }
            Expr::Construct(path, args) => {
                let (path, args) = (self.mapper().path(&path.path), self.exprs(args));
                quote!((#path(#(#args),*)))
            }
            Expr::Labelled(label, body) => {
                let (label, body) = (label.lifetime(), self.expr(body));
                quote!((#label: { #body }))
            }
            Expr::Break(label, value) => {
                let (label, value) = (label.lifetime(), self.optional(value.as_deref()));
                quote!((break #label #value))
            }
            Expr::Return(value) => {
                let value = self.optional(value.as_deref()).unwrap_or_else(|| quote!(()));
                quote!((return __c::Ok(#value)))
            }
            _ => unreachable!("`expr` and `condition` take the other kinds"),
        }
    }

    /// A constant, with a handle in place of a reference. A `None` may stand for an absent handle
    /// already, and has no type yet to convert.
    fn constant(&mut self, value: &syn::Expr) -> TokenStream {
        match value {
            syn::Expr::Path(path)
                if path.path.segments.last().is_some_and(|s| s.ident == "None") =>
            {
                let mut path = path.clone();
                self.mapper().visit_expr_path_mut(&mut path);
                quote!((#path))
            }
            _ => quote!((#value).__roc_constant()),
        }
    }

    /// Adds a `let` for each operand and result in `expr`, and gives the last one's name.
    fn flattened(&mut self, expr: &Expr, statements: &mut TokenStream) -> TokenStream {
        let value = match expr {
            Expr::Binary(op, left, right, site) if is_eager(*op) => binary(
                *op,
                self.flattened(left, statements),
                self.flattened(right, statements),
                site,
            ),
            _ => self.expr(expr),
        };
        let name = self.temporary();
        statements.extend(quote!(let #name = #value;));
        quote!(#name)
    }

    fn compound(&mut self, op: BinOp, place: &Expr, value: &Expr, site: &Site) -> TokenStream {
        let (mut update, at) = (quote!(__l #op __r), at(site));
        if let Some(function) = stand_in(op) {
            let result = attempt(quote!(__c::#function(__l, __r, __at)));
            update = quote!(if false { #update } else { __l = #result });
        }
        let update = quote! {
            let __at = #at;
            let mut __l = __c::load(__place, __at);
            #update;
            __c::store(__place, __l, __at);
        };
        if !place.has_order(value) {
            let (value, place) = (self.expr(value), self.handle(place));
            return quote!((match (#value, #place) { (__r, __place) => { #update } }));
        }
        // Rust evaluates a primitive place after the value, and any other before it. The order's
        // type says which this is, and is inferred from a later line.
        let (early, value, late) = (self.handle(place), self.expr(value), self.handle(place));
        let (order, name) = (self.temporary(), self.temporary());
        quote!((match __c::Order::NEW {
            #order => match (if __c::Order::place_first(&#order) { __c::Some(#early) } else { __c::None }, #value) {
                #name => match (#name.1, match #name.0 { __c::Some(__v) => __v, _ => #late }) {
                    (__r, __place) => {
                        if false {
                            let __type = __p::Probe::of(&__c::Mem::get(__place));
                            __c::Order::see(&#order, (&__p::Order::of(__type)).primitive());
                        }
                        #update
                    }
                },
            },
        }))
    }
}
