//! Format strings. The device records their operands, and the host makes the text.

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::ParseStream;
use syn::{Ident, Lit, LitStr, Token};

use super::macros::argument;

/// A format string and its arguments.
pub struct Format {
    /// A `format!` call that reads the operands from `__roc_operands`.
    pub text: TokenStream,
    pub operands: Vec<syn::Expr>,
}

impl Format {
    /// Parses the rest of the input, numbering operands from `first`.
    pub fn parse(input: ParseStream, first: usize) -> syn::Result<Option<Self>> {
        if input.is_empty() {
            return Ok(None);
        }
        let template: LitStr = input.parse()?;
        let mut arguments: Vec<(Option<Ident>, syn::Expr)> = Vec::new();
        while input.parse::<Option<Token![,]>>()?.is_some() && !input.is_empty() {
            let named = input.peek(Ident) && input.peek2(Token![=]) && !input.peek2(Token![==]);
            let name = named.then(|| input.parse()).transpose()?;
            if named {
                input.parse::<Token![=]>()?;
            }
            arguments.push((name, argument(input)?));
        }
        for name in captured_names(&template)? {
            if !arguments.iter().any(|(given, _)| given.as_ref() == Some(&name)) {
                arguments.push((Some(name.clone()), syn::parse_quote!(#name)));
            }
        }
        let mut operands = Vec::new();
        let arguments = arguments.into_iter().map(|(name, value)| {
            let name = name.map(|name| quote!(#name =));
            if matches!(&value, syn::Expr::Lit(literal) if matches!(literal.lit, Lit::Str(_))) {
                return quote!(#name #value);
            }
            let index = first + operands.len();
            operands.push(value);
            quote!(#name __roc_operands[#index])
        });
        let text = quote!(::std::format!(#template #(, #arguments)*));
        Ok(Some(Self { text, operands }))
    }
}

/// The variables that a format string names, as in `{x:.3}`.
fn captured_names(template: &LitStr) -> syn::Result<Vec<Ident>> {
    let text = template.value().replace("{{", "");
    let mut names = Vec::new();
    for (field, _) in text.split('{').skip(1).filter_map(|rest| rest.split_once('}')) {
        let (name, spec) = field.split_once(':').unwrap_or((field, ""));
        if spec.contains('$') || spec.contains(".*") {
            let message = "device code formats with fixed widths and precisions; write `{:8.3}`";
            return Err(syn::Error::new(template.span(), message));
        }
        if let Ok(mut name) = syn::parse_str::<Ident>(name) {
            name.set_span(template.span());
            names.push(name);
        }
    }
    Ok(names)
}
