//! Deals the kept axes to lanes, and so schedules any pass without a team.

use super::draft::{Draft, REGISTERS, VECTOR};
use super::steps::{Groups, Writer};
use crate::fusion::pass::{Def, Value};
use crate::fusion::plan::Step;
use crate::fusion::recipe::{GROUP, Lanes, SECTOR, Schedule, Steps};
use crate::fusion::size::Size;
use crate::launch::element_fn::Traits;

/// The most vectors that a lane takes.
const DEEPEST: usize = 8;

/// [`Lanes`], while its numbers are sizes.
pub(super) struct Deal<'t> {
    /// The lanes along each kept axis.
    pub counts: Vec<Size<'t>>,
    pub is_ragged: bool,
    pub width: usize,
    /// The fields of each [`Steps`].
    steps: Vec<(usize, usize, Option<[Size<'t>; 2]>)>,
}

impl<'t> Deal<'t> {
    /// One vector to a lane.
    pub fn new(draft: &Draft<'t>, width: usize) -> Self {
        let mut counts = draft.pass.lens[..draft.pass.kept()].to_vec();
        counts.last_mut().into_iter().for_each(|last| *last = last.div_ceil(width));
        Self { counts, is_ragged: false, width, steps: Vec::new() }
    }

    /// See [`Lanes::is_ragged`].
    pub fn ragged(draft: &Draft<'t>, width: usize) -> Self {
        Self { is_ragged: true, ..Self::new(draft, width) }
    }

    pub fn total(&self) -> Size<'t> {
        self.counts.iter().copied().product()
    }

    /// Gives each lane `depth` vectors. They lie so far apart that at least `together` neighbouring
    /// lanes take neighbouring vectors, in whole sectors where the lengths allow.
    pub fn step_apart(&mut self, depth: usize, together: Size<'t>, vector_bytes: usize) {
        if depth <= 1 {
            return;
        }
        let (counts, in_sector) = (&self.counts, (SECTOR / vector_bytes.max(1)).max(1));
        let wastes_little = |axis: usize, by: Size<'t>| {
            counts[axis].next_multiple_of(by * depth) * 8 <= counts[axis] * 9
        };
        let run = |axis: usize, least: usize| {
            let inner: Size = counts[axis + 1..].iter().copied().product();
            let by = together.div_ceil(inner).max(least).next_power_of_two();
            wastes_little(axis, by)
                .then(|| (axis, by, by - 1, counts[axis].next_multiple_of(by * depth) / depth))
        };
        // Otherwise the axis is cut into as many slabs as there are steps.
        let slab = |axis: usize| {
            let by = counts[axis].div_ceil(depth);
            (by * depth * 4 <= counts[axis] * 5).then_some((axis, by, Size::from(-1), by))
        };
        let axes = 0..counts.len();
        let chosen = axes.clone().find_map(|axis| run(axis, in_sector));
        match chosen.or_else(|| axes.clone().find_map(slab)) {
            Some((axis, by, mask, count)) => {
                self.counts[axis] = count;
                self.steps.push((axis, depth, Some([by, mask])));
            }
            None => self.step_apart(depth - 1, together, vector_bytes),
        }
    }

    /// Gives each lane `depth` neighbours on an axis that has as many, and no vectors.
    pub fn step_along(&mut self, axis: usize, depth: usize) {
        self.counts[axis] = self.counts[axis].div_ceil(depth);
        self.steps.push((axis, depth, None));
    }

    pub fn depth(&self) -> usize {
        self.steps.iter().map(|steps| steps.1).product()
    }

    pub fn write(&self, writer: &mut Writer<'_, 't>) -> Lanes {
        let steps = self.steps.iter().map(|&(axis, depth, apart)| Steps {
            axis,
            depth,
            apart: apart.map(|apart| apart.map(|size| writer.size(size))),
        });
        let steps = steps.collect();
        let (total, counts) = (writer.size(self.total()), writer.divisors(&self.counts));
        Lanes { total, counts, width: self.width, is_ragged: self.is_ragged, steps }
    }
}

/// The most cells that a work-item should hold.
pub(super) fn most_cells(draft: &Draft<'_>) -> usize {
    draft.fallible_limit((REGISTERS / draft.footprint(draft.loads())).max(1))
}

