//! The standard macros that device code may use.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::parse::ParseStream;
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;
use syn::{BinOp, Pat, Token, UnOp};

use super::format::Format;
use super::{Desugarer, refuse};
use crate::ast::{Arm, Expr, Message, Pattern, Shape};
use crate::input::{Ungroup, cfg};
use crate::site::{Site, source_text};

pub const NO_HEAP: &str = "device code cannot allocate; use a fixed array such as `[0.0; 16]`, \
    `shared()`, or pass an array to the kernel";

/// One argument of a macro, prepared as the rest of the body has been.
pub fn argument(input: ParseStream) -> syn::Result<syn::Expr> {
    let mut expr = input.parse()?;
    Ungroup.visit_expr_mut(&mut expr);
    cfg::Strip.visit_expr_mut(&mut expr);
    cfg::check_stripped(|leftover| leftover.visit_expr_mut(&mut expr))?;
    Ok(expr)
}

/// An argument, and the comma after it if there is one.
fn leading(input: ParseStream) -> syn::Result<syn::Expr> {
    let expr = argument(input)?;
    input.parse::<Option<Token![,]>>()?;
    Ok(expr)
}

impl Desugarer<'_> {
    pub(super) fn macro_call(&mut self, call: &syn::Macro) -> syn::Result<Expr> {
        let segments: Vec<_> = call.path.segments.iter().map(|s| s.ident.to_string()).collect();
        let name = match &segments[..] {
            [name] => name,
            [owner, name] if owner == "std" || owner == "core" => name,
            _ => "",
        };
        let site = Site::of(call);
        let debug = name.strip_prefix("debug_").filter(|rest| rest.starts_with("assert"));
        let (example, expr) = call.parse_body_with(|input: ParseStream| {
            let mut panic = |prefix, bare| Ok((quote!(), self.panic(input, prefix, bare, &site)?));
            Ok(match debug.unwrap_or(name) {
                "panic" => return panic("", "explicit panic"),
                "todo" => return panic("not yet implemented: ", "not yet implemented"),
                "unimplemented" => return panic("not implemented: ", "not implemented"),
                "unreachable" => {
                    let bare = "internal error: entered unreachable code";
                    return panic(&format!("{bare}: "), bare);
                }
                "print" => (quote!(""), self.print(input, "", &site)?),
                "println" => (quote!(), self.print(input, "\n", &site)?),
                "assert" => (quote!(true), self.assert(input, &site)?),
                "assert_eq" => (quote!(0, 0), self.compare(input, true, &site)?),
                "assert_ne" => (quote!(0, 1), self.compare(input, false, &site)?),
                "matches" => (quote!(0, _), self.matches(input)?),
                "vec" | "format" => return refuse(&call.path, NO_HEAP),
                "eprint" | "eprintln" | "dbg" | "write" | "writeln" => {
                    let message =
                        format!("`{name}!` is not available in device code; use `println!`");
                    return refuse(&call.path, &message);
                }
                "compile_error" => return refuse(call, &input.parse::<syn::LitStr>()?.value()),
                "cfg" => {
                    let predicate: TokenStream = input.parse()?;
                    (quote!(all()), Expr::Literal(syn::parse_quote!(::core::cfg!(#predicate))))
                }
                _ => {
                    let message = format!(
                        "`{}!` is not available in device code; put it in a `const`, or pass its \
                         value to the kernel",
                        segments.join("::")
                    );
                    return refuse(&call.path, &message);
                }
            })
        })?;
        if let Some(name) = call.path.get_ident() {
            // If the user has another macro of this name, rustc finds the name ambiguous.
            let import = quote_spanned!(name.span()=> use __p::standard_macros::*;);
            self.scope.check(quote!({ #import if false { #name!(#example); } }));
        }
        if debug.is_none() {
            return Ok(expr);
        }
        let enabled = Expr::Literal(syn::parse_quote!(::core::cfg!(debug_assertions)));
        Ok(Expr::If(Box::new(enabled), Box::new(expr), None, site.span))
    }

    /// `text` is an expression of the operands, which are `first` and then `operands`.
    fn message(
        &mut self,
        mut first: Vec<Expr>,
        operands: &[syn::Expr],
        text: TokenStream,
        site: &Site,
    ) -> syn::Result<Box<Message>> {
        first.extend(self.exprs(operands)?);
        let formatter =
            quote!(|__roc_operands: &[__p::Operand]| ::std::string::String::from(#text));
        Ok(Box::new(Message { operands: first, formatter, site: site.clone() }))
    }

    fn panic(
        &mut self,
        input: ParseStream,
        prefix: &str,
        bare: &str,
        site: &Site,
    ) -> syn::Result<Expr> {
        let (text, operands) = match Format::parse(input, 0)? {
            Some(Format { text, operands }) => {
                (quote!(::std::format!("{}{}", #prefix, #text)), operands)
            }
            None => (quote!(#bare), Vec::new()),
        };
        self.message(Vec::new(), &operands, text, site).map(Expr::Panic)
    }

    fn print(&mut self, input: ParseStream, end: &str, site: &Site) -> syn::Result<Expr> {
        let (text, operands) = match Format::parse(input, 0)? {
            Some(Format { text, operands }) => (quote!(#text + #end), operands),
            None => (quote!(#end), Vec::new()),
        };
        self.message(Vec::new(), &operands, text, site).map(Expr::Print)
    }

    fn assert(&mut self, input: ParseStream, site: &Site) -> syn::Result<Expr> {
        let condition = leading(input)?;
        let holds = self.node(&condition)?;
        let bare = format!("assertion failed: {}", source_text(&condition));
        Ok(unless(holds, self.panic(input, "", &bare, site)?, site))
    }

    fn compare(&mut self, input: ParseStream, equal: bool, site: &Site) -> syn::Result<Expr> {
        let sides = self.exprs(&[leading(input)?, leading(input)?])?;
        let (detail, operands) = match Format::parse(input, 2)? {
            Some(Format { text, operands }) => (quote!(::std::format!(": {}", #text)), operands),
            None => (quote!(""), Vec::new()),
        };
        let operator = if equal { "==" } else { "!=" };
        let text = quote!(::std::format!(
            "assertion `left {} right` failed{}\n  left: {:?}\n right: {:?}",
            #operator, #detail, __roc_operands[0], __roc_operands[1]
        ));
        let ((left_pattern, left), (right_pattern, right)) =
            (self.temporary(site), self.temporary(site));
        let values = || [left, right].map(|variable| Expr::Local(variable, site.span));
        let panic = Expr::Panic(self.message(values().into(), &operands, text, site)?);
        let [left, right] = values().map(Box::new);
        let spans = [site.span; 2];
        let op = if equal { BinOp::Eq(Token![==](spans)) } else { BinOp::Ne(Token![!=](spans)) };
        let body =
            unless(Box::new(Expr::Compare(op, left, right, site.clone(), false)), panic, site);
        let pattern = Pattern::Sequence(Shape::Tuple, vec![left_pattern, right_pattern], None);
        let arm = Arm { pattern, guard: None, body };
        Ok(Expr::Match(Box::new(Expr::Tuple(sides)), vec![arm], site.span))
    }

    fn matches(&mut self, input: ParseStream) -> syn::Result<Expr> {
        let value = leading(input)?;
        let mut pattern = Pat::parse_multi_with_leading_vert(input)?;
        cfg::Strip.visit_pat_mut(&mut pattern);
        let keyword: Option<Token![if]> = input.parse()?;
        let guard = keyword.map(|_| argument(input)).transpose()?;
        input.parse::<Option<Token![,]>>()?;
        let arms = quote!(#pattern #keyword #guard => true, _ => false);
        self.match_arms(&syn::parse_quote_spanned!(value.span()=> match (#value) { #arms }))
    }
}

fn unless(holds: Box<Expr>, then: Expr, site: &Site) -> Expr {
    let fails =
        Expr::Unary(UnOp::Not(Token![!](site.span)), holds, site.clone(), super::hint::NUMBER);
    Expr::If(Box::new(fails), Box::new(then), None, site.span)
}
