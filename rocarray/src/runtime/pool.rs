//! The caching allocator of a device.
//!
//! The pool takes *segments* from the driver and cuts *blocks* out of them. Giving a segment back
//! waits for the whole device, so the pool does that only when it is about to take another, and has
//! several times what its arrays have ever needed at once.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use super::buffer::{Buffer, Shared};
use super::free_list::{Block, COMMON, FreeList, SMALL};
use super::memory::{ALIGNMENT, Allocation};
use super::queue::Queue;
use super::uses::Uses;
use super::{Device, is_set};
use crate::driver::MemoryKind;
use crate::{Error, Result};

/// Segments are multiples of this, where the limit allows.
const SEGMENT: usize = 2 << 20;
/// Once the pool reserves this multiple of the peak in use, it gives back the free segments that
/// are too small for the new request.
const AMPLE: usize = 3;
/// To stay below this multiple of the peak, streams share blocks, and the pool gives back other
/// free segments too.
const MOST: usize = 4;
/// Up to this size, the pool keeps its segments whatever the peak in use.
const ALWAYS_KEPT: usize = 32 << 20;
/// The cache that the CPU may keep, however little memory the host has.
const HOST_CACHE: usize = 256 << 20;

/// How many freed blocks stay unmerged.
const RECENT: usize = 32;

/// Gives each array an allocation of its own, so that a memory checker sees its bounds.
pub(super) static UNPOOLED: LazyLock<bool> = LazyLock::new(|| is_set("ROCARRAY_NO_POOL"));

/// The caching allocator that a device's arrays come from.
///
/// ```
/// let pool = rocarray::Device::current()?.pool();
/// drop(rocarray::RocArray::<u8>::zeros(8 << 20)?);
/// assert!(pool.stats().cached >= 8 << 20);
/// pool.trim();
/// assert_eq!(pool.stats().cached, 0);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Pool(pub(super) Device);

/// A pool's figures. Sizes are in bytes.
///
/// ```
/// let x = rocarray::RocArray::<u8>::zeros(1000)?;
/// let stats = x.device().pool().stats();
/// assert_eq!((stats.in_use, stats.in_use + stats.cached), (1024, stats.reserved));
/// # Ok::<(), rocarray::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PoolStats {
    /// Held by live arrays, each rounded up to a multiple of 256.
    pub in_use: usize,
    /// Kept for later arrays.
    pub cached: usize,
    /// Taken from the driver: `in_use + cached`.
    pub reserved: usize,
    /// The most that `in_use` has been, with the requests that were being served at that moment.
    pub peak: usize,
    /// The most that `reserved` may be.
    pub limit: Option<usize>,
    /// How many requests were met.
    pub allocations: u64,
    /// How many of those went to the driver.
    pub driver_allocations: u64,
}

#[derive(Default)]
pub(super) struct PoolState {
    segments: BTreeMap<u64, Allocation>,
    free: FreeList,
    /// The blocks freed last, roughly oldest first. They wait unmerged for a request of their very size.
    recent: Vec<(Block, Arc<Shared>)>,
    /// Buffers that another library has given back, but that its queued kernels may still use.
    returned: Vec<Buffer>,
    /// The bytes of the requests that are waiting for the driver.
    awaited: usize,
    /// `cached` is left at zero, and `in_use` includes the blocks of `returned`.
    stats: PoolStats,
}

impl PoolState {
    #[inline]
    fn count(&mut self, size: usize) {
        self.stats.in_use += size;
        self.stats.peak = self.stats.peak.max(self.stats.in_use + self.awaited);
        self.stats.allocations += 1;
    }

    fn take(&mut self, address: u64, size: usize, home: usize) -> (Block, Uses) {
        self.count(size);
        self.free.take(address, size, home)
    }

