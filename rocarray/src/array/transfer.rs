//! Copies between the host and a device, and between devices.

use super::bytes::{check_same_len, conversion_on, download, make_valid, takes_any_bytes, upload};
use super::convert::encode;
use super::dims::Dims;
use super::expr::lazy::Operand;
use super::layout::Layout;
use super::owned::RocArray;
use super::view::{ArrayView, ArrayViewMut};
use crate::fusion::Write;
use crate::runtime::{Buffer, Reporting, capture, held, host_vec, profile};
use crate::{Device, Element, Result};
use std::mem::MaybeUninit;

/// The bytes of the largest element that `set` passes to a kernel inside `fuse`.
const LARGEST_HELD: usize = 64;

#[track_caller]
pub(crate) fn to_vec<T: Element>(view: &ArrayView<'_, T>, reporting: Reporting) -> Result<Vec<T>> {
    let _call = profile::call();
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
    let _call = profile::call();
    check_same_len("copy_to_slice", view.shape(), host.len())?;
    if !view.is_contiguous() || !takes_any_bytes::<T>() {
        host.copy_from_slice(&to_vec(view, Reporting::All)?);
        return Ok(());
    }
    // SAFETY: `T` has no `bool` or tag, so any bytes that the download writes leave `host` valid. The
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
    let _call = profile::call();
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
    let _call = profile::call();
    let is_held =
        device == view.device() && held::is_holding(device) && view.len() * size_of::<T>() > 0;
    if is_held || !view.is_contiguous() {
        let packed = view.into_expr().eval()?;
        return if device == view.device() { Ok(packed) } else { packed.to_device(device) };
    }
    // A graph refuses the copy between devices, below.
    if view.device().is_cpu()
        && !capture::is_active()
        && let Some(conversion) = conversion_on::<T>(device)?
    {
        let encoded = to_device(view, view.device())?;
        // SAFETY: the new array is ours alone, and only its bytes are copied once they are a GPU's.
        unsafe { encode(&conversion, encoded.start(), encoded.start().cast(), encoded.len()) };
        return copy_bytes(&encoded.view(), device);
    }
    let copy = copy_bytes(view, device)?;
    if device.is_cpu() && !view.device().is_cpu() {
        // SAFETY: a copy to the CPU has ended when it returns, and the new array is ours alone.
        unsafe { make_valid(view.device(), copy.start(), copy.len()) }?;
    }
    Ok(copy)
}

/// A new array with the bytes of a contiguous view. The caller converts them, if the devices need it.
fn copy_bytes<T: Element>(view: &ArrayView<'_, T>, device: &Device) -> Result<RocArray<T>> {
    let size = size_of::<T>();
    // SAFETY: the copy writes every element of the new array, from a contiguous view of the same
    // length that borrows its elements.
    unsafe {
        let copy = RocArray::result_with(Buffer::new, device, view.shape())?;
        copy.buffer.copy_from(0, view.buffer, view.layout.offset * size, view.len() * size)?;
        Ok(copy)
    }
}

#[track_caller]
pub(super) fn get<T: Element>(view: &ArrayView<'_, T>, index: &[usize]) -> Result<T> {
    let _call = profile::call();
    let position = view.layout.position(index)?;
    let mut value = [MaybeUninit::uninit()];
    // SAFETY: the element belongs to the view, which borrows it. The download leaves it valid.
    unsafe {
        download(view.buffer, position, &mut value, Reporting::All)?;
        Ok(value[0].assume_init())
    }
}

#[track_caller]
pub(super) fn set<T: Element>(
    view: &mut ArrayViewMut<'_, T>,
    index: &[usize],
    value: T,
) -> Result<()> {
    let _call = profile::call();
    let position = view.layout.position(index)?;
    // As a statement it can join its neighbours, as a boundary value does in a loop.
    if size_of::<T>() <= LARGEST_HELD && held::is_holding(view.buffer.device()) {
        let element = Layout { offset: position, ..Layout::row_major(Dims::new()) };
        // SAFETY: the element belongs to the view, which holds it exclusively.
        return unsafe { value.into_expr().write_to(element.over(view.buffer), Write::Replace) };
    }
    // SAFETY: the element belongs to the view, which holds it exclusively.
    unsafe { upload(view.buffer, position, &[value]) }
}
