//! The memory through which kernels report. `fault.h` is the device's side.
//!
//! Device memory holds counters: the words of output claimed, the pieces of output dropped, and
//! each slot's failed work-items. Pinned host memory holds, in 64-bit words:
//!
//! | Words | Content |
//! |---|---|
//! | 8 | A flag, raised after any record is written |
//! | `TEXT_WORDS` | Output: `slot << 40 \| count << 32 \| site`, then `count` operands |
//! | `RECORD_WORDS` a slot | The slot's first fault: site, work-item, operands |
//! | 2, and 1 a slot | Where the host copies the counters to read them, and again for each snapshot |
//!
//! Each launch has a slot of its own, so no flood can hide another launch's fault.
//!
//! A graph's replays share their slots. A *snapshot* copies the counters between two replays, within
//! the device, and so shows later which of them failed.

use std::sync::atomic::{AtomicU32, Ordering};

use super::{Fault, Record, nan};
use crate::Result;
use crate::base::fault::{Category, Launched};
use crate::driver::{self, MemoryKind};
use crate::runtime::memory::{Allocation, host_pointer};
use crate::runtime::{Device, warn};

/// The C++ that generated kernels report through. It comes after the prelude.
pub(crate) const FAULT_HEADER: &str = include_str!("fault.h");
/// The size of `roc::Header`.
pub(crate) const HEADER_WORDS: usize = 3;

const TEXT_START: usize = 8;
const TEXT_WORDS: usize = 32768;
const RECORD_START: usize = TEXT_START + TEXT_WORDS;
const RECORD_WORDS: usize = 18;
const TEXT_DROPPED: usize = 1;
const FAILED_START: usize = 2;

pub(in crate::runtime) struct Mailbox {
    device: Device,
    slots: usize,
    snapshots: usize,
    counters: Allocation,
    host: Allocation,
}

/// The failure in one slot, between two snapshots.
pub(in crate::runtime) struct Reported {
    pub slot: usize,
    /// The number of snapshots that were taken before the failure.
    pub interval: usize,
    pub fault: Fault,
}

impl Mailbox {
    /// The counters are cleared on `stream`, which must run before any launch that uses them.
    pub fn new(
        device: &Device,
        stream: &driver::Stream,
        slots: usize,
        snapshots: usize,
    ) -> Result<Self> {
        let (pool, counter_bytes) = (device.pool(), (FAILED_START + slots) * 8 * (1 + snapshots));
        let host_words = RECORD_START + slots * RECORD_WORDS;
        let host = pool.allocate_apart(MemoryKind::Pinned, host_words * 8 + counter_bytes)?;
        let counters = pool.allocate_apart(MemoryKind::Device, counter_bytes)?;
        // SAFETY: both allocations are new and this long. Freeing one waits for the device.
        unsafe {
            host_pointer::<u64>(host.address()).write_bytes(0, host_words);
            stream.zero(counters.address(), counter_bytes)?;
        }
        Ok(Self { device: device.clone(), slots, snapshots, counters, host })
    }

    #[inline]
    pub fn header(&self, slot: usize) -> [u64; HEADER_WORDS] {
        [self.counters.address(), self.host.address(), slot as u64]
    }

    #[inline]
    fn flag(&self) -> &AtomicU32 {
        // SAFETY: the word is aligned, lives as long as `self`, and is only accessed atomically.
        unsafe { AtomicU32::from_ptr(host_pointer(self.host.address())) }
    }

    #[inline]
    pub fn is_raised(&self) -> bool {
        self.flag().load(Ordering::Acquire) != 0
    }

    /// Clears the flag that says there are records. Threads read the flag without a lock, so call
    /// this only after the faults are in the ledger.
    pub fn lower(&self) {
        self.flag().store(0, Ordering::Release);
    }

    /// Queues snapshot `number`, counted from 0. `stream` must be the one that runs the launches.
    pub fn take_snapshot(&self, stream: &driver::Stream, number: usize) -> Result<()> {
        assert!(number < self.snapshots, "there is no room for the snapshot");
        let (start, bytes) = (self.counters.address(), (FAILED_START + self.slots) * 8);
        // SAFETY: both ranges lie in the allocation, and freeing it waits for the device.
        unsafe { stream.copy(start + ((1 + number) * bytes) as u64, start, bytes) }
    }

