//! Removes the invisible groups that `macro_rules!` puts around its arguments.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Type};

/// Lets the rest of the crate see `$f(x)` as a call through a path, and `$t` as its type.
pub struct Ungroup;

impl VisitMut for Ungroup {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        visit_mut::visit_expr_mut(self, expr);
        if let Expr::Group(group) = expr
            && matches!(*group.expr, Expr::Path(_) | Expr::Lit(_) | Expr::Closure(_))
        {
            *expr = Expr::clone(&group.expr);
        }
    }

    fn visit_type_mut(&mut self, ty: &mut Type) {
        visit_mut::visit_type_mut(self, ty);
        if let Type::Group(group) = ty {
            *ty = Type::clone(&group.elem);
        }
    }
}

/// Takes each `$label` out of its group, which `syn` would read as a whole expression. Gives `None`
/// if there is none.
pub fn ungroup_labels(tokens: TokenStream) -> Option<TokenStream> {
    let (mut output, mut is_changed) = (TokenStream::new(), false);
    for token in tokens {
        let changed = match &token {
            TokenTree::Group(group) if is_label(group) => Some(group.stream()),
            TokenTree::Group(group) => ungroup_labels(group.stream()).map(|inside| {
                let mut changed = Group::new(group.delimiter(), inside);
                changed.set_span(group.span());
                TokenTree::from(changed).into()
            }),
            _ => None,
        };
        is_changed |= changed.is_some();
        output.extend(changed.unwrap_or_else(|| token.into()));
    }
    is_changed.then_some(output)
}

fn is_label(group: &Group) -> bool {
    group.delimiter() == Delimiter::None && syn::parse2::<syn::Lifetime>(group.stream()).is_ok()
}
