//! Branches and loops, all as regions that a `break` leaves.

use super::value::{NOT_DATA, Place, Value, has_pointer};
use super::{Flow, Lowering, Stop, refuse};
use crate::base::element::Type;
use crate::ir::{BOOL, Label, Op, Space, Stmt, Temp};
use crate::language::tree::{self, Arm, Expr, Pattern};

/// The end of a region, where the values of its exits meet.
#[derive(Default)]
pub(super) struct Join {
    /// The type that each exit's value is coerced to; none if the region has no value.
    pub ty: Option<Type>,
    /// Whether the first exit decides that type.
    is_inferred: bool,
    /// A variable for each leaf of the value, and where the pointers stored in it point.
    variables: Vec<(Temp, Option<Space>)>,
}

impl Lowering {
    /// Lowers a region. Its value is that of `build`, or that of a [`Self::leave`].
    pub(super) fn region(
        &mut self,
        ty: Option<Type>,
        build: impl FnOnce(&mut Self, Label) -> Flow,
    ) -> Flow {
        let label = self.label();
        self.joins.push(Join { ty: ty.clone(), ..Join::default() });
        let (block, result) = self.detached(|this| {
            let value = build(this, label)?;
            match &ty {
                None => Ok(Value::unit()),
                Some(_) if this.is_targeted(label) => {
                    this.deliver(label, value).map(|()| Value::unit())
                }
                Some(ty) => this.coerce(Place::Value(value), ty),
            }
        });
        self.end_region(label, block);
        if !self.is_targeted(label) || matches!(result, Err(Stop::Refused(_))) {
            return result;
        }
        let mut variables = std::mem::take(&mut self.joins[label.0].variables).into_iter();
        Ok(ty.map_or_else(Value::unit, |ty| self.collect(&ty, &mut variables)))
    }

    /// Lowers a region without a value, which `build` leaves to skip the rest of it.
    pub(super) fn attempt(&mut self, build: impl FnOnce(&mut Self, Label) -> Flow<()>) -> Flow<()> {
        self.region(None, |this, label| build(this, label).map(|()| Value::unit())).map(drop)
    }

    /// Lowers a region whose type is that of its first exit.
    pub(super) fn joined(&mut self, build: impl FnOnce(&mut Self, Label) -> Flow) -> Flow {
        let label = self.label();
        self.joins.push(Join { is_inferred: true, ..Join::default() });
        let (block, result) =
            self.detached(|this| build(this, label).and_then(|value| this.leave(label, value)));
        self.end_region(label, block);
        match (result, std::mem::take(&mut self.joins[label.0])) {
            (Err(Stop::Diverged), Join { ty: Some(ty), variables, .. }) => {
                Ok(self.collect(&ty, &mut variables.into_iter()))
            }
            (result, _) => result,
        }
    }

    /// Runs `build` where `test` holds.
    pub(super) fn when(
        &mut self,
        test: Temp,
        build: impl FnOnce(&mut Self) -> Flow<()>,
    ) -> Flow<()> {
        self.attempt(|this, skip| this.require(test, skip).and_then(|()| build(this)))
    }

    fn deliver(&mut self, label: Label, value: Value) -> Flow<()> {
        if self.joins[label.0].is_inferred && self.joins[label.0].ty.is_none() {
            self.joins[label.0].ty = Some(self.type_of(&value));
        }
        let Some(ty) = self.joins[label.0].ty.clone() else { return Ok(()) };
        let value = self.coerce(Place::Value(value), &ty)?;
        if value.is_data() { self.scatter(label, &value, &mut 0) } else { refuse(NOT_DATA) }
    }

    /// Stores each leaf in its own variable, so that the prover can follow it.
    fn scatter(&mut self, label: Label, value: &Value, position: &mut usize) -> Flow<()> {
        let ty = self.type_of(value);
        if !is_leaf(&ty) {
            return self
                .parts(value)?
                .iter()
                .try_for_each(|part| self.scatter(label, part, position));
        }
        let leaf = self.whole(value)?;
        if *position == self.joins[label.0].variables.len() {
            let variable = self.variable(&ty);
            self.joins[label.0].variables.push((variable, None));
        }
        let (is_constant, own) = (self.program.constant(leaf).is_some(), self.program.space(leaf));
        let (variable, space) = &mut self.joins[label.0].variables[*position];
        // The payload of a `None` is a null pointer, which says nothing.
        if !is_constant {
            *space =
                Some(if space.is_none_or(|space| space == own) { own } else { Space::Unknown });
        }
        self.builder.write_to(*variable, leaf);
        *position += 1;
        Ok(())
    }