    /// Prints the output, and takes the faults. `snapshots` were taken since it was last emptied, and
    /// `launch` says who has a slot.
    ///
    /// # Safety
    /// No launch that uses the mailbox may run, and no other thread may empty it, meanwhile.
    pub unsafe fn empty<'a>(
        &self,
        stream: &driver::Stream,
        snapshots: usize,
        launch: &dyn Fn(usize) -> Option<&'a Launched>,
    ) -> Result<Vec<Reported>> {
        assert!(snapshots <= self.snapshots, "there is no room for the snapshots");
        let (record_words, set_words) = (self.slots * RECORD_WORDS, FAILED_START + self.slots);
        let counter_words = set_words * (1 + snapshots);
        let copy = self.host.address() + (RECORD_START + record_words) as u64 * 8;
        let bytes = counter_words * 8;
        // SAFETY: both ranges are this long, and the wait comes even after an error.
        let queued = unsafe {
            let address = self.counters.address();
            stream.copy(copy, address, bytes).and_then(|()| stream.zero(address, set_words * 8))
        };
        queued.and(stream.synchronize())?;
        // SAFETY: these are the initialised words after the flag, and the caller keeps others out.
        let words = unsafe {
            let start = host_pointer::<u64>(self.host.address()).add(TEXT_START);
            std::slice::from_raw_parts_mut(start, TEXT_WORDS + record_words + counter_words)
        };
        let (text, rest) = words.split_at_mut(TEXT_WORDS);
        let (records, counters) = rest.split_at(record_words);
        let (counters, earlier) = counters.split_at(set_words);
        print_output(text, launch);
        if counters[TEXT_DROPPED] != 0 {
            let dropped = counters[TEXT_DROPPED];
            warn(format_args!(
                "{dropped} more prints on {} were dropped; wait more often",
                self.device
            ));
        }

        let mut faults = Vec::new();
        for (slot, words) in records.chunks_exact(RECORD_WORDS).enumerate() {
            let Some(launch) = launch(slot).filter(|_| counters[FAILED_START + slot] != 0) else {
                continue;
            };
            let (record, mut before) = (read_record(words, launch), 0);
            for (interval, set) in earlier.chunks(set_words).chain([counters]).enumerate() {
                let total = set[FAILED_START + slot];
                if total > before {
                    let fault = Fault::new(&self.device, launch, record.clone(), total - before);
                    let fault = if before > 0 { fault.with_earlier_record() } else { fault };
                    faults.push(Reported { slot, interval, fault });
                    before = total;
                }
            }
        }
        Ok(faults)
    }
}

fn read_record(words: &[u64], launch: &Launched) -> Record {
    let site = words[0] as u32 as usize;
    let keyed = |r: &&crate::runtime::Report| r.site.is_some_and(|own| own.key() as usize == site);
    let report = launch.reports().get(site).or_else(|| launch.reports().iter().find(keyed));
    let (category, operands) = (report.map_or(Category::Other, |own| own.category), &words[2..]);
    let (site, reason) = match report {
        Some(_) if category == Category::NanInStatement => nan::explain(operands),
        Some(report) => (report.site, (report.text)(operands)),
        None => (None, format!("fault {site}")),
    };
    Record { site, item: words[1], category, reason, stopped_early: false }
}

/// Prints the records at the start of `words`, and clears them.
fn print_output<'a>(words: &mut [u64], launch: &dyn Fn(usize) -> Option<&'a Launched>) {
    let (mut at, mut text) = (0, String::new());
    while let Some(&head) = words.get(at).filter(|&&head| head != 0) {
        let (slot, count, site) = ((head >> 40) as usize, (head >> 32) as u8 as usize, head as u32);
        let end = words.len().min(at + 1 + count);
        if let Some(report) = launch(slot).and_then(|launch| launch.reports().get(site as usize)) {
            text += &(report.text)(&words[at + 1..end]);
        }
        at = end;
    }
    words[..at].fill(0);
    super::print(&text);
}
