//! Which of a type's standard traits are derived.
//!
//! Devices compare, clone and make defaults as the derives do, so they must refuse any `impl` that
//! is written out. A derive macro is not told of the derives beside it. It reads them from the
//! source file, or from what `#[roc_device]` on the type has noted, and assumes none otherwise.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::punctuated::Punctuated;
use syn::visit::Visit;
use syn::{Attribute, DeriveInput, Meta, Path, Token};

/// Each trait, the library's constant for it, and the attribute by which another crate's derive of
/// that name would change it.
const TRAITS: [(&str, &str, &str); 5] = [
    ("PartialEq", "EQUAL", "partial_eq"),
    ("PartialOrd", "ORDER", "partial_ord"),
    ("Ord", "TOTAL_ORDER", "ord"),
    ("Clone", "CLONE", "clone"),
    ("Default", "DEFAULT", "default"),
];

/// The attribute in which `#[roc_device]` passes on the derives that it sees.
const NOTE: &str = "__roc_derives";

fn derives(meta: &Meta, list: &str) -> Vec<Path> {
    let Meta::List(meta) = meta else { return Vec::new() };
    let paths = meta.parse_args_with(Punctuated::<Path, Token![,]>::parse_terminated);
    paths.into_iter().flatten().filter(|_| meta.path.is_ident(list)).collect()
}

/// Each derive in an attribute, with the `cfg` predicate under which it applies.
fn conditional_derives(meta: &Meta) -> Vec<(TokenStream, Path)> {
    let Some(list) = meta.require_list().ok().filter(|list| list.path.is_ident("cfg_attr")) else {
        return derives(meta, "derive").into_iter().map(|path| (quote!(all()), path)).collect();
    };
    let parts = list.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated);
    let mut parts = parts.into_iter().flatten();
    let outer = parts.next();
    let found = parts.flat_map(|part| conditional_derives(&part));
    found.map(|(inner, path)| (quote!(all(#outer, #inner)), path)).collect()
}

/// `#[roc_device]` on a struct or an enum.
pub fn note(attributes: &mut Vec<Attribute>, name: &syn::Ident) -> syn::Result<()> {
    let paths: Vec<_> = attributes.iter().flat_map(|one| derives(&one.meta, "derive")).collect();
    if !paths.iter().any(|path| path.segments.last().is_some_and(|s| s.ident == "DeviceStruct")) {
        let message = "on a type, `#[roc_device]` goes above `#[derive(.., DeviceStruct)]`";
        return Err(syn::Error::new(name.span(), message));
    }
    let note = format_ident!("{NOTE}");
    attributes.push(syn::parse_quote!(#[#note(#(#paths),*)]));
    Ok(())
}

/// The library's `Impls` for the derived traits.
pub fn impls(input: &DeriveInput) -> TokenStream {
    let flags = derived(input).into_iter().map(|(predicate, flag)| {
        quote!(if ::core::cfg!(#predicate) { __p::Impls::#flag } else { __p::Impls::NONE })
    });
    quote!(__p::Impls::NONE #(.with(#flags))*)
}

/// The `Impls` of the derived traits whose method has the name of an inherent one.
pub fn hidden(input: &DeriveInput) -> TokenStream {
    let hidden_if = |test: TokenStream, flag: &str| {
        let flag = format_ident!("{flag}");
        quote!(let hidden = if #test { hidden.with(__p::Impls::#flag) } else { hidden };)
    };
    // Each derive's methods, and the flag for each.
    let methods = [
        ("CLONE", "clone", "CLONE"),
        ("ORDER", "partial_cmp", "ORDER"),
        ("TOTAL_ORDER", "cmp", "TOTAL_ORDER"),
        ("TOTAL_ORDER", "min", "EXTREMES"),
        ("TOTAL_ORDER", "max", "EXTREMES"),
    ];
    let mut tests = hidden_if(quote!(Self::__roc_hides_extremes()), "EXTREMES");
    for (predicate, derive) in derived(input) {
        for (_, method, flag) in methods.iter().filter(|known| derive == known.0) {
            let method = format_ident!("{method}");
            // A parameter need not be ordered, and then the type has no such method to ask about.
            let test = match method == "clone" || input.generics.type_params().next().is_none() {
                true => quote!(__p::is_inherent(&Self::#method)),
                false => {
                    crate::input::file::File::read().defines_inherent(&method).to_token_stream()
                }
            };
            let test = hidden_if(test, flag);
            tests.extend(quote!(#[cfg(#predicate)] #test));
        }
    }
    quote!({ use __p::EmptySlots as _; let hidden = __p::Impls::NONE; #tests hidden })
}

/// The library's constant for each standard trait that is derived, with the `cfg` predicate for it.
fn derived(input: &DeriveInput) -> Vec<(TokenStream, syn::Ident)> {
    let in_file = crate::input::file::attributes_around_derive().into_iter().flatten();
    let in_file = in_file.filter_map(|tokens| syn::parse2(tokens).ok());
    let mut paths: Vec<_> = in_file.flat_map(|meta| conditional_derives(&meta)).collect();
    let noted = input.attrs.iter().flat_map(|one| derives(&one.meta, NOTE));
    paths.extend(noted.map(|path| (quote!(all()), path)));
    let flags = paths.iter().filter_map(|(predicate, path)| {
        let (first, last) = (&path.segments.first()?.ident, &path.segments.last()?.ident);
        let (name, flag, option) = TRAITS.iter().find(|(name, ..)| last == name)?;
        let (is_standard, flag) =
            (first == name || first == "core" || first == "std", format_ident!("{flag}"));
        (is_standard && !has_option(input, option)).then(|| (predicate.clone(), flag))
    });
    flags.collect()
}

/// Whether an attribute of this name has arguments. The standard derives take none.
fn has_option(input: &DeriveInput, name: &str) -> bool {
    struct Finder<'a>(&'a str, bool);
    impl Visit<'_> for Finder<'_> {
        fn visit_attribute(&mut self, attribute: &Attribute) {
            self.1 |= attribute.path().is_ident(self.0) && !matches!(attribute.meta, Meta::Path(_));
        }
    }
    let mut finder = Finder(name, false);
    finder.visit_derive_input(input);
    finder.1
}
