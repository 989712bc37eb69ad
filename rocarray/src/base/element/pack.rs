//! How values travel in a kernel's arguments: leaf by leaf in the order of declaration, each at the
//! next multiple of its size. The leaves are those of [`Type::parts`](super::Type::parts), so an
//! enum has placeholders for the fields of its other variants.

use smallvec::SmallVec;

use super::DeviceValue;

/// Writes arguments. It allocates only past 256 bytes.
#[derive(Clone, Default)]
pub struct Packer {
    words: SmallVec<[u64; 32]>,
    bytes: usize,
}

impl Packer {
    #[inline]
    pub(crate) fn of(value: &impl DeviceValue) -> Self {
        let mut packer = Self::default();
        value.pack(&mut packer);
        packer
    }

    /// Appends the low `size` bytes of `bits`, whose other bytes are zero.
    #[inline]
    pub fn leaf(&mut self, bits: u64, size: usize) {
        let offset = self.bytes.next_multiple_of(size);
        match self.words.get_mut(offset / 8) {
            Some(word) => *word |= bits << (offset % 8 * 8),
            None => self.words.push(bits),
        }
        self.bytes = offset + size;
    }

    /// Appends leaves of 8 bytes.
    #[inline]
    pub(crate) fn wide_leaves<const N: usize>(&mut self, leaves: [u64; N]) {
        for leaf in &leaves {
            self.words.push(*leaf);
        }
        self.bytes = 8 * self.words.len();
    }

    #[inline]
    pub(crate) fn as_words(&self) -> &[u64] {
        &self.words
    }

    #[inline]
    pub(crate) fn words(&mut self) -> &mut [u64] {
        &mut self.words
    }
}

/// Reads what a [`Packer`] wrote.
pub struct Unpacker<'a> {
    words: &'a [u64],
    bytes: usize,
}

impl<'a> Unpacker<'a> {
    /// Starts at the first leaf.
    #[inline]
    pub fn new(words: &'a [u64]) -> Self {
        Self { words, bytes: 0 }
    }

    /// The next `count` leaves of 8 bytes.
    #[inline]
    pub(crate) fn wide_leaves(&mut self, count: usize) -> &'a [u64] {
        let first = self.bytes.div_ceil(8);
        if count > 0 {
            self.bytes = 8 * (first + count);
        }
        &self.words[first..][..count]
    }

    /// The next leaf of `size` bytes, zero-extended.
    #[inline]
    pub fn leaf(&mut self, size: usize) -> u64 {
        let offset = self.bytes.next_multiple_of(size);
        self.bytes = offset + size;
        (self.words[offset / 8] >> (offset % 8 * 8)) & (u64::MAX >> (64 - 8 * size))
    }
}
