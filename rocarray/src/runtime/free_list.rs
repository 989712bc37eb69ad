//! The free blocks of a pool, and the search for one that suits a request.
//!
//! A free block remembers the work that may still touch it, and its next owner inherits that, so any
//! queue can take any block safely. To keep unrelated streams from waiting for each other, each block
//! has a *home*: the queue that last had it, or [`COMMON`] once its work is known to have ended.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use super::uses::Uses;

/// Requests up to this size share segments. Each larger one has a segment to itself.
pub(super) const SMALL: usize = 1 << 20;
/// The home of the blocks that no work uses.
pub(super) const COMMON: usize = usize::MAX;
/// How many busy queues one search asks about, so that its time does not grow with their number.
const BUSY_PROBES: usize = 8;

/// A part of a segment.
#[derive(Clone, Copy)]
pub(super) struct Block {
    pub address: u64,
    pub size: usize,
    /// The address of the segment.
    pub segment: u64,
    pub segment_size: usize,
    /// Whether the segment is one that small requests share.
    pub small: bool,
    /// The index of a queue, or [`COMMON`].
    pub home: usize,
}

/// Whether a block is small, its home, its size and its address.
type Key = (bool, usize, usize, u64);

impl Block {
    fn key(&self) -> Key {
        (self.small, self.home, self.size, self.address)
    }

    /// Whether an ordinary request may take this block. A part of a large segment is not offered:
    /// an array there could outlive its neighbours, and keep the whole segment from being reused.
    fn is_offered(&self) -> bool {
        self.small || self.size == self.segment_size
    }

    /// Whether this and `next` can be one free block.
    fn joins(&self, next: &Self) -> bool {
        self.segment == next.segment
            && self.address + self.size as u64 == next.address
            && (self.home == next.home || !self.small)
    }
}

/// The blocks at `home` that suit a request of `size`. A large one must fill half of its segment.
fn suiting(home: usize, size: usize) -> RangeInclusive<Key> {
    let small = size <= SMALL;
    let most = if small { usize::MAX } else { size.saturating_mul(2) };
    (small, home, size, 0)..=(small, home, most, u64::MAX)
}

pub(super) struct Free {
    pub block: Block,
    pub uses: Uses,
    /// When it was freed, on a clock that counts frees.
    freed: u64,
}

#[derive(Default)]
pub(super) struct FreeList {
    by_address: BTreeMap<u64, Free>,
    offered: BTreeSet<Key>,
    clock: u64,
    /// The home at which the next search of other queues' blocks starts. It rotates, so that every
    /// queue is searched in time.
    turn: usize,
}

impl FreeList {
    /// Lists a block, with the work that may still touch it.
    pub fn add(&mut self, block: Block, uses: Uses) {
        self.clock += 1;
        self.merge(Free { block, uses, freed: self.clock });
    }

    /// Takes the first `size` bytes of the block at `address` for the queue `home`.
    pub fn take(&mut self, address: u64, size: usize, home: usize) -> (Block, Uses) {
        let Free { block, uses, freed } = self.remove(address);
        if block.size > size {
            let rest = Block { address: address + size as u64, size: block.size - size, ..block };
            self.insert(Free { block: rest, uses: uses.clone(), freed });
        }
        (Block { size, home, ..block }, uses)
    }

    /// Takes all the blocks of a segment.
    pub fn take_segment(&mut self, segment: u64) -> Vec<Free> {
        let blocks = self.by_address.range(segment..);
        let own = blocks.take_while(|(_, free)| free.block.segment == segment);
        let addresses: Vec<_> = own.map(|(&address, _)| address).collect();
        addresses.into_iter().map(|address| self.remove(address)).collect()
    }

    /// The smallest block that suits `size`, among those that the queue `home` need not wait for.
    pub fn best_fit(&self, home: usize, size: usize) -> Option<u64> {
        let fits = [home, COMMON].map(|home| self.offered.range(suiting(home, size)).next());
        fits.into_iter().flatten().min_by_key(|&&(_, _, size, _)| size).map(|key| key.3)
    }

