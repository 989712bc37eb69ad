//! The elements of a buffer that a statement reads or writes, and how two such sets lie.

use smallvec::SmallVec;

/// For each axis of a dense array, an offset and its step for each axis of a view. These are the
/// parameters of a [`Kind::View`](crate::fusion::Kind::View).
pub(super) type Map = SmallVec<[i64; 20]>;

#[derive(Clone, Copy)]
pub(super) struct View<'s> {
    pub offset: i64,
    pub shape: &'s [i64],
    pub strides: &'s [i64],
    pub element_bytes: i64,
}

/// `==` on slices calls the C library, which takes far longer than a loop over so few numbers.
#[inline]
pub(super) fn are_equal<T: PartialEq>(a: &[T], b: &[T]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a == b)
}

impl PartialEq for View<'_> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        (self.offset, self.element_bytes) == (other.offset, other.element_bytes)
            && are_equal(self.shape, other.shape)
            && are_equal(self.strides, other.strides)
    }
}

impl<'s> View<'s> {
    /// `sizes` start with those of a [`Kind::Array`](crate::fusion::Kind::Array).
    #[inline]
    pub fn new(sizes: &'s [i64], rank: usize, element_bytes: usize) -> Self {
        let (shape, strides) = (&sizes[..rank], &sizes[rank + 1..2 * rank + 1]);
        Self { offset: sizes[rank], shape, strides, element_bytes: element_bytes as i64 }
    }

    #[inline]
    pub fn len(&self) -> i64 {
        self.shape.iter().product()
    }

    /// The length and the stride of each axis that is longer than 1.
    pub fn long_axes(&self) -> impl DoubleEndedIterator<Item = (i64, i64)> + use<'s> {
        self.shape.iter().copied().zip(self.strides.iter().copied()).filter(|axis| axis.0 > 1)
    }

    /// The bytes of its distinct elements, or about that many.
    pub fn bytes(&self) -> f64 {
        let moving = self.long_axes().filter(|axis| axis.1 != 0);
        moving.map(|axis| axis.0 as f64).product::<f64>() * self.element_bytes as f64
    }

    /// Whether its elements lie side by side in row-major order.
    #[inline]
    pub fn is_dense(&self) -> bool {
        let mut pitch = 1;
        self.long_axes()
            .rev()
            .all(|(len, stride)| stride == std::mem::replace(&mut pitch, len * stride))
    }

    /// Its lowest and its highest element.
    pub fn ends(&self) -> (i64, i64) {
        let reaches = self.long_axes().map(|(len, stride)| (len - 1) * stride);
        reaches
            .fold((self.offset, self.offset), |(low, high), by| (low + by.min(0), high + by.max(0)))
    }

    /// Whether all of its bytes lie before those of `other`, or all after them.
    pub fn is_apart_from(&self, other: &Self) -> bool {
        let is_before =
            |a: &Self, b: &Self| (a.ends().1 + 1) * a.element_bytes <= b.ends().0 * b.element_bytes;
        is_before(self, other) || is_before(other, self)
    }

    /// Where its elements are in a dense array of this shape that fills the buffer, if each of its
    /// axes runs along one of those.
    pub fn within(&self, shape: &[i64]) -> Option<Map> {
        let row = 1 + self.shape.len();
        let (mut map, mut rest) = (Map::from_elem(0, shape.len() * row), self.offset);
        let (mut strides, mut pitch) =
            (Map::from_slice(self.strides), shape.iter().product::<i64>());
        for (own, &len) in map.chunks_exact_mut(row).zip(shape) {
            pitch /= len;
            (own[0], rest) = (rest / pitch, rest % pitch);
            let (mut low, mut high) = (own[0], own[0]);
            for (axis, stride) in strides.iter_mut().enumerate() {
                if len > 1 && self.shape[axis] > 1 && *stride % pitch == 0 {
                    own[1 + axis] = std::mem::take(stride) / pitch;
                    let reach = own[1 + axis] * (self.shape[axis] - 1);
                    (low, high) = (low + reach.min(0), high + reach.max(0));
                }
            }
            if low < 0 || high >= len {
                return None;
            }
        }
        Some(map)
    }
}
