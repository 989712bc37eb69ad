//! A launch that is known to have failed, and which threads have acknowledged it.
//!
//! A thread *acknowledges* a failure when a `synchronize` call or a read of a marked array returns
//! it to that thread. The thread can then read the arrays that the failure marks.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::Fault;
use crate::runtime::queue::Entry;
use crate::runtime::thread;

/// The ids of the buffers that a launch could write.
pub(in crate::runtime) type Written = SmallVec<[u64; 2]>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Status {
    /// Not reported yet. The notice is in its stream's ledger.
    Open,
    /// Printed to standard error, because its stream ended. It can yet be returned by a future, or
    /// by the first wait after a use of an array that the launch could write.
    Printed,
    /// A wait or a future has returned it.
    Reported,
}

/// A fault that a wait must report. When one line fails many times, one notice counts the repeats.
pub(super) struct Notice {
    /// The first launch that the notice covers.
    pub entry: Entry,
    /// Numbers all notices of the process in order of creation.
    pub serial: u64,
    pub state: Mutex<NoticeState>,
}

pub(super) struct NoticeState {
    pub fault: Fault,
    pub status: Status,
    /// Whether some thread has received the fault through the marks of an array.
    pub copied: bool,
    /// The thread that acknowledged all of the notice's launches when the notice was reported.
    pub acknowledged_by: Option<u64>,
}

impl Notice {
    pub fn new(entry: Entry, fault: Fault) -> Arc<Self> {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let state =
            NoticeState { fault, status: Status::Open, copied: false, acknowledged_by: None };
        Arc::new(Self { entry, serial: COUNT.fetch_add(1, Relaxed), state: Mutex::new(state) })
    }

    pub fn status(&self) -> Status {
        self.state.lock().status
    }
}

/// One failed launch. It lives as long as an array is marked with it.
pub(in crate::runtime) struct Failure {
    pub(super) fault: Fault,
    pub(super) notice: Arc<Notice>,
    /// Whether `notice` describes an earlier launch, and only counts this one as a repeat.
    pub(super) is_repeat: bool,
    pub(super) written: Written,
    /// The threads that have acknowledged this failure, besides [`NoticeState::acknowledged_by`].
    acknowledged_by: Mutex<SmallVec<[u64; 2]>>,
}

/// How many [`Failure`]s the process has.
static LIVING: AtomicU64 = AtomicU64::new(0);

impl Drop for Failure {
    fn drop(&mut self) {
        LIVING.fetch_sub(1, Relaxed);
    }
}

impl Failure {
    pub(super) fn new(fault: Fault, notice: Arc<Notice>, written: Written) -> Arc<Self> {
        LIVING.fetch_add(1, Relaxed);
        let is_repeat = notice.state.lock().fault.repeats() > 0;
        Arc::new(Self { fault, notice, is_repeat, written, acknowledged_by: Mutex::default() })
    }

    #[inline]
    pub(super) fn exists() -> bool {
        LIVING.load(Relaxed) > 0
    }

    /// One failure that replaces all of `parts`, which must not be empty. It counts as acknowledged
    /// only by the threads that have acknowledged every part.
    pub(super) fn summary(parts: &[Arc<Self>]) -> Arc<Self> {
        let first = &parts[0];
        let mut acknowledged_by = first.acknowledged_by.lock().clone();
        acknowledged_by.extend(first.notice.state.lock().acknowledged_by);
        acknowledged_by.retain(|thread| parts.iter().all(|part| part.is_acknowledged_by(*thread)));
        let (fault, written) = (first.fault.clone(), first.written.clone());
        // If the first part's notice is open, all the parts share it, and so can the summary. A
        // closed one may have been acknowledged without the other parts, so the summary gets its
        // own.
        let notice = if first.notice.status() == Status::Open {
            first.notice.clone()
        } else {
            let closed = Notice::new(first.notice.entry, fault.clone());
            closed.state.lock().status = Status::Reported;
            closed
        };
        let summary = Self::new(fault, notice, written);
        *summary.acknowledged_by.lock() = acknowledged_by;
        summary
    }

    pub(super) fn is_acknowledged_by(&self, thread: u64) -> bool {
        let by_notice = self.notice.state.lock().acknowledged_by == Some(thread);
        by_notice || self.acknowledged_by.lock().contains(&thread)
    }

    pub(super) fn acknowledge(&self, thread: u64) {
        let mut acknowledged_by = self.acknowledged_by.lock();
        if acknowledged_by.len() >= 16 && acknowledged_by.len() == acknowledged_by.capacity() {
            acknowledged_by.retain(|known| !thread::has_ended(*known));
        }
        acknowledged_by.push(thread);
    }
}
