//! The library's layers import only downwards.
//!
//! This reads paths, not types. It does not see a call of a method that a higher layer adds to a
//! lower layer's type, nor what a procedural macro expands to.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::Path;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// The modules of `rocarray/src`, lowest first. Each may use only those before it.
const LAYERS: &[&str] = &[
    "base",
    "toolchain::wire",
    "toolchain::libraries",
    "toolchain::binary",
    "toolchain::switch",
    "toolchain::bundle",
    "toolchain::compile",
    "toolchain",
    "driver",
    "runtime",
    "ir",
    "codegen",
    "language",
    "device",
    "cpu",
    "launch",
    "__private",
    "tiles",
    "fusion::graph",
    "fusion::hash",
    "fusion::size",
    "fusion::bindings",
    "fusion::footprint",
    "fusion::pass",
    "fusion::sweeps",
    "fusion::recipe",
    "fusion::plan",
    "fusion::statement",
    "fusion::cpu",
    "fusion::generate",
    "fusion::schedule",
    "fusion::cache",
    "fusion::stand_in",
    "fusion::run",
    "fusion::block",
    "fusion",
    "array::digits",
    "array::dims",
    "array::rounding",
    "array::axes",
    "array::slice",
    "array::convert",
    "array::bytes",
    "array::layout",
    "array::numeric",
    "array::complex_functions",
    "array::loops",
    "array::owned",
    "array::view",
    "array::expr::node",
    "array::expr::arrange",
    "array::expr::notes",
    "array::expr::record",
    "array::expr::lazy",
    "array::expr::views",
    "array::expr::complex",
    "array::expr::join",
    "array::expr::methods",
    "array::expr::operators",
    "array::expr::reduce",
    "array::expr",
    "array::watch",
    "array::transfer",
    "array::copy",
    "array::methods",
    "array::assign",
    "array::construct",
    "array::format",
    "array::host",
    "array::reinterpret",
    "array::spacing",
    "array::foreign",
    "array",
    "session",
    "algorithms",
    "random",
    "linalg",
    "generic",
    "nn",
    "fft",
    "sparse",
    "interop",
    "vectors",
    "tools",
];

/// A path from the crate's root, or a module's own path.
type Segments = Vec<String>;

fn is_punct(token: Option<&TokenTree>, wanted: char) -> bool {
    matches!(token, Some(TokenTree::Punct(punct)) if punct.as_char() == wanted)
}

fn is_word(token: Option<&TokenTree>, wanted: &str) -> bool {
    matches!(token, Some(TokenTree::Ident(word)) if word == wanted)
}

fn starts_with_separator(tokens: &[TokenTree]) -> bool {
    is_punct(tokens.first(), ':') && is_punct(tokens.get(1), ':')
}

/// Reads the path or `use` tree that `tokens` start with, relative to `path`. Adds each leaf to
/// `leaves`, with the name that it binds, and returns the tokens that follow.
fn read_tree<'a>(
    mut tokens: &'a [TokenTree],
    mut path: Segments,
    leaves: &mut Vec<(String, Segments)>,
) -> &'a [TokenTree] {
    loop {
        match tokens.first() {
            Some(TokenTree::Ident(word)) => match &*word.to_string() {
                "crate" | "rocarray" => path.clear(),
                "super" => drop(path.pop()),
                "self" => {}
                name => path.push(name.into()),
            },
            Some(TokenTree::Group(group)) if group.delimiter() == Delimiter::Brace => {
                let inside: Vec<_> = group.stream().into_iter().collect();
                for branch in inside.split(|token| is_punct(Some(token), ',')) {
                    if !branch.is_empty() {
                        read_tree(branch, path.clone(), leaves);
                    }
                }
                return &tokens[1..];
            }
            // A glob, or generic arguments.
            _ => break,
        }
        tokens = &tokens[1..];
        if !starts_with_separator(tokens) {
            break;
        }
        tokens = &tokens[2..];
    }
    let alias = tokens.get(1).filter(|_| is_word(tokens.first(), "as")).map(ToString::to_string);
    leaves.push((alias.or(path.last().cloned()).unwrap_or_default(), path));
    tokens
}

/// Adds every path in `stream` that starts at `crate`, `super` or `self`, macros' bodies included.
fn find_paths(stream: TokenStream, module: &Segments, leaves: &mut Vec<(String, Segments)>) {
    let tokens: Vec<_> = stream.into_iter().collect();
    let mut rest = &tokens[..];
    while let [first, after @ ..] = rest {
        let is_start =
            ["crate", "rocarray", "super", "self"].iter().any(|w| is_word(Some(first), w));
        rest = match (first, after) {
            _ if is_start && (starts_with_separator(after) || is_alias(first, after)) => {
                read_tree(rest, module.clone(), leaves)
            }
            (_, [name, TokenTree::Group(body), after @ ..]) if is_word(Some(first), "mod") => {
                find_paths(body.stream(), &[&module[..], &[name.to_string()]].concat(), leaves);
                after
            }
            // A visibility imports nothing.
            (TokenTree::Group(group), _)
                if is_word(group.stream().into_iter().next().as_ref(), "in") =>
            {
                after
            }
            (TokenTree::Group(group), _) => {
                find_paths(group.stream(), module, leaves);
                after
            }
            _ => after,
        };
    }
}

