//! A queue's recent launches, so that a fault's slot number leads back to its launch.
//!
//! Launches use the mailbox's slots as a ring, which is divided into quarters. Before a quarter is
//! reused, the launches that last used it must have ended, and their faults must be in the ledger.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::Duration;

use super::Work;
use super::fault::{Failure, HEADER_WORDS, Mailbox, OutcomeId, Outcomes, Reported, Written};
use super::graph::Replay;
use super::queue::{Entry, Queue, State};
use super::ranges::Ranges;
use crate::base::fault::{Callee, KernelInfo, Launched};
use crate::{Error, Result, driver};

const SLOTS: usize = 1024;
const QUARTER: usize = SLOTS / 4;

/// What is kept of a launch that can fail, in case it does.
#[derive(Default)]
struct Risk {
    outcome: OutcomeId,
    written: Written,
    ranges: Ranges,
    /// The earlier failures of the arrays that the launch overwrites. They apply again if it fails.
    displaced: Option<Arc<[Arc<Failure>]>>,
}

#[derive(Default)]
pub(super) struct Journal {
    /// The last launch in each mailbox slot.
    launches: Vec<(Entry, Launched)>,
    /// Indexed by slot, as `launches` is. An entry is stale if the slot's launch cannot fail or
    /// print.
    risks: Vec<Risk>,
    pub outcomes: Outcomes,
    /// The slot of the next launch.
    next: usize,
    /// For each quarter of the slots, an event after its launches, and the ticket at that event.
    ends: [Option<(driver::Event, u64)>; 4],
    pub replays: Vec<Replay>,
}

impl Journal {
    /// The recent launches, including those of graphs, each paired with its ticket.
    pub fn newest_first(&self) -> Vec<(u64, &Launched)> {
        let own = self.launches.iter().map(|(entry, launched)| (entry.ticket, launched));
        let replayed = self.replays.iter().flat_map(|r| r.launches().rev().map(|l| (r.last(), l)));
        let mut all: Vec<_> = own.chain(replayed).collect();
        all.sort_by_key(|&(ticket, _)| std::cmp::Reverse(ticket));
        all
    }

    /// Records a launch in the slot that [`Queue::next_header`] chose. A launch that can fail or
    /// print gets the queue's current outcome.
    #[inline]
    pub fn record(
        &mut self,
        queue: &'static Queue,
        entry: Entry,
        (info, has_header): (&Arc<KernelInfo>, bool),
        work: &Work,
    ) {
        // In a loop, the slot often holds this kernel already. That saves two atomic operations.
        let callee = match self.launches.get_mut(self.next) {
            Some((_, old)) if old.callee.is(info, has_header) => {
                std::mem::replace(&mut old.callee, Callee::Cpu(""))
            }
            _ => Callee::Gpu { info: info.clone(), has_header },
        };
        let launched = work.launched(callee);
        if !launched.reports().is_empty() {
            self.record_risk(queue, entry.ticket, work);
        }
        match self.launches.get_mut(self.next) {
            Some(slot) => *slot = (entry, launched),
            None => self.launches.push((entry, launched)),
        }
        self.next = (self.next + 1) % SLOTS;
    }

    /// This changes the slot's entry in place, which is much faster than making a new one.
    #[inline]
    fn record_risk(&mut self, queue: &'static Queue, ticket: u64, work: &Work) {
        queue.last_reporting.store(ticket, Release);
        if self.risks.len() <= self.next {
            self.risks.resize_with(self.next + 1, Risk::default);
        }
        let risk = &mut self.risks[self.next];
        risk.outcome = self.outcomes.current_id();
        risk.written.clear();
        work.writes.iter().for_each(|buffer| risk.written.push(buffer.shared.id));
        risk.ranges = Ranges::current();
        risk.displaced = work.refill.map(|refill| refill.displaced.clone());
    }
}

impl Queue {
    /// Makes the mailbox. That may trim the pool, so the queue must not be locked.
    #[inline]
    pub(super) fn open_mailbox(&self, stream: &driver::Stream) -> Result<&Mailbox> {
        if let Some(mailbox) = self.mailbox.get() {
            return Ok(mailbox);
        }
        let mailbox = Mailbox::new(&self.device, stream, SLOTS, 0)?;
        let journal = &mut self.state.lock().journal;
        journal.launches.reserve(SLOTS);
        journal.risks.reserve(SLOTS);
        Ok(self.mailbox.get_or_init(|| mailbox))
    }

    /// The header that leads the next launch's reports to a free slot.
    #[inline]
    pub(super) fn next_header(
        &'static self,
        state: &mut State,
        stream: &driver::Stream,
        mailbox: &Mailbox,
    ) -> Result<[u64; HEADER_WORDS]> {
        let journal = &state.journal;
        if journal.next.is_multiple_of(QUARTER) && !journal.launches.is_empty() {
            self.turn_quarter(state, stream)?;
        }
        Ok(mailbox.header(state.journal.next))
    }

