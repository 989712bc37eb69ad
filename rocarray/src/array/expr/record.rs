//! Hands an expression to the compiler, as a statement.

use std::cell::Cell;
use std::panic::Location;

use super::node::{Content, Node, here};
use crate::array::layout::{Layout, broadcasts_to, without_spare_axes};
use crate::fusion::{Id, Kind, MOST_OPERANDS, Statement};
use crate::launch::arrays::RawView;
use crate::launch::computed::Computed;
use crate::{Device, Error, Result};

thread_local! {
    /// How many statements this thread has recorded. A node never leaves its thread.
    static STATEMENTS: Cell<u64> = const { Cell::new(0) };
}

/// Queues the computation of `root` into `out`. Every element is written, even after a fault, and
/// `root` sees all of them as they were.
///
/// # Safety
/// `out` must have the root's type and distinct elements. Nothing but `root` may reach those.
#[track_caller]
pub(crate) unsafe fn evaluate(root: &Node<'_>, out: RawView<'_>) -> Result<()> {
    let device = out.buffer.device();
    if !broadcasts_to(without_spare_axes(&root.shape, out.shape), out.shape) {
        let (from, to) = (&root.shape, out.shape);
        return here(Err(Error::shape(format!("cannot assign shape {from:?} to shape {to:?}"))));
    }
    if let Some(other) = &root.device {
        here(device.check_same(other, format_args!("an assignment")))?;
    }
    if out.len() == 0 || root.has_unread {
        root.for_each_buffer(|source| out.buffer.inherit_emptiness(source));
    }
    if out.len() == 0 || root.ty.size() == 0 {
        return Ok(());
    }
    let mut statement = Statement::new(device);
    let target = statement.array(root.ty, out.buffer, out.offset, out.shape, out.strides);
    update(&mut statement, &[target], root);
    // SAFETY: the caller vouches for `out`. The nodes came from views on its device, were checked as
    // they were made, and have the forms of their types.
    here(unsafe { statement.run(Location::caller()) })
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
    let value = record(statement, serial, root);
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
        Content::Scalar(words) => statement.scalar(node.ty, words, &node.shape),
        Content::Computed { kind, parameters, form } => {
            let (mut operands, mut count) = ([0; MOST_OPERANDS], 0);
            for operand in node.operands() {
                (operands[count], count) = (record(statement, serial, operand), count + 1);
            }
            let id = statement.node(node.ty, *kind, &node.shape, parameters, &operands[..count]);
            form.inspect(|&form| statement.bind(form));
            id
        }
    };
    node.recorded.set((serial, id));
    id
}
