//! Whether calls that shared a step must be expanded again, one at a time.
//!
//! The expansions of one step count as one for hygiene. That matters only if one leaves a variable in
//! scope, and another has that name before it declares the variable itself.

use std::collections::HashSet;

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::{Expr, Stmt};

use super::calls::{Call, is_standard, statements};
use crate::input::{expansion, is_punct};

/// The spelling and the expansion of each name that may be a variable.
fn names(tokens: TokenStream, found: &mut HashSet<(String, String)>) {
    let tokens: Vec<_> = tokens.into_iter().collect();
    for (position, token) in tokens.iter().enumerate() {
        let is_macro = tokens.get(position + 1).is_some_and(|next| is_punct(next, '!'))
            && matches!(tokens.get(position + 2), Some(TokenTree::Group(_)));
        let text = match token {
            TokenTree::Group(group) => {
                names(group.stream(), found);
                continue;
            }
            TokenTree::Ident(_) if !is_macro => token.to_string(),
            // A format string can name variables.
            TokenTree::Literal(literal) if literal.to_string().contains('{') => literal.to_string(),
            _ => continue,
        };
        let words = text.trim_start_matches("r#").split(|c: char| !c.is_alphanumeric() && c != '_');
        let words = words.filter(|word| syn::parse_str::<syn::Ident>(word).is_ok());
        found.extend(words.map(|word| (word.to_owned(), expansion(token.span()))));
    }
}

fn names_in(node: &impl ToTokens) -> HashSet<(String, String)> {
    let mut found = HashSet::new();
    names(super::fragments::release(node.to_token_stream()), &mut found);
    found
}

pub fn may_interfere(step: &[(&Call, TokenStream)]) -> bool {
    let (mut left, mut free) = (HashSet::new(), HashSet::new());
    for (call, expansion) in step.iter().filter(|_| step.len() > 1) {
        let mut known = names_in(&call.arguments);
        for statement in statements(expansion.clone()).unwrap_or_default() {
            let (declared, used) = match &statement {
                Stmt::Local(local) => {
                    let (mut variables, mut rest) = (Variables::default(), local.clone());
                    syn::visit::Visit::visit_pat(&mut variables, &local.pat);
                    rest.pat = syn::parse_quote!(_);
                    (names_in(&variables.0), names_in(&Stmt::Local(rest)))
                }
                other => (HashSet::new(), names_in(other)),
            };
            // Another macro can declare any name that it is given. Capitalised ones are constants.
            if let Stmt::Macro(syn::StmtMacro { mac, .. })
            | Stmt::Expr(Expr::Macro(syn::ExprMacro { mac, .. }), _) = &statement
                && !is_standard(mac)
            {
                let given = used.difference(&known).cloned();
                left.extend(given.filter(|name| !name.0.starts_with(char::is_uppercase)));
            }
            free.extend(used.difference(&known).cloned());
            left.extend(declared.difference(&known).cloned());
            known.extend(declared);
        }
    }
    !left.is_disjoint(&free)
}

/// The names that a pattern binds.
#[derive(Default)]
struct Variables(TokenStream);

impl syn::visit::Visit<'_> for Variables {
    fn visit_pat_ident(&mut self, name: &syn::PatIdent) {
        name.ident.to_tokens(&mut self.0);
        syn::visit::visit_pat_ident(self, name);
    }
}
