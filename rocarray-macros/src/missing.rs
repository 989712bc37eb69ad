//! Chooses the advice for a call that may turn out to have no twin.
//!
//! A name from here only picks one of the stand-ins in `rocarray`'s `language/missing.rs`, which rustc tries
//! after every real twin.

use proc_macro2::TokenStream;
use quote::quote;
use syn::Ident;

use crate::input::file::File;

const ALLOCATING: &str = "collect concat into_boxed_slice into_vec join partition repeat \
    sort_by_cached_key to_owned to_string to_vec unzip";

/// Methods of `std`, whether or not devices have them.
const OF_STD: &str = "as_chunks as_mut_ptr as_ptr chunk_by cmp cycle dedup ends_with eq fuse is_sorted \
    is_sorted_by is_sorted_by_key len ne next_back next_if nth_back parse partial_cmp peek peekable rchunks \
    rfind rfold rotate_left rotate_right rposition rsplit select_nth_unstable select_nth_unstable_by \
    size_hint split split_mut splitn starts_with strip_prefix strip_suffix try_fold try_for_each try_into";

fn is_among(name: &Ident, names: &str) -> bool {
    names.split_whitespace().any(|known| name == known)
}

/// The stand-in for the method `name` of `Self`.
pub fn method(name: &Ident) -> TokenStream {
    let is_std = |names| is_among(name, names) && !File::read().defines(name);
    match () {
        () if is_std(ALLOCATING) => quote!(__p::missing::AllocatingMethod<Self>),
        () if is_std(OF_STD) => quote!(__p::missing::MethodOfStd<Self>),
        () => quote!(__p::missing::Method<Self>),
    }
}

/// Whether a path seems to lead into the standard library.
pub fn is_of_std(path: &syn::Path) -> bool {
    let (file, first) = (File::read(), &path.segments[0].ident);
    (is_among(first, "alloc core std") || file.imports_only_from_std(first))
        && file.declares_module(first).is_none()
        && !file.defines(first)
}

/// The stand-in for the free function at `path`, within `rocarray`'s hidden module.
pub fn function(path: &syn::Path) -> TokenStream {
    match () {
        () if path.segments[0].ident == "rand" => quote!(missing::FunctionOfRand<()>),
        () if is_of_std(path) || path.is_ident("drop") => quote!(missing::FunctionOfStd<()>),
        () => quote!(missing::Function<()>),
    }
}

/// A trait that gives every type a describing twin, which gives a `result`.
pub fn describing_twin(twin: &Ident, result: &TokenStream) -> TokenStream {
    for_every_type(quote!(fn #twin<A, R>(_: A, _: R) -> __p::#result))
}

/// The same for the CPU's twin. The describing copy has the error, so this has none.
pub fn running_twin(twin: &Ident, arity: usize) -> TokenStream {
    let params = vec![quote!(_: impl ::core::marker::Sized); arity + 1];
    for_every_type(quote!(fn #twin<R>(#(#params),*) -> __c::Outcome<R>))
}

fn for_every_type(signature: TokenStream) -> TokenStream {
    quote! {
        trait DeviceCode: ::core::marker::Sized { #signature { __p::never() } }
        impl<T> DeviceCode for T {}
    }
}
