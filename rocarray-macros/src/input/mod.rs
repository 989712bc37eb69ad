//! Prepares a macro's input for the desugaring.

pub mod cfg;
pub mod file;
mod groups;
mod unroll;

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};

pub use groups::{Ungroup, parenthesise, prepare_groups};
pub use unroll::{unroll_hint, without_unroll_hints};

fn is_punct(token: &TokenTree, wanted: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == wanted)
}

/// A new group in the place of `group`.
fn regroup(group: &Group, delimiter: Delimiter, inside: TokenStream) -> TokenStream {
    let mut new = Group::new(delimiter, inside);
    new.set_span(group.span());
    TokenTree::from(new).into()
}
