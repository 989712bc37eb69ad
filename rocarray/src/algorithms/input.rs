//! Brings operands into the forms that kernels read, and results into the forms that users get.

use std::marker::PhantomData;

use crate::array::check_axis;
use crate::launch::arrays::{RawView, sealed::Sealed};
use crate::launch::computed::{Computed, ComputedSlice};
use crate::runtime::Buffer;
use crate::{ArrayView, AsArray, Device, Element, Expr, IntoDims, Number, Result, RocArray};

/// An operand in device memory: borrowed if it was there already.
pub(super) enum Input<'a, T> {
    Borrowed(ArrayView<'a, T>),
    Computed(RocArray<T>),
}

impl<'a, T: Element> Input<'a, T> {
    /// The operand with any strides.
    #[track_caller]
    pub fn new(operand: &'a Expr<'_, T>) -> Result<Self> {
        match operand.as_view() {
            Some(view) => Ok(Self::Borrowed(view)),
            None => operand.eval().map(Self::Computed),
        }
    }

    /// A further operand of `operation`, whose first is on `device`.
    #[track_caller]
    pub fn beside(device: &Device, operation: &str, operand: &'a Expr<'_, T>) -> Result<Self> {
        if let Some(own) = operand.device()? {
            device.check_same(own, format_args!("`{operation}`"))?;
        }
        match operand.as_view() {
            Some(view) => Ok(Self::Borrowed(view)),
            None => operand.eval_on(device).map(Self::Computed),
        }
    }

    /// The view under another shape of as many elements, copied only if its strides demand it.
    #[track_caller]
    pub fn reshaped(view: &ArrayView<'a, T>, shape: &[usize]) -> Result<Self> {
        match view.reshape(shape) {
            Ok(view) => Ok(Self::Borrowed(view)),
            Err(_) => view.to_owned()?.reshape(shape).map(Self::Computed),
        }
    }

    /// The operand in row-major order.
    #[track_caller]
    pub fn dense(self) -> Result<Self> {
        match self {
            Self::Borrowed(view) if !view.is_contiguous() => view.to_owned().map(Self::Computed),
            dense => Ok(dense),
        }
    }

    pub fn view(&self) -> ArrayView<'_, T> {
        ArrayView::of(self)
    }

    pub fn shape(&self) -> &[usize] {
        self.raw().shape
    }

    pub fn device(&self) -> &Device {
        self.raw().buffer.device()
    }
}

impl<T> Sealed for Input<'_, T> {}

impl<T: Element> AsArray<T> for Input<'_, T> {
    fn raw(&self) -> RawView<'_> {
        match self {
            Self::Borrowed(view) => view.raw(),
            Self::Computed(array) => array.raw(),
        }
    }
}

/// The elements of a contiguous array, to be read as one line.
#[derive(Clone, Copy)]
pub(super) struct Flat<'a, T> {
    pub buffer: &'a Buffer,
    offset: usize,
    pub len: usize,
    element: PhantomData<&'a T>,
}

impl<'a, T: Element> Flat<'a, T> {
    pub fn of(array: &'a impl AsArray<T>) -> Self {
        let raw = array.raw();
        assert!(raw.is_contiguous(), "only a contiguous array is a line");
        Self { buffer: raw.buffer, offset: raw.offset, len: raw.len(), element: PhantomData }
    }

    /// The elements from a view's lowest address to its highest, and where its first lies among them.
    /// Those between the view's own may belong to another view, so a kernel must not read them.
    pub fn around(view: &'a ArrayView<'_, T>) -> (Self, usize) {
        let RawView { buffer, offset, shape, strides } = view.raw();
        let (mut origin, mut len) = (0, 0);
        if !view.is_empty() {
            let reach = |axis: usize| (shape[axis] - 1) * strides[axis].unsigned_abs();
            origin = (0..shape.len()).filter(|&axis| strides[axis] < 0).map(reach).sum();
            len = 1 + (0..shape.len()).map(reach).sum::<usize>();
        }
        (Self { buffer, offset: offset - origin, len, element: PhantomData }, origin)
    }

