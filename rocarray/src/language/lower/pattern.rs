//! Matches places against patterns.

use super::value::{Place, Range, Value, has_pointer};
use super::{Flow, Lowering, refuse, variant};
use crate::base::element::{Constant, Scalar, Type};
use crate::ir::{BinOp, Label, Op, Temp};
use crate::language::tree::{Expr, Literal, Pattern, Slot};

impl Pattern {
    /// Visits this pattern and those inside it.
    fn walk(&'static self, visit: &mut dyn FnMut(&'static Self)) {
        visit(self);
        match self {
            Self::Both(a, b) => [a, b].iter().for_each(|inner| inner.walk(visit)),
            Self::Either(cases) => cases.iter().for_each(|inner| inner.walk(visit)),
            Self::Sequence(before, after) => {
                before
                    .iter()
                    .chain(after.iter().copied().flatten())
                    .for_each(|inner| inner.walk(visit));
            }
            Self::Struct(_, fields, _) => fields.iter().for_each(|(_, inner)| inner.walk(visit)),
            Self::Deref(inner) | Self::Rest(inner) => inner.walk(visit),
            _ => {}
        }
    }

    pub(super) fn has(&'static self, wanted: fn(&Self) -> bool) -> bool {
        let mut found = false;
        self.walk(&mut |inner| found |= wanted(inner));
        found
    }

    /// Each variable, and the slot of its type.
    fn variables(&'static self) -> Vec<(usize, usize)> {
        let mut all = Vec::new();
        self.walk(&mut |inner| {
            if let Self::Bind { local, slot: Some(slot), .. } = inner {
                all.push((*local, *slot));
            }
        });
        all
    }
}

fn holds_long_array(ty: &Type) -> bool {
    match ty {
        Type::Array(element, len) => *len > 4 || holds_long_array(element),
        Type::View(..) => false,
        _ => ty.parts().iter().any(holds_long_array),
    }
}

impl Lowering {
    /// `let pattern;`
    pub(super) fn declare(&mut self, pattern: &'static Pattern) -> Flow<()> {
        for (local, slot) in pattern.variables() {
            let variable = self.variable(&self.slot_type(slot));
            self.frame.locals.insert(local, Place::Memory(variable));
        }
        Ok(())
    }

    /// Binds the pattern's variables, or leaves by `otherwise`. Without that, it always matches.
    pub(super) fn pattern(
        &mut self,
        pattern: &'static Pattern,
        place: Place,
        otherwise: Option<Label>,
    ) -> Flow<()> {
        let place = match pattern {
            Pattern::Any => return Ok(()),
            Pattern::Bind { local, mutable, by_ref, slot }
                if self.constant_in(pattern).is_none() =>
            {
                return self.bind(*local, place, *mutable, *by_ref, *slot);
            }
            Pattern::Both(a, b) => {
                self.pattern(a, place.clone(), otherwise)?;
                return self.pattern(b, place, otherwise);
            }
            Pattern::Either(cases) => return self.alternatives(cases, &place, None, otherwise),
            Pattern::Deref(inner) => {
                let place = self.dereference(&place)?;
                return self.pattern(inner, place, otherwise);
            }
            _ => self.peel(place)?,
        };
        let require =
            |this: &mut Self, test| otherwise.map_or(Ok(()), |label| this.require(test, label));
        match pattern {
            &Pattern::Bind { local, slot: Some(slot), .. } => {
                let constant = self.constant_slot(slot)?;
                self.frame.locals.insert(local, Place::Value(constant));
                self.equals(&place, &Literal::Constant(slot)).and_then(|test| require(self, test))
            }
            Pattern::Equal(literal) => {
                self.equals(&place, literal).and_then(|test| require(self, test))
            }
            Pattern::Range { start, end, inclusive } => {
                let value = self.read(&place);
                let bounds =
                    [(BinOp::Ge, start), (if *inclusive { BinOp::Le } else { BinOp::Lt }, end)];
                bounds
                    .into_iter()
                    .filter_map(|(op, bound)| Some((op, bound.as_ref()?)))
                    .try_for_each(|(op, bound)| {
                        let test = self.against(op, &value, bound)?;
                        require(self, test)
                    })
            }
            Pattern::Struct(name, fields, site) if self.place_type(&place).is_tagged() => {
                self.at(site);
                let ty = self.place_type(&place);
                let (number, names) = variant::find(&ty, name)?;
                let first = self.require_variant(&place, number, otherwise)?.start;
                if self.binds_reference(pattern, &ty) {
                    self.lend_payload(&place);
                }
                fields.iter().try_for_each(|(name, inner)| {
                    let position = names.iter().position(|known| known == name).unwrap_or_default();
                    let field = self.field(&place, first + position)?;
                    self.pattern(inner, field, otherwise)
                })
            }
            Pattern::Struct(_, fields, _) => fields.iter().try_for_each(|(name, inner)| {
                let field =
                    self.field(&place, self.field_index(&self.place_type(&place), name)?)?;
                self.pattern(inner, field, otherwise)
            }),
            Pattern::Sequence(before, after) => {
                self.sequence_pattern(before, *after, &place, otherwise)
            }
            _ => Ok(()),
        }
    }

