//! The arguments of the kernels: operands in the form that loads fastest, and results that may be consumed.

use std::marker::PhantomData;

use crate::array::Layout;
use crate::launch::arrays::{RawView, sealed::Sealed};
use crate::launch::computed::{ConsumedView, Epilogue};
use crate::linalg::batch;
use crate::runtime::Buffer;
use crate::{ArrayView, AsArray, AsArrayMut, Device, Element, Result, RocArray, s};

/// The bytes that a work-item loads at once from an aligned line.
const VECTOR: usize = 16;
/// The lines of a copy start on cache lines.
const PITCH: usize = 128;
/// The unit in which caches move memory. Lines of narrow elements that start within one slow a product by half.
const SECTOR: usize = 32;
const FEWEST_USES_FOR_SECTORS: usize = 2048;
/// A copy pays if each element takes part in this many sums, and the product has this many terms.
const FEWEST_USES: usize = 256;
const FEWEST_TERMS: usize = 1 << 26;

/// Whether the neighbours in a column of `stack` lie nearer than those in a row.
pub(super) fn is_by_columns(stack: &Layout) -> bool {
    let &[.., down, across] = &stack.strides[..] else { return false };
    across != 1 && down != 0 && (across == 0 || down.unsigned_abs() < across.unsigned_abs())
}

/// Whether the lines of `stack` are contiguous and start on vectors, if its buffer does.
pub(super) fn is_aligned<T>(stack: &Layout) -> bool {
    starts_on::<T>(stack, VECTOR)
}

fn starts_on<T>(stack: &Layout, bytes: usize) -> bool {
    let (along, width) =
        (stack.shape.len() - 1 - usize::from(is_by_columns(stack)), bytes / size_of::<T>());
    let is_whole =
        |axis: usize| stack.shape[axis] == 1 || stack.strides[axis] % width as isize == 0;
    stack.strides[along] == 1
        && stack.offset.is_multiple_of(width)
        && (0..stack.shape.len()).all(|axis| axis == along || is_whole(axis))
}

/// An array for a stack of this shape, whose rows go on to the next cache line.
///
/// # Safety
/// No element may be read before it is written.
pub(super) unsafe fn padded<T: Element>(device: &Device, shape: &[usize]) -> Result<RocArray<T>> {
    let shape = [shape[0], shape[1], shape[2].next_multiple_of(PITCH / size_of::<T>())];
    // SAFETY: the caller promises the same.
    unsafe { RocArray::uninit_on(device, &shape) }
}

/// Whether a product of so many `terms` should go to a [`padded`] array first. Narrow elements in rows that are
/// not aligned are stored one by one, which takes longer than a copy.
pub(super) fn needs_padding<O>(result: &Layout, terms: usize) -> bool {
    size_of::<O>() <= 2
        && terms >= FEWEST_TERMS
        && result.shape[2] >= PITCH
        && !is_aligned::<O>(result)
}

/// A stack of matrices, or a copy of it with aligned lines.
pub(super) struct Operand<'a, T> {
    buffer: &'a Buffer,
    copy: Option<RocArray<T>>,
    layout: Layout,
}

impl<'a, T: Element> Operand<'a, T> {
    /// Each element takes part in `uses` sums, of a product with so many `terms`.
    #[track_caller]
    pub fn new(buffer: &'a Buffer, layout: Layout, uses: usize, terms: usize) -> Result<Self> {
        let unit =
            if size_of::<T>() <= 2 && uses >= FEWEST_USES_FOR_SECTORS { SECTOR } else { VECTOR };
        let is_fast = starts_on::<T>(&layout, unit) && buffer.address().is_multiple_of(unit as u64);
        // A copy of repeated rows or columns could take far more memory than the operand.
        let repeats = layout.strides[1..].contains(&0);
        if is_fast || repeats || uses < FEWEST_USES || terms < FEWEST_TERMS {
            return Ok(Self { buffer, copy: None, layout });
        }
        let order = if is_by_columns(&layout) { [0, 2, 1] } else { [0, 1, 2] };
        let lines =
            ArrayView::<T>::new(buffer, batch::distinct_matrices(&layout)).permute(order)?;
        let len = lines.shape()[2];
        // SAFETY: only the elements that are assigned here are ever read.
        let mut copy = unsafe { padded::<T>(buffer.device(), lines.shape()) }?;
        copy.assign_at(s![.., .., ..len], &lines)?;
        let own =
            copy.slice(s![.., .., ..len])?.permute(order)?.broadcast(&layout.shape[..])?.layout;
        Ok(Self { buffer, copy: Some(copy), layout: own })
    }

    pub fn view(&self) -> ArrayView<'_, T> {
        let buffer = self.copy.as_ref().map_or(self.buffer, |copy| &copy.buffer);
        ArrayView::new(buffer, self.layout.clone())
    }
}

/// Where the elements of a result go.
#[derive(Clone, Copy)]
pub(in crate::linalg) enum Output<'a> {
    /// To a buffer that the caller holds.
    Stored(&'a Buffer),
    Consumed(&'a Epilogue<'a>),
}

/// A view of an output, as a kernel's argument.
pub(super) struct Results<'a, O> {
    output: Output<'a>,
    layout: Layout,
    element: PhantomData<O>,
}

impl<'a, O> Results<'a, O> {
    /// `layout` must select distinct elements of type `O`.
    pub fn new(output: Output<'a>, layout: Layout) -> Self {
        Self { output, layout, element: PhantomData }
    }
}

impl<O> Sealed for Results<'_, O> {}

impl<O: Element> AsArrayMut<O> for Results<'_, O> {}

impl<O: Element> AsArray<O> for Results<'_, O> {
    fn raw(&self) -> RawView<'_> {
        let Output::Stored(buffer) = self.output else { unreachable!("it has no memory") };
        self.layout.over(buffer)
    }

    fn __consumed(&self) -> Option<ConsumedView<'_>> {
        let (Output::Consumed(epilogue), Layout { offset, shape, strides }) =
            (self.output, &self.layout)
        else {
            return None;
        };
        Some(ConsumedView { epilogue, offset: *offset, shape, strides })
    }
}