    /// Moves blocks of the class of `size` to [`COMMON`], where the driver says that their work has
    /// ended.
    pub fn collect_idle(&mut self, size: usize) {
        let (small, mut busy, mut first) = (size <= SMALL, 0, None);
        while busy < BUSY_PROBES
            && let Some(home) = self.next_home(small).filter(|&home| first != Some(home))
        {
            let keys = (small, home, 0, 0)..=(small, home, usize::MAX, u64::MAX);
            // The best fit goes first, since a busy block ends the search of its home.
            while let Some(&(.., address)) = (self.offered.range(suiting(home, size)).next())
                .or_else(|| self.offered.range(keys.clone()).next())
            {
                if !self.by_address[&address].uses.have_ended() {
                    (busy, first) = (busy + 1, first.or(Some(home)));
                    break;
                }
                let Free { block, freed, .. } = self.remove(address);
                let block = Block { home: COMMON, ..block };
                self.merge(Free { block, uses: Uses::default(), freed });
            }
        }
    }

    /// A block that suits `size`, whatever queue is still using it.
    pub fn busy_fit(&mut self, size: usize) -> Option<u64> {
        let first = self.next_home(size <= SMALL)?;
        let mut home = first;
        loop {
            if let Some(&(.., address)) = self.offered.range(suiting(home, size)).next() {
                return Some(address);
            }
            home = self.next_home(size <= SMALL).filter(|&home| home != first)?;
        }
    }

    /// The smallest run of free bytes that holds `size`, in any segment.
    pub fn any_fit(&mut self, home: usize, size: usize) -> Option<u64> {
        let smallest = |list: &Self| {
            let blocks = list.by_address.values().map(|free| &free.block);
            let fits = blocks.filter(|block| block.size >= size);
            fits.min_by_key(|block| (!block.small, block.size)).map(|block| block.address)
        };
        smallest(self).or_else(|| {
            self.offered.clear();
            for free in std::mem::take(&mut self.by_address).into_values() {
                self.merge(Free { block: Block { home, ..free.block }, ..free });
            }
            smallest(self)
        })
    }

    /// The free large segments that a new one of `size` replaces, as address and size: those that
    /// are smaller, but by no more than half.
    pub fn outgrown(&self, home: usize, size: usize) -> Vec<(u64, usize)> {
        let at = |home| self.offered.range((false, home, size / 2, 0)..(false, home, size, 0));
        at(home).chain(at(COMMON)).map(|&(_, _, size, address)| (address, size)).collect()
    }

    /// The segments that are wholly free, as address and size, the least recently used first.
    pub fn free_segments(&self) -> Vec<(u64, usize)> {
        let mut found = Vec::new();
        let (mut bytes, mut newest) = (0, 0);
        let mut segment = None;
        for Free { block, freed, .. } in self.by_address.values() {
            if segment.replace(block.segment) != Some(block.segment) {
                (bytes, newest) = (0, 0);
            }
            (bytes, newest) = (bytes + block.size, newest.max(*freed));
            if bytes == block.segment_size {
                found.push((newest, (block.segment, bytes)));
            }
        }
        found.sort_by_key(|&(newest, _)| newest);
        found.into_iter().map(|(_, segment)| segment).collect()
    }

    /// The next queue, in rotation, that is the home of a free block of this size class.
    fn next_home(&mut self, small: bool) -> Option<usize> {
        let from = |start| self.offered.range((small, start, 0, 0)..(small, COMMON, 0, 0)).next();
        let &(_, home, ..) = from(self.turn).or_else(|| from(0))?;
        self.turn = home + 1;
        Some(home)
    }

    /// Adds a block to the list, merged with its free neighbours.
    fn merge(&mut self, mut free: Free) {
        let block = free.block;
        let before = self.by_address.range(..block.address).next_back();
        let before = before.filter(|(_, before)| before.block.joins(&block));
        let after = self.by_address.get_key_value(&(block.address + block.size as u64));
        let after = after.filter(|(_, after)| block.joins(&after.block));
        for address in [before, after].map(|found| found.map(|(&at, _)| at)).into_iter().flatten() {
            let other = self.remove(address);
            free.block.address = free.block.address.min(address);
            free.block.size += other.block.size;
            free.uses.absorb(&other.uses);
            free.freed = free.freed.max(other.freed);
        }
        self.insert(free);
    }

    fn insert(&mut self, free: Free) {
        if free.block.is_offered() {
            self.offered.insert(free.block.key());
        }
        self.by_address.insert(free.block.address, free);
    }

    fn remove(&mut self, address: u64) -> Free {
        let free = self.by_address.remove(&address).expect("the block is free");
        self.offered.remove(&free.block.key());
        free
    }
}
