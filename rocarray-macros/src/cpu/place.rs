//! Places. Each becomes a handle, so that no Rust reference to an array's memory ever exists.
//!
//! A handle's type says whether its memory may be written. Only the cells of `mut` variables and of
//! temporaries start out writable here.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};

use super::{Rewriter, attempt, coercible};
use crate::ast::{Expr, Indexing, VariableKind};
use crate::site::Site;

/// The handle of a field, given that of its struct or tuple.
pub fn project(base: &TokenStream, member: &impl ToTokens) -> TokenStream {
    quote!((match #base { __b => __c::Mem::project(__b, &raw const (*__c::Mem::as_ptr(__b)).#member) }))
}

/// A constant expression as Rust has it.
fn native(constant: &Expr) -> TokenStream {
    match constant {
        Expr::Array(parts, _) => {
            let parts = parts.iter().map(native);
            quote!([#(#parts),*])
        }
        Expr::Repeat(part, len, _) => {
            let part = native(part);
            quote!([#part; #len])
        }
        Expr::Literal(value) | Expr::Constant(value) => quote!((#value)),
        _ => unreachable!("`is_constant` holds for no other kind"),
    }
}

fn is_place(expr: &Expr) -> bool {
    matches!(expr, Expr::Local(..) | Expr::Deref(..) | Expr::Field(..) | Expr::Index(..))
}

impl Rewriter<'_> {
    /// The handle of a place, or of a temporary that holds the value.
    pub(super) fn handle(&mut self, expr: &Expr) -> TokenStream {
        match expr {
            &Expr::Local(variable, span) => match self.use_variable(variable, span) {
                (name, VariableKind::Mutable) => quote!(#name),
                (name, _) => coercible(quote!(__c::Mem::from_ref(&#name))),
            },
            Expr::Deref(reference, _) => self.expr(reference),
            Expr::Field(base, member, _) => coercible(project(&self.base(base), member)),
            Expr::Index(base, index, site, Indexing { is_mutable, .. }) => {
                let ((base, index), at) = (self.element(base, index, site), self.at(site));
                attempt(quote!(__c::select::<_, _, _, #is_mutable>(#base, #index, #at)))
            }
            _ => {
                let value = self.expr(expr);
                quote!((&__c::Mem::new(#value)))
            }
        }
    }

    /// `&target` or `&mut target`.
    pub(super) fn borrow(
        &mut self,
        target: &Expr,
        mutable: bool,
        span: proc_macro2::Span,
    ) -> TokenStream {
        if is_place(target) {
            let handle = self.handle(target);
            let access = if mutable { quote!(writable) } else { quote!(read_only) };
            return coercible(quote_spanned!(span=> __c::Mem::#access(#handle)));
        }
        if target.is_constant() && !mutable {
            let value = native(target);
            return coercible(quote!(__c::Mem::from_ref(&#value)));
        }
        // With no call around it, this temporary lives as long as the original's.
        let value = self.expr(target);
        if mutable { quote!((&__c::Mem::new(#value))) } else { quote!((&__c::Mem::fixed(#value))) }
    }

    /// The handle of what `expr` leads to through any references, as for `expr.field`.
    pub(super) fn base(&mut self, expr: &Expr) -> TokenStream {
        let start = match *expr {
            Expr::Local(variable, span) => self.use_variable(variable, span).0.into_token_stream(),
            _ if expr.is_constant() => native(expr),
            _ => self.handle(expr),
        };
        quote!(#start.__roc_base())
    }

    /// The base and the index of an indexing expression.
    fn element(&mut self, base: &Expr, index: &Expr, site: &Site) -> (TokenStream, TokenStream) {
        self.own_element(base, index, site).unwrap_or_else(|| (self.base(base), self.expr(index)))
    }

    /// The value in a field, an element or a referent.
    pub(super) fn load(&mut self, expr: &Expr, site: &Site) -> TokenStream {
        let at = self.at(site);
        if let Expr::Index(base, index, ..) = expr {
            let (base, index) = self.element(base, index, site);
            return attempt(quote!(__c::read(#base, #index, #at)));
        }
        let handle = self.handle(expr);
        coercible(quote!(__c::load(#handle, #at)))
    }

    /// Evaluates `value`, then assigns it to `place`.
    pub(super) fn assign(&mut self, place: &Expr, value: &Expr, site: &Site) -> TokenStream {
        let value = self.expr(value);
        if let &Expr::Local(variable, span) = place {
            return match self.use_variable(variable, span) {
                (name, VariableKind::Mutable) => quote!(__c::Mem::put(#name, #value)),
                (name, _) => quote!((#name = #value)),
            };
        }
        let (name, handle, at) = (self.temporary(), self.handle(place), self.at(site));
        quote!((match #value { #name => __c::store(#handle, #name, #at) }))
    }
}