    /// `times` the peak in use, as it will be after a request of `size` bytes.
    fn peaks(&self, times: usize, size: usize) -> usize {
        let peak = self.stats.peak.max((self.stats.in_use + self.awaited).saturating_add(size));
        peak.saturating_mul(times).max(ALWAYS_KEPT)
    }

    /// A cached block for the queue `home`. It is one that another queue still uses only if the pool
    /// is too large to grow.
    fn reuse(&mut self, home: usize, size: usize) -> Option<(Block, Uses)> {
        // Small blocks waste little by staying in `recent`.
        let mut found = if size <= SMALL { self.free.best_fit(home, size) } else { None };
        if found.is_none() {
            self.merge_recent(self.recent.len());
            found = self.free.best_fit(home, size);
        }
        if found.is_none() {
            self.free.collect_idle(size);
            found = self.free.best_fit(home, size);
        }
        let grown = self.stats.reserved.saturating_add(size.checked_next_multiple_of(SEGMENT)?);
        if found.is_none() && grown > self.peaks(MOST, size) {
            return self.borrow(home, size);
        }
        Some(self.take(found?, size, home))
    }

    /// A cached block that another queue may still use.
    fn borrow(&mut self, home: usize, size: usize) -> Option<(Block, Uses)> {
        let address = self.free.busy_fit(size)?;
        Some(self.take(address, size, home))
    }

    /// Any free bytes, for when the driver has no more.
    fn scavenge(&mut self, home: usize, size: usize) -> Option<(Block, Uses)> {
        self.merge_recent(self.recent.len());
        let address = self.free.any_fit(home, size)?;
        Some(self.take(address, size, home))
    }

    /// The segments to give back before a new one is taken for `size` bytes, on a device of
    /// `capacity` bytes. They go in batches, since each batch costs a wait for the device.
    fn surplus(&self, home: usize, size: usize, capacity: usize) -> Vec<(u64, usize)> {
        let total = size.next_multiple_of(SEGMENT);
        let (mut grown, ample) = (self.stats.reserved + total, self.peaks(AMPLE, size));
        if grown <= ample.min(capacity / 2) {
            return Vec::new();
        }
        let mut surplus = if size > SMALL { self.free.outgrown(home, total) } else { Vec::new() };
        grown -= surplus.iter().map(|(_, size)| size).sum::<usize>();
        if grown > self.peaks(MOST, size) {
            let outgrown: BTreeMap<_, _> = surplus.iter().copied().collect();
            for (segment, size) in self.free.free_segments() {
                if grown > ample && !outgrown.contains_key(&segment) {
                    grown -= size;
                    surplus.push((segment, size));
                }
            }
        }
        surplus
    }

    /// Lists the oldest `count` of the recent blocks as free.
    fn merge_recent(&mut self, count: usize) {
        for (block, shared) in self.recent.drain(..count) {
            self.free.add(block, shared.into_block().1);
        }
    }
}

impl Pool {
    /// The figures at this moment.
    pub fn stats(&self) -> PoolStats {
        let state = self.0.state().pool.lock();
        let returned = state.returned.iter().filter_map(|buffer| buffer.shared.block());
        let in_use = state.stats.in_use - returned.map(|block| block.size).sum::<usize>();
        PoolStats { in_use, cached: state.stats.reserved - in_use, ..state.stats }
    }

    /// Caps the bytes that the pool takes from the driver; `usize::MAX` lifts the cap. Live arrays
    /// are not touched, and what is cached beyond the cap is released.
    ///
    /// ```
    /// # use rocarray::{Device, RocArray};
    /// Device::current()?.pool().set_limit(1 << 20);
    /// assert!(RocArray::<u8>::zeros(2 << 20).is_err());
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    pub fn set_limit(&self, bytes: usize) {
        self.0.state().pool.lock().stats.limit = (bytes != usize::MAX).then_some(bytes);
        if self.stats().reserved > bytes {
            self.trim();
        }
    }

