//! Source positions and snippets for fault reports.

use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};

/// Longer snippets are cut, so that a report keeps to one line for its position.
const MAX_SNIPPET: usize = 72;

/// A constant expression of type `Site` for the node's first token and text.
pub fn site(node: &impl ToTokens) -> TokenStream {
    let private = super::private();
    let first = node.to_token_stream().into_iter().next();
    let span = first.map_or_else(Span::call_site, |token| token.span()).unwrap();
    let (file, line, column) = (span.file(), span.line() as u32, span.column() as u32);
    let mut text = source_text(node);
    if let Some((cut, _)) = text.char_indices().nth(MAX_SNIPPET) {
        text.replace_range(cut.., "...");
    }
    quote!(#private::Site { file: #file, line: #line, column: #column, text: #text })
}

/// The node as its author spaced it, on one line and without comments.
pub fn source_text(node: &impl ToTokens) -> String {
    let mut writer = Writer { text: String::new(), end: None };
    writer.stream(node.to_token_stream());
    writer.text
}

struct Writer {
    text: String,
    end: Option<(usize, usize)>,
}

impl Writer {
    fn stream(&mut self, tokens: TokenStream) {
        for token in tokens {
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
