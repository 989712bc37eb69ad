//! The arguments of `#[roc_kernel(..)]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::{Expr, Token};

const KNOWN: &str = "the options are `launch_bounds(size)`, `launch_bounds(size, groups)`, \
    `contract`, `fast_math` and `overflow_checks`";

/// A constant expression of type `Options`.
pub fn parse(arguments: TokenStream) -> syn::Result<TokenStream> {
    let mut fields = Vec::new();
    let mut seen = Vec::new();
    let parser = syn::meta::parser(|option| {
        let name = option.path.require_ident()?.clone();
        if seen.contains(&name) {
            return Err(option.error(format!("`{name}` is given twice")));
        }
        if name == "launch_bounds" && option.input.peek(syn::token::Paren) {
            let list;
            syn::parenthesized!(list in option.input);
            let bounds = Punctuated::<Expr, Token![,]>::parse_terminated(&list)?;
            if !(1..=2).contains(&bounds.len()) {
                return Err(option.error(KNOWN));
            }
            let names = [quote!(max_group_size), quote!(min_groups)];
            let bounds = names.iter().zip(&bounds);
            fields.extend(bounds.map(|(name, bound)| {
                quote!(#name: ::rocarray::__private::launch_bound(#bound))
            }));
        } else if name == "contract" || name == "fast_math" || name == "overflow_checks" {
            fields.push(quote!(#name: true));
        } else {
            return Err(option.error(KNOWN));
        }
        seen.push(name);
        Ok(())
    });
    parser.parse2(arguments)?;
    Ok(quote!(::rocarray::__private::Options { #(#fields,)* ..::rocarray::__private::Options::NONE }))
}
