//! Waits on the host, and the faults that each one reports.

use smallvec::SmallVec;

use super::fault::ledger::{self, Claim};
use super::queue::{Queue, Suspect};
use super::thread::{self, Submitted};
use crate::Result;

/// Waits for everything that the calling thread has submitted, on every device and stream.
///
/// ```
/// let x = rocarray::RocArray::<f32>::zeros(1 << 20)?;
/// rocarray::synchronize()?;
/// # rocarray::Result::Ok(())
/// ```
///
/// # Errors
/// [`Error::Faults`](crate::Error::Faults) with each of this thread's launches that has failed and
/// was not reported yet, in launch order. The device keeps working.
pub fn synchronize() -> Result<()> {
    let _span = tracing::trace_span!("synchronize").entered();
    let mut lost = Ok(());
    let mut covered = thread::submitted();
    covered.retain(|&mut (queue, ticket)| match queue.finish_through(ticket) {
        Ok(()) => true,
        Err(error) => {
            lost = Err(queue.explain(error));
            false
        }
    });
    // A device that is lost fails every wait, so the others' faults must go first or never would.
    settle(thread::id(), &covered, &covered, None).and(lost)
}

/// A thread, and the queues that may hold its faults.
#[derive(Clone)]
pub(super) struct Waiter {
    thread: u64,
    submitted: Submitted,
}

impl Waiter {
    #[inline]
    pub fn current() -> Self {
        Self { thread: thread::id(), submitted: thread::submitted() }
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
        settle(self.thread, &self.submitted, &[(queue, ticket)], Some(queue))
    }
}

/// Waits for all of a queue's work, and reports the faults that this covers.
pub(super) fn finish(queue: &'static Queue) -> Result<()> {
    let ticket = queue.finish().map_err(|error| queue.explain(error))?;
    Waiter::current().passed(queue, ticket)
}

/// Reports the thread's own faults in the work that is `covered`, and copies of the faults in
/// arrays that its work on the `finished` queues used.
fn settle(
    thread: u64,
    covered: &[(&'static Queue, u64)],
    finished: &[(&'static Queue, u64)],
    stream: Option<&'static Queue>,
) -> Result<()> {
    let mut suspects = SmallVec::<[Suspect; 4]>::new();
    for &(queue, ticket) in finished {
        let due = |suspect: &mut Suspect| suspect.thread == thread && suspect.ticket <= ticket;
        suspects.extend(queue.suspects.lock().extract_if(.., due));
    }
    let queues = covered.iter().map(|&(queue, _)| queue);
    for queue in queues.chain(suspects.iter().map(|suspect| suspect.writer)) {
        queue.examine().map_err(|error| queue.explain(error))?;
    }
    ledger::claim(&Claim { thread, covered, suspects: &suspects, stream })
}
