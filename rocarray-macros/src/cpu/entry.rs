//! The items around a rewritten body.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{FnArg, Generics, Ident, Signature, Type, parse_quote};

use super::types::{self, Mapper};
use super::{module, parameter, rewrite};
use crate::ast::Function;
use crate::built_in::{self, Associated};
use crate::root::allow_lints;
use crate::signature::{
    ParamKind, closure_params, generic_arguments, input_types, nameable, output_type, param_kind,
};
use crate::twin::Twin;

/// A twin's signature, but for its name and its last parameter.
struct Header {
    generics: Generics,
    names: Vec<Ident>,
    types: Vec<Type>,
    result: Type,
    /// The lifetime of a `self` that is borrowed.
    borrow: Option<syn::Lifetime>,
}

impl Header {
    fn new(signature: &Signature) -> Self {
        let mut mapper = Mapper(&signature.generics);
        let mut header = Self {
            generics: types::generics(&signature.generics),
            names: (0..signature.inputs.len()).map(parameter).collect(),
            types: input_types(signature).map(|ty| mapper.ty(ty)).collect(),
            result: mapper.result(&signature.output),
            borrow: None,
        };
        // Without a `self`, nothing ties the result's lifetimes to the receiver but a name.
        if let (Some(_), Some(Type::Reference(this))) =
            (signature.receiver(), header.types.first_mut())
        {
            if this.lifetime.as_ref().is_none_or(|lifetime| lifetime.ident == "_") {
                header.generics.params.insert(0, parse_quote!('__roc_self));
                this.lifetime = Some(parse_quote!('__roc_self));
            }
            header.borrow.clone_from(&this.lifetime);
        }
        if let Some(lifetime) = &header.borrow {
            types::name_lifetimes(&mut header.result, lifetime);
        }
        header
    }

    /// A function whose parameters are `before`, the original's from `first`, and `after`.
    fn function(
        &self,
        name: &Ident,
        [before, after]: [TokenStream; 2],
        first: usize,
        body: &TokenStream,
    ) -> TokenStream {
        let Self { generics, result, .. } = self;
        let (names, types) = (&self.names[first..], &self.types[first..]);
        let (module, bounds) = (module(), &generics.where_clause);
        quote! {
            fn #name #generics(#before #(#names: #types,)* #after __cx: impl #module::Cx) -> #result
            #bounds #body
        }
    }
}

/// The CPU's copy of a free function, as a method of the type that holds its twins.
pub fn function_twin(signature: &Signature, function: &Function) -> TokenStream {
    let (body, _) = rewrite(signature, function);
    Header::new(signature).function(&parse_quote!(__roc_cpu), [quote!(self,), quote!()], 0, &body)
}

/// The same for a tuple struct's constructor.
pub fn constructor_twin(name: &Ident, ty: &TokenStream, fields: &[&Type]) -> TokenStream {
    let (module, names): (_, Vec<_>) = (module(), (0..fields.len()).map(parameter).collect());
    quote!(fn __roc_cpu(self, #(#names: #fields,)* _: impl #module::Cx) -> #module::Outcome<#ty> {
        #module::Ok(#name(#(#names),*))
    })
}

/// The CPU's copy of a method or an associated function, as an associated function.
pub fn method_twin(signature: &Signature, function: Option<&Function>) -> TokenStream {
    let body = function.map_or(quote!(;), |function| rewrite(signature, function).0);
    Header::new(signature).function(&Twin::Run.of(&signature.ident), Default::default(), 0, &body)
}

/// The CPU's copy of an operator's method, as `DeviceOperator::run`.
pub fn operator_twin(signature: &Signature, function: &Function) -> TokenStream {
    let (Header { types, result, .. }, module) = (Header::new(signature), module());
    let (this, other, (body, _)) = (parameter(0), parameter(1), rewrite(signature, function));
    let by_value = signature.receiver().is_some_and(|receiver| receiver.reference.is_none());
    let load = by_value.then(|| quote!(let #this = #module::Mem::snapshot(#this);));
    let right = types.get(1).map_or(quote!(()), ToTokens::to_token_stream);
    quote! {
        #[inline]
        fn run(
            #this: &#module::Mem<Self, #module::Writable>,
            #other: #right,
            __cx: impl #module::Cx,
        ) -> #result {
            #load #body
        }
    }
}

/// The CPU's copy of a function of elements, as a closure of the tuple of its arguments and of its
/// captured values. `list` binds those, and `captured` has the argument that each becomes.
pub fn element_twin(
    signature: &Signature,
    function: &Function,
    list: &TokenStream,
    captured: &[TokenStream],
) -> TokenStream {
    let Header { names, types, result, .. } = Header::new(signature);
    let (module, (body, _)) = (module(), rewrite(signature, function));
    let further = (names.len()..function.params.len()).map(parameter);
    quote!(move |(#(#names,)*): (#(#types,)*), #list, __cx: #module::ElementCx<'_>| -> #result {
        #(let #further = #captured;)*
        #body
    })
}

/// The functions that pass calls on to [`method_twin`], in the forms that built-ins share.
pub fn method_callers(signature: &Signature) -> Vec<TokenStream> {
    let (header, name, module) = (Header::new(signature), &signature.ident, module());
    let (twin, arguments, names) =
        (Twin::Run.of(name), generic_arguments(&header.generics), &header.names);
    let (twin, mut callers) = (quote!(Self::#twin::<#(#arguments),*>), Vec::new());
    if Associated::find(name, names.len()).is_some() {
        let (mut result, mut inputs) =
            (output_type(signature), input_types(signature).cloned().collect::<Vec<_>>());
        if let Some(lifetime) = &header.borrow {
            [&mut result, &mut inputs[0]]
                .into_iter()
                .for_each(|ty| types::name_lifetimes(ty, lifetime));
        }
        let inputs = inputs.iter().map(|ty| nameable(ty, &signature.generics));
        let native = quote!(_: impl ::core::ops::FnOnce(#(#inputs),*) -> #result,);
        let body = quote!({ #twin(#(#names,)* __cx) });
        callers.push(header.function(&Twin::RunOrBuiltIn.of(name), [quote!(), native], 0, &body));
    }
    if signature.receiver().is_some() {
        // Its `self` is a copy of the receiver, by which rustc finds it.
        let (handle, this) = match &header.types[0] {
            Type::Reference(handle) => (quote!(#handle), quote!(__this)),
            _ => (
                quote!(&#module::Mem<Self, impl #module::Access>),
                quote!({ #module::touch(&__this, __cx); self }),
            ),
        };
        let names = &names[1..];
        let native = built_in::method(name, names.len()).map(|_| {
            let rest = names.iter().map(|_| quote!(()));
            quote!(_: impl ::core::ops::FnOnce(#module::Ignored #(, #rest)*),)
        });
        let around = [quote!(self, __this: #handle,), quote!(#native)];
        let body = quote!({ #twin(#this, #(#names,)* __cx) });
        callers.push(header.function(&Twin::RunMethod.of(name), around, 1, &body));
    }
    callers
}

/// An expression that coerces to `unsafe fn(&CpuLaunch)`, and runs a whole launch of the kernel.
/// `launcher` has the kernel's generics without those of closures.
pub fn kernel_entry(
    signature: &Signature,
    launcher: &Generics,
    function: &Function,
) -> TokenStream {
    let (header, module, allow) = (Header::new(signature), module(), allow_lints());
    let (kernel, (body, ownership)) = (parse_quote!(__roc_kernel), rewrite(signature, function));
    let function = header.function(&kernel, Default::default(), 0, &body);
    let (disjoint, indexed) = (ownership.is_disjoint(), ownership.indexed_by_id().map(parameter));
    let inputs = signature.inputs.iter().zip(input_types(signature)).zip(&header.names);
    let (reads, passes): (Vec<_>, Vec<_>) = inputs
        .map(|((input, ty), name)| {
            let label = label(input);
            let read = match param_kind(ty, &signature.generics) {
                ParamKind::Value => quote!(value()),
                ParamKind::Slice { mutable: false, .. } => quote!(slice()),
                ParamKind::Slice { mutable: true, .. } => quote!(slice_mut(#label)),
                ParamKind::View { mutable: false, .. } => quote!(view()),
                ParamKind::View { mutable: true, .. } => {
                    return (quote!(view_mut(#label)), quote!(#module::duplicate(&#name)));
                }
                ParamKind::Function(function) => {
                    let (inputs, (operands, _)) =
                        (function.inputs.iter(), built_in::operand_names(function.inputs.len()));
                    let call = quote!(|#(#operands,)* _| #name.call((#(#operands,)*), __cx));
                    return (quote!(function::<(#(#inputs,)*), _>()), call);
                }
            };
            (read, quote!(#name))
        })
        .unzip();
    let closures = closure_params(&signature.generics);
    let inferred = generic_arguments(&header.generics)
        .into_iter()
        .map(|name| if closures.contains(name) { quote!(_) } else { quote!(#name) });
    let mut generics = launcher.clone();
    generics.params.push(parse_quote!(const __TRACED: bool));
    generics.params.push(parse_quote!(const __PLAIN: bool));
    let (names, arguments, bounds) =
        (&header.names, generic_arguments(launcher), &generics.where_clause);
    quote!({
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
                let _ = #kernel::<#(#inferred),*>(#(#passes,)* __cx);
                __x += 1;
            }
        }
        const __ROC_DISJOINT: bool = #disjoint;
        |__launch: &#module::CpuLaunch<'_>| unsafe {
            #module::run(
                __launch,
                __ROC_DISJOINT,
                __roc_row::<#(#arguments,)* { #module::ALWAYS_TRACED }, __ROC_DISJOINT>,
                __roc_row::<#(#arguments,)* true, false>,
            )
        }
    })
}

/// What the checking mode calls a parameter.
fn label(input: &FnArg) -> String {
    match input {
        FnArg::Typed(syn::PatType { pat, .. }) => match &**pat {
            syn::Pat::Ident(name) => name.ident.to_string(),
            other => crate::site::source_text(other),
        },
        FnArg::Receiver(_) => "self".to_owned(),
    }
}
