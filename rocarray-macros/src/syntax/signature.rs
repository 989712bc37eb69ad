//! What a signature says about its parameters.

use syn::{
    GenericArgument, Generics, Ident, ParenthesizedGenericArguments, PathArguments, Type,
    TypeParamBound, WherePredicate,
};

/// How a kernel's parameter is passed.
pub enum ParamKind<'a> {
    /// `&[T]` or `&mut [T]`.
    Slice { element: &'a Type, mutable: bool },
    /// `View<T, N>` or `ViewMut<T, N>`.
    View { element: &'a Type, rank: &'a GenericArgument, mutable: bool },
    /// Anything else.
    Value,
}

/// Classifies a parameter by the way that its type is written.
pub fn param_kind(ty: &Type) -> ParamKind<'_> {
    match ty {
        Type::Group(group) => param_kind(&group.elem),
        Type::Paren(paren) => param_kind(&paren.elem),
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

/// The type parameters that stand for closures.
pub fn closure_params(generics: &Generics) -> Vec<Ident> {
    let inline = generics.type_params().filter(|param| closure_bound(&param.bounds).is_some());
    let predicates = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
    let in_where_clause = predicates.filter_map(|predicate| match predicate {
        WherePredicate::Type(predicate) if closure_bound(&predicate.bounds).is_some() => {
            let Type::Path(path) = &predicate.bounded_ty else { return None };
            path.path.get_ident()
        }
        _ => None,
    });
    inline.map(|param| &param.ident).chain(in_where_clause).cloned().collect()
}

/// The generics of a twin: each type parameter that is not a closure must be a device value.
pub fn twin_generics(generics: &Generics) -> Generics {
    let closures = closure_params(generics);
    let mut twin = generics.clone();
    for param in generics.type_params().filter(|param| !closures.contains(&param.ident)) {
        let name = &param.ident;
        twin.make_where_clause().predicates.push(syn::parse_quote!(#name: ::rocarray::DeviceValue));
    }
    twin
}
