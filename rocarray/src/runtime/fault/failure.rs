//! A launch that is known to have failed, and who knows of it.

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
    /// It waits in its stream's ledger.
    Open,
    /// Its stream has ended, and it was printed. A future, or the first wait after a use of an array
    /// that the launch could write, still gets it.
    Printed,
    /// A wait or a future has returned it.
    Reported,
}

/// A fault that is due to a wait. In a flood, one notice stands for many launches.
pub(super) struct Notice {
    /// The first of its launches.
    pub entry: Entry,
    /// Its place among all notices of the process.
    pub serial: u64,
    pub state: Mutex<NoticeState>,
}

pub(super) struct NoticeState {
    pub fault: Fault,
    pub status: Status,
    /// Whether some thread has had a copy, through an array.
    pub copied: bool,
    /// The thread that was told of all its launches when it was reported.
    pub told: Option<u64>,
}

impl Notice {
    pub fn new(entry: Entry, fault: Fault) -> Arc<Self> {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let state = NoticeState { fault, status: Status::Open, copied: false, told: None };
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
    /// Whether its notice describes another launch, and only counts this one.
    pub(super) is_repeat: bool,
    pub(super) written: Written,
    /// The threads that may read what stems from it, besides that of [`NoticeState::told`].
    told: Mutex<SmallVec<[u64; 2]>>,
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
        Arc::new(Self { fault, notice, is_repeat, written, told: Mutex::default() })
    }

    #[inline]
    pub(super) fn exists() -> bool {
        LIVING.load(Relaxed) > 0
    }

    /// A failure that stands for all of `parts`, of which there is at least one. Only the threads
    /// that know of them all know of it.
    pub(super) fn summary(parts: &[Arc<Self>]) -> Arc<Self> {
        let first = &parts[0];
        let mut told = first.told.lock().clone();
        told.extend(first.notice.state.lock().told);
        told.retain(|thread| parts.iter().all(|part| part.is_known_to(*thread)));
        let (fault, written) = (first.fault.clone(), first.written.clone());
        // A notice that is still due is shared by all the parts. Any other must not speak for them.
        let notice = if first.notice.status() == Status::Open {
            first.notice.clone()
        } else {
            let closed = Notice::new(first.notice.entry, fault.clone());
            closed.state.lock().status = Status::Reported;
            closed
        };
        let summary = Self::new(fault, notice, written);
        *summary.told.lock() = told;
        summary
    }

    pub(super) fn is_known_to(&self, thread: u64) -> bool {
        let by_notice = self.notice.state.lock().told == Some(thread);
        by_notice || self.told.lock().contains(&thread)
    }

    pub(super) fn tell(&self, thread: u64) {
        let mut told = self.told.lock();
        if told.len() >= 16 && told.len() == told.capacity() {
            told.retain(|known| !thread::has_ended(*known));
        }
        told.push(thread);
    }
}
