//! Values and operators.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::visit_mut::VisitMut;
use syn::{BinOp, Expr, Ident, UnOp};

use super::place::{Access, bare};
use super::types::Mapper;
use super::{Kind, Rewriter, attempt, coercible, refuse, site};
use crate::syntax::is_literal;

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

fn assigns(op: BinOp) -> bool {
    use BinOp::*;
    let arithmetic =
        matches!(op, AddAssign(_) | SubAssign(_) | MulAssign(_) | DivAssign(_) | RemAssign(_));
    let bitwise = matches!(op, BitAndAssign(_) | BitOrAssign(_) | BitXorAssign(_));
    arithmetic || bitwise || matches!(op, ShlAssign(_) | ShrAssign(_))
}

/// Whether evaluating a place can neither fault nor run code.
fn is_inert(place: &Expr) -> bool {
    match bare(place) {
        Expr::Path(_) => true,
        Expr::Field(field) => is_inert(&field.base),
        Expr::Unary(unary) => is_inert(&unary.expr),
        _ => false,
    }
}

impl Rewriter<'_> {
    pub(super) fn exprs<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e Expr>,
    ) -> syn::Result<Vec<TokenStream>> {
        exprs.into_iter().map(|expr| self.expr(expr)).collect()
    }

    fn optional(&mut self, expr: &Option<Box<Expr>>) -> syn::Result<Option<TokenStream>> {
        expr.as_deref().map(|expr| self.expr(expr)).transpose()
    }

    /// The value of an expression, in a form that binds as tightly as a name.
    pub(super) fn expr(&mut self, expr: &Expr) -> syn::Result<TokenStream> {
        Ok(match expr {
            _ if is_literal(expr) => quote!((#expr)),
            Expr::Const(_) => quote!((#expr).__roc_constant()),
            Expr::Path(path) => self.path(expr, path),
            Expr::Paren(inner) => self.expr(&inner.expr)?,
            Expr::Group(inner) => self.expr(&inner.expr)?,
            Expr::Cast(cast) => {
                let (value, ty) = (self.expr(&cast.expr)?, &cast.ty);
                quote!((#value as #ty))
            }
            Expr::Unary(unary) => match unary.op {
                UnOp::Deref(_) => self.load(expr)?,
                UnOp::Neg(_) => {
                    let (value, site) = (self.expr(&unary.expr)?, site(unary));
                    let negated = attempt(quote!(__c::neg(__l, __cx.at(#site))));
                    quote!((match #value { __l => if false { -__l } else { #negated } }))
                }
                op => {
                    let value = self.expr(&unary.expr)?;
                    quote!((#op #value))
                }
            },
            Expr::Binary(binary) if assigns(binary.op) => self.compound(binary)?,
            Expr::Binary(binary) => self.binary(binary)?,
            Expr::Assign(assign) => {
                let value = self.expr(&assign.right)?;
                self.assign(&assign.left, value)?
            }
            Expr::Reference(borrow) if self.is_closure(&borrow.expr) => {
                let closure = self.expr(&borrow.expr)?;
                quote!((&#closure))
            }
            Expr::Reference(borrow) => {
                let access = if borrow.mutability.is_some() { Access::Write } else { Access::Read };
                self.handle(&borrow.expr, access)?
            }
            Expr::Field(_) | Expr::Index(_) => self.load(expr)?,
            Expr::Range(range) => {
                let (start, end) = (self.optional(&range.start)?, self.optional(&range.end)?);
                let limits = range.limits;
                quote!((#start #limits #end))
            }
            Expr::Tuple(tuple) => {
                let parts = self.exprs(&tuple.elems)?;
                quote!((#(#parts,)*))
            }
            Expr::Array(array) => {
                let parts = self.exprs(&array.elems)?;
                quote!([#(#parts),*])
            }
            Expr::Repeat(repeat) => {
                let (value, len) = (self.expr(&repeat.expr)?, &repeat.len);
                quote!([#value; #len])
            }
            Expr::Struct(record) => {
                let values = self.exprs(record.fields.iter().map(|field| &field.expr))?;
                let members = record.fields.iter().map(|field| &field.member);
                let rest = self.optional(&record.rest)?.map(|rest| quote!(..#rest));
                let path = &record.path;
                quote!((#path { #(#members: #values,)* #rest }))
            }
            Expr::Try(attempt) => {
                let value = self.expr(&attempt.expr)?;
                quote!((match #value { __c::Some(__v) => __v, _ => return __c::Ok(__c::None) }))
            }
            Expr::Block(block) => {
                let (label, block) = (&block.label, self.block(&block.block)?);
                quote!((#label #block))
            }
            Expr::Unsafe(block) => {
                let block = self.block(&block.block)?;
                quote!((#block))
            }
            Expr::If(branch) => self.branch(branch)?,
            Expr::Match(arms) => self.match_arms(arms)?,
            Expr::Loop(body) => self.endless_loop(body)?,
            Expr::While(body) => self.while_loop(body)?,
            Expr::ForLoop(body) => self.for_loop(body)?,
            Expr::Break(jump) => {
                let (label, value) = (&jump.label, self.optional(&jump.expr)?);
                quote!((break #label #value))
            }
            Expr::Continue(jump) => quote!((#jump)),
            Expr::Return(jump) => {
                let value = self.optional(&jump.expr)?.unwrap_or_else(|| quote!(()));
                quote!((return __c::Ok(#value)))
            }
            Expr::Closure(closure) => self.closure(closure)?,
            Expr::Call(call) => self.call(call)?,
            Expr::MethodCall(call) => self.method_call(call)?,
            Expr::Macro(call) => self.macro_call(&call.mac)?,
            _ => return refuse(expr),
        })
    }

    fn path(&mut self, expr: &Expr, path: &syn::ExprPath) -> TokenStream {
        match self.use_variable(expr) {
            Some((name, Kind::Cell)) => coercible(quote!(__c::Mem::get(#name))),
            // A closure that owns cells is not `Copy`, though its original may be.
            Some((name, Kind::Closure)) => quote!((&#name)),
            Some((name, _)) => quote!(#name),
            None if path.path.segments.last().is_some_and(|last| last.ident == "None") => {
                let mut path = path.clone();
                Mapper(&[]).visit_path_mut(&mut path.path);
                quote!((#path))
            }
            None => quote!((#path).__roc_constant()),
        }
    }

    /// The native operator stays in a dead branch: rustc infers more from it than from its trait.
    fn binary(&mut self, binary: &syn::ExprBinary) -> syn::Result<TokenStream> {
        let (left, op, right) = (self.expr(&binary.left)?, binary.op, self.expr(&binary.right)?);
        let Some(function) = stand_in(op) else { return Ok(quote!((#left #op #right))) };
        let site = site(binary);
        let result = attempt(quote!(__c::#function(__l, __r, __cx.at(#site))));
        Ok(
            quote!((match (#left, #right) { (__l, __r) => if false { __l #op __r } else { #result } })),
        )
    }

    fn compound(&mut self, binary: &syn::ExprBinary) -> syn::Result<TokenStream> {
        let (op, site) = (binary.op, site(binary));
        let mut update = quote!(__l #op __r);
        if let Some(function) = stand_in(op) {
            let result = attempt(quote!(__c::#function(__l, __r, __at)));
            update = quote!(if false { #update } else { __l = #result });
        }
        let update = quote! {
            let __at = __cx.at(#site);
            let mut __l = __c::load(__place, __at);
            #update;
            __c::store(__place, __l, __at);
        };
        let name = self.temporary();
        if is_inert(&binary.left) || self.is_constant(&binary.right) {
            let (value, place) =
                (self.expr(&binary.right)?, self.handle(&binary.left, Access::Write)?);
            return Ok(quote!((match (#value, #place) { (__r, __place) => { #update } })));
        }
        // Rust evaluates a primitive place after the value, and any other before it. The order's
        // type says which this is, and is inferred from a later line.
        let early = self.handle(&binary.left, Access::Write)?;
        let (value, late) = (self.expr(&binary.right)?, self.handle(&binary.left, Access::Write)?);
        let (order, private) = (self.temporary(), crate::syntax::private());
        Ok(quote!((match __c::Order::NEW {
            #order => match (if __c::Order::place_first(&#order) { __c::Some(#early) } else { __c::None }, #value) {
                #name => match (#name.1, match #name.0 { __c::Some(__v) => __v, _ => #late }) {
                    (__r, __place) => {
                        use #private::{GenericOrder as _, PrimitiveOrder as _};
                        if false {
                            __c::Order::see(&#order, (&#private::Order::of(&__c::Mem::get(__place))).primitive());
                        }
                        #update
                    }
                },
            },
        })))
    }
}
