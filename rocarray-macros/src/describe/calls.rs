//! Calls of functions and methods.
//!
//! The probed copy makes each call as it is written, so that rustc resolves it and infers its types.
//! It then passes values of those types to the callee's describing twin.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};

use super::{Describer, Piece};
use crate::ast::{Call, Callee, Expr, Method};
use crate::built_in::Associated;
use crate::twin::Twin;

/// The arguments of a call.
pub(super) struct Arguments {
    trees: Vec<TokenStream>,
    probed: Vec<TokenStream>,
    /// For each, an expression of the same type that evaluates nothing.
    pub echoes: Vec<TokenStream>,
}

impl Describer<'_> {
    fn arguments(&mut self, args: &[Expr], span: Span) -> Arguments {
        let mut all = Arguments { trees: Vec::new(), probed: Vec::new(), echoes: Vec::new() };
        for arg in args {
            let (Piece { tree, probed }, echo) = self.argument(arg, span);
            all.trees.push(tree);
            all.probed.push(probed);
            all.echoes.push(echo);
        }
        all
    }

    // A closure must stand directly in its call, or rustc does not infer its parameters.
    fn argument(&mut self, arg: &Expr, span: Span) -> (Piece, TokenStream) {
        match arg {
            Expr::Closure(closure) => self.closure(closure),
            Expr::Borrow(closure, mutable, _) if matches!(**closure, Expr::Closure(_)) => {
                let (Piece { tree, probed }, echo) = self.argument(closure, span);
                let borrow = if *mutable { quote!(&mut) } else { quote!(&) };
                let tree = quote!(__p::Expr::Borrow(&#tree, #mutable));
                (Piece::new(tree, quote!(#borrow #probed)), quote!(#borrow #echo))
            }
            _ => {
                let (Piece { tree, probed }, probe) = (self.expr(arg), self.probe(span));
                (Piece::new(tree, quote!(#probe.see(#probed))), quote!(#probe.value()))
            }
        }
    }

    pub(super) fn call(&mut self, Call { path, callee, args, site }: &Call) -> Piece {
        let last = path.path.segments.last().expect("a path has a segment");
        let (span, generics) = (last.ident.span(), &last.arguments);
        let Arguments { trees, probed, echoes } = self.arguments(args, span);
        let is_constant = matches!(
            callee,
            Callee::BuiltIn(Associated::Constant { .. })
                | Callee::OrBuiltIn(Associated::Constant { .. }, _)
        );
        let is_variant = last.ident.to_string().starts_with(char::is_uppercase);
        let (slot, probe) = match callee {
            Callee::Unmarked if !is_variant => {
                let probe = self.probe(span);
                (self.slot("call", &probe, span), probe)
            }
            _ => self.probed_slot(if is_constant { "constant_call" } else { "call" }, span),
        };
        let [function, result, twin] = [(); 3].map(|()| self.name(span));
        let types = quote!((#(#echoes,)*), #result);

        let (mut associated, name) = (path.clone(), Twin::Describe.of(&last.ident));
        associated.path.segments.last_mut().expect("as above").ident = name.clone();
        let (items, found, describer) = match callee {
            Callee::Free(twins) => (
                None,
                twins.clone(),
                quote_spanned!(span=> #twin.roc_device_description #generics(#types)),
            ),
            Callee::Associated => (None, quote!(#associated), quote!(#twin(#types))),
            Callee::Unmarked => {
                // The call's result already shows that an enum lacks its derive.
                let result = if is_variant { quote!(OnHost) } else { quote!(missing::Associated) };
                let fallback = crate::missing::describing_twin(&name, &result);
                (Some(fallback), quote!(#associated), quote!(#twin(#types)))
            }
            Callee::OrBuiltIn(built_in, bound) => {
                let fallback = built_in.describing_twin(&name, args.len(), bound);
                (Some(fallback), quote!(#associated), quote!(#twin(#types)))
            }
            Callee::BuiltIn(built_in) => {
                let describer = built_in.describer();
                (None, quote!(()), quote!(__p::#describer))
            }
        };
        // Had the function been moved into a variable, rustc would no longer infer a closure's
        // parameters and lifetimes from the function's bounds.
        let [binding, path] = self.gated(quote!(ref #function), path);
        let [twin_binding, found] = self.gated(&twin, found);
        let probed = quote!((match #path { #binding => match (*#function)(#(#probed),*) { #result => {
            #items
            match #found { #twin_binding => #probe.see_call(#result, *#function, #twin, #describer) }
        }}}));
        Piece::new(quote!(__p::Expr::Call(#slot, &[#(#trees),*], #site)), probed)
    }

    pub(super) fn method(&mut self, call: &Method) -> Piece {
        let Method { receiver, name, generics, args, site } = call;
        let (span, twin) = (name.span(), Twin::DescribeMethod.of(name));
        let Piece { tree: receiver_tree, probed: receiver } = self.expr(receiver);
        let Arguments { trees, probed, echoes } = self.arguments(args, span);
        let (slot, probe) = self.probed_slot("method", span);
        let [this, result, subject, found, naming, seen] = [(); 6].map(|()| self.name(span));
        let checks = self.lookups.checks(call, &echoes, [&this, &result, &subject, &found]);
        let [binding, receiver] = self.gated(&this, quote_spanned!(span=> &#receiver));
        let probed = quote_spanned!(span=> (match #receiver { #binding => {
            let #result = (*#this).#name #generics(#(#probed),*);
            let #subject = (*#this).as_roc_device_receiver();
            let #naming = #subject.__roc_naming();
            let #found = #subject.#twin #generics((#(#echoes,)*), #result).in_device_code();
            let #seen = #found.see(#probe, #result, #naming);
            #checks
            #seen
        }}));
        let tree = quote!(__p::Expr::Method {
            receiver: &#receiver_tree, args: &[#(#trees),*], slot: #slot, site: #site
        });
        Piece::new(tree, probed)
    }
}
