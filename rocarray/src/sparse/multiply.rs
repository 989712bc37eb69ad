//! Products with dense arrays: cuSPARSE on NVIDIA, rocSPARSE for vectors on AMD, and otherwise a kernel.

use std::ptr::with_exposed_provenance_mut;

use super::CsrMatrix;
use super::library::{Csr, amd, nvidia};
use crate::array::Watch;
use crate::device::global_id;
use crate::linalg::{ArrayLike, Evaluated, Field, check_result};
use crate::runtime::profile;
use crate::runtime::{Parts, Place};
use crate::session::Session;
use crate::{ArrayView, ArrayViewMut, AsArray, AsArrayMut, Backend, Error, Result, RocArray};
use crate::{View, ViewMut, roc_kernel};

impl<T: Field> CsrMatrix<T> {
    /// The product with a dense vector or matrix.
    #[track_caller]
    pub fn matmul(&self, x: &impl ArrayLike<T>) -> Result<RocArray<T>> {
        let _call = profile::call();
        let watch = Watch::begin("matmul");
        let x = Evaluated::new(x, Some(self.device()))?;
        let x = x.view();
        // SAFETY: the product writes every element, and the array is dropped unread after an error.
        let mut y = unsafe {
            RocArray::uninit_on(self.device(), &self.product_shape("matmul", x.shape())?)
        }?;
        watch.reading([&self.values.view(), &x])?.gives(self.matmul_into(&x, &mut y).map(|()| y))
    }

    /// [`matmul`](Self::matmul) into an array or a view that has the product's shape.
    ///
    /// ```
    /// # use rocarray::{prelude::*, sparse::CsrMatrix};
    /// let swap = CsrMatrix::from_triplets([2, 2], [(0, 1, 1.0), (1, 0, 1.0)])?;
    /// let mut y = RocArray::zeros(2)?;
    /// swap.matmul_into(&RocArray::from(&[3.0, 4.0]), &mut y)?;
    /// assert_eq!(y.to_vec()?, [4.0, 3.0]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    pub fn matmul_into(&self, x: &impl ArrayLike<T>, out: &mut impl AsArrayMut<T>) -> Result<()> {
        let _call = profile::call();
        let watch = Watch::begin("matmul_into");
        let x = Evaluated::new(x, Some(self.device()))?;
        let watch = watch.reading([&self.values.view(), &x.view()])?;
        watch.wrote(self.multiply(x.view(), ArrayViewMut::of(out)), out)
    }

    #[track_caller]
    fn multiply(&self, x: ArrayView<'_, T>, out: ArrayViewMut<'_, T>) -> Result<()> {
        let device = self.device();
        check_result(&self.product_shape("matmul", x.shape())?, out.shape())?;
        device.check_same(x.device(), "`matmul`")?;
        device.check_same(out.device(), "`matmul`")?;
        let ([rows, inner], count) = (self.shape, x.shape().get(1).copied().unwrap_or(1));
        let (x, mut out) = (x.reshape([inner, count])?, out.reshape([rows, count])?);
        // Given no entries, some releases of the libraries leave the result unwritten. They also
        // index with 32 bits.
        let suits = self.nnz() > 0 && count > 0 && i32::try_from(x.len().max(out.len())).is_ok();
        let has_routine = match device.backend() {
            // For several columns, rocSPARSE pads each row with zeros that it multiplies by row 0
            // of `x`, in either layout. An infinity there would make every row NaN.
            Backend::Hip => count == 1,
            Backend::Cuda => true,
            Backend::Cpu => false,
        };
        // The libraries would need a copy of a broadcast matrix, with all its repeats.
        let repeats = count > 1 && inner > 1 && x.layout.strides.contains(&0);
        let overwrite = out.buffer.overwrite(out.len() * size_of::<T>());
        overwrite.end(if !has_routine || !suits || repeats {
            self.multiply_by_kernel(&x, &mut out)
        } else if device.is_rehearsal() {
            staged(x, out, |x, y| self.multiply_by_kernel(x, y))
        } else {
            staged(x, out, |x, y| self.multiply_by_library(x, y))
        })
    }

    #[track_caller]
    fn multiply_by_kernel(&self, x: &ArrayView<'_, T>, y: &mut ArrayViewMut<'_, T>) -> Result<()> {
        let items = y.len();
        csr_product(&self.offsets, &self.columns, &self.values, x, y).launch(items)
    }

    /// `y = self x`, for contiguous matrices of the right shapes that are not empty, and whose lengths
    /// fit a `c_int`. On AMD, `x` must have one column.
    #[track_caller]
    fn multiply_by_library(&self, x: &ArrayView<'_, T>, y: &mut ArrayViewMut<'_, T>) -> Result<()> {
        let (a, count, [offsets, columns, values]) =
            (Csr::of(self), x.shape()[1] as i64, self.buffers());
        let dense = [x.raw(), y.raw()].map(|array| array.address(size_of::<T>()) as usize);
        let body = move |session: &Session<'_>| {
            let [x, y] = dense.map(with_exposed_provenance_mut);
            // SAFETY: the call covers the arrays, the dense ones are contiguous, and `a` is valid.
            unsafe {
                match session.device.backend() {
                    Backend::Hip => amd::multiply(session, a, x, y),
                    _ => nvidia::multiply(session, a, count, x, y),
                }
            }
        };
        profile::moved(|| {
            offsets.len() + columns.len() + values.len() + (x.len() + y.len()) * size_of::<T>()
        });
        let (reads, mut parts) = ([x.buffer, offsets, columns, values], Parts::default());
        x.raw().confine(&mut parts, Place::Read(0), size_of::<T>());
        y.raw().confine(&mut parts, Place::Write(0), size_of::<T>());
        // SAFETY: both libraries work inside `with_workspace`, on these arrays, and the indices never change.
        unsafe { Session::run_or_record("sparse matmul", &reads, y.buffer, &parts, body) }
    }

    pub(super) fn product_shape(
        &self,
        operation: &str,
        x: &[usize],
    ) -> Result<smallvec::SmallVec<[usize; 2]>> {
        let [rows, inner] = self.shape;
        match x {
            [len, rest @ ..] if *len == inner && rest.len() <= 1 => {
                Ok([&rows].into_iter().chain(rest).copied().collect())
            }
            _ => Err(Error::shape(format!(
                "cannot `{operation}` a sparse matrix of shape {:?} and shape {x:?}: it needs a vector or a matrix of {inner} rows",
                self.shape
            ))),
        }
    }
}

