//! Source positions and snippets for fault reports.

use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};

/// Longer snippets are cut, so that a report keeps to one line for its position.
const MAX_SNIPPET: usize = 72;

/// A node's first token and its text. As tokens, it is a constant of the library's type `Site`.
#[derive(Clone)]
pub struct Site {
    pub span: Span,
    text: String,
}

impl Site {
    pub fn of(node: &impl ToTokens) -> Self {
        let tokens = node.to_token_stream();
        let span = tokens.clone().into_iter().next().map_or_else(Span::call_site, |t| t.span());
        let mut text = write(tokens, 4 * (MAX_SNIPPET + 1));
        if let Some((cut, _)) = text.char_indices().nth(MAX_SNIPPET) {
            text.replace_range(cut.., "...");
        }
        Self { span, text }
    }
}

impl ToTokens for Site {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let (span, text) = (self.span.unwrap(), &self.text);
        let (file, line, column) = (span.file(), span.line() as u32, span.column() as u32);
        tokens.extend(quote!(__p::Site { file: #file, line: #line, column: #column, text: #text }));
    }
}

/// The node as its author spaced it, on one line and without comments.
pub fn source_text(node: &impl ToTokens) -> String {
    write(node.to_token_stream(), usize::MAX)
}

fn write(tokens: TokenStream, limit: usize) -> String {
    let mut writer = Writer { text: String::new(), limit, end: None };
    writer.stream(tokens);
    writer.text
}

struct Writer {
    text: String,
    /// The bytes of text after which the rest may be left out.
    limit: usize,
    end: Option<(usize, usize)>,
}

impl Writer {
    fn stream(&mut self, tokens: TokenStream) {
        for token in tokens {
            if self.text.len() > self.limit {
                return;
            }
            let TokenTree::Group(group) = token else {
                self.token(&token.to_string(), token.span());
                continue;
            };
            let (open, close) = match group.delimiter() {
                Delimiter::Parenthesis => ("(", ")"),
                Delimiter::Brace => ("{", "}"),
                Delimiter::Bracket => ("[", "]"),
                Delimiter::None => {
                    self.stream(group.stream());
                    continue;
                }
            };
            self.token(open, group.span_open());
            self.stream(group.stream());
            self.token(close, group.span_close());
        }
    }

    fn token(&mut self, text: &str, span: Span) {
        let position = |span: proc_macro::Span| (span.line(), span.column());
        let (start, end) = (position(span.unwrap().start()), position(span.unwrap().end()));
        let hugs = self.text.ends_with(['(', '[', '\'']) || matches!(text, ")" | "]" | "," | ";");
        let chained = text == "." && self.end.is_some_and(|last| last.0 != start.0);
        if self.end.is_some_and(|last| last != start) && !hugs && !chained {
            self.text.push(' ');
        }
        self.text.push_str(text);
        self.end = Some(end);
    }
}
