//! Schedules a pass whose first loop a team of work-items shares.
//!
//! [`rows`] or [`columns`] chooses a [`shape`], by which way the rows lie in memory. That is compiled
//! into the kernel. [`launch`] chooses the rest, which are its arguments.

mod shape;

mod columns;
mod launch;
mod rows;
mod transposes;

use super::draft::Draft;
use super::stencil;
use crate::fusion::plan::Step;
use crate::fusion::recipe::series_group;
use shape::Needs;

pub(super) use transposes::take as take_transposes;

pub(super) fn steps(mut draft: Draft<'_>) -> Vec<Step> {
    stencil::find(&mut draft);
    let needs = Needs::of(&draft);
    let mut shape =
        columns::shape(&mut draft, &needs).unwrap_or_else(|| rows::shape(&mut draft, &needs));
    if draft.context.machine.is_one_group {
        shape.bound = series_group(draft.context.machine.limits.wave_size);
    }
    if shape.resident.is_none() && draft.pass.can_fail() {
        // Each vector would keep its position in registers, for a fault to name.
        shape.depth = 1;
    }
    let widths = draft.settle_accesses();
    let (mut steps, mut from) = (Vec::new(), None);
    loop {
        let (step, to) = launch::launch(&draft, &needs, &shape, &widths, from.take());
        steps.push(step);
        let Some(to) = to else { return steps };
        from = Some(to);
    }
}
