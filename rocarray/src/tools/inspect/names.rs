//! C++ symbols, and the names that people know them by.

use std::fmt;

use crate::toolchain::binary::{KernelResources, elf};
use crate::{CodeObject, Error, Result};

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

impl KernelResources {
    /// The kernel's C++ declaration, or else its symbol: if that is not mangled, has more than 1024
    /// bytes, or stands for a declaration more than 64 times as long.
    pub fn readable_name(&self) -> String {
        demangle(&self.name).unwrap_or_else(|| self.name.clone())
    }

    /// The kernel's C++ name, with any template arguments.
    pub(crate) fn short_name(&self) -> String {
        without_signature(&self.readable_name()).into()
    }

    /// Whether `name` is the kernel's symbol, its declaration, or its C++ name with any template
    /// arguments. Spaces do not count.
    pub fn is_named(&self, name: &str) -> bool {
        self.name == name || answers(&self.readable_name(), name)
    }
}

impl CodeObject {
    /// The kernel of this name: its symbol, its C++ name such as `reduce<float, 256>`, or, for an
    /// overloaded one, its declaration.
    ///
    /// # Errors
    /// If the name fits no kernel or several. The message lists the choices.
    pub fn kernel(&self, name: &str) -> Result<&KernelResources> {
        let kernels = self.kernels()?;
        let symbols: Vec<_> = kernels.iter().map(|kernel| kernel.name.as_str()).collect();
        let found = find_named("kernel", self.symbol(name), &symbols);
        found.map(|at| &kernels[at]).map_err(Error::invalid)
    }

    /// The symbols of its `__constant__` and `__device__` variables.
    pub(crate) fn variables(&self) -> Result<Vec<&str>> {
        elf::variables(self.bytes()).map_err(|bad| bad.in_code_object())
    }

    /// The symbol of the `__constant__` or `__device__` variable of this name.
    pub(crate) fn variable(&self, name: &str) -> Result<&str> {
        let symbols = self.variables()?;
        let found = find_named("variable", self.symbol(name), &symbols);
        found.map(|at| symbols[at]).map_err(Error::invalid)
    }

    /// What a requested C++ expression was lowered to, or else the name itself.
    fn symbol<'a>(&'a self, name: &'a str) -> &'a str {
        let mut symbols = self.symbols().iter().filter(|(_, symbol)| !symbol.is_empty());
        let lowered = symbols.find(|(expression, _)| same_spelling(expression, name));
        lowered.map_or(name, |(_, symbol)| symbol)
    }
}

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
fn demangle(symbol: &str) -> Option<String> {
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
fn without_signature(declaration: &str) -> &str {
    let name = declaration.strip_prefix("void ").unwrap_or(declaration);
    let mut depth = 0;
    let opens = name.rfind(|c| {
        depth += i32::from(c == ')') - i32::from(c == '(');
        depth == 0
    });
    opens.filter(|_| name.ends_with(')')).map_or(name, |at| &name[..at])
}

/// Whether `wanted` is this declaration, whole or without its signature.
fn answers(declaration: &str, wanted: &str) -> bool {
    let forms =
        [declaration, declaration.trim_start_matches("void "), without_signature(declaration)];
    forms.iter().any(|form| same_spelling(form, wanted))
}

/// The position of the one symbol that `wanted` names: the symbol itself, its declaration, or its
/// name with any template arguments. The error lists the choices. `what` is `kernel`, say.
fn find_named(what: &str, wanted: &str, symbols: &[&str]) -> Result<usize, String> {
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
