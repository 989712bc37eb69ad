//! Marks the operations of an expression that `ROCARRAY_CHECK_NAN` checks.

use std::panic::Location;

use super::{Along, Built, Content, Shared, parent, reduce};
use crate::array::bytes::words_of;
use crate::array::dims::fill_list;
use crate::array::loops::reducers::{Extreme, reduction};
use crate::base::operation::Operation;
use crate::fusion::{Kind, NanStep, Reduction, Ty};
use crate::runtime::nan;

/// Marks `result` as one operation on `operands`, however many nodes lie between them. They must
/// broadcast to its shape. An operand that is a `bool` says whether some elements are NaN.
#[cold]
pub(crate) fn watched<'a>(
    (name, location): (&'static str, &'static Location<'static>),
    result: Built<'a>,
    operands: &[&Built<'a>],
) -> Built<'a> {
    let (result, mut new) = (result?, Shared::blank());
    let node = new.unique();
    for (place, operand) in node.operands[1..].iter_mut().zip(operands) {
        // Only `has_nan` can have failed, by being too deep. That must not fail the expression.
        let Ok(operand) = operand else { return Ok(result) };
        *place = Some(operand.clone());
    }
    fill_list(&mut node.shape, &result.shape);
    (node.ty, node.device) = (result.ty, result.device.clone());
    (node.depth, node.has_unread) = (result.depth, result.has_unread);
    (node.content, node.operands[0]) = (Content::Watched { name, location }, Some(result));
    Ok(new)
}

/// [`watched`] at the caller's line, if this call is checked.
#[inline(always)]
#[track_caller]
pub(crate) fn watch<'a>(
    name: &'static str,
    result: Built<'a>,
    operands: &[&Built<'a>],
) -> Built<'a> {
    match nan::checks_this_call() {
        true => watched((name, Location::caller()), result, operands),
        false => result,
    }
}

/// Whether an operation of the table is checked. A user's function checks its own.
#[inline(always)]
pub(super) fn is_arithmetic(kind: Kind, ty: Ty) -> bool {
    use Operation::{Cast, Im, Neg, OfParts, Select};
    ty.may_be_nan()
        && matches!(kind, Kind::Apply(own) if !matches!(own, Cast | Im | Neg | OfParts | Select))
}

/// The step that makes a NaN from numbers in a reduction, if any can.
pub(crate) fn step_to_nan(kind: Kind) -> Option<&'static str> {
    match kind {
        Kind::Reduce(Reduction::Sum | Reduction::Mean) => Some("inf + -inf"),
        Kind::Reduce(Reduction::Variance) => Some("inf - inf"),
        Kind::Reduce(Reduction::FloatProduct) => Some("0 * inf"),
        _ => None,
    }
}

/// Whether `operand`, which has floats or complex numbers, has a NaN along some axes.
#[cold]
pub(crate) fn has_nan<'a>(along: &Along, operand: &Built<'a>) -> Built<'a> {
    let (shape, ty) = (operand.as_ref().map_err(Clone::clone)?.shape.clone(), Ty::of::<bool>());
    let tests =
        parent(along.name, ty, shape, Content::of(Kind::Nan(NanStep::Test), &[]), &[operand]);
    reduce(along, reduction::<Extreme<bool, true>>(), ty, &tests, Some(words_of(&false)), None)
}
