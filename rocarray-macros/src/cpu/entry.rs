//! The items around a rewritten body.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{FnArg, Generics, Ident, Signature, Type, parse_quote};

use super::types::{self, Mapper};
use super::{module, parameter, rewrite};
use crate::ast::Function;
use crate::built_in::{self, Associated};
use crate::lifetimes::{self, capture_precisely};
use crate::root::allow_lints;
use crate::signature::{
    ParamKind, closure_params, generic_arguments, input_types, nameable, output_type, param_kind,
    returns_iterator, value_params,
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
    /// `outer` are the type parameters around the function.
    fn new(signature: &Signature, outer: &[Ident]) -> Self {
        let mut mapper = Mapper(&signature.generics, outer);
        let mut header = Self {
            generics: types::generics(&signature.generics, outer),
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
            lifetimes::name_all(&mut header.result, lifetime);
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
    Header::new(signature, &[]).function(
        &parse_quote!(__roc_cpu),
        [quote!(self,), quote!()],
        0,
        &body,
    )
}

/// The same for a tuple struct's constructor.
pub fn constructor_twin(name: &Ident, generics: &Generics, fields: &[&Type]) -> TokenStream {
    let (module, names): (_, Vec<_>) = (module(), (0..fields.len()).map(parameter).collect());
    let built =
        if generics.lifetimes().next().is_some() { types::twin_name(name) } else { name.clone() };
    let (fields, (_, arguments, _)) =
        (fields.iter().map(|ty| types::field_type(ty, generics)), generics.split_for_impl());
    quote!(fn __roc_cpu(self, #(#names: #fields,)* _: impl #module::Cx) -> #module::Outcome<#built #arguments> {
        #module::Ok(#built(#(#names),*))
    })
}

/// The CPU's copy of a method or an associated function, as an associated function.
pub fn method_twin(
    signature: &Signature,
    function: Option<&Function>,
    outer: &[Ident],
) -> TokenStream {
    let body = function.map_or(quote!(;), |function| rewrite(signature, function).0);
    Header::new(signature, outer).function(
        &Twin::Run.of(&signature.ident),
        Default::default(),
        0,
        &body,
    )
}

/// The body of the CPU's copy of a standard trait's method.
pub fn overload_body(signature: &Signature, function: &Function) -> TokenStream {
    rewrite(signature, function).0
}

/// If numbers have a method of this name too, the parameter for the closure that would call theirs.
fn ignored_native(signature: &Signature) -> TokenStream {
    let (module, rest) = (module(), vec![quote!(()); signature.inputs.len() - 1]);
    let found = built_in::method(&signature.ident, rest.len());
    found
        .map(|_| quote!(_: impl ::core::ops::FnOnce(#module::Ignored #(, #rest)*),))
        .unwrap_or_default()
}

/// Keeps a function that returns an iterator from borrowing its subject.
fn without_subject(function: TokenStream, signature: &Signature, outer: &Generics) -> TokenStream {
    if !returns_iterator(signature) {
        return function;
    }
    let mut function: syn::ImplItemFn = parse_quote!(#function);
    capture_precisely(&mut function.sig, outer);
    function.into_token_stream()
}

/// The CPU's copy of a method of `core`, in an `impl` of the subject that its calls make.
pub fn library_twin(
    block: &syn::ItemImpl,
    signature: &Signature,
    function: &Function,
) -> TokenStream {
    let (module, params, this) = (module(), value_params(&block.generics), parameter(0));
    let (mut header, mut outer) =
        (Header::new(signature, &params), types::generics(&block.generics, &[]));
    let own = Mapper(&block.generics, &[]).ty(&block.self_ty);
    let mut subject = quote!(#module::Value<#own>);
    if let Type::Slice(_) | Type::Array(_) = own {
        // One subject serves every slice and array.
        header.generics.params.extend(std::mem::replace(&mut outer.params, parse_quote!(Whole)));
        let bounds = outer.where_clause.take().into_iter().flat_map(|clause| clause.predicates);
        header.generics.make_where_clause().predicates.extend(bounds);
        subject = quote!(#module::Sequence<Whole>);
    }
    let (handle, value) = match (&header.types[0], input_types(signature).next()) {
        (handle, Some(Type::Reference(original))) if original.mutability.is_some() => {
            (quote!(__this: #handle), quote!(__this))
        }
        (_, Some(Type::Reference(_))) => {
            let borrow = &header.borrow;
            (
                quote!(__this: &#borrow #module::Mem<#own, impl #module::Access>),
                quote!(#module::Mem::read_only(__this)),
            )
        }
        _ => (
            quote!(__place: &#module::Mem<#own, impl #module::Access>),
            quote!({ #module::touch(&__place, __cx); self.0 }),
        ),
    };
    let receiver =
        if let Type::Slice(_) | Type::Array(_) = own { quote!(&self) } else { quote!(self) };
    let body = rewrite(signature, function).0;
    let around = [quote!(#receiver, #handle,), ignored_native(signature)];
    let twin = header.function(
        &Twin::RunMethod.of(&signature.ident),
        around,
        1,
        &quote!({ let #this = #value; #body }),
    );
    let (twin, (params, _, bounds)) =
        (without_subject(twin, signature, &outer), outer.split_for_impl());
    quote!(impl #params #subject #bounds { #[inline] pub #twin })
}

/// The CPU's copy of a function of elements, as a closure of the tuple of its arguments and of its
/// captured values. `list` binds those, and `captured` has the argument that each becomes. There are two such closures, since
/// one cannot be generic, and the second checks for NaN.
pub fn element_twin(
    signature: &Signature,
    function: &Function,
    list: &TokenStream,
    captured: &[TokenStream],
) -> [TokenStream; 2] {
    let Header { names, types, result, .. } = Header::new(signature, &[]);
    let (module, (body, _)) = (module(), rewrite(signature, function));
    let further: Vec<_> = (names.len()..function.params.len()).map(parameter).collect();
    [false, true].map(|checks| {
        quote!(move |(#(#names,)*): (#(#types,)*), #list, __cx: #module::ElementCx<'_, #checks>| -> #result {
            #(let #further = #captured;)*
            #body
        })
    })
}

/// The functions that pass calls on to [`method_twin`], in the forms that built-ins share: for a call
/// through a path, and for a method call. `generics` are those of the `impl`.
pub fn method_callers(
    signature: &Signature,
    outer: &[Ident],
    generics: &Generics,
) -> [Option<TokenStream>; 2] {
    let (header, name, module) = (Header::new(signature, outer), &signature.ident, module());
    let (twin, arguments, names) =
        (Twin::Run.of(name), generic_arguments(&header.generics), &header.names);
    let (twin, mut callers) = (quote!(Self::#twin::<#(#arguments),*>), [None, None]);
    if Associated::find(name, names.len()).is_some() && !returns_iterator(signature) {
        let (mut result, mut inputs) =
            (output_type(signature), input_types(signature).cloned().collect::<Vec<_>>());
        if let Some(lifetime) = &header.borrow {
            [&mut result, &mut inputs[0]]
                .into_iter()
                .for_each(|ty| lifetimes::name_all(ty, lifetime));
        }
        let inputs = inputs.iter().map(|ty| nameable(ty, &signature.generics));
        let native = quote!(_: impl ::core::ops::FnOnce(#(#inputs),*) -> #result,);
        let body = quote!({ #twin(#(#names,)* __cx) });
        callers[0] =
            Some(header.function(&Twin::RunOrBuiltIn.of(name), [quote!(), native], 0, &body));
    }
    if signature.receiver().is_some() {
        // Its `self` is a copy of the receiver, by which rustc finds it.
        let (handle, this) = match &header.types[0] {
            Type::Reference(handle) => (quote!(__this: #handle), quote!(__this)),
            own => (
                quote!(__place: &#module::Mem<#own, impl #module::Access>),
                // SAFETY: the subject is a private copy, which is never used again.
                quote!({ #module::touch(&__place, __cx); unsafe { #module::copy(self) } }),
            ),
        };
        let names = &names[1..];
        let around = [quote!(&self, #handle,), ignored_native(signature)];
        let body = quote!({ #twin(#this, #(#names,)* __cx) });
        let caller = header.function(&Twin::RunMethod.of(name), around, 1, &body);
        callers[1] = Some(without_subject(caller, signature, generics));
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
    let (header, module, allow) = (Header::new(signature, &[]), module(), allow_lints());
    let (kernel, (body, ownership)) = (parse_quote!(__roc_kernel), rewrite(signature, function));
    let gate = function.gates.cpu.iter();
    let function = header.function(&kernel, Default::default(), 0, &body);
    let (disjoint, indexed) = (ownership.is_disjoint(), ownership.indexed_by_id().map(parameter));
    let inputs = signature.inputs.iter().zip(input_types(signature)).zip(&header.names);
    let (reads, passes): (Vec<_>, Vec<_>) = inputs
        .map(|((input, ty), name)| {
            let label = label(input);
            let read = match param_kind(ty, &signature.generics) {
                ParamKind::Value => quote!(value()),
                ParamKind::Named => {
                    let private = crate::root::private();
                    let read =
                        quote!(<#ty as #private::Parameter>::unpack(&mut __arguments, #label));
                    return (read, quote!(unsafe { #module::copy(&#name) }));
                }
                ParamKind::Slice { mutable: false, .. } => quote!(slice()),
                ParamKind::Slice { mutable: true, .. } => quote!(slice_mut(#label)),
                ParamKind::View { mutable: false, .. } => quote!(view()),
                ParamKind::View { mutable: true, .. } => {
                    return (
                        quote!(__arguments.view_mut(#label)),
                        quote!(unsafe { #module::copy(&#name) }),
                    );
                }
                ParamKind::Function(function) => {
                    let (inputs, (operands, _)) =
                        (function.inputs.iter(), built_in::operand_names(function.inputs.len()));
                    let call = quote!(|#(#operands,)* _| #name.call((#(#operands,)*), __cx));
                    return (quote!(__arguments.function::<(#(#inputs,)*), _>()), call);
                }
            };
            (quote!(__arguments.#read), quote!(#name))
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
            let mut __arguments = (__row.arguments(), #(#gate)*).0;
            #(let #names = unsafe { #reads };)*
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
