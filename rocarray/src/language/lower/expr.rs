//! Expressions, by kind.

use std::rc::Rc;
use std::sync::Arc;

use super::value::{Place, Value, has_pointer};
use super::{Flow, Lowering, refuse, variant};
use crate::base::element::{Bounds, Constant, Described, Type};
use crate::ir::Temp;
use crate::language::tree::{Expr, Slot};

/// A longer `[x; N]` is filled by a loop.
const MAX_LISTED: usize = 64;

impl Lowering {
    pub(super) fn expr(&mut self, expr: &'static Expr) -> Flow {
        let value = self.within_limits(|this| this.evaluate(expr))?;
        self.footprint.evaluate(&self.type_of(&value));
        Ok(value)
    }

    fn evaluate(&mut self, expr: &'static Expr) -> Flow {
        let typed = |this: &Self, slot: &Option<usize>| slot.map(|slot| this.slot_type(slot));
        match expr {
            Expr::Constant(slot) => self.constant_slot(*slot),
            Expr::Local(_) | Expr::Deref(_) | Expr::Field(..) | Expr::Index(..) => {
                self.locate(expr).and_then(|place| self.copy(&place))
            }
            Expr::Borrow(target, mutable) => self.reference(target, *mutable),
            Expr::Negate(operand, site, overload) => self.unary(true, operand, site, *overload),
            Expr::Not(operand, site, overload) => self.unary(false, operand, site, *overload),
            Expr::Binary(op, left, right, site, overload) => {
                self.binary_expr(*op, [left, right], site, *overload)
            }
            Expr::And(..) | Expr::Or(..) | Expr::Let(..) => self.logic(expr),
            Expr::Assign(place, value) => {
                let (value, place) = (self.expr(value)?, self.place(place)?);
                self.write(&place, value).map(|()| Value::unit())
            }
            Expr::Compound { op, place, value, order, site, overload } => {
                self.compound(*op, [place, value], *order, site, *overload)
            }
            Expr::Cast(operand, slot) => self.cast_expr(operand, &self.slot_type(*slot)),
            Expr::Range { start, end, inclusive } => self.range(*start, *end, *inclusive),
            Expr::Tuple(parts) => self.exprs(parts).map(|parts| self.tuple(parts)),
            Expr::Array(parts, slot) => {
                self.exprs(parts).and_then(|parts| self.array(self.slot_type(*slot), parts))
            }
            Expr::Repeat(value, slot) => {
                self.expr(value).and_then(|value| self.repeat(self.slot_type(*slot), value))
            }
            Expr::Struct { ty, name, fields, rest } => {
                self.record(self.slot_type(*ty), name, fields, *rest)
            }
            Expr::Block(statements, tail) => {
                statements.iter().try_for_each(|statement| self.statement(statement))?;
                tail.map_or(Ok(Value::unit()), |tail| self.expr(tail))
            }
            Expr::Labelled(number, body, ty) => self.labelled(*number, body, typed(self, ty)),
            Expr::If(test, then, otherwise, ty) => {
                self.branch(test, then, *otherwise, typed(self, ty))
            }
            Expr::Match(value, arms, ty) => self.arms(value, arms, typed(self, ty)),
            Expr::Loop(body) => self.forever(|this| this.expr(body).map(drop)),
            Expr::For(pattern, source, body, unroll) => {
                self.for_loop(pattern, source, body, *unroll)
            }
            Expr::Break(number, value) => {
                let value = value.map_or(Ok(Value::unit()), |value| self.expr(value))?;
                self.leave(self.frame.labels[number], value)
            }
            Expr::Closure(code) => self.closure(code),
            Expr::Apply(closure, args) => {
                let closure = self.peeled(closure).map(|place| self.read(&place))?;
                self.exprs(args).and_then(|args| self.apply(closure, args))
            }
            Expr::Call(slot, args, site) => self.call_expr(*slot, args, site),
            Expr::Method { receiver, args, slot, site } => self.method(receiver, args, *slot, site),
            Expr::Try(value, site) => self.or_return(value, site),
            Expr::Iterate(source) => {
                self.expr(source).and_then(|source| match self.type_of(&source) {
                    Type::Range(..) | Type::Struct(_) | Type::Enum(_) => Ok(source),
                    _ => self.iterate(source).map(Value::Iterator),
                })
            }
            Expr::Text(text) => Ok(Value::Text(text)),
            Expr::Panic(message) => self.panic(message),
            Expr::Print(message) => self.print(message),
        }
    }

    pub(super) fn exprs(&mut self, exprs: &'static [Expr]) -> Flow<Vec<Value>> {
        exprs.iter().map(|expr| self.expr(expr)).collect()
    }

    /// The value of an operator's operand, which may be behind references.
    pub(super) fn operand(&mut self, expr: &'static Expr) -> Flow<Temp> {
        let place = self.peeled(expr)?;
        self.footprint.evaluate(&self.place_type(&place));
        let value = self.read(&place);
        self.whole(&value)
    }

    pub(super) fn constant_slot(&mut self, slot: usize) -> Flow {
        match &Rc::clone(&self.frame.slots)[slot] {
            Slot::Constant(ty, constant) => self.constant(ty, constant),
            _ => refuse("this is not a constant"),
        }
    }

    fn reference(&mut self, target: &'static Expr, mutable: bool) -> Flow {
        let place = self.locate(target)?;
        let place = if mutable { self.mutable(place)? } else { place };
        Ok(self.borrow(place))
    }

