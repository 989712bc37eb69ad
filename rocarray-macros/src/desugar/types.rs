//! Refuses the types and signatures that no device can run.

use syn::visit::{self, Visit};
use syn::{Signature, Type};

use super::{NO_TEXT, both, refuse};
use crate::signature::{closure_bound, returns_iterator};

/// Checks everything about a function but its body.
pub fn check_signature(signature: &Signature) -> syn::Result<()> {
    let mut checker = Checker(Ok(()));
    if let Some(keyword) = signature.asyncness {
        checker.refuse(keyword, "device code cannot be `async`; launches are asynchronous already");
    }
    if let Some(abi) = &signature.abi {
        checker.refuse(abi, "device code cannot be `extern`; remove the ABI");
    }
    checker.visit_generics(&signature.generics);
    signature.inputs.iter().for_each(|input| checker.visit_fn_arg(input));
    match &signature.output {
        _ if returns_iterator(signature) => {}
        syn::ReturnType::Type(_, ty) if matches!(**ty, Type::ImplTrait(_) | Type::Never(_)) => {
            checker.refuse(
                ty,
                "a device function returns a named type or `impl Iterator`; write that type",
            );
        }
        output => checker.visit_return_type(output),
    }
    checker.0
}

pub fn check_type(ty: &Type) -> syn::Result<()> {
    let mut checker = Checker(Ok(()));
    checker.visit_type(ty);
    checker.0
}

struct Checker(syn::Result<()>);

impl Checker {
    fn refuse(&mut self, node: impl quote::ToTokens, message: &str) {
        self.0 = both(std::mem::replace(&mut self.0, Ok(())), refuse(node, message));
    }
}

impl Visit<'_> for Checker {
    fn visit_type(&mut self, ty: &Type) {
        match objection(ty) {
            Some(message) => self.refuse(ty, message),
            None => visit::visit_type(self, ty),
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
            "only closures can be `impl Trait` here; name a generic parameter"
        }
        Type::Path(path) if path.path.is_ident("str") || path.path.is_ident("char") => NO_TEXT,
        _ => return None,
    })
}
