//! Queues a program, or all of it but its end.

use super::execute::Executor;
use super::jobs::Jobs;
use super::lines::{self, BEYOND, Line};
use super::memory::Memory;
use super::program::Program;
use super::{explain, loops, postpone};
use crate::runtime::held::{Backlog, Extent, Launch, Slots};
use crate::runtime::profile;
use crate::{Device, Result};

/// The statements that a part leaves for the next, which they may be joined with.
const LEFT: usize = 32;

/// Where a part ends, given the end of its last loop. A cut between statements that could be joined gives
/// other groups than the rest of the program has, and so more kernels to compile.
fn cut(lines: &[Line<'_>], looped: usize) -> usize {
    let (first, stands_alone) =
        (lines.len().saturating_sub(2 * LEFT), |line: &Line<'_>| line.form.is_none());
    // A product stays with the statements that it may run.
    let end = |number: usize| number + usize::from(lines[number].producer.is_none() || number == 0);
    let alone = lines[first..].iter().rposition(stands_alone).map(|place| end(first + place));
    alone
        .or((looped >= first).then_some(looped))
        .unwrap_or(lines.len().saturating_sub(LEFT))
        .max(looped)
}

/// Where a part that must have line number `last` ends. A product takes along the statements that it may
/// run.
fn after(lines: &[Line<'_>], last: usize) -> usize {
    let is_joined = lines[last].producer.is_some() && lines[last].last_use != BEYOND;
    last + 1 + lines[last + 1..].iter().take_while(|line| is_joined && line.form.is_some()).count()
}

impl Backlog for Program {
    fn queue(&mut self, device: &Device, slots: &mut Slots, extent: Extent) -> Result<()> {
        let _planning = profile::planning();
        let mut outlives: Vec<_> =
            (0..slots.len() as u32).map(|slot| !slots.is_abandoned(slot)).collect();
        let mut left = match extent {
            Extent::ForRead(read) => postpone::choose(self, slots, read),
            _ => Vec::new(),
        };
        let postponed = || left.iter().map(|&number| Line::new(self, number as usize));
        postponed().flat_map(|line| line.inputs()).for_each(|&slot| outlives[slot as usize] = true);
        postponed().for_each(|line| outlives[line.target() as usize] = false);

        let lines = lines::used(self, &outlives);
        let goes_on = extent == Extent::Part && !self.is_bulky();
        let is_orphan = |&slot: &u32| !outlives[slot as usize] && slots.buffer(slot).has_memory();
        let end = match extent {
            Extent::ForMemory => lines
                .iter()
                .rposition(|line| line.slots.iter().any(is_orphan))
                .map_or(0, |last| after(&lines, last)),
            _ => lines.len(),
        };
        let found = loops::find(&lines[..end], slots, device.planning_limits(), goes_on);
        let looped = found.loops.last().map_or(0, |last| last.lines().end);
        let count = if goes_on { found.open.unwrap_or_else(|| cut(&lines, looped)) } else { end };
        lines[count..]
            .iter()
            .flat_map(|line| line.slots)
            .for_each(|&slot| outlives[slot as usize] = true);

        let mut jobs = Jobs::new(device, (&lines, count), found.loops, slots, &outlives);
        explain::print(&jobs, &found.refused, slots);
        jobs.load();
        let all = std::mem::take(&mut jobs.all);
        let result =
            Executor::run(&jobs, all, Memory::new(device, slots, &outlives), &self.heading);

        // A gather has had its indices checked inside the last statement.
        let checked = postponed().next_back().filter(Line::can_fail).map(|line| {
            slots.buffer(line.target()).inherit_marks(slots.buffer(lines[count - 1].target()));
            line.number
        });
        left.extend(lines[count..].iter().map(|line| line.number));
        drop(jobs);
        checked.inspect(|&number| self.repeat_silently(number));
        self.keep(&left, slots);
        if extent != Extent::Part || left.is_empty() {
            self.restart();
        }
        result
    }

    fn add_launch(&mut self, launch: Launch, slot: &mut dyn FnMut(usize) -> u32) -> bool {
        self.add_kernel(launch, slot)
    }

    fn end_block(&mut self) {
        self.heading.take();
    }

    fn can_fail(&self) -> bool {
        self.can_fail
    }
}
