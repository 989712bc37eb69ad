//! The arguments of `#[roc_kernel(..)]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::{Expr, Token};

const KNOWN: &str = "the options are `launch_bounds(size)`, `launch_bounds(size, groups)`, \
    `contract`, `fast_math` and `overflow_checks`";

/// The options that take no value. Those with underscores are for the library's own kernels.
const FLAGS: [&str; 5] = ["contract", "fast_math", "overflow_checks", "__built_in", "__gpu_only"];

/// A constant expression of type `Options`, and whether the kernel is for GPUs only.
pub fn parse(arguments: TokenStream) -> syn::Result<(TokenStream, bool)> {
    let (mut fields, private) = (Vec::new(), crate::root::private());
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
            fields
                .extend(bounds.map(|(name, bound)| quote!(#name: #private::launch_bound(#bound))));
        } else if FLAGS.iter().any(|flag| name == flag) {
            fields.push(quote!(#name: true));
        } else {
            return Err(option.error(KNOWN));
        }
        seen.push(name);
        Ok(())
    });
    parser.parse2(arguments)?;
    let options = quote!(#private::Options);
    let gpu_only = seen.iter().any(|name| name == "__gpu_only");
    Ok((quote!(#options { #(#fields,)* ..#options::NONE }), gpu_only))
}