/// Whether this renames a module, as in `use crate as root`. `self as u32` is a cast.
fn is_alias(first: &TokenTree, after: &[TokenTree]) -> bool {
    !is_word(Some(first), "self") && is_word(after.first(), "as")
}

/// The position in [`LAYERS`] of the innermost layer that holds `path`.
fn layer_of(path: &[String]) -> Option<usize> {
    // The prelude re-exports the algorithms, whose kernels use it.
    let path = path.join("::").replace("prelude", "algorithms") + "::";
    LAYERS.iter().position(|layer| path.starts_with(&format!("{layer}::")))
}

/// What the crate's root names, beside its modules.
#[derive(Default)]
struct Root(HashMap<String, Segments>);

impl Root {
    /// Adds the re-exports of `lib.rs`, or another module's exported macros.
    fn add(&mut self, module: &Segments, text: &str) {
        let tokens: Vec<_> = text.parse::<TokenStream>().unwrap().into_iter().collect();
        let (mut leaves, mut is_exported) = (Vec::new(), false);
        for (at, token) in tokens.iter().enumerate() {
            is_exported |= token.to_string() == "[macro_export]";
            if module.is_empty() && is_word(Some(token), "use") {
                read_tree(&tokens[at + 1..], Vec::new(), &mut leaves);
            } else if is_word(Some(token), "macro_rules") && std::mem::take(&mut is_exported) {
                leaves.push((tokens[at + 2].to_string(), module.clone()));
            }
        }
        // The hidden module is also exported under each macro's name.
        self.0.extend(leaves.into_iter().filter(|(_, source)| *source != ["__private"]));
    }

    /// The layers above `module`'s own that its text imports, each with the path as written.
    fn upward_imports(&self, module: &Segments, text: &str) -> BTreeSet<(&'static str, String)> {
        let own = layer_of(module).unwrap_or_else(|| panic!("{module:?} is not in LAYERS"));
        let mut leaves = Vec::new();
        find_paths(text.parse().unwrap(), module, &mut leaves);
        let upward = |(_, path): (String, Segments)| {
            let layer = match path.first().and_then(|name| self.0.get(name)) {
                // A re-export from another crate is in no layer.
                Some(source) => layer_of(source)?,
                // The root itself, or a name that it is not known to have, could lead anywhere.
                None => layer_of(&path).unwrap_or(LAYERS.len() - 1),
            };
            (layer > own).then(|| (LAYERS[layer], path.join("::")))
        };
        leaves.into_iter().filter_map(upward).collect()
    }
}

/// The path and text of each module in `folder`.
fn modules(folder: &Path, parent: &Segments) -> Vec<(Segments, String)> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        let mut module = parent.clone();
        module.extend((name != "mod" && name != "lib").then(|| name.to_owned()));
        if path.is_dir() && module != ["bin"] {
            found.extend(modules(&path, &module));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            found.push((module, fs::read_to_string(&path).unwrap()));
        }
    }
    found
}

#[test]
fn no_import_runs_upwards() {
    let modules = modules(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../rocarray/src"), &vec![]);
    assert!(modules.len() > LAYERS.len());
    let mut root = Root::default();
    modules.iter().for_each(|(module, text)| root.add(module, text));
    let mut wrong = Vec::new();
    for (module, text) in modules.iter().filter(|(module, _)| !module.is_empty()) {
        let name = module.join("::");
        for (layer, path) in root.upward_imports(module, text) {
            wrong.push(format!("{name} imports {path}, from the higher layer {layer}"));
        }
    }
    wrong.sort();
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

#[test]
fn every_spelling_of_an_import_is_seen() {
    let mut root = Root::default();
    root.add(&vec![], "pub use runtime::{Stream, Pool as Heap}; pub use half::f16;");
    root.add(&vec!["array".into()], "#[macro_export] macro_rules! s { () => {} }");
    let module = ["toolchain", "libraries", "rocm"].map(String::from).to_vec();
    let cases: [(&str, &[&str]); 13] = [
        ("use crate::driver::Gpu;", &["driver"]),
        ("fn f(_: &crate::Stream) {}", &["runtime"]),
        ("use crate::{f16, Heap as H, base::{self, error::*}, ir::{self},};", &["ir", "runtime"]),
        ("use super::super::compile::Job;", &["toolchain::compile"]),
        ("use super::{super::{super::driver}};", &["driver"]),
        ("use crate::toolchain;", &["toolchain"]),
        ("mod tests { use super::super::super::*; }", &["toolchain"]),
        ("mod tests { use super::super::search; }", &[]),
        ("macro_rules! m { () => { $crate::s![..] } }", &["array"]),
        ("fn f() { ::rocarray::base::f::<crate::cpu::T>(self as u8) }", &["cpu"]),
        ("use crate::*;", &["tools"]),
        ("use crate as root;", &["tools"]),
        ("// crate::ir\n/** [`crate::Stream`] */ pub(crate) const S: &str = \"crate::cpu\";", &[]),
    ];
    for (text, expected) in cases {
        let found = root.upward_imports(&module, text);
        assert_eq!(Vec::from_iter(found.iter().map(|(layer, _)| *layer)), expected, "{text}");
    }
}
