//! `#[roc_device]`: the function as written, and hidden twins for device code to call.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{
    Attribute, Block, FnArg, Ident, ImplItem, ImplItemFn, Item, ItemFn, ItemImpl, ReturnType,
    Signature, Type, Visibility,
};

use super::{conditions, operator, traits, value_params};
use crate::describe::{check_signature, describe, describer_name, finder_name};
use crate::syntax::{self, MethodKind, classify_method, twin_generics, with_holder};

/// Each function's constant of this name uses those of its callees. So mutual recursion is a
/// cycle of constants, and rustc's message for one quotes the name.
const ACYCLIC: &str = "DEVICE_CODE_CANNOT_RECURSE_SO_WRITE_A_LOOP";

pub fn expand(arguments: TokenStream, item: &Item) -> TokenStream {
    let with = |twins: TokenStream| quote!(#item #twins);
    let items = match item {
        _ if !arguments.is_empty() => {
            let message = "options go on the kernel, and cover the functions that it calls";
            Err(syn::Error::new_spanned(arguments, message))
        }
        Item::Fn(function) => function_twins(function).map(with),
        Item::Impl(block) => match operator::row(block) {
            Some(row) => operator::twins(block, row).map(with),
            None if block.trait_.is_some() => traits::implementation(block),
            None => impl_twins(block).map(with),
        },
        Item::Trait(declaration) => traits::declaration(declaration),
        _ => {
            let message = "`#[roc_device]` goes on a function, an `impl` or a trait";
            Err(syn::Error::new_spanned(item, message))
        }
    };
    let items = items.unwrap_or_else(|error| with(error.into_compile_error()));
    // A `shared()` value is a reference, which authors bind with `let mut` all the same.
    let shares = quote!(#item).to_string().contains("shared").then(|| quote!(#[allow(unused_mut)]));
    quote!(#[allow(dead_code)] #shares #items)
}

/// A function with the parameters of `signature`, which gives its result and its description.
fn describer(name: Ident, signature: &Signature, closure: Option<&TokenStream>) -> TokenStream {
    let private = syntax::private();
    let result = match &signature.output {
        ReturnType::Default => quote!(()),
        ReturnType::Type(_, ty) => quote!(#ty),
    };
    let mut twin = Signature { ident: name, constness: None, ..signature.clone() };
    twin.generics = twin_generics(&signature.generics);
    twin.output = syn::parse_quote!(-> (#result, impl #private::Describer));
    for param in &mut twin.inputs {
        if let FnArg::Typed(param) = param {
            *param.pat = syn::parse_quote!(_);
        }
    }
    closure.map_or(quote!(#twin;), |closure| quote!(#twin { (#private::unreached(), #closure) }))
}

fn function_twins(function: &ItemFn) -> syn::Result<TokenStream> {
    let ItemFn { attrs, vis, sig, block } = function;
    if let Some(receiver) = sig.receiver() {
        let message = "put `#[roc_device]` on the whole `impl` block";
        return Err(syn::Error::new_spanned(receiver, message));
    }
    check_signature(sig)?;
    let type_params = value_params(&sig.generics);
    let description = describe(sig, block, &type_params, false)?;
    let mut method = sig.clone();
    method.inputs.insert(0, syn::parse_quote!(self));
    let describer = describer(format_ident!("__roc_describe"), &method, Some(&description.closure));
    let cpu = crate::cpu::function_twin(sig, block, &type_params)?;
    let (name, allow, conditions) = (&sig.ident, syntax::allow_lints(), conditions(attrs));
    let (acyclic, imports) = (Ident::new(ACYCLIC, name.span()), description.imports);
    // rustc reports a cycle at this declaration, so it stands where the function's name does.
    let declaration = quote::quote_spanned!(name.span()=> const #acyclic: ());
    let callees = description.callees.iter().map(|callee| with_holder(callee, ACYCLIC));
    Ok(quote! {
        #conditions #allow #[doc(hidden)]
        #vis struct #name {}

        #conditions #allow #[doc(hidden)]
        impl #name {
            #vis #declaration = { #(#imports)* #(#callees;)* };
            #[inline] #vis fn __roc_holder() -> Self { Self {} }
            #vis #describer
            #[inline] #vis #cpu
        }

        #conditions
        const _: () = #name::#acyclic;
    })
}

fn impl_twins(block: &ItemImpl) -> syn::Result<TokenStream> {
    let (outer_params, mut items) = (value_params(&block.generics), TokenStream::new());
    for item in &block.items {
        if let ImplItem::Fn(function) = item {
            let method = Method::new(function, &outer_params);
            items.extend([method.twins()?, method.caller()?]);
        }
    }
    let generics = twin_generics(&block.generics);
    let (generics, _, bounds) = generics.split_for_impl();
    let (ty, conditions) = (&block.self_ty, conditions(&block.attrs));
    Ok(quote!(#conditions impl #generics #ty #bounds { #items }))
}

/// The error for a method that cannot have this name.
pub fn reserved(name: &Ident) -> syn::Error {
    let message = format!("device code keeps `{name}` for built-in types; rename this");
    syn::Error::new_spanned(name, message)
}

/// A function in an `impl` or a trait.
pub struct Method<'a> {
    pub attrs: &'a [Attribute],
    pub vis: &'a Visibility,
    pub sig: &'a Signature,
    pub body: Option<&'a Block>,
    /// The type parameters of the `impl` or the trait.
    pub outer_params: &'a [Ident],
}

impl<'a> Method<'a> {
    pub fn new(function: &'a ImplItemFn, outer_params: &'a [Ident]) -> Self {
        let ImplItemFn { attrs, vis, sig, block, .. } = function;
        Self { attrs, vis, sig, body: Some(block), outer_params }
    }

    /// Its description and the CPU's copy, or their declarations.
    pub fn twins(&self) -> syn::Result<TokenStream> {
        let (sig, name) = (self.sig, &self.sig.ident);
        check_signature(sig)?;
        let type_params = [self.outer_params, &value_params(&sig.generics)].concat();
        let description =
            self.body.map(|body| describe(sig, body, &type_params, true)).transpose()?;
        let closure = description.map(|description| description.closure);
        let mut twins = vec![
            describer(describer_name(name), sig, closure.as_ref()),
            crate::cpu::method_twin(sig, self.body, &type_params)?,
        ];
        let is_impl = |param: &FnArg| matches!(param, FnArg::Typed(param) if matches!(*param.ty, Type::ImplTrait(_)));
        let generic = sig.generics.params.len() > sig.generics.lifetimes().count()
            || sig.inputs.iter().any(is_impl);
        match sig.receiver().map(|_| classify_method(name)) {
            None | Some(Ok(MethodKind::User)) => {}
            Some(Ok(MethodKind::Numeric | MethodKind::Structural)) if !generic => {
                let (finder, private) = (finder_name(name), syntax::private());
                twins.push(quote!(fn #finder(&self) -> impl #private::Describer { #closure }));
            }
            _ => return Err(reserved(name)),
        }
        Ok(twins.iter().map(|twin| self.item(twin)).collect())
    }

    /// What method syntax calls on the CPU, if it has a receiver.
    pub fn caller(&self) -> syn::Result<TokenStream> {
        let caller =
            self.sig.receiver().map(|_| crate::cpu::method_caller(self.sig)).transpose()?;
        Ok(caller.iter().map(|caller| self.item(caller)).collect())
    }

    fn item(&self, function: &TokenStream) -> TokenStream {
        let (conditions, allow, vis) = (conditions(self.attrs), syntax::allow_lints(), self.vis);
        let inline = self.body.map(|_| quote!(#[inline]));
        quote!(#conditions #allow #[doc(hidden)] #inline #vis #function)
    }
}
