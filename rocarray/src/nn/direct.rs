//! Kernels in which each work-item walks its own windows: pooling, and the convolutions that would
//! leave tiles mostly empty. They also serve the CPU.

use super::element::{NnElement, Sum, nearest};
use super::windows::{Axis, is_channels_last, lengths};
use crate::array::Layout;
use crate::device::global_id;
use crate::{ArrayView, ArrayViewMut, DeviceStruct, Result, View, ViewMut, roc_device, roc_kernel};

/// How many positions along the last axis a work-item computes, if they lie evenly spread. They share the
/// weights, and the tests for padding on the other axes.
const SPREAD: usize = 4;

/// The same if they are neighbours whose windows overlap. They then share their reads too, for up to `TAPS`
/// taps at a time.
const SLIDING: usize = 8;
const TAPS: usize = 5;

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
    /// The runs of positions in a line.
    runs: usize,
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
    run: usize,
}

/// A [`Walk`], and what its launch needs.
struct Route {
    walk: Walk,
    /// The order of axes that the views must have.
    order: [usize; 5],
    items: usize,
    is_sliding: bool,
}

impl Route {
    /// For so many `blocks` of channels.
    fn new(axes: [Axis; 3], blocks: usize, x: &Layout, out: &Layout) -> Self {
        let ([samples, _, planes, height, width], [deep, down, across]) = (lengths(out), axes);
        // Runs down the columns leave whole rows to neighbouring work-items.
        let (axes, order, lines, len) = match height {
            SPREAD.. => ([deep, across, down], [0, 1, 2, 4, 3], width, height),
            _ => (axes, [0, 1, 2, 3, 4], height, width),
        };
        let (near_blocks, far_blocks) = if is_channels_last(x) { (blocks, 1) } else { (1, blocks) };
        let Axis { taps, stride, dilation, .. } = axes[2];
        let is_sliding = taps > 1 && [stride, dilation] == [1, 1] && near_blocks * lines >= SLIDING;
        let runs = len.div_ceil(if is_sliding { SLIDING } else { SPREAD });
        let walk = Walk { axes, near_blocks, lines, runs, planes, far_blocks };
        Self { walk, order, items: samples * blocks * planes * lines * runs, is_sliding }
    }
}

#[roc_device]
impl Walk {
    fn share(self) -> Share {
        let id = global_id().x;
        let (near, id) = (id % self.near_blocks, id / self.near_blocks);
        let (line, id) = (id % self.lines, id / self.lines);
        let (run, id) = (id % self.runs, id / self.runs);
        let (plane, id) = (id % self.planes, id / self.planes);
        let (far, sample) = (id % self.far_blocks, id / self.far_blocks);
        Share { sample, block: near + far, plane, line, run }
    }

    /// Position `n` of a run of `RUN`. The later ones may be past the end.
    fn position<const RUN: usize>(self, share: Share, n: usize) -> usize {
        if RUN == SLIDING { share.run * RUN + n } else { share.run + n * self.runs }
    }

