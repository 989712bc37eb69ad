//! Macros that a body defines, which can name the variables and labels before them.
//!
//! A copy of such a macro outside the function expands its calls, so those names come back cut off from
//! their variables. Each is replaced by the token in the definition that it stems from, and rustc then
//! resolves that. If the token would mean something else at the call, the call is refused.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, Ident, Item, Lifetime, Member, Stmt};

use super::arms;
use super::calls::{definition, refusal, skip_host_code, visit_arguments};
use crate::input::{Code, expansion, is_punct, is_same_name};

/// Reconnects the names, and removes the definitions. No call of the user's macros may be left.
pub fn settle_local_macros(code: &mut impl Code) {
    if code.to_token_stream().to_string().contains("macro_rules") {
        code.accept(&mut Resolver { scope: Vec::new(), shadowed: None });
    }
}

enum Entry {
    /// A label if true, and else a variable.
    Name(Ident, bool),
    /// The tokens of a definition.
    Definition(Vec<TokenTree>),
}

struct Resolver {
    scope: Vec<Entry>,
    /// A name in the current expression that cannot be reconnected.
    shadowed: Option<Ident>,
}

fn leaves(tokens: TokenStream, found: &mut Vec<TokenTree>) {
    for token in tokens {
        if let TokenTree::Group(group) = &token {
            leaves(group.stream(), found);
        } else {
            found.push(token);
        }
    }
}

/// Whether these statements may call the macro `name`.
fn mention<'a>(statements: impl Iterator<Item = &'a Stmt>, name: &Ident) -> bool {
    let mut tokens = Vec::new();
    statements.for_each(|statement| leaves(statement.to_token_stream(), &mut tokens));
    let is_name =
        |token: &TokenTree| matches!(token, TokenTree::Ident(own) if own.unraw() == name.unraw());
    let is_bang = |token: &TokenTree| {
        matches!(token, TokenTree::Punct(own) if own.spacing() == proc_macro2::Spacing::Alone)
            && is_punct(token, '!')
    };
    tokens.windows(2).any(|pair| is_name(&pair[0]) && is_bang(&pair[1]))
}

impl Resolver {
    fn declaration(&self, name: &Ident, is_label: bool, end: usize) -> Option<usize> {
        self.scope[..end].iter().rposition(
            |entry| matches!(entry, Entry::Name(own, kind) if *kind == is_label && is_same_name(own, name)),
        )
    }

    /// The definition before `end` that has the token which was expanded to `text` at `span`.
    fn source(&self, text: &str, span: Span, end: usize) -> Option<(usize, Span)> {
        let place =
            |span: Span| (span.unwrap().line(), span.unwrap().column(), span.unwrap().file());
        let is_source = |token: &&TokenTree| {
            token.to_string() == text
                && place(token.span()) == place(span)
                && expansion(token.span()) != expansion(span)
        };
        self.scope[..end].iter().enumerate().rev().find_map(|(position, entry)| match entry {
            Entry::Definition(tokens) => Some((position, tokens.iter().find(is_source)?.span())),
            Entry::Name(..) => None,
        })
    }

    /// The span with which `name` has its meaning here. `text` is the token that spells it.
    fn reconnect(&mut self, name: &Ident, is_label: bool, text: &str) -> Span {
        let (mut traced, mut end) = (name.clone(), self.scope.len());
        while self.declaration(&traced, is_label, end).is_none()
            && let Some((position, span)) = self.source(text, traced.span(), end)
        {
            traced.set_span(span);
            end = position;
        }
        let [meant, found] =
            [end, self.scope.len()].map(|end| self.declaration(&traced, is_label, end));
        if meant != found && meant.is_some() {
            self.shadowed = Some(name.clone());
        }
        if meant == found { traced.span() } else { name.span() }
    }

    fn scoped(&mut self, visit: impl FnOnce(&mut Self)) {
        let len = self.scope.len();
        visit(self);
        self.scope.truncate(len);
    }
}

impl VisitMut for Resolver {
    skip_host_code!();

