//! A stream's *ledger*: its unreported faults, and its uses of arrays that other streams' or
//! threads' faults may have marked.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};

use parking_lot::Mutex;

use super::failure::{Notice, Status, Written};
use super::{Delivery, Failure, Fault, Marks};
use crate::runtime::queue::{Entry, Queue};
use crate::runtime::thread;
use crate::{Error, Result};

/// Once a thread has this many notices, a repeat of one of its faults only raises a count.
const KEPT: usize = 64;
/// Once a ledger has this many notices, repeats among those of ended threads are merged.
const CROWDED: usize = 1024;

/// A use of a marked array whose last writer was another thread, or a stream that has ended. No
/// wait of the using thread covers that writer, so the ledger keeps the array's marks.
struct Exposure {
    user: Entry,
    buffer: u64,
    marks: Marks,
    /// Whether a blocking wait of the using thread has covered the use. After that, only futures
    /// look at it.
    waited: bool,
}

#[derive(Default)]
struct Pages {
    notices: Vec<Arc<Notice>>,
    exposures: Vec<Exposure>,
}

/// Each stream gets a new ledger. The stream's events keep it alive after the stream has ended.
#[derive(Default)]
pub(in crate::runtime) struct Ledger(Mutex<Pages>);

impl Queue {
    pub(in crate::runtime) fn ledger(&self) -> Arc<Ledger> {
        self.ledger.lock().clone()
    }

    /// The ledger, for a caller that adds to it. This sets the flag that makes waits look at it.
    pub(in crate::runtime) fn eventful_ledger(&self) -> Arc<Ledger> {
        self.eventful.store(true, Release);
        self.ledger()
    }

    /// False if the stream's ledger and its [`Upstream`](super::Upstream) have always been empty.
    #[inline]
    pub(in crate::runtime) fn is_eventful(&self) -> bool {
        self.eventful.load(Acquire)
    }
}

impl Ledger {
    /// Records a failed launch, and returns the failure to mark its arrays with.
    pub fn post(&self, entry: Entry, fault: Fault, written: Written) -> Arc<Failure> {
        tracing::debug!(kernel = fault.kernel(), reason = fault.reason(), "fault");
        let notices = &mut self.0.lock().notices;
        notices.retain(|notice| notice.status() != Status::Reported);
        if notices.len() >= CROWDED {
            merge_orphans(notices);
        }
        let own = || notices.iter().filter(|notice| notice.entry.author == entry.author);
        let crowded = own().count() >= KEPT;
        let notice = match own().rev().find(|notice| crowded && count_repeats(notice, &fault)) {
            Some(notice) => notice.clone(),
            None => {
                notices.push(Notice::new(entry, fault.clone()));
                notices[notices.len() - 1].clone()
            }
        };
        Failure::new(fault, notice, written)
    }

    /// Notes that the work `user` uses the buffer with this id and these marks.
    pub fn note_exposure(&self, user: Entry, buffer: u64, marks: &Marks) {
        let mut pages = self.0.lock();
        if pages.exposures.len() >= KEPT && pages.exposures.len() == pages.exposures.capacity() {
            // Examining a queue posts to its ledger, so this one is not locked meanwhile.
            let oldest = pages.exposures.iter().find(|old| !old.marks.is_decided());
            let oldest = oldest.map(|old| old.marks.clone()).unwrap_or_default();
            drop(pages);
            oldest.poll();
            pages = self.0.lock();
            pages.prune_exposures();
            let room = pages.exposures.len();
            pages.exposures.reserve(room);
        }
        // A wait can cover an earlier use without covering a later one. So this use is left out
        // only if a recent one, by the same thread and of the same array, has all of its marks.
        let repeats = |last: &Exposure| {
            (last.user.author, last.buffer, last.waited) == (user.author, buffer, false)
                && last.marks.includes(marks)
        };
        if !pages.exposures.iter().rev().take(8).any(repeats) {
            pages.exposures.push(Exposure { user, buffer, marks: marks.clone(), waited: false });
        }
    }

    /// Whether the ledger has nothing left for any wait or future.
    pub(super) fn is_empty(&self) -> bool {
        let mut pages = self.0.lock();
        pages.notices.retain(|notice| notice.status() != Status::Reported);
        pages.notices.is_empty() && pages.exposures.is_empty()
    }

