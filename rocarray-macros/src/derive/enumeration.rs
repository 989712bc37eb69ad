//! The derive for an enum.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{DataEnum, DeriveInput, Fields, Generics, Variant};

use super::{Methods, derived, member_names};
use crate::root::allow_lints;
use crate::twin::Twin;

/// A pattern or an expression of the variant, with a variable for each field.
fn with_variables(variant: &Variant) -> (TokenStream, Vec<syn::Ident>) {
    let (name, members) = (&variant.ident, variant.fields.members());
    let variables: Vec<_> =
        (0..variant.fields.len()).map(|n| format_ident!("__field_{n}")).collect();
    (quote!(Self::#name { #(#members: #variables),* }), variables)
}

fn filled(variant: &Variant, value: &TokenStream) -> TokenStream {
    let (name, members) = (&variant.ident, variant.fields.members());
    quote!(Self::#name { #(#members: #value),* })
}

fn descriptions(data: &DataEnum) -> Vec<TokenStream> {
    let can_cast = data.variants.iter().all(|variant| matches!(variant.fields, Fields::Unit));
    let (mut base, mut step) = (quote!(0), -1i64);
    let describe = |Variant { ident, fields, discriminant, .. }: &Variant| {
        step += 1;
        match discriminant {
            _ if can_cast => (base, step) = (quote!(Self::#ident), 0),
            Some((_, value)) => (base, step) = (quote!((#value)), 0),
            None => {}
        }
        let (name, names) = (ident.unraw().to_string(), member_names(fields));
        let types = fields
            .iter()
            .map(|syn::Field { ty, .. }| quote_spanned!(ty.span()=> <#ty as __p::Described>::ty()));
        quote!(__p::Variant { name: #name, discriminant: #base as i64 + #step, fields: ::std::vec![#((#names, #types)),*] })
    };
    data.variants.iter().map(describe).collect()
}

/// The body of `Element`. The fields of all variants are numbered together, after the tag.
fn conversion(data: &DataEnum) -> TokenStream {
    let (mut encodes, mut decodes, mut next) = (Vec::new(), Vec::new(), 1usize);
    for (number, variant) in (0u32..).zip(&data.variants) {
        let ((value, variables), first) = (with_variables(variant), next);
        next += variables.len();
        let parts: Vec<_> = (first..next).collect();
        encodes
            .push(quote!(#value => { #(__placement.put(#parts, #variables, __bytes);)* #number }));
        let pattern = if number == 0 { quote!(_) } else { quote!(#number) };
        let (name, members) = (&variant.ident, variant.fields.members());
        decodes.push(
            quote!(#pattern => Self::#name { #(#members: __placement.get(#parts, __bytes)),* }),
        );
    }
    decodes.rotate_left(1);
    quote! {
        const __IS_CONVERTED: bool = true;

        #[inline]
        fn __encode(&self, __placement: &__p::Placement, __bytes: &mut [::core::primitive::u8]) {
            let __variant = match self { #(#encodes)* };
            __placement.put_variant(__variant, __bytes);
        }

        #[inline]
        fn __decode(__placement: &__p::Placement, __bytes: &[::core::primitive::u8]) -> Self {
            match __placement.variant(__bytes) { #(#decodes,)* }
        }
    }
}

pub fn methods(input: &DeriveInput, data: &DataEnum) -> syn::Result<Methods> {
    if let Some(lifetime) = input.generics.lifetimes().next() {
        let message = "a device enum cannot borrow; hold an index, or use a struct or an `Option`";
        return Err(syn::Error::new_spanned(lifetime, message));
    }
    let Some(first) = data.variants.first() else {
        return Err(syn::Error::new(input.ident.span(), "a device enum needs a variant"));
    };
    let (patterns, variables): (Vec<_>, Vec<_>) = data.variants.iter().map(with_variables).unzip();
    let numbers: Vec<_> = (0..data.variants.len() as u32).collect();
    let (name, variants, hidden) =
        (input.ident.unraw().to_string(), descriptions(data), derived::hidden(input));
    let placeholder = filled(first, &quote!(__p::DeviceValue::PLACEHOLDER));
    let with_fields = data
        .variants
        .iter()
        .zip(patterns.iter().zip(&variables))
        .filter(|(v, _)| !v.fields.is_empty());
    let packs = with_fields.map(|(variant, (pattern, variables))| {
        let types = variant.fields.iter().map(|field| &field.ty);
        quote!(match self {
            #pattern => { #(__p::DeviceValue::pack(#variables, __packer);)* }
            _ => { #(__p::DeviceValue::pack(&<#types as __p::DeviceValue>::PLACEHOLDER, __packer);)* }
        })
    });
    let unpacked = data
        .variants
        .iter()
        .map(|variant| filled(variant, &quote!(__p::DeviceValue::unpack(__unpacker))));
    let is_tag = data.variants.iter().all(|variant| variant.fields.is_empty());
    let leaves = is_tag.then(|| {
        quote! {
            #[inline]
            unsafe fn __load(__from: *const Self) -> Self {
                unsafe { __p::load_tag(__from) }
            }

            #[inline]
            unsafe fn __store(__to: *mut Self, __value: Self) {
                unsafe { __p::store_tag(__to, __value) }
            }
        }
    });
    Ok(Methods {
        element: conversion(data),
        described: quote! {
            fn ty() -> __p::Type {
                __p::Type::Enum(::std::sync::Arc::new(__p::EnumType {
                    id: __p::typeid::of::<Self>(),
                    name: #name,
                    variants: ::std::vec![#(#variants),*],
                    size: ::core::mem::size_of::<Self>(),
                    align: ::core::mem::align_of::<Self>(),
                    operators: <Self as __p::Leaves>::__OPERATORS,
                    hidden: #hidden,
                }))
            }

            fn constant(&self) -> __p::Constant {
                match self {
                    #(#patterns => __p::Constant::variant(#numbers, ::std::vec![#(__p::Described::constant(#variables)),*]),)*
                }
            }
        },
        value: quote! {
            const PLACEHOLDER: Self = #placeholder;

            #[inline]
            fn pack(&self, __packer: &mut __p::Packer) {
                __p::DeviceValue::pack(&match self { #(#patterns => #numbers,)* }, __packer);
                #(#packs)*
            }

            #[inline]
            fn unpack(__unpacker: &mut __p::Unpacker<'_>) -> Self {
                let __number: u32 = __p::DeviceValue::unpack(__unpacker);
                let mut __found = #placeholder;
                #(match (#unpacked) {
                    __variant if __number == #numbers => __found = __variant,
                    _ => {}
                })*
                __found
            }
        },
        leaves: quote!(#leaves),
    })
}

/// A tuple variant is called as an associated function is, so it needs the same twins.
pub fn constructors(input: &DeriveInput, generics: &Generics, data: &DataEnum) -> TokenStream {
    let callable =
        data.variants.iter().filter(|variant| matches!(variant.fields, Fields::Unnamed(_)));
    let twins = callable.map(|variant| {
        let ((value, variables), name) =
            (with_variables(variant), variant.ident.unraw().to_string());
        let types = variant.fields.iter().map(|field| &field.ty);
        let [describe, run] = [Twin::Describe, Twin::Run].map(|twin| twin.of(&variant.ident));
        quote! {
            pub fn #describe<__A>(_: __A, _: Self) -> impl __p::Describer {
                || __p::Function::BuiltIn(__p::BuiltIn::Constructor(#name))
            }

            #[inline(always)]
            pub fn #run(#(#variables: #types,)* _: impl __p::cpu::Cx) -> __p::cpu::Outcome<Self> {
                __p::cpu::Ok(#value)
            }
        }
    });
    let (name, (params, arguments, bounds), allow) =
        (&input.ident, generics.split_for_impl(), allow_lints());
    quote!(#allow #[doc(hidden)] impl #params #name #arguments #bounds { #(#twins)* })
}
