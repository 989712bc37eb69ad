//! The caching allocator of a device.
//!
//! The pool takes *segments* from the driver and cuts *blocks* out of them. A segment has a home
//! queue, which reuses its blocks without waiting. A free block remembers the work that may still
//! touch it, and its next owner inherits that, so any queue can take any block safely: the homes
//! only keep unrelated streams from waiting for each other.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::{Arc, LazyLock};

use super::buffer::{Backing, Buffer, Shared, Uses};
use super::memory::{ALIGNMENT, Allocation};
use super::queue::Queue;
use super::{Device, is_set};
use crate::driver::MemoryKind;
use crate::{Error, Result};

/// Requests up to this size share segments, apart from the larger ones.
const SMALL: usize = 1 << 20;
/// Segments are multiples of this, where the limit allows.
const SEGMENT: usize = 2 << 20;
/// A block above this size is not split for a request far smaller, which would pin all of it.
const HUGE: usize = 256 << 20;

/// How many freed blocks stay unmerged.
const RECENT: usize = 32;

/// Gives each array an allocation of its own, so that a memory checker sees its bounds.
static UNPOOLED: LazyLock<bool> = LazyLock::new(|| is_set("ROCARRAY_NO_POOL"));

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
    /// The most that `in_use` has been.
    pub peak: usize,
    /// The most that `reserved` may be.
    pub limit: Option<usize>,
    /// How many requests were met.
    pub allocations: u64,
    /// How many of those went to the driver.
    pub driver_allocations: u64,
}

/// The free blocks that one queue looks at first, for one class of sizes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Home {
    small: bool,
    queue: usize,
}

impl Home {
    #[inline]
    fn of(size: usize, queue: &Queue) -> Self {
        Self { small: size <= SMALL, queue: queue.index }
    }
}

/// A part of a segment.
#[derive(Clone, Copy)]
pub(super) struct Block {
    pub address: u64,
    size: usize,
    segment: u64,
    home: Home,
}

struct Segment {
    _allocation: Allocation,
    size: usize,
}

#[derive(Default)]
pub(super) struct PoolState {
    segments: BTreeMap<u64, Segment>,
    /// The free blocks by address. No two of one segment touch.
    free: BTreeMap<u64, (Block, Uses)>,
    by_size: BTreeSet<(Home, usize, u64)>,
    /// The blocks freed last, roughly oldest first. They wait unmerged for a request of their very size.
    recent: Vec<(Block, Arc<Shared>)>,
    /// Buffers that another library has given back, but that its queued kernels may still use.
    returned: Vec<Buffer>,
    /// `cached` is left at zero, and `in_use` includes the blocks of `returned`.
    stats: PoolStats,
}

impl PoolState {
    fn insert(&mut self, block: Block, uses: Uses) {
        self.by_size.insert((block.home, block.size, block.address));
        self.free.insert(block.address, (block, uses));
    }

    fn remove(&mut self, address: u64) -> (Block, Uses) {
        let (block, uses) = self.free.remove(&address).expect("the block is free");
        self.by_size.remove(&(block.home, block.size, address));
        (block, uses)
    }

    /// Hands out the first `size` bytes of a block that is on no list, and lists the rest.
    fn cut(&mut self, (block, uses): (Block, Uses), size: usize) -> (Block, Uses) {
        if block.size > size {
            let address = block.address + size as u64;
            self.insert(Block { address, size: block.size - size, ..block }, uses.clone());
        }
        self.count(size);
        (Block { size, ..block }, uses)
    }

    #[inline]
    fn count(&mut self, size: usize) {
        self.stats.in_use += size;
        self.stats.peak = self.stats.peak.max(self.stats.in_use);
        self.stats.allocations += 1;
    }

    fn is_whole(&self, block: &Block) -> bool {
        self.segments[&block.segment].size == block.size
    }

