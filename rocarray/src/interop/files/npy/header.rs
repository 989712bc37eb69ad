//! What an `.npy` file says about its elements. `ndarray-npy` reads and writes the text.

use std::io::Read;

use ndarray_npy::npy::header::{Header as Parsed, Layout};

use super::descr;
use crate::interop::files::dtype::Header;
use crate::interop::files::stream::read_failure;

/// NumPy's own limit.
const MAX_BYTES: usize = 10_000;
/// The parser backtracks, so it may visit a character twice as often for each bracket around it. This
/// many visits allow records that are nested about six deep.
const MAX_VISITS: u64 = 1 << 22;
const MAGIC: &[u8] = b"\x93NUMPY";

/// Reads on until `bytes` has `len` of them.
fn read_to(file: &mut dyn Read, bytes: &mut Vec<u8>, len: usize) -> Result<(), String> {
    file.take((len - bytes.len()) as u64).read_to_end(bytes).map_err(read_failure)?;
    match bytes.len() {
        0 => Err("it is empty".into()),
        _ if bytes.starts_with(b"PK") => {
            Err("it is an .npz archive; open it with `Archive::open_npz`".into())
        }
        read if !bytes.starts_with(&MAGIC[..read.min(MAGIC.len())]) => {
            Err("it is not an .npy file".into())
        }
        read if read < len => Err(format!("it is truncated: the header ends after {read} bytes")),
        _ => Ok(()),
    }
}

/// Reads a header, and gives its length in bytes too.
pub(in crate::interop::files) fn read(file: &mut dyn Read) -> Result<(Header, u64), String> {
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
    // Version 3 is UTF-8, and the others are Latin-1.
    let text = match bytes[6] {
        3 => String::from_utf8_lossy(&bytes[start..]).into_owned(),
        _ => bytes[start..].iter().copied().map(char::from).collect(),
    };
    // The parser needs a final newline, which NumPy does not, and some writers leave it out.
    let text = tidied(text.trim_ascii())? + "\n";
    let whole = [MAGIC, &[3, 0], &(text.len() as u32).to_le_bytes(), text.as_bytes()].concat();
    // The other lines of a syntax error repeat the whole header.
    let Parsed { type_descriptor, layout, shape } = Parsed::from_reader(&mut &whole[..])
        .map_err(|error| error.to_string().lines().take(1).collect::<String>())?;
    let dtype = descr::parse(&type_descriptor)
        .ok_or_else(|| format!("its header has no valid type: {type_descriptor}"))?;
    Ok((Header { dtype, shape, is_column_major: layout.is_fortran() }, bytes.len() as u64))
}

/// The text without Python 2's spellings, such as `3L` and `u'<f4'`. Fails if it would parse slowly.
fn tidied(text: &str) -> Result<String, String> {
    let (mut tidy, mut rest) = (String::new(), text.chars().peekable());
    let (mut quote, mut is_escaped, mut depth, mut visits) = (None, false, 0u32, 0);
    while let Some(next) = rest.next() {
        match (quote, next) {
            // Python never writes `\N{NAME}`, within which the parser would overlook a quote.
            (Some(_), 'N') if is_escaped => return Err("its header has an escape by name".into()),
            (Some(_), _) if is_escaped || next == '\\' => is_escaped = !is_escaped,
            (Some(open), _) => quote = quote.filter(|_| next != open),
            (None, '\'' | '"') => quote = Some(next),
            (None, 'L') if tidy.ends_with(|last: char| last.is_ascii_digit()) => continue,
            (None, 'u') if rest.peek() == Some(&'\'') => continue,
            // A brace is tried as a dictionary and then as a set, so it counts as two brackets.
            (None, '(' | '[' | '{') => depth += 1 + u32::from(next == '{'),
            (None, ')' | ']' | '}') => depth = depth.saturating_sub(1 + u32::from(next == '}')),
            (None, _) => {}
        }
        visits += 1 << depth;
        if visits > MAX_VISITS {
            return Err("its header is nested too deeply".into());
        }
        tidy.push(next);
    }
    Ok(tidy)
}

/// The bytes of a header that [`Header::of`] has made. It is one that both NumPy and [`read`] accept.
pub(in crate::interop::files) fn write(header: &Header) -> Result<Vec<u8>, String> {
    let (type_descriptor, shape) = (descr::describe(&header.dtype, "")?, header.shape.clone());
    let parsed = Parsed { type_descriptor, layout: Layout::Standard, shape };
    tidied(&parsed.to_string())?;
    let bytes = parsed.to_bytes().ok().filter(|bytes| bytes.len() <= MAX_BYTES);
    bytes.ok_or_else(|| format!("its fields and axes do not fit a header of {MAX_BYTES} bytes"))
}
