//! Turns an expression into passes over memory, and runs them.
//!
//! The aim is one pass. A reduction that cannot be part of it is computed first, into a temporary
//! array that the pass then reads.

mod lower;
mod program;

pub(super) use program::{Def, Program, Slot, Value, work};

use super::dims::checked_len;
use super::expr::node::Node;
use super::layout::{Layout, broadcasts_to, without_spare_axes};
use super::{cpu, gpu};
use crate::launch::arrays::RawView;
use crate::runtime::{Buffer, Operation};
use crate::{Error, Result};
use std::panic::Location;

/// A reduction that has been computed, in row-major order.
struct Temporary<'n> {
    node: &'n Node<'n>,
    buffer: Buffer,
}

/// Queues the computation of `root` into `out`. Every element is written, even after a fault.
///
/// # Safety
/// `out` must have the root's type. Nothing else may reach its elements, except that `root` may
/// read exactly the same view.
#[track_caller]
pub(super) unsafe fn evaluate(root: &Node<'_>, out: RawView<'_>) -> Result<()> {
    let (location, device) = (Location::caller(), out.buffer.device());
    if !broadcasts_to(without_spare_axes(&root.shape, out.shape), out.shape) {
        let (from, to) = (&root.shape, out.shape);
        return Err(Error::shape(format!("cannot assign shape {from:?} to shape {to:?}")));
    }
    if let Some(other) = root.device {
        device.check_same(other, format_args!("an assignment"))?;
    }
    if out.len() == 0 || root.has_unread {
        root.for_each_buffer(|source| out.buffer.inherit_emptiness(source));
    }
    if out.len() == 0 || root.ty.size() == 0 {
        return Ok(());
    }
    let mut fingerprint = gpu::Fingerprint::default();
    let mut fingerprint = if device.is_cpu() { None } else { fingerprint.describe(root, out) };
    // SAFETY: the caller vouches for `out`, and the rest of the fingerprint came from views.
    if let Some(queued) = fingerprint.and_then(|known| unsafe { known.repeat(location) }) {
        return queued;
    }
    let _whole = Operation::begin();
    let (mut done, mut pending) = (Vec::new(), Vec::<Temporary>::new());
    loop {
        // SAFETY: the caller vouches for `out`, and a pending temporary is read by nothing yet.
        let needed = unsafe {
            match pending.last() {
                None => try_pass(root, out, &done, fingerprint.take(), location),
                Some(Temporary { node, buffer }) => {
                    let layout = Layout::row_major(node.shape.clone());
                    try_pass(node, layout.over(buffer), &done, None, location)
                }
            }
        }?;
        if let Some(node) = needed {
            let bytes = checked_len(&node.shape, node.ty.size())? * node.ty.size();
            pending.push(Temporary { node, buffer: Buffer::new(device, bytes)? });
        } else if let Some(temporary) = pending.pop() {
            done.push(temporary);
        } else {
            return Ok(());
        }
    }
}

/// Queues `root` as one pass, or else names a reduction to compute before trying again.
///
/// # Safety
/// As for [`evaluate`].
unsafe fn try_pass<'n>(
    root: &'n Node<'n>,
    out: RawView<'_>,
    done: &[Temporary<'n>],
    fingerprint: Option<&gpu::Fingerprint<'_>>,
    location: &'static Location<'static>,
) -> Result<Option<&'n Node<'n>>> {
    let (mut program, innermost) = match lower::lower(root, out, done) {
        Ok(lowered) => lowered,
        Err(apart) => return Ok(Some(apart)),
    };
    program.values.iter().try_for_each(|value| value.ty.check_alignment())?;
    if innermost.is_some() && program.reads_output_elsewhere() {
        return Ok(innermost);
    }
    // Both back ends can run any pass without a reduction, and any that is one reduction alone.
    if out.buffer.device().is_cpu() {
        if !cpu::can_run(&program) {
            return Ok(innermost);
        }
        // SAFETY: the program came from views, and reads the output only where it writes it.
        unsafe { cpu::run(program, location) }?;
    } else {
        let wave_size = out.buffer.device().limits().wave_size;
        let Some(schedule) = gpu::Schedule::choose(&mut program, wave_size) else {
            return Ok(innermost);
        };
        // SAFETY: as above.
        unsafe { gpu::run(program, schedule, fingerprint, location) }?;
    }
    Ok(None)
}
