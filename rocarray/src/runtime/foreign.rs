//! Work that another library queues on one of this runtime's streams.

use std::ffi::c_void;
use std::panic::Location;
use std::ptr;

use super::capture::Action;
use super::kernel::BLOCKING;
use super::operation::Operation;
use super::queue::Queue;
use super::{Buffer, Device, Geometry, Part, Stream, Work, capture, profile, ranges, thread, wait};
use crate::Result;

/// Notes the uses again when dropped, so that they count until the foreign work ends, even if the
/// caller's code panics after queueing it.
struct Close<'a>(&'static Queue, &'a Work<'a>);

impl Drop for Close<'_> {
    fn drop(&mut self) {
        // This can fail only on a device that is lost, which the next wait reports.
        let _ = self.0.submit_on_parts(self.1.reads, self.1.writes, self.1.parts, |_, _| Ok(()));
    }
}

/// Runs `body` with the buffers' device current and their earlier uses ordered before the stream
/// whose handle it gets. On the CPU the handle is null.
#[track_caller]
pub(crate) fn call_foreign<R>(
    name: &str,
    stream: Option<&Stream>,
    reads: &[&Buffer],
    writes: &[&Buffer],
    body: impl FnOnce(*mut c_void) -> R,
) -> Result<R> {
    call_foreign_on_parts(name, stream, reads, writes, &[], body)
}

/// As [`call_foreign`], for a call that is confined to `parts`.
#[track_caller]
pub(crate) fn call_foreign_on_parts<R>(
    name: &str,
    stream: Option<&Stream>,
    reads: &[&Buffer],
    writes: &[&Buffer],
    parts: &[Part],
    body: impl FnOnce(*mut c_void) -> R,
) -> Result<R> {
    capture::need_results(format_args!("call `{name}`"))?;
    let work = work(stream, reads, writes, parts);
    let queue = work.queue(&work.device()?, name)?;
    let _span = tracing::trace_span!("foreign call", name, device = %queue.device).entered();
    let _range = ranges::automatic(name);
    queue.device.pool().restore_headroom()?;
    let _whole = Operation::on(reads, writes);
    queue.submit_on_parts(reads, writes, parts, |_, _| Ok(()))?;
    let timed = profile::time(queue);
    let handle = bound_handle(queue);
    let close = Close(queue, &work);
    let result = body(handle?);
    drop((timed, close));
    if *BLOCKING { wait::finish(queue, false).map(|()| result) } else { Ok(result) }
}

/// A call that a graph makes in each replay, with its device current. It gets the stream's handle, as
/// the body of [`call_foreign`] does. The queue may be locked, so it must not submit work or allocate.
pub(super) type Routine = dyn Fn(*mut c_void) -> Result<()> + Send + Sync;

/// Records `routine` in the thread's capture.
///
/// # Safety
/// Each call of `routine` must be safe while the buffers live, write only to `writes`, and keep to
/// `parts`.
#[track_caller]
pub(crate) unsafe fn record_foreign(
    name: &str,
    reads: &[&Buffer],
    writes: &[&Buffer],
    parts: &[Part],
    routine: Box<Routine>,
) -> Result<()> {
    let work = work(None, reads, writes, parts);
    let queue = work.queue(&work.device()?, name)?;
    capture::record(&queue.device, reads, writes, parts, Action::Foreign(work.location, routine))
}

/// Makes `device` current for calls that queue no work, and gives the handle of the thread's stream.
pub(crate) fn prepare_foreign(device: &Device) -> Result<*mut c_void> {
    device.pool().restore_headroom()?;
    bound_handle(thread::queue(device)?)
}

/// Queues the thread's held work, and records an event behind its work on `device`. A wait for that
/// work then does not also wait for what is queued later.
#[cfg(feature = "mpi")]
pub(crate) fn checkpoint(device: &Device) -> Result<()> {
    capture::need_results("record an event")?;
    let queue = thread::queue(device)?;
    let Some(stream) = &queue.stream else { return Ok(()) };
    queue.submit(&[], &[], |_, entry| queue.checkpoint(stream, entry.ticket)).map(drop)
}

fn bound_handle(queue: &Queue) -> Result<*mut c_void> {
    match &queue.stream {
        Some(stream) => stream.gpu.bind().map(|_| stream.handle.0),
        None => Ok(ptr::null_mut()),
    }
}

#[track_caller]
fn work<'a>(
    stream: Option<&'a Stream>,
    reads: &'a [&'a Buffer],
    writes: &'a [&'a Buffer],
    parts: &'a [Part],
) -> Work<'a> {
    let (location, geometry) = (super::caller::or(Location::caller()), Geometry::Items([0; 3]));
    Work { stream, reads, writes, parts, location, geometry, longest: 0, refill: None }
}
