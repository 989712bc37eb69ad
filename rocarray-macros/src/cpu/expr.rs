//! Values and operators.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::visit_mut::VisitMut;
use syn::{BinOp, UnOp};

use super::{Rewriter, attempt, coercible};
use crate::ast::{Expr, Hint, Leaf, VariableKind};
use crate::site::Site;

/// Operators that nest this deeply become statements, or the copy would overflow rustc's parser.
const DEEP: usize = 32;

/// Whether an operator always evaluates both operands.
fn is_eager(op: BinOp) -> bool {
    !matches!(op, BinOp::And(_) | BinOp::Or(_))
}

/// Whether such operators nest at least `depth` deep from the top of `expr`.
fn has_depth(expr: &Expr, depth: usize) -> bool {
    depth == 0
        || matches!(expr, Expr::Binary(op, left, right, ..)
            if is_eager(*op) && (has_depth(left, depth - 1) || has_depth(right, depth - 1)))
}

/// What chooses between the user's `impl` of the trait `kind` and the usual way, for `__l` and `right`.
fn route(kind: &str, right: &TokenStream) -> TokenStream {
    let (assigns, kind) = (kind.ends_with("Assign"), format_ident!("{kind}"));
    let operands = quote!(__p::Operands::<{ __p::Kind::#kind as usize }, #assigns, _, _>::of);
    quote!(#operands(__p::Probe::of(&__l), __p::Probe::of(&#right)).__roc_route())
}

impl Rewriter<'_> {
    /// The native operator stays in a dead branch: rustc infers more from it than from its trait.
    fn binary(
        &self,
        op: BinOp,
        [left, right]: [TokenStream; 2],
        site: &Site,
        hint: Hint,
    ) -> TokenStream {
        let is_plain = |name: &&str| hint.is_number() && name.starts_with("Bit");
        let Some(kind) = crate::describe::operator(op).filter(|name| !is_plain(name)) else {
            return quote!((#left #op #right));
        };
        let (function, at) = (format_ident!("{}", kind.to_lowercase()), self.at(site));
        if !hint.is_open() {
            let result = attempt(quote!(__c::Usual.#function(__l, __r, #at)));
            return quote!((match (#left, #right) { (__l, __r) => if false { __l #op __r } else { #result } }));
        }
        let (route, result) =
            (route(kind, &quote!(__r)), attempt(quote!(__w.#function(__l, __r, #at))));
        quote!((match (#left, #right) { (__l, __r) => match #route {
            __w => if false { match __w.stand_ins(__l, __r) { (__l, __r) => __l #op __r } } else { #result }
        }}))
    }

    fn unary(&mut self, op: UnOp, value: &Expr, site: &Site, hint: Hint) -> TokenStream {
        let (value, at, negates) = (self.expr(value), self.at(site), matches!(op, UnOp::Neg(_)));
        let (kind, function) = if negates { ("Neg", quote!(neg)) } else { ("Not", quote!(not)) };
        let result = attempt(quote!(__w.#function(__l, #at)));
        if hint.is_number() && !negates {
            return quote!((!#value));
        }
        let (route, operand) = match hint.is_open() {
            true => (route(kind, &quote!(())), quote!(__w.stand_ins(__l, ()).0)),
            false => (quote!(__c::Usual), quote!(__l)),
        };
        quote!((match #value { __l => match #route { __w => if false { #op #operand } else { #result } } }))
    }

    fn compare(
        &mut self,
        op: BinOp,
        sides: [&Expr; 2],
        site: &Site,
        has_number: bool,
    ) -> TokenStream {
        // A slice has no value to load, and its handle compares as it does.
        let is_slice = |side: &&Expr| matches!(side, Expr::Index(_, index, ..) if matches!(**index, Expr::Range(..)));
        let by_handle = sides.iter().any(is_slice);
        let [left, right] =
            sides.map(|side| if by_handle { self.handle(side) } else { self.expr(side) });
        let (check, own) = match op {
            BinOp::Eq(_) | BinOp::Ne(_) => (quote!(equated), "own_equality"),
            _ => (quote!(ordered), "own_order"),
        };
        if has_number || by_handle {
            let left = quote_spanned!(site.span=> __c::#check(#left));
            return quote!((#left #op #right));
        }
        let (name, at) =
            (format_ident!("{}", crate::describe::operator(op).unwrap_or_default()), self.at(site));
        let arguments = quote!(__p::BinOp::#name, &__l, &__r, #at);
        let own = proc_macro2::Ident::new(own, site.span);
        let own = attempt(quote_spanned!(site.span=> __c::#own(#arguments)));
        quote!((match (#left, #right) { (__l, __r) => match #own {
            __c::Some(__v) => __v,
            __c::None => __l #op __r,
        }}))
    }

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
            Expr::Binary(op, left, right, site, hint) => {
                let sides = [self.expr(left), self.expr(right)];
                self.binary(*op, sides, site, *hint)
            }
            Expr::Compare(op, left, right, site, has_number) => {
                self.compare(*op, [left, right], site, *has_number)
            }
            Expr::Unary(op, value, site, hint) => self.unary(*op, value, site, *hint),
            Expr::Compound(op, place, value, site, hint) => {
                self.compound(*op, [place, value], site, *hint)
            }
            Expr::Assign(place, value, site) => self.assign(place, value, site),
            Expr::Deref(inner, _) if self.is_closure(inner) => self.expr(inner),
            Expr::Deref(_, site) | Expr::Field(.., site) | Expr::Index(_, _, site, _) => {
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
                (name, _) if self.variables[variable].hint.leaf == Leaf::Number => quote!(#name),
                // The copy uses some values more often than the original, which may not be `Copy`.
                (name, _) => coercible(quote!(__c::copy(&#name))),
            },
            Expr::Try(value, site) => {
                let (value, at) = (self.expr(value), self.at(site));
                quote_spanned!(site.span=> (match __c::Try::branch(#value) {
                    __c::Ok(__v) => __v,
                    __c::Err(__v) => return __c::FromResidual::from_residual(__v, #at),
                }))
            }
            Expr::Cast(value, ty) => {
                let value = self.expr(value);
                quote!((#value as #ty))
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
            Expr::Struct(path, fields, rest, borrowing) => {
                let path = borrowing.as_ref().map_or(quote!(#path), |ty| quote!(__c::Cpu::<#ty>));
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
            _ => {
                let value = self.gated(value);
                quote!((#value).__roc_constant())
            }
        }
    }

    /// Adds a `let` for each operand and result in `expr`, and gives the last one's name.
    fn flattened(&mut self, expr: &Expr, statements: &mut TokenStream) -> TokenStream {
        let value = match expr {
            Expr::Binary(op, left, right, site, hint) if is_eager(*op) => {
                let sides = [self.flattened(left, statements), self.flattened(right, statements)];
                self.binary(*op, sides, site, *hint)
            }
            _ => self.expr(expr),
        };
        let name = self.temporary();
        statements.extend(quote!(let #name = #value;));
        quote!(#name)
    }

    fn compound(
        &mut self,
        op: BinOp,
        [place, value]: [&Expr; 2],
        site: &Site,
        hint: Hint,
    ) -> TokenStream {
        let (kind, at) = (crate::describe::operator(op).unwrap_or_default(), self.at(site));
        let function = format_ident!("{}_assign", kind.to_lowercase());
        let result = attempt(quote!(__w.#function(__l, __r, __at)));
        let update = if hint.is_open() {
            let route = route(&format!("{kind}Assign"), &quote!(__r));
            let native =
                quote!(match __w.stand_ins(__c::copy(&__l), __r) { (mut __l, __r) => __l #op __r });
            quote!(match #route { __w => if false { #native } else { __l = #result } })
        } else {
            quote!(match __c::Usual { __w => if false { __l #op __r } else { __l = #result } })
        };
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
