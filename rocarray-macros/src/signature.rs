//! What a signature says about its parameters.

use proc_macro2::TokenStream;
use quote::quote;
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
    /// Anything else.
    Value,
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
    let inline = generics.type_params().filter(|param| param.ident == *name);
    let predicates = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
    let in_where_clause = predicates.filter_map(|predicate| match predicate {
        WherePredicate::Type(predicate) if is_named(&predicate.bounded_ty, name) => {
            Some(&predicate.bounds)
        }
        _ => None,
    });
    closure_bound(inline.map(|param| &param.bounds).chain(in_where_clause).flatten())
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

/// The generics of a twin: each type parameter that is not a closure must be a device value.
pub fn twin_generics(generics: &Generics) -> Generics {
    let (mut twin, private) = (generics.clone(), crate::root::private());
    for name in value_params(generics) {
        twin.make_where_clause().predicates.push(syn::parse_quote!(#name: #private::DeviceValue));
    }
    twin
}