    /// The best fit at home, or else an idle segment that moves there.
    fn reuse(&mut self, home: Home, size: usize) -> Option<(Block, Uses)> {
        let sizes = size..=HUGE.max(size.saturating_mul(16));
        let fits = (home, size, 0)..=(home, *sizes.end(), u64::MAX);
        // Small blocks waste little by staying apart. Large ones must merge, or they split others.
        if !home.small || self.by_size.range(fits.clone()).next().is_none() {
            self.merge_recent(self.recent.len());
        }
        let own = self.by_size.range(fits).next();
        let found = if let Some(&(_, _, address)) = own {
            self.remove(address)
        } else {
            let idle = self.free.values().filter(|(block, uses)| {
                block.home.small == home.small
                    && sizes.contains(&block.size)
                    && self.is_whole(block)
                    && uses.have_ended()
            });
            let address = idle.min_by_key(|(block, _)| block.size)?.0.address;
            (Block { home, ..self.remove(address).0 }, Uses::default())
        };
        Some(self.cut(found, size))
    }

    /// The best fit anywhere, for when the driver has no more.
    fn scavenge(&mut self, size: usize) -> Option<(Block, Uses)> {
        self.merge_recent(self.recent.len());
        let fits = self.free.values().filter(|(block, _)| block.size >= size);
        let address = fits.min_by_key(|(block, _)| block.size)?.0.address;
        let found = self.remove(address);
        Some(self.cut(found, size))
    }

    /// Lists the oldest `count` of the recent blocks as free.
    fn merge_recent(&mut self, count: usize) {
        let mut recent = std::mem::take(&mut self.recent);
        recent.drain(..count).for_each(|(block, shared)| self.merge(block, shared.into_uses()));
        self.recent = recent;
    }

    fn merge(&mut self, mut block: Block, mut uses: Uses) {
        let end = block.address + block.size as u64;
        if self.free.get(&end).is_some_and(|(next, _)| next.segment == block.segment) {
            let (next, next_uses) = self.remove(end);
            block.size += next.size;
            uses.absorb(&next_uses);
        }
        if block.address != block.segment
            && let Some((&address, (before, _))) = self.free.range(..block.address).next_back()
            && before.segment == block.segment
            && address + before.size as u64 == block.address
        {
            let (before, before_uses) = self.remove(address);
            block = Block { size: before.size + block.size, ..before };
            uses.absorb(&before_uses);
        }
        self.insert(block, uses);
    }
}

impl Pool {
    /// The figures at this moment.
    pub fn stats(&self) -> PoolStats {
        let state = self.0.0.pool.lock();
        let returned = state.returned.iter().map(|buffer| match buffer.shared.backing {
            Backing::Pooled(block) => block.size,
            _ => 0,
        });
        let in_use = state.stats.in_use - returned.sum::<usize>();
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
        self.0.0.pool.lock().stats.limit = (bytes != usize::MAX).then_some(bytes);
        if self.stats().reserved > bytes {
            self.trim();
        }
    }

    /// Gives the driver every segment that holds no live array, once the work on it has ended.
    /// Returns the bytes released.
    pub fn trim(&self) -> usize {
        self.reclaim_returned();
        let mut state = self.0.0.pool.lock();
        let recent = state.recent.len();
        state.merge_recent(recent);
        let blocks = state.free.values().map(|(block, _)| block);
        let whole: Vec<u64> =
            blocks.filter(|block| state.is_whole(block)).map(|block| block.address).collect();
        let taken: Vec<_> =
            whole.iter().map(|at| (state.remove(*at), state.segments.remove(at))).collect();
        drop(state);
        let mut released = 0;
        for ((block, uses), segment) in taken {
            uses.outlast(segment);
            self.0.0.pool.lock().stats.reserved -= block.size;
            released += block.size;
        }
        tracing::debug!(device = %self.0, released, "trim");
        released
    }

