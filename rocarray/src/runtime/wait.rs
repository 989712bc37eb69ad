//! Waits on the host, and the faults that each one reports.

use std::time::{Duration, Instant};

use super::fault::{Delivery, Marks, Prefixes};
use super::queue::Queue;
use super::{capture, stream, thread};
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
    capture::need_results("wait")?;
    crate::base::fork::Part::Runtime.check()?;
    let (mut covered, mut failures) = (thread::submitted(), Vec::new());
    covered
        .retain(|&mut (queue, ticket)| finish(queue, ticket).map_err(|e| failures.push(e)).is_ok());
    // A lost device fails every wait. So the other devices' faults are returned before its error,
    // or they would never be returned.
    let mut delivery = Delivery::new();
    for &(queue, ticket) in &covered {
        failures.extend(collect(queue, ticket, false, &mut delivery).err());
    }
    if covered.spilled() && failures.is_empty() {
        thread::forget_earlier_queues();
    }
    delivery.finish(true)?;
    let is_vague =
        |error: &Error| matches!(error, Error::Timeout { kernels, .. } if kernels.is_empty());
    failures.into_iter().min_by_key(is_vague).map_or(Ok(()), Err)
}

fn examine(queue: &'static Queue) -> Result<()> {
    queue.examine().map_err(|error| queue.explain(error))
}

/// Collects the faults that the calling thread must get from the work of `queue` up to `ticket`.
/// That work must have ended.
#[inline]
fn collect(
    queue: &'static Queue,
    ticket: u64,
    on_this_stream: bool,
    delivery: &mut Delivery,
) -> Result<()> {
    examine(queue)?;
    if queue.is_eventful() {
        queue.ledger().deliver_to_wait(ticket, on_this_stream, delivery)?;
    }
    Ok(())
}

/// As [`collect`], and also from the other queues' work that `queue` depends on.
#[inline]
fn collect_with_sources(queue: &'static Queue, ticket: u64, delivery: &mut Delivery) -> Result<()> {
    collect(queue, ticket, true, delivery)?;
    if queue.is_eventful() {
        let sources = {
            let sources = &mut queue.upstream.lock().sources;
            sources.prune();
            sources.clone()
        };
        for source in sources.iter().filter(|s| s.queue != queue && thread::has_used(s.queue)) {
            examine(source.queue)?;
            source.ledger.deliver_to_wait(source.ticket, false, delivery)?;
        }
    }
    Ok(())
}

/// Reports the calling thread's faults, now that `queue` has passed `ticket`. Only a `synchronize`
/// call sets `acknowledge`, which lets the thread read the arrays that these faults mark.
#[inline]
pub(super) fn passed(queue: &'static Queue, ticket: u64, acknowledge: bool) -> Result<()> {
    let mut delivery = Delivery::new();
    let collected = collect_with_sources(queue, ticket, &mut delivery);
    delivery.finish(acknowledge).and(collected)
}

/// Waits for all of a queue's work, and reports as [`passed`] does.
pub(super) fn finish(queue: &'static Queue, acknowledge: bool) -> Result<()> {
    passed(queue, queue.finish().map_err(|error| queue.explain(error))?, acknowledge)
}

/// Reports every unreported fault of work that a future has awaited.
pub(super) fn awaited(covered: &Prefixes) -> Result<()> {
    let mut delivery = Delivery::new();
    let collected = covered.iter().try_for_each(|prefix| {
        examine(prefix.queue)?;
        prefix.ledger.deliver_to_future(prefix.ticket, &mut delivery)
    });
    delivery.finish(false).and(collected)
}

/// Which faults the host gets when it uses an array.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reporting {
    /// The faults that mark the array, and those of the work that was waited for.
    All,
    /// Only the faults that mark the array, for a call that consumes what it reads.
    Marks,
    /// As `Marks`, but the next read and the next wait return the faults again. For printing.
    Preview,
    /// None, for a call that only writes.
    Nothing,
}

impl Reporting {
    /// Reports on the buffer with this id and these marks, after a wait for each queue's work up to
    /// its ticket.
    #[inline]
    pub(super) fn report(
        self,
        buffer: u64,
        marks: &Marks,
        waited: &[(&'static Queue, u64)],
    ) -> Result<()> {
        let mut delivery = Delivery::new();
        let collected = waited.iter().try_for_each(|&(queue, ticket)| match self {
            Self::All => collect_with_sources(queue, ticket, &mut delivery),
            // This prints what the kernels wrote to standard output.
            _ => examine(queue),
        });
        if marks.is_empty() {
            return delivery.finish(false).and(collected);
        }
        let is_marked = match self {
            Self::All => delivery.add_exposure(buffer, marks).and(delivery.add_read(marks)),
            Self::Marks => delivery.add_read(marks),
            Self::Preview => return Delivery::preview(marks).and(collected),
            Self::Nothing => return collected,
        };
        let delivered = delivery.finish(matches!(is_marked, Ok(true)));
        delivered.and(collected).and(is_marked).and(marks.check_written())
    }
}