    /// Gives the driver every segment that holds no live array, once the work on it has ended.
    /// Returns the bytes released. This also unloads the kernels that are no longer in use.
    pub fn trim(&self) -> usize {
        self.0.unload_released();
        self.reclaim_returned();
        self.give_back(&|state| state.free.free_segments())
    }

    /// Gives the driver the free segments that `choose` picks, once the work on them has ended.
    /// Returns their bytes.
    fn give_back(&self, choose: &dyn Fn(&PoolState) -> Vec<(u64, usize)>) -> usize {
        let mut state = self.0.state().pool.lock();
        let recent = state.recent.len();
        state.merge_recent(recent);
        let chosen = choose(&state).into_iter();
        let taken: Vec<_> = chosen
            .map(|(at, size)| (state.free.take_segment(at), state.segments.remove(&at), size))
            .collect();
        drop(state);
        let mut released = 0;
        for (blocks, allocation, size) in taken {
            let mut uses = Uses::default();
            blocks.iter().for_each(|free| uses.absorb(&free.uses));
            uses.outlast(allocation);
            self.0.state().pool.lock().stats.reserved -= size;
            released += size;
        }
        if released > 0 {
            tracing::debug!(device = %self.0, released, "trim");
        }
        released
    }

    /// The address and the bookkeeping of a block that was just freed, and fits `bytes` exactly.
    #[inline]
    pub(super) fn take_recent(&self, bytes: usize, queue: &Queue) -> Option<(u64, Arc<Shared>)> {
        let size = bytes.checked_next_multiple_of(ALIGNMENT).filter(|_| !*UNPOOLED)?;
        let (home, mut state) = (queue.index, self.0.state().pool.lock());
        let place =
            state.recent.iter().rposition(|(block, _)| block.size == size && block.home == home)?;
        state.count(size);
        let (block, shared) = state.recent.swap_remove(place);
        Some((block.address, shared))
    }

    /// Takes a block back, with its buffer's only handle. This calls no driver, so it is safe while
    /// the process exits.
    #[inline]
    pub(super) fn keep_recent(&self, block: Block, shared: Arc<Shared>) {
        let mut state = self.0.state().pool.lock();
        state.stats.in_use -= block.size;
        if state.recent.len() == RECENT {
            state.merge_recent(RECENT / 2);
        }
        state.recent.push((block, shared));
    }

    /// Takes back a buffer that another library had, whose kernels may still be queued. This calls
    /// no driver, so that library's current device and stream capture are left alone.
    #[cfg(feature = "dlpack")]
    pub(crate) fn take_back(&self, buffer: Buffer) {
        if !self.0.is_cpu() {
            self.0.state().pool.lock().returned.push(buffer);
        }
    }

    /// Frees the returned buffers, if there are any, after a wait for the whole device. Gives
    /// whether there were. If the wait fails they are leaked.
    pub(crate) fn reclaim_returned(&self) -> bool {
        let mut any = false;
        // The owner of an imported buffer may give back another when it is dropped.
        loop {
            let returned = std::mem::take(&mut self.0.state().pool.lock().returned);
            if returned.is_empty() {
                return any;
            }
            any = true;
            if super::capture::suspend(|| self.0.wait_idle()).is_err() {
                std::mem::forget(returned);
            }
        }
    }

    /// A block of at least `bytes`, with the work that must end before it is written.
    pub(super) fn allocate(&self, bytes: usize, queue: &Queue) -> Result<(Block, Uses)> {
        let Some(size) = bytes.checked_next_multiple_of(ALIGNMENT) else {
            return Err(self.exhausted(bytes));
        };
        let home = queue.index;
        if !*UNPOOLED && let Some(found) = self.0.state().pool.lock().reuse(home, size) {
            return Ok(found);
        }
        self.allocate_slowly(home, size)?.ok_or_else(|| self.exhausted(bytes))
    }

    /// The most that may be reserved under `limit`.
    fn ceiling(&self, limit: Option<usize>) -> usize {
        limit.unwrap_or(usize::MAX).min(self.0.total_memory())
    }

