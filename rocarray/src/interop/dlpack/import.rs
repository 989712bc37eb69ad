//! Takes a tensor from another library.

use std::fmt;
use std::marker::PhantomData;

use dlpark::ffi::{DLDevice, DLDeviceType};
use dlpark::{DlpackFlags, Managed, ManagedTensorBase, TensorRef};

use super::{FORMAT, data_type};
use crate::array::{Layout, checked_len, to_vec};
use crate::base::element::Scalar;
use crate::interop::number::Number;
use crate::runtime::{Buffer, Reporting, discovery, profile};
use crate::{ArrayView, ArrayViewMut, Device, Element, Error, Result, RocArray};

/// What every buffer's address is a multiple of.
const ALIGNMENT: u64 = 256;

/// Another library's tensor, used in place through views. It may have any strides, and start at any
/// element. Dropping it waits for the work on it, and calls the tensor's deleter.
///
/// ```
/// use rocarray::RocArray;
/// use rocarray::interop::{ForeignArray, dlpark::versioned::Dlpack};
/// let tensor: Dlpack = RocArray::from(&[1, 2, 3]).into_dlpack()?;
/// // SAFETY: nothing else has the tensor.
/// let mut x = unsafe { ForeignArray::<i32>::from_dlpack(tensor) }?;
/// x.view_mut()?.set(0, 7)?;
/// assert_eq!(x.view().to_vec()?, [7, 2, 3]);
/// assert_eq!(x.into_array()?.len(), 3);
/// # Ok::<(), rocarray::Error>(())
/// ```
pub struct ForeignArray<T> {
    /// It starts up to 255 bytes before the tensor, and only the layout's elements may be touched.
    buffer: Buffer,
    layout: Layout,
    /// Why the elements cannot be written, if they cannot.
    frozen: Option<&'static str>,
    element: PhantomData<T>,
}

fn refusal(reason: impl fmt::Display) -> Error {
    Error::invalid(format!("cannot use the DLPack tensor: {reason}"))
}

impl<T: Element> ForeignArray<T> {
    /// Takes a versioned or a legacy tensor, once its device has ended all queued work: for pinned
    /// or managed memory, every GPU of that vendor. After an error, the tensor's deleter has been
    /// called. [`ForeignArray`] has an example.
    ///
    /// # Errors
    /// If the tensor's type is not `T`, its device cannot be used, its address is not a multiple of
    /// the size of `T`, or a `bool` is neither 0 nor 1.
    ///
    /// # Safety
    /// The tensor must describe initialised memory. While the result lives, other libraries must
    /// not write it, nor read it while rocarray writes it, but through a
    /// [`ForeignCall`](crate::ForeignCall). Two imports of one tensor count as two libraries.
    #[track_caller]
    pub unsafe fn from_dlpack<M: ManagedTensorBase + 'static>(tensor: Managed<M>) -> Result<Self> {
        let _call = profile::call();
        let (number, described) = (Number::of::<T>(FORMAT)?, tensor.validate().map_err(refusal)?);
        check_type(&described, number)?;
        let device = find_device(described.device())?;
        let (address, bytes, layout) = place(&described, number.size())?;
        let frozen = if tensor.flags().contains(DlpackFlags::READ_ONLY) {
            Some("its producer marked it read-only")
        } else {
            may_overlap(&layout).then_some("its strides may lead to one element twice")
        };
        wait_for_producer(described.device().device_type, &device)?;
        // SAFETY: the tensor keeps its elements alive, and the layout reaches nothing else.
        let buffer = unsafe { Buffer::foreign(&device, address, bytes, Box::new(tensor)) };
        if number.part == Scalar::Bool {
            let bytes = to_vec(&ArrayView::<u8>::new(&buffer, layout.clone()), Reporting::Marks)?;
            if let Some(at) = bytes.iter().position(|&byte| byte > 1) {
                return Err(refusal(format!("element {at} is {}, which is no `bool`", bytes[at])));
            }
        }
        Ok(Self { buffer, layout, frozen, element: PhantomData })
    }

    /// A view of every element. [`ForeignArray`] has an example.
    pub fn view(&self) -> ArrayView<'_, T> {
        ArrayView::new(&self.buffer, self.layout.clone())
    }

    /// A writable view of every element. [`ForeignArray`] has an example.
    ///
    /// # Errors
    /// If the tensor is read-only, or repeats elements as a broadcast one does.
    pub fn view_mut(&mut self) -> Result<ArrayViewMut<'_, T>> {
        match self.frozen {
            Some(why) => Err(Error::invalid(format!("cannot write the DLPack tensor: {why}"))),
            None => Ok(ArrayViewMut::new(&self.buffer, self.layout.clone())),
        }
    }

    /// An owned array: the same memory if the tensor is writable, row-major and starts at a multiple
    /// of 256 bytes, as a whole GPU tensor does, and else a copy. [`ForeignArray`] has an example.
    #[track_caller]
    pub fn into_array(self) -> Result<RocArray<T>> {
        if self.frozen.is_none() && self.layout.offset == 0 && self.view().is_contiguous() {
            return Ok(RocArray::from_parts(self.buffer, self.layout.shape));
        }
        self.view().to_owned()
    }
}

