//! The methods that arrays and views have in common.

use super::axes::check_axis;
use super::dims::IntoDims;
use super::owned::RocArray;
use super::slice::SliceItem;
use super::transfer;
use super::view::{ArrayView, ArrayViewMut};
use crate::launch::arrays::{AsArray, AsArrayMut, RawView, sealed::Sealed};
use crate::runtime::{Buffer, Reporting};
use crate::{Device, Element, Result};

/// Wraps lines of an example. Only `RocArray` shows and runs them, since the views' are the same.
macro_rules! example {
    (shown $($line:literal)*) => {
        concat!(
            "\n```\n# use rocarray::prelude::*;\n",
            "# #[allow(unused_mut)]\n",
            "let mut m = RocArray::from(&[1, 2, 3, 4, 5, 6]).reshape([2, 3])?;\n",
            $($line, "\n",)*
            "# Ok::<(), rocarray::Error>(())\n```"
        )
    };
    (hidden $($line:literal)*) => {
        "\nThe method of the same name on [`RocArray`] has an example."
    };
}

pub(super) use example;

/// Views made from an `ArrayView<'a, _>` live for `'a`; those made from the others borrow `self`.
macro_rules! reading {
    ([$($own:lifetime)?] $t:ty, $life:lifetime, $docs:ident) => {
        impl<$($own,)? T: Element> Sealed for $t {}

        impl<$($own,)? T: Element> AsArray<T> for $t {
            #[inline]
            fn raw(&self) -> RawView<'_> {
                self.layout.over(self.memory())
            }
        }

        impl<$($own,)? T: Element> $t {
            /// The length of each axis.
            #[doc = example!($docs "assert_eq!(m.shape(), [2, 3]);")]
            pub fn shape(&self) -> &[usize] {
                &self.layout.shape
            }

            /// The distance between neighbours along each axis, in elements.
            #[doc = example!($docs "assert_eq!(m.strides(), [3, 1]);")]
            pub fn strides(&self) -> &[isize] {
                &self.layout.strides
            }

            /// The number of elements.
            #[doc = example!($docs "assert_eq!(m.len(), 6);")]
            pub fn len(&self) -> usize {
                self.layout.len()
            }

            /// Whether there are no elements.
            #[doc = example!($docs "assert!(m.slice(s![..0])?.is_empty());")]
            pub fn is_empty(&self) -> bool {
                self.len() == 0
            }

            /// Whether the elements lie side by side in row-major order, as a kernel's slice
            /// parameter needs.
            #[doc = example!($docs "assert!(m.is_contiguous() && !m.t().is_contiguous());")]
            pub fn is_contiguous(&self) -> bool {
                self.raw().is_contiguous()
            }

            /// The device that holds the elements.
            #[doc = example!($docs "assert_eq!(*m.device(), Device::current()?);")]
            pub fn device(&self) -> &Device {
                self.buffer.device()
            }

            /// A view of every element.
            #[doc = example!($docs "assert_eq!(m.view().shape(), [2, 3]);")]
            pub fn view(&self) -> ArrayView<$life, T> {
                ArrayView::new(self.memory(), self.layout.clone())
            }

            /// A view of the elements that [`s!`](crate::s) selects.
            #[doc = example!($docs "assert_eq!(m.slice(s![1, ..;2])?.to_vec()?, [4, 6]);")]
            #[inline]
            pub fn slice(&self, items: impl AsRef<[SliceItem]>) -> Result<ArrayView<$life, T>> {
                Ok(ArrayView::new(self.memory(), self.layout.slice(items.as_ref())?))
            }

            /// The transpose: a view with the axes in reverse order.
            #[doc = example!($docs "assert_eq!(m.t().to_vec()?, [1, 4, 2, 5, 3, 6]);")]
            pub fn t(&self) -> ArrayView<$life, T> {
                ArrayView::new(self.memory(), self.layout.transpose())
            }

            /// A view whose axis `i` is axis `axes[i]` of this one.
            #[doc = example!($docs "assert_eq!(m.permute([1, 0])?.shape(), [3, 2]);")]
            pub fn permute(&self, axes: impl IntoDims) -> Result<ArrayView<$life, T>> {
                Ok(ArrayView::new(self.memory(), self.layout.permute(&axes.into_dims())?))
            }

            /// A view that runs backwards along `axis`.
            #[doc = example!($docs "assert_eq!(m.reverse(1)?.to_vec()?, [3, 2, 1, 6, 5, 4]);")]
            pub fn reverse(&self, axis: usize) -> Result<ArrayView<$life, T>> {
                Ok(ArrayView::new(self.memory(), self.layout.reverse(axis)?))
            }

            /// A view with a new axis of length 1 at position `axis`.
            #[doc = example!($docs "assert_eq!(m.insert_axis(1)?.shape(), [2, 1, 3]);")]
            pub fn insert_axis(&self, axis: usize) -> Result<ArrayView<$life, T>> {
                Ok(ArrayView::new(self.memory(), self.layout.insert_axis(axis)?))
            }

            /// A view without `axes`, which must have length 1.
            #[doc = example!($docs "assert_eq!(m.slice(s![..1])?.squeeze(0)?.shape(), [3]);")]
            pub fn squeeze(&self, axes: impl IntoDims) -> Result<ArrayView<$life, T>> {
                Ok(ArrayView::new(self.memory(), self.layout.squeeze(&axes.into_dims())?))
            }

            /// A view in which axis `from` has position `to`, and the others keep their order.
            #[doc = example!($docs "assert_eq!(m.move_axis(0, LAST)?.shape(), [3, 2]);")]
            pub fn move_axis(&self, from: usize, to: usize) -> Result<ArrayView<$life, T>> {
                Ok(ArrayView::new(self.memory(), self.layout.move_axis(from, to)?))
            }

            /// A view for each position on `axis`, without that axis.
            #[doc = example!($docs "assert_eq!(m.unstack(LAST)?[2].to_vec()?, [3, 6]);")]
            pub fn unstack(&self, axis: usize) -> Result<Vec<ArrayView<$life, T>>> {
                let whole = self.layout.move_axis(check_axis("unstack", axis, self.shape())?, 0)?;
                let part = |index: usize| Ok(ArrayView::new(self.memory(), whole.slice(&[index.into()])?));
                (0..whole.shape[0]).map(part).collect()
            }

            /// A view that repeats the elements to fill `shape`, by NumPy's rules.
            #[doc = example!($docs "assert_eq!(m.broadcast([4, 2, 3])?.len(), 24);")]
            pub fn broadcast(&self, shape: impl IntoDims) -> Result<ArrayView<$life, T>> {
                let layout = self.layout.broadcast(shape.into_dims(), size_of::<T>())?;
                Ok(ArrayView::new(self.memory(), layout))
            }

            /// Views of the positions before `index` along `axis`, and of the rest.
            #[doc = example!($docs
                "let (left, right) = m.split_at(1, 1)?;"
                "assert_eq!((left.len(), right.len()), (2, 4));")]
            #[inline]
            pub fn split_at(
                &self,
                axis: usize,
                index: usize,
            ) -> Result<(ArrayView<$life, T>, ArrayView<$life, T>)> {
                let (before, after) = self.layout.split_at(axis, index)?;
                Ok((ArrayView::new(self.memory(), before), ArrayView::new(self.memory(), after)))
            }

            /// Waits for the elements and copies them to the host, in row-major order.
            #[doc = example!($docs "assert_eq!(m.to_vec()?, [1, 2, 3, 4, 5, 6]);")]
            #[track_caller]
            pub fn to_vec(&self) -> Result<Vec<T>> {
                transfer::to_vec(&self.view(), Reporting::All)
            }

            /// Like [`to_vec`](Self::to_vec), into a host slice of the same length.
            #[doc = example!($docs
                "let mut host = [0; 6];"
                "m.copy_to_slice(&mut host)?;"
                "assert_eq!(host[5], 6);")]
            #[track_caller]
            pub fn copy_to_slice(&self, host: &mut [T]) -> Result<()> {
                transfer::copy_to_slice(&self.view(), host)
            }

            /// Copies the elements into a new array on `device`, which may be their own.
            #[doc = example!($docs "assert!(m.to_device(&Device::cpu())?.device().is_cpu());")]
            #[track_caller]
            pub fn to_device(&self, device: &Device) -> Result<RocArray<T>> {
                transfer::to_device(&self.view(), device)
            }

            /// Waits for one element and reads it. Each call is a round trip to the device.
            #[doc = example!($docs "assert_eq!(m.get([1, 0])?, 4);")]
            #[track_caller]
            pub fn get(&self, index: impl IntoDims) -> Result<T> {
                transfer::get(&self.view(), &index.into_dims())
            }

            /// Waits for the only element and reads it.
            #[doc = example!($docs "assert_eq!(m.slice(s![1, 2])?.item()?, 6);")]
            #[track_caller]
            pub fn item(&self) -> Result<T> {
                super::dims::check_single(self.shape())?;
                transfer::get(&self.view(), &super::dims::Dims::from_elem(0, self.shape().len()))
            }
        }
    };
}

