//! C++ symbols, and the names that people know them by.

use std::fmt;

/// How many names an error lists.
const LISTED: usize = 12;
/// The longest symbol that is demangled, as in libstdc++.
const MAX_SYMBOL_BYTES: usize = 1024;
/// How many times as long as its symbol a declaration may be.
const MAX_GROWTH: usize = 64;
/// The integer types whose literals the vendors' tools write with a suffix, and the crate with a cast.
const SUFFIXES: [(&str, &str); 5] = [
    ("(unsigned int)", "u"),
    ("(long)", "l"),
    ("(unsigned long)", "ul"),
    ("(long long)", "ll"),
    ("(unsigned long long)", "ull"),
];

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

/// The declaration that a symbol stands for, unless that is out of all proportion to it: a symbol
/// of 200 bytes can stand for terabytes.
pub(super) fn demangle(symbol: &str) -> Option<String> {
    // A plain name such as `f` would be read as a type.
    if !symbol.starts_with("_Z") || symbol.len() > MAX_SYMBOL_BYTES {
        return None;
    }
    let mut out = Bounded { text: String::new(), most: MAX_GROWTH * symbol.len() };
    let parsed = cpp_demangle::Symbol::new(symbol).ok()?;
    parsed.structured_demangle(&mut out, &Default::default()).ok()?;
    Some(SUFFIXES.into_iter().fold(out.text, with_suffix))
}

/// Rewrites each literal such as `(unsigned int)256` as `256u`, which is how users name a kernel.
fn with_suffix(text: String, (cast, suffix): (&str, &str)) -> String {
    let mut parts = text.split(cast);
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |done, part| {
        let rest = part.trim_start_matches(|c: char| c == '-' || c.is_ascii_digit());
        match &part[..part.len() - rest.len()] {
            "" => done + cast + rest,
            number => done + number + suffix + rest,
        }
    })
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
