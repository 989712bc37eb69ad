//! Element types and operations as data. Typed code makes them; the rest of the pipeline is not
//! generic, so a program compiles the CPU loops of only the operations that it uses.

use crate::base::element::{Constant, Described, Scalar, Type};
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

/// An operation on elements.
#[derive(Clone, Copy)]
pub(crate) struct Op {
    /// For a built-in operation, also its function in `operators.h`, `numerics.h` or the prelude.
    pub name: &'static str,
    pub cpu: BlockFn,
    pub user: Option<ElementFn>,
}

impl Op {
    #[inline]
    pub fn built_in(name: &'static str, cpu: BlockFn) -> Self {
        Self { name, cpu, user: None }
    }

    #[inline]
    pub fn user(name: &'static str, function: ElementFn) -> Self {
        Self { name, cpu: function.cpu, user: Some(function) }
    }

    /// Whether this is an integer division or remainder that gives a `ty`.
    pub fn is_checked_division(&self, ty: Ty) -> bool {
        ty.is_integer() && matches!(self.name, "div" | "rem")
    }
}

/// Compares and hashes by `name` and `user`. The CPU's loops follow from those and from the types,
/// which every key holds as well.
macro_rules! keyed_by_name {
    ($t:ty) => {
        impl PartialEq for $t {
            fn eq(&self, other: &Self) -> bool {
                self.name == other.name && self.user.map(|f| f.key()) == other.user.map(|f| f.key())
            }
        }

        impl Eq for $t {}

        impl std::hash::Hash for $t {
            fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
                state.write(self.name.as_bytes());
                state.write_usize(self.user.map_or(0, |f| f.key()));
            }
        }
    };
}
pub(crate) use keyed_by_name;

keyed_by_name!(Op);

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
