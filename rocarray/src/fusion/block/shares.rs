//! The bytes that a job moves, and each line's part in its cost.

use std::ops::Range;

use super::cost::OPERATION;
use super::jobs::{Job, Jobs, Task};
use super::lines::Line;
use crate::runtime::held::Slots;
use crate::runtime::profile::Shares;

impl Jobs<'_> {
    /// The lines of a job, each weighted by what its statements would cost alone. A product gets all of
    /// the cost, since its epilogue adds little to it.
    pub fn shares(&self, members: &Range<usize>) -> Shares {
        let lines = self.lines_of(members).map(|own| own.0);
        let has_call = lines.clone().any(|line| line.form.is_none());
        let weight = |line: &Line<'_>| match line.form {
            None => 1.0,
            Some(_) if has_call => 0.0,
            Some(form) => {
                let read: f64 = form.arrays.iter().map(|array| line.view(array.0).bytes()).sum();
                read + line.written().bytes() + line.positions() * form.weight * OPERATION
            }
        };
        Shares::of(lines.map(|line| (line.location, weight(line))))
    }

    /// Those of the first loop or series that runs the kernel of this number.
    pub fn shares_of_kernel(&self, kernel: usize) -> Shares {
        let runs_it = |job: &&Job<'_>| matches!(job.task, Task::Loop(_, own) | Task::Series(_, own) if own == kernel);
        self.all.iter().find(runs_it).map(|job| self.shares(&job.members)).unwrap_or_default()
    }

    /// The bytes that a job reads and writes, if each launch moves each element once.
    pub fn bytes(&self, job: &Job<'_>, slots: &Slots) -> [usize; 2] {
        match &job.task {
            Task::Loop(found, _) => return found.bytes(slots),
            Task::Graph(merged, instance) => {
                let given: Vec<_> =
                    merged.slots.iter().map(|&slot| slots.buffer(slot).len()).collect();
                return instance.compiled.plan.bytes(&instance.numbers, &given);
            }
            Task::Product(merged, instance) => {
                let given: Vec<_> =
                    merged.slots.iter().map(|&slot| slots.buffer(slot).len()).collect();
                let [read, written] = instance.compiled.plan.bytes(&instance.numbers, &given);
                let operands = self.lines_of(&job.members).take(1).flat_map(|own| own.0.inputs());
                return [
                    read + operands.map(|&slot| slots.buffer(slot).len()).sum::<usize>(),
                    written,
                ];
            }
            _ => {}
        }
        let own = self.lines_of(&job.members).map(|(line, _)| match line.form {
            Some(form) => {
                let read = line.slots.iter().enumerate().map(|(buffer, &slot)| {
                    let views = form.arrays.iter().filter(|array| array.1 == buffer);
                    let bytes: f64 = views.map(|array| line.view(array.0).bytes()).sum();
                    slots.buffer(slot).len().min(bytes as usize)
                });
                [read.sum(), line.written().bytes() as usize]
            }
            None => [&line.slots[line.targets().len()..], line.targets()]
                .map(|own| own.iter().map(|&slot| slots.buffer(slot).len()).sum()),
        });
        own.fold([0; 2], |sum, own| [sum[0] + own[0], sum[1] + own[1]])
    }
}
