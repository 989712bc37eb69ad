//! Buffers that get their memory when it is first needed, and buffers that held work left unwritten.

use std::mem::take;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

use crate::driver::MemoryKind;
use crate::runtime::buffer::{Backing, History, Kept};
use crate::runtime::free_list::Block;
use crate::runtime::uses::Uses;
use crate::runtime::{Buffer, Device, capture, temporaries, thread};
use crate::{Error, Result};

enum Memory {
    Pooled(Block),
    /// As [`Backing::Lent`].
    Lent(Kept),
    /// The pool had none, and is not asked again.
    Refused,
}

/// The memory of a late buffer.
#[derive(Default)]
pub(in crate::runtime) struct Late(OnceLock<Memory>);

impl Late {
    /// No real address has this bit, which a late buffer's handles have in place of one.
    pub const TAG: u64 = 1 << 63;

    #[inline]
    pub fn block(&self) -> Option<Block> {
        if let Memory::Pooled(block) = self.0.get()? { Some(*block) } else { None }
    }

    pub fn lender(&self) -> Option<&Buffer> {
        if let Memory::Lent(lender) = self.0.get()? { Some(lender) } else { None }
    }
}

impl Buffer {
    /// A buffer that has no memory until its address is taken. Held work must write all of it.
    #[inline]
    pub fn late(device: &Device, bytes: usize) -> Result<Self> {
        if bytes == 0 {
            return Self::new(device, bytes);
        }
        let backing = Backing::Late(Late::default());
        let mut buffer = Self::over(device, MemoryKind::Device, 0, bytes, backing, Uses::default());
        buffer.address = Late::TAG | buffer.shared.id;
        if capture::is_active() {
            capture::note_unwritten(&buffer);
        }
        Ok(buffer)
    }

    #[inline]
    pub fn has_memory(&self) -> bool {
        !matches!(&self.shared.backing, Backing::Late(late) if matches!(late.0.get(), None | Some(Memory::Refused)))
    }

    /// Gives a late buffer its memory before held work writes it.
    #[inline]
    pub fn provide(&self) -> Result<()> {
        if self.address < Late::TAG {
            return Ok(());
        }
        if self.address() == 0 {
            return self.check_not_lost();
        }
        capture::adopt(self)
    }

    /// The address of a late buffer. It is 0 if there is no memory, and all work on the buffer is then
    /// refused.
    #[inline(never)]
    pub(in crate::runtime) fn late_address(&self) -> u64 {
        let Backing::Late(Late(cell)) = &self.shared.backing else { return self.address };
        if cell.get().is_none() {
            // The pool may queue held work, which may ask for this address, so no lock is held yet.
            let found = self.find_memory();
            let history = &mut *self.shared.history.lock();
            match (found, cell.get()) {
                (Ok((memory, uses)), None) => {
                    history.uses.absorb(&uses);
                    cell.get_or_init(|| memory);
                }
                (Err(error), None) => {
                    self.lose_locked(history, error);
                    cell.get_or_init(|| Memory::Refused);
                }
                (Ok((Memory::Pooled(block), uses)), Some(_)) => {
                    self.device().pool().release(block, uses)
                }
                (_, Some(_)) => {}
            }
        }
        match cell.wait() {
            Memory::Pooled(block) => block.address,
            Memory::Lent(lender) => lender.address(),
            Memory::Refused => 0,
        }
    }

    /// With the work that must end before it is written.
    fn find_memory(&self) -> Result<(Memory, Uses)> {
        if let Some(last) = capture::finished_with_for(self) {
            let uses = last.shared.history.lock().uses.clone();
            return Ok((Memory::Lent(temporaries::owner(&last).keep()?), uses));
        }
        let (pool, queue) = (self.device().pool(), thread::queue(self.device())?);
        super::note_allocation(self.len());
        let (block, uses) = match pool.take_recent(self.len(), queue) {
            Some((_, shared)) => shared.into_block(),
            None => pool.allocate(self.len(), queue)?,
        };
        Ok((Memory::Pooled(block), uses))
    }

    /// Makes each use of the buffer return `error`, until all of it is overwritten.
    #[cold]
    pub fn lose(&self, error: &Error) {
        self.lose_locked(&mut self.shared.history.lock(), error.clone());
    }

    fn lose_locked(&self, history: &mut History, error: Error) {
        history.lost.get_or_insert(Box::new(error));
        self.shared.is_lost.store(true, Relaxed);
    }

    #[inline]
    pub(in crate::runtime) fn is_lost(&self) -> bool {
        self.shared.is_lost.load(Relaxed)
    }

    #[inline]
    pub fn check_not_lost(&self) -> Result<()> {
        if self.is_lost() { self.use_lost(&mut self.shared.history.lock(), false) } else { Ok(()) }
    }

    /// Fails unless the use is a write that replaces all of a lost buffer, which mends it.
    #[cold]
    pub(in crate::runtime) fn use_lost(&self, history: &mut History, write: bool) -> Result<()> {
        if write && history.is_being_replaced && self.has_memory() {
            self.shared.is_lost.store(false, Relaxed);
            drop(take(&mut history.lost));
        }
        history.lost.as_deref().cloned().map_or(Ok(()), Err)
    }
}
