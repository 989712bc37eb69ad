//! Builds matrices on the host, where every index is checked.

use super::CsrMatrix;
use crate::linalg::Field;
use crate::runtime::{capture, profile};
use crate::{Device, Error, Result, RocArray};

/// The libraries' indices are signed and have 32 bits.
pub(super) const LIMIT: usize = i32::MAX as usize;

impl<T: Field> CsrMatrix<T> {
    /// A matrix on the current device, from `(row, column, value)`s in any order. Values at one
    /// position are summed, in the order given.
    ///
    /// ```
    /// # use rocarray::sparse::CsrMatrix;
    /// let a = CsrMatrix::from_triplets([2, 2], [(1, 1, 2.0), (1, 1, 3.0)])?;
    /// assert_eq!(a.values().to_vec()?, [5.0]);
    /// assert!(CsrMatrix::from_triplets([2, 2], [(0, 2, 1.0)]).is_err());
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    pub fn from_triplets(
        shape: [usize; 2],
        triplets: impl IntoIterator<Item = (usize, usize, T)>,
    ) -> Result<Self> {
        let _call = profile::call();
        check_shape(shape)?;
        let (device, mut entries) = (Device::current()?, Vec::new());
        for (number, (row, column, value)) in triplets.into_iter().enumerate() {
            if row >= shape[0] || column >= shape[1] {
                return Err(Error::shape(format!(
                    "entry {number}, at [{row}, {column}], is out of bounds for shape {shape:?}"
                )));
            }
            entries.try_reserve(1).map_err(|_| no_room())?;
            entries.push(((row as u32, column as u32), value));
        }
        entries.sort_by_key(|&(position, _)| position);
        entries.dedup_by(|later, first| {
            let repeats = later.0 == first.0;
            if repeats {
                first.1 = first.1 + later.1;
            }
            repeats
        });
        check_entries(entries.len())?;
        let mut offsets = Vec::new();
        offsets.try_reserve_exact(shape[0] + 1).map_err(|_| no_room())?;
        for (position, &((row, _), _)) in entries.iter().enumerate() {
            offsets.resize(row as usize + 1, position as u32);
        }
        offsets.resize(shape[0] + 1, entries.len() as u32);
        let (columns, values): (Vec<_>, Vec<_>) =
            entries.into_iter().map(|((_, column), value)| (column, value)).unzip();
        // The indices must be valid at once, not only after a graph's replay.
        capture::suspend(|| {
            Ok(Self {
                shape,
                offsets: RocArray::from_slice_on(&device, &offsets)?,
                columns: RocArray::from_slice_on(&device, &columns)?,
                values: RocArray::from_slice_on(&device, &values)?,
            })
        })
    }

    /// A matrix on the current device, from SciPy's `indptr`, `indices` and `data`. A row's entries
    /// may come in any order, and repeat as in [`from_triplets`](Self::from_triplets).
    ///
    /// ```
    /// # use rocarray::sparse::CsrMatrix;
    /// let a = CsrMatrix::from_parts([2, 3], &[0, 2, 3], &[2, 0, 1], &[5.0, 1.0, 2.0])?;
    /// assert_eq!(a.columns().to_vec()?, [0, 2, 1]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    pub fn from_parts(
        shape: [usize; 2],
        offsets: &[usize],
        columns: &[usize],
        values: &[T],
    ) -> Result<Self> {
        let _call = profile::call();
        check_shape(shape)?;
        check_offsets(shape[0], offsets, columns.len(), values.len())?;
        let row = |(row, ends): (usize, &[usize])| {
            (ends[0]..ends[1]).map(move |at| (row, columns[at], values[at]))
        };
        Self::from_triplets(shape, offsets.windows(2).enumerate().flat_map(row))
    }
}

fn no_room() -> Error {
    Error::invalid("cannot allocate the host memory to build the sparse matrix")
}

pub(super) fn check_entries(count: usize) -> Result<()> {
    if count <= LIMIT {
        return Ok(());
    }
    Err(Error::shape(format!("a sparse matrix holds at most {LIMIT} entries, not {count}")))
}

pub(crate) fn check_shape(shape: [usize; 2]) -> Result<()> {
    if shape.iter().all(|&side| side < LIMIT) {
        return Ok(());
    }
    Err(Error::shape(format!(
        "a sparse matrix's sides are below {LIMIT}, but the shape is {shape:?}"
    )))
}

fn check_offsets(rows: usize, offsets: &[usize], columns: usize, values: usize) -> Result<()> {
    let problem = if offsets.len() != rows + 1 {
        format!("{rows} rows need {} offsets, not {}", rows + 1, offsets.len())
    } else if columns != values {
        format!("there are {columns} columns but {values} values")
    } else if (offsets[0], offsets[rows]) != (0, values) {
        format!("the offsets run from {} to {}, not from 0 to {values}", offsets[0], offsets[rows])
    } else if let Some(row) = offsets.windows(2).position(|ends| ends[0] > ends[1]) {
        format!("row {row} starts at {} but ends at {}", offsets[row], offsets[row + 1])
    } else {
        return Ok(());
    };
    Err(Error::shape(format!("`from_parts`: {problem}")))
}
