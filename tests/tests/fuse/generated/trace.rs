//! What a run of a program shows to the host.

use rocarray::{Error, Fault, Result};

/// The part of a fault that is the same on every run.
#[derive(Debug, PartialEq)]
pub struct Report {
    kernel: String,
    reason: String,
    line: u32,
    launched_at: u32,
    failed_items: u64,
    repeats: u64,
}

#[derive(Debug, PartialEq)]
pub enum Seen {
    Values(Vec<i64>),
    /// Values that an index out of bounds may have left unspecified.
    Unspecified,
    Faults(Vec<Report>),
    /// The text of any other error.
    Error(String),
}

struct Entry {
    what: String,
    seen: Seen,
    /// Whether the values stem from a statement that risks a bad index.
    is_doubtful: bool,
}

#[derive(Default)]
pub struct Trace {
    entries: Vec<Entry>,
    /// How many statements made or changed an array, and how many were skipped instead.
    pub ran: usize,
    pub skipped: usize,
}

impl Report {
    fn of(fault: &Fault) -> Self {
        let mut reason = fault.reason().to_owned();
        // A GPU reports whichever work-item failed first, with that one's operands.
        if fault.failed_items() > 1 && !fault.device().is_cpu() {
            reason.retain(|c| !c.is_ascii_digit() && c != '-');
        }
        Self {
            kernel: fault.kernel().to_owned(),
            reason,
            line: fault.line(),
            launched_at: fault.launched_at().line(),
            failed_items: fault.failed_items(),
            repeats: fault.repeats(),
        }
    }
}

impl From<Error> for Seen {
    fn from(error: Error) -> Self {
        match error.faults() {
            [] => Self::Error(error.to_string()),
            faults => Self::Faults(faults.iter().map(Report::of).collect()),
        }
    }
}

impl Trace {
    pub fn read(&mut self, what: String, values: Result<Vec<i64>>, is_doubtful: bool) {
        let seen = values.map_or_else(Seen::from, Seen::Values);
        self.entries.push(Entry { what, seen, is_doubtful });
    }

    /// Notes the outcome of a call that gives no values.
    pub fn outcome(&mut self, what: &str, outcome: Result<()>) {
        self.read(what.to_owned(), outcome.map(|()| Vec::new()), false);
    }

    pub fn has_faults(&self) -> bool {
        self.entries.iter().any(|entry| matches!(entry.seen, Seen::Faults(_)))
    }

    /// Whether a statement was refused. The error that leaves a block does not count.
    pub fn has_refusals(&self) -> bool {
        self.entries
            .iter()
            .any(|entry| entry.what != "block" && matches!(entry.seen, Seen::Error(_)))
    }

    /// The names of the kernels that failed.
    pub fn failed_kernels(&self) -> impl Iterator<Item = &str> {
        let reports = self.entries.iter().flat_map(|entry| match &entry.seen {
            Seen::Faults(reports) => &reports[..],
            _ => &[],
        });
        reports.map(|report| &*report.kernel)
    }

    /// For each read of at least 16 values, whether they are varied enough to show a misplaced one.
    pub fn variety(&self) -> impl Iterator<Item = bool> {
        self.entries.iter().filter_map(|entry| match &entry.seen {
            Seen::Values(values) if values.len() >= 16 => {
                Some(2 * values.windows(2).filter(|pair| pair[0] != pair[1]).count() > values.len())
            }
            _ => None,
        })
    }

    /// Forgets the doubtful values, if anything failed.
    pub fn finish(mut self) -> Self {
        if self.has_faults() {
            for entry in self.entries.iter_mut().filter(|entry| entry.is_doubtful) {
                if let Seen::Values(_) = entry.seen {
                    entry.seen = Seen::Unspecified;
                }
            }
        }
        self
    }

    /// Describes the first place where this trace departs from the `expected` one.
    pub fn compare(&self, expected: &Self) -> std::result::Result<(), String> {
        for (number, (got, expected)) in self.entries.iter().zip(&expected.entries).enumerate() {
            let place = format!("observation {number} ({})", expected.what);
            match (&got.seen, &expected.seen) {
                _ if got.what != expected.what => return Err(format!("{place} is ({})", got.what)),
                (got, expected) if got == expected => {}
                (Seen::Values(got), Seen::Values(expected)) if got.len() == expected.len() => {
                    let wrong: Vec<_> = (0..got.len()).filter(|&i| got[i] != expected[i]).collect();
                    let (count, len, i) = (wrong.len(), got.len(), wrong[0]);
                    let (got, expected) = (got[i], expected[i]);
                    return Err(format!(
                        "{place}: {count} of {len} differ; element {i} is {got}, not {expected}"
                    ));
                }
                (got, expected) => {
                    let [got, expected] = [got, expected].map(|seen| format!("{seen:?}"));
                    return Err(format!("{place} is\n  {got:.1000}\nand not\n  {expected:.1000}"));
                }
            }
        }
        match (self.entries.len(), expected.entries.len()) {
            (got, expected) if got == expected => Ok(()),
            (got, expected) => Err(format!("{got} observations, not {expected}")),
        }
    }
}
