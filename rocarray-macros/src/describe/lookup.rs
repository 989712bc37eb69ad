//! Proves that a method call resolves to the method whose twin was found.
//!
//! rustc tries a list of receiver types in order: `r`, `&r`, `&mut r`, `*r` and so on. At each, an
//! inherent method goes before a trait's. So another method of the same name could win in two ways,
//! and for each there is a probe that then fails to compile. `rocarray`'s `language/lookup.rs`
//! chooses the probes' receivers, and gives `Skip` where there is nothing to prove.
//!
//! - It wins at an earlier type. A guard trait offers the name at each such type, and must be chosen.
//! - It is inherent, or in another trait, where the twin's method is a trait's. The call is made
//!   again in a form that only the twin's method accepts.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::Ident;

use crate::ast::Method;
use crate::built_in;
use crate::twin::Twin;

/// The methods that a body calls.
#[derive(Default)]
pub struct Lookups {
    names: Vec<Ident>,
    /// For each name, the most generic arguments that a call spells out.
    generics: Vec<usize>,
    /// Each name with each number of arguments that it is called with.
    forms: Vec<(Ident, usize)>,
}

impl Lookups {
    /// Statements that check one call. The names are those of a reference to the receiver, of the
    /// call's result, of the subject, and of what its twin gave.
    pub fn checks(
        &mut self,
        call: &Method,
        echoes: &[TokenStream],
        names: [&Ident; 4],
    ) -> TokenStream {
        let ([this, result, subject, found], Method { name, generics, .. }) = (names, call);
        let form = (name.clone(), echoes.len());
        let number = self.forms.iter().position(|known| *known == form).unwrap_or_else(|| {
            self.forms.push(form);
            self.forms.len() - 1
        });
        let position = self.names.iter().position(|known| known == name).unwrap_or_else(|| {
            self.names.push(name.clone());
            self.generics.push(0);
            self.names.len() - 1
        });
        let spelled = generics.as_ref().map_or(0, |list| list.args.len());
        self.generics[position] = self.generics[position].max(spelled);
        let [marked, imported] =
            ["Marked", "Imported"].map(|kind| format_ident!("Skip{kind}{number}"));
        let span = name.span();
        // A method that takes generic arguments has no marker.
        let marker = generics.is_none().then(|| {
            quote_spanned!(span=> #result = __lookup.marked::<roc_device_guards::#marked>()
                .#name::<__p::Marker>(#(#echoes),*);)
        });
        let traits = built_in::method(name, echoes.len()).map(|row| row.imported_traits());
        let import = traits.filter(|traits| !traits.is_empty()).map(|traits| {
            quote_spanned!(span=> {
                #(use __p::num_traits::#traits as _;)*
                #result = __lookup.imported::<roc_device_guards::#imported>().#name(#(#echoes),*);
            })
        });
        quote_spanned! {span=>
            let __lookup = __p::Lookup::new(#this, &#subject, &#found);
            let __earlier = __lookup.earlier::<roc_device_guards::Skip>();
            {
                use roc_device_guards::RenameTheOtherMethodOrCallThisOneByItsPath as _;
                __p::unhidden((__earlier.0.#name(), __earlier.1.#name()));
            }
            {
                use roc_device_guards::RenameTheOtherMethodOrMarkItRocDevice as _;
                __p::unhidden((__earlier.2.#name(), __earlier.3.#name()));
                __p::unhidden((__earlier.4.#name(), __earlier.5.#name()));
            }
            #marker
            #import
        }
    }

    /// The items that the checks use.
    pub fn items(&self) -> Option<TokenStream> {
        let names = &self.names;
        let clear = quote!(::core::marker::PhantomData<fn() -> !>);
        let guards = quote!(#(fn #names(self) -> #clear { loop {} })*);
        let skips = self.forms.iter().enumerate().map(|(number, (name, arity))| {
            let [marked, imported] =
                ["Marked", "Imported"].map(|kind| format_ident!("Skip{kind}{number}"));
            let params = vec![quote!(_: impl ::core::marker::Sized); *arity];
            quote! {
                pub struct #marked;
                impl #marked { pub fn #name<M>(self, #(#params),*) -> ! { loop {} } }
                pub struct #imported;
                impl #imported { pub fn #name(self, #(#params),*) -> ! { loop {} } }
            }
        });
        let unknown = unknown_methods(names, &self.generics);
        (!names.is_empty()).then(|| quote! {
            mod roc_device_guards {
                pub trait RenameTheOtherMethodOrCallThisOneByItsPath: ::core::marker::Sized { #guards }
                impl<T: ?::core::marker::Sized> RenameTheOtherMethodOrCallThisOneByItsPath for &mut &T {}
                impl<T: ?::core::marker::Sized> RenameTheOtherMethodOrCallThisOneByItsPath for &mut &mut T {}
                pub trait RenameTheOtherMethodOrMarkItRocDevice: ::core::marker::Sized { #guards }
                impl<T> RenameTheOtherMethodOrMarkItRocDevice for T {}
                pub struct Skip;
                impl Skip { #(pub fn #names(self) -> #clear { loop {} })* }
                #(#skips)*
            }
            #unknown
        })
    }
}

/// A trait that method lookup tries last. Where a method has no twin, its error says what to do.
fn unknown_methods(names: &[Ident], generics: &[usize]) -> TokenStream {
    // The twins of `Signed`'s methods answer in the same place.
    let is_last = |(name, _): &(&Ident, &usize)| {
        let row = crate::operations::find(&name.to_string());
        row.is_none_or(|row| !row.traits.contains(&"Signed"))
    };
    let twins = names.iter().zip(generics).filter(is_last).map(|(name, &count)| {
        let (twin, stand_in) = (Twin::DescribeMethod.of(name), crate::missing::method(name));
        let ((_, generics), any) =
            (built_in::operand_names(count), quote!(impl ::core::marker::Sized));
        quote!(fn #twin<#(#generics),*>(&mut self, _: #any, _: #any) -> #stand_in { __p::never() })
    });
    quote! {
        trait __RocUnknown { #(#twins)* }
        impl<__T: __p::Referent + ?::core::marker::Sized> __RocUnknown for __T {}
    }
}
