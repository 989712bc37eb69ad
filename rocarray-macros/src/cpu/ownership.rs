//! Finds kernels in which a work-item touches only its own element of each writable array.
//!
//! Their work-items cannot race, so plain loads and stores serve, which the compiler can vectorise.

use std::collections::HashMap;

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Member, Signature};

use super::{Rewriter, attempt};
use crate::ast::{Callee, Expr, Function, Pattern, VariableKind};
use crate::signature::{ParamKind, generic_arguments, input_types, mentions, param_kind};
use crate::site::Site;

/// A slice parameter.
struct Slice {
    variable: usize,
    position: usize,
    is_writable: bool,
    is_indexed_by_id: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Id {
    /// `global_id()`.
    Whole,
    /// `global_id().x`.
    X,
}

/// How a body uses its array parameters.
#[derive(Default)]
pub struct Ownership {
    slices: Vec<Slice>,
    /// The types of the parameters that may hide writable arrays.
    named: Vec<syn::Type>,
    /// The variables that always hold the work-item's id.
    ids: HashMap<usize, Id>,
    /// How many open blocks have items, any of which could hide `global_id`.
    pub blocks_with_items: usize,
    /// Whether a work-item may reach an element that another may write.
    may_race: bool,
    /// The name `global_id`, as the body has it.
    function: Option<syn::Ident>,
}

impl Ownership {
    pub fn new(signature: &Signature, function: &Function) -> Self {
        let (mut this, generics) = (Self::default(), generic_arguments(&signature.generics));
        let lifetimes = signature.generics.lifetimes().map(|param| &param.lifetime.ident);
        let generics: Vec<_> = generics.into_iter().chain(lifetimes).collect();
        for (position, (ty, pattern)) in input_types(signature).zip(&function.params).enumerate() {
            match (param_kind(ty, &signature.generics), pattern) {
                (
                    ParamKind::Slice { mutable, .. },
                    &Pattern::Bind { variable, by_ref: None, inner: None, .. },
                ) if function.variables[variable].kind == VariableKind::Fixed => {
                    let is_indexed_by_id = false;
                    this.slices.push(Slice {
                        variable,
                        position,
                        is_writable: mutable,
                        is_indexed_by_id,
                    });
                }
                (ParamKind::Slice { mutable, .. } | ParamKind::View { mutable, .. }, _) => {
                    this.may_race |= mutable;
                }
                // A constant cannot name the kernel's generics.
                (ParamKind::Named, _) if generics.iter().any(|name| mentions(ty, name)) => {
                    this.may_race = true
                }
                (ParamKind::Named, _) => this.named.push(ty.clone()),
                (ParamKind::Value | ParamKind::Function(_), _) => {}
            }
        }
        this
    }

    /// Notes any use of a variable other than as `name[global_id().x]` or `name.len()`.
    pub fn escape(&mut self, variable: usize) {
        self.may_race |= self.slices.iter().any(|s| s.variable == variable && s.is_writable);
    }

    /// A constant expression for whether work-items that differ in `x` cannot race.
    pub fn is_disjoint(&self) -> TokenStream {
        let (module, private, named) = (super::module(), crate::root::private(), &self.named);
        let by_id = match &self.function {
            _ if self.may_race => quote!(false),
            Some(name) => quote!({ use #module::NotGlobalId as _; #name::__ROC_IS_GLOBAL_ID }),
            None => quote!(true),
        };
        quote!((#by_id) #(&& !<#named as #private::Parameter>::WRITES)*)
    }

    /// The positions of the parameters that the body indexes by the work-item's id.
    pub fn indexed_by_id(&self) -> impl Iterator<Item = usize> {
        self.slices.iter().filter(|slice| slice.is_indexed_by_id).map(|slice| slice.position)
    }

    fn id(&mut self, expr: &Expr) -> Option<Id> {
        match expr {
            Expr::Local(variable, _) => self.ids.get(variable).copied(),
            Expr::Call(call) if matches!(call.callee, Callee::Free(_)) => {
                let name = call.path.path.get_ident().filter(|name| *name == "global_id");
                self.function = Some(name.filter(|_| self.blocks_with_items == 0)?.clone());
                Some(Id::Whole)
            }
            Expr::Field(base, Member::Named(axis), _) if axis == "x" => {
                (self.id(base) == Some(Id::Whole)).then_some(Id::X)
            }
            _ => None,
        }
    }

    /// Notes that a variable which never changes holds the value of `expr`.
    pub fn define(&mut self, variable: usize, expr: &Expr) {
        if let Some(id) = self.id(expr) {
            self.ids.insert(variable, id);
        }
    }
}

impl Rewriter<'_> {
    /// The handle of a slice parameter, for a use that lets no element of it escape.
    pub(super) fn slice_parameter(&self, expr: &Expr) -> Option<(usize, TokenStream)> {
        let &Expr::Local(variable, span) = expr else { return None };
        let found = self.ownership.slices.iter().position(|slice| slice.variable == variable)?;
        let name = self.variables[variable].at(span);
        Some((found, quote!(#name)))
    }

    /// The base and the index of `slice[global_id().x]`. The index is checked to be that id, so
    /// soundness does not rest on what the names mean.
    pub(super) fn own_element(
        &mut self,
        base: &Expr,
        index: &Expr,
        site: &Site,
    ) -> Option<(TokenStream, TokenStream)> {
        let (slice, base) = self.slice_parameter(base)?;
        self.ownership.id(index).filter(|&id| id == Id::X)?;
        self.ownership.slices[slice].is_indexed_by_id = true;
        let (index, at) = (self.expr(index), self.at(site));
        Some((base, attempt(quote!(__c::own_index(#index, #at)))))
    }
}
