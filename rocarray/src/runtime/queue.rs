//! An in-order queue of work on one device: what is behind every stream.
//!
//! Each piece of work gets a *ticket*: its sequence number in the queue, from 1. A queue is never
//! freed. When its stream ends, a new stream *leases* it and the tickets keep counting. So a queue
//! and a ticket name one piece of work for the life of the process.
//!
//! Locks are taken in this order: a queue's `state`, a buffer's `history`, a queue's `upstream`, a
//! ledger, then any one other lock. Another queue's `state` is only ever taken with `try_lock`.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::fault::{Ledger, Mailbox, Marks, Upstream};
use super::journal::Journal;
use super::order::RecentTickets;
use super::profile::Timeline;
use super::transfer::Scratch;
use super::{Buffer, Device, Priority, exit, warn};
use crate::{Result, driver};

/// How long a stream that ends waits for its work, so that its faults can be printed.
pub(super) const PATIENCE: Duration = Duration::from_secs(5);

/// A device's queues.
#[derive(Default)]
pub(super) struct Queues {
    pub all: Vec<&'static Queue>,
    /// The queues that no stream is using.
    spare: Vec<&'static Queue>,
}

/// The thread that submitted some work, and the stream that then held the queue.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Author {
    pub thread: u64,
    pub lease: u64,
}

/// One piece of work.
#[derive(Clone, Copy, Default)]
pub(super) struct Entry {
    pub ticket: u64,
    pub author: Author,
}

#[derive(Default)]
pub(super) struct State {
    /// For recently seen queues, the last ticket that this queue is already ordered after.
    pub behind: RecentTickets,
    /// For recently seen queues, the last ticket that is already in [`Upstream::sources`], and the
    /// last that is in [`Upstream::awaited`]. It saves updating those lists.
    pub fed_by: [RecentTickets; 2],
    /// The marks of the buffers of the work that is being submitted.
    pub incoming: Marks,
    /// Empty marks, whose memory a graph's replay reuses.
    pub spare_marks: Vec<Marks>,
    /// The ticket of the last event that the user recorded.
    pub last_event: u64,
    pub journal: Journal,
    pub scratch: Option<Scratch>,
}

pub(super) struct Queue {
    /// A small number that no other queue of this process has.
    pub index: usize,
    pub device: Device,
    pub priority: Priority,
    /// `None` on the CPU, where work runs before it is submitted.
    pub stream: Option<driver::Stream>,
    pub mailbox: OnceLock<Mailbox>,
    pub state: Mutex<State>,
    /// Identifies the stream that holds the queue. It changes when that stream ends.
    pub lease: AtomicU64,
    pub submitted: AtomicU64,
    pub completed: AtomicU64,
    /// The faults of the work up to this ticket have been moved from the mailbox to the ledger.
    pub examined: AtomicU64,
    /// The last ticket that a wait gave up on.
    pub overdue: AtomicU64,
    /// The ticket of the last work that could fail or print.
    pub last_reporting: AtomicU64,
    pub ledger: Mutex<Arc<Ledger>>,
    pub upstream: Mutex<Upstream>,
    /// Set before anything is added to `ledger` or `upstream`, so that a clean wait locks neither.
    pub eventful: AtomicBool,
    /// Whether the journal lists replays of graphs.
    pub has_replays: AtomicBool,
    /// Events after recent copies and polls, and before work on regions, with their tickets, oldest
    /// first. A wait on one of these need not also wait for later work.
    checkpoints: Mutex<VecDeque<(u64, Arc<driver::Event>)>>,
    /// The event that other queues wait on, and the last ticket that it covers.
    pub handover: Mutex<Option<(driver::Event, u64)>>,
    /// The [relays](super::relay) that no copy is using.
    pub relays: Mutex<Vec<Buffer>>,
    pub timeline: Mutex<Timeline>,
}

