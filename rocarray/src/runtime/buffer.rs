//! Memory that an array owns, with the work that has used it.

use std::any::Any;
use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::{Mutex, RwLock};
use smallvec::SmallVec;

use super::memory::ALIGNMENT;
use super::pool::Block;
use super::queue::{Author, Queue};
use super::{Device, capture, thread};
use crate::driver::MemoryKind;
use crate::{Error, Result};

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
    #[inline]
    pub fn absorb(&mut self, other: &Self) {
        for used in other.0.iter().filter(|used| !used.queue.has_completed(used.any)) {
            let own = self.of(used.queue);
            own.any = own.any.max(used.any);
        }
    }

    /// Keeps only the work that may still run, as work that the next write waits for.
    #[inline]
    fn retire(&mut self) {
        if !self.0.is_empty() {
            self.0.retain(|used| !used.queue.has_completed(used.any));
            self.0.iter_mut().for_each(|used| used.write = 0);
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

pub(super) enum Backing {
    Empty,
    Pooled(Block),
    /// Memory that lives until this is dropped.
    Owned(Box<dyn Any + Send + Sync>),
}

pub(super) struct Shared {
    /// No other buffer of this process has had this number.
    pub id: u64,
    pub uses: Mutex<Uses>,
    /// Made when a graph on the CPU keeps the buffer. A replay borrows nothing, so from then on
    /// each use takes this lock.
    pub turns: OnceLock<RwLock<()>>,
    pub kind: MemoryKind,
    device: Device,
    pub backing: Backing,
}

/// Bytes on one device. Dropping it is safe while work on it is queued.
pub(crate) struct Buffer {
    address: u64,
    len: usize,
    pub(super) shared: ManuallyDrop<Arc<Shared>>,
}

impl Buffer {
    /// Memory that holds whatever it last held. Its first use must be as a `write`.
    #[inline]
    pub fn new(device: &Device, bytes: usize) -> Result<Self> {
        if bytes == 0 {
            return Ok(Self::empty(device, MemoryKind::Device));
        }
        let (pool, queue) = (device.pool(), thread::queue(device)?);
        let buffer = if let Some((address, shared)) = pool.take_recent(bytes, queue) {
            Self { address, len: bytes, shared: ManuallyDrop::new(shared) }
        } else {
            let (block, uses) = pool.allocate(bytes, queue)?;
            Self::over(
                device,
                MemoryKind::Device,
                block.address,
                bytes,
                Backing::Pooled(block),
                uses,
            )
        };
        if capture::is_active() {
            // The write that is about to be recorded may never run.
            // SAFETY: the buffer is new, so nothing else refers to it.
            capture::suspend(|| unsafe { buffer.zero(0, bytes) })?;
        }
        Ok(buffer)
    }

    pub fn zeroed(device: &Device, bytes: usize) -> Result<Self> {
        let buffer = Self::new(device, bytes)?;
        // SAFETY: the buffer is new, so nothing else refers to it.
        unsafe { buffer.zero(0, bytes) }.map(|()| buffer)
    }

    /// A buffer over memory that `owner` keeps alive. The owner is dropped once the buffer is, and
    /// all work on it has ended.
    ///
    /// # Safety
    /// The range must be initialised memory of `device` that nothing else uses unordered.
    pub unsafe fn foreign(
        device: &Device,
        address: u64,
        len: usize,
        owner: Box<dyn Any + Send + Sync>,
    ) -> Self {
        Self::over(device, MemoryKind::Device, address, len, Backing::Owned(owner), Uses::default())
    }

    pub(super) fn empty(device: &Device, kind: MemoryKind) -> Self {
        Self::over(device, kind, ALIGNMENT as u64, 0, Backing::Empty, Uses::default())
    }

    #[inline]
    pub(super) fn over(
        device: &Device,
        kind: MemoryKind,
        address: u64,
        len: usize,
        backing: Backing,
        uses: Uses,
    ) -> Self {
        let (id, turns) = (new_id(), OnceLock::new());
        let shared =
            Shared { id, uses: Mutex::new(uses), turns, kind, device: device.clone(), backing };
        Self { address, len, shared: ManuallyDrop::new(Arc::new(shared)) }
    }

    /// Another handle to the same memory, for a graph.
    pub(super) fn keep(&self) -> Result<Self> {
        if self.shared.kind != MemoryKind::Device {
            return Err(Error::invalid(
                "a graph cannot use a pinned or unified array: the host could be using it during a replay",
            ));
        }
        if self.device().is_cpu() {
            self.shared.turns.get_or_init(RwLock::default);
        }
        Ok(Self { shared: self.shared.clone(), ..*self })
    }

    /// The first byte, which is a multiple of 256 in any array. On the CPU, a host address with exposed provenance.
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

    /// Whether this may be what HIP calls fine-grained memory, which is coherent with the host while
    /// a kernel runs. Pooled and unified memory is not; another library's memory may be.
    #[inline]
    pub fn may_be_fine_grained(&self) -> bool {
        matches!(self.shared.backing, Backing::Owned(_))
            && self.shared.kind != MemoryKind::Unified
            && self.device().backend() == crate::Backend::Hip
    }

    /// The address of a range of the buffer.
    pub(super) fn range(&self, offset: usize, bytes: usize) -> u64 {
        assert!(offset <= self.len && bytes <= self.len - offset, "a copy leaves its buffer");
        self.address + offset as u64
    }
}

/// Each thread takes numbers in batches, so that threads which allocate share no counter.
#[inline]
fn new_id() -> u64 {
    const BATCH: u64 = 1 << 10;
    static TAKEN: AtomicU64 = AtomicU64::new(0);
    thread_local!(static NEXT: Cell<u64> = const { Cell::new(0) });
    if NEXT.get().is_multiple_of(BATCH) {
        NEXT.set(TAKEN.fetch_add(BATCH, Ordering::Relaxed));
    }
    NEXT.replace(NEXT.get() + 1)
}

impl Drop for Buffer {
    /// The last handle gives the pool its bookkeeping too, made as new, for the next buffer.
    fn drop(&mut self) {
        // SAFETY: the field is not used again.
        let mut shared = unsafe { ManuallyDrop::take(&mut self.shared) };
        if let Some(own) = Arc::get_mut(&mut shared)
            && let Backing::Pooled(block) = own.backing
        {
            (own.id, own.turns) = (new_id(), OnceLock::new());
            own.uses.get_mut().retire();
            own.device.pool().keep_recent(block, shared);
        }
    }
}

impl Shared {
    /// Takes apart what the pool kept, without giving its block back a second time.
    pub fn into_uses(self: Arc<Self>) -> Uses {
        let mut own = Arc::into_inner(self).expect("the pool has the only handle");
        own.backing = Backing::Empty;
        std::mem::take(own.uses.get_mut())
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        let uses = self.uses.get_mut();
        match std::mem::replace(&mut self.backing, Backing::Empty) {
            Backing::Empty => {}
            Backing::Owned(owner) => uses.outlast(owner),
            // Two handles were dropped at once, and neither was the last.
            Backing::Pooled(block) => {
                uses.retire();
                self.device.pool().release(block, std::mem::take(uses));
            }
        }
    }
}
