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
    /// No other wait will get these.
    taken: Vec<Arc<Notice>>,
    /// Failures that came through arrays. Their notices may stay for another thread.
    copies: Vec<Arc<Failure>>,
    /// Whether the call reads a marked array.
    is_read: bool,
}

impl Delivery {
    #[inline]
    pub fn new() -> Self {
        Self { thread: thread::id(), taken: Vec::new(), copies: Vec::new(), is_read: false }
    }

    /// Takes a notice if it has this status.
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

    /// Adds the unreported faults of the launches that could write a buffer that the thread used.
    pub fn add_exposure(&mut self, buffer: u64, marks: &Marks) -> Result<()> {
        for failure in marks.failures()? {
            let notice = &failure.notice;
            if !failure.written.contains(&buffer)
                || notice.status() == Status::Reported
                || failure.is_known_to(self.thread)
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

    /// Adds the failures in the marks of an array that the thread reads, but for those that it knows.
    /// Returns whether the array has any.
    pub fn add_read(&mut self, marks: &Marks) -> Result<bool> {
        let failures = marks.failures()?;
        self.is_read = true;
        for failure in &failures {
            if !failure.is_known_to(self.thread) {
                self.copy(failure);
                if failure.notice.entry.author.thread == self.thread {
                    self.take(&failure.notice, Status::Open);
                }
            }
        }
        Ok(!failures.is_empty())
    }

    /// The error that a read would get for these marks. Nothing is taken, and nobody is told.
    pub fn preview(marks: &Marks) -> Result<()> {
        marks.check_written()?;
        let mut delivery = Self::new();
        delivery.copies = marks.failures()?;
        delivery.copies.retain(|failure| !failure.is_known_to(delivery.thread));
        delivery.finish(false)
    }

    /// The faults as an error, in launch order. If the thread is to `know` them, it can from now on
    /// read the arrays that they mark.
    #[inline]
    pub fn finish(self, know: bool) -> Result<()> {
        if self.taken.is_empty() && self.copies.is_empty() { Ok(()) } else { Err(self.error(know)) }
    }

    #[cold]
    fn error(mut self, know: bool) -> Error {
        let mut faults = Vec::new();
        for notice in &self.taken {
            let mut state = notice.state.lock();
            // A reader of many results must not take a mere count for word of each one's fault.
            let knows_all = know && !(self.is_read && state.fault.repeats() > 0);
            state.told = knows_all.then_some(self.thread);
            faults.push((notice, state.fault.clone()));
        }
        let taken: BTreeSet<_> = self.taken.iter().map(|notice| notice.serial).collect();
        let mut seen = BTreeSet::new();
        self.copies.retain(|failure| seen.insert(Arc::as_ptr(failure)));
        for failure in &self.copies {
            if know {
                failure.tell(self.thread);
            }
            if failure.is_repeat || !taken.contains(&failure.notice.serial) {
                faults.push((&failure.notice, failure.fault.clone()));
            }
        }
        // Launches are numbered by thread. Among threads, the notices' order is that of each stream.
        let author = |notice: &Notice| notice.entry.author.thread;
        let one_author = faults.windows(2).all(|pair| author(pair[0].0) == author(pair[1].0));
        faults.sort_by_key(|(notice, fault)| {
            (if one_author { 0 } else { notice.serial }, fault.order())
        });
        Error::Faults(faults.into_iter().map(|(_, fault)| fault).collect())
    }
}
