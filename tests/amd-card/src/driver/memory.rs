//! Allocations, and each card's page tables.
//!
//! An allocation is backed by a mapping at an address of this library's choosing. So the host
//! reaches a card's memory only where HSA has mapped it, as on a real machine.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::ptr;

use amd_isa::{AddressSpace, Region, UNWRITTEN};
use libc::{EINVAL, ENOMEM, MAP_ANONYMOUS, MAP_FAILED, MAP_NORESERVE, PROT_READ, PROT_WRITE};
use parking_lot::RwLock;

use super::abi::*;
use super::{Result, card};
use crate::settings::settings;

/// Card memory up to this size is filled when it is allocated. Filling more would touch pages that
/// most programs never use.
const MAX_FILLED: u64 = 64 << 20;
/// An offset for `mmap` is a handle shifted by this much, which leaves room for a doorbell's.
const HANDLE_SHIFT: u32 = 20;

struct Allocation {
    region: Region,
    flags: u32,
    owner: usize,
    /// A bit for each card that has it mapped.
    mapped: u32,
}

struct Memory {
    allocations: BTreeMap<u64, Allocation>,
    /// The handle of the allocation that starts at each address.
    handles: BTreeMap<u64, u64>,
    /// The host's own ranges that the cards may use, by their starts.
    shared_virtual: BTreeMap<u64, Region>,
    last_handle: u64,
}

static MEMORY: RwLock<Memory> = RwLock::new(Memory {
    allocations: BTreeMap::new(),
    handles: BTreeMap::new(),
    shared_virtual: BTreeMap::new(),
    last_handle: 0,
});

impl Memory {
    fn available(&self, card: usize) -> u64 {
        let on_card = self.allocations.values().filter(|a| a.owner == card && a.flags & VRAM != 0);
        settings().cards[card].memory_bytes - on_card.map(|a| a.region.len).sum::<u64>()
    }
}

pub fn available(card: usize) -> u64 {
    MEMORY.read().available(card)
}

pub fn allocate(request: &mut Allocate) -> Result {
    let (Allocate { address, size, flags, .. }, owner) = (&*request, card(request.gpu_id)?);
    let (start, len, flags, mut memory) = (*address, *size, *flags, MEMORY.write());
    if flags & VRAM != 0 && len > memory.available(owner) {
        return Err(ENOMEM);
    }
    let host =
        if flags & USER_POINTER != 0 { request.mmap_offset as usize } else { back(len, flags)? };
    let (writable, fine_grained) = (flags & WRITABLE != 0, flags & COHERENT != 0);
    let region = Region { start, len, host, writable, fine_grained };
    memory.last_handle += 1;
    let handle = memory.last_handle;
    memory.allocations.insert(handle, Allocation { region, flags, owner, mapped: 0 });
    memory.handles.insert(start, handle);
    (request.handle, request.mmap_offset) = (handle, handle << HANDLE_SHIFT);
    Ok(())
}

/// New pages for an allocation. Only shared ones can be mapped a second time.
fn back(len: u64, flags: u32) -> Result<usize> {
    let sharing =
        if flags & (VRAM | PUBLIC) == VRAM { libc::MAP_PRIVATE } else { libc::MAP_SHARED };
    // SAFETY: the mapping is new and anonymous, and only its own bytes are filled.
    unsafe {
        let kind = sharing | MAP_ANONYMOUS | MAP_NORESERVE;
        let host = libc::mmap(ptr::null_mut(), len as usize, PROT_READ | PROT_WRITE, kind, -1, 0);
        if host == MAP_FAILED {
            return Err(ENOMEM);
        } else if flags & VRAM != 0 && len <= MAX_FILLED {
            libc::madvise(host, len as usize, libc::MADV_POPULATE_WRITE);
            host.write_bytes(UNWRITTEN, len as usize);
        }
        Ok(host as usize)
    }
}

pub fn free(handle: u64) -> Result {
    let mut memory = MEMORY.write();
    let Allocation { region, flags, .. } = memory.allocations.remove(&handle).ok_or(EINVAL)?;
    memory.handles.remove(&region.start);
    if flags & USER_POINTER == 0 {
        // SAFETY: `back` made this mapping. A kernel that still uses it faults, as on a real card.
        unsafe { libc::munmap(region.host as *mut c_void, region.len as usize) };
    }
    Ok(())
}

