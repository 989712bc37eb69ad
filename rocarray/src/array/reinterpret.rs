//! The same bytes as elements of another type.
//!
//! Soundness rests on three conditions:
//! 1. Each byte that is read is initialised, so the old type has no padding.
//! 2. Any bytes are a value of the new type, so it has no `bool`. Neither type is
//!    [converted](super::convert), since those have tags and differ between devices.
//! 3. Each new element is aligned, and a whole number of elements from the start of its buffer.
//!
//! What is written through a view is later read as the old type, so a writable view needs the first
//! two in both directions.

use std::any::type_name;
use std::borrow::Cow;

use super::bytes::bool_offsets;
use super::dims::checked_len;
use super::layout::Layout;
use super::owned::RocArray;
use super::view::{ArrayView, ArrayViewMut};
use crate::base::element::Type;
use crate::runtime::{Buffer, check_alignment, host_vec};
use crate::{Element, Error, Result};

impl<T: Element> RocArray<T> {
    /// The same bytes as elements of `U`, like NumPy's `view(dtype)`. Nothing is copied. If the sizes
    /// of the types differ, the length of the last axis changes to match.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let x = RocArray::from(&[1.0f32, -2.0]);
    /// assert_eq!(x.view().reinterpret::<u32>()?.to_vec()?, [0x3f80_0000, 0xc000_0000]);
    /// assert_eq!(x.view().reinterpret::<u8>()?.shape(), [8]);
    /// assert_eq!(x.reinterpret::<Complex<f32>>()?.to_vec()?, [Complex::new(1.0, -2.0)]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `T` has padding, `U` holds a `bool`, or either holds a tuple, an `Option` or an enum. Also if
    /// the sizes differ, and there is no last axis or its bytes make no whole number of `U`s.
    pub fn reinterpret<U: Element>(self) -> Result<RocArray<U>> {
        let shape = self.view().reinterpret::<U>()?.layout.shape;
        Ok(RocArray::from_parts(self.buffer, shape))
    }

    /// A one-dimensional array from the bytes of its elements, in the host's byte order. They need
    /// not be aligned. Any byte but 0 is a true `bool`, and a struct has the layout that rustc gives it.
    ///
    /// ```
    /// let packet = [0xff, 1, 0, 2, 0];
    /// assert_eq!(rocarray::RocArray::<u16>::from_bytes(&packet[1..])?.to_vec()?, [1, 2]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the bytes make no whole number of elements, or `T` holds a tuple, an `Option` or an enum.
    #[track_caller]
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (len, name) = (bytes.len(), type_name::<T>());
        let fail = |why| Error::invalid(format!("cannot make `{name}`s of {len} bytes: {why}"));
        check_fixed_layout::<T>().map_err(fail)?;
        check_alignment(align_of::<T>())?;
        if !len.is_multiple_of(size_of::<T>()) {
            return Err(fail(format!("each takes {}", size_of::<T>())));
        }
        let uploaded = RocArray::from_slice(&with_valid_bools::<T>(bytes)?)?;
        Ok(Self::from_parts(uploaded.buffer, [len / size_of::<T>()][..].into()))
    }
}

impl<'a, T: Element> ArrayView<'a, T> {
    /// As [`RocArray::reinterpret`], which has an example.
    ///
    /// # Errors
    /// Also where that would need a copy: the sizes differ and the last axis is not contiguous, or a row
    /// does not start a whole number of `U`s into its array.
    pub fn reinterpret<U: Element>(&self) -> Result<ArrayView<'a, U>> {
        check_types::<T, U>().map_err(refusal::<T, U>)?;
        Ok(ArrayView::new(self.buffer, reinterpreted::<T, U>(&self.layout, self.buffer)?))
    }
}

impl<'a, T: Element> ArrayViewMut<'a, T> {
    /// As [`ArrayView::reinterpret`], for writing.
    ///
    /// ```
    /// let mut x = rocarray::RocArray::from(&[-1.5f32, 2.0]);
    /// x.view_mut().reinterpret::<u32>()?.update(|bits| bits & 0x7fff_ffff)?;
    /// assert_eq!(x.to_vec()?, [1.5, 2.0]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Also if `T` holds a `bool`, or `U` has padding.
    pub fn reinterpret<U: Element>(self) -> Result<ArrayViewMut<'a, U>> {
        let for_writing = |why| format!("the view is writable, and {why}");
        check_types::<T, U>().map_err(refusal::<T, U>)?;
        check_types::<U, T>().map_err(for_writing).map_err(refusal::<T, U>)?;
        Ok(ArrayViewMut::new(self.buffer, reinterpreted::<T, U>(&self.layout, self.buffer)?))
    }
}

