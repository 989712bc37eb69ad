//! `#[roc_device]` on the `impl` of an operator.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{FnArg, Ident, ImplItem, ItemImpl, Type, parse_quote};

use super::{conditions, value_params};
use crate::describe::{check_signature, describe};
use crate::syntax::{self, is_built_in_type, twin_generics};

/// The rows of a struct's table of operators. The run-time half has the same order.
const TRAITS: [&str; 11] = [
    "Add",
    "Sub",
    "Mul",
    "Div",
    "Rem",
    "AddAssign",
    "SubAssign",
    "MulAssign",
    "DivAssign",
    "RemAssign",
    "Neg",
];

/// The entries of a row.
#[derive(Clone, Copy, Debug)]
enum Form {
    WithItself,
    WithANumber,
    WithAnotherStruct,
    AfterANumber,
}

const FORMS: [Form; 4] =
    [Form::WithItself, Form::WithANumber, Form::WithAnotherStruct, Form::AfterANumber];

/// The constant that holds an entry. rustc quotes it if two `impl`s have the same form.
fn entry(operator: &str, form: Form) -> Ident {
    format_ident!("__roc_one_{operator}_{}", format!("{form:?}"))
}

/// A struct's table, as an expression. Each entry is the struct's own constant, or else `None`.
pub fn table() -> TokenStream {
    let rows = TRAITS.map(|operator| FORMS.map(|form| entry(operator, form)));
    let names = rows.iter().flatten();
    let rows = rows.iter().map(|row| quote!([#(Self::#row),*]));
    quote!({
        #[allow(non_upper_case_globals)]
        trait __RocAbsent {
            #(const #names: ::core::option::Option<__p::Operator> = ::core::option::Option::None;)*
        }
        impl<__T> __RocAbsent for __T {}
        __p::Operators(&[#(#rows),*])
    })
}

/// The row of the operator that `block` implements, if it implements one.
pub fn row(block: &ItemImpl) -> Option<usize> {
    let name = &block.trait_.as_ref()?.1.segments.last()?.ident;
    TRAITS.iter().position(|known| name == known)
}

/// The name of an operand's type.
fn name(ty: &Type) -> syn::Result<&Ident> {
    match ty {
        Type::Group(inner) => name(&inner.elem),
        Type::Path(syn::TypePath { path, .. }) if !path.segments.is_empty() => {
            Ok(&path.segments[path.segments.len() - 1].ident)
        }
        _ => {
            Err(syn::Error::new_spanned(ty, "a device operator takes structs and numbers by value"))
        }
    }
}

pub fn twins(block: &ItemImpl, row: usize) -> syn::Result<TokenStream> {
    let method = block.items.iter().find_map(|item| match item {
        ImplItem::Fn(method) => Some(method),
        _ => None,
    });
    // rustc reports a missing method itself.
    let Some(method) = method else { return Ok(quote!()) };
    let (sig, left, type_params) = (&method.sig, &*block.self_ty, value_params(&block.generics));
    check_signature(sig)?;
    let right = sig.inputs.iter().find_map(|input| match input {
        FnArg::Typed(typed) => Some(&*typed.ty),
        FnArg::Receiver(_) => None,
    });
    let is_number = |ty| name(ty).map(|name| is_built_in_type(name) || type_params.contains(name));
    let (owner, form) = match right {
        Some(right) if is_number(left)? => (right, Form::AfterANumber),
        Some(right) if is_number(right)? => (left, Form::WithANumber),
        Some(right) if name(right)? != "Self" && name(right)? != name(left)? => {
            (left, Form::WithAnotherStruct)
        }
        _ => (left, name(left).map(|_| Form::WithItself)?),
    };
    let output = block.items.iter().find_map(|item| match item {
        ImplItem::Type(output) => Some(output.ty.clone()),
        _ => None,
    });
    let output = output.unwrap_or_else(|| parse_quote!(()));
    let right = right.map_or(quote!(()), ToTokens::to_token_stream);
    let description = describe(sig, &method.block, &type_params, true)?.closure;
    let run = crate::cpu::operator_twin(sig, &method.block, &type_params)?;
    let generics = twin_generics(&block.generics);
    let (generics, _, bounds) = generics.split_for_impl();
    let (private, entry) = (syntax::private(), entry(TRAITS[row], form));
    let (conditions, allow) = (conditions(&block.attrs), syntax::allow_lints());
    Ok(quote! {
        #conditions #allow
        impl #generics #private::DeviceOperator<#row, #right> for #left #bounds {
            type Output = #output;
            fn describe() -> #private::Function {
                (#description)()
            }
            #run
        }

        #conditions #[allow(non_upper_case_globals)]
        impl #generics #owner #bounds {
            #[doc(hidden)]
            pub const #entry: ::core::option::Option<#private::Operator> =
                #private::Operator::of::<#row, #left, #right>();
        }
    })
}
