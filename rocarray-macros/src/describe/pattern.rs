//! Patterns. The probed copy matches them as Rust does, and probes their variables afterwards.

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::{Lit, Member, RangeLimits};

use super::{Describer, Piece, optional, unzip};
use crate::ast::{Pattern, Shape, VariableKind};
use crate::site::Site;

pub fn member_name(member: &Member) -> String {
    match member {
        Member::Named(name) => name.unraw().to_string(),
        Member::Unnamed(position) => position.index.to_string(),
    }
}

pub fn last_name(path: &syn::Path) -> String {
    path.segments.last().map(|last| last.ident.unraw().to_string()).unwrap_or_default()
}

/// A literal as the tree holds it. rustc reports one that is out of range itself.
fn literal(literal: &Lit) -> TokenStream {
    let integer: i128 = match literal {
        Lit::Int(integer) if !integer.suffix().starts_with('f') => {
            let large = || integer.base10_parse().map(u128::cast_signed).unwrap_or_default();
            integer.base10_parse().unwrap_or_else(|_| large())
        }
        Lit::Bool(truth) => truth.value.into(),
        Lit::Byte(byte) => byte.value().into(),
        other => {
            let digits = match other {
                Lit::Int(integer) => integer.base10_digits(),
                Lit::Float(float) => float.base10_digits(),
                _ => "",
            };
            let single = digits.parse::<f32>().unwrap_or_default().to_bits();
            let double = digits.parse::<f64>().unwrap_or_default().to_bits();
            return quote!(__p::Literal::Float(#single, #double));
        }
    };
    quote!(__p::Literal::Integer(#integer))
}

impl Describer<'_> {
    /// A pattern, and statements that probe its variables.
    pub(super) fn pattern(&mut self, pattern: &Pattern) -> (Piece, TokenStream) {
        let mut probes = TokenStream::new();
        (self.subpattern(pattern, &mut probes), probes)
    }

    fn subpatterns<'p>(
        &mut self,
        patterns: impl IntoIterator<Item = &'p Pattern>,
        probes: &mut TokenStream,
    ) -> (Vec<TokenStream>, Vec<TokenStream>) {
        unzip(patterns.into_iter().map(|inner| self.subpattern(inner, probes)).collect::<Vec<_>>())
    }

    fn subpattern(&mut self, pattern: &Pattern, probes: &mut TokenStream) -> Piece {
        let (tree, probed) = match pattern {
            Pattern::Any => (quote!(Any), quote!(_)),
            Pattern::Typed(inner, ty) => {
                let Piece { tree, probed } = self.subpattern(inner, probes);
                return Piece::new(tree, quote!(#probed: #ty));
            }
            Pattern::Bind { variable, by_ref, inner, site } => {
                let bind = self.binding(*variable, *by_ref, site, probes);
                let Some(inner) = inner else { return bind };
                let (trees, sides) = unzip([self.subpattern(inner, probes), bind]);
                let (inner, bind) = (&sides[0], &sides[1]);
                (quote!(Both(#(&#trees),*)), quote!(#bind @ #inner))
            }
            Pattern::Constant(path, _) => {
                let (slot, name) = self.constant(path);
                // Nothing else would decide the payload of a `None`.
                probes.extend(quote!(__p::Probe::of(&#name).settle();));
                (quote!(Equal(__p::Literal::Constant(#slot))), quote!(#path))
            }
            Pattern::Literal(value, _) => {
                let tree = literal(value);
                (quote!(Equal(#tree)), quote!(#value))
            }
            Pattern::Range(range, _) => {
                let [start, end] = [&range.start, &range.end].map(|end| {
                    optional(end.as_deref().map(|end| match end {
                        syn::Expr::Lit(value) => literal(&value.lit),
                        path => {
                            let (slot, _) = self.constant(path);
                            quote!(__p::Literal::Constant(#slot))
                        }
                    }))
                });
                let inclusive = matches!(range.limits, RangeLimits::Closed(_));
                let range = syn::Pat::Range(range.clone());
                (
                    quote!(Range { start: #start, end: #end, inclusive: #inclusive }),
                    quote!((#range)),
                )
            }
            Pattern::Rest(inner) => {
                let Piece { tree, probed } = self.subpattern(inner, probes);
                (quote!(Rest(&#tree)), quote!(#probed @ ..))
            }
            Pattern::Either(cases) => {
                let (trees, cases) = self.subpatterns(cases, probes);
                (quote!(Either(&[#(#trees),*])), quote!((#(#cases)|*)))
            }
            Pattern::Deref(inner, mutable, _) => {
                let Piece { tree, probed } = self.subpattern(inner, probes);
                let keyword = mutable.then(|| quote!(mut));
                (quote!(Deref(&#tree)), quote!(&#keyword (#probed)))
            }
            Pattern::Sequence(shape, before, after) => {
                let (trees, mut parts) = self.subpatterns(before, probes);
                let after = optional(after.as_ref().map(|after| {
                    let (trees, later) = self.subpatterns(after, probes);
                    let is_named = matches!(after[..], [Pattern::Rest(_), ..]);
                    parts.extend((!is_named).then(|| quote!(..)).into_iter().chain(later));
                    quote!(&[#(#trees),*])
                }));
                let probed = match shape {
                    Shape::Tuple => quote!((#(#parts,)*)),
                    Shape::Slice => quote!([#(#parts),*]),
                };
                (quote!(Sequence(&[#(#trees),*], #after)), probed)
            }
            Pattern::Struct(path, fields, _) => {
                let (name, site) = (last_name(path), Site::of(path));
                let (trees, parts) =
                    self.subpatterns(fields.iter().map(|(_, inner)| inner), probes);
                let members = fields.iter().map(|(member, _)| member);
                let names = members.clone().map(member_name);
                (
                    quote!(Struct(#name, &[#((#names, #trees)),*], #site)),
                    quote!(#path { #(#members: #parts,)* .. }),
                )
            }
        };
        Piece::new(quote!(__p::Pattern::#tree), probed)
    }

    fn binding(
        &mut self,
        variable: usize,
        by_ref: Option<bool>,
        site: &Site,
        probes: &mut TokenStream,
    ) -> Piece {
        let (name, kind) = (self.variables[variable].at(site.span), self.variables[variable].kind);
        let slot = optional((kind != VariableKind::Closure).then(|| {
            let is_doubtful = kind == VariableKind::MaybeConstant;
            let (slot, probe) =
                self.probed_slot(if is_doubtful { "name" } else { "ty" }, site.span);
            probes.extend(match is_doubtful {
                true => quote!(#probe.see_name(&#name, || __p::Described::constant(&#name));),
                false => quote!(#probe.see_place(&#name);),
            });
            slot
        }));
        let (mutable, borrows) = (kind == VariableKind::Mutable, by_ref.is_some());
        let keywords = by_ref.map(|mutable| if mutable { quote!(ref mut) } else { quote!(ref) });
        Piece::new(
            quote!(__p::Pattern::Bind { local: #variable, mutable: #mutable, by_ref: #borrows, slot: #slot }),
            quote!(#keywords #name),
        )
    }
}
