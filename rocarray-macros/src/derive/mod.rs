//! `#[derive(DeviceStruct)]`.

pub mod derived;

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Data, DataEnum, DeriveInput, Fields, Generics, Member, parse_quote};

use crate::root::{allow_lints, private};
use crate::twin::RECURSION_CHECK;

/// The bodies of the traits that structs and enums implement differently.
struct Methods {
    described: TokenStream,
    value: TokenStream,
    leaves: TokenStream,
}

/// Implements the device traits for a struct, or for an enum without fields.
pub fn device_struct(input: &DeriveInput) -> syn::Result<TokenStream> {
    check(input)?;
    let (generics, private) = (crate::signature::twin_generics(&input.generics), private());
    let (methods, element) = match &input.data {
        Data::Struct(data) => {
            let [element, constructor] =
                [element, constructor].map(|items| items(input, &generics, &data.fields));
            (record(input, &data.fields), Some(quote!(#element #constructor)))
        }
        Data::Enum(data) => (enumeration(input, data)?, None),
        Data::Union(data) => {
            let message = "device code has no unions; use a struct, with `to_bits` and `from_bits`";
            return Err(syn::Error::new(data.union_token.span, message));
        }
    };
    let (Methods { described, value, leaves }, name) = (methods, &input.ident);
    let (params, arguments, bounds) = generics.split_for_impl();
    Ok(quote!(const _: () = {
        use #private as __p;
        #[automatically_derived]
        unsafe impl #params __p::Described for #name #arguments #bounds { #described }
        #[automatically_derived]
        unsafe impl #params __p::DeviceValue for #name #arguments #bounds { #value }
        #[automatically_derived]
        unsafe impl #params __p::Leaves for #name #arguments #bounds {
            #[inline(always)]
            fn __id() -> ::core::option::Option<::core::any::TypeId> {
                ::core::option::Option::Some(::core::any::TypeId::of::<Self>())
            }
            #leaves
        }
        #[automatically_derived]
        impl #params __p::Referent for #name #arguments #bounds {}
        #[automatically_derived]
        impl #params __p::Concrete for #name #arguments #bounds {}
        #element
    };))
}

fn check(input: &DeriveInput) -> syn::Result<()> {
    if let Some(lifetime) = input.generics.lifetimes().next() {
        let message = "a device struct cannot borrow; pass each slice as a parameter of its own";
        return Err(syn::Error::new_spanned(lifetime, message));
    }
    for attribute in input.attrs.iter().filter(|attribute| attribute.path().is_ident("repr")) {
        let mut tokens = attribute.meta.require_list()?.tokens.clone().into_iter();
        if let Some(packed) = tokens.find(|token| token.to_string() == "packed") {
            let message = "devices need aligned fields; remove `packed`";
            return Err(syn::Error::new(packed.span(), message));
        }
    }
    Ok(())
}

fn record(input: &DeriveInput, fields: &Fields) -> Methods {
    let name = input.ident.unraw().to_string();
    let members: Vec<_> = fields.members().collect();
    let names = members.iter().map(|member| match member {
        Member::Named(name) => name.unraw().to_string(),
        Member::Unnamed(position) => position.index.to_string(),
    });
    let types = fields.iter().map(|field| {
        let ty = &field.ty;
        quote_spanned!(ty.span()=> <#ty as __p::Described>::ty())
    });
    let (operators, derived) = (crate::entry::operator::table(), derived::impls(input));
    let parts = fields.iter().map(|field| &field.ty);
    Methods {
        described: quote! {
            fn ty() -> __p::Type {
                __p::Type::Struct(::std::sync::Arc::new(__p::StructType {
                    id: ::core::any::TypeId::of::<Self>(),
                    name: #name,
                    fields: ::std::vec![#(__p::Field {
                        name: #names, offset: ::core::mem::offset_of!(Self, #members), ty: #types,
                    }),*],
                    size: ::core::mem::size_of::<Self>(),
                    align: ::core::mem::align_of::<Self>(),
                    operators: <Self as __p::Leaves>::__OPERATORS,
                    hides_clone: __p::is_inherent(&Self::clone),
                }))
            }
            fn constant(&self) -> __p::Constant {
                __p::Constant::Parts(::std::vec![#(__p::Described::constant(&self.#members)),*])
            }
        },
        value: quote! {
            const PLACEHOLDER: Self = Self { #(#members: __p::DeviceValue::PLACEHOLDER),* };
            #[inline]
            fn pack(&self, __packer: &mut __p::Packer) {
                #(__p::DeviceValue::pack(&self.#members, __packer);)*
            }
            #[inline]
            fn unpack(__unpacker: &mut __p::Unpacker<'_>) -> Self {
                Self { #(#members: __p::DeviceValue::unpack(__unpacker)),* }
            }
        },
        leaves: quote! {
            const __OPERATORS: __p::Operators = #operators;
            const __IMPLS: __p::Impls = #derived #(.and(<#parts as __p::Leaves>::__IMPLS))*;
            #[inline]
            unsafe fn __load(__from: *const Self) -> Self {
                Self { #(#members: unsafe { __p::Leaves::__load(&raw const (*__from).#members) }),* }
            }
            #[inline]
            unsafe fn __store(__to: *mut Self, __value: Self) {
                #(unsafe { __p::Leaves::__store(&raw mut (*__to).#members, __value.#members) };)*
            }
        },
    }
}

/// A struct is an element if its fields are. The binder keeps a false bound from being an error.
fn element(input: &DeriveInput, generics: &Generics, fields: &Fields) -> TokenStream {
    let mut generics = generics.clone();
    for ty in fields.iter().map(|field| &field.ty) {
        let predicate = parse_quote!(for<'__roc> #ty: __p::Element);
        generics.make_where_clause().predicates.push(predicate);
    }
    let (name, (params, arguments, bounds)) = (&input.ident, generics.split_for_impl());
    quote! {
        #[automatically_derived]
        unsafe impl #params __p::Element for #name #arguments #bounds {}
    }
}

/// A tuple struct's constructor is called as a free function is, so it needs the same twins.
fn constructor(input: &DeriveInput, generics: &Generics, fields: &Fields) -> TokenStream {
    if !matches!(fields, Fields::Unnamed(_)) {
        return TokenStream::new();
    }
    let (name, (params, arguments, bounds)) = (&input.ident, generics.split_for_impl());
    let (ty, types) =
        (quote!(#name #arguments), fields.iter().map(|field| &field.ty).collect::<Vec<_>>());
    let (run, allow) = (crate::cpu::constructor_twin(name, &ty, &types), allow_lints());
    let check = quote::format_ident!("{RECURSION_CHECK}");
    quote! {
        #allow pub struct __RocTwins<T>(::core::marker::PhantomData<T>);
        #allow impl #params __RocTwins<#ty> #bounds {
            pub fn __roc_describe<__A>(self, _: __A, _: #ty) -> __p::Constructor {
                __p::Constructor
            }
            #[inline(always)] pub #run
        }
        #allow #[doc(hidden)] impl #params #ty #bounds {
            pub const #check: () = ();
            #[inline(always)]
            pub fn __roc_twins() -> __RocTwins<Self> {
                __RocTwins(::core::marker::PhantomData)
            }
        }
    }
}

fn enumeration(input: &DeriveInput, data: &DataEnum) -> syn::Result<Methods> {
    if let Some(variant) = data.variants.iter().find(|v| !matches!(v.fields, Fields::Unit)) {
        let message = "device enums have no fields; use a struct of a tag and the values";
        return Err(syn::Error::new_spanned(&variant.fields, message));
    }
    let variants: Vec<_> = data.variants.iter().map(|variant| &variant.ident).collect();
    let Some((first, others)) = variants.split_first() else {
        return Err(syn::Error::new(input.ident.span(), "a device enum needs a variant"));
    };
    let (name, derived) = (input.ident.unraw().to_string(), derived::impls(input));
    let names = variants.iter().map(|variant| variant.unraw().to_string());
    Ok(Methods {
        described: quote! {
            fn ty() -> __p::Type {
                __p::Type::Enum(::std::sync::Arc::new(__p::EnumType {
                    id: ::core::any::TypeId::of::<Self>(),
                    name: #name,
                    variants: ::std::vec![#((#names, Self::#variants as i64)),*],
                    hides_clone: __p::is_inherent(&Self::clone),
                }))
            }
            fn constant(&self) -> __p::Constant {
                __p::Constant::Bits(*self as i64 as u64)
            }
        },
        value: quote! {
            const PLACEHOLDER: Self = Self::#first;
            #[inline]
            fn pack(&self, __packer: &mut __p::Packer) {
                __packer.leaf(*self as i64 as u64, 8);
            }
            #[inline]
            fn unpack(__unpacker: &mut __p::Unpacker<'_>) -> Self {
                match __unpacker.leaf(8) as i64 {
                    #(__tag if __tag == Self::#others as i64 => Self::#others,)*
                    _ => Self::#first,
                }
            }
        },
        leaves: quote!(const __IMPLS: __p::Impls = #derived;),
    })
}
