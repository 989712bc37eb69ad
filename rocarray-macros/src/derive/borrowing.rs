//! A struct that holds references or views.
//!
//! The CPU's copy of a kernel can hold no reference, so it gets a *twin* of the struct with handles. The
//! host has arrays in place of slices, so it gets a struct of arguments.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::visit_mut::VisitMut;
use syn::{DeriveInput, Field, Fields, GenericParam, Generics, Lifetime, Type, parse_quote};

use crate::lifetimes::Only;
use crate::root::{allow_lints, private};
use crate::signature::{ParamKind, generic_arguments, mentions, param_kind};

/// A struct like the input, with these generics and field types.
fn define(
    input: &DeriveInput,
    name: &syn::Ident,
    generics: &Generics,
    fields: &Fields,
    ty: impl Fn(&Field) -> Type,
) -> TokenStream {
    let (mut fields, vis, bounds) = (fields.clone(), &input.vis, &generics.where_clause);
    for field in &mut fields {
        field.ty = ty(field);
        field.attrs.retain(|attribute| attribute.path().is_ident("doc"));
    }
    match fields {
        Fields::Named(_) => quote!(#vis struct #name #generics #bounds #fields),
        _ => quote!(#vis struct #name #generics #fields #bounds;),
    }
}

pub fn twin(
    input: &DeriveInput,
    generics: &Generics,
    fields: &Fields,
    table: &TokenStream,
) -> TokenStream {
    let (name, twin) = (&input.ident, crate::cpu::twin_name(&input.ident));
    let definition =
        define(input, &twin, generics, fields, |field| crate::cpu::field_type(&field.ty, generics));
    let ((params, arguments, bounds), private, allow) =
        (generics.split_for_impl(), private(), allow_lints());
    let derived = super::derived::impls(input);
    quote! {
        #allow
        #[doc(hidden)]
        #definition

        const _: () = {
            use #private as __p;

            impl #params __p::OnCpu for #name #arguments #bounds {
                type __Cpu = #twin #arguments;
            }

            impl #params __p::FromCpu for #twin #arguments #bounds {
                type __Native = #name #arguments;
            }

            impl #params __p::Referent for #twin #arguments #bounds {}

            unsafe impl #params __p::Leaves for #twin #arguments #bounds {
                const __IMPLS: __p::Impls = #derived.and(__p::Impls::CLONE);
                const __OPERATORS: __p::Operators = #table;
            }
        };
    }
}

/// The struct of arguments, and what lets a kernel take it.
pub fn parameter(input: &DeriveInput, generics: &Generics, fields: &Fields) -> TokenStream {
    let (name, private) = (&input.ident, private());
    let borrows = |ty: &Type| generics.lifetimes().any(|param| mentions(ty, &param.lifetime.ident));
    let kinds: Vec<_> = fields.iter().map(|field| param_kind(&field.ty, generics)).collect();
    let is_passable = |(field, kind): (&Field, &ParamKind<'_>)| match kind {
        ParamKind::Slice { element, .. } | ParamKind::View { element, .. } => !borrows(element),
        ParamKind::Value => !borrows(&field.ty),
        ParamKind::Named | ParamKind::Function(_) => true,
    };
    let mut own = generics.clone();
    if !fields.iter().zip(&kinds).all(is_passable) {
        let (params, arguments, bounds) = own.split_for_impl();
        return quote! {
            unsafe impl #params #private::Parameter for #name #arguments #bounds {
                type Argument<'launch> = #private::OnlySlicesViewsAndValuesComeFromTheHost;
                const WRITES: bool = true;

                unsafe fn pack<'launch>(argument: Self::Argument<'launch>, _: &str, _: &mut #private::Launch<'launch>) {
                    match argument {}
                }

                unsafe fn unpack(_: &mut #private::cpu::Arguments<'_>, _: &'static str) -> #private::cpu::Cpu<Self> {
                    #private::never()
                }
            }
        };
    }
    // The binder keeps a false bound from being an error.
    for (field, kind) in fields.iter().zip(&kinds) {
        let ty = &field.ty;
        own.make_where_clause().predicates.extend::<Option<syn::WherePredicate>>(match kind {
            ParamKind::Slice { element, .. } | ParamKind::View { element, .. } => {
                Some(parse_quote!(for<'any> #element: #private::Element))
            }
            _ => (!borrows(ty)).then(|| parse_quote!(for<'any> #ty: #private::DeviceValue)),
        });
    }
    let launch: Lifetime = parse_quote!('launch);
    let mut host = own.clone();
    host.params = host
        .params
        .into_iter()
        .filter(|param| !matches!(param, GenericParam::Lifetime(_)))
        .collect();
    Only(launch.clone()).visit_generics_mut(&mut host);
    host.make_where_clause().predicates.iter_mut().for_each(|predicate| {
        if let syn::WherePredicate::Type(syn::PredicateType { lifetimes: Some(binder), .. }) =
            predicate
        {
            *binder = parse_quote!(for<'any>);
        }
    });
    host.params.insert(0, parse_quote!(#launch));
    let argument = format_ident!("{name}Args");
    let definition = define(input, &argument, &host, fields, |field| {
        let mut ty = field.ty.clone();
        Only(launch.clone()).visit_type_mut(&mut ty);
        if borrows(&field.ty) { param_kind(&ty, generics).argument(&ty) } else { ty }
    });
    let doc = format!(
        "What the host passes to a kernel for a [`{name}`]: an array for each slice or view."
    );
    let (members, types): (Vec<_>, Vec<_>) =
        fields.members().zip(fields.iter().map(|field| &field.ty)).unzip();
    let labels: Vec<_> =
        members.iter().map(|member| format!("{name}::{}", quote!(#member))).collect();
    let (names, twin, (params, arguments, bounds)) =
        (generic_arguments(generics), crate::cpu::twin_name(name), own.split_for_impl());
    let allow = allow_lints();
    quote! {
        #[doc = #doc]
        #allow
        #definition

        #allow
        unsafe impl #params #private::Parameter for #name #arguments #bounds {
            type Argument<'launch> = #argument<'launch, #(#names),*>;
            const WRITES: bool = #(<#types as #private::Parameter>::WRITES)||*;

            #[inline]
            unsafe fn pack<'launch>(argument: Self::Argument<'launch>, _: &str, launch: &mut #private::Launch<'launch>) {
                unsafe { #(<#types as #private::Parameter>::pack(argument.#members, #labels, launch);)* }
            }

            #[inline]
            unsafe fn unpack(from: &mut #private::cpu::Arguments<'_>, _: &'static str) -> #private::cpu::Cpu<Self> {
                unsafe { #twin { #(#members: <#types as #private::Parameter>::unpack(from, #labels)),* } }
            }
        }
    }
}
