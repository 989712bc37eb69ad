//! Scans with a user's operator, over any element type.
//!
//! The other scans need an identity, and pass totals between groups as words. These kernels need
//! neither, and call the operator only on neighbouring runs of one lane, the earlier one first. A lane
//! is cut into segments as the [module above](super) says.

use super::columns::{self, MOST_GROUPS, Plan};
use crate::algorithms::GROUP;
use crate::algorithms::input::{Flat, Input, Lanes};
use crate::prelude::*;
use crate::{Result, RocFn};

/// The neighbouring rows that a GPU's work-item takes in each step, of small elements and of others.
const LONG_RUN: usize = 8;
const SHORT_RUN: usize = 4;
/// A segment of fewer steps is not worth the two launches that segments cost.
const FEWEST_STEPS: usize = 8;
/// The rows in a segment on the CPU. Their cache lines are still there for the next column.
const CPU_ROWS: usize = 256;

const fn run<T>() -> usize {
    if size_of::<T>() <= 8 { LONG_RUN } else { SHORT_RUN }
}

/// One segment of one column.
#[derive(Clone, Copy, DeviceStruct)]
struct Segment {
    /// The position of its first element.
    first: usize,
    rows: usize,
    /// The position of its total among all totals.
    slot: usize,
}

#[roc_device]
#[inline]
fn segment_of(plan: Plan, number: usize, column: usize) -> Segment {
    let (outer, start) = (column / plan.inner, number * plan.rows);
    Segment {
        first: column + (outer * (plan.len - 1) + start) * plan.inner,
        rows: plan.rows.min(plan.len - start),
        slot: column + (outer * (plan.segments - 1) + number) * plan.inner,
    }
}

/// The CPU's pass, with a work-item for each segment. It writes every result to `out`, or if
/// `only_totals`, each segment's last. `carries` is empty, or holds the scan of the totals.
#[roc_kernel]
fn accumulate_in_order<T: Element>(
    x: &[T],
    operator: impl Fn(T, T) -> T,
    carries: &[T],
    plan: Plan,
    only_totals: bool,
    out: &mut [T],
) {
    let number = global_id().x / plan.columns;
    let own = segment_of(plan, number, global_id().x % plan.columns);
    let mut total = x[own.first];
    if number > 0 && !carries.is_empty() {
        total = operator(carries[own.slot - plan.inner], total);
    }
    for row in 0..own.rows {
        let at = own.first + row * plan.inner;
        if row > 0 {
            total = operator(total, x[at]);
        }
        out[if only_totals { own.slot } else { at }] = total;
    }
}

/// The same pass on a GPU. A wave walks down a strip of neighbouring columns. In each step, its lanes
/// form bands one below the other, and each lane takes `RUN` rows of one column.
#[roc_kernel(__gpu_only)]
fn accumulate_in_waves<T: Element, const RUN: usize>(
    x: &[T],
    operator: impl Fn(T, T) -> T,
    carries: &[T],
    plan: Plan,
    only_totals: bool,
    out: &mut [T],
) {
    let (width, bands) = (1usize << plan.width_bits, wave_size() >> plan.width_bits);
    let (band, place) = (lane_id() >> plan.width_bits, lane_id() & (width - 1));
    let (strips, waves) = (plan.strips, global_size().x / wave_size());
    for task in (global_id().x / wave_size()..strips * plan.segments).step_by(waves) {
        let (number, column) = (task / strips, task % strips * width + place);
        let own = segment_of(plan, number, column.min(plan.columns - 1));
        let mut has_carry = number > 0 && !carries.is_empty();
        let mut carry = if has_carry { carries[own.slot - plan.inner] } else { T::PLACEHOLDER };
        for top in (0..own.rows).step_by(bands * RUN) {
            let row = top + band * RUN;
            // A lane past the last row or column only takes part in the shuffles.
            let held =
                if column < plan.columns { own.rows.saturating_sub(row).min(RUN) } else { 0 };
            let (at, mut run) = (own.first + row * plan.inner, [T::PLACEHOLDER; RUN]);
            let is_vector = (held == RUN) & (plan.inner == 1);
            if is_vector {
                run = load_wide(x, at);
            } else {
                for i in 0..RUN {
                    if i < held {
                        run[i] = x[at + i * plan.inner];
                    }
                }
            }
            for i in 1..RUN {
                run[i] = if i < held { operator(run[i - 1], run[i]) } else { run[i - 1] };
            }
            let mut total = run[RUN - 1];
            for level in 0..wave_size().trailing_zeros() {
                let earlier = wave_shuffle_up(total, width << level);
                if (band >= 1 << level) & (held > 0) {
                    total = operator(earlier, total);
                }
            }
            if has_carry & (held > 0) {
                total = operator(carry, total);
            }
            let above = wave_shuffle_up(total, width);
            if only_totals {
                if (held > 0) & (row + held == own.rows) {
                    out[own.slot] = total;
                }
            } else {
                let (before, continues) = if band > 0 { (above, true) } else { (carry, has_carry) };
                for i in 0..RUN {
                    if i + 1 >= held {
                        run[i] = total;
                    } else if continues {
                        run[i] = operator(before, run[i]);
                    }
                }
                if is_vector {
                    store_wide(out, at, run);
                } else {
                    for i in 0..RUN {
                        if i < held {
                            out[at + i * plan.inner] = run[i];
                        }
                    }
                }
            }
            (carry, has_carry) = (wave_shuffle(total, wave_size() - width + place), true);
        }
    }
}

