//! Turns a function into a syntax tree, and a copy of its body in which probes learn the types.
//!
//! This is also where unsupported constructs are refused, each at its own span.

mod calls;
mod control;
mod expr;
mod pattern;
mod types;

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Block, FnArg, Ident, ReturnType, Signature};

use crate::syntax::{self, closure_params};
pub use calls::{describer_name, finder_name};
pub use types::check_signature;

/// One piece of a body in both forms.
struct Piece {
    /// A constant expression for the tree's node.
    tree: TokenStream,
    /// The Rust code, with probes.
    probed: TokenStream,
}

impl Piece {
    fn new(tree: TokenStream, probed: TokenStream) -> Self {
        Self { tree, probed }
    }
}

fn unzip(pieces: Vec<Piece>) -> (Vec<TokenStream>, Vec<TokenStream>) {
    pieces.into_iter().map(|piece| (piece.tree, piece.probed)).unzip()
}

fn optional(tokens: Option<impl quote::ToTokens>) -> TokenStream {
    match tokens {
        Some(tokens) => quote!(::core::option::Option::Some(#tokens)),
        None => quote!(::core::option::Option::None),
    }
}

fn optional_node(piece: Option<&Piece>) -> TokenStream {
    optional(piece.map(|Piece { tree, .. }| quote!(&#tree)))
}

fn refuse<T>(node: impl quote::ToTokens, message: &str) -> syn::Result<T> {
    Err(syn::Error::new_spanned(node, message))
}

struct Variable {
    name: Ident,
    number: usize,
    is_closure: bool,
}

/// A loop or labelled block that `break` and `continue` can name.
struct Target {
    name: Option<syn::Lifetime>,
    exit: usize,
    /// The label of one iteration, for a loop.
    iteration: Option<usize>,
}

struct Builder<'a> {
    function: &'a Ident,
    is_method: bool,
    type_params: &'a [Ident],
    /// Items, probes and constants, which stand before the unreachable copy.
    preamble: Vec<TokenStream>,
    slots: Vec<TokenStream>,
    scope: Vec<Variable>,
    variables: usize,
    targets: Vec<Target>,
    labels: usize,
    /// Whether the pattern being read may fail to match.
    refutable: bool,
    /// Built-in method names that the body uses, which a user's type may define too.
    built_in_methods: Vec<Ident>,
    /// The free device functions that the body calls.
    callees: Vec<syn::ExprPath>,
    imports: Vec<syn::ItemUse>,
}

/// A described function.
pub struct Description {
    /// A closure without captures that returns the `Function`.
    pub closure: TokenStream,
    /// The free functions that it calls.
    pub callees: Vec<syn::ExprPath>,
    /// The `use` items in its body, which the callees' paths may need.
    pub imports: Vec<syn::ItemUse>,
}

/// Describes a function. `type_params` includes those of an enclosing `impl`.
pub fn describe(
    signature: &Signature,
    body: &Block,
    type_params: &[Ident],
    is_method: bool,
) -> syn::Result<Description> {
    let mut builder = Builder {
        function: &signature.ident,
        is_method,
        type_params,
        preamble: Vec::new(),
        slots: Vec::new(),
        scope: Vec::new(),
        variables: 0,
        targets: Vec::new(),
        labels: 1,
        refutable: false,
        built_in_methods: Vec::new(),
        callees: Vec::new(),
        imports: Vec::new(),
    };
    let (params, param_types) = builder.params(signature)?;
    let (params, declarations) = unzip(params);
    let changes_receiver = signature.receiver().is_some_and(|receiver| {
        matches!(&*receiver.ty, syn::Type::Reference(reference) if reference.mutability.is_some())
    });
    let result_type = match &signature.output {
        ReturnType::Default => quote!(()),
        ReturnType::Type(_, ty) => quote!(#ty),
    };
    let (result, _) = builder.probe(signature.output.span());
    let Piece { tree, probed } = builder.block(body)?;

    let Builder { preamble, slots, built_in_methods: methods, callees, imports, .. } = builder;
    let name = syn::ext::IdentExt::unraw(&signature.ident).to_string();
    let site = syntax::site(&signature.ident);
    let (private, result_probe) = (syntax::private(), slot_name(result, Span::mixed_site()));
    let closure = quote!(|| -> #private::Function {
        use #private as __p;
        use __p::{GenericOrder as _, PrimitiveOrder as _};
        trait __RocBuiltIn {
            #(fn #methods(&self) -> __p::BuiltIn { __p::BuiltIn })*
        }
        impl<__T: __p::Receiver + ?Sized> __RocBuiltIn for __T {}
        static __ROC_BODY: __p::Body = __p::Body {
            name: #name, site: #site, params: &[#(#params),*], param_types: &[#(#param_types),*],
            changes_receiver: #changes_receiver, result: #result, expr: #tree,
        };
        #(#preamble)*
        return __p::Function::Rust(&__ROC_BODY, ::std::vec![#(#slots),*]);
        #(#declarations)*
        #result_probe.see((|| -> #result_type { __p::never(); #probed })());
        __p::never()
    });
    Ok(Description { closure, callees, imports })
}

fn slot_name(index: usize, span: Span) -> Ident {
    format_ident!("__roc_{index}", span = Span::mixed_site().located_at(span))
}

/// `self` cannot be declared by `let`, so the probed copy calls it this.
fn self_name(span: Span) -> Ident {
    Ident::new("__roc_self", Span::mixed_site().located_at(span))
}

impl Builder<'_> {
    /// The parameters, and the slots of their types.
    fn params(&mut self, signature: &Signature) -> syn::Result<(Vec<Piece>, Vec<usize>)> {
        let closures = closure_params(&signature.generics);
        let (mut pieces, mut slots) = (Vec::new(), Vec::new());
        for param in &signature.inputs {
            let (pattern, ty) = match param {
                FnArg::Typed(typed) => ((*typed.pat).clone(), &*typed.ty),
                FnArg::Receiver(receiver) => {
                    let name = self_name(receiver.self_token.span);
                    let mutable = receiver.mutability.filter(|_| receiver.reference.is_none());
                    (syn::parse_quote!(#mutable #name), &*receiver.ty)
                }
            };
            let stand_in = types::closure_stand_in(ty, &closures);
            let (tree, probes) = self.pattern(&pattern, stand_in.is_some())?;
            let value = match stand_in {
                Some(ty) => quote!(__p::unreached::<#ty>()),
                None => {
                    let (slot, probe) = self.probe(ty.span());
                    slots.push(slot);
                    quote!(#probe.see(__p::unreached::<#ty>()))
                }
            };
            pieces.push(Piece::new(tree, quote!(let #pattern = #value; #probes)));
        }
        Ok((pieces, slots))
    }

    fn slot(&mut self, span: Span, value: TokenStream, report: &str) -> (usize, Ident) {
        let index = self.slots.len();
        let (name, report) = (slot_name(index, span), Ident::new(report, span));
        self.preamble.push(quote!(let #name = #value;));
        self.slots.push(if report == "constant" {
            quote_spanned!(span=> ::rocarray::__private::constant(&#name))
        } else if report == "callee" {
            // SAFETY: the probe sees only describing closures, which capture nothing.
            let call = quote_spanned!(span=> ::rocarray::__private::Probe::callee(#name));
            quote!(unsafe { #call })
        } else {
            quote_spanned!(span=> ::rocarray::__private::Probe::#report(#name))
        });
        (index, name)
    }

    /// A slot for a type, and the probe that must see a value of it.
    fn probe(&mut self, span: Span) -> (usize, Ident) {
        self.slot(span, quote!(__p::Probe::NEW), "ty")
    }

    /// A slot for a call, and the probe that must see it.
    fn call_probe(&mut self, span: Span) -> (usize, Ident) {
        self.slot(span, quote!(__p::Probe::NEW), "callee")
    }

    /// Evaluates `value` on the host. Its variable takes its place, so inference still reaches it.
    fn constant(&mut self, value: &impl quote::ToTokens) -> (usize, Piece) {
        let (index, name) = self.slot(value.span(), quote!(#value), "constant");
        (index, Piece::new(quote!(__p::Expr::Constant(#index)), quote!(#name)))
    }

    fn lookup(&self, name: &Ident) -> Option<&Variable> {
        let name = if name == "self" { self_name(name.span()) } else { name.clone() };
        self.scope.iter().rev().find(|variable| variable.name == name)
    }

    fn scoped<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> T {
        let depth = self.scope.len();
        let built = build(self);
        self.scope.truncate(depth);
        built
    }

    fn label(&mut self) -> usize {
        self.labels += 1;
        self.labels - 1
    }
}
