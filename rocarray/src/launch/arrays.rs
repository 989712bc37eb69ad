//! How a launch sees the arrays and views that it is given.

use super::computed::{ComputedSlice, ConsumedView};
use crate::Element;
use crate::runtime::{Buffer, Parts, Place, Region};

/// An array or a view without its element type.
///
/// Element `[i, j, ..]` is `offset + i * strides[0] + j * strides[1] + ..` elements into the
/// buffer, and inside it for every index below `shape`. An empty view has offset 0. The elements
/// of a view that came from an [`AsArrayMut`] are all distinct.
#[derive(Clone, Copy)]
pub struct RawView<'a> {
    pub(crate) buffer: &'a Buffer,
    pub(crate) offset: usize,
    pub(crate) shape: &'a [usize],
    pub(crate) strides: &'a [isize],
}

impl RawView<'_> {
    /// The number of elements.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// The bytes of its elements, of this size each, but no more than its buffer has.
    pub(crate) fn bytes(&self, size: usize) -> usize {
        (self.len() * size).min(self.buffer.len())
    }

    /// Whether the elements lie side by side in row-major order.
    #[inline]
    pub(crate) fn is_contiguous(&self) -> bool {
        let mut expected = 1;
        for (&len, &stride) in self.shape.iter().zip(self.strides).rev() {
            if len != 1 && stride != expected {
                return self.shape.contains(&0);
            }
            expected *= len as isize;
        }
        true
    }

    /// Confines the work that lists the view's buffer at `place` to its elements, of `size` bytes.
    #[inline]
    pub(crate) fn confine(&self, parts: &mut Parts, place: Place, size: usize) {
        #[inline(never)]
        fn in_part(view: &RawView<'_>, parts: &mut Parts, place: Place, size: usize) {
            let axes =
                view.shape.iter().zip(view.strides).map(|(&len, &by)| (len as i64, by as i64));
            parts.confine(place, [Some(Region::of_view(size, view.offset as i64, axes))]);
        }
        if self.buffer.is_used_in_part(self.len() * size) {
            in_part(self, parts, place, size);
        }
    }

    /// The address of the first element, for elements of `size` bytes.
    #[inline]
    pub(crate) fn address(&self, size: usize) -> u64 {
        self.buffer.address() + (self.offset * size) as u64
    }
}

pub(crate) mod sealed {
    pub trait Sealed {}
    impl<A: Sealed + ?Sized> Sealed for &A {}
    impl<A: Sealed + ?Sized> Sealed for &mut A {}
}

/// An array or a view that a kernel can read.
///
/// ```
/// use rocarray::{AsArray, RocArray};
/// fn readable(_: &impl AsArray<f32>) {}
/// let m = RocArray::<f32>::zeros([2, 3])?;
/// readable(&m);
/// readable(&m.t());
/// # Ok::<(), rocarray::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "expected a device array of `{T}`, found `{Self}`",
    note = "pass a `RocArray<{T}>` or a view of one; `eval()?` makes an array of an expression, and `RocArray::from(&data)` of host data"
)]
pub trait AsArray<T: Element>: sealed::Sealed {
    #[doc(hidden)]
    fn raw(&self) -> RawView<'_>;

    /// Present for an argument that has no elements in memory, and so no [`raw`](Self::raw) view.
    #[doc(hidden)]
    #[inline]
    fn __computed(&self) -> Option<ComputedSlice<'_>> {
        None
    }

    /// The same for an argument whose elements go to an epilogue.
    #[doc(hidden)]
    #[inline]
    fn __consumed(&self) -> Option<ConsumedView<'_>> {
        None
    }
}

/// An array or a mutable view that a kernel can write.
///
/// ```
/// use rocarray::{AsArrayMut, RocArray, s};
/// fn writable(_: &mut impl AsArrayMut<f32>) {}
/// let mut x = RocArray::<f32>::zeros(8)?;
/// writable(&mut x);
/// writable(&mut x.slice_mut(s![2..])?);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "expected a writable device array of `{T}`, found `{Self}`",
    note = "pass a `RocArray<{T}>`, or a view made by `view_mut` or `slice_mut`"
)]
pub trait AsArrayMut<T: Element>: AsArray<T> {}

impl<T: Element, A: AsArray<T> + ?Sized> AsArray<T> for &A {
    #[inline]
    fn raw(&self) -> RawView<'_> {
        A::raw(self)
    }

    #[inline]
    fn __computed(&self) -> Option<ComputedSlice<'_>> {
        A::__computed(self)
    }
}

impl<T: Element, A: AsArray<T> + ?Sized> AsArray<T> for &mut A {
    #[inline]
    fn raw(&self) -> RawView<'_> {
        A::raw(self)
    }
}

impl<T: Element, A: AsArrayMut<T> + ?Sized> AsArrayMut<T> for &mut A {}