impl PartialEq for Queue {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

/// How many queues the GPUs have between them.
static ON_GPUS: AtomicUsize = AtomicUsize::new(0);

/// Whether the process has ever had two streams on GPUs at once.
#[inline]
pub(super) fn are_several() -> bool {
    ON_GPUS.load(Relaxed) > 1
}

fn new_lease() -> u64 {
    static COUNT: AtomicU64 = AtomicU64::new(1);
    COUNT.fetch_add(1, Relaxed)
}

impl Queue {
    /// An idle queue for a new stream.
    pub fn lease(device: &Device, priority: Priority) -> Result<&'static Self> {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        device.part().check()?;
        let mut queues = device.state().queues.lock();
        let fits = |queue: &&Self| queue.priority == priority && queue.poll().unwrap_or(false);
        if let Some(place) = queues.spare.iter().rposition(fits) {
            let queue = queues.spare.remove(place);
            drop(queues);
            queue.disown();
            return Ok(queue);
        }
        drop(queues);
        device.pool().make_room(0)?;
        let create =
            |gpu: driver::Gpu| driver::Stream::new(gpu, priority.number(gpu.priorities()?));
        let queue = Box::leak(Box::new(Self {
            stream: device.gpu().map(create).transpose()?,
            index: COUNT.fetch_add(1, Relaxed),
            device: device.clone(),
            priority,
            mailbox: OnceLock::new(),
            state: Mutex::default(),
            lease: AtomicU64::new(new_lease()),
            submitted: AtomicU64::new(0),
            completed: AtomicU64::new(0),
            examined: AtomicU64::new(0),
            overdue: AtomicU64::new(0),
            last_reporting: AtomicU64::new(0),
            ledger: Mutex::default(),
            upstream: Mutex::default(),
            eventful: AtomicBool::new(false),
            has_replays: AtomicBool::new(false),
            checkpoints: Mutex::default(),
            timeline: Mutex::default(),
            handover: Mutex::default(),
            relays: Mutex::default(),
        }));
        device.state().queues.lock().all.push(queue);
        ON_GPUS.fetch_add(queue.stream.is_some().into(), Relaxed);
        exit::watch(queue);
        Ok(queue)
    }

    /// Ends the queue's stream: prints the faults that nobody collected, and makes it a spare.
    pub fn end(&'static self) {
        let Some(_running) = exit::postpone().filter(|_| !self.device.is_lost()) else {
            return;
        };
        if self.finish_patiently() {
            self.disown();
        }
        self.set_aside();
    }

    /// Makes the queue a spare with no call to its driver. The stream that next takes the queue, or
    /// the exit of the process, prints the faults that are left.
    pub fn set_aside(&'static self) {
        self.device.state().queues.lock().spare.push(self);
    }

    /// Waits up to [`PATIENCE`] for the work, unless a wait has already timed out on it. Returns
    /// whether it ended.
    pub fn finish_patiently(&self) -> bool {
        let hung = !self.has_completed(self.overdue.load(Relaxed));
        self.finish_within(if hung { Duration::ZERO } else { PATIENCE }).unwrap_or(false)
    }

    pub fn print_uncollected(&self) {
        if let Some(error) = self.ledger().abandon() {
            warn(format_args!("a stream ended with a fault that nobody collected:\n{error}"));
        }
    }

    /// Detaches an idle queue from its last stream.
    fn disown(&'static self) {
        let _ = self.examine();
        self.print_uncollected();
        self.lease.store(new_lease(), Relaxed);
        self.eventful.store(false, Release);
        *self.ledger.lock() = Arc::default();
        *self.upstream.lock() = Upstream::default();
        self.state.lock().fed_by = Default::default();
    }

    /// The ticket of the last work.
    #[inline]
    pub fn submitted(&self) -> u64 {
        self.submitted.load(Acquire)
    }

    /// The ticket of the last work that is known to have ended.
    #[inline]
    pub fn completed(&self) -> u64 {
        self.completed.load(Acquire)
    }

    #[inline]
    pub fn has_completed(&self, ticket: u64) -> bool {
        self.completed() >= ticket
    }

    #[inline]
    pub fn mark_completed(&self, ticket: u64) {
        self.completed.fetch_max(ticket, Release);
    }

