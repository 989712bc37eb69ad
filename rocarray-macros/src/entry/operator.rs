//! `#[roc_device]` on the `impl` of an operator.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{FnArg, Ident, ImplItem, ItemImpl, Type, parse_quote};

use crate::describe::{Setting, describe};
use crate::desugar::{self, Surroundings, check_signature};
use crate::root::{allow_lints, private};
use crate::signature::{twin_generics, value_params};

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
    // A wrong guess at a number only picks another entry, which rustc refuses if it is taken.
    let is_built_in = |name: &Ident| {
        let name = name.to_string();
        crate::built_in::class_of(&name).is_some() || name.starts_with("Complex")
    };
    let is_own = |name: &Ident| crate::input::file::File::read().declares_module(name).is_some();
    let is_number = |ty| {
        name(ty).map(|name| (is_built_in(name) && !is_own(name)) || type_params.contains(name))
    };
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
    let surroundings =
        Surroundings { type_params, self_type: Some(left.clone()), is_inherent: false };
    let function = desugar::function(sig, &method.block, Some(&surroundings))?;
    let description = describe(sig, &function, Setting::Function);
    let run = crate::cpu::operator_twin(sig, &function);
    let (standard, method) = (format_ident!("{}", TRAITS[row]), &sig.ident);
    let mut written = block.trait_.as_ref().expect("`row` found it").1.clone();
    written.segments.iter_mut().for_each(|segment| segment.arguments = syn::PathArguments::None);
    let operand = (sig.inputs.len() > 1).then(|| quote!(::<#right>));
    let generics = twin_generics(&block.generics);
    let (generics, _, bounds) = generics.split_for_impl();
    let (private, entry) = (private(), entry(TRAITS[row], form));
    let allow = allow_lints();
    Ok(quote! {
        #allow
        impl #generics #private::DeviceOperator<#row, #right> for #left #bounds {
            type Output = #output;
            fn describe() -> #private::Function {
                // This does not compile if the trait only has the name of an operator.
                let same = #private::Probe::of(&<Self as #written #operand>::#method);
                same.see_place(&<Self as ::core::ops::#standard #operand>::#method);
                (#description)()
            }
            #run
        }

        #[allow(non_upper_case_globals)]
        impl #generics #owner #bounds {
            #[doc(hidden)]
            pub const #entry: ::core::option::Option<#private::Operator> =
                #private::Operator::of::<#row, #left, #right>();
        }
    })
}
