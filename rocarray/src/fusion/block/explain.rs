//! What `ROCARRAY_EXPLAIN` prints of a block.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::ops::Range;

use parking_lot::Mutex;

use super::groups::Reason;
use super::jobs::{Jobs, Task};
use super::lines::Line;
use crate::fusion::cache::EXPLAINS;
use crate::runtime::held::Slots;
use crate::runtime::{Bytes, warn};

/// How many texts are remembered, so that a repeated block is printed once.
const REMEMBERED: usize = 4096;

#[inline]
pub(super) fn print(jobs: &Jobs<'_>, refused: &[(Range<usize>, Reason)], slots: &Slots) {
    static PRINTED: Mutex<BTreeSet<u64>> = Mutex::new(BTreeSet::new());
    if !*EXPLAINS || jobs.all.is_empty() {
        return;
    }
    let (text, mut printed) = (describe(jobs, refused, slots), PRINTED.lock());
    if printed.len() == REMEMBERED {
        printed.clear();
    }
    if printed.insert(xxhash_rust::xxh3::xxh3_64(text.as_bytes())) {
        warn(text.trim_end());
    }
}

fn counted(count: usize, noun: &str) -> String {
    let ending = if count == 1 {
        ""
    } else if noun.ends_with(['s', 'h']) {
        "es"
    } else {
        "s"
    };
    format!("{count} {noun}{ending}")
}

#[cold]
fn describe(jobs: &Jobs<'_>, refused: &[(Range<usize>, Reason)], slots: &Slots) -> String {
    let mut text =
        format!("a block of {} on {}\n", counted(jobs.members.len(), "statement"), jobs.device);
    for job in &jobs.all {
        let what = match &job.task {
            Task::Call if jobs.author(&jobs.members[job.members.clone()]).is_kernel => {
                "a kernel".into()
            }
            Task::Call => "a call".into(),
            Task::Product(..) => "a product and the work after it".into(),
            Task::Zero => "a fill".into(),
            Task::Copy => "a copy".into(),
            Task::Graph(_, instance) => counted(instance.compiled.plan.steps.len(), "launch"),
            Task::Loop(found, _) => {
                let (steps, passes) =
                    (counted(found.steps(), "step"), counted(found.passes(), "launch"));
                let stages = counted(found.lines().len() / found.steps(), "statement");
                format!("a loop of {steps} of {stages} in {passes}, on tiles of {:?}", found.tile())
            }
            Task::Series(..) => {
                format!("a series of {} in 1 launch", counted(job.members.len(), "small statement"))
            }
            Task::Failed(error) => format!("nothing, since {error}"),
        };
        let [read, written] = jobs.bytes(job, slots).map(Bytes);
        let _ = writeln!(text, "  {what}: reads {read}, writes {written}");
        let mut places = Vec::<(&Line<'_>, bool)>::new();
        for (line, is_stored) in jobs.lines_of(&job.members) {
            match places.iter_mut().find(|known| known.0.location == line.location) {
                Some(known) => known.1 |= is_stored,
                None => places.push((line, is_stored)),
            }
        }
        for (line, is_stored) in places {
            let _ = writeln!(
                text,
                "    {}{}",
                line.location,
                if is_stored { "" } else { ", a temporary" }
            );
        }
        if !job.reason.is_empty() {
            let _ = writeln!(text, "    not joined with what follows: {}", job.reason);
        }
    }
    for (lines, reason) in refused {
        let (count, first) = (counted(lines.len(), "statement"), jobs.lines[lines.start].location);
        let _ = writeln!(text, "  the {count} that repeat from {first} are no loop: {reason}");
    }
    text
}
