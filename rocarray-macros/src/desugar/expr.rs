//! Operators, places and literals.

use syn::spanned::Spanned;
use syn::{BinOp, Lit, UnOp};

use super::hint::NUMBER;
use super::{Desugarer, NO_TEXT, refuse, types};
use crate::ast::{Arm, Expr, Indexing, Pattern, Shape, Statement};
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
        let built = match bare(expr) {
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
        };
        Ok(self.recover(built, Expr::Tuple(Vec::new())))
    }

    fn simple(&mut self, expr: &syn::Expr) -> syn::Result<Expr> {
        Ok(match expr {
            syn::Expr::Lit(syn::ExprLit { lit: Lit::ByteStr(_), .. }) => {
                Expr::Constant(expr.clone())
            }
            syn::Expr::Lit(_) => return refuse(expr, NO_TEXT),
            syn::Expr::Const(_) => Expr::Constant(expr.clone()),
            syn::Expr::Cast(cast) => {
                self.recover(types::check_type(&cast.ty), ());
                // The cast decides a literal's type, so the two must stay together.
                if is_literal(&cast.expr) && !matches!(*cast.ty, syn::Type::Infer(_)) {
                    return Ok(Expr::Literal(expr.clone()));
                }
                Expr::Cast(self.node(&cast.expr)?, cast.ty.clone())
            }
            syn::Expr::Unary(unary) => match unary.op {
                UnOp::Deref(_) => Expr::Deref(self.node(&unary.expr)?, Site::of(unary)),
                op => {
                    let operand = self.node(&unary.expr)?;
                    let hint = self.combined(&[&operand]);
                    Expr::Unary(op, operand, Site::of(unary), hint)
                }
            },
            syn::Expr::Assign(assign) => {
                let value = self.expr(&assign.right)?;
                self.assign(&assign.left, value)?
            }
            syn::Expr::Reference(borrow) => {
                let (mut target, span) = (self.node(&borrow.expr)?, borrow.and_token.span);
                if borrow.mutability.is_some() {
                    target.make_mutable();
                }
                Expr::Borrow(target, borrow.mutability.is_some(), span)
            }
            syn::Expr::Field(field) => {
                Expr::Field(self.node(&field.base)?, field.member.clone(), Site::of(field))
            }
            syn::Expr::Index(index) => {
                let (base, at) = (self.node(&index.expr)?, self.node(&index.index)?);
                let is_plain =
                    matches!(*at, Expr::Range(..) | Expr::Array(..)) || self.hint(&at).is_number();
                let indexing = Indexing {
                    is_open: self.hint(&base).depth == 0 || !is_plain,
                    is_mutable: false,
                };
                Expr::Index(base, at, Site::of(index), indexing)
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
                let borrowing = self.borrowing(&record.path, &values)?;
                let fields = record.fields.iter().map(|field| field.member.clone()).zip(values);
                let rest = self.optional(record.rest.as_deref())?;
                Expr::Struct(record.path.clone(), fields.collect(), rest, borrowing)
            }
            syn::Expr::Try(attempt) => Expr::Try(self.node(&attempt.expr)?, Site::of(attempt)),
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
        let (mut left, right) = (self.node(&binary.left)?, self.node(&binary.right)?);
        let (op, site, hint) = (binary.op, Site::of(binary), self.combined(&[&left, &right]));
        Ok(match op {
            BinOp::And(_) | BinOp::Or(_) => Expr::Binary(op, left, right, site, NUMBER),
            BinOp::Eq(_)
            | BinOp::Ne(_)
            | BinOp::Lt(_)
            | BinOp::Le(_)
            | BinOp::Gt(_)
            | BinOp::Ge(_) => {
                let has_number = self.hint(&left).is_number() || self.hint(&right).is_number();
                Expr::Compare(op, left, right, site, has_number)
            }
            _ if assigns(op) => {
                left.make_mutable();
                Expr::Compound(op, left, right, site, hint)
            }
            _ => Expr::Binary(op, left, right, site, hint),
        })
    }

    /// The type that a literal of a struct builds, if that seems to hold references.
    pub(super) fn borrowing(
        &self,
        path: &syn::Path,
        fields: &[Expr],
    ) -> syn::Result<Option<Box<syn::Type>>> {
        let (mut path, own) =
            (path.clone(), self.surroundings.and_then(|outer| outer.self_type.as_ref()));
        if path.is_ident("Self") {
            let borrows = own.is_some_and(|own| crate::cpu::twin_type(own).is_some());
            return Ok(borrows.then(|| syn::parse_quote!(#path)));
        }
        self.check_spelling(&path)?;
        let is_variant = self.is_variant(&path);
        let last = path.segments.last_mut().expect("a path has a segment");
        let is_elsewhere = self.file.declares_module(&last.ident).is_none() && !is_variant;
        let seems_to = is_elsewhere && fields.iter().any(|field| self.hint(field).borrows);
        let Some(params) =
            self.file.borrows(&last.ident).filter(|_| !is_variant).or(seems_to.then_some(0))
        else {
            return Ok(None);
        };
        if last.arguments.is_none() {
            let blanks = vec![quote::quote!(_); params];
            last.arguments = syn::PathArguments::AngleBracketed(syn::parse_quote!(<#(#blanks),*>));
        }
        Ok(Some(syn::parse_quote!(#path)))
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
        let mut place = self.node(place)?;
        place.make_mutable();
        Ok(place)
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
}
