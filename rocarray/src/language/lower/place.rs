//! Places: fields, elements, references and Rust's coercions between them.

use std::rc::Rc;

use super::value::{Place, Range, Value};
use super::{Flow, Lowering, refuse};
use crate::base::element::{Scalar, Type};
use crate::ir::{BinOp, Op, Temp};
use crate::language::reason;
use crate::language::tree::Expr;

/// An element or a subslice, which exists if `inside` holds.
pub(super) struct Selection {
    pub inside: Temp,
    pub place: Place,
}

impl Lowering {
    /// The place of an expression whose value the CPU may copy.
    pub(super) fn place(&mut self, expr: &'static Expr) -> Flow<Place> {
        let place = self.locate(expr)?;
        self.footprint.evaluate(&self.place_type(&place));
        Ok(place)
    }

    /// The place of an expression that is only borrowed, or looked into.
    pub(super) fn locate(&mut self, expr: &'static Expr) -> Flow<Place> {
        match expr {
            Expr::Local(local) => match self.frame.locals.get(local) {
                Some(place) => Ok(place.clone()),
                None => refuse("a variable is used before it has a value"),
            },
            Expr::Deref(reference) => {
                let reference = self.locate(reference)?;
                self.dereference(&reference)
            }
            Expr::Field(base, name) => {
                let base = self.peeled(base)?;
                let index = self.field_index(&self.place_type(&base), name)?;
                self.field(&base, index)
            }
            Expr::Index(base, index, site, overload, mutable) => {
                let (base, used_index_mut) = (self.peeled(base)?, self.used_index_mut);
                let index = self.expr(index)?;
                self.at(site);
                if let Some(function) = self.overload(*overload) {
                    let base = if *mutable { self.mutable(base)? } else { base };
                    let element = self.run(function, vec![self.borrow(base), index])?;
                    self.used_index_mut = *mutable;
                    return self.dereference(&Place::Value(element));
                }
                self.used_index_mut = used_index_mut;
                Ok(self.index(&base, &index, true)?.place)
            }
            _ => {
                let value = self.expr(expr)?;
                self.used_index_mut = false;
                Ok(Place::Value(value))
            }
        }
    }

    /// The place that an expression leads to through any references.
    pub(super) fn peeled(&mut self, expr: &'static Expr) -> Flow<Place> {
        let place = self.locate(expr)?;
        self.peel(place)
    }

    pub(super) fn peel(&mut self, mut place: Place) -> Flow<Place> {
        while self.is_reference(&place) {
            place = self.dereference(&place)?;
        }
        Ok(place)
    }

    /// The value behind any references. A slice stays one.
    pub(super) fn follow(&mut self, value: Value) -> Flow {
        let place = self.peel(Place::Value(value))?;
        Ok(self.read(&place))
    }

    fn is_reference(&self, place: &Place) -> bool {
        !matches!(place, Place::Elements(_))
            && matches!(self.place_type(place), Type::Pointer(_) | Type::Slice(_))
    }

    pub(super) fn place_type(&self, place: &Place) -> Type {
        match place {
            Place::Value(value) | Place::Elements(value) => self.type_of(value),
            Place::Memory(address) => self.program.target(*address).clone(),
        }
    }

    pub(super) fn read(&mut self, place: &Place) -> Value {
        match place {
            Place::Value(value) | Place::Elements(value) => value.clone(),
            Place::Memory(address) => self.load(*address).into(),
        }
    }

    pub(super) fn write(&mut self, place: &Place, value: Value) -> Flow<()> {
        let Place::Memory(address) = *place else {
            // Data without an address is a temporary, which nothing reads again.
            return self.whole(&value).map(drop);
        };
        let value = self.coerce(Place::Value(value), &self.place_type(place))?;
        self.store(address, &value)
    }

    pub(super) fn borrow(&self, place: Place) -> Value {
        match place {
            Place::Value(value) => Value::Reference(Rc::new(value)),
            Place::Memory(address) => address.into(),
            Place::Elements(slice) => slice,
        }
    }

