//! The twins of a function in an `impl` or a trait.

use proc_macro2::TokenStream;
use quote::quote;
use syn::visit_mut::VisitMut;
use syn::{Block, Ident, ImplItemFn, ItemImpl, Signature, Type, Visibility};

use crate::built_in::operand_names;
use crate::describe::{Setting, describe};
use crate::desugar::{self, Surroundings, both, check_signature};
use crate::gate::{Gatekeeper, Gates, plain_name};
use crate::root::{allow_lints, private};
use crate::signature::{
    generic_arguments, input_types, is_closure, is_named, nameable, result_parameter, twin_generics,
};
use crate::twin::Twin;

/// A function that takes the arguments of a call, as a tuple, and its result, and so infers the
/// same generics. It gives `description`, or is only declared without one.
pub fn describer(
    name: &Ident,
    receiver: TokenStream,
    signature: &Signature,
    description: Option<TokenStream>,
) -> TokenStream {
    let (private, generics) = (private(), twin_generics(&signature.generics));
    let (inputs, result, bounds) =
        (input_types(signature), result_parameter(signature), &generics.where_clause);
    let body = description
        .map_or(quote!(;), |description| quote!({ #private::Checked::new(#description) }));
    quote! {
        fn #name #generics(#receiver _: (#(#inputs,)*), _: #result) -> impl #private::Describer
        #bounds #body
    }
}

/// Whether a trait's method gets the extra parameter by which a call proves that it resolves to it.
/// One that has generics cannot: callers may spell those out.
pub fn takes_marker(signature: &Signature) -> bool {
    signature.receiver().is_some() && generic_arguments(&signature.generics).is_empty()
}

pub fn tracks_caller(attrs: &[syn::Attribute]) -> bool {
    attrs.iter().any(|attribute| attribute.path().is_ident("track_caller"))
}

pub struct Method<'a> {
    pub attrs: &'a [syn::Attribute],
    pub vis: &'a Visibility,
    pub sig: &'a Signature,
    pub body: Option<&'a Block>,
    pub surroundings: &'a Surroundings,
    /// The `impl` around it.
    pub block: Option<&'a ItemImpl>,
}

impl<'a> Method<'a> {
    pub fn new(
        function: &'a ImplItemFn,
        block: &'a ItemImpl,
        surroundings: &'a Surroundings,
    ) -> Self {
        Self {
            attrs: &function.attrs,
            vis: &function.vis,
            sig: &function.sig,
            body: Some(&function.block),
            surroundings,
            block: Some(block),
        }
    }

    /// Its description and the CPU's copy, or their declarations.
    pub fn twins(&self) -> syn::Result<TokenStream> {
        let (sig, name) = (self.sig, &self.sig.ident);
        let function = self.body.map(|body| desugar::function(sig, body, Some(self.surroundings)));
        if let Err(errors) = check_signature(sig) {
            return both(Err(errors), function.transpose()).map(|_| quote!());
        }
        if self.is_in_trait() && crate::signature::returns_iterator(sig) {
            let message =
                "a device trait's method returns a named type; move this into an inherent `impl`";
            return Err(syn::Error::new_spanned(&sig.output, message));
        }
        if name == "into_iter" && sig.receiver().is_some() {
            let message = "device code keeps `into_iter` for built-in types; rename this";
            return Err(syn::Error::new_spanned(name, message));
        }
        // A body that is refused keeps its twins, so that its callers add no errors.
        let (mut function, errors) = match function.transpose() {
            Ok(function) => (function, None),
            Err(errors) => (Some(desugar::stand_in(sig)?), Some(errors.into_compile_error())),
        };
        function.iter_mut().for_each(|function| function.tracks_caller = tracks_caller(self.attrs));
        let copy = function.as_mut().and_then(|function| self.gate(&mut function.gates));
        let description = function.as_ref().map(|one| describe(sig, one, Setting::Function));
        let twins = [
            describer(&Twin::Describe.of(name), quote!(), sig, description),
            crate::cpu::method_twin(sig, function.as_ref(), &self.surroundings.type_params),
        ];
        let twins = twins.iter().map(|twin| self.item(twin, self.body.is_some()));
        Ok(twins
            .chain(self.hiding_test().map(|test| self.item(&test, true)))
            .chain(copy)
            .chain(errors)
            .collect())
    }

    /// Sets the gates of a function in an `impl`, and gives its plain copy. A trait's `impl` has no room
    /// for that.
    fn gate(&self, gates: &mut Gates) -> Option<TokenStream> {
        let (block, body, twin) = (self.block?, self.body?, Twin::Describe.of(&self.sig.ident));
        if let Some((_, path, _)) = &block.trait_ {
            let keeper = Gatekeeper { signature: self.sig, has_generic_owner: true };
            gates.cpu = keeper.cpu(quote!(<Self as #path>::#twin), quote!());
            return None;
        }
        let (outer, mut own) = (&block.generics, Type::clone(&block.self_ty));
        // An array's length cannot name a lifetime.
        crate::lifetimes::Only(syn::parse_quote!('_)).visit_type_mut(&mut own);
        let has_closure = input_types(self.sig).any(|ty| is_closure(ty, &self.sig.generics));
        let has_generic_owner = !generic_arguments(outer).is_empty() || has_closure;
        let keeper = Gatekeeper { signature: self.sig, has_generic_owner };
        let plain = plain_name(&self.sig.ident);
        let own = if has_generic_owner { quote!(Self) } else { quote!(<#own>) };
        *gates = Gates {
            describing: keeper.describing(quote!(#own::#plain)),
            cpu: keeper.cpu(quote!(#own::#twin), quote!()),
        };
        Some(keeper.plain_copy(&plain, body, false))
    }

    /// The functions through which calls reach the twins: those of the type, and that of the CPU's copy of
    /// it. A trait provides them for its `impl`s. `generics` are those around the function.
    pub fn callers(&self, generics: &syn::Generics) -> [TokenStream; 2] {
        let [by_path, by_method] =
            crate::cpu::method_callers(self.sig, &self.surroundings.type_params, generics);
        let items = |callers: [Option<TokenStream>; 2]| {
            callers.iter().flatten().map(|one| self.item(one, true)).collect()
        };
        [items([by_path, self.finder()]), items([by_method, None])]
    }

    fn is_in_trait(&self) -> bool {
        !self.surroundings.is_inherent
    }

    fn is_generic_trait_method(&self) -> bool {
        self.is_in_trait() && self.sig.receiver().is_some() && !takes_marker(self.sig)
    }

    /// For a trait's method without a marker, a function that says whether an inherent method may
    /// hide it. Only an `impl` that names its type and the method can rule that out.
    fn hiding_test(&self) -> Option<TokenStream> {
        let (sig, private) = (self.sig, private());
        let Surroundings { self_type, type_params, .. } = self.surroundings;
        let is_known = |ty: &Type| !type_params.iter().any(|name| is_named(ty, name));
        let (name, generics) = (&sig.ident, twin_generics(&sig.generics));
        let (arguments, bounds) = (generic_arguments(&generics), &generics.where_clause);
        let inputs = input_types(sig).map(|ty| nameable(ty, &Default::default()));
        let body = match self_type.as_ref().is_some_and(is_known) {
            true => quote! {
                let method = Self::#name::<#(#arguments),*>;
                if false {
                    #private::never();
                    unsafe { method(#(#private::unreached::<#inputs>()),*) };
                }
                #private::is_inherent(&method)
            },
            false => quote!(true),
        };
        let test = Twin::MayBeHidden.of(name);
        self.is_generic_trait_method()
            .then(|| quote!(fn #test #generics() -> bool #bounds { #body }))
    }

    /// What describes a method call. It also says how rustc's own lookup would find the method.
    fn finder(&self) -> Option<TokenStream> {
        let (sig, private) = (self.sig, private());
        let position = match &*sig.receiver()?.ty {
            Type::Reference(reference) if reference.mutability.is_some() => quote!(ByMut),
            Type::Reference(_) => quote!(ByRef),
            _ => quote!(ByValue),
        };
        let origin =
            if self.is_in_trait() && takes_marker(sig) { quote!(Marked) } else { quote!(Certain) };
        let (name, twin) = (Twin::DescribeMethod.of(&sig.ident), Twin::Describe.of(&sig.ident));
        let (generics, (names, _)) =
            (twin_generics(&sig.generics), operand_names(sig.inputs.len() - 1));
        let (inputs, result) = (input_types(sig).skip(1), result_parameter(sig));
        let (arguments, bounds) = (generic_arguments(&generics), &generics.where_clause);
        let mut describer = quote!(Self::#twin::<#(#arguments),*>(__types, __result));
        if self.is_generic_trait_method() {
            let test = Twin::MayBeHidden.of(&sig.ident);
            describer = quote!(#private::GenericMethod(#describer, Self::#test::<#(#arguments),*>));
        }
        Some(quote! {
            fn #name #generics(self, (#(#names,)*): (#(#inputs,)*), __result: #result)
                -> #private::Found<impl #private::Describer, #private::#position, #private::#origin>
            #bounds {
                let __types = (#private::unreached(), #(#names,)*);
                #private::Found::new(#describer)
            }
        })
    }

    fn item(&self, function: &TokenStream, has_body: bool) -> TokenStream {
        let (allow, vis, inline) = (allow_lints(), self.vis, has_body.then(|| quote!(#[inline])));
        quote!(#allow #[doc(hidden)] #inline #vis #function)
    }
}
