//! Lends the memory of a capture's dropped arrays to the arrays that it makes later.
//!
//! A replay runs its steps in order, and writes each array that the capture made before it reads it.
//! So an array whose last use has been recorded can share memory with any that is made afterwards.
//! Each is still a buffer of its own, with its own id and marks. At most one of them outlives the
//! capture, and a replay counts as a write to all of them, which orders it with that one's other uses.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::buffer::{Backing, Kept};
use super::free_list::SMALL;
use super::memory::ALIGNMENT;
use super::{Buffer, Device};
use crate::Result;
use crate::driver::MemoryKind;

/// How many live buffers each small request pays to have examined. It keeps the time of a capture
/// that holds many arrays linear in their number.
const EXAMINED: usize = 256;

/// The latest buffer in each block that a capture has taken from the pool.
#[derive(Default)]
pub(super) struct Temporaries {
    /// By id, those that may still be in use, with the number of handles that the recording has.
    live: BTreeMap<u64, (Kept, usize)>,
    /// The others, by their device's index, their block's size and their id.
    free: BTreeMap<(usize, usize, u64), Kept>,
    /// How many live buffers the requests since the last sweep have paid for.
    credit: usize,
}

impl Temporaries {
    /// Notes a buffer that the capture made. The recording has no other handle to it yet.
    pub fn add(&mut self, buffer: &Buffer) -> Result<()> {
        self.live.insert(buffer.shared.id, (buffer.keep()?, 1));
        Ok(())
    }

    /// Notes a handle that the recording holds to its end.
    pub fn count(&mut self, handle: &Kept) {
        if let Some((_, handles)) = self.live.get_mut(&handle.shared.id) {
            *handles += 1;
        }
    }

    /// The last buffer of the smallest free block that `bytes` fit, and fill at least half of.
    pub fn take(&mut self, device: &Device, bytes: usize) -> Option<Kept> {
        self.credit += EXAMINED;
        if bytes > SMALL || self.credit >= self.live.len() {
            self.sweep();
        }
        let key = self.find(device, bytes, bytes.saturating_mul(2).max(ALIGNMENT))?;
        self.free.remove(&key)
    }

    /// The size of a block with room to grow, if a free one is just too small for `bytes`. Without
    /// that room, a loop whose arrays grow a little in each turn would reuse none of them.
    pub fn roomier(&self, device: &Device, bytes: usize) -> Option<usize> {
        self.find(device, bytes - bytes / 5, bytes).and(bytes.checked_add(bytes / 4))
    }

    fn find(&self, device: &Device, least: usize, most: usize) -> Option<(usize, usize, u64)> {
        let sizes = (device.index(), least, 0)..=(device.index(), most, u64::MAX);
        self.free.range(sizes).next().map(|(&key, _)| key)
    }

    /// Frees the buffers that only the recording has a handle to.
    fn sweep(&mut self) {
        self.credit = 0;
        let is_unused =
            |(buffer, handles): &(Kept, usize)| Arc::strong_count(&buffer.shared) == *handles;
        let unused = self.live.iter().filter(|(_, entry)| is_unused(entry));
        for id in unused.map(|(&id, _)| id).collect::<Vec<_>>() {
            let (buffer, _) = self.live.remove(&id).expect("it was listed");
            // Work on another thread may have replaced the zeros that a new array must hold.
            if buffer.shared.in_graphs.is_blank.load(Relaxed) {
                let size = owner(&buffer).len();
                self.free.insert((buffer.device().index(), size, id), buffer);
            }
        }
    }
}

/// The buffer that took the block of `buffer` from the pool.
pub(super) fn owner(buffer: &Buffer) -> &Buffer {
    buffer.shared.backing.lender().unwrap_or(buffer)
}

/// A new buffer of `bytes` in the block of `last`, which has room for them and is not used again.
pub(super) fn successor(last: &Buffer, bytes: usize) -> Result<Buffer> {
    let backing = Backing::Lent(owner(last).keep()?);
    let uses = last.shared.history.lock().uses.clone();
    Ok(Buffer::over(last.device(), MemoryKind::Device, last.address(), bytes, backing, uses))
}
