//! Blocks, branches, loops and closures.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Block, Expr, Ident, Item, Pat, ReturnType, Stmt};

use super::pattern::names;
use super::place::bare;
use super::types::Mapper;
use super::{Kind, Rewriter};

fn mentions(tokens: TokenStream, name: &Ident) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Group(group) => mentions(group.stream(), name),
        TokenTree::Ident(ident) => ident == *name,
        _ => false,
    })
}

impl Rewriter<'_> {
    pub(super) fn block(&mut self, block: &Block) -> syn::Result<TokenStream> {
        self.scoped(|this| {
            let mut tokens = TokenStream::new();
            for (position, statement) in block.stmts.iter().enumerate() {
                let (value, ended) = match statement {
                    Stmt::Local(local) => (this.local(local)?, true),
                    Stmt::Item(Item::Type(alias)) => {
                        let mut alias = alias.clone();
                        *alias.ty = Mapper(&[]).ty(&alias.ty);
                        (quote!(#alias), true)
                    }
                    Stmt::Item(item) => (quote!(#item), true),
                    Stmt::Expr(expr, semicolon) => (this.expr(expr)?, semicolon.is_some()),
                    Stmt::Macro(call) => (this.macro_call(&call.mac)?, call.semi_token.is_some()),
                };
                let end = (ended || position + 1 < block.stmts.len()).then(|| quote!(;));
                tokens.extend(quote!(#value #end));
            }
            Ok(quote!({ #tokens }))
        })
    }

    fn local(&mut self, local: &syn::Local) -> syn::Result<TokenStream> {
        let Some(init) = &local.init else { return Ok(self.deferred(&local.pat)) };
        let subject = self.subject(&init.expr, [&local.pat])?;
        if self.is_closure(&init.expr) {
            return self.bind(&local.pat, subject.tokens, true);
        }
        let Some((_, otherwise)) = &init.diverge else {
            let mut steps = self.steps(&local.pat, subject, false)?;
            if let (Pat::Ident(name), [(_, kind @ Kind::Fixed)]) =
                (self.split(&local.pat).0, &mut steps.variables[..])
                && name.by_ref.is_none()
            {
                *kind = self.kind_of(&init.expr);
            }
            return Ok(self.statements(steps));
        };
        let (pattern, ty) = self.split(&local.pat);
        let (name, value, otherwise) = (self.temporary(), &subject.tokens, self.expr(otherwise)?);
        let ty = ty.filter(|_| !subject.is_place).map(|ty| quote!(: #ty));
        let mut steps = self.steps(pattern, subject.named(&name), true)?;
        let (tuple, tests) = (steps.tuple(), &steps.lets);
        steps.lets = vec![
            quote!(let #name #ty = #value),
            quote!(let #tuple = if #(#tests)&&* { #tuple } else { #otherwise }),
        ];
        Ok(self.statements(steps))
    }

    /// A pattern, and the type that it is annotated with.
    fn split<'p>(&self, pattern: &'p Pat) -> (&'p Pat, Option<syn::Type>) {
        match pattern {
            Pat::Type(typed) => (&typed.pat, Some(Mapper(&self.closure_params).ty(&typed.ty))),
            _ => (pattern, None),
        }
    }

    /// A `let` without a value. The unmodified body proves that a write comes before any read.
    fn deferred(&mut self, pattern: &Pat) -> TokenStream {
        let (pattern, ty) = self.split(pattern);
        let ty =
            ty.filter(|_| matches!(pattern, Pat::Ident(_))).map_or(quote!(_), |ty| quote!(#ty));
        let declarations = names(pattern).into_iter().map(|variable| {
            let name = &variable.ident;
            if variable.mutability.is_none() {
                self.scope.push((name.clone(), Kind::Fixed));
                return quote!(let #name: #ty;);
            }
            self.scope.push((name.clone(), Kind::Cell));
            quote! {
                let #name = &mut ::core::mem::MaybeUninit::<#ty>::uninit();
                let #name = __c::Mem::from_uninit(#name);
            }
        });
        declarations.collect()
    }

    pub(super) fn is_closure(&self, expr: &Expr) -> bool {
        match bare(expr) {
            Expr::Closure(_) => true,
            Expr::Reference(inner) => self.is_closure(&inner.expr),
            Expr::Unary(inner) => self.is_closure(&inner.expr),
            _ => matches!(self.variable(expr), Some((_, Kind::Closure))),
        }
    }

    fn condition(&mut self, expr: &Expr) -> syn::Result<TokenStream> {
        match expr {
            Expr::Let(binding) => {
                let subject = self.subject(&binding.expr, [&*binding.pat])?;
                self.test(&binding.pat, subject)
            }
            Expr::Binary(both) if matches!(both.op, syn::BinOp::And(_)) => {
                let (left, right) = (self.condition(&both.left)?, self.condition(&both.right)?);
                Ok(quote!(#left && #right))
            }
            _ => self.expr(expr),
        }
    }

    fn guarded(&mut self, condition: &Expr, body: &Block) -> syn::Result<TokenStream> {
        self.scoped(|this| {
            let (condition, body) = (this.condition(condition)?, this.block(body)?);
            Ok(quote!(#condition #body))
        })
    }

    pub(super) fn branch(&mut self, branch: &syn::ExprIf) -> syn::Result<TokenStream> {
        let then = self.guarded(&branch.cond, &branch.then_branch)?;
        let otherwise = branch.else_branch.as_ref().map(|(_, expr)| self.expr(expr)).transpose()?;
        let otherwise = otherwise.map(|otherwise| quote!(else { #otherwise }));
        Ok(quote!((if #then #otherwise)))
    }

    pub(super) fn match_arms(&mut self, expr: &syn::ExprMatch) -> syn::Result<TokenStream> {
        let subject = self.subject(&expr.expr, expr.arms.iter().map(|arm| &arm.pat))?;
        let (name, value) = (self.temporary(), &subject.tokens);
        let arms = expr.arms.iter().map(|arm| {
            self.scoped(|this| {
                let test = this.test(&arm.pat, subject.named(&name))?;
                let guard =
                    arm.guard.as_ref().map(|(_, guard)| this.condition(guard)).transpose()?;
                let (guard, body) = (guard.iter(), this.expr(&arm.body)?);
                Ok(quote!(if #test #(&& #guard)* { #body } else))
            })
        });
        let arms = arms.collect::<syn::Result<Vec<_>>>()?;
        Ok(quote!((match #value { #name => #(#arms)* { return __c::unmatched(__cx) } })))
    }

    /// A statement after which `__cx` counts the iterations of a loop.
    fn enter_loop(&mut self) -> TokenStream {
        let position = self.position();
        quote!(let __cx = __cx.enter(#position);)
    }

    pub(super) fn endless_loop(&mut self, expr: &syn::ExprLoop) -> syn::Result<TokenStream> {
        let (label, enter, body) = (&expr.label, self.enter_loop(), self.block(&expr.body)?);
        Ok(quote!(({ #enter #label loop { __cx.repeat(); #body } })))
    }

    pub(super) fn while_loop(&mut self, expr: &syn::ExprWhile) -> syn::Result<TokenStream> {
        let (label, enter) = (&expr.label, self.enter_loop());
        let rest = self.guarded(&expr.cond, &expr.body)?;
        Ok(quote!(({ #enter #label while __cx.repeat() && #rest })))
    }

    pub(super) fn for_loop(&mut self, expr: &syn::ExprForLoop) -> syn::Result<TokenStream> {
        let source = self.iterable(&expr.expr)?;
        let (label, enter, name) = (&expr.label, self.enter_loop(), self.temporary());
        let body = self.scoped(|this| {
            let (bindings, body) =
                (this.bind(&expr.pat, quote!(#name), false)?, this.block(&expr.body)?);
            Ok::<_, syn::Error>(quote!(#bindings #body))
        })?;
        Ok(quote!((match #source {
            #name => { #enter #label for #name in #name { __cx.repeat(); #body } }
        })))
    }

    pub(super) fn closure(&mut self, closure: &syn::ExprClosure) -> syn::Result<TokenStream> {
        // A `move` closure owns copies of the variables that it uses, so it needs cells of its own.
        let mut owned: Vec<Ident> = Vec::new();
        for (name, _) in self.scope.iter().filter(|_| closure.capture.is_some()) {
            let is_cell = matches!(self.variable(&syn::parse_quote!(#name)), Some((_, Kind::Cell)));
            let used = name == "__roc_self" || mentions(closure.body.to_token_stream(), name);
            if is_cell && used && !owned.contains(name) {
                owned.push(name.clone());
            }
        }
        self.scoped(|this| {
            let (mut params, mut bindings) = (Vec::new(), TokenStream::new());
            for input in &closure.inputs {
                let ((pattern, ty), name) = (this.split(input), this.temporary());
                params.push(ty.map_or(quote!(#name), |ty| quote!(#name: #ty)));
                bindings.extend(this.bind(pattern, quote!(#name), false)?);
            }
            let result = match &closure.output {
                ReturnType::Default => quote!(__c::Outcome<_>),
                output => Mapper(&this.closure_params).result(output).into_token_stream(),
            };
            let (capture, body) = (closure.capture, this.expr(&closure.body)?);
            Ok(quote!(({
                #(let #owned = __c::Mem::copy(#owned);)*
                #capture |#(#params,)* __depth: __c::Depth| -> #result {
                    #(let #owned = &#owned;)*
                    let __cx = __cx.resume(__depth);
                    #bindings
                    __c::Ok(#body)
                }
            })))
        })
    }
}
