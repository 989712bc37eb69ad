//! Blocks, branches, loops and closures.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::BinOp;

use super::{Rewriter, attempt};
use crate::ast::{Arm, Block, Closure, Expr, For, Label, Pattern, Statement, VariableKind};

impl Rewriter<'_> {
    pub(super) fn block(&mut self, Block { items, statements, tail, .. }: &Block) -> TokenStream {
        let has_items = usize::from(!items.is_empty());
        self.ownership.blocks_with_items += has_items;
        let statements: Vec<_> = statements.iter().map(|one| self.statement(one)).collect();
        let tail = self.optional(tail.as_deref());
        self.ownership.blocks_with_items -= has_items;
        quote!(({ #(#items)* #(#statements;)* #tail }))
    }

    fn statement(&mut self, statement: &Statement) -> TokenStream {
        match statement {
            Statement::Expr(expr) => self.expr(expr),
            Statement::Let { pattern, value: None, .. } => self.deferred(pattern),
            Statement::Let { pattern, value: Some(value), otherwise: None } => {
                let subject = self.subject(value, [pattern]);
                if let Pattern::Bind { variable, by_ref: None, .. } = *pattern.split().0
                    && self.variables[variable].kind == VariableKind::Fixed
                {
                    self.ownership.define(variable, value);
                }
                let steps = self.steps(pattern, subject, false);
                let (statements, gate) =
                    (self.statements(steps), self.gate_variable(pattern, value));
                quote!(#statements #gate)
            }
            Statement::Let { pattern, value: Some(value), otherwise: Some(otherwise) } => {
                let ((pattern, ty), subject) = (pattern.split(), self.subject(value, [pattern]));
                let ty = ty.filter(|_| !subject.is_place).map(|ty| self.mapper().ty(ty));
                let (name, value, otherwise) =
                    (self.temporary(), &subject.tokens, self.expr(otherwise));
                let mut steps = self.steps(pattern, subject.named(&name), true);
                let (tuple, tests, ty) = (self.tuple(&steps), &steps.lets, ty.iter());
                steps.lets = vec![
                    quote!(let #name #(: #ty)* = #value),
                    quote! {
                        let #tuple = (if #(#tests)&&* { #tuple } else { #otherwise })
                        else { return __c::unmatched(__cx) }
                    },
                ];
                self.statements(steps)
            }
        }
    }

    /// Mixes the gate into a variable whose value may owe nothing to the parameters or to a call.
    fn gate_variable(&self, pattern: &Pattern, value: &Expr) -> Option<TokenStream> {
        let Pattern::Bind { variable, by_ref: None, .. } = *pattern.split().0 else { return None };
        let (name, kind) = (&self.variables[variable].name, self.variables[variable].kind);
        let is_open = match value {
            Expr::Literal(_) | Expr::Struct(..) | Expr::Construct(..) => true,
            // These may be large, and only a `mut` variable is a handle.
            Expr::Constant(_) | Expr::Array(..) | Expr::Repeat(..) | Expr::Tuple(_) => {
                kind == VariableKind::Mutable
            }
            _ => false,
        };
        (is_open && self.is_gated).then(|| quote!(; let #name = (#name, __cx).0;))
    }

    /// A `let` without a value. The unmodified body proves that a write comes before any read.
    fn deferred(&mut self, pattern: &Pattern) -> TokenStream {
        let (pattern, ty) = pattern.split();
        let ty = ty.filter(|_| matches!(pattern, Pattern::Bind { .. }));
        let ty = ty.map_or(quote!(_), |ty| self.mapper().ty(ty).into_token_stream());
        let declarations = pattern.variables().into_iter().map(|variable| {
            let name = &self.variables[variable].name;
            if self.variables[variable].kind != VariableKind::Mutable {
                return quote!(let #name: #ty;);
            }
            quote! {
                let #name = &mut ::core::mem::MaybeUninit::<#ty>::uninit();
                let #name = __c::Mem::from_uninit(#name);
            }
        });
        declarations.collect()
    }

    fn condition(&mut self, expr: &Expr) -> TokenStream {
        match expr {
            Expr::Let(pattern, value) => {
                let subject = self.subject(value, [&**pattern]);
                self.test(pattern, subject)
            }
            Expr::Binary(BinOp::And(_), left, right, ..) => {
                let (left, right) = (self.condition(left), self.condition(right));
                quote!(#left && #right)
            }
            _ => self.expr(expr),
        }
    }

    pub(super) fn branch(
        &mut self,
        test: &Expr,
        then: &Expr,
        otherwise: Option<&Expr>,
    ) -> TokenStream {
        let (test, then) = (self.condition(test), self.expr(then));
        let otherwise = self.optional(otherwise).map(|otherwise| quote!(else { #otherwise }));
        quote!((if #test { #then } #otherwise))
    }

    pub(super) fn match_arms(&mut self, value: &Expr, arms: &[Arm]) -> TokenStream {
        let subject = self.subject(value, arms.iter().map(|arm| &arm.pattern));
        let (name, value) = (self.temporary(), &subject.tokens);
        let arms = arms.iter().flat_map(|Arm { pattern, guard, body }| {
            // As in Rust, a guard runs for each alternative that matches, which may bind other values.
            let cases = match (pattern, guard) {
                (Pattern::Either(cases), Some(_)) if !pattern.variables().is_empty() => &cases[..],
                _ => std::slice::from_ref(pattern),
            };
            let first = self.positions;
            let cases = cases.iter().map(|case| {
                self.positions = first;
                let test = self.test(case, subject.named(&name));
                let (guard, body) = (self.optional(guard.as_ref()).into_iter(), self.expr(body));
                quote!(if #test #(&& #guard)* { #body } else)
            });
            cases.collect::<Vec<_>>()
        });
        let arms: Vec<_> = arms.collect();
        quote!((match #value { #name => #(#arms)* { return __c::unmatched(__cx) } }))
    }

    /// A statement after which `__cx` counts the iterations of a loop.
    fn enter_loop(&mut self) -> TokenStream {
        let position = self.position();
        quote!(let __cx = __cx.enter(#position);)
    }

    pub(super) fn endless_loop(&mut self, label: &Label, body: &Expr) -> TokenStream {
        let (label, enter, body) = (label.lifetime(), self.enter_loop(), self.expr(body));
        quote!(({ #enter #label: loop { __cx.repeat(); #body } }))
    }

    pub(super) fn for_loop(
        &mut self,
        For { label, pattern, source, body, .. }: &For,
    ) -> TokenStream {
        let (source, mut zero) = (self.expr(source), proc_macro2::Literal::u8_unsuffixed(0));
        zero.set_span(label.span);
        // rustc reports a source that is no iterator at the argument, so that needs a span of the user's.
        let gate = self.is_gated.then(|| quote!(__cx));
        let iterate = quote::quote_spanned!(label.span=> __c::iterate((#source, #gate).#zero));
        let (label, enter, name) = (label.lifetime(), self.enter_loop(), self.temporary());
        let (item, position) = (self.temporary(), self.position());
        let items = quote::quote_spanned!(zero.span()=> (&mut #name,).#zero);
        let next = attempt(quote!(__c::Items::next(#items, __cx.enter(#position))));
        let (bindings, body) = (self.bind(pattern, quote!(#item)), self.expr(body));
        quote!((match #iterate {
            mut #name => {
                #enter
                #label: loop {
                    __cx.repeat();
                    let __c::Some(#item) = #next else { break };
                    #bindings
                    #body
                }
            }
        }))
    }

    pub(super) fn is_closure(&self, expr: &Expr) -> bool {
        match expr {
            Expr::Closure(_) => true,
            Expr::Borrow(inner, ..) | Expr::Deref(inner, _) => self.is_closure(inner),
            Expr::Local(variable, _) => self.variables[*variable].kind == VariableKind::Closure,
            _ => false,
        }
    }

    /// A closure itself, and not a copy with state of its own.
    pub(super) fn callable(&mut self, closure: &Expr) -> TokenStream {
        match *closure {
            Expr::Local(variable, span) if self.is_closure(closure) => {
                self.use_variable(variable, span).0.into_token_stream()
            }
            Expr::Deref(ref inner, _) => self.callable(inner),
            _ => self.expr(closure),
        }
    }

    pub(super) fn closure(&mut self, closure: &Closure) -> TokenStream {
        // A `move` closure owns copies of the variables that it uses, so it needs cells of its own.
        let (mut copies, mut borrows) = (TokenStream::new(), TokenStream::new());
        // Any closure holds the work-item, so one that may be returned has to move too.
        let holds_closure = closure
            .captures
            .iter()
            .any(|&other| self.variables[other].kind == VariableKind::Closure);
        let moves = closure.moves || (self.returns_closures && !holds_closure);
        for &variable in closure.captures.iter().filter(|_| moves) {
            let name = &self.variables[variable].name;
            match self.variables[variable].kind {
                VariableKind::Mutable if closure.moves => {
                    copies.extend(quote!(let #name = __c::copy(#name);));
                    borrows.extend(quote!(let #name = &#name;));
                }
                VariableKind::Closure | VariableKind::Fixed => {
                    copies.extend(quote!(let #name = __c::copy(&#name);))
                }
                VariableKind::Mutable | VariableKind::MaybeConstant => {}
            }
        }
        let (mut params, mut bindings) = (Vec::new(), TokenStream::new());
        for param in &closure.params {
            let ((pattern, ty), name) = (param.split(), self.temporary());
            let ty = ty.map(|ty| self.mapper().ty(ty)).into_iter();
            params.push(quote!(#name #(: #ty)*));
            bindings.extend(self.bind(pattern, quote!(#name)));
        }
        let result = closure.output.as_ref().map(|ty| self.mapper().ty(ty));
        let result = result.map_or(quote!(_), ToTokens::into_token_stream);
        let (keyword, body) = (moves.then(|| quote!(move)), self.expr(&closure.body));
        quote!(({
            #copies
            #keyword |#(#params,)* __depth: __c::Depth| -> __c::Outcome<#result> {
                #borrows
                let __cx = __cx.resume(__depth);
                #bindings
                __c::Ok(#body)
            }
        }))
    }
}
