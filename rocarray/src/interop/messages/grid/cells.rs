//! A box of cells.

use std::ops::Range;
use std::{array, fmt};

use crate::SliceItem;

/// A box of a [`RankGrid`](super::RankGrid)'s cells. It slices an array as [`s!`](crate::s) does.
///
/// ```
/// # use rocarray::interop::{RankGrid, mpi};
/// # use rocarray::prelude::*;
/// # let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Funneled).expect("once");
/// let grid = RankGrid::builder([40, 30]).build(&universe.world())?;
/// let (x, cells) = (RocArray::<f32>::zeros(grid.shape())?, grid.owned());
/// assert_eq!(cells.start(), [1, 1]);
/// assert_eq!(x.slice(cells)?.shape(), cells.shape());
/// # Ok::<(), rocarray::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Cells<const N: usize> {
    start: [usize; N],
    shape: [usize; N],
    items: [SliceItem; N],
}

impl<const N: usize> Cells<N> {
    pub(super) fn from_fn(range: impl FnMut(usize) -> Range<usize>) -> Self {
        let ranges: [_; N] = array::from_fn(range);
        let start = ranges.each_ref().map(|range| range.start);
        let shape = ranges.each_ref().map(|range| range.len());
        Self { start, shape, items: ranges.map(SliceItem::from) }
    }

    /// The index of the first cell.
    pub fn start(&self) -> [usize; N] {
        self.start
    }

    /// The number of cells along each axis.
    pub fn shape(&self) -> [usize; N] {
        self.shape
    }
}

impl<const N: usize> AsRef<[SliceItem]> for Cells<N> {
    fn as_ref(&self) -> &[SliceItem] {
        &self.items
    }
}

impl<const N: usize> fmt::Debug for Cells<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ranges = self.start.iter().zip(self.shape).map(|(&start, len)| start..start + len);
        f.debug_list().entries(ranges).finish()
    }
}
