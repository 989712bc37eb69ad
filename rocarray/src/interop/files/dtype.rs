//! Where the numbers of an element lie in its bytes, and what a file says about an array.

use std::fmt;

use crate::base::element::{StructType, Type};
use crate::interop::number::Number;

/// The type of an element, as NumPy's `dtype` describes it.
#[derive(Clone)]
pub(super) enum Dtype {
    Number {
        number: Number,
        /// Whether its bytes are in the opposite order to the host's.
        is_swapped: bool,
    },
    Array(Box<Dtype>, usize),
    /// Named fields. The bytes that no field covers are padding.
    Record {
        fields: Vec<Field>,
        size: usize,
    },
    /// A type that only files have, or only arrays, by its name. It matches no type.
    Unshared(String),
}

#[derive(Clone)]
pub(super) struct Field {
    pub name: String,
    pub offset: usize,
    pub dtype: Dtype,
}

impl Dtype {
    pub fn native(number: Number) -> Self {
        Self::Number { number, is_swapped: false }
    }

    /// A type as arrays hold it.
    pub fn of(ty: &Type) -> Self {
        match *ty {
            Type::Scalar(part) => Self::native(Number { part, complex: false }),
            Type::Complex(part) => Self::native(Number { part, complex: true }),
            Type::Array(ref item, len) => Self::Array(Self::of(item).into(), len),
            Type::Struct(ref record) => Self::of_struct(record),
            Type::Enum(ref enumeration) => Self::Unshared(enumeration.name.into()),
            Type::Option(_) => Self::Unshared("Option".into()),
            _ => Self::Unshared("(..)".into()),
        }
    }

    fn of_struct(record: &StructType) -> Self {
        let fields = record.fields.iter().map(|field| {
            let name = field.name.trim_start_matches("r#");
            // NumPy calls the fields of a tuple `f0`, `f1` and so on.
            let prefix = if name.starts_with(|c: char| c.is_ascii_digit()) { "f" } else { "" };
            let name = format!("{prefix}{name}");
            Field { name, offset: field.offset, dtype: Self::of(&field.ty) }
        });
        Self::Record { fields: fields.collect(), size: record.size }
    }

    /// The same type with its fields in order and no padding, whatever layout rustc has chosen.
    pub fn packed(&self) -> Self {
        match self {
            Self::Array(item, len) => Self::Array(item.packed().into(), *len),
            Self::Record { fields, .. } => {
                let mut size = 0;
                let pack = |field: &Field| {
                    let (offset, dtype) = (size, field.dtype.packed());
                    size += dtype.size();
                    Field { name: field.name.clone(), offset, dtype }
                };
                let fields = fields.iter().map(pack).collect();
                Self::Record { fields, size }
            }
            other => other.clone(),
        }
    }

    /// What a nest of fixed arrays holds, and their lengths from the outermost on.
    pub fn item_and_axes(&self) -> (&Self, Vec<usize>) {
        let (mut item, mut axes) = (self, Vec::new());
        while let Self::Array(inner, len) = item {
            axes.push(*len);
            item = inner;
        }
        (item, axes)
    }

    /// The size in bytes. That of an unshared type is not known, and counts as 0.
    pub fn size(&self) -> usize {
        match self {
            Self::Number { number, .. } => number.size(),
            Self::Array(item, len) => item.size() * len,
            Self::Record { size, .. } => *size,
            Self::Unshared(_) => 0,
        }
    }
}

/// As Rust would spell it.
impl fmt::Display for Dtype {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number { number, .. } => f.write_str(&number.name()),
            Self::Array(item, len) => write!(f, "[{item}; {len}]"),
            Self::Record { fields, .. } => {
                let show = |own: &Field| format!("{}: {}", own.name.escape_debug(), own.dtype);
                write!(f, "{{ {} }}", Vec::from_iter(fields.iter().map(show)).join(", "))
            }
            Self::Unshared(name) => write!(f, "{}", name.escape_debug()),
        }
    }
}

/// What a file says about one array.
#[derive(Clone)]
pub(super) struct Header {
    pub dtype: Dtype,
    pub shape: Vec<usize>,
    pub is_column_major: bool,
}

impl Header {
    /// That of a saved array with elements of type `ty`. As in NumPy, fixed arrays become last axes.
    pub fn of(ty: &Type, shape: &[usize]) -> Self {
        let dtype = Dtype::of(ty);
        let (item, axes) = dtype.item_and_axes();
        Self { dtype: item.packed(), shape: [shape, &axes].concat(), is_column_major: false }
    }
}

/// The path of a field within an element, such as `position.x`, given that of its record.
pub(super) fn path_to(record: &str, field: &Field) -> String {
    let dot = if record.is_empty() { "" } else { "." };
    format!("{record}{dot}{}", field.name.escape_debug())
}
