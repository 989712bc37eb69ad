//! Lets a position in `s![]` count from the end whatever its integer type, as in `n..-1` or `..-k`.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::parse::{ParseStream, Parser};
use syn::{Expr, Lit, LitInt, Token, UnOp, parse_quote};

/// Expands `slice_position!(crate, item)`, where the item is a position or a range. One that has no minus
/// sign stays as it is, so that rustc infers the type of one end from the other's.
pub fn expand(input: TokenStream) -> syn::Result<TokenStream> {
    let parts = |input: ParseStream| {
        Ok((input.parse::<syn::Path>()?, input.parse::<Token![,]>()?, input.parse::<Expr>()?))
    };
    let (root, _, mut item) = parts.parse2(input)?;
    let ends: Vec<&mut Expr> = match ungrouped(&mut item) {
        Expr::Range(range) => {
            range.start.iter_mut().chain(&mut range.end).map(|end| ungrouped(end)).collect()
        }
        position => vec![position],
    };
    if ends.iter().any(|end| negated(end).is_some()) {
        for end in ends {
            *end = match negated(end) {
                Some(distance) => {
                    let distance = widened(distance);
                    parse_quote!(#root::SliceItem::__from_end(#distance))
                }
                None => {
                    let distance = widened(end);
                    parse_quote!(#root::SliceItem::__position(#distance))
                }
            };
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

fn negated(expr: &Expr) -> Option<&Expr> {
    match expr {
        Expr::Unary(unary) if matches!(unary.op, UnOp::Neg(_)) => Some(&unary.expr),
        _ => None,
    }
}

/// A bare literal gets a type that holds any position, and an argument needs no parentheses.
fn widened(expr: &Expr) -> TokenStream {
    match expr {
        Expr::Paren(inner) => widened(&inner.expr),
        Expr::Lit(syn::ExprLit { lit: Lit::Int(number), .. }) if number.suffix().is_empty() => {
            LitInt::new(&format!("{}u64", number.base10_digits()), number.span())
                .into_token_stream()
        }
        _ => expr.into_token_stream(),
    }
}
