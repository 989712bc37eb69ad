//! Turns a false C++ `assert` into a fault.
//!
//! An `assert` cannot reach the launch's fault header, which is a kernel parameter. So it leaves a
//! record in a variable of its module (compile/portable/assert.h), and a collecting kernel follows
//! each launch and reports the record under that launch's name.

use std::sync::Arc;

use parking_lot::Mutex;

use super::helpers::Helpers;
use crate::runtime::{
    Arguments, Buffer, HEADER_WORDS, Kernel, KernelInfo, LoadedCode, Operation, Work,
};
use crate::{Device, Result};

/// The variable that every compiled program has for the record.
pub(super) const VARIABLE: &str = "__rocarray_assertions";
const ENTRY: &str = "collect_assertions";

/// Reports the record, and clears it.
pub(super) const COLLECTOR: &str = "
ROC_KERNEL(1) collect_assertions(roc::Header header, u64* record) {
    if (record[0] == 0) return;
    const u64 operands[] = {record[3], record[4]};
    roc::fault(header, u32(record[1]), record[2], operands);
    roc::hw::atomic_add(header.counters + roc::mail::failed_start + header.slot, record[0] - 1);
    record[0] = 0;
}
";

/// The record of one loaded module.
pub(super) struct Assertions {
    collector: LoadedCode,
    address: u64,
    /// The last word of [`VARIABLE`], used as a lock between streams: each launch clears it and
    /// then reads it, so the runtime orders the launches. No kernel writes it, so it passes no
    /// fault from one to the next.
    turn: Buffer,
    /// Keeps one launch and its collection together.
    launching: Mutex<()>,
}

impl Assertions {
    pub fn new(device: &Device, code: &LoadedCode) -> Result<Self> {
        let variable = code.global(VARIABLE)?;
        let last = variable.address() + variable.len() as u64 - 8;
        // SAFETY: the word is part of a variable whose code the buffer holds, and no kernel uses it.
        let turn = unsafe { Buffer::foreign(device, last, 8, Box::new(code.clone())) };
        let (collector, address) = (Helpers::on(device)?.code, variable.address());
        Ok(Self { collector, address, turn, launching: Mutex::new(()) })
    }

    /// The collecting kernel, which reports as the kernel that `info` describes.
    pub fn collector(&self, info: KernelInfo) -> Result<Arc<Kernel>> {
        self.collector.kernel(ENTRY, info)
    }

    /// Queues a kernel of the module through `launch`, and then its `collector`.
    pub fn launch(
        &self,
        collector: &Arc<Kernel>,
        work: &Work,
        launch: impl FnOnce(&Work) -> Result<()>,
    ) -> Result<()> {
        let reads: Vec<_> = work.reads.iter().copied().chain([&self.turn]).collect();
        let work = Work { reads: &reads, ..*work };
        // No replay and no other launch of the module may come before the collection.
        let _whole = Operation::on(&[], &[&self.turn]);
        let _together = self.launching.lock();
        // SAFETY: the word holds no value.
        let take_turn = || unsafe { self.turn.zero(0, 8) };
        work.stream.map_or_else(take_turn, |stream| stream.scope(take_turn))?;
        // A launch that waits can return a fault though it has run, and may have left a record.
        let launched = launch(&work);
        let mut words = [self.address; HEADER_WORDS + 1];
        let offsets = [0, 8 * HEADER_WORDS];
        let arguments = Arguments { words: &mut words, offsets: &offsets, header_at: Some(0) };
        // SAFETY: these are the kernel's parameters. It touches only the record, whose uses `turn`
        // puts in order.
        launched.and(unsafe { collector.launch_with(&work, [1; 3], [1; 3], 0, arguments) })
    }
}
