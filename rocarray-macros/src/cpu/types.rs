//! Types as the CPU's copy of a function spells them.

use syn::visit_mut::{self, VisitMut};
use syn::{Generics, Ident, Lifetime, PathArguments, ReturnType, Type, parse_quote};

use super::module;
use crate::syntax::{closure_bound, closure_params, twin_generics};

/// Whether this is the type of a closure, or of a reference to one.
pub fn is_closure(ty: &Type, closures: &[Ident]) -> bool {
    match ty {
        Type::Reference(inner) => is_closure(&inner.elem, closures),
        Type::Paren(inner) => is_closure(&inner.elem, closures),
        Type::Group(inner) => is_closure(&inner.elem, closures),
        Type::ImplTrait(bounds) => closure_bound(&bounds.bounds).is_some(),
        Type::Path(path) => closures.iter().any(|name| path.path.is_ident(name)),
        _ => false,
    }
}

/// Rewrites references and closure bounds. It knows the type parameters that stand for closures.
pub struct Mapper<'a>(pub &'a [Ident]);

impl Mapper<'_> {
    pub fn ty(&mut self, ty: &Type) -> Type {
        let mut ty = ty.clone();
        self.visit_type_mut(&mut ty);
        ty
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

impl VisitMut for Mapper<'_> {
    fn visit_type_reference_mut(&mut self, reference: &mut syn::TypeReference) {
        let (module, target) = (module(), self.ty(&reference.elem));
        reference.mutability = None;
        let closure = is_closure(&reference.elem, self.0);
        *reference.elem = if closure { target } else { parse_quote!(#module::Mem<#target>) };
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

    // Lengths and other constant arguments run on the host.
    fn visit_expr_mut(&mut self, _: &mut syn::Expr) {}
}

/// The generics of a twin.
pub fn generics(original: &Generics) -> Generics {
    let mut generics = twin_generics(original);
    Mapper(&closure_params(original)).visit_generics_mut(&mut generics);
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
