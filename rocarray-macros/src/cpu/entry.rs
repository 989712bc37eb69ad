//! The items around a rewritten body.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Block, FnArg, GenericParam, Generics, Ident, Signature, Type, parse_quote};

use super::calls::{caller_name, twin_name};
use super::types::{self, Mapper};
use super::{module, parameter};
use crate::syntax::{
    MethodKind, ParamKind, allow_lints, classify_method, closure_params, param_kind,
};

/// A twin's signature, but for its name and its last parameter.
struct Header {
    generics: Generics,
    names: Vec<Ident>,
    types: Vec<Type>,
    result: Type,
}

impl Header {
    fn new(signature: &Signature) -> Self {
        let closures = closure_params(&signature.generics);
        let mut mapper = Mapper(&closures);
        let mut header = Self {
            generics: types::generics(&signature.generics),
            names: (0..signature.inputs.len()).map(parameter).collect(),
            types: input_types(signature).map(|ty| mapper.ty(ty)).collect(),
            result: mapper.result(&signature.output),
        };
        // Without a `self`, nothing ties the result's lifetimes to the receiver but a name.
        if let (Some(_), Some(Type::Reference(this))) =
            (signature.receiver(), header.types.first_mut())
        {
            if this.lifetime.as_ref().is_none_or(|lifetime| lifetime.ident == "_") {
                header.generics.params.insert(0, parse_quote!('__roc_self));
                this.lifetime = Some(parse_quote!('__roc_self));
            }
            if let Some(lifetime) = &this.lifetime {
                types::name_lifetimes(&mut header.result, lifetime);
            }
        }
        header
    }

    fn function(&self, name: &Ident, receiver: TokenStream, body: &TokenStream) -> TokenStream {
        let Self { generics, names, types, result } = self;
        let (module, bounds) = (module(), &generics.where_clause);
        quote!(fn #name #generics(#receiver #(#names: #types,)* __cx: impl #module::Cx) -> #result #bounds #body)
    }

    /// The generic arguments that pass the function's own parameters on.
    fn arguments(&self) -> Vec<&Ident> {
        let arguments = self.generics.params.iter().filter_map(|param| match param {
            GenericParam::Type(param) => Some(&param.ident),
            GenericParam::Const(param) => Some(&param.ident),
            GenericParam::Lifetime(_) => None,
        });
        arguments.collect()
    }
}

fn input_types(signature: &Signature) -> impl Iterator<Item = &Type> {
    signature.inputs.iter().map(|input| match input {
        FnArg::Receiver(receiver) => &*receiver.ty,
        FnArg::Typed(typed) => &*typed.ty,
    })
}

/// The CPU's copy of a free function, as a method of the type that holds its twins.
pub fn function_twin(
    signature: &Signature,
    body: &Block,
    type_params: &[Ident],
) -> syn::Result<TokenStream> {
    let body = super::body(signature, body, type_params)?;
    Ok(Header::new(signature).function(&parse_quote!(__roc_cpu), quote!(self,), &body))
}

/// The CPU's copy of a method or an associated function, as an associated function.
pub fn method_twin(
    signature: &Signature,
    body: Option<&Block>,
    type_params: &[Ident],
) -> syn::Result<TokenStream> {
    let body = body.map_or(Ok(quote!(;)), |body| super::body(signature, body, type_params))?;
    Ok(Header::new(signature).function(&twin_name(&signature.ident), quote!(), &body))
}

/// The CPU's copy of an operator's method, as `DeviceOperator::run`.
pub fn operator_twin(
    signature: &Signature,
    body: &Block,
    type_params: &[Ident],
) -> syn::Result<TokenStream> {
    let (Header { types, result, .. }, module) = (Header::new(signature), module());
    let (this, other, body) =
        (parameter(0), parameter(1), super::body(signature, body, type_params)?);
    let by_value = signature.receiver().is_some_and(|receiver| receiver.reference.is_none());
    let load = by_value.then(|| quote!(let #this = #module::Mem::snapshot(#this);));
    let right = types.get(1).map_or(quote!(()), ToTokens::to_token_stream);
    Ok(quote! {
        #[inline]
        fn run(#this: &#module::Mem<Self>, #other: #right, __cx: impl #module::Cx) -> #result {
            #load #body
        }
    })
}

/// The CPU's copy of a function of elements, as a closure of the tuple of its arguments.
pub fn element_twin(
    signature: &Signature,
    body: &Block,
    type_params: &[Ident],
) -> syn::Result<TokenStream> {
    let Header { names, types, result, .. } = Header::new(signature);
    let (module, body) = (module(), super::body(signature, body, type_params)?);
    Ok(quote!(|(#(#names,)*): (#(#types,)*), __cx: #module::ElementCx<'_>| -> #result #body))
}

/// What `receiver.method(..)` calls. Its `self` is a copy of the receiver, by which rustc finds it.
pub fn method_caller(signature: &Signature) -> syn::Result<TokenStream> {
    let (header, twin) = (Header::new(signature), twin_name(&signature.ident));
    let Header { generics, names, types, result } = &header;
    let (module, bounds, arguments) = (module(), &generics.where_clause, header.arguments());
    let (name, names, rest) = (caller_name(&signature.ident), &names[1..], &types[1..]);
    let (handle, this) = match &types[0] {
        Type::Reference(handle) => (handle.to_token_stream(), quote!(__this)),
        _ => (quote!(impl #module::Leaves), quote!({ #module::touch(&__this, __cx); self })),
    };
    let params = if classify_method(&signature.ident)? == MethodKind::Numeric {
        let (originals, output) = (input_types(signature).skip(1), &signature.output);
        quote!((#(#names,)*): (#(#rest,)*), _: impl FnOnce(Self, (#(#originals,)*)) #output,)
    } else {
        quote!(#(#names: #rest,)*)
    };
    Ok(quote! {
        fn #name #generics(self, __this: #handle, #params __cx: impl #module::Cx) -> #result #bounds {
            Self::#twin::<#(#arguments),*>(#this, #(#names,)* __cx)
        }
    })
}

/// An expression that coerces to `unsafe fn(&CpuLaunch)`, and runs a whole launch of the kernel.
pub fn kernel_entry(
    signature: &Signature,
    body: &Block,
    type_params: &[Ident],
) -> syn::Result<TokenStream> {
    let (header, module, allow) = (Header::new(signature), module(), allow_lints());
    let kernel = parse_quote!(__roc_kernel);
    let (body, ownership) = super::rewrite(signature, body, type_params)?;
    let function = header.function(&kernel, quote!(), &body);
    let (disjoint, indexed) = (!ownership.may_race, ownership.indexed_by_id().map(parameter));
    let inputs = signature.inputs.iter().zip(input_types(signature)).zip(&header.names);
    let (reads, passes): (Vec<_>, Vec<_>) = inputs
        .map(|((input, ty), name)| {
            let label = label(input);
            let read = match param_kind(ty) {
                ParamKind::Value => quote!(value()),
                ParamKind::Slice { mutable: false, .. } => quote!(slice()),
                ParamKind::Slice { mutable: true, .. } => quote!(slice_mut(#label)),
                ParamKind::View { mutable: false, .. } => quote!(view()),
                ParamKind::View { mutable: true, .. } => {
                    return (quote!(view_mut(#label)), quote!(#module::duplicate(&#name)));
                }
            };
            (read, quote!(#name))
        })
        .unzip();
    let mut generics = header.generics.clone();
    generics.params.push(parse_quote!(const __TRACED: bool));
    generics.params.push(parse_quote!(const __PLAIN: bool));
    let (names, arguments, bounds) = (&header.names, header.arguments(), &generics.where_clause);
    Ok(quote!({
        #allow #[inline(always)] #function
        // The kernel's variables must not become part of a frame on the thread's own stack.
        #allow #[inline(never)]
        unsafe fn __roc_row #generics(__row: &#module::Row<'_>) #bounds {
            let mut __arguments = __row.arguments();
            #(let #names = unsafe { __arguments.#reads };)*
            let (mut __x, __end) = (__row.start(), __row.end());
            // This lets the compiler drop the checks of those slices from the loop.
            if __PLAIN && (false #(|| __end > #module::Mem::len(#indexed))*) {
                return unsafe { __roc_row::<#(#arguments,)* true, false>(__row) };
            }
            while __x < __end {
                let __cx = __row.item::<__TRACED, __PLAIN>(__x);
                let _ = #kernel::<#(#arguments),*>(#(#passes,)* __cx);
                __x += 1;
            }
        }
        |__launch: &#module::CpuLaunch<'_>| unsafe {
            #module::run(
                __launch,
                #disjoint,
                __roc_row::<#(#arguments,)* { #module::ALWAYS_TRACED }, #disjoint>,
                __roc_row::<#(#arguments,)* true, false>,
            )
        }
    }))
}

/// What the checking mode calls a parameter.
fn label(input: &FnArg) -> String {
    match input {
        FnArg::Typed(syn::PatType { pat, .. }) => match &**pat {
            syn::Pat::Ident(name) => name.ident.to_string(),
            other => crate::syntax::source_text(other),
        },
        FnArg::Receiver(_) => "self".to_owned(),
    }
}
