//! Whole allocations, from a driver or from the host.

use std::alloc::{self, Layout};
use std::ptr;
use std::sync::LazyLock;

use super::{Device, parallel};
use crate::driver::{self, MemoryKind};
use crate::toolchain::libraries::machine::read_system;
use crate::{Error, Result};

/// Every allocation starts at a multiple of this.
pub(super) const ALIGNMENT: usize = 256;

/// Fails unless every allocation suits elements that are aligned to `align`.
#[inline]
pub(crate) fn check_alignment(align: usize) -> Result<()> {
    if align <= ALIGNMENT {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "the element type is aligned to {align} bytes, but arrays are aligned to {ALIGNMENT}; \
         lower its `repr(align)`"
    )))
}

pub(super) enum Allocation {
    Driver(driver::Memory),
    Host(HostMemory),
}

impl Allocation {
    /// `None` when the memory has run out. For the CPU, every kind is the host's own memory.
    pub fn new(device: &Device, kind: MemoryKind, bytes: usize) -> Result<Option<Self>> {
        let on_host = device.is_cpu() || kind != MemoryKind::Device;
        let on_device =
            if kind == MemoryKind::Unified && !device.is_cpu() { device.total_memory() } else { 0 };
        if on_host && bytes > on_device && !host_has(bytes) {
            return Ok(None);
        }
        Ok(match device.gpu() {
            Some(gpu) => driver::Memory::new(gpu, kind, bytes)?.map(Self::Driver),
            None => HostMemory::new(bytes).map(Self::Host),
        })
    }

    pub fn address(&self) -> u64 {
        match self {
            Self::Driver(memory) => memory.address(),
            Self::Host(memory) => memory.start.next_multiple_of(ALIGNMENT) as u64,
        }
    }
}

/// Zeroed host memory. It is aligned by hand, so that the allocator may hand out untouched pages.
pub(super) struct HostMemory {
    start: usize,
    layout: Layout,
}

impl HostMemory {
    fn new(bytes: usize) -> Option<Self> {
        let layout = Layout::array::<u8>(bytes.checked_add(ALIGNMENT)?).ok()?;
        // SAFETY: the size is not zero.
        let start = unsafe { alloc::alloc_zeroed(layout) };
        (!start.is_null()).then(|| Self { start: start.expose_provenance(), layout })
    }
}

impl Drop for HostMemory {
    fn drop(&mut self) {
        // SAFETY: `new` allocated this with the same layout.
        unsafe { alloc::dealloc(host_pointer(self.start as u64), self.layout) }
    }
}

#[inline]
pub(super) fn host_pointer<T>(address: u64) -> *mut T {
    ptr::with_exposed_provenance_mut(address as usize)
}

/// Calls `each(offset, len)` on pieces of `bytes`, on all cores if one would not fill the bus.
fn in_pieces(bytes: usize, each: &(dyn Fn(u64, usize) + Sync)) {
    const PIECE: usize = 512 << 10;
    if bytes < 4 * PIECE {
        return each(0, bytes);
    }
    parallel::for_each(bytes.div_ceil(PIECE), &|index| {
        each((index * PIECE) as u64, PIECE.min(bytes - index * PIECE));
    });
}

/// # Safety
/// Both must be host ranges that do not overlap, and that nothing else writes meanwhile.
pub(super) unsafe fn copy_on_host(to: u64, from: u64, bytes: usize) {
    // SAFETY: the pieces are disjoint parts of the caller's ranges.
    in_pieces(bytes, &|at, len| unsafe {
        host_pointer::<u8>(to + at).copy_from_nonoverlapping(host_pointer(from + at), len)
    });
}

/// # Safety
/// This must be a host range that nothing else uses meanwhile.
pub(super) unsafe fn zero_on_host(to: u64, bytes: usize) {
    // SAFETY: the pieces are disjoint parts of the caller's range.
    in_pieces(bytes, &|at, len| unsafe { host_pointer::<u8>(to + at).write_bytes(0, len) });
}

/// The sum of two figures of `/proc/meminfo` in bytes, where the system has that file.
fn meminfo(memory: &str, swap: &str) -> Option<usize> {
    let text = read_system("/proc/meminfo");
    let kib = |key| {
        text.lines().find_map(|line| {
            line.strip_prefix(key)?.split_whitespace().next()?.parse::<usize>().ok()
        })
    };
    kib(memory)?.checked_add(kib(swap).unwrap_or(0))?.checked_mul(1024)
}

/// The memory limit of the container that the process is in, if it has one.
fn container_limit() -> Option<usize> {
    let files = ["/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"];
    files.into_iter().find_map(|file| read_system(file).trim().parse().ok())
}

/// The memory that the process could have; the largest possible size where that is unknown.
pub(super) fn host_total_bytes() -> usize {
    static TOTAL: LazyLock<usize> = LazyLock::new(|| {
        let total = meminfo("MemTotal:", "SwapTotal:").unwrap_or(isize::MAX as usize);
        total.min(container_limit().unwrap_or(total))
    });
    *TOTAL
}

pub(crate) fn host_free_bytes() -> usize {
    meminfo("MemAvailable:", "SwapFree:").unwrap_or(usize::MAX).min(host_total_bytes())
}

/// Whether the host can spare `bytes`. The system overcommits memory, and kills the process that
/// touches too much of it. So a request is checked first, if it is large enough to be worth the
/// check's cost.
fn host_has(bytes: usize) -> bool {
    bytes <= 16 << 20 || bytes <= host_free_bytes()
}

/// An empty vector with room for `len` elements, or the host's out-of-memory error.
pub(crate) fn host_vec<T>(len: usize) -> Result<Vec<T>> {
    let (mut vector, bytes) = (Vec::new(), len.saturating_mul(size_of::<T>()));
    if host_has(bytes) && vector.try_reserve_exact(len).is_ok() {
        return Ok(vector);
    }
    Err(Device::cpu().pool().exhausted(bytes))
}
