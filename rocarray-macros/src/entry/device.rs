//! `#[roc_device]`: the function as written, and hidden twins for device code to call.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{FnArg, Ident, ImplItem, ImplItemFn, Item, ItemFn, ItemImpl, ReturnType, Signature};

use super::{conditions, value_params};
use crate::describe::{check_signature, describe, describer_name, finder_name};
use crate::syntax::{self, MethodKind, classify_method, twin_generics, with_holder};

/// Each function's constant of this name uses those of its callees. So mutual recursion is a
/// cycle of constants, and rustc's message for one quotes the name.
const ACYCLIC: &str = "DEVICE_CODE_CANNOT_RECURSE_SO_WRITE_A_LOOP";

pub fn expand(arguments: TokenStream, item: &Item) -> TokenStream {
    let twins = match item {
        _ if !arguments.is_empty() => {
            let message = "options go on the kernel, and cover the functions that it calls";
            Err(syn::Error::new_spanned(arguments, message))
        }
        Item::Fn(function) => function_twins(function),
        Item::Impl(block) => impl_twins(block),
        _ => Err(syn::Error::new_spanned(item, "`#[roc_device]` goes on a function or an `impl`")),
    };
    let twins = twins.unwrap_or_else(syn::Error::into_compile_error);
    // A `shared()` value is a reference, which authors bind with `let mut` all the same.
    let shares = quote!(#item).to_string().contains("shared").then(|| quote!(#[allow(unused_mut)]));
    quote!(#[allow(dead_code)] #shares #item #twins)
}

/// A function with the parameters of `signature`, which gives its result and its description.
fn describer(name: Ident, signature: &Signature, closure: &TokenStream) -> TokenStream {
    let private = syntax::private();
    let result = match &signature.output {
        ReturnType::Default => quote!(()),
        ReturnType::Type(_, ty) => quote!(#ty),
    };
    let mut twin = Signature { ident: name, constness: None, ..signature.clone() };
    twin.generics = twin_generics(&signature.generics);
    twin.output = syn::parse_quote!(-> (#result, impl #private::Describer));
    for param in &mut twin.inputs {
        if let FnArg::Typed(param) = param {
            *param.pat = syn::parse_quote!(_);
        }
    }
    quote!(#twin { (#private::unreached(), #closure) })
}

fn function_twins(function: &ItemFn) -> syn::Result<TokenStream> {
    let ItemFn { attrs, vis, sig, block } = function;
    if let Some(receiver) = sig.receiver() {
        let message = "put `#[roc_device]` on the whole `impl` block";
        return Err(syn::Error::new_spanned(receiver, message));
    }
    check_signature(sig)?;
    let type_params = value_params(&sig.generics);
    let description = describe(sig, block, &type_params, false)?;
    let mut method = sig.clone();
    method.inputs.insert(0, syn::parse_quote!(self));
    let describer = describer(format_ident!("__roc_describe"), &method, &description.closure);
    let cpu = crate::cpu::function_twin(sig, block, &type_params)?;
    let (name, allow, conditions) = (&sig.ident, syntax::allow_lints(), conditions(attrs));
    let (acyclic, imports) = (format_ident!("{ACYCLIC}"), description.imports);
    let callees = description.callees.iter().map(|callee| with_holder(callee, quote!(::#acyclic)));
    Ok(quote! {
        #conditions #allow #[doc(hidden)]
        #vis struct #name {}

        #conditions #allow #[doc(hidden)]
        impl #name {
            #vis const #acyclic: () = { #(#imports)* #(#callees;)* };
            #vis const __ROC_HOLDER: Self = Self {};
            #vis #describer
            #cpu
        }

        #conditions
        const _: () = #name::#acyclic;
    })
}

fn impl_twins(block: &ItemImpl) -> syn::Result<TokenStream> {
    if let Some((_, name, _)) = &block.trait_ {
        let message = "device code cannot call trait methods; define them in a plain `impl`";
        return Err(syn::Error::new_spanned(name, message));
    }
    let methods = block.items.iter().filter_map(|item| match item {
        ImplItem::Fn(method) => Some(method_twins(block, method)),
        _ => None,
    });
    let methods = methods.collect::<syn::Result<Vec<_>>>()?;
    let generics = twin_generics(&block.generics);
    let (generics, _, bounds) = generics.split_for_impl();
    let (ty, allow, conditions) = (&block.self_ty, syntax::allow_lints(), conditions(&block.attrs));
    Ok(quote!(#conditions #allow #[doc(hidden)] impl #generics #ty #bounds { #(#methods)* }))
}

fn method_twins(owner: &ItemImpl, method: &ImplItemFn) -> syn::Result<TokenStream> {
    let ImplItemFn { attrs, vis, sig, block, .. } = method;
    check_signature(sig)?;
    let type_params = [value_params(&owner.generics), value_params(&sig.generics)].concat();
    let closure = describe(sig, block, &type_params, true)?.closure;
    let name = &sig.ident;
    let cpu = crate::cpu::method_twins(sig, block, &type_params)?;
    let mut twins = vec![describer(describer_name(name), sig, &closure)];
    if sig.receiver().is_some() {
        let is_impl = |param: &FnArg| matches!(param, FnArg::Typed(param) if matches!(*param.ty, syn::Type::ImplTrait(_)));
        let generic = sig.generics.params.len() > sig.generics.lifetimes().count()
            || sig.inputs.iter().any(is_impl);
        match classify_method(name) {
            Ok(MethodKind::User) => {}
            Ok(MethodKind::Numeric | MethodKind::Structural) if !generic => {
                let (finder, private) = (finder_name(name), syntax::private());
                twins.push(quote!(fn #finder(&self) -> impl #private::Describer { #closure }));
            }
            _ => {
                let message = format!("device code keeps `{name}` for built-in types; rename this");
                return Err(syn::Error::new_spanned(name, message));
            }
        }
    }
    let conditions = conditions(attrs);
    Ok(quote!(#(#conditions #vis #twins)* #cpu))
}
