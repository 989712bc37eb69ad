//! The path by which an expansion reaches `rocarray`, whatever the user's manifest calls it.
//!
//! `rocarray` exports its hidden module under the name of each macro too. So the path that named
//! the macro also names that module, even through another crate's re-export.

use std::cell::RefCell;

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;

thread_local! {
    /// The segments of the path. Tokens do not outlive an expansion, so these are text.
    static PATH: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

/// Reads the path from the invocation of the macro `name` that is being expanded.
pub fn find(name: &str) {
    crate::input::file::File::forget();
    let text = Span::call_site().source_text().unwrap_or_default();
    let text = text.trim_start_matches(['#', '[', ' ']);
    let path = text.split(['(', ']', '!']).next().unwrap_or_default();
    let segments: Vec<_> = path.split("::").map(|segment| segment.trim().to_owned()).collect();
    let is_word = |text: &str| text.chars().all(|c| c.is_alphanumeric() || c == '_');
    let is_own = segments.last().is_some_and(|last| last == name)
        && segments.iter().all(|segment| is_word(segment) || segment == "$crate");
    // Otherwise the macro was renamed, or another macro wrote the invocation.
    let usual = || ["", "rocarray", "__private"].map(String::from).into();
    PATH.set(if is_own { segments } else { usual() });
}

/// The path of the module that expansions call into.
pub fn private() -> TokenStream {
    let segment = |text: &String| {
        // Only the compiler's own constructor accepts `$crate`.
        let name = || proc_macro::Ident::new(text, proc_macro::Span::call_site());
        let name = (!text.is_empty()).then(|| proc_macro::TokenTree::from(name()));
        TokenStream::from(proc_macro::TokenStream::from_iter(name))
    };
    let segments: Vec<_> = PATH.with_borrow(|path| path.iter().map(segment).collect());
    quote!(#(#segments)::*)
}

/// A name that the user's code can neither see nor hide. Errors about it point to `span`.
pub fn hidden(name: &str, span: Span) -> Ident {
    Ident::new(name, Span::mixed_site().located_at(span))
}

/// Silences lints in generated copies of a body. The unmodified copy still gets them all.
pub fn allow_lints() -> TokenStream {
    quote! {
        #[allow(
            unused, unreachable_code, non_snake_case, non_camel_case_types, non_upper_case_globals,
            deprecated, irrefutable_let_patterns, unreachable_patterns, non_shorthand_field_patterns, elided_lifetimes_in_paths, overflowing_literals, arithmetic_overflow,
            unconditional_panic, unconditional_recursion, missing_docs, private_interfaces,
            private_bounds, never_type_fallback_flowing_into_unsafe,
            clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction
        )]
    }
}
