//! Types as the CPU's copy of a function spells them.
//!
//! A reference that an alias hides stays one of Rust's. No handle converts to that, so such a
//! function does not compile.

use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{
    Generics, Ident, Lifetime, PathArguments, ReturnType, Token, Type, TypeParamBound, parse_quote,
};

use super::module;
use crate::signature::{closure_bound, closure_signature, is_closure, twin_generics};

/// Rewrites references and closure bounds, among these generics.
pub struct Mapper<'a>(pub &'a Generics);

impl Mapper<'_> {
    pub fn ty(&mut self, ty: &Type) -> Type {
        let mut ty = ty.clone();
        self.visit_type_mut(&mut ty);
        ty
    }

    pub fn path(&mut self, path: &syn::Path) -> syn::Path {
        let mut path = path.clone();
        self.visit_path_mut(&mut path);
        path
    }

    /// What a function or closure returns, fault included.
    pub fn result(&mut self, output: &ReturnType) -> Type {
        let module = module();
        let value = match output {
            ReturnType::Default => parse_quote!(()),
            ReturnType::Type(_, ty) => self.ty(ty),
        };
        parse_quote!(#module::Outcome<#value>)
    }
}

/// A closure's copy holds handles and cells, so it is neither `Copy` nor `Sync`, and needs neither.
fn keep_signature(bounds: &mut Punctuated<TypeParamBound, Token![+]>) {
    let is_kept = |bound: &TypeParamBound| closure_bound([bound]).is_some();
    *bounds = std::mem::take(bounds).into_iter().filter(is_kept).collect();
}

impl VisitMut for Mapper<'_> {
    fn visit_type_reference_mut(&mut self, reference: &mut syn::TypeReference) {
        let (module, target) = (module(), self.ty(&reference.elem));
        *reference.elem = match reference.mutability.take() {
            _ if is_closure(&reference.elem, self.0) => target,
            Some(_) => parse_quote!(#module::Mem<#target, #module::Writable>),
            None => parse_quote!(#module::Mem<#target, #module::ReadOnly>),
        };
    }

    // A closure keeps its state in cells, so every one is `Fn`.
    fn visit_path_segment_mut(&mut self, segment: &mut syn::PathSegment) {
        let PathArguments::Parenthesized(signature) = &mut segment.arguments else {
            return visit_mut::visit_path_segment_mut(self, segment);
        };
        let (module, result) = (module(), self.result(&signature.output));
        signature.inputs.iter_mut().for_each(|input| self.visit_type_mut(input));
        signature.inputs.push(parse_quote!(#module::Depth));
        signature.output = parse_quote!(-> #result);
        segment.ident = Ident::new("Fn", segment.ident.span());
    }

    fn visit_type_impl_trait_mut(&mut self, ty: &mut syn::TypeImplTrait) {
        keep_signature(&mut ty.bounds);
        visit_mut::visit_type_impl_trait_mut(self, ty);
    }

    fn visit_type_param_mut(&mut self, param: &mut syn::TypeParam) {
        let name = &param.ident;
        if closure_signature(&parse_quote!(#name), self.0).is_some() {
            keep_signature(&mut param.bounds);
            visit_mut::visit_type_param_mut(self, param);
        }
    }

    fn visit_predicate_type_mut(&mut self, predicate: &mut syn::PredicateType) {
        if closure_signature(&predicate.bounded_ty, self.0).is_some() {
            keep_signature(&mut predicate.bounds);
        }
        visit_mut::visit_predicate_type_mut(self, predicate);
    }

    // Lengths and other constant arguments run on the host.
    fn visit_expr_mut(&mut self, _: &mut syn::Expr) {}
}

/// The generics of a twin.
pub fn generics(original: &Generics) -> Generics {
    let mut generics = twin_generics(original);
    Mapper(original).visit_generics_mut(&mut generics);
    generics
}

/// Gives `ty`'s elided lifetimes a name.
pub fn name_lifetimes(ty: &mut Type, name: &Lifetime) {
    struct Namer<'a>(&'a Lifetime);
    impl VisitMut for Namer<'_> {
        fn visit_type_reference_mut(&mut self, reference: &mut syn::TypeReference) {
            reference.lifetime.get_or_insert_with(|| self.0.clone());
            visit_mut::visit_type_reference_mut(self, reference);
        }
        fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
            if lifetime.ident == "_" {
                *lifetime = self.0.clone();
            }
        }
    }
    Namer(name).visit_type_mut(ty);
}
