//! What a signature says about its parameters.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{
    FnArg, GenericArgument, GenericParam, Generics, Ident, ParenthesizedGenericArguments,
    PathArguments, ReturnType, Signature, Type, TypeParamBound, WherePredicate,
};

/// How a kernel's parameter is passed.
pub enum ParamKind<'a> {
    /// `&[T]` or `&mut [T]`.
    Slice { element: &'a Type, mutable: bool },
    /// `View<T, N>` or `ViewMut<T, N>`.
    View { element: &'a Type, rank: &'a GenericArgument, mutable: bool },
    /// `impl Fn(..)`, or a type parameter with such a bound.
    Function(&'a ParenthesizedGenericArguments),
    /// A name that may hide references: a struct's, or an alias.
    Named,
    /// Anything else.
    Value,
}

impl ParamKind<'_> {
    /// What the host passes for a parameter of the type `ty`, unless that is a function.
    pub fn argument(&self, ty: &Type) -> Type {
        let private = crate::root::private();
        match *self {
            Self::Slice { element, mutable: true } | Self::View { element, mutable: true, .. } => {
                syn::parse_quote!(&'launch mut dyn #private::AsArrayMut<#element>)
            }
            Self::Slice { element, .. } | Self::View { element, .. } => {
                syn::parse_quote!(&'launch dyn #private::AsArray<#element>)
            }
            Self::Named => syn::parse_quote!(<#ty as #private::Parameter>::Argument<'launch>),
            Self::Function(_) | Self::Value => ty.clone(),
        }
    }
}

/// The bound of a type parameter of the library that may stand for a reference.
pub const ANY_VALUE: &str = "__AnyValue";

/// The traits that make a type parameter an iterator.
pub const ITERATORS: [&str; 4] =
    ["Iterator", "DoubleEndedIterator", "ExactSizeIterator", "DeviceIterator"];

/// Whether a type may be or hold a reference that its spelling does not show. A type with arguments is
/// taken at its word unless it has a lifetime, since asking rustc would keep it from inferring those.
pub fn may_hide_references(ty: &syn::TypePath, params: &[Ident]) -> bool {
    let (Some(first), Some(last), None) =
        (ty.path.segments.first(), ty.path.segments.last(), &ty.qself)
    else {
        return false;
    };
    let (file, name) = (crate::input::file::File::read(), last.ident.to_string());
    let is_associated = first.ident == "Self" && ty.path.segments.len() > 1;
    if params.contains(&first.ident) || is_associated || name == "View" || name == "ViewMut" {
        return false;
    }
    match &last.arguments {
        PathArguments::AngleBracketed(list) => {
            matches!(list.args.first(), Some(GenericArgument::Lifetime(_)))
                || file.borrows(&last.ident).is_some()
        }
        _ => crate::built_in::class_of(&name).is_none() && !file.declares_plain(&last.ident),
    }
}

/// Whether a type has this name or lifetime in it.
pub fn mentions(ty: &Type, name: &Ident) -> bool {
    fn search(tokens: TokenStream, name: &Ident) -> bool {
        tokens.into_iter().any(|token| match token {
            proc_macro2::TokenTree::Group(group) => search(group.stream(), name),
            proc_macro2::TokenTree::Ident(other) => other == *name,
            _ => false,
        })
    }
    search(ty.to_token_stream(), name)
}

/// Writes a type in place of `Self`.
pub struct WithSelf<'a>(pub &'a Type);

impl VisitMut for WithSelf<'_> {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        match ty {
            Type::Path(path) if path.qself.is_none() && path.path.is_ident("Self") => {
                *ty = self.0.clone()
            }
            _ => visit_mut::visit_type_mut(self, ty),
        }
    }

    fn visit_receiver_mut(&mut self, _: &mut syn::Receiver) {}

    fn visit_expr_path_mut(&mut self, path: &mut syn::ExprPath) {
        visit_mut::visit_expr_path_mut(self, path);
        if path.path.segments.len() > 1 && path.path.segments[0].ident == "Self" {
            let (own, rest) = (self.0, path.path.segments.iter().skip(1));
            *path = syn::parse_quote!(<#own> #(::#rest)*);
        }
    }
}