    /// The address and the bookkeeping of a block that was just freed, and fits `bytes` exactly.
    #[inline]
    pub(super) fn take_recent(&self, bytes: usize, queue: &Queue) -> Option<(u64, Arc<Shared>)> {
        let size = bytes.checked_next_multiple_of(ALIGNMENT).filter(|_| !*UNPOOLED)?;
        let (home, mut state) = (Home::of(size, queue), self.0.0.pool.lock());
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
        let mut state = self.0.0.pool.lock();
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
            self.0.0.pool.lock().returned.push(buffer);
        }
    }

    /// Frees the returned buffers, if there are any, after a wait for the whole device. Gives
    /// whether there were. If the wait fails they are leaked.
    pub(crate) fn reclaim_returned(&self) -> bool {
        let mut any = false;
        // The owner of an imported buffer may give back another when it is dropped.
        loop {
            let returned = std::mem::take(&mut self.0.0.pool.lock().returned);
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
        let home = Home::of(size, queue);
        if !*UNPOOLED && let Some(found) = self.0.0.pool.lock().reuse(home, size) {
            return Ok(found);
        }
        self.allocate_slowly(home, size)?.ok_or_else(|| self.exhausted(bytes))
    }

    /// The most that may be reserved under `limit`.
    fn ceiling(&self, limit: Option<usize>) -> usize {
        limit.unwrap_or(usize::MAX).min(self.0.total_memory())
    }

    #[cold]
    fn allocate_slowly(&self, home: Home, size: usize) -> Result<Option<(Block, Uses)>> {
        let PoolStats { cached, limit, .. } = self.stats();
        if size > self.ceiling(limit) {
            return Ok(None);
        }
        if self.reclaim_returned()
            && !*UNPOOLED
            && let Some(found) = self.0.0.pool.lock().reuse(home, size)
        {
            return Ok(Some(found));
        }
        // The host does not refuse memory when it runs short, so its cache must stay modest.
        if *UNPOOLED || (self.0.is_cpu() && cached > HUGE.max(self.0.total_memory() / 8)) {
            self.trim();
        }
        let rounded = if *UNPOOLED { size } else { size.next_multiple_of(SEGMENT) };
        if let Some(found) = self.grow(home, rounded, size)? {
            return Ok(Some(found));
        }
        // A block cut from a segment that is otherwise free would pin it, so those go first.
        self.trim();
        let scavenged = self.0.0.pool.lock().scavenge(size);
        if scavenged.is_some() {
            return Ok(scavenged);
        }
        self.grow(home, rounded, size)?
            .map_or_else(|| self.grow(home, size, size), |found| Ok(Some(found)))
    }

    /// Cuts `size` bytes from a new segment of `total`, if the limit and the driver allow one.
    fn grow(&self, home: Home, total: usize, size: usize) -> Result<Option<(Block, Uses)>> {
        let _span = tracing::debug_span!("allocate", device = %self.0, bytes = total).entered();
        let mut state = self.0.0.pool.lock();
        if state.stats.reserved.saturating_add(total) > self.ceiling(state.stats.limit) {
            return Ok(None);
        }
        state.stats.reserved += total;
        let new = || self.allocate_segment(total);
        let allocation = match parking_lot::MutexGuard::unlocked(&mut state, new) {
            Ok(Some(allocation)) => allocation,
            failed => {
                state.stats.reserved -= total;
                return failed.map(|_| None);
            }
        };
        let address = allocation.address();
        state.segments.insert(address, Segment { _allocation: allocation, size: total });
        state.stats.driver_allocations += 1;
        let block = Block { address, size: total, segment: address, home };
        Ok(Some(state.cut((block, Uses::default()), size)))
    }

    /// Takes a block back, with the work that may still touch it.
    pub(super) fn release(&self, block: Block, uses: Uses) {
        let mut state = self.0.0.pool.lock();
        state.stats.in_use -= block.size;
        state.merge(block, uses);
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

/// A number of bytes, printed in the largest binary unit that fits.
pub(crate) struct Bytes(pub usize);

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let unit = self.0.max(1).ilog2() as usize / 10;
        let name = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"][unit];
        let decimals = if self.0.is_multiple_of(1 << (10 * unit)) { 0 } else { 2 };
        write!(f, "{:.decimals$} {name}", self.0 as f64 / (1u64 << (10 * unit)) as f64)
    }
}
