//! Products of many small matrices on a GPU, or of a long matrix with a small one.
//!
//! These are bound by memory, and BLAS spends a tile of a large product on each. Here a work-item
//! sums a few elements straight from the operands, and the level 1 cache serves its neighbours.
//! Sizes are arguments. Only the block of a work-item and the width of its accesses are compiled in.

use super::batch;
use super::field::sealed::{Accumulator, Narrow};
use crate::array::Layout;
use crate::device::global_id;
use crate::runtime::Buffer;
use crate::{ArrayView, ArrayViewMut, Element, Result, View, ViewMut, roc_kernel};

/// A smaller result is done within the time of a launch, and BLAS needs no compiling.
const FEWEST: usize = 1 << 12;

/// Whether [`multiply`] is the quickest way to `results` elements of products of `m`×`k` and `k`×`n`
/// matrices.
pub(super) fn suits<T>([m, k, n]: [usize; 3], results: usize) -> bool {
    // BLAS has a fixed cost for each matrix, but its tiles then load each element less often.
    let (side, most_terms) = if size_of::<T>() > 8 { (8, 1 << 10) } else { (16, 1 << 13) };
    let is_thin = k <= side && m.min(n) <= side;
    // With a vector on one side, BLAS has kernels without tiles.
    let most_terms = if m.min(n) == 1 { 4095 / size_of::<T>() } else { most_terms };
    results >= FEWEST && k > 0 && (is_thin || (k <= 64 && (m * n).saturating_mul(k) <= most_terms))
}

/// `c = a b`, for stacks with one batch axis.
#[track_caller]
pub(super) fn multiply<T: Element, W: Accumulator<T> + Narrow<O>, O: Element>(
    a: &ArrayView<'_, T>,
    b: &ArrayView<'_, T>,
    c: &mut ArrayViewMut<'_, O>,
) -> Result<()> {
    let ([a, b], stacks) = batch::by_rows([a.buffer, b.buffer], [&a.layout, &b.layout, &c.layout]);
    let c = c.buffer;
    let [count, m, n] = [0, 1, 2].map(|axis| stacks[2].shape[axis]);
    let in_vectors = |which: usize, buffer: &Buffer, width: usize| {
        let size = if which == 2 { size_of::<O>() } else { size_of::<T>() };
        let is_aligned = buffer.address().is_multiple_of((width * size) as u64);
        vectors(&stacks[which], width).filter(|_| is_aligned || width == 1)
    };
    // Launches the first line whose conditions hold and whose vectors the operands have. Its numbers
    // are the kernel's `DEPTH`, `WIDTH`, `ROWS` and `COLUMNS`.
    macro_rules! first_of {
        ($($applies:expr, $when:expr => $depth:tt, $width:tt, $rows:tt, $columns:tt;)*) => {$(
            if const { $applies }
                && $when
                && let Some(left) = in_vectors(0, a, $depth)
                && let Some(right) = in_vectors(1, b, $width)
                && let Some(result) = in_vectors(2, c, $width)
            {
                let (a, b) = (ArrayView::new(a, left), ArrayView::new(b, right));
                let blocks = count * m.div_ceil($rows) * (n / $width).div_ceil($columns);
                let c = &mut ArrayViewMut::new(c, result);
                return small_products::<T, W, O, $depth, $width, $rows, $columns>(&a, &b, c)
                    .launch(blocks);
            }
        )*};
    }
    first_of! {
        size_of::<T>() <= 4, m >= 12 => 4, 4, 4, 1;
        size_of::<T>() <= 4, true => 4, 4, 2, 1;
        size_of::<T>() <= 4, n == 1 => 4, 1, 1, 1;
        size_of::<T>() > 4, m >= 8 => 2, 2, 4, 1;
        true, true => 2, 2, 2, 1;
        size_of::<T>() > 4, n == 1 => 2, 1, 1, 1;
        true, n == 1 || m == 1 => 1, 1, 1, 1;
        true, n >= 12 => 1, 1, 4, 4;
        true, true => 1, 1, 4, 1;
    }
    unreachable!("any operands are vectors of one element")
}

/// `stack` with each `width` neighbours in a row as one element, if all such vectors are aligned.
fn vectors(stack: &Layout, width: usize) -> Option<Layout> {
    let mut wide = stack.clone();
    if width > 1 {
        let is_whole =
            |axis: usize| stack.shape[axis] == 1 || stack.strides[axis] % width as isize == 0;
        let has_vectors = stack.strides[2] == 1 && stack.shape[2].is_multiple_of(width);
        if !(has_vectors && stack.offset.is_multiple_of(width) && (0..2).all(is_whole)) {
            return None;
        }
        wide.offset /= width;
        wide.shape[2] /= width;
        wide.strides[..2].iter_mut().for_each(|stride| *stride /= width as isize);
    }
    Some(wide)
}

/// Each work-item sums `ROWS`×`COLUMNS` vectors of `c`. They are spread evenly over the matrix, so
/// that neighbouring work-items reach neighbouring memory. A block that overhangs the edge repeats
/// the last row or column.
#[roc_kernel(contract)]
#[allow(clippy::needless_range_loop, reason = "a constant range is what gets unrolled")]
fn small_products<
    T: Element,
    W: Accumulator<T> + Narrow<O>,
    O: Element,
    const DEPTH: usize,
    const WIDTH: usize,
    const ROWS: usize,
    const COLUMNS: usize,
>(
    a: View<[T; DEPTH], 3>,
    b: View<[T; WIDTH], 3>,
    c: ViewMut<[O; WIDTH], 3>,
) {
    let ([count, m, n], [_, _, k], id) = (c.shape(), a.shape(), global_id().x);
    let (down, across) = (m.div_ceil(ROWS), n.div_ceil(COLUMNS));
    let (matrix, y, x) = ((id / across / down).min(count - 1), id / across % down, id % across);
    let mut sums = [[[W::zero(); WIDTH]; COLUMNS]; ROWS];
    for inner in 0..k {
        let mut left = [[T::PLACEHOLDER; DEPTH]; ROWS];
        for i in 0..ROWS {
            left[i] = a[[matrix, (y + i * down).min(m - 1), inner]];
        }
        for p in 0..DEPTH {
            for j in 0..COLUMNS {
                let right = b[[matrix, inner * DEPTH + p, (x + j * across).min(n - 1)]];
                for i in 0..ROWS {
                    for q in 0..WIDTH {
                        sums[i][j][q] = sums[i][j][q] + W::from(left[i][p]) * W::from(right[q]);
                    }
                }
            }
        }
    }
    for i in 0..ROWS {
        for j in 0..COLUMNS {
            let (row, column) = (y + i * down, x + j * across);
            if row < m && column < n {
                c[[matrix, row, column]] = sums[i][j].map(|sum: W| W::narrow(sum));
            }
        }
    }
}
