//! Kinds of expression that go by their form.

use syn::{Expr, ExprMethodCall, UnOp};

use super::{MethodKind, classify_method};

/// Whether this is a literal as far as a cast's type hint reaches.
pub fn is_literal(expr: &Expr) -> bool {
    match expr {
        Expr::Lit(_) => true,
        Expr::Paren(inner) => is_literal(&inner.expr),
        Expr::Group(inner) => is_literal(&inner.expr),
        Expr::Unary(inner) => !matches!(inner.op, UnOp::Deref(_)) && is_literal(&inner.expr),
        Expr::Block(inner) => {
            matches!(&inner.block.stmts[..], [syn::Stmt::Expr(tail, None)] if is_literal(tail))
        }
        _ => false,
    }
}

/// Whether the call makes an iterator, or is a method of an iterator or a range.
pub fn is_iterator_method(call: &ExprMethodCall) -> bool {
    fn is_range_or_iterator(expr: &Expr) -> bool {
        match expr {
            Expr::Range(_) => true,
            Expr::Paren(inner) => is_range_or_iterator(&inner.expr),
            Expr::MethodCall(call) => call.method != "contains" && is_iterator_method(call),
            _ => false,
        }
    }
    matches!(classify_method(&call.method), Ok(MethodKind::Iterator))
        || is_range_or_iterator(&call.receiver)
}
