//! The memory behind a program's slots, while its work is queued.

use crate::runtime::Buffer;
use crate::runtime::held::Slots;
use crate::{Device, Error, Result};

enum Place {
    /// The slot's own buffer.
    Own,
    /// Nothing after these jobs reads the slot, so it has memory only from its first store to its last
    /// use.
    Temporary(Option<Buffer>),
    Lost(Box<Error>),
}

pub(super) struct Memory<'s> {
    pub device: &'s Device,
    slots: &'s Slots,
    places: Vec<Place>,
}

impl<'s> Memory<'s> {
    pub fn new(device: &'s Device, slots: &'s Slots, is_temporary: &[bool]) -> Self {
        let place =
            |&is_temporary: &bool| if is_temporary { Place::Temporary(None) } else { Place::Own };
        Self { device, slots, places: is_temporary.iter().map(place).collect() }
    }

    /// Makes sure that a slot has memory.
    #[inline]
    pub fn provide(&mut self, slot: u32) -> Result<()> {
        let own = self.slots.buffer(slot);
        match &mut self.places[slot as usize] {
            Place::Own => own.provide(),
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

    /// Gives a temporary's memory back.
    #[inline]
    pub fn release(&mut self, slot: u32) {
        if let Place::Temporary(buffer) = &mut self.places[slot as usize] {
            *buffer = None;
        }
    }

    /// Notes that `error` has kept work from writing the slot.
    pub fn lose(&mut self, slot: u32, error: &Error) {
        match &mut self.places[slot as usize] {
            Place::Own => self.slots.buffer(slot).lose(error),
            temporary => *temporary = Place::Lost(Box::new(error.clone())),
        }
    }
}
