//! A tile in shared memory, from which products take their operands.

use super::Entry;
use super::layout::{Rank, group_len, inside, rank};
use crate::language::intrinsics::{
    agree, begin_chunk, copy_in, end_chunk, has_chunks, is_aligned, read_block, write_cell,
};
use crate::{DeviceStruct, View, roc_device};

/// How many reads a work-item has under way at once.
const BATCH: usize = 8;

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
    /// The elements in a chunk of [`gather`](Self::gather), which has 16 bytes.
    pub const CHUNK: usize = 16 / size_of::<T>();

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
        agree(at);
        if !copy_in(&mut self.cells, BY_COLUMNS, transposed, rank(), view, at) {
            let _corner = view[at];
            self.fill(|i, j| {
                let (i, j) = if transposed { (j, i) } else { (i, j) };
                inside(view.shape(), at, i, j).map_or(T::__ZERO, |index| view[index])
            });
        }
    }

    /// Starts to copy [chunks](Self::CHUNK) from anywhere in a slice. The next barrier waits for the copy.
    ///
    /// A chunk is a piece of a row, or with `BY_COLUMNS` of a column. `chunk(i, j)` gives the number in `from`
    /// of the one that starts in row `i` and column `j`, or `None` for zeros. It may be called more than once.
    /// It is a fault if `from` has no whole chunk of that number.
    ///
    /// ```
    /// # use rocarray::{prelude::*, tiles::SharedTile};
    /// #[roc_kernel]
    /// fn embed(tokens: &[usize], table: &[f32], out: &mut [f32]) {
    ///     let rows = shared::<SharedTile<f32, 16, 16>>();
    ///     // A row of the table has four chunks of four elements.
    ///     rows.gather(table, |i, j| if i < tokens.len() { Some(4 * tokens[i] + j / 4) } else { None });
    ///     barrier();
    ///     out[local_id().x] = rows.get(local_id().x, 5);
    /// }
    /// let mut out = RocArray::zeros(3)?;
    /// embed(&RocArray::from(&[2, 0]), &RocArray::arange(0.0, 48.0, 1.0)?, &mut out).launch(Grid::groups(1).of(3))?;
    /// assert_eq!(out.to_vec()?, [37.0, 5.0, 0.0]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    pub fn gather(&mut self, from: &[T], chunk: impl Fn(usize, usize) -> Option<usize>) {
        let (len, count) = (Self::CHUNK, from.len() / Self::CHUNK);
        let source = |i: usize, j: usize| chunk(i, j).map_or((false, 0), |number| (true, number));
        let is_beyond = |(is_wanted, number): (bool, usize)| is_wanted & (number >= count);
        let check = |source: (bool, usize)| {
            assert!(
                !is_beyond(source),
                "chunk {} is out of range for {count} chunks of 16 bytes",
                source.1
            );
        };
        if !has_chunks() {
            return self.fill(|i, j| {
                let within = if BY_COLUMNS { i } else { j } % len;
                let (is_wanted, number) =
                    if BY_COLUMNS { source(i - within, j) } else { source(i, j - within) };
                check((is_wanted, number));
                if is_wanted { from[number * len + within] } else { T::__ZERO }
            });
        }
        #[unroll]
        for batch in 0..Self::batches(len) {
            // One check comes first, so that the reads of a batch are under way together.
            let (mut sources, mut held, mut any_beyond) =
                ([(false, 0); BATCH], [[0; 4]; BATCH], false);
            Self::each_in(batch, len, |n, i, j| {
                sources[n] = source(i, j);
                any_beyond |= is_beyond(sources[n]);
            });
            if any_beyond {
                Self::each_in(batch, len, |n, _, _| check(sources[n]));
            }
            let mut begin = |is_aligned: bool| {
                Self::each_in(batch, len, |n, i, j| {
                    let (is_wanted, number) = sources[n];
                    held[n] = begin_chunk(
                        &mut self.cells,
                        BY_COLUMNS,
                        i,
                        j,
                        from,
                        number,
                        is_wanted,
                        is_aligned,
                    );
                });
            };
            if is_aligned(from) {
                begin(true)
            } else {
                begin(false)
            }
            Self::each_in(batch, len, |n, i, j| {
                end_chunk(&mut self.cells, BY_COLUMNS, i, j, held[n])
            });
        }
    }

    /// Sets each element to `element(i, j)`. Neighbouring work-items get neighbours in the contiguous direction.
    #[track_caller]
    pub fn fill(&mut self, mut element: impl FnMut(usize, usize) -> T) {
        // The reads of a batch are under way together.
        #[unroll(4)]
        for batch in 0..Self::batches(1) {
            let mut values = [T::__ZERO; BATCH];
            Self::each_in(batch, 1, |n, i, j| values[n] = element(i, j));
            Self::each_in(batch, 1, |n, i, j| {
                write_cell(&mut self.cells, BY_COLUMNS, i, j, values[n])
            });
        }
    }

    /// How many batches a work-item needs for its share of the tile's pieces of `width` neighbours.
    #[track_caller]
    fn batches(width: usize) -> usize {
        let () = Self::HAS_VALID_SIDES;
        (R * C / width.max(1)).div_ceil(BATCH * group_len())
    }

    /// Visits the work-item's pieces in a batch: the number of each, and its first row and column.
    #[track_caller]
    fn each_in(batch: usize, width: usize, mut visit: impl FnMut(usize, usize, usize)) {
        let (len, lines) = if BY_COLUMNS { (R / width, C) } else { (C / width, R) };
        let items = group_len();
        #[unroll]
        for n in 0..BATCH {
            let turn = BATCH * batch + n;
            // If the group covers whole lines, the compiler should see that a work-item keeps its place in them.
            let (line, at) = if items.is_multiple_of(len) {
                (rank() / len + turn * (items / len), rank() % len)
            } else {
                ((rank() + turn * items) / len, (rank() + turn * items) % len)
            };
            if turn < (len * lines).div_ceil(items) && (len * lines % items == 0 || line < lines) {
                let (line, at) = (line % lines, at * width);
                let (i, j) = if BY_COLUMNS { (at, line) } else { (line, at) };
                visit(n, i, j);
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
