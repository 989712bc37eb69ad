//! Hashes of keys that are many small words, where the default hasher would be much of the time that it
//! takes to find or make a plan.

use std::hash::Hasher;

pub(super) use rustc_hash::FxBuildHasher as Words;

/// A hash that is wide enough to stand for its key.
pub(super) struct Digest(Vec<u8>);

impl Default for Digest {
    fn default() -> Self {
        Self(Vec::with_capacity(4096))
    }
}

impl Digest {
    pub fn finish128(&self) -> u128 {
        xxhash_rust::xxh3::xxh3_128(&self.0)
    }
}

/// It gathers the bytes first, which is several times quicker than hashing each word as it comes.
impl Hasher for Digest {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        self.finish128() as u64
    }
}
