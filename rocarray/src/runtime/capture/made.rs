//! Tracks the buffers that are made during a capture, and gives them memory that it has finished with.

use std::sync::atomic::Ordering::Relaxed;

use super::{is_active, is_under_way, note_overwrite, suspend, with_recording};
use crate::Result;
use crate::runtime::buffer::Kept;
use crate::runtime::pool::UNPOOLED;
use crate::runtime::{Buffer, Device, memory, temporaries};

/// Notes a late buffer that the capture has made. It has no value, whoever reads it meanwhile.
#[cold]
pub(in crate::runtime) fn note_unwritten(buffer: &Buffer) {
    with_recording(|recording| {
        recording.results.mark(buffer);
        recording.unwritten.insert(buffer.shared.id);
    });
}

/// Notes that a late buffer has memory, which held work is about to write.
#[inline]
pub(in crate::runtime) fn adopt(buffer: &Buffer) -> Result<()> {
    let is_new = is_active() && with_recording(|own| own.unwritten.remove(&buffer.shared.id));
    if is_new { note_new(buffer) } else { Ok(()) }
}

/// Notes a buffer that the pool has just given out.
#[cold]
pub(in crate::runtime) fn note_new(buffer: &Buffer) -> Result<()> {
    if !is_active() {
        note_constant(buffer);
        return Ok(());
    }
    // The write that is about to be recorded may never run.
    // SAFETY: the buffer is new, so nothing else refers to it.
    suspend(|| unsafe { buffer.zero(0, buffer.len()) })?;
    note_result(buffer)
}

/// A new buffer in memory that the capture has finished with, if any suits. It holds zeros.
#[cold]
pub(in crate::runtime) fn reuse(device: &Device, bytes: usize) -> Result<Option<Buffer>> {
    let Some(last) = finished_with(device, bytes) else { return Ok(None) };
    let buffer = temporaries::successor(&last, bytes)?;
    if device.is_cpu() {
        // The last array may have been given placeholders, which are no values of another type.
        // SAFETY: the block is the host's memory, and only this capture has it.
        unsafe { memory::zero_on_host(buffer.address(), bytes) };
    }
    note_result(&buffer).map(|()| Some(buffer))
}

/// The last buffer in a block of zeros that the capture has no more use for, and that suits `bytes`.
fn finished_with(device: &Device, bytes: usize) -> Option<Kept> {
    if *UNPOOLED {
        return None;
    }
    with_recording(|own| own.temporaries.take(device, bytes)).or_else(|| {
        let size = with_recording(|own| own.temporaries.roomier(device, bytes))?;
        suspend(|| Buffer::zeroed(device, size)).and_then(|block| block.keep()).ok()
    })
}

/// The same for a late buffer, if the thread's capture has made that.
pub(in crate::runtime) fn finished_with_for(late: &Buffer) -> Option<Kept> {
    let is_own = is_active() && with_recording(|own| own.unwritten.contains(&late.shared.id));
    is_own.then(|| finished_with(late.device(), late.len())).flatten()
}

/// Notes a new buffer that holds zeros until a replay writes it.
fn note_result(buffer: &Buffer) -> Result<()> {
    let kept = buffer.keep()?;
    buffer.shared.in_graphs.is_blank.store(true, Relaxed);
    note_overwrite(buffer, true);
    with_recording(|recording| {
        recording.temporaries.add(buffer)?;
        recording.temporaries.count(&kept);
        recording.results.mark(buffer);
        recording.results.buffers.push(kept);
        Ok(())
    })
}

/// Notes a new buffer that needs no replay to have its value.
pub(in crate::runtime) fn note_constant(buffer: &Buffer) {
    if is_under_way()
        && let Ok(kept) = buffer.keep()
    {
        with_recording(|recording| recording.constants.push(kept));
    }
}