/// Calls `run`, which must write all of `y`, with copies of those arrays that a library cannot take
/// as they are.
#[track_caller]
pub(super) fn staged<T: Field>(
    x: ArrayView<'_, T>,
    mut y: ArrayViewMut<'_, T>,
    run: impl FnOnce(&ArrayView<'_, T>, &mut ArrayViewMut<'_, T>) -> Result<()>,
) -> Result<()> {
    let copy = if x.is_contiguous() { None } else { Some(x.to_owned()?) };
    let x = copy.as_ref().map_or(x, RocArray::view);
    // cuSPARSE 12 stores 16 bytes at a time, and faults on a result that is not aligned to that.
    let is_aligned =
        y.device().backend() != Backend::Cuda || y.raw().address(size_of::<T>()).is_multiple_of(16);
    if y.is_contiguous() && is_aligned {
        return run(&x, &mut y);
    }
    // SAFETY: `run` writes every element, and the array is dropped unread after an error.
    let mut dense = unsafe { RocArray::uninit_on(y.device(), y.shape()) }?;
    run(&x, &mut dense.view_mut())?;
    y.assign(&dense)
}

#[roc_kernel(contract)]
fn csr_product<T: Field>(
    offsets: &[u32],
    columns: &[u32],
    values: &[T],
    x: View<T, 2>,
    y: ViewMut<T, 2>,
) {
    let (element, [_, count]) = (global_id().x, y.shape());
    let (row, column) = if count == 1 { (element, 0) } else { (element / count, element % count) };
    let mut sum = T::zero();
    for entry in offsets[row] as usize..offsets[row + 1] as usize {
        sum = sum + values[entry] * x[[columns[entry] as usize, column]];
    }
    y[[row, column]] = sum;
}
