//! Checks the rules that the other passes and the generated code rely on.
//!
//! A program that breaks one comes from a bug in the lowering, or writes to a constant. Either way
//! the launch must end in an error before any of it reaches a device.

mod dominance;
mod read_only;
#[cfg(test)]
mod tests;
mod types;

use super::outline::Outline;
use super::print::Shown;
use super::{Op, Program, Stmt, Temp};
use crate::runtime::Site;
use dominance::Dominance;

/// The first rule that a program breaks.
#[derive(Debug, thiserror::Error)]
#[error("{problem}, in `{statement}`{}", .site.map_or(String::new(), located))]
pub(crate) struct Invalid {
    problem: Problem,
    statement: String,
    site: Option<&'static Site>,
}

fn located(Site { file, line, column, text }: &Site) -> String {
    format!("\n  at {file}:{line}:{column}: {text}")
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
enum Problem {
    #[error("internal error: no such temporary, argument or report exists")]
    Missing,
    #[error("internal error: a temporary or label has the wrong kind of definition, or a second")]
    Redefined,
    #[error("internal error: {0} is not defined on every path to its use")]
    Undefined(Temp),
    #[error("internal error: a break is outside its region")]
    StrayBreak,
    #[error("internal error: the types do not agree")]
    Types,
    #[error("it writes to a constant, or to an array that it may only read")]
    ReadOnly,
}

/// A problem, after the position of its statement.
type Finding = (usize, Problem);

impl Program {
    pub fn validate(&self) -> Result<(), Invalid> {
        let outline = Outline::of(self);
        self.first_problem(&outline).map_err(|(position, problem)| {
            let site = outline.entries[..position].iter().rev().find_map(|e| match *e.statement {
                Stmt::Line(site) => Some(site),
                _ => None,
            });
            let statement = Shown(self, outline.entries[position].statement).to_string();
            Invalid { problem, statement, site }
        })
    }

    /// Each check relies on those before it.
    fn first_problem(&self, outline: &Outline<'_>) -> Result<(), Finding> {
        let definitions = self.check_names(outline)?;
        let dominance = Dominance::of(outline);
        for (position, entry) in outline.entries.iter().enumerate() {
            let is_available = |temp: &Temp| match definitions[temp.0] {
                // A counter exists only inside its loop.
                Some(at) if *self.op(*temp) == Op::Counter => {
                    at < position && position < outline.entries[at].end
                }
                Some(at) => at < position && dominance.dominates(at, position),
                None => self.op(*temp).is_given(),
            };
            if let Some(&temp) = self.inputs(entry.statement).iter().find(|t| !is_available(t)) {
                return Err((position, Problem::Undefined(temp)));
            }
            if !self.is_well_typed(entry.statement) {
                return Err((position, Problem::Types));
            }
        }
        self.write_to_read_only(outline).map_or(Ok(()), |at| Err((at, Problem::ReadOnly)))
    }

    /// Checks every index and label. Returns the position of each temporary's definition.
    fn check_names(&self, outline: &Outline<'_>) -> Result<Vec<Option<usize>>, Finding> {
        let mut definitions = vec![None; self.temps.len()];
        let exists = |temp: &Temp| match self.temps.get(temp.0).map(|temp| &temp.op) {
            Some(&Op::Argument(leaf)) => leaf < self.arguments.len(),
            op => op.is_some(),
        };
        for (position, entry) in outline.entries.iter().enumerate() {
            let statement = entry.statement;
            let require = |holds: bool, problem| holds.then_some(()).ok_or((position, problem));
            require(statement.defined().iter().all(exists), Problem::Missing)?;
            require(self.inputs(statement).iter().all(exists), Problem::Missing)?;
            if let Some(temp) = statement.defined() {
                let (op, is_first) = (self.op(temp), definitions[temp.0].is_none());
                let suits = !op.is_given() && (*op == Op::Counter) == statement.is_loop();
                require(suits && is_first, Problem::Redefined)?;
                definitions[temp.0] = Some(position);
            }
            match *statement {
                Stmt::Check { report, .. } | Stmt::Print { report, .. } => {
                    require(report < self.reports.len(), Problem::Missing)?
                }
                Stmt::Progress(temp) => require(exists(&temp), Problem::Missing)?,
                Stmt::Region(label, _) => {
                    require(outline.region(label) == Some(position), Problem::Redefined)?
                }
                Stmt::Break { label, .. } => {
                    let encloses = |at: usize| at < position && position < outline.entries[at].end;
                    require(outline.region(label).is_some_and(encloses), Problem::StrayBreak)?
                }
                _ => {}
            }
        }
        Ok(definitions)
    }
}
