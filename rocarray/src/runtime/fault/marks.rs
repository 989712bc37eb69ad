//! An array's *marks*: the failed launches that its values were computed from.
//!
//! Work is queued long before the host learns whether its inputs were good. So each launch that can
//! fail gets an [`Outcome`], which is one bit of a shared block, and arrays pass these bits on as
//! they pass on failures. Once the host has examined the launch, the bit is replaced by the
//! launch's failure, or is dropped if there was none. A launch that cannot fail has no bit, and
//! nearly all arrays have no marks.

use std::panic::Location;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::Failure;
use super::failure::Status;
use crate::runtime::queue::Queue;
use crate::{Error, Result};

const WORDS: usize = 4;
/// The number of launches that share a block.
const BITS: usize = 64 * WORDS;
/// How many full blocks a queue keeps for reuse. The launches in flight can fill five.
const SPARE_BLOCKS: usize = 8;
/// With more pending blocks than this, the driver is asked whether the oldest have ended.
const POLLED_ABOVE: usize = 16;
/// With more failures than this, all but the first `KEPT` are replaced by summaries.
const SUMMARISED_ABOVE: usize = 128;
const KEPT: usize = 16;

/// The outcomes of some consecutive launches of one queue.
struct Block {
    /// Numbers all blocks of the process in order of creation.
    serial: u64,
    queue: &'static Queue,
    has_failures: AtomicBool,
    /// The block's failed launches, each with the index of its bit.
    failures: Mutex<Vec<(usize, Arc<Failure>)>>,
}

/// Whether one launch has failed, which is known only after it has ended.
#[derive(Clone)]
pub(in crate::runtime) struct Outcome {
    block: Arc<Block>,
    bit: usize,
}

impl Outcome {
    /// Records the launch's failure. `displaced` are the earlier failures of the arrays that it was
    /// to overwrite: old values may remain there, so those failures apply again. Call this before
    /// the queue counts the launch as examined.
    pub fn fail(&self, failure: Arc<Failure>, displaced: &[Arc<Failure>]) {
        let all = displaced.iter().cloned().chain([failure]);
        self.block.failures.lock().extend(all.map(|failure| (self.bit, failure)));
        self.block.has_failures.store(true, Release);
    }
}

/// Hands out one queue's outcomes.
#[derive(Default)]
pub(in crate::runtime) struct Outcomes {
    current: Option<Outcome>,
    /// The most recent full blocks, oldest first, each with a ticket that follows all of its
    /// launches. A block stays until that ticket is examined, and is reused once nothing else
    /// refers to it.
    full: SmallVec<[(Arc<Block>, u64); SPARE_BLOCKS]>,
}

/// Names an outcome without keeping its block, which saves each launch two atomic operations.
#[derive(Clone, Copy, Default)]
pub(in crate::runtime) struct OutcomeId {
    serial: u64,
    bit: usize,
}

impl Outcomes {
    /// Moves on to a new outcome.
    #[inline]
    pub fn advance(&mut self, queue: &'static Queue) -> &Outcome {
        match &mut self.current {
            Some(current) if current.bit + 1 < BITS => current.bit += 1,
            _ => self.next_block(queue),
        }
        self.current()
    }

    #[inline]
    pub fn current(&self) -> &Outcome {
        self.current.as_ref().expect("an outcome was handed out")
    }

    #[cold]
    fn next_block(&mut self, queue: &'static Queue) {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let (serial, has_failures) = (COUNT.fetch_add(1, Relaxed), AtomicBool::new(false));
        let new = Block { serial, queue, has_failures, failures: Mutex::default() };
        let examined = queue.examined.load(Acquire);
        let is_free =
            |(old, end): &mut (Arc<_>, u64)| *end <= examined && Arc::get_mut(old).is_some();
        let block = match self.full.iter_mut().position(is_free) {
            Some(at) => {
                let (mut block, _) = self.full.remove(at);
                *Arc::get_mut(&mut block).expect("nothing else refers to it") = new;
                block
            }
            None => Arc::new(new),
        };
        while self.full.len() >= SPARE_BLOCKS && self.full[0].1 <= examined {
            self.full.remove(0);
        }
        let last = self.current.replace(Outcome { block, bit: 0 });
        self.full.extend(last.map(|last| (last.block, queue.submitted())));
    }

