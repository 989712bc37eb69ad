//! Which variable or label a name refers to.
//!
//! Two names with one spelling differ if they come from different expansions of `macro_rules!`, and
//! stable Rust gives a macro no way to compare that. So this file guesses, and writes a skeleton of
//! the body in which each declaration has a type of its own and each use must have the guessed one.
//! rustc resolves the skeleton's names as it does the body's, so a wrong guess does not compile.

use std::collections::HashMap;

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{Ident, Item, Lifetime, UseTree};

use crate::input::expansion;

enum Meaning {
    Variable {
        number: usize,
        expansion: String,
        may_be_constant: bool,
    },
    /// An item of a block, which hides the variables of outer blocks.
    Item,
}

/// A loop or a labelled block.
pub struct Target {
    pub name: Option<Lifetime>,
    pub exit: usize,
    /// For a loop, the label of one iteration, and whether a `continue` leads there.
    pub iteration: Option<(usize, bool)>,
}

/// The state to go back to at the end of a scope.
pub struct Mark {
    declared: usize,
    blocks: usize,
}

#[derive(Default)]
pub struct Scope {
    /// What each spelling can mean, innermost last.
    meanings: HashMap<String, Vec<Meaning>>,
    declared: Vec<String>,
    pub targets: Vec<Target>,
    labels: usize,
    /// The statements of the skeleton's innermost block.
    checks: TokenStream,
    /// For each block around that one, its statements so far, and the inner block's label.
    outer: Vec<(TokenStream, Option<(Lifetime, usize)>)>,
}

impl Scope {
    pub fn into_checks(self) -> TokenStream {
        self.checks
    }

    /// Adds a statement to the skeleton.
    pub fn check(&mut self, statement: TokenStream) {
        self.checks.extend(statement);
    }

    pub fn open(&mut self) -> Mark {
        self.open_labelled(None)
    }

    fn open_labelled(&mut self, label: Option<(Lifetime, usize)>) -> Mark {
        self.outer.push((std::mem::take(&mut self.checks), label));
        Mark { declared: self.declared.len(), blocks: self.outer.len() - 1 }
    }

