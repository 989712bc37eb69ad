//! Kernels in which each work-item walks its own windows: pooling, and the convolutions that would
//! leave tiles mostly empty. They also serve the CPU.

use num_traits::AsPrimitive;

use super::element::{Accumulator, NnElement};
use super::windows::{Axis, is_channels_last, lengths};
use crate::device::global_id;
use crate::{ArrayView, ArrayViewMut, DeviceStruct, Result, View, ViewMut, roc_device, roc_kernel};

/// How many positions a work-item computes. They lie evenly spread along the last axis, and share the
/// weights and the tests for padding on the other axes.
const RUN: usize = 4;

/// How many output channels a work-item computes, unless each group has only one.
pub(super) const CHANNELS: usize = 4;

/// How the windows are dealt to the work-items.
#[derive(Clone, Copy, DeviceStruct)]
struct Walk {
    axes: [Axis; 3],
    /// Whether neighbouring work-items take neighbouring channels, and not positions.
    by_channels: bool,
}

/// A work-item's share of the result.
#[derive(Clone, Copy, DeviceStruct)]
struct Share {
    sample: usize,
    /// Its channel, or its block of channels.
    block: usize,
    plane: usize,
    line: usize,
    /// Its positions along the last axis. Some may be past the end.
    run: [usize; RUN],
}

impl Walk {
    /// The walk, the order of axes that its views must have, and its work-items for each block of channels.
    fn new<T: NnElement>(
        axes: [Axis; 3],
        x: &ArrayView<'_, T>,
        out: &ArrayViewMut<'_, T>,
    ) -> (Self, [usize; 5], usize) {
        let ([samples, _, depth, height, width], [planes, rows, columns]) =
            (lengths(&out.layout), axes);
        let by_channels = is_channels_last(&x.layout);
        // Runs down the columns leave whole rows to neighbouring work-items.
        if height >= RUN {
            let items = samples * depth * width * height.div_ceil(RUN);
            return (Self { axes: [planes, columns, rows], by_channels }, [0, 1, 2, 4, 3], items);
        }
        let items = samples * depth * height * width.div_ceil(RUN);
        (Self { axes, by_channels }, [0, 1, 2, 3, 4], items)
    }
}

#[roc_device]
impl Walk {
    /// The calling work-item's share of a result that has this shape, with blocks for channels.
    fn share(self, shape: [usize; 5]) -> Share {
        let [samples, blocks, planes, lines, len] = shape;
        let (apart, id) = (len.div_ceil(RUN), global_id().x);
        let (inner, outer) = if self.by_channels { (blocks, 1) } else { (1, blocks) };
        let (near, id) = (id % inner, id / inner);
        let (line, id) = (id % lines, id / lines);
        let (first, id) = (id % apart, id / apart);
        let (plane, id) = (id % planes, id / planes);
        let (block, sample) = ((near + id % outer).min(blocks - 1), (id / outer).min(samples - 1));
        Share { sample, block, plane, line, run: std::array::from_fn(|i| first + i * apart) }
    }

    /// Calls `visit` with each tap, and the element at that tap in each window of `share`.
    fn windows<T: NnElement>(
        self,
        x: View<T, 5>,
        share: Share,
        channel: usize,
        padding: T,
        mut visit: impl FnMut([usize; 3], [T; RUN]),
    ) {
        let ([_, _, planes, lines, len], [a, b, c]) = (x.shape(), self.axes);
        // An index before the start wraps around, and so is past the end.
        let input = |axis: Axis, output: usize, tap: usize| {
            (output * axis.stride + tap * axis.dilation).wrapping_sub(axis.before)
        };
        for i in 0..a.taps {
            let plane = input(a, share.plane, i);
            for j in 0..b.taps {
                let line = input(b, share.line, j);
                for k in 0..c.taps {
                    let element = |output: usize| {
                        let at = input(c, output, k);
                        if plane < planes && line < lines && at < len {
                            x[[share.sample, channel, plane, line, at]]
                        } else {
                            padding
                        }
                    };
                    visit([i, j, k], share.run.map(element));
                }
            }
        }
    }
}

#[roc_device]
impl Share {
    fn store<T: NnElement>(self, out: &mut ViewMut<T, 5>, channel: usize, values: [T; RUN]) {
        let [_, _, _, _, len] = out.shape();
        for (at, value) in self.run.into_iter().zip(values) {
            if at < len {
                out[[self.sample, channel, self.plane, self.line, at]] = value;
            }
        }
    }
}