    /// The place itself if it has an address, else a copy that can change, as a temporary can.
    pub(super) fn mutable(&mut self, place: Place) -> Flow<Place> {
        match &place {
            Place::Value(Value::Iterator(items)) => {
                Ok(Place::Value(Value::Iterator(self.started(items)?)))
            }
            Place::Value(value) if value.is_data() => {
                let variable = self.variable(&self.type_of(value));
                self.store(variable, value)?;
                Ok(Place::Memory(variable))
            }
            _ => Ok(place),
        }
    }

    pub(super) fn dereference(&mut self, place: &Place) -> Flow<Place> {
        Ok(match self.read(place) {
            Value::Reference(target) => Place::Value(Value::clone(&target)),
            slice if matches!(self.type_of(&slice), Type::Slice(_)) => Place::Elements(slice),
            pointer if matches!(self.type_of(&pointer), Type::Pointer(_)) => {
                Place::Memory(self.whole(&pointer)?)
            }
            _ => return refuse("device code has no `Deref` for its own types; name the field"),
        })
    }

    pub(super) fn field_index(&self, ty: &Type, name: &str) -> Flow<usize> {
        let index = match ty {
            Type::Struct(record) => record.fields.iter().position(|field| field.name == name),
            Type::Complex(_) => ["re", "im"].iter().position(|part| *part == name),
            Type::Range(_, bounds) => Some(usize::from(name == "end" && bounds.start)),
            Type::Tuple(parts) => name.parse().ok().filter(|index| *index < parts.len()),
            _ => None,
        };
        index.map_or_else(
            || refuse(format!("the field `{name}` is not available in device code")),
            Ok,
        )
    }

    pub(super) fn field(&mut self, base: &Place, index: usize) -> Flow<Place> {
        match base {
            Place::Value(value) => self.part(value, index).map(Place::Value),
            Place::Memory(address) => {
                let ty = self.program.target(*address).part(index).pointer();
                Ok(Place::Memory(self.define(ty, Op::PartAddress(*address, index))))
            }
            Place::Elements(_) => refuse("a slice has no fields"),
        }
    }

    /// The length of an array or slice.
    pub(super) fn len(&mut self, base: &Place) -> Flow<Temp> {
        match (base, self.place_type(base)) {
            (Place::Elements(slice), _) => self.leaf_part(slice, 1),
            (_, Type::Array(_, len)) => Ok(self.usize(len)),
            _ => {
                refuse("device code indexes and iterates over arrays and slices, and indexes views")
            }
        }
    }

    /// The address of an array's or slice's first element.
    pub(super) fn first(&mut self, base: &Place) -> Flow<Temp> {
        let array = match base {
            Place::Elements(slice) => return self.leaf_part(slice, 0),
            Place::Value(value) => self.spill(value)?,
            Place::Memory(address) => *address,
        };
        let ty = self.program.target(array).part(0).pointer();
        Ok(self.define(ty, Op::PartAddress(array, 0)))
    }

    pub(super) fn as_slice(&mut self, base: &Place) -> Flow {
        let (len, first) = (self.len(base)?, self.first(base)?);
        Ok(self.slice(first, len))
    }

    /// Selects from an array, slice or view. If `checked`, a work-item that misses it fails.
    pub(super) fn index(&mut self, base: &Place, index: &Value, checked: bool) -> Flow<Selection> {
        if let Type::View(..) = self.place_type(base) {
            return self.view_element(base, index);
        }
        let len = self.len(base)?;
        if let Type::Range(..) = self.type_of(index) {
            let mut range = self.bounds(index)?;
            if let Range { start: Some(start), end: Some(end), inclusive: true } = range {
                // An exhausted range selects nothing, after its end.
                let exhausted = self.leaf_part(index, 2)?;
                if self.program.constant(exhausted) != Some(0) {
                    let after = self.with(BinOp::Add, end, 1);
                    range.start = Some(self.select(exhausted, after, start));
                }
            }
            return self.subslice(base, len, range, checked);
        }
        let index = self.whole(index)?;
        let inside = self.binary(BinOp::Lt, index, len);
        if checked {
            self.check_bounds(inside, &[len, index], |o| reason::index(o[0], o[1]));
        }
        let place = match (base, self.program.constant(index), self.program.constant(inside)) {
            (Place::Value(_) | Place::Memory(_), Some(index), Some(1)) => {
                self.field(base, index as usize)?
            }
            _ => {
                let first = self.first(base)?;
                Place::Memory(self.offset(first, index))
            }
        };
        Ok(Selection { inside, place })
    }

