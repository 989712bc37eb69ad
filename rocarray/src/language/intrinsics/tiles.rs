//! What `rocarray::tiles` needs from a back end. None of these is public.
//!
//! `cells` are those of a tile in shared memory, and `own` are a work-item's elements of a tile in
//! registers. `rank` is the work-item's position in its group. A GPU checks no position in a tile, so the
//! caller must. The functions that give a `bool` say whether they did their work, which they do on a GPU.

use super::{View, ViewMut, outside_kernel};
use crate::Element;

/// A sum of products of `T`s, as the CPU computes it.
pub trait MultiplyAdd<T>: Element {
    /// `self + a * b`, which is rounded once or wraps.
    fn __multiply_add(self, a: T, b: T) -> Self;
}

intrinsics! {
    /// The side of the block of elements that fills one wave: 8 or 16. It also makes a launch check that
    /// its groups can hold a tile of so many `rows`, unless that is 0.
    fn tile_block[](rows: usize) -> usize {
        outside_kernel()
    }

    /// `value`, in a way that keeps AMD's compiler from moving what follows from it out of a loop.
    fn afresh[](value: u32) -> u32 {
        outside_kernel()
    }

    /// Fails unless the whole group gets here together. Unlike a barrier, it orders no memory.
    fn roll_call[]() -> () {
        outside_kernel()
    }

    /// In the CPU's checking mode, fails if the work-items of a wave have different corners.
    fn agree[const RANK: usize](at: [usize; RANK]) -> () {
        outside_kernel()
    }

    /// Reads elements from a corner that is a multiple of the result's sides.
    fn read_block[T: Element, const R: usize, const C: usize, const DOWN: usize, const ACROSS: usize](
        cells: &[[T; C]; R], by_columns: bool, row: usize, column: usize
    ) -> [[T; ACROSS]; DOWN] {
        outside_kernel()
    }

    /// Writes one element.
    fn write_cell[T: Element, const R: usize, const C: usize](
        cells: &mut [[T; C]; R], by_columns: bool, row: usize, column: usize, value: T
    ) -> () {
        outside_kernel()
    }

    /// Checks the corner `at`, and starts to copy this work-item's share of the tile there.
    fn copy_in[T: Element, const R: usize, const C: usize, const RANK: usize](
        cells: &mut [[T; C]; R], by_columns: bool, transposed: bool, rank: usize, view: View<'_, T, RANK>, at: [usize; RANK]
    ) -> bool {
        outside_kernel()
    }

    /// Whether the device has `begin_chunk` and `end_chunk`, as a GPU does.
    fn has_chunks[]() -> bool {
        outside_kernel()
    }

    /// Whether `from` starts at a multiple of 16 bytes.
    fn is_aligned[T: Element](from: &[T]) -> bool {
        outside_kernel()
    }

    /// Starts to copy the 16 bytes with this `number` in `from` if that `is_wanted`, and else zeros. They
    /// go to a position that is a multiple of 16 bytes in its line. It checks nothing.
    #[allow(clippy::too_many_arguments, reason = "the C++ takes them one by one")]
    fn begin_chunk[T: Element, const R: usize, const C: usize](
        cells: &mut [[T; C]; R], by_columns: bool, row: usize, column: usize, from: &[T], number: usize,
        is_wanted: bool, is_aligned: bool
    ) -> [u32; 4] {
        outside_kernel()
    }

    /// Must follow `begin_chunk`, with its result.
    fn end_chunk[T: Element, const R: usize, const C: usize](
        cells: &mut [[T; C]; R], by_columns: bool, row: usize, column: usize, held: [u32; 4]
    ) -> () {
        outside_kernel()
    }

    /// Checks the corner `at`, and stores this work-item's elements of a tile of so many `rows` there.
    fn copy_out[T: Element, const N: usize, const RANK: usize](
        own: &[[T; N]; 2], rows: usize, rank: usize, view: &mut ViewMut<'_, T, RANK>, at: [usize; RANK]
    ) -> bool {
        outside_kernel()
    }

    /// Makes one batch of the copies that this work-item has started since the last call.
    fn end_batch[]() -> () {
        outside_kernel()
    }

    /// Waits for all batches but the latest `pending`. A barrier must follow at once.
    fn await_batches[](pending: usize) -> () {
        outside_kernel()
    }

    /// Whether the device has matrix instructions for the types of `sum` and `term`.
    fn has_cores[S: Element, T: Element](sum: S, term: T, is_tf32: bool) -> bool {
        outside_kernel()
    }

    /// Starts to add a product on the matrix cores. `form` says whether `left` is a work-item's own elements,
    /// whether `left` and `right` are stored by columns, and whether the terms are rounded to TF32.
    fn start_product[S: Element, T: Element, const L: usize, const K: usize, const N: usize](
        own: &mut [[S; N]; 2], rows: usize, rank: usize, left: &[[T; K]; L], right: &[[T; N]; K], form: [bool; 4]
    ) -> () {
        outside_kernel()
    }

    /// Waits for a product that has been started, if any.
    fn finish_product[S: Element, T: Element, const K: usize, const N: usize](
        own: &mut [[S; N]; 2], rows: usize, right: &[[T; N]; K]
    ) -> () {
        outside_kernel()
    }

    /// `sum + a * b`, which is rounded once or wraps.
    fn multiply_add[S: MultiplyAdd<T>, T: Element](sum: S, a: T, b: T) -> S {
        sum.__multiply_add(a, b)
    }
}
