//! The standard macros that device code may use.

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::ParseStream;
use syn::{Expr, Ident, Lit, LitStr, Pat, Token};

pub const NO_HEAP: &str = "device code cannot allocate; use a fixed array such as `[0.0; 16]`, \
    `shared()`, or pass an array to the kernel";

/// A macro call, parsed.
pub enum Macro {
    /// `panic!`, `unreachable!`, `todo!` or `unimplemented!`.
    Panic(Message),
    /// `print!` or `println!`. The message holds any line break.
    Print(Message),
    /// `assert!`, or `debug_assert!` if `debug`.
    Assert { debug: bool, condition: Expr, message: Message },
    /// `assert_eq!` and its kin. The formatter takes `left` and `right`, then the message's own
    /// operands.
    Compare { debug: bool, equal: bool, left: Expr, right: Box<Expr>, message: Message },
    /// `matches!`, as the `match` that it stands for.
    Matches(Expr),
}

/// Text with values from the device.
pub struct Message {
    /// What to evaluate, by reference and in order, once the message is wanted.
    pub operands: Vec<Expr>,
    /// A closure that coerces to `fn(&[Operand]) -> String`.
    pub formatter: TokenStream,
}

impl Macro {
    /// Parses a call, or says what to write in its place.
    pub fn parse(call: &syn::Macro) -> syn::Result<Self> {
        let name = call.path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default();
        let debug = name.starts_with("debug_assert");
        let refuse = |message: &str| Err(syn::Error::new_spanned(&call.path, message));
        let panic = |prefix: &'static str, bare: &'static str| {
            call.parse_body_with(|input: ParseStream| {
                let format = Format::parse(input, 0)?;
                Ok(Self::Panic(match format {
                    Some(Format { text, operands }) => {
                        Message::new(operands, quote!(::std::format!("{}{}", #prefix, #text)))
                    }
                    None => Message::fixed(bare),
                }))
            })
        };
        match name.strip_prefix("debug_").filter(|_| debug).unwrap_or(&name) {
            "panic" => panic("", "explicit panic"),
            "unreachable" => panic(
                "internal error: entered unreachable code: ",
                "internal error: entered unreachable code",
            ),
            "todo" => panic("not yet implemented: ", "not yet implemented"),
            "unimplemented" => panic("not implemented: ", "not implemented"),
            "print" => call.parse_body_with(|input: ParseStream| print(input, "")),
            "println" => call.parse_body_with(|input: ParseStream| print(input, "\n")),
            "assert" => call.parse_body_with(|input: ParseStream| assert(input, debug)),
            "assert_eq" => call.parse_body_with(|input: ParseStream| compare(input, debug, true)),
            "assert_ne" => call.parse_body_with(|input: ParseStream| compare(input, debug, false)),
            "matches" => call.parse_body_with(matches),
            "vec" | "format" => refuse(NO_HEAP),
            "eprint" | "eprintln" | "dbg" | "write" | "writeln" => {
                refuse(&format!("`{name}!` is not available in device code; use `println!`"))
            }
            _ => refuse(&format!(
                "`{name}!` cannot be expanded inside device code; write a `#[roc_device]` \
                 function, or let the macro generate the whole kernel"
            )),
        }
    }
}

impl Message {
    fn new(operands: Vec<Expr>, text: TokenStream) -> Self {
        let private = super::private();
        Self { operands, formatter: quote!(|__roc_operands: &[#private::Operand]| #text) }
    }

    fn fixed(text: &str) -> Self {
        Self::new(Vec::new(), quote!(::std::string::String::from(#text)))
    }
}

fn print(input: ParseStream, end: &str) -> syn::Result<Macro> {
    Ok(Macro::Print(match Format::parse(input, 0)? {
        Some(Format { text, operands }) => Message::new(operands, quote!(#text + #end)),
        None => Message::fixed(end),
    }))
}

fn assert(input: ParseStream, debug: bool) -> syn::Result<Macro> {
    let condition: Expr = input.parse()?;
    input.parse::<Option<Token![,]>>()?;
    let message = match Format::parse(input, 0)? {
        Some(Format { text, operands }) => Message::new(operands, text),
        None => Message::fixed(&format!("assertion failed: {}", super::source_text(&condition))),
    };
    Ok(Macro::Assert { debug, condition, message })
}

fn compare(input: ParseStream, debug: bool, equal: bool) -> syn::Result<Macro> {
    let left = input.parse()?;
    input.parse::<Token![,]>()?;
    let right = input.parse()?;
    input.parse::<Option<Token![,]>>()?;
    let (detail, operands) = match Format::parse(input, 2)? {
        Some(Format { text, operands }) => (quote!(::std::format!(": {}", #text)), operands),
        None => (quote!(""), Vec::new()),
    };
    let operator = if equal { "==" } else { "!=" };
    let text = quote!(::std::format!(
        "assertion `left {} right` failed{}\n  left: {:?}\n right: {:?}",
        #operator, #detail, __roc_operands[0], __roc_operands[1]
    ));
    Ok(Macro::Compare { debug, equal, left, right, message: Message::new(operands, text) })
}

fn matches(input: ParseStream) -> syn::Result<Macro> {
    let value: Expr = input.parse()?;
    input.parse::<Token![,]>()?;
    let pattern = Pat::parse_multi_with_leading_vert(input)?;
    let keyword: Option<Token![if]> = input.parse()?;
    let guard: Option<Expr> = keyword.map(|_| input.parse()).transpose()?;
    input.parse::<Option<Token![,]>>()?;
    let arms = quote!(#pattern #keyword #guard => true, _ => false);
    Ok(Macro::Matches(syn::parse_quote!((match (#value) { #arms }))))
}

/// A format string and its arguments.
struct Format {
    /// A `format!` call that reads the operands from `__roc_operands`.
    text: TokenStream,
    operands: Vec<Expr>,
}

impl Format {
    /// Parses the rest of the input, numbering operands from `first`.
    fn parse(input: ParseStream, first: usize) -> syn::Result<Option<Self>> {
        if input.is_empty() {
            return Ok(None);
        }
        let template: LitStr = input.parse()?;
        let mut arguments: Vec<(Option<Ident>, Expr)> = Vec::new();
        while input.parse::<Option<Token![,]>>()?.is_some() && !input.is_empty() {
            let named = input.peek(Ident) && input.peek2(Token![=]) && !input.peek2(Token![==]);
            let name = named.then(|| input.parse()).transpose()?;
            if named {
                input.parse::<Token![=]>()?;
            }
            arguments.push((name, input.parse()?));
        }
        for name in captured_names(&template)? {
            if !arguments.iter().any(|(given, _)| given.as_ref() == Some(&name)) {
                arguments.push((Some(name.clone()), syn::parse_quote!(#name)));
            }
        }
        let mut operands = Vec::new();
        let arguments = arguments.into_iter().map(|(name, value)| {
            let name = name.map(|name| quote!(#name =));
            if matches!(&value, Expr::Lit(literal) if matches!(literal.lit, Lit::Str(_))) {
                return quote!(#name #value);
            }
            let index = first + operands.len();
            operands.push(value);
            quote!(#name __roc_operands[#index])
        });
        let text = quote!(::std::format!(#template #(, #arguments)*));
        Ok(Some(Self { text, operands }))
    }
}

/// The variables that a format string names, as in `{x:.3}`.
fn captured_names(template: &LitStr) -> syn::Result<Vec<Ident>> {
    let text = template.value().replace("{{", "");
    let mut names = Vec::new();
    for (field, _) in text.split('{').skip(1).filter_map(|rest| rest.split_once('}')) {
        let (name, spec) = field.split_once(':').unwrap_or((field, ""));
        if spec.contains('$') || spec.contains(".*") {
            let message = "device code formats with fixed widths and precisions; write `{:8.3}`";
            return Err(syn::Error::new(template.span(), message));
        }
        if let Ok(mut name) = syn::parse_str::<Ident>(name) {
            name.set_span(template.span());
            names.push(name);
        }
    }
    Ok(names)
}
