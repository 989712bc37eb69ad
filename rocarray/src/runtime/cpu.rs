//! Work on the CPU. It runs at once, and its faults wait for the next wait, as on a GPU.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use super::fault::{self, Fault, Record, Site, ledger};
use super::kernel::{BLOCKING, Launched};
use super::queue::Queue;
use super::{Buffer, Geometry, Work, wait};
use crate::Result;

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

    /// Writes a kernel's output, which brings its own line break.
    pub fn print(&self, text: String) {
        fault::print(&text);
    }
}

/// Runs `body` now, on the calling thread. A graph cannot record it.
pub(crate) fn run_on_cpu(name: &'static str, work: &Work, body: &dyn Fn(&FaultSink)) -> Result<()> {
    let queue = checked_queue(name, work)?;
    run(queue, &work.launched(name, &[]), work.reads, work.writes, body)?;
    if *BLOCKING { wait::finish(queue) } else { Ok(()) }
}

/// As [`run_on_cpu`], for a body that a graph can keep and run again. The graph keeps the buffers
/// of `work` alive, so the body may hold their addresses.
pub(crate) fn run_owned_on_cpu(name: &'static str, work: &Work, body: Box<CpuBody>) -> Result<()> {
    run_on_cpu(name, work, &*body)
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

/// No lock is held while `body` runs: its thread may take up other rayon jobs, which may launch.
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
