//! Conversions to and from dense matrices, on the device.

use super::CsrMatrix;
use super::build::{check_entries, check_shape};
use crate::device::global_id;
use crate::linalg::{ArrayLike, Evaluated, Field};
use crate::runtime::{Operation, profile};
use crate::{Algorithms, Error, Result, RocArray, View, ViewMut, roc_device, roc_kernel};

impl<T: Field> CsrMatrix<T> {
    /// The elements of a dense matrix that are not zero, on its device. The call waits for their number.
    ///
    /// ```
    /// # use rocarray::{prelude::*, sparse::CsrMatrix};
    /// let a = CsrMatrix::from_dense(&RocArray::<f32>::eye(3)?)?;
    /// assert_eq!(a.columns().to_vec()?, [0, 1, 2]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    pub fn from_dense(dense: &impl ArrayLike<T>) -> Result<Self> {
        let _call = profile::call();
        let dense = Evaluated::new(dense, None)?;
        let dense = dense.view();
        let _whole = Operation::from_operands(&[dense.buffer]);
        let shape: [usize; 2] = dense.shape().try_into().map_err(|_| {
            Error::shape(format!(
                "`from_dense` needs a matrix, but the shape is {:?}",
                dense.shape()
            ))
        })?;
        check_shape(shape)?;
        let (positions, device) = (dense.nonzero()?, dense.device());
        check_entries(positions.len())?;
        // SAFETY: the kernel writes every element, and no index in it can be out of bounds.
        let mut a = unsafe { Self::uninit(device, shape, positions.len()) }?;
        take_entries(&positions, &dense, &mut a.offsets, &mut a.columns, &mut a.values)
            .launch(positions.len().max(shape[0] + 1))?;
        Ok(a)
    }

    /// The matrix with its zeros. [`values_mut`](Self::values_mut) has an example.
    #[track_caller]
    pub fn to_dense(&self) -> Result<RocArray<T>> {
        let _call = profile::call();
        let _whole = Operation::from_operands(&self.buffers());
        let mut dense = RocArray::zeros_on(self.device(), &self.shape)?;
        place_entries(&self.offsets, &self.columns, &self.values, &mut dense).launch(self.nnz())?;
        Ok(dense)
    }
}

/// The first position in `start..end` for which `holds` is false, or `end`. It must be false from there on.
#[roc_device]
pub(super) fn partition_point(start: usize, end: usize, holds: impl Fn(usize) -> bool) -> usize {
    let (mut low, mut high) = (start, end);
    while low < high {
        let middle = (low + high) / 2;
        if holds(middle) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    low
}

/// Each work-item makes one offset and one entry. `positions` are row-major, and rise.
#[roc_kernel]
fn take_entries<T: Field>(
    positions: &[usize],
    dense: View<T, 2>,
    offsets: &mut [u32],
    columns: &mut [u32],
    values: &mut [T],
) {
    let (i, [_, side]) = (global_id().x, dense.shape());
    if i < offsets.len() {
        offsets[i] =
            partition_point(0, positions.len(), |entry: usize| positions[entry] < i * side) as u32;
    }
    if i < positions.len() {
        let (row, column) = (positions[i] / side, positions[i] % side);
        columns[i] = column as u32;
        values[i] = dense[[row, column]];
    }
}

#[roc_kernel]
fn place_entries<T: Field>(offsets: &[u32], columns: &[u32], values: &[T], dense: ViewMut<T, 2>) {
    let entry = global_id().x;
    let row = partition_point(0, offsets.len(), |row: usize| offsets[row] as usize <= entry) - 1;
    dense[[row, columns[entry] as usize]] = values[entry];
}
