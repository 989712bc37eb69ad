//! Global memory, as a card sees it.

use std::cell::Cell;
use std::sync::Arc;

use crate::Result;

/// Flat addresses from here on lead to the group's shared memory. The kernel driver chooses it.
pub const SHARED_APERTURE: u64 = 1 << 48;
/// Flat addresses from here on lead to the lane's scratch memory.
pub const PRIVATE_APERTURE: u64 = 2 << 48;

/// A run of a card's addresses, with the memory of this process that backs it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Region {
    /// The first address.
    pub start: u64,
    /// The length in bytes.
    pub len: u64,
    /// The address in this process of the first byte.
    pub host: usize,
    /// Whether the card may write it.
    pub writable: bool,
    /// Whether the card keeps it coherent with the host, by going round its own caches.
    pub fine_grained: bool,
}

impl Region {
    #[inline(always)]
    fn allows(&self, address: u64, len: usize, write: bool) -> bool {
        let offset = address.wrapping_sub(self.start);
        offset < self.len && len as u64 <= self.len - offset && (self.writable || !write)
    }
}

/// The page tables of a card.
///
/// # Safety
/// The host memory of a region must stay readable, and writable if the region is, for as long as
/// a dispatch uses it.
pub unsafe trait AddressSpace: Send + Sync {
    /// The region that holds an address, if it is mapped.
    fn find(&self, address: u64) -> Option<Region>;
}

/// An address space, with the regions that one dispatch has used lately, newest first.
pub struct Global {
    space: Arc<dyn AddressSpace>,
    recent: [Cell<Region>; 8],
}

impl Global {
    pub fn new(space: Arc<dyn AddressSpace>) -> Self {
        Self { space, recent: Default::default() }
    }

    /// Where `len` bytes at `address` are in this process.
    #[inline(always)]
    pub fn translate(&self, address: u64, len: usize, write: bool) -> Result<*mut u8> {
        let region = self.region(address, len, write)?;
        Ok((region.host + (address - region.start) as usize) as *mut u8)
    }

    #[inline(always)]
    pub fn region(&self, address: u64, len: usize, write: bool) -> Result<Region> {
        let newest = self.recent[0].get();
        if newest.allows(address, len, write) {
            Ok(newest)
        } else {
            self.search(address, len, write)
        }
    }

    fn search(&self, address: u64, len: usize, write: bool) -> Result<Region> {
        let allows = |region: &Region| region.allows(address, len, write);
        let known = self.recent.iter().position(|region| allows(&region.get()));
        let at = known.unwrap_or(self.recent.len() - 1);
        if known.is_none() {
            let access = if write { "write" } else { "read" };
            let stray = || format!("stray {access} of {len} bytes at {address:#x}");
            self.recent[at].set(self.find(address, len).filter(allows).ok_or_else(stray)?);
        }
        (0..at).rev().for_each(|i| self.recent[i].swap(&self.recent[i + 1]));
        Ok(self.recent[0].get())
    }

    /// The region of an access, joined to the next one if the access runs on into it.
    fn find(&self, address: u64, len: usize) -> Option<Region> {
        let first = self.space.find(address)?;
        if first.allows(address, len, false) {
            return Some(first);
        }
        let follows = |next: &Region| next.host == first.host + first.len as usize;
        let next = self.space.find(first.start + first.len).filter(follows)?;
        Some(Region {
            len: first.len + next.len,
            writable: first.writable && next.writable,
            ..first
        })
    }

    pub fn read<const N: usize>(&self, address: u64) -> Result<[u8; N]> {
        // SAFETY: the address space vouches for the `N` bytes that were translated.
        Ok(unsafe { self.translate(address, N, false)?.cast::<[u8; N]>().read() })
    }

    pub fn read_word(&self, address: u64) -> Result<u32> {
        self.read(address).map(u32::from_le_bytes)
    }
}