    /// The same bytes as numbers, of which each element must hold a whole count.
    pub fn bits<P: Number>(self) -> Flat<'a, P> {
        let parts = size_of::<T>() / size_of::<P>();
        assert!(parts * size_of::<P>() == size_of::<T>() && align_of::<T>() >= align_of::<P>());
        let (offset, len) = (self.offset * parts, self.len * parts);
        Flat { buffer: self.buffer, offset, len, element: PhantomData }
    }

    /// None of the elements.
    pub fn empty<U>(self) -> Flat<'a, U> {
        Flat { buffer: self.buffer, offset: 0, len: 0, element: PhantomData }
    }

    pub fn device(&self) -> &'a Device {
        self.buffer.device()
    }
}

impl<T> Sealed for Flat<'_, T> {}

impl<T: Element> AsArray<T> for Flat<'_, T> {
    fn raw(&self) -> RawView<'_> {
        let shape = std::slice::from_ref(&self.len);
        RawView { buffer: self.buffer, offset: self.offset, shape, strides: &[1] }
    }
}

/// A formula with more words of arguments than this might not fit a launch beside a kernel's own.
const MOST_WORDS: usize = 384;

/// An operand that kernels read about once, in row-major order. On a GPU they compute the elements
/// of an expression or a strided view themselves. It stands for `Input::new(x)?.dense()?` and
/// [`Flat::of`], with a kernel that only loads from its slice and prefetches.
pub(super) enum Source<'a, T> {
    Stored(Input<'a, T>),
    Computed(Computed<'a>, Device),
}

impl<'a, T: Element> Source<'a, T> {
    #[track_caller]
    pub fn new(operand: &'a Expr<'_, T>) -> Result<Self> {
        let is_better_stored =
            |view: &ArrayView<'_, T>| view.is_contiguous() || is_transposed(view.raw());
        if let Some(view) = operand.as_view().filter(is_better_stored) {
            return Input::Borrowed(view).dense().map(Self::Stored);
        }
        let fits = |own: &Computed<'_>| own.len > 0 && own.words.len() <= MOST_WORDS;
        let Some(computed) = operand.computed()?.filter(fits) else {
            return Ok(Self::Stored(Input::Computed(operand.eval()?)));
        };
        Ok(Self::Computed(computed, operand.device()?.cloned().map_or_else(Device::current, Ok)?))
    }

    /// A further operand of `operation`, whose first is on `device`.
    #[track_caller]
    pub fn beside(device: &Device, operation: &str, operand: &'a Expr<'_, T>) -> Result<Self> {
        match operand.device()? {
            Some(own) if own == device => Self::new(operand),
            _ => Input::beside(device, operation, operand).map(Self::Stored),
        }
    }

    /// The indices of the rows of `lanes`. They are computed only if each is read once.
    #[track_caller]
    pub fn indices(
        device: &Device,
        operation: &str,
        operand: &'a Expr<'_, T>,
        lanes: Lanes,
    ) -> Result<Self> {
        match lanes.inner {
            1 => Self::beside(device, operation, operand),
            _ => Input::beside(device, operation, operand)?.dense().map(Self::Stored),
        }
    }

    pub fn line(&self) -> Line<'_, T> {
        match self {
            Self::Stored(input) => Line::Stored(Flat::of(input)),
            Self::Computed(computed, device) => Line::Computed(computed.as_slice(), device),
        }
    }
}

/// Whether an outer axis has nearer neighbours in memory than the last has. Reads in row-major order
/// then use little of each cache line, and a copy in tiles more than pays for itself.
fn is_transposed(RawView { shape, strides, .. }: RawView<'_>) -> bool {
    let axes = shape.iter().zip(strides).filter(|&(&len, &stride)| len > 1 && stride != 0);
    let mut steps = axes.map(|(_, stride)| stride.unsigned_abs());
    steps.next_back().is_some_and(|last| steps.any(|outer| outer < last))
}