pub(super) fn step(draft: &mut Draft<'_>) -> Step {
    let deal = if draft.is_small { Deal::new(draft, 1) } else { deal(draft) };
    let widths = draft.settle_accesses();
    let mut writer = Writer::new(draft);
    let schedule = Schedule::Map(deal.write(&mut writer));
    let groups = Groups {
        count: deal.total().div_ceil(GROUP),
        size: GROUP.into(),
        bound: GROUP,
        ways: draft.ways(&deal.counts),
    };
    writer.launch(schedule, widths, groups)
}

/// The step for a kernel that computes the values as it reads them, unless that would take it too
/// many registers or too long to compile, or they could report a fault.
pub(super) fn formula(draft: &mut Draft<'_>) -> Option<Step> {
    let values = &draft.pass.values;
    let code = |value: &Value| match value.def {
        Def::Call(function) => {
            let Traits { can_report, has_loops, code, .. } = function.traits();
            (value.when.is_none() && !can_report && !has_loops).then_some(code)
        }
        _ => None,
    };
    // Of what may fail, only short functions that cannot are allowed.
    let code: usize =
        values.iter().filter(|value| value.can_fail()).map(code).sum::<Option<_>>()?;
    let is_light = draft.footprint(draft.loads()) <= 32 && values.len() <= 32 && code <= 64;
    is_light.then(|| inside_kernel(draft))
}

/// The step whose code another kernel runs, at positions of its own choice.
pub(super) fn inside_kernel(draft: &mut Draft<'_>) -> Step {
    let last = draft.pass.kept() - 1;
    let streams = draft.streams(last);
    let mut width = draft.width(&streams, last, VECTOR);
    // The kernel asks only for whole vectors, so a single line may have any length.
    let widest = if draft.is_small { 1 } else { draft.widest(&streams) };
    if last == 0 && streams.iter().all(|&array| draft.vector(array, last, widest).is_some()) {
        width = widest;
    }
    draft.use_accesses(|draft, array| draft.vector(array, last, width).filter(|_| width > 1));
    let widths = draft.settle_accesses();
    let mut writer = Writer::new(draft);
    let schedule = Schedule::Map(Deal::new(draft, width).write(&mut writer));
    writer.formula(schedule, widths)
}

fn deal<'t>(draft: &mut Draft<'t>) -> Deal<'t> {
    let (last, most) = (draft.pass.kept() - 1, most_cells(draft));
    let streams = draft.streams(last);
    let width = draft.width_or_windows(&streams, last, most, 4);
    draft.use_vectors(last, width);
    let mut deal = Deal::new(draft, width);
    // A lane takes a block of a stencil's lines, which share most of what they read.
    let sharing: Vec<_> = (0..last)
        .filter(|&axis| draft.reaches(axis) && draft.pass.lens[axis] >= 3 * DEEPEST)
        .collect();
    let cells = if draft.pass.can_fail() { 1 } else { 8 * most };
    let depths = match (&sharing[..], width) {
        ([_, _, ..], 1) if cells >= 32 => &[4, 4][..],
        ([_, _, ..], 1) if cells >= 8 => &[2, 4],
        ([_, ..], 1) if cells >= 8 => &[DEEPEST],
        ([_, ..], _) if cells >= 8 * width => &[4],
        ([_, ..], _) if cells >= 2 * width => &[2],
        _ => &[],
    };
    sharing
        .iter()
        .rev()
        .zip(depths.iter().rev())
        .for_each(|(&axis, &depth)| deal.step_along(axis, depth));
    if !depths.is_empty() {
        return deal;
    }
    // Enough loads must be under way to cover memory's latency. With several axes, single elements need
    // more, since they also share the cost of finding them.
    let bytes = |&array: &usize| draft.size(array) * draft.unrolled(array) * width;
    let vector_bytes = streams.iter().map(bytes).max().unwrap_or(VECTOR);
    let wanted = if vector_bytes >= VECTOR { VECTOR } else { VECTOR * (1 + usize::from(last > 0)) };
    let depth = (wanted / vector_bytes.max(1)).min(DEEPEST).min(most / width);
    deal.step_apart(depth, GROUP.into(), draft.size(draft.output()) * width);
    deal
}
