//! Kernels in which each work-item walks its own windows: pooling, and the convolutions that would
//! leave tiles mostly empty. They also serve the CPU.

use num_traits::AsPrimitive;

use super::element::{Accumulator, NnElement, narrow, widen};
use super::windows::{Axis, is_channels_last, lengths};
use crate::array::Layout;
use crate::device::global_id;
use crate::{ArrayView, ArrayViewMut, DeviceStruct, Result, View, ViewMut, roc_device, roc_kernel};

/// How many positions a work-item computes. They lie evenly spread along the last axis, and share the
/// weights and the tests for padding on the other axes.
const RUN: usize = 4;

/// How many output channels a work-item computes, unless each group has only one.
pub(super) const CHANNELS: usize = 4;

/// How the windows are dealt to the work-items. The lengths are those of the digits of a work-item's
/// id, lowest first, and the batch comes last. They are separate numbers so that a launch can prove
/// every index.
#[derive(Clone, Copy, DeviceStruct)]
struct Walk {
    axes: [Axis; 3],
    /// The blocks of channels if they are closer in memory than the positions, and else 1.
    near_blocks: usize,
    lines: usize,
    /// The distance between the positions of a run.
    apart: usize,
    planes: usize,
    far_blocks: usize,
}

/// A work-item's share of the result.
#[derive(Clone, Copy, DeviceStruct)]
struct Share {
    sample: usize,
    block: usize,
    plane: usize,
    line: usize,
    /// The first position of its run. The later ones may be past the end.
    first: usize,
}

impl Walk {
    /// The walk for so many `blocks` of channels, the order of axes that its views must have, and its work-items.
    fn new(axes: [Axis; 3], blocks: usize, x: &Layout, out: &Layout) -> (Self, [usize; 5], usize) {
        let ([samples, _, planes, height, width], [deep, down, across]) = (lengths(out), axes);
        // Runs down the columns leave whole rows to neighbouring work-items.
        let (axes, order, lines, len) = match height {
            RUN.. => ([deep, across, down], [0, 1, 2, 4, 3], width, height),
            _ => (axes, [0, 1, 2, 3, 4], height, width),
        };
        let (near_blocks, far_blocks) = if is_channels_last(x) { (blocks, 1) } else { (1, blocks) };
        let apart = len.div_ceil(RUN);
        let items = samples * blocks * planes * lines * apart;
        (Self { axes, near_blocks, lines, apart, planes, far_blocks }, order, items)
    }
}

#[roc_device]
impl Walk {
    fn share(self) -> Share {
        let id = global_id().x;
        let (near, id) = (id % self.near_blocks, id / self.near_blocks);
        let (line, id) = (id % self.lines, id / self.lines);
        let (first, id) = (id % self.apart, id / self.apart);
        let (plane, id) = (id % self.planes, id / self.planes);
        let (far, sample) = (id % self.far_blocks, id / self.far_blocks);
        Share { sample, block: near + far, plane, line, first }
    }

    /// Calls `visit` with each tap, and the element at that tap in each window of `share`.
    fn windows<T: NnElement>(
        self,
        x: View<T, 5>,
        share: Share,
        channel: usize,
        padding: T,
        mut visit: impl FnMut(usize, usize, usize, [T; RUN]),
    ) {
        let ([_, _, planes, lines, len], [a, b, c]) = (x.shape(), self.axes);
        for i in 0..a.taps {
            let plane = a.input(share.plane, i);
            for j in 0..b.taps {
                let line = b.input(share.line, j);
                for k in 0..c.taps {
                    let element = |n: usize| {
                        let at = c.input(share.first + n * self.apart, k);
                        if is_within(plane, planes) && is_within(line, lines) && is_within(at, len)
                        {
                            x[[share.sample, channel, plane as usize, line as usize, at as usize]]
                        } else {
                            padding
                        }
                    };
                    visit(i, j, k, [element(0), element(1), element(2), element(3)]);
                }
            }
        }
    }

