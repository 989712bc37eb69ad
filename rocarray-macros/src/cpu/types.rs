//! Types as the CPU's copy of a function spells them.
//!
//! Where a name may hide references, rustc works out what stands for it, through `Cpu<_>`.

use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{
    GenericArgument, Generics, Ident, PathArguments, ReturnType, Token, Type, TypeParamBound,
    parse_quote,
};

use super::module;
use crate::signature::{
    ANY_VALUE, ITERATORS, closure_bound, closure_signature, has_bound, is_among, is_closure,
    may_hide_references, twin_generics, value_params,
};

/// Rewrites references, and the bounds of closures and iterators. It has a function's generics, and the
/// type parameters around that.
pub struct Mapper<'a>(pub &'a Generics, pub &'a [Ident]);

/// The name of the twin of a struct that holds references.
pub fn twin_name(name: &Ident) -> Ident {
    quote::format_ident!("{name}OnCpu")
}

/// The twin of the type in an `impl`'s header, if it has one. Lifetimes cannot be left out there.
pub fn twin_type(ty: &Type) -> Option<Type> {
    let mut twin = ty.clone();
    if let Type::Path(path) = &mut twin
        && let Some(last) = path.path.segments.last_mut()
        && let PathArguments::AngleBracketed(list) = &last.arguments
        && let Some(GenericArgument::Lifetime(_)) = list.args.first()
    {
        last.ident = twin_name(&last.ident);
        return Some(twin);
    }
    None
}

/// The type of a field of a twin. Only a type with a lifetime changes.
pub fn field_type(ty: &Type, generics: &Generics) -> Type {
    let borrows =
        generics.lifetimes().any(|param| crate::signature::mentions(ty, &param.lifetime.ident));
    if borrows { Mapper(generics, &[]).ty(ty) } else { ty.clone() }
}

/// The bounds that an iterator's copy has.
const ITERABLES: [&str; 2] = ["IntoIterator", "DeviceIterable"];

fn keep_iteration(bounds: &mut Punctuated<TypeParamBound, Token![+]>) {
    let is_kept =
        |bound: &TypeParamBound| is_among(bound, &ITERATORS) || is_among(bound, &ITERABLES);
    *bounds = std::mem::take(bounds).into_iter().filter(is_kept).collect();
}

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

impl Mapper<'_> {
    fn iterates(&self, name: &Ident) -> bool {
        has_bound(self.0, name, &ITERATORS) || has_bound(self.0, name, &ITERABLES)
    }
}

impl VisitMut for Mapper<'_> {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        let params =
            [self.1, &Vec::from_iter(self.0.type_params().map(|param| param.ident.clone()))]
                .concat();
        match ty {
            Type::Path(path) if may_hide_references(path, &params) => {
                let module = module();
                *ty = parse_quote!(#module::Cpu<#path>);
            }
            _ => visit_mut::visit_type_mut(self, ty),
        }
    }

    // An argument may be a constant that looks like a type, and only these hold references.
    fn visit_angle_bracketed_generic_arguments_mut(
        &mut self,
        list: &mut syn::AngleBracketedGenericArguments,
    ) {
        for argument in &mut list.args {
            match argument {
                GenericArgument::Type(Type::Path(path)) if path.path.get_ident().is_some() => {}
                _ => self.visit_generic_argument_mut(argument),
            }
        }
    }

    fn visit_trait_bound_mut(&mut self, bound: &mut syn::TraitBound) {
        visit_mut::visit_trait_bound_mut(self, bound);
        let (whole, module) = (TypeParamBound::Trait(bound.clone()), module());
        let arguments = &bound.path.segments.last().expect("a path has a segment").arguments;
        if is_among(&whole, &ITERATORS) {
            bound.path = parse_quote!(#module::Items #arguments);
        } else if is_among(&whole, &ITERABLES) {
            bound.path = parse_quote!(#module::Iterable #arguments);
        } else if is_among(&whole, &[ANY_VALUE]) {
            bound.path = parse_quote!(#module::Leaves);
        }
    }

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
            if let (true, PathArguments::AngleBracketed(list)) =
                (segment.ident == "Option" || segment.ident == "Result", &mut segment.arguments)
            {
                return visit_mut::visit_angle_bracketed_generic_arguments_mut(self, list);
            }
            return visit_mut::visit_path_segment_mut(self, segment);
        };
        let (module, result) = (module(), self.result(&signature.output));
        signature.inputs.iter_mut().for_each(|input| self.visit_type_mut(input));
        signature.inputs.push(parse_quote!(#module::Depth));
        signature.output = parse_quote!(-> #result);
        segment.ident = Ident::new("Fn", segment.ident.span());
    }

    fn visit_type_impl_trait_mut(&mut self, ty: &mut syn::TypeImplTrait) {
        match closure_bound(&ty.bounds) {
            Some(_) => keep_signature(&mut ty.bounds),
            None => keep_iteration(&mut ty.bounds),
        }
        // With this crate's edition, a result may hold all that the parameters do.
        ty.impl_token = Token![impl](proc_macro2::Span::mixed_site());
        visit_mut::visit_type_impl_trait_mut(self, ty);
    }

    fn visit_type_param_mut(&mut self, param: &mut syn::TypeParam) {
        let name = &param.ident;
        if closure_signature(&parse_quote!(#name), self.0).is_some() {
            keep_signature(&mut param.bounds);
            visit_mut::visit_type_param_mut(self, param);
        } else if self.iterates(name) {
            keep_iteration(&mut param.bounds);
            visit_mut::visit_type_param_mut(self, param);
        }
    }

    fn visit_predicate_type_mut(&mut self, predicate: &mut syn::PredicateType) {
        if closure_signature(&predicate.bounded_ty, self.0).is_some() {
            keep_signature(&mut predicate.bounds);
        } else if value_params(self.0).iter().any(|name| {
            crate::signature::is_named(&predicate.bounded_ty, name) && self.iterates(name)
        }) {
            keep_iteration(&mut predicate.bounds);
        }
        visit_mut::visit_predicate_type_mut(self, predicate);
    }

    // Lengths and other constant arguments run on the host.
    fn visit_expr_mut(&mut self, _: &mut syn::Expr) {}
}

/// The generics of a twin.
pub fn generics(original: &Generics, outer: &[Ident]) -> Generics {
    let mut generics = twin_generics(original);
    Mapper(original, outer).visit_generics_mut(&mut generics);
    generics
}
