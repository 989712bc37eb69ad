//! Blocks, branches, loops and closures.

use syn::spanned::Spanned;
use syn::{BinOp, Item, Lifetime, ReturnType, Stmt};

use super::pattern::Context;
use super::scope::Mark;
use super::{Desugarer, refuse, types};
use crate::ast::{Arm, Block, Closure, Expr, For, Label, Pattern, Shape, Statement, VariableKind};
use crate::site::Site;

/// Each copy of a body gets its own copy of a block's items, so none may define a type or an `impl`.
fn check_item(item: &Item) -> syn::Result<()> {
    match item {
        Item::Const(_) | Item::Use(_) | Item::Type(_) | Item::Fn(_) => Ok(()),
        Item::Macro(definition) if definition.ident.is_some() => Ok(()),
        _ => refuse(item, "move this item out of the body"),
    }
}

impl Desugarer<'_> {
    pub(super) fn block(&mut self, block: &syn::Block, is_unsafe: bool) -> syn::Result<Expr> {
        let mark = self.scope.open();
        let mut built = Block { items: Vec::new(), statements: Vec::new(), tail: None, is_unsafe };
        for statement in &block.stmts {
            if let Stmt::Item(item) = statement {
                self.recover(check_item(item), ());
                self.scope.declare_item(item);
                built.items.push(item.clone());
            }
        }
        let outer_checks = std::mem::take(&mut self.recursion_checks);
        for (position, statement) in block.stmts.iter().enumerate() {
            let (value, is_ended) = match statement {
                Stmt::Item(_) => continue,
                Stmt::Local(local) => {
                    let statement = self.local(local);
                    built
                        .statements
                        .push(self.recover(statement, Statement::Expr(Expr::Tuple(Vec::new()))));
                    continue;
                }
                Stmt::Expr(expr, semicolon) => (self.expr(expr)?, semicolon.is_some()),
                Stmt::Macro(call) => {
                    let value = self.macro_call(&call.mac);
                    (self.recover(value, Expr::Tuple(Vec::new())), call.semi_token.is_some())
                }
            };
            if is_ended || position + 1 < block.stmts.len() {
                built.statements.push(Statement::Expr(value));
            } else {
                built.tail = Some(Box::new(value));
            }
        }
        let checks = std::mem::replace(&mut self.recursion_checks, outer_checks);
        let imports = built
            .items
            .iter()
            .filter(|item| matches!(item, Item::Use(_) | Item::Fn(_) | Item::Macro(_)));
        if !checks.is_empty() {
            self.recursion_checks.extend(quote::quote!({ #(#imports)* #checks }));
        }
        self.scope.close(mark);
        Ok(Expr::Block(built))
    }

    fn local(&mut self, local: &syn::Local) -> syn::Result<Statement> {
        let init = local.init.as_ref();
        let mut value = init.map(|init| self.expr(&init.expr)).transpose()?;
        let diverge = init.and_then(|init| init.diverge.as_ref());
        let otherwise = diverge.map(|(_, block)| self.expr(block)).transpose()?;
        let context = match &value {
            Some(value) if self.is_closure(value) => Context::Closure,
            _ if otherwise.is_some() => Context::Refutable,
            _ => Context::Irrefutable,
        };
        let pattern = self.pattern(&local.pat, context)?;
        // The CPU's copy learns nothing from a pattern's shape, and `into` has nothing else to go by.
        let pattern = match (&pattern, &value) {
            (Pattern::Sequence(shape, parts, None), Some(Expr::Method(call)))
                if call.name == "into" =>
            {
                let (count, blanks) = (parts.len(), vec![quote::quote!(_); parts.len()]);
                let ty = match shape {
                    Shape::Tuple => syn::parse_quote!((#(#blanks,)*)),
                    Shape::Slice => syn::parse_quote!([_; #count]),
                };
                Pattern::Typed(Box::new(pattern), ty)
            }
            _ => pattern,
        };
        self.suggest(&pattern, value.as_ref().map(|value| self.hint(value)).unwrap_or_default());
        value.iter_mut().filter(|_| pattern.borrows_mutably()).for_each(Expr::make_mutable);
        Ok(Statement::Let { pattern, value, otherwise })
    }

    fn is_closure(&self, expr: &Expr) -> bool {
        match expr {
            Expr::Closure(_) => true,
            Expr::Borrow(inner, ..) | Expr::Deref(inner, _) => self.is_closure(inner),
            Expr::Local(variable, _) => self.variables[*variable].kind == VariableKind::Closure,
            _ => false,
        }
    }

    /// Brings the variables of any `let` in the condition into scope.
    fn condition(&mut self, expr: &syn::Expr) -> syn::Result<Expr> {
        match expr {
            syn::Expr::Let(binding) => {
                let mut value = self.node(&binding.expr)?;
                let pattern = self.pattern(&binding.pat, Context::Refutable)?;
                if pattern.borrows_mutably() {
                    value.make_mutable();
                }
                Ok(Expr::Let(Box::new(pattern), value))
            }
            syn::Expr::Binary(both) if matches!(both.op, BinOp::And(_)) => {
                let (left, right) = (self.condition(&both.left)?, self.condition(&both.right)?);
                Ok(Expr::Binary(
                    both.op,
                    Box::new(left),
                    Box::new(right),
                    Site::of(both),
                    super::hint::NUMBER,
                ))
            }
            _ => self.expr(expr),
        }
    }

    pub(super) fn branch(&mut self, branch: &syn::ExprIf) -> syn::Result<Expr> {
        let (test, then) = self.scoped(|this| {
            Ok((this.condition(&branch.cond)?, this.block(&branch.then_branch, false)?))
        })?;
        let otherwise = self.optional(branch.else_branch.as_ref().map(|(_, expr)| &**expr))?;
        Ok(Expr::If(Box::new(test), Box::new(then), otherwise, branch.if_token.span))
    }

    pub(super) fn match_arms(&mut self, expr: &syn::ExprMatch) -> syn::Result<Expr> {
        let mut value = self.node(&expr.expr)?;
        let arms = expr.arms.iter().map(|arm| {
            self.scoped(|this| {
                let pattern = this.pattern(&arm.pat, Context::Refutable)?;
                let guard = arm.guard.as_ref().map(|(_, guard)| this.expr(guard)).transpose()?;
                Ok(Arm { pattern, guard, body: this.expr(&arm.body)? })
            })
        });
        let arms: Vec<Arm> = arms.collect::<syn::Result<_>>()?;
        if arms.iter().any(|arm| arm.pattern.borrows_mutably()) {
            value.make_mutable();
        }
        Ok(Expr::Match(value, arms, expr.match_token.span))
    }

    /// Ends the innermost loop or labelled block. Gives its label, and `body` as one iteration.
    fn leave(&mut self, mark: Mark, body: Expr, keyword: &impl Spanned) -> (Label, Expr) {
        self.scope.close(mark);
        let target = self.scope.targets.pop().expect("`enter` made the mark");
        let label = |number| Label { number, span: keyword.span() };
        match target.iteration {
            Some((iteration, true)) => {
                (label(target.exit), Expr::Labelled(label(iteration), Box::new(body)))
            }
            _ => (label(target.exit), body),
        }
    }

    pub(super) fn labelled_block(&mut self, expr: &syn::ExprBlock) -> syn::Result<Expr> {
        let Some(name) = &expr.label else { return self.block(&expr.block, false) };
        let mark = self.scope.enter(Some(name), false);
        let body = self.block(&expr.block, false)?;
        let (label, body) = self.leave(mark, body, name);
        Ok(Expr::Labelled(label, Box::new(body)))
    }

    pub(super) fn endless_loop(&mut self, expr: &syn::ExprLoop) -> syn::Result<Expr> {
        let mark = self.scope.enter(expr.label.as_ref(), true);
        let body = self.block(&expr.body, false)?;
        let (label, body) = self.leave(mark, body, &expr.loop_token);
        Ok(Expr::Loop(label, Box::new(body)))
    }

    pub(super) fn while_loop(&mut self, expr: &syn::ExprWhile) -> syn::Result<Expr> {
        let mark = self.scope.enter(expr.label.as_ref(), true);
        let (test, body) = (self.condition(&expr.cond)?, self.block(&expr.body, false)?);
        let (label, body) = self.leave(mark, body, &expr.while_token);
        let exit = Expr::Break(Label { ..label }, None);
        let step = Expr::If(Box::new(test), Box::new(body), Some(Box::new(exit)), label.span);
        Ok(Expr::Loop(label, Box::new(step)))
    }

    pub(super) fn for_loop(&mut self, expr: &syn::ExprForLoop) -> syn::Result<Expr> {
        let source = self.expr(&expr.expr)?;
        let unroll = self.recover(crate::input::unroll_hint(&expr.attrs), None);
        let mark = self.scope.enter(expr.label.as_ref(), true);
        let pattern = self.pattern(&expr.pat, Context::Irrefutable)?;
        self.suggest(&pattern, self.item_hint(&source));
        let body = self.block(&expr.body, false)?;
        let (label, body) = self.leave(mark, body, &expr.for_token);
        Ok(Expr::For(Box::new(For { label, pattern, source, body, unroll })))
    }

    /// The label that a `break`, or a `continue` if `repeats`, leads to.
    pub(super) fn jump_target(
        &mut self,
        jump: &syn::Expr,
        name: Option<&Lifetime>,
        repeats: bool,
    ) -> syn::Result<Label> {
        let number = match (self.scope.target(name), repeats) {
            (Some(target), false) => Some(target.exit),
            (Some(target), true) => target.iteration.as_mut().map(|(number, is_used)| {
                *is_used = true;
                *number
            }),
            (None, _) => None,
        };
        let label = number.map(|number| Label { number, span: jump.span() });
        label.map_or_else(|| refuse(jump, "there is no loop here for this to leave"), Ok)
    }

    pub(super) fn closure(&mut self, closure: &syn::ExprClosure) -> syn::Result<Expr> {
        let output = match &closure.output {
            ReturnType::Type(_, ty) => {
                self.recover(types::check_type(ty), ());
                Some(*ty.clone())
            }
            ReturnType::Default => None,
        };
        let outer_targets = std::mem::take(&mut self.scope.targets);
        self.closures.push((self.variables.len(), Vec::new()));
        let (params, body) = self.scoped(|this| {
            let params =
                closure.inputs.iter().map(|param| this.pattern(param, Context::Irrefutable));
            let params: Vec<_> = params.collect::<syn::Result<_>>()?;
            params.iter().for_each(|param| this.suggest(param, Default::default()));
            Ok((params, this.expr(&closure.body)?))
        })?;
        self.scope.targets = outer_targets;
        let (_, captures) = self.closures.pop().expect("it was pushed above");
        let (moves, span) = (closure.capture.is_some(), closure.or1_token.span);
        Ok(Expr::Closure(Box::new(Closure { params, output, body, captures, moves, span })))
    }
}