    /// Calls `visit` with each tap, and the element at that tap in each window of `share`.
    fn windows<T: NnElement, const RUN: usize>(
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
            #[unroll(1)]
            for j in 0..b.taps {
                let line = b.input(share.line, j);
                // A launch can prove the indices only if all three tests stand right here.
                let element = |at: isize| {
                    if is_within(plane, planes) && is_within(line, lines) && is_within(at, len) {
                        x[[share.sample, channel, plane as usize, line as usize, at as usize]]
                    } else {
                        padding
                    }
                };
                if RUN == SPREAD {
                    for k in 0..c.taps {
                        visit(
                            i,
                            j,
                            k,
                            std::array::from_fn(|n| {
                                element(c.input(self.position::<RUN>(share, n), k))
                            }),
                        );
                    }
                    continue;
                }
                #[unroll(1)]
                for first in (0..c.taps).step_by(TAPS) {
                    let start = c.input(self.position::<RUN>(share, 0), first);
                    let strip: [T; SLIDING + TAPS - 1] =
                        std::array::from_fn(|n| element(start + n as isize));
                    #[unroll]
                    for tap in 0..TAPS {
                        if first + tap < c.taps {
                            visit(i, j, first + tap, std::array::from_fn(|n| strip[tap + n]));
                        }
                    }
                }
            }
        }
    }

    fn store<T: NnElement, const RUN: usize>(
        self,
        out: &mut ViewMut<T, 5>,
        share: Share,
        channel: usize,
        values: [T; RUN],
    ) {
        let [_, _, _, _, len] = out.shape();
        #[unroll]
        for (n, value) in values.into_iter().enumerate() {
            let at = self.position::<RUN>(share, n);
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
    let Route { walk, order, items, is_sliding } = Route::new(axes, blocks, &x.layout, &out.layout);
    let (x, weights, out) =
        (&x.permute(order)?, &weights.permute(order)?, &mut out.permute_mut(order)?);
    let launch = match (outputs, is_sliding) {
        (1, false) => direct_conv::<T, T::Accumulator, 1, SPREAD>(walk, 1, x, weights, bias, out),
        (1, true) => direct_conv::<T, T::Accumulator, 1, SLIDING>(walk, 1, x, weights, bias, out),
        (_, false) => {
            direct_conv::<T, T::Accumulator, CHANNELS, SPREAD>(walk, outputs, x, weights, bias, out)
        }
        (_, true) => direct_conv::<T, T::Accumulator, CHANNELS, SLIDING>(
            walk, outputs, x, weights, bias, out,
        ),
    };
    launch.launch(items)
}

/// Each work-item sums `N` of one group's `outputs`.
#[roc_kernel(contract)]
fn direct_conv<T: NnElement, S: Sum<T>, const N: usize, const RUN: usize>(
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
        walk.windows::<T, RUN>(x, share, group * inputs + input, T::zero(), |i, j, k, values| {
            for (n, sums) in sums.iter_mut().enumerate() {
                let weight = S::widen(weights[[own(n), input, i, j, k]]);
                for (sum, value) in sums.iter_mut().zip(values) {
                    *sum = *sum + weight * S::widen(value);
                }
            }
        });
    }
    for (n, sums) in sums.into_iter().enumerate() {
        if first + n < outputs {
            let channel = own(n);
            let bias = if channel < biases { S::widen(bias[[channel]]) } else { S::zero() };
            walk.store(&mut out, share, channel, sums.map(|sum| S::narrow(sum + bias)));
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
    let Route { walk, order, items, is_sliding } =
        Route::new(axes, out.shape()[1], &x.layout, &out.layout);
    let taps = nearest::<T::Accumulator>(axes.iter().map(|axis| axis.taps as f64).product());
    let (x, out) = (&x.permute(order)?, &mut out.permute_mut(order)?);
    match is_sliding {
        false => pooling::<T, T::Accumulator, IS_MAX, SPREAD>(walk, taps, x, out).launch(items),
        true => pooling::<T, T::Accumulator, IS_MAX, SLIDING>(walk, taps, x, out).launch(items),
    }
}

#[roc_kernel]
fn pooling<T: NnElement, S: Sum<T>, const IS_MAX: bool, const RUN: usize>(
    walk: Walk,
    taps: S,
    x: View<T, 5>,
    out: ViewMut<T, 5>,
) {
    let share = walk.share();
    let neutral = if IS_MAX { S::neg_infinity() } else { S::zero() };
    let mut results = [neutral; RUN];
    walk.windows::<T, RUN>(x, share, share.block, S::narrow(neutral), |_, _, _, values| {
        for (result, value) in results.iter_mut().zip(values) {
            let value = S::widen(value);
            if !IS_MAX {
                *result = *result + value;
            } else if value > *result || value.is_nan() {
                *result = value;
            }
        }
    });
    let finish = |result: S| S::narrow(if IS_MAX { result } else { result / taps });
    walk.store(&mut out, share, share.block, results.map(finish));
}
