//! `#[roc_kernel]`: a function that takes arrays and returns a `Launch`.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{FnArg, Ident, ItemFn, Pat, PatType, ReturnType, Signature, Type};

use super::{options, value_params};
use crate::describe::{check_signature, describe};
use crate::syntax::{self, ParamKind, closure_params, param_kind, twin_generics};

pub fn expand(arguments: TokenStream, mut kernel: ItemFn) -> TokenStream {
    let (signature, statements) = match launcher(&mut kernel.sig) {
        Ok(launcher) => launcher,
        Err(error) => return error.into_compile_error(),
    };
    // The function stands even if its body is refused, so that its callers add no errors.
    let body = body(arguments, &kernel, &statements).unwrap_or_else(syn::Error::into_compile_error);
    let ItemFn { attrs, vis, .. } = kernel;
    quote!(#(#attrs)* #[allow(clippy::multiple_bound_locations)] #vis #signature { #body })
}

fn launch_name() -> Ident {
    Ident::new("launch", Span::mixed_site())
}

fn body(
    arguments: TokenStream,
    kernel: &ItemFn,
    packing: &TokenStream,
) -> syn::Result<TokenStream> {
    let ItemFn { sig, block, .. } = kernel;
    let (options, gpu_only) = options::parse(arguments)?;
    let type_params = value_params(&sig.generics);
    let describe = describe(sig, block, &type_params, false)?.closure;
    let cpu = if gpu_only {
        quote!(|_| ::core::unreachable!("the library has other code for the CPU"))
    } else {
        crate::cpu::kernel_entry(sig, block, &type_params)?
    };
    let original = Signature { ident: format_ident!("__roc_original"), ..sig.clone() };
    let (private, allow, launch) = (syntax::private(), syntax::allow_lints(), launch_name());
    let (name, entries) =
        (sig.ident.unraw().to_string(), Ident::new("entries", Span::mixed_site()));
    Ok(quote! {
        // The body as written, for the borrow checker and the lints.
        #[allow(dead_code, unused_mut)]
        #original #block

        #allow
        static __ROC_KERNEL: #private::Definition = #private::Definition::new(#name, #options);
        #allow
        let #entries: (fn() -> #private::Function, #private::Entry) = (#describe, #cpu);
        // SAFETY: all three come from this kernel, and `packing` follows its parameters.
        #allow
        unsafe {
            let mut #launch = #private::begin_launch(&__ROC_KERNEL, #entries.0, #entries.1);
            #packing
            #launch
        }
    })
}

/// The signature that callers see, and the statements that hand its arguments to the launch.
fn launcher(kernel: &mut Signature) -> syn::Result<(Signature, TokenStream)> {
    check_signature(kernel)?;
    if let ReturnType::Type(_, ty) = &kernel.output {
        let message = "a kernel returns nothing; write its result to a `&mut [T]` parameter";
        return Err(syn::Error::new_spanned(ty, message));
    }
    if let Some(closure) = closure_params(&kernel.generics).first() {
        return Err(syn::Error::new_spanned(closure, NO_CLOSURES));
    }
    let mut signature = Signature { constness: None, ..kernel.clone() };
    signature.generics = twin_generics(&kernel.generics);
    signature.generics.params.insert(0, syn::parse_quote!('launch));
    signature.output = syn::parse_quote!(-> ::rocarray::Launch<'launch>);
    signature.inputs.clear();
    let mut packing = TokenStream::new();
    for (position, param) in kernel.inputs.iter_mut().enumerate() {
        let FnArg::Typed(param) = param else {
            let message = "a kernel is a free function; pass the value as a parameter";
            return Err(syn::Error::new_spanned(param, message));
        };
        packing.extend(parameter(position, param, &mut signature)?);
    }
    kernel.generics.where_clause.clone_from(&signature.generics.where_clause);
    Ok((signature, packing))
}

const NO_CLOSURES: &str =
    "a kernel cannot take a closure; pass the closure to a `#[roc_device]` function inside it";

fn parameter(
    position: usize,
    param: &mut PatType,
    signature: &mut Signature,
) -> syn::Result<TokenStream> {
    let name = match &*param.pat {
        Pat::Ident(name) => name.ident.clone(),
        _ => format_ident!("argument_{position}", span = Span::mixed_site()),
    };
    let (label, launch, ty) = (name.unraw().to_string(), launch_name(), &param.ty);
    let kind = param_kind(ty);
    let (element, rank, mutable) = match kind {
        ParamKind::Slice { element, mutable } => (element, None, mutable),
        ParamKind::View { element, rank, mutable } => (element, Some(rank), mutable),
        ParamKind::Value => {
            let refusal = match **ty {
                Type::ImplTrait(_) => Some(NO_CLOSURES),
                Type::Reference(_) => {
                    Some("a kernel takes a slice, a view, or a value; remove the `&`")
                }
                _ => None,
            };
            if let Some(message) = refusal {
                return Err(syn::Error::new_spanned(ty, message));
            }
            signature.inputs.push(syn::parse_quote!(#name: #ty));
            return Ok(quote_spanned!(ty.span()=> #launch.__value::<#ty>(&#name);));
        }
    };
    let bound = quote_spanned!(element.span()=> #element: ::rocarray::Element);
    signature.generics.make_where_clause().predicates.push(syn::parse2(bound)?);
    signature.inputs.push(if mutable {
        syn::parse_quote!(#name: &'launch mut dyn ::rocarray::AsArrayMut<#element>)
    } else {
        syn::parse_quote!(#name: &'launch dyn ::rocarray::AsArray<#element>)
    });
    let is_view = rank.is_some();
    let rank = match rank {
        Some(rank) => quote!(::core::option::Option::Some(#rank)),
        None => quote!(::core::option::Option::None),
    };
    let packing = quote!(#launch.__array::<#element>(#label, #name, #rank, #mutable););
    // As with `&mut [T]`, writing through a `ViewMut` needs no `mut` on the parameter.
    if let (Pat::Ident(name), true) = (&mut *param.pat, is_view && mutable) {
        name.mutability.get_or_insert_default();
    }
    Ok(packing)
}
