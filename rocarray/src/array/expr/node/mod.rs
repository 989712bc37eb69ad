//! The nodes of an expression, without their element types. Making one checks its shapes.

mod shared;
mod watch;

use std::cell::Cell;
use std::collections::BTreeSet;
use std::ops::Deref;
use std::panic::Location;
use std::rc::Rc;

use smallvec::SmallVec;

use crate::array::axes::{check_axes, position};
use crate::array::bytes::Words;
use crate::array::dims::{Dims, Strides, broadcast, checked_len, fill, fill_list};
use crate::array::loops::op::Op;
use crate::base::element::{Packer, Scalar};
use crate::fusion::{Form, Id, Kind, MOST_OPERANDS, Reduction, Ty};
use crate::runtime::{Buffer, nan};
use crate::{Device, Error, Result};
pub(crate) use shared::Shared;
pub(crate) use watch::{has_nan, step_to_nan, watch, watched};

/// Walking and dropping an expression recurse, so its depth is bounded.
const DEEPEST: u32 = 500;

/// A node, or the first mistake that was made in building it.
pub(crate) type Built<'a> = std::result::Result<Shared<'a>, Rc<Error>>;

/// No field may have a destructor that follows a borrow of `'a`: see [`Shared`].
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
    operands: [Option<Shared<'a>>; MOST_OPERANDS],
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
    /// Its first operand, which `ROCARRAY_CHECK_NAN` checks as one operation on the others.
    Watched {
        name: &'static str,
        location: &'static Location<'static>,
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
    /// A node of rank 0 that owns nothing, and whose type and content are yet to be set.
    fn blank() -> Self {
        Self {
            ty: Ty::Scalar(Scalar::Bool),
            shape: Dims::new(),
            content: Content::Scalar(Words::new()),
            device: None,
            has_unread: false,
            recorded: Cell::new((0, 0)),
            operands: [const { None }; MOST_OPERANDS],
            depth: 0,
        }
    }

    /// Makes the node blank. Most own nothing but their operands, and need no other destructor.
    #[inline(always)]
    fn clear(&mut self) {
        let Self { ty: _, shape, content, device, has_unread, recorded, operands, depth } = self;
        let owns_memory = match content {
            Content::Array { buffer: Held::Owned(_), .. } => true,
            Content::Array { strides: list, .. } | Content::Computed { parameters: list, .. } => {
                list.spilled()
            }
            Content::Scalar(words) => words.spilled(),
            Content::Watched { .. } => false,
        };
        if owns_memory || shape.spilled() {
            return *self = Self::blank();
        }
        fill(shape, Dims::new());
        fill(content, Content::Scalar(Words::new()));
        (*device, *has_unread, *recorded, *depth) = (None, false, Cell::new((0, 0)), 0);
        for operand in operands {
            let Some(_last_use) = operand.take() else { break };
        }
    }

    #[inline]
    pub fn operands(&self) -> impl Iterator<Item = &Node<'a>> {
        self.operands.iter().map_while(Option::as_deref)
    }

    /// Visits the buffer of each array below.
    #[cold]
    pub fn for_each_buffer(&self, mut visit: impl FnMut(&Buffer)) {
        let (mut pending, mut seen) = (vec![self], BTreeSet::new());
        while let Some(node) = pending.pop() {
            if let Content::Array { buffer, .. } = &node.content {
                visit(buffer);
            }
            pending.extend(node.operands().filter(|&x| seen.insert(std::ptr::from_ref(x))));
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

/// Completes a new node. It is inlined into typed code, where most of what it writes is constant.
#[inline(always)]
fn holding<'a>(mut new: Shared<'a>, ty: Ty, content: Content<'a>) -> Built<'a> {
    let node = new.unique();
    node.ty = ty;
    fill(&mut node.content, content);
    Ok(new)
}

/// `name` is what the user called the operation.
#[track_caller]
pub(crate) fn parent<'a>(
    name: &str,
    ty: Ty,
    shape: Dims,
    content: Content<'a>,
    children: &[&Built<'a>],
) -> Built<'a> {
    let mut new = above(name, &shape, children)?;
    new.unique().has_unread |= matches!(content, Content::Scalar(_));
    holding(new, ty, content)
}

/// A new node with its shape and operands, and what follows from those.
#[inline(always)]
#[track_caller]
fn above<'a>(name: &str, shape: &[usize], children: &[&Built<'a>]) -> Built<'a> {
    let mut new = Shared::blank();
    let node = new.unique();
    fill_list(&mut node.shape, shape);
    for (number, &child) in children.iter().enumerate() {
        let child = child.as_ref().map_err(Rc::clone)?;
        node.depth = node.depth.max(child.depth + 1);
        node.has_unread |= child.has_unread;
        match (&node.device, &child.device) {
            (Some(first), Some(second)) if first != second => {
                here(first.check_same(second, format_args!("`{name}`")))?
            }
            (None, device) => node.device = device.clone(),
            _ => {}
        }
        fill(&mut node.operands[number], Some(child.clone()));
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
    fn untyped<'a>(
        buffer: Held<'a>,
        offset: usize,
        shape: &[usize],
        strides: &[isize],
    ) -> Shared<'a> {
        let mut new = Shared::blank();
        let node = new.unique();
        node.device = Some(buffer.device().clone());
        let content = Content::Array { buffer, offset, strides: Strides::new() };
        fill(&mut node.content, content);
        if let Content::Array { strides: own, .. } = &mut node.content {
            fill_list(own, strides);
        }
        fill_list(&mut node.shape, shape);
        new
    }
    let mut new = untyped(buffer, offset, shape, strides);
    new.unique().ty = ty;
    Ok(new)
}