macro_rules! writing {
    ($t:ty, $docs:ident) => {
        impl<T: Element> AsArrayMut<T> for $t {}

        impl<T: Element> $t {
            #[inline]
            fn memory(&self) -> &Buffer {
                &self.buffer
            }

            /// A writable view of every element.
            #[doc = example!($docs "m.view_mut().set([0, 0], 9)?;" "assert_eq!(m.get([0, 0])?, 9);")]
            pub fn view_mut(&mut self) -> ArrayViewMut<'_, T> {
                ArrayViewMut::new(self.memory(), self.layout.clone())
            }

            /// A writable view of the elements that [`s!`](crate::s) selects.
            #[doc = example!($docs "m.slice_mut(s![1])?.set(2, 9)?;" "assert_eq!(m.get([1, 2])?, 9);")]
            #[inline]
            pub fn slice_mut(&mut self, items: impl AsRef<[SliceItem]>) -> Result<ArrayViewMut<'_, T>> {
                Ok(ArrayViewMut::new(self.memory(), self.layout.slice(items.as_ref())?))
            }

            /// A writable view with the axes in reverse order.
            #[doc = example!($docs "m.t_mut().set([2, 0], 9)?;" "assert_eq!(m.get([0, 2])?, 9);")]
            pub fn t_mut(&mut self) -> ArrayViewMut<'_, T> {
                ArrayViewMut::new(self.memory(), self.layout.transpose())
            }

            /// A writable view whose axis `i` is axis `axes[i]` of this one.
            #[doc = example!($docs "assert_eq!(m.permute_mut([1, 0])?.shape(), [3, 2]);")]
            pub fn permute_mut(&mut self, axes: impl IntoDims) -> Result<ArrayViewMut<'_, T>> {
                Ok(ArrayViewMut::new(self.memory(), self.layout.permute(&axes.into_dims())?))
            }

            /// Disjoint writable views of the positions before `index` along `axis`, and of the
            /// rest.
            #[doc = example!($docs
                "let (mut top, bottom) = m.split_at_mut(0, 1)?;"
                "top.copy_from_slice(&bottom.to_vec()?)?;"
                "assert_eq!(m.to_vec()?, [4, 5, 6, 4, 5, 6]);")]
            #[inline]
            pub fn split_at_mut(
                &mut self,
                axis: usize,
                index: usize,
            ) -> Result<(ArrayViewMut<'_, T>, ArrayViewMut<'_, T>)> {
                let (before, after) = self.layout.split_at(axis, index)?;
                let buffer = self.memory();
                Ok((ArrayViewMut::new(buffer, before), ArrayViewMut::new(buffer, after)))
            }

            /// Overwrites the elements, in row-major order, from a host slice of the same length.
            #[doc = example!($docs "m.copy_from_slice(&[0; 6])?;" "assert_eq!(m.get([1, 1])?, 0);")]
            #[track_caller]
            pub fn copy_from_slice(&mut self, host: &[T]) -> Result<()> {
                transfer::copy_from_slice(&mut self.view_mut(), host)
            }

            /// Writes one element.
            #[doc = example!($docs "m.set([1, 0], 9)?;" "assert_eq!(m.get([1, 0])?, 9);")]
            #[track_caller]
            pub fn set(&mut self, index: impl IntoDims, value: T) -> Result<()> {
                transfer::set(&mut self.view_mut(), &index.into_dims(), value)
            }
        }
    };
}

impl<'a, T> ArrayView<'a, T> {
    #[inline]
    fn memory(&self) -> &'a Buffer {
        self.buffer
    }
}

reading!([] RocArray<T>, '_, shown);
reading!(['a] ArrayView<'a, T>, 'a, hidden);
reading!([] ArrayViewMut<'_, T>, '_, hidden);
writing!(RocArray<T>, shown);
writing!(ArrayViewMut<'_, T>, hidden);
