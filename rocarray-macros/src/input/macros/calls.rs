//! Finds the calls of the user's macros in device code, and replaces them.
//!
//! Calls in types, patterns, constants and inner items stay, for rustc to expand in each copy.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::visit::Visit;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, Ident, Item, ItemMacro, Macro, Pat, Stmt, Token};

use crate::input::file::File;
use crate::input::{Code, Ungroup, prepare_groups};

/// Whether this is a standard macro that takes expressions, and that device code can call.
pub fn is_supported(name: &Ident) -> bool {
    let name = name.to_string();
    let others = ["matches", "panic", "print", "println", "todo", "unimplemented", "unreachable"];
    matches!(name.trim_start_matches("debug_"), "assert" | "assert_eq" | "assert_ne")
        || others.contains(&&*name)
}

/// Whether the desugaring deals with this call, if only by refusing it.
pub fn is_standard(call: &Macro) -> bool {
    const OTHERS: &str = "cfg column compile_error concat dbg env eprint eprintln file format \
        format_args include include_bytes include_str line module_path option_env roc_fn stringify \
        thread_local vec write writeln";
    let Some(name) = call.path.get_ident() else {
        let first = &call.path.segments[0].ident;
        return first == "std" || first == "core" || first == "alloc";
    };
    let is_other = OTHERS.split(' ').any(|other| name == other);
    is_supported(name) || (is_other && !File::of(name.span()).defines_macro(name))
}

