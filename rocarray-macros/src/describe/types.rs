//! Refuses the types and signatures that no device can run.

use proc_macro2::TokenStream;
use quote::quote;
use syn::visit::{self, Visit};
use syn::{Ident, Signature, Type};

use super::refuse;
use crate::syntax::{NO_HEAP, closure_bound};

/// Checks everything about a function but its body.
pub fn check_signature(signature: &Signature) -> syn::Result<()> {
    if let Some(keyword) = signature.asyncness {
        return refuse(keyword, "device code cannot be `async`; launches are asynchronous already");
    }
    if let Some(abi) = &signature.abi {
        return refuse(abi, "device code cannot be `extern`; remove the ABI");
    }
    if let syn::ReturnType::Type(_, ty) = &signature.output
        && matches!(**ty, Type::ImplTrait(_) | Type::Never(_))
    {
        return refuse(ty, "a device function returns a value of a named type; write that type");
    }
    let mut checker = Checker(Ok(()));
    checker.visit_signature(signature);
    checker.0
}

pub fn check_type(ty: &Type) -> syn::Result<()> {
    let mut checker = Checker(Ok(()));
    checker.visit_type(ty);
    checker.0
}

struct Checker(syn::Result<()>);

impl Visit<'_> for Checker {
    fn visit_type(&mut self, ty: &Type) {
        match objection(ty) {
            Some(message) if self.0.is_ok() => self.0 = refuse(ty, message),
            _ => visit::visit_type(self, ty),
        }
    }
}

fn objection(ty: &Type) -> Option<&'static str> {
    Some(match ty {
        Type::TraitObject(_) => {
            "device code has no trait objects; use a generic parameter, `impl Fn`, or an enum"
        }
        Type::BareFn(_) => "device code has no function pointers; take `impl Fn(..)`",
        Type::Ptr(_) => {
            "device code has no raw pointers; use a slice, with `get_unchecked` at need"
        }
        Type::ImplTrait(bounds) if closure_bound(&bounds.bounds).is_none() => {
            "only closures can be `impl Trait` in device code; name a generic parameter"
        }
        Type::Path(path) => match path.path.segments.last()?.ident.to_string().as_str() {
            "Vec" | "Box" | "String" | "Rc" | "Arc" | "HashMap" | "BTreeMap" | "VecDeque" => {
                NO_HEAP
            }
            "i128" | "u128" => "device code has no 128-bit integers; use a pair of `u64`",
            "str" | "char" => "device code has no text; use `u8` or `u32`",
            "Result" => "`Result` is not available in device code; return an `Option`",
            _ => return None,
        },
        _ => return None,
    })
}

/// For a closure parameter, a type with the same signature that a `let` can name.
pub fn closure_stand_in(ty: &Type, closures: &[Ident]) -> Option<TokenStream> {
    match ty {
        Type::Reference(reference) => {
            let (inner, mutable) =
                (closure_stand_in(&reference.elem, closures)?, reference.mutability);
            Some(quote!(&#mutable #inner))
        }
        Type::Paren(inner) => closure_stand_in(&inner.elem, closures),
        Type::ImplTrait(bounds) => {
            closure_bound(&bounds.bounds).map(|signature| quote!(fn #signature))
        }
        Type::Path(path) if closures.iter().any(|name| path.path.is_ident(name)) => {
            Some(quote!(#ty))
        }
        _ => None,
    }
}
