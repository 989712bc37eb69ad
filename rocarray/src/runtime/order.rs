//! Puts each piece of work behind the earlier uses of its buffers on other queues, and passes the
//! buffers' marks on to what it writes.

use std::sync::atomic::Ordering::{Relaxed, Release};

use super::buffer::History;
use super::fault::Marks;
use super::operation::{self, Operation};
use super::queue::{Author, Entry, Queue, State};
use super::uses::Write;
use super::{Buffer, thread};
use crate::{Result, driver};

/// A cache of the highest ticket that was noted for each of the last few queues.
#[derive(Default)]
pub(super) struct RecentTickets {
    /// Each queue's index, and its ticket.
    entries: [(usize, u64); 8],
    oldest: usize,
}

impl RecentTickets {
    fn covers(&self, queue: &Queue, ticket: u64) -> bool {
        self.entries.iter().any(|&(index, known)| index == queue.index && known >= ticket)
    }

    pub fn note(&mut self, queue: &Queue, ticket: u64) {
        match self.entries.iter_mut().find(|(index, _)| *index == queue.index) {
            Some((_, known)) => *known = ticket.max(*known),
            None => {
                self.entries[self.oldest] = (queue.index, ticket);
                self.oldest = (self.oldest + 1) % self.entries.len();
            }
        }
    }
}

/// How a piece of work marks the buffers that it writes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Marking {
    /// Each gets the marks of all the work's other buffers.
    Inherited,
    /// The same, and the outcome of the work itself, which is a launch that can fail.
    WithOutcome,
    /// The caller marks them. [`State::incoming`] holds the marks of all the work's buffers.
    ByCaller,
}

impl Queue {
    /// Orders one piece of work that cannot fail after the earlier uses of its buffers, and has
    /// `enqueue` queue it.
    #[inline]
    pub fn submit(
        &'static self,
        reads: &[&Buffer],
        writes: &[&Buffer],
        enqueue: impl FnOnce(&mut State, Entry) -> Result<()>,
    ) -> Result<Entry> {
        self.submit_marking(Marking::Inherited, reads, writes, enqueue)
    }

