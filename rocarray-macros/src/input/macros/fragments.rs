//! Keeps the fragments that one macro passes to another opaque.
//!
//! Once `0` is an `$n:expr`, it no longer matches the token `0`. rustc forgets that on the way through
//! a procedural macro. So the arms *tag* each fragment with its kind, and a [`Forwarder`] has rustc
//! parse it as that kind again before the next macro sees it.

use proc_macro2::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};
use quote::{format_ident, quote};

use super::calls::is_supported;
use crate::input::{is_punct, parenthesise, regroup};

/// A tagged fragment is this name and `(kind tokens..)`.
const TAG: &str = "__roc_fragment";

fn tag(kind: &Ident, fragment: TokenStream) -> TokenStream {
    let tag = Ident::new(TAG, Span::call_site());
    quote!(#tag(#kind #fragment))
}

/// The kind and the tokens of the tagged fragment that `tokens` start with.
fn leading_tag(tokens: &[TokenTree]) -> Option<(Ident, TokenStream)> {
    let [TokenTree::Ident(name), TokenTree::Group(group), ..] = tokens else { return None };
    let mut inside = (name == TAG).then(|| group.stream().into_iter())?;
    let TokenTree::Ident(kind) = inside.next()? else { return None };
    Some(match &inside.collect::<Vec<_>>()[..] {
        [TokenTree::Group(only)] if only.delimiter() == Delimiter::None => (kind, only.stream()),
        rest => (kind, quote!(#(#rest)*)),
    })
}

/// Calls `visit` with the tokens from each position on, at any depth.
fn each_tail(tokens: TokenStream, visit: &mut impl FnMut(&[TokenTree])) {
    let tokens: Vec<_> = tokens.into_iter().collect();
    for (position, token) in tokens.iter().enumerate() {
        visit(&tokens[position..]);
        if let TokenTree::Group(group) = token {
            each_tail(group.stream(), visit);
        }
    }
}

fn has_tag(tokens: TokenStream) -> bool {
    let mut found = false;
    each_tail(tokens, &mut |tail| {
        found |= matches!(&tail[0], TokenTree::Ident(name) if name == TAG)
    });
    found
}

/// A rule's transcriber, with a tag around each variable that holds an opaque fragment.
pub fn tagged(matcher: &Group, transcriber: &Group) -> TokenStream {
    fn rewrite(tokens: TokenStream, kinds: &[(Ident, Ident)]) -> TokenStream {
        let mut output: Vec<TokenTree> = Vec::new();
        for token in tokens {
            let kind = match &token {
                TokenTree::Group(group) => {
                    output.extend(regroup(
                        group,
                        group.delimiter(),
                        rewrite(group.stream(), kinds),
                    ));
                    continue;
                }
                TokenTree::Ident(name) => kinds.iter().find(|known| known.0 == *name),
                _ => None,
            };
            match (kind, output.pop_if(|last| kind.is_some() && is_punct(last, '$'))) {
                (Some((_, kind)), Some(dollar)) => output.extend(tag(kind, quote!(#dollar #token))),
                _ => output.push(token),
            }
        }
        output.into_iter().collect()
    }
    let mut kinds = Vec::new();
    each_tail(matcher.stream(), &mut |tail| {
        if let [dollar, TokenTree::Ident(name), colon, TokenTree::Ident(kind), ..] = tail
            && is_punct(dollar, '$')
            && is_punct(colon, ':')
            && !["ident", "lifetime", "tt", "vis"].iter().any(|plain| kind == plain)
        {
            kinds.push((name.clone(), kind.clone()));
        }
    });
    rewrite(transcriber.stream(), &kinds)
}

fn text(tokens: &TokenStream) -> String {
    tokens.to_string().split_whitespace().collect()
}

/// An expansion that has tags only in the arguments of the user's macros. `arguments` are those of
/// its own call, whose fragments come back without a tag if they were matched as `tt`.
pub fn receive(expansion: TokenStream, arguments: &TokenStream) -> TokenStream {
    let mut known = Vec::new();
    each_tail(arguments.clone(), &mut |tail| {
        known.extend(leading_tag(tail).map(|(kind, fragment)| (kind, text(&fragment))));
    });
    untag(expansion, Some(&known), false)
}

/// Code without any tags.
pub fn release(code: TokenStream) -> TokenStream {
    untag(code, None, false)
}

/// Whether a group after these tokens holds the arguments of a macro that may be the user's.
fn opens_call(before: &[TokenTree]) -> bool {
    match before {
        [.., TokenTree::Ident(name), bang] if is_punct(bang, '!') => {
            let keywords = ["if", "while", "match", "in", "return", "break", "mut"];
            !keywords.iter().any(|keyword| name == keyword) && !is_supported(name)
        }
        [.., TokenTree::Group(path), bang] => {
            path.delimiter() == Delimiter::None && is_punct(bang, '!')
        }
        _ => false,
    }
}

fn untag(tokens: TokenStream, known: Option<&[(Ident, String)]>, in_call: bool) -> TokenStream {
    let (tokens, mut output): (Vec<_>, Vec<TokenTree>) = (tokens.into_iter().collect(), Vec::new());
    let mut rest = &tokens[..];
    while let [token, after @ ..] = rest {
        let forwarded = || match token {
            TokenTree::Group(group) if in_call && group.delimiter() == Delimiter::None => {
                let own = text(&group.stream());
                Some((known?.iter().find(|one| one.1 == own)?.0.clone(), group.stream()))
            }
            _ => None,
        };
        let found = leading_tag(rest);
        rest = &after[usize::from(found.is_some())..];
        let Some((kind, fragment)) = found.or_else(forwarded) else {
            let TokenTree::Group(group) = token else {
                output.push(token.clone());
                continue;
            };
            let in_call = in_call || (known.is_some() && opens_call(&output));
            output.extend(regroup(group, group.delimiter(), untag(group.stream(), known, in_call)));
            continue;
        };
        let fragment = untag(fragment, known, false);
        let first = fragment.clone().into_iter().next();
        if in_call {
            output.extend(tag(&kind, parenthesise(fragment)));
        } else if kind == "stmt" {
            // Such a fragment is a whole statement without its semicolon.
            let is_let = matches!(first, Some(TokenTree::Ident(word)) if word == "let");
            let needs_end = rest.first().map_or(is_let, |next| !is_punct(next, ';'));
            output.extend(
                fragment.into_iter().chain(needs_end.then(|| quote!(;)).into_iter().flatten()),
            );
        } else {
            // With a macro's span, lints do not ask the user to remove its braces or parentheses.
            let mut group = match &first {
                Some(TokenTree::Group(block)) if kind == "block" => block.clone(),
                _ => Group::new(Delimiter::None, fragment),
            };
            let place = first.map_or_else(Span::call_site, |first| first.span());
            group.set_span(Span::mixed_site().located_at(place));
            output.push(group.into());
        }
    }
    output.into_iter().collect()
}

/// Writes a macro that parses each tagged fragment as its kind. All other tokens are its arguments
/// too, since those that stood in its body would get its hygiene.
pub struct Forwarder {
    is_needed: bool,
    matchers: Vec<TokenStream>,
    arguments: Vec<TokenStream>,
}

impl Forwarder {
    pub fn new<'a>(mut arguments: impl Iterator<Item = &'a TokenStream>) -> Self {
        let is_needed = arguments.any(|tokens| has_tag(tokens.clone()));
        Self { is_needed, matchers: Vec::new(), arguments: Vec::new() }
    }

    /// How many macros it adds to a chain.
    pub fn steps(&self) -> usize {
        self.is_needed.into()
    }

    fn variable(&mut self, argument: TokenStream) -> Ident {
        self.arguments.push(argument);
        format_ident!("part_{}", self.arguments.len())
    }

    /// What stands for these tokens in the macro's body.
    pub fn plain(&mut self, tokens: TokenStream) -> TokenStream {
        if !self.is_needed || tokens.is_empty() {
            return tokens;
        }
        let name = self.variable(tokens);
        self.matchers.push(quote!($($#name:tt)*));
        quote!($($#name)*)
    }

    /// The same, with a fragment in the place of each tag.
    pub fn with_fragments(&mut self, tokens: TokenStream) -> TokenStream {
        let tokens: Vec<_> = tokens.into_iter().collect();
        let (mut rest, mut run, mut output) = (&tokens[..], TokenStream::new(), TokenStream::new());
        while let [token, after @ ..] = rest {
            let found = leading_tag(rest);
            rest = &after[usize::from(found.is_some())..];
            let piece = match (found, token) {
                (Some((kind, fragment)), _) => {
                    let name = self.variable(fragment);
                    self.matchers.push(quote!($#name:#kind));
                    quote!($#name)
                }
                (None, TokenTree::Group(group)) if has_tag(group.stream()) => {
                    regroup(group, group.delimiter(), self.with_fragments(group.stream()))
                }
                _ => {
                    run.extend([token.clone()]);
                    continue;
                }
            };
            output.extend([self.plain(std::mem::take(&mut run)), piece]);
        }
        output.extend(self.plain(run));
        output
    }

    /// Code that expands to `body`.
    pub fn finish(self, body: TokenStream) -> TokenStream {
        let Self { is_needed, matchers, arguments } = self;
        if !is_needed {
            return body;
        }
        quote! {
            macro_rules! call_in_device_code { (#((#matchers))*) => { #body }; }
            call_in_device_code! { #((#arguments))* }
        }
    }
}
