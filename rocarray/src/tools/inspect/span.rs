//! A range of a file or of memory. Every offset that a file claims is checked here.

use std::fs;
use std::io::{Read, Seek, SeekFrom};
use std::sync::Arc;

use object::read::ReadCache;
use parking_lot::Mutex;

use crate::toolchain::binary::elf::{Malformed, Parsed};

/// The most that is read into memory at once.
const MAX_READ_BYTES: u64 = 2 << 30;

enum Storage {
    File(Mutex<fs::File>),
    Memory(Vec<u8>),
}

#[derive(Clone)]
pub(super) struct Span {
    storage: Arc<Storage>,
    start: u64,
    len: u64,
}

/// An empty vector with this capacity, or an error if the machine lacks the memory.
pub(super) fn room_for(len: usize) -> Parsed<Vec<u8>> {
    let mut bytes = Vec::new();
    let refused = |_| Malformed(format!("it is oversized: {len} bytes do not fit in memory"));
    bytes.try_reserve_exact(len).map_err(refused).map(|()| bytes)
}

impl Span {
    pub fn of_file(file: fs::File, len: u64) -> Self {
        Self { storage: Arc::new(Storage::File(Mutex::new(file))), start: 0, len }
    }

    pub fn of_bytes(bytes: Vec<u8>) -> Self {
        Self { len: bytes.len() as u64, start: 0, storage: Arc::new(Storage::Memory(bytes)) }
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn part(&self, offset: u64, len: u64) -> Parsed<Self> {
        if offset.checked_add(len).is_none_or(|end| end > self.len) {
            let (start, end) = (self.start.saturating_add(offset), self.start + self.len);
            return Err(Malformed(format!(
                "it is truncated or damaged: {len} bytes at offset {start} pass the end, at {end}"
            )));
        }
        Ok(Self { storage: self.storage.clone(), start: self.start + offset, len })
    }

    pub fn after(&self, offset: u64) -> Parsed<Self> {
        self.part(offset, self.len.saturating_sub(offset))
    }

    fn fill(&self, offset: u64, bytes: &mut [u8]) -> Parsed<()> {
        let start = self.part(offset, bytes.len() as u64)?.start;
        match &*self.storage {
            Storage::Memory(all) => bytes.copy_from_slice(&all[start as usize..][..bytes.len()]),
            Storage::File(file) => {
                let mut file = file.lock();
                let read = file.seek(SeekFrom::Start(start)).and_then(|_| file.read_exact(bytes));
                read.map_err(|error| Malformed(error.to_string()))?;
            }
        }
        Ok(())
    }

    pub fn read(&self) -> Parsed<Vec<u8>> {
        if self.len > MAX_READ_BYTES {
            return Err(Malformed(format!("it is oversized: one part has {} bytes", self.len)));
        }
        let mut bytes = room_for(self.len as usize)?;
        bytes.resize(self.len as usize, 0);
        self.fill(0, &mut bytes).map(|()| bytes)
    }

    /// A little-endian number of `width` bytes.
    pub fn number(&self, offset: u64, width: u64) -> Parsed<u64> {
        let mut bytes = [0; 8];
        self.fill(offset, &mut bytes[..width as usize]).map(|()| u64::from_le_bytes(bytes))
    }

    pub fn starts_with(&self, magic: &[u8]) -> bool {
        self.part(0, magic.len() as u64).and_then(|start| start.read()).is_ok_and(|s| s == magic)
    }

    /// The span as the `object` crate reads it: on demand, keeping what was read.
    pub fn reader(&self) -> ReadCache<Cursor> {
        // The crate reads 256 bytes for even the shortest name.
        let budget = self.len.saturating_mul(16).min(MAX_READ_BYTES);
        ReadCache::new(Cursor { span: self.clone(), at: 0, budget })
    }
}

pub(super) struct Cursor {
    span: Span,
    at: u64,
    /// What may still be read. Sections can overlap, so the span's length is no bound.
    budget: u64,
}

impl object::read::ReadCacheOps for Cursor {
    fn len(&mut self) -> Result<u64, ()> {
        Ok(self.span.len)
    }

    fn seek(&mut self, at: u64) -> Result<u64, ()> {
        self.at = at;
        Ok(at)
    }

    fn read(&mut self, bytes: &mut [u8]) -> Result<usize, ()> {
        let len = bytes.len().min(self.span.len.saturating_sub(self.at) as usize);
        self.read_exact(&mut bytes[..len]).map(|()| len)
    }

    fn read_exact(&mut self, bytes: &mut [u8]) -> Result<(), ()> {
        self.budget = self.budget.checked_sub(bytes.len() as u64).ok_or(())?;
        self.span.fill(self.at, bytes).map_err(drop)?;
        self.at += bytes.len() as u64;
        Ok(())
    }
}
