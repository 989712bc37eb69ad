//! Which configurations to try next.

use std::time::{Duration, Instant};

use super::Space;
use crate::{Error, Result};

/// How much of a [`Space`] to try. Within a budget the search samples at random for the first
/// third, and then tries what lies nearest to the best so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Budget {
    /// Every configuration.
    #[default]
    Exhaustive,
    /// At most this many.
    Candidates(usize),
    /// No candidate starts after this long, except the first.
    Time(Duration),
}

/// The state of one search.
pub(super) struct Strategy<'a> {
    space: &'a Space,
    budget: Budget,
    /// The points that were not handed out yet, the next one last.
    untried: Vec<usize>,
    pub total: usize,
    started: Instant,
}

impl<'a> Strategy<'a> {
    pub fn new(space: &'a Space, budget: Budget, seed: u64) -> Result<Self> {
        let mut untried: Vec<_> = space.points()?.collect();
        if untried.is_empty() {
            return Err(Error::invalid("the constraints leave no configuration to try"));
        }
        if budget == Budget::Candidates(0) {
            return Err(Error::invalid("a budget of 0 candidates leaves nothing to try"));
        }
        match budget {
            Budget::Exhaustive => untried.reverse(),
            _ => untried.sort_by_cached_key(|&point| {
                xxhash_rust::xxh3::xxh3_64_with_seed(&point.to_le_bytes(), seed)
            }),
        }
        Ok(Self { space, budget, total: untried.len(), untried, started: Instant::now() })
    }

    /// The share of the search that is over once `done` candidates were tried.
    pub fn progress(&self, done: usize) -> f64 {
        let of_budget = match self.budget {
            Budget::Time(_) if done == 0 => 0.0,
            Budget::Time(limit) => self.started.elapsed().div_duration_f64(limit),
            Budget::Candidates(limit) => done as f64 / limit as f64,
            Budget::Exhaustive => 0.0,
        };
        of_budget.max(done as f64 / self.total as f64).min(1.0)
    }

    /// Up to `width` points to compile together; none when the search is over.
    pub fn next_batch(&mut self, best: Option<usize>, width: usize) -> Vec<usize> {
        let done = self.total - self.untried.len();
        let progress = self.progress(done);
        let size = match self.budget {
            _ if progress >= 1.0 => 0,
            // Several rounds leave room to move towards the best.
            Budget::Candidates(limit) => width.min(limit.div_ceil(6)).min(limit - done),
            _ => width,
        };
        if let Some(best) =
            best.filter(|_| self.budget != Budget::Exhaustive && progress >= 1.0 / 3.0)
        {
            self.untried
                .sort_by_cached_key(|&point| std::cmp::Reverse(self.space.distance(point, best)));
        }
        (0..size).map_while(|_| self.untried.pop()).collect()
    }
}
