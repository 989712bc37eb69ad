//! Makes any view contiguous, and gives its elements the layout that messages have.

use std::sync::Arc;

use super::window::Span;
use crate::array::{decode, encode};
use crate::ir::placement::Conversion;
use crate::runtime::capture;
use crate::{
    ArrayView, ArrayViewMut, AsArray, AsArrayMut, Device, Element, Error, Result, RocArray,
};

/// A contiguous array in place of a view that is not, or that needs a [`conversion`]. In that case its
/// bytes are no values of `T`, and only MPI reads them.
pub(super) type Packed<T> = Result<Option<RocArray<T>>>;

pub(super) fn pack<T: Element>(array: &dyn AsArray<T>) -> Packed<T> {
    let Some(conversion) = conversion::<T>(array.raw().buffer.device())? else {
        return (!array.raw().is_contiguous()).then(|| ArrayView::of(array).to_owned()).transpose();
    };
    let copy = ArrayView::of(array).to_owned()?;
    // SAFETY: the copy is on the CPU, where it is complete, and it is ours alone.
    unsafe { encode(&conversion, copy.start(), copy.start().cast(), copy.len()) };
    Ok(Some(copy))
}

/// Messages have a GPU's layout, which is the same in every program and valid whatever arrives.
pub(super) fn conversion<T: Element>(device: &Device) -> Result<Option<Arc<Conversion>>> {
    if !T::__IS_CONVERTED || !device.is_cpu() {
        return Ok(None);
    }
    capture::need_results("use MPI")?;
    Ok(Conversion::for_gpu::<T>()?.filter(|conversion| !conversion.is_verbatim))
}

pub(super) fn room<T: Element>(array: &dyn AsArray<T>) -> Packed<T> {
    let view = array.raw();
    (conversion::<T>(view.buffer.device())?.is_some() || !view.is_contiguous())
        .then(|| RocArray::zeros_on(view.buffer.device(), view.shape))
        .transpose()
}

pub(super) fn span<'a, T: Element>(
    array: &'a dyn AsArray<T>,
    packed: &'a Packed<T>,
) -> Result<Span<'a>> {
    let packed = packed.as_ref().map_err(Error::clone)?;
    Ok(Span::of(packed.as_ref().map_or(array, |packed| packed)))
}

#[track_caller]
pub(super) fn unpack<T: Element>(packed: Packed<T>, array: &mut dyn AsArrayMut<T>) -> Result<()> {
    let Some(packed) = packed? else { return Ok(()) };
    if let Some(conversion) = conversion::<T>(packed.device())? {
        // SAFETY: the array is on the CPU and ours alone, and a message has filled it.
        unsafe { decode(&conversion, packed.start(), packed.len()) };
    }
    ArrayViewMut::of(array).assign(&packed)
}
