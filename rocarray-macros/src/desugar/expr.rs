//! Operators, places and literals.

use syn::spanned::Spanned;
use syn::{BinOp, Lit, UnOp};

use super::{Desugarer, NO_TEXT, refuse, types};
use crate::ast::{Arm, Expr, Pattern, Shape, Statement};
use crate::site::Site;

/// Whether this is a literal as far as a cast's type hint reaches.
fn is_literal(expr: &syn::Expr) -> bool {
    match expr {
        syn::Expr::Lit(literal) => {
            matches!(literal.lit, Lit::Int(_) | Lit::Float(_) | Lit::Bool(_) | Lit::Byte(_))
        }
        syn::Expr::Paren(inner) => is_literal(&inner.expr),
        syn::Expr::Unary(inner) => !matches!(inner.op, UnOp::Deref(_)) && is_literal(&inner.expr),
        syn::Expr::Block(inner) if inner.label.is_none() => {
            matches!(&inner.block.stmts[..], [syn::Stmt::Expr(tail, None)] if is_literal(tail))
        }
        _ => false,
    }
}

/// The expression inside any parentheses.
pub fn bare(expr: &syn::Expr) -> &syn::Expr {
    match expr {
        syn::Expr::Paren(inner) => bare(&inner.expr),
        _ => expr,
    }
}

pub fn assigns(op: BinOp) -> bool {
    use BinOp::*;
    matches!(op, AddAssign(_) | SubAssign(_) | MulAssign(_) | DivAssign(_) | RemAssign(_))
        || matches!(op, BitAndAssign(_) | BitOrAssign(_) | BitXorAssign(_))
        || matches!(op, ShlAssign(_) | ShrAssign(_))
}

