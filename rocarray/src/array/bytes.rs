//! Elements as bytes, on their way to a device or from it.

use std::mem::MaybeUninit;

use smallvec::SmallVec;

use crate::base::element::{Constant, Scalar, Type};
use crate::ir::layout;
use crate::runtime::{Buffer, Reporting};
use crate::{Element, Error, Result};

/// The bytes of one element, with zeros for padding.
pub(crate) type Words = SmallVec<[u64; 2]>;

#[inline]
pub(crate) fn words_of<T: Element>(value: &T) -> Words {
    if T::SCALAR.is_some()
        && let Constant::Bits(bits) = value.constant()
    {
        return Words::from_buf_and_len([bits, 0], 1);
    }
    let mut words = Words::from_elem(0, size_of::<T>().div_ceil(8));
    layout::write(&T::ty(), &value.constant(), bytemuck::cast_slice_mut(&mut words));
    words
}

/// Writes `host` to `buffer`, starting at element `position`.
///
/// # Safety
/// The buffer must have those elements, of type `T`, and the caller must hold them exclusively.
pub(super) unsafe fn upload<T: Element>(
    buffer: &Buffer,
    position: usize,
    host: &[T],
) -> Result<()> {
    // SAFETY: `host` is readable for its own size, and the caller vouches for the buffer.
    unsafe { buffer.upload(position * size_of::<T>(), host.as_ptr().cast(), size_of_val(host)) }
}

/// Fills `host` with valid values from `buffer`, starting at element `position`. On an error,
/// `host` may hold any bytes.
///
/// # Safety
/// The buffer must have those elements, of type `T`, and nothing may write them meanwhile.
pub(super) unsafe fn download<T: Element>(
    buffer: &Buffer,
    position: usize,
    host: &mut [MaybeUninit<T>],
    reporting: Reporting,
) -> Result<()> {
    let start = host.as_mut_ptr().cast::<u8>();
    // SAFETY: `host` is writable for its own size, and the caller vouches for the buffer.
    unsafe { buffer.download(position * size_of::<T>(), start, size_of_val(host), reporting) }?;
    // Foreign code can leave any byte in device memory. As in C, whatever is not 0 is true.
    for offset in bool_offsets(&T::ty()) {
        for index in 0..host.len() {
            // SAFETY: this byte is inside an element of `host`, and the download wrote it.
            unsafe {
                let byte = start.add(index * size_of::<T>() + offset);
                *byte = u8::from(*byte != 0);
            }
        }
    }
    Ok(())
}

/// Where the `bool`s lie in an element: they alone have invalid bit patterns.
pub(super) fn bool_offsets(ty: &Type) -> Vec<usize> {
    let shifted = |inner: Vec<usize>, by| inner.into_iter().map(move |offset| offset + by);
    match ty {
        Type::Scalar(Scalar::Bool) => vec![0],
        Type::Array(item, len) => {
            (0..*len).flat_map(|i| shifted(bool_offsets(item), i * layout::size(item))).collect()
        }
        Type::Struct(ty) => {
            ty.fields.iter().flat_map(|f| shifted(bool_offsets(&f.ty), f.offset)).collect()
        }
        _ => Vec::new(),
    }
}

pub(super) fn check_same_len(operation: &str, shape: &[usize], host_len: usize) -> Result<()> {
    let len: usize = shape.iter().product();
    if len == host_len {
        return Ok(());
    }
    Err(Error::shape(format!(
        "`{operation}`: shape {shape:?} has {len} elements but the slice has {host_len}"
    )))
}
