//! Copies between the host and a device, and between devices.

use super::expr::op::size_of_type;
use super::{ArrayView, ArrayViewMut, Operand, RocArray};
use crate::base::element::{Scalar, Type};
use crate::runtime::{Buffer, Reporting, host_vec};
use crate::{Device, Element, Error, Result};
use std::mem::MaybeUninit;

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
unsafe fn download<T: Element>(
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
            (0..*len).flat_map(|i| shifted(bool_offsets(item), i * size_of_type(item))).collect()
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

#[track_caller]
pub(crate) fn to_vec<T: Element>(view: &ArrayView<'_, T>, reporting: Reporting) -> Result<Vec<T>> {
    let (mut host, len) = (host_vec(view.len())?, view.len());
    if !view.is_contiguous() {
        drop(host);
        return to_vec(&view.into_expr().eval()?.view(), reporting);
    }
    // SAFETY: the view is contiguous, so it holds these `len` elements, and it borrows them. The
    // download leaves all of them valid.
    unsafe {
        download(
            view.buffer,
            view.layout.offset,
            &mut host.spare_capacity_mut()[..len],
            reporting,
        )?;
        host.set_len(len);
    }
    Ok(host)
}

#[track_caller]
pub(super) fn copy_to_slice<T: Element>(view: &ArrayView<'_, T>, host: &mut [T]) -> Result<()> {
    check_same_len("copy_to_slice", view.shape(), host.len())?;
    if !view.is_contiguous() || !bool_offsets(&T::ty()).is_empty() {
        host.copy_from_slice(&to_vec(view, Reporting::All)?);
        return Ok(());
    }
    // SAFETY: `T` has no `bool`, so any bytes that the download writes leave `host` valid. The
    // view is contiguous and as long as `host`, and it borrows its elements.
    unsafe {
        let host = std::slice::from_raw_parts_mut(host.as_mut_ptr().cast(), host.len());
        download::<T>(view.buffer, view.layout.offset, host, Reporting::All)
    }
}

#[track_caller]
pub(super) fn copy_from_slice<T: Element>(
    view: &mut ArrayViewMut<'_, T>,
    host: &[T],
) -> Result<()> {
    check_same_len("copy_from_slice", view.shape(), host.len())?;
    if !view.is_contiguous() {
        let packed = RocArray::from_slice_on(view.device(), host)?.reshape(view.shape())?;
        return view.assign(&packed);
    }
    // SAFETY: the view is contiguous and as long as `host`, and it holds its elements exclusively.
    unsafe { upload(view.buffer, view.layout.offset, host) }
}

#[track_caller]
pub(super) fn to_device<T: Element>(
    view: &ArrayView<'_, T>,
    device: &Device,
) -> Result<RocArray<T>> {
    if !view.is_contiguous() {
        let packed = view.into_expr().eval()?;
        return if device == view.device() { Ok(packed) } else { packed.to_device(device) };
    }
    let size = size_of::<T>();
    // SAFETY: the copy writes every element of the new array, from a contiguous view of the same
    // length that borrows its elements.
    unsafe {
        let copy = RocArray::uninit_on(device, view.shape())?;
        copy.buffer.copy_from(0, view.buffer, view.layout.offset * size, view.len() * size)?;
        Ok(copy)
    }
}

pub(super) fn get<T: Element>(view: &ArrayView<'_, T>, index: &[usize]) -> Result<T> {
    let position = view.layout.position(index)?;
    let mut value = [MaybeUninit::uninit()];
    // SAFETY: the element belongs to the view, which borrows it. The download leaves it valid.
    unsafe {
        download(view.buffer, position, &mut value, Reporting::All)?;
        Ok(value[0].assume_init())
    }
}

pub(super) fn set<T: Element>(
    view: &mut ArrayViewMut<'_, T>,
    index: &[usize],
    value: T,
) -> Result<()> {
    let position = view.layout.position(index)?;
    // SAFETY: the element belongs to the view, which holds it exclusively.
    unsafe { upload(view.buffer, position, &[value]) }
}