pub fn set_mapped(handle: u64, card: usize, mapped: bool) -> Result {
    let mut memory = MEMORY.write();
    let cards = &mut memory.allocations.get_mut(&handle).ok_or(EINVAL)?.mapped;
    *cards = *cards & !(1 << card) | u32::from(mapped) << card;
    Ok(())
}

/// Of a range's attributes, only the granting of access and its coherence are modelled.
pub fn shared_virtual(range: &Svm, attributes: &mut [SvmAttribute]) {
    if range.operation != SVM_SET {
        return attributes.iter_mut().filter(|a| a.kind != SVM_ACCESS).for_each(|a| a.value = 0);
    }
    let (start, end, ranges) =
        (range.start, range.start + range.size, &mut MEMORY.write().shared_virtual);
    let grants = attributes.iter().any(|a| [SVM_ACCESS, SVM_ACCESS_IN_PLACE].contains(&a.kind));
    let changes = |a: &&SvmAttribute| {
        [SVM_SET_FLAGS, SVM_CLEAR_FLAGS].contains(&a.kind) && a.value & SVM_COHERENT != 0
    };
    let coherent = attributes.iter().rfind(changes).map(|a| a.kind == SVM_SET_FLAGS);
    if !grants && coherent.is_none() {
        return;
    }
    let piece = |start: u64, end: u64, fine_grained| {
        (
            start,
            Region { start, len: end - start, host: start as usize, writable: true, fine_grained },
        )
    };
    // The new range replaces what it overlaps, and keeps its coherence unless it sets another.
    let (mut pieces, mut fine_grained) = (Vec::new(), true);
    while let Some((_, &old)) =
        ranges.range(..end).next_back().filter(|(_, old)| old.start + old.len > start)
    {
        ranges.remove(&old.start);
        pieces.extend((old.start < start).then(|| piece(old.start, start, old.fine_grained)));
        pieces.extend(
            (old.start + old.len > end).then(|| piece(end, old.start + old.len, old.fine_grained)),
        );
        fine_grained = old.fine_grained;
    }
    pieces.push(piece(start, end, coherent.unwrap_or(fine_grained)));
    ranges.extend(pieces);
}

/// Marks an offset for `mmap` as that of a card's doorbells, which HSA allocates after it asks.
const DOORBELL_OFFSETS: u64 = 3 << 60;

/// Queues poll their write indices, so a doorbell is only a place that may be written.
pub fn doorbell_offset(card: usize, queue: u32) -> u64 {
    DOORBELL_OFFSETS | (card as u64) << HANDLE_SHIFT | (u64::from(queue) * 8)
}

/// The pages that an offset for `mmap` of a device file stands for.
pub fn pages_at(offset: u64) -> Option<*mut c_void> {
    let (allocations, number) =
        (&MEMORY.read().allocations, (offset & !DOORBELL_OFFSETS) >> HANDLE_SHIFT);
    let allocation = match offset & DOORBELL_OFFSETS {
        0 => allocations.get(&number),
        _ => allocations.values().find(|a| a.flags & DOORBELLS != 0 && a.owner as u64 == number),
    };
    Some(allocation?.region.host as *mut c_void)
}

/// The page tables of the card with this index.
pub struct PageTables(pub usize);

// SAFETY: a region's pages last until HSA frees them. If that happens under a running kernel, the
// process ends with a fault, as it does on a real card.
unsafe impl AddressSpace for PageTables {
    fn find(&self, address: u64) -> Option<Region> {
        let memory = MEMORY.read();
        let allocation = memory
            .handles
            .range(..=address)
            .next_back()
            .map(|(_, handle)| &memory.allocations[handle]);
        if let Some(Allocation { region, mapped, .. }) =
            allocation.filter(|a| address - a.region.start < a.region.len)
        {
            return (mapped >> self.0 & 1 != 0).then_some(*region);
        }
        let (_, region) = memory.shared_virtual.range(..=address).next_back()?;
        (address - region.start < region.len).then_some(*region)
    }
}
