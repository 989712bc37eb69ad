//! Comparisons, as the standard derives and the user's own `impl`s make them.

use std::cmp::Ordering;

use super::value::{Place, Value};
use super::{Flow, Lowering, refuse};
use crate::base::element::{Described, Kind, StructType, Type};
use crate::base::operation::Operation;
use crate::ir::{BOOL, BinOp, Label, Temp};

/// Whether a comparison holds for equal operands.
fn is_reflexive(op: BinOp) -> bool {
    !matches!(op, BinOp::Lt | BinOp::Gt)
}

impl Lowering {
    /// The result of the user's `impl` of a trait, if the operands have one.
    fn own_comparison(&mut self, kind: Kind, sides: [&Value; 2]) -> Flow<Option<Value>> {
        let function = self.implementation(kind, &[&self.type_of(sides[0])], |_| true);
        function.map(|function| self.run(function, sides.map(Value::clone).into())).transpose()
    }

    pub(super) fn compare(&mut self, op: BinOp, left: Value, right: Value) -> Flow<Temp> {
        let (left, right) = (self.follow(left)?, self.follow(right)?);
        let ty = self.type_of(&left);
        let is_sequence = |ty: &Type| matches!(ty, Type::Slice(_) | Type::Array(..));
        let has_slice = [&ty, &self.type_of(&right)].iter().any(|ty| matches!(ty, Type::Slice(_)));
        if has_slice && is_sequence(&ty) && matches!(op, BinOp::Eq | BinOp::Ne) {
            return self
                .slices_equal([left, right])
                .map(|equal| if op == BinOp::Eq { equal } else { self.not(equal) });
        }
        if has_slice || ty != self.type_of(&right) {
            return refuse(
                "device code compares two values of one type, and does not order slices",
            );
        }
        if ty.scalar().is_some() || ty.is_wide() {
            let (a, b) = (self.whole(&left)?, self.whole(&right)?);
            return Ok(self.binary(op, a, b));
        }
        if op == BinOp::Ne {
            return self.compare(BinOp::Eq, left, right).map(|equal| self.not(equal));
        }
        let kind = if op == BinOp::Eq { Kind::PartialEq } else { Kind::PartialOrd };
        match self.own_comparison(kind, [&left, &right])? {
            Some(equal) if op == BinOp::Eq => self.whole(&equal),
            Some(order) => {
                let (is_ordered, order) = (self.leaf_part(&order, 0)?, self.part(&order, 1)?);
                let holds = self.leaf_part(&order, 0).map(|order| self.with(op, order, 1))?;
                Ok(self.binary(BinOp::BitAnd, is_ordered, holds))
            }
            None => self.compare_structure(op, &left, &right),
        }
    }

    /// Compares as a derive does. `op` is not `!=`.
    pub(super) fn compare_structure(
        &mut self,
        op: BinOp,
        left: &Value,
        right: &Value,
    ) -> Flow<Temp> {
        let ty = self.type_of(left);
        let is_reversed = matches!(&ty, Type::Struct(record) if record.name == StructType::REVERSE);
        let (left, right) = if is_reversed { (right, left) } else { (left, right) };
        let result = self.region(Some(BOOL), |this, done| {
            let fields = |this: &mut Self, indices: std::ops::Range<usize>| {
                indices.into_iter().try_for_each(|index| {
                    let pair = [this.part(left, index)?, this.part(right, index)?];
                    this.decide(op, pair, done)
                })
            };
            if !ty.is_tagged() {
                return fields(this, 0..ty.parts().len())
                    .map(|()| this.truth(is_reflexive(op)).into());
            }
            let tags = match op {
                BinOp::Eq => [this.leaf_part(left, 0)?, this.leaf_part(right, 0)?],
                _ => [this.discriminant(left)?, this.discriminant(right)?],
            };
            if !ty.has_payload() {
                return Ok(this.binary(op, tags[0], tags[1]).into());
            }
            this.decide(op, tags.map(Value::Temp), done)?;
            for (number, _) in ty.variants().iter().enumerate().filter(|(_, own)| !own.is_empty()) {
                this.attempt(|this, other| {
                    let own =
                        this.require_variant(&Place::Value(left.clone()), number, Some(other))?;
                    fields(this, own)
                })?;
            }
            Ok(this.truth(is_reflexive(op)).into())
        })?;
        self.whole(&result)
    }

    /// Leaves by `done` with the result, unless the two are equal.
    fn decide(&mut self, op: BinOp, [a, b]: [Value; 2], done: Label) -> Flow<()> {
        let differ = self.compare(BinOp::Ne, a.clone(), b.clone())?;
        self.when(differ, |this| {
            let result = if op == BinOp::Eq { this.truth(false) } else { this.compare(op, a, b)? };
            this.leave(done, result.into())
        })
    }

    fn slices_equal(&mut self, [left, right]: [Value; 2]) -> Flow<Temp> {
        let (left, right) = (self.peel(Place::Value(left))?, self.peel(Place::Value(right))?);
        let (lens, firsts) =
            ([self.len(&left)?, self.len(&right)?], [self.first(&left)?, self.first(&right)?]);
        let result = self.region(Some(BOOL), |this, done| {
            this.decide(BinOp::Eq, lens.map(Value::Temp), done)?;
            let bounds = [this.usize(0), lens[0]];
            this.count(bounds, None, |this, position| {
                let pair = firsts.map(|first| this.offset(first, position).into());
                this.decide(BinOp::Eq, pair, done)
            })?;
            Ok(this.truth(true).into())
        })?;
        self.whole(&result)
    }

    /// `Ord`'s `max` or `min`. Of equal values, `max` gives the second and `min` the first.
    pub(super) fn extreme(&mut self, is_max: bool, [a, b]: [Value; 2], result: &Type) -> Flow {
        if result.scalar().is_some() {
            return self.numeric(
                if is_max { Operation::Max } else { Operation::Min },
                vec![a, b],
                result,
            );
        }
        let is_less = self.compare(BinOp::Lt, b.clone(), a.clone())?;
        let (then, otherwise) = if is_max { (a, b) } else { (b, a) };
        self.either(
            Some(result.clone()),
            |this, skip| this.require(is_less, skip).map(|()| then),
            |_| Ok(otherwise),
        )
    }

    /// `cmp` if `is_total`, and else `partial_cmp`.
    pub(super) fn order(&mut self, is_total: bool, left: Value, right: Value) -> Flow {
        let (left, right) = (self.follow(left)?, self.follow(right)?);
        let kind = if is_total { Kind::Ord } else { Kind::PartialOrd };
        if let Some(order) = self.own_comparison(kind, [&left, &right])? {
            return Ok(order);
        }
        let at_most = self.compare(BinOp::Le, left.clone(), right.clone())?;
        let at_least = self.compare(BinOp::Ge, left, right)?;
        let number = self.zero(&Ordering::ty().part(0));
        let [less, equal, greater] = [0, 1, 2].map(|tag| self.integer(number, tag));
        let not_greater = self.select(at_least, equal, less);
        let tag = self.select(at_most, not_greater, greater);
        let order = Value::Parts(Ordering::ty(), [tag.into()].into());
        let is_ordered = self.binary(BinOp::BitOr, at_most, at_least);
        Ok(if is_total { order } else { self.option(is_ordered, order) })
    }
}
