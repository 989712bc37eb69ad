//! Scans the last axis on a GPU, reading and writing each element once.
//!
//! The array is cut into tiles without regard to its rows, so any length of row gets full and
//! aligned accesses. A group holds its [`tile`](super::tile) until it knows what precedes it.

use super::accumulator::{Accumulator, Stored};
use super::tile::{Plan, Starts, column_of, extend, load_any, preceding, step, store_any};
use super::tree;
use crate::algorithms::input::Line;
use crate::algorithms::{GROUP, ahead};
use crate::prelude::*;
use crate::{Backend, Result};

#[track_caller]
pub(super) fn scan<I, A, O, const OP: u8, const WIDTH: usize>(
    x: Line<'_, I>,
    len: usize,
) -> Result<RocArray<O>>
where
    I: Stored<A>,
    A: Accumulator<OP>,
    O: Stored<A>,
{
    // On AMD, the long tile takes so many registers or so much shared memory that few groups fit.
    let is_long = x.device().backend() == Backend::Cuda;
    macro_rules! at_depths {
        ($long:literal, $short:literal) => {
            match is_long {
                true => scan_at::<I, A, O, OP, WIDTH, $long>(x, len),
                false => scan_at::<I, A, O, OP, WIDTH, $short>(x, len),
            }
        };
    }
    // Fewer elements fit where each takes more room in the group than in the result.
    if const { size_of::<O>() < size_of::<A>() } { at_depths!(8, 4) } else { at_depths!(16, 8) }
}

#[track_caller]
fn scan_at<I, A, O, const OP: u8, const WIDTH: usize, const DEPTH: usize>(
    x: Line<'_, I>,
    len: usize,
) -> Result<RocArray<O>>
where
    I: Stored<A>,
    A: Accumulator<OP>,
    O: Stored<A>,
{
    let tiles = x.len().div_ceil(GROUP * DEPTH * WIDTH);
    // Where every tile starts a row, none needs another's total.
    let linked = tiles > 1 && !(GROUP * DEPTH * WIDTH).is_multiple_of(len);
    let (levels, words) =
        if linked { (tree::levels(tiles), tree::words::<A>(tiles)) } else { (0, 0) };
    let mut totals = RocArray::zeros_on(x.device(), &[words])?;
    // SAFETY: the tiles cover every element.
    let mut out = unsafe { RocArray::uninit_on(x.device(), &[x.len()]) }?;
    let identity = A::IDENTITY;
    let patience = tree::patience(x.device());
    let ahead = ahead::distance::<I>(x.device()) / x.arrays();
    let plan = Plan { len, levels, patience, ahead };
    macro_rules! launch {
        ($kernel:ident) => {
            if len < x.len() {
                $kernel::<I, A, O, OP, WIDTH, DEPTH, true>(
                    &x,
                    plan,
                    &mut totals,
                    &mut out,
                    identity,
                )
            } else {
                $kernel::<I, A, O, OP, WIDTH, DEPTH, false>(
                    &x,
                    plan,
                    &mut totals,
                    &mut out,
                    identity,
                )
            }
        };
    }
    let grid = Grid::groups(tiles).of(GROUP);
    if const { size_of::<O>() < size_of::<u32>() } {
        launch!(scan_narrow_rows).launch(grid)?;
    } else {
        launch!(scan_rows).launch(grid)?;
    }
    Ok(out)
}

