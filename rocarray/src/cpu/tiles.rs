//! The CPU's twins of the intrinsics under `rocarray::tiles`. It has no matrix cores, and keeps a shared
//! tile as plain rows.

#![allow(clippy::too_many_arguments, reason = "each twin has the parameters of its intrinsic")]

use std::array;

use super::context::{Cx, Outcome};
use super::index::index;
use super::intrinsics::{lane, twins};
use super::mem::{Mem, ReadOnly, Writable, load, store};
use crate::base::element::Element;
use crate::language::intrinsics::{self as api, MultiplyAdd, View, ViewMut};

type Table<T, const R: usize, const C: usize, A = ReadOnly> = Mem<[[T; C]; R], A>;

twins! {
    // So the CPU tries NVIDIA's layout with waves of 32, and CDNA's with waves of 64.
    tile_block[](_rows: usize) -> usize = |cx| cx.item().row.worker.launch.wave_size / 4;
    afresh[](value: u32) -> u32 = |_| value;
    roll_call[]() -> () = |cx| lane(cx.item())?.roll_call(cx.item())?;
    agree[const RANK: usize](at: [usize; RANK]) -> () = |cx| {
        let row = cx.item().row;
        if row.worker.checker.is_some() && row.lane.is_some_and(|lane| lane.shuffle(at, 0) != at) {
            return Err(cx.item().fault_with("the work-items of a group give a tile different corners"));
        }
    };

    read_block[T: Element, const R: usize, const C: usize, const DOWN: usize, const ACROSS: usize](
        cells: &Table<T, R, C>, _by_columns: bool, row: usize, column: usize
    ) -> [[T; ACROSS]; DOWN] = |cx| {
        let mut block = [[T::PLACEHOLDER; ACROSS]; DOWN];
        for (i, line) in block.iter_mut().enumerate() {
            let cells = index(index(cells, row + i, cx)?, column..column + ACROSS, cx)?.cells();
            *line = array::from_fn(|j| load(&cells[j], cx));
        }
        block
    };
    write_cell[T: Element, const R: usize, const C: usize](
        cells: &Table<T, R, C, Writable>, _by_columns: bool, row: usize, column: usize, value: T
    ) -> () = |cx| store(index(index(cells, row, cx)?, column, cx)?, value, cx);

    copy_in[T: Element, const R: usize, const C: usize, const RANK: usize](
        _cells: &Table<T, R, C, Writable>, _by_columns: bool, _transposed: bool, _rank: usize,
        _view: View<'_, T, RANK>, _at: [usize; RANK]
    ) -> bool = |_| false;
    copy_out[T: Element, const N: usize, const RANK: usize](
        _own: &Table<T, 2, N>, _rows: usize, _rank: usize, _view: &Mem<ViewMut<'_, T, RANK>, Writable>, _at: [usize; RANK]
    ) -> bool = |_| false;
    has_chunks[]() -> bool = |_| false;
    is_aligned[T: Element](_from: &Mem<[T], ReadOnly>) -> bool = |_| false;
    begin_chunk[T: Element, const R: usize, const C: usize](
        _cells: &Table<T, R, C, Writable>, _by_columns: bool, _row: usize, _column: usize, _from: &Mem<[T], ReadOnly>,
        _number: usize, _is_wanted: bool, _is_aligned: bool
    ) -> [u32; 4] = |_| [0; 4];
    end_chunk[T: Element, const R: usize, const C: usize](
        _cells: &Table<T, R, C, Writable>, _by_columns: bool, _row: usize, _column: usize, _held: [u32; 4]
    ) -> () = |_| ();
    end_batch[]() -> () = |_| ();
    await_batches[](_pending: usize) -> () = |_| ();

    has_cores[S: Element, T: Element](_sum: S, _term: T, _is_tf32: bool) -> bool = |_| false;
    start_product[S: Element, T: Element, const L: usize, const K: usize, const N: usize](
        _own: &Table<S, 2, N, Writable>, _rows: usize, _rank: usize, _left: &Table<T, L, K>, _right: &Table<T, K, N>,
        _form: [bool; 4]
    ) -> () = |_| ();
    finish_product[S: Element, T: Element, const K: usize, const N: usize](
        _own: &Table<S, 2, N, Writable>, _rows: usize, _right: &Table<T, K, N>
    ) -> () = |_| ();
    multiply_add[S: MultiplyAdd<T>, T: Element](sum: S, a: T, b: T) -> S = |_| api::multiply_add(sum, a, b);
}
