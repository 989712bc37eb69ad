//! C++ symbols, and the names that people know them by.

use std::ffi::{CStr, CString, c_char, c_int};
use std::ptr;
use std::sync::OnceLock;

use crate::libraries::host;

type Demangle =
    unsafe extern "C" fn(*const c_char, *mut c_char, *mut usize, *mut c_int) -> *mut c_char;

/// How many names an error lists.
const LISTED: usize = 12;

/// The declaration that a symbol stands for, by the C++ library that every GPU stack depends on.
pub(super) fn demangle(symbol: &str) -> Option<String> {
    static FUNCTION: OnceLock<Option<Demangle>> = OnceLock::new();
    // A plain name such as `f` would be read as a type.
    let symbol = CString::new(symbol).ok().filter(|_| symbol.starts_with("_Z"))?;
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