/// Holds the tile in registers, already scanned.
#[roc_kernel(__gpu_only)]
fn scan_rows<I, A, O, const OP: u8, const WIDTH: usize, const DEPTH: usize, const ROWS: bool>(
    x: &[I],
    plan: Plan,
    tree: &mut [u64],
    out: &mut [O],
    identity: A,
) where
    I: Stored<A>,
    A: Accumulator<OP>,
    O: Stored<A>,
{
    let (size, stride) = (GROUP * DEPTH * WIDTH, wave_size() * WIDTH);
    let (start, part) = (group_id().x * size, local_id().x / wave_size() * DEPTH * stride);
    let first = part + lane_id() * WIDTH;

    // From this lane's first element to its last.
    let reach = (DEPTH - 1) * stride + WIDTH;
    let mut vectors = [[I::PLACEHOLDER; WIDTH]; DEPTH];
    // The start is not clamped here, so that a computed operand sees it to be a multiple of `WIDTH`.
    if start + first <= x.len() && reach <= x.len() - (start + first) {
        let own = &x[start + first..];
        for k in 0..DEPTH {
            vectors[k] = load_wide(own, k * stride);
        }
    } else {
        let own = &x[x.len().min(start + first)..];
        for k in 0..DEPTH {
            vectors[k] = load_any::<I, WIDTH>(own, k * stride);
        }
    }
    ahead::fetch(x, start + plan.ahead, size);
    let phase = column_of::<ROWS>(start, plan.len);
    let starts = Starts::of_tile(phase, size, plan.len);
    let mut column = starts.column(first);
    let (mut results, mut own) = ([[identity; WIDTH]; DEPTH], identity);
    for k in 0..DEPTH {
        (results[k], own) = step::<I, A, OP, WIDTH, ROWS>(vectors[k], column, starts, own);
        column = starts.after(column, stride);
    }
    let outside =
        preceding::<I, A, OP, WIDTH, DEPTH, ROWS>(x, plan, tree, (phase, starts), own, identity);

    // How far from this lane's first element the part's first row goes on.
    let continuing = starts.continuing(starts.column(part)).saturating_sub((first - part) as u32);
    let mut converted = [[O::PLACEHOLDER; WIDTH]; DEPTH];
    for k in 0..DEPTH {
        for i in 0..WIDTH {
            let continues = !ROWS || continuing > (k * stride + i) as u32;
            converted[k][i] = O::finish(extend::<A, OP>(outside, results[k][i], continues));
        }
    }
    let from = out.len().min(start + first);
    let own = &mut out[from..];
    if reach <= own.len() {
        for k in 0..DEPTH {
            store_wide(own, k * stride, converted[k]);
        }
    } else {
        for k in 0..DEPTH {
            store_any(own, k * stride, converted[k]);
        }
    }
}

/// Holds the tile in shared memory, and scans it twice. In registers each narrow element would take
/// the room of an accumulator, and too few bytes would be under way.
#[roc_kernel(__gpu_only)]
fn scan_narrow_rows<
    I,
    A,
    O,
    const OP: u8,
    const WIDTH: usize,
    const DEPTH: usize,
    const ROWS: bool,
>(
    x: &[I],
    plan: Plan,
    tree: &mut [u64],
    out: &mut [O],
    identity: A,
) where
    I: Stored<A>,
    A: Accumulator<OP>,
    O: Stored<A>,
{
    let (size, stride) = (GROUP * DEPTH * WIDTH, wave_size() * WIDTH);
    let start = group_id().x * size;
    let first = local_id().x / wave_size() * DEPTH * stride + lane_id() * WIDTH;

    let reach = (DEPTH - 1) * stride + WIDTH;
    let (held, item) = (shared::<[[[I; WIDTH]; GROUP]; DEPTH]>(), local_id().x);
    if start + first <= x.len() && reach <= x.len() - (start + first) {
        let own = &x[start + first..];
        let mut vectors = [[I::PLACEHOLDER; WIDTH]; DEPTH];
        for k in 0..DEPTH {
            vectors[k] = load_wide(own, k * stride);
        }
        for k in 0..DEPTH {
            held[k][item] = vectors[k];
        }
    } else {
        let own = &x[x.len().min(start + first)..];
        for k in 0..DEPTH {
            held[k][item] = load_any::<I, WIDTH>(own, k * stride);
        }
    }
    ahead::fetch(x, start + plan.ahead, size);
    let phase = column_of::<ROWS>(start, plan.len);
    let starts = Starts::of_tile(phase, size, plan.len);
    let (mut column, mut total) = (starts.column(first), identity);
    for k in 0..DEPTH {
        total = step::<I, A, OP, WIDTH, ROWS>(held[k][item], column, starts, total).1;
        column = starts.after(column, stride);
    }
    total =
        preceding::<I, A, OP, WIDTH, DEPTH, ROWS>(x, plan, tree, (phase, starts), total, identity);

    let (from, mut column) = (out.len().min(start + first), starts.column(first));
    let own = &mut out[from..];
    for k in 0..DEPTH {
        let scanned = step::<I, A, OP, WIDTH, ROWS>(held[k][item], column, starts, total);
        (total, column) = (scanned.1, starts.after(column, stride));
        let mut converted = [O::PLACEHOLDER; WIDTH];
        for i in 0..WIDTH {
            converted[i] = O::finish(scanned.0[i]);
        }
        if reach <= own.len() {
            store_wide(own, k * stride, converted);
        } else {
            store_any(own, k * stride, converted);
        }
    }
}
