//! C++ symbols, and the names that people know them by.

use std::ffi::{CStr, CString, c_char, c_int};
use std::sync::OnceLock;
use std::{fmt, ptr};

use crate::toolchain::libraries::host;

type Demangle =
    unsafe extern "C" fn(*const c_char, *mut c_char, *mut usize, *mut c_int) -> *mut c_char;

/// How many names an error lists.
const LISTED: usize = 12;
/// The longest symbol that is demangled. libstdc++ has the same limit, to protect its stack.
const MAX_SYMBOL_BYTES: usize = 1024;
/// How many times as long as its symbol a declaration may be.
const MAX_GROWTH: usize = 64;
/// The most text that the C++ library may be at risk of writing for one symbol.
const MAX_EXPANDED_BYTES: usize = 256 << 10;

/// Text that refuses to grow past `most` bytes.
struct Bounded {
    text: String,
    most: usize,
}

impl fmt::Write for Bounded {
    fn write_str(&mut self, more: &str) -> fmt::Result {
        self.text += more;
        if self.text.len() <= self.most { Ok(()) } else { Err(fmt::Error) }
    }
}

/// The declaration that a symbol stands for, unless that is out of all proportion to it.
///
/// The C++ library spells declarations as the vendors' tools do, but it cannot be told to stop, and
/// a symbol of 200 bytes can stand for terabytes. So `cpp_demangle`, which can, measures it first.
pub(super) fn demangle(symbol: &str) -> Option<String> {
    // A plain name such as `f` would be read as a type.
    if !symbol.starts_with("_Z") || symbol.len() > MAX_SYMBOL_BYTES {
        return None;
    }
    let most = MAX_GROWTH * symbol.len();
    if can_grow(symbol) {
        let parsed = cpp_demangle::Symbol::new(symbol).ok()?;
        let mut measured = Bounded { text: String::new(), most };
        parsed.structured_demangle(&mut measured, &Default::default()).ok()?;
        // Only the C++ library repeats a pattern for each member of a pack, and patterns can nest.
        // The crate shows its syntax tree through `Debug` alone.
        let patterns = match has_pack_marks(symbol) {
            true => format!("{parsed:?}").matches("PackExpansion").count(),
            false => 0,
        };
        let members = measured.text.matches(',').count() + 1;
        let repeats = members.saturating_pow(patterns as u32);
        if repeats.saturating_mul(measured.text.len()) > MAX_EXPANDED_BYTES {
            return Some(measured.text);
        }
    }
    demangle_in_library(symbol).filter(|name| name.len() <= most)
}

/// Whether a symbol has the letters that start the expansion of a pack, if only within a name.
fn has_pack_marks(symbol: &str) -> bool {
    symbol.contains("Dp") || symbol.contains("sp")
}

/// Whether a symbol may expand a pack, or has more than a few references to its earlier parts, each
/// of which can double the declaration.
fn can_grow(symbol: &str) -> bool {
    // A reference is an `S` or a `T`, a number in base 36, and an underscore.
    let references = |letters: &[char]| {
        let is_digit = |c: char| c.is_ascii_digit() || c.is_ascii_uppercase();
        let number = |part: &str| part[part.trim_end_matches(is_digit).len()..].contains(letters);
        symbol.split('_').filter(|part| number(part)).count()
    };
    references(&['S', 'T']) > 8 || (has_pack_marks(symbol) && references(&['T']) > 0)
}

/// Asks the C++ library that every GPU stack depends on.
fn demangle_in_library(symbol: &str) -> Option<String> {
    static FUNCTION: OnceLock<Option<Demangle>> = OnceLock::new();
    let symbol = CString::new(symbol).ok()?;
    // SAFETY: the Itanium C++ ABI gives the function this signature. It returns null, or a C string
    // from `malloc` that is the caller's to free.
    unsafe {
        let demangle = (*FUNCTION.get_or_init(|| host::CXX.function("__cxa_demangle")))?;
        let text = demangle(symbol.as_ptr(), ptr::null_mut(), ptr::null_mut(), ptr::null_mut());
        let name = (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy().into_owned());
        libc::free(text.cast());
        name
    }
}

/// Whether two pieces of C++ differ only in spaces and a leading `&`.
pub(crate) fn same_spelling(a: &str, b: &str) -> bool {
    fn bare(text: &str) -> impl Iterator<Item = char> {
        text.trim_start_matches(['&', ' ']).chars().filter(|c| *c != ' ')
    }
    bare(a).eq(bare(b))
}

/// A declaration without its result and parameters.
pub(super) fn without_signature(declaration: &str) -> &str {
    let name = declaration.strip_prefix("void ").unwrap_or(declaration);
    let mut depth = 0;
    let opens = name.rfind(|c| {
        depth += i32::from(c == ')') - i32::from(c == '(');
        depth == 0
    });
    opens.filter(|_| name.ends_with(')')).map_or(name, |at| &name[..at])
}

/// Whether `wanted` is this declaration, whole or without its signature.
pub(super) fn answers(declaration: &str, wanted: &str) -> bool {
    let forms =
        [declaration, declaration.trim_start_matches("void "), without_signature(declaration)];
    forms.iter().any(|form| same_spelling(form, wanted))
}

/// The position of the one symbol that `wanted` names: the symbol itself, its declaration, or its
/// name with any template arguments. The error lists the choices. `what` is `kernel`, say.
pub(crate) fn find_named(what: &str, wanted: &str, symbols: &[&str]) -> Result<usize, String> {
    if let Some(exact) = symbols.iter().position(|symbol| *symbol == wanted) {
        return Ok(exact);
    }
    let readable: Vec<_> =
        symbols.iter().map(|symbol| demangle(symbol).unwrap_or_else(|| (*symbol).into())).collect();
    let list = |indices: &[usize]| {
        let names: Vec<_> = indices.iter().take(LISTED).map(|&at| &*readable[at]).collect();
        let more = if indices.len() > LISTED { "; ..." } else { "" };
        if names.is_empty() { "none".into() } else { format!("{}{more}", names.join("; ")) }
    };
    let all: Vec<_> = (0..symbols.len()).collect();
    let matches: Vec<_> =
        all.iter().copied().filter(|&at| answers(&readable[at], wanted)).collect();
    match matches[..] {
        [only] => Ok(only),
        [] => Err(format!("there is no {what} `{wanted}`; the code has: {}", list(&all))),
        _ => Err(format!("`{wanted}` names more than one {what}: {}", list(&matches))),
    }
}
