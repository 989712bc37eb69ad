//! The work of other streams that a wait on one stream also covers.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use smallvec::SmallVec;

use super::Ledger;
use crate::runtime::queue::Queue;

/// With more prefixes than this, the driver is asked whether the oldest have ended.
const POLLED_ABOVE: usize = 16;

/// A stream's work up to a ticket.
#[derive(Clone)]
pub(in crate::runtime) struct Prefix {
    pub queue: &'static Queue,
    pub ledger: Arc<Ledger>,
    pub ticket: u64,
}

impl Prefix {
    /// Whether each launch in it that could report has been examined.
    fn is_examined(&self) -> bool {
        let last = self.ticket.min(self.queue.last_reporting.load(Acquire));
        self.queue.examined.load(Acquire) >= last
    }

    /// The sort key in [`Prefixes`]. The ledger's address tells apart the streams that have used
    /// the same queue.
    fn key(&self) -> (usize, *const Ledger) {
        (self.queue.index, Arc::as_ptr(&self.ledger))
    }
}

/// At most one [`Prefix`] of each stream. Those that can hold no fault are left out.
#[derive(Clone, Default)]
pub(in crate::runtime) struct Prefixes(SmallVec<[Prefix; 2]>);

impl Prefixes {
    pub fn iter(&self) -> impl Iterator<Item = &Prefix> {
        self.0.iter()
    }

    /// Adds the work up to `ticket` of the stream that now has `queue`.
    pub fn add(&mut self, queue: &'static Queue, ticket: u64) {
        self.insert(&Prefix { queue, ledger: queue.ledger(), ticket });
    }

    fn insert(&mut self, new: &Prefix) {
        match self.0.binary_search_by_key(&new.key(), Prefix::key) {
            Ok(at) => self.0[at].ticket = new.ticket.max(self.0[at].ticket),
            Err(at) => self.0.insert(at, new.clone()),
        }
    }

    fn merge(&mut self, other: &Self) {
        other.iter().for_each(|prefix| self.insert(prefix));
        if self.0.len() > POLLED_ABOVE {
            let _ = self.iter().all(|old| old.is_examined() || old.queue.examine_if_idle());
        }
        self.prune();
    }

    pub fn prune(&mut self) {
        self.0.retain(|prefix| !prefix.is_examined() || !prefix.ledger.is_empty());
    }
}

/// The other streams' work that a stream depends on. Both lists are transitive: they include what
/// those streams depended on.
#[derive(Clone, Default)]
pub(in crate::runtime) struct Upstream {
    /// The work whose arrays or events the stream has used. Blocking waits cover it.
    pub sources: Prefixes,
    /// The work whose events the stream has waited for, or whose marked arrays the same thread has
    /// used on this stream. Futures cover this work, and find other faults through arrays' marks.
    pub awaited: Prefixes,
}

impl Queue {
    /// Records that this queue's later results may depend on the work of `other` up to `ticket`,
    /// unless `other` has passed to a new stream since `lease`. With `awaited`, futures cover that
    /// work too.
    pub(in crate::runtime) fn add_source(
        &self,
        other: &'static Self,
        lease: u64,
        ticket: u64,
        awaited: bool,
    ) {
        let can_report = other.last_reporting.load(Acquire) > other.examined.load(Acquire);
        if other.lease.load(Relaxed) != lease || !(can_report || other.is_eventful()) {
            return;
        }
        let mut theirs = other.upstream.lock().clone();
        let newest = Prefix { queue: other, ledger: other.ledger(), ticket };
        self.eventful.store(true, Release);
        let mut own = self.upstream.lock();
        theirs.sources.insert(&newest);
        own.sources.merge(&theirs.sources);
        if awaited {
            theirs.awaited.insert(&newest);
            own.awaited.merge(&theirs.awaited);
        }
    }

    /// Notes that this queue waits for an event, which covers `awaited`.
    pub(in crate::runtime) fn add_awaited(&self, awaited: &Prefixes) {
        self.eventful.store(true, Release);
        self.upstream.lock().awaited.merge(awaited);
    }
}
