//! Reads variables by address, to learn where a graph's capture has moved its arrays.
//!
//! A pointer could not be used for that, since a variable may be borrowed or gone. The system reads
//! it instead, which only Linux offers.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

const WORD: usize = size_of::<u64>();
/// How much of a closure is looked at, and of each variable that it borrows.
const CLOSURE_BYTES: usize = 64 * WORD;
const VARIABLE_BYTES: usize = 4096;

/// The process's own memory.
pub(super) struct Memory(File);

impl Memory {
    pub fn open() -> Option<Self> {
        File::open("/proc/self/mem").ok().map(Self)
    }

    /// Up to `len` bytes, as far as they are mapped.
    fn read(&mut self, address: u64, len: usize) -> Vec<u8> {
        let mut bytes = vec![0; len];
        let read = self.0.seek(SeekFrom::Start(address)).and_then(|_| self.0.read(&mut bytes));
        bytes.truncate(read.unwrap_or(0));
        bytes
    }

    pub fn word(&mut self, address: usize) -> Option<u64> {
        first_word(&self.read(address as u64, WORD))
    }
}

fn first_word(bytes: &[u8]) -> Option<u64> {
    bytes.first_chunk().copied().map(u64::from_ne_bytes)
}

/// Copies of some variables, each with its address.
#[derive(Default)]
pub(super) struct Snapshot(Vec<(u64, Vec<u8>)>);

impl Snapshot {
    /// Copies what each word of `closure` points to, if anything.
    pub fn of_borrowed_by<F: ?Sized>(closure: &F) -> Self {
        let Some(mut memory) = Memory::open() else { return Self::default() };
        let address = std::ptr::from_ref(closure).cast::<u8>().expose_provenance() as u64;
        let own = memory.read(address, size_of_val(closure).min(CLOSURE_BYTES));
        let pointers = own.chunks(WORD).filter_map(first_word);
        Self(pointers.map(|start| (start, memory.read(start, VARIABLE_BYTES))).collect())
    }

    /// The addresses that held `word`.
    pub fn places_of(&self, word: u64) -> impl Iterator<Item = usize> {
        self.0.iter().flat_map(move |(start, bytes)| {
            let places = (*start as usize..).step_by(WORD);
            let words = bytes.chunks(WORD).map(first_word).zip(places);
            words.filter_map(move |(found, place)| (found == Some(word)).then_some(place))
        })
    }

    pub fn word(&self, address: usize) -> Option<u64> {
        self.0.iter().find_map(|(start, bytes)| {
            first_word(bytes.get((address as u64).checked_sub(*start)? as usize..)?)
        })
    }
}