    #[cold]
    fn turn_quarter(&'static self, state: &mut State, stream: &driver::Stream) -> Result<()> {
        let quarter = state.journal.next / QUARTER;
        let full = &mut state.journal.ends[(quarter + 3) % 4];
        let event =
            full.take().map_or_else(|| driver::Event::new(stream.gpu, false), |end| Ok(end.0))?;
        stream.record(&event)?;
        *full = Some((event, self.submitted()));

        let Some((event, ticket)) = &state.journal.ends[quarter] else { return Ok(()) };
        let ticket = *ticket;
        if !self.has_completed(ticket) {
            event.synchronize()?;
            self.mark_completed(ticket);
        }
        self.examine_locked(state)
    }

    /// Moves the faults of the work that has ended to the ledger, and prints its output. If there
    /// are none, this reads one word of host memory.
    #[inline]
    pub(super) fn examine(&'static self) -> Result<()> {
        if self.device.is_lost() {
            // The work, its faults and the mailbox's pages stayed with the parent process.
            return crate::base::fork::Part::Runtime.check();
        }
        let completed = self.completed();
        if self.has_replays.load(Acquire) || self.mailbox.get().is_some_and(Mailbox::is_raised) {
            return self.examine_locked(&mut self.state.lock());
        }
        self.examined.fetch_max(completed, Release);
        Ok(())
    }

    /// Examines the queue if all its work has ended, and says whether it did. This never waits for a
    /// kernel or a lock, so it may be called with any queue locked.
    pub(super) fn examine_if_idle(&'static self) -> bool {
        let Some(mut state) = self.state.try_lock() else { return false };
        self.poll().unwrap_or(false) && self.examine_locked(&mut state).is_ok()
    }

    pub(super) fn examine_locked(&'static self, state: &mut State) -> Result<()> {
        let completed = self.completed();
        if let (Some(stream), Some(mailbox)) = (&self.stream, self.mailbox.get())
            && mailbox.is_raised()
        {
            let Journal { launches, risks, outcomes, .. } = &state.journal;
            self.finish()?;
            // SAFETY: only this queue's launches use the mailbox. They have ended, and the lock
            // keeps new ones out.
            let mut faults =
                unsafe { mailbox.empty(stream, 0, &|slot| launches.get(slot).map(|l| &l.1)) }?;
            faults.sort_by_key(|reported| launches[reported.slot].0.ticket);
            for Reported { slot, fault, .. } in faults {
                let (&(entry, ref launched), ledger) = (&launches[slot], self.eventful_ledger());
                match risks.get(slot) {
                    Some(Risk { outcome, written, ranges, displaced })
                        if !launched.reports().is_empty() =>
                    {
                        let failure =
                            ledger.post(entry, fault.inside(ranges.names()), written.clone());
                        if let Some(outcome) = outcomes.find(*outcome) {
                            outcome.fail(failure, displaced.as_deref().unwrap_or_default());
                        }
                    }
                    _ => drop(ledger.post(entry, fault, Written::new())),
                }
            }
            mailbox.lower();
        }
        if let Some(stream) = &self.stream {
            let replays = &mut state.journal.replays;
            replays.iter_mut().try_for_each(|replay| replay.examine(self, stream))?;
            replays.retain(|replay| replay.last() > completed);
            self.has_replays.store(!replays.is_empty(), Release);
        }
        self.examined.fetch_max(completed, Release);
        Ok(())
    }

    /// Adds the device's last kernels to a driver's error: one of them is the likely cause.
    #[cold]
    pub(super) fn explain(&self, mut error: Error) -> Error {
        if let Error::Driver { detail, .. } = &mut error
            && detail.is_empty()
        {
            let all = self.device.queues();
            let busy = all.into_iter().filter(|q| *q != self && !q.has_completed(q.submitted()));
            for queue in [self].into_iter().chain(busy) {
                let Some(state) = queue.state.try_lock_for(Duration::from_millis(10)) else {
                    continue;
                };
                let stream = if queue == self { "this" } else { "another" };
                for (place, (_, launch)) in state.journal.newest_first().iter().take(4).enumerate()
                {
                    if place == 0 {
                        *detail +=
                            &format!("\n  the last kernels on {stream} stream, newest first:");
                    }
                    *detail += &format!("\n    {launch}");
                }
            }
            if !detail.is_empty() && !*super::kernel::BLOCKING {
                *detail += "\n  hint: ROCARRAY_BLOCKING=1 waits after each launch, so the one at fault fails";
            }
        }
        error
    }
}
