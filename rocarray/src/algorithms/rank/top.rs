//! The first `k` elements of each row in sorted order, without sorting the row.
//!
//! A row is cut into blocks, and one reduction finds the element of each that sorts first. The `k`
//! blocks that lead by those hold all of the row's first `k`, since each gives one element that comes
//! before all of any other block. Choosing the blocks, and choosing among their elements, are two much
//! smaller problems of the same kind.

use super::{LONGEST_SORTED, Order, restored, swapped};
use crate::algorithms::indexing::gathered;
use crate::algorithms::input::{Flat, Input, Lanes};
use crate::algorithms::primitive::{Primitive, from_ordinal, with_primitive};
use crate::prelude::*;
use crate::{Error, Ordered, Result};

/// A row that is shorter than this many times `k` is sorted, since blocks would leave out too little.
const LEAST_RATIO: usize = 32;
/// Up to this many elements are sorted sooner than the launches for blocks are made.
const FEWEST: usize = 1 << 16;
/// The same in rows that a GPU sorts in one pass.
const FEWEST_IN_SHORT_ROWS: usize = 1 << 22;

/// Lists the positions of the `chosen` blocks of each row, and then those from `whole` on, which fill
/// no block.
#[roc_kernel(__built_in)]
#[inline]
fn list_blocks(chosen: View<usize, 2>, block_bits: u32, whole: usize, out: ViewMut<usize, 2>) {
    let (place, row, [_, k]) = (global_id().x, global_id().y, chosen.shape());
    let (number, offset) = (place >> block_bits, place & ((1usize << block_bits) - 1));
    let start = if number < k { chosen[[row, number]] << block_bits } else { whole };
    out[[row, place]] = start + offset;
}

/// From each of the `rows`, the elements at its row of `positions`.
#[track_caller]
fn taken<T: Element>(rows: &ArrayView<'_, T>, positions: &RocArray<usize>) -> Result<RocArray<T>> {
    let lanes = Lanes { outer: rows.shape()[0], len: rows.shape()[1], inner: 1 };
    gathered(rows, lanes, Flat::of(positions), true, positions.shape())
}

/// The first `k` columns of the stable sorting order of a matrix.
#[track_caller]
fn leading<K: Primitive>(x: ArrayView<'_, K>, k: usize, order: Order) -> Result<RocArray<usize>> {
    let (rows, len) = (x.shape()[0], x.shape()[1]);
    let fewest = if len <= LONGEST_SORTED { FEWEST_IN_SHORT_ROWS } else { FEWEST };
    if x.len() <= fewest || len < LEAST_RATIO * k {
        return order.argsort(&x.into_expr())?.slice(s![.., ..k])?.to_owned();
    }
    // With blocks of the square root of `len / k`, the two smaller problems are of one size.
    let block_bits = (len / k).ilog2() / 2;
    let (block, blocks, flip) = (1 << block_bits, len >> block_bits, order.flip::<K::Bits>());
    let keys = order.keys(&x.at(s![.., ..blocks * block]).reshape([rows, blocks, block]));
    let least = keys.min_axis(2);
    let firsts =
        least.map(roc_fn!(|key: K::Bits| -> K { from_ordinal::<K>(key ^ flip) })).eval()?;
    // The candidates stay in the row's order, which settles ties.
    let chosen = leading(firsts.view(), k, order)?.sorted()?;
    let width = k * block + len % block;
    // SAFETY: there is a work-item for each element, and none can fail.
    let mut candidates = unsafe { RocArray::uninit_on(x.device(), &[rows, width]) }?;
    list_blocks(&chosen, block_bits, blocks * block, &mut candidates).launch([width, rows])?;
    taken(&candidates.view(), &leading(taken(&x, &candidates)?.view(), k, order)?)
}

/// The first `k` elements along `axis` in that order, and their positions.
#[track_caller]
pub(super) fn first<T: Ordered>(
    operation: &str,
    x: &Expr<'_, T>,
    (axis, k): (usize, usize),
    order: Order,
) -> Result<(RocArray<T>, RocArray<usize>)> {
    let lanes = Lanes::along(operation, axis, x.shape()?)?;
    let (count, len) = (lanes.outer * lanes.inner, lanes.len);
    if k > len {
        let reason = format!("`{operation}`: k is {k}, but the axis has only {len} elements");
        return Err(Error::shape(reason));
    }
    let x = swapped(operation, x, axis)?;
    let shape = [&x.shape()?[..x.shape()?.len() - 1], &[k]].concat();
    let x = Input::new(&x)?.dense()?;
    let positions = match k {
        0 => RocArray::zeros_on(x.device(), &[count, 0])?,
        _ => with_primitive!(T as K, {
            let keys = Flat::of(&x).bits::<K>();
            leading(ArrayView::of(&keys).reshape([count, len])?, k, order)?
        }),
    };
    let values = taken(&x.view().reshape([count, len])?, &positions)?;
    let values = restored(operation, values.reshape(&shape)?, axis)?;
    Ok((values, restored(operation, positions.reshape(&shape)?, axis)?))
}
