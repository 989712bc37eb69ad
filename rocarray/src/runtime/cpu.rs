//! Work on the CPU. It runs at once, and its faults wait for the next wait, as on a GPU.

use std::cell::Cell;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::{Mutex, RwLockReadGuard, RwLockWriteGuard};

use super::capture::{self, Action};
use super::fault::{self, Fault, Record, Site, ledger};
use super::kernel::{BLOCKING, Launched};
use super::queue::Queue;
use super::{Buffer, Geometry, Work, profile, wait};
use crate::{Error, Result};

/// Where the work-items of one CPU launch report. It keeps the fault of the lowest work-item, so a
/// report does not depend on how the threads ran.
pub struct FaultSink {
    geometry: Geometry,
    failed: AtomicU64,
    lowest: AtomicU64,
    first: Mutex<Option<Record>>,
}

impl FaultSink {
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
        self.failed.fetch_add(1, Relaxed);
        let item = self.geometry.flatten(item);
        if item > self.lowest.load(Relaxed) {
            return;
        }
        let mut first = self.first.lock();
        if first.as_ref().is_none_or(|first| item < first.item) {
            self.lowest.store(item, Relaxed);
            *first = Some(Record { site: site.copied(), item, out_of_bounds, reason: reason() });
        }
    }

    /// Moves the fault that was reported, if any, to the launching line.
    pub(crate) fn blame_launch(&self) {
        self.first.lock().iter_mut().for_each(|record| record.site = None);
    }

    /// Writes a kernel's output, which brings its own line break.
    pub fn print(&self, text: String) {
        fault::print(&text);
    }
}

/// Runs `body` now, on the calling thread, or records it if the thread is capturing a graph. The
/// graph keeps the buffers of `work` alive, so the body may hold their addresses.
pub(crate) fn run_owned_on_cpu(name: &'static str, work: &Work, body: Box<CpuBody>) -> Result<()> {
    let (queue, launched) = (checked_queue(name, work)?, work.launched(name, &[]));
    if capture::is_active() {
        return capture::record(
            &queue.device,
            work.reads,
            work.writes,
            Action::Cpu(launched, body),
        );
    }
    run(queue, &launched, work.reads, work.writes, &body)?;
    if *BLOCKING { wait::finish(queue) } else { Ok(()) }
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

/// The queue is not locked while `body` runs: its thread may take up other rayon jobs, which may launch.
pub(super) fn run(
    queue: &'static Queue,
    launched: &Launched,
    reads: &[&Buffer],
    writes: &[&Buffer],
    body: &dyn Fn(&FaultSink),
) -> Result<()> {
    let _span =
        tracing::trace_span!("launch", kernel = launched.name, device = %queue.device).entered();
    let sink = FaultSink {
        geometry: launched.geometry,
        failed: AtomicU64::new(0),
        lowest: AtomicU64::new(u64::MAX),
        first: Mutex::new(None),
    };
    let _range = profile::automatic(launched.name);
    let _turns = Turns::take(reads, writes)?;
    body(&sink);
    let submitted = queue.submit(reads, writes, |_, entry| {
        if let Some(record) = sink.first.into_inner() {
            let fault = Fault::new(&queue.device, launched, record, sink.failed.into_inner());
            ledger::post(
                queue,
                entry,
                fault,
                writes.iter().map(|buffer| buffer.shared.id).collect(),
            );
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
    let _turns = Turns::take(reads, writes)?;
    queue.submit(reads, writes, |_, _| Ok(())).map(|_| body())
}

/// The locks of those buffers that a graph on the CPU keeps, and could use from another thread.
#[derive(Default)]
pub(super) struct Turns<'a> {
    reading: Vec<RwLockReadGuard<'a, ()>>,
    writing: Vec<RwLockWriteGuard<'a, ()>>,
}

thread_local! {
    /// How many locks this thread holds.
    static HELD: Cell<usize> = const { Cell::new(0) };
}

impl<'a> Turns<'a> {
    pub fn take(reads: &[&'a Buffer], writes: &[&'a Buffer]) -> Result<Self> {
        let uses = writes
            .iter()
            .map(|buffer| (buffer, false))
            .chain(reads.iter().map(|buffer| (buffer, true)));
        let mut locks: Vec<_> = uses
            .filter_map(|(buffer, read_only)| {
                Some((buffer.shared.id, read_only, buffer.shared.turns.get()?))
            })
            .collect();
        locks.sort_by_key(|&(id, read_only, _)| (id, read_only));
        locks.dedup_by_key(|(id, ..)| *id);
        // A rayon job that runs on top of one that holds a lock would wait for it for ever.
        let (mut turns, may_wait) = (Self::default(), HELD.get() == 0);
        let busy = || {
            Error::invalid("two jobs of one rayon pool used an array of a graph on the CPU at once")
        };
        for (_, read_only, lock) in locks {
            match (read_only, may_wait) {
                (true, true) => turns.reading.push(lock.read_recursive()),
                (true, false) => turns.reading.push(lock.try_read_recursive().ok_or_else(busy)?),
                (false, true) => turns.writing.push(lock.write()),
                (false, false) => turns.writing.push(lock.try_write().ok_or_else(busy)?),
            }
            HELD.set(HELD.get() + 1);
        }
        Ok(turns)
    }
}

impl Drop for Turns<'_> {
    fn drop(&mut self) {
        HELD.set(HELD.get() - self.reading.len() - self.writing.len());
    }
}
