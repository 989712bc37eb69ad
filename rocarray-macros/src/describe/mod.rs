//! Writes a function's syntax tree, and a copy of its body in which probes learn the types.

mod calls;
mod control;
mod expr;
mod lookup;
mod pattern;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Generics, Ident, Signature, Type};

use crate::ast::{Function, Variable};
use crate::root::{hidden, private};
use crate::signature::{input_types, is_closure, nameable, output_type, returns_iterator};
use crate::site::Site;
pub use expr::operator;
use lookup::Lookups;
pub use pattern::member_name;

/// One piece of a body in both forms.
struct Piece {
    /// A constant expression for the tree's node.
    tree: TokenStream,
    /// The Rust code, with probes. It binds as tightly as a name.
    probed: TokenStream,
}

impl Piece {
    fn new(tree: TokenStream, probed: TokenStream) -> Self {
        Self { tree, probed }
    }
}

fn unzip(pieces: impl IntoIterator<Item = Piece>) -> (Vec<TokenStream>, Vec<TokenStream>) {
    pieces.into_iter().map(|piece| (piece.tree, piece.probed)).unzip()
}

fn optional(tokens: Option<impl ToTokens>) -> TokenStream {
    match tokens {
        Some(tokens) => quote!(__p::Some(#tokens)),
        None => quote!(__p::None),
    }
}

fn optional_node(piece: Option<&Piece>) -> TokenStream {
    optional(piece.map(|Piece { tree, .. }| quote!(&#tree)))
}

/// What a description needs to know about its function's place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Setting<'a> {
    /// The generics are in scope, those of closures too.
    Function,
    /// The generics of closures are not in scope.
    Kernel,
    /// As `Function`, but the last parameters are captured. These variables have their types.
    Element(&'a [Ident]),
}

struct Describer<'a> {
    variables: &'a [Variable],
    /// Declares the probes and the constants.
    declarations: TokenStream,
    /// Gives their values to the constants that stand among a block's items.
    constants: Option<TokenStream>,
    /// A statement for each slot, which adds it to `__roc_slots`.
    reports: Vec<TokenStream>,
    probes: usize,
    lookups: Lookups,
    /// The variable that holds the [gate](crate::gate).
    gate: Option<Ident>,
    /// Where a type is refused. With one place for all, rustc refuses each type once.
    name: Span,
}

/// A closure without captures that returns the function's `Function`.
pub fn describe(signature: &Signature, function: &Function, setting: Setting) -> TokenStream {
    let mut this = Describer {
        variables: &function.variables,
        declarations: TokenStream::new(),
        constants: None,
        reports: Vec::new(),
        probes: 0,
        lookups: Lookups::default(),
        gate: None,
        name: signature.ident.span(),
    };
    if let Some(gate) = &function.gates.describing {
        let name = hidden("__roc_gate", Span::call_site());
        this.declarations.extend(quote!(let #name = #gate;));
        this.gate = Some(name);
    }
    let (mut params, mut param_types, mut bindings) = (Vec::new(), Vec::new(), Vec::new());
    let in_scope = Generics::default();
    let replaced = if setting == Setting::Kernel { &signature.generics } else { &in_scope };
    for (pattern, ty) in function.params.iter().zip(input_types(signature)) {
        let named = nameable(ty, replaced);
        let mut value = quote!(__p::unreached::<#named>());
        if let Setting::Element(captures) = setting
            && let Some(number) = (params.len() + captures.len()).checked_sub(function.params.len())
        {
            let capture = &captures[number];
            value = quote!(#capture.on_host(__p::unreached()));
        }
        param_types.push(optional((!is_closure(ty, &signature.generics)).then(|| {
            let (slot, probe) = this.type_slot(ty.span());
            value = quote!(#probe.see(#value));
            slot
        })));
        let (Piece { tree, probed }, probes) = this.pattern(pattern);
        params.push(tree);
        bindings.push(quote!(let #probed = #value; #probes));
    }
    let changes_receiver = signature.receiver().is_some_and(|receiver| {
        matches!(&*receiver.ty, Type::Reference(reference) if reference.mutability.is_some())
    });
    let (result, result_probe) = this.type_slot(signature.output.span());
    let result_type =
        if returns_iterator(signature) { syn::parse_quote!(_) } else { output_type(signature) };
    let (Piece { tree, probed }, library) =
        (this.expr(&function.body), optional(function.library.as_ref()));

    let Describer { declarations, reports, lookups, .. } = this;
    let (name, site) = (signature.ident.unraw().to_string(), Site::of(&signature.ident));
    let (private, slots, lookups) = (private(), slots_name(), lookups.items());
    let Function { name_checks, size, tracks_caller, .. } = function;
    quote!(|| -> #private::Function {
        use #private as __p;
        use __p::in_scope::*;
        #lookups
        static __ROC_BODY: __p::Body = __p::Body {
            name: #name, site: #site, params: &[#(#params),*], param_types: &[#(#param_types),*],
            changes_receiver: #changes_receiver,
            library: #library, tracks_caller: #tracks_caller, result: #result, size: #size, expr: #tree,
        };
        #declarations
        // rustc infers the types in this code, but neither borrow-checks nor compiles it.
        if false {
            __p::never();
            { #name_checks }
            #(#bindings)*
            #result_probe.see((|| -> #result_type { __p::never(); #probed })());
        }
        let #slots = &mut __p::Slots::default();
        #(#reports)*
        #slots.finish(&__ROC_BODY)
    })
}

fn slots_name() -> Ident {
    hidden("__roc_slots", Span::call_site())
}

impl Describer<'_> {
    fn name(&mut self, span: Span) -> Ident {
        self.probes += 1;
        // With a span of the macro's own, rustc would report errors at the attribute.
        Ident::new(&format!("__roc_{}", self.probes), span)
    }

    /// A pattern and a value, paired with the gate if there is one.
    fn gated(&self, pattern: impl ToTokens, value: impl ToTokens) -> [TokenStream; 2] {
        match &self.gate {
            Some(gate) => [quote!((#pattern, _)), quote!((#value, #gate))],
            None => [quote!(#pattern), quote!(#value)],
        }
    }

    fn declare(&mut self, name: &Ident, value: impl ToTokens) {
        let value = self.gate.as_ref().map_or(quote!(#value), |gate| quote!((#value, #gate).0));
        self.declarations.extend(quote!(let #name = #value;));
    }

    /// A variable, placed where types are refused.
    fn at_name(&self, variable: &Ident) -> Ident {
        let mut variable = variable.clone();
        variable.set_span(variable.span().located_at(self.name));
        variable
    }

    /// A probe that belongs to no slot.
    fn probe(&mut self, span: Span) -> Ident {
        let name = self.name(span);
        self.declare(&name, quote!(__p::Probe::NEW));
        name
    }

    /// The next slot, which the method `report` of `Slots` makes of `argument`.
    fn slot(&mut self, report: &str, argument: impl ToTokens, span: Span) -> usize {
        let (slots, report) = (slots_name(), Ident::new(report, span));
        self.reports.push(quote_spanned!(span=> #slots.#report(#argument);));
        self.reports.len() - 1
    }

    /// A slot, and the probe that must see what it reports.
    fn probed_slot(&mut self, report: &str, span: Span) -> (usize, Ident) {
        let probe = self.probe(span);
        (self.slot(report, self.at_name(&probe), self.name), probe)
    }

    fn type_slot(&mut self, span: Span) -> (usize, Ident) {
        self.probed_slot("ty", span)
    }

    /// Evaluates `value` on the host. Its variable takes its place, so inference still reaches it.
    fn constant(&mut self, value: &impl ToTokens) -> (usize, Ident) {
        let span = value.span();
        let name = self.name(span);
        match self.constants.as_mut() {
            Some(constants) => {
                self.declarations.extend(quote!(let #name;));
                constants.extend(quote!(#name = #value;));
            }
            None => self.declare(&name, value),
        }
        let placed = self.at_name(&name);
        (self.slot("constant", quote_spanned!(self.name=> &#placed), self.name), name)
    }

    /// Runs `build`, and evaluates the constants that it meets with `items` in scope.
    fn among<T>(&mut self, items: &[syn::Item], build: impl FnOnce(&mut Self) -> T) -> T {
        if items.is_empty() {
            return build(self);
        }
        let outer = self.constants.replace(TokenStream::new());
        let built = build(self);
        let inner = std::mem::replace(&mut self.constants, outer);
        self.constants
            .as_mut()
            .unwrap_or(&mut self.declarations)
            .extend(quote!({ #(#items)* #inner }));
        built
    }
}
