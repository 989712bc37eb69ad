//! The values of a scatter, as a matrix with a row for each index.
//!
//! Kernels read it through a slice, since only a slice can be computed as it is read.

use crate::algorithms::input::{Flat, Line};
use crate::prelude::*;

/// The [`place`] of each row and column is inside the line.
#[derive(Clone, Copy)]
pub(super) struct Values<'a, T> {
    pub line: Line<'a, T>,
    pub steps: Steps,
    /// The rows times the columns.
    pub len: usize,
}

/// Where the values lie in their line. A step backwards is one that wraps.
#[derive(Clone, Copy, DeviceStruct)]
pub(super) struct Steps {
    origin: usize,
    row: usize,
    column: usize,
}

impl<'a, T: Element> Values<'a, T> {
    /// `view` must have a row for each index, and the columns of the target.
    pub fn of(view: &'a ArrayView<'_, T>) -> Self {
        let (flat, origin) = Flat::around(view);
        let [row, column] = [0, 1].map(|axis| view.strides()[axis] as usize);
        Self { line: Line::Stored(flat), steps: Steps { origin, row, column }, len: view.len() }
    }

    pub fn row_major(line: Line<'a, T>, columns: usize) -> Self {
        Self { line, steps: Steps { origin: 0, row: columns, column: 1 }, len: line.len() }
    }
}

#[roc_device]
#[inline]
pub(super) fn place(steps: Steps, row: usize, column: usize) -> usize {
    let start = steps.origin.wrapping_add(column.wrapping_mul(steps.column));
    start.wrapping_add(row.wrapping_mul(steps.row))
}
