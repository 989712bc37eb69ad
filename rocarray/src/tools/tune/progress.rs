//! A one-line progress bar on standard error.

use std::io::{self, Write};
use std::time::Duration;

const CELLS: usize = 24;

/// Wipes its line when it is dropped.
pub(super) struct ProgressBar<'a> {
    name: &'a str,
    /// The characters on screen.
    drawn: usize,
}

impl<'a> ProgressBar<'a> {
    pub fn new(name: &'a str) -> Self {
        Self { name, drawn: 0 }
    }

    pub fn draw(&mut self, share: f64, tried: usize, best: Option<Duration>) {
        let filled = "#".repeat((share * CELLS as f64) as usize);
        let best = best.map(|time| format!(", best {time:.1?}")).unwrap_or_default();
        self.replace(&format!("tuning {:.20} [{filled:CELLS$}] {tried} tried{best}", self.name));
    }

    fn replace(&mut self, line: &str) {
        let _ = write!(io::stderr(), "\r{line:0$}\r", self.drawn);
        self.drawn = line.chars().count();
    }
}

impl Drop for ProgressBar<'_> {
    fn drop(&mut self) {
        self.replace("");
    }
}
