//! The launches that make one product.

use super::kernel::{Plan, tiled_product};
use super::operands::{Operand, Output, Results, is_by_columns, needs_padding, padded};
use super::shapes::{band, body, chiplets, choose, with_shapes};
use super::sides;
use crate::array::Layout;
use crate::linalg::field::sealed::Narrow;
use crate::runtime::{Buffer, Operation};
use crate::tiles::{Choice, Entry, SumOf};
use crate::{
    ArrayOps, ArrayView, ArrayViewMut, Backend, Grid, Numeric, Reductions, Result, RocArray, s,
};

/// A type in which `T`s are summed for results of type `O`.
pub(super) trait Sum<T, O: Entry>: SumOf<T> + Numeric + Narrow<O> + Narrow<Self> {}

impl<T, O: Entry, W: SumOf<T> + Numeric + Narrow<O> + Narrow<W>> Sum<T, O> for W {}

#[track_caller]
pub(super) fn run<T: Entry, W: Sum<T, O>, O: Entry + Numeric, const TF32: bool>(
    buffers: [&Buffer; 2],
    stacks: [Layout; 3],
    output: Output<'_>,
) -> Result<()> {
    let (device, sides @ [count, m, k, n]) = (buffers[0].device(), sides(&stacks));
    let (terms, [a, b, c]) = ((count * m * n).saturating_mul(k), stacks);
    let _whole = Operation::begin();
    let (a, b) =
        (Operand::<T>::new(buffers[0], a, n, terms)?, Operand::new(buffers[1], b, m, terms)?);
    let operands = [&a.view(), &b.view()];
    let Output::Stored(buffer) = output else {
        let choice = choose::<T, W>(sides, device.planning_limits());
        return launch::<T, W, O, TF32, false>(operands, Results::new(output, c), &choice);
    };
    if !needs_padding::<O>(&c, terms) {
        return in_pieces::<T, W, O, TF32>(operands, ArrayViewMut::new(buffer, c));
    }
    // SAFETY: the kernels write the elements that are read, and the array is dropped unread after an error.
    let mut rows = unsafe { padded::<O>(device, &[count, m, n]) }?;
    in_pieces::<T, W, O, TF32>(operands, rows.slice_mut(s![.., .., ..n])?)?;
    ArrayViewMut::<O>::new(buffer, c).assign(&rows.slice(s![.., .., ..n])?)
}

/// Makes the [`body`] of the result, and the strips beside and below it, as products of their own.
#[track_caller]
fn in_pieces<T: Entry, W: Sum<T, O>, O: Entry + Numeric, const TF32: bool>(
    [a, b]: [&ArrayView<'_, T>; 2],
    mut c: ArrayViewMut<'_, O>,
) -> Result<()> {
    let ([count, m, n], k) = ([0, 1, 2].map(|axis| c.shape()[axis]), a.shape()[2]);
    let [down, across] = body::<T, W>([count, m, k, n], a.device().planning_limits());
    for (rows, columns) in [(0..down, 0..across), (0..down, across..n), (down..m, 0..n)] {
        if !rows.is_empty() && !columns.is_empty() {
            let operands =
                [&a.slice(s![.., rows.clone()])?, &b.slice(s![.., .., columns.clone()])?];
            store::<T, W, O, TF32>(operands, c.slice_mut(s![.., rows, columns])?)?;
        }
    }
    Ok(())
}

#[track_caller]
fn store<T: Entry, W: Sum<T, O>, O: Entry + Numeric, const TF32: bool>(
    operands: [&ArrayView<'_, T>; 2],
    mut c: ArrayViewMut<'_, O>,
) -> Result<()> {
    let ([count, m, n], device) = ([0, 1, 2].map(|axis| c.shape()[axis]), operands[0].device());
    let choice = choose::<T, W>([count, m, operands[0].shape()[2], n], device.planning_limits());
    if choice.parts == 1 {
        return launch::<T, W, O, TF32, false>(
            operands,
            Results::new(Output::Stored(c.buffer), c.layout),
            &choice,
        );
    }
    // SAFETY: the kernel writes every element, and the array is dropped unread after an error.
    let sums = unsafe { RocArray::<W>::uninit_on(device, &[choice.parts, count, m, n]) }?;
    let all = sums.view().reshape([choice.parts * count, m, n])?;
    launch::<T, W, W, TF32, true>(
        operands,
        Results::new(Output::Stored(all.buffer), all.layout),
        &choice,
    )?;
    c.assign(sums.sum_axis(0).cast::<O>())
}

/// `IN_PARTS` keeps the kernels that only parts need to the shapes that split.
#[track_caller]
fn launch<T: Entry, W: SumOf<T> + Narrow<O>, O: Entry, const TF32: bool, const IN_PARTS: bool>(
    [left, right]: [&ArrayView<'_, T>; 2],
    mut c: Results<'_, O>,
    choice: &Choice,
) -> Result<()> {
    let (count, device, shape) = (left.shape()[0], left.device(), choice.shape);
    let (down, across) =
        (left.shape()[1].div_ceil(shape.sides[0]), right.shape()[2].div_ceil(shape.sides[1]));
    // AMD's copies pass through registers, so a work-item has room for fewer sums.
    let group =
        if device.backend() == Backend::Hip { (2 * shape.sides[0]).min(256) } else { shape.group };
    // A launch refuses more groups than 32 bits can count.
    let (groups, chiplets) = (choice.parts * count * down * across, chiplets(device));
    let grid = Grid::groups(groups).of(group);
    let [count, down, across, band] = [
        count,
        down,
        across,
        band(shape, device.planning_limits().compute_units / chiplets).min(down),
    ]
    .map(|own| own as u32);
    let (chiplets, share) = (chiplets as u32, (groups / chiplets) as u32);
    let plan = Plan { count, down, across, band, chiplets, share, depth: choice.depth };
    macro_rules! orders {
        ($m:tt, $n:tt, $k:tt, $stages:tt: $($a:tt $b:tt),*) => {
            match (is_by_columns(&left.layout), is_by_columns(&right.layout)) {
                $(($a, $b) => tiled_product::<T, W, O, TF32, $m, $n, $k, $stages, $a, $b>(left, right, &mut c, plan),)*
            }
        };
    }
    macro_rules! first_of {
        ($($term:literal $sum:literal: [$m:tt, $n:tt, $k:tt, $stages:tt] $group:literal, $speed:literal, $overhead:literal, $splits:literal;)*) => {$(
            if const { size_of::<T>() == $term && size_of::<W>() == $sum && ($splits || !IN_PARTS) }
                && shape.sides == [$m, $n, $k, $stages]
            {
                return orders!($m, $n, $k, $stages: false false, false true, true false, true true).launch(grid);
            }
        )*};
    }
    with_shapes!(first_of);
    unreachable!("the choice is one of the shapes")
}