    fn cast_expr(&mut self, operand: &'static Expr, ty: &Type) -> Flow {
        let value = self.expr(operand)?;
        if ty.scalar().is_none() && !ty.is_wide() {
            return self.coerce(Place::Value(value), ty);
        }
        let is_tagged = self.type_of(&value).is_tagged();
        let number = if is_tagged { self.discriminant(&value)? } else { self.whole(&value)? };
        Ok(self.cast_to(number, ty).into())
    }

    fn range(
        &mut self,
        start: Option<&'static Expr>,
        end: Option<&'static Expr>,
        inclusive: bool,
    ) -> Flow {
        let bounds = Bounds { start: start.is_some(), end: end.is_some(), inclusive };
        let mut parts =
            start.into_iter().chain(end).map(|bound| self.expr(bound)).collect::<Flow<Vec<_>>>()?;
        let item = parts.first().map_or_else(usize::ty, |bound| self.type_of(bound));
        parts.extend((bounds.start && inclusive).then(|| self.truth(false).into()));
        Ok(Value::Parts(Type::Range(Arc::new(item), bounds), parts.into()))
    }

    /// `array::from_fn`.
    pub(super) fn array_from_fn(&mut self, ty: Type, function: &Value) -> Flow {
        let Type::Array(_, len) = ty else { return refuse("this is not an array") };
        if len <= MAX_LISTED {
            let parts = (0..len).map(|index| {
                let index = self.usize(index);
                self.apply(function.clone(), vec![index.into()])
            });
            return parts.collect::<Flow<_>>().and_then(|parts| self.array(ty, parts));
        }
        let array = Place::Memory(self.variable(&ty));
        let (bounds, first) = ([self.usize(0), self.usize(len)], self.first(&array)?);
        self.count(bounds, None, |this, index| {
            let (value, element) =
                (this.apply(function.clone(), vec![index.into()])?, this.offset(first, index));
            this.write(&Place::Memory(element), value)
        })?;
        Ok(self.read(&array))
    }

    /// An array of constants becomes a table, which needs no private memory.
    pub(super) fn array(&mut self, ty: Type, parts: Vec<Value>) -> Flow {
        let element = ty.part(0);
        let parts = parts.into_iter().map(|part| self.coerce(Place::Value(part), &element));
        let parts = parts.collect::<Flow<Rc<[_]>>>()?;
        let table: Option<_> = parts.iter().map(|part| self.as_constant(part)).collect();
        Ok(match table {
            Some(table) if parts.len() > 1 => Value::Table(ty, Arc::new(Constant::Parts(table))),
            _ => Value::Parts(ty, parts),
        })
    }

    fn as_constant(&self, value: &Value) -> Option<Constant> {
        match value {
            Value::Temp(temp) => self
                .program
                .ty(*temp)
                .scalar()
                .and(self.program.constant(*temp))
                .map(Constant::Bits),
            Value::Table(_, table) => Some(Constant::clone(table)),
            Value::Parts(Type::Tuple(_) | Type::Struct(_) | Type::Complex(_), parts) => parts
                .iter()
                .map(|part| self.as_constant(part))
                .collect::<Option<_>>()
                .map(Constant::Parts),
            Value::Parts(ty, parts) if ty.is_tagged() && !has_pointer(ty) => {
                let Constant::Bits(number) = self.as_constant(&parts[0])? else { return None };
                let fields = parts[ty.variants().swap_remove(number as usize)].iter();
                let fields = fields.map(|field| self.as_constant(field)).collect::<Option<_>>()?;
                Some(Constant::Variant(number as usize, fields))
            }
            _ => None,
        }
    }

    fn repeat(&mut self, ty: Type, value: Value) -> Flow {
        let value = self.coerce(Place::Value(value), &ty.part(0))?;
        let value = self.whole(&value)?;
        match ty {
            _ if self.program.constant(value) == Some(0) => Ok(self.zero(&ty).into()),
            Type::Array(_, len @ ..=MAX_LISTED) => {
                Ok(Value::Parts(ty, vec![value.into(); len].into()))
            }
            _ => {
                let array = Place::Memory(self.variable(&ty));
                self.fill(&array, value.into())?;
                Ok(self.read(&array))
            }
        }
    }

    fn record(
        &mut self,
        ty: Type,
        name: &str,
        fields: &'static [(&'static str, Expr)],
        rest: Option<&'static Expr>,
    ) -> Flow {
        if ty.is_tagged() {
            let (number, names) = variant::find(&ty, name)?;
            let given = fields.iter().map(|(name, value)| Ok((name, self.expr(value)?)));
            let mut given = given.collect::<Flow<Vec<_>>>()?;
            given.sort_by_key(|(name, _)| names.iter().position(|known| known == *name));
            return self.variant(&ty, number, given.into_iter().map(|field| field.1).collect());
        }
        let types = ty.parts();
        let mut given = vec![None; types.len()];
        for (name, value) in fields {
            let (index, value) = (self.field_index(&ty, name)?, self.expr(value)?);
            given[index] = Some(self.coerce(Place::Value(value), &types[index])?);
        }
        let rest = rest.map_or(Ok(Value::unit()), |rest| self.expr(rest))?;
        let parts = given
            .into_iter()
            .enumerate()
            .map(|(index, part)| part.map_or_else(|| self.part(&rest, index), Ok));
        Ok(Value::Parts(ty, parts.collect::<Flow<_>>()?))
    }
}
