//! Blocks, branches and loops.

use proc_macro2::TokenStream;
use quote::quote;
use syn::spanned::Spanned;
use syn::{Block, Expr, Item, Lifetime, Pat, Stmt};

use super::{Builder, Piece, Target, optional, optional_node, refuse, unzip};

/// A condition, and statements that probe the variables which it binds.
type Condition = (Piece, TokenStream);

impl Builder<'_> {
    pub(super) fn block(&mut self, block: &Block) -> syn::Result<Piece> {
        self.scoped(|this| {
            let (mut statements, mut tail) = (Vec::new(), None);
            for (position, statement) in block.stmts.iter().enumerate() {
                let (piece, ended) = match statement {
                    Stmt::Local(local) => {
                        statements.push(this.local(local)?);
                        continue;
                    }
                    Stmt::Item(item) => {
                        this.item(item)?;
                        continue;
                    }
                    Stmt::Expr(expr, semicolon) => (this.expr(expr)?, semicolon.is_some()),
                    Stmt::Macro(call) => (this.macro_call(&call.mac)?, call.semi_token.is_some()),
                };
                if ended || position + 1 < block.stmts.len() {
                    let Piece { tree, probed } = piece;
                    let probed = if ended { quote!(#probed;) } else { quote!(let () = #probed;) };
                    statements.push(Piece::new(quote!(__p::Stmt::Expr(#tree)), probed));
                } else {
                    tail = Some(piece);
                }
            }
            let (trees, probed) = unzip(statements);
            let (tail_tree, tail) = (optional_node(tail.as_ref()), tail.map(|tail| tail.probed));
            Ok(Piece::new(
                quote!(__p::Expr::Block(&[#(#trees),*], #tail_tree)),
                quote!({ #(#probed)* #tail }),
            ))
        })
    }

    /// Constants are evaluated ahead of the body, so the items that they name move there too.
    fn item(&mut self, item: &Item) -> syn::Result<()> {
        match item {
            Item::Const(_) | Item::Use(_) | Item::Type(_) => {
                if let Item::Use(import) = item {
                    self.imports.push(import.clone());
                }
                self.preamble.push(quote!(#item));
                Ok(())
            }
            Item::Fn(inner) => refuse(
                &inner.sig.ident,
                "move this function out of the body and mark it `#[roc_device]`, or write a closure",
            ),
            _ => refuse(item, "move this item out of the body"),
        }
    }

    fn local(&mut self, local: &syn::Local) -> syn::Result<Piece> {
        if let Some(attribute) =
            local.attrs.iter().find(|attribute| attribute.path().is_ident("cfg"))
        {
            return refuse(
                attribute,
                "`#[cfg]` goes on a whole device function; here use a `const`",
            );
        }
        let init = local.init.as_ref();
        let value = init.map(|init| self.expr(&init.expr)).transpose()?;
        let diverge = init.and_then(|init| init.diverge.as_ref());
        let otherwise = diverge.map(|(_, block)| self.expr(block)).transpose()?;
        let is_closure = init.is_some_and(|init| self.is_closure(&init.expr));
        let pattern = &local.pat;
        let (tree, probes) = self.pattern_where(pattern, diverge.is_some(), is_closure)?;
        let [value_tree, otherwise_tree] =
            [&value, &otherwise].map(|piece| optional(piece.as_ref().map(|piece| &piece.tree)));
        let value = value.map(|Piece { probed, .. }| quote!(= (#probed)));
        let otherwise = otherwise.map(|Piece { probed, .. }| quote!(else { #probed }));
        Ok(Piece::new(
            quote!(__p::Stmt::Let { pattern: #tree, value: #value_tree, otherwise: #otherwise_tree }),
            quote!(let #pattern #value #otherwise; #probes),
        ))
    }

    fn is_closure(&self, expr: &Expr) -> bool {
        match expr {
            Expr::Closure(_) => true,
            Expr::Reference(inner) => self.is_closure(&inner.expr),
            Expr::Path(path) => path
                .path
                .get_ident()
                .and_then(|name| self.lookup(name))
                .is_some_and(|v| v.is_closure),
            _ => false,
        }
    }

    fn pattern_where(
        &mut self,
        pattern: &Pat,
        refutable: bool,
        is_closure: bool,
    ) -> syn::Result<(TokenStream, TokenStream)> {
        self.refutable = refutable;
        let built = self.pattern(pattern, is_closure);
        self.refutable = false;
        built
    }

    fn condition(&mut self, expr: &Expr) -> syn::Result<Condition> {
        match expr {
            Expr::Let(binding) => {
                let Piece { tree: value_tree, probed: value } = self.expr(&binding.expr)?;
                let pattern = &binding.pat;
                let (tree, probes) = self.pattern_where(pattern, true, false)?;
                let (tree, keyword) =
                    (quote!(__p::Expr::Let(&#tree, &#value_tree)), binding.let_token);
                Ok((Piece::new(tree, quote!(#keyword #pattern = (#value))), probes))
            }
            Expr::Binary(both) if matches!(both.op, syn::BinOp::And(_)) => {
                let (Piece { tree: left_tree, probed: left }, early) =
                    self.condition(&both.left)?;
                let (Piece { tree: right_tree, probed: right }, late) =
                    self.condition(&both.right)?;
                let (tree, and) = (quote!(__p::Expr::And(&#left_tree, &#right_tree)), both.op);
                // A later `let` may shadow an earlier one's variables, so those are probed between.
                let between = (!early.is_empty()).then(|| quote!({ #early true } #and));
                Ok((Piece::new(tree, quote!(#left #and #between #right)), late))
            }
            _ => {
                let Piece { tree, probed } = self.expr(expr)?;
                Ok((Piece::new(tree, quote!((#probed))), quote!()))
            }
        }
    }

    /// Probes the type of a construct whose value comes from several places.
    fn joined(&mut self, node: &impl Spanned, probed: TokenStream) -> (TokenStream, TokenStream) {
        let (slot, probe) = self.probe(node.span());
        (optional(Some(slot)), quote!(#probe.see(#probed)))
    }

    pub(super) fn branch(&mut self, branch: &syn::ExprIf) -> syn::Result<Piece> {
        let ((condition, probes), then) = self.scoped(|this| {
            Ok::<_, syn::Error>((this.condition(&branch.cond)?, this.block(&branch.then_branch)?))
        })?;
        let otherwise = branch.else_branch.as_ref().map(|(_, expr)| self.expr(expr)).transpose()?;
        let (otherwise_tree, keyword) = (optional_node(otherwise.as_ref()), branch.if_token);
        let (test, body) = (condition.probed, then.probed);
        let probed = quote!(#keyword #test { #probes #body });
        let (slot, probed) = match otherwise {
            Some(Piece { probed: otherwise, .. }) => {
                self.joined(&keyword, quote!(#probed else { #otherwise }))
            }
            None => (optional(None::<usize>), probed),
        };
        let (condition, then) = (condition.tree, then.tree);
        Ok(Piece::new(quote!(__p::Expr::If(&#condition, &#then, #otherwise_tree, #slot)), probed))
    }

    pub(super) fn match_arms(&mut self, expr: &syn::ExprMatch) -> syn::Result<Piece> {
        let Piece { tree: value_tree, probed: value } = self.expr(&expr.expr)?;
        let arms = expr.arms.iter().map(|arm| self.scoped(|this| this.arm(arm)));
        let (trees, arms) = unzip(arms.collect::<syn::Result<_>>()?);
        let (slot, probed) = self.joined(&expr.match_token, quote!(match (#value) { #(#arms)* }));
        Ok(Piece::new(quote!(__p::Expr::Match(&#value_tree, &[#(#trees),*], #slot)), probed))
    }

    fn arm(&mut self, arm: &syn::Arm) -> syn::Result<Piece> {
        let pattern = &arm.pat;
        let (tree, probes) = self.pattern_where(pattern, true, false)?;
        let guard = arm.guard.as_ref().map(|(_, guard)| self.expr(guard)).transpose()?;
        let guard_tree = optional(guard.as_ref().map(|guard| &guard.tree));
        let guard = guard.map(|Piece { probed, .. }| quote!(if #probed));
        let Piece { tree: body_tree, probed: body } = self.expr(&arm.body)?;
        Ok(Piece::new(
            quote!(__p::Arm { pattern: #tree, guard: #guard_tree, body: #body_tree }),
            quote!(#pattern #guard => { #probes #body }),
        ))
    }

    /// Builds `body` where `break`, and `continue` if `is_loop`, lead somewhere.
    fn target(
        &mut self,
        label: Option<&syn::Label>,
        is_loop: bool,
        build: impl FnOnce(&mut Self, usize, usize) -> syn::Result<Piece>,
    ) -> syn::Result<(usize, Piece)> {
        let (exit, iteration) = (self.label(), self.label());
        let name = label.map(|label| label.name.clone());
        self.targets.push(Target { name, exit, iteration: is_loop.then_some(iteration) });
        let piece = self.scoped(|this| build(this, exit, iteration));
        self.targets.pop();
        Ok((exit, piece?))
    }

    fn iteration(&mut self, label: usize, body: &Block) -> syn::Result<Piece> {
        let (Piece { tree, probed }, none) = (self.block(body)?, optional(None::<usize>));
        Ok(Piece::new(quote!(__p::Expr::Labelled(#label, &#tree, #none)), probed))
    }

    fn labelled(&mut self, (exit, piece): (usize, Piece), valued: Option<&dyn Spanned>) -> Piece {
        let Piece { tree, probed } = piece;
        let (slot, probed) = match valued {
            Some(node) => self.joined(&node.span(), probed),
            None => (optional(None::<usize>), probed),
        };
        Piece::new(quote!(__p::Expr::Labelled(#exit, &#tree, #slot)), probed)
    }

    pub(super) fn labelled_block(&mut self, expr: &syn::ExprBlock) -> syn::Result<Piece> {
        let Some(label) = &expr.label else { return self.block(&expr.block) };
        let built = self.target(Some(label), false, |this, _, _| {
            let Piece { tree, probed } = this.block(&expr.block)?;
            Ok(Piece::new(tree, quote!(#label #probed)))
        })?;
        Ok(self.labelled(built, Some(label)))
    }

    pub(super) fn endless_loop(&mut self, expr: &syn::ExprLoop) -> syn::Result<Piece> {
        let label = expr.label.as_ref();
        let built = self.target(label, true, |this, _, iteration| {
            let Piece { tree, probed } = this.iteration(iteration, &expr.body)?;
            Ok(Piece::new(quote!(__p::Expr::Loop(&#tree)), quote!(#label loop #probed)))
        })?;
        Ok(self.labelled(built, Some(&expr.loop_token)))
    }

    pub(super) fn while_loop(&mut self, expr: &syn::ExprWhile) -> syn::Result<Piece> {
        let (label, keyword) = (expr.label.as_ref(), expr.while_token);
        let built = self.target(label, true, |this, exit, iteration| {
            let (Piece { tree: test_tree, probed: test }, probes) = this.condition(&expr.cond)?;
            let Piece { tree, probed } = this.iteration(iteration, &expr.body)?;
            let none = optional(None::<usize>);
            let leave = optional(Some(quote!(&__p::Expr::Break(#exit, #none))));
            Ok(Piece::new(
                quote!(__p::Expr::Loop(&__p::Expr::If(&#test_tree, &#tree, #leave, #none))),
                quote!(#label #keyword #test { #probes #probed }),
            ))
        })?;
        Ok(self.labelled(built, None))
    }

    pub(super) fn for_loop(&mut self, expr: &syn::ExprForLoop) -> syn::Result<Piece> {
        let Piece { tree: source_tree, probed: source } = self.expr(&expr.expr)?;
        let (label, pattern) = (expr.label.as_ref(), &expr.pat);
        let unroll = optional(crate::syntax::unroll_hint(&expr.attrs)?);
        let built = self.target(label, true, |this, _, iteration| {
            let (pattern_tree, probes) = this.pattern(pattern, false)?;
            let Piece { tree, probed } = this.iteration(iteration, &expr.body)?;
            Ok(Piece::new(
                quote!(__p::Expr::For(&#pattern_tree, &#source_tree, &#tree, #unroll)),
                quote!(#label for #pattern in (#source) { #probes #probed }),
            ))
        })?;
        Ok(self.labelled(built, None))
    }

    /// The label that a `break` or `continue` leads to.
    pub(super) fn jump_target(
        &self,
        jump: &Expr,
        name: Option<&Lifetime>,
        repeats: bool,
    ) -> syn::Result<usize> {
        let target = self.targets.iter().rev().find(|target| match name {
            Some(name) => target.name.as_ref() == Some(name),
            None => target.iteration.is_some(),
        });
        let label =
            target.and_then(|target| if repeats { target.iteration } else { Some(target.exit) });
        label.map_or_else(|| refuse(jump, "there is no loop here for this to leave"), Ok)
    }

    pub(super) fn closure(&mut self, closure: &syn::ExprClosure) -> syn::Result<Piece> {
        let outer_targets = std::mem::take(&mut self.targets);
        let piece = self.scoped(|this| {
            let params = closure.inputs.iter().map(|param| this.pattern(param, false));
            let (params, probes): (Vec<_>, Vec<_>) =
                params.collect::<syn::Result<Vec<_>>>()?.into_iter().unzip();
            let Piece { tree, probed } = this.expr(&closure.body)?;
            let (inputs, output, moves) = (&closure.inputs, &closure.output, closure.capture.is_some());
            let (slot, probe) = this.probe(closure.or1_token.span);
            Ok(Piece::new(
                quote!(__p::Expr::Closure { params: &[#(#params),*], body: &#tree, result: #slot, moves: #moves }),
                quote!((|#inputs| #output { __p::never(); #(#probes)* #probe.see(#probed) })),
            ))
        });
        self.targets = outer_targets;
        piece
    }
}
