//! What the source file shows around a macro's invocation, which rustc does not pass to the macro.

use std::cell::RefCell;
use std::rc::Rc;

use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};
use syn::Ident;
use syn::ext::IdentExt;

/// The file that holds `span`. Documentation tests and code from other macros may have none.
fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn text(span: Span) -> Option<String> {
    std::fs::read_to_string(span.unwrap().local_file()?).ok()
}

/// The file of the macro that is being expanded.
pub struct File(Option<Rc<str>>);

thread_local! {
    /// The file of the current expansion, once it has been read.
    static READ: RefCell<Option<Option<Rc<str>>>> = const { RefCell::new(None) };
}

impl File {
    pub fn read() -> Self {
        READ.with_borrow_mut(|read| {
            Self(read.get_or_insert_with(|| text(Span::call_site()).map(Rc::from)).clone())
        })
    }

    /// Starts another expansion.
    pub fn forget() {
        READ.take();
    }

    /// The text after each `keyword name`.
    fn after(&self, keyword: &str, name: &Ident) -> Vec<&str> {
        let (text, head) =
            (self.0.as_deref().unwrap_or_default(), format!("{keyword} {}", name.unraw()));
        let found =
            text.match_indices(&head).filter(|&(start, _)| !text[..start].ends_with(is_word));
        found
            .map(|(start, _)| &text[start + head.len()..])
            .filter(|rest| !rest.starts_with(is_word))
            .collect()
    }

    /// Whether the file seems to have `keyword name`, as in `const N` or `as Other`.
    pub fn has(&self, keyword: &str, name: &Ident) -> bool {
        !self.after(keyword, name).is_empty()
    }

    /// The end of the path in each `path as name`.
    pub fn renamed_to(&self, name: &Ident) -> Vec<syn::Path> {
        let (text, length) =
            (self.0.as_deref().unwrap_or_default(), format!("as {}", name.unraw()).len());
        let original = |rest: &&str| {
            let before = text[..text.len() - rest.len() - length].trim_end();
            syn::parse_str(before.rsplit(|c| !is_word(c) && c != ':').next()?).ok()
        };
        self.after("as", name).iter().filter_map(original).collect()
    }

    /// How many parameters the file's functions of this name have, if they agree.
    pub fn arity(&self, name: &Ident) -> Option<usize> {
        let count = |rest: &&str| {
            let ends =
                rest.match_indices(')').take(16).map(|(end, _)| format!("fn f{}", &rest[..=end]));
            ends.filter_map(|text| syn::parse_str::<syn::Signature>(&text).ok())
                .map(|sig| sig.inputs.len())
                .next()
        };
        let counts: Option<Vec<_>> = self.after("fn", name).iter().map(count).collect();
        counts.and_then(|counts| {
            counts.first().copied().filter(|first| counts.iter().all(|count| count == first))
        })
    }

    /// Whether a `use` of `std` or `core` seems to name this.
    pub fn imports_from_std(&self, name: &Ident) -> bool {
        let text = self.0.as_deref().unwrap_or_default();
        let imports =
            ["use std::", "use core::"].into_iter().flat_map(|head| text.split(head).skip(1));
        imports
            .filter_map(|rest| rest.split(';').next())
            .flat_map(|tree| tree.split(|c| !is_word(c)))
            .any(|word| name == word)
    }

    pub fn declares_trait(&self, name: &Ident) -> bool {
        self.has("trait", name)
    }

    /// Whether the file declares a struct or an enum of this name, and none with a lifetime.
    pub fn declares_plain(&self, name: &Ident) -> bool {
        (self.has("struct", name) || self.has("enum", name))
            && !self.has("type", name)
            && self.borrows(name).is_none()
    }

    /// If the file declares a struct or an alias of this name with a lifetime, its other parameters' number.
    pub fn borrows(&self, name: &Ident) -> Option<usize> {
        let mut declarations =
            ["struct", "type"].into_iter().flat_map(|keyword| self.after(keyword, name));
        let rest = declarations.find(|rest| {
            rest.strip_prefix('<').is_some_and(|inner| inner.trim_start().starts_with('\''))
        })?;
        let lists = rest.match_indices('>').take(8).map(|(end, _)| syn::parse_str(&rest[..=end]));
        let generics: syn::Generics = lists.flatten().next()?;
        Some(generics.params.len() - generics.lifetimes().count())
    }

    /// Whether the file seems to declare a variant of this name, and no type.
    pub fn declares_variant(&self, name: &Ident) -> bool {
        let (text, word) = (self.0.as_deref().unwrap_or_default(), name.unraw().to_string());
        let has_it = |declaration: &str| {
            let mut depth = 0;
            let end = declaration.find(|c| {
                depth += i32::from(c == '{') - i32::from(c == '}');
                c == '}' && depth == 0
            });
            declaration[..end.unwrap_or(0)]
                .split(|c| !is_word(c))
                .skip(1)
                .any(|other| other == word)
        };
        let mut enums =
            text.match_indices("enum ").map(|(start, keyword)| &text[start + keyword.len()..]);
        self.declares_module(name).is_none() && enums.any(has_it)
    }

