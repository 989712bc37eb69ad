//! NumPy's spelling of types: the `descr` of a header.

use py_literal::Value;

use crate::base::element::Scalar;
use crate::interop::files::dtype::{Dtype, Field, path_to};
use crate::interop::number::Number;

const NATIVE: char = if cfg!(target_endian = "little") { '<' } else { '>' };
/// NumPy's limits on the bytes of an element, and on the axes of a field.
const MOST_BYTES: usize = i32::MAX as usize;
const MOST_AXES: usize = 64;

/// NumPy's name for a type, without the byte order.
fn code(number: Number) -> Option<String> {
    let kind = match number.part {
        Scalar::Bf16 => return None,
        Scalar::Bool => 'b',
        _ if number.complex => 'c',
        part if part.is_float() => 'f',
        part if part.is_signed() => 'i',
        _ => 'u',
    };
    Some(format!("{kind}{}", number.size()))
}

/// NumPy's other names for the types whose size is the same on every system.
const SYNONYMS: [(&str, [&str; 2]); 14] = [
    ("b1", ["?", "bool"]),
    ("i1", ["b", "int8"]),
    ("i2", ["h", "int16"]),
    ("i4", ["i", "int32"]),
    ("i8", ["q", "int64"]),
    ("u1", ["B", "uint8"]),
    ("u2", ["H", "uint16"]),
    ("u4", ["I", "uint32"]),
    ("u8", ["Q", "uint64"]),
    ("f2", ["e", "float16"]),
    ("f4", ["f", "float32"]),
    ("f8", ["d", "float64"]),
    ("c8", ["F", "complex64"]),
    ("c16", ["D", "complex128"]),
];

/// The type that a name without its byte order stands for.
fn number_named(name: &str) -> Option<Number> {
    // NumPy saves the `bfloat16` of JAX and ml_dtypes as two opaque bytes.
    if name == "V2" {
        return Some(Number { part: Scalar::Bf16, complex: false });
    }
    let synonym = SYNONYMS.iter().find(|(_, others)| others.contains(&name));
    let name = synonym.map_or(name, |(code, _)| code);
    Number::all().find(|&number| code(number).is_some_and(|code| code == name))
}

/// The type that `descr` describes, or `None` if NumPy would refuse it.
pub(super) fn parse(descr: &Value) -> Option<Dtype> {
    match descr {
        Value::String(name) => {
            let is_swapped = name.starts_with(['<', '>']) && !name.starts_with(NATIVE);
            Some(match number_named(without_byte_order(name)) {
                Some(number) => Dtype::Number { number, is_swapped },
                None => Dtype::Unshared(name.clone()),
            })
        }
        Value::Tuple(parts) => parse_with_shape(parts),
        Value::List(fields) => parse_record(fields),
        _ => None,
    }
}

fn without_byte_order(name: &str) -> &str {
    name.strip_prefix(['<', '>', '|', '=']).unwrap_or(name)
}

/// A type, and perhaps the shape of a fixed array of it.
fn parse_with_shape(parts: &[Value]) -> Option<Dtype> {
    let (item, axes) = match parts {
        [item, Value::Tuple(axes)] if axes.len() <= MOST_AXES => (item, &axes[..]),
        [item] | [item, Value::Integer(_)] => (item, &parts[1..]),
        _ => return None,
    };
    axes.iter().rev().try_fold(parse(item)?, |item, len| {
        let len = usize::try_from(len.as_integer()?).ok()?;
        (item.size().checked_mul(len)? <= MOST_BYTES).then(|| Dtype::Array(item.into(), len))
    })
}

/// Each entry is a name and a type, and starts where the last ends. Padding is unnamed, opaque bytes.
fn parse_record(entries: &[Value]) -> Option<Dtype> {
    let (mut fields, mut size) = (Vec::<Field>::new(), 0usize);
    for entry in entries {
        let (name, ty) = entry.as_tuple()?.split_first()?;
        // A field with a title has the pair of that and its name.
        let name = name.as_tuple().map_or(Some(name), |pair| pair.get(1))?.as_string()?;
        let bytes = match ty {
            [Value::String(opaque)] if name.is_empty() => {
                without_byte_order(opaque).strip_prefix('V')?.parse().ok()?
            }
            _ if fields.iter().any(|field| field.name == *name) => return None,
            _ => {
                fields.push(Field {
                    name: name.clone(),
                    offset: size,
                    dtype: parse_with_shape(ty)?,
                });
                fields.last()?.dtype.size()
            }
        };
        size = size.checked_add(bytes).filter(|&size| size <= MOST_BYTES)?;
    }
    Some(Dtype::Record { fields, size })
}

/// Describes a packed type in the host's byte order, which is no fixed array. `path` is that of its field.
pub(super) fn describe(dtype: &Dtype, path: &str) -> Result<Value, String> {
    let refusal = |advice: &str| match path {
        "" => format!("NumPy has no `{dtype}`; {advice}"),
        _ => format!("field `{path}`: NumPy has no `{dtype}`; {advice}"),
    };
    match dtype {
        &Dtype::Number { number, .. } => {
            let code = code(number).ok_or_else(|| refusal("cast to `f32` first"))?;
            let order = if number.size() == 1 { '|' } else { NATIVE };
            Ok(Value::String(format!("{order}{code}")))
        }
        Dtype::Record { fields, .. } => {
            let entries = fields.iter().map(|field| describe_field(field, path));
            Ok(Value::List(entries.collect::<Result<_, _>>()?))
        }
        _ => Err(refusal("map the elements to numbers, or to a struct of numbers")),
    }
}

fn describe_field(field: &Field, record: &str) -> Result<Value, String> {
    let (item, axes) = field.dtype.item_and_axes();
    let mut entry =
        vec![Value::String(field.name.clone()), describe(item, &path_to(record, field))?];
    if !axes.is_empty() {
        entry.push(Value::Tuple(axes.into_iter().map(|len| Value::Integer(len.into())).collect()));
    }
    Ok(Value::Tuple(entry))
}
