//! Removes the invisible groups that `macro_rules!` puts around its arguments.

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
