//! Prepares a macro's input for the desugaring.

pub mod cfg;
pub mod file;
mod groups;
pub mod macros;
pub mod module;
mod unroll;

use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use quote::ToTokens;
use syn::Ident;
use syn::ext::IdentExt;
use syn::parse::Parse;
use syn::visit_mut::VisitMut;

pub use groups::{Ungroup, parenthesise, prepare_groups};
pub use unroll::{unroll_hint, without_unroll_hints};

/// What a macro takes as device code.
pub trait Code: Parse + ToTokens {
    fn accept(&mut self, visitor: &mut dyn VisitMut);

    /// Parses a macro's input.
    fn read(input: TokenStream) -> syn::Result<Self> {
        let mut code: Self = syn::parse2(prepare_groups(input))?;
        code.accept(&mut Ungroup);
        Ok(code)
    }
}

impl Code for syn::Item {
    fn accept(&mut self, visitor: &mut dyn VisitMut) {
        visitor.visit_item_mut(self);
    }
}

impl Code for syn::ItemFn {
    fn accept(&mut self, visitor: &mut dyn VisitMut) {
        visitor.visit_item_fn_mut(self);
    }
}

impl Code for syn::ExprClosure {
    fn accept(&mut self, visitor: &mut dyn VisitMut) {
        visitor.visit_expr_closure_mut(self);
    }
}

/// The best available hint of which expansion a name comes from.
pub fn expansion(span: Span) -> String {
    format!("{span:?}").split(' ').next().unwrap_or_default().to_owned()
}

/// Whether two names seem to have one spelling and to come from one expansion.
pub fn is_same_name(a: &Ident, b: &Ident) -> bool {
    a.unraw() == b.unraw() && expansion(a.span()) == expansion(b.span())
}

fn is_punct(token: &TokenTree, wanted: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == wanted)
}

/// A new group in the place of `group`.
fn regroup(group: &Group, delimiter: Delimiter, inside: TokenStream) -> TokenStream {
    let mut new = Group::new(delimiter, inside);
    new.set_span(group.span());
    TokenTree::from(new).into()
}
