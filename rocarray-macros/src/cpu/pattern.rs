//! Patterns. A handle is not a Rust reference to its value, so each level is opened on its own.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::visit_mut::VisitMut;
use syn::{Ident, Member};

use super::place::project;
use super::{Rewriter, at};
use crate::ast::{Expr, Pattern, Shape, VariableKind};
use crate::site::Site;

/// What a pattern is matched against.
#[derive(Clone)]
pub struct Subject {
    pub tokens: TokenStream,
    /// Whether `tokens` is the handle of the value, and not the value.
    pub is_place: bool,
}

impl Subject {
    pub fn named(&self, name: &Ident) -> Self {
        Self { tokens: quote!(#name), is_place: self.is_place }
    }

    fn value(&self, site: &Site) -> TokenStream {
        let (tokens, at) = (&self.tokens, at(site));
        if self.is_place { quote!(__c::load(#tokens, #at)) } else { tokens.clone() }
    }
}

/// A pattern as a series of `let`s.
pub struct Steps {
    /// Each is `let PATTERN = VALUE`.
    pub lets: Vec<TokenStream>,
    variables: Vec<usize>,
    refutable: bool,
}

impl Steps {
    fn push(&mut self, pattern: impl ToTokens, value: impl ToTokens) {
        self.lets.push(quote!(let #pattern = #value));
    }
}

impl Rewriter<'_> {
    /// What to match `patterns` against: the place itself if one of them borrows with `ref`.
    pub(super) fn subject<'p>(
        &mut self,
        expr: &Expr,
        patterns: impl IntoIterator<Item = &'p Pattern>,
    ) -> Subject {
        let is_place = patterns.into_iter().any(Pattern::borrows);
        Subject { tokens: if is_place { self.handle(expr) } else { self.expr(expr) }, is_place }
    }

    /// Statements that bind a pattern which cannot fail.
    pub(super) fn bind(&mut self, pattern: &Pattern, value: TokenStream) -> TokenStream {
        let steps = self.steps(pattern, Subject { tokens: value, is_place: false }, false);
        self.statements(steps)
    }

    pub(super) fn statements(&self, steps: Steps) -> TokenStream {
        let lets = self.with_cells(steps);
        quote!(#(#lets;)*)
    }

    /// Conditions that match a pattern.
    pub(super) fn test(&mut self, pattern: &Pattern, subject: Subject) -> TokenStream {
        let steps = self.steps(pattern, subject, true);
        let lets = self.with_cells(steps);
        quote!(#(#lets)&&*)
    }

    /// The steps, and then those that move the `mut` variables into cells.
    fn with_cells(&self, Steps { mut lets, variables, .. }: Steps) -> Vec<TokenStream> {
        let variables = variables.into_iter().map(|variable| &self.variables[variable]);
        for name in variables.filter(|v| v.kind == VariableKind::Mutable).map(|v| &v.name) {
            lets.push(quote!(let #name = &__c::Mem::new(#name)));
        }
        lets
    }

    /// The tuple of the variables, as a value or a pattern. That pattern can fail if one of them
    /// turns out to be a constant.
    pub(super) fn tuple(&self, steps: &Steps) -> TokenStream {
        let names = steps.variables.iter().map(|&variable| &self.variables[variable].name);
        quote!((#(#names,)*))
    }

    pub(super) fn steps(&mut self, pattern: &Pattern, subject: Subject, refutable: bool) -> Steps {
        let mut steps = Steps { lets: Vec::new(), variables: pattern.variables(), refutable };
        self.open(pattern, subject, &mut steps);
        steps
    }

    /// Evaluates the subject once, with its temporaries kept as a `let` keeps them.
    fn hold(&mut self, subject: Subject, steps: &mut Steps) -> Subject {
        let name = self.temporary();
        steps.push(&name, &subject.tokens);
        subject.named(&name)
    }

    /// A pattern that only compares one value, as Rust has it, and where it stands.
    fn comparison<'p>(&self, pattern: &'p Pattern) -> Option<(TokenStream, &'p Site)> {
        match pattern {
            Pattern::Constant(path, site) => {
                let mut path = path.clone();
                self.mapper().visit_expr_path_mut(&mut path);
                Some((quote!(#path), site))
            }
            Pattern::Literal(value, site) => Some((quote!(#value), site)),
            Pattern::Range(range, site) => Some((quote!(#range), site)),
            Pattern::Either(cases) => {
                let cases: Option<Vec<_>> =
                    cases.iter().map(|case| self.comparison(case)).collect();
                let (cases, sites): (Vec<_>, Vec<_>) = cases?.into_iter().unzip();
                Some((quote!(#(#cases)|*), sites[0]))
            }
            _ => None,
        }
    }

    fn open(&mut self, pattern: &Pattern, subject: Subject, steps: &mut Steps) {
        let tokens = &subject.tokens;
        if let Some((native, site)) = self.comparison(pattern) {
            let at = at(site);
            return steps.push(quote!((#native)), quote!(__c::load(#tokens.__roc_base(), #at)));
        }
        match pattern {
            Pattern::Typed(inner, ty) => {
                let (name, ty) = (self.temporary(), self.mapper().ty(ty));
                let ty = if subject.is_place { quote!(&__c::Mem<#ty, _>) } else { quote!(#ty) };
                steps.push(quote!(#name: #ty), tokens);
                self.open(inner, subject.named(&name), steps);
            }
            Pattern::Bind { variable, by_ref, inner, site } => {
                let mut subject = subject;
                if let Some(inner) = inner {
                    subject = self.hold(subject, steps);
                    self.open(inner, subject.clone(), steps);
                }
                let (name, handle) = (self.variables[*variable].at(site.span), &subject.tokens);
                steps.push(
                    &name,
                    match (by_ref, self.variables[*variable].kind) {
                        (Some(true), _) => quote!(__c::Mem::writable(#handle)),
                        (Some(false), _) => quote!(__c::Mem::read_only(#handle)),
                        (None, VariableKind::MaybeConstant) => {
                            let (value, at) = (subject.value(site), at(site));
                            quote!((match __c::Name::NEW {
                            __n => { if false { if let #name = __n.value() {} } __n.kind() }
                        }).take(#value, #at))
                        }
                        (None, _) => subject.value(site),
                    },
                );
            }
            Pattern::Deref(inner, _, site) => {
                self.open(inner, Subject { tokens: subject.value(site), is_place: true }, steps);
            }
            Pattern::Either(cases) => self.either(cases, subject, steps),
            // A variant has no fields to project. `Some` is the only one that device code has.
            Pattern::Sequence(Shape::Named(path), parts, _)
                if path.segments.last().is_none_or(|last| last.ident != "Some") =>
            {
                self.record((0..).map(Member::from).zip(parts), subject, steps);
            }
            Pattern::Sequence(shape, before, after) => {
                self.sequence(shape, before, after.as_deref(), subject, steps);
            }
            Pattern::Struct(_, fields) => {
                let fields = fields.iter().map(|(member, inner)| (member.clone(), inner));
                self.record(fields, subject, steps);
            }
            _ => steps.push(quote!(_), tokens),
        }
    }

    fn sequence(
        &mut self,
        shape: &Shape,
        before: &[Pattern],
        after: Option<&[Pattern]>,
        subject: Subject,
        steps: &mut Steps,
    ) {
        let subject = self.hold(subject, steps);
        let parts: Vec<_> = before.iter().chain(after.unwrap_or_default()).collect();
        let names: Vec<_> = parts.iter().map(|_| self.temporary()).collect();
        let (first, last) = names.split_at(before.len());
        let rest = after.map(|_| quote!(..,));
        let (slots, tokens) = (quote!(#(#first,)* #rest #(#last,)*), &subject.tokens);
        let native = match shape {
            Shape::Tuple => quote!((#slots)),
            Shape::Slice => quote!([#slots]),
            Shape::Named(path) => {
                let path = self.mapper().path(path);
                quote!(#path(#slots))
            }
        };
        steps.push(native, quote!(__c::open(#tokens)));
        for (part, name) in parts.into_iter().zip(&names) {
            self.open(part, subject.named(name), steps);
        }
    }

    fn record<'p>(
        &mut self,
        fields: impl Iterator<Item = (Member, &'p Pattern)>,
        subject: Subject,
        steps: &mut Steps,
    ) {
        let Subject { tokens: whole, is_place } = self.hold(subject, steps);
        for (member, part) in fields {
            let field = project(&quote!(#whole.__roc_base()), &member);
            let tokens = if is_place { field } else { quote!(__c::Whole::part(&#whole, #field)) };
            self.open(part, Subject { tokens, is_place }, steps);
        }
    }

    fn either(&mut self, cases: &[Pattern], subject: Subject, steps: &mut Steps) {
        let subject = self.hold(subject, steps);
        let cases: Vec<_> =
            cases.iter().map(|case| self.steps(case, subject.clone(), true)).collect();
        let tuple = self.tuple(&cases[0]);
        let tests = cases.iter().map(|Steps { lets, .. }| quote!(#(#lets)&&*));
        let found = quote!((#(if #tests { __c::Some(#tuple) } else)* { __c::None }));
        let otherwise = (!steps.refutable).then(|| quote!(else { return __c::unmatched(__cx) }));
        steps.push(quote!(__c::Some(#tuple)), quote!(#found #otherwise));
    }
}
