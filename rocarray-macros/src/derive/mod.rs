//! `#[derive(DeviceStruct)]`.

mod borrowing;
pub mod derived;
mod enumeration;

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Fields, Generics, parse_quote};

use crate::root::{allow_lints, private};
use crate::twin::RECURSION_CHECK;

/// The bodies of the traits that structs and enums implement differently.
struct Methods {
    described: TokenStream,
    value: TokenStream,
    leaves: TokenStream,
    element: TokenStream,
}

/// Implements the device traits for a struct or an enum.
pub fn device_struct(input: &DeriveInput) -> syn::Result<TokenStream> {
    check(input)?;
    let (generics, private) = (crate::signature::twin_generics(&input.generics), private());
    let (name, (params, arguments, bounds)) = (&input.ident, generics.split_for_impl());
    let table = crate::entry::slots::table(&quote!(#name #arguments));
    let (methods, constructors, fields): (_, _, Vec<_>) = match &input.data {
        Data::Struct(syn::DataStruct { fields, .. }) => {
            (record(input, fields), constructor(input, &generics, fields), fields.iter().collect())
        }
        Data::Enum(data) => (
            enumeration::methods(input, data)?,
            enumeration::constructors(input, &generics, data),
            data.variants.iter().flat_map(|variant| &variant.fields).collect(),
        ),
        Data::Union(data) => {
            let message = "device code has no unions; use a struct, with `to_bits` and `from_bits`";
            return Err(syn::Error::new(data.union_token.span, message));
        }
    };
    let (beside, traits) = match &input.data {
        Data::Struct(syn::DataStruct { fields, .. })
            if input.generics.lifetimes().next().is_some() =>
        {
            let twin = borrowing::twin(input, &generics, fields, &table);
            let parameter = borrowing::parameter(input, &generics, fields);
            (Some(quote!(#twin #parameter)), None)
        }
        _ => (None, Some(plain_data(input, &generics, &fields, &methods, &table))),
    };
    let (described, allow) = (methods.described, allow_lints());
    Ok(quote! {
        #beside
        #allow
        const _: () = {
            use #private as __p;

            #[automatically_derived]
            unsafe impl #params __p::Described for #name #arguments #bounds { #described }
            #[automatically_derived]
            impl #params __p::Referent for #name #arguments #bounds {}
            #[automatically_derived]
            impl #params __p::Concrete for #name #arguments #bounds {}

            // The CPU copies values bit by bit. rustc quotes this name if the type has a destructor.
            trait DeviceTypesCannotImplementDrop {}
            #[allow(drop_bounds)]
            impl<__T: ::core::ops::Drop> DeviceTypesCannotImplementDrop for __T {}
            impl #params DeviceTypesCannotImplementDrop for #name #arguments #bounds {}

            #traits
            #constructors
        };
    })
}

/// The traits of a type without references. It is a value or an element if it is `Copy` and its fields
/// are; the binders keep a false bound from being an error.
fn plain_data(
    input: &DeriveInput,
    generics: &Generics,
    fields: &[&syn::Field],
    Methods { value, leaves, element, .. }: &Methods,
    table: &TokenStream,
) -> TokenStream {
    let (name, (params, arguments, bounds)) = (&input.ident, generics.split_for_impl());
    let (types, derived): (Vec<_>, _) =
        (fields.iter().map(|field| &field.ty).collect(), derived::impls(input));
    let bounds_with = |bound: TokenStream| {
        let mut clause = generics.clone().make_where_clause().clone();
        clause.predicates.push(parse_quote!(for<'any> #name #arguments: ::core::marker::Copy));
        clause.predicates.extend(
            types.iter().map(|ty| -> syn::WherePredicate { parse_quote!(for<'any> #ty: #bound) }),
        );
        clause
    };
    let [as_value, as_element] = [quote!(__p::DeviceValue), quote!(__p::Element)].map(bounds_with);
    quote! {
        #[automatically_derived]
        impl #params __p::OnCpu for #name #arguments #bounds {
            type __Cpu = Self;
        }
        #[automatically_derived]
        impl #params __p::FromCpu for #name #arguments #bounds {
            type __Native = Self;
        }
        #[automatically_derived]
        unsafe impl #params __p::Leaves for #name #arguments #bounds {
            const __OPERATORS: __p::Operators = #table;
            const __IMPLS: __p::Impls = #derived #(.and(<#types as __p::Leaves>::__IMPLS))*;
            #leaves
        }
        #[automatically_derived]
        unsafe impl #params __p::DeviceValue for #name #arguments #as_value { #value }
        #[automatically_derived]
        unsafe impl #params __p::Element for #name #arguments #as_element { #element }
    }
}

fn check(input: &DeriveInput) -> syn::Result<()> {
    let is_tag = matches!(&input.data, Data::Enum(data) if data.variants.iter().all(|v| v.fields.is_empty()));
    for attribute in input.attrs.iter().filter(|attribute| attribute.path().is_ident("repr")) {
        for token in attribute.meta.require_list()?.tokens.clone() {
            let message = match &*token.to_string() {
                "packed" => "devices need aligned fields; remove `packed`",
                "align" if is_tag => {
                    "devices move an enum without fields as one number; remove `align`"
                }
                "u128" | "i128" => "a device enum's discriminants have at most 64 bits",
                _ => continue,
            };
            return Err(syn::Error::new(token.span(), message));
        }
    }
    Ok(())
}

fn member_names(fields: &Fields) -> Vec<String> {
    fields.members().map(|member| crate::describe::member_name(&member)).collect()
}

fn record(input: &DeriveInput, fields: &Fields) -> Methods {
    let name = input.ident.unraw().to_string();
    let members: Vec<_> = fields.members().collect();
    let (names, parts) =
        (member_names(fields), fields.iter().map(|field| &field.ty).collect::<Vec<_>>());
    let types = fields.iter().map(|field| {
        let ty = &field.ty;
        quote_spanned!(ty.span()=> <#ty as __p::Described>::ty())
    });
    let hidden = derived::hidden(input);
    let (indices, own): (Vec<_>, Vec<_>) = fields.iter().map(|field| &field.ty).enumerate().unzip();
    Methods {
        element: quote! {
            const __IS_CONVERTED: bool = false #(|| <#own as __p::Element>::__IS_CONVERTED)*;
            #[inline]
            fn __encode(&self, __placement: &__p::Placement, __bytes: &mut [::core::primitive::u8]) {
                #(__placement.put(#indices, &self.#members, __bytes);)*
            }
            #[inline]
            fn __decode(__placement: &__p::Placement, __bytes: &[::core::primitive::u8]) -> Self {
                Self { #(#members: __placement.get(#indices, __bytes)),* }
            }
            fn __is_verbatim(__placement: &__p::Placement) -> bool {
                true #(&& __placement.is_verbatim::<#own>(#indices, ::core::mem::offset_of!(Self, #members)))*
            }
        },
        described: quote! {
            fn ty() -> __p::Type {
                __p::Type::Struct(::std::sync::Arc::new(__p::StructType {
                    id: __p::typeid::of::<Self>(),
                    name: #name,
                    fields: ::std::vec![#(__p::Field {
                        name: #names, offset: ::core::mem::offset_of!(Self, #members),
                        size: ::core::mem::size_of::<#parts>(), ty: #types,
                    }),*],
                    size: ::core::mem::size_of::<Self>(),
                    align: ::core::mem::align_of::<Self>(),
                    operators: <__p::cpu::Cpu<Self> as __p::Leaves>::__OPERATORS,
                    hidden: #hidden,
                }))
            }

            fn constant(&self) -> __p::Constant {
                __p::Constant::Parts(::std::vec![#(<#parts as __p::Described>::constant(&self.#members)),*])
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
            #[inline]
            unsafe fn __load(__from: *const Self) -> Self {
                Self { #(#members: unsafe { <#parts as __p::Leaves>::__load(&raw const (*__from).#members) }),* }
            }
            #[inline]
            unsafe fn __store(__to: *mut Self, __value: Self) {
                #(unsafe { <#parts as __p::Leaves>::__store(&raw mut (*__to).#members, __value.#members) };)*
            }
        },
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
    let (run, allow) = (crate::cpu::constructor_twin(name, generics, &types), allow_lints());
    let check = quote::format_ident!("{RECURSION_CHECK}");
    quote! {
        #allow pub struct __RocTwins<T>(::core::marker::PhantomData<T>);
        #allow impl #params __RocTwins<#ty> #bounds {
            pub fn roc_device_description<__A>(self, _: __A, _: #ty) -> impl __p::Describer {
                || __p::Function::BuiltIn(__p::BuiltIn::Constructor(""))
            }

            #[inline(always)] pub #run
        }
        #allow #[doc(hidden)] impl #params #ty #bounds {
            pub const #check: () = ();
            #[inline(always)]
            pub fn marked_roc_device() -> __RocTwins<Self> {
                __RocTwins(::core::marker::PhantomData)
            }
        }
    }
}
