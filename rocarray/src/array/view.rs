//! Borrowed parts of arrays.

use super::dims::IntoDims;
use super::layout::{Layout, without_spare_axes};
use super::owned::RocArray;
use super::slice::SliceItem;
use crate::launch::arrays::{AsArray, AsArrayMut};
use crate::runtime::Buffer;
use crate::{Element, Result};
use std::marker::PhantomData;

/// A read-only view of some of an array's elements, in any order. Making one copies nothing.
///
/// ```
/// # use rocarray::prelude::*;
/// let x = RocArray::from(&[1, 2, 3, 4]);
/// let odd: ArrayView<i32> = x.slice(s![..;2])?;
/// assert_eq!(odd.to_vec()?, [1, 3]);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[derive(Clone)]
pub struct ArrayView<'a, T> {
    pub(crate) buffer: &'a Buffer,
    pub(crate) layout: Layout,
    element: PhantomData<&'a T>,
}

/// A writable view of some of an array's elements. No element appears in it twice, and nothing
/// else can reach them while it lives.
///
/// ```
/// # use rocarray::prelude::*;
/// let mut x = RocArray::from(&[1, 2, 3, 4]);
/// x.slice_mut(s![2..])?.copy_from_slice(&[8, 9])?;
/// assert_eq!(x.to_vec()?, [1, 2, 8, 9]);
/// # Ok::<(), rocarray::Error>(())
/// ```
pub struct ArrayViewMut<'a, T> {
    pub(crate) buffer: &'a Buffer,
    pub(crate) layout: Layout,
    element: PhantomData<&'a mut T>,
}

impl<'a, T: Element> ArrayView<'a, T> {
    /// The view as the source of an assignment to `shape`.
    pub(crate) fn assigned_to(mut self, shape: &[usize]) -> Result<Self> {
        let spare = self.layout.shape.len() - without_spare_axes(&self.layout.shape, shape).len();
        self.layout.shape.drain(..spare);
        self.layout.strides.drain(..spare);
        self.broadcast(shape)
    }

    /// `layout` must select elements of type `T` that nothing writes during `'a`.
    #[inline]
    pub(crate) fn new(buffer: &'a Buffer, layout: Layout) -> Self {
        Self { buffer, layout, element: PhantomData }
    }

    /// A view of any array-like argument.
    pub(crate) fn of(array: &'a (impl AsArray<T> + ?Sized)) -> Self {
        let raw = array.raw();
        Self::new(raw.buffer, Layout::of(raw))
    }

    /// The same elements under another shape. Fails where that would need a copy.
    ///
    /// ```
    /// let m = rocarray::RocArray::<u8>::zeros([2, 3])?;
    /// assert_eq!(m.view().reshape(6)?.shape(), [6]);
    /// assert!(m.t().reshape(6).is_err());
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    pub fn reshape(&self, shape: impl IntoDims) -> Result<Self> {
        Ok(Self::new(self.buffer, self.layout.reshape(shape.into_dims(), size_of::<T>())?))
    }

    /// Copies the elements into a new array on the same device.
    ///
    /// ```
    /// let m = rocarray::RocArray::from(&[1, 2, 3, 4]).reshape([2, 2])?;
    /// assert_eq!(m.t().to_owned()?.reshape(4)?.to_vec()?, [1, 3, 2, 4]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    pub fn to_owned(&self) -> Result<RocArray<T>> {
        self.to_device(self.device())
    }
}

/// A view that does not borrow its buffer, for the call of a held statement.
pub(crate) struct Detached {
    /// Among the statement's buffers.
    number: usize,
    layout: Layout,
}

impl Detached {
    pub fn new<T>(view: &ArrayView<'_, T>, buffers: &[&Buffer]) -> Self {
        let number = buffers.iter().take_while(|&&own| !std::ptr::eq(own, view.buffer)).count();
        Self { number, layout: view.layout.clone() }
    }

    /// `buffers` must stand for those that it was made with, and `T` must be its type.
    pub fn view<'a, T: Element>(&self, buffers: &[&'a Buffer]) -> ArrayView<'a, T> {
        ArrayView::new(buffers[self.number], self.layout.clone())
    }
}

impl<'a, T: Element> ArrayViewMut<'a, T> {
    /// `layout` must select distinct elements of type `T` that nothing else reaches during `'a`.
    #[inline]
    pub(crate) fn new(buffer: &'a Buffer, layout: Layout) -> Self {
        Self { buffer, layout, element: PhantomData }
    }

    /// A view of any writable array-like argument.
    pub(crate) fn of(array: &'a mut (impl AsArrayMut<T> + ?Sized)) -> Self {
        let raw = (*array).raw();
        Self::new(raw.buffer, Layout::of(raw))
    }

    /// The same elements under another shape. Fails where that would need a copy.
    ///
    /// ```
    /// let mut x = rocarray::RocArray::<u8>::zeros(4)?;
    /// x.view_mut().reshape([2, 2])?.set([1, 0], 7)?;
    /// assert_eq!(x.to_vec()?, [0, 0, 7, 0]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    pub fn reshape(self, shape: impl IntoDims) -> Result<Self> {
        Ok(Self::new(self.buffer, self.layout.reshape(shape.into_dims(), size_of::<T>())?))
    }

    /// Like [`slice_mut`](Self::slice_mut), but the result lives as long as this view could.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let mut m = RocArray::<u8>::zeros([2, 3])?;
    /// let column = m.t_mut().into_slice(s![0])?;
    /// assert_eq!(column.shape(), [2]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    pub fn into_slice(self, items: impl AsRef<[SliceItem]>) -> Result<Self> {
        Ok(Self::new(self.buffer, self.layout.slice(items.as_ref())?))
    }
}
