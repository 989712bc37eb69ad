//! The faults that the host knows of and that no wait has claimed.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use super::Fault;
use crate::cold_sort::ColdSort;
use crate::runtime::order::Suspect;
use crate::runtime::queue::{Entry, Queue};
use crate::{Error, Result};

/// Beyond this many faults of one thread on one queue, repeats are only counted.
const KEPT: usize = 64;

struct Failure {
    fault: Fault,
    queue: &'static Queue,
    entry: Entry,
    /// The buffers that the launch could write.
    written: BTreeSet<u64>,
    /// Its stream has ended and it was printed. The first to use one of its buffers still gets it.
    abandoned: bool,
    /// Another thread has had a copy.
    copied: bool,
}

struct Ledger {
    failures: Vec<Failure>,
    /// The threads that have submitted work and have not ended.
    threads: BTreeSet<u64>,
}

static LEDGER: Mutex<Ledger> =
    Mutex::new(Ledger { failures: Vec::new(), threads: BTreeSet::new() });
/// Whether there are any failures, for those who would rather not take the lock.
static ANY: AtomicBool = AtomicBool::new(false);

impl Failure {
    fn taints(&self, suspect: &Suspect) -> bool {
        self.queue == suspect.writer
            && self.entry.ticket <= suspect.written
            && self.written.contains(&suspect.buffer)
    }
}

pub fn thread_started(thread: u64) {
    LEDGER.lock().threads.insert(thread);
}

pub fn thread_ended(thread: u64) {
    LEDGER.lock().threads.remove(&thread);
}

pub(in crate::runtime) fn post(
    queue: &'static Queue,
    entry: Entry,
    fault: Fault,
    written: BTreeSet<u64>,
) {
    tracing::debug!(kernel = fault.kernel(), reason = fault.reason(), "fault");
    let failures = &mut LEDGER.lock().failures;
    let related = |known: &Failure| known.entry.author == entry.author && !known.abandoned;
    if failures.iter().filter(|known| related(known)).count() >= KEPT
        && let Some(known) =
            failures.iter_mut().rfind(|known| related(known) && known.fault.is_like(&fault))
    {
        known.fault.count_repeat();
        known.written.extend(written);
        return;
    }
    failures.push(Failure { fault, queue, entry, written, abandoned: false, copied: false });
    ANY.store(true, Ordering::Release);
}

/// Whether the buffer of `suspect` comes from a launch that is known to have failed.
#[inline]
pub(in crate::runtime) fn blames(suspect: &Suspect) -> bool {
    ANY.load(Ordering::Acquire) && LEDGER.lock().failures.iter().any(|known| known.taints(suspect))
}

/// What one wait has covered.
pub(in crate::runtime) struct Claim<'a> {
    pub thread: u64,
    /// Queues, each with the last ticket that is covered.
    pub covered: &'a [(&'static Queue, u64)],
    pub suspects: &'a [Suspect],
    /// The one queue that was waited for, if there was one.
    pub stream: Option<&'static Queue>,
}

/// Takes the thread's own faults, and copies those of others whose results it used. A fault whose
/// thread or stream has ended goes to the first wait that meets it.
#[inline]
pub(in crate::runtime) fn claim(claim: &Claim) -> Result<()> {
    if ANY.load(Ordering::Acquire) { claim_slowly(claim) } else { Ok(()) }
}

fn claim_slowly(claim: &Claim) -> Result<()> {
    let Ledger { failures, threads } = &mut *LEDGER.lock();
    let mut faults = Vec::new();
    failures.retain_mut(|known| {
        let (author, ticket) = (known.entry.author.thread, known.entry.ticket);
        let own = author == claim.thread;
        let orphan = known.abandoned || !threads.contains(&author);
        let covered = !known.abandoned
            && (own || (orphan && claim.stream == Some(known.queue)))
            && claim.covered.iter().any(|&(queue, last)| queue == known.queue && ticket <= last);
        if !covered && !claim.suspects.iter().any(|suspect| known.taints(suspect)) {
            return true;
        }
        faults.push(known.fault.clone());
        known.copied = true;
        !(own || orphan)
    });
    ANY.store(!failures.is_empty(), Ordering::Release);
    to_error(faults).map_or(Ok(()), Err)
}

/// Gives up on the faults of a queue whose stream ends, and returns them to be printed.
pub(in crate::runtime) fn abandon(queue: &Queue) -> Option<Error> {
    let failures = &mut LEDGER.lock().failures;
    let mut faults = Vec::new();
    failures.retain_mut(|known| {
        if known.queue != queue || known.abandoned {
            return true;
        }
        faults.push(known.fault.clone());
        known.abandoned = true;
        !known.copied && !known.written.is_empty()
    });
    let excess = failures.iter().filter(|known| known.abandoned).count().saturating_sub(KEPT);
    failures.extract_if(.., |known| known.abandoned).take(excess).for_each(drop);
    ANY.store(!failures.is_empty(), Ordering::Release);
    to_error(faults)
}

fn to_error(mut faults: Vec<Fault>) -> Option<Error> {
    faults.cold_sort_by_key(Fault::order);
    (!faults.is_empty()).then(|| Error::Faults(faults.into()))
}
