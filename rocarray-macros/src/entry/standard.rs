//! `#[roc_device]` on the `impl` of a standard trait: an operator, a comparison, a conversion, an index
//! or an iterator.
//!
//! Such a trait has no room for twins. They go into an `impl` of `Overload`, which code finds where it
//! knows the types, and into the type's [table](super::slots), where generic code looks.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{Ident, ImplItem, ImplItemFn, ItemImpl, Type, parse_quote};

use super::slots;
use crate::describe::{Setting, describe};
use crate::desugar::{self, Surroundings, check_signature};
use crate::gate::Gatekeeper;
use crate::input::file::File;
use crate::lifetimes::{self, Namer};
use crate::root::{allow_lints, private};
use crate::signature::{input_types, output_type, twin_generics, value_params, with_self};

const OPERATORS: &str = "Add Sub Mul Div Rem BitAnd BitOr BitXor Shl Shr";

/// The other traits: each with its module in `core`, and its method.
const TRAITS: [(&str, &str, &str); 12] = [
    ("Neg", "ops", "neg"),
    ("Not", "ops", "not"),
    ("Index", "ops", "index"),
    ("IndexMut", "ops", "index_mut"),
    ("PartialEq", "cmp", "eq"),
    ("PartialOrd", "cmp", "partial_cmp"),
    ("Ord", "cmp", "cmp"),
    ("Clone", "clone", "clone"),
    ("Default", "default", "default"),
    ("From", "convert", "from"),
    ("Into", "convert", "into"),
    ("Iterator", "iter", "next"),
];

/// Traits whose `impl`s have nothing for a device to run.
const MARKERS: [&str; 4] = ["Copy", "Eq", "ExactSizeIterator", "FusedIterator"];

/// Traits that device code lacks, with what to write.
const REFUSED: [(&str, &str); 5] = [
    ("Deref DerefMut", "name the field"),
    ("IntoIterator", "write a method that returns `impl Iterator`"),
    ("DoubleEndedIterator", "write a second iterator for the other direction"),
    ("Sum Product", "use `fold`"),
    ("TryFrom TryInto AsRef AsMut", "write a method"),
];

/// The methods of an iterator that device code has. An inherent one would take its place unseen.
const ITERATOR_METHODS: &str = "all any by_ref chain cloned copied count enumerate filter filter_map \
    find find_map flat_map flatten fold for_each inspect last map map_while max max_by max_by_key min \
    min_by min_by_key next next_back nth position product reduce rfind rposition scan skip skip_while step_by sum take take_while try_fold try_for_each \
    zip";

struct Standard {
    name: String,
    module: &'static str,
    method: String,
}

impl Standard {
    fn find(name: String) -> Option<Self> {
        if let Some(&(_, module, method)) = TRAITS.iter().find(|known| known.0 == name) {
            return Some(Self { name, module, method: method.into() });
        }
        let operator = name.strip_suffix("Assign").unwrap_or(&name);
        let method = operator.to_lowercase() + if operator == name { "" } else { "_assign" };
        OPERATORS.split(' ').any(|known| known == operator).then(|| Self {
            name: name.clone(),
            module: "ops",
            method,
        })
    }

    /// The one method that devices run.
    fn method<'a>(&self, block: &'a ItemImpl) -> syn::Result<Option<&'a ImplItemFn>> {
        let mut found = None;
        for item in &block.items {
            match item {
                ImplItem::Fn(function) if function.sig.ident == self.method => {
                    found = Some(function)
                }
                ImplItem::Fn(function) if function.sig.ident != "size_hint" => {
                    let message = format!(
                        "devices run only `{}` of this trait; remove this method",
                        self.method
                    );
                    return Err(syn::Error::new(function.sig.ident.span(), message));
                }
                _ => {}
            }
        }
        Ok(found)
    }
}

