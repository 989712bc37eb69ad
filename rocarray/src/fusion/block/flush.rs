//! Queues a program, or all of it but its end.

use super::execute::Executor;
use super::jobs::Jobs;
use super::lines::{self, Line};
use super::memory::Memory;
use super::program::Program;
use super::{explain, groups, loops};
use crate::runtime::held::{Backlog, Extent, Slots};
use crate::{Device, Result};

/// The statements that a part leaves for the next, which they may be joined with.
const LEFT: usize = 32;

/// Where a part ends, given the end of its last loop. A cut between statements that could be joined gives
/// other groups than the rest of the program has, and so more kernels to compile.
fn cut(lines: &[Line<'_>], looped: usize) -> usize {
    let (first, stands_alone) = (lines.len().saturating_sub(2 * LEFT), |line: &Line<'_>| line.form.is_none());
    let alone = lines[first..].iter().rposition(stands_alone).map(|place| first + place + 1);
    alone.or((looped >= first).then_some(looped)).unwrap_or(lines.len().saturating_sub(LEFT)).max(looped)
}

impl Backlog for Program {
    fn queue(&mut self, device: &Device, slots: &mut Slots, extent: Extent) -> Result<()> {
        let mut outlives: Vec<_> =
            (0..slots.len() as u32).map(|slot| !slots.is_abandoned(slot)).collect();
        let postponed = (extent == Extent::ForRead).then(|| self.postponed(slots)).flatten();
        if let Some(line) = &postponed {
            line.slots.iter().for_each(|&slot| outlives[slot as usize] = slot != line.target());
        }
        let lines = lines::used(self, &outlives);
        let goes_on = extent == Extent::Part && !self.is_bulky();
        let found = loops::find(&lines, slots, device.limits(), goes_on);
        let looped = found.loops.last().map_or(0, |last| last.lines().end);
        let count = if goes_on { found.open.unwrap_or_else(|| cut(&lines, looped)) } else { lines.len() };
        lines[count..]
            .iter()
            .flat_map(|line| line.slots)
            .for_each(|&slot| outlives[slot as usize] = true);
        let is_temporary: Vec<_> = (0..)
            .zip(&outlives)
            .map(|(slot, &lives)| !lives && !slots.buffer(slot).has_memory())
            .collect();

        let mut jobs = Jobs::new(device, (&lines, count), found.loops, slots, &is_temporary);
        explain::print(&jobs, &found.refused, slots);
        jobs.load();
        let all = std::mem::take(&mut jobs.all);
        let result = Executor::run(&jobs, all, Memory::new(device, slots, &is_temporary));

        let mut left: Vec<_> = lines[count..].iter().map(|line| line.number).collect();
        if let Some(line) = postponed {
            if line.can_fail() {
                slots.buffer(line.target()).inherit_marks(slots.buffer(lines[count - 1].target()));
            }
            left.push(line.number);
            drop(jobs);
            self.repeat_silently(left[0]);
        }
        self.keep(&left, slots);
        if extent != Extent::Part || left.is_empty() {
            self.restart();
        }
        result
    }

    fn can_fail(&self) -> bool {
        self.can_fail
    }
}

impl Program {
    /// The statement before the last, if the last only reduces its new array for the host. That array is
    /// often dropped next, and else costs no more to compute again than to store and to load.
    fn postponed(&self, slots: &Slots) -> Option<Line<'_>> {
        let first = self.statements.len().checked_sub(2)?;
        let [line, last] = [first, first + 1].map(|number| Line::new(self, number));
        let (form, target) = (line.form?, slots.buffer(line.target()));
        let is_new = |line: &Line<'_>| line.replaces && !slots.buffer(line.target()).has_memory();
        let read: f64 = form.arrays.iter().map(|array| line.view(array.0).bytes()).sum();
        let is_cheap = form.reductions.is_empty()
            && read + line.volume(0) * form.weight * super::cost::OPERATION / 8.0
                <= 2.5 * target.len() as f64;
        let suits = is_new(&line)
            && is_new(&last)
            && !slots.is_abandoned(line.target())
            && !slots.is_abandoned(last.target());
        (suits && is_cheap && !last.form?.reductions.is_empty() && groups::is_inlined(line, last))
            .then_some(line)
    }
}
