//! Strided views as kernel parameters.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};
use std::sync::Arc;

use crate::base::element::{Constant, Described, Element, Type};
use crate::language::reason;

/// A kernel parameter that reads an array of rank `N` with any strides.
///
/// `m[[i, j]]` checks each axis, and a fault names the axis.
///
/// ```
/// # use rocarray::prelude::*;
/// #[roc_kernel]
/// fn last_column(m: View<i32, 2>, out: &mut [i32]) {
///     let [_, columns] = m.shape();
///     out[global_id().x] = m[[global_id().x, columns - 1]];
/// }
/// let m = RocArray::from(&[1, 2, 3, 4]).reshape([2, 2])?;
/// let mut out = RocArray::zeros(2)?;
/// last_column(&m.t(), &mut out).launch(2)?;
/// assert_eq!(out.to_vec()?, [3, 4]);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct View<'a, T, const N: usize> {
    pub(crate) first: *const T,
    pub(crate) shape: [usize; N],
    pub(crate) strides: [isize; N],
    pub(crate) borrow: PhantomData<&'a T>,
}

/// A kernel parameter that reads and writes an array of rank `N` with any strides.
///
/// ```
/// # use rocarray::prelude::*;
/// #[roc_kernel]
/// fn number(m: ViewMut<usize, 2>) {
///     let id = global_id();
///     m[[id.y, id.x]] = 10 * id.y + id.x;
/// }
/// let mut m = RocArray::zeros([2, 3])?;
/// number(&mut m).launch([3, 2])?;
/// assert_eq!(m.to_vec()?, [0, 1, 2, 10, 11, 12]);
/// # Ok::<(), rocarray::Error>(())
/// ```
pub struct ViewMut<'a, T, const N: usize>(
    pub(crate) View<'a, T, N>,
    pub(crate) PhantomData<&'a mut T>,
);

impl<T, const N: usize> View<'_, T, N> {
    #[track_caller]
    fn element(&self, index: [usize; N]) -> *const T {
        (0..N).fold(self.first, |address, axis| {
            let (len, index) = (self.shape[axis], index[axis]);
            assert!(index < len, "{}", reason::axis_index(axis, len as u64, index as u64));
            address.wrapping_offset(index as isize * self.strides[axis])
        })
    }
}

macro_rules! shared_by_both_views {
    ($($view:ident $(.$inner:tt)?),*) => {$(
        impl<T: Element, const N: usize> $view<'_, T, N> {
            /// The length of each axis.
            pub fn shape(&self) -> [usize; N] {
                self$(.$inner)?.shape
            }

            /// The number of elements.
            pub fn len(&self) -> usize {
                self.shape().iter().product()
            }

            /// Whether there are no elements.
            pub fn is_empty(&self) -> bool {
                self.len() == 0
            }
        }

        impl<T: Element, const N: usize> Index<[usize; N]> for $view<'_, T, N> {
            type Output = T;

            fn index(&self, index: [usize; N]) -> &T {
                // SAFETY: `element` checked every axis, and the view borrows its elements.
                unsafe { &*self$(.$inner)?.element(index) }
            }
        }

        // SAFETY: the device holds a view in this form, and no constant is one.
        unsafe impl<T: Element, const N: usize> Described for $view<'_, T, N> {
            fn ty() -> Type {
                Type::View(Arc::new(T::ty()), N)
            }
            fn constant(&self) -> Constant {
                Constant::Parts(Vec::new())
            }
        }
    )*};
}

shared_by_both_views!(View, ViewMut.0);

impl<T: Element, const N: usize> IndexMut<[usize; N]> for ViewMut<'_, T, N> {
    fn index_mut(&mut self, index: [usize; N]) -> &mut T {
        // SAFETY: `element` checked every axis, and the view borrows its elements exclusively.
        unsafe { &mut *self.0.element(index).cast_mut() }
    }
}
