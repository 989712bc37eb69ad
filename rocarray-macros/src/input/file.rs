//! What the source file shows around a macro's invocation, which rustc does not pass to the macro.

use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};
use syn::Ident;
use syn::ext::IdentExt;

/// The file that holds `span`. Documentation tests and code from other macros may have none.
fn text(span: Span) -> Option<String> {
    std::fs::read_to_string(span.unwrap().local_file()?).ok()
}

/// The file of the macro that is being expanded.
pub struct File(Option<String>);

impl File {
    pub fn read() -> Self {
        Self::of(Span::call_site())
    }

    pub fn of(span: Span) -> Self {
        Self(text(span))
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

    /// Whether the file seems to declare this name as a module, or else as a type or a trait. This
    /// is only a hint, and there is none if it does both or neither.
    pub fn declares_module(&self, name: &Ident) -> Option<bool> {
        let (text, name) = (self.0.as_deref()?, name.unraw().to_string());
        let keywords = text.match_indices(&name).filter_map(|(start, _)| {
            let is_word = |c: char| c.is_alphanumeric() || c == '_';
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