impl Desugarer<'_> {
    pub(super) fn exprs<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e syn::Expr>,
    ) -> syn::Result<Vec<Expr>> {
        exprs.into_iter().map(|expr| self.expr(expr)).collect()
    }

    pub(super) fn node(&mut self, expr: &syn::Expr) -> syn::Result<Box<Expr>> {
        self.expr(expr).map(Box::new)
    }

    pub(super) fn optional(&mut self, expr: Option<&syn::Expr>) -> syn::Result<Option<Box<Expr>>> {
        expr.map(|expr| self.node(expr)).transpose()
    }

    // Each arm is one call, which keeps this frame small: it recurs as deeply as the code nests.
    pub(super) fn expr(&mut self, expr: &syn::Expr) -> syn::Result<Expr> {
        self.size += 1;
        if let Some(parameter) = self.captured(expr)? {
            return Ok(parameter);
        }
        match bare(expr) {
            expr if is_literal(expr) => Ok(Expr::Literal(expr.clone())),
            syn::Expr::Path(path) => Ok(self.path(path)),
            syn::Expr::Binary(binary) => self.binary(binary),
            syn::Expr::Block(block) => self.labelled_block(block),
            syn::Expr::Unsafe(block) => self.block(&block.block, true),
            syn::Expr::If(branch) => self.branch(branch),
            syn::Expr::Match(arms) => self.match_arms(arms),
            syn::Expr::Loop(body) => self.endless_loop(body),
            syn::Expr::While(body) => self.while_loop(body),
            syn::Expr::ForLoop(body) => self.for_loop(body),
            syn::Expr::Closure(closure) if closure.asyncness.is_none() => self.closure(closure),
            syn::Expr::Call(call) => self.call(call),
            syn::Expr::MethodCall(call) => self.method_call(call),
            syn::Expr::Macro(call) => self.macro_call(&call.mac),
            expr => self.simple(expr),
        }
    }

    fn simple(&mut self, expr: &syn::Expr) -> syn::Result<Expr> {
        Ok(match expr {
            syn::Expr::Lit(_) => return refuse(expr, NO_TEXT),
            syn::Expr::Const(_) => Expr::Constant(expr.clone()),
            syn::Expr::Cast(cast) => {
                types::check_type(&cast.ty)?;
                // The cast decides a literal's type, so the two must stay together.
                if is_literal(&cast.expr) && !matches!(*cast.ty, syn::Type::Infer(_)) {
                    return Ok(Expr::Literal(expr.clone()));
                }
                Expr::Cast(self.node(&cast.expr)?, cast.ty.clone())
            }
            syn::Expr::Unary(unary) => match unary.op {
                UnOp::Deref(_) => Expr::Deref(self.node(&unary.expr)?, Site::of(unary)),
                op => Expr::Unary(op, self.node(&unary.expr)?, Site::of(unary)),
            },
            syn::Expr::Assign(assign) => {
                let value = self.expr(&assign.right)?;
                self.assign(&assign.left, value)?
            }
            syn::Expr::Reference(borrow) => {
                let (target, span) = (self.node(&borrow.expr)?, borrow.and_token.span);
                Expr::Borrow(target, borrow.mutability.is_some(), span)
            }
            syn::Expr::Field(field) => {
                Expr::Field(self.node(&field.base)?, field.member.clone(), Site::of(field))
            }
            syn::Expr::Index(index) => {
                Expr::Index(self.node(&index.expr)?, self.node(&index.index)?, Site::of(index))
            }
            syn::Expr::Range(range) => {
                let start = self.optional(range.start.as_deref())?;
                Expr::Range(start, range.limits, self.optional(range.end.as_deref())?)
            }
            syn::Expr::Tuple(tuple) => Expr::Tuple(self.exprs(&tuple.elems)?),
            syn::Expr::Array(array) => {
                Expr::Array(self.exprs(&array.elems)?, array.bracket_token.span.join())
            }
            syn::Expr::Repeat(repeat) => {
                let span = repeat.bracket_token.span.join();
                Expr::Repeat(self.node(&repeat.expr)?, repeat.len.clone(), span)
            }
            syn::Expr::Struct(record) if record.qself.is_none() => {
                let values = self.exprs(record.fields.iter().map(|field| &field.expr))?;
                let fields = record.fields.iter().map(|field| field.member.clone()).zip(values);
                let rest = self.optional(record.rest.as_deref())?;
                Expr::Struct(record.path.clone(), fields.collect(), rest)
            }
            syn::Expr::Try(attempt) => self.or_return(attempt)?,
            syn::Expr::Break(jump) => {
                let value = self.optional(jump.expr.as_deref())?;
                Expr::Break(self.jump_target(expr, jump.label.as_ref(), false)?, value)
            }
            syn::Expr::Continue(jump) => {
                Expr::Break(self.jump_target(expr, jump.label.as_ref(), true)?, None)
            }
            syn::Expr::Return(jump) => Expr::Return(self.optional(jump.expr.as_deref())?),
            syn::Expr::Async(_) | syn::Expr::Await(_) | syn::Expr::Closure(_) => {
                let message = "device code cannot be `async`; launches are asynchronous already";
                return refuse(expr, message);
            }
            syn::Expr::RawAddr(_) => {
                return refuse(expr, "device code has no raw pointers; borrow with `&`");
            }
            _ => return refuse(expr, "this expression is not available in device code"),
        })
    }

    fn binary(&mut self, binary: &syn::ExprBinary) -> syn::Result<Expr> {
        let (left, right) = (self.node(&binary.left)?, self.node(&binary.right)?);
        let node = if assigns(binary.op) { Expr::Compound } else { Expr::Binary };
        Ok(node(binary.op, left, right, Site::of(binary)))
    }

    /// A variable, or else a constant.
    pub(super) fn path(&mut self, path: &syn::ExprPath) -> Expr {
        let name = path.path.get_ident().filter(|_| path.qself.is_none());
        let Some((name, variable)) = name.and_then(|name| Some((name, self.scope.resolve(name)?)))
        else {
            return Expr::Constant(syn::ExprPath { attrs: Vec::new(), ..path.clone() }.into());
        };
        for (_, captures) in self.closures.iter_mut().filter(|(first, _)| variable < *first) {
            if !captures.contains(&variable) {
                captures.push(variable);
            }
        }
        Expr::Local(variable, name.span())
    }

    /// `place = value`. A tuple or an array of places takes the value apart first.
    fn assign(&mut self, place: &syn::Expr, value: Expr) -> syn::Result<Expr> {
        let mut assignments = Vec::new();
        let pattern = match bare(place) {
            syn::Expr::Infer(_) | syn::Expr::Tuple(_) | syn::Expr::Array(_) => {
                self.assignee(place, &mut assignments)?
            }
            _ => return Ok(Expr::Assign(self.assigned(place)?, Box::new(value), Site::of(place))),
        };
        let arm = Arm { pattern, guard: None, body: Expr::block(assignments, None) };
        Ok(Expr::Match(Box::new(value), vec![arm], place.span()))
    }

    fn assigned(&mut self, place: &syn::Expr) -> syn::Result<Box<Expr>> {
        if let syn::Expr::Struct(_) | syn::Expr::Call(_) | syn::Expr::Range(_) = bare(place) {
            let message =
                "device code assigns to places and tuples of them; destructure with `let`";
            return refuse(place, message);
        }
        self.node(place)
    }

    fn assignee(&mut self, place: &syn::Expr, steps: &mut Vec<Statement>) -> syn::Result<Pattern> {
        let (shape, parts) = match bare(place) {
            syn::Expr::Infer(_) => return Ok(Pattern::Any),
            syn::Expr::Tuple(tuple) => (Shape::Tuple, &tuple.elems),
            syn::Expr::Array(array) => (Shape::Slice, &array.elems),
            _ => {
                let site = Site::of(place);
                let (pattern, variable) = self.temporary(&site);
                let value = Box::new(Expr::Local(variable, site.span));
                steps.push(Statement::Expr(Expr::Assign(self.assigned(place)?, value, site)));
                return Ok(pattern);
            }
        };
        let parts = parts.iter().map(|part| self.assignee(part, steps));
        Ok(Pattern::Sequence(shape, parts.collect::<syn::Result<_>>()?, None))
    }

    /// `value?`, for an `Option`.
    fn or_return(&mut self, attempt: &syn::ExprTry) -> syn::Result<Expr> {
        let (value, site) = (self.node(&attempt.expr)?, Site::of(attempt));
        let span = attempt.question_token.span;
        let (payload, variable) = self.temporary(&site);
        let some = Shape::Named(syn::parse_quote_spanned!(span=> ::core::option::Option::Some));
        let none = Expr::Constant(syn::parse_quote_spanned!(span=> ::core::option::Option::None));
        let arms = [
            (Pattern::Sequence(some, vec![payload], None), Expr::Local(variable, span)),
            (Pattern::Any, Expr::Return(Some(Box::new(none)))),
        ];
        let arms = arms.map(|(pattern, body)| Arm { pattern, guard: None, body });
        Ok(Expr::Match(value, arms.into(), span))
    }
}
