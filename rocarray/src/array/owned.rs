//! The array that owns its memory.

use super::bytes::upload;
use super::convert::fill_with_placeholders;
use super::dims::{Dims, IntoDims, checked_bytes};
use super::layout::Layout;
use crate::ir::placement::Conversion;
use crate::runtime::{Buffer, capture, held, profile};
use crate::{Device, Element, Result};
use std::marker::PhantomData;
use std::ptr;

/// An N-dimensional, row-major array in the memory of one device.
///
/// Constructors use [`Device::current`]. Work on an array is queued; reading it from the host
/// waits for that work, and reports its faults.
///
/// ```
/// # use rocarray::prelude::*;
/// let m = RocArray::from(&[1, 2, 3, 4, 5, 6]).reshape([2, 3])?;
/// assert_eq!(m.shape(), [2, 3]);
/// assert_eq!(m.t().to_vec()?, [1, 4, 2, 5, 3, 6]);
/// # Ok::<(), rocarray::Error>(())
/// ```
pub struct RocArray<T> {
    pub(crate) buffer: Buffer,
    pub(crate) layout: Layout,
    element: PhantomData<T>,
}

impl<T: Element> RocArray<T> {
    /// A one-dimensional copy of host data. [`RocArray::from`] does the same, and panics where this
    /// fails.
    ///
    /// ```
    /// let x = rocarray::RocArray::from_slice(&[true, false])?;
    /// assert_eq!(x.len(), 2);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    pub fn from_slice(data: &[T]) -> Result<Self> {
        let _call = profile::call();
        Self::from_slice_on(&Device::current()?, data)
    }

    /// The same elements under another shape. Nothing is copied.
    ///
    /// ```
    /// let m = rocarray::RocArray::<u8>::zeros(6)?.reshape([3, 2])?;
    /// assert_eq!(m.shape(), [3, 2]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    pub fn reshape(mut self, shape: impl IntoDims) -> Result<Self> {
        self.layout =
            Layout::row_major(self.layout.reshape(shape.into_dims(), size_of::<T>())?.shape);
        Ok(self)
    }

    /// The bytes of a new array on `device`, if it can exist.
    #[inline]
    pub(super) fn bytes_on(device: &Device, shape: &[usize]) -> Result<usize> {
        if T::__IS_CONVERTED && !device.is_cpu() {
            Conversion::for_gpu::<T>()?;
        }
        checked_bytes::<T>(shape)
    }

    /// The first element of an array on the CPU.
    pub(crate) fn start(&self) -> *mut T {
        ptr::with_exposed_provenance_mut(self.buffer.address() as usize)
    }

    pub(crate) fn from_slice_on(device: &Device, data: &[T]) -> Result<Self> {
        // SAFETY: the upload writes every element.
        let array = unsafe { Self::result_with(Buffer::new, device, &[data.len()]) }?;
        // SAFETY: the array is new, so nothing else refers to it.
        unsafe { upload(&array.buffer, 0, data) }?;
        Ok(array)
    }

    /// An array that holds whatever its memory last held.
    ///
    /// # Safety
    /// Every element must be written before any is read, even if a kernel faults.
    pub(crate) unsafe fn uninit_on(device: &Device, shape: &[usize]) -> Result<Self> {
        let array = Self::from_parts(
            Buffer::new(device, Self::bytes_on(device, shape)?)?,
            Dims::from_slice(shape),
        );
        // A kernel that is refused its stack writes nothing.
        Ok(array.with_valid_tags())
    }

    /// As [`uninit_on`](Self::uninit_on), for an array that held work may write. It then has no memory
    /// until it needs some.
    ///
    /// # Safety
    /// As for `uninit_on`.
    #[inline]
    pub(crate) unsafe fn result_on(device: &Device, shape: &[usize]) -> Result<Self> {
        let new = if held::is_holding(device) { Buffer::late } else { Buffer::new };
        // SAFETY: the caller's promise.
        unsafe { Self::result_with(new, device, shape) }
    }

    /// An array in a `new` buffer, for a copy or a pass. Those write every element or return an error.
    ///
    /// # Safety
    /// As for [`uninit_on`](Self::uninit_on).
    #[inline]
    pub(super) unsafe fn result_with(
        new: fn(&Device, usize) -> Result<Buffer>,
        device: &Device,
        shape: &[usize],
    ) -> Result<Self> {
        let buffer = new(device, Self::bytes_on(device, shape)?)?;
        let array = Self::from_parts(buffer, Dims::from_slice(shape));
        // Work that a graph records may never run.
        Ok(if T::__IS_CONVERTED && capture::is_active() { array.with_valid_tags() } else { array })
    }

    /// Fills a new array on the CPU with placeholders, if it has tags, for which not even zeros are valid.
    #[inline]
    fn with_valid_tags(self) -> Self {
        if Conversion::of::<T>().is_some_and(|own| own.is_tagged) && self.buffer.device().is_cpu() {
            // SAFETY: the array is new, and no work is ever under way on the CPU's free memory.
            unsafe { fill_with_placeholders(self.start(), self.layout.len()) };
        }
        self
    }

    /// `buffer` must hold the elements of `shape`, in row-major order.
    pub(crate) fn from_parts(buffer: Buffer, shape: Dims) -> Self {
        let layout = Layout::row_major(shape);
        assert!(layout.len() * size_of::<T>() <= buffer.len(), "the buffer is too short");
        Self { buffer, layout, element: PhantomData }
    }
}

/// The value of `result`, for operations that std gives no way to fail.
#[track_caller]
pub(super) fn or_panic<T>(result: Result<T>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => panic!("{error}"),
    }
}

macro_rules! from_host {
    ($([$($generics:tt)*] $t:ty;)*) => {$(
        impl<T: Element, $($generics)*> From<$t> for RocArray<T> {
            /// Copies host data to the current device.
            ///
            /// # Panics
            /// Where [`RocArray::from_slice`] fails.
            #[track_caller]
            fn from(data: $t) -> Self {
                or_panic(Self::from_slice(&data[..]))
            }
        }
    )*};
}

from_host! {
    [] &[T];
    [] &Vec<T>;
    [] Vec<T>;
    [const N: usize] &[T; N];
    [const N: usize] [T; N];
}

impl<T: Element> Clone for RocArray<T> {
    /// Copies the array on its device.
    ///
    /// # Panics
    /// Where [`RocArray::to_device`] fails.
    #[track_caller]
    fn clone(&self) -> Self {
        or_panic(self.to_device(self.device()))
    }
}
