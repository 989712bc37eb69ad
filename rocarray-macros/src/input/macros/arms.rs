//! The arms through which device code calls a `macro_rules!` macro.
//!
//! Each takes `KEY [number (arguments) ..] { path } { input } results..`, and invokes the macro at
//! `path` with `input`, those results, and `number { expansion }` for each of its own calls. If no rule
//! fits, it adds its list of calls instead.

use proc_macro2::{Group, Literal, Span, TokenStream, TokenTree};
use quote::quote;

use super::fragments::tagged;
use crate::input::{is_punct, parenthesise, without_unroll_hints};

/// A macro without these arms fails at some token of the key, which rustc then quotes.
const KEY: &str = "a macro in device code needs #[roc_device] on its macro_rules!";

pub fn key(span: Span) -> TokenStream {
    let mut literal = Literal::string(KEY);
    literal.set_span(span);
    quote!(#literal #literal #literal)
}

/// Each matcher and its transcriber, up to any that is malformed. rustc reports that one.
fn parse(rules: TokenStream) -> Vec<(Group, Group)> {
    let tokens: Vec<_> = rules.into_iter().collect();
    let rules = tokens.split(|token| is_punct(token, ';')).map_while(|rule| match rule {
        [TokenTree::Group(matcher), _, _, TokenTree::Group(transcriber)] => {
            Some((matcher.clone(), transcriber.clone()))
        }
        _ => None,
    });
    rules.collect()
}

/// The arms for these rules. Only the first rule's takes several calls: a later rule's could take
/// one that an earlier rule matches.
pub fn hidden(rules: TokenStream) -> TokenStream {
    let key = key(Span::call_site());
    let arm = |calls, results| {
        quote! {
            (#key [#calls] { $($__roc_path:tt)* } { $($__roc_input:tt)* } $($__roc_results:tt)*) => {
                $($__roc_path)*! { $($__roc_input)* $($__roc_results)* #results }
            };
        }
    };
    let mut arms = TokenStream::new();
    for (position, (matcher, transcriber)) in parse(parenthesise(rules)).into_iter().enumerate() {
        let (matcher, expansion) = (matcher.stream(), tagged(&matcher, &transcriber));
        let (call, result) =
            (quote!($__roc_number:tt (#matcher)), quote!($__roc_number { #expansion }));
        arms.extend(match position {
            0 => arm(quote!($(#call)*), quote!($(#result)*)),
            _ => arm(call, result),
        });
    }
    arms.extend(arm(quote!($($__roc_calls:tt)*), quote!([$($__roc_calls)*])));
    arms
}

/// Whether a matcher is sure to pass over the key, without an error.
fn passes_over_key(matcher: &Group) -> bool {
    match &Vec::from_iter(matcher.stream())[..] {
        [dollar, TokenTree::Ident(_), _, TokenTree::Ident(kind), rest @ ..]
            if is_punct(dollar, '$') =>
        {
            kind != "item" && kind != "vis" && !rest.first().is_some_and(|next| is_punct(next, '$'))
        }
        tokens => !tokens.first().is_some_and(|first| is_punct(first, '$')),
    }
}

/// Adds the arms to a definition, whose own still serve the host. Its first rule stays first if it can,
/// since rustc quotes that one for a call that fails at its first token.
pub fn add(definition: &mut syn::ItemMacro) {
    let rules = std::mem::take(&mut definition.mac.tokens);
    let (arms, own) = (hidden(rules.clone()), without_unroll_hints(parenthesise(rules)));
    let leads = parse(own.clone()).first().is_some_and(|(matcher, _)| passes_over_key(matcher));
    let mut own = own.into_iter();
    if leads {
        let first = own.by_ref().take_while(|token| !is_punct(token, ';'));
        definition.mac.tokens = quote!(#(#first)*;);
    }
    definition.mac.tokens.extend(arms.into_iter().chain(own));
}
