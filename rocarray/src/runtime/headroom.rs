//! Free device memory for what drivers and math libraries allocate by themselves.
//!
//! Streams, graphs, modules, kernels' scratch memory, library handles and FFT plans all take device
//! memory, and none of them can ask the pool for its cache. CUDA then fails, and HIP crashes. So the
//! pool never takes the last of a GPU's memory, its *headroom*, and it releases its cache before
//! the runtime makes such an object on a GPU that is nearly full.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use super::memory::Allocation;
use super::{Backend, Pool};
use crate::driver::{self, MemoryKind};
use crate::{Error, Result};

/// With less free memory than this, HIP is not asked for a new object.
const HIP_MINIMUM: usize = 4 << 20;

/// What a pool remembers of its GPU's free memory, so that it seldom asks the driver.
#[derive(Default)]
pub(super) struct Headroom {
    /// The bytes that the pool may allocate before it asks the driver again. It starts at half of
    /// what was available at the last query.
    allowance: Mutex<usize>,
    /// Whether the pool has grown to where little but the headroom is free.
    tight: AtomicBool,
}

impl Pool {
    /// The bytes that the pool leaves free.
    fn headroom(&self) -> usize {
        (self.0.total_memory() / 32).clamp(16 << 20, 256 << 20)
    }

    /// Whether the driver grants `bytes`, though it reports less as free. That happens where the
    /// system makes room on demand, as for an integrated GPU, or by paging on Windows.
    fn is_granted(&self, bytes: usize) -> Result<bool> {
        Ok(Allocation::new(&self.0, MemoryKind::Device, bytes)?.is_some())
    }

    /// Memory for a new segment. `None` if the driver has none, or it would cut into the headroom.
    pub(super) fn allocate_segment(&self, bytes: usize) -> Result<Option<Allocation>> {
        if self.0.is_cpu() {
            return Allocation::new(&self.0, MemoryKind::Device, bytes);
        }
        let (Headroom { allowance, tight }, headroom) = (&self.0.state().headroom, self.headroom());
        // The lock is held through the allocation, so two threads cannot count on the same bytes.
        let mut allowance = allowance.lock();
        if let Some(left) = allowance.checked_sub(bytes) {
            *allowance = left;
        } else if let Some(spare) = self.0.free_memory()?.checked_sub(bytes + headroom) {
            *allowance = spare / 2;
            tight.store(spare < headroom, Relaxed);
        } else if !self.is_granted(bytes + headroom)? {
            return Ok(None);
        }
        Allocation::new(&self.0, MemoryKind::Device, bytes)
    }

    /// Releases the cache unless `bytes` and half of the headroom are free. Returns whether they are
    /// free afterwards.
    pub(super) fn try_make_room(&self, bytes: usize) -> Result<bool> {
        let wanted = bytes.saturating_add(self.headroom() / 2);
        let is_free = || Ok::<_, Error>(self.0.free_memory()? >= wanted);
        Ok(self.0.is_cpu() || is_free()? || (self.trim() > 0 && is_free()?))
    }

    /// Call this before a driver or a library makes an object that may take up to `bytes`.
    ///
    /// # Errors
    /// [`Error::OutOfMemory`] if HIP has so little memory left that it could crash.
    pub(crate) fn make_room(&self, bytes: usize) -> Result<()> {
        let is_safe = self.try_make_room(bytes)?
            || self.0.backend() != Backend::Hip
            || self.0.free_memory()? >= HIP_MINIMUM
            || self.is_granted(HIP_MINIMUM)?;
        if is_safe { Ok(()) } else { Err(self.exhausted(HIP_MINIMUM)) }
    }

    /// Call this before any call into a library, which may load its kernels on first use. Unless the
    /// GPU is nearly full, it only reads a flag.
    #[inline]
    pub(super) fn restore_headroom(&self) -> Result<()> {
        let tight = &self.0.state().headroom.tight;
        if tight.load(Relaxed) {
            let free = self.0.free_memory()?;
            if free >= 2 * self.headroom() {
                tight.store(false, Relaxed);
            } else if free < self.headroom() / 2 {
                self.trim();
            }
        }
        Ok(())
    }

    /// Repeats a `launch` that failed with `error`, if it lacked memory that the cache held. CUDA
    /// allocates a kernel's local memory when it launches the kernel.
    #[cold]
    pub(super) fn relaunch(&self, error: Error, launch: &dyn Fn() -> Result<()>) -> Result<()> {
        let lacked_memory = matches!(error, Error::Driver { code: driver::OUT_OF_MEMORY, .. });
        if lacked_memory && self.trim() > 0 { launch() } else { Err(error) }
    }
}
