//! Arrays that the host reads and writes in place.

use super::bytes::{bool_offsets, check_same_len};
use super::convert::check_shared_layout;
use super::copy::copy_across;
use super::dims::{IntoDims, checked_bytes};
use super::layout::Layout;
use super::owned::RocArray;
use crate::launch::arrays::{AsArray, AsArrayMut, RawView};
use crate::runtime::{Buffer, Reporting, capture, host_vec, profile};
use crate::{Device, Element, Error, Result};
use std::marker::PhantomData;
use std::{fmt, ptr, slice};

/// Page-locked host memory. Copies between it and a device run at the speed of the bus, beside
/// kernels on other streams, and return at once.
///
/// There is no guard to wait on or to forget: the array knows its copies, and waits for them before
/// it shows or frees its memory. Nothing is converted, so its elements hold no tuple, `Option` or enum.
///
/// ```
/// # use rocarray::prelude::*;
/// let mut host = PinnedArray::from_slice(&[1, 2, 3])?;
/// let mut x = RocArray::<i32>::zeros(3)?;
/// host.copy_to(&mut x)?; // returns at once
/// host.as_mut_slice()?.fill(0); // waits for the copy
/// host.copy_from(&x)?;
/// assert_eq!(host.as_slice()?, [1, 2, 3]);
/// # Ok::<(), rocarray::Error>(())
/// ```
pub struct PinnedArray<T> {
    buffer: Buffer,
    len: usize,
    element: PhantomData<T>,
}

impl<T: Element> PinnedArray<T> {
    /// `len` zeros, pinned for the current device and the others of its vendor.
    pub fn zeros(len: usize) -> Result<Self> {
        check_shared_layout::<T>("a pinned array")?;
        let bytes = checked_bytes::<T>(&[len])?;
        Ok(Self { buffer: Buffer::pinned(&Device::current()?, bytes)?, len, element: PhantomData })
    }

    /// A pinned copy of `data`.
    pub fn from_slice(data: &[T]) -> Result<Self> {
        let mut array = Self::zeros(data.len())?;
        array.copy_from_slice(data).map(|()| array)
    }

    /// Pins the elements of `data` where they are, and takes them: `data` is left empty. After an
    /// error it is as it was.
    ///
    /// ```
    /// let mut data = vec![1.0f32; 4096];
    /// let start = data.as_ptr();
    /// let pinned = rocarray::PinnedArray::register(&mut data)?;
    /// assert_eq!(pinned.into_vec()?.as_ptr(), start);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    pub fn register(data: &mut Vec<T>) -> Result<Self> {
        check_shared_layout::<T>("a pinned array")?;
        let len = data.len();
        Ok(Self {
            buffer: Buffer::registered(&Device::current()?, data)?,
            len,
            element: PhantomData,
        })
    }

    /// Waits for the copies, and gives the elements: the very vector, if it was
    /// [registered](Self::register).
    ///
    /// # Errors
    /// The faults that mark the elements. Call [`as_slice`](Self::as_slice) first to keep them even
    /// then. Other faults stay for the next wait.
    pub fn into_vec(self) -> Result<Vec<T>> {
        let start = settled::<T>(&self.buffer, self.len, true, Reporting::Marks)?;
        self.buffer.into_registered().or_else(|_kept| {
            let mut copy = host_vec(self.len)?;
            // SAFETY: the elements are valid, their buffer is alive, and no copy uses it.
            copy.extend_from_slice(unsafe { slice::from_raw_parts(start, self.len) });
            Ok(copy)
        })
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Waits for the copies into the array, and gives its elements.
    ///
    /// # Errors
    /// The faults that mark the array, and those that the wait covers.
    pub fn as_slice(&self) -> Result<&[T]> {
        // SAFETY: the elements are valid, and a copy into them needs `&mut self`.
        Ok(unsafe {
            slice::from_raw_parts(settled(&self.buffer, self.len, false, Reporting::All)?, self.len)
        })
    }

    /// Waits for the copies into and out of the array, and gives its elements.
    ///
    /// # Errors
    /// The faults that mark the array, and those that the wait covers.
    pub fn as_mut_slice(&mut self) -> Result<&mut [T]> {
        // SAFETY: the elements are valid, and any copy needs a borrow of `self`.
        Ok(unsafe {
            slice::from_raw_parts_mut(
                settled(&self.buffer, self.len, true, Reporting::All)?,
                self.len,
            )
        })
    }

    /// Waits for the copies into and out of the array, and overwrites its elements. Unlike a write
    /// through [`as_mut_slice`](Self::as_mut_slice), this clears the marks of failed launches.
    ///
    /// ```
    /// let mut host = rocarray::PinnedArray::<u8>::zeros(2)?;
    /// host.copy_from_slice(&[1, 2])?;
    /// assert_eq!(host.as_slice()?, [1, 2]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the lengths differ.
    pub fn copy_from_slice(&mut self, data: &[T]) -> Result<()> {
        check_same_len("copy_from_slice", &[self.len], data.len())?;
        let overwrite = self.buffer.overwrite(size_of_val(data));
        self.buffer.wait_for_host(true, Reporting::Nothing)?;
        // SAFETY: the buffer holds as many elements, and no copy or borrow uses them.
        unsafe { first::<T>(&self.buffer).copy_from_nonoverlapping(data.as_ptr(), self.len) };
        overwrite.end(Ok(()))
    }

    /// Queues a copy of the elements to an array or any view of the same length, in row-major order,
    /// on the calling thread's current stream. It takes nothing from the pool.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let (mut m, mut column) = (RocArray::from(&[1, 2, 3, 4]).reshape([2, 2])?, PinnedArray::zeros(2)?);
    /// column.copy_from(&m.slice(s![.., 1])?)?;
    /// column.copy_to(&mut m.slice_mut(s![.., 0])?)?;
    /// assert_eq!(m.to_vec()?, [2, 2, 4, 4]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    pub fn copy_to(&self, target: &mut impl AsArrayMut<T>) -> Result<()> {
        let (_call, target) = (profile::call(), target.raw());
        let own = self.layout_like("copy_to", target)?;
        // SAFETY: the target is borrowed exclusively, and `self` against writes.
        unsafe { copy_across::<T>(target, own.over(&self.buffer)) }
    }

    /// Queues a copy of an array or any view of the same length, in row-major order, on the calling
    /// thread's current stream. It takes nothing from the pool. [`copy_to`](Self::copy_to) has an
    /// example.
    #[track_caller]
    pub fn copy_from(&mut self, source: &impl AsArray<T>) -> Result<()> {
        let (_call, source) = (profile::call(), source.raw());
        let own = self.layout_like("copy_from", source)?;
        // SAFETY: `self` is borrowed exclusively, and the source against writes.
        unsafe { copy_across::<T>(own.over(&self.buffer), source) }
    }

    /// The elements in the shape of the view that they are to be copied to or from.
    fn layout_like(&self, operation: &str, view: RawView<'_>) -> Result<Layout> {
        if view.len() != self.len {
            let (shape, len) = (view.shape, view.len());
            return Err(Error::shape(format!(
                "`{operation}`: shape {shape:?} has {len} elements but the pinned array has {}",
                self.len
            )));
        }
        capture::need_results("copy a pinned array")?;
        Ok(Layout::row_major(view.shape.into()))
    }
}

