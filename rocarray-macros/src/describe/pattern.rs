//! Patterns. The probed copy keeps them as written, and probes their variables afterwards.

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::{Expr, Lit, Member, Pat, Token};

use super::{Builder, Variable, optional, refuse, types};
use crate::syntax::names_constant;

pub fn member_name(member: &Member) -> String {
    match member {
        Member::Named(name) => name.unraw().to_string(),
        Member::Unnamed(position) => position.index.to_string(),
    }
}

/// The state of one whole pattern.
struct Bindings {
    /// Where its variables start in the scope: the sides of `|` share them.
    first: usize,
    is_closure: bool,
    probes: TokenStream,
}

impl Builder<'_> {
    /// Brings the pattern's variables into scope. Gives its tree, and statements that probe them.
    pub(super) fn pattern(
        &mut self,
        pattern: &Pat,
        is_closure: bool,
    ) -> syn::Result<(TokenStream, TokenStream)> {
        let mut bindings = Bindings { first: self.scope.len(), is_closure, probes: quote!() };
        let tree = self.subpattern(pattern, &mut bindings)?;
        Ok((tree, bindings.probes))
    }

    fn subpattern(&mut self, pattern: &Pat, bindings: &mut Bindings) -> syn::Result<TokenStream> {
        let is =
            |path: &syn::Path, name| path.segments.last().is_some_and(|last| last.ident == name);
        Ok(match pattern {
            Pat::Wild(_) => quote!(__p::Pattern::Any),
            Pat::Paren(inner) => self.subpattern(&inner.pat, bindings)?,
            Pat::Type(typed) => {
                types::check_type(&typed.ty)?;
                self.subpattern(&typed.pat, bindings)?
            }
            Pat::Ident(name) if name.ident == "None" => quote!(__p::Pattern::None),
            Pat::Path(path) if is(&path.path, "None") => quote!(__p::Pattern::None),
            Pat::Ident(name) if names_constant(&name.ident) && self.may_be_constant(name) => {
                self.equal(&syn::parse_quote!(#name))?
            }
            Pat::Ident(name) => self.binding(name, bindings)?,
            Pat::Path(path) => self.equal(&Expr::Path(path.clone()))?,
            Pat::Lit(literal) => self.equal(&Expr::Lit(literal.clone()))?,
            Pat::Range(range) => {
                let mut bound = |end: &Option<Box<Expr>>| {
                    end.as_deref().map(|end| self.literal(end)).transpose().map(optional)
                };
                let (start, end) = (bound(&range.start)?, bound(&range.end)?);
                let inclusive = matches!(range.limits, syn::RangeLimits::Closed(_));
                quote!(__p::Pattern::Range { start: #start, end: #end, inclusive: #inclusive })
            }
            Pat::Or(cases) => {
                let cases = cases.cases.iter().map(|case| self.subpattern(case, bindings));
                let cases = cases.collect::<syn::Result<Vec<_>>>()?;
                quote!(__p::Pattern::Either(&[#(#cases),*]))
            }
            Pat::Reference(inner) => {
                let inner = self.subpattern(&inner.pat, bindings)?;
                quote!(__p::Pattern::Deref(&#inner))
            }
            Pat::TupleStruct(some) if is(&some.path, "Some") && some.elems.len() == 1 => {
                let inner = self.subpattern(&some.elems[0], bindings)?;
                quote!(__p::Pattern::Some(&#inner))
            }
            Pat::TupleStruct(parts) => self.sequence(&parts.elems, bindings)?,
            Pat::Tuple(parts) => self.sequence(&parts.elems, bindings)?,
            Pat::Slice(parts) => self.sequence(&parts.elems, bindings)?,
            Pat::Struct(record) => {
                let mut fields = Vec::new();
                for field in &record.fields {
                    let (name, inner) =
                        (member_name(&field.member), self.subpattern(&field.pat, bindings)?);
                    fields.push(quote!((#name, #inner)));
                }
                quote!(__p::Pattern::Struct(&[#(#fields),*]))
            }
            _ => {
                return refuse(
                    pattern,
                    "this pattern is not available in device code; bind the value and index it",
                );
            }
        })
    }

    /// A capital name in a `match` is a constant; a parameter or `let` may still be called `A`.
    fn may_be_constant(&self, name: &syn::PatIdent) -> bool {
        self.refutable
            && name.mutability.is_none()
            && name.by_ref.is_none()
            && name.subpat.is_none()
    }

    fn binding(
        &mut self,
        name: &syn::PatIdent,
        bindings: &mut Bindings,
    ) -> syn::Result<TokenStream> {
        let ident = &name.ident;
        let earlier = self.scope[bindings.first..].iter().find(|variable| variable.name == *ident);
        let local = earlier.map_or(self.variables, |variable| variable.number);
        if local == self.variables {
            self.variables += 1;
            let is_closure = bindings.is_closure;
            self.scope.push(Variable { name: ident.clone(), number: local, is_closure });
        }
        let ty = optional((!bindings.is_closure).then(|| {
            let (slot, probe) = self.probe(ident.span());
            bindings.probes.extend(quote!(#probe.see_place(&#ident);));
            slot
        }));
        let by_ref = name.by_ref.is_some();
        let mutable = name.mutability.is_some() && !by_ref;
        let bind = quote!(__p::Pattern::Bind { local: #local, mutable: #mutable, by_ref: #by_ref, ty: #ty });
        Ok(match &name.subpat {
            Some((_, inner)) if matches!(**inner, Pat::Rest(_)) => {
                return refuse(name, "device code cannot bind the rest of a slice; take `&x[1..]`");
            }
            Some((_, inner)) => {
                let inner = self.subpattern(inner, bindings)?;
                quote!(__p::Pattern::Both(&#inner, &#bind))
            }
            None => bind,
        })
    }

    fn sequence(
        &mut self,
        parts: &Punctuated<Pat, Token![,]>,
        bindings: &mut Bindings,
    ) -> syn::Result<TokenStream> {
        let (mut before, mut after) = (Vec::new(), None::<Vec<_>>);
        for part in parts {
            if matches!(part, Pat::Rest(_)) {
                after = Some(Vec::new());
            } else {
                let part = self.subpattern(part, bindings)?;
                after.as_mut().unwrap_or(&mut before).push(part);
            }
        }
        let after = optional(after.map(|after| quote!(&[#(#after),*])));
        Ok(quote!(__p::Pattern::Sequence(&[#(#before),*], #after)))
    }

    fn equal(&mut self, value: &Expr) -> syn::Result<TokenStream> {
        let literal = self.literal(value)?;
        Ok(quote!(__p::Pattern::Equal(#literal)))
    }

    fn literal(&mut self, value: &Expr) -> syn::Result<TokenStream> {
        let Expr::Lit(literal) = value else {
            let (slot, _) = self.constant(value);
            return Ok(quote!(__p::Literal::Constant(#slot)));
        };
        let integer: i128 = match &literal.lit {
            Lit::Int(integer) => integer.base10_parse()?,
            Lit::Bool(truth) => truth.value.into(),
            Lit::Byte(byte) => byte.value().into(),
            Lit::Float(float) => {
                let single = float.base10_parse::<f32>()?.to_bits();
                let double = float.base10_parse::<f64>()?.to_bits();
                return Ok(quote!(__p::Literal::Float(#single, #double)));
            }
            _ => return refuse(value, "device code has no text; use `u8` or `u32`"),
        };
        Ok(quote!(__p::Literal::Integer(#integer)))
    }
}
