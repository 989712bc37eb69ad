//! An in-order queue of work on one device: what is behind every stream.
//!
//! Work is numbered by *tickets*, from 1. A queue is never freed. When its stream ends it goes to
//! the next one, and its tickets go on, so a queue and a ticket name one piece of work for good.
//!
//! Locks are taken in this order: a queue's `state`, a buffer's `uses`, then any one other lock, or
//! the `sources` of two queues by index.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::buffer::{Use, Uses};
use super::fault::{Mailbox, ledger};
use super::journal::Journal;
use super::transfer::Scratch;
use super::{Buffer, Device, Priority, exit, thread, warn};
use crate::{Error, Result, driver};

/// How long a stream that ends waits for its work, so that its faults can be printed.
pub(super) const PATIENCE: Duration = Duration::from_secs(5);

/// A device's queues.
#[derive(Default)]
pub(super) struct Queues {
    all: Vec<&'static Queue>,
    /// Those that belong to no stream.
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

/// A thread's use of a buffer that somebody else wrote, in work that may turn out to have failed.
#[derive(Clone, Copy)]
pub(super) struct Suspect {
    pub thread: u64,
    /// The ticket of the use.
    pub ticket: u64,
    pub buffer: u64,
    pub writer: &'static Queue,
    pub written: u64,
}

impl Suspect {
    fn is_open(&self) -> bool {
        self.writer.examined.load(Acquire) < self.written || ledger::blames(self)
    }
}

/// A ticket for each queue, by index.
#[derive(Clone, Default)]
pub(super) struct Clock(smallvec::SmallVec<[u64; 8]>);

impl Clock {
    pub fn get(&self, queue: &Queue) -> u64 {
        self.0.get(queue.index).copied().unwrap_or(0)
    }

