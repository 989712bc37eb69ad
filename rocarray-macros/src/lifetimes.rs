//! Names the lifetimes that Rust lets users leave out, where a twin's signature needs them.

use proc_macro2::Span;
use quote::format_ident;
use syn::visit_mut::{self, VisitMut};
use syn::{FnArg, GenericParam, Generics, Lifetime, Pat, Signature, Type, parse_quote};

/// Calls a function for each lifetime that is left out.
struct Elided<F>(F);

impl<F: FnMut() -> Lifetime> VisitMut for Elided<F> {
    fn visit_type_reference_mut(&mut self, reference: &mut syn::TypeReference) {
        reference.lifetime.get_or_insert_with(&mut self.0);
        visit_mut::visit_type_reference_mut(self, reference);
    }

    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        if lifetime.ident == "_" {
            *lifetime = self.0();
        }
    }

    // Those of `Fn(&T)` belong to each call.
    fn visit_parenthesized_generic_arguments_mut(
        &mut self,
        _: &mut syn::ParenthesizedGenericArguments,
    ) {
    }

    fn visit_expr_mut(&mut self, _: &mut syn::Expr) {}
}

/// Gives `ty`'s elided lifetimes one name.
pub fn name_all(ty: &mut Type, name: &Lifetime) {
    Elided(|| name.clone()).visit_type_mut(ty);
}

/// Gives each elided lifetime of the types that it visits a parameter of its own.
pub struct Namer<'a> {
    generics: &'a mut Generics,
    prefix: &'static str,
}

impl<'a> Namer<'a> {
    /// For the generics of an `impl`.
    pub fn new(generics: &'a mut Generics) -> Self {
        Self { generics, prefix: "outer" }
    }
}

impl VisitMut for Namer<'_> {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        let fresh = || {
            let name = format!("'{}_{}", self.prefix, self.generics.params.len());
            let lifetime = Lifetime::new(&name, Span::mixed_site());
            self.generics.params.insert(0, parse_quote!(#lifetime));
            lifetime
        };
        Elided(fresh).visit_type_mut(ty);
    }
}

/// Turns each `impl Trait` that is `wanted` among a function's parameters into a type parameter.
pub fn name_impls(signature: &mut Signature, wanted: fn(&syn::TypeImplTrait) -> bool) {
    struct Finder<'a>(&'a mut Generics, fn(&syn::TypeImplTrait) -> bool);
    impl VisitMut for Finder<'_> {
        fn visit_type_mut(&mut self, ty: &mut Type) {
            visit_mut::visit_type_mut(self, ty);
            if let Type::ImplTrait(found) = ty
                && self.1(found)
            {
                let (name, bounds) =
                    (format_ident!("Impl{}", self.0.type_params().count()), &found.bounds);
                self.0.params.push(parse_quote!(#name: #bounds));
                *ty = parse_quote!(#name);
            }
        }
    }
    let mut finder = Finder(&mut signature.generics, wanted);
    signature.inputs.iter_mut().for_each(|input| finder.visit_fn_arg_mut(input));
}

/// Says that a twin's `impl Trait` result borrows from neither its `self` nor a parameter called
/// `__place`, which stand for temporaries. `outer` are the generics of its `impl`.
pub fn capture_precisely(signature: &mut Signature, outer: &Generics) {
    struct Captures(Vec<proc_macro2::TokenStream>);
    impl VisitMut for Captures {
        fn visit_type_impl_trait_mut(&mut self, ty: &mut syn::TypeImplTrait) {
            let names = &self.0;
            ty.bounds.push(syn::TypeParamBound::Verbatim(quote::quote!(use<#(#names),*>)));
        }
    }
    name_impls(signature, |_| true);
    for input in &mut signature.inputs {
        if let FnArg::Typed(typed) = input
            && !matches!(&*typed.pat, Pat::Ident(name) if name.ident == "__place")
        {
            Namer { generics: &mut signature.generics, prefix: "inner" }
                .visit_type_mut(&mut typed.ty);
        }
    }
    let params = || outer.params.iter().chain(&signature.generics.params);
    let lifetimes = params().filter_map(|param| match param {
        GenericParam::Lifetime(syn::LifetimeParam { lifetime, .. }) => {
            Some(quote::quote!(#lifetime))
        }
        _ => None,
    });
    let others =
        [outer, &signature.generics].into_iter().flat_map(crate::signature::generic_arguments);
    let mut captures = Captures(lifetimes.chain(others.map(|name| quote::quote!(#name))).collect());
    captures.visit_return_type_mut(&mut signature.output);
}

/// Replaces every lifetime.
pub struct Only(pub Lifetime);

impl VisitMut for Only {
    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        lifetime.clone_from(&self.0);
    }
}
