//! Random whole programs, whose names collide with each other and with rocarray's own. Each must
//! give on the current device what it gives as plain Rust. A program with a *hazard*, such as an
//! unmarked method that hides a built-in one, may be refused instead, and so may a few others.
//!
//! `generator` writes each program and its *twin*, which is the same text without rocarray's macros.
//! `build` compiles them all into one executable, and `runner` is the rest of that executable.
//!
//! | Variable | Effect |
//! |---|---|
//! | `ROCARRAY_RANDOM_PROGRAMS=a..b` | Chooses the seeds |
//! | `ROCARRAY_RANDOM_PROGRAMS_BUILD_ONLY=1` | Prints the executable's path, and does not run it |
#![cfg(all(test, unix))]

mod build;
mod generator;
#[expect(dead_code, reason = "it runs in the executable, and is compiled here to be linted")]
mod runner;

use std::env;
use std::io::{self, Write};
use std::ops::Range;
use std::process::Command;

const SEEDS: &str = "ROCARRAY_RANDOM_PROGRAMS";
const BUILD_ONLY: &str = "ROCARRAY_RANDOM_PROGRAMS_BUILD_ONLY";
const DEFAULT: Range<u64> = 0..36;

#[test]
fn programs_agree_with_rust_or_are_refused() -> io::Result<()> {
    let seeds = env::var(SEEDS).map_or(DEFAULT, |text| {
        runner::parse_range(&text)
            .unwrap_or_else(|| panic!("{SEEDS} must look like 0..100, but it is {text:?}"))
    });
    let executable = build::executable(seeds)?;
    if env::var_os(BUILD_ONLY).is_some() {
        // The test harness would swallow `println!`.
        return writeln!(io::stdout(), "built {}", executable.display());
    }
    let status = Command::new(&executable).status()?;
    assert!(status.success(), "{} ended with {status}; its report is above", executable.display());
    Ok(())
}
