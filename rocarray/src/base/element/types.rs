//! Rust types and values as data, for the code that writes device source.

use std::any::TypeId;
use std::ops::Range;
use std::sync::Arc;

use super::{Impls, Operators};

/// A built-in number or `bool`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs, reason = "each variant is the Rust type of its name")]
pub enum Scalar {
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F16,
    Bf16,
    F32,
    F64,
}

impl Scalar {
    /// The unsigned integer of this size.
    pub(crate) fn unsigned(bytes: usize) -> Self {
        [Self::U8, Self::U16, Self::U32, Self::U64][bytes.ilog2() as usize]
    }

    /// The type's name, which is the same in Rust and in the device prelude.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Bool => "bool",
            Self::I8 => "i8",
            Self::I16 => "i16",
            Self::I32 => "i32",
            Self::I64 => "i64",
            Self::U8 => "u8",
            Self::U16 => "u16",
            Self::U32 => "u32",
            Self::U64 => "u64",
            Self::F16 => "f16",
            Self::Bf16 => "bf16",
            Self::F32 => "f32",
            Self::F64 => "f64",
        }
    }

    /// The size in bytes.
    pub const fn size(self) -> usize {
        match self {
            Self::Bool | Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 | Self::F16 | Self::Bf16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }

    /// Whether this is a signed integer.
    pub const fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// Whether this is an integer of either sign.
    pub const fn is_integer(self) -> bool {
        self.is_signed() || matches!(self, Self::U8 | Self::U16 | Self::U32 | Self::U64)
    }

    /// Whether this is a float of any width.
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::Bf16 | Self::F32 | Self::F64)
    }

    /// The least value of an integer or `bool`.
    pub(crate) const fn least(self) -> i128 {
        if self.is_signed() { -self.greatest() - 1 } else { 0 }
    }

    /// The greatest value of an integer or `bool`.
    pub(crate) const fn greatest(self) -> i128 {
        match self {
            Self::Bool => 1,
            _ => (1 << (8 * self.size() - self.is_signed() as usize)) - 1,
        }
    }
}

/// Any type that device code can hold.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// A number or `bool`. `usize` and `isize` are the 64-bit integers.
    Scalar(Scalar),
    /// `Complex<f32>` or `Complex<f64>`.
    Complex(Scalar),
    /// `[T; N]`.
    Array(Arc<Type>, usize),
    /// A tuple, or `()`.
    Tuple(Arc<[Type]>),
    /// A `#[derive(DeviceStruct)]` struct.
    Struct(Arc<StructType>),
    /// A `#[derive(DeviceStruct)]` enum, a `Result` or an `Ordering`.
    Enum(Arc<EnumType>),
    /// `Option<T>`.
    Option(Arc<Type>),
    /// `&T` or `&mut T`.
    Pointer(Arc<Type>),
    /// `&[T]` or `&mut [T]`.
    Slice(Arc<Type>),
    /// `View<T, N>` or `ViewMut<T, N>`.
    View(Arc<Type>, usize),
    /// A range of `T`.
    Range(Arc<Type>, Bounds),
}

/// Which ends a range has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Bounds {
    pub(crate) start: bool,
    pub(crate) end: bool,
    pub(crate) inclusive: bool,
}

/// A struct, with the layout that rustc gave it.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct StructType {
    /// Tells structs of one name apart.
    pub id: TypeId,
    /// The name, for messages.
    pub name: &'static str,
    /// The fields, in the order of their declaration.
    pub fields: Vec<Field>,
    /// The size in bytes.
    pub size: usize,
    /// The alignment in bytes.
    pub align: usize,
    /// The standard traits that it implements in device code.
    pub operators: Operators,
    /// The derived traits whose method is hidden by an inherent one of its name.
    pub hidden: Impls,
}

impl StructType {
    /// The name of `core`'s `Reverse`, which no user's struct can have.
    pub(crate) const REVERSE: &str = "cmp::Reverse";
}

/// One field of a [`StructType`].
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Field {
    /// The name, or the position in a tuple struct.
    pub name: &'static str,
    /// The offset in bytes.
    pub offset: usize,
    /// The size in bytes.
    pub size: usize,
    /// The type.
    pub ty: Type,
}

/// An enum, with the size that rustc gave it.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct EnumType {
    /// Tells enums of one name apart.
    pub id: TypeId,
    /// The name, for messages.
    pub name: &'static str,
    /// The variants, in the order of their declaration, which numbers them.
    pub variants: Vec<Variant>,
    /// The size in bytes.
    pub size: usize,
    /// The alignment in bytes.
    pub align: usize,
    /// The standard traits that it implements in device code.
    pub operators: Operators,
    /// The derived traits whose method is hidden by an inherent one of its name.
    pub hidden: Impls,
}