pub fn with_self(ty: &Type, own: &Type) -> Type {
    let mut ty = ty.clone();
    WithSelf(own).visit_type_mut(&mut ty);
    ty
}

/// Classifies a parameter by the way that its type is written. The generated code names the types
/// that this assumes, so a lookalike does not compile.
pub fn param_kind<'a>(ty: &'a Type, generics: &'a Generics) -> ParamKind<'a> {
    if let Some(signature) = closure_signature(ty, generics) {
        return ParamKind::Function(signature);
    }
    match ty {
        Type::Paren(paren) => param_kind(&paren.elem, generics),
        Type::Reference(reference) => match &*reference.elem {
            Type::Slice(slice) => {
                ParamKind::Slice { element: &slice.elem, mutable: reference.mutability.is_some() }
            }
            _ => ParamKind::Value,
        },
        Type::Path(path) if may_hide_references(path, &value_params(generics)) => ParamKind::Named,
        Type::Path(path) => view_kind(&path.path).unwrap_or(ParamKind::Value),
        _ => ParamKind::Value,
    }
}

fn view_kind(path: &syn::Path) -> Option<ParamKind<'_>> {
    let last =
        path.segments.last().filter(|last| last.ident == "View" || last.ident == "ViewMut")?;
    let PathArguments::AngleBracketed(generics) = &last.arguments else { return None };
    let mut arguments = generics.args.iter().rev();
    let (rank, GenericArgument::Type(element)) = (arguments.next()?, arguments.next()?) else {
        return None;
    };
    Some(ParamKind::View { element, rank, mutable: last.ident == "ViewMut" })
}

/// The `(A, B) -> R` of an `Fn`, `FnMut` or `FnOnce` among some bounds.
pub fn closure_bound<'a>(
    bounds: impl IntoIterator<Item = &'a TypeParamBound>,
) -> Option<&'a ParenthesizedGenericArguments> {
    bounds.into_iter().find_map(|bound| {
        let TypeParamBound::Trait(bound) = bound else { return None };
        match &bound.path.segments.last()?.arguments {
            PathArguments::Parenthesized(signature) => Some(signature),
            _ => None,
        }
    })
}

/// The `(A, B) -> R` of a type that is `impl Fn`, or a parameter of `generics` with such a bound.
pub fn closure_signature<'a>(
    ty: &'a Type,
    generics: &'a Generics,
) -> Option<&'a ParenthesizedGenericArguments> {
    match ty {
        Type::Paren(inner) => closure_signature(&inner.elem, generics),
        Type::ImplTrait(bounds) => closure_bound(&bounds.bounds),
        Type::Path(path) => bound_of(path.path.get_ident()?, generics),
        _ => None,
    }
}

fn bound_of<'a>(name: &Ident, generics: &'a Generics) -> Option<&'a ParenthesizedGenericArguments> {
    closure_bound(bounds_of(name, generics))
}

/// Whether a bound is a trait with one of these names.
pub fn is_among(bound: &TypeParamBound, names: &[&str]) -> bool {
    let TypeParamBound::Trait(bound) = bound else { return false };
    bound.path.segments.last().is_some_and(|last| names.iter().any(|name| last.ident == name))
}

pub fn has_bound(generics: &Generics, name: &Ident, names: &[&str]) -> bool {
    bounds_of(name, generics).into_iter().any(|bound| is_among(bound, names))
}

pub fn bounds_of<'a>(name: &Ident, generics: &'a Generics) -> Vec<&'a TypeParamBound> {
    let inline = generics.type_params().filter(|param| param.ident == *name);
    let predicates = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
    let in_where_clause = predicates.filter_map(|predicate| match predicate {
        WherePredicate::Type(predicate) if is_named(&predicate.bounded_ty, name) => {
            Some(&predicate.bounds)
        }
        _ => None,
    });
    inline.map(|param| &param.bounds).chain(in_where_clause).flatten().collect()
}

pub fn is_named(ty: &Type, name: &Ident) -> bool {
    matches!(ty, Type::Path(path) if path.path.is_ident(name))
}

