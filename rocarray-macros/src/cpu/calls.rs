//! Calls of functions, methods and closures, and messages.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};

use super::{Rewriter, attempt};
use crate::ast::{Call, Callee, Expr, Message, Method};
use crate::built_in::{self, operand_names};
use crate::site::Site;
use crate::twin::Twin;

impl Rewriter<'_> {
    /// The last argument of a call. It comes last so that calls among the others run first.
    fn context(&mut self, site: &Site) -> TokenStream {
        let (at, position) = (self.at(site), self.position());
        quote!(#at.enter(#position))
    }

    pub(super) fn apply(&mut self, closure: &Expr, args: &[Expr]) -> TokenStream {
        let (closure, args, position) = (self.callable(closure), self.exprs(args), self.position());
        attempt(quote!((#closure)(#(#args,)* __cx.enter(#position).depth())))
    }

    pub(super) fn call(&mut self, Call { path, callee, args, site }: &Call) -> TokenStream {
        let last = path.path.segments.last().expect("a path has a segment");
        let (span, generics) = (last.ident.span(), &last.arguments);
        let ((operands, _), args) = (operand_names(args.len()), self.exprs(args));
        let context = self.context(site);
        let beside = |twin: Twin| {
            let mut path = path.clone();
            path.path.segments.last_mut().expect("as above").ident = twin.of(&last.ident);
            path
        };
        attempt(match callee {
            Callee::Free(twins) => {
                let twins = self.gated(twins);
                quote_spanned!(span=> #twins.__roc_cpu #generics(#(#args,)* #context))
            }
            Callee::Associated => {
                let twin = self.gated(beside(Twin::Run));
                quote!((#twin)(#(#args,)* #context))
            }
            Callee::Unmarked => {
                let fallback = crate::missing::running_twin(&Twin::Run.of(&last.ident), args.len());
                let twin = self.gated(beside(Twin::Run));
                quote!(({ #fallback (#twin)(#(#args,)* #context) }))
            }
            Callee::OrBuiltIn(built_in, bound) => {
                let name = Twin::RunOrBuiltIn.of(&last.ident);
                let (fallback, twin) =
                    (built_in.running_twin(&name, args.len(), bound), beside(Twin::RunOrBuiltIn));
                let native = quote!(|#(#operands),*| #path(#(#operands),*));
                let twin = self.gated(twin);
                let call = quote_spanned!(span=> (#twin)(#(#args,)* #native, #context));
                quote!(({ #fallback #call }))
            }
            Callee::BuiltIn(built_in) => {
                let result = built_in.run(&operands, &quote!(#path), span);
                quote!(match (#(#args,)* #context,) { (#(#operands,)* __cx,) => #result })
            }
        })
    }

    pub(super) fn method(
        &mut self,
        Method { receiver, name, generics, args, site }: &Method,
    ) -> TokenStream {
        let measures = name == "len" || name == "is_empty";
        let base = match self.slice_parameter(receiver).filter(|_| measures) {
            Some((_, slice)) => slice,
            None => self.base(receiver),
        };
        // A number's twin runs the method itself, which this closure calls.
        let native = built_in::method(name, args.len()).map(|_| {
            let (operands, _) = operand_names(args.len());
            quote!(|__l #(, #operands)*| __l.#name(#(#operands),*),)
        });
        let (args, context) = (self.exprs(args), self.context(site));
        let (this, twin) = (self.temporary(), Twin::RunMethod.of(name));
        let subject = quote!(#this.__roc_subject(__cx));
        let call = quote_spanned!(name.span()=> #subject.#twin #generics(#this, #(#args,)* #native #context));
        let base = self.gated(base);
        attempt(quote!((match #base { #this => #call })))
    }

    /// A call of `function`, which is `fail` or `print`.
    pub(super) fn report(&mut self, function: TokenStream, message: &Message) -> TokenStream {
        let (operands, format, at) =
            (self.exprs(&message.operands), &message.formatter, self.at(&message.site));
        quote!((#function(&[#(&#operands),*], #format, #at)))
    }
}