/// The elements of a [`Source`], as the argument of a kernel's read-only slice.
#[derive(Clone, Copy)]
pub(super) enum Line<'a, T> {
    Stored(Flat<'a, T>),
    Computed(ComputedSlice<'a>, &'a Device),
}

impl<'a, T: Element> Line<'a, T> {
    pub fn of(array: &'a impl AsArray<T>) -> Self {
        Self::Stored(Flat::of(array))
    }

    /// The same bytes as numbers: one for each element, or two if it is complex.
    pub fn bits<P: Number>(self) -> Line<'a, P> {
        match self {
            Self::Stored(flat) => Line::Stored(flat.bits()),
            Self::Computed(own, device) if size_of::<T>() == size_of::<P>() => {
                Line::Computed(own, device)
            }
            Self::Computed(own, device) => Line::Computed(own.by_parts(), device),
        }
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Stored(flat) => flat.len,
            Self::Computed(slice, _) => slice.len,
        }
    }

    /// No elements, on the same device. Computed ones must come from an array.
    pub fn empty<U>(self) -> Flat<'a, U> {
        let buffer = match self {
            Self::Stored(flat) => flat.buffer,
            Self::Computed(slice, _) => slice.reads[0],
        };
        Flat { buffer, offset: 0, len: 0, element: PhantomData }
    }

    /// How many arrays the elements come from; at least 1.
    pub fn arrays(&self) -> usize {
        self.__computed().map_or(1, |slice| slice.reads.len().max(1))
    }

    pub fn device(&self) -> &'a Device {
        match self {
            Self::Stored(flat) => flat.device(),
            Self::Computed(_, device) => device,
        }
    }

    /// The elements in memory, as they always are on the CPU.
    pub fn stored(&self) -> &Flat<'a, T> {
        match self {
            Self::Stored(flat) => flat,
            Self::Computed(..) => unreachable!("only a GPU's kernel reads computed elements"),
        }
    }
}

impl<T> Sealed for Line<'_, T> {}

impl<T: Element> AsArray<T> for Line<'_, T> {
    fn raw(&self) -> RawView<'_> {
        self.stored().raw()
    }

    fn __computed(&self) -> Option<ComputedSlice<'_>> {
        if let Self::Computed(slice, _) = self { Some(*slice) } else { None }
    }
}

/// The bytes of `array`, as elements of another type and shape.
///
/// # Safety
/// They must be valid values of `T`.
pub(super) unsafe fn relabel<P: Number, T: Element>(
    array: RocArray<P>,
    shape: &[usize],
) -> Result<RocArray<T>> {
    // A wider result can overflow a shape that has no elements.
    if array.is_empty() {
        return RocArray::zeros_on(array.device(), shape);
    }
    Ok(RocArray::from_parts(array.buffer, shape.into_dims()))
}

/// A shape seen from one axis: the products of the axes before it and after it, and its length.
#[derive(Clone, Copy)]
pub(super) struct Lanes {
    pub outer: usize,
    pub len: usize,
    pub inner: usize,
}

impl Lanes {
    pub fn along(operation: &str, axis: usize, shape: &[usize]) -> Result<Self> {
        let axis = check_axis(operation, axis, shape)?;
        let (outer, inner) = (shape[..axis].iter().product(), shape[axis + 1..].iter().product());
        Ok(Self { outer, len: shape[axis], inner })
    }

    /// One lane, along so many leading `axes` together.
    pub fn of_leading(axes: usize, shape: &[usize]) -> Self {
        let (leading, rest) = shape.split_at(axes);
        Self { outer: 1, len: leading.iter().product(), inner: rest.iter().product() }
    }

    pub fn line(len: usize) -> Self {
        Self { outer: 1, len, inner: 1 }
    }
}
