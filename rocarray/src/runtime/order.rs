//! Puts each piece of work behind the earlier uses of its buffers on other queues, and passes the
//! buffers' marks on to what it writes.
//!
//! Work on a [`Region`] follows only the uses that meet it, but marks are those of whole buffers. So
//! work can inherit the outcome of a launch that it does not follow, and that is still running when
//! the host reads the result. No read waits for that launch, which cannot have changed the values.

use std::sync::atomic::Ordering::{Relaxed, Release};

use super::buffer::History;
use super::fault::Marks;
use super::operation::{self, Operation};
use super::parts::{self, Part, Place};
use super::queue::{Author, Entry, Queue, State};
use super::region::Region;
use super::uses::{PartUse, User};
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
        self.submit_on_parts(reads, writes, &[], enqueue)
    }

    /// As [`submit`](Self::submit), for work that is confined to `parts`.
    #[inline]
    pub fn submit_on_parts(
        &'static self,
        reads: &[&Buffer],
        writes: &[&Buffer],
        parts: &[Part],
        enqueue: impl FnOnce(&mut State, Entry) -> Result<()>,
    ) -> Result<Entry> {
        self.submit_marking(Marking::Inherited, reads, writes, parts, enqueue)
    }

    /// As [`submit`](Self::submit), for any work.
    #[inline(always)]
    pub fn submit_marking(
        &'static self,
        marking: Marking,
        reads: &[&Buffer],
        writes: &[&Buffer],
        parts: &[Part],
        enqueue: impl FnOnce(&mut State, Entry) -> Result<()>,
    ) -> Result<Entry> {
        let whole = Operation::on(reads, writes);
        let mut state = self.state.lock();
        let ticket = self.submitted.load(Relaxed) + 1;
        let author = Author { thread: thread::note(self, ticket), lease: self.lease.load(Relaxed) };
        let entry = Entry { ticket, author };
        whole.add_marks_of_host_reads(&mut state.incoming);
        let tracked = self.track(&mut state, entry, marking, reads, writes, parts);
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
        parts: &[Part],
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
            if !parts.is_empty() || !history.uses.are_own(self, entry, write) {
                let place =
                    if write { Place::Write(place - reads.len()) } else { Place::Read(place) };
                self.track_place(state, entry, buffer, history, parts, place)?;
            } else if write {
                history.uses.writes.clear();
                history.uses.reads.clear();
                history.uses.writes.push(self.user(entry));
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

    #[inline(always)]
    fn user(&'static self, Entry { ticket, author }: Entry) -> User {
        User { queue: self, ticket, author }
    }

    /// Orders and records the use of the buffer at one place of the work's lists.
    #[inline(never)]
    fn track_place(
        &'static self,
        state: &mut State,
        entry: Entry,
        buffer: &Buffer,
        history: &mut History,
        parts: &[Part],
        place: Place,
    ) -> Result<()> {
        let (user, is_write) = (self.user(entry), matches!(place, Place::Write(_)));
        for region in parts::regions_at(parts, place) {
            // The first piece of an overwrite stands for all of them.
            let region = region.filter(|_| !history.is_being_replaced);
            if region.is_some() && history.uses.take_turn(self) {
                self.checkpoint_before(entry)?;
            }
            self.order_after(state, entry, buffer, history, is_write, region)?;
            match region {
                Some(&region) => history.uses.add_part(PartUse { user, is_write, region }),
                None if is_write => history.uses.writes.push(user),
                None => history.uses.add_read(self, entry.ticket),
            }
            history.is_being_replaced &= !is_write;
        }
        Ok(())
    }

    /// Lets other queues follow the earlier work of this one without waiting for `entry` too. The
    /// event adds to the cost of a launch, so only work on a buffer that is split between queues has one.
    fn checkpoint_before(&self, entry: Entry) -> Result<()> {
        let last = entry.ticket - 1;
        match &self.stream {
            Some(stream) if !self.has_completed(last) && self.checkpoint_after(last).is_none() => {
                self.checkpoint(stream, last)
            }
            _ => Ok(()),
        }
    }

    /// Orders work on `region`, or on the whole buffer, after the uses by other queues or threads. For
    /// a write, this removes the uses that it covers and now follows, since later work need only
    /// follow the write.
    #[inline(always)]
    fn order_after(
        &'static self,
        state: &mut State,
        entry: Entry,
        buffer: &Buffer,
        History { uses, marks, is_being_replaced, .. }: &mut History,
        write: bool,
        region: Option<&Region>,
    ) -> Result<()> {
        let (mut is_exposed, mut followed) = (false, Ok(()));
        // Says whether the work now follows a use. `writer` is the author of a write.
        let mut follows = |other: &'static Self, ticket: u64, writer: Option<Author>| {
            if let Some(Author { thread, lease }) = writer.filter(|_| !*is_being_replaced) {
                // If this thread wrote the buffer on a stream that is still alive, a wait finds the
                // writer's faults in that stream's ledger. Any other writer's faults can be found
                // only through the buffer's marks.
                let is_own = thread == entry.author.thread && lease == other.lease.load(Relaxed);
                is_exposed |= !is_own;
                let awaited = is_own && !marks.is_empty();
                let noted = &mut state.fed_by[usize::from(awaited)];
                if other != self && !noted.covers(other, ticket) {
                    noted.note(other, ticket);
                    self.add_source(other, lease, ticket, awaited);
                }
            }
            if other == self {
                return true;
            }
            // Another thread may be submitting work on a disjoint view that is tracked as more than
            // it is. An event could not cover that work yet.
            if other.submitted() < ticket || followed.is_err() {
                return false;
            }
            followed = self.follow(state, other, ticket);
            followed.is_ok()
        };
        let covers_all = write && region.is_none();
        uses.writes
            .retain(|last| !(follows(last.queue, last.ticket, Some(last.author)) && covers_all));
        if write {
            uses.reads.retain(|&mut (reader, ticket)| {
                !(follows(reader, ticket, None) && (covers_all || reader.has_completed(ticket)))
            });
        }
        uses.parts.retain(|part| {
            let User { queue, ticket, author } = part.user;
            let is_covered = region.is_none_or(|region| *region == part.region);
            if !part.is_write && (queue.has_completed(ticket) || (queue == self && is_covered)) {
                return false;
            }
            let clashes = (write || part.is_write) && (queue == self || part.precedes(region));
            !(clashes
                && follows(queue, ticket, part.is_write.then_some(author))
                && write
                && is_covered)
        });
        if is_exposed && !marks.is_empty() {
            marks.settle();
            if !marks.is_empty() {
                self.eventful_ledger().note_exposure(entry, buffer.shared.id, marks);
            }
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
