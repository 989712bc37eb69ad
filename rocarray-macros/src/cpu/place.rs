//! Places. Each becomes a `&Mem<_>`, so that no Rust reference to an array's memory ever exists.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Expr, UnOp};

use super::{Kind, Rewriter, attempt, coercible, site};
use crate::syntax::is_literal;

/// What may happen to a place through its handle.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
}

/// The expression inside any parentheses.
pub fn bare(expr: &Expr) -> &Expr {
    match expr {
        Expr::Paren(inner) => bare(&inner.expr),
        Expr::Group(inner) => bare(&inner.expr),
        _ => expr,
    }
}

/// The handle of a field, given that of its struct or tuple.
pub fn project(base: &TokenStream, member: &impl ToTokens) -> TokenStream {
    quote!((match #base { __b => __c::Mem::project(__b, &raw const (*__c::Mem::as_ptr(__b)).#member) }))
}

impl Rewriter<'_> {
    /// Whether rustc would promote a shared borrow of `expr` to a static one.
    pub(super) fn is_constant(&self, expr: &Expr) -> bool {
        match bare(expr) {
            Expr::Path(_) => self.variable(expr).is_none(),
            Expr::Array(array) => array.elems.iter().all(|part| self.is_constant(part)),
            Expr::Repeat(repeat) => self.is_constant(&repeat.expr),
            other => is_literal(other),
        }
    }

    /// The handle of a place, or of a temporary that holds the value.
    pub(super) fn handle(&mut self, expr: &Expr, access: Access) -> syn::Result<TokenStream> {
        Ok(match (bare(expr), self.use_variable(expr)) {
            (_, Some((name, Kind::Cell))) => quote!(#name),
            // The variable is not `mut`, so the unmodified body proves that nothing writes it.
            (_, Some((name, _))) => coercible(quote!(__c::Mem::from_ref(&#name))),
            (Expr::Unary(unary), _) if matches!(unary.op, UnOp::Deref(_)) => {
                self.expr(&unary.expr)?
            }
            (Expr::Field(field), _) => {
                coercible(project(&self.base(&field.base, access)?, &field.member))
            }
            (Expr::Index(index), _) => {
                let (base, at) = self.element(index, access)?;
                let site = site(index);
                attempt(quote!(__c::index(#base, #at, __cx.at(#site))))
            }
            _ if access == Access::Read && self.is_constant(expr) => {
                coercible(quote!(__c::Mem::from_ref(&#expr)))
            }
            _ => {
                let value = self.expr(expr)?;
                quote!((&__c::Mem::new(#value)))
            }
        })
    }

    /// The handle of what `expr` leads to through any references, as for `expr.field`.
    pub(super) fn base(&mut self, expr: &Expr, access: Access) -> syn::Result<TokenStream> {
        let start = match self.use_variable(expr) {
            Some((name, _)) => quote!(#name),
            None if access == Access::Read && self.is_constant(expr) => quote!((#expr)),
            None => self.handle(expr, access)?,
        };
        Ok(quote!(#start.__roc_base()))
    }

    /// The base and the index of an indexing expression.
    fn element(
        &mut self,
        index: &syn::ExprIndex,
        access: Access,
    ) -> syn::Result<(TokenStream, TokenStream)> {
        match self.own_element(index)? {
            Some(parts) => Ok(parts),
            None => Ok((self.base(&index.expr, access)?, self.expr(&index.index)?)),
        }
    }

    /// The value in a field, an element or a referent.
    pub(super) fn load(&mut self, expr: &Expr) -> syn::Result<TokenStream> {
        match expr {
            Expr::Field(field)
                if is_id(&field.base) || self.kind_of(&field.base) == Kind::GlobalId =>
            {
                let (id, member) = (self.expr(&field.base)?, &field.member);
                Ok(quote!(#id.#member))
            }
            Expr::Index(index) => {
                let (base, at) = self.element(index, Access::Read)?;
                let site = site(index);
                Ok(attempt(quote!(__c::read(#base, #at, __cx.at(#site)))))
            }
            _ => {
                let (handle, site) = (self.handle(expr, Access::Read)?, site(expr));
                Ok(coercible(quote!(__c::load(#handle, __cx.at(#site)))))
            }
        }
    }

    /// Evaluates `value`, then assigns it to `place`, which may be a tuple or array of places.
    pub(super) fn assign(&mut self, place: &Expr, value: TokenStream) -> syn::Result<TokenStream> {
        let (parts, is_tuple) = match (bare(place), self.use_variable(place)) {
            (_, Some((name, Kind::Cell))) => return Ok(quote!(__c::Mem::put(#name, #value))),
            (_, Some((name, _))) => return Ok(quote!((#name = #value))),
            (Expr::Infer(_), _) => return Ok(quote!({ let _ = #value; })),
            (Expr::Tuple(tuple), _) => (&tuple.elems, true),
            (Expr::Array(array), _) => (&array.elems, false),
            _ => {
                let (name, site) = (self.temporary(), site(place));
                let handle = self.handle(place, Access::Write)?;
                return Ok(quote!((match #value {
                    #name => __c::store(#handle, #name, __cx.at(#site)),
                })));
            }
        };
        let names: Vec<_> = parts.iter().map(|_| self.temporary()).collect();
        let steps = parts.iter().zip(&names).map(|(part, name)| self.assign(part, quote!(#name)));
        let steps = steps.collect::<syn::Result<Vec<_>>>()?;
        let pattern = if is_tuple { quote!((#(#names,)*)) } else { quote!([#(#names),*]) };
        Ok(quote!((match #value { #pattern => { #(#steps;)* } })))
    }
}

/// Whether this is a call such as `global_id()`, whose fields need no handle.
fn is_id(expr: &Expr) -> bool {
    const IDS: &[&str] =
        &["global_id", "global_size", "local_id", "group_id", "group_size", "group_count"];
    let Expr::Call(call) = bare(expr) else { return false };
    matches!(&*call.func, Expr::Path(path) if IDS.iter().any(|id| path.path.is_ident(id)))
}
