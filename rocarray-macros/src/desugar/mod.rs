//! Turns a function into the core language of [`ast`](crate::ast), in one pass.
//!
//! This is the only place that reads a body's syntax, and it refuses what no device can run. A
//! macro sees no types and cannot look a name up. So wherever this pass must assume what a name
//! is, it leaves code that fails to compile if the assumption is wrong.

mod calls;
pub mod captures;
mod control;
mod expr;
mod format;
mod hint;
mod macros;
mod pattern;
mod scope;
mod types;
mod values;

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::{Block, FnArg, Generics, Ident, Signature, Type};

use crate::ast::{Expr, Function, Hint, Pattern, Variable, VariableKind};
use crate::input::file::File;
use crate::signature::{is_closure, value_params};
use crate::site::Site;
use captures::{Captures, Place};
use pattern::Context;
use scope::Scope;
pub use types::check_signature;

const NO_TEXT: &str = "device code has no text; use `u8` or `u32`";

fn refuse<T>(node: impl ToTokens, message: &str) -> syn::Result<T> {
    Err(syn::Error::new_spanned(node, message))
}

/// The second result, or the errors of both.
pub fn both<T>(first: syn::Result<()>, second: syn::Result<T>) -> syn::Result<T> {
    let Err(mut errors) = first else { return second };
    errors.extend(second.err());
    Err(errors)
}

/// What encloses a function.
#[derive(Clone, Default)]
pub struct Surroundings {
    /// The type parameters of an `impl` or a trait.
    pub type_params: Vec<Ident>,
    /// The type that an `impl` is for.
    pub self_type: Option<Type>,
    /// Whether it is an `impl` without a trait.
    pub is_inherent: bool,
}

struct Desugarer<'a> {
    name: &'a Ident,
    surroundings: Option<&'a Surroundings>,
    generics: &'a Generics,
    type_params: Vec<Ident>,
    file: File,
    scope: Scope,
    variables: Vec<Variable>,
    /// For each open closure, the first variable of its own and the outer ones that it names.
    closures: Vec<(usize, Vec<usize>)>,
    /// Only a `roc_fn!` has these.
    captures: Option<Captures>,
    recursion_checks: TokenStream,
    size: usize,
    /// What has been refused so far.
    errors: Option<syn::Error>,
}

/// Desugars a function whose signature has been checked.
pub fn function(
    signature: &Signature,
    body: &Block,
    surroundings: Option<&Surroundings>,
) -> syn::Result<Function> {
    Ok(desugar(signature, body, surroundings, None)?.0)
}

/// The same for a `roc_fn!`, with a further parameter for each place that it captures. It captures no
/// part of a place in `whole` apart from that place.
pub fn capturing(
    signature: &Signature,
    body: &Block,
    surroundings: &Surroundings,
    whole: Vec<Place>,
) -> syn::Result<(Function, Vec<Place>)> {
    let captures = Some(Captures::new(whole));
    let (mut function, captures) = desugar(signature, body, Some(surroundings), captures)?;
    let places = captures.unwrap_or_default().finish(&mut function);
    Ok((function, places))
}

fn desugar(
    signature: &Signature,
    body: &Block,
    surroundings: Option<&Surroundings>,
    captures: Option<Captures>,
) -> syn::Result<(Function, Option<Captures>)> {
    let outer = surroundings.map_or(&[][..], |outer| &outer.type_params);
    let mut this = Desugarer {
        name: &signature.ident,
        surroundings,
        generics: &signature.generics,
        type_params: [outer, &value_params(&signature.generics)].concat(),
        file: File::read(),
        scope: Scope::default(),
        variables: Vec::new(),
        closures: Vec::new(),
        captures,
        recursion_checks: TokenStream::new(),
        size: 0,
        errors: None,
    };
    let built = this.scoped(|this| {
        let params = signature.inputs.iter().map(|input| this.parameter(input));
        Ok((params.collect::<syn::Result<_>>()?, this.block(body, false)?))
    });
    let (params, body) = this.recover(built, (Vec::new(), Expr::Tuple(Vec::new())));
    if let Some(errors) = this.errors {
        return Err(errors);
    }
    let Desugarer { scope, variables, recursion_checks, size, captures, .. } = this;

    let function = Function {
        params,
        body,
        variables,
        name_checks: scope.into_checks(),
        recursion_checks,
        size,
        library: None,
        tracks_caller: false,
        gates: Default::default(),
    };
    Ok((function, captures))
}

/// A function of this signature that never returns.
pub fn stand_in(signature: &Signature) -> syn::Result<Function> {
    let body = match crate::signature::returns_iterator(signature) {
        true => syn::parse_quote!({ ::core::iter::from_fn(|| None) }),
        false => syn::parse_quote!({ loop {} }),
    };
    function(signature, &body, None)
}

impl Desugarer<'_> {
    /// Keeps a refusal for the end, so that all of a function's come at once.
    fn recover<T>(&mut self, result: syn::Result<T>, stand_in: T) -> T {
        result.unwrap_or_else(|error| {
            match &mut self.errors {
                Some(errors) => errors.combine(error),
                None => self.errors = Some(error),
            }
            stand_in
        })
    }

    fn parameter(&mut self, input: &FnArg) -> syn::Result<Pattern> {
        match input {
            FnArg::Typed(typed) if is_closure(&typed.ty, self.generics) => {
                self.pattern(&typed.pat, Context::Closure)
            }
            FnArg::Typed(typed) => {
                let pattern = self.pattern(&typed.pat, Context::Irrefutable)?;
                self.suggest(&pattern, self.type_hint(&typed.ty));
                Ok(pattern)
            }
            FnArg::Receiver(receiver) => {
                let is_mutable = receiver.mutability.is_some() && receiver.reference.is_none();
                let kind = if is_mutable { VariableKind::Mutable } else { VariableKind::Fixed };
                let name = Ident::from(receiver.self_token);
                let variable = self.variable(kind, name.span());
                self.scope.declare(&name, variable, false);
                Ok(Pattern::Bind { variable, by_ref: None, inner: None, site: Site::of(&name) })
            }
        }
    }

    /// A new variable, which no name leads to yet.
    fn variable(&mut self, kind: VariableKind, span: Span) -> usize {
        let number = self.variables.len();
        let name = crate::root::hidden(&format!("__roc_v{number}"), span);
        self.variables.push(Variable { name, kind, hint: Hint::default() });
        number
    }

    /// A pattern that binds a new variable, and that variable.
    fn temporary(&mut self, site: &Site) -> (Pattern, usize) {
        let variable = self.variable(VariableKind::Fixed, site.span);
        (Pattern::Bind { variable, by_ref: None, inner: None, site: site.clone() }, variable)
    }

    fn scoped<T>(&mut self, build: impl FnOnce(&mut Self) -> syn::Result<T>) -> syn::Result<T> {
        let mark = self.scope.open();
        let built = build(self)?;
        self.scope.close(mark);
        Ok(built)
    }
}
