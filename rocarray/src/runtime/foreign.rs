//! Work that another library queues on one of this runtime's streams.

use std::ffi::c_void;
use std::ptr;

use super::kernel::BLOCKING;
use super::operation::Operation;
use super::queue::Queue;
use super::{Buffer, Geometry, Stream, Work, capture, profile, wait};
use crate::Result;

/// Notes the uses again when dropped, so that they count until the foreign work ends, even if the
/// caller's code panics after queueing it.
struct Close<'a>(&'static Queue, &'a Work<'a>);

impl Drop for Close<'_> {
    fn drop(&mut self) {
        // This can fail only on a device that is lost, which the next wait reports.
        let _ = self.0.submit(self.1.reads, self.1.writes, |_, _| Ok(()));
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
    capture::refuse(format_args!("call `{name}`"))?;
    let location = std::panic::Location::caller();
    let work = Work {
        stream,
        reads,
        writes,
        location,
        geometry: Geometry::Items([0; 3]),
        longest: 0,
        refill: None,
    };
    let queue = work.queue(&work.device()?, name)?;
    let _span = tracing::trace_span!("foreign call", name, device = %queue.device).entered();
    let _range = profile::automatic(name);
    queue.device.pool().restore_headroom()?;
    let _whole = Operation::on(reads, writes);
    queue.submit(reads, writes, |_, _| Ok(()))?;
    let handle = queue.stream.as_ref().map(|stream| stream.gpu.bind().map(|_| stream.handle.0));
    let close = Close(queue, &work);
    let result = body(handle.unwrap_or(Ok(ptr::null_mut()))?);
    drop(close);
    if *BLOCKING { wait::finish(queue, false).map(|()| result) } else { Ok(result) }
}
