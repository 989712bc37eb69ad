//! The nodes of an expression, without their element types. Making one checks its shapes.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::ops::Deref;
use std::panic::Location;
use std::rc::Rc;

use smallvec::SmallVec;

use crate::array::bytes::Words;
use crate::array::dims::{Dims, Strides, check_axes, checked_len};
use crate::array::loops::op::Op;
use crate::base::element::Scalar;
use crate::fusion::{Form, Id, Kind, MOST_OPERANDS, Reduction, Ty};
use crate::runtime::Buffer;
use crate::{Device, Error, Result};

/// Walking and dropping an expression recurse, so its depth is bounded.
const DEEPEST: u32 = 500;

/// A node, or the first mistake that was made in building it.
pub(crate) type Built<'a> = std::result::Result<Rc<Node<'a>>, Rc<Error>>;

/// No field has a destructor that mentions `'a`, so an expression borrows its arrays only until its
/// last use.
pub(crate) struct Node<'a> {
    pub ty: Ty,
    pub shape: Dims,
    pub content: Content<'a>,
    /// The device of the arrays below, if there are any.
    pub device: Option<Device>,
    /// Whether it has an operand of no elements below it, which no pass reads.
    pub has_unread: bool,
    /// The last statement that it was recorded in, and its id there.
    pub recorded: Cell<(u64, Id)>,
    operands: [Option<Rc<Node<'a>>>; MOST_OPERANDS],
    depth: u32,
}

pub(crate) enum Content<'a> {
    Array {
        buffer: Held<'a>,
        offset: usize,
        strides: Strides,
    },
    /// One value everywhere. An operand only decides the device.
    Scalar(Words),
    /// [`Kind`] says what the parameters are.
    Computed {
        kind: Kind,
        parameters: SmallVec<[isize; 4]>,
        form: Option<Form>,
    },
}

#[derive(Clone)]
pub(crate) enum Held<'a> {
    Borrowed(&'a Buffer),
    Owned(Rc<Buffer>),
}

impl Deref for Held<'_> {
    type Target = Buffer;

    #[inline]
    fn deref(&self) -> &Buffer {
        match self {
            Self::Borrowed(buffer) => buffer,
            Self::Owned(buffer) => buffer,
        }
    }
}

impl Content<'_> {
    pub fn of(kind: Kind, parameters: &[isize]) -> Self {
        Self::Computed { kind, parameters: parameters.into(), form: None }
    }
}

impl<'a> Node<'a> {
    #[inline]
    pub fn operands(&self) -> impl Iterator<Item = &Rc<Node<'a>>> {
        self.operands.iter().map_while(Option::as_ref)
    }

    /// Visits the buffer of each array below.
    #[cold]
    pub fn for_each_buffer(&self, mut visit: impl FnMut(&Buffer)) {
        let (mut pending, mut seen) = (vec![self], BTreeSet::new());
        while let Some(node) = pending.pop() {
            if let Content::Array { buffer, .. } = &node.content {
                visit(buffer);
            }
            pending.extend(node.operands().filter(|x| seen.insert(Rc::as_ptr(x))).map(|x| &**x));
        }
    }
}

/// The result of a check, whose error gets the line of the user's operator or method.
#[inline]
#[track_caller]
pub(crate) fn here<T>(result: Result<T>) -> Result<T> {
    #[cold]
    fn locate(mut error: Error, location: &Location<'_>) -> Error {
        match &mut error {
            Error::Shape { reason } | Error::Invalid { reason } => {
                *reason += &format!("\n  at {location}")
            }
            Error::DeviceMismatch { operation, .. } => *operation += &format!(" at {location}"),
            _ => {}
        }
        error
    }
    let location = Location::caller();
    result.map_err(|error| locate(error, location))
}

/// A node of rank 0. It is built where it stays: moving one just after its fields are written is slow
/// enough to show in a small statement.
#[inline(always)]
fn leaf<'a>(ty: Ty, content: impl FnOnce() -> Content<'a>) -> Rc<Node<'a>> {
    let mut room = Rc::new_uninit();
    inside(&mut room).write(Node {
        ty,
        shape: Dims::new(),
        content: content(),
        device: None,
        has_unread: false,
        recorded: Cell::new((0, 0)),
        operands: [const { None }; MOST_OPERANDS],
        depth: 0,
    });
    // SAFETY: it has just been written.
    unsafe { room.assume_init() }
}

#[inline(always)]
fn inside<T>(new: &mut Rc<T>) -> &mut T {
    Rc::get_mut(new).expect("a new node is not shared")
}

