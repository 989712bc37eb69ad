//! The work that may still touch a piece of memory, and that later work must follow.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::queue::{Author, Entry, Queue};
use super::region::Region;

/// With this many uses of regions, the older half are merged.
const MOST_PARTS: usize = 64;

/// A piece of work that uses the memory.
#[derive(Clone, Copy)]
pub(super) struct User {
    pub queue: &'static Queue,
    pub ticket: u64,
    pub author: Author,
}

/// A use of less than the whole memory.
#[derive(Clone, Copy)]
pub(super) struct PartUse {
    pub user: User,
    pub is_write: bool,
    pub region: Region,
}

impl PartUse {
    /// Whether a use of `region` counts as coming after this one. `None` is the whole memory. Work
    /// that has ended costs no wait, and its faults are those of the whole array.
    #[inline]
    pub fn precedes(&self, region: Option<&Region>) -> bool {
        self.user.queue.has_completed(self.user.ticket)
            || region.is_none_or(|region| region.meets(&self.region))
    }

    /// Makes this stand for a later use of the same kind on the same queue too.
    fn merge(&mut self, later: &Self) {
        let mut user = later.user;
        if user.author != self.user.author {
            // No thread may take both writes for its own, so their faults are found through marks.
            user.author.thread = u64::MAX;
        }
        (self.user, self.region) = (user, self.region.hull(&later.region));
    }
}

/// A write replaces the uses that it covers and is ordered after, so the lists stay short however
/// many streams take turns on the memory.
#[derive(Clone, Default)]
pub(super) struct Uses {
    /// What any later use must follow. There are several only after threads have written at the
    /// same moment.
    pub writes: SmallVec<[User; 1]>,
    /// What only a later write must follow: reads, and all work of the memory's earlier owners.
    pub reads: SmallVec<[(&'static Queue, u64); 2]>,
    /// What only a use of the same bytes must follow, roughly oldest first.
    pub parts: Vec<PartUse>,
    /// For how many more uses of regions the memory counts as split between queues.
    split_for: u8,
}

impl Uses {
    /// Whether the earlier uses need no ordering against `entry` on `queue`, because its author
    /// made every write there, and, if `write`, every read is on `queue` too. None may be of a region.
    #[inline(always)]
    pub fn are_own(&self, queue: &Queue, entry: Entry, write: bool) -> bool {
        self.parts.is_empty()
            && self.writes.iter().all(|last| last.queue == queue && last.author == entry.author)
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

    /// Notes that `queue` is about to use a region. Says whether queues have lately taken turns at that.
    pub fn take_turn(&mut self, queue: &Queue) -> bool {
        let changes = self.parts.last().is_some_and(|last| last.user.queue != queue);
        self.split_for = if changes { MOST_PARTS as u8 } else { self.split_for.saturating_sub(1) };
        self.split_for > 0
    }

    pub fn add_part(&mut self, part: PartUse) {
        if self.parts.len() >= MOST_PARTS && self.parts.len() == self.parts.capacity() {
            self.compact_parts();
        }
        self.parts.push(part);
    }

    /// Merges each queue's reads, and its writes, in the older half of the list. Work that has ended
    /// is kept apart, since its regions would make later work wait for the rest.
    #[cold]
    fn compact_parts(&mut self) {
        let kind = |part: &PartUse| (part.user.queue.index, part.is_write);
        let half = self.parts.len() / 2;
        self.parts[..half].sort_unstable_by_key(|part| (kind(part), part.user.ticket));
        let mut position = 0;
        self.parts.dedup_by(|later, earlier| {
            position += 1;
            let has_ended = |part: &PartUse| part.user.queue.has_completed(part.user.ticket);
            let merges = position < half
                && kind(later) == kind(earlier)
                && has_ended(earlier) == has_ended(later);
            if merges {
                earlier.merge(later);
            }
            merges
        });
        self.parts.reserve(self.parts.len() / 4);
    }

    /// The writes, or else the reads, that the host must wait for before it uses `region`.
    pub fn before_host(
        &self,
        region: Option<&Region>,
        writes: bool,
    ) -> SmallVec<[(&'static Queue, u64); 2]> {
        let parts =
            self.parts.iter().filter(|part| part.is_write == writes && part.precedes(region));
        let users = parts.map(|part| &part.user).chain(self.writes.iter().filter(|_| writes));
        let reads = self.reads.iter().copied().filter(|_| !writes);
        users.map(|user| (user.queue, user.ticket)).chain(reads).collect()
    }

    /// Every use, as its queue and its ticket.
    pub fn all(&self) -> impl Iterator<Item = (&'static Queue, u64)> {
        let users = self.writes.iter().chain(self.parts.iter().map(|part| &part.user));
        users.map(|user| (user.queue, user.ticket)).chain(self.reads.iter().copied())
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
        self.split_for = 0;
        while let Some(User { queue, ticket, .. }) =
            self.writes.pop().or_else(|| self.parts.pop().map(|part| part.user))
        {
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
