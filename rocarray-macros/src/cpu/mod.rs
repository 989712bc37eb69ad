//! Writes the copy of a function that the CPU back end runs.
//!
//! In the copy every reference is a `&Mem<_>`, every `mut` variable is such a cell, integer
//! operators wrap, and a fault returns `Err(Stop)`. The last argument of every call is the
//! work-item. `docs/cpu.md` says why this is sound; the argument needs the unmodified function to
//! be compiled too.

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
use syn::{Block, Ident, Signature};

use crate::syntax::{self, closure_params};
pub use entry::{
    element_twin, function_twin, kernel_entry, method_caller, method_twin, operator_twin,
};
use ownership::Ownership;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// Holds its value, and is never written once it has one.
    Fixed,
    /// Is fixed, and holds `global_id()`.
    GlobalId,
    /// Is fixed, and holds `global_id().x`.
    GlobalX,
    /// Refers to a `Mem` that holds its value.
    Cell,
    Closure,
}

struct Rewriter<'a> {
    type_params: &'a [Ident],
    closure_params: Vec<Ident>,
    scope: Vec<(Ident, Kind)>,
    temporaries: usize,
    /// Numbers calls and loops in the order in which they run.
    positions: u32,
    /// The numeric methods that the body calls, which a user's type may define too.
    numeric_methods: Vec<Ident>,
    ownership: Ownership,
}

/// The body of a twin whose parameters are called [`parameter`]`(0)` and so on, and `__cx`.
fn body(signature: &Signature, block: &Block, type_params: &[Ident]) -> syn::Result<TokenStream> {
    Ok(rewrite(signature, block, type_params)?.0)
}

/// That body, and how it uses its arrays.
fn rewrite(
    signature: &Signature,
    block: &Block,
    type_params: &[Ident],
) -> syn::Result<(TokenStream, Ownership)> {
    let mut rewriter = Rewriter {
        type_params,
        closure_params: closure_params(&signature.generics),
        scope: Vec::new(),
        temporaries: 0,
        positions: 0,
        numeric_methods: Vec::new(),
        ownership: Ownership::new(signature),
    };
    let mut bindings = TokenStream::new();
    for (position, input) in signature.inputs.iter().enumerate() {
        let (pattern, is_closure) = match input {
            syn::FnArg::Typed(typed) => {
                ((*typed.pat).clone(), types::is_closure(&typed.ty, &rewriter.closure_params))
            }
            syn::FnArg::Receiver(receiver) => {
                let mutable = receiver.mutability.filter(|_| receiver.reference.is_none());
                (syn::parse_quote!(#mutable __roc_self), false)
            }
        };
        let value = parameter(position).into_token_stream();
        bindings.extend(rewriter.bind(&pattern, value, is_closure)?);
    }
    let block = rewriter.block(block)?;
    let (module, fallbacks) = (module(), calls::fallbacks(&rewriter.numeric_methods));
    let body = quote!({
        use #module::{self as __c, Base as _, Constant as _, Cx as _, Subject as _};
        #fallbacks
        unsafe { #bindings __c::Ok(#block) }
    });
    Ok((body, rewriter.ownership))
}

/// The path of the run-time half. Bodies call it `__c`.
fn module() -> TokenStream {
    let private = syntax::private();
    quote!(#private::cpu)
}

fn parameter(position: usize) -> Ident {
    format_ident!("__roc_argument_{position}")
}

fn site(node: &impl ToTokens) -> TokenStream {
    let site = syntax::site(node);
    quote!(&#site)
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

fn refuse<T>(node: impl ToTokens) -> syn::Result<T> {
    Err(syn::Error::new_spanned(node, "this is not available in device code"))
}

impl Rewriter<'_> {
    fn temporary(&mut self) -> Ident {
        self.temporaries += 1;
        format_ident!("__roc_t{}", self.temporaries)
    }

    fn position(&mut self) -> u32 {
        self.positions += 1;
        self.positions
    }

    fn scoped<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> T {
        let depth = self.scope.len();
        let built = build(self);
        self.scope.truncate(depth);
        built
    }

    /// As [`variable`](Self::variable), where the copy is about to name it.
    fn use_variable(&mut self, expr: &syn::Expr) -> Option<(Ident, Kind)> {
        self.variable(expr).inspect(|(name, _)| self.ownership.escape(name))
    }

    /// The variable that `expr` names, if it is one.
    fn variable(&self, expr: &syn::Expr) -> Option<(Ident, Kind)> {
        let syn::Expr::Path(path) = place::bare(expr) else { return None };
        let name = path.path.get_ident().filter(|_| path.qself.is_none())?;
        let name = if name == "self" { format_ident!("__roc_self") } else { name.clone() };
        let (_, kind) = self.scope.iter().rev().find(|(known, _)| *known == name)?;
        Some((name, *kind))
    }
}