    /// Collects the faults for a blocking wait on the work up to `ticket`: those of the waiting
    /// thread's own launches, and those of launches that could write an array that the thread used.
    /// A wait on the ledger's own stream also collects the faults of threads that have ended.
    pub fn deliver_to_wait(
        &self,
        ticket: u64,
        on_this_stream: bool,
        delivery: &mut Delivery,
    ) -> Result<()> {
        let (thread, mut pages) = (delivery.thread, self.0.lock());
        for notice in pages.notices.iter().filter(|notice| notice.entry.ticket <= ticket) {
            let author = notice.entry.author.thread;
            if author == thread || (on_this_stream && thread::has_ended(author)) {
                delivery.take(notice, Status::Open);
            }
        }
        pages.notices.retain(|notice| notice.status() != Status::Reported);
        let covered = pages.exposures.iter_mut().filter(|exposure| {
            !exposure.waited
                && exposure.user.author.thread == thread
                && exposure.user.ticket <= ticket
        });
        let covered: Vec<_> = covered
            .map(|exposure| {
                exposure.waited = true;
                (exposure.buffer, exposure.marks.clone())
            })
            .collect();
        drop(pages);
        for (buffer, marks) in &covered {
            delivery.add_exposure(*buffer, marks)?;
        }
        if !covered.is_empty() {
            self.0.lock().prune_exposures();
        }
        Ok(())
    }

    /// Collects the faults for a future on the work up to `ticket`: every unreported fault of that
    /// work, or of the launches that its arrays were computed from.
    pub fn deliver_to_future(&self, ticket: u64, delivery: &mut Delivery) -> Result<()> {
        let mut pages = self.0.lock();
        let mut notices = pages.notices.clone();
        notices.retain(|notice| notice.entry.ticket <= ticket);
        let covered = pages.exposures.iter().filter(|exposure| exposure.user.ticket <= ticket);
        let covered: Vec<_> = covered.map(|exposure| exposure.marks.clone()).collect();
        drop(pages);
        for marks in &covered {
            notices.extend(marks.failures()?.iter().map(|failure| failure.notice.clone()));
        }
        for notice in &notices {
            delivery.take(notice, Status::Open);
            delivery.take(notice, Status::Printed);
        }
        pages = self.0.lock();
        pages.notices.retain(|notice| notice.status() != Status::Reported);
        pages.prune_exposures();
        Ok(())
    }

    /// Closes the open notices of a stream that ends. Returns the faults that no thread has
    /// received, for the caller to print.
    pub fn abandon(&self) -> Option<Error> {
        let mut faults = Vec::new();
        for notice in &self.0.lock().notices {
            let mut state = notice.state.lock();
            if state.status == Status::Open {
                let seen = state.copied && state.fault.repeats() == 0;
                state.status = if seen { Status::Reported } else { Status::Printed };
                faults.extend((!seen).then(|| state.fault.clone()));
            }
        }
        (!faults.is_empty()).then(|| Error::Faults(faults.into()))
    }
}

impl Pages {
    /// Drops each exposure whose faults are all reported, or all reachable through earlier
    /// exposures.
    fn prune_exposures(&mut self) {
        let mut seen = BTreeSet::new();
        self.exposures.retain_mut(|exposure| {
            exposure.marks.settle_known();
            let mut is_needed = !exposure.marks.is_decided();
            for failure in exposure.marks.known_failures() {
                let copied = !exposure.waited && failure.written.contains(&exposure.buffer);
                let copied_to = copied.then_some(exposure.user.author.thread);
                is_needed |= failure.notice.status() != Status::Reported
                    && seen.insert((failure.notice.serial, copied_to));
            }
            is_needed
        });
    }
}

/// Adds `fault` and its repeats to the count of `notice`, if the notice is open and is about the
/// same place. Returns whether it did.
fn count_repeats(notice: &Notice, fault: &Fault) -> bool {
    let mut state = notice.state.lock();
    let is_like = state.status == Status::Open && state.fault.is_like(fault);
    if is_like {
        state.fault.count_repeats(1 + fault.repeats());
    }
    is_like
}

/// Merges repeats among the notices of ended threads. Otherwise a shared stream that nobody waits
/// for would gather notices without bound.
#[cold]
fn merge_orphans(notices: &mut Vec<Arc<Notice>>) {
    let mut kept: Vec<Arc<Notice>> = Vec::new();
    notices.retain(|notice| {
        if !thread::has_ended(notice.entry.author.thread) {
            return true;
        }
        let fault = notice.state.lock().fault.clone();
        if kept.len() >= KEPT && kept.iter().rev().any(|earlier| count_repeats(earlier, &fault)) {
            notice.state.lock().status = Status::Reported;
            return false;
        }
        kept.push(notice.clone());
        true
    });
}
