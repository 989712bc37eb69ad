//! `#[roc_device]` on a trait and on its `impl`s. The twins are further items of the trait.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{ImplItem, ItemImpl, ItemTrait, Signature, TraitItem, parse_quote};

use super::device::{Method, reserved};
use super::value_params;
use crate::syntax::{MethodKind, classify_method, twin_generics};

/// An item that the trait demands, so that an `impl` cannot leave a provided method's twins in
/// place while it replaces the method. rustc quotes the name if either side lacks the attribute.
const MARK: &str = "BOTH_THE_TRAIT_AND_THE_IMPL_NEED_ROC_DEVICE";

fn check_name(signature: &Signature) -> syn::Result<()> {
    let is_own = matches!(classify_method(&signature.ident), Ok(MethodKind::User));
    if is_own || signature.receiver().is_none() { Ok(()) } else { Err(reserved(&signature.ident)) }
}

pub fn declaration(original: &ItemTrait) -> syn::Result<TokenStream> {
    let (mut extended, mark) = (original.clone(), format_ident!("{MARK}"));
    let outer_params = [value_params(&original.generics), vec![format_ident!("Self")]].concat();
    extended.generics = twin_generics(&original.generics);
    extended.supertraits.push(parse_quote!(::rocarray::DeviceValue));
    extended.items.push(TraitItem::Verbatim(quote!(#[doc(hidden)] const #mark: ();)));
    for item in &original.items {
        let TraitItem::Fn(function) = item else { continue };
        check_name(&function.sig)?;
        let (attrs, sig, body) = (&function.attrs, &function.sig, function.default.as_ref());
        let method = Method {
            attrs,
            vis: &syn::Visibility::Inherited,
            sig,
            body,
            outer_params: &outer_params,
        };
        extended.items.extend([method.twins()?, method.caller()?].map(TraitItem::Verbatim));
    }
    Ok(quote!(#extended))
}

pub fn implementation(original: &ItemImpl) -> syn::Result<TokenStream> {
    let (mut extended, mark) = (original.clone(), format_ident!("{MARK}"));
    let outer_params = value_params(&original.generics);
    extended.generics = twin_generics(&original.generics);
    extended.items.push(ImplItem::Verbatim(quote!(const #mark: () = ();)));
    for item in &original.items {
        if let ImplItem::Fn(function) = item {
            extended.items.push(ImplItem::Verbatim(Method::new(function, &outer_params).twins()?));
        }
    }
    Ok(quote!(#extended))
}
