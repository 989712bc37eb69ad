//! Hands an expression to the compiler, as a statement.

use std::cell::Cell;
use std::panic::Location;

use super::node::{Content, Node, here};
use super::notes;
use crate::array::bytes::words_for;
use crate::array::layout::{Layout, broadcasts_to, without_spare_axes};
use crate::fusion::{Id, Kind, MOST_OPERANDS, Statement, Ty, Write};
use crate::launch::arrays::RawView;
use crate::launch::computed::Computed;
use crate::runtime::{Buffer, held, nan, profile};
use crate::{Device, Error, Result};

thread_local! {
    /// How many statements this thread has recorded. A node never leaves its thread.
    static STATEMENTS: Cell<u64> = const { Cell::new(0) };
}

/// Given a held statement's buffers, makes the call that does its work if it is joined with no other.
pub(crate) type Alone<'a> = &'a dyn Fn(&[&Buffer]) -> held::Call;

/// Queues the computation of `root` into `out`. Every element is written, even after a fault, and
/// `root` sees all of them as they were.
///
/// # Safety
/// `out` must have the root's type and distinct elements. Nothing but `root` may reach those.
#[track_caller]
pub(crate) unsafe fn evaluate(
    root: &Node<'_>,
    out: RawView<'_>,
    write: Write,
    alone: Option<Alone<'_>>,
) -> Result<()> {
    let _call = profile::call();
    let device = out.buffer.device();
    if !broadcasts_to(without_spare_axes(&root.shape, out.shape), out.shape) {
        let (from, to) = (&root.shape, out.shape);
        return here(Err(Error::shape(format!("cannot assign shape {from:?} to shape {to:?}"))));
    }
    if let Some(other) = &root.device {
        here(device.check_same(other, format_args!("an assignment")))?;
    }
    let (bytes, location) = (out.len() * root.ty.size(), Location::caller());
    let mut statement = Statement::new(device);
    if bytes > 0 {
        let target = statement.array(root.ty, out.buffer, out.offset, out.shape, out.strides);
        update(&mut statement, &[target], root);
    }
    if held::is_holding(device) && bytes > 0 && !root.has_unread {
        let alone = alone.map(|make| make(statement.buffers()));
        // SAFETY: the caller vouches for `out`. The nodes came from views on its device, were checked
        // as they were made, and have the forms of their types.
        if unsafe { statement.hold(write, alone, location) }? {
            return Ok(());
        }
    }
    let overwrite = (write == Write::Replace).then(|| out.buffer.overwrite(bytes));
    if out.len() == 0 || root.has_unread {
        root.for_each_buffer(|source| out.buffer.inherit_emptiness(source));
    }
    // SAFETY: as above.
    let result = if bytes > 0 { here(unsafe { statement.run(location) }) } else { Ok(()) };
    overwrite.into_iter().fold(result, |result, overwrite| overwrite.end(result))
}

/// Holds back the gather of `line` at `indices` into `out`, or gives false if it must run now. Neither
/// is empty, and the thread [is holding](held::is_holding) its work on their device.
///
/// # Safety
/// `out` must be a new array of the indices' shape. It and `line`, which has one axis, must have elements
/// of `ty`, and `indices` of the integer type `index`.
#[track_caller]
pub(crate) unsafe fn hold_gather(
    (line, ty): (RawView<'_>, Ty),
    (indices, index): (RawView<'_>, Ty),
    out: RawView<'_>,
    alone: Alone<'_>,
) -> Result<bool> {
    let mut statement = Statement::new(out.buffer.device());
    let [target, at] = [(out, ty), (indices, index)]
        .map(|(view, ty)| statement.array(ty, view.buffer, view.offset, view.shape, view.strides));
    let numbers = [line.offset as i64, line.strides[0] as i64, line.shape[0] as i64];
    let value = statement.gather(ty, line.buffer, numbers, at, out.shape);
    statement.update(target, value);
    // SAFETY: the caller vouches for the views, and the gather checks each index against the line.
    unsafe { statement.hold(Write::Replace, Some(alone(statement.buffers())), Location::caller()) }
}

/// The elements of `root` as code for a kernel on `device`, if they can be that.
#[track_caller]
pub(crate) fn computed<'n>(root: &'n Node<'_>, device: &'n Device) -> Result<Option<Computed<'n>>> {
    if device.is_cpu() || root.has_unread || root.shape.contains(&0) || root.ty.size() == 0 {
        return Ok(None);
    }
    let mut statement = Statement::new(device);
    let parameters = [&[0], &Layout::row_major(root.shape.clone()).strides[..]].concat();
    let target = statement.node(root.ty, Kind::Counter, &root.shape, &parameters, &[]);
    update(&mut statement, &[target], root);
    // SAFETY: as in `evaluate`, and nothing is written.
    unsafe { statement.computed() }
}

/// The plan of writing `root` to each of `outs`, on a made-up GPU.
#[cfg(test)]
pub(crate) fn planned(root: &Node<'_>, outs: &[RawView<'_>]) -> crate::fusion::Planned {
    let mut statement = Statement::new(outs[0].buffer.device());
    let targets = outs
        .iter()
        .map(|out| statement.array(root.ty, out.buffer, out.offset, out.shape, out.strides));
    let targets: Vec<_> = targets.collect();
    update(&mut statement, &targets, root);
    statement.planned()
}

#[inline]
fn update<'n>(statement: &mut Statement<'n>, targets: &[Id], root: &'n Node<'_>) {
    let serial = STATEMENTS.get() + 1;
    STATEMENTS.set(serial);
    let value = match nan::is_on() {
        true => notes::record(statement, root, &|statement, leaf| record(statement, serial, leaf)),
        false => record(statement, serial, root),
    };
    targets.iter().for_each(|&target| statement.update(target, value));
}

/// A node with several users is recorded once.
fn record<'n>(statement: &mut Statement<'n>, serial: u64, node: &'n Node<'_>) -> Id {
    if node.recorded.get().0 == serial {
        return node.recorded.get().1;
    }
    let id = match &node.content {
        Content::Array { buffer, offset, strides } => {
            statement.array(node.ty, buffer, *offset, &node.shape, strides)
        }
        Content::Scalar(words) => statement.scalar(
            node.ty,
            words_for(statement.device(), words, node.ty.size()),
            &node.shape,
        ),
        Content::Computed { kind, parameters, form } => {
            let (mut operands, mut count) = ([0; MOST_OPERANDS], 0);
            for operand in node.operands() {
                (operands[count], count) = (record(statement, serial, operand), count + 1);
            }
            let id = statement.node(node.ty, *kind, &node.shape, parameters, &operands[..count]);
            form.inspect(|&form| statement.bind(form));
            id
        }
        Content::Watched { .. } => unreachable!("`notes` records an expression that is checked"),
    };
    node.recorded.set((serial, id));
    id
}
