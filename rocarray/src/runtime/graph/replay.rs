//! The replays that a queue has not examined, and which of them failed.

use std::sync::Arc;
use std::sync::atomic::Ordering::Release;

use smallvec::SmallVec;

use super::script::Script;
use crate::base::fault::Launched;
use crate::runtime::fault::{Failure, Outcome, Reported};
use crate::runtime::queue::{Entry, Queue, State};
use crate::runtime::ranges::Ranges;
use crate::runtime::thread;
use crate::{Result, driver};

/// The most graphs whose replays a queue keeps unexamined. It bounds a thread that keeps launching
/// new graphs and never waits.
const MOST_SCRIPTS: usize = 256;

/// Consecutive replays that nothing could tell apart: no other work used their arrays between them,
/// no event was recorded, and the same ranges were open. They share their outcomes.
struct Run {
    first: Entry,
    /// The ticket of the run's last replay.
    last: u64,
    /// The run's position among its thread's launches, by which faults are sorted.
    order: u64,
    ranges: Ranges,
    /// One outcome for each class of launches in the script's flow.
    outcomes: SmallVec<[Outcome; 2]>,
    /// The earlier failures of the arrays that the run overwrites. They apply again if it fails.
    displaced: Option<Arc<[Arc<Failure>]>>,
}

/// The replays of one graph on one queue, by one thread, that have not been examined.
pub(in crate::runtime) struct Replay {
    script: Arc<Script>,
    /// The mailbox's counters are snapshotted between consecutive runs, to tell which run failed.
    runs: SmallVec<[Run; 1]>,
}

/// The state of a replay's arrays just before the replay.
#[derive(Clone, Copy)]
pub(super) struct Prelude<'a> {
    /// Whether no other work has used the arrays since the last replay.
    pub undisturbed: bool,
    /// The failures that were removed from the arrays that the graph's kernels overwrite.
    pub displaced: Option<&'a Arc<[Arc<Failure>]>>,
}

/// Enters a replay in the queue's journal, and marks its outputs.
pub(super) fn enter(
    script: &Arc<Script>,
    queue: &'static Queue,
    stream: &driver::Stream,
    state: &mut State,
    entry: Entry,
    Prelude { undisturbed, displaced }: Prelude<'_>,
) -> Result<()> {
    let find = |state: &State| {
        state.journal.replays.iter().position(|replay| Arc::ptr_eq(&replay.script, script))
    };
    let mut place = find(state);
    let is_full = |at: usize| state.journal.replays[at].runs.len() > script.snapshots();
    if place.map_or(state.journal.replays.len() >= MOST_SCRIPTS, is_full) {
        queue.finish()?;
        queue.examine_locked(state)?;
        place = find(state);
    }
    let journal = &mut state.journal;
    let place = place.unwrap_or_else(|| {
        queue.has_replays.store(true, Release);
        journal.replays.push(Replay { script: script.clone(), runs: SmallVec::new() });
        journal.replays.len() - 1
    });
    let runs = &mut journal.replays[place].runs;
    let ranges = script.mailbox.as_ref().map(|_| Ranges::current()).unwrap_or_default();
    let goes_on = |run: &Run| {
        script.mailbox.is_none()
            || (undisturbed
                && displaced.is_none()
                && state.last_event < run.last
                && run.ranges.is_same(&ranges))
    };
    if !runs.last().is_some_and(goes_on) {
        if let (Some(mailbox), Some(number)) = (&script.mailbox, runs.len().checked_sub(1)) {
            mailbox.take_snapshot(stream, number)?;
        }
        let outcomes =
            (0..script.flow.class_count).map(|_| journal.outcomes.advance(queue).clone()).collect();
        let (order, displaced) = (thread::next_launch(), displaced.cloned());
        runs.push(Run { first: entry, last: 0, order, ranges, outcomes, displaced });
    }
    let run = runs.last_mut().expect("there is a run");
    run.last = entry.ticket;
    if script.mailbox.is_some() {
        queue.last_reporting.store(entry.ticket, Release);
    }
    if script.mailbox.is_some() || !state.incoming.is_empty() {
        script.flow.mark_outputs(&run.outcomes, entry.ticket, &mut state.spare_marks);
    }
    Ok(())
}

impl Replay {
    /// The ticket of the last replay; 0 once all have been examined.
    pub fn last(&self) -> u64 {
        self.runs.last().map_or(0, |run| run.last)
    }

    pub fn launches(&self) -> impl DoubleEndedIterator<Item = &Launched> {
        (0..self.script.steps.len()).filter_map(|step| self.script.launched(step))
    }

    /// Moves the faults to the ledger and the outcomes. `queue` must be locked.
    pub fn examine(&mut self, queue: &'static Queue, stream: &driver::Stream) -> Result<()> {
        let script = &self.script;
        let raised = script.mailbox.as_ref().filter(|mailbox| mailbox.is_raised());
        let (Some(mailbox), Some(snapshots)) = (raised, self.runs.len().checked_sub(1)) else {
            return Ok(());
        };
        queue.finish()?;
        let launched = |slot: usize| script.launched(*script.slots.get(slot)?);
        // SAFETY: this queue's replays have ended and its lock keeps new ones out. A replay on
        // another queue examines this one first.
        let mut faults = unsafe { mailbox.empty(stream, snapshots, &launched) }?;
        faults.sort_by_key(|reported| reported.interval);
        for Reported { slot, interval, fault } in faults {
            let (run, step) = (&self.runs[interval], &script.steps[script.slots[slot]]);
            let fault =
                fault.in_place(run.order).inside(step.ranges.names()).inside(run.ranges.names());
            let written = step.writes.iter().map(|buffer| buffer.shared.id).collect();
            let failure = queue.eventful_ledger().post(run.first, fault, written);
            let outcome = &run.outcomes[script.flow.class_of_slot[slot]];
            outcome.fail(failure, run.displaced.as_deref().unwrap_or_default());
        }
        mailbox.lower();
        self.runs.clear();
        Ok(())
    }
}
