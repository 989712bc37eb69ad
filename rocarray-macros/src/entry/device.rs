//! `#[roc_device]`: the function as written, and hidden twins for device code to call.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Ident, ImplItem, Item, ItemEnum, ItemFn, ItemImpl, ItemStruct};

use super::method::{Method, describer};
use super::{operator, traits};
use crate::describe::{Setting, describe};
use crate::desugar::{self, Surroundings, check_signature};
use crate::root::{allow_lints, private};
use crate::signature::{twin_generics, value_params};
use crate::twin::RECURSION_CHECK;

pub fn expand(arguments: TokenStream, mut item: Item) -> TokenStream {
    if let Item::Struct(ItemStruct { attrs, ident, .. })
    | Item::Enum(ItemEnum { attrs, ident, .. }) = &mut item
    {
        let error = crate::derive::derived::note(attrs, ident).err();
        let error = error.map(syn::Error::into_compile_error);
        return quote!(#item #error);
    }
    let with = |twins: TokenStream| quote!(#item #twins);
    let items = match &item {
        _ if !arguments.is_empty() => {
            let message = "options go on the kernel, and cover the functions that it calls";
            Err(syn::Error::new_spanned(arguments, message))
        }
        Item::Fn(function) => function_twins(function).map(with),
        Item::Impl(block) => match operator::row(block) {
            Some(row) => operator::twins(block, row).map(with),
            None if block.trait_.is_some() => traits::implementation(block),
            None => impl_twins(block).map(with),
        },
        Item::Trait(declaration) => traits::declaration(declaration),
        _ => {
            let message = "`#[roc_device]` goes on a function, an `impl`, a trait, a type, a `macro_rules!` or a module";
            Err(syn::Error::new_spanned(&item, message))
        }
    };
    let items = items.unwrap_or_else(|error| with(error.into_compile_error()));
    // A `shared()` value is a reference, which authors bind with `let mut` all the same.
    let shares = quote!(#item).to_string().contains("shared").then(|| quote!(#[allow(unused_mut)]));
    quote!(#[allow(dead_code)] #shares #items)
}

fn function_twins(ItemFn { vis, sig, block, .. }: &ItemFn) -> syn::Result<TokenStream> {
    if let Some(receiver) = sig.receiver() {
        let message = "put `#[roc_device]` on the whole `impl` block";
        return Err(syn::Error::new_spanned(receiver, message));
    }
    check_signature(sig)?;
    let function = desugar::function(sig, block, None)?;
    let description = describe(sig, &function, Setting::Function);
    let describer =
        describer(&format_ident!("__roc_describe"), quote!(self,), sig, Some(description));
    let cpu = crate::cpu::function_twin(sig, &function);
    let (name, allow, private) = (&sig.ident, allow_lints(), private());
    let (check, callees) = (Ident::new(RECURSION_CHECK, name.span()), &function.recursion_checks);
    // rustc reports a cycle at this declaration, so it stands where the function's name does.
    let declaration = quote::quote_spanned!(name.span()=> const #check: ());
    Ok(quote! {
        #allow #[doc(hidden)]
        #vis struct #name {}

        #allow #[doc(hidden)]
        impl #name {
            #vis #declaration = { use #private as __p; #callees };
            #[inline] #vis fn __roc_twins() -> Self { Self {} }
            #vis #describer
            #[inline] #vis #cpu
        }

        const _: () = #name::#check;
    })
}

fn impl_twins(block: &ItemImpl) -> syn::Result<TokenStream> {
    let (ty, mut items) = (&*block.self_ty, TokenStream::new());
    let type_params = value_params(&block.generics);
    let surroundings =
        &Surroundings { type_params, self_type: Some(ty.clone()), is_inherent: true };
    for item in &block.items {
        if let ImplItem::Fn(function) = item {
            let method = Method::new(function, surroundings);
            items.extend([method.twins()?, method.callers()]);
        }
    }
    let generics = twin_generics(&block.generics);
    let (generics, _, bounds) = generics.split_for_impl();
    Ok(quote!(impl #generics #ty #bounds { #items }))
}
