//! Patterns. A handle is not a Rust reference to its value, so each level is opened on its own.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::visit_mut::VisitMut;
use syn::{Ident, Member};

use super::Rewriter;
use super::place::project;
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
    /// The same, from a variable. Several patterns may take it, though it need not be `Copy`.
    pub fn named(&self, name: &Ident) -> Self {
        Self { tokens: quote!(__c::copy(&#name)), is_place: self.is_place }
    }

    fn value(&self, at: &TokenStream) -> TokenStream {
        let tokens = &self.tokens;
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

/// Whether a path seems to be `Option::Some`.
fn is_some(path: &syn::Path) -> bool {
    let mut names = path.segments.iter().rev().map(|segment| &segment.ident);
    names.next().is_some_and(|name| name == "Some")
        && names.next().is_none_or(|owner| owner == "Option")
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
    fn comparison(&self, pattern: &Pattern) -> Option<(TokenStream, Site)> {
        match pattern {
            Pattern::Constant(path, site) => {
                let mut path = path.clone();
                self.mapper().visit_expr_path_mut(&mut path);
                Some((quote!(#path), site.clone()))
            }
            Pattern::Struct(path, fields, true) if fields.is_empty() => {
                let ty = self.mapper().path(path);
                Some((quote!(#ty { .. }), Site::of(path)))
            }
            Pattern::Literal(value, site) => Some((quote!(#value), site.clone())),
            Pattern::Range(range, site) => Some((quote!(#range), site.clone())),
            Pattern::Either(cases) => {
                let cases: Option<Vec<_>> =
                    cases.iter().map(|case| self.comparison(case)).collect();
                let (cases, sites): (Vec<_>, Vec<_>) = cases?.into_iter().unzip();
                Some((quote!(#(#cases)|*), sites[0].clone()))
            }
            _ => None,
        }
    }

    fn open(&mut self, pattern: &Pattern, subject: Subject, steps: &mut Steps) {
        let mut subject = subject;
        // A variant gives its type to a subject that has none yet, such as a closure's parameter.
        let first = if let Pattern::Either(cases) = pattern { &cases[0] } else { pattern };
        if let Pattern::Struct(path, _, true) = first {
            subject = self.hold(subject, steps);
            let (path, tokens) = (self.mapper().path(path), &subject.tokens);
            let matched = self.gated(quote!(__c::Matched::of(#tokens)));
            steps
                .push(quote!(()), quote!((if false { if let #path { .. } = #matched.value() {} })));
        }
        let tokens = &subject.tokens;
        if let Some((native, site)) = self.comparison(pattern) {
            let at = self.at(&site);
            let value = self.gated(quote!(__c::load(#tokens.__roc_base(), #at)));
            return steps.push(quote!((#native)), value);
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
                            let (value, at) = (subject.value(&self.at(site)), self.at(site));
                            quote!((match __c::Name::NEW {
                            __n => { if false { if let #name = __n.value() {} } __n.kind() }
                        }).take(#value, #at))
                        }
                        (None, _) => subject.value(&self.at(site)),
                    },
                );
            }
            Pattern::Deref(inner, _, site) => {
                self.open(
                    inner,
                    Subject { tokens: subject.value(&self.at(site)), is_place: true },
                    steps,
                );
            }
            Pattern::Rest(inner) => {
                self.open(
                    inner,
                    Subject { tokens: quote!(__c::Rest::whole(#tokens)), ..subject },
                    steps,
                );
            }
            Pattern::Either(cases) => self.either(cases, subject, steps),
            Pattern::Sequence(shape, before, after) => {
                let enclose = |slots| match shape {
                    Shape::Tuple => quote!((#slots)),
                    Shape::Slice => quote!([#slots]),
                };
                self.sequence(
                    enclose,
                    [Some(before), after.as_ref()].map(|parts| parts.map(Vec::from_iter)),
                    subject,
                    steps,
                );
            }
            // This needs less of the subject's type than the general way.
            Pattern::Struct(path, fields, _) if fields.len() == 1 && is_some(path) => {
                let path = self.mapper().path(path);
                self.sequence(
                    |slots| quote!(#path(#slots)),
                    [Some(vec![&fields[0].1]), None],
                    subject,
                    steps,
                );
            }
            Pattern::Struct(path, fields, is_variant) => {
                self.record(path, fields, *is_variant, subject, steps)
            }
            _ => steps.push(quote!(_), tokens),
        }
    }

    /// `parts` are the patterns before any `..`, and those after it.
    fn sequence(
        &mut self,
        enclose: impl FnOnce(TokenStream) -> TokenStream,
        parts: [Option<Vec<&Pattern>>; 2],
        subject: Subject,
        steps: &mut Steps,
    ) {
        let subject = self.hold(subject, steps);
        let (before, rest) =
            (parts[0].as_ref().map_or(0, Vec::len), parts[1].as_ref().map(|_| quote!(..,)));
        let parts: Vec<_> = parts.into_iter().flatten().flatten().collect();
        let names: Vec<_> = parts.iter().map(|_| self.temporary()).collect();
        let ((first, last), tokens) = (names.split_at(before), &subject.tokens);
        let slots = match (parts.get(before), last) {
            (Some(Pattern::Rest(_)), [middle, last @ ..]) => {
                quote!(#(#first,)* #middle @ .., #(#last,)*)
            }
            _ => quote!(#(#first,)* #rest #(#last,)*),
        };
        steps.push(enclose(slots), quote!(__c::open(#tokens)));
        for (part, name) in parts.into_iter().zip(&names) {
            self.open(part, subject.named(name), steps);
        }
    }

    fn record(
        &mut self,
        path: &syn::Path,
        fields: &[(Member, Pattern)],
        is_variant: bool,
        subject: Subject,
        steps: &mut Steps,
    ) {
        let (whole, is_place) = (self.temporary(), subject.is_place);
        steps.push(&whole, &subject.tokens);
        let (base, members) =
            (quote!(#whole.__roc_base()), fields.iter().map(|(member, _)| member));
        let handles: Vec<_> = if is_variant {
            // A variant has no fields to project, so this borrows them for as long as it takes their addresses.
            let (path, names) =
                (self.mapper().path(path), Vec::from_iter(fields.iter().map(|_| self.temporary())));
            let found = quote!((match #base { __b => match *__c::Mem::as_ptr(__b) {
                #path { #(#members: ref #names,)* .. } => __c::Some((#(__c::Mem::payload(__b, #names),)*)),
                _ => __c::None,
            }}));
            let otherwise =
                (!steps.refutable).then(|| quote!(else { return __c::unmatched(__cx) }));
            steps.push(quote!(__c::Some((#(#names,)*))), quote!(#found #otherwise));
            names.iter().map(ToTokens::to_token_stream).collect()
        } else {
            members.map(|member| project(&base, member)).collect()
        };
        for ((_, part), field) in fields.iter().zip(handles) {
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