/// The twins of `block`, if it implements a standard trait.
pub fn twins(block: &ItemImpl) -> Option<syn::Result<TokenStream>> {
    let name = &block.trait_.as_ref()?.1.segments.last()?.ident;
    if File::read().declares_trait(name) {
        return None;
    }
    if let Some((_, advice)) =
        REFUSED.iter().find(|(names, _)| names.split(' ').any(|known| name == known))
    {
        let message = format!("device code cannot use your own `{name}`; {advice}");
        return Some(Err(syn::Error::new(name.span(), message)));
    }
    if MARKERS.iter().any(|known| name == known) {
        return Some(Ok(TokenStream::new()));
    }
    Standard::find(name.to_string()).map(|standard| expand(block, &standard))
}

/// Writes out `Self::Output` or `Self::Item`, which mean nothing in the `impl` of another trait.
struct Associated<'a>(&'a Ident, &'a Type);

impl Associated<'_> {
    fn starts(&self, path: &syn::Path) -> bool {
        path.segments.len() > 1
            && path.segments[0].ident == "Self"
            && path.segments[1].ident == *self.0
    }
}

impl VisitMut for Associated<'_> {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        match ty {
            Type::Path(path) if self.starts(&path.path) && path.path.segments.len() == 2 => {
                *ty = self.1.clone()
            }
            _ => visit_mut::visit_type_mut(self, ty),
        }
    }

    fn visit_path_mut(&mut self, path: &mut syn::Path) {
        if let (true, Type::Path(definition)) = (self.starts(path), self.1) {
            let rest =
                std::mem::replace(path, definition.path.clone()).segments.into_iter().skip(2);
            for segment in &mut path.segments {
                if let syn::PathArguments::AngleBracketed(arguments) = &mut segment.arguments {
                    arguments.colon2_token.get_or_insert_default();
                }
            }
            path.segments.extend(rest);
        }
        visit_mut::visit_path_mut(self, path);
    }
}

