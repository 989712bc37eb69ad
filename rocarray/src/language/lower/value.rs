//! Values while they are lowered: kept apart as scalars for as long as they can be.

use std::rc::Rc;
use std::sync::Arc;

use super::iterate::Iter;
use super::{Flow, Frame, Lowering, refuse};
use crate::base::element::{Bounds, Constant, Described, Type};
use crate::ir::{Op, Temp, layout};
use crate::language::tree::{self, Body, Slot};

/// A larger constant is copied from its table.
const MAX_LISTED_BYTES: usize = 256;

#[derive(Clone)]
pub(super) enum Value {
    Temp(Temp),
    /// One value for each of [`Type::parts`].
    Parts(Type, Rc<[Value]>),
    /// A constant array without references.
    Table(Type, Arc<Constant>),
    /// A reference to something that never changes.
    Reference(Rc<Value>),
    Closure(Rc<Closure>),
    /// The argument of a kernel's function parameter, with the values that it has captured.
    Function(&'static Body, Rc<[Slot]>, Vec<Value>),
    Iterator(Iter),
    Text(&'static str),
}

#[derive(Clone)]
pub(super) struct Closure {
    pub code: &'static tree::Closure,
    /// The variables that it captures.
    pub frame: Frame,
}

/// The ends of a range of numbers.
#[derive(Clone, Copy)]
pub(super) struct Range {
    pub start: Option<Temp>,
    pub end: Option<Temp>,
    pub inclusive: bool,
}

#[derive(Clone)]
pub(super) enum Place {
    Value(Value),
    Memory(Temp),
    /// The elements of this slice.
    Elements(Value),
}

impl Value {
    pub fn unit() -> Self {
        Self::Parts(<()>::ty(), Rc::new([]))
    }

    /// Whether a device can hold this, as it cannot a closure or an iterator.
    pub fn is_data(&self) -> bool {
        match self {
            Self::Temp(_) | Self::Table(..) => true,
            Self::Parts(_, parts) => parts.iter().all(Self::is_data),
            Self::Reference(target) => target.is_data(),
            _ => false,
        }
    }
}

impl From<Temp> for Value {
    fn from(temp: Temp) -> Self {
        Self::Temp(temp)
    }
}

pub(super) const NOT_DATA: &str = "a closure or an iterator cannot be stored, reassigned, or chosen by \
    `if` or `match`; choose what it is made from instead";

pub(super) fn has_pointer(ty: &Type) -> bool {
    ty.mentions(&|ty| matches!(ty, Type::Pointer(_)))
}

impl Lowering {
    /// `()` for the values that exist only while lowering.
    pub(super) fn type_of(&self, value: &Value) -> Type {
        match value {
            Value::Temp(temp) => self.program.ty(*temp).clone(),
            Value::Parts(ty, _) | Value::Table(ty, _) => ty.clone(),
            Value::Reference(target) => self.type_of(target).pointer(),
            _ => <()>::ty(),
        }
    }

    pub(super) fn constant(&mut self, ty: &Type, constant: &Constant) -> Flow {
        let parts = match constant {
            Constant::Bits(bits) => return Ok(self.define(ty.clone(), Op::Constant(*bits)).into()),
            Constant::Parts(parts) => parts,
            Constant::Variant(number, fields) => {
                let types = ty.parts().split_off(ty.variants()[*number].start);
                let fields = types.iter().zip(fields).map(|(ty, field)| self.constant(ty, field));
                return fields
                    .collect::<Flow<_>>()
                    .and_then(|fields| self.variant(ty, *number, fields));
            }
        };
        Ok(match (ty, &parts[..]) {
            (Type::Pointer(target), [value]) => {
                Value::Reference(Rc::new(self.constant(target, value)?))
            }
            (Type::Slice(element), _) => {
                let array = self.constant(&Type::Array(element.clone(), parts.len()), constant)?;
                self.as_slice(&Place::Value(array))?
            }
            (Type::Array(..), _) if !has_pointer(ty) => {
                Value::Table(ty.clone(), Arc::new(constant.clone()))
            }
            _ => {
                let types = ty.parts();
                let parts = types.iter().zip(parts).map(|(ty, part)| self.constant(ty, part));
                Value::Parts(ty.clone(), parts.collect::<Flow<_>>()?)
            }
        })
    }

    pub(super) fn tuple(&self, parts: Vec<Value>) -> Value {
        Value::Parts(
            Type::Tuple(parts.iter().map(|part| self.type_of(part)).collect()),
            parts.into(),
        )
    }

    pub(super) fn option(&self, present: Temp, payload: Value) -> Value {
        Value::Parts(
            Type::Option(Arc::new(self.type_of(&payload))),
            Rc::new([present.into(), payload]),
        )
    }

    pub(super) fn bounds(&mut self, range: &Value) -> Flow<Range> {
        let Type::Range(_, Bounds { start, end, inclusive }) = self.type_of(range) else {
            return refuse("this is not a range");
        };
        let mut bound =
            |exists: bool, index| exists.then(|| self.leaf_part(range, index)).transpose();
        Ok(Range { start: bound(start, 0)?, end: bound(end, start.into())?, inclusive })
    }

    pub(super) fn slice(&self, pointer: Temp, len: Temp) -> Value {
        let ty = Type::Slice(Arc::new(self.program.target(pointer).clone()));
        Value::Parts(ty, Rc::new([pointer.into(), len.into()]))
    }

    pub(super) fn part(&mut self, value: &Value, index: usize) -> Flow {
        match value {
            Value::Parts(_, parts) => Ok(parts[index].clone()),
            Value::Table(ty, table) => match &**table {
                Constant::Parts(parts) => self.constant(&ty.part(index), &parts[index]),
                _ => refuse("a table is an array"),
            },
            _ => {
                let whole = self.whole(value)?;
                let zero = self.program.constant(whole).map(|_| Op::Constant(0));
                let ty = self.program.ty(whole).part(index);
                Ok(self.define(ty, zero.unwrap_or(Op::Part(whole, index))).into())
            }
        }
    }

    pub(super) fn parts(&mut self, value: &Value) -> Flow<Vec<Value>> {
        (0..self.type_of(value).parts().len()).map(|index| self.part(value, index)).collect()
    }

    /// A part that is a scalar or a pointer.
    pub(super) fn leaf_part(&mut self, value: &Value, index: usize) -> Flow<Temp> {
        let part = self.part(value, index)?;
        self.whole(&part)
    }

    /// The value in one temporary.
    pub(super) fn whole(&mut self, value: &Value) -> Flow<Temp> {
        Ok(match value {
            Value::Temp(temp) => *temp,
            Value::Parts(ty, _) if layout::size(ty) == 0 && value.is_data() => self.zero(ty),
            Value::Parts(ty, parts) => {
                let parts = parts.iter().map(|part| self.whole(part)).collect::<Flow<_>>()?;
                self.define(ty.clone(), Op::Build(parts))
            }
            Value::Table(ty, _) if layout::size(ty) <= MAX_LISTED_BYTES => {
                let parts = self.parts(value)?;
                self.whole(&Value::Parts(ty.clone(), parts.into()))?
            }
            Value::Table(..) => {
                let address = self.spill(value)?;
                self.load(address)
            }
            Value::Reference(target) => self.spill(target)?,
            _ => return refuse(NOT_DATA),
        })
    }

    /// The address of a copy.
    pub(super) fn spill(&mut self, value: &Value) -> Flow<Temp> {
        let ty = self.type_of(value);
        if let Value::Table(_, table) = value {
            return Ok(self.define(ty.pointer(), Op::Table(table.clone())));
        }
        let variable = self.variable(&ty);
        self.store(variable, value)?;
        Ok(variable)
    }

    /// The scalars of a value, in the order in which they are packed. References are followed.
    pub(super) fn leaves(&mut self, value: &Value, leaves: &mut Vec<Temp>) -> Flow<()> {
        match self.type_of(value) {
            Type::Scalar(_) => leaves.push(self.whole(value)?),
            ty if has_pointer(&ty) => {
                return refuse("device code cannot format a slice, or a reference inside a value");
            }
            _ => self.parts(value)?.iter().try_for_each(|part| self.leaves(part, leaves))?,
        }
        Ok(())
    }
}
