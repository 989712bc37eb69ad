//! Functions that are passed as values, as in `fold(0.0, f32::max)`. Each becomes a closure that calls it.
//!
//! A macro cannot see how many parameters a function has, so this goes by the method that takes it, by the
//! table of operations or by the source file. With a wrong guess the copies do not compile.

use std::borrow::Cow;

use syn::{ExprPath, Ident};

use super::Desugarer;
use super::calls::{is_capitalised, is_primitive, is_standard_variant};
use super::expr::bare;

/// The methods of `core` whose last argument is a function of one value, and of two.
const TAKE_FUNCTIONS: [&str; 2] = [
    "all and_then any filter filter_map find find_map flat_map for_each inspect is_none_or is_some_and \
     map map_err map_or map_or_else map_while max_by_key min_by_key partition_point position rfind \
     rposition skip_while sort_by_key sort_unstable_by_key take_while try_for_each",
    "fold max_by min_by reduce sort_by sort_unstable_by try_fold",
];

impl Desugarer<'_> {
    fn arity(&self, function: &ExprPath, last_of: Option<&Ident>) -> Option<usize> {
        let mut segments = function.path.segments.iter().rev().map(|segment| &segment.ident);
        let (name, owner) = (segments.next()?, segments.next());
        let takes = |names: &&str| {
            names.split_whitespace().any(|known| last_of.is_some_and(|method| method == known))
        };
        let by_method = TAKE_FUNCTIONS.iter().position(takes).map(|position| position + 1);
        let is_constant = self.file.has("const", name) || self.file.has("static", name);
        match owner {
            None if self.scope.binds(name) => None,
            // In a `roc_fn!` it may be a captured variable.
            None if self.captures.is_some() && by_method.is_none() => None,
            _ if is_constant => None,
            Some(owner) if is_primitive(owner) => {
                by_method.filter(|_| !is_capitalised(name)).or_else(|| crate::built_in::arity(name))
            }
            _ if self.file.defines(name) => by_method.or_else(|| self.file.arity(name)),
            _ => by_method.filter(|_| !is_capitalised(name) || is_standard_variant(name)),
        }
    }

    /// The arguments of a call of `method`, or of a function.
    pub(super) fn with_closures<'e>(
        &self,
        args: impl ExactSizeIterator<Item = &'e syn::Expr>,
        method: Option<&Ident>,
    ) -> Vec<Cow<'e, syn::Expr>> {
        let count = args.len();
        let closure = |position: usize, arg: &syn::Expr| {
            let syn::Expr::Path(function) = bare(arg) else { return None };
            let span = function.path.segments.last()?.ident.span();
            let arity = self.arity(function, method.filter(|_| position + 1 == count))?;
            let params: Vec<_> =
                (0..arity).map(|n| crate::root::hidden(&format!("argument_{n}"), span)).collect();
            Some(syn::parse_quote_spanned!(span=> |#(#params),*| #function(#(#params),*)))
        };
        let args = args.enumerate();
        args.map(|(position, arg)| closure(position, arg).map_or(Cow::Borrowed(arg), Cow::Owned))
            .collect()
    }
}
