//! The buffers that a tail uses, and what each buffer knows of its tails.

use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicU32, AtomicU64};

use crate::driver::MemoryKind;
use crate::runtime::Buffer;
use crate::runtime::buffer::Kept;

/// What a tail adds to [`Holds::counts`] for a buffer, and what more if it writes the buffer.
const USER: u64 = 1;
const WRITER: u64 = 1 << 32;

#[derive(Default)]
pub(in crate::runtime) struct Holds {
    counts: AtomicU64,
    /// The buffer's slot in the tail that last looked for it.
    slot: AtomicU32,
}

impl Holds {
    #[inline]
    pub fn any(&self) -> bool {
        self.counts.load(Acquire) != 0
    }

    #[inline]
    pub fn has_writers(&self) -> bool {
        self.counts.load(Acquire) >= WRITER
    }
}

/// How work uses a buffer.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Use {
    None,
    Read,
    Written,
}

impl Use {
    fn count(self) -> u64 {
        [0, USER, USER + WRITER][self as usize]
    }
}

struct Slot {
    buffer: Kept,
    used: Use,
    /// Whether a graph may replay the work, and finds the buffer's values from the last replay.
    persists: bool,
}

impl Slot {
    #[inline]
    fn set(&mut self, used: Use) {
        if used != self.used {
            let change = used.count().wrapping_sub(self.used.count());
            self.buffer.shared.holds.counts.fetch_add(change, AcqRel);
            self.used = used;
        }
    }
}

/// A tail's buffers, by number. It keeps them alive.
#[derive(Default)]
pub(crate) struct Slots(Vec<Slot>);

impl Slots {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn buffer(&self, slot: u32) -> &Buffer {
        &self.0[slot as usize].buffer
    }

    /// Whether nothing but the tail can ever read the buffer again.
    pub fn is_abandoned(&self, slot: u32) -> bool {
        let Slot { buffer, persists, .. } = &self.0[slot as usize];
        !persists && buffer.is_pooled() && Arc::strong_count(&buffer.shared) == 1
    }

    /// Lets go of the buffers that have no more use, given a use for each. Returns the new number of
    /// each that stays.
    pub fn keep(&mut self, uses: &[Use]) -> Vec<u32> {
        self.0.iter_mut().zip(uses).for_each(|(slot, &used)| slot.set(used));
        self.0.retain(|slot| slot.used != Use::None);
        let count = |next: &mut u32, &used| {
            Some(std::mem::replace(next, *next + u32::from(used != Use::None)))
        };
        uses.iter().scan(0, count).collect()
    }

    /// Lets go of an abandoned buffer, and so frees its memory. The slot must not be used again.
    pub fn release(&mut self, slot: u32) {
        let slot = &mut self.0[slot as usize];
        slot.set(Use::None);
        slot.buffer = Buffer::empty(slot.buffer.device(), MemoryKind::Device).share();
    }

    pub fn clear(&mut self) {
        self.0.drain(..).for_each(|mut slot| slot.set(Use::None));
    }

    #[inline]
    fn find(&self, buffer: &Buffer) -> Option<usize> {
        let holds = &buffer.shared.holds;
        let is_own = |slot: &Slot| Arc::ptr_eq(&slot.buffer.shared, &buffer.shared);
        let hint = holds.slot.load(Relaxed) as usize;
        if self.0.get(hint).is_some_and(is_own) {
            return Some(hint);
        }
        let found = holds.any().then(|| self.0.iter().position(is_own)).flatten()?;
        holds.slot.store(found as u32, Relaxed);
        Some(found)
    }

    #[inline]
    fn use_of(&self, buffer: &Buffer) -> Use {
        self.find(buffer).map_or(Use::None, |slot| self.0[slot].used)
    }

    #[inline]
    pub(super) fn add(&mut self, buffer: &Buffer, writes: bool, is_recorded: bool) -> u32 {
        let number = self.find(buffer).unwrap_or_else(|| {
            let persists = is_recorded && buffer.has_memory();
            buffer.shared.holds.slot.store(self.0.len() as u32, Relaxed);
            self.0.push(Slot { buffer: buffer.share(), used: Use::None, persists });
            self.0.len() - 1
        });
        let slot = &mut self.0[number];
        slot.set(slot.used.max(if writes { Use::Written } else { Use::Read }));
        number as u32
    }

    /// Whether work on these buffers must follow the tail.
    pub(super) fn clash_with(&self, reads: &[&Buffer], writes: &[&Buffer]) -> bool {
        reads.iter().any(|buffer| self.use_of(buffer) == Use::Written)
            || writes.iter().any(|buffer| self.use_of(buffer) != Use::None)
    }

    /// Whether work that writes the first `targets` buffers and reads the rest must follow another tail.
    #[inline]
    pub(super) fn meet_other_tails(&self, buffers: &[&Buffer], targets: usize) -> bool {
        buffers.iter().enumerate().any(|(number, buffer)| {
            let others = buffer.shared.holds.counts.load(Acquire) - self.use_of(buffer).count();
            others >= if number < targets { USER } else { WRITER }
        })
    }
}