/// On a GPU, lanes are cut only if they are too few to fill the device.
#[inline]
fn plan(lanes: Lanes, run: usize, device: &Device) -> Plan {
    let (limits, wave) = (device.planning_limits(), device.limits().wave_size);
    let width = columns::width(lanes, wave, run);
    let resident = limits.compute_units * limits.items_per_unit / wave;
    let (step, strips) = (wave / width * run, (lanes.outer * lanes.inner).div_ceil(width));
    let rows = if device.is_cpu() {
        CPU_ROWS
    } else if 2 * strips >= resident {
        lanes.len
    } else {
        step * lanes.len.div_ceil(step * (4 * resident).div_ceil(strips)).max(FEWEST_STEPS)
    };
    Plan::new(lanes, width, rows)
}

/// `x` is not empty.
#[track_caller]
fn in_segments<T: Element>(
    x: Flat<'_, T>,
    lanes: Lanes,
    operator: RocFn<(T, T), T>,
) -> Result<RocArray<T>> {
    let plan = plan(lanes, run::<T>(), x.device());
    if plan.segments == 1 {
        return pass(x, operator, x.empty(), plan, false);
    }
    let totals = pass(x, operator, x.empty(), plan, true)?;
    let carries = in_segments(Flat::of(&totals), Lanes { len: plan.segments, ..lanes }, operator)?;
    pass(x, operator, Flat::of(&carries), plan, false)
}

#[track_caller]
fn pass<T: Element>(
    x: Flat<'_, T>,
    operator: RocFn<(T, T), T>,
    carries: Flat<'_, T>,
    plan: Plan,
    only_totals: bool,
) -> Result<RocArray<T>> {
    let (device, totals) = (x.device(), plan.segments * plan.columns);
    let len = if only_totals { totals } else { x.len };
    let mut out = match operator.erased.check()?.traits().can_report {
        true => RocArray::zeros_on(device, &[len])?,
        // SAFETY: no work-item can fail, so the segments cover every element.
        false => unsafe { RocArray::uninit_on(device, &[len]) }?,
    };
    if device.is_cpu() {
        accumulate_in_order(&x, operator, &carries, plan, only_totals, &mut out).launch(totals)?;
    } else {
        let waves = plan.segments * plan.strips;
        let groups = (waves * device.limits().wave_size).div_ceil(GROUP).min(MOST_GROUPS);
        let kernel = if const { run::<T>() == LONG_RUN } {
            accumulate_in_waves::<T, LONG_RUN>
        } else {
            accumulate_in_waves::<T, SHORT_RUN>
        };
        kernel(&x, operator, &carries, plan, only_totals, &mut out)
            .launch(Grid::groups(groups).of(GROUP))?;
    }
    Ok(out)
}

#[track_caller]
pub fn by_operator<T: Element>(
    operation: &str,
    x: &Expr<'_, T>,
    axis: usize,
    operator: RocFn<(T, T), T>,
) -> Result<RocArray<T>> {
    let (shape, lanes) = (x.shape()?, Lanes::along(operation, axis, x.shape()?)?);
    let x = Input::new(x)?.dense()?;
    if shape.contains(&0) {
        return RocArray::zeros_on(x.device(), shape);
    }
    in_segments(Flat::of(&x), lanes, operator)?.reshape(shape)
}
