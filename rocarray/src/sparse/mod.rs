//! Sparse matrices, with products, triangular solves and ILU(0): rocSPARSE on AMD, cuSPARSE on NVIDIA,
//! and plain Rust on the CPU.

mod algebra;
mod build;
mod dense;
mod library;
mod multiply;
mod solve;

use std::fmt;

use crate::linalg::Field;
use crate::runtime::{Buffer, Operation, capture, profile};
use crate::{ArrayViewMut, Device, Result, RocArray};
#[cfg(feature = "mtx")]
pub(crate) use build::check_shape;
pub use solve::{Ilu0, Triangular};

/// A matrix in compressed sparse row form, on one device.
///
/// Its indices are checked once, when it is built, and cannot change. Its values can. Each side, and
/// the number of stored entries, is below 2³¹.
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

    /// Each entry's value, to overwrite. An entry that becomes zero is still stored.
    ///
    /// ```
    /// # use rocarray::sparse::CsrMatrix;
    /// let mut a = CsrMatrix::from_triplets([2, 2], [(0, 1, 1.0), (1, 0, 2.0)])?;
    /// a.values_mut().update(|values| values * 10.0)?;
    /// assert_eq!(a.to_dense()?.to_vec()?, [0.0, 10.0, 20.0, 0.0]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    pub fn values_mut(&mut self) -> ArrayViewMut<'_, T> {
        self.values.view_mut()
    }

    /// Copies the matrix to `device`, which may be its own. In a graph, each replay copies the values
    /// again on their own device, but a copy to another device is made only once.
    #[track_caller]
    pub fn to_device(&self, device: &Device) -> Result<Self> {
        let _call = profile::call();
        // The indices must be valid at once, not only after a graph's replay.
        let mut copy = capture::suspend(|| -> Result<_> {
            let (offsets, columns) =
                (self.offsets.to_device(device)?, self.columns.to_device(device)?);
            Ok(Self { shape: self.shape, offsets, columns, values: self.values.to_device(device)? })
        })?;
        if capture::is_active() && device == self.device() {
            copy.values.assign(&self.values)?;
        }
        Ok(copy)
    }

    /// # Safety
    /// The three arrays must be written, with valid indices, before the matrix is used.
    unsafe fn uninit(device: &Device, shape: [usize; 2], entries: usize) -> Result<Self> {
        // SAFETY: the caller writes every element.
        unsafe {
            let offsets = RocArray::uninit_on(device, &[shape[0] + 1])?;
            let columns = RocArray::uninit_on(device, &[entries])?;
            Ok(Self { shape, offsets, columns, values: RocArray::uninit_on(device, &[entries])? })
        }
    }

    fn buffers(&self) -> [&Buffer; 3] {
        [&self.offsets.buffer, &self.columns.buffer, &self.values.buffer]
    }

    /// Begins an operation on the matrix that a graph cannot record.
    fn begin(&self, operation: &str) -> Result<Operation> {
        capture::need_results(format_args!("call `{operation}`"))?;
        Ok(Operation::from_operands(&self.buffers()))
    }
}

impl<T: Field> fmt::Debug for CsrMatrix<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "CsrMatrix({:?} with {} entries on {})", self.shape, self.nnz(), self.device())
    }
}