    #[cold]
    fn allocate_slowly(&self, home: usize, size: usize) -> Result<Option<(Block, Uses)>> {
        let PoolStats { cached, limit, .. } = self.stats();
        if size > self.ceiling(limit) {
            return Ok(None);
        }
        if self.reclaim_returned()
            && !*UNPOOLED
            && let Some(found) = self.0.state().pool.lock().reuse(home, size)
        {
            return Ok(Some(found));
        }
        // The host does not refuse memory when it runs short, so its cache must stay modest.
        if *UNPOOLED || (self.0.is_cpu() && cached > HOST_CACHE.max(self.0.total_memory() / 8)) {
            self.trim();
        } else {
            let capacity = self.0.total_memory();
            self.give_back(&|state| state.surplus(home, size, capacity));
        }
        let rounded = if *UNPOOLED { size } else { size.next_multiple_of(SEGMENT) };
        if let Some(found) = self.grow(home, rounded, size)? {
            return Ok(Some(found));
        }
        // Waiting for another stream's block costs less than giving back the whole cache.
        if !*UNPOOLED && let Some(found) = self.0.state().pool.lock().borrow(home, size) {
            return Ok(Some(found));
        }
        // An array inside a larger array's segment can keep that segment from being freed, so that
        // is the last resort.
        self.trim();
        for total in [rounded, size] {
            if let Some(found) = self.grow(home, total, size)? {
                return Ok(Some(found));
            }
        }
        Ok(self.0.state().pool.lock().scavenge(home, size))
    }

    /// Cuts `size` bytes from a new segment of `total`, if the limit and the driver allow one.
    fn grow(&self, home: usize, total: usize, size: usize) -> Result<Option<(Block, Uses)>> {
        let _span = tracing::debug_span!("allocate", device = %self.0, bytes = total).entered();
        let mut state = self.0.state().pool.lock();
        if state.stats.reserved.saturating_add(total) > self.ceiling(state.stats.limit) {
            return Ok(None);
        }
        state.stats.reserved += total;
        state.awaited += size;
        let new = || self.allocate_segment(total);
        let allocation = parking_lot::MutexGuard::unlocked(&mut state, new);
        state.awaited -= size;
        let Ok(Some(allocation)) = allocation else {
            state.stats.reserved -= total;
            return allocation.map(|_| None);
        };
        let (address, small) = (allocation.address(), size <= SMALL);
        state.segments.insert(address, allocation);
        state.stats.driver_allocations += 1;
        let block = Block {
            address,
            size: total,
            segment: address,
            segment_size: total,
            small,
            home: COMMON,
        };
        state.free.add(block, Uses::default());
        Ok(Some(state.take(address, size, home)))
    }

    /// Takes a block back, with the work that may still touch it.
    pub(super) fn release(&self, block: Block, uses: Uses) {
        let mut state = self.0.state().pool.lock();
        state.stats.in_use -= block.size;
        state.free.add(block, uses);
    }

    /// An allocation outside the pool, for which the pool makes room if it must.
    pub(super) fn allocate_apart(&self, kind: MemoryKind, bytes: usize) -> Result<Allocation> {
        if let Some(allocation) = Allocation::new(&self.0, kind, bytes)? {
            return Ok(allocation);
        }
        if kind == MemoryKind::Pinned {
            return Err(Device::cpu().pool().exhausted(bytes));
        }
        self.trim();
        Allocation::new(&self.0, kind, bytes)?.ok_or_else(|| self.exhausted(bytes))
    }

    #[cold]
    pub(crate) fn exhausted(&self, requested: usize) -> Error {
        let PoolStats { in_use, cached, limit, .. } = self.stats();
        let free = self.0.free_memory().unwrap_or(0);
        Error::OutOfMemory { device: self.0.clone(), requested, in_use, cached, free, limit }
    }
}
