//! What an `.npy` file says about its elements. `ndarray-npy` reads and writes the text.

use std::io::Read;

use ndarray_npy::npy::header::{Header, Layout};

use crate::base::element::Scalar;
use crate::interop::number::Number;

/// NumPy's own limit.
const MAX_BYTES: usize = 10_000;
/// The parser recurses at each bracket, in time that doubles with the depth. A header needs 2.
const MAX_BRACKETS: usize = 6;
const MAGIC: &[u8] = b"\x93NUMPY";
const NATIVE: char = if cfg!(target_endian = "little") { '<' } else { '>' };

pub(super) struct Contents {
    pub shape: Vec<usize>,
    pub column_major: bool,
    /// Whether the bytes of each number are in the opposite order to the host's.
    pub swapped: bool,
    pub header_bytes: usize,
}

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

/// Reads on until `bytes` has `len` of them.
fn read_to(file: &mut dyn Read, bytes: &mut Vec<u8>, len: usize) -> Result<(), String> {
    file.take((len - bytes.len()) as u64).read_to_end(bytes).map_err(|error| error.to_string())?;
    match bytes.len() {
        0 => Err("it is empty".into()),
        _ if bytes.starts_with(b"PK") => Err("it is an .npz archive; unzip it first".into()),
        read if !bytes.starts_with(&MAGIC[..read.min(MAGIC.len())]) => {
            Err("it is not an .npy file".into())
        }
        read if read < len => Err(format!("it is truncated: the header ends after {read} bytes")),
        _ => Ok(()),
    }
}

/// Reads a header that must describe elements of type `wanted`.
pub(super) fn read(file: &mut dyn Read, wanted: Number) -> Result<Contents, String> {
    let mut bytes = Vec::new();
    read_to(file, &mut bytes, 8)?;
    let start = match bytes[6..] {
        [1, 0] => 10,
        [2 | 3, 0] => 12,
        _ => return Err(format!("its format, version {}.{}, is unknown", bytes[6], bytes[7])),
    };
    read_to(file, &mut bytes, start)?;
    let len = bytes[8..].iter().rev().fold(0, |len, &byte| len << 8 | usize::from(byte));
    if len > MAX_BYTES {
        return Err(format!("its header claims {len} bytes, and the limit is {MAX_BYTES}"));
    }
    read_to(file, &mut bytes, start + len)?;
    let records = || format!("its header describes records or nested values, not {wanted}");
    if bytes[start..].iter().filter(|byte| b"([{".contains(byte)).count() > MAX_BRACKETS {
        return Err(records());
    }
    // Python 2 wrote lengths such as `3L`, and strings such as `u'<f4'`.
    for at in start + 1..bytes.len() {
        match bytes[at - 1..] {
            [b'0'..=b'9', b'L', ..] | [b' ' | b'{' | b':' | b',', b'u', b'\'', ..] => {
                bytes[at] = b' '
            }
            _ => {}
        }
    }
    // The parser needs a final newline, which NumPy does not, and some writers leave it out.
    let text = bytes[start..].trim_ascii();
    let size = (text.len() as u32 + 1).to_le_bytes();
    let tidy = [&bytes[..8], &size[..start - 8], text, b"\n"].concat();
    let header = Header::from_reader(&mut &tidy[..]).map_err(|error| error.to_string())?;
    let name = header.type_descriptor.as_string().ok_or_else(records)?;
    let bare = name.strip_prefix(['<', '>', '|', '=']).unwrap_or(name);
    match number_named(bare) {
        Some(found) if found == wanted => Ok(Contents {
            shape: header.shape,
            column_major: header.layout.is_fortran(),
            swapped: name.starts_with(['<', '>']) && !name.starts_with(NATIVE),
            header_bytes: start + len,
        }),
        Some(found) => Err(format!("it holds {found}, not {wanted}; load it as that, then cast")),
        None => Err(format!("it holds NumPy's type {name:?}, which no array can hold")),
    }
}

/// The header of a row-major array in the host's byte order.
pub(super) fn write(number: Number, shape: &[usize]) -> Result<Vec<u8>, String> {
    let code = code(number).ok_or_else(|| format!("NumPy has no {number}; cast to `f32` first"))?;
    let order = if number.size() == 1 { '|' } else { NATIVE };
    let type_descriptor = format!("'{order}{code}'").parse().expect("a quoted word is a literal");
    let header = Header { type_descriptor, layout: Layout::Standard, shape: shape.to_vec() };
    let bytes = header.to_bytes().ok().filter(|bytes| bytes.len() <= MAX_BYTES);
    bytes.ok_or_else(|| format!("{} axes do not fit a header", shape.len()))
}
