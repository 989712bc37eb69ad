//! Patterns.

use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::visit::{self, Visit};
use syn::{ExprPath, Ident, Lit, Pat, PatIdent, Token};

use super::{Desugarer, NO_TEXT, refuse, types};
use crate::ast::{Pattern, Shape, VariableKind};
use crate::site::Site;

/// Where a pattern stands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Context {
    /// It always matches, so a bare name is a variable.
    Irrefutable,
    Refutable,
    /// It always matches, and binds a closure.
    Closure,
}

/// The state of one whole pattern.
struct Bindings {
    /// Each variable, with the name that first bound it. The sides of `|` share them.
    variables: Vec<(Ident, usize)>,
    /// The first variable that the current side of `|` may share, after the first side.
    shared_from: Option<usize>,
    /// Names that some side of `|` lacks, which therefore are no variables.
    constants: Vec<Ident>,
}

fn names(pattern: &Pat) -> Vec<Ident> {
    struct Finder(Vec<Ident>);
    impl Visit<'_> for Finder {
        fn visit_pat_ident(&mut self, name: &PatIdent) {
            self.0.push(name.ident.unraw());
            visit::visit_pat_ident(self, name);
        }
    }
    let mut finder = Finder(Vec::new());
    finder.visit_pat(pattern);
    finder.0
}

