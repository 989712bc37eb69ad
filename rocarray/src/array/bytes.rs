//! Elements as bytes, on their way to a device or from it.

use std::mem::MaybeUninit;
use std::sync::Arc;

use smallvec::SmallVec;

use super::convert::{decode, encode, write_as_in_rust};
use crate::base::element::{Constant, Scalar, Type};
use crate::ir::layout;
use crate::ir::placement::Conversion;
use crate::runtime::{Buffer, Reporting, host_vec};
use crate::{Device, Element, Error, Result};

/// The bytes of one element, with zeros for padding. A [converted](super::convert) type has a GPU's
/// words and then as many of Rust's, since an expression has no device until it runs.
pub(crate) type Words = SmallVec<[u64; 2]>;

#[inline]
pub(crate) fn words_of<T: Element>(value: &T) -> Words {
    if T::SCALAR.is_some()
        && let Constant::Bits(bits) = value.constant()
    {
        return Words::from_buf_and_len([bits, 0], 1);
    }
    let count = size_of::<T>().div_ceil(8);
    if let Some(conversion) = Conversion::of::<T>() {
        let mut words = Words::from_elem(0, 2 * count);
        let (for_gpu, for_cpu) = words.split_at_mut(count);
        if conversion.fits {
            value.__encode(&conversion.placement, bytemuck::cast_slice_mut(for_gpu));
        }
        write_as_in_rust(value, for_cpu);
        return words;
    }
    let mut words = Words::from_elem(0, count);
    layout::write(&T::ty(), &value.constant(), bytemuck::cast_slice_mut(&mut words));
    words
}

/// The part of [`Words`] that `device` reads, for an element of `size` bytes.
#[inline]
pub(super) fn words_for<'w>(device: &Device, words: &'w [u64], size: usize) -> &'w [u64] {
    let count = size.div_ceil(8);
    if device.is_cpu() { &words[words.len() - count..] } else { &words[..count] }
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
    let (offset, bytes) = (position * size_of::<T>(), size_of_val(host));
    if let Some(conversion) = conversion_on::<T>(buffer.device())? {
        let mut encoded = host_vec::<u8>(bytes)?;
        // SAFETY: the vector has room for the elements, and the caller vouches for the buffer.
        return unsafe {
            encode(&conversion, host.as_ptr(), encoded.as_mut_ptr(), host.len());
            buffer.upload(offset, encoded.as_ptr(), bytes)
        };
    }
    // SAFETY: `host` is readable for its own size, and the caller vouches for the buffer.
    unsafe { buffer.upload(offset, host.as_ptr().cast(), bytes) }
}

/// How elements pass between `device` and the host, unless a copy does it.
#[inline]
pub(super) fn conversion_on<T: Element>(device: &Device) -> Result<Option<Arc<Conversion>>> {
    if !T::__IS_CONVERTED || device.is_cpu() {
        return Ok(None);
    }
    Ok(Conversion::for_gpu::<T>()?.filter(|conversion| !conversion.is_verbatim))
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
    // SAFETY: the download has written these elements.
    unsafe { make_valid::<T>(buffer.device(), start.cast(), host.len()) }
}

/// Turns the bytes of `len` elements that came from `device` into valid values, in place.
///
/// # Safety
/// `start` must lead to those bytes, be aligned, and be the only way to them.
pub(super) unsafe fn make_valid<T: Element>(
    device: &Device,
    start: *mut T,
    len: usize,
) -> Result<()> {
    if let Some(conversion) = conversion_on::<T>(device)? {
        // SAFETY: the caller's promise.
        unsafe { decode(&conversion, start, len) };
    }
    // Foreign code can leave any byte in device memory. As in C, whatever is not 0 is true.
    for offset in bool_offsets::<T>() {
        for index in 0..len {
            // SAFETY: this byte is inside one of the elements.
            unsafe {
                let byte = start.add(index).cast::<u8>().add(offset);
                *byte = u8::from(*byte != 0);
            }
        }
    }
    Ok(())
}

/// Whether all bytes from a GPU are valid values on the host as they are.
pub(super) fn takes_any_bytes<T: Element>() -> bool {
    match Conversion::of::<T>() {
        Some(conversion) => conversion.is_verbatim,
        None => bool_offsets::<T>().is_empty(),
    }
}

/// Where the `bool`s lie in an element that is not converted. They alone have invalid bit patterns.
pub(super) fn bool_offsets<T: Element>() -> Vec<usize> {
    if T::__IS_CONVERTED { Vec::new() } else { bools_in(&T::ty()) }
}

fn bools_in(ty: &Type) -> Vec<usize> {
    let shifted = |inner: Vec<usize>, by| inner.into_iter().map(move |offset| offset + by);
    match ty {
        Type::Scalar(Scalar::Bool) => vec![0],
        Type::Array(item, len) => {
            (0..*len).flat_map(|i| shifted(bools_in(item), i * layout::size(item))).collect()
        }
        Type::Struct(ty) => {
            ty.fields.iter().flat_map(|f| shifted(bools_in(&f.ty), f.offset)).collect()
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
