//! The graph of an expression, without its types. Making a node checks its shapes.

use super::op::{Op, Ty, Words};
use crate::array::cpu::Reducer;
use crate::array::dims::{Dims, Strides, check_axes, checked_len};
use crate::array::layout::Layout;
use crate::base::element::Scalar;
use crate::launch::arrays::RawView;
use crate::launch::element_fn::ElementFn;
use crate::runtime::Buffer;
use crate::{Device, Error, Result};
use std::collections::BTreeSet;
use std::rc::Rc;

/// Walking and dropping a graph recurse, so its depth is bounded.
const DEEPEST: u32 = 500;
pub(crate) const MOST_OPERANDS: usize = 4;

/// A node, or the first mistake that was made in building it.
pub(crate) type Graph<'a> = std::result::Result<Rc<Node<'a>>, Rc<Error>>;

/// No field has a destructor that mentions `'a`, so an expression borrows its arrays only until its
/// last use.
pub(crate) struct Node<'a> {
    pub ty: Ty,
    pub shape: Dims,
    pub kind: Kind<'a>,
    /// The device of the arrays below, if there are any.
    pub device: Option<&'a Device>,
    /// Whether a reduction of no elements lies below. No pass reads its operand.
    pub has_unread: bool,
    operands: [Option<Rc<Node<'a>>>; MOST_OPERANDS],
    depth: u32,
}

pub(crate) enum Kind<'a> {
    Array {
        buffer: &'a Buffer,
        offset: usize,
        strides: Strides,
    },
    /// Each element is the `i64` offset that these strides give it.
    Counter(Strides),
    /// One value everywhere.
    Scalar(Words),
    Apply(Op),
    /// The operand, with a new axis of length 1 at this position.
    InsertAxis(usize),
    /// Removes these axes, which are in rising order and not empty in the operand. A second operand
    /// is the identity of a user's operator. The box keeps every other node small.
    Reduce(Box<Reducer>, Dims),
}

impl<'a> Node<'a> {
    #[inline]
    pub fn operands(&self) -> impl Iterator<Item = &Rc<Node<'a>>> {
        self.operands.iter().flatten()
    }

    pub fn operand(&self) -> &Rc<Node<'a>> {
        self.operands().next().expect("only leaves have no operand")
    }

    /// Visits the buffer of each array below.
    #[cold]
    pub fn for_each_buffer(&self, mut visit: impl FnMut(&Buffer)) {
        let (mut pending, mut seen) = (vec![self], BTreeSet::new());
        while let Some(node) = pending.pop() {
            if let Kind::Array { buffer, .. } = node.kind {
                visit(buffer);
            }
            pending.extend(node.operands().filter(|x| seen.insert(Rc::as_ptr(x))).map(|x| &**x));
        }
    }
}

#[inline(always)]
fn leaf<'a>(ty: Ty, shape: &[usize], kind: Kind<'a>) -> Graph<'a> {
    let (shape, operands) = (Dims::from_slice(shape), Default::default());
    let device = if let Kind::Array { buffer, .. } = kind { Some(buffer.device()) } else { None };
    Ok(Rc::new(Node { ty, shape, kind, device, has_unread: false, operands, depth: 0 }))
}

#[inline(always)]
fn parent<'a>(ty: Ty, shape: Dims, kind: Kind<'a>, children: &[&Graph<'a>]) -> Graph<'a> {
    let (has_unread, operands) = (matches!(kind, Kind::Scalar(_)), Default::default());
    let mut node = Node { ty, shape, kind, device: None, has_unread, operands, depth: 0 };
    for (operand, &child) in node.operands.iter_mut().zip(children) {
        let child = child.clone()?;
        node.depth = node.depth.max(child.depth + 1);
        if let (Some(first), Some(second), Kind::Apply(op)) =
            (node.device, child.device, &node.kind)
        {
            first.check_same(second, format_args!("`{}`", op.name()))?;
        }
        node.has_unread |= child.has_unread;
        node.device = node.device.or(child.device);
        *operand = Some(child);
    }
    if node.depth > DEEPEST {
        return Err(Rc::new(Error::invalid(format!(
            "an expression is more than {DEEPEST} operations deep; split it with `eval`"
        ))));
    }
    Ok(Rc::new(node))
}

pub(crate) fn array(ty: Ty, view: RawView<'_>) -> Graph<'_> {
    array_in(ty, view.buffer, view.offset, view.shape, view.strides)
}

pub(crate) fn view<'a>(ty: Ty, buffer: &'a Buffer, layout: &Layout) -> Graph<'a> {
    array_in(ty, buffer, layout.offset, &layout.shape, &layout.strides)
}

#[inline(always)]
fn array_in<'a>(
    ty: Ty,
    buffer: &'a Buffer,
    offset: usize,
    shape: &[usize],
    strides: &[isize],
) -> Graph<'a> {
    leaf(ty, shape, Kind::Array { buffer, offset, strides: Strides::from_slice(strides) })
}