/// A convolution of views with five axes. `bias` is empty if there is none.
#[track_caller]
pub(super) fn convolve<T: NnElement>(
    axes: [Axis; 3],
    groups: usize,
    [x, weights, bias]: [&ArrayView<'_, T>; 3],
    out: &mut ArrayViewMut<'_, T>,
) -> Result<()> {
    let (walk, order, items) = Walk::new(axes, x, out);
    let (x, weights, outputs) =
        (&x.permute(order)?, &weights.permute(order)?, out.shape()[1] / groups);
    let out = &mut out.permute_mut(order)?;
    if outputs == 1 {
        direct_conv::<T, T::Accumulator, 1>(walk, groups, x, weights, bias, out)
            .launch(items * groups)
    } else {
        let items = items * groups * outputs.div_ceil(CHANNELS);
        direct_conv::<T, T::Accumulator, CHANNELS>(walk, groups, x, weights, bias, out)
            .launch(items)
    }
}

/// Each work-item sums `N` channels of one group.
#[roc_kernel(contract)]
fn direct_conv<T: NnElement + AsPrimitive<S>, S: Accumulator<T>, const N: usize>(
    walk: Walk,
    groups: usize,
    x: View<T, 5>,
    weights: View<T, 5>,
    bias: View<T, 1>,
    out: ViewMut<T, 5>,
) {
    let ([samples, channels, planes, lines, len], [_, inputs, _, _, _]) =
        (out.shape(), weights.shape());
    let outputs = if N == 1 { 1 } else { channels / groups };
    let blocks = outputs.div_ceil(N);
    let share = walk.share([samples, groups * blocks, planes, lines, len]);
    let (group, first) = (share.block / blocks, share.block % blocks * N);
    // A block that overhangs its group repeats the last channel.
    let own: [usize; N] =
        std::array::from_fn(|n| (group * outputs + (first + n).min(outputs - 1)).min(channels - 1));
    let mut sums = [[S::zero(); RUN]; N];
    for input in 0..inputs {
        walk.windows(x, share, group * inputs + input, T::zero(), |[i, j, k], values| {
            for (sums, channel) in sums.iter_mut().zip(own) {
                let weight = widen::<T, S>(weights[[channel, input, i, j, k]]);
                for (sum, value) in sums.iter_mut().zip(values) {
                    *sum = *sum + weight * widen::<T, S>(value);
                }
            }
        });
    }
    for n in 0..N {
        if first + n < outputs {
            let bias = if own[n] < bias.len() { widen::<T, S>(bias[[own[n]]]) } else { S::zero() };
            share.store(&mut out, own[n], sums[n].map(|sum| (sum + bias).as_()));
        }
    }
}

#[roc_device]
fn widen<T: NnElement + AsPrimitive<S>, S: Accumulator<T>>(value: T) -> S {
    <T as AsPrimitive<S>>::as_(value)
}

/// The maximum or the mean of each window, for views with five axes.
#[track_caller]
pub(super) fn pool<T: NnElement, const IS_MAX: bool>(
    axes: [Axis; 3],
    x: &ArrayView<'_, T>,
    out: &mut ArrayViewMut<'_, T>,
) -> Result<()> {
    let (walk, order, items) = Walk::new(axes, x, out);
    let (items, taps) =
        (items * out.shape()[1], axes.iter().map(|axis| axis.taps as f64).product());
    let taps = <T::Accumulator as num_traits::NumCast>::from::<f64>(taps).expect("floats convert");
    let (x, out) = (&x.permute(order)?, &mut out.permute_mut(order)?);
    pooling::<T, T::Accumulator, IS_MAX>(walk, taps, x, out).launch(items)
}

#[roc_kernel]
fn pooling<T: NnElement + AsPrimitive<S>, S: Accumulator<T>, const IS_MAX: bool>(
    walk: Walk,
    taps: S,
    x: View<T, 5>,
    out: ViewMut<T, 5>,
) {
    let share = walk.share(out.shape());
    let neutral = if IS_MAX { S::neg_infinity() } else { S::zero() };
    let mut results = [neutral; RUN];
    walk.windows(x, share, share.block, neutral.as_(), |_, values| {
        for (result, value) in results.iter_mut().zip(values) {
            let value = widen::<T, S>(value);
            if !IS_MAX {
                *result = *result + value;
            } else if value > *result || value.is_nan() {
                *result = value;
            }
        }
    });
    let finish = |result: S| (if IS_MAX { result } else { result / taps }).as_();
    share.store(&mut out, share.block, results.map(finish));
}
