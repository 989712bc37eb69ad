//! `#[roc_device]` on a trait and on its `impl`s. The twins are further items of the trait.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{ImplItem, ItemImpl, ItemTrait, Signature, TraitItem, parse_quote};

use super::method::{Method, takes_marker};
use crate::desugar::Surroundings;
use crate::root::private;
use crate::signature::{name_parameters, twin_generics, value_params};

/// An item that the trait demands, so that an `impl` cannot leave a provided method's twins in
/// place while it replaces the method. rustc quotes the name if either side lacks the attribute.
const MARK: &str = "BOTH_THE_TRAIT_AND_THE_IMPL_NEED_ROC_DEVICE";

/// Adds a generic parameter that has one possible value, so that callers never need to give it.
/// The describing copy does give it, which an inherent method of the same name would not accept.
fn add_marker(signature: &mut Signature) {
    if takes_marker(signature) {
        let (private, generics) = (private(), &mut signature.generics);
        generics.params.push(parse_quote!(__RocDevice));
        generics
            .make_where_clause()
            .predicates
            .push(parse_quote!((): #private::Infers<__RocDevice>));
    }
}

pub fn declaration(original: &ItemTrait) -> syn::Result<TokenStream> {
    let (mut extended, mark, private) = (original.clone(), format_ident!("{MARK}"), private());
    let type_params = [value_params(&original.generics), vec![format_ident!("Self")]].concat();
    let surroundings = &Surroundings { type_params, ..Surroundings::default() };
    extended.generics = twin_generics(&original.generics);
    extended.supertraits.push(parse_quote!(#private::DeviceValue));
    let mut twins = quote!(#[doc(hidden)] const #mark: (););
    for item in &mut extended.items {
        let TraitItem::Fn(function) = item else { continue };
        name_parameters(&mut function.sig);
        let (vis, body) = (&syn::Visibility::Inherited, function.default.as_ref());
        let method = Method {
            attrs: &function.attrs,
            vis,
            sig: &function.sig,
            body,
            surroundings,
            block: None,
        };
        twins.extend([method.twins()?].into_iter().chain(method.callers(&original.generics)));
        add_marker(&mut function.sig);
    }
    extended.items.push(TraitItem::Verbatim(twins));
    Ok(quote!(#extended))
}

pub fn implementation(original: &ItemImpl) -> syn::Result<TokenStream> {
    let (mut extended, mark) = (original.clone(), format_ident!("{MARK}"));
    let (type_params, self_type) =
        (value_params(&original.generics), Some(*original.self_ty.clone()));
    let surroundings = &Surroundings { type_params, self_type, is_inherent: false };
    extended.generics = twin_generics(&original.generics);
    let mut twins = quote!(const #mark: () = (););
    for item in &mut extended.items {
        let ImplItem::Fn(function) = item else { continue };
        name_parameters(&mut function.sig);
        twins.extend(Method::new(function, original, surroundings).twins()?);
        add_marker(&mut function.sig);
    }
    extended.items.push(ImplItem::Verbatim(twins));
    Ok(quote!(#extended))
}