    #[inline]
    pub fn current_id(&self) -> OutcomeId {
        let Outcome { block, bit } = self.current();
        OutcomeId { serial: block.serial, bit: *bit }
    }

    /// The outcome of a launch that has not been examined.
    pub fn find(&self, OutcomeId { serial, bit }: OutcomeId) -> Option<Outcome> {
        let mut blocks = self.full.iter().map(|(block, _)| block).chain([&self.current().block]);
        blocks
            .find(|block| block.serial == serial)
            .map(|block| Outcome { block: block.clone(), bit })
    }
}

/// Launches of one block that had not been examined when they were last looked at.
#[derive(Clone)]
struct Pending {
    block: Arc<Block>,
    bits: [u64; WORDS],
    /// The ticket of the last of these launches.
    ticket: u64,
}

impl Pending {
    fn is_decided(&self) -> bool {
        self.block.queue.examined.load(Acquire) >= self.ticket
    }

    /// Adds the failures that are known so far to a list.
    fn add_failures(&self, list: &mut Vec<Arc<Failure>>) {
        if self.block.has_failures.load(Acquire) {
            let failures = self.block.failures.lock();
            let own = failures.iter().filter(|(bit, _)| self.bits[bit / 64] >> (bit % 64) & 1 != 0);
            own.for_each(|(_, failure)| add_failure(list, failure));
        }
    }
}

fn add_failure(list: &mut Vec<Arc<Failure>>, failure: &Arc<Failure>) {
    if !list.iter().any(|known| Arc::ptr_eq(known, failure)) {
        list.push(failure.clone());
    }
}

/// What may be wrong with an array's values.
#[derive(Clone, Default)]
pub(in crate::runtime) struct Marks {
    /// Sorted by the blocks' serial numbers.
    pending: Vec<Pending>,
    pub(super) failures: Vec<Arc<Failure>>,
    /// The source line of a graph capture that was to compute the values, and failed.
    failed_capture: Option<&'static Location<'static>>,
}

