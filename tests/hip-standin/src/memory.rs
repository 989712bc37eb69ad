//! Allocations and copies. Device memory is host memory with an unmapped page on each side.

use std::collections::BTreeMap;
use std::ffi::{c_int, c_uint, c_void};
use std::sync::Mutex;
use std::{ptr, slice};

use hip_sys::hip::{Hip, hipMemcpyDefault, hipStream_t};

use crate::settings::{UNWRITTEN, settings};
use crate::status::*;
use crate::stream::{Stream, drain};
use crate::{device, fatal, lock};

const PAGE: usize = 4096;
/// The most bytes at the start of a new allocation that are made to look unwritten.
const SPOILED_BYTES: usize = 4 << 20;
const HOST_BYTES: usize = 16 << 30;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Device(usize),
    Managed,
    Pinned,
    Registered,
    Variable,
}

/// Each allocation's size and kind, by its address.
static ALLOCATIONS: Mutex<BTreeMap<usize, (usize, Kind)>> = Mutex::new(BTreeMap::new());

fn used(allocations: &BTreeMap<usize, (usize, Kind)>, kind: Kind) -> usize {
    allocations.values().filter(|entry| entry.1 == kind).map(|entry| entry.0).sum()
}

/// The kind of the memory at `address` and the bytes that follow it, unless it is pageable.
fn find(address: usize) -> Option<(Kind, usize)> {
    let (&start, &(size, kind)) = lock(&ALLOCATIONS).range(..=address).next_back()?;
    (address - start < size).then(|| (kind, start + size - address))
}

/// Whether HIP knows the range, which must then lie inside one allocation.
fn known(address: usize, bytes: usize) -> Result<bool> {
    let found = find(address);
    require(address != 0 && found.is_none_or(|(_, room)| bytes <= room), hipErrorInvalidValue)?;
    Ok(found.is_some())
}

/// Ends the process if a kernel's arguments point into the memory of a device that it cannot reach.
pub fn check_reachable(arguments: &[u8], device: usize, kernel: &str) {
    for word in arguments.chunks_exact(8).map(|word| usize::from_ne_bytes(word.try_into().unwrap()))
    {
        if let Some((Kind::Device(owner), _)) = find(word)
            && !device::reaches(device, owner)
        {
            fatal(format!("`{kernel}` on device {device} was given memory of device {owner}"));
        }
    }
}

/// Whether the range lies in one allocation of the current device.
pub fn is_on_device(address: usize, bytes: usize) -> bool {
    let own = [Kind::Device(device::current()), Kind::Managed];
    find(address).is_some_and(|(kind, room)| own.contains(&kind) && bytes <= room)
}

/// Makes a module's variable known.
pub fn adopt(start: usize, bytes: usize) {
    lock(&ALLOCATIONS).insert(start, (bytes, Kind::Variable));
}

fn allocate(bytes: usize, kind: Kind) -> Result<*mut c_void> {
    if bytes == 0 {
        return Ok(ptr::null_mut());
    }
    let mut allocations = lock(&ALLOCATIONS);
    let capacity = if let Kind::Device(_) = kind { settings().memory_bytes } else { HOST_BYTES };
    require(bytes <= capacity - used(&allocations, kind), hipErrorOutOfMemory)?;
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    // SAFETY: the mapping is new, and the bytes that are opened and written lie inside it.
    let start = unsafe {
        let mapping = libc::mmap(ptr::null_mut(), bytes + 2 * PAGE, libc::PROT_NONE, flags, -1, 0);
        require(mapping != libc::MAP_FAILED, hipErrorOutOfMemory)?;
        let start = mapping.add(PAGE);
        libc::mprotect(start, bytes, libc::PROT_READ | libc::PROT_WRITE);
        start.write_bytes(UNWRITTEN, bytes.min(SPOILED_BYTES));
        start
    };
    allocations.insert(start as usize, (bytes, kind));
    Ok(start)
}

/// Frees memory once the devices that could use it are idle, as ROCm does.
fn release(start: *mut c_void, expected: fn(Kind) -> bool) -> Result {
    if start.is_null() {
        return Ok(());
    }
    let entry = lock(&ALLOCATIONS).remove(&start.addr()).filter(|entry| expected(entry.1));
    let Some((bytes, kind)) = entry else { fatal(format!("{start:?} is not this call's to free")) };
    drain(if let Kind::Device(owner) = kind { Some(owner) } else { None });
    if kind != Kind::Registered {
        // SAFETY: this is the mapping that `allocate` made.
        unsafe { libc::munmap(start.sub(PAGE), bytes + 2 * PAGE) };
    }
    Ok(())
}