    fn store<T: NnElement>(
        self,
        out: &mut ViewMut<T, 5>,
        share: Share,
        channel: usize,
        values: [T; RUN],
    ) {
        let [_, _, _, _, len] = out.shape();
        #[unroll]
        for (n, value) in values.into_iter().enumerate() {
            let at = share.first + n * self.apart;
            if at < len {
                out[[share.sample, channel, share.plane, share.line, at]] = value;
            }
        }
    }
}

#[roc_device]
fn is_within(index: isize, len: usize) -> bool {
    index >= 0 && index < len as isize
}

/// A convolution of views with five axes. `bias` is empty if there is none.
#[track_caller]
pub(super) fn convolve<T: NnElement>(
    axes: [Axis; 3],
    groups: usize,
    [x, weights, bias]: [&ArrayView<'_, T>; 3],
    out: &mut ArrayViewMut<'_, T>,
) -> Result<()> {
    let outputs = out.shape()[1] / groups;
    let blocks = groups * outputs.div_ceil(CHANNELS);
    let (walk, order, items) = Walk::new(axes, blocks, &x.layout, &out.layout);
    let (x, weights, out) =
        (&x.permute(order)?, &weights.permute(order)?, &mut out.permute_mut(order)?);
    if outputs == 1 {
        direct_conv::<T, T::Accumulator, 1>(walk, 1, x, weights, bias, out).launch(items)
    } else {
        direct_conv::<T, T::Accumulator, CHANNELS>(walk, outputs, x, weights, bias, out)
            .launch(items)
    }
}

/// Each work-item sums `N` of one group's `outputs`.
#[roc_kernel(contract)]
fn direct_conv<T: NnElement + AsPrimitive<S>, S: Accumulator<T>, const N: usize>(
    walk: Walk,
    outputs: usize,
    x: View<T, 5>,
    weights: View<T, 5>,
    bias: View<T, 1>,
    out: ViewMut<T, 5>,
) {
    let (share, [_, inputs, _, _, _], [biases]) = (walk.share(), weights.shape(), bias.shape());
    let blocks = if N == 1 { 1 } else { outputs.div_ceil(N) };
    let (group, first) = (share.block / blocks, share.block % blocks * N);
    // A block that overhangs its group repeats the last channel.
    let own = |n: usize| group * outputs + (first + n).min(outputs - 1);
    let mut sums = [[S::zero(); RUN]; N];
    for input in 0..inputs {
        walk.windows(x, share, group * inputs + input, T::zero(), |i, j, k, values| {
            for (n, sums) in sums.iter_mut().enumerate() {
                let weight = widen::<T, S>(weights[[own(n), input, i, j, k]]);
                for (sum, value) in sums.iter_mut().zip(values) {
                    *sum = *sum + weight * widen::<T, S>(value);
                }
            }
        });
    }
    for (n, sums) in sums.into_iter().enumerate() {
        if first + n < outputs {
            let channel = own(n);
            let bias = if channel < biases { widen::<T, S>(bias[[channel]]) } else { S::zero() };
            walk.store(&mut out, share, channel, sums.map(|sum| narrow::<T, S>(sum + bias)));
        }
    }
}

/// The maximum or the mean of each window, for views with five axes.
#[track_caller]
pub(super) fn pool<T: NnElement, const IS_MAX: bool>(
    axes: [Axis; 3],
    x: &ArrayView<'_, T>,
    out: &mut ArrayViewMut<'_, T>,
) -> Result<()> {
    let (walk, order, items) = Walk::new(axes, out.shape()[1], &x.layout, &out.layout);
    let taps = T::Accumulator::nearest(axes.iter().map(|axis| axis.taps as f64).product());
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
    let share = walk.share();
    let neutral = if IS_MAX { S::neg_infinity() } else { S::zero() };
    let mut results = [neutral; RUN];
    walk.windows(x, share, share.block, narrow::<T, S>(neutral), |_, _, _, values| {
        for (result, value) in results.iter_mut().zip(values) {
            let value = widen::<T, S>(value);
            if !IS_MAX {
                *result = *result + value;
            } else if value > *result || value.is_nan() {
                *result = value;
            }
        }
    });
    let finish = |result: S| narrow::<T, S>(if IS_MAX { result } else { result / taps });
    walk.store(&mut out, share, share.block, results.map(finish));
}