    fn visit_block_mut(&mut self, block: &mut Block) {
        self.scoped(|this| {
            for statement in &mut block.stmts {
                if let Some((_, item)) = definition(statement) {
                    let mut tokens = Vec::new();
                    leaves(item.mac.tokens.clone(), &mut tokens);
                    this.scope.push(Entry::Definition(tokens));
                } else if !matches!(statement, Stmt::Item(_)) {
                    this.visit_stmt_mut(statement);
                    if let Some(error) = this.shadowed.take().map(|name| shadowing(&name)) {
                        *statement = syn::parse_quote!(#error;);
                    }
                }
            }
        });
        // A definition stays if a type, a constant or an inner function calls it.
        for position in (0..block.stmts.len()).rev() {
            let Some((name, _)) = definition(&block.stmts[position]) else { continue };
            let earlier = block.stmts[..position].iter().filter(|one| definition(one).is_none());
            if !mention(block.stmts[position + 1..].iter(), name) {
                block.stmts.remove(position);
            } else if mention(earlier, name) {
                // The copies of a block have its items first.
                let error =
                    refusal(name, "this block calls another macro of this name; rename one");
                block.stmts[position] = syn::parse_quote!(#error;);
            } else if let Stmt::Item(Item::Macro(item)) = &mut block.stmts[position] {
                item.attrs.clear();
                arms::add(item);
            }
        }
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Let(binding) => {
                self.visit_expr_mut(&mut binding.expr);
                self.visit_pat_mut(&mut binding.pat);
            }
            Expr::Binary(both) => self.visit_expr_binary_mut(both),
            Expr::If(branch) => {
                self.scoped(|this| {
                    this.visit_expr_mut(&mut branch.cond);
                    this.visit_block_mut(&mut branch.then_branch);
                });
                branch.else_branch.iter_mut().for_each(|(_, other)| self.visit_expr_mut(other));
            }
            Expr::ForLoop(each) => self.scoped(|this| {
                this.visit_expr_mut(&mut each.expr);
                each.label.iter_mut().for_each(|label| this.visit_label_mut(label));
                this.visit_pat_mut(&mut each.pat);
                this.visit_block_mut(&mut each.body);
            }),
            Expr::Path(path) if path.qself.is_none() && path.path.get_ident().is_some() => {
                let name = &mut path.path.segments[0].ident;
                name.set_span(self.reconnect(name, false, &name.to_string()));
            }
            _ => self.scoped(|this| visit_mut::visit_expr_mut(this, expr)),
        }
        if let Some(error) = self.shadowed.take().map(|name| shadowing(&name)) {
            *expr = syn::parse_quote!(#error);
        }
    }

    fn visit_local_mut(&mut self, local: &mut syn::Local) {
        local.init.iter_mut().for_each(|init| self.visit_local_init_mut(init));
        self.visit_pat_mut(&mut local.pat);
    }

    fn visit_arm_mut(&mut self, arm: &mut syn::Arm) {
        self.scoped(|this| visit_mut::visit_arm_mut(this, arm));
    }

    fn visit_signature_mut(&mut self, signature: &mut syn::Signature) {
        self.scope.clear();
        visit_mut::visit_signature_mut(self, signature);
    }

    fn visit_receiver_mut(&mut self, receiver: &mut syn::Receiver) {
        self.scope.push(Entry::Name(receiver.self_token.into(), false));
    }

    fn visit_pat_ident_mut(&mut self, name: &mut syn::PatIdent) {
        self.scope.push(Entry::Name(name.ident.clone(), false));
        visit_mut::visit_pat_ident_mut(self, name);
    }

    fn visit_label_mut(&mut self, label: &mut syn::Label) {
        self.scope.push(Entry::Name(label.name.ident.clone(), true));
    }

    fn visit_lifetime_mut(&mut self, label: &mut Lifetime) {
        label.set_span(self.reconnect(&label.ident, true, &label.ident.to_string()));
    }

    // The short form of a field is printed from its member.
    fn visit_field_value_mut(&mut self, field: &mut syn::FieldValue) {
        self.visit_expr_mut(&mut field.expr);
        match (&mut field.member, field.colon_token, &field.expr) {
            (Member::Named(name), None, Expr::Path(path)) => {
                name.set_span(path.path.segments[0].ident.span())
            }
            _ => field.colon_token = field.colon_token.or(Some(Default::default())),
        }
    }

    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        self.scoped(|this| visit_arguments(call, this));
    }

    // The names in a format string have its span, so all must be from outside the macro.
    fn visit_lit_str_mut(&mut self, template: &mut syn::LitStr) {
        let (value, text, own) = (template.value(), template.token().to_string(), template.span());
        let fields = value.split('{').skip(1).filter_map(|rest| rest.split(['}', ':']).next());
        let spans =
            fields.filter_map(|field| syn::parse_str::<Ident>(field).ok()).map(|mut name| {
                name.set_span(own);
                self.reconnect(&name, false, &text)
            });
        if let [first, rest @ ..] = &spans.collect::<Vec<_>>()[..]
            && rest.iter().all(|span| expansion(*span) == expansion(*first))
        {
            template.set_span(*first);
        }
    }
}

fn shadowing(name: &Ident) -> TokenStream {
    let message = format!(
        "`{name}` is declared again between this macro and a call of it; give one of them another name"
    );
    refusal(name, &message)
}
