//! Memory that an array owns, with the work that has used it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::memory::ALIGNMENT;
use super::pool::Block;
use super::queue::{Author, Queue};
use super::{Device, thread};
use crate::Result;

/// What one queue has last done to a buffer.
#[derive(Clone, Copy)]
pub(super) struct Use {
    pub queue: &'static Queue,
    /// The ticket of the last work of any kind.
    pub any: u64,
    /// The ticket of the last work that could write; 0 if there was none.
    pub write: u64,
    /// Who submitted that write.
    pub author: Author,
}

/// At most one [`Use`] for each queue.
#[derive(Clone, Default)]
pub(super) struct Uses(pub SmallVec<[Use; 2]>);

impl Uses {
    #[inline]
    pub fn of(&mut self, queue: &'static Queue) -> &mut Use {
        let place = self.0.iter().position(|used| used.queue == queue).unwrap_or_else(|| {
            self.0.push(Use { queue, any: 0, write: 0, author: Author::default() });
            self.0.len() - 1
        });
        &mut self.0[place]
    }

    /// Takes over the work of `other` that may still run, as work that the next write waits for.
    pub fn absorb(&mut self, other: &Self) {
        for used in other.0.iter().filter(|used| !used.queue.has_completed(used.any)) {
            let own = self.of(used.queue);
            own.any = own.any.max(used.any);
        }
    }

    /// Whether all of the work is known to have ended. This asks the driver, and does not wait.
    pub fn have_ended(&self) -> bool {
        self.0
            .iter()
            .all(|used| used.queue.has_completed(used.any) || used.queue.poll().unwrap_or(false))
    }

    /// Drops `memory` once all of the work has ended. If the driver cannot say that it has, the
    /// memory is leaked.
    pub fn outlast<T>(&self, memory: T) {
        if self.0.iter().any(|used| used.queue.finish_through(used.any).is_err()) {
            std::mem::forget(memory);
        }
    }
}

enum Backing {
    Empty,
    Pooled(Block),
}

pub(super) struct Shared {
    /// No other buffer of this process has had this number.
    pub id: u64,
    pub uses: Mutex<Uses>,
    device: Device,
    backing: Backing,
}

/// Bytes on one device. Dropping it is safe while work on it is queued.
pub(crate) struct Buffer {
    address: u64,
    len: usize,
    pub(super) shared: Arc<Shared>,
}

impl Buffer {
    /// Memory that holds whatever it last held. Its first use must be as a `write`.
    pub fn new(device: &Device, bytes: usize) -> Result<Self> {
        if bytes == 0 {
            return Ok(Self::over(device, ALIGNMENT as u64, 0, Backing::Empty, Uses::default()));
        }
        let (block, uses) = device.pool().allocate(bytes, thread::queue(device)?)?;
        Ok(Self::over(device, block.address, bytes, Backing::Pooled(block), uses))
    }

    pub fn zeroed(device: &Device, bytes: usize) -> Result<Self> {
        let buffer = Self::new(device, bytes)?;
        // SAFETY: the buffer is new, so nothing else refers to it.
        unsafe { buffer.zero(0, bytes) }.map(|()| buffer)
    }

    fn over(device: &Device, address: u64, len: usize, backing: Backing, uses: Uses) -> Self {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let id = COUNT.fetch_add(1, Ordering::Relaxed);
        let shared = Shared { id, uses: Mutex::new(uses), device: device.clone(), backing };
        Self { address, len, shared: Arc::new(shared) }
    }

    /// The first byte, a multiple of 256. On the CPU, a host address with exposed provenance.
    #[inline]
    pub fn address(&self) -> u64 {
        self.address
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn device(&self) -> &Device {
        &self.shared.device
    }

    /// The address of a range of the buffer.
    pub(super) fn range(&self, offset: usize, bytes: usize) -> u64 {
        assert!(offset <= self.len && bytes <= self.len - offset, "a copy leaves its buffer");
        self.address + offset as u64
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        match std::mem::replace(&mut self.backing, Backing::Empty) {
            Backing::Empty => {}
            Backing::Pooled(block) => {
                let mut pending = Uses::default();
                pending.absorb(self.uses.get_mut());
                self.device.pool().release(block, pending);
            }
        }
    }
}