fn expand(block: &ItemImpl, standard: &Standard) -> syn::Result<TokenStream> {
    // rustc reports a missing method itself.
    let Some(mut method) = standard.method(block)?.cloned() else { return Ok(quote!()) };
    let written = &block.trait_.as_ref().expect("`twins` found it").1;
    let arguments = &written.segments.last().expect("a path has a segment").arguments;
    let mut associated = None;
    for item in &block.items {
        if let ImplItem::Type(item) = item {
            Associated(&item.ident, &item.ty).visit_impl_item_fn_mut(&mut method);
            associated = Some(&item.ty);
        }
    }
    if standard.name == "IndexMut" {
        let output = parse_quote!(<Self as ::core::ops::Index #arguments>::Output);
        Associated(&parse_quote!(Output), &output).visit_impl_item_fn_mut(&mut method);
    }
    let (sig, own) = (&method.sig, &*block.self_ty);
    check_signature(sig)?;
    let mut inputs = input_types(sig).cloned().chain([parse_quote!(()), parse_quote!(())]);
    let operands = [(); 2].map(|()| inputs.next().expect("two are there"));
    if standard.module == "cmp" && !slots::is_same(&operands[0], &operands[1], own) {
        let message = "device code compares two values of one type; write a method for this";
        return Err(syn::Error::new_spanned(&operands[1], message));
    }
    let type_params = value_params(&block.generics);
    let surroundings =
        Surroundings { type_params, self_type: Some(own.clone()), is_inherent: false };
    let mut function = desugar::function(sig, &method.block, Some(&surroundings))?;
    let description = describe(sig, &function, Setting::Function);

    let (private, allow) = (private(), allow_lints());
    let is_into = standard.name == "Into";
    let kind = format_ident!("{}", if is_into { "From" } else { &standard.name });
    let kind = quote!({ #private::Kind::#kind as usize });
    let mut result = output_type(sig);
    let key = if is_into { result.clone() } else { parse_quote!(()) };
    let entry = slots::entry(block, &standard.name, &kind, &operands, &key);

    let mut generics = twin_generics(&block.generics);
    generics.params.extend(sig.generics.params.iter().cloned());
    let (mut named, [mut left, mut right]) = (own.clone(), operands);
    let mut namer = Namer::new(&mut generics);
    [&mut named, &mut left, &mut right].into_iter().for_each(|ty| namer.visit_type_mut(ty));
    if let Type::Reference(syn::TypeReference { lifetime: Some(borrow), .. }) = &left {
        lifetimes::name_all(&mut result, borrow);
    }
    let describer = quote!(<Self as #private::Describes<#kind, #left, #right, #key>>::describer());
    function.gates.cpu =
        Some(Gatekeeper { signature: sig, has_generic_owner: true }.of_call(describer));
    let body = crate::cpu::overload_body(sig, &function);
    let (params, _, bounds) = generics.split_for_impl();
    let [name, module, method] =
        [&standard.name, standard.module, &standard.method].map(|name| format_ident!("{name}"));
    let original = quote!(<Self as ::core::#module::#name #arguments>::#method);
    // A method call would find an inherent method first, without a sign.
    let called = match &*standard.name {
        "From" => {
            let source = input_types(sig).next();
            let into = quote!(<#source as ::core::convert::Into<Self>>::into);
            quote!(#private::Probe::of(&#into).see_place(&<#source>::into);)
        }
        "Into" | "Clone" | "PartialOrd" | "Ord" => quote!(same.see_place(&Self::#method);),
        _ => quote!(),
    };
    let iterator =
        associated.filter(|_| standard.name == "Iterator").map(|item| iterator(block, item, &kind));
    let extremes = (standard.name == "Ord").then(|| {
        quote!(#allow impl #params #named #bounds {
            #[doc(hidden)]
            pub fn __roc_hides_extremes() -> bool {
                #private::is_inherent(&Self::min) || #private::is_inherent(&Self::max)
            }
        })
    });
    let (cpu, [first, second]) = (quote!(#private::cpu), [0, 1].map(crate::cpu::parameter));
    Ok(quote! {
        #allow
        impl #params #private::Describes<#kind, #left, #right, #key> for #named #bounds {
            fn describer() -> impl #private::Describer {
                // This does not compile if the trait only has the name of a standard one.
                let same = #private::Probe::of(&<Self as #written>::#method);
                same.see_place(&#original);
                #called
                #private::Checked::new(#description)
            }
        }

        #allow
        impl #params #private::Overload<#kind, #left, #right, #key> for #named #bounds {
            type __Result = #result;

            #[inline]
            fn __roc_run(
                #first: #cpu::Cpu<#left>,
                #second: #cpu::Cpu<#right>,
                __cx: impl #cpu::Cx,
            ) -> #cpu::Outcome<#cpu::Cpu<#result>> #body
        }
        #entry
        #iterator
        #extremes
    })
}

/// What lets a user's iterator take adapters and stand in a `for` loop.
fn iterator(block: &ItemImpl, item: &Type, kind: &TokenStream) -> TokenStream {
    let (mut generics, mut own) = (twin_generics(&block.generics), Type::clone(&block.self_ty));
    Namer::new(&mut generics).visit_type_mut(&mut own);
    let (twin, (params, _, bounds)) =
        (crate::cpu::twin_type(&own).unwrap_or_else(|| own.clone()), generics.split_for_impl());
    let (private, allow, item) = (private(), allow_lints(), with_self(item, &own));
    let names = ITERATOR_METHODS.split_whitespace().map(|name| format_ident!("{name}"));
    let cpu = quote!(#private::cpu);
    quote! {
        impl #params #private::DeviceIterator for #own #bounds {}

        #allow
        impl #params #own #bounds {
            #(#[doc(hidden)] const #names: () = ();)*
        }

        #allow
        impl #params #cpu::Items for #twin #bounds {
            type Item = #cpu::Cpu<#item>;

            #[inline]
            fn next(&mut self, cx: impl #cpu::Cx) -> #cpu::Outcome<::core::option::Option<Self::Item>> {
                <Self as #cpu::Items>::next_at(#cpu::Mem::from_mut(self), cx)
            }

            #[inline]
            fn next_at(
                this: &#cpu::Mem<Self, #cpu::Writable>,
                cx: impl #cpu::Cx,
            ) -> #cpu::Outcome<::core::option::Option<Self::Item>> {
                <#own as #private::Overload<#kind, &mut #own, ()>>::__roc_run(this, (), cx)
            }
        }
    }
}
