//! Patterns. A handle is not a Rust reference to its value, so each level is opened on its own.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::punctuated::Punctuated;
use syn::visit::{self, Visit};
use syn::{Expr, Ident, Member, Pat, PatIdent, Token};

use super::place::{Access, project};
use super::types::Mapper;
use super::{Kind, Rewriter, site};
use crate::syntax::names_constant;

/// What a pattern is matched against.
#[derive(Clone)]
pub struct Subject {
    pub tokens: TokenStream,
    /// Whether `tokens` is the handle of the value, and not the value.
    pub is_place: bool,
}

impl Subject {
    pub fn value(tokens: impl ToTokens) -> Self {
        Self { tokens: tokens.into_token_stream(), is_place: false }
    }

    pub fn named(&self, name: &Ident) -> Self {
        Self { tokens: quote!(#name), is_place: self.is_place }
    }
}

/// A pattern as a series of `let`s.
#[derive(Default)]
pub struct Steps {
    /// Each is `let PATTERN = VALUE`.
    pub lets: Vec<TokenStream>,
    pub variables: Vec<(Ident, Kind)>,
    refutable: bool,
}

impl Steps {
    fn push(&mut self, pattern: impl ToTokens, value: impl ToTokens) {
        self.lets.push(quote!(let #pattern = #value));
    }

    /// The tuple of the variables, as a value or a pattern.
    pub fn tuple(&self) -> TokenStream {
        let names = self.variables.iter().map(|(name, _)| name);
        quote!((#(#names,)*))
    }
}

/// Every name in a pattern that may be a variable.
pub fn names(pattern: &Pat) -> Vec<&PatIdent> {
    struct Finder<'a>(Vec<&'a PatIdent>);
    impl<'a> Visit<'a> for Finder<'a> {
        fn visit_pat_ident(&mut self, name: &'a PatIdent) {
            self.0.push(name);
            visit::visit_pat_ident(self, name);
        }
    }
    let mut finder = Finder(Vec::new());
    finder.visit_pat(pattern);
    finder.0
}

fn is_named(path: &syn::Path, name: &str) -> bool {
    path.segments.last().is_some_and(|last| last.ident == name)
}

/// Whether a pattern only compares a number or an enum.
fn is_test(pattern: &Pat, refutable: bool) -> bool {
    match pattern {
        Pat::Lit(_) | Pat::Range(_) | Pat::Path(_) => true,
        Pat::Ident(name) => {
            let plain = name.mutability.is_none() && name.by_ref.is_none() && name.subpat.is_none();
            refutable && plain && names_constant(&name.ident)
        }
        Pat::Or(cases) => cases.cases.iter().all(|case| is_test(case, refutable)),
        _ => false,
    }
}

impl Rewriter<'_> {
    /// What to match `patterns` against: the place itself if one of them borrows with `ref`.
    pub(super) fn subject<'p>(
        &mut self,
        expr: &Expr,
        patterns: impl IntoIterator<Item = &'p Pat>,
    ) -> syn::Result<Subject> {
        let is_place = patterns.into_iter().flat_map(names).any(|name| name.by_ref.is_some());
        let tokens = if is_place { self.handle(expr, Access::Write)? } else { self.expr(expr)? };
        Ok(Subject { tokens, is_place })
    }

    /// Statements that bind a pattern which cannot fail, and bring its variables into scope.
    pub(super) fn bind(
        &mut self,
        pattern: &Pat,
        value: TokenStream,
        is_closure: bool,
    ) -> syn::Result<TokenStream> {
        let mut steps = self.steps(pattern, Subject::value(value), false)?;
        if is_closure {
            steps.variables.iter_mut().for_each(|variable| variable.1 = Kind::Closure);
        }
        Ok(self.statements(steps))
    }

    pub(super) fn statements(&mut self, mut steps: Steps) -> TokenStream {
        let mut lets = std::mem::take(&mut steps.lets);
        lets.extend(self.declare(steps.variables));
        quote!(#(#lets;)*)
    }

    /// Conditions that match a pattern, and bring its variables into scope.
    pub(super) fn test(&mut self, pattern: &Pat, subject: Subject) -> syn::Result<TokenStream> {
        let Steps { mut lets, variables, .. } = self.steps(pattern, subject, true)?;
        lets.extend(self.declare(variables));
        Ok(quote!(#(#lets)&&*))
    }

    /// Brings variables into scope. Gives the `let`s that move the mutable ones into cells.
    fn declare(&mut self, variables: Vec<(Ident, Kind)>) -> Vec<TokenStream> {
        let cells = variables.iter().filter(|(_, kind)| *kind == Kind::Cell);
        let lets = cells.map(|(name, _)| quote!(let #name = &__c::Mem::new(#name))).collect();
        self.scope.extend(variables);
        lets
    }

    pub(super) fn steps(
        &mut self,
        pattern: &Pat,
        subject: Subject,
        refutable: bool,
    ) -> syn::Result<Steps> {
        let mut steps = Steps { refutable, ..Steps::default() };
        self.open(pattern, subject, &mut steps)?;
        Ok(steps)
    }

    /// Evaluates the subject once, with its temporaries kept as a `let` keeps them.
    fn hold(&mut self, subject: Subject, steps: &mut Steps) -> Subject {
        let name = self.temporary();
        steps.push(&name, &subject.tokens);
        subject.named(&name)
    }

    fn open(&mut self, pattern: &Pat, subject: Subject, steps: &mut Steps) -> syn::Result<()> {
        let load = |subject: &Subject| {
            let Subject { tokens, is_place } = subject;
            let site = is_place.then(|| site(pattern));
            site.map_or_else(|| tokens.clone(), |site| quote!(__c::load(#tokens, __cx.at(#site))))
        };
        let tokens = &subject.tokens;
        match pattern {
            Pat::Wild(_) => steps.push(pattern, tokens),
            Pat::Paren(inner) => self.open(&inner.pat, subject, steps)?,
            Pat::Type(typed) => {
                let (name, ty) = (self.temporary(), Mapper(&self.closure_params).ty(&typed.ty));
                let ty = if subject.is_place { quote!(&__c::Mem<#ty>) } else { quote!(#ty) };
                steps.push(quote!(#name: #ty), tokens);
                self.open(&typed.pat, subject.named(&name), steps)?;
            }
            Pat::Ident(name) if name.ident == "None" => {
                steps.push(name, quote!(__c::open(#tokens)))
            }
            Pat::Path(path) if is_named(&path.path, "None") => {
                steps.push(quote!(__c::None), quote!(__c::open(#tokens)));
            }
            _ if is_test(pattern, steps.refutable) => {
                let site = site(pattern);
                steps.push(
                    quote!((#pattern)),
                    quote!(__c::load(#tokens.__roc_base(), __cx.at(#site))),
                );
            }
            Pat::Ident(name) => {
                let mut subject = subject;
                if let Some((_, inner)) = &name.subpat {
                    subject = self.hold(subject, steps);
                    self.open(inner, subject.clone(), steps)?;
                }
                let by_value = name.by_ref.is_none();
                steps.push(&name.ident, if by_value { load(&subject) } else { subject.tokens });
                let kind =
                    if by_value && name.mutability.is_some() { Kind::Cell } else { Kind::Fixed };
                steps.variables.push((name.ident.clone(), kind));
            }
            Pat::Reference(inner) => {
                self.open(&inner.pat, Subject { tokens: load(&subject), is_place: true }, steps)?;
            }
            Pat::Or(cases) => self.either(&cases.cases, subject, steps)?,
            Pat::TupleStruct(some) if is_named(&some.path, "Some") => {
                self.sequence(&some.elems, |parts| quote!(__c::Some(#parts)), subject, steps)?;
            }
            Pat::Tuple(tuple) => {
                self.sequence(&tuple.elems, |parts| quote!((#parts)), subject, steps)?
            }
            Pat::Slice(slice) => {
                self.sequence(&slice.elems, |parts| quote!([#parts]), subject, steps)?
            }
            Pat::TupleStruct(record) => {
                let is_rest = |part: &&Pat| matches!(part, Pat::Rest(_));
                if let Some(rest) = record.elems.iter().rev().skip(1).find(is_rest) {
                    let message =
                        "in device code `..` ends a struct's pattern; write `_` for each field";
                    return Err(syn::Error::new_spanned(rest, message));
                }
                let parts = record.elems.iter().filter(|part| !is_rest(part));
                self.record((0..).map(Member::from).zip(parts), subject, steps)?;
            }
            Pat::Struct(record) => {
                let fields = record.fields.iter().map(|field| (field.member.clone(), &*field.pat));
                self.record(fields, subject, steps)?;
            }
            _ => return super::refuse(pattern),
        }
        Ok(())
    }

    fn sequence(
        &mut self,
        parts: &Punctuated<Pat, Token![,]>,
        enclose: fn(TokenStream) -> TokenStream,
        subject: Subject,
        steps: &mut Steps,
    ) -> syn::Result<()> {
        let subject = self.hold(subject, steps);
        let name =
            |part: &Pat| (!matches!(part, Pat::Rest(_) | Pat::Wild(_))).then(|| self.temporary());
        let names: Vec<_> = parts.iter().map(name).collect();
        let slots = parts.iter().zip(&names).map(|(part, name)| match name {
            Some(name) => quote!(#name),
            None => quote!(#part),
        });
        let tokens = &subject.tokens;
        steps.push(enclose(quote!(#(#slots,)*)), quote!(__c::open(#tokens)));
        for (part, name) in parts.iter().zip(&names) {
            if let Some(name) = name {
                self.open(part, subject.named(name), steps)?;
            }
        }
        Ok(())
    }

    fn record<'p>(
        &mut self,
        fields: impl Iterator<Item = (Member, &'p Pat)>,
        subject: Subject,
        steps: &mut Steps,
    ) -> syn::Result<()> {
        let Subject { tokens: whole, is_place } = self.hold(subject, steps);
        for (member, part) in fields {
            let field = project(&quote!(#whole.__roc_base()), &member);
            let tokens = if is_place { field } else { quote!(__c::Whole::part(&#whole, #field)) };
            self.open(part, Subject { tokens, is_place }, steps)?;
        }
        Ok(())
    }

    fn either(
        &mut self,
        cases: &Punctuated<Pat, Token![|]>,
        subject: Subject,
        steps: &mut Steps,
    ) -> syn::Result<()> {
        let subject = self.hold(subject, steps);
        let cases = cases.iter().map(|case| self.steps(case, subject.clone(), true));
        let mut cases = cases.collect::<syn::Result<Vec<_>>>()?;
        let tuple = cases[0].tuple();
        let tests = cases.iter().map(|Steps { lets, .. }| quote!(#(#lets)&&*));
        if steps.refutable {
            let found = quote!((#(if #tests { __c::Some(#tuple) } else)* { __c::None }));
            steps.push(quote!(__c::Some(#tuple)), found);
        } else {
            steps.push(
                &tuple,
                quote!((#(if #tests { #tuple } else)* { return __c::unmatched(__cx) })),
            );
        }
        steps.variables.append(&mut cases[0].variables);
        Ok(())
    }
}
