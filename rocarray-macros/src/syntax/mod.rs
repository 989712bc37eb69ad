//! What the tree builder and the CPU rewriter must agree on about a body's syntax.

mod calls;
mod groups;
mod macros;
mod methods;
mod shapes;
mod signature;
mod site;
mod unroll;

pub use calls::{
    Callee, classify_call, import_callee, is_built_in_type, names_constant, with_holder,
};
pub use groups::Ungroup;
pub use macros::{Macro, Message, NO_HEAP};
pub use methods::{MethodKind, classify_method};
pub use shapes::{is_iterator_method, is_literal};
pub use signature::{ParamKind, closure_bound, closure_params, param_kind, twin_generics};
pub use site::{site, source_text};
pub use unroll::{unroll_hint, without_unroll_hints};

use proc_macro2::TokenStream;

/// The path of the module that expansions call into.
pub fn private() -> TokenStream {
    quote::quote!(::rocarray::__private)
}

/// Silences lints in generated copies of a body. The unmodified copy still gets them all.
pub fn allow_lints() -> TokenStream {
    quote::quote! {
        #[allow(
            unused, unreachable_code, non_snake_case, non_camel_case_types, deprecated,
            irrefutable_let_patterns, overflowing_literals, arithmetic_overflow,
            unconditional_panic, unconditional_recursion, missing_docs,
            clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction
        )]
    }
}