    /// Whether the file defines a method of this name, and only ones that take `&mut self`.
    pub fn always_mutates(&self, name: &Ident) -> Option<bool> {
        let takes_mut = |rest: &&str| {
            let receiver = rest.split_once('(').and_then(|(_, list)| list.split_once("self"));
            receiver.is_some_and(|(before, _)| {
                before.trim().starts_with('&') && before.ends_with("mut ")
            })
        };
        let definitions = self.after("fn", name);
        (!definitions.is_empty()).then(|| definitions.iter().all(takes_mut))
    }

    /// Whether the file has more methods of this name than `impl`s of comparisons that demand them.
    pub fn defines_inherent(&self, method: &Ident) -> bool {
        let owner = match &*method.to_string() {
            "cmp" => " Ord for",
            "partial_cmp" => " PartialOrd for",
            _ => return self.defines(method),
        };
        self.after("fn", method).len()
            > self.0.as_deref().unwrap_or_default().matches(owner).count()
    }

    pub fn of(span: Span) -> Self {
        Self(text(span).map(Rc::from))
    }

    /// Whether the crate may be known as `rocarray` here. This is only a hint.
    pub fn may_name_rocarray(&self) -> bool {
        self.0.as_ref().is_none_or(|text| text.contains("use rocarray::"))
    }

    /// The text before each `macro_rules! name`.
    fn macros(&self, name: &Ident) -> Vec<&str> {
        let (text, head) = (self.0.as_deref().unwrap_or_default(), format!("macro_rules! {name}"));
        let starts = text.match_indices(&head).map(|(start, _)| start);
        let is_whole = |&start: &usize| text[start + head.len()..].starts_with([' ', '{', '(']);
        starts.filter(is_whole).map(|start| &text[..start]).collect()
    }

    /// Whether the file seems to define a macro of this name. This is only a hint.
    pub fn defines_macro(&self, name: &Ident) -> bool {
        !self.macros(name).is_empty()
    }

    /// Whether it does so only outside all modules and functions, and without `#[roc_device]`.
    pub fn leaves_macro_unmarked(&self, name: &Ident) -> bool {
        let is_unmarked = |before: &&str| before.ends_with('\n') && !is_marked(before);
        self.defines_macro(name) && self.macros(name).iter().all(is_unmarked)
    }

    /// The text before each `fn name`.
    fn definitions(&self, name: &Ident) -> impl Iterator<Item = &str> {
        let (text, head) = (self.0.as_deref().unwrap_or_default(), format!("fn {}", name.unraw()));
        let starts: Vec<_> = text.match_indices(&head).map(|(start, _)| start).collect();
        let is_whole = move |&start: &usize| text[start + head.len()..].starts_with(['(', '<']);
        starts.into_iter().filter(is_whole).map(|start| &text[..start])
    }

    /// Whether the file seems to define a function of this name. This is only a hint.
    pub fn defines(&self, name: &Ident) -> bool {
        self.definitions(name).next().is_some()
    }

    /// Whether the file seems to give the type `owner` an inherent function or a variant of this name,
    /// without the attribute or the derive that makes its twins. This is only a hint.
    pub fn leaves_unmarked(&self, owner: &Ident, name: &Ident) -> bool {
        let (text, word) = (self.0.as_deref().unwrap_or_default(), owner.to_string());
        let is_inherent = |before: &str| {
            let starts = before.rmatch_indices("impl").map(|(start, _)| start);
            let mut starts = starts.filter(|&start| before[..start].ends_with('\n'));
            starts.next().is_some_and(|start| {
                let header = before[start..].split('{').next().unwrap_or_default();
                let is_inside = !before[start..].contains("\n}");
                let is_own = header.split(|c| !is_word(c)).any(|other| other == word);
                is_inside && is_own && !header.contains(" for ") && !is_marked(&before[..start])
            })
        };
        let is_underived = |rest: &&str| {
            let lines = text[..text.len() - rest.len()].lines().rev();
            !lines
                .take_while(|line| !line.ends_with(['}', ';']))
                .any(|line| line.contains("DeviceStruct"))
        };
        match name.to_string().starts_with(char::is_uppercase) {
            true => self.after("enum", owner).iter().any(is_underived),
            false => self.definitions(name).any(is_inherent),
        }
    }

    /// Whether the file seems to import this name from `std` or `core`, and from nowhere else.
    pub fn imports_only_from_std(&self, name: &Ident) -> bool {
        let (text, word) = (self.0.as_deref().unwrap_or_default(), name.to_string());
        let imports =
            text.match_indices("use ").filter_map(|(start, _)| text[start..].split(';').next());
        let mut imports = imports
            .filter(|import| import.split(|c| !is_word(c)).any(|other| other == word))
            .peekable();
        imports.peek().is_some()
            && imports.all(|one| one.starts_with("use std::") || one.starts_with("use core::"))
    }

