//! The faults that one wait, read or future returns.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::failure::{Notice, Status};
use super::{Failure, Marks};
use crate::runtime::thread;
use crate::{Error, Result};

pub(in crate::runtime) struct Delivery {
    /// The calling thread.
    pub(super) thread: u64,
    /// The notices that this call reports. No other wait will report them.
    taken: Vec<Arc<Notice>>,
    /// The failures found in the marks of arrays. Their notices may stay open, so that the
    /// launching thread gets them too.
    copies: Vec<Arc<Failure>>,
    /// Whether the call reads a marked array.
    is_read: bool,
}

impl Delivery {
    #[inline]
    pub fn new() -> Self {
        Self { thread: thread::id(), taken: Vec::new(), copies: Vec::new(), is_read: false }
    }

    /// Claims `notice` for this call, if its status is `status`.
    pub(super) fn take(&mut self, notice: &Arc<Notice>, status: Status) {
        let mut state = notice.state.lock();
        if state.status == status {
            state.status = Status::Reported;
            self.taken.push(notice.clone());
        }
    }

    fn copy(&mut self, failure: &Arc<Failure>) {
        failure.notice.state.lock().copied = true;
        self.copies.push(failure.clone());
        if !failure.is_repeat {
            self.take(&failure.notice, Status::Printed);
        }
    }

    /// Adds the unreported failures in `marks` whose launches could write `buffer` directly. The
    /// calling thread has queued work that uses that buffer.
    pub fn add_exposure(&mut self, buffer: u64, marks: &Marks) -> Result<()> {
        for failure in marks.failures()? {
            let notice = &failure.notice;
            if !failure.written.contains(&buffer)
                || notice.status() == Status::Reported
                || failure.is_acknowledged_by(self.thread)
            {
                continue;
            }
            self.copy(&failure);
            let author = notice.entry.author.thread;
            if author == self.thread || thread::has_ended(author) {
                self.take(notice, Status::Open);
            }
        }
        Ok(())
    }

    /// Adds the failures in the marks of an array that the thread reads, except those already
    /// acknowledged by the thread. Returns whether the marks hold any failure at all.
    pub fn add_read(&mut self, marks: &Marks) -> Result<bool> {
        let failures = marks.failures()?;
        self.is_read = true;
        for failure in &failures {
            if !failure.is_acknowledged_by(self.thread) {
                self.copy(failure);
                if failure.notice.entry.author.thread == self.thread {
                    self.take(&failure.notice, Status::Open);
                }
            }
        }
        Ok(!failures.is_empty())
    }

    /// The error that a read would return for these marks, without reporting or acknowledging any
    /// fault.
    pub fn preview(marks: &Marks) -> Result<()> {
        marks.check_written()?;
        let mut delivery = Self::new();
        delivery.copies = marks.failures()?;
        delivery.copies.retain(|failure| !failure.is_acknowledged_by(delivery.thread));
        delivery.finish(false)
    }

    /// The faults as an error, in launch order. With `acknowledge`, the calling thread can from now
    /// on read the arrays that these faults mark.
    #[inline]
    pub fn finish(self, acknowledge: bool) -> Result<()> {
        if self.taken.is_empty() && self.copies.is_empty() {
            Ok(())
        } else {
            Err(self.error(acknowledge))
        }
    }

    #[cold]
    fn error(mut self, acknowledge: bool) -> Error {
        let mut faults = Vec::new();
        for notice in &self.taken {
            let mut state = notice.state.lock();
            // A notice that only counts repeats does not describe each of them. So a read does not
            // acknowledge the repeats, and reading their arrays returns their own faults.
            let acknowledges_all = acknowledge && !(self.is_read && state.fault.repeats() > 0);
            state.acknowledged_by = acknowledges_all.then_some(self.thread);
            faults.push((notice, state.fault.clone()));
        }
        let taken: BTreeSet<_> = self.taken.iter().map(|notice| notice.serial).collect();
        let mut seen = BTreeSet::new();
        self.copies.retain(|failure| seen.insert(Arc::as_ptr(failure)));
        for failure in &self.copies {
            if acknowledge {
                failure.acknowledge(self.thread);
            }
            if failure.is_repeat || !taken.contains(&failure.notice.serial) {
                faults.push((&failure.notice, failure.fault.clone()));
            }
        }
        faults.sort_by_key(|(notice, fault)| (fault.order(), notice.serial));
        Error::Faults(faults.into_iter().map(|(_, fault)| fault).collect())
    }
}
