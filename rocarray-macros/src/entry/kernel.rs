//! `#[roc_kernel]`: a function that takes arrays and returns a `Launch`.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{
    FnArg, GenericParam, Generics, Ident, ItemFn, Pat, PatType, ReturnType, Signature, Type,
    WherePredicate,
};

use super::options;
use crate::describe::{Setting, describe};
use crate::desugar::{self, both, check_signature};
use crate::gate::{Gatekeeper, Gates, plain_name};
use crate::root::{allow_lints, private};
use crate::signature::{
    ParamKind, closure_params, generic_arguments, is_named, mentions, param_kind, twin_generics,
};

pub fn expand(arguments: TokenStream, mut kernel: ItemFn) -> TokenStream {
    kernel.sig = crate::signature::for_twins(&mut kernel.sig);
    // The function stands even if it is refused, so that its callers add no errors.
    let mut refusals = check_signature(&kernel.sig);
    let (signature, statements) = launcher(&mut kernel.sig, &mut refusals);
    let body = body(arguments, &kernel, &statements, refusals)
        .unwrap_or_else(syn::Error::into_compile_error);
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
    refusals: syn::Result<()>,
) -> syn::Result<TokenStream> {
    let ItemFn { sig, block, .. } = kernel;
    let options = both(refusals, options::parse(arguments));
    let refusals = options.as_ref().map(drop).map_err(syn::Error::clone);
    let mut function = both(refusals, desugar::function(sig, block, None))?;
    let (options, gpu_only) = options?;
    let (keeper, plain) =
        (Gatekeeper { signature: sig, has_generic_owner: false }, plain_name(&sig.ident));
    let (copy, generics) =
        (keeper.plain_copy(&plain, block, true), without_closures(&sig.generics));
    let (named, bounds) = (generic_arguments(&generics), &generics.where_clause);
    let describer = quote!(roc_device_description::<#(#named),*>());
    function.gates = Gates {
        describing: keeper.describing(quote!(#plain)),
        cpu: Some(keeper.of_call(describer.clone())),
    };
    let description = describe(sig, &function, Setting::Kernel);
    let cpu = if gpu_only {
        quote!(|_| ::core::unreachable!("the library has other code for the CPU"))
    } else {
        crate::cpu::kernel_entry(sig, &generics, &function)
    };
    let original = Signature { ident: format_ident!("__roc_original"), ..sig.clone() };
    let (private, allow, launch) = (private(), allow_lints(), launch_name());
    let (name, entries) =
        (sig.ident.unraw().to_string(), Ident::new("entries", Span::mixed_site()));
    let (whole, gate) = (Ident::new("whole", Span::mixed_site()), &function.gates.describing);
    Ok(quote! {
        // The body as written, for the borrow checker and the lints.
        #[allow(dead_code, unused_mut)]
        #original #block
        #copy
        #allow
        fn roc_device_description #generics() -> impl #private::Describer #bounds {
            #private::Checked::new(#description)
        }

        #allow
        static __ROC_KERNEL: #private::Definition = #private::Definition::new(#name, #options);
        #allow
        let #entries: (fn() -> #private::Function, #private::Entry) = (|| #private::Describer::describe(#describer), #cpu);
        // SAFETY: all three come from this kernel, and `packing` follows its parameters.
        #allow
        unsafe {
            let mut #whole = #private::begin_launch(&__ROC_KERNEL, #entries.0, #entries.1);
            let #launch = (&mut #whole, #gate).0;
            #packing
            #whole
        }
    })
}

/// The signature that callers see, and the statements that hand its arguments to the launch.
fn launcher(kernel: &mut Signature, refusals: &mut syn::Result<()>) -> (Signature, TokenStream) {
    let mut refuse = |error| *refusals = both(refusals.clone(), Err(error));
    if let ReturnType::Type(_, ty) = &kernel.output {
        let message = "a kernel returns nothing; write its result to a `&mut [T]` parameter";
        refuse(syn::Error::new_spanned(ty, message));
    }
    let mut signature = Signature { constness: None, asyncness: None, abi: None, ..kernel.clone() };
    let (generics, private) = (kernel.generics.clone(), private());
    signature.generics = without_closures(&generics);
    let known = signature.generics.make_where_clause().predicates.len();
    signature.generics.params.insert(0, syn::parse_quote!('launch));
    signature.output = syn::parse_quote!(-> #private::Launch<'launch>);
    signature.inputs.clear();
    let mut packing = TokenStream::new();
    for (position, param) in kernel.inputs.iter_mut().enumerate() {
        let FnArg::Typed(param) = param else {
            let message = "a kernel is a free function; pass the value as a parameter";
            refuse(syn::Error::new_spanned(param, message));
            continue;
        };
        match parameter(position, param, &generics, &mut signature) {
            Ok(statements) => packing.extend(statements),
            Err(error) => {
                refuse(error);
                signature.inputs.push(syn::parse_quote!(_: impl ::core::marker::Sized));
            }
        }
    }
    kernel.generics = twin_generics(&generics);
    let added = signature.generics.make_where_clause().predicates.iter().skip(known).cloned();
    kernel.generics.make_where_clause().predicates.extend(added);
    (signature, packing)
}

/// The generics of a kernel's twins, without those of its function parameters.
fn without_closures(generics: &Generics) -> Generics {
    let (closures, mut kept) = (closure_params(generics), twin_generics(generics));
    let is_closure = |ty: &Type| closures.iter().any(|name| is_named(ty, name));
    let params = std::mem::take(&mut kept.params).into_iter();
    kept.params = params
        .filter(|param| !matches!(param, GenericParam::Type(ty) if closures.contains(&ty.ident)))
        .collect();
    let predicates = &mut kept.make_where_clause().predicates;
    *predicates = (std::mem::take(predicates).into_iter())
        .filter(|one| !matches!(one, WherePredicate::Type(bound) if is_closure(&bound.bounded_ty)))
        .collect();
    kept
}

fn parameter(
    position: usize,
    param: &mut PatType,
    generics: &Generics,
    signature: &mut Signature,
) -> syn::Result<TokenStream> {
    let name = match &*param.pat {
        Pat::Ident(name) => name.ident.clone(),
        _ => format_ident!("argument_{position}", span = Span::mixed_site()),
    };
    let (label, launch, ty) = (name.unraw().to_string(), launch_name(), &param.ty);
    let (kind, private) = (param_kind(ty, generics), private());
    let argument = kind.argument(ty);
    let (element, rank, mutable) = match kind {
        ParamKind::Slice { element, mutable } => (element, None, mutable),
        ParamKind::View { element, rank, mutable } => (element, Some(rank), mutable),
        ParamKind::Function(function) => {
            let (inputs, ReturnType::Type(_, result)) = (function.inputs.iter(), &function.output)
            else {
                let message = "a kernel's function parameter returns a value, as `roc_fn!` does";
                return Err(syn::Error::new_spanned(function, message));
            };
            let ty = quote_spanned!(ty.span()=> #private::RocFn<(#(#inputs,)*), #result>);
            signature.inputs.push(syn::parse_quote!(#name: #ty));
            return Ok(quote_spanned!(ty.span()=> #launch.__function(#name);));
        }
        ParamKind::Named => {
            signature.inputs.push(syn::parse_quote!(#name: #argument));
            return Ok(
                quote_spanned!(ty.span()=> <#ty as #private::Parameter>::pack(#name, #label, #launch);),
            );
        }
        ParamKind::Value => {
            if let Type::Reference(_) = **ty {
                let message =
                    "a kernel takes a slice, a view, a function or a value; remove the `&`";
                return Err(syn::Error::new_spanned(ty, message));
            }
            signature.inputs.push(syn::parse_quote!(#name: #ty));
            return Ok(quote_spanned!(ty.span()=> #launch.__value::<#ty>(&#name);));
        }
    };
    if generic_arguments(generics).into_iter().any(|name| mentions(element, name)) {
        let bound = quote_spanned!(element.span()=> #element: #private::Element);
        signature.generics.make_where_clause().predicates.push(syn::parse2(bound)?);
    }
    signature.inputs.push(syn::parse_quote!(#name: #argument));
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
