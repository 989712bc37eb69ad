//! Streams: queues of work that run in order, and beside each other.

use std::fmt;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::queue::Queue;
use super::{Device, capture, thread, wait};
use crate::{Error, Result};

/// Which stream's kernels a GPU starts first, when several are ready.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Priority {
    /// After the others. NVIDIA has no level below `Normal`.
    Low,
    /// That of each thread's default stream.
    #[default]
    Normal,
    /// Before the others.
    High,
}

impl Priority {
    pub(super) fn number(self, [least, most]: [i32; 2]) -> i32 {
        match self {
            Self::Low => least,
            Self::Normal => 0,
            Self::High => most,
        }
    }
}

/// A queue of work on one device. Each thread has a default stream on each device; more of them let
/// copies and kernels overlap. An array that moves between streams is ordered automatically.
///
/// Dropping a stream waits up to five seconds for its work, and prints the faults that nobody
/// collected.
///
/// ```
/// # use rocarray::prelude::*;
/// let stream = Stream::new()?;
/// let x = stream.scope(|| RocArray::<f32>::zeros(1000))?;
/// stream.synchronize()?;
/// # Ok::<(), rocarray::Error>(())
/// ```
pub struct Stream {
    pub(super) queue: &'static Queue,
}

impl Stream {
    /// A stream of normal priority on the current device.
    pub fn new() -> Result<Self> {
        Self::with_priority(Priority::Normal)
    }

    /// A stream on the current device.
    ///
    /// ```
    /// # use rocarray::{Priority, Stream};
    /// assert_eq!(Stream::with_priority(Priority::High)?.priority(), Priority::High);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    pub fn with_priority(priority: Priority) -> Result<Self> {
        Ok(Self { queue: Queue::lease(&Device::current()?, priority)? })
    }

    /// The device that runs the stream's work.
    #[inline]
    pub fn device(&self) -> &Device {
        &self.queue.device
    }

    /// The priority that the stream was made with.
    pub fn priority(&self) -> Priority {
        self.queue.priority
    }

    /// Runs `body` with this stream, and its device, as the calling thread's current ones.
    pub fn scope<R>(&self, body: impl FnOnce() -> R) -> R {
        let _restore = thread::Scope::enter(self.device(), Some(self.queue));
        body()
    }

    /// Waits for the stream's work.
    ///
    /// # Errors
    /// [`Error::Faults`] with the calling thread's launches that failed on this stream, or that
    /// failed on another and fed this one.
    pub fn synchronize(&self) -> Result<()> {
        let _span = tracing::trace_span!("synchronize", device = %self.device()).entered();
        capture::need_results("wait")?;
        self.queue.catch_up();
        wait::finish(self.queue, true)
    }

    /// As [`synchronize`](Self::synchronize), but gives up after `limit`. The work goes on.
    ///
    /// ```
    /// # use std::time::Duration;
    /// rocarray::Stream::new()?.synchronize_timeout(Duration::from_secs(1))?;
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Timeout`], which names the kernels that have not been seen to end.
    pub fn synchronize_timeout(&self, limit: Duration) -> Result<()> {
        capture::need_results("wait")?;
        self.queue.catch_up();
        let ticket = self.queue.submitted();
        finish_by(self.queue, limit, limit)?;
        wait::passed(self.queue, ticket, true)
    }

    /// Whether all of the stream's work has ended. This neither waits nor reports faults.
    ///
    /// ```
    /// let stream = rocarray::Stream::new()?;
    /// stream.synchronize()?;
    /// assert!(stream.is_idle()?);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    pub fn is_idle(&self) -> Result<bool> {
        self.queue.catch_up();
        self.queue.poll().map_err(|error| self.queue.explain(error))
    }
}

/// Waits for a queue's work for the time that is `left` of a wait's `limit`.
pub(super) fn finish_by(queue: &Queue, left: Duration, limit: Duration) -> Result<()> {
    let ticket = queue.submitted();
    if queue.finish_within(left).map_err(|error| queue.explain(error))? {
        return Ok(());
    }
    queue.overdue.store(ticket, Relaxed);
    let mut kernels = Vec::new();
    // A thread that is launching into a full queue holds this lock for as long as the kernel runs.
    if let Some(state) = queue.state.try_lock_for(Duration::from_millis(10)) {
        let open = |(at, _): &(u64, _)| *at <= ticket && !queue.has_completed(*at);
        for (_, launch) in state.journal.newest_first().into_iter().rev().filter(open) {
            let text = launch.to_string();
            if !kernels.contains(&text) {
                kernels.push(text);
            }
        }
    }
    Err(Error::Timeout { device: queue.device.clone(), limit, kernels })
}

impl Drop for Stream {
    fn drop(&mut self) {
        self.queue.catch_up();
        self.queue.end();
    }
}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Stream({} on {})", self.queue.index, self.device())
    }
}
