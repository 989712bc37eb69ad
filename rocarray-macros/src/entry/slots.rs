//! A type's table of standard traits.
//!
//! A derive cannot see a type's `impl`s. So the table lists a fixed set of constants, each of which is
//! empty unless an `impl` has defined it on the type. Every signature in a crate gets a slot of its own,
//! in the order of expansion. A clash would not compile, and a missing entry only makes generic code
//! refuse that `impl`.

use std::sync::Mutex;

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{Ident, ItemImpl, Type};

use crate::input::file::File;
use crate::root::{allow_lints, private};
use crate::signature::{mentions, twin_generics, value_params, with_self};

const SLOTS: usize = 128;

/// The signatures that have slots, with `Self` for the type that owns the table.
static SIGNATURES: Mutex<Vec<String>> = Mutex::new(Vec::new());

fn names() -> impl Iterator<Item = Ident> {
    (0..SLOTS).map(|slot| format_ident!("__roc_slot_{slot}"))
}

/// The trait that gives every type empty slots.
pub fn empty() -> TokenStream {
    let names = names();
    quote! {
        /// The slots of a table that no `impl` has filled.
        #[allow(non_upper_case_globals, missing_docs)]
        pub trait EmptySlots {
            #(const #names: Option<Operator> = None;)*

            /// An `impl Ord` answers whether the type has a `min` or a `max` of its own.
            fn __roc_hides_extremes() -> bool {
                false
            }
        }

        impl<T> EmptySlots for T {}
    }
}

/// The table of `ty`, as an expression.
pub fn table(ty: &TokenStream) -> TokenStream {
    let names = names();
    quote!({
        use __p::EmptySlots as _;
        __p::Operators(&[#(<#ty>::#names),*])
    })
}

fn target(ty: &Type) -> &Type {
    if let Type::Reference(reference) = ty { target(&reference.elem) } else { ty }
}

fn last_name(ty: &Type) -> Option<&Ident> {
    let Type::Path(path) = ty else { return None };
    path.path.segments.last().map(|last| &last.ident)
}

/// Whether two types in an `impl` for `own` seem to be one, behind any references.
pub fn is_same(a: &Type, b: &Type, own: &Type) -> bool {
    let [a, b] = [a, b].map(|ty| with_self(target(ty), own));
    last_name(&a) == last_name(&b)
}

/// The type that gets the entry, which must be one of this crate.
fn owner<'a>(candidates: &'a [Type], block: &ItemImpl) -> Option<&'a Type> {
    let (file, params) = (File::read(), value_params(&block.generics));
    let is_declared = |name: &Ident| file.declares_module(name).is_some();
    let is_foreign = |name: &Ident| {
        let text = name.to_string();
        let is_standard = text.starts_with("Complex") || text == "Option" || text == "Result";
        params.contains(name) || crate::built_in::class_of(&text).is_some() || is_standard
    };
    let named = || candidates.iter().map(target).filter_map(|ty| Some((ty, last_name(ty)?)));
    let found = named()
        .find(|(_, name)| is_declared(name))
        .or_else(|| named().find(|(_, name)| !is_foreign(name)));
    // An inherent `impl` can have only the parameters that its type names.
    let generics = crate::signature::generic_arguments(&block.generics);
    found.map(|(ty, _)| ty).filter(|ty| generics.iter().all(|name| mentions(ty, name)))
}

/// The entry of one `impl`, if it can have one.
pub fn entry(
    block: &ItemImpl,
    name: &str,
    kind: &TokenStream,
    [left, right]: &[Type; 2],
    key: &Type,
) -> Option<TokenStream> {
    let types = [&*block.self_ty, left, right, key].map(|ty| with_self(ty, &block.self_ty));
    let owner = owner(&types, block)?;
    let words = quote!(#(#types),*).to_string();
    let owners = last_name(owner)?.to_string();
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let words =
        words.split_inclusive(|c| !is_word(c)).map(|word| match word.strip_prefix(&owners) {
            Some(rest) if !rest.starts_with(is_word) => format!("Self{rest}"),
            _ => word.into(),
        });
    let signature = format!("{name} {}", (words.collect::<String>() + " ").replace(' ', ""));
    let mut known = SIGNATURES.lock().ok()?;
    let slot = known.iter().position(|other| *other == signature).unwrap_or_else(|| {
        known.push(signature);
        known.len() - 1
    });
    let (slot, private, allow) = (names().nth(slot)?, private(), allow_lints());
    let (mut generics, mut owner) = (twin_generics(&block.generics), owner.clone());
    syn::visit_mut::VisitMut::visit_type_mut(
        &mut crate::lifetimes::Namer::new(&mut generics),
        &mut owner,
    );
    let ((params, _, bounds), types) =
        (generics.split_for_impl(), types.map(ToTokens::into_token_stream));
    Some(quote! {
        #allow
        impl #params #owner #bounds {
            #[doc(hidden)]
            pub const #slot: ::core::option::Option<#private::Operator> =
                #private::Operator::of::<#kind, #(#types),*>();
        }
    })
}
