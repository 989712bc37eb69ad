//! `#[roc_device]`: the function as written, and hidden twins for device code to call.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::visit_mut::VisitMut;
use syn::{Ident, ImplItem, Item, ItemEnum, ItemFn, ItemImpl, ItemStruct};

use super::method::{Method, describer, tracks_caller};
use super::{standard, traits};
use crate::describe::{Setting, describe};
use crate::desugar::{self, Surroundings, both, check_signature};
use crate::gate::{Gatekeeper, Gates, plain_name};
use crate::lifetimes::Namer;
use crate::root::{allow_lints, private};
use crate::signature::{WithSelf, for_twins, twin_generics, value_params};
use crate::twin::RECURSION_CHECK;

pub fn expand(arguments: TokenStream, mut item: Item) -> TokenStream {
    if let Item::Struct(ItemStruct { attrs, ident, .. })
    | Item::Enum(ItemEnum { attrs, ident, .. }) = &mut item
    {
        let error = crate::derive::derived::note(attrs, ident).err();
        let error = error.map(syn::Error::into_compile_error);
        return quote!(#item #error);
    }
    let mut original = item.clone();
    match (&mut original, &mut item) {
        (Item::Fn(original), Item::Fn(twin)) => twin.sig = for_twins(&mut original.sig),
        (Item::Impl(original), Item::Impl(twin)) if twin.trait_.is_none() => {
            for pair in original.items.iter_mut().zip(&mut twin.items) {
                if let (ImplItem::Fn(original), ImplItem::Fn(twin)) = pair {
                    twin.sig = for_twins(&mut original.sig);
                }
            }
        }
        _ => {}
    }
    let with = |twins: TokenStream| quote!(#original #twins);
    let items = match &item {
        _ if !arguments.is_empty() => {
            let message = "options go on the kernel, and cover the functions that it calls";
            Err(syn::Error::new_spanned(arguments, message))
        }
        Item::Fn(function) => function_twins(function).map(with),
        Item::Impl(block) => match standard::twins(block) {
            Some(twins) => twins.map(with),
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
    quote!(#[allow(dead_code, clippy::implied_bounds_in_impls)] #shares #items)
}

fn function_twins(ItemFn { attrs, vis, sig, block }: &ItemFn) -> syn::Result<TokenStream> {
    if let Some(receiver) = sig.receiver() {
        let message = "put `#[roc_device]` on the whole `impl` block";
        return Err(syn::Error::new_spanned(receiver, message));
    }
    let (name, allow, private) = (&sig.ident, allow_lints(), private());
    let check = Ident::new(RECURSION_CHECK, name.span());
    if let Err(first) = check_signature(sig) {
        let errors = both(Err(first.clone()), desugar::function(sig, block, None)).err();
        let errors = errors.map(syn::Error::into_compile_error);
        // rustc says nothing about the use of a value whose type is an error, so callers add none.
        let refusal = first.into_iter().next().map(syn::Error::into_compile_error);
        return Ok(quote! {
            #errors
            #allow #vis struct #name {}
            #allow impl #name {
                #vis const #check: () = ();
                #vis fn marked_roc_device() -> [(); { #refusal }] { loop {} }
            }
        });
    }
    // A body that is refused keeps its twins, so that its callers add no errors.
    let (mut function, errors) = match desugar::function(sig, block, None) {
        Ok(function) => (function, None),
        Err(errors) => (desugar::stand_in(sig)?, Some(errors.into_compile_error())),
    };
    function.tracks_caller = tracks_caller(attrs);
    let (keeper, plain) =
        (Gatekeeper { signature: sig, has_generic_owner: false }, plain_name(name));
    let copy = keeper.plain_copy(&plain, block, false);
    function.gates = Gates {
        describing: keeper.describing(quote!(#name::#plain)),
        cpu: keeper.cpu(quote!(#name::roc_device_description), quote!(#name {},)),
    };
    let description = describe(sig, &function, Setting::Function);
    let describer =
        describer(&format_ident!("roc_device_description"), quote!(self,), sig, Some(description));
    let cpu = crate::cpu::function_twin(sig, &function);
    let callees = &function.recursion_checks;
    // rustc reports a cycle at this declaration, so it stands where the function's name does.
    let declaration = quote::quote_spanned!(name.span()=> const #check: ());
    Ok(quote! {
        #allow #[doc(hidden)]
        #vis struct #name {}

        #allow #[doc(hidden)]
        impl #name {
            #vis #declaration = { use #private as __p; #callees };
            #[inline] #vis fn marked_roc_device() -> Self { Self {} }
            #copy
            #vis #describer
            #[inline] #vis #cpu
        }

        const _: () = #name::#check;
        #errors
    })
}

fn impl_twins(block: &ItemImpl) -> syn::Result<TokenStream> {
    let (mut generics, mut ty) = (twin_generics(&block.generics), *block.self_ty.clone());
    Namer::new(&mut generics).visit_type_mut(&mut ty);
    let type_params = value_params(&block.generics);
    let surroundings =
        &Surroundings { type_params, self_type: Some(ty.clone()), is_inherent: true };
    let (mut items, mut on_cpu) = (TokenStream::new(), TokenStream::new());
    for item in &block.items {
        if let ImplItem::Fn(function) = item {
            let method = Method::new(function, block, surroundings);
            let [own, of_copy] = method.callers(&generics);
            items.extend([method.twins().unwrap_or_else(syn::Error::into_compile_error), own]);
            on_cpu.extend(of_copy);
        }
    }
    let (twin, (params, _, bounds)) = (crate::cpu::twin_type(&ty), generics.split_for_impl());
    let Some(twin) = twin else {
        return Ok(quote!(impl #params #ty #bounds { #items #on_cpu }));
    };
    let mut of_twin: ItemImpl = syn::parse2(quote!(impl #params #twin #bounds { #on_cpu }))?;
    WithSelf(&ty).visit_item_impl_mut(&mut of_twin);
    Ok(quote!(impl #params #ty #bounds { #items } #of_twin))
}
