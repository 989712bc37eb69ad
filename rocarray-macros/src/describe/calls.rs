//! Calls of functions, methods, closures and macros.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Expr, ExprPath, Ident, Lit};

use super::{Builder, Piece, optional, refuse};
use crate::syntax::{
    Callee, Macro, Message, MethodKind, classify_call, classify_method, import_callee,
    is_iterator_method, site,
};

const NO_RECURSION: &str =
    "device code cannot recurse; write a loop, with a fixed array for a stack if it needs one";

/// The hidden method that describes a call of the method `name`, given its arguments.
pub fn describer_name(name: &Ident) -> Ident {
    format_ident!("__roc_device_{}", name.unraw(), span = name.span())
}

/// The hidden method that describes `name`, where a built-in type may have that method too.
pub fn finder_name(name: &Ident) -> Ident {
    format_ident!("__roc_find_{}", name.unraw(), span = name.span())
}

impl Builder<'_> {
    pub(super) fn call(&mut self, call: &syn::ExprCall) -> syn::Result<Piece> {
        let is_variable =
            |path: &ExprPath| path.path.get_ident().and_then(|n| self.lookup(n)).is_some();
        let path = match &*call.func {
            Expr::Path(path) if !is_variable(path) => path,
            closure => {
                let Piece { tree, probed } = self.expr(closure)?;
                let (trees, args) = self.exprs(&call.args)?;
                return Ok(Piece::new(
                    quote!(__p::Expr::Apply(&#tree, &[#(#trees),*])),
                    quote!((#probed)(#(#args),*)),
                ));
            }
        };
        let callee = classify_call(path, call.args.len(), self.type_params)?;
        let ((trees, args), site) = (self.exprs(&call.args)?, site(call));
        let native = quote!(#path(#(#args),*));
        let twin = match callee {
            Callee::Constant => return Ok(self.constant(call).1),
            Callee::Some => return Ok(Piece::new(quote!(__p::Expr::Some(#(&#trees),*)), native)),
            Callee::Constructor => {
                let (slot, probe) = self.probe(path.span());
                let names = (0..trees.len()).map(|position| position.to_string());
                let none = optional(None::<usize>);
                return Ok(Piece::new(
                    quote!(__p::Expr::Struct { ty: #slot, fields: &[#((#names, #trees)),*], rest: #none }),
                    quote!(#probe.see(#native)),
                ));
            }
            Callee::Swap | Callee::Numeric(_) => {
                let name = if let Callee::Numeric(name) = &callee { name } else { "mem::swap" };
                let (slot, probe) = self.probe(path.span());
                return Ok(Piece::new(
                    quote!(__p::Expr::BuiltIn(#name, &[#(#trees),*], #slot, #site)),
                    quote!(#probe.see(#native)),
                ));
            }
            Callee::Function if !self.is_method && path.path.is_ident(self.function) => {
                return refuse(path, NO_RECURSION);
            }
            Callee::Function => {
                self.callees.push(path.clone());
                import_callee(path, "__roc_describe")
            }
            Callee::Associated => self.associated(path)?,
        };
        let (slot, probe) = self.call_probe(path.span());
        Ok(Piece::new(
            quote!(__p::Expr::Call(#slot, &[#(#trees),*], #site)),
            quote!(#probe.call(#twin(#(#args),*))),
        ))
    }

    fn associated(&self, path: &ExprPath) -> syn::Result<TokenStream> {
        let mut twin = path.clone();
        let on_self = path.path.segments.len() == 2 && path.path.segments[0].ident == "Self";
        if let Some(last) = twin.path.segments.last_mut() {
            if on_self && last.ident == *self.function {
                return refuse(path, NO_RECURSION);
            }
            last.ident = describer_name(&last.ident);
        }
        Ok(quote!(#twin))
    }

    pub(super) fn method_call(&mut self, call: &syn::ExprMethodCall) -> syn::Result<Piece> {
        let (method, generics, site) = (&call.method, &call.turbofish, site(call));
        let (kind, name) = (classify_method(method)?, method.unraw().to_string());
        let on_self = matches!(&*call.receiver, Expr::Path(path) if path.path.is_ident("self"));
        if on_self && method == self.function {
            return refuse(method, NO_RECURSION);
        }
        let Piece { tree: receiver_tree, probed: receiver } = self.expr(&call.receiver)?;
        let (trees, args) = match call.args.first() {
            Some(Expr::Lit(syn::ExprLit { lit: Lit::Str(text), .. })) if name == "expect" => {
                (vec![quote!(__p::Expr::Text(#text))], vec![quote!(#text)])
            }
            _ => self.exprs(&call.args)?,
        };
        if is_iterator_method(call) {
            if kind != MethodKind::Iterator && !matches!(&*name, "copied" | "cloned" | "contains") {
                let message =
                    format!("`{name}` is not available in device code; write a `for` loop");
                return refuse(method, &message);
            }
            return Ok(Piece::new(
                quote!(__p::Expr::Iterator(#name, &[#receiver_tree #(, #trees)*], #site)),
                quote!((#receiver).#method #generics(#(#args),*)),
            ));
        }
        let (slot, probe) = self.call_probe(method.span());
        let probed = if kind == MethodKind::User {
            let twin = describer_name(method);
            quote!(#probe.call((#receiver).#twin #generics(#(#args),*)))
        } else {
            let finder = finder_name(method);
            if !self.built_in_methods.contains(&finder) {
                self.built_in_methods.push(finder.clone());
            }
            let this = Ident::new("__roc_receiver", proc_macro2::Span::mixed_site());
            quote!((match &#receiver {
                #this => #probe.method((*#this).#method #generics(#(#args),*), (*#this).#finder()),
            }))
        };
        Ok(Piece::new(
            quote!(__p::Expr::Method {
                name: #name, receiver: &#receiver_tree, args: &[#(#trees),*], slot: #slot, site: #site
            }),
            probed,
        ))
    }

    /// The message's node, and statements that give its operands their types.
    fn message(
        &mut self,
        call: &syn::Macro,
        first: &[TokenStream],
        message: &Message,
    ) -> syn::Result<Piece> {
        let (trees, operands) = self.exprs(&message.operands)?;
        let (format, site) = (&message.formatter, site(call));
        Ok(Piece::new(
            quote!(__p::Message { operands: &[#(#first,)* #(#trees),*], format: #format, site: #site }),
            quote!(#(let _ = &#operands;)*),
        ))
    }

    pub(super) fn macro_call(&mut self, call: &syn::Macro) -> syn::Result<Piece> {
        let none = optional(None::<usize>);
        let (debug, assertion) = match Macro::parse(call)? {
            Macro::Matches(expr) => return self.expr(&expr),
            Macro::Panic(message) => {
                let Piece { tree, probed } = self.message(call, &[], &message)?;
                return Ok(Piece::new(
                    quote!(__p::Expr::Panic(#tree)),
                    quote!(({ #probed __p::never() })),
                ));
            }
            Macro::Print(message) => {
                let Piece { tree, probed } = self.message(call, &[], &message)?;
                return Ok(Piece::new(quote!(__p::Expr::Print(#tree)), quote!(({ #probed }))));
            }
            Macro::Assert { debug, condition, message } => {
                let Piece { tree: test_tree, probed: test } = self.expr(&condition)?;
                let Piece { tree, probed } = self.message(call, &[], &message)?;
                let tree = quote!(__p::Expr::Assert(&#test_tree, #tree));
                (debug, Piece::new(tree, quote!((if !(#test) { #probed }))))
            }
            Macro::Compare { debug, equal, left, right, message } => {
                let (sides, values) = self.exprs([&left, &*right])?;
                let Piece { tree, probed } = self.message(call, &sides, &message)?;
                let tree = quote!(__p::Expr::AssertEqual(#equal, #tree));
                (debug, Piece::new(tree, quote!((if #((#values))==* { #probed }))))
            }
        };
        if !debug {
            return Ok(assertion);
        }
        let (enabled, tree) =
            (self.constant(&quote!(::core::cfg!(debug_assertions))).1.tree, assertion.tree);
        Ok(Piece::new(quote!(__p::Expr::If(&#enabled, &#tree, #none, #none)), assertion.probed))
    }
}