pub(crate) fn scalar<'a>(ty: Ty, words: Words, shape: &[usize]) -> Graph<'a> {
    checked_len(shape, ty.size())?;
    leaf(ty, shape, Kind::Scalar(words))
}

/// Each stride is 1 or -1, so no offset overflows.
pub(crate) fn counter<'a>(shape: &[usize], strides: &[isize]) -> Graph<'a> {
    checked_len(shape, 1)?;
    leaf(Ty::Scalar(Scalar::I64), shape, Kind::Counter(Strides::from_slice(strides)))
}

/// The shape that `a` and `b` both broadcast to.
fn broadcast(name: &str, a: &[usize], b: &[usize]) -> Result<Dims> {
    let (long, short) = if a.len() >= b.len() { (a, b) } else { (b, a) };
    let mut shape = Dims::from_slice(long);
    for (len, &other) in shape.iter_mut().rev().zip(short.iter().rev()) {
        if *len == 1 {
            *len = other;
        } else if other != 1 && other != *len {
            return Err(Error::shape(format!("`{name}`: shapes {a:?} and {b:?} do not broadcast")));
        }
    }
    Ok(shape)
}

pub(crate) fn apply<'a>(op: Op, ty: Ty, operands: &[&Graph<'a>]) -> Graph<'a> {
    let mut shape = Dims::from_slice(&operands[0].as_ref().map_err(Rc::clone)?.shape);
    for &operand in &operands[1..] {
        let other = &operand.as_ref().map_err(Rc::clone)?.shape;
        if !other.is_empty() && !shape.iter().eq(other) {
            shape = broadcast(op.name(), &shape, other)?;
            checked_len(&shape, 1)?;
        }
    }
    op.user().map(ElementFn::check).transpose()?;
    parent(ty, shape, Kind::Apply(op), operands)
}

pub(crate) fn insert_axis<'a>(operand: &Graph<'a>, axis: usize) -> Graph<'a> {
    let node = operand.clone()?;
    let shape = Layout::row_major(node.shape.clone()).insert_axis(axis)?.shape;
    parent(node.ty, shape, Kind::InsertAxis(axis), &[operand])
}

/// The axes that a reduction removes, and the name that the user called it by.
pub(crate) struct Along {
    pub name: &'static str,
    /// `None` stands for all of them.
    pub axes: Option<Dims>,
}

impl Along {
    /// The axes in rising order.
    fn resolve(&self, shape: &[usize]) -> Result<Dims> {
        let Some(axes) = &self.axes else { return Ok((0..shape.len()).collect()) };
        check_axes(self.name, axes, shape)?;
        Ok((0..shape.len()).filter(|axis| axes.contains(axis)).collect())
    }

    /// The number of elements behind each result, or 0 if the reduction is a mistake.
    pub fn count(&self, operand: &Graph<'_>) -> usize {
        let Ok(node) = operand else { return 0 };
        self.resolve(&node.shape).map_or(0, |axes| axes.iter().map(|&k| node.shape[k]).product())
    }
}

/// `of_nothing` is the result for no elements, where there is one.
pub(crate) fn reduce<'a>(
    along: &Along,
    reducer: Reducer,
    ty: Ty,
    operand: &Graph<'a>,
    of_nothing: Option<Words>,
) -> Graph<'a> {
    let from = &operand.as_ref().map_err(Rc::clone)?.shape;
    let axes = along.resolve(from)?;
    reducer.user.map(ElementFn::check).transpose()?;
    let kept = (0..from.len()).filter(|axis| !axes.contains(axis));
    let shape: Dims = kept.map(|axis| from[axis]).collect();
    let Some(empty) = axes.iter().find(|&&axis| from[axis] == 0) else {
        let kind = Kind::Reduce(Box::new(reducer), axes);
        return match of_nothing.filter(|_| reducer.user.is_some()) {
            Some(words) => parent(ty, shape, kind, &[operand, &scalar(ty, words, &[])]),
            None => parent(ty, shape, kind, &[operand]),
        };
    };
    let name = along.name;
    let words = of_nothing.ok_or_else(|| {
        Error::shape(format!("`{name}` has no value: axis {empty} of shape {from:?} is empty"))
    })?;
    // The operand stays attached, though nothing reads it, because it decides the device.
    parent(ty, shape, Kind::Scalar(words), &[operand])
}

/// `operand`, if it has the same shape as `other`.
pub(crate) fn same_shape<'a>(name: &str, operand: &Graph<'a>, other: &Graph<'_>) -> Graph<'a> {
    match (operand, other) {
        (Ok(a), Ok(b)) if a.shape != b.shape => {
            let (a, b) = (&a.shape, &b.shape);
            Err(Rc::new(Error::shape(format!("`{name}`: shapes {a:?} and {b:?} differ"))))
        }
        _ => operand.clone(),
    }
}