    fn advance(&mut self, index: usize, ticket: u64) {
        if self.0.len() <= index {
            self.0.resize(index + 1, 0);
        }
        self.0[index] = self.0[index].max(ticket);
    }
}

#[derive(Default)]
pub(super) struct State {
    /// The work of other queues that this one is already behind.
    behind: Clock,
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
    /// Changes when the queue's stream ends.
    pub lease: AtomicU64,
    submitted: AtomicU64,
    completed: AtomicU64,
    /// The faults of the work up to here are in the ledger.
    pub examined: AtomicU64,
    /// The last ticket that a wait gave up on.
    pub overdue: AtomicU64,
    /// The work of other queues whose results this one has used, directly or not.
    pub sources: Mutex<Clock>,
    pub suspects: Mutex<Vec<Suspect>>,
    /// Whether the journal lists replays of graphs.
    pub has_replays: AtomicBool,
    /// Events after recent copies, oldest first, so that a wait for one need not cover later work.
    checkpoints: Mutex<VecDeque<(u64, Arc<driver::Event>)>>,
    /// What other queues wait on.
    handover: Mutex<Option<driver::Event>>,
}

impl PartialEq for Queue {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

fn new_lease() -> u64 {
    static COUNT: AtomicU64 = AtomicU64::new(1);
    COUNT.fetch_add(1, Relaxed)
}

impl Queue {
    /// An idle queue for a new stream.
    pub fn lease(device: &Device, priority: Priority) -> Result<&'static Self> {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let mut queues = device.0.queues.lock();
        let fits = |queue: &&Self| queue.priority == priority && queue.poll().unwrap_or(false);
        if let Some(place) = queues.spare.iter().rposition(fits) {
            let queue = queues.spare.remove(place);
            drop(queues);
            queue.disown();
            return Ok(queue);
        }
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
            sources: Mutex::default(),
            suspects: Mutex::default(),
            has_replays: AtomicBool::new(false),
            checkpoints: Mutex::default(),
            handover: Mutex::default(),
        }));
        queues.all.push(queue);
        exit::watch(queue);
        Ok(queue)
    }

    /// Ends the queue's stream: prints the faults that nobody collected, and makes it a spare.
    pub fn end(&'static self) {
        let Some(_running) = exit::postpone() else { return };
        if self.finish_patiently() {
            self.disown();
        }
        self.device.0.queues.lock().spare.push(self);
    }

    /// Waits a while for the work, unless a wait has given up on it already. Says whether it ended.
    pub fn finish_patiently(&self) -> bool {
        let hung = !self.has_completed(self.overdue.load(Relaxed));
        self.finish_within(if hung { Duration::ZERO } else { PATIENCE }).unwrap_or(false)
    }

    pub fn print_uncollected(&self) {
        if let Some(error) = ledger::abandon(self) {
            warn(format_args!("a stream ended with a fault that nobody collected:\n{error}"));
        }
    }

    /// Cuts an idle queue off from its last stream.
    fn disown(&'static self) {
        let _ = self.examine();
        self.print_uncollected();
        self.lease.store(new_lease(), Relaxed);
        *self.sources.lock() = Clock::default();
        self.suspects.lock().clear();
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
        let idle = self.stream.as_ref().map_or(Ok(true), driver::Stream::is_idle)?;
        if idle {
            self.mark_completed(ticket);
        }
        Ok(idle)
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
        let unshared = oldest.and_then(|(_, event)| Arc::into_inner(event));
        let event = unshared.map_or_else(|| driver::Event::new(stream.gpu, false), Ok)?;
        stream.record(&event)?;
        checkpoints.push_back((ticket, Arc::new(event)));
        Ok(())
    }

    fn checkpoint_after(&self, ticket: u64) -> Option<(u64, Arc<driver::Event>)> {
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

    /// Orders one piece of work after the earlier uses of its buffers, and has `enqueue` queue it.
    #[inline]
    pub fn submit(
        &'static self,
        reads: &[&Buffer],
        writes: &[&Buffer],
        enqueue: impl FnOnce(&mut State, Entry) -> Result<()>,
    ) -> Result<Entry> {
        let mut state = self.state.lock();
        let ticket = self.submitted.load(Relaxed) + 1;
        let author = Author { thread: thread::note(self, ticket), lease: self.lease.load(Relaxed) };
        let entry = Entry { ticket, author };
        let result =
            self.track(&mut state, entry, reads, writes).and_then(|()| enqueue(&mut state, entry));
        // Buffers may name the ticket, so it counts even if the work was refused.
        self.submitted.store(ticket, Release);
        if self.stream.is_none() {
            self.completed.store(ticket, Release);
            self.examined.store(ticket, Release);
        }
        drop(state);
        match result {
            Ok(()) => Ok(entry),
            Err(error) => Err(self.explain(error)),
        }
    }

    #[inline]
    fn track(
        &'static self,
        state: &mut State,
        entry: Entry,
        reads: &[&Buffer],
        writes: &[&Buffer],
    ) -> Result<()> {
        for place in 0..reads.len() + writes.len() {
            let write = place >= reads.len();
            let buffer = if write { writes[place - reads.len()] } else { reads[place] };
            let mut uses = buffer.shared.uses.lock();
            let own = match &mut uses.0[..] {
                [own] if own.queue == self && (own.write == 0 || own.author == entry.author) => own,
                _ => self.order_after(state, entry, buffer, &mut uses, write)?,
            };
            own.any = entry.ticket;
            if write {
                (own.write, own.author) = (entry.ticket, entry.author);
            }
        }
        Ok(())
    }

    /// Orders work on a buffer that others have used, and gives this queue's use of it.
    fn order_after<'a>(
        &'static self,
        state: &mut State,
        entry: Entry,
        buffer: &Buffer,
        uses: &'a mut Uses,
        write: bool,
    ) -> Result<&'a mut Use> {
        for used in &uses.0 {
            if used.queue != self {
                self.follow(state, used.queue, if write { used.any } else { used.write })?;
                self.depend_on(used.queue, used.write);
            }
            if used.write != 0 && used.author != entry.author {
                self.suspect(entry, buffer, used);
            }
        }
        Ok(uses.of(self))
    }

    /// Holds this queue's later work back until `other` has passed `ticket`.
    ///
    /// An event after each launch would add much to its cost. So unless there is a checkpoint, one
    /// is recorded only now, and this queue also waits for whatever `other` has been given since.
    pub fn follow(&self, state: &mut State, other: &Self, ticket: u64) -> Result<()> {
        if other.has_completed(ticket) || state.behind.get(other) >= ticket {
            return Ok(());
        }
        match (&self.stream, &other.stream) {
            (Some(own), Some(theirs)) if own.same_vendor(theirs) => {
                if let Some((reached, event)) = other.checkpoint_after(ticket) {
                    return own.wait_for(&event).map(|()| state.note_behind(other, reached));
                }
                let mut handover = other.handover.lock();
                let event = match &mut *handover {
                    Some(event) => event,
                    none => none.insert(driver::Event::new(theirs.gpu, false)?),
                };
                let reached = other.submitted();
                theirs.record(event)?;
                own.wait_for(event)?;
                state.note_behind(other, reached);
                Ok(())
            }
            _ => other.finish_through(ticket),
        }
    }

    /// Notes that this queue's later results may stem from the work of `other` up to `ticket`.
    pub fn depend_on(&self, other: &Self, ticket: u64) {
        if self.sources.lock().get(other) >= ticket {
            return;
        }
        let (mut sources, indirect) = if self.index < other.index {
            (self.sources.lock(), other.sources.lock())
        } else {
            let indirect = other.sources.lock();
            (self.sources.lock(), indirect)
        };
        sources.advance(other.index, ticket);
        indirect.0.iter().enumerate().for_each(|(index, &ticket)| sources.advance(index, ticket));
    }

    fn suspect(&self, entry: Entry, buffer: &Buffer, used: &Use) {
        let suspect = Suspect {
            thread: entry.author.thread,
            ticket: entry.ticket,
            buffer: buffer.shared.id,
            writer: used.queue,
            written: used.write,
        };
        if !suspect.is_open() {
            return;
        }
        let mut suspects = self.suspects.lock();
        let key = |s: &Suspect| (s.thread, s.buffer, s.writer.index);
        if let Some(known) =
            suspects.iter_mut().rev().take(16).find(|known| key(known) == key(&suspect))
        {
            *known = suspect;
            return;
        }
        if suspects.len() == suspects.capacity() {
            suspects.retain(Suspect::is_open);
            suspects.sort_unstable_by_key(|suspect| (key(suspect), Reverse(suspect.written)));
            suspects.dedup_by_key(|suspect| key(suspect));
            let room = suspects.len();
            suspects.reserve(room);
        }
        suspects.push(suspect);
    }

    /// One of the suspects of `thread` in the work up to `ticket`.
    #[inline]
    pub fn take_suspect(&self, thread: u64, ticket: u64) -> Option<Suspect> {
        let mut suspects = self.suspects.lock();
        let place = suspects.iter().rposition(|s| s.thread == thread && s.ticket <= ticket)?;
        Some(suspects.swap_remove(place))
    }

    /// Adds the device's last kernels to a driver's error: one of them is the likely cause.
    #[cold]
    pub fn explain(&self, mut error: Error) -> Error {
        if let Error::Driver { detail, .. } = &mut error
            && detail.is_empty()
        {
            let all = self.device.0.queues.lock().all.clone();
            let busy = all.into_iter().filter(|q| *q != self && !q.has_completed(q.submitted()));
            for queue in [self].into_iter().chain(busy) {
                let Some(state) = queue.state.try_lock_for(Duration::from_millis(10)) else {
                    continue;
                };
                let stream = if queue == self { "this" } else { "another" };
                for (place, (_, launch)) in state.journal.newest_first().iter().take(4).enumerate()
                {
                    if place == 0 {
                        *detail +=
                            &format!("\n  the last kernels on {stream} stream, newest first:");
                    }
                    *detail += &format!("\n    {launch}");
                }
            }
            if !detail.is_empty() && !*super::kernel::BLOCKING {
                *detail += "\n  hint: ROCARRAY_BLOCKING=1 waits after each launch, so the one at fault fails";
            }
        }
        error
    }
}

impl State {
    pub fn note_behind(&mut self, other: &Queue, ticket: u64) {
        self.behind.advance(other.index, ticket);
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