fn first<T>(buffer: &Buffer) -> *mut T {
    match buffer.len() {
        0 => ptr::dangling_mut(),
        _ => ptr::with_exposed_provenance_mut(buffer.address() as usize),
    }
}

/// The first of `len` valid elements that start `buffer`, once the host may read or `write` them.
fn settled<T: Element>(
    buffer: &Buffer,
    len: usize,
    write: bool,
    reporting: Reporting,
) -> Result<*mut T> {
    buffer.wait_for_host(write, reporting)?;
    let start = first::<T>(buffer);
    // SAFETY: the buffer holds `len` elements in memory that the host reaches, and nothing writes it.
    unsafe { check_bools(start, len) }.map(|()| start)
}

/// Fails if foreign code has left a byte other than 0 or 1 in a `bool`.
///
/// # Safety
/// `start` must be readable for `len` elements.
pub(super) unsafe fn check_bools<T: Element>(start: *const T, len: usize) -> Result<()> {
    for offset in bool_offsets::<T>() {
        // SAFETY: each byte lies in one of the elements.
        let bytes =
            (0..len).map(|index| unsafe { start.add(index).cast::<u8>().add(offset).read() });
        if let Some((index, byte)) = bytes.enumerate().find(|&(_, byte)| byte > 1) {
            return Err(Error::invalid(format!(
                "element {index} has the byte {byte} where a `bool` belongs"
            )));
        }
    }
    Ok(())
}

impl<T> fmt::Debug for PinnedArray<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PinnedArray({} elements for {})", self.len, self.buffer.device())
    }
}

impl<T: Element> RocArray<T> {
    /// An array of zeros in unified memory. It works as any other, and the host can also use it in
    /// place: the driver moves its pages to whoever touches them. It is outside the pool. Its elements
    /// hold no tuple, `Option` or enum.
    ///
    /// ```
    /// let mut x = rocarray::RocArray::<i32>::unified(3)?;
    /// x.as_mut_slice()?.copy_from_slice(&[1, 2, 3]);
    /// x.set(0, 7)?;
    /// assert_eq!(x.as_slice()?, [7, 2, 3]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    pub fn unified(shape: impl IntoDims) -> Result<Self> {
        check_shared_layout::<T>("a unified array")?;
        let shape = shape.into_dims();
        let bytes = checked_bytes::<T>(&shape)?;
        Ok(Self::from_parts(Buffer::unified(&Device::current()?, bytes)?, shape))
    }

    /// Waits for the work that writes a [unified](Self::unified) array, and gives its elements.
    ///
    /// # Errors
    /// If the array is not unified, or with the faults that mark it and those that the wait covers.
    pub fn as_slice(&self) -> Result<&[T]> {
        // SAFETY: the elements are valid. Work that writes them needs `&mut self`, since no graph
        // can keep a unified array.
        Ok(unsafe { slice::from_raw_parts(self.on_host(false)?, self.len()) })
    }

    /// Waits for all work on a [unified](Self::unified) array, and gives its elements.
    ///
    /// # Errors
    /// As [`as_slice`](Self::as_slice).
    pub fn as_mut_slice(&mut self) -> Result<&mut [T]> {
        // SAFETY: the elements are valid, and any work on them needs a borrow of `self`.
        Ok(unsafe { slice::from_raw_parts_mut(self.on_host(true)?, self.len()) })
    }

    fn on_host(&self, write: bool) -> Result<*mut T> {
        if !self.buffer.is_unified() {
            return Err(Error::invalid(
                "only an array from `RocArray::unified` can be used in place by the host; `to_vec` copies any",
            ));
        }
        settled(&self.buffer, self.len(), write, Reporting::All)
    }
}