/// `name` is what the user called the operation.
#[inline(always)]
#[track_caller]
pub(crate) fn parent<'a>(
    name: &str,
    ty: Ty,
    shape: Dims,
    content: Content<'a>,
    children: &[&Built<'a>],
) -> Built<'a> {
    let has_unread = matches!(content, Content::Scalar(_));
    let mut new = leaf(ty, || content);
    let node = inside(&mut new);
    (node.shape, node.has_unread) = (shape, has_unread);
    for (operand, &child) in node.operands.iter_mut().zip(children) {
        let child = child.clone()?;
        node.depth = node.depth.max(child.depth + 1);
        match (&node.device, &child.device) {
            (Some(first), Some(second)) => {
                here(first.check_same(second, format_args!("`{name}`")))?
            }
            (None, device) => node.device = device.clone(),
            _ => {}
        }
        node.has_unread |= child.has_unread;
        *operand = Some(child);
    }
    if node.depth > DEEPEST {
        let reason =
            format!("an expression is more than {DEEPEST} operations deep; split it with `eval`");
        here(Err(Error::invalid(reason)))?;
    }
    Ok(new)
}

#[inline(always)]
pub(crate) fn array<'a>(
    ty: Ty,
    buffer: Held<'a>,
    offset: usize,
    shape: &[usize],
    strides: &[isize],
) -> Built<'a> {
    let device = Some(buffer.device().clone());
    let mut new = leaf(ty, || Content::Array { buffer, offset, strides: Strides::new() });
    let node = inside(&mut new);
    node.device = device;
    if let Content::Array { strides: own, .. } = &mut node.content {
        for (axis, &len) in shape.iter().enumerate() {
            node.shape.push(len);
            own.push(strides[axis]);
        }
    }
    Ok(new)
}

pub(crate) fn scalar<'a>(ty: Ty, words: Words, shape: &[usize]) -> Built<'a> {
    checked_len(shape, ty.size())?;
    let mut new = leaf(ty, || Content::Scalar(words));
    inside(&mut new).shape.extend_from_slice(shape);
    Ok(new)
}

/// Each element is the `i64` offset that the strides give it. They are 1 or -1, so none overflows.
pub(crate) fn counter<'a>(shape: &[usize], strides: &[isize]) -> Built<'a> {
    checked_len(shape, 1)?;
    let content = Content::of(Kind::Counter, &[&[0], strides].concat());
    parent("counter", Ty::Scalar(Scalar::I64), Dims::from_slice(shape), content, &[])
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
    checked_len(&shape, 1)?;
    Ok(shape)
}

#[track_caller]
pub(crate) fn apply<'a>(Op { name, kind, form }: Op, ty: Ty, operands: &[&Built<'a>]) -> Built<'a> {
    let mut shape = Dims::from_slice(&operands[0].as_ref().map_err(Rc::clone)?.shape);
    for &operand in &operands[1..] {
        let other = &operand.as_ref().map_err(Rc::clone)?.shape;
        if !other.is_empty() && !shape.iter().eq(other) {
            shape = here(broadcast(name, &shape, other))?;
        }
    }
    parent(
        name,
        ty,
        shape,
        Content::Computed { kind, parameters: SmallVec::new(), form: Some(form) },
        operands,
    )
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
    pub fn count(&self, operand: &Built<'_>) -> usize {
        let Ok(node) = operand else { return 0 };
        self.resolve(&node.shape).map_or(0, |axes| axes.iter().map(|&k| node.shape[k]).product())
    }
}

/// `of_nothing` is the result for no elements, where there is one.
#[track_caller]
pub(crate) fn reduce<'a>(
    along: &Along,
    op: Op,
    ty: Ty,
    operand: &Built<'a>,
    of_nothing: Option<Words>,
) -> Built<'a> {
    let (name, from) = (along.name, &operand.as_ref().map_err(Rc::clone)?.shape);
    let axes = here(along.resolve(from))?;
    let kept = (0..from.len()).filter(|axis| !axes.contains(axis));
    let shape: Dims = kept.map(|axis| from[axis]).collect();
    let Some(empty) = axes.iter().find(|&&axis| from[axis] == 0) else {
        let parameters = axes.iter().map(|&axis| axis as isize).collect();
        let content = Content::Computed { kind: op.kind, parameters, form: Some(op.form) };
        return match of_nothing.filter(|_| matches!(op.kind, Kind::Reduce(Reduction::User(_)))) {
            Some(words) => parent(name, ty, shape, content, &[operand, &scalar(ty, words, &[])]),
            None => parent(name, ty, shape, content, &[operand]),
        };
    };
    let words = here(of_nothing.ok_or_else(|| {
        Error::shape(format!("`{name}` has no value: axis {empty} of shape {from:?} is empty"))
    }))?;
    parent(name, ty, shape, Content::Scalar(words), &[operand])
}

/// `operand`, if it has the same shape as `other`.
#[track_caller]
pub(crate) fn same_shape<'a>(name: &str, operand: &Built<'a>, other: &Built<'_>) -> Built<'a> {
    match (operand, other) {
        (Ok(a), Ok(b)) if a.shape != b.shape => {
            let (a, b) = (&a.shape, &b.shape);
            Ok(here(Err(Error::shape(format!("`{name}`: shapes {a:?} and {b:?} differ"))))?)
        }
        _ => operand.clone(),
    }
}
