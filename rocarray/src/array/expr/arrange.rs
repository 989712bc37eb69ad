//! The nodes that select, move or mask the elements of another.

use super::node::{Built, Content, array, here, parent, scalar};
use crate::array::axes::check_axis;
use crate::array::bytes::{Words, words_of};
use crate::array::dims::{Dims, Strides, check_matrix, checked_len};
use crate::array::layout::Layout;
use crate::fusion::{Kind, Ty};
use crate::{Element, Result};

/// The elements that `change` selects from a layout of the operand's shape. It must be linear in
/// that layout's offset and strides.
#[track_caller]
pub(crate) fn view<'a>(
    operand: &Built<'a>,
    change: &dyn Fn(&Layout) -> Result<Layout>,
) -> Built<'a> {
    let node = operand.clone()?;
    let changed = |offset, strides: &[isize]| change(&Layout::new(offset, &node.shape, strides));
    if let Content::Array { buffer, offset, strides } = &node.content {
        let view = here(changed(*offset, strides))?;
        return array(node.ty, buffer.clone(), view.offset, &view.shape, &view.strides);
    }
    // In a layout that moves along one axis alone, an element's offset is its position on that axis.
    let (rank, mut parameters) = (node.shape.len(), Vec::new());
    let shape = here(changed(0, &Strides::from_elem(0, rank)))?.shape;
    for axis in 0..rank {
        let own = changed(0, &(0..rank).map(|other| (other == axis).into()).collect::<Strides>())?;
        parameters.extend([own.offset as isize].iter().chain(&own.strides));
    }
    parent("view", node.ty, shape, Content::of(Kind::View, &parameters), &[operand])
}

#[track_caller]
pub(crate) fn reshape<'a>(operand: &Built<'a>, shape: Dims) -> Built<'a> {
    let node = operand.clone()?;
    let shape = here(Layout::row_major(node.shape.clone()).reshape(shape, 1))?.shape;
    let as_view = matches!(node.content, Content::Array { .. })
        .then(|| view(operand, &|own| own.reshape(shape.clone(), 1)));
    match as_view {
        Some(Ok(view)) => Ok(view),
        _ => parent("reshape", node.ty, shape, Content::of(Kind::Reshape, &[]), &[operand]),
    }
}

#[track_caller]
pub(crate) fn roll<'a>(operand: &Built<'a>, axis: usize, shift: isize) -> Built<'a> {
    let node = operand.clone()?;
    let axis = here(check_axis("roll", axis, &node.shape))?;
    let len = node.shape[axis].max(1) as isize;
    let content = Content::of(Kind::Roll(axis as u32), &[(len - shift.rem_euclid(len)) % len]);
    parent("roll", node.ty, node.shape.clone(), content, &[operand])
}

#[track_caller]
pub(crate) fn pad<'a>(
    operand: &Built<'a>,
    axis: usize,
    before: usize,
    after: usize,
    value: Words,
) -> Built<'a> {
    let node = operand.clone()?;
    let axis = here(check_axis("pad", axis, &node.shape))?;
    let mut shape = node.shape.clone();
    shape[axis] = shape[axis].saturating_add(before).saturating_add(after);
    here(checked_len(&shape, 1))?;
    match node.shape.contains(&0) {
        true => parent("pad", node.ty, shape, Content::Scalar(value), &[operand]),
        false => overlay(operand, axis, before, shape, &scalar(node.ty, value, &[])),
    }
}

#[track_caller]
pub(crate) fn repeat<'a>(operand: &Built<'a>, axis: usize, count: usize) -> Built<'a> {
    let mut shape = operand.clone()?.shape.clone();
    let axis = here(check_axis("repeat", axis, &shape))?;
    let mut spread = shape.clone();
    spread.insert(axis + 1, count);
    let copies = view(operand, &|own| own.insert_axis(axis + 1)?.broadcast(spread.clone(), 1));
    shape[axis] = shape[axis].saturating_mul(count);
    reshape(&copies, shape)
}

#[track_caller]
pub(crate) fn tile<'a>(operand: &Built<'a>, counts: &[usize]) -> Built<'a> {
    let shape = &operand.clone()?.shape;
    let rank = shape.len().max(counts.len());
    let padded = |list: &[usize], axis: usize| {
        (axis + list.len()).checked_sub(rank).map_or(1, |own| list[own])
    };
    let pairs = (0..rank).map(|axis| [padded(counts, axis), padded(shape, axis)]);
    let (apart, spread): (Dims, Dims) =
        (pairs.clone().flat_map(|[_, len]| [1, len]).collect(), pairs.clone().flatten().collect());
    let copies = view(&reshape(operand, apart), &|own| own.broadcast(spread.clone(), 1));
    reshape(&copies, pairs.map(|[count, len]| count.saturating_mul(len)).collect())
}

/// `operand` from position `start` of `axis` on, and elsewhere `rest`, which broadcasts to `shape`.
/// `operand` must have elements, and fit there.
#[track_caller]
pub(crate) fn overlay<'a>(
    operand: &Built<'a>,
    axis: usize,
    start: usize,
    shape: Dims,
    rest: &Built<'a>,
) -> Built<'a> {
    let content = Content::of(Kind::Overlay(axis as u32), &[start as isize]);
    parent("pad", operand.clone()?.ty, shape, content, &[operand, rest])
}

/// The elements on diagonals `low..=high` of the last two axes, and `zero` elsewhere.
#[track_caller]
pub(crate) fn band<'a>(
    name: &str,
    operand: &Built<'a>,
    low: isize,
    high: isize,
    zero: &Built<'a>,
) -> Built<'a> {
    let node = operand.clone()?;
    let [rows, columns] = here(check_matrix(name, &node.shape))?.map(|len| len as isize);
    let (low, high) = (low.clamp(-rows, columns), high.clamp(-rows, columns));
    let content = Content::of(Kind::Band, &[low, high.saturating_sub(low).saturating_add(1)]);
    parent(name, node.ty, node.shape.clone(), content, &[operand, zero])
}

/// Zeros, with the first variant for each `Option` and enum.
pub(crate) fn zero<'a, T: Element>(shape: &[usize]) -> Built<'a> {
    scalar(Ty::of::<T>(), zero_words::<T>(), shape)
}

pub(crate) fn zero_words<T: Element>() -> Words {
    match T::__IS_CONVERTED {
        true => words_of(&T::PLACEHOLDER),
        false => Words::from_elem(0, size_of::<T>().div_ceil(8)),
    }
}