impl<T> fmt::Debug for ForeignArray<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ForeignArray({:?} on {})", self.layout.shape, self.buffer.device())
    }
}

fn check_type(tensor: &TensorRef<'_>, wanted: Number) -> Result<()> {
    let dtype = tensor.dtype();
    match Number::all().find(|&number| data_type(number) == dtype) {
        Some(found) if found == wanted => Ok(()),
        Some(found) => Err(refusal(format!("it holds {found}, not {wanted}"))),
        None => Err(refusal(format!(
            "no array holds its type, of code {}, {} bits and {} lanes",
            dtype.code.0, dtype.bits, dtype.lanes
        ))),
    }
}

fn find_device(DLDevice { device_type, device_id }: DLDevice) -> Result<Device> {
    match device_type {
        DLDeviceType::CPU | DLDeviceType::CUDAHOST | DLDeviceType::ROCMHOST => Ok(Device::cpu()),
        DLDeviceType::CUDA | DLDeviceType::CUDAMANAGED => format!("cuda:{device_id}").parse(),
        DLDeviceType::ROCM => format!("hip:{device_id}").parse(),
        DLDeviceType(other) => {
            Err(refusal(format!("its device type, {other}, is none of CPU, CUDA and ROCm")))
        }
    }
}

/// Waits for every device on which the producer may have queued work on the tensor. DLPack gives
/// pinned and managed memory the device number 0, whichever GPU uses it.
fn wait_for_producer(memory: DLDeviceType, device: &Device) -> Result<()> {
    let vendor = match memory {
        DLDeviceType::ROCMHOST => Some(discovery::amd()),
        DLDeviceType::CUDAHOST | DLDeviceType::CUDAMANAGED => Some(discovery::nvidia()),
        _ => None,
    };
    for other in vendor.into_iter().flatten().flatten().flatten() {
        if other != device && other.may_have_work()? {
            other.wait_idle()?;
        }
    }
    device.wait_idle()?;
    // A tensor that was imported and exported again keeps its producer's memory until this.
    device.pool().reclaim_returned();
    Ok(())
}

/// The address and the size of a buffer around the tensor, and the elements' layout in it.
fn place(tensor: &TensorRef<'_>, size: usize) -> Result<(u64, usize, Layout)> {
    // `validate` has refused negative lengths.
    let shape: Vec<_> = tensor.shape().iter().map(|&len| len as usize).collect();
    let len = checked_len(&shape, size).map_err(refusal)?;
    let mut layout = Layout::row_major(shape.into());
    if len == 0 {
        return Ok((ALIGNMENT, 0, layout));
    }
    let first = tensor.data_ptr().expose_provenance() as i128 + i128::from(tensor.byte_offset());
    if tensor.data_ptr().is_null() || first % size as i128 != 0 {
        return Err(refusal(format!("elements of {size} bytes cannot start at {first:#x}")));
    }
    let (mut lowest, mut end) = (first, first + size as i128);
    for (axis, &len) in layout.shape.iter().enumerate().filter(|&(_, &len)| len > 1) {
        let stride = &mut layout.strides[axis];
        *stride = tensor.strides().map_or(*stride, |strides| strides[axis] as isize);
        // The lengths' bytes fit 63 bits together, so these sums fit 127.
        let reach = *stride as i128 * ((len - 1) * size) as i128;
        *if reach < 0 { &mut lowest } else { &mut end } += reach;
    }
    if lowest < ALIGNMENT.into() || end > i64::MAX.into() {
        return Err(refusal(format!("its strides {:?} leave the address space", layout.strides)));
    }
    let address = lowest - lowest % i128::from(ALIGNMENT);
    layout.offset = (first - address) as usize / size;
    Ok((address as u64, (end - address) as usize, layout))
}

/// False if each stride passes over all that the smaller ones reach, as in any slice or transpose.
fn may_overlap(layout: &Layout) -> bool {
    let axes = layout.strides.iter().map(|stride| stride.unsigned_abs()).zip(&layout.shape);
    let mut axes: Vec<_> = axes.filter(|&(_, &len)| len > 1).collect();
    axes.sort_unstable();
    let extend = |reach, (stride, len)| (stride > reach).then(|| reach + stride * (len - 1));
    axes.into_iter().try_fold(0, extend).is_none()
}