    /// As [`submit`](Self::submit), for any work.
    #[inline(always)]
    pub fn submit_marking(
        &'static self,
        marking: Marking,
        reads: &[&Buffer],
        writes: &[&Buffer],
        enqueue: impl FnOnce(&mut State, Entry) -> Result<()>,
    ) -> Result<Entry> {
        let whole = Operation::on(reads, writes);
        let mut state = self.state.lock();
        let ticket = self.submitted.load(Relaxed) + 1;
        let author = Author { thread: thread::note(self, ticket), lease: self.lease.load(Relaxed) };
        let entry = Entry { ticket, author };
        whole.add_marks_of_host_reads(&mut state.incoming);
        let tracked = self.track(&mut state, entry, marking, reads, writes);
        let result = tracked.and_then(|()| enqueue(&mut state, entry));
        state.incoming.clear();
        // Buffers may already refer to the ticket, so it counts as submitted even if the driver
        // refused the work.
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

    #[inline(always)]
    fn track(
        &'static self,
        state: &mut State,
        entry: Entry,
        marking: Marking,
        reads: &[&Buffer],
        writes: &[&Buffer],
    ) -> Result<()> {
        if marking == Marking::WithOutcome {
            state.journal.outcomes.advance(self);
        }
        // Most work writes one buffer. It is handled last, when all incoming marks are known, so it
        // can be marked without being locked twice.
        let marks_at_once = writes.len() == 1 && marking != Marking::ByCaller;
        for place in 0..reads.len() + writes.len() {
            let write = place >= reads.len();
            let buffer = if write { writes[place - reads.len()] } else { reads[place] };
            let history = &mut *buffer.shared.history.lock();
            if history.lost.is_some() {
                buffer.use_lost(history, write)?;
            }
            if !history.uses.are_own(self, entry, write) {
                self.order_after(state, entry, buffer, history, write)?;
            } else if write {
                history.uses.writes.clear();
                history.uses.reads.clear();
            }
            if write {
                let Entry { ticket, author } = entry;
                history.uses.writes.push(Write { queue: self, ticket, author });
                history.is_being_replaced = false;
            } else {
                history.uses.add_read(self, entry.ticket);
            }
            if write && marks_at_once {
                state.mark(&mut history.marks, marking, entry);
            } else if !history.marks.is_empty() && operation::passes_marks() {
                history.marks.settle();
                state.incoming.merge(&history.marks);
            }
        }
        let has_marks = marking == Marking::WithOutcome || !state.incoming.is_empty();
        if has_marks && !marks_at_once && marking != Marking::ByCaller {
            for buffer in writes {
                state.mark(&mut buffer.shared.history.lock().marks, marking, entry);
            }
        }
        Ok(())
    }

    /// Orders work after the uses of a buffer by other queues or threads. For a write, this removes
    /// the uses that it now follows, since later work need only follow the write.
    #[inline(never)]
    fn order_after(
        &'static self,
        state: &mut State,
        entry: Entry,
        buffer: &Buffer,
        History { uses, marks, is_being_replaced, .. }: &mut History,
        write: bool,
    ) -> Result<()> {
        // If this thread wrote the buffer on a stream that is still alive, a wait finds the
        // writer's faults in that stream's ledger. Any other writer's faults can be found only
        // through the buffer's marks.
        let is_own = |last: &Write| {
            last.author.thread == entry.author.thread
                && last.author.lease == last.queue.lease.load(Relaxed)
        };
        if !marks.is_empty() && !*is_being_replaced && !uses.writes.iter().all(is_own) {
            marks.settle();
            if !marks.is_empty() {
                self.eventful_ledger().note_exposure(entry, buffer.shared.id, marks);
            }
        }
        for last in uses.writes.iter().filter(|last| last.queue != self && !*is_being_replaced) {
            let awaited = is_own(last) && !marks.is_empty();
            let noted = &mut state.fed_by[usize::from(awaited)];
            if !noted.covers(last.queue, last.ticket) {
                noted.note(last.queue, last.ticket);
                self.add_source(last.queue, last.author.lease, last.ticket, awaited);
            }
        }
        let mut followed = Ok(());
        // Another thread may be submitting work on a disjoint view. An event could not cover it yet.
        let mut stays = |other: &Self, ticket: u64| {
            if other == self {
                return !write;
            }
            if other.submitted() < ticket || followed.is_err() {
                return true;
            }
            followed = self.follow(state, other, ticket);
            followed.is_err() || !write
        };
        uses.writes.retain(|last| stays(last.queue, last.ticket));
        if write {
            uses.reads.retain(|(reader, ticket)| stays(reader, *ticket));
        }
        followed
    }

    /// Holds this queue's later work back until `other` has passed `ticket`.
    ///
    /// An event after each launch would add much to its cost. So unless there is a checkpoint, one
    /// is recorded only now, and this queue also waits for whatever `other` has been given since.
    fn follow(&self, state: &mut State, other: &Self, ticket: u64) -> Result<()> {
        if other.has_completed(ticket) || state.behind.covers(other, ticket) {
            return Ok(());
        }
        match (&self.stream, &other.stream) {
            (Some(own), Some(theirs)) if own.same_vendor(theirs) => {
                if let Some((reached, event)) = other.checkpoint_after(ticket) {
                    return own.wait_for(&event).map(|()| state.behind.note(other, reached));
                }
                let mut handover = other.handover.lock();
                // An event that is recorded now would also cover what was submitted since an
                // earlier one, so a queue that needs no more than that reuses it.
                if handover.as_ref().is_none_or(|(_, reached)| *reached < ticket) {
                    let event = match handover.take() {
                        Some((event, _)) => event,
                        None => driver::Event::new(theirs.gpu, false)?,
                    };
                    let reached = other.submitted();
                    theirs.record(&event)?;
                    *handover = Some((event, reached));
                }
                let (event, reached) = handover.as_ref().expect("an event was recorded");
                own.wait_for(event).map(|()| state.behind.note(other, *reached))
            }
            _ => other.finish_through(ticket),
        }
    }
}

impl State {
    /// Marks a buffer that the work `entry` writes.
    #[inline(always)]
    fn mark(&self, marks: &mut Marks, marking: Marking, entry: Entry) {
        if !self.incoming.is_empty() {
            marks.settle();
            marks.merge(&self.incoming);
        }
        if marking == Marking::WithOutcome {
            marks.add_outcome(self.journal.outcomes.current(), entry.ticket);
        }
    }
}