impl Desugarer<'_> {
    /// Brings the pattern's variables into scope.
    pub(super) fn pattern(&mut self, pattern: &Pat, context: Context) -> syn::Result<Pattern> {
        let mut bindings =
            Bindings { variables: Vec::new(), shared_from: None, constants: Vec::new() };
        let built = self.subpattern(pattern, context, &mut bindings)?;
        for (name, variable) in bindings.variables {
            let may_be_constant = self.variables[variable].kind == VariableKind::MaybeConstant;
            self.scope.declare(&name, variable, may_be_constant);
        }
        Ok(built)
    }

    fn subpattern(
        &mut self,
        pattern: &Pat,
        context: Context,
        bindings: &mut Bindings,
    ) -> syn::Result<Pattern> {
        let built = self.one_pattern(pattern, context, bindings);
        Ok(self.recover(built, Pattern::Any))
    }

    fn one_pattern(
        &mut self,
        pattern: &Pat,
        context: Context,
        bindings: &mut Bindings,
    ) -> syn::Result<Pattern> {
        let mut inner = |this: &mut Self, inner| this.subpattern(inner, context, bindings);
        Ok(match pattern {
            Pat::Wild(_) => Pattern::Any,
            Pat::Paren(paren) => inner(self, &paren.pat)?,
            Pat::Type(typed) => {
                self.recover(types::check_type(&typed.ty), ());
                Pattern::Typed(Box::new(inner(self, &typed.pat)?), typed.ty.clone())
            }
            Pat::Ident(name) => self.name(name, context, bindings)?,
            // As a value, the variant of a generic enum would have no type.
            Pat::Path(path) if path.qself.is_none() && self.is_unit_variant(&path.path) => {
                Pattern::Struct(path.path.clone(), Vec::new(), true)
            }
            Pat::Path(path) => Pattern::Constant(path.clone(), Site::of(path)),
            Pat::Lit(literal) => match literal.lit {
                Lit::Int(_) | Lit::Float(_) | Lit::Bool(_) | Lit::Byte(_) => {
                    Pattern::Literal(literal.lit.clone(), Site::of(literal))
                }
                _ => return refuse(literal, NO_TEXT),
            },
            Pat::Range(range) => Pattern::Range(range.clone(), Site::of(range)),
            Pat::Or(cases) => self.either(&cases.cases, bindings)?,
            Pat::Reference(reference) => {
                let target = Box::new(inner(self, &reference.pat)?);
                Pattern::Deref(target, reference.mutability.is_some(), Site::of(reference))
            }
            Pat::TupleStruct(parts) if parts.qself.is_none() => {
                let is_rest = |part: &&Pat| matches!(part, Pat::Rest(_));
                if parts.elems.iter().rev().skip(1).any(|part| is_rest(&part)) {
                    let message =
                        "in device code `..` ends a struct's pattern; write `_` for each field";
                    return refuse(&parts.elems, message);
                }
                let fields = parts.elems.iter().filter(|part| !is_rest(part)).enumerate();
                let fields =
                    fields.map(|(position, part)| Ok((position.into(), inner(self, part)?)));
                let fields = fields.collect::<syn::Result<_>>()?;
                self.check_spelling(&parts.path)?;
                Pattern::Struct(parts.path.clone(), fields, self.is_variant(&parts.path))
            }
            Pat::Tuple(parts) => self.sequence(Shape::Tuple, &parts.elems, context, bindings)?,
            Pat::Slice(parts) => self.sequence(Shape::Slice, &parts.elems, context, bindings)?,
            Pat::Struct(record) if record.qself.is_none() => {
                let fields = record.fields.iter();
                let fields =
                    fields.map(|field| Ok((field.member.clone(), inner(self, &field.pat)?)));
                let fields = fields.collect::<syn::Result<_>>()?;
                self.check_spelling(&record.path)?;
                Pattern::Struct(record.path.clone(), fields, self.is_variant(&record.path))
            }
            _ => {
                let message =
                    "this pattern is not available in device code; bind the value and index it";
                return refuse(pattern, message);
            }
        })
    }

    fn name(
        &mut self,
        name: &PatIdent,
        context: Context,
        bindings: &mut Bindings,
    ) -> syn::Result<Pattern> {
        let (ident, site) = (&name.ident, Site::of(name));
        let is_bare = name.mutability.is_none() && name.by_ref.is_none() && name.subpat.is_none();
        // `None` has a type of its own at each use, so it cannot be treated as a possible variable.
        // The copies use a constant's name as a value too, which fails if there is no such constant.
        if is_bare && (ident == "None" || bindings.constants.contains(&ident.unraw())) {
            let path = ExprPath { attrs: Vec::new(), qself: None, path: ident.clone().into() };
            return Ok(Pattern::Constant(path, site));
        }
        let earlier = bindings.shared_from.and_then(|first| {
            let same = |(other, _): &&(Ident, usize)| other.unraw() == ident.unraw();
            let mut candidates = bindings.variables[first..].iter().filter(same);
            candidates.next().filter(|_| candidates.next().is_none()).map(|found| found.1)
        });
        let variable = earlier.unwrap_or_else(|| {
            let kind = match context {
                Context::Closure => VariableKind::Closure,
                _ if name.mutability.is_some() && name.by_ref.is_none() => VariableKind::Mutable,
                Context::Refutable if is_bare && !self.scope.has_variable(ident) => {
                    VariableKind::MaybeConstant
                }
                _ => VariableKind::Fixed,
            };
            let variable = self.variable(kind, ident.span());
            if kind == VariableKind::MaybeConstant {
                self.variables[variable].name = ident.clone();
            }
            bindings.variables.push((ident.clone(), variable));
            variable
        });
        let inner = match &name.subpat {
            Some((_, inner)) if matches!(**inner, Pat::Rest(_)) => None,
            Some((_, inner)) => Some(Box::new(self.subpattern(inner, context, bindings)?)),
            None => None,
        };
        let by_ref = name.by_ref.map(|_| name.mutability.is_some());
        Ok(Pattern::Bind { variable, by_ref, inner, site })
    }

    fn either(
        &mut self,
        cases: &Punctuated<Pat, Token![|]>,
        bindings: &mut Bindings,
    ) -> syn::Result<Pattern> {
        let (all, known): (Vec<_>, _) =
            (cases.iter().map(names).collect(), bindings.constants.len());
        let is_missing = |name: &&Ident| all.iter().any(|case| !case.contains(name));
        bindings.constants.extend(all.iter().flatten().filter(is_missing).cloned());
        let (outer, first) = (bindings.shared_from, bindings.variables.len());
        let mut built = Vec::new();
        for case in cases {
            built.push(self.subpattern(case, Context::Refutable, bindings)?);
            bindings.shared_from = outer.or(Some(first));
        }
        bindings.shared_from = outer;
        bindings.constants.truncate(known);
        Ok(Pattern::Either(built))
    }

    fn sequence(
        &mut self,
        shape: Shape,
        parts: &Punctuated<Pat, Token![,]>,
        context: Context,
        bindings: &mut Bindings,
    ) -> syn::Result<Pattern> {
        let (mut before, mut after) = (Vec::new(), None::<Vec<_>>);
        for part in parts {
            if matches!(part, Pat::Rest(_)) {
                after = Some(Vec::new());
            } else if matches!(part, Pat::Ident(PatIdent { subpat: Some((_, inner)), .. }) if matches!(**inner, Pat::Rest(_)))
            {
                after =
                    Some(vec![Pattern::Rest(Box::new(self.subpattern(part, context, bindings)?))]);
            } else {
                let part = self.subpattern(part, context, bindings)?;
                after.as_mut().unwrap_or(&mut before).push(part);
            }
        }
        Ok(Pattern::Sequence(shape, before, after))
    }
}
