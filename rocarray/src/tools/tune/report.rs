//! What a search found.

use std::fmt;
use std::time::Duration;

use jzon::JsonValue;

use super::Config;

/// The version of the JSON that reports and remembered winners are written in.
pub(super) const FORMAT_VERSION: u32 = 1;

/// Every candidate of a search. `Display` prints them as a table.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// The tuner's name.
    pub name: String,
    /// The device's model and target.
    pub device: String,
    /// The problem's size.
    pub problem: Vec<usize>,
    /// The timed candidates, fastest first, then the skipped ones in the order that they were tried.
    pub candidates: Vec<Candidate>,
}

/// One configuration that was tried.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Candidate {
    /// Its parameters.
    pub config: Config,
    /// How it fared.
    pub outcome: Outcome,
}

/// How a [`Candidate`] fared. All but the first hold the reason why it was skipped.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// It gave the right answer, in this median time on the device.
    Timed(Duration),
    /// It needs more of something than the compiler or the device allows.
    OverLimit(String),
    /// A work-item failed.
    Faulted(String),
    /// The check refused its output.
    WrongAnswer(String),
    /// The compiler crashed on it.
    CompilerFailed(String),
}

impl Outcome {
    /// The time, if the candidate was not skipped.
    pub fn time(&self) -> Option<Duration> {
        match self {
            Self::Timed(time) => Some(*time),
            _ => None,
        }
    }

    /// A word for the kind, and the reason.
    fn describe(&self) -> (&'static str, &str) {
        match self {
            Self::Timed(_) => ("timed", ""),
            Self::OverLimit(reason) => ("over-limit", reason),
            Self::Faulted(reason) => ("faulted", reason),
            Self::WrongAnswer(reason) => ("wrong-answer", reason),
            Self::CompilerFailed(reason) => ("compiler-failed", reason),
        }
    }
}

impl Candidate {
    pub(super) fn to_json(&self) -> JsonValue {
        let mut config = JsonValue::new_object();
        self.config.iter().for_each(|(name, value)| config[name] = value.into());
        let (outcome, reason) = self.outcome.describe();
        let mut json = jzon::object! { config: config, outcome: outcome };
        match self.outcome.time() {
            Some(time) => json["nanoseconds"] = (time.as_nanos() as u64).into(),
            None => json["reason"] = reason.into(),
        }
        json
    }
}

impl Report {
    /// The fastest candidate; `None` if all were skipped.
    pub fn best(&self) -> Option<&Candidate> {
        self.candidates.first().filter(|candidate| candidate.outcome.time().is_some())
    }

    /// The report as JSON, with a `version` field.
    pub fn to_json(&self) -> String {
        let mut json = self.heading();
        json["candidates"] =
            self.candidates.iter().map(Candidate::to_json).collect::<Vec<_>>().into();
        json.pretty(2)
    }

    pub(super) fn heading(&self) -> JsonValue {
        jzon::object! {
            version: FORMAT_VERSION,
            name: self.name.as_str(),
            device: self.device.as_str(),
            problem: self.problem.clone(),
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:?} on {}", self.name, self.problem, self.device)?;
        let Some(first) = self.candidates.first() else { return Ok(()) };
        let width = |name: &str| name.chars().count().max(5);
        f.write_str("\n")?;
        first.config.iter().try_for_each(|(name, _)| write!(f, "{name:>0$}  ", width(name)))?;
        write!(f, "{:>12}  {:>7}", "time (µs)", "× best")?;
        for Candidate { config, outcome } in &self.candidates {
            f.write_str("\n")?;
            config.iter().try_for_each(|(name, value)| write!(f, "{value:>0$}  ", width(name)))?;
            match outcome.time().zip(first.outcome.time()) {
                Some((time, best)) => write!(
                    f,
                    "{:>12.1}  {:>7.2}",
                    time.as_secs_f64() * 1e6,
                    time.div_duration_f64(best)
                )?,
                None => {
                    let (kind, reason) = outcome.describe();
                    write!(
                        f,
                        "{kind}: {}",
                        reason.lines().map(str::trim).collect::<Vec<_>>().join("; ")
                    )?
                }
            }
        }
        Ok(())
    }
}
