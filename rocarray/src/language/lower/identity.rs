//! Checks that a path names the function whose twin was found through it.
//!
//! A function and its twins are found apart. So a function without `#[roc_device]` can take the name
//! of one with it, by shadowing a glob import or as an inherent function before a trait's. Stable Rust
//! cannot compare the two at compile time, but it prints the path of each, and those must agree. If a
//! release of Rust printed them otherwise, calls would be refused and none would go wrong.

use crate::language::tree::{Body, BuiltIn, Function, Names};

/// The crates whose functions the built-ins are.
const CRATES: [&str; 5] = ["core", "std", "half", "num_complex", "num_traits"];

/// A printed path without generic arguments. `<T as Trait>` and `<impl T>` stay.
fn plain(path: &str) -> String {
    let (mut text, mut depth, mut last) = (String::new(), 0usize, ' ');
    for c in path.chars() {
        match c {
            '<' if depth > 0 || last.is_alphanumeric() || last == '_' => depth += 1,
            '>' if depth > 0 && last != '-' => depth -= 1,
            _ if depth == 0 => text.push(c),
            _ => {}
        }
        last = c;
    }
    text
}

/// Whether a function is a library's own: for a trait's item, whether the trait is.
fn is_of_library(path: &str) -> bool {
    let owner = path.rsplit_once(" as ").filter(|_| path.starts_with('<')).map_or(path, |(_, t)| t);
    let in_impl = path.split_once("::<impl ").filter(|(_, rest)| rest.contains(" for "));
    let owner = in_impl.map_or(owner, |(_, name)| name);
    owner.split("::").next().is_some_and(|name| CRATES.contains(&name))
}

impl Names {
    /// Whether the path that was called leads to `found`.
    pub(super) fn agree_on(&self, found: &Function) -> bool {
        // A free function's twins belong to a type with the function's own path.
        let rest = self.function.strip_prefix(self.twin);
        if rest.is_some_and(|generics| generics.is_empty() || generics.starts_with('<')) {
            return true;
        }
        let (function, twin) = (plain(self.function), plain(self.twin));
        let (owner, name) = function.rsplit_once("::").unwrap_or_default();
        let is_in_core =
            |module, wanted| name == wanted && function.starts_with(&format!("core::{module}::"));
        match found {
            Function::BuiltIn(BuiltIn::Constructor(variant)) => {
                let (path, ty) =
                    (function.trim_end_matches("::{{constructor}}"), plain(self.result));
                path == ty || path == format!("{ty}::{variant}")
            }
            Function::BuiltIn(BuiltIn::ArrayFromFn) => is_in_core("array", "from_fn"),
            Function::BuiltIn(BuiltIn::IterFromFn) => is_in_core("iter", "from_fn"),
            Function::Rust(Body { library: Some(module), name, .. }, _) => is_in_core(module, name),
            Function::BuiltIn(built_in) => {
                let wanted = match *built_in {
                    BuiltIn::Numeric(operation) => operation.name(),
                    BuiltIn::Swap => "swap",
                    BuiltIn::Extreme(is_max) => ["min", "max"][usize::from(is_max)],
                    BuiltIn::Layout(wanted, _) => wanted,
                    // The host runs the very function that was called.
                    _ => name,
                };
                name == wanted && is_of_library(&function)
            }
            _ => function == twin || twin == format!("{owner}::{name}_marked_roc_device"),
        }
    }
}