    fn collect(
        &mut self,
        ty: &Type,
        variables: &mut dyn Iterator<Item = (Temp, Option<Space>)>,
    ) -> Value {
        match is_leaf(ty).then(|| variables.next()).flatten() {
            Some((variable, space)) => {
                let leaf = self.load(variable);
                self.program.temps[leaf.0].space = space.unwrap_or(Space::Unknown);
                leaf.into()
            }
            None => Value::Parts(
                ty.clone(),
                ty.parts().iter().map(|ty| self.collect(ty, variables)).collect(),
            ),
        }
    }

    pub(super) fn leave<T>(&mut self, label: Label, value: Value) -> Flow<T> {
        self.deliver(label, value)?;
        self.break_to(label, None);
        Err(Stop::Diverged)
    }

    /// Leaves a region without a value unless `test` holds.
    pub(super) fn require(&mut self, test: Temp, otherwise: Label) -> Flow<()> {
        match self.program.constant(test) {
            Some(0) => return self.leave(otherwise, Value::unit()),
            Some(_) => {}
            None => {
                let when = Some(self.not(test));
                self.break_to(otherwise, when);
            }
        }
        Ok(())
    }

    /// `then`, unless it leaves by the label that it is given; in that case `otherwise`.
    pub(super) fn either(
        &mut self,
        ty: Option<Type>,
        then: impl FnOnce(&mut Self, Label) -> Flow,
        otherwise: impl FnOnce(&mut Self) -> Flow,
    ) -> Flow {
        self.region(ty, |this, done| {
            this.attempt(|this, skip| {
                let value = then(this, skip)?;
                this.leave(done, value)
            })?;
            otherwise(this)
        })
    }

    /// Goes on where `expr` is `wanted`, and leaves by `otherwise` where it is not.
    pub(super) fn condition(
        &mut self,
        expr: &'static Expr,
        wanted: bool,
        otherwise: Label,
    ) -> Flow<()> {
        match (expr, wanted) {
            (Expr::And(a, b), true) | (Expr::Or(a, b), false) => {
                self.condition(a, wanted, otherwise)?;
                self.condition(b, wanted, otherwise)
            }
            (Expr::And(a, b) | Expr::Or(a, b), _) => self.attempt(|this, decided| {
                this.condition(a, !wanted, decided)?;
                this.condition(b, wanted, otherwise)
            }),
            (Expr::Not(inner, ..), _) if !self.is_overloaded(expr) => {
                self.condition(inner, !wanted, otherwise)
            }
            (Expr::Let(pattern, value), _) => {
                let place = self.place(value)?;
                self.pattern(pattern, place, Some(otherwise))
            }
            _ => {
                let test = self.operand(expr)?;
                let test = if wanted { test } else { self.not(test) };
                self.require(test, otherwise)
            }
        }
    }

    /// The value of `&&` or `||`.
    pub(super) fn logic(&mut self, expr: &'static Expr) -> Flow {
        let then = |this: &mut Self, skip| {
            this.condition(expr, true, skip).map(|()| this.truth(true).into())
        };
        self.either(Some(BOOL), then, |this| Ok(this.truth(false).into()))
    }

    pub(super) fn branch(
        &mut self,
        test: &'static Expr,
        then: &'static Expr,
        otherwise: Option<&'static Expr>,
        ty: Option<Type>,
    ) -> Flow {
        let taken =
            |this: &mut Self, skip| this.condition(test, true, skip).and_then(|()| this.expr(then));
        match otherwise {
            Some(otherwise) => self.either(ty, taken, |this| this.expr(otherwise)),
            None => self.region(None, taken),
        }
    }

