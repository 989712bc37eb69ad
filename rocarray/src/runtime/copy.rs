//! Copies of a range of bytes from one buffer to another, on any two devices.

use super::capture::{self, Action};
use super::queue::Queue;
use super::relay::{RELAY_BYTES, with_relay_of};
use super::{Buffer, Device, Operation, Parts, profile, thread, transfer};
use crate::driver::MemoryKind;
use crate::{Backend, Result};

/// A copy whose ranges lie in their buffers.
pub(super) struct Transfer<'a> {
    pub target: &'a Buffer,
    pub source: &'a Buffer,
    /// The addresses of the two ranges.
    pub to: u64,
    pub from: u64,
    pub bytes: usize,
    pub parts: Parts,
}

impl Transfer<'_> {
    /// Copies on `queue`, and waits.
    ///
    /// # Safety
    /// As for [`transfer::exchange`].
    pub unsafe fn exchange(&self, queue: &'static Queue, upload: bool) -> Result<()> {
        let &Self { target, source, to, from, bytes, ref parts } = self;
        // SAFETY: the caller vouches for the ranges.
        unsafe { transfer::exchange(queue, &[source], &[target], parts, [to, from], bytes, upload) }
            .map(drop)
    }
}

impl Buffer {
    /// Copies a range of `source`, which may be on any device. One of the two may be pinned.
    ///
    /// # Safety
    /// The caller must hold this range exclusively, and that of `source` against writes.
    pub unsafe fn copy_from(
        &self,
        offset: usize,
        source: &Self,
        source_offset: usize,
        bytes: usize,
    ) -> Result<()> {
        let overwrite = self.overwrite(bytes);
        // SAFETY: the caller holds both ranges.
        overwrite.end(unsafe { self.write_from(offset, source, source_offset, bytes) })
    }

    /// The same, but it leaves the buffer's marks to the caller.
    ///
    /// # Safety
    /// As for [`copy_from`](Self::copy_from).
    pub unsafe fn write_from(
        &self,
        offset: usize,
        source: &Self,
        source_offset: usize,
        bytes: usize,
    ) -> Result<()> {
        let (to, from) = (self.range(offset, bytes), source.range(source_offset, bytes));
        if bytes == 0 {
            self.inherit_emptiness(source);
            return Ok(());
        }
        let parts = Parts::of_copy(source.region(source_offset, bytes), self.region(offset, bytes));
        let (device, other) = (self.device(), source.device());
        let is_pinned = self.is_pinned() || source.is_pinned();
        profile::moved(|| if device == other && !is_pinned { 2 * bytes } else { bytes });
        if capture::is_active() {
            device.check_same(other, "a graph")?;
            let action = Action::Copy { to, from, bytes };
            return capture::record(device, &[source], &[self], &parts, action);
        }
        let transfer = Transfer { target: self, source, to, from, bytes, parts };
        if is_pinned {
            // SAFETY: the caller holds both ranges.
            return unsafe { transfer.queue_pinned() };
        }
        let _span = tracing::trace_span!("copy", to = %device, from = %other, bytes).entered();
        let queue = thread::queue(device)?;
        let submit = |copy: &dyn Fn() -> Result<()>| {
            let timed = |_: &mut _, _| {
                let _timed = profile::time(queue);
                copy()
            };
            queue.submit_on_parts(&[source], &[self], &transfer.parts, timed).map(drop)
        };
        // SAFETY: both ranges lie in their buffers, which outlive their uses, and the caller holds
        // them. A buffer of the CPU's is host memory, and a relay has room for a piece.
        unsafe {
            match (&queue.stream, other.gpu()) {
                (Some(stream), Some(_)) if device == other => {
                    submit(&|| stream.copy(to, from, bytes))
                }
                (Some(stream), Some(peer)) if driver_copies_between(device, other)? => {
                    submit(&|| stream.gpu.copy_from_peer(stream.handle, to, peer, from, bytes))
                }
                (Some(_), Some(_)) => {
                    let _whole = Operation::on(&[source], &[self]);
                    (0..bytes).step_by(RELAY_BYTES).try_for_each(|at| {
                        let len = RELAY_BYTES.min(bytes - at);
                        with_relay_of(MemoryKind::Pinned, device, len, &mut |relay| {
                            relay.write_from(0, source, source_offset + at, len)?;
                            self.write_from(offset + at, relay, 0, len)
                        })
                    })
                }
                (_, None) => transfer.exchange(queue, true),
                (None, Some(_)) => transfer.exchange(thread::queue(other)?, false),
            }
        }
    }
}

/// Whether a copy from one GPU to another can be left to their driver.
///
/// Without peer access, CUDA goes through the host itself. HIP tries to, but has no buffer for that
/// if any GPU of the machine can reach another, and then crashes. It also overlooks access that goes
/// only one way.
fn driver_copies_between(to: &Device, from: &Device) -> Result<bool> {
    let is_peer = to.is_peer_of(from)?;
    Ok(match (to.backend(), from.backend()) {
        (Backend::Cuda, Backend::Cuda) => true,
        _ => is_peer && from.is_peer_of(to)?,
    })
}
