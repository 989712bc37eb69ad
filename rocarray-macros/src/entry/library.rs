//! `#[core_functions(module)]`: functions of `core`, written in the kernel language for `rocarray` itself.
//!
//! Only their twins are compiled, under the names that calls of the originals look for. A type parameter
//! may stand for a reference, so a body cannot call a method of one, unless it is a `DeviceValue`.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{
    FnArg, Generics, Ident, ImplItem, ImplItemFn, Item, ItemFn, ItemImpl, Signature, Type,
    parse_quote,
};

use super::method::describer;
use crate::ast::Function;
use crate::describe::{Setting, describe};
use crate::desugar::{self, Surroundings};
use crate::root::{allow_lints, private};
use crate::signature::{
    ANY_VALUE, ITERATORS, has_bound, input_types, result_parameter, twin_generics, value_params,
    with_self,
};
use crate::twin::{RECURSION_CHECK, Twin};

pub fn expand(module: &Ident, item: Item) -> syn::Result<TokenStream> {
    match item {
        Item::Fn(function) => free(module, function),
        Item::Impl(mut block) => {
            loosen(&mut block.generics);
            let methods = block.items.iter().filter_map(|item| match item {
                ImplItem::Fn(function) => Some(method(module, &block, function.clone())),
                _ => None,
            });
            methods.collect()
        }
        _ => Err(syn::Error::new_spanned(item, "this goes on a function or an `impl`")),
    }
}

fn loosen(generics: &mut Generics) {
    let (private, any) = (private(), format_ident!("{ANY_VALUE}"));
    for name in value_params(generics) {
        if !has_bound(generics, &name, &["DeviceValue", "IntoIterator"])
            && !has_bound(generics, &name, &ITERATORS)
        {
            generics.make_where_clause().predicates.push(parse_quote!(#name: #private::#any));
        }
    }
}

fn desugared(
    module: &Ident,
    sig: &Signature,
    body: &syn::Block,
    outer: &Generics,
) -> syn::Result<Function> {
    let surroundings = Surroundings { type_params: value_params(outer), ..Surroundings::default() };
    let function = desugar::function(sig, body, Some(&surroundings))?;
    Ok(Function { library: Some(module.to_string()), tracks_caller: true, ..function })
}

fn free(module: &Ident, ItemFn { attrs, mut sig, block, .. }: ItemFn) -> syn::Result<TokenStream> {
    loosen(&mut sig.generics);
    let function = desugared(module, &sig, &block, &Generics::default())?;
    let description = describe(&sig, &function, Setting::Function);
    let describer =
        describer(&format_ident!("roc_device_description"), quote!(self,), &sig, Some(description));
    let (name, check) = (&sig.ident, format_ident!("{RECURSION_CHECK}"));
    let (cpu, allow) = (crate::cpu::function_twin(&sig, &function), allow_lints());
    Ok(quote! {
        #(#attrs)*
        #allow
        pub struct #name;

        #allow
        impl #name {
            pub const #check: () = ();
            #[inline]
            pub fn marked_roc_device() -> Self { Self }
            pub #describer
            #[inline]
            pub #cpu
        }
    })
}

fn method(
    module: &Ident,
    block: &ItemImpl,
    ImplItemFn { mut sig, block: body, .. }: ImplItemFn,
) -> syn::Result<TokenStream> {
    let (own, private, allow) = (&*block.self_ty, private(), allow_lints());
    loosen(&mut sig.generics);
    let Some(FnArg::Receiver(receiver)) = sig.inputs.first_mut() else {
        return Err(syn::Error::new_spanned(sig, "this needs a `self`"));
    };
    let mut position = match &*receiver.ty {
        Type::Reference(reference) if reference.mutability.is_some() => quote!(#private::ByMut),
        Type::Reference(_) => quote!(#private::ByRef),
        _ => quote!(#private::ByValue),
    };
    *receiver.ty = with_self(&receiver.ty, own);
    let element = if let Type::Slice(slice) = own { Some(&slice.elem) } else { None };
    if element.is_some() {
        position = quote!(#private::OfSlice<#position>);
    } else if module == "iter" {
        position = quote!(#private::Forwarded<#position>);
    }
    let function = desugared(module, &sig, &body, &block.generics)?;
    let description = describe(&sig, &function, Setting::Function);
    let (name, outer, generics) = (
        Twin::DescribeMethod.of(&sig.ident),
        twin_generics(&block.generics),
        twin_generics(&sig.generics),
    );
    let (inputs, result, bounds) =
        (input_types(&sig).skip(1), result_parameter(&sig), &generics.where_clause);
    let finder = quote! {
        pub fn #name #generics(self, arguments: (#(#inputs,)*), result: #result)
            -> #private::Found<impl #private::Describer, #position, #private::Certain> #bounds
    };
    let (params, _, bounds) = outer.split_for_impl();
    let of_array = element.map(|element| {
        let mut outer = outer.clone();
        outer.params.push(parse_quote!(const LEN: usize));
        let (params, ..) = outer.split_for_impl();
        quote! {
            #allow
            impl #params #private::Subject<[#element; LEN]> #bounds {
                #finder { #private::unreached::<#private::Subject<#own>>().#name(arguments, result) }
            }
        }
    });
    let cpu = crate::cpu::library_twin(block, &sig, &function);
    Ok(quote! {
        #allow
        impl #params #private::Subject<#own> #bounds {
            #finder { #private::Found::new(#description) }
        }
        #of_array
        #allow
        #cpu
    })
}