    pub(super) fn subslice(
        &mut self,
        base: &Place,
        len: Temp,
        range: Range,
        checked: bool,
    ) -> Flow<Selection> {
        let Range { start, end, inclusive } = range;
        let (start, last) = (start.unwrap_or(self.usize(0)), end.unwrap_or(len));
        let fits = self.binary(if inclusive { BinOp::Lt } else { BinOp::Le }, last, len);
        let end = self.with(BinOp::Add, last, inclusive.into());
        let ordered = self.binary(BinOp::Le, start, end);
        let inside = self.binary(BinOp::BitAnd, fits, ordered);
        if checked {
            self.check_bounds(inside, &[len, start, last], move |o| {
                reason::range(o[0], o[1], o[2], inclusive)
            });
        }
        let first = self.first(base)?;
        let (first, len) = (self.offset(first, start), self.binary(BinOp::Sub, end, start));
        Ok(Selection { inside, place: Place::Elements(self.slice(first, len)) })
    }

    fn view_element(&mut self, view: &Place, index: &Value) -> Flow<Selection> {
        let view = self.read(view);
        let (shape, strides) = (self.part(&view, 1)?, self.part(&view, 2)?);
        let mut offset = self.zero(&Type::Scalar(Scalar::I64));
        for axis in 0..self.type_of(&shape).parts().len() {
            let (index, len) = (self.leaf_part(index, axis)?, self.leaf_part(&shape, axis)?);
            let inside = self.binary(BinOp::Lt, index, len);
            self.check_bounds(inside, &[len, index], move |o| reason::axis_index(axis, o[0], o[1]));
            let (index, stride) = (self.cast(index, Scalar::I64), self.leaf_part(&strides, axis)?);
            let step = self.binary(BinOp::Mul, index, stride);
            offset = if axis == 0 { step } else { self.binary(BinOp::Add, offset, step) };
        }
        let first = self.leaf_part(&view, 0)?;
        Ok(Selection { inside: self.truth(true), place: Place::Memory(self.offset(first, offset)) })
    }

    /// The value of type `target` that rustc makes of a place: by reading, borrowing or following
    /// it, or by turning an array into a slice.
    pub(super) fn coerce(&mut self, place: Place, target: &Type) -> Flow {
        let ty = self.place_type(&place);
        let elements = matches!(place, Place::Elements(_));
        match target {
            _ if ty == *target => Ok(self.read(&place)),
            // An iterator stands for whatever type it was made of.
            _ if matches!(place, Place::Value(Value::Iterator(_))) => Ok(match target {
                Type::Pointer(_) => self.borrow(place),
                _ => self.read(&place),
            }),
            Type::Pointer(inner) if **inner == ty && elements => {
                Ok(Value::Reference(Rc::new(self.read(&place))))
            }
            Type::Pointer(inner) if **inner == ty => Ok(self.borrow(place)),
            _ if self.is_reference(&place) => {
                let place = self.dereference(&place)?;
                self.coerce(place, target)
            }
            Type::Slice(_) => self.as_slice(&place),
            Type::Pointer(inner) => {
                let inner = self.coerce(place, inner)?;
                Ok(Value::Reference(Rc::new(inner)))
            }
            _ if ty.parts().len() == target.parts().len() && !target.parts().is_empty() => {
                let value = self.read(&place);
                let parts = self.parts(&value)?.into_iter().zip(target.parts());
                let parts = parts.map(|(part, ty)| self.coerce(Place::Value(part), &ty));
                Ok(Value::Parts(target.clone(), parts.collect::<Flow<_>>()?))
            }
            _ => refuse(
                "device code cannot make this conversion; put `#[roc_device]` on its `impl` if that is your own, or write it out",
            ),
        }
    }
}
