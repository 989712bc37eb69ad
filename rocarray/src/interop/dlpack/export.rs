//! Gives an array to another library.

use std::ptr;

use dlpark::ffi::DLTensor;
use dlpark::{Managed, ManagedTensorBase};

use super::{FORMAT, data_type, device_of};
use crate::interop::number::Number;
use crate::runtime::Buffer;
use crate::{Element, Error, Result, RocArray};

/// What an exported tensor points into.
struct Lent {
    buffer: Buffer,
    shape: Vec<i64>,
    strides: Vec<i64>,
}

/// # Safety
/// `tensor` must come from `into_dlpack`, and is not used again.
unsafe extern "C" fn delete<M: ManagedTensorBase>(tensor: *mut M) {
    if tensor.is_null() {
        return;
    }
    // SAFETY: `into_dlpack` leaked both boxes.
    let lent = unsafe { Box::from_raw(Box::from_raw(tensor).manager_ctx().cast::<Lent>()) };
    // The consumer may be capturing a stream, or have another device current, so no wait is possible
    // here. The pool waits for the consumer's kernels before it uses the memory again.
    lent.buffer.device().pool().take_back(lent.buffer);
}

impl<T: Element> RocArray<T> {
    /// Waits for the work on the array, and gives its memory away as a DLPack tensor: a
    /// `dlpark::versioned::Dlpack`, or a `dlpark::legacy::Dlpack`. Any stream may use it at once.
    /// Its deleter calls no driver. It returns the memory to the pool, which waits for the device
    /// before it reuses that.
    ///
    /// ```
    /// use rocarray::interop::dlpark::versioned::Dlpack;
    /// let tensor: Dlpack = rocarray::RocArray::<f32>::zeros([2, 3])?.into_dlpack()?;
    /// assert_eq!(tensor.validate().unwrap().shape(), [2, 3]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the elements are structs or arrays, or with the faults that mark the array. Call
    /// [`synchronize`](crate::synchronize) first to keep it even then. Other faults stay for the next
    /// wait.
    pub fn into_dlpack<M: ManagedTensorBase>(self) -> Result<Managed<M>> {
        let dtype = data_type(Number::of::<T>(FORMAT)?);
        self.buffer.prepare_export()?;
        let shape = self.shape().iter().map(|&len| len as i64).collect();
        let strides = self.strides().iter().map(|&stride| stride as i64).collect();
        let (address, device) = (self.buffer.address() as usize, device_of(self.device()));
        let data = ptr::with_exposed_provenance_mut(if self.is_empty() { 0 } else { address });
        let mut lent = Lent { buffer: self.buffer, shape, strides };
        let (shape, strides) = (lent.shape.as_mut_ptr(), lent.strides.as_mut_ptr());
        let ndim = lent.shape.len() as i32;
        let tensor = DLTensor { data, device, ndim, dtype, shape, strides, byte_offset: 0 };
        let tensor = M::from_parts(tensor, Box::into_raw(Box::new(lent)).cast(), Some(delete::<M>));
        // SAFETY: the tensor describes memory that its context keeps alive until `delete`.
        unsafe { Managed::from_raw(Box::into_raw(Box::new(tensor))) }
            .map_err(|error| Error::invalid(error.to_string()))
    }
}
