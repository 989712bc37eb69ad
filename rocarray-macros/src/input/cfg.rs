//! Applies `#[cfg]` and `#[cfg_attr]` inside a macro's input, where rustc leaves them in place.
//!
//! A macro cannot evaluate a predicate. So it expands to two invocations of itself under opposite
//! conditions, one with the predicate settled as true and one as false, until none is left. A
//! false `#[cfg]` becomes `#[cfg(any())]`, and [`Strip`] then removes the syntax that carries it.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};

use super::{Code, is_punct, regroup};

const NEVER: &str = "any()";

/// The predicate of a `cfg` or `cfg_attr` in these brackets, and the attributes of the latter.
fn condition(brackets: &Group) -> Option<(TokenStream, Option<Vec<TokenStream>>)> {
    // `#[$attribute]` in `macro_rules!` has an invisible group inside its brackets.
    let tokens: Vec<_> = brackets.stream().into_iter().collect();
    let (name, list) = match &tokens[..] {
        [TokenTree::Group(inner)] if inner.delimiter() == Delimiter::None => {
            return condition(inner);
        }
        [TokenTree::Ident(name), TokenTree::Group(list)] => (name, list),
        _ => return None,
    };
    let list: Vec<_> = list.stream().into_iter().collect();
    let parts = list.split(|token| is_punct(token, ','));
    let mut parts = parts.filter(|part| !part.is_empty()).map(|part| quote!(#(#part)*));
    let predicate = parts.next()?;
    (name == "cfg" || name == "cfg_attr")
        .then(|| (predicate, (name == "cfg_attr").then(|| parts.collect())))
}

/// How many tokens at the end of `before` open an attribute: 1 for `#`, 2 for `#!`, or none.
fn opening(before: &[TokenTree]) -> Option<usize> {
    match before {
        [.., hash] if is_punct(hash, '#') => Some(1),
        [.., hash, bang] if is_punct(hash, '#') && is_punct(bang, '!') => Some(2),
        _ => None,
    }
}

/// The first attribute at any depth whose predicate is `wanted`, given whether it is settled.
fn find(tokens: TokenStream, settled: bool) -> Option<TokenStream> {
    let tokens: Vec<_> = tokens.into_iter().collect();
    tokens.iter().enumerate().find_map(|(position, token)| {
        let TokenTree::Group(group) = token else { return None };
        match opening(&tokens[..position]).and_then(|_| condition(group)) {
            Some((predicate, attributes)) => {
                let is_settled = attributes.is_none() && predicate.to_string() == NEVER;
                (is_settled == settled).then_some(predicate)
            }
            None => find(group.stream(), settled),
        }
    })
}

/// Replaces each attribute that has this predicate by what it stands for.
fn settle(tokens: TokenStream, predicate: &str, holds: bool) -> TokenStream {
    let mut kept: Vec<TokenTree> = Vec::new();
    for token in tokens {
        let TokenTree::Group(group) = &token else {
            kept.push(token);
            continue;
        };
        let found = opening(&kept).zip(condition(group));
        let Some((len, (_, attributes))) = found.filter(|(_, (p, _))| p.to_string() == predicate)
        else {
            kept.extend(regroup(
                group,
                group.delimiter(),
                settle(group.stream(), predicate, holds),
            ));
            continue;
        };
        let opening = kept.split_off(kept.len() - len);
        let attributes = match (attributes, holds) {
            (Some(attributes), true) => attributes,
            (None, false) => vec![quote!(cfg(any()))],
            _ => Vec::new(),
        };
        for attribute in attributes {
            kept.extend(quote!(#(#opening)* [#attribute]));
        }
    }
    kept.into_iter().collect()
}

/// If `input` has a predicate left, `invoke` of both outcomes, each under its condition.
fn branch(input: &TokenStream, invoke: impl Fn(TokenStream) -> TokenStream) -> Option<TokenStream> {
    let predicate = find(input.clone(), false)?;
    let text = predicate.to_string();
    let [yes, no] = [true, false].map(|holds| invoke(settle(input.clone(), &text, holds)));
    Some(quote!(#[cfg(#predicate)] #yes #[cfg(not(#predicate))] #no))
}

/// Gives the [`branch`]es of `code` if it has any, and else removes from it what is disabled.
pub fn apply(
    code: &mut impl Code,
    invoke: impl Fn(TokenStream) -> TokenStream,
) -> syn::Result<Option<TokenStream>> {
    let tokens = code.to_token_stream();
    let branches = branch(&tokens, invoke);
    if branches.is_none() && find(tokens, true).is_some() {
        code.accept(&mut Strip);
        check_stripped(|leftover| code.accept(leftover))?;
    }
    Ok(branches)
}

/// Whether a false `#[cfg]` stands among the attributes that this node starts with.
pub fn is_disabled(node: &impl ToTokens) -> bool {
    let tokens: Vec<_> = node.to_token_stream().into_iter().collect();
    let mut attributes = tokens.chunks_exact(2).map_while(|pair| match pair {
        [hash, TokenTree::Group(brackets)] if is_punct(hash, '#') => Some(brackets),
        _ => None,
    });
    attributes.any(|brackets| condition(brackets).is_some())
}

fn retain<T: ToTokens, P: Default>(list: &mut Punctuated<T, P>) {
    if list.iter().any(is_disabled) {
        *list = std::mem::take(list).into_iter().filter(|node| !is_disabled(node)).collect();
        if !list.is_empty() {
            list.push_punct(P::default());
        }
    }
}

/// Removes what a false `#[cfg]` disables, from every list in which stable Rust allows one.
pub struct Strip;

macro_rules! lists {
    ($($visit:ident($node:ident: $ty:ident) $strip:expr;)*) => {$(
        fn $visit(&mut self, $node: &mut syn::$ty) {
            $strip;
            visit_mut::$visit(self, $node);
        }
    )*};
}

impl VisitMut for Strip {
    lists! {
        visit_block_mut(node: Block) node.stmts.retain(|inner| !is_disabled(inner));
        visit_expr_match_mut(node: ExprMatch) node.arms.retain(|inner| !is_disabled(inner));
        visit_item_impl_mut(node: ItemImpl) node.items.retain(|inner| !is_disabled(inner));
        visit_item_trait_mut(node: ItemTrait) node.items.retain(|inner| !is_disabled(inner));
        visit_signature_mut(node: Signature) retain(&mut node.inputs);
        visit_generics_mut(node: Generics) retain(&mut node.params);
        visit_expr_array_mut(node: ExprArray) retain(&mut node.elems);
        visit_expr_tuple_mut(node: ExprTuple) retain(&mut node.elems);
        visit_expr_call_mut(node: ExprCall) retain(&mut node.args);
        visit_expr_method_call_mut(node: ExprMethodCall) retain(&mut node.args);
        visit_expr_struct_mut(node: ExprStruct) retain(&mut node.fields);
        visit_expr_closure_mut(node: ExprClosure) retain(&mut node.inputs);
        visit_pat_struct_mut(node: PatStruct) retain(&mut node.fields);
    }
}

/// An error at a false `#[cfg]` that [`Strip`] has left in place, outside the arguments of macros.
pub fn check_stripped(visit: impl FnOnce(&mut Leftover)) -> syn::Result<()> {
    let mut leftover = Leftover(Ok(()));
    visit(&mut leftover);
    leftover.0
}

pub struct Leftover(syn::Result<()>);

impl VisitMut for Leftover {
    fn visit_attribute_mut(&mut self, attribute: &mut syn::Attribute) {
        if attribute.path().is_ident("cfg") {
            let message = "device code cannot apply `#[cfg]` here; put it on a whole statement";
            self.0 = Err(syn::Error::new_spanned(attribute, message));
        }
    }

    // A type is copied as it stands, so rustc applies the conditions on its fields.
    fn visit_item_struct_mut(&mut self, _: &mut syn::ItemStruct) {}

    fn visit_item_enum_mut(&mut self, _: &mut syn::ItemEnum) {}

    // So is an item of a block.
    fn visit_stmt_mut(&mut self, statement: &mut syn::Stmt) {
        if !matches!(statement, syn::Stmt::Item(_)) {
            visit_mut::visit_stmt_mut(self, statement);
        }
    }
}
