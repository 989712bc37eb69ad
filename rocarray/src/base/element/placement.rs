//! Moves values between Rust's layout and a GPU's, one leaf at a time.

use super::Element;

/// Where a GPU keeps a value and its parts.
///
/// Each method takes bytes that start where the value does.
pub struct Placement {
    /// From the start of the value that holds this one.
    pub(crate) offset: usize,
    pub(crate) size: usize,
    pub(crate) tag: TagCode,
    /// One for each of [`Type::parts`](super::Type::parts). An array has one for all its elements.
    pub(crate) parts: Vec<Placement>,
}

/// The number that stands for each variant.
#[derive(Default)]
pub(crate) struct TagCode {
    pub offset: usize,
    /// Whether the number has two bytes, and not one.
    pub is_wide: bool,
    /// `count` numbers from `first` on stand for the variants in order, less `unnumbered`.
    pub first: u32,
    pub count: u32,
    /// The variant whose own fields fill the tag's place, or one past the last variant.
    pub unnumbered: u32,
    /// The variant that every other number means.
    pub otherwise: u32,
}

impl Placement {
    /// Writes a part.
    #[inline]
    pub fn put<T: Element>(&self, part: usize, value: &T, bytes: &mut [u8]) {
        let part = &self.parts[part];
        value.__encode(part, &mut bytes[part.offset..]);
    }

    /// Reads a part.
    #[inline]
    pub fn get<T: Element>(&self, part: usize, bytes: &[u8]) -> T {
        let part = &self.parts[part];
        T::__decode(part, &bytes[part.offset..])
    }

    /// Whether a part lies at Rust's `offset`, and can be copied as it is.
    pub fn is_verbatim<T: Element>(&self, part: usize, offset: usize) -> bool {
        let part = &self.parts[part];
        size_of::<T>() == 0 || (part.offset == offset && T::__is_verbatim(part))
    }

    /// Writes the tag.
    #[inline]
    pub fn put_variant(&self, variant: u32, bytes: &mut [u8]) {
        let TagCode { offset, is_wide, first, unnumbered, .. } = self.tag;
        if variant != unnumbered {
            let [low, high, ..] = (first + variant - u32::from(variant > unnumbered)).to_le_bytes();
            bytes[offset] = low;
            if is_wide {
                bytes[offset + 1] = high;
            }
        }
    }

    /// Reads the tag, as a kernel does. Any bytes mean some variant.
    #[inline]
    pub fn variant(&self, bytes: &[u8]) -> u32 {
        let TagCode { offset, is_wide, first, count, unnumbered, otherwise } = self.tag;
        if count == 0 {
            return otherwise;
        }
        let high = if is_wide { bytes[offset + 1] } else { 0 };
        let rank = u32::from_le_bytes([bytes[offset], high, 0, 0]).wrapping_sub(first);
        if rank < count { rank + u32::from(rank >= unnumbered) } else { otherwise }
    }
}