    /// Whether all work has ended. This asks the driver, and does not wait.
    pub fn poll(&self) -> Result<bool> {
        let ticket = self.submitted();
        let idle = match &self.stream {
            Some(stream) => {
                stream.is_idle()?.map_or_else(|| self.poll_event(stream, ticket), Ok)?
            }
            None => true,
        };
        if idle {
            self.mark_completed(ticket);
        }
        Ok(idle)
    }

    /// Whether the work up to `ticket` has ended, by an event after it. Even an idle stream needs a
    /// moment to reach a new event, so that one gets up to a millisecond.
    #[cold]
    fn poll_event(&self, stream: &driver::Stream, ticket: u64) -> Result<bool> {
        if self.has_completed(ticket) {
            return Ok(true);
        }
        let mut grace = Duration::ZERO;
        if self.checkpoint_after(ticket).is_none() {
            self.checkpoint(stream, ticket)?;
            grace = Duration::from_millis(1);
        }
        let Some((_, event)) = self.checkpoint_after(ticket) else { return Ok(false) };
        let start = Instant::now();
        while !event.is_reached()? {
            if start.elapsed() >= grace {
                return Ok(false);
            }
            std::thread::yield_now();
        }
        Ok(true)
    }

    /// Waits for all work, and gives the ticket of the last.
    #[inline]
    pub fn finish(&self) -> Result<u64> {
        let ticket = self.submitted();
        if let Some(stream) = &self.stream {
            stream.synchronize()?;
        }
        self.mark_completed(ticket);
        Ok(ticket)
    }

    #[inline]
    pub fn finish_through(&self, ticket: u64) -> Result<()> {
        if self.has_completed(ticket) {
            return Ok(());
        }
        match self.checkpoint_after(ticket) {
            Some((reached, event)) => event.synchronize().map(|()| self.mark_completed(reached)),
            None => self.finish().map(drop),
        }
    }

    /// Records an event after the work numbered `ticket`, which was just queued on `stream`.
    pub fn checkpoint(&self, stream: &driver::Stream, ticket: u64) -> Result<()> {
        const KEPT: usize = 16;
        let mut checkpoints = self.checkpoints.lock();
        let oldest = (checkpoints.len() == KEPT).then(|| checkpoints.pop_front()).flatten();
        let unshared = oldest.map(|(_, event)| event).filter(|event| Arc::strong_count(event) == 1);
        let new = || driver::Event::new(stream.gpu, false).map(Arc::new);
        let event = unshared.map_or_else(new, Ok)?;
        stream.record(&event)?;
        checkpoints.push_back((ticket, event));
        Ok(())
    }

    pub fn checkpoint_after(&self, ticket: u64) -> Option<(u64, Arc<driver::Event>)> {
        self.checkpoints.lock().iter().find(|(at, _)| *at >= ticket).cloned()
    }

    /// Waits for the work so far, and says whether it ended in time.
    pub fn finish_within(&self, limit: Duration) -> Result<bool> {
        let (start, ticket) = (Instant::now(), self.submitted());
        let Some(stream) = self.stream.as_ref().filter(|_| !self.has_completed(ticket)) else {
            return Ok(true);
        };
        if self.poll()? {
            return Ok(true);
        }
        // Other threads may keep the stream busy after this point.
        let point = driver::Event::new(stream.gpu, false)?;
        stream.record(&point)?;
        while !point.is_reached()? {
            let waited = start.elapsed();
            if waited >= limit {
                return Ok(self.poll()? || self.has_completed(ticket));
            }
            pause(waited, limit - waited);
        }
        self.mark_completed(ticket);
        Ok(true)
    }
}

/// Rests between two polls: not at all at first, then for a sixteenth of the time `waited`.
pub(super) fn pause(waited: Duration, at_most: Duration) {
    if waited < Duration::from_micros(100) {
        std::thread::yield_now();
    } else {
        std::thread::sleep((waited / 16).min(Duration::from_millis(1)).min(at_most));
    }
}
