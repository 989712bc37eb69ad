//! Decides when a launch that has failed starts no more groups.
//!
//! A launch of ordinary size runs on for a while, so that its report counts every failed work-item.
//! One that is far larger than its arrays most likely has a wrong size, and might never end.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use crate::runtime::FaultSink;

/// A launch of up to this many work-items always runs to its end.
const SMALL_ITEMS: usize = 1 << 20;
/// A launch is oversized beyond this many work-items, and twice the elements of its longest array.
const ORDINARY_ITEMS: usize = 1 << 24;
/// How long a launch of ordinary size runs on after its first fault.
const GRACE: Duration = Duration::from_secs(2);

pub struct Cutoff<'a> {
    sink: &'a FaultSink,
    is_small: bool,
    is_oversized: bool,
    first_seen: OnceLock<Instant>,
}

impl<'a> Cutoff<'a> {
    pub fn new(sink: &'a FaultSink, items: usize, longest: u64) -> Self {
        let is_oversized = items > ORDINARY_ITEMS && items as u64 / 2 > longest;
        Self { sink, is_small: items <= SMALL_ITEMS, is_oversized, first_seen: OnceLock::new() }
    }

    /// Whether the launch is far larger than its arrays.
    pub fn is_oversized(&self) -> bool {
        self.is_oversized
    }

    /// Whether to start no more groups. `origin` gives the first work-item of the next one, and no
    /// later group has a lower work-item.
    #[inline]
    pub fn is_reached(&self, origin: impl FnOnce() -> [usize; 3]) -> bool {
        if self.is_small || !self.sink.has_failed() {
            return false;
        }
        let is_late = self.first_seen.get_or_init(Instant::now).elapsed() > GRACE;
        if self.sink.has_failed_before(origin().map(|n| n as u64)) {
            self.is_oversized || is_late
        } else {
            // A lower work-item may yet fail, in a group beside the failed one. The rows of an
            // oversized launch may be too long to search.
            self.is_oversized && is_late
        }
    }
}
