//! Which of a type's standard traits are derived.
//!
//! Devices compare, clone and make defaults as the derives do, so they must refuse any `impl` that
//! is written out. A derive macro is not told of the derives beside it. It reads them from the
//! source file, or from what `#[roc_device]` on the type has noted, and assumes none otherwise.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::punctuated::Punctuated;
use syn::visit::Visit;
use syn::{Attribute, DeriveInput, Meta, Path, Token};

/// Each trait, the library's constant for it, and the attribute by which another crate's derive of
/// that name would change it.
const TRAITS: [(&str, &str, &str); 4] = [
    ("PartialEq", "EQUAL", "partial_eq"),
    ("PartialOrd", "ORDER", "partial_ord"),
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
        (is_standard && !has_option(input, option)).then(
            || quote!(if ::core::cfg!(#predicate) { __p::Impls::#flag } else { __p::Impls::NONE }),
        )
    });
    quote!(__p::Impls::NONE #(.with(#flags))*)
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
