//! `#[unroll]` and `#[unroll(n)]` on a `for` loop.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use syn::{Attribute, LitInt, Meta};

use super::{is_punct, regroup};

/// How many iterations to unroll, or 0 for all; `None` leaves it to the compiler.
pub fn unroll_hint(attributes: &[Attribute]) -> syn::Result<Option<u32>> {
    let Some(hint) = attributes.iter().find(|attribute| attribute.path().is_ident("unroll")) else {
        return Ok(None);
    };
    if let Meta::Path(_) = hint.meta {
        return Ok(Some(0));
    }
    match hint.parse_args::<LitInt>().and_then(|count| count.base10_parse()) {
        Ok(count @ 1..=1024) => Ok(Some(count)),
        _ => Err(syn::Error::new_spanned(
            hint,
            "write `#[unroll]`, or `#[unroll(n)]` with n from 1 to 1024",
        )),
    }
}

/// Removes the hints from an expansion: rustc knows no such attribute.
pub fn without_unroll_hints(tokens: TokenStream) -> TokenStream {
    let mut kept: Vec<TokenTree> = Vec::new();
    let mut tokens = tokens.into_iter().peekable();
    while let Some(token) = tokens.next() {
        let TokenTree::Group(group) = &token else {
            kept.push(token);
            continue;
        };
        let is_hint = group.delimiter() == Delimiter::Bracket
            && kept.last().is_some_and(|last| is_punct(last, '#'))
            && matches!(group.stream().into_iter().next(), Some(TokenTree::Ident(name)) if name == "unroll");
        // Elsewhere it stays, for rustc to refuse. A loop's label starts with a quote.
        let on_loop = |next: &TokenTree| matches!(&*next.to_string(), "for" | "'");
        if is_hint && tokens.peek().is_some_and(on_loop) {
            kept.pop();
        } else {
            kept.extend(regroup(group, group.delimiter(), without_unroll_hints(group.stream())));
        }
    }
    kept.into_iter().collect()
}