    pub(super) fn arms(
        &mut self,
        value: &'static Expr,
        arms: &'static [Arm],
        ty: Option<Type>,
    ) -> Flow {
        let place = self.place(value)?;
        let any = |wanted| arms.iter().any(|arm| arm.pattern.has(wanted));
        let place = match self.place_type(&place) {
            ty if (ty.scalar().is_some() || (ty.is_tagged() && !ty.has_payload()))
                && !any(|p| matches!(p, Pattern::Bind { by_ref: true, .. })) =>
            {
                Place::Value(self.read(&place))
            }
            _ => place,
        };
        // Each arm reads memory anew, so another work-item could make them all miss.
        let whole = self.place_type(&place);
        let in_memory = !matches!(place, Place::Value(_)) || has_pointer(&whole);
        let mut target = &whole;
        while let Type::Pointer(inner) = target {
            target = inner;
        }
        let may_race = |ty: &Type| matches!(ty, Type::Pointer(_)) && ty.mentions(&Type::is_tagged);
        let compares =
            target.mentions(&may_race) || arms.iter().any(|arm| self.compares_number(&arm.pattern));
        let can_miss = in_memory && compares;
        // If only tags can change, the last arm needs no test: any bytes serve as its fields.
        let last = arms.iter().rposition(|arm| arm.guard.is_none());
        let certain =
            last.filter(|_| !compares && !has_pointer(target) && target.mentions(&Type::is_tagged));
        self.region(ty.clone(), |this, done| {
            for (position, Arm { pattern, guard, body }) in arms.iter().enumerate() {
                if certain == Some(position) {
                    return this.pattern(pattern, place, None).and_then(|()| this.expr(body));
                }
                this.attempt(|this, skip| {
                    this.guarded(pattern, &place, guard.as_ref(), skip)?;
                    let value = this.expr(body)?;
                    this.leave(done, value)
                })?;
            }
            if can_miss {
                let always = this.truth(true);
                this.fail_if(always, "data race: a value changed while it was being matched");
                return Err(Stop::Diverged);
            }
            // rustc has checked that some arm matches.
            Ok(ty.map_or_else(Value::unit, |ty| this.define(ty, Op::Constant(0)).into()))
        })
    }

    pub(super) fn labelled(
        &mut self,
        number: usize,
        body: &'static Expr,
        ty: Option<Type>,
    ) -> Flow {
        self.region(ty, |this, label| {
            this.frame.labels.insert(number, label);
            this.expr(body)
        })
    }

    /// Collects the body of a loop, which may well never reach its own end.
    pub(super) fn loop_body(
        &mut self,
        build: impl FnOnce(&mut Self) -> Flow<()>,
    ) -> Flow<Vec<Stmt>> {
        match self.detached(build) {
            (_, Err(refusal @ Stop::Refused(_))) => Err(refusal),
            (body, _) => Ok(body),
        }
    }

    pub(super) fn statement(&mut self, statement: &'static tree::Stmt) -> Flow<()> {
        match statement {
            tree::Stmt::Expr(expr) => self.expr(expr).map(drop),
            tree::Stmt::Let { pattern, value: None, .. } => self.declare(pattern),
            tree::Stmt::Let { pattern, value: Some(value), otherwise } => {
                let place = self.place(value)?;
                let place = match place {
                    Place::Value(Value::Closure(_)) => Place::Value(self.copy(&place)?),
                    place => place,
                };
                let Some(otherwise) = otherwise else { return self.pattern(pattern, place, None) };
                let bind = |this: &mut Self, skip| {
                    this.pattern(pattern, place, Some(skip)).map(|()| Value::unit())
                };
                // The block cannot finish, but a `match` in it seems to, when no arm matches.
                let diverge = |this: &mut Self| {
                    this.expr(otherwise)?;
                    let always = this.truth(true);
                    this.fail_if(always, "internal error: entered unreachable code");
                    Err(Stop::Diverged)
                };
                self.either(None, bind, diverge).map(drop)
            }
        }
    }
}

fn is_leaf(ty: &Type) -> bool {
    matches!(ty, Type::Scalar(_) | Type::Pointer(_) | Type::Array(_, 9..))
}
