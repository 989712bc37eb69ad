//! Finds kernels in which a work-item touches only its own element of each writable array.
//!
//! Their work-items cannot race, so plain loads and stores serve, which the compiler can vectorise.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Expr, FnArg, Ident, Member, Pat, Signature};

use super::place::bare;
use super::{Kind, Rewriter, attempt, site};
use crate::syntax::{ParamKind, param_kind};

/// A slice parameter. It goes by name, so a variable that shadows it counts as the parameter.
struct Slice {
    name: Ident,
    position: usize,
    is_writable: bool,
    is_indexed_by_id: bool,
}

/// How a body uses its array parameters.
pub struct Ownership {
    slices: Vec<Slice>,
    /// Whether a work-item may reach an element that another may write.
    pub may_race: bool,
}

impl Ownership {
    pub fn new(signature: &Signature) -> Self {
        let mut this = Self { slices: Vec::new(), may_race: false };
        for (position, input) in signature.inputs.iter().enumerate() {
            let FnArg::Typed(input) = input else { continue };
            match (param_kind(&input.ty), &*input.pat) {
                (ParamKind::Slice { mutable, .. }, Pat::Ident(name)) if name.subpat.is_none() => {
                    let name = name.ident.clone();
                    let slice =
                        Slice { name, position, is_writable: mutable, is_indexed_by_id: false };
                    this.slices.push(slice);
                }
                (ParamKind::Slice { mutable, .. } | ParamKind::View { mutable, .. }, _) => {
                    this.may_race |= mutable;
                }
                (ParamKind::Value, _) => {}
            }
        }
        this
    }

    /// Notes any use of a variable other than as `name[global_id().x]` or `name.len()`.
    pub fn escape(&mut self, name: &Ident) {
        let name = syn::ext::IdentExt::unraw(name);
        let is_it = |slice: &&Slice| syn::ext::IdentExt::unraw(&slice.name) == name;
        self.may_race |= self.slices.iter().filter(is_it).any(|slice| slice.is_writable);
    }

    /// The positions of the parameters that the body indexes by the work-item's id.
    pub fn indexed_by_id(&self) -> impl Iterator<Item = usize> {
        self.slices.iter().filter(|slice| slice.is_indexed_by_id).map(|slice| slice.position)
    }
}

impl Rewriter<'_> {
    /// What a variable that holds the value of `expr` is known to be.
    pub(super) fn kind_of(&self, expr: &Expr) -> Kind {
        match (bare(expr), self.variable(expr)) {
            (_, Some((_, kind @ (Kind::GlobalId | Kind::GlobalX)))) => kind,
            (Expr::Call(call), _) => match &*call.func {
                Expr::Path(path) if path.path.is_ident("global_id") => Kind::GlobalId,
                _ => Kind::Fixed,
            },
            (Expr::Field(field), _) => match (&field.member, self.kind_of(&field.base)) {
                (Member::Named(axis), Kind::GlobalId) if axis == "x" => Kind::GlobalX,
                _ => Kind::Fixed,
            },
            _ => Kind::Fixed,
        }
    }

    /// The handle of a slice parameter, for a use that lets no element of it escape.
    pub(super) fn slice_parameter(&self, expr: &Expr) -> Option<(usize, TokenStream)> {
        let (name, _) = self.variable(expr)?;
        let found = self.ownership.slices.iter().position(|slice| slice.name == name)?;
        Some((found, quote!(#name.__roc_base())))
    }

    /// The base and the index of `slice[global_id().x]`. The index is checked to be that id, so
    /// soundness does not rest on what the names mean.
    pub(super) fn own_element(
        &mut self,
        index: &syn::ExprIndex,
    ) -> syn::Result<Option<(TokenStream, TokenStream)>> {
        let found = self.slice_parameter(&index.expr);
        let Some((slice, base)) = found.filter(|_| self.kind_of(&index.index) == Kind::GlobalX)
        else {
            return Ok(None);
        };
        self.ownership.slices[slice].is_indexed_by_id = true;
        let (at, site) = (self.expr(&index.index)?, site(index));
        Ok(Some((base, attempt(quote!(__c::own_index(#at, __cx.at(#site)))))))
    }
}