impl Marks {
    pub const NONE: Self = Self { pending: Vec::new(), failures: Vec::new(), failed_capture: None };

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.pending.is_empty() && self.failures.is_empty() && self.failed_capture.is_none()
    }

    #[inline]
    pub fn clear(&mut self) {
        if !self.is_empty() {
            self.pending.clear();
            self.failures.clear();
            self.failed_capture = None;
        }
    }

    /// Adds the outcome of the launch numbered `ticket`.
    #[inline(always)]
    pub fn add_outcome(&mut self, outcome: &Outcome, ticket: u64) {
        if let Some(last) = self.pending.last_mut()
            && Arc::ptr_eq(&last.block, &outcome.block)
        {
            last.bits[outcome.bit / 64 % WORDS] |= 1 << (outcome.bit % 64);
            last.ticket = last.ticket.max(ticket);
            return;
        }
        self.add_outcome_of_another_block(outcome, ticket);
    }

    fn add_outcome_of_another_block(&mut self, outcome: &Outcome, ticket: u64) {
        let mut bits = [0; WORDS];
        bits[outcome.bit / 64] = 1 << (outcome.bit % 64);
        self.settle();
        self.add_pending(&outcome.block, bits, ticket);
    }

    fn add_pending(&mut self, block: &Arc<Block>, bits: [u64; WORDS], ticket: u64) {
        match self.pending.binary_search_by_key(&block.serial, |own| own.block.serial) {
            Ok(at) => {
                let own = &mut self.pending[at];
                own.bits.iter_mut().zip(bits).for_each(|(word, more)| *word |= more);
                own.ticket = own.ticket.max(ticket);
            }
            Err(at) => self.pending.insert(at, Pending { block: block.clone(), bits, ticket }),
        }
    }

    pub fn add_failure(&mut self, failure: &Arc<Failure>) {
        add_failure(&mut self.failures, failure);
        self.bound_failures();
    }

    pub fn add_failed_capture(&mut self, start: &'static Location<'static>) {
        self.failed_capture.get_or_insert(start);
    }

    pub fn merge(&mut self, other: &Self) {
        for Pending { block, bits, ticket } in &other.pending {
            self.add_pending(block, *bits, *ticket);
        }
        other.failures.iter().for_each(|failure| add_failure(&mut self.failures, failure));
        self.bound_failures();
        self.failed_capture = self.failed_capture.or(other.failed_capture);
    }

    /// Replaces the launches that have been examined by their failures. This never waits.
    pub fn settle(&mut self) {
        if self.pending.len() > POLLED_ABOVE {
            self.poll();
        }
        self.settle_known();
    }

    /// As [`settle`](Self::settle), but with no call to a driver.
    pub fn settle_known(&mut self) {
        self.pending.retain(|pending| {
            let is_decided = pending.is_decided();
            if is_decided {
                pending.add_failures(&mut self.failures);
            }
            !is_decided
        });
        self.bound_failures();
    }

    /// Examines the queues of the pending launches, oldest first, until one is busy.
    #[cold]
    pub fn poll(&self) {
        let _ = self.pending.iter().all(|p| p.is_decided() || p.block.queue.examine_if_idle());
    }

    #[inline]
    fn bound_failures(&mut self) {
        if self.failures.len() > SUMMARISED_ABOVE {
            self.summarise();
        }
    }

    /// Bounds the list by merging failures into summaries. Reporting a notice acknowledges only
    /// that notice's launches, so each open notice gets a summary of its own. The ledgers bound the
    /// number of open notices.
    #[cold]
    fn summarise(&mut self) {
        let due = |failure: Arc<Failure>| {
            ((failure.notice.status() == Status::Open).then_some(failure.notice.serial), failure)
        };
        let mut rest: Vec<_> = self.failures.drain(KEPT..).map(due).collect();
        rest.sort_by_key(|(notice, _)| *notice);
        for group in rest.chunk_by(|a, b| a.0 == b.0) {
            let parts: Vec<_> = group.iter().map(|(_, failure)| failure.clone()).collect();
            self.failures.push(match &parts[..] {
                [only] => only.clone(),
                _ => Failure::summary(&parts),
            });
        }
    }

    /// Whether `other` has no launch that these marks lack.
    pub(super) fn includes(&self, other: &Self) -> bool {
        let has_bits = |own: &Pending, theirs: &Pending| {
            Arc::ptr_eq(&own.block, &theirs.block)
                && own.ticket >= theirs.ticket
                && own.bits.iter().zip(theirs.bits).all(|(own, theirs)| theirs & !own == 0)
        };
        let has_failure = |theirs| self.failures.iter().any(|own| Arc::ptr_eq(own, theirs));
        other.pending.iter().all(|theirs| self.pending.iter().any(|own| has_bits(own, theirs)))
            && other.failures.iter().all(has_failure)
    }

    pub(super) fn is_decided(&self) -> bool {
        self.pending.is_empty()
    }

    /// The failures that are known without asking a device.
    pub(super) fn known_failures(&self) -> Vec<Arc<Failure>> {
        let mut failures = self.failures.clone();
        self.pending.iter().for_each(|pending| pending.add_failures(&mut failures));
        failures
    }

    /// All the failures that can have changed the values, whose work must have ended. A launch on
    /// another region of an array may still be running, and is not waited for.
    pub(super) fn failures(&self) -> Result<Vec<Arc<Failure>>> {
        for Pending { block, .. } in self.pending.iter().filter(|pending| !pending.is_decided()) {
            block.queue.examine().map_err(|error| block.queue.explain(error))?;
        }
        Ok(self.known_failures())
    }

    /// Fails if the values were never computed.
    pub fn check_written(&self) -> Result<()> {
        self.failed_capture.map_or(Ok(()), |start| {
            Err(Error::invalid(format!(
                "this array has no value: it stems from one that was made in the graph capture at \
                 {start}, and no replay had written that one. To keep an array's value, change it in \
                 place during a capture, with `update` or `assign`"
            )))
        })
    }
}
