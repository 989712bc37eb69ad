//! A tile in shared memory, from which products take their operands.

use super::Entry;
use super::layout::{Rank, group_len, inside, rank};
use crate::language::intrinsics::{copy_in, read_block, write_cell};
use crate::{DeviceStruct, View, roc_device};

/// A matrix of `R`×`C` elements in shared memory, in a layout that has no bank conflicts. It comes from
/// [`shared()`](fn@crate::device::shared), alone or in an array, a tuple or a struct.
///
/// `R` and `C` are multiples of 16, and the size is rounded up to whole KiB. Its rows are contiguous, or with
/// `BY_COLUMNS` its columns. A load is fastest if the view is contiguous in the same direction, and those
/// lines start at multiples of 16 bytes.
///
/// As with any shared memory, a [`barrier()`](fn@crate::device::barrier) must come between writing and
/// reading it, and between reading it and writing it again.
///
/// ```
/// # use rocarray::{prelude::*, tiles::SharedTile};
/// #[roc_kernel]
/// fn example(x: View<i32, 2>, out: &mut [i32]) {
///     let [loaded, turned, filled] = shared::<[SharedTile<i32, 16, 16>; 3]>();
///     loaded.load(x, [0, 0]);
///     turned.load_transposed(x, [0, 0]);
///     filled.fill(|i, j| (10 * i + j) as i32);
///     barrier();
///     let j = local_id().x;
///     out[j] = 100 * loaded.get(0, j) + 10 * turned.get(0, j) + filled.get(0, j);
/// }
/// let x = RocArray::from(&[1, 2, 3, 4]).reshape([2, 2])?;
/// let mut out = RocArray::zeros(3)?;
/// example(&x, &mut out).launch(Grid::groups(1).of(3))?;
/// assert_eq!(out.to_vec()?, [110, 231, 2]);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[derive(Clone, Copy, DeviceStruct)]
#[repr(C, align(1024))]
pub struct SharedTile<T: Entry, const R: usize, const C: usize, const BY_COLUMNS: bool = false> {
    /// Only the intrinsics know the order of these.
    pub(super) cells: [[T; C]; R],
}

impl<T: Entry, const R: usize, const C: usize, const BY_COLUMNS: bool>
    SharedTile<T, R, C, BY_COLUMNS>
{
    pub(super) const HAS_VALID_SIDES: () = assert!(
        R > 0 && R.is_multiple_of(16) && C > 0 && C.is_multiple_of(16),
        "the sides of a `SharedTile` are multiples of 16"
    );
}

#[roc_device]
impl<T: Entry, const R: usize, const C: usize, const BY_COLUMNS: bool>
    SharedTile<T, R, C, BY_COLUMNS>
{
    /// Starts to copy the tile that spans the last two axes of `view` from the index `at`. The next barrier
    /// waits for the copy. Elements beyond the view's edges are zero, and it is a fault if `at` itself is outside.
    #[track_caller]
    pub fn load<const RANK: usize>(&mut self, view: View<T, RANK>, at: [usize; RANK]) {
        self.copy(view, at, false);
    }

    /// As [`load`](Self::load), for the transpose: the tile's rows are the view's columns.
    #[track_caller]
    pub fn load_transposed<const RANK: usize>(&mut self, view: View<T, RANK>, at: [usize; RANK]) {
        self.copy(view, at, true);
    }

    #[track_caller]
    fn copy<const RANK: usize>(
        &mut self,
        view: View<T, RANK>,
        at: [usize; RANK],
        transposed: bool,
    ) {
        let ((), ()) = (Self::HAS_VALID_SIDES, Rank::<RANK>::HAS_MATRICES);
        if !copy_in(&mut self.cells, BY_COLUMNS, transposed, rank(), view, at) {
            let _corner = view[at];
            self.fill(|i, j| {
                let (i, j) = if transposed { (j, i) } else { (i, j) };
                inside(view.shape(), at, i, j).map_or(T::__ZERO, |index| view[index])
            });
        }
    }

    /// Sets each element to `element(i, j)`. Neighbouring work-items get neighbours in the contiguous direction.
    #[track_caller]
    pub fn fill(&mut self, mut element: impl FnMut(usize, usize) -> T) {
        let () = Self::HAS_VALID_SIDES;
        let (len, lines) = if BY_COLUMNS { (R, C) } else { (C, R) };
        let (items, turns) = (group_len(), (R * C).div_ceil(group_len()));
        let position = |turn: usize| {
            // If the group covers whole lines, the compiler should see that a work-item keeps its place in them.
            let (line, at) = if items % len == 0 {
                (rank() / len + turn * (items / len), rank() % len)
            } else {
                ((rank() + turn * items) / len, (rank() + turn * items) % len)
            };
            let is_inside = turn < turns && (R * C % items == 0 || line < lines);
            if BY_COLUMNS { (is_inside, at, line % lines) } else { (is_inside, line % lines, at) }
        };
        // The reads of a batch are under way together.
        #[unroll(4)]
        for batch in 0..turns.div_ceil(8) {
            let mut values = [T::__ZERO; 8];
            #[unroll]
            for (n, value) in values.iter_mut().enumerate() {
                if let (true, i, j) = position(8 * batch + n) {
                    *value = element(i, j);
                }
            }
            #[unroll]
            for (n, value) in values.iter().enumerate() {
                if let (true, i, j) = position(8 * batch + n) {
                    write_cell(&mut self.cells, BY_COLUMNS, i, j, *value);
                }
            }
        }
    }

    /// The element in row `i` and column `j`. It is a fault if there is none.
    #[track_caller]
    pub fn get(&self, i: usize, j: usize) -> T {
        let ((), _checked) = (Self::HAS_VALID_SIDES, &self.cells[i][j]);
        read_block::<T, R, C, 1, 1>(&self.cells, BY_COLUMNS, i, j)[0][0]
    }

    /// Sets the element in row `i` and column `j`. It is a fault if there is none.
    #[track_caller]
    pub fn set(&mut self, i: usize, j: usize, value: T) {
        let ((), _checked) = (Self::HAS_VALID_SIDES, &self.cells[i][j]);
        write_cell(&mut self.cells, BY_COLUMNS, i, j, value);
    }
}
