//! Lets a position in `s![]` count from the end whatever its integer type, as in `n..-1` or `..-k - 1`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::{ParseStream, Parser};
use syn::{BinOp, Expr, ExprBinary, ExprLit, ExprUnary, Lit, Path, Token, UnOp, parse_quote};

/// Expands `slice_position!(crate, item)`, where the item is a position or a range. One that has no minus
/// sign stays as it is, so that rustc infers the type of one end from the other's.
pub fn expand(input: TokenStream) -> syn::Result<TokenStream> {
    let parts = |input: ParseStream| {
        Ok((input.parse::<Path>()?, input.parse::<Token![,]>()?, input.parse::<Expr>()?))
    };
    let (root, _, mut item) = parts.parse2(input)?;
    let ends: Vec<&mut Expr> = match ungrouped(&mut item) {
        Expr::Range(range) => {
            range.start.iter_mut().chain(&mut range.end).map(|end| ungrouped(end)).collect()
        }
        position => vec![position],
    };
    if ends.iter().any(|end| from_end(end, &root).is_some()) {
        for end in ends {
            let position = from_end(end, &root).unwrap_or_else(|| widened(end, &root));
            *end = parse_quote!(#root::SliceItem::__position(#position));
        }
    }
    Ok(quote!(#item))
}

fn ungrouped(expr: &mut Expr) -> &mut Expr {
    match expr {
        Expr::Group(group) => ungrouped(&mut group.expr),
        _ => expr,
    }
}

/// The value as an `i128`, if it is a sum that starts with a minus sign.
fn from_end(expr: &Expr, root: &Path) -> Option<TokenStream> {
    match expr {
        Expr::Unary(ExprUnary { op: UnOp::Neg(_), expr, .. }) => {
            let distance = widened(expr, root);
            Some(quote!(-#distance))
        }
        Expr::Binary(ExprBinary {
            left, op: op @ (BinOp::Add(_) | BinOp::Sub(_)), right, ..
        }) => {
            let (left, right) = (from_end(left, root)?, widened(right, root));
            Some(quote!(#left #op #right))
        }
        _ => None,
    }
}

/// The value as an `i128`.
fn widened(expr: &Expr, root: &Path) -> TokenStream {
    match expr {
        Expr::Paren(inner) => widened(&inner.expr, root),
        Expr::Lit(ExprLit { lit: Lit::Int(number), .. }) if number.suffix().is_empty() => {
            quote!(#number)
        }
        _ => quote!(#root::SliceItem::__widen(#expr)),
    }
}
