//! Writes the copy of a function that the CPU back end runs.
//!
//! In the copy every reference is a handle (`&Mem<_, _>`), every `mut` variable is a cell behind
//! one, integer operators wrap, and a fault returns `Err(Stop)`. The last argument of every call is
//! the work-item. `docs/cpu.md` says why this is sound.

mod calls;
mod control;
mod entry;
mod expr;
mod ownership;
mod pattern;
mod place;
mod types;

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{Generics, Ident, Signature};

use crate::ast::{Function, Variable, VariableKind};
use crate::site::Site;
pub use entry::{
    constructor_twin, element_twin, function_twin, kernel_entry, library_twin, method_callers,
    method_twin, overload_body,
};
use ownership::Ownership;
use types::Mapper;
pub use types::{field_type, twin_name, twin_type};

struct Rewriter<'a> {
    generics: &'a Generics,
    variables: &'a [Variable],
    temporaries: usize,
    /// Numbers calls and loops in the order in which they run.
    positions: u32,
    ownership: Ownership,
    /// Whether closures may outlive the call, inside an iterator.
    returns_closures: bool,
    tracks_caller: bool,
    /// Whether `__cx` carries a [gate](crate::gate).
    is_gated: bool,
}

/// The body of a twin whose parameters are called [`parameter`]`(0)` and so on, and `__cx`; and how
/// it uses its arrays.
fn rewrite(signature: &Signature, function: &Function) -> (TokenStream, Ownership) {
    let mut rewriter = Rewriter {
        generics: &signature.generics,
        variables: &function.variables,
        temporaries: 0,
        positions: 0,
        ownership: Ownership::new(signature, function),
        returns_closures: crate::signature::returns_iterator(signature),
        tracks_caller: function.tracks_caller,
        is_gated: function.gates.cpu.is_some(),
    };
    let mut bindings = TokenStream::new();
    if let Some(gate) = &function.gates.cpu {
        let names: Vec<_> = (0..function.params.len()).map(parameter).collect();
        bindings.extend(quote!(let __cx = (__cx, #gate).0; #(let #names = (#names, __cx).0;)*));
    }
    for (position, pattern) in function.params.iter().enumerate() {
        bindings.extend(rewriter.bind(pattern, parameter(position).into_token_stream()));
    }
    let (block, private) = (rewriter.expr(&function.body), crate::root::private());
    let body = quote!({
        use #private::{self as __p, cpu as __c};
        use __c::in_scope::*;
        unsafe { #bindings __c::Ok(#block) }
    });
    (body, rewriter.ownership)
}

/// The path of the run-time half. Bodies call it `__c`.
fn module() -> TokenStream {
    let private = crate::root::private();
    quote!(#private::cpu)
}

pub fn parameter(position: usize) -> Ident {
    format_ident!("__roc_argument_{position}")
}

/// `?`, without the cost of its traits in the compiler and in debug builds.
fn attempt(result: TokenStream) -> TokenStream {
    quote!((match #result { __c::Ok(__v) => __v, _ => return __c::Err(__c::Stop) }))
}

/// Keeps the type that a context expects from reaching the call's generics, so that the result can
/// still be coerced to it.
fn coercible(call: TokenStream) -> TokenStream {
    quote!((#call,).0)
}

impl Rewriter<'_> {
    /// The work-item at this place in the source. Under `#[track_caller]` it stays at the call.
    fn at(&self, site: &Site) -> TokenStream {
        if self.tracks_caller { quote!(__cx) } else { quote!(__cx.at(&#site)) }
    }

    /// The same value, with the gate mixed into its type.
    fn gated(&self, value: impl ToTokens) -> TokenStream {
        if self.is_gated { quote!((#value, __cx).0) } else { quote!(#value) }
    }

    fn temporary(&mut self) -> Ident {
        self.temporaries += 1;
        format_ident!("__roc_t{}", self.temporaries)
    }

    fn position(&mut self) -> u32 {
        self.positions += 1;
        self.positions
    }

    fn mapper(&self) -> Mapper<'_> {
        Mapper(self.generics, &[])
    }

    /// A variable's name and kind, where the copy is about to name it.
    fn use_variable(&mut self, variable: usize, span: proc_macro2::Span) -> (Ident, VariableKind) {
        self.ownership.escape(variable);
        (self.variables[variable].at(span), self.variables[variable].kind)
    }
}
