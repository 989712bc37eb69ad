//! The methods that device code can call without a `#[roc_device] impl`.

use syn::Ident;

use crate::operations::find;

/// What a method name means on a built-in type. A user's type may define any of them too.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MethodKind {
    /// A method of numbers, `bool` or `Complex`, with values for arguments.
    Numeric,
    /// A method of slices, arrays, views, `Option` or ranges.
    Structural,
    /// An iterator source or adapter, valid in the head of a `for` loop.
    Iterator,
    /// Not built in.
    User,
}

const STRUCTURAL: &str = "
    len is_empty get get_mut get_unchecked get_unchecked_mut first last swap fill
    split_at split_at_mut as_slice as_mut_slice shape contains
    is_some is_none unwrap expect unwrap_or unwrap_or_else copied cloned or map map_or and_then";

const ITERATOR: &str = "iter iter_mut into_iter enumerate zip rev step_by take skip";

const CONSUMERS: &str = "collect for_each filter filter_map flat_map fold chain windows chunks";

const ALLOCATING: &str = "to_vec to_string to_owned";

/// Classifies a method by name, or refuses one that can only be a mistake.
pub fn classify_method(name: &Ident) -> syn::Result<MethodKind> {
    let text = name.to_string();
    let among = |names: &str| names.split_whitespace().any(|known| known == text);
    if text == "clone" || find(&text).is_some_and(|row| row.kind == "method") {
        Ok(MethodKind::Numeric)
    } else if among(STRUCTURAL) {
        Ok(MethodKind::Structural)
    } else if among(ITERATOR) {
        Ok(MethodKind::Iterator)
    } else if among(CONSUMERS) {
        let message = format!("`{text}` is not available in device code; write a `for` loop");
        Err(syn::Error::new(name.span(), message))
    } else if among(ALLOCATING) {
        Err(syn::Error::new(name.span(), super::macros::NO_HEAP))
    } else {
        Ok(MethodKind::User)
    }
}