    pub fn close(&mut self, mark: Mark) {
        for spelling in self.declared.drain(mark.declared..) {
            self.meanings.get_mut(&spelling).and_then(Vec::pop);
        }
        for (before, label) in self.outer.drain(mark.blocks..).rev() {
            let inner = std::mem::replace(&mut self.checks, before);
            self.checks.extend(match label {
                Some((label, number)) => {
                    quote!(let _: __p::GiveThisAnotherName<#number> = #label: { #inner __p::never() };)
                }
                None if inner.is_empty() => inner,
                None => quote!({ #inner }),
            });
        }
    }

    fn add(&mut self, name: &Ident, meaning: Meaning) {
        let spelling = name.unraw().to_string();
        self.meanings.entry(spelling.clone()).or_default().push(meaning);
        self.declared.push(spelling);
    }

    fn meanings(&self, name: &Ident) -> &[Meaning] {
        self.meanings.get(&name.unraw().to_string()).map_or(&[], Vec::as_slice)
    }

    /// Brings a block's item into scope.
    pub fn declare_item(&mut self, item: &Item) {
        match item {
            Item::Const(constant) => self.add(&constant.ident, Meaning::Item),
            Item::Fn(function) => self.add(&function.sig.ident, Meaning::Item),
            Item::Use(import) => self.declare_imports(&import.tree),
            _ => {}
        }
        self.check(quote!(#item));
    }

    fn declare_imports(&mut self, tree: &UseTree) {
        match tree {
            UseTree::Path(path) => self.declare_imports(&path.tree),
            UseTree::Name(name) => self.add(&name.ident, Meaning::Item),
            UseTree::Rename(name) => self.add(&name.rename, Meaning::Item),
            UseTree::Group(group) => group.items.iter().for_each(|tree| self.declare_imports(tree)),
            UseTree::Glob(_) => {}
        }
    }

    /// Whether an open block declares or imports this name.
    pub fn has_item(&self, name: &Ident) -> bool {
        self.meanings(name).iter().any(|meaning| matches!(meaning, Meaning::Item))
    }

    /// Whether a variable of this spelling is in scope. If so, no constant of that spelling is.
    pub fn has_variable(&self, name: &Ident) -> bool {
        matches!(self.meanings(name).last(), Some(Meaning::Variable { may_be_constant: false, .. }))
    }

    /// Whether a pattern in scope has this spelling. If so, it names no function.
    pub fn binds(&self, name: &Ident) -> bool {
        matches!(self.meanings(name).last(), Some(Meaning::Variable { .. }))
    }

    pub fn declare(&mut self, name: &Ident, number: usize, may_be_constant: bool) {
        if may_be_constant && !self.binds(name) {
            // `let` cannot shadow a constant, but a function can, and `let` can shadow that.
            self.open();
            self.check(quote!(fn #name() {}));
        }
        if name != "self" {
            self.check(quote!(let #name = __p::GiveThisAnotherName::<#number>;));
        }
        let expansion = expansion(name.span());
        self.add(name, Meaning::Variable { number, expansion, may_be_constant });
    }

    /// Whether nothing in the body seems to declare `name`.
    pub fn is_free(&self, name: &Ident) -> bool {
        self.guess(name).is_none() && !self.has_item(name)
    }

    fn guess(&self, name: &Ident) -> Option<usize> {
        let (own, meanings) = (expansion(name.span()), self.meanings(name));
        let found = meanings.iter().rev().find_map(|meaning| match meaning {
            Meaning::Variable { number, expansion, .. } => {
                (*expansion == own || name == "self").then_some(Some(*number))
            }
            Meaning::Item => Some(None),
        });
        // A procedural macro's names have an expansion of their own, but see their caller's variables.
        found.unwrap_or_else(|| match meanings.last() {
            Some(&Meaning::Variable { number, may_be_constant: false, .. })
                if name.span().source_text().is_none_or(|text| name != &text) =>
            {
                Some(number)
            }
            _ => None,
        })
    }

    /// The variable that `name` refers to, if it is not an item.
    pub fn resolve(&mut self, name: &Ident) -> Option<usize> {
        let (found, meanings) = (self.guess(name), self.meanings(name));
        let is_item = |meaning| matches!(meaning, &Meaning::Item);
        let check = match found {
            _ if name == "self" || meanings.iter().all(is_item) => quote!(),
            Some(number) => quote!(let _: __p::GiveThisAnotherName<#number> = #name;),
            // Neither a constant nor an import can name a variable. An import also fails for an item
            // that hides one, and a constant for a generic function.
            None if self.has_item(name) => quote!(const _: () = { let _ = #name; };),
            None => quote_spanned!(name.span()=> { use #name as _; }),
        };
        self.check(check);
        found
    }

    /// A new label. Label 0 stands for the function.
    pub fn label(&mut self) -> usize {
        self.labels += 1;
        self.labels
    }

    /// Opens the scope of a loop or a labelled block.
    pub fn enter(&mut self, name: Option<&syn::Label>, is_loop: bool) -> Mark {
        let (name, exit) = (name.map(|label| label.name.clone()), self.label());
        let iteration = is_loop.then(|| (self.label(), false));
        self.targets.push(Target { name: name.clone(), exit, iteration });
        self.open_labelled(name.map(|name| (name, exit)))
    }

    /// What a `break` or a `continue` with this label refers to.
    pub fn target(&mut self, name: Option<&Lifetime>) -> Option<&mut Target> {
        let Some(name) = name else {
            return self.targets.iter_mut().rev().find(|target| target.iteration.is_some());
        };
        let own = expansion(name.ident.span());
        let candidates =
            self.targets.iter_mut().filter(|target| target.name.as_ref() == Some(name));
        let target = candidates.max_by_key(|target| {
            target.name.as_ref().is_some_and(|label| expansion(label.ident.span()) == own)
        })?;
        let number = target.exit;
        self.checks.extend(quote!(if false { break #name __p::GiveThisAnotherName::<#number>; }));
        Some(target)
    }
}