/// # Safety
/// Both ranges must stay valid as HIP requires: pageable ones for the call, others until done.
unsafe fn copy(to: usize, from: usize, bytes: usize, stream: hipStream_t) -> Result {
    let stream = Stream::get(stream)?;
    if bytes == 0 {
        return Ok(());
    }
    let (to_known, from_known) = (known(to, bytes)?, known(from, bytes)?);
    // A small pageable source is staged. Any other pageable side makes the call wait.
    let stages = to_known && !from_known && bytes <= 1 << 20;
    // SAFETY: the caller vouches for the source.
    let staged =
        stages.then(|| unsafe { slice::from_raw_parts(from as *const u8, bytes) }.to_vec());
    let done = stream.submit(move || {
        let from = staged.as_ref().map_or(from as *const u8, |staged| staged.as_ptr());
        // SAFETY: the caller vouches for both ranges.
        unsafe { (to as *mut u8).copy_from(from, bytes) }
    });
    if !(stages || to_known && from_known) {
        done.wait();
    }
    Ok(())
}

export! { Hip;
    fn hipMemGetInfo(free: *mut usize, total: *mut usize) {
        let used = used(&lock(&ALLOCATIONS), Kind::Device(device::current()));
        give(free, settings().memory_bytes - used).and(give(total, settings().memory_bytes))
    }

    fn hipMalloc(out: *mut *mut c_void, bytes: usize) {
        give(out, allocate(bytes, Kind::Device(device::current()))?)
    }

    fn hipMallocManaged(out: *mut *mut c_void, bytes: usize, _flags: c_uint) {
        require(bytes > 0, hipErrorInvalidValue)?;
        give(out, allocate(bytes, Kind::Managed)?)
    }

    fn hipHostMalloc(out: *mut *mut c_void, bytes: usize, _flags: c_uint) {
        give(out, allocate(bytes, Kind::Pinned)?)
    }

    fn hipMemAdvise(start: *const c_void, bytes: usize, _advice: c_int, device: c_int) {
        device::checked(device)?;
        require(bytes > 0 && known(start.addr(), bytes)?, hipErrorInvalidValue)
    }

    fn hipHostRegister(start: *mut c_void, bytes: usize, _flags: c_uint) {
        require(!start.is_null() && bytes > 0, hipErrorInvalidValue)?;
        require(find(start.addr()).is_none(), hipErrorHostMemoryAlreadyRegistered)?;
        lock(&ALLOCATIONS).insert(start.addr(), (bytes, Kind::Registered));
        Ok(())
    }

    fn hipFree(start: *mut c_void) {
        release(start, |kind| matches!(kind, Kind::Device(_) | Kind::Managed))
    }

    fn hipHostFree(start: *mut c_void) {
        release(start, |kind| kind == Kind::Pinned)
    }

    fn hipHostUnregister(start: *mut c_void) {
        release(start, |kind| kind == Kind::Registered)
    }

    fn hipMemcpyAsync(to: *mut c_void, from: *const c_void, bytes: usize, kind: c_int, stream: hipStream_t) {
        require((0..=hipMemcpyDefault).contains(&kind), hipErrorInvalidMemcpyDirection)?;
        copy(to as usize, from as usize, bytes, stream)
    }

    fn hipMemcpyPeerAsync(
        to: *mut c_void, to_device: c_int, from: *const c_void, from_device: c_int,
        bytes: usize, stream: hipStream_t,
    ) {
        device::checked(to_device).and(device::checked(from_device))?;
        copy(to as usize, from as usize, bytes, stream)
    }

    fn hipMemsetAsync(to: *mut c_void, value: c_int, bytes: usize, stream: hipStream_t) {
        let (stream, to) = (Stream::get(stream)?, to as usize);
        if bytes > 0 {
            require(known(to, bytes)?, hipErrorInvalidValue)?;
            stream.submit(move || (to as *mut u8).write_bytes(value as u8, bytes));
        }
        Ok(())
    }
}
