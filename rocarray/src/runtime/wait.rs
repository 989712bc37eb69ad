//! Waits on the host, and the faults that each one reports.

use std::time::{Duration, Instant};

use super::fault::ledger::{self, Claim};
use super::order::Suspect;
use super::queue::Queue;
use super::thread::{self, Submitted};
use super::{capture, stream};
use crate::{Error, Result};

/// Waits for everything that the calling thread has submitted, on every device and stream.
///
/// ```
/// let x = rocarray::RocArray::<f32>::zeros(1 << 20)?;
/// rocarray::synchronize()?;
/// # Ok::<(), rocarray::Error>(())
/// ```
///
/// # Errors
/// [`Error::Faults`](crate::Error::Faults) with each of this thread's launches that has failed and
/// was not reported yet, in launch order. The device keeps working.
pub fn synchronize() -> Result<()> {
    finish_all(|queue, ticket| queue.finish_through(ticket).map_err(|error| queue.explain(error)))
}

/// As [`synchronize`], but gives up after `limit`. The work goes on.
///
/// ```
/// rocarray::synchronize_timeout(std::time::Duration::from_secs(1))?;
/// # Ok::<(), rocarray::Error>(())
/// ```
///
/// # Errors
/// The faults of the streams that ended in time, if there are any; else
/// [`Error::Timeout`](crate::Error::Timeout), which names the kernels that were not seen to end.
pub fn synchronize_timeout(limit: Duration) -> Result<()> {
    let start = Instant::now();
    finish_all(|queue, ticket| match queue.has_completed(ticket) {
        true => Ok(()),
        false => stream::finish_by(queue, limit.saturating_sub(start.elapsed()), limit),
    })
}

#[inline]
fn finish_all(finish: impl Fn(&Queue, u64) -> Result<()>) -> Result<()> {
    let _span = tracing::trace_span!("synchronize").entered();
    capture::refuse("wait")?;
    let (mut covered, mut failures) = (thread::submitted(), Vec::new());
    covered
        .retain(|&mut (queue, ticket)| finish(queue, ticket).map_err(|e| failures.push(e)).is_ok());
    // A device that is lost fails every wait, so the others' faults must go first or never would.
    settle(thread::id(), &covered, None, None)?;
    let is_vague =
        |error: &Error| matches!(error, Error::Timeout { kernels, .. } if kernels.is_empty());
    failures.into_iter().min_by_key(is_vague).map_or(Ok(()), Err)
}

/// A thread, and the queues that may hold its faults.
#[derive(Clone)]
pub(super) struct Waiter {
    thread: u64,
    submitted: Submitted,
    /// A buffer that the thread is about to read in place.
    reading: Option<Suspect>,
}

impl Waiter {
    #[inline]
    pub fn current() -> Self {
        Self { thread: thread::id(), submitted: thread::submitted(), reading: None }
    }

    pub fn reading(self, suspect: Suspect) -> Self {
        Self { reading: Some(suspect), ..self }
    }

    /// Reports the faults that the thread is due, now that `queue` has passed `ticket`.
    pub fn passed(mut self, queue: &'static Queue, ticket: u64) -> Result<()> {
        self.submitted.retain(|(other, _)| *other != queue);
        if !self.submitted.is_empty() {
            let sources = queue.sources.lock();
            self.submitted.retain(|(other, ticket)| {
                *ticket = sources.get(other);
                *ticket != 0
            });
        }
        self.submitted.push((queue, ticket));
        settle(self.thread, &self.submitted, Some(queue), self.reading)
    }
}

/// Waits for all of a queue's work, and reports the faults that this covers.
pub(super) fn finish(queue: &'static Queue) -> Result<()> {
    let ticket = queue.finish().map_err(|error| queue.explain(error))?;
    Waiter::current().passed(queue, ticket)
}

/// Reports the thread's own faults in the work that is `covered`, and copies of the faults in
/// arrays that this work used.
fn settle(
    thread: u64,
    covered: &[(&'static Queue, u64)],

    stream: Option<&'static Queue>,
    mut reading: Option<Suspect>,
) -> Result<()> {
    let examine = |queue: &'static Queue| queue.examine().map_err(|error| queue.explain(error));
    let mut suspects = Vec::new();
    for &(queue, ticket) in covered {
        examine(queue)?;
        while let Some(suspect) = reading.take().or_else(|| queue.take_suspect(thread, ticket)) {
            examine(suspect.writer)?;
            suspects.extend(ledger::blames(&suspect).then_some(suspect));
        }
    }
    ledger::claim(&Claim { thread, covered, suspects: &suspects, stream })
}