/// Whether this is the type of a closure, or of a reference to one.
pub fn is_closure(ty: &Type, generics: &Generics) -> bool {
    match ty {
        Type::Reference(inner) => is_closure(&inner.elem, generics),
        Type::Paren(inner) => is_closure(&inner.elem, generics),
        _ => closure_signature(ty, generics).is_some(),
    }
}

/// A type that a `let` can name, with a function pointer in place of a closure.
pub fn nameable(ty: &Type, generics: &Generics) -> TokenStream {
    match (ty, closure_signature(ty, generics)) {
        (_, Some(signature)) => quote!(fn #signature),
        (Type::Reference(reference), _) if is_closure(ty, generics) => {
            let (inner, mutable) = (nameable(&reference.elem, generics), reference.mutability);
            quote!(&#mutable #inner)
        }
        _ => quote!(#ty),
    }
}

/// The type parameters that stand for closures.
pub fn closure_params(generics: &Generics) -> Vec<Ident> {
    let names = generics.type_params().map(|param| param.ident.clone());
    names.filter(|name| bound_of(name, generics).is_some()).collect()
}

/// The type parameters that stand for values, and not for closures.
pub fn value_params(generics: &Generics) -> Vec<Ident> {
    let names = generics.type_params().map(|param| param.ident.clone());
    names.filter(|name| bound_of(name, generics).is_none()).collect()
}

/// The generic arguments that pass a function's own parameters on.
pub fn generic_arguments(generics: &Generics) -> Vec<&Ident> {
    let arguments = generics.params.iter().filter_map(|param| match param {
        GenericParam::Type(param) => Some(&param.ident),
        GenericParam::Const(param) => Some(&param.ident),
        GenericParam::Lifetime(_) => None,
    });
    arguments.collect()
}

/// The type of each parameter, `self` included.
pub fn input_types(signature: &Signature) -> impl Iterator<Item = &Type> {
    signature.inputs.iter().map(|input| match input {
        FnArg::Receiver(receiver) => &*receiver.ty,
        FnArg::Typed(typed) => &*typed.ty,
    })
}

pub fn output_type(signature: &Signature) -> Type {
    match &signature.output {
        ReturnType::Default => syn::parse_quote!(()),
        ReturnType::Type(_, ty) => Type::clone(ty),
    }
}

/// Whether a function returns `impl Iterator`.
pub fn returns_iterator(signature: &Signature) -> bool {
    matches!(output_type(signature), Type::ImplTrait(ty) if ty.bounds.iter().any(|bound| is_among(bound, &ITERATORS)))
}

/// The type of a parameter that takes the result of a call.
pub fn result_parameter(signature: &Signature) -> Type {
    if returns_iterator(signature) {
        syn::parse_quote!(impl ::core::marker::Sized)
    } else {
        output_type(signature)
    }
}

/// Gives each `impl Trait` parameter but a closure a named type.
pub fn name_parameters(signature: &mut Signature) {
    crate::lifetimes::name_impls(signature, |ty| closure_bound(&ty.bounds).is_none());
}

/// Lets a function's callers know that its `impl Iterator` is one of device code, and gives the signature
/// for its twins, in which only closures are `impl Trait` parameters.
pub fn for_twins(signature: &mut Signature) -> Signature {
    let mut twin = signature.clone();
    name_parameters(&mut twin);
    if let (true, ReturnType::Type(_, ty)) = (returns_iterator(signature), &mut signature.output)
        && let Type::ImplTrait(ty) = &mut **ty
    {
        let private = crate::root::private();
        ty.bounds.push(syn::parse_quote!(#private::DeviceIterator));
    }
    twin
}

/// The generics of a twin: each type parameter is a closure, an iterator or a device value.
pub fn twin_generics(generics: &Generics) -> Generics {
    let (mut twin, private) = (generics.clone(), crate::root::private());
    for name in value_params(generics) {
        let bound = match () {
            () if has_bound(generics, &name, &ITERATORS) => quote!(DeviceIterator),
            () if has_bound(generics, &name, &["IntoIterator"]) => quote!(DeviceIterable),
            () if has_bound(generics, &name, &[ANY_VALUE]) => continue,
            () => quote!(DeviceValue),
        };
        twin.make_where_clause().predicates.push(syn::parse_quote!(#name: #private::#bound));
    }
    twin
}
