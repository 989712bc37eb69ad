//! The settings of a search, and its entry points.

use std::io::{self, IsTerminal, Write};
use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;

use super::progress::ProgressBar;
use super::search::{RANGE, Search, Subject, settle};
use super::strategy::Strategy;
use super::{Budget, Candidate, Config, Outputs, Report, Space, Trial, Verdict, store};
use crate::runtime::{profile, warn};
use crate::{Device, Error, Result, cache, synchronize};

/// Tunes one kernel on the current device and stream. The [module's example](super) runs one.
#[derive(Clone, Debug)]
#[must_use]
pub struct Tuner {
    name: String,
    space: Space,
    problem: Vec<usize>,
    budget: Budget,
    seed: u64,
    repeats: usize,
    folder: Option<PathBuf>,
    progress: bool,
}

impl Tuner {
    /// An exhaustive search. The winner is remembered under `name`, so change the name when the
    /// kernel changes.
    pub fn new(name: impl Into<String>, space: Space) -> Self {
        Self {
            name: name.into(),
            space,
            problem: Vec::new(),
            budget: Budget::Exhaustive,
            seed: 0,
            repeats: 7,
            folder: cache::folder().map(|folder| folder.join("tuning")),
            progress: io::stderr().is_terminal(),
        }
    }

    /// Sets the problem's size. Each size has its own winner.
    pub fn problem(self, size: impl AsRef<[usize]>) -> Self {
        Self { problem: size.as_ref().to_vec(), ..self }
    }

    /// Limits the search.
    pub fn budget(self, budget: Budget) -> Self {
        Self { budget, ..self }
    }

    /// Sets the seed of a budgeted search's random choices. The default is 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sets how many timed runs a candidate's median is taken over: at least 1, and 7 by default.
    pub fn repeats(self, repeats: usize) -> Self {
        Self { repeats: repeats.max(1), ..self }
    }

    /// Keeps winners in this folder, in place of `tuning` in the [cache's](cache::folder).
    pub fn folder(self, folder: impl Into<PathBuf>) -> Self {
        Self { folder: Some(folder.into()), ..self }
    }

    /// Whether a progress bar, and the table at the end, go to standard error. By default they do
    /// if it is a terminal.
    pub fn progress(self, progress: bool) -> Self {
        Self { progress, ..self }
    }

    /// Tries the candidates, and remembers the winner. If there is none, an earlier one is forgotten.
    ///
    /// `run` launches one candidate on `outputs`, and `check` judges what it left there. A candidate
    /// that exceeds a limit, faults or fails the check is recorded and skipped. `outputs` is
    /// restored before each run, and at the end, even after an error or a panic.
    ///
    /// # Errors
    /// Any other error of `run`, such as one in the source, and faults from before the search.
    #[track_caller]
    pub fn search<O: Outputs>(
        &self,
        outputs: &mut O,
        run: impl FnMut(&Trial, &mut O) -> Result<()>,
        check: impl FnMut(&O) -> Verdict,
    ) -> Result<Report> {
        let _call = profile::call();
        crate::runtime::capture::need_results("tune")?;
        synchronize()?;
        self.search_subject(&mut Typed { saved: outputs.save()?, outputs, run, check })
    }

    /// The remembered winner, or else that of a new [`search`](Self::search).
    ///
    /// # Errors
    /// As `search`, or if every candidate is skipped.
    #[track_caller]
    pub fn best<O: Outputs>(
        &self,
        outputs: &mut O,
        run: impl FnMut(&Trial, &mut O) -> Result<()>,
        check: impl FnMut(&O) -> Verdict,
    ) -> Result<Config> {
        match self.remembered() {
            Ok(Some(config)) => return Ok(config),
            Ok(None) => {}
            Err(error) => tracing::warn!(%error, "tuning again"),
        }
        let report = self.search(outputs, run, check)?;
        let winner = report.best().map(|best| best.config.clone());
        winner.ok_or_else(|| Error::invalid(format!("every candidate was skipped in {report}")))
    }

    /// The winner of the last search with this name, space and problem size on this model of device.
    ///
    /// # Errors
    /// If its file is damaged, or of another version.
    pub fn remembered(&self) -> Result<Option<Config>> {
        let file = self.file(&self.empty_report(&Device::current()?));
        file.map_or(Ok(None), |file| store::load(&file, &self.space))
    }

    fn empty_report(&self, device: &Device) -> Report {
        let kind = device.target().map_or_else(|| device.to_string(), ToString::to_string);
        let device = format!("{} ({kind}, {} units)", device.name(), device.limits().compute_units);
        Report {
            name: self.name.clone(),
            device,
            problem: self.problem.clone(),
            candidates: Vec::new(),
        }
    }

    fn file(&self, report: &Report) -> Option<PathBuf> {
        Some(store::path(self.folder.as_ref()?, report, &self.space))
    }

    fn search_subject(&self, subject: &mut dyn Subject) -> Result<Report> {
        let _span = tracing::info_span!("tune", name = self.name).entered();
        let device = Device::current()?;
        let mut report = self.empty_report(&device);
        let search = Search {
            space: &self.space,
            strategy: Strategy::new(&self.space, self.budget, self.seed)?,
            device,
            repeats: self.repeats,
            progress: self.progress.then(|| ProgressBar::new(&self.name)),
        };
        let run = || crate::range(RANGE, || search.run(subject, &mut report.candidates));
        let searched = panic::catch_unwind(AssertUnwindSafe(run));
        // The faults of a candidate that was cut short must not reach the caller's next wait.
        let restored = settle().and(subject.restore());
        if !matches!((&searched, &restored), (Ok(Ok(())), Ok(()))) {
            self.forget_if_skipped(&report);
        }
        searched.unwrap_or_else(|payload| panic::resume_unwind(payload)).and(restored)?;
        report.candidates.sort_by_key(|candidate| {
            let time = candidate.outcome.time();
            (time.is_none(), time)
        });
        if self.progress {
            let _ = writeln!(io::stderr(), "{report}");
        }
        // Return the report even if the winner cannot be saved.
        if let Some(Err(error)) = self.file(&report).map(|file| store::save(&file, &report)) {
            warn(format_args!("the result of tuning was not remembered: {error}"));
        }
        Ok(report)
    }

    /// Forgets the remembered winner if an unfinished search has skipped it.
    fn forget_if_skipped(&self, report: &Report) {
        let Some(file) = self.file(report) else { return };
        let Ok(Some(winner)) = store::load(&file, &self.space) else { return };
        let is_skipped =
            |tried: &Candidate| tried.config == winner && tried.outcome.time().is_none();
        if report.candidates.iter().any(is_skipped)
            && let Err(error) = store::forget(&file)
        {
            warn(format_args!("a winner that has failed is still remembered: {error}"));
        }
    }
}

struct Typed<'a, O: Outputs, R, C> {
    outputs: &'a mut O,
    saved: O::Saved,
    run: R,
    check: C,
}

impl<O, R, C> Subject for Typed<'_, O, R, C>
where
    O: Outputs,
    R: FnMut(&Trial, &mut O) -> Result<()>,
    C: FnMut(&O) -> Verdict,
{
    fn restore(&mut self) -> Result<()> {
        self.outputs.restore(&self.saved)
    }

    fn run(&mut self, trial: &Trial) -> Result<()> {
        (self.run)(trial, self.outputs)
    }

    fn check(&mut self) -> Verdict {
        (self.check)(self.outputs)
    }
}
