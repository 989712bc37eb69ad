//! Hands the table's rows to a `macro_rules!` macro of `rocarray`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::{ParseStream, Parser};
use syn::{Ident, Token};

use super::{ROWS, Row};

/// The columns that the table's documentation lists. A misspelt one would be ignored silently.
const COLUMNS: &[&str] = &[
    "operands",
    "by_ref_on",
    "integer",
    "float",
    "complex",
    "overflow",
    "array_cpp",
    "cpu",
    "function",
    "math_method",
    "floating_method",
    "element",
    "block",
    "array_method",
];

/// Expands `operations!(callback)` or `operations!(callback, column, ..)`.
pub fn expand(input: TokenStream) -> syn::Result<TokenStream> {
    let (callback, wanted) = arguments.parse2(input)?;
    let mut text = String::new();
    for row in ROWS {
        let tokens = if wanted.is_empty() { whole(row) } else { selected(row, &wanted) };
        text += &tokens.map_err(|problem| {
            syn::Error::new(callback.span(), format!("the row of `{}` {problem}", row.name))
        })?;
    }
    let rows: TokenStream = text.parse()?;
    Ok(quote!(#callback! { #rows }))
}

fn arguments(input: ParseStream) -> syn::Result<(Ident, Vec<String>)> {
    let (callback, mut wanted) = (input.parse()?, Vec::new());
    while !input.is_empty() {
        input.parse::<Token![,]>()?;
        wanted.push(input.parse::<Ident>()?.to_string());
    }
    Ok((callback, wanted))
}

/// The row as the table has it.
fn whole(row: &Row) -> Result<String, String> {
    let Row { variant, name, kind, receiver, inherent, traits, guard, columns } = row;
    if let Some((unknown, _)) = columns.iter().find(|(column, _)| !COLUMNS.contains(column)) {
        return Err(format!("has the unknown column `{unknown}`"));
    }
    let (inherent, traits, guard) = (inherent.join(" "), traits.join(" "), guard.unwrap_or(""));
    let columns: Vec<_> = columns.iter().map(|&(column, value)| [column, value].concat()).collect();
    Ok(format!(
        "{variant} {name}: {kind} {receiver}, inherent [{inherent}], traits [{traits}], \
         guard [{guard}] {{ {} }}\n",
        columns.join(", ")
    ))
}

/// `Variant name (value) (value) ..`, or nothing if the row lacks the first of the columns.
fn selected(row: &Row, wanted: &[String]) -> Result<String, String> {
    let mut text = format!("{} {} ", row.variant, row.name);
    for (index, column) in wanted.iter().enumerate() {
        match row.columns.iter().find(|(name, _)| name == column) {
            Some((_, value)) => text += value,
            None if column == "kind" => text += &format!("({})", row.kind),
            None if index == 0 => return Ok(String::new()),
            None => return Err(format!("has `{}`, so it needs `{column}` too", wanted[0])),
        }
    }
    Ok(text)
}
