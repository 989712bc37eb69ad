//! Element types and operations as data. Typed code makes them; the rest of the pipeline is not
//! generic, so a program compiles the CPU loops of only the operations that it uses.

use crate::base::element::{Constant, Described, Scalar, Type};
use crate::base::operation::Operation;
use crate::language::reason;
use crate::launch::element_fn::ElementFn;
use crate::runtime::FaultSink;
use crate::{Complex, Element};
use smallvec::SmallVec;
use std::any::TypeId;

/// An element type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Ty {
    Scalar(Scalar),
    Complex(Scalar),
    /// An array or a struct. Only a user's function looks inside one.
    Raw {
        size: usize,
        align: usize,
    },
}

impl Ty {
    #[inline]
    pub fn of<T: Element>() -> Self {
        match T::SCALAR {
            Some(scalar) => Self::Scalar(scalar),
            None if TypeId::of::<T>() == TypeId::of::<Complex<f32>>() => Self::Complex(Scalar::F32),
            None if TypeId::of::<T>() == TypeId::of::<Complex<f64>>() => Self::Complex(Scalar::F64),
            None => Self::Raw { size: size_of::<T>(), align: align_of::<T>() },
        }
    }

    #[inline]
    pub fn size(self) -> usize {
        match self {
            Self::Scalar(scalar) => scalar.size(),
            Self::Complex(part) => 2 * part.size(),
            Self::Raw { size, .. } => size,
        }
    }

    /// Fails unless arrays, and the blocks that hold intermediate values, suit this type.
    #[inline]
    pub fn check_alignment(self) -> crate::Result<()> {
        match self {
            Self::Raw { align, .. } => crate::runtime::check_alignment(align),
            _ => Ok(()),
        }
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Self::Scalar(scalar) if scalar.is_integer())
    }
}

/// The bytes of one element, with zeros for padding.
pub(crate) type Words = SmallVec<[u64; 2]>;

#[inline]
pub(crate) fn words_of<T: Element>(value: &T) -> Words {
    let mut words = Words::from_elem(0, size_of::<T>().div_ceil(8));
    write_leaves(&T::ty(), &value.constant(), bytemuck::cast_slice_mut(&mut words));
    words
}

/// Writes a value over `bytes`, which start where it does.
fn write_leaves(ty: &Type, value: &Constant, bytes: &mut [u8]) {
    match (ty, value) {
        (_, Constant::Bits(bits)) => {
            let size = size_of_type(ty);
            bytes[..size].copy_from_slice(&bits.to_le_bytes()[..size]);
        }
        (_, Constant::Parts(parts)) => {
            for (index, (part_ty, part)) in ty.parts().iter().zip(parts).enumerate() {
                let offset = match ty {
                    Type::Struct(ty) => ty.fields[index].offset,
                    _ => index * size_of_type(part_ty),
                };
                write_leaves(part_ty, part, &mut bytes[offset..]);
            }
        }
    }
}

/// The size of an element type.
pub(crate) fn size_of_type(ty: &Type) -> usize {
    match ty {
        Type::Scalar(scalar) => scalar.size(),
        Type::Complex(part) => 2 * part.size(),
        Type::Array(item, len) => size_of_type(item) * len,
        Type::Struct(ty) => ty.size,
        _ => unreachable!("{ty:?} is not an element type"),
    }
}

/// Computes `len` results on the CPU, the first of them for work-item `first_item`.
///
/// Each input and the output are `len` aligned elements of the operation's types, and the output
/// overlaps no input. Every result is written, even after a fault.
pub(crate) type BlockFn =
    unsafe fn(inputs: &[*const u8], out: *mut u8, len: usize, first_item: u64, sink: &FaultSink);

/// An operation on elements of known types.
#[derive(Clone, Copy)]
pub(crate) struct Op {
    pub function: Function,
    pub cpu: BlockFn,
}

/// What an [`Op`] computes.
#[derive(Clone, Copy)]
pub(crate) enum Function {
    /// On a GPU, this is the C++ function of its name in `namespace op`, or else in the prelude.
    BuiltIn(Operation),
    /// A user's function of one to four operands.
    User { function: ElementFn, operands: u8 },
}

impl Op {
    #[inline]
    pub fn built_in(operation: Operation, cpu: BlockFn) -> Self {
        Self { function: Function::BuiltIn(operation), cpu }
    }

    #[inline]
    pub fn of_user(function: ElementFn, operands: u8) -> Self {
        Self { function: Function::User { function, operands }, cpu: function.cpu }
    }

    /// What error messages and profilers call it.
    #[inline]
    pub fn name(&self) -> &'static str {
        match self.function {
            Function::BuiltIn(operation) => operation.name(),
            Function::User { operands, .. } => {
                ["map", "zip", "zip3", "zip4"][usize::from(operands) - 1]
            }
        }
    }

    /// The user's function that it calls.
    #[inline]
    pub fn user(&self) -> Option<ElementFn> {
        match self.function {
            Function::BuiltIn(_) => None,
            Function::User { function, .. } => Some(function),
        }
    }

    #[inline]
    pub fn is(&self, operation: Operation) -> bool {
        matches!(self.function, Function::BuiltIn(own) if own == operation)
    }

    /// Whether this is an integer division or remainder that gives a `ty`.
    pub fn is_checked_division(&self, ty: Ty) -> bool {
        ty.is_integer() && (self.is(Operation::Div) || self.is(Operation::Rem))
    }

    /// Numbers that identify the function. That of a user's is an address, and so is never 0.
    #[inline]
    pub fn key(&self) -> [usize; 2] {
        match self.function {
            Function::BuiltIn(operation) => [operation as usize, 0],
            Function::User { function, operands } => [operands.into(), function.key()],
        }
    }
}

/// Compares and hashes by the method `key`. The CPU's loops follow from that and from the types,
/// which every cache's key holds as well.
macro_rules! compared_by_key {
    ($t:ty) => {
        impl PartialEq for $t {
            fn eq(&self, other: &Self) -> bool {
                self.key() == other.key()
            }
        }

        impl Eq for $t {}

        impl std::hash::Hash for $t {
            fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
                self.key().into_iter().for_each(|word| state.write_usize(word));
            }
        }
    };
}
pub(crate) use compared_by_key;

compared_by_key!(Op);

/// The reason of a failed division, with its operands, from their zero-extended bits.
pub(crate) fn division_report(is_remainder: bool, ty: Ty, x: u64, y: u64) -> String {
    let unused = 64 - 8 * ty.size();
    let signed = matches!(ty, Ty::Scalar(scalar) if scalar.is_signed());
    let value = |bits: u64| match signed {
        true => i128::from((bits << unused) as i64 >> unused),
        false => i128::from(bits),
    };
    let reason = match (is_remainder, y == 0) {
        (false, true) => reason::DIVIDE_BY_ZERO,
        (false, false) => reason::DIVIDE_OVERFLOW,
        (true, true) => reason::REMAINDER_BY_ZERO,
        (true, false) => reason::REMAINDER_OVERFLOW,
    };
    format!("{reason}: {} {} {}", value(x), if is_remainder { '%' } else { '/' }, value(y))
}

/// The zero-extended bits of a scalar.
pub(crate) fn bits_of(value: &impl Described) -> u64 {
    match value.constant() {
        Constant::Bits(bits) => bits,
        Constant::Parts(_) => 0,
    }
}