    /// The constant that a pattern names, if it is one.
    fn constant_in(&self, pattern: &Pattern) -> Option<(&Type, &Constant)> {
        let (Pattern::Bind { slot: Some(slot), .. } | Pattern::Equal(Literal::Constant(slot))) =
            pattern
        else {
            return None;
        };
        let Slot::Constant(ty, value) = &self.frame.slots[*slot] else { return None };
        Some((ty, value))
    }

    /// Whether a pattern borrows from a value that holds no reference itself.
    fn binds_reference(&self, pattern: &'static Pattern, whole: &Type) -> bool {
        let is_reference = |&(_, slot): &(usize, usize)| has_pointer(&self.slot_type(slot));
        !has_pointer(whole) && pattern.variables().iter().any(is_reference)
    }

    /// Whether a pattern compares anything but tags.
    pub(super) fn compares_number(&self, pattern: &'static Pattern) -> bool {
        let mut found = false;
        pattern.walk(&mut |inner| {
            found |= match self.constant_in(inner) {
                Some((_, value)) => {
                    !matches!(value, Constant::Variant(_, fields) if fields.is_empty())
                }
                None => matches!(inner, Pattern::Equal(_) | Pattern::Range { .. }),
            };
        });
        found
    }

    fn equals(&mut self, place: &Place, literal: &Literal) -> Flow<Temp> {
        // A `None` in a pattern does not have the payload's type.
        if let Literal::Constant(slot) = *literal
            && let Slot::Constant(_, Constant::Variant(number, ref fields)) = self.frame.slots[slot]
            && fields.is_empty()
        {
            return self.tag(place).map(|tag| self.is_variant(tag, number));
        }
        let value = self.read(place);
        self.against(BinOp::Eq, &value, literal)
    }

    fn sequence_pattern(
        &mut self,
        before: &'static [Pattern],
        after: Option<&'static [Pattern]>,
        place: &Place,
        otherwise: Option<Label>,
    ) -> Flow<()> {
        let (rest, tail) = match after.unwrap_or_default() {
            [Pattern::Rest(rest), tail @ ..] => (Some(*rest), tail),
            tail => (None, tail),
        };
        let is_slice = matches!(place, Place::Elements(_));
        let len = if is_slice {
            self.len(place)?
        } else {
            self.usize(self.place_type(place).parts().len())
        };
        if let (true, Some(label)) = (is_slice, otherwise) {
            let op = if after.is_some() { BinOp::Ge } else { BinOp::Eq };
            let test = self.with(op, len, (before.len() + tail.len()) as i128);
            self.require(test, label)?;
        }
        for (position, inner) in before.iter().chain(tail).enumerate() {
            let from_end = (position >= before.len()).then(|| before.len() + tail.len() - position);
            let index = match (from_end, self.program.constant(len)) {
                (None, _) => self.usize(position),
                (Some(back), Some(len)) => self.usize((len as usize).wrapping_sub(back)),
                (Some(back), None) => self.with(BinOp::Sub, len, back as i128),
            };
            let part = match self.program.constant(index) {
                Some(index) if !is_slice => self.field(place, index as usize)?,
                _ => self.index(place, &index.into(), false)?.place,
            };
            self.pattern(inner, part, otherwise)?;
        }
        let Some(rest) = rest else { return Ok(()) };
        let part = if let Type::Array(element, len) = self.place_type(place) {
            // The CPU's copy compiles only if this takes the elements by value.
            let (array, middle) = (self.read(place), before.len()..len - tail.len());
            let ty = Type::Array(element, middle.len());
            Place::Value(Value::Parts(
                ty,
                middle.map(|at| self.part(&array, at)).collect::<Flow<_>>()?,
            ))
        } else {
            let (start, end) =
                (self.usize(before.len()), self.with(BinOp::Sub, len, tail.len() as i128));
            self.subslice(
                place,
                len,
                Range { start: Some(start), end: Some(end), inclusive: false },
                false,
            )?
            .place
        };
        self.pattern(rest, part, otherwise)
    }

