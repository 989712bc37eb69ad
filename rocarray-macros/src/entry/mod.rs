//! The items that each macro expands to.

pub mod device;
pub mod element;
pub mod kernel;
pub mod operator;
mod options;
mod traits;

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::{Generics, Ident};

use crate::syntax::closure_params;

/// The type parameters that stand for values, and not for closures.
fn value_params(generics: &Generics) -> Vec<Ident> {
    let closures = closure_params(generics);
    let names = generics.type_params().map(|param| param.ident.clone());
    names.filter(|name| !closures.contains(name)).collect()
}

/// The `#[cfg]` attributes, which every item made from a function must carry.
fn conditions(attributes: &[syn::Attribute]) -> TokenStream {
    let conditions = attributes.iter().filter(|attribute| attribute.path().is_ident("cfg"));
    conditions.map(ToTokens::to_token_stream).collect()
}
