//! Work on the CPU. It runs at once, and its faults wait for the next wait, as on a GPU.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use super::capture::{self, Action};
use super::fault::{self, Failure, Record};
use super::kernel::BLOCKING;
use super::operation::Operation;
use super::queue::Queue;
use super::ranges::Ranges;
use super::{Buffer, Geometry, Work, profile, ranges, wait};
use crate::Result;
use crate::base::fault::{Callee, Category, Fault, Launched, Site};

/// Where the work-items of one CPU launch report. It keeps the fault of the lowest work-item, so a
/// report does not depend on how the threads ran.
pub struct FaultSink {
    geometry: Geometry,
    failed: AtomicU64,
    lowest: AtomicU64,
    first: Mutex<Option<Record>>,
    prints: bool,
}

impl FaultSink {
    fn new(geometry: Geometry, prints: bool) -> Self {
        let (failed, lowest) = (AtomicU64::new(0), AtomicU64::new(u64::MAX));
        Self { geometry, failed, lowest, first: Mutex::new(None), prints }
    }

    /// A sink that discards everything, for work that repeats another launch's.
    pub(crate) fn muted(&self) -> Self {
        Self::new(self.geometry, false)
    }

    /// Reports that the work-item with the global id `item` stops at `site`, or at the launching
    /// line.
    #[cold]
    pub fn fault(
        &self,
        site: Option<&Site>,
        item: [u64; 3],
        out_of_bounds: bool,
        reason: &dyn Fn() -> String,
    ) {
        let category = if out_of_bounds { Category::OutOfBounds } else { Category::Other };
        self.report(item, category, &|| (site.copied(), reason()));
    }

    /// The same for any category. `explain` gives the site and the reason.
    #[cold]
    pub(crate) fn report(
        &self,
        item: [u64; 3],
        category: Category,
        explain: &dyn Fn() -> (Option<Site>, String),
    ) {
        self.failed.fetch_add(1, Relaxed);
        let item = self.geometry.flatten(item);
        if item > self.lowest.load(Relaxed) {
            return;
        }
        let mut first = self.first.lock();
        if first.as_ref().is_none_or(|first| item < first.item) {
            self.lowest.store(item, Relaxed);
            let (site, reason) = explain();
            *first = Some(Record { site, item, category, reason, stopped_early: false });
        }
    }

    #[inline]
    pub(crate) fn has_failed(&self) -> bool {
        self.lowest.load(Relaxed) != u64::MAX
    }

    /// Whether a work-item below the one with the global id `item` has failed.
    pub(crate) fn has_failed_before(&self, item: [u64; 3]) -> bool {
        self.lowest.load(Relaxed) < self.geometry.flatten(item)
    }

    /// Notes, once the launch has ended, that its fault kept some work-items from running.
    pub(crate) fn note_early_stop(&self) {
        self.first.lock().iter_mut().for_each(|record| record.stopped_early = true);
    }

    /// Moves the fault that was reported, if any, to the launching line.
    pub(crate) fn blame_launch(&self) {
        self.first.lock().iter_mut().for_each(|record| record.site = None);
    }

    /// Writes a kernel's output, which brings its own line break.
    pub fn print(&self, text: String) {
        if self.prints {
            fault::print(&text);
        }
    }
}

/// Runs `body` now, on the calling thread, or records it if the thread is capturing a graph. The
/// graph keeps the buffers of `work` alive, so the body may hold their addresses.
pub(crate) fn run_owned_on_cpu(name: &'static str, work: &Work, body: Box<CpuBody>) -> Result<()> {
    let (queue, launched) = (checked_queue(name, work)?, work.launched(Callee::Cpu(name)));
    if capture::is_active() {
        return capture::record(
            &queue.device,
            work.reads,
            work.writes,
            &[],
            Action::Cpu(launched, body),
        );
    }
    let displaced = work.refill.map_or(&[][..], |refill| &refill.displaced);
    run(queue, &launched, &Ranges::default(), displaced, work.reads, work.writes, &body)?;
    if *BLOCKING { wait::finish(queue, false) } else { Ok(()) }
}

pub(super) type CpuBody = dyn Fn(&FaultSink) + Send + Sync;

fn checked_queue(name: &str, work: &Work) -> Result<&'static Queue> {
    let device = work.device()?;
    let queue = work.queue(&device, name)?;
    assert!(device.is_cpu(), "`{name}` was run on the CPU with the arrays of {device}");
    if let Geometry::Groups { groups, size, .. } = work.geometry {
        device.check_launch(name, groups, size.map(u64::from), 0, 0)?;
    }
    Ok(queue)
}

/// `recorded` are the ranges that enclosed the launch within a graph's capture. If it fails, what it
/// writes also gets the `displaced` failures.
pub(super) fn run(
    queue: &'static Queue,
    launched: &Launched,
    recorded: &Ranges,
    displaced: &[Arc<Failure>],
    reads: &[&Buffer],
    writes: &[&Buffer],
    body: &dyn Fn(&FaultSink),
) -> Result<()> {
    let _span =
        tracing::trace_span!("launch", kernel = launched.name(), device = %queue.device).entered();
    let sink = FaultSink::new(launched.geometry, true);
    let _range = ranges::automatic(launched.name());
    let _whole = Operation::on(reads, writes);
    let timed = profile::time(queue);
    body(&sink);
    drop(timed);
    let submitted = queue.submit(reads, writes, |_, entry| {
        if let Some(record) = sink.first.into_inner() {
            let fault = Fault::new(&queue.device, launched, record, sink.failed.into_inner());
            let fault = fault.inside(recorded.names()).inside(Ranges::current().names());
            let written = writes.iter().map(|buffer| buffer.shared.id).collect();
            let failure = queue.eventful_ledger().post(entry, fault, written);
            for buffer in writes {
                let marks = &mut buffer.shared.history.lock().marks;
                displaced.iter().chain([&failure]).for_each(|failure| marks.add_failure(failure));
            }
        }
        Ok(())
    });
    submitted.map(drop)
}

/// Orders a use of buffers on `queue`, then runs `body` on the host.
pub(super) fn on_host<R>(
    queue: &'static Queue,
    reads: &[&Buffer],
    writes: &[&Buffer],
    body: impl FnOnce() -> R,
) -> Result<R> {
    let _whole = Operation::on(reads, writes);
    queue.submit(reads, writes, |_, _| Ok(()))?;
    let _timed = profile::time(queue);
    Ok(body())
}