    /// Matches an arm. As in Rust, its guard runs for each alternative that matches.
    pub(super) fn guarded(
        &mut self,
        pattern: &'static Pattern,
        place: &Place,
        guard: Option<&'static Expr>,
        otherwise: Label,
    ) -> Flow<()> {
        if let Pattern::Either(cases) = pattern {
            return self.alternatives(cases, place, guard, Some(otherwise));
        }
        self.pattern(pattern, place.clone(), Some(otherwise))?;
        guard.map_or(Ok(()), |guard| self.condition(guard, true, otherwise))
    }

    fn alternatives(
        &mut self,
        cases: &'static [Pattern],
        place: &Place,
        guard: Option<&'static Expr>,
        otherwise: Option<Label>,
    ) -> Flow<()> {
        let variables = cases.first().map(Pattern::variables).unwrap_or_default();
        let mut joint = |(local, slot)| (local, self.variable(&self.slot_type(slot)));
        let variables: Vec<_> = variables.into_iter().map(&mut joint).collect();
        self.attempt(|this, matched| {
            for (position, case) in cases.iter().enumerate() {
                this.attempt(|this, skip| {
                    if otherwise.is_none() && position + 1 == cases.len() {
                        this.pattern(case, place.clone(), None)?;
                    } else {
                        this.guarded(case, place, guard, skip)?;
                    }
                    for (local, variable) in &variables {
                        let value = this.read(&this.frame.locals[local].clone());
                        this.store(*variable, &value)?;
                    }
                    this.leave(matched, Value::unit())
                })?;
            }
            otherwise.map_or(Ok(()), |label| this.leave(label, Value::unit()))
        })?;
        self.frame
            .locals
            .extend(variables.iter().map(|&(local, variable)| (local, Place::Memory(variable))));
        Ok(())
    }

    fn bind(
        &mut self,
        local: usize,
        place: Place,
        mutable: bool,
        by_ref: bool,
        ty: Option<usize>,
    ) -> Flow<()> {
        let value = match ty.map(|slot| self.slot_type(slot)) {
            Some(ty) if by_ref => {
                let place = self.mutable(place)?;
                self.coerce(place, &ty)?
            }
            Some(ty) => self.coerce(place, &ty)?,
            None => self.read(&place),
        };
        // An array gets its address here and not at each use, which could be in a loop.
        let indexable =
            !matches!(value, Value::Table(..)) && holds_long_array(&self.type_of(&value));
        let place = if mutable || indexable {
            self.mutable(Place::Value(value))?
        } else {
            Place::Value(value)
        };
        self.frame.locals.insert(local, place);
        Ok(())
    }

    fn against(&mut self, op: BinOp, value: &Value, literal: &Literal) -> Flow<Temp> {
        let ty = self.type_of(value);
        let other = match (literal, ty.scalar()) {
            (Literal::Constant(slot), _) => self.constant_slot(*slot)?,
            (Literal::Float(bits, _), Some(Scalar::F32)) => {
                self.define(ty, Op::Constant((*bits).into())).into()
            }
            (Literal::Float(_, bits), Some(Scalar::F64)) => {
                self.define(ty, Op::Constant(*bits)).into()
            }
            (Literal::Integer(integer), scalar)
                if ty.is_wide() || scalar.is_some_and(|scalar| !scalar.is_float()) =>
            {
                let like = self.whole(value)?;
                self.integer(like, *integer).into()
            }
            _ => {
                return refuse(
                    "this literal pattern is not available in device code; compare with `==`",
                );
            }
        };
        self.compare(op, value.clone(), other)
    }
}
