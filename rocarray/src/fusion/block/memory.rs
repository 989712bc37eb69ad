//! The memory behind a program's slots, while its work is queued.

use crate::runtime::Buffer;
use crate::runtime::held::Slots;
use crate::{Device, Error, Result};

enum Place {
    /// The slot's own buffer.
    Own,
    /// The same, but nothing after these jobs reads it, so it is freed after its last use.
    Abandoned,
    /// Nothing after these jobs reads the slot, so it has memory only from its first store to its last
    /// use.
    Temporary(Option<Buffer>),
    Lost(Box<Error>),
}

pub(super) struct Memory<'s> {
    pub device: &'s Device,
    slots: &'s mut Slots,
    places: Vec<Place>,
}

impl<'s> Memory<'s> {
    /// `outlives` says of each slot whether anything after the jobs uses it.
    pub fn new(device: &'s Device, slots: &'s mut Slots, outlives: &[bool]) -> Self {
        let place = |(slot, &lives): (u32, &bool)| match (lives, slots.buffer(slot).has_memory()) {
            (false, false) => Place::Temporary(None),
            (false, true) if slots.is_abandoned(slot) => Place::Abandoned,
            _ => Place::Own,
        };
        Self { device, places: (0..).zip(outlives).map(place).collect(), slots }
    }

    pub fn slots(&self) -> &Slots {
        self.slots
    }

    /// Makes sure that a slot has memory.
    #[inline]
    pub fn provide(&mut self, slot: u32) -> Result<()> {
        let own = self.slots.buffer(slot);
        match &mut self.places[slot as usize] {
            Place::Own | Place::Abandoned => own.provide(),
            Place::Temporary(Some(_)) => Ok(()),
            Place::Temporary(none) => {
                Buffer::new(self.device, own.len()).map(|new| *none = Some(new))
            }
            Place::Lost(error) => Err(Error::clone(error)),
        }
    }

    /// Fails if work that was to write the slot has failed.
    #[inline]
    pub fn check(&self, slot: u32) -> Result<()> {
        match &self.places[slot as usize] {
            Place::Lost(error) => Err(Error::clone(error)),
            _ => self.slots.buffer(slot).check_not_lost(),
        }
    }

    #[inline]
    pub fn buffer(&self, slot: u32) -> &Buffer {
        match &self.places[slot as usize] {
            Place::Temporary(Some(buffer)) => buffer,
            _ => self.slots.buffer(slot),
        }
    }

    /// Follows the last use of a slot.
    #[inline]
    pub fn release(&mut self, slot: u32) {
        match &mut self.places[slot as usize] {
            Place::Temporary(buffer) => *buffer = None,
            Place::Abandoned => self.slots.release(slot),
            Place::Own | Place::Lost(_) => {}
        }
    }

    /// Notes that `error` has kept work from writing the slot.
    pub fn lose(&mut self, slot: u32, error: &Error) {
        match &mut self.places[slot as usize] {
            Place::Own | Place::Abandoned => self.slots.buffer(slot).lose(error),
            temporary => *temporary = Place::Lost(Box::new(error.clone())),
        }
    }
}
