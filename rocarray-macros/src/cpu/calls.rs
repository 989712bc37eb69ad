//! Calls of functions, methods, closures and macros.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::{Expr, Ident};

use super::place::{Access, bare};
use super::{Rewriter, attempt, site};
use crate::syntax::{
    Callee, Macro, Message, MethodKind, classify_call, classify_method, import_callee,
    is_iterator_method,
};

/// The name of the twin of the method or associated function `name`.
pub fn twin_name(name: &Ident) -> Ident {
    format_ident!("__roc_cpu_{}", name.unraw(), span = name.span())
}

/// The name by which method syntax reaches the twin of `name`.
pub fn caller_name(name: &Ident) -> Ident {
    format_ident!("__roc_call_{}", name.unraw(), span = name.span())
}

/// For a numeric method that can panic, the `Guard` that rules that out.
fn guard(name: &str) -> Option<TokenStream> {
    let guard = format_ident!("{}", crate::operations::find(name)?.guard?);
    Some(quote!(__c::Guard::#guard))
}

/// A trait that answers calls of these numeric methods, unless the receiver's type defines them.
pub fn fallbacks(methods: &[Ident]) -> Option<TokenStream> {
    let methods = methods.iter().map(|method| {
        let (name, guard) = (caller_name(method), guard(&method.to_string()));
        let bounds = guard.as_ref().map(|_| quote!(where __A: __c::Operands, __R: __c::Leaves));
        let result = match guard {
            Some(guard) => quote!(__c::guarded(#guard, self, __args, __native, __cx)),
            None => quote!(__c::Ok(__native(self, __args))),
        };
        quote! {
            #[inline(always)]
            fn #name<__A, __R>(
                self,
                __this: &__c::Mem<Self>,
                __args: __A,
                __native: impl FnOnce(Self, __A) -> __R,
                __cx: impl __c::Cx,
            ) -> __c::Outcome<__R> #bounds {
                __c::touch(&__this, __cx);
                #result
            }
        }
    });
    (methods.len() > 0).then(|| {
        quote! {
            trait __RocNumeric: __c::Leaves { #(#methods)* }
            impl<__T: __c::Leaves> __RocNumeric for __T {}
        }
    })
}

/// Names for the arguments of a call.
fn argument_names(count: usize) -> Vec<Ident> {
    (0..count).map(|position| format_ident!("__a{position}")).collect()
}

impl Rewriter<'_> {
    /// The last argument of a call. It comes last so that calls among the others run first.
    fn context(&mut self, call: &impl ToTokens) -> TokenStream {
        let (site, position) = (site(call), self.position());
        quote!(__cx.at(#site).enter(#position))
    }

    /// Arguments for a function that has no twin, and so takes Rust's references.
    fn native_arguments<'e>(
        &mut self,
        arguments: impl IntoIterator<Item = &'e Expr>,
    ) -> syn::Result<Vec<TokenStream>> {
        let arguments = arguments.into_iter().map(|argument| match bare(argument) {
            Expr::Reference(borrow) => self.expr(&borrow.expr).map(|value| quote!(&#value)),
            _ => self.expr(argument),
        });
        arguments.collect()
    }

    pub(super) fn call(&mut self, call: &syn::ExprCall) -> syn::Result<TokenStream> {
        let mut callee = bare(&call.func);
        while let Expr::Unary(inner) = callee {
            callee = bare(&inner.expr);
        }
        let path = match callee {
            Expr::Path(path) if self.variable(callee).is_none() => path,
            _ => {
                let (closure, args) = (self.expr(callee)?, self.exprs(&call.args)?);
                let position = self.position();
                return Ok(attempt(quote!((#closure)(#(#args,)* __cx.enter(#position).depth()))));
            }
        };
        let twin = match classify_call(path, call.args.len(), self.type_params)? {
            Callee::Constant => return Ok(quote!((#call))),
            Callee::Some | Callee::Constructor => {
                let args = self.exprs(&call.args)?;
                return Ok(quote!((#path(#(#args),*))));
            }
            Callee::Numeric(name) => {
                let args = self.native_arguments(&call.args)?;
                let (Some(guard), Some((first, rest))) = (guard(&name), args.split_first()) else {
                    return Ok(quote!((#path(#(#args),*))));
                };
                let (names, site) = (argument_names(rest.len()), site(call));
                let native = quote!(|__l, (#(#names,)*)| #path(__l, #(#names),*));
                let call =
                    quote!(__c::guarded(#guard, #first, (#(#rest,)*), #native, __cx.at(#site)));
                return Ok(attempt(call));
            }
            Callee::Swap => quote!(__c::swap),
            Callee::Function => import_callee(path, "__roc_cpu"),
            Callee::Associated => {
                let mut twin = path.clone();
                if let Some(last) = twin.path.segments.last_mut() {
                    last.ident = twin_name(&last.ident);
                }
                quote!(#twin)
            }
        };
        let (args, context) = (self.exprs(&call.args)?, self.context(call));
        Ok(attempt(quote!(#twin(#(#args,)* #context))))
    }

    pub(super) fn method_call(&mut self, call: &syn::ExprMethodCall) -> syn::Result<TokenStream> {
        let (method, generics, kind) =
            (&call.method, &call.turbofish, classify_method(&call.method)?);
        if is_iterator_method(call) {
            return self.iterator(call);
        }
        // A method may write to its receiver, so it gets a copy of a constant. These lend a part of
        // a constant table out, and so need the table itself.
        let lends = ["get", "get_unchecked", "first", "last", "split_at", "as_slice"];
        let measures = method == "len" || method == "is_empty";
        let base =
            if let Some((_, slice)) = self.slice_parameter(&call.receiver).filter(|_| measures) {
                slice
            } else if self.is_constant(&call.receiver) && lends.iter().any(|name| method == name) {
                let table = self.base(&call.receiver, Access::Read)?;
                quote!(__c::Mem::table(#table))
            } else {
                self.base(&call.receiver, Access::Write)?
            };
        let (args, context) = (self.exprs(&call.args)?, self.context(call));
        let (this, name) = (self.temporary(), caller_name(method));
        let (receiver, args) = match kind {
            MethodKind::Structural => (quote!(#this.__roc_subject()), quote!(#(#args,)*)),
            MethodKind::Numeric => {
                if !self.numeric_methods.contains(method) {
                    self.numeric_methods.push(method.clone());
                }
                let names = argument_names(args.len());
                let native = quote!(|mut __l, (#(#names,)*)| __l.#method #generics(#(#names),*));
                (quote!(__c::peek(#this, __cx)), quote!((#(#args,)*), #native,))
            }
            _ => (quote!(__c::peek(#this, __cx)), quote!(#(#args,)*)),
        };
        Ok(attempt(
            quote!((match #base { #this => #receiver.#name #generics(#this, #args #context) })),
        ))
    }

    /// Something that a `for` loop or an adapter takes.
    pub(super) fn iterable(&mut self, expr: &Expr) -> syn::Result<TokenStream> {
        match bare(expr) {
            Expr::Range(syn::ExprRange { start: Some(start), end: None, .. }) => {
                let start = self.expr(start)?;
                Ok(quote!(__c::count_from(#start)))
            }
            _ => self.expr(expr),
        }
    }

    fn iterator(&mut self, call: &syn::ExprMethodCall) -> syn::Result<TokenStream> {
        let (method, name) = (&call.method, call.method.to_string());
        let receiver = match &*name {
            "iter" => self.base(&call.receiver, Access::Read)?,
            "iter_mut" => self.base(&call.receiver, Access::Write)?,
            "contains" => {
                let (range, args) = (self.expr(&call.receiver)?, self.exprs(&call.args)?);
                return Ok(quote!(#range.contains(#(&__c::Mem::snapshot(#args)),*)));
            }
            _ => self.iterable(&call.receiver)?,
        };
        let args = call.args.iter().map(|arg| self.iterable(arg));
        let (args, site) = (args.collect::<syn::Result<Vec<_>>>()?, site(call));
        Ok(match &*name {
            "iter" | "iter_mut" => quote!(#receiver.into_iter()),
            "copied" | "cloned" => quote!(__c::copied(#receiver, __cx.at(#site))),
            "step_by" => attempt(quote!(__c::step_by(#receiver, #(#args,)* __cx.at(#site)))),
            _ => quote!(#receiver.#method(#(#args),*)),
        })
    }

    /// A call of `function`, which is `fail` or `print`, with operands that start with `first`.
    fn report(
        &mut self,
        function: TokenStream,
        call: &syn::Macro,
        first: &[Ident],
        message: &Message,
    ) -> syn::Result<TokenStream> {
        let (operands, format, site) =
            (self.exprs(&message.operands)?, &message.formatter, site(call));
        Ok(quote!((#function(&[#(&#first,)* #(&#operands),*], #format, __cx.at(#site)))))
    }

    pub(super) fn macro_call(&mut self, call: &syn::Macro) -> syn::Result<TokenStream> {
        let fail = quote!(return __c::fail);
        let (debug, assertion) = match Macro::parse(call)? {
            Macro::Matches(expr) => return self.expr(&expr),
            Macro::Panic(message) => return self.report(fail, call, &[], &message),
            Macro::Print(message) => return self.report(quote!(__c::print), call, &[], &message),
            Macro::Assert { debug, condition, message } => {
                let (test, fail) =
                    (self.expr(&condition)?, self.report(fail, call, &[], &message)?);
                (debug, quote!((if !#test { #fail })))
            }
            Macro::Compare { debug, equal, left, right, message } => {
                let (values, sides) =
                    (self.exprs([&left, &*right])?, [(); 2].map(|()| self.temporary()));
                let fail = self.report(fail, call, &sides, &message)?;
                (
                    debug,
                    quote!((match (#(#values),*) {
                        (#(#sides),*) => if (#(#sides)==*) != #equal { #fail },
                    })),
                )
            }
        };
        Ok(if debug {
            quote!((if ::core::cfg!(debug_assertions) { #assertion }))
        } else {
            assertion
        })
    }
}