/// One variant of an [`EnumType`].
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Variant {
    /// The name.
    pub name: &'static str,
    /// What a cast gives, and what orders the variants.
    pub discriminant: i64,
    /// The name or position of each field, and its type.
    pub fields: Vec<(&'static str, Type)>,
}

/// A value known before the kernel is compiled.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    /// The bits of a scalar, zero-extended.
    Bits(u64),
    /// The fields or elements in order, or what a reference refers to.
    Parts(Vec<Constant>),
    /// The number of a variant of an enum or an `Option`, and its fields.
    Variant(usize, Vec<Constant>),
}

impl Constant {
    /// A [`Constant::Variant`], with the number as it is packed.
    pub fn variant(number: u32, fields: Vec<Self>) -> Self {
        Self::Variant(number as usize, fields)
    }
}

impl Type {
    pub(crate) fn scalar(&self) -> Option<Scalar> {
        match self {
            Self::Scalar(scalar) => Some(*scalar),
            _ => None,
        }
    }

    pub(crate) fn pointer(&self) -> Self {
        Self::Pointer(Arc::new(self.clone()))
    }

    /// One of [`Self::parts`]. An array has its element type at every index, even if it is empty.
    pub(crate) fn part(&self, index: usize) -> Self {
        match self {
            Self::Array(element, _) => Self::clone(element),
            _ => self.parts().swap_remove(index),
        }
    }

    /// Whether the type, or any type that it holds or refers to, is as `wanted`.
    pub(crate) fn mentions(&self, wanted: &dyn Fn(&Self) -> bool) -> bool {
        match self {
            _ if wanted(self) => true,
            Self::Array(inner, _) | Self::Pointer(inner) => inner.mentions(wanted),
            Self::View(..) => self.part(0).mentions(wanted),
            _ => self.parts().iter().any(|part| part.mentions(wanted)),
        }
    }

    /// Whether this is an `Option` or an enum.
    pub(crate) fn is_tagged(&self) -> bool {
        matches!(self, Self::Option(_) | Self::Enum(_))
    }

    /// Whether this is an `Option`, or an enum with fields.
    pub(crate) fn has_payload(&self) -> bool {
        self.variants().iter().any(|fields| !fields.is_empty())
    }

    /// For each variant of an `Option` or an enum, which of [`Self::parts`] are its fields.
    pub(crate) fn variants(&self) -> Vec<Range<usize>> {
        let mut end = 1;
        let next = |count: usize| {
            end += count;
            end - count..end
        };
        match self {
            Self::Option(_) => [0, 1].map(next).into(),
            Self::Enum(ty) => ty.variants.iter().map(|one| one.fields.len()).map(next).collect(),
            _ => Vec::new(),
        }
    }

    /// The standard traits that the type, or what it refers to, implements in device code.
    pub(crate) fn operators(&self) -> Operators {
        match self {
            Self::Struct(ty) => ty.operators,
            Self::Enum(ty) => ty.operators,
            Self::Pointer(target) => target.operators(),
            _ => Operators::NONE,
        }
    }

    /// The types of the fields or elements. An `Option` is a flag and a payload, and an enum is the
    /// variant's number and the fields of every variant. A slice is a pointer and a length, and a
    /// view is a pointer, a shape and strides. A range is its ends, and for `a..=b` whether it is
    /// exhausted.
    pub(crate) fn parts(&self) -> Vec<Type> {
        let axes = |scalar, rank| Self::Array(Arc::new(Self::Scalar(scalar)), rank);
        match self {
            Self::Scalar(_) | Self::Pointer(_) => Vec::new(),
            Self::Enum(ty) => {
                let fields = ty.variants.iter().flat_map(|variant| &variant.fields);
                [Self::Scalar(Scalar::U32)].into_iter().chain(fields.map(|f| f.1.clone())).collect()
            }
            &Self::Range(ref item, Bounds { start, end, inclusive }) => {
                let mut parts = vec![Self::clone(item); usize::from(start) + usize::from(end)];
                parts.extend((start && inclusive).then_some(Self::Scalar(Scalar::Bool)));
                parts
            }
            Self::Complex(scalar) => vec![Self::Scalar(*scalar); 2],
            Self::Array(element, len) => vec![Self::clone(element); *len],
            Self::Tuple(parts) => parts.to_vec(),
            Self::Struct(ty) => ty.fields.iter().map(|field| field.ty.clone()).collect(),
            Self::Option(payload) => vec![Self::Scalar(Scalar::Bool), Self::clone(payload)],
            Self::Slice(element) => vec![Self::Pointer(element.clone()), Self::Scalar(Scalar::U64)],
            Self::View(element, rank) => vec![
                Self::Pointer(element.clone()),
                axes(Scalar::U64, *rank),
                axes(Scalar::I64, *rank),
            ],
        }
    }
}