    /// Whether the file seems to declare this name as a module, or else as a type or a trait. This
    /// is only a hint, and there is none if it does both or neither.
    pub fn declares_module(&self, name: &Ident) -> Option<bool> {
        let (text, name) = (self.0.as_deref()?, name.unraw().to_string());
        let keywords = text.match_indices(&name).filter_map(|(start, _)| {
            let keyword = text[..start].strip_suffix(' ')?.rsplit(|c| !is_word(c)).next();
            keyword.filter(|_| !text[start + name.len()..].starts_with(is_word))
        });
        let kinds =
            keywords.filter(|word| ["mod", "struct", "enum", "type", "trait"].contains(word));
        let mut kinds = kinds.map(|keyword| keyword == "mod");
        kinds.next().filter(|&first| kinds.all(|kind| kind == first))
    }

    /// Whether a name that a closure does not bind seems to be a variable. This is only a hint.
    pub fn may_be_variable(&self, name: &Ident) -> bool {
        let (text, word) = (self.0.as_deref().unwrap_or_default(), name.unraw().to_string());
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        let (mut is_item, mut is_bound) = (false, false);
        for (start, _) in text.match_indices(&word) {
            let (before, after) = (&text[..start], &text[start + word.len()..]);
            let line = before.rsplit(['\n', ';']).next().unwrap_or_default();
            if before.ends_with(is_word) || after.starts_with(is_word) || line.contains("//") {
                continue;
            }
            let is_imported =
                line.trim_start().starts_with("use ") && after.starts_with([',', ';', '}']);
            let opens = |keyword| {
                let pattern = line.rsplit_once(keyword).map(|parts| parts.1);
                pattern.is_some_and(|own| !own.contains(['=', ':']) && !own.contains(" in "))
            };
            let is_typed = after.starts_with(':') && !after.starts_with("::");
            match is_imported || ["const ", "static ", "fn "].iter().any(|own| line.ends_with(own))
            {
                true => is_item = true,
                false => {
                    is_bound |= is_typed || opens("let ") || opens("for ") || line.ends_with('|')
                }
            }
        }
        match word.trim_start_matches('_').starts_with(char::is_uppercase) {
            true => is_bound && !is_item && word != "None" && word != "Self",
            false => is_bound || !is_item,
        }
    }

    /// Whether the file may define a free device function of this name. This is only a hint.
    pub fn may_mark(&self, name: &Ident) -> bool {
        let Some(text) = &self.0 else { return true };
        let marks_module =
            || text.match_indices("mod ").any(|(start, _)| is_marked(&text[..start]));
        self.definitions(name).any(is_marked) || (self.defines(name) && marks_module())
    }
}

/// Whether the item after this text seems to have `#[roc_device]`.
fn is_marked(before: &str) -> bool {
    let mut attributes = before.lines().rev().take_while(|line| !line.ends_with(['}', ';']));
    attributes.any(|line| line.contains("roc_device"))
}

/// The attributes of the item whose `derive` is being expanded, each without its brackets. A derive
/// macro's input lacks the other derives, so only the file shows them.
pub fn attributes_around_derive() -> Option<Vec<TokenStream>> {
    const HERE: &str = "__roc_here";
    fn search(tokens: TokenStream) -> Option<Vec<TokenStream>> {
        let (mut run, mut after_hash) = (Vec::new(), false);
        let is_found = |run: &[TokenStream]| run.iter().any(|one| one.to_string().contains(HERE));
        for token in tokens {
            let is_hash = super::is_punct(&token, '#');
            match token {
                TokenTree::Group(group)
                    if after_hash && group.delimiter() == Delimiter::Bracket =>
                {
                    run.push(group.stream());
                }
                _ if is_hash => {}
                _ if is_found(&run) => return Some(run),
                TokenTree::Group(group) => match search(group.stream()) {
                    None => run.clear(),
                    found => return found,
                },
                _ => run.clear(),
            }
            after_hash = is_hash;
        }
        is_found(&run).then_some(run)
    }
    let (span, text) = (Span::call_site(), text(Span::call_site())?);
    let text = text.trim_start_matches('\u{feff}');
    let earlier_lines = text.split_inclusive('\n').take(span.unwrap().line() - 1);
    let line_start: usize = earlier_lines.map(str::len).sum();
    let (offset, _) = text[line_start..].char_indices().nth(span.unwrap().column() - 1)?;
    let (before, rest) = text.split_at(line_start + offset);
    let after = rest.strip_prefix(&span.source_text()?)?;
    search([before, HERE, after].concat().parse().ok()?)
}
