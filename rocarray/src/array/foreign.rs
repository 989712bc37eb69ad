//! Raw pointers and streams, for other GPU libraries.

use super::bytes::bool_offsets;
use super::dims::IntoDims;
use super::host::check_bools;
use super::owned::RocArray;
use crate::launch::arrays::{AsArray, AsArrayMut};
use crate::runtime::{Buffer, Parts, Place, Reporting, call_foreign_on_parts, host_vec, profile};
use crate::{Device, Element, Error, Result, Stream};
use std::ffi::c_void;
use std::{fmt, ptr};

/// A call into another library that queues work on arrays. It is ordered as a kernel's launch is,
/// and the arrays' memory is not reused before that work ends.
///
/// ```
/// # use rocarray::{ForeignCall, RocArray};
/// # unsafe fn vendor_copy(_: *mut std::ffi::c_void, _: *mut f32, _: *const f32, _: usize) {}
/// let x = RocArray::from(&[1.0f32, 2.0]);
/// let mut y = RocArray::<f32>::zeros(2)?;
/// let mut call = ForeignCall::new("vendor_copy");
/// let (from, to) = (call.read(&x), call.write(&mut y));
/// // SAFETY: both arrays have 2 elements.
/// call.run(|stream| unsafe { vendor_copy(stream, to, from, 2) })?;
/// # Ok::<(), rocarray::Error>(())
/// ```
#[must_use = "nothing is ordered until `run` is called"]
pub struct ForeignCall<'a> {
    name: &'a str,
    stream: Option<&'a Stream>,
    reads: Vec<&'a Buffer>,
    writes: Vec<&'a Buffer>,
    parts: Parts,
}

impl<'a> ForeignCall<'a> {
    /// A call that errors and profilers know as `name`.
    pub fn new(name: &'a str) -> Self {
        Self { name, stream: None, reads: Vec::new(), writes: Vec::new(), parts: Parts::default() }
    }

    /// Picks the stream, in place of the calling thread's current one.
    pub fn on(self, stream: &'a Stream) -> Self {
        Self { stream: Some(stream), ..self }
    }

    /// The device address of the first element of an array that the call reads. The others lie as
    /// its `strides` say. The call is ordered only with the work on those elements.
    #[track_caller]
    pub fn read<T: Element>(&mut self, array: &'a impl AsArray<T>) -> *const T {
        let view = array.raw();
        profile::given(|| view.bytes(size_of::<T>()));
        view.confine(&mut self.parts, Place::Read(self.reads.len()), size_of::<T>());
        self.reads.push(view.buffer);
        ptr::with_exposed_provenance(view.address(size_of::<T>()) as usize)
    }

    /// As [`read`](Self::read), for an array that the call may also write. A `bool` must be left as
    /// 0 or 1. A tuple, an `Option` or an enum must be left a valid value on the CPU. On a GPU its layout
    /// is unspecified, and any bytes mean some value.
    #[track_caller]
    pub fn write<T: Element>(&mut self, array: &'a mut impl AsArrayMut<T>) -> *mut T {
        let view = (*array).raw();
        profile::given(|| view.bytes(size_of::<T>()));
        view.confine(&mut self.parts, Place::Write(self.writes.len()), size_of::<T>());
        self.writes.push(view.buffer);
        ptr::with_exposed_provenance_mut(view.address(size_of::<T>()) as usize)
    }

    /// Runs `body` with the arrays' device current in its driver. It gets a `hipStream_t` or a
    /// `CUstream`, and must queue all its work there. On the CPU it gets null, and must do the work
    /// before it returns. The addresses and the handle are good for that work only.
    ///
    /// # Errors
    /// If the arrays or the stream are on different devices, or a graph is being captured.
    #[track_caller]
    pub fn run<R>(mut self, body: impl FnOnce(*mut c_void) -> R) -> Result<R> {
        let _call = profile::call();
        self.parts.allow_for_atomics();
        call_foreign_on_parts(self.name, self.stream, &self.reads, &self.writes, &self.parts, body)
    }
}

impl fmt::Debug for ForeignCall<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ForeignCall").field(&self.name).finish()
    }
}

impl<T: Element> RocArray<T> {
    /// An array that holds whatever its memory last held. It saves the fill of [`zeros`](Self::zeros).
    ///
    /// ```
    /// // SAFETY: the copy writes every element.
    /// let mut x = unsafe { rocarray::RocArray::<u8>::uninit(2) }?;
    /// x.copy_from_slice(&[1, 2])?;
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    ///
    /// # Safety
    /// Each element must be written before it is read, even if a kernel fails.
    pub unsafe fn uninit(shape: impl IntoDims) -> Result<Self> {
        // SAFETY: the caller writes before reading.
        unsafe { Self::uninit_on(&Device::current()?, &shape.into_dims()) }
    }

    /// An array over another library's memory. `owner` is dropped when the array has been and all
    /// work on it has ended, or at once after an error.
    ///
    /// ```
    /// # use rocarray::{Device, RocArray};
    /// #[repr(align(256))]
    /// struct Aligned([u32; 4]);
    /// let mut memory = Box::new(Aligned([1, 2, 3, 4]));
    /// let start = memory.0.as_mut_ptr();
    /// // SAFETY: the box holds these elements, and only the array has it from here on.
    /// let m = unsafe { RocArray::from_raw_parts(&Device::cpu(), start, [2, 2], memory) }?;
    /// assert_eq!(m.get([1, 0])?, 3);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `start` is null or not a multiple of 256, or a `bool` is neither 0 nor 1.
    ///
    /// # Safety
    /// `start` must lead to initialised, row-major elements in the memory of `device`, valid until
    /// `owner` is dropped. Other work on them must have ended, and later goes through [`ForeignCall`].
    /// On the CPU, each tuple, `Option` and enum must be a valid value.
    #[track_caller]
    pub unsafe fn from_raw_parts(
        device: &Device,
        start: *mut T,
        shape: impl IntoDims,
        owner: impl Send + Sync + 'static,
    ) -> Result<Self> {
        let (shape, address) = (shape.into_dims(), start.expose_provenance() as u64);
        let bytes = Self::bytes_on(device, &shape)?;
        let len = shape.iter().product();
        if address == 0 || !address.is_multiple_of(256) {
            return Err(Error::invalid(format!(
                "an array must start at a multiple of 256 other than 0, not at {start:p}"
            )));
        }
        // SAFETY: the caller vouches for the memory.
        let buffer = unsafe { Buffer::foreign(device, address, bytes, Box::new(owner)) };
        if !bool_offsets::<T>().is_empty() {
            let _call = profile::call();
            let mut copy = host_vec::<T>(len)?;
            // SAFETY: the copy has room for the elements, and is only ever read as bytes.
            unsafe {
                buffer.download(0, copy.as_mut_ptr().cast(), buffer.len(), Reporting::Marks)?;
                check_bools(copy.as_ptr(), len)?;
            }
        }
        Ok(Self::from_parts(buffer, shape))
    }
}
