//! Removes the invisible groups that `macro_rules!` puts around its arguments.
//!
//! rustc ignores such a group in a procedural macro's output. With `$n` as `3 + 1`, `$n * 2` would
//! become 5. So each group must turn into a node of the syntax tree, or into real parentheses.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, ExprParen, Macro, Type};

use super::{is_punct, regroup};

/// Replaces each group by its content. `syn` prints that with the parentheses that it needs.
pub struct Ungroup;

impl VisitMut for Ungroup {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        visit_mut::visit_expr_mut(self, expr);
        let Expr::Group(group) = expr else { return };
        let inner = std::mem::replace(&mut *group.expr, Expr::PLACEHOLDER);
        *expr = if group.attrs.is_empty() {
            inner
        } else {
            let paren_token = syn::token::Paren(group.group_token.span);
            let attrs = std::mem::take(&mut group.attrs);
            Expr::Paren(ExprParen { attrs, paren_token, expr: Box::new(inner) })
        };
    }

    fn visit_type_mut(&mut self, ty: &mut Type) {
        visit_mut::visit_type_mut(self, ty);
        if let Type::Group(group) = ty {
            *ty = Type::clone(&group.elem);
        }
    }

    fn visit_macro_mut(&mut self, call: &mut Macro) {
        call.tokens = parenthesise(std::mem::take(&mut call.tokens));
    }
}

/// Puts parentheses around each group with an operator, in tokens that hold expressions.
pub fn parenthesise(tokens: TokenStream) -> TokenStream {
    let has_operator = |group: &Group| {
        use Expr::*;
        matches!(
            syn::parse2(group.stream()),
            Ok(Binary(_) | Unary(_) | Cast(_) | Range(_) | Reference(_) | Closure(_))
        )
    };
    let replace = |_: Option<&TokenTree>, group: &Group| {
        has_operator(group)
            .then(|| regroup(group, Delimiter::Parenthesis, parenthesise(group.stream())))
    };
    replace_groups(tokens.clone(), &replace).unwrap_or(tokens)
}

/// Settles the groups that `syn` would misread: labels, `let` statements, and patterns after `@`.
pub fn prepare_groups(tokens: TokenStream) -> TokenStream {
    let replace = |before: Option<&TokenTree>, group: &Group| {
        let first = group.stream().into_iter().next()?;
        if before.is_some_and(|before| is_punct(before, '@')) {
            return Some(regroup(group, Delimiter::Parenthesis, group.stream()));
        }
        let is_label = is_punct(&first, '\'') && group.stream().into_iter().count() == 2;
        let is_let = matches!(&first, TokenTree::Ident(word) if word == "let");
        (is_label || is_let).then(|| prepare_groups(group.stream()))
    };
    replace_groups(tokens.clone(), &replace).unwrap_or(tokens)
}

/// Offers `replace` each invisible group and the token before it. Gives `None` if it takes none. Only
/// the groups around a change are made anew, since that loses the spans of their delimiters.
fn replace_groups(
    tokens: TokenStream,
    replace: &impl Fn(Option<&TokenTree>, &Group) -> Option<TokenStream>,
) -> Option<TokenStream> {
    let (mut output, mut is_changed, mut before) = (Vec::new(), false, None);
    for token in tokens {
        let mut changed = None;
        if let TokenTree::Group(group) = &token {
            let is_invisible = group.delimiter() == Delimiter::None;
            changed =
                is_invisible.then(|| replace(before.as_ref(), group)).flatten().or_else(|| {
                    Some(regroup(
                        group,
                        group.delimiter(),
                        replace_groups(group.stream(), replace)?,
                    ))
                });
        }
        is_changed |= changed.is_some();
        output.extend(changed.unwrap_or_else(|| token.clone().into()));
        before = Some(token);
    }
    is_changed.then(|| output.into_iter().collect())
}
