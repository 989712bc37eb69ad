//! Keeps rustc from reporting one mistake in each copy of a body.
//!
//! rustc reports nothing about a value whose type is already wrong. A *gate* is a value whose type is wrong
//! exactly if some other function has an error, and a copy mixes it into its own values. The body as
//! written gates the describing copy, which gates the CPU's. `rocarray`'s `language/gate.rs` has the types.
//!
//! Only an `impl Trait` result shows a function's errors, so the first gate looks at a plain copy of the body
//! that has one. rustc drops that copy's messages wherever they equal those of the original.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Generics, Ident, ReturnType, Signature, Type, parse_quote};

use crate::root::{allow_lints, private};
use crate::signature::{
    ITERATORS, ParamKind, bounds_of, closure_params, generic_arguments, has_bound, input_types,
    is_closure, mentions, nameable, param_kind, returns_iterator, twin_generics, value_params,
};

/// The gates of a function's two copies, as expressions.
#[derive(Default)]
pub struct Gates {
    pub describing: Option<TokenStream>,
    pub cpu: Option<TokenStream>,
}

/// Builds the gates of one function.
pub struct Gatekeeper<'a> {
    pub signature: &'a Signature,
    /// Whether the `impl` around it has parameters other than lifetimes.
    pub has_generic_owner: bool,
}

impl Gatekeeper<'_> {
    /// The generic arguments and the arguments of a call, with function pointers for closures. There are
    /// none if those cannot stand for them.
    fn operands(&self) -> Option<(TokenStream, Vec<TokenStream>)> {
        let (generics, private) = (&self.signature.generics, private());
        let closures = closure_params(generics);
        let mut hidden = closures.clone();
        hidden.push(Ident::new("impl", Span::call_site()));
        let argument = |ty: &Type| match is_closure(ty, generics) {
            true => {
                let ty = nameable(ty, generics);
                Some(quote!(#private::unreached::<#ty>()))
            }
            false if hidden.iter().any(|name| mentions(ty, name)) => None,
            false => Some(quote!(#private::unreached())),
        };
        let result = crate::signature::output_type(self.signature);
        let is_plain = |name: &Ident| {
            let is_passed = input_types(self.signature).any(|ty| mentions(ty, name));
            is_passed && bounds_of(name, generics).len() == 1 && !mentions(&result, name)
        };
        // Without braces, a type of a constant's name would take its place.
        let named = generic_arguments(generics).into_iter().map(|name| match () {
            () if closures.contains(name) => quote!(_),
            () if generics.const_params().any(|param| param.ident == *name) => quote!({ #name }),
            () => quote!(#name),
        });
        let arguments = input_types(self.signature).map(argument).collect::<Option<_>>()?;
        closures.iter().all(is_plain).then(|| (quote!(::<#(#named),*>), arguments))
    }

    /// The gate of the function that `call` calls.
    pub fn of_call(&self, call: TokenStream) -> TokenStream {
        let (Signature { generics, ident, .. }, private) = (self.signature, private());
        let is_generic = self.has_generic_owner
            || generic_arguments(generics).len() > closure_params(generics).len()
            || (generics.lifetimes().next().is_some()
                && input_types(self.signature).any(|ty| is_closure(ty, generics)));
        if !is_generic {
            return quote!({ const __ROC_GATE: usize = #private::gate(|| #call); [(); __ROC_GATE] });
        }
        let verdict = quote_spanned!(ident.span()=> (&&__p::Verdict::of(|| #call)).verdict());
        let gate = quote_spanned!(ident.span()=> __p::Compiles::gate(#verdict).0);
        quote!(if true { () } else {
            use #private::{self as __p, Failing as _, Passing as _};
            #private::never();
            #gate
        })
    }

    /// The gate of the plain copy at `path`.
    pub fn describing(&self, path: TokenStream) -> Option<TokenStream> {
        let (generics, arguments) = self.operands()?;
        Some(self.of_call(quote!(#path #generics(#(#arguments),*))))
    }

    /// The gate of the describing twin at `path`, which takes `receiver` first.
    pub fn cpu(&self, path: TokenStream, receiver: TokenStream) -> Option<TokenStream> {
        let ((named, arguments), private) = (self.operands()?, private());
        let generics = &self.signature.generics;
        // The CPU's copy has other bounds for these.
        let iterates = |name: &Ident| {
            has_bound(generics, name, &ITERATORS) || has_bound(generics, name, &["IntoIterator"])
        };
        let result = match returns_iterator(self.signature) {
            true => quote!(()),
            false => quote!(#private::unreached()),
        };
        (!value_params(generics).iter().any(iterates))
            .then(|| self.of_call(quote!(#path #named(#receiver (#(#arguments,)*), #result))))
    }

    /// The plain copy. It also checks the signature's types, so that each is refused once.
    pub fn plain_copy(&self, name: &Ident, body: &Block, is_kernel: bool) -> TokenStream {
        let (signature, private, allow) = (self.signature, private(), allow_lints());
        let result = match &signature.output {
            ReturnType::Type(_, ty) if !returns_iterator(signature) => Some(&**ty),
            _ => None,
        };
        let typed = signature.inputs.iter().zip(input_types(signature));
        let inputs = typed.filter(|(input, _)| matches!(input, syn::FnArg::Typed(_)));
        let types = inputs.map(|(_, ty)| ty).filter(|ty| !is_closure(ty, &signature.generics));
        let checks = types.chain(result).map(|ty| match param_kind(ty, &signature.generics) {
            ParamKind::Slice { element, .. } | ParamKind::View { element, .. } if is_kernel => {
                quote!(array_element::<#element>)
            }
            ParamKind::Value if is_kernel => quote!(kernel_argument::<#ty>),
            _ => quote!(device_type::<#ty>),
        });
        let is_unsafe = quote!(#body).to_string().contains("unsafe {").then(|| quote!(unsafe_code));
        let (mut inline, mut returns) = (body.clone(), Returns { are_all_seen: true });
        returns.visit_block_mut(&mut inline);
        let body = match signature.output {
            ReturnType::Default if returns.are_all_seen => quote!(#inline),
            _ => {
                let result = result.map(|ty| quote!(-> #ty));
                quote!(#private::called_once(move || #result #body))
            }
        };
        let (generics, inputs): (Generics, _) =
            (twin_generics(&signature.generics), &signature.inputs);
        let bounds = &generics.where_clause;
        quote! {
            #allow #[allow(warnings, #is_unsafe)]
            fn #name #generics(#inputs) -> impl ::core::marker::Sized #bounds {
                #(let _ = #private::#checks;)*
                unsafe { #body; }
                #private::Checked::new(())
            }
        }
    }
}

/// The name of the plain copy of a function.
pub fn plain_name(function: &Ident) -> Ident {
    format_ident!("__roc_plain_{}", syn::ext::IdentExt::unraw(function))
}

/// Gives each `return` of a function without a result the plain copy's value.
struct Returns {
    are_all_seen: bool,
}

impl VisitMut for Returns {
    fn visit_expr_mut(&mut self, expr: &mut syn::Expr) {
        match expr {
            syn::Expr::Closure(_) => {}
            syn::Expr::Return(syn::ExprReturn { expr: value @ None, .. }) => {
                let private = private();
                *value = Some(parse_quote!(#private::Checked::new(())));
            }
            syn::Expr::Return(_) | syn::Expr::Try(_) => self.are_all_seen = false,
            _ => visit_mut::visit_expr_mut(self, expr),
        }
    }

    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        self.are_all_seen &= !call.to_token_stream().to_string().contains("return");
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}
