//! The loop of a search: compile a batch, then check and time each candidate in turn.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;

use super::progress::ProgressBar;
use super::strategy::Strategy;
use super::{Candidate, Outcome, Space, Trial, Verdict};
use crate::runtime::profile;
use crate::toolchain::compile::Job;
use crate::{CodeObject, CompileErrorKind, Device, Error, Event, Fault, Result, synchronize};

/// The caller's kernel and arrays, without their types.
pub(super) trait Subject {
    fn restore(&mut self) -> Result<()>;
    fn run(&mut self, trial: &Trial) -> Result<()>;
    fn check(&mut self) -> Verdict;
}

pub(super) struct Search<'a> {
    pub space: &'a Space,
    pub strategy: Strategy<'a>,
    pub device: Device,
    pub repeats: usize,
    pub progress: Option<ProgressBar<'a>>,
}

impl Search<'_> {
    /// Adds each candidate to `candidates` once it has been tried.
    pub fn run(mut self, subject: &mut dyn Subject, candidates: &mut Vec<Candidate>) -> Result<()> {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let mut best: Option<(Duration, usize)> = None;
        self.show(0, None);
        loop {
            let batch = self.strategy.next_batch(best.map(|(_, point)| point), 2 * cores);
            if batch.is_empty() {
                return Ok(());
            }
            let trial = |&point| Trial::new(self.space.config(point), &self.device);
            let trials: Vec<_> = batch.iter().map(trial).collect();
            prepare(&trials, subject, cores)?;
            for (point, trial) in batch.into_iter().zip(trials) {
                if self.strategy.progress(candidates.len()) >= 1.0 {
                    return Ok(());
                }
                let outcome = self.judge(&trial, subject)?;
                best = best.into_iter().chain(outcome.time().map(|time| (time, point))).min();
                candidates.push(Candidate { config: trial.config().clone(), outcome });
                self.show(candidates.len(), best.map(|(time, _)| time));
            }
        }
    }

    fn show(&mut self, tried: usize, best: Option<Duration>) {
        if let Some(bar) = &mut self.progress {
            bar.draw(self.strategy.progress(tried), tried, best);
        }
    }

    fn judge(&self, trial: &Trial, subject: &mut dyn Subject) -> Result<Outcome> {
        self.measure(trial, subject).or_else(|error| {
            // Launches before the one that failed must not report against the next candidate.
            settle().and(refuse_foreign_faults(&error))?;
            skipped(error)
        })
    }

    fn measure(&self, trial: &Trial, subject: &mut dyn Subject) -> Result<Outcome> {
        subject.restore()?;
        subject.run(trial)?;
        synchronize()?;
        if let Err(reason) = subject.check() {
            // The check may have launched kernels of its own.
            settle().and(reason.downcast_ref().map_or(Ok(()), refuse_foreign_faults))?;
            return Ok(Outcome::WrongAnswer(reason.to_string()));
        }
        // The runs are queued together, so that the host can get ahead of the device.
        let mut timed = || {
            subject.restore()?;
            let start = Event::record()?;
            subject.run(trial)?;
            Ok((start, Event::record()?))
        };
        let runs = (0..=self.repeats).map(|_| timed()).collect::<Result<Vec<_>>>()?;
        synchronize()?;
        // The first run is not counted: it warms up the clocks and caches after the pause for the
        // check.
        let times = runs[1..].iter().map(|(start, end)| end.elapsed_since(start));
        let mut times = times.collect::<Result<Vec<_>>>()?;
        times.sort();
        Ok(Outcome::Timed(times[times.len() / 2]))
    }
}

/// The [range](crate::range) around a search. It tells a candidate's faults from those that the
/// caller's arrays bring.
pub(super) const RANGE: &str = "a tuner's search";

/// Fails with the faults in `error` that are not from a search.
fn refuse_foreign_faults(error: &Error) -> Result<()> {
    let is_foreign = |fault: &&Fault| !fault.ranges().iter().any(|range| range == RANGE);
    let foreign: Box<[_]> = error.faults().iter().filter(is_foreign).cloned().collect();
    if foreign.is_empty() { Ok(()) } else { Err(Error::Faults(foreign)) }
}

/// Waits for the thread's work, and drops the candidates' faults.
pub(super) fn settle() -> Result<()> {
    match synchronize() {
        Err(error @ Error::Faults(_)) => refuse_foreign_faults(&error),
        other => other,
    }
}

/// The outcome for an error that is one candidate's own. Any other ends the search.
fn skipped(error: Error) -> Result<Outcome> {
    match &error {
        Error::Limit { .. } | Error::OutOfMemory { .. } => {
            Ok(Outcome::OverLimit(error.to_string()))
        }
        Error::Faults(faults) => {
            Ok(Outcome::Faulted(faults.first().map_or_else(String::new, |fault| {
                format!("{} at {}:{}", fault.reason(), fault.file(), fault.line())
            })))
        }
        Error::Compile(failure) => match failure.kind() {
            CompileErrorKind::Limit { .. } => Ok(Outcome::OverLimit(failure.message().into())),
            CompileErrorKind::Internal => Ok(Outcome::CompilerFailed(failure.message().into())),
            _ => Err(error),
        },
        _ => Err(error),
    }
}

/// Finds what the trials need compiled, and compiles it in parallel. Rust kernels get theirs through
/// the disk cache.
fn prepare(trials: &[Trial], subject: &mut dyn Subject, cores: usize) -> Result<()> {
    let wanted: Vec<_> =
        trials.iter().map(|trial| trial.rehearse(|trial| subject.run(trial))).collect();
    // The closure may have launched kernels that do not go through the trial.
    settle()?;
    let mut jobs = Vec::new();
    for job in wanted.iter().flatten() {
        if !jobs.contains(&job) {
            jobs.push(job);
        }
    }
    for (job, code) in compile_all(&jobs, cores) {
        let users = trials.iter().zip(&wanted).filter(|(_, own)| own.contains(job));
        users.for_each(|(trial, _)| trial.supply(job.clone(), code.clone()));
    }
    Ok(())
}

fn compile_all<'a>(jobs: &[&'a Job], cores: usize) -> Vec<(&'a Job, Result<Arc<CodeObject>>)> {
    let _compiling = profile::compiling();
    let (next, done) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
    let work = || {
        while let Some(&job) = jobs.get(next.fetch_add(1, Ordering::Relaxed)) {
            let code = job.clone().run_apart().map(Arc::new);
            done.lock().push((job, code));
        }
    };
    thread::scope(|scope| {
        // A thread that does not start leaves its share to the others.
        (1..cores.min(jobs.len()))
            .for_each(|_| drop(thread::Builder::new().spawn_scoped(scope, work)));
        work();
    });
    done.into_inner()
}