#[inline(always)]
pub(crate) fn scalar<'a>(ty: Ty, words: Words, shape: &[usize]) -> Built<'a> {
    let mut new = Shared::blank();
    if !shape.is_empty() {
        checked_len(shape, ty.size())?;
        new.unique().shape.extend_from_slice(shape);
    }
    holding(new, ty, Content::Scalar(words))
}

/// The last operand of a user's function, if that has captured any words.
pub(crate) fn captured<'a>(values: &Packer) -> Option<Built<'a>> {
    let words = values.as_words();
    (!words.is_empty()).then(|| scalar(Ty::Captured(words.len()), words.into(), &[]))
}

/// Each element is the `i64` offset that the strides give it. None of those may overflow.
pub(crate) fn counter<'a>(shape: &[usize], strides: &[isize]) -> Built<'a> {
    checked_len(shape, 1)?;
    let content = Content::of(Kind::Counter, &[&[0], strides].concat());
    parent("counter", Ty::Scalar(Scalar::I64), Dims::from_slice(shape), content, &[])
}

/// `==` would call `memcmp`.
#[inline(always)]
fn is_same(a: &[usize], b: &[usize]) -> bool {
    a.len() == b.len() && (0..a.len()).all(|axis| a[axis] == b[axis])
}

#[inline(always)]
#[track_caller]
pub(crate) fn apply<'a>(Op { name, kind, form }: Op, ty: Ty, operands: &[&Built<'a>]) -> Built<'a> {
    let new = above_broadcast(name, operands)?;
    let built =
        holding(new, ty, Content::Computed { kind, parameters: SmallVec::new(), form: Some(form) });
    if watch::is_arithmetic(kind, ty) { watch(name, built, operands) } else { built }
}

/// [`above`], with the shape that the operands broadcast to.
#[track_caller]
fn above_broadcast<'a>(name: &str, operands: &[&Built<'a>]) -> Built<'a> {
    let mut shape: &[usize] = &[];
    let mut wider;
    for &operand in operands {
        let other = &operand.as_ref().map_err(Rc::clone)?.shape[..];
        if shape.is_empty() {
            shape = other;
        } else if !other.is_empty() && !is_same(shape, other) {
            wider = here(broadcast(name, shape, other))?;
            shape = &wider;
        }
    }
    above(name, shape, operands)
}

/// The axes that a reduction removes, and the name that the user called it by.
pub(crate) struct Along {
    pub name: &'static str,
    /// `None` stands for all of them.
    pub axes: Option<Dims>,
}

impl Along {
    fn check(&self, shape: &[usize]) -> Result<()> {
        self.axes.as_ref().map_or(Ok(()), |axes| check_axes(self.name, axes, shape).map(drop))
    }

    fn removes(&self, axis: usize, shape: &[usize]) -> bool {
        self.axes
            .as_ref()
            .is_none_or(|axes| axes.iter().any(|&own| position(own, shape.len()) == axis))
    }

    /// The number of elements behind each result, or 0 if the reduction is a mistake.
    pub fn count(&self, operand: &Built<'_>) -> usize {
        let Ok(node) = operand else { return 0 };
        let removed =
            node.shape.iter().enumerate().filter(|&(axis, _)| self.removes(axis, &node.shape));
        self.check(&node.shape).map_or(0, |()| removed.map(|(_, len)| len).product())
    }
}

/// `of_nothing` is the result for no elements, where there is one. `captured` is for a user's operator.
#[track_caller]
pub(crate) fn reduce<'a>(
    along: &Along,
    op: Op,
    ty: Ty,
    operand: &Built<'a>,
    of_nothing: Option<Words>,
    captured: Option<Built<'a>>,
) -> Built<'a> {
    let (name, from) = (along.name, &operand.as_ref().map_err(Rc::clone)?.shape);
    here(along.check(from))?;
    let (mut shape, mut parameters) = (Dims::new(), SmallVec::new());
    for (axis, &len) in from.iter().enumerate() {
        if along.removes(axis, from) { parameters.push(axis as isize) } else { shape.push(len) }
    }
    let Some(&empty) = parameters.iter().find(|&&axis| from[axis as usize] == 0) else {
        let content = Content::Computed { kind: op.kind, parameters, form: Some(op.form) };
        return match of_nothing.filter(|_| matches!(op.kind, Kind::Reduce(Reduction::User(_)))) {
            Some(words) => {
                let identity = scalar(ty, words, &[]);
                let operands = [operand, &identity].into_iter().chain(&captured);
                parent(name, ty, shape, content, &operands.collect::<SmallVec<[_; 3]>>())
            }
            None if step_to_nan(op.kind).is_some()
                && ty.may_be_nan()
                && nan::checks_this_call() =>
            {
                watch(
                    name,
                    parent(name, ty, shape, content, &[operand]),
                    &[&has_nan(along, operand)],
                )
            }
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