/// Shows `visitor` the expressions and the pattern in a standard macro's arguments.
pub fn visit_arguments(call: &mut Macro, visitor: &mut dyn VisitMut) {
    let name = call.path.segments.last().map(|last| last.ident.clone());
    let Some(name) = name.filter(is_supported) else { return };
    let parse = |input: ParseStream| {
        let mut parts = Vec::new();
        while !input.is_empty() {
            let (mut pattern, mut keyword) = (None, None::<Token![if]>);
            if name == "matches" && parts.len() == 1 {
                (pattern, keyword) =
                    (Some(Pat::parse_multi_with_leading_vert(input)?), input.parse()?);
            }
            let has_value = pattern.is_none() || keyword.is_some();
            let value = has_value.then(|| input.parse::<Expr>()).transpose()?;
            parts.push((pattern, keyword, value, input.parse::<Option<Token![,]>>()?));
        }
        Ok(parts)
    };
    let Ok(parts) = call.parse_body_with(parse) else { return };
    call.tokens = TokenStream::new();
    for (mut pattern, keyword, mut value, comma) in parts {
        pattern.iter_mut().for_each(|pattern| visitor.visit_pat_mut(pattern));
        value.iter_mut().for_each(|value| visitor.visit_expr_mut(value));
        call.tokens.extend(quote!(#pattern #keyword #value #comma));
    }
}

/// A `compile_error!` in the place of `node`.
pub fn refusal(node: &impl ToTokens, message: &str) -> TokenStream {
    let spans: Vec<_> = node.to_token_stream().into_iter().map(|token| token.span()).collect();
    let arguments = quote_spanned!(spans[spans.len() - 1]=> (#message));
    quote_spanned!(spans[0]=> ::core::compile_error! #arguments)
}

pub struct Call {
    /// Its position among the calls.
    pub number: usize,
    /// It tells macros apart.
    pub key: String,
    /// What names the macro beside the device code's item.
    pub path: TokenStream,
    /// The rules of a macro that the body defines.
    pub local_rules: Option<TokenStream>,
    pub arguments: TokenStream,
    pub span: Span,
}

/// The outermost calls. It replaces those that are known to fail by errors.
pub fn find(code: &mut impl Code) -> Vec<Call> {
    let mut calls = Vec::new();
    Walker::walk(code, &mut |call, _| {
        calls.push(call);
        None
    });
    calls
}

/// Replaces each call for which `expansion` gives something.
pub fn replace(
    code: &mut impl Code,
    expansion: &mut dyn FnMut(usize, &Macro) -> Option<TokenStream>,
) {
    Walker::walk(code, &mut |call, syntax| expansion(call.number, syntax));
}

/// The definition that this statement is.
pub fn definition(statement: &Stmt) -> Option<(&Ident, &ItemMacro)> {
    let Stmt::Item(Item::Macro(item)) = statement else { return None };
    item.ident.as_ref().filter(|_| item.mac.path.is_ident("macro_rules")).map(|name| (name, item))
}

/// The statements of an expansion.
pub fn statements(expansion: TokenStream) -> syn::Result<Vec<Stmt>> {
    let mut statements = Block::parse_within.parse2(prepare_groups(expansion))?;
    statements
        .retain(|one| !matches!(one, Stmt::Expr(Expr::Verbatim(empty), _) if empty.is_empty()));
    statements.iter_mut().for_each(|statement| Ungroup.visit_stmt_mut(statement));
    Ok(statements)
}

struct Walker<'a> {
    expand: &'a mut dyn FnMut(Call, &Macro) -> Option<TokenStream>,
    calls: usize,
    /// The body's own macros that are in scope, each with its number among all of them and its rules.
    definitions: Vec<(Ident, usize, TokenStream)>,
    defined: usize,
    /// The names that the open blocks import.
    imports: Vec<Ident>,
}

impl Walker<'_> {
    fn walk(code: &mut impl Code, expand: &mut dyn FnMut(Call, &Macro) -> Option<TokenStream>) {
        let (definitions, imports) = Default::default();
        code.accept(&mut Walker { expand, calls: 0, definitions, defined: 0, imports });
    }

    fn expansion(&mut self, call: &mut Macro) -> Option<TokenStream> {
        let (name, first) = (call.path.get_ident(), &call.path.segments[0].ident);
        let is_named = |known: &&(Ident, _, _)| name.is_some_and(|name| name.unraw() == known.0);
        let (mut path, span) = (call.path.to_token_stream(), first.span());
        let mut key = path.to_string();
        let local = self.definitions.iter().rfind(is_named);
        if let Some((name, number, _)) = local {
            // rustc's notes quote this name.
            let name = format_ident!("{name}_{number}_in_device_code", span = span);
            (key, path) = (name.to_string(), name.into_token_stream());
        } else if is_standard(call) {
            if call.tokens.to_string().contains('!') {
                visit_arguments(call, self);
            }
            return None;
        } else if call.path.leading_colon.is_none() && self.imports.contains(first) {
            let message = "device code looks a macro up outside its body; move the `use` there, or \
                           call the macro by its full path";
            return Some(refusal(call, message));
        } else if name.is_some_and(|name| File::of(span).leaves_macro_unmarked(name)) {
            let message = format!(
                "to call `{first}!` in device code, put `#[roc_device]` on its `macro_rules!`"
            );
            return Some(refusal(call, &message));
        } else if first == "$crate" {
            key += &span.unwrap().file();
        }
        let (local_rules, arguments) = (local.map(|known| known.2.clone()), call.tokens.clone());
        self.calls += 1;
        (self.expand)(
            Call { number: self.calls - 1, key, path, local_rules, arguments, span },
            call,
        )
    }

    /// What a statement expands to, if it is a call.
    fn expanded(&mut self, statement: &mut Stmt, is_last: bool) -> Option<Vec<Stmt>> {
        let (call, semicolon) = match statement {
            Stmt::Macro(own) => (&mut own.mac, own.semi_token),
            Stmt::Expr(Expr::Macro(own), semicolon) => (&mut own.mac, *semicolon),
            Stmt::Item(_) => return None,
            _ => {
                self.visit_stmt_mut(statement);
                return None;
            }
        };
        let parsed = statements(self.expansion(call)?);
        let malformed =
            |error| statements(refusal(call, &format!("in this macro's expansion: {error}")));
        let mut parsed = parsed.or_else(malformed).unwrap_or_default();
        if let Some(Stmt::Expr(_, end) | Stmt::Macro(syn::StmtMacro { semi_token: end, .. })) =
            parsed.last_mut()
        {
            *end = end.or(semicolon).or((!is_last).then(Default::default));
        }
        Some(parsed)
    }
}

impl Visit<'_> for Walker<'_> {
    fn visit_use_name(&mut self, name: &syn::UseName) {
        self.imports.push(name.ident.clone());
    }

    fn visit_use_rename(&mut self, name: &syn::UseRename) {
        self.imports.push(name.rename.clone());
    }
}

/// Makes a visitor skip what is not device code.
macro_rules! skip_host_code {
    () => {
        skip_host_code! {
            visit_type_mut Type, visit_generics_mut Generics, visit_attribute_mut Attribute,
            visit_generic_argument_mut GenericArgument, visit_expr_const_mut ExprConst,
            visit_item_const_mut ItemConst, visit_item_enum_mut ItemEnum,
            visit_impl_item_const_mut ImplItemConst, visit_trait_item_const_mut TraitItemConst
        }

        fn visit_expr_repeat_mut(&mut self, repeat: &mut syn::ExprRepeat) {
            self.visit_expr_mut(&mut repeat.expr);
        }
    };
    ($($visit:ident $node:ident),*) => {$(fn $visit(&mut self, _: &mut syn::$node) {})*};
}
pub(super) use skip_host_code;

impl VisitMut for Walker<'_> {
    skip_host_code!();

    fn visit_block_mut(&mut self, block: &mut Block) {
        let (definitions, imports, len) =
            (self.definitions.len(), self.imports.len(), block.stmts.len());
        for statement in &block.stmts {
            if let Stmt::Item(Item::Use(import)) = statement {
                self.visit_item_use(import);
            }
        }
        for (position, mut statement) in std::mem::take(&mut block.stmts).into_iter().enumerate() {
            if let Some((name, item)) = definition(&statement) {
                self.defined += 1;
                self.definitions.push((name.unraw(), self.defined, item.mac.tokens.clone()));
            }
            let expanded = self.expanded(&mut statement, position + 1 == len);
            block.stmts.extend(expanded.unwrap_or_else(|| vec![statement]));
        }
        self.definitions.truncate(definitions);
        self.imports.truncate(imports);
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let Expr::Macro(call) = expr else { return visit_mut::visit_expr_mut(self, expr) };
        let Some(expansion) = self.expansion(&mut call.mac) else { return };
        *expr = syn::parse2(prepare_groups(expansion)).unwrap_or_else(|error| {
            let error =
                refusal(&call.mac, &format!("this macro must expand to one expression: {error}"));
            syn::parse_quote!(#error)
        });
        Ungroup.visit_expr_mut(expr);
    }
}
