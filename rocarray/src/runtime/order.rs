//! Puts each piece of work behind the earlier uses of its buffers on other queues.

use std::cmp::Reverse;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::buffer::{Use, Uses};
use super::fault::ledger;
use super::queue::{Author, Entry, Queue, State};
use super::{Buffer, thread};
use crate::{Result, driver};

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

impl State {
    pub fn note_behind(&mut self, other: &Queue, ticket: u64) {
        self.behind.advance(other.index, ticket);
    }
}

impl Queue {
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
}