fn refusal<T, U>(why: String) -> Error {
    Error::invalid(format!(
        "cannot reinterpret `{}` as `{}`: {why}",
        type_name::<T>(),
        type_name::<U>()
    ))
}

/// Fails unless `T` has bytes, and the same ones on every device.
fn check_fixed_layout<T: Element>() -> Result<(), String> {
    let name = type_name::<T>();
    match size_of::<T>() {
        0 => Err(format!("`{name}` has no bytes")),
        _ if T::__IS_CONVERTED => Err(format!(
            "`{name}` is or holds a tuple, an `Option` or an enum, whose layout is not fixed"
        )),
        _ => Ok(()),
    }
}

/// Conditions 1 and 2, for bytes that are written as `T` and read as `U`.
fn check_types<T: Element, U: Element>() -> Result<(), String> {
    check_fixed_layout::<T>().and(check_fixed_layout::<U>())?;
    let is_padded = |ty: &Type| matches!(ty, Type::Struct(own) if own.fields.iter().map(|field| field.size).sum::<usize>() < own.size);
    if T::ty().mentions(&is_padded) {
        return Err(format!("`{}` has padding, whose bytes are no values", type_name::<T>()));
    }
    if !bool_offsets::<U>().is_empty() {
        return Err("not every byte is a `bool`; compare with `ne(0)` to get one".into());
    }
    Ok(())
}

/// The layout of `U`s over the same bytes, which meets condition 3.
fn reinterpreted<T, U>(layout: &Layout, buffer: &Buffer) -> Result<Layout> {
    check_alignment(align_of::<U>())?;
    let shape = &layout.shape;
    let fail = |why| {
        Error::shape(format!(
            "cannot reinterpret shape {shape:?} of `{}` as `{}`: {why}",
            type_name::<T>(),
            type_name::<U>()
        ))
    };
    // Only memory from another library can start at such an address.
    if !buffer.phase().is_multiple_of(align_of::<U>() as u64) {
        return Err(fail("its memory is not aligned; copy it with `to_owned` first".into()));
    }
    rescaled(layout, size_of::<T>(), size_of::<U>()).map_err(fail)
}

/// The bytes of a layout with elements of `old` bytes, as elements of `new` bytes.
fn rescaled(layout: &Layout, old: usize, new: usize) -> Result<Layout, String> {
    let mut rescaled = layout.clone();
    if old == new {
        return Ok(rescaled);
    }
    let last =
        layout.shape.len().checked_sub(1).ok_or("their sizes differ, and there is no axis")?;
    let row_bytes = layout.shape[last] * old;
    if !row_bytes.is_multiple_of(new) {
        return Err(format!("the last axis has {row_bytes} bytes, which is no multiple of {new}"));
    }
    rescaled.shape[last] = row_bytes / new;
    if layout.len() == 0 {
        checked_len(&rescaled.shape, new).map_err(|error| error.to_string())?;
        return Ok(Layout::row_major(rescaled.shape));
    }
    if layout.shape[last] > 1 && layout.strides[last] != 1 {
        return Err("the last axis is not contiguous; copy it with `to_owned` first".into());
    }
    let converted = |elements: isize| match elements * old as isize {
        bytes if bytes % new as isize == 0 => Ok(bytes / new as isize),
        _ => Err(format!(
            "a row starts at no multiple of {new} bytes; copy it with `to_owned` first"
        )),
    };
    rescaled.offset = converted(layout.offset as isize)? as usize;
    rescaled.strides[last] = 1;
    for (stride, &len) in rescaled.strides[..last].iter_mut().zip(&layout.shape) {
        *stride = if len > 1 { converted(*stride)? } else { 0 };
    }
    Ok(rescaled)
}

/// The bytes of whole elements of `T`, with 1 for each `bool` that is not 0.
fn with_valid_bools<T: Element>(bytes: &[u8]) -> Result<Cow<'_, [u8]>> {
    let offsets = bool_offsets::<T>();
    if offsets.is_empty() {
        return Ok(bytes.into());
    }
    let mut copy = host_vec(bytes.len())?;
    copy.extend_from_slice(bytes);
    for element in copy.chunks_exact_mut(size_of::<T>()) {
        offsets.iter().for_each(|&at| element[at] = element[at].min(1));
    }
    Ok(copy.into())
}
