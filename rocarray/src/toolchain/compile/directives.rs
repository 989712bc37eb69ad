//! Finds the places where C++ text can make the preprocessor open a file.
//!
//! The search does not follow comments, strings or `#if`, so it may find a directive that the
//! compiler skips. It never misses one, however it is spelt.

use std::ops::Range;

/// One use of a file.
#[derive(Debug, PartialEq)]
pub(super) enum Directive {
    /// `#include`, `#import` or `__has_include`, with the file's name written out.
    Named {
        name: String,
        quoted: bool,
        /// The name and its delimiters, in the original text.
        span: Range<usize>,
    },
    /// Only the compiler can tell which file is meant.
    Unknown,
}

/// Trigraphs, which older standards replace, and the assembler's and C23's ways to read a file.
const UNKNOWN: [&str; 5] = ["??=", "??/", ".incbin", ".include ", "__has_embed"];
const HAS_INCLUDE: &str = "__has_include";

/// The directives of a text whose lines end in `\n`, in order.
pub(super) fn directives(text: &str) -> Vec<Directive> {
    let joined = Joined::of(text);
    let flat = joined.text.as_str();
    if UNKNOWN.iter().any(|mark| flat.contains(mark)) {
        return vec![Directive::Unknown];
    }
    // Each is the text from where a file's name should start, or `None` if a name would not help.
    let mut uses: Vec<Option<&str>> = Vec::new();
    for (at, sign) in flat.match_indices('#').chain(flat.match_indices("%:")) {
        let before = flat[..at].trim_end_matches(is_blank);
        if before.is_empty() || before.ends_with('\n') || before.ends_with("*/") {
            match split_word(skip_blanks(&flat[at + sign.len()..])) {
                ("include" | "import", rest) => uses.push(Some(rest)),
                ("include_next" | "embed", _) => uses.push(None),
                _ => {}
            }
        }
    }
    for (at, _) in flat.match_indices(HAS_INCLUDE) {
        let (word, rest) = split_word(&flat[at..]);
        let line = flat[..at].rsplit('\n').next().unwrap_or_default();
        let asks_for_support = ["defined", "ifdef", "ifndef"]
            .iter()
            .any(|test| line.trim_end_matches([' ', '\t', '(']).ends_with(test));
        if !asks_for_support {
            uses.push(skip_blanks(rest).strip_prefix('(').filter(|_| word == HAS_INCLUDE));
        }
    }
    uses.sort_by_key(|rest| std::cmp::Reverse(rest.map(str::len)));
    let named = |rest: &str| {
        let rest = skip_blanks(rest);
        let quoted = rest.starts_with('"');
        let (name, _) =
            rest.strip_prefix(['"', '<'])?.split_once(if quoted { '"' } else { '>' })?;
        let start = flat.len() - rest.len();
        let span = joined.original(start)..joined.original(start + name.len() + 1) + 1;
        (!name.contains('\n')).then(|| Directive::Named { name: name.into(), quoted, span })
    };
    uses.into_iter().map(|rest| rest.and_then(named).unwrap_or(Directive::Unknown)).collect()
}

/// Text in which each line that ended in a backslash is joined to the next.
struct Joined {
    text: String,
    /// The place of each join in `text`, and that of the same byte in the original.
    joins: Vec<(usize, usize)>,
}

impl Joined {
    fn of(original: &str) -> Self {
        let (mut text, mut joins, mut read) = (String::new(), vec![(0, 0)], 0);
        for line in original.split_inclusive('\n') {
            read += line.len();
            let continued = line.trim_ascii_end().strip_suffix('\\');
            text += continued.unwrap_or(line);
            joins.extend(continued.map(|_| (text.len(), read)));
        }
        Self { text, joins }
    }

    fn original(&self, at: usize) -> usize {
        let (joined, original) = self.joins[self.joins.partition_point(|join| join.0 <= at) - 1];
        original + (at - joined)
    }
}

/// Clang takes several characters outside ASCII for spaces.
fn is_blank(c: char) -> bool {
    c != '\n' && !c.is_ascii_graphic()
}

/// Skips spaces and comments, within one directive.
fn skip_blanks(mut text: &str) -> &str {
    loop {
        text = text.trim_start_matches(is_blank);
        match text.strip_prefix("/*").and_then(|comment| comment.split_once("*/")) {
            Some((_, rest)) => text = rest,
            None => return text,
        }
    }
}

fn split_word(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_span_is_the_name_in_the_original_however_damaged() {
        let text = "/* é */ %:\\\n/**/inc\\ \nlude \"a\\\n.h\" // #include <b>\n\
                    #if defined(__has_include) && __has_include(<c>)\n#include D\n";
        let spans = |text: &str| -> Vec<_> {
            let spelling = |directive| match directive {
                Directive::Named { span, .. } => text[span].to_owned(),
                Directive::Unknown => "?".into(),
            };
            directives(text).into_iter().map(spelling).collect()
        };
        assert_eq!(spans(text), ["\"a\\\n.h\"", "<c>", "?"]);
        crate::base::mutation::each_mutation(text.as_bytes(), |bytes| {
            let spans = spans(&String::from_utf8_lossy(bytes));
            assert!(spans.iter().all(|span| span.ends_with(['"', '>', '?'])), "{spans:?}");
        });
    }
}
