//! The places that a `roc_fn!` names in the code around it. Each becomes a further parameter.
//!
//! A macro cannot tell a variable from a constant, so this guesses. A constant that is taken for a
//! variable keeps its meaning, and a variable that is taken for a constant does not compile.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Ident, Member};

use super::expr::{assigns, bare};
use super::{Desugarer, refuse};
use crate::ast::{Expr, Function, Pattern, VariableKind};
use crate::input::is_same_name;
use crate::site::Site;

/// A variable, or a field of one at any depth.
#[derive(Clone)]
pub struct Place {
    pub root: Ident,
    pub fields: Vec<Member>,
}

impl Place {
    fn of(expr: &syn::Expr) -> Option<Self> {
        match bare(expr) {
            syn::Expr::Path(path) if path.qself.is_none() => {
                Some(Self { root: path.path.get_ident()?.clone(), fields: Vec::new() })
            }
            syn::Expr::Field(field) => {
                let mut place = Self::of(&field.base)?;
                place.fields.push(field.member.clone());
                Some(place)
            }
            _ => None,
        }
    }

    /// Whether `other` is this place or a part of it.
    pub fn holds(&self, other: &Self) -> bool {
        is_same_name(&self.root, &other.root) && other.fields.starts_with(&self.fields)
    }

    /// Whether `other` is a smaller part of this place.
    pub fn surrounds(&self, other: &Self) -> bool {
        self.holds(other) && self.fields.len() < other.fields.len()
    }
}

#[derive(Default)]
pub struct Captures {
    /// Places that are captured whole, so that their fields need not be.
    whole: Vec<Place>,
    /// Each place, with its variable and the pattern that binds that.
    found: Vec<(Place, usize, Pattern)>,
    /// The address of the function in the call that was entered last.
    callee: usize,
}

impl Captures {
    pub fn new(whole: Vec<Place>) -> Self {
        Self { whole, ..Self::default() }
    }

    /// Adds the parameters to `function`, and gives the place behind each.
    pub fn finish(self, function: &mut Function) -> Vec<Place> {
        let (mut places, mut declarations) = (Vec::<Place>::new(), TokenStream::new());
        for (place, _, pattern) in self.found {
            let (root, number) = (&place.root, marker(&places, &place.root));
            if root != "self" {
                declarations.extend(quote!(let #root = __p::GiveThisAnotherName::<#number>;));
            }
            function.params.push(pattern);
            places.push(place);
        }
        if !places.is_empty() {
            let (shields, checks) = (shields(&places, function), &function.name_checks);
            function.name_checks = quote!(#shields #declarations #checks);
        }
        places
    }
}

/// The number of a captured variable's type in the skeleton, given the places so far.
fn marker<'a>(places: impl IntoIterator<Item = &'a Place>, root: &Ident) -> usize {
    let earlier = places.into_iter().take_while(|place| !is_same_name(&place.root, root));
    u32::MAX as usize - earlier.count()
}

/// Items after which `let` can bind the names of these places: it can shadow a function, but not a
/// constant. A name that is also a pattern gets none, as that would change what the pattern means.
pub fn shields(places: &[Place], function: &Function) -> TokenStream {
    let is_pattern = |name: &Ident| {
        let mut variables = function.variables.iter();
        variables.any(|one| one.kind == VariableKind::MaybeConstant && one.name == *name)
    };
    let mut names: Vec<_> = places.iter().map(|place| &place.root).collect();
    names.retain(|name| *name != "self" && !is_pattern(name));
    names.sort();
    names.dedup();
    quote!(#(#[allow(dead_code, non_snake_case)] fn #names() {})*)
}

impl Desugarer<'_> {
    fn is_outer_variable(&self, name: &Ident) -> bool {
        self.scope.is_free(name) && self.file.may_be_variable(name)
    }

    /// The parameter that stands for `expr`, if that is a place outside a `roc_fn!`.
    pub(super) fn captured(&mut self, expr: &syn::Expr) -> syn::Result<Option<Expr>> {
        let address = |expr| std::ptr::from_ref(bare(expr)).addr();
        let Some(captures) = &mut self.captures else { return Ok(None) };
        let is_callee = std::mem::take(&mut captures.callee) == address(expr);
        match bare(expr) {
            syn::Expr::Call(call) => captures.callee = address(&call.func),
            syn::Expr::Assign(assign) => self.check_unchanged(&assign.left)?,
            syn::Expr::Binary(both) if assigns(both.op) => self.check_unchanged(&both.left)?,
            syn::Expr::Reference(borrow) if borrow.mutability.is_some() => {
                self.check_unchanged(&borrow.expr)?;
            }
            _ => {}
        }
        let place = Place::of(expr).filter(|own| !is_callee && self.is_outer_variable(&own.root));
        Ok(place.and_then(|place| self.capture(place, &Site::of(expr))))
    }

    fn capture(&mut self, place: Place, site: &Site) -> Option<Expr> {
        let Captures { whole, found, .. } = self.captures.as_ref()?;
        if whole.iter().any(|whole| whole.surrounds(&place)) {
            return None;
        }
        let (root, number) = (&place.root, marker(found.iter().map(|one| &one.0), &place.root));
        let known = found.iter().find(|one| one.0.holds(&place) && place.holds(&one.0));
        let known = known.map(|one| one.1);
        if root != "self" {
            self.scope.check(quote!(let _: __p::GiveThisAnotherName<#number> = #root;));
        }
        let variable = known.unwrap_or(self.variables.len());
        if known.is_none() {
            let (pattern, _) = self.temporary(site);
            self.captures.as_mut()?.found.push((place, variable, pattern));
        }
        for (_, named) in self.closures.iter_mut().filter(|open| !open.1.contains(&variable)) {
            named.push(variable);
        }
        Some(Expr::Local(variable, site.span))
    }

    fn check_unchanged(&self, target: &syn::Expr) -> syn::Result<()> {
        match bare(target) {
            syn::Expr::Field(field) => self.check_unchanged(&field.base),
            syn::Expr::Index(index) => self.check_unchanged(&index.expr),
            syn::Expr::Unary(unary) if matches!(unary.op, syn::UnOp::Deref(_)) => {
                self.check_unchanged(&unary.expr)
            }
            syn::Expr::Tuple(syn::ExprTuple { elems, .. })
            | syn::Expr::Array(syn::ExprArray { elems, .. }) => {
                elems.iter().try_for_each(|part| self.check_unchanged(part))
            }
            expr => match Place::of(expr).filter(|place| self.is_outer_variable(&place.root)) {
                Some(Place { root, .. }) => refuse(
                    expr,
                    &format!(
                        "a `roc_fn!` cannot change `{root}`, which it captures; return the new \
                         value, or change a copy that `let mut` makes inside it"
                    ),
                ),
                None => Ok(()),
            },
        }
    }
}
