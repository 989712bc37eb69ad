//! The work that may still touch a piece of memory, and that later work must follow.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::queue::{Author, Entry, Queue};

/// A queue's last write to the memory.
#[derive(Clone, Copy)]
pub(super) struct Write {
    pub queue: &'static Queue,
    pub ticket: u64,
    pub author: Author,
}

/// A write replaces the uses that it is ordered after, so both lists stay short however many
/// streams take turns on the memory.
#[derive(Clone, Default)]
pub(super) struct Uses {
    /// What any later use must follow. There are several only after threads have written disjoint
    /// views at the same moment.
    pub writes: SmallVec<[Write; 1]>,
    /// What only a later write must follow: reads, and all work of the memory's earlier owners.
    pub reads: SmallVec<[(&'static Queue, u64); 2]>,
}

impl Uses {
    /// Whether the earlier uses need no ordering against `entry` on `queue`, because its author
    /// made every write there, and, if `write`, every read is on `queue` too.
    #[inline(always)]
    pub fn are_own(&self, queue: &Queue, entry: Entry, write: bool) -> bool {
        self.writes.iter().all(|last| last.queue == queue && last.author == entry.author)
            && (!write || self.reads.iter().all(|(reader, _)| *reader == queue))
    }

    #[inline(always)]
    pub fn add_read(&mut self, queue: &'static Queue, ticket: u64) {
        match self.reads.last_mut() {
            Some((reader, last)) if *reader == queue => *last = ticket.max(*last),
            _ => self.add_reader(queue, ticket),
        }
    }

    fn add_reader(&mut self, queue: &'static Queue, ticket: u64) {
        /// How many of the last readers are searched. Older entries are merged when the list is full.
        const SEARCHED: usize = 8;
        let mut recent = self.reads.iter_mut().rev().take(SEARCHED);
        if let Some((_, last)) = recent.find(|(reader, _)| *reader == queue) {
            *last = ticket.max(*last);
            return;
        }
        if self.reads.len() == self.reads.capacity() {
            self.compact_reads();
        }
        self.reads.push((queue, ticket));
    }

    #[cold]
    fn compact_reads(&mut self) {
        self.reads.retain(|(queue, ticket)| !queue.has_completed(*ticket));
        self.reads.sort_by_key(|&(queue, ticket)| (queue.index, Reverse(ticket)));
        self.reads.dedup_by_key(|(queue, _)| queue.index);
        self.reads.reserve(self.reads.len());
    }

    /// Every use, as its queue and its ticket.
    pub fn all(&self) -> impl Iterator<Item = (&'static Queue, u64)> {
        self.writes
            .iter()
            .map(|write| (write.queue, write.ticket))
            .chain(self.reads.iter().copied())
    }

    /// Takes over the work of `other` that may still run, as work that the next write waits for.
    #[inline]
    pub fn absorb(&mut self, other: &Self) {
        for (queue, ticket) in other.all().filter(|(queue, ticket)| !queue.has_completed(*ticket)) {
            self.add_read(queue, ticket);
        }
    }

    /// Keeps only the work that may still run, as work that the next write waits for.
    #[inline]
    pub fn retire(&mut self) {
        while let Some(Write { queue, ticket, .. }) = self.writes.pop() {
            if !queue.has_completed(ticket) {
                self.add_read(queue, ticket);
            }
        }
    }

    /// Whether all of the work is known to have ended. This asks the driver, and does not wait.
    pub fn have_ended(&self) -> bool {
        self.all()
            .all(|(queue, ticket)| queue.has_completed(ticket) || queue.poll().unwrap_or(false))
    }

    /// Drops `memory` once all of the work has ended. If the driver cannot say that it has, the
    /// memory is leaked.
    pub fn outlast<T>(&self, memory: T) {
        if self.all().any(|(queue, ticket)| queue.finish_through(ticket).is_err()) {
            std::mem::forget(memory);
        }
    }
}
