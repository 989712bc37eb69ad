//! Sparse matrices: cuSPARSE on NVIDIA, rocSPARSE for vectors on AMD, and otherwise a kernel.

mod build;
mod vendor;

use std::fmt;

use crate::device::global_id;
use crate::linalg::{ArrayLike, Evaluated, Field, check_result};
use crate::runtime::capture;
use crate::{ArrayViewMut, AsArrayMut, Device, Error, Result, RocArray};
use crate::{Backend, View, ViewMut, roc_kernel};

/// A matrix in compressed sparse row form, on one device.
///
/// Its indices are checked once, when it is built, and cannot change. Each side, and the number of
/// stored entries, is below 2³¹.
///
/// ```
/// # use rocarray::{prelude::*, sparse::CsrMatrix};
/// let a = CsrMatrix::from_triplets([2, 3], [(0, 2, 5.0), (1, 0, 2.0), (0, 0, 1.0)])?;
/// assert_eq!((a.shape(), a.nnz()), ([2, 3], 3));
/// assert_eq!(a.offsets().to_vec()?, [0, 2, 3]);
/// assert_eq!(a.columns().to_vec()?, [0, 2, 0]);
/// assert_eq!(a.values().to_vec()?, [1.0, 5.0, 2.0]);
/// assert_eq!(a.matmul(&RocArray::from(&[1.0, 0.0, 10.0]))?.to_vec()?, [51.0, 2.0]);
/// assert!(a.to_device(&Device::cpu())?.device().is_cpu());
/// # Ok::<(), rocarray::Error>(())
/// ```
pub struct CsrMatrix<T> {
    shape: [usize; 2],
    // The libraries check no index, so their memory safety rests on these: the offsets rise from 0
    // to the number of values, and each row's columns rise strictly and are below `shape[1]`.
    offsets: RocArray<u32>,
    columns: RocArray<u32>,
    values: RocArray<T>,
}

impl<T: Field> CsrMatrix<T> {
    /// The numbers of rows and columns.
    pub fn shape(&self) -> [usize; 2] {
        self.shape
    }

    /// The number of stored entries.
    pub fn nnz(&self) -> usize {
        self.values.len()
    }

    /// The device that holds the matrix.
    pub fn device(&self) -> &Device {
        self.values.device()
    }

    /// Where each row's entries start, and last their number.
    pub fn offsets(&self) -> &RocArray<u32> {
        &self.offsets
    }

    /// Each entry's column. They rise within a row.
    pub fn columns(&self) -> &RocArray<u32> {
        &self.columns
    }

    /// Each entry's value.
    pub fn values(&self) -> &RocArray<T> {
        &self.values
    }

    /// Copies the matrix to `device`, which may be its own.
    #[track_caller]
    pub fn to_device(&self, device: &Device) -> Result<Self> {
        // A matrix never changes, so a graph has nothing to replay, and its indices are valid at once.
        capture::suspend(|| {
            let (offsets, columns) =
                (self.offsets.to_device(device)?, self.columns.to_device(device)?);
            Ok(Self { shape: self.shape, offsets, columns, values: self.values.to_device(device)? })
        })
    }

    /// The product with a dense vector or matrix.
    #[track_caller]
    pub fn matmul(&self, x: &impl ArrayLike<T>) -> Result<RocArray<T>> {
        let x = Evaluated::new(x, Some(self.device()))?;
        let x = x.view();
        // SAFETY: the product writes every element, and the array is dropped unread after an error.
        let mut y = unsafe { RocArray::uninit_on(self.device(), &self.product_shape(x.shape())?) }?;
        self.matmul_into(&x, &mut y).map(|()| y)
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
        let x = Evaluated::new(x, Some(self.device()))?;
        let (x, out, device) = (x.view(), ArrayViewMut::of(out), self.device());
        check_result(&self.product_shape(x.shape())?, out.shape())?;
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
        if !has_routine || !suits || repeats {
            let product = csr_product(&self.offsets, &self.columns, &self.values, &x, &mut out);
            return overwrite.end(product.launch(rows * count));
        }
        overwrite.end(vendor::multiply(self, x, out))
    }

    fn product_shape(&self, x: &[usize]) -> Result<smallvec::SmallVec<[usize; 2]>> {
        let [rows, inner] = self.shape;
        match x {
            [len, rest @ ..] if *len == inner && rest.len() <= 1 => {
                Ok([&rows].into_iter().chain(rest).copied().collect())
            }
            _ => Err(Error::shape(format!(
                "cannot `matmul` a sparse matrix of shape {:?} and shape {x:?}: it needs a vector or a matrix of {inner} rows",
                self.shape
            ))),
        }
    }
}

impl<T: Field> fmt::Debug for CsrMatrix<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "CsrMatrix({:?} with {} entries on {})", self.shape, self.nnz(), self.device())
    }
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
