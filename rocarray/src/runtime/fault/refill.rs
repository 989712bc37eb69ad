//! Clears the marks of the arrays that a kernel overwrites, provided that it does not fail.

use std::sync::Arc;

use super::Failure;
use crate::Result;
use crate::runtime::{Buffer, Operation, capture};

/// A launch or a replay that overwrites whole buffers. The failures that are known to mark them are
/// *displaced*: removed when it begins, and put back if it is refused or fails.
#[must_use = "dropping this gives the marks back"]
pub(crate) struct Refill<'a> {
    buffers: Vec<&'a Buffer>,
    pub(in crate::runtime) displaced: Arc<[Arc<Failure>]>,
    _whole: Operation,
}

impl<'a> Refill<'a> {
    /// Whether the process has any failure that could mark an array. This is nearly always false,
    /// and then a launch need not look at its arrays' marks.
    #[inline]
    pub fn may_be_needed() -> bool {
        Failure::exists() || capture::is_active()
    }

    /// `overwrites` says whether the launch overwrites all of a buffer. It is called only for
    /// marked buffers or, during a capture, for buffers that the capture has not used yet.
    pub fn begin(writes: &[&'a Buffer], overwrites: impl Fn(&Buffer) -> bool) -> Option<Self> {
        if capture::is_active() {
            let is_refilled = |buffer: &&Buffer| !capture::has_used(buffer) && overwrites(buffer);
            let buffers = writes.iter().copied().filter(is_refilled).collect();
            return Some(Self { buffers, displaced: Arc::new([]), _whole: Operation::begin() });
        }
        let _whole = Operation::on(&[], writes);
        let (mut buffers, mut displaced) = (Vec::new(), Vec::new());
        for &buffer in writes {
            let marks = &mut buffer.shared.history.lock().marks;
            marks.settle_known();
            if !marks.failures.is_empty() && overwrites(buffer) {
                buffers.push(buffer);
                displaced.append(&mut marks.failures);
            }
        }
        (!buffers.is_empty()).then(|| Self { buffers, displaced: displaced.into(), _whole })
    }

    /// Passes on the result of queueing the launch.
    pub fn end(mut self, result: Result<()>) -> Result<()> {
        result?;
        if capture::is_active() {
            capture::note_refills(&self.buffers)?;
        }
        self.buffers.clear();
        Ok(())
    }
}

impl Drop for Refill<'_> {
    fn drop(&mut self) {
        for buffer in &self.buffers {
            let marks = &mut buffer.shared.history.lock().marks;
            self.displaced.iter().for_each(|failure| marks.add_failure(failure));
        }
    }
}
