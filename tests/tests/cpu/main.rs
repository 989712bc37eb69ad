//! The CPU back end: its copy of the kernel language, its scheduler and its checking mode.

mod checks;
mod cutoff;
mod faults;
#[cfg(unix)]
mod forks;
mod groups;
mod language;
mod ownership;
mod stacks;
mod threads;
mod traits;
mod workload;

use rocarray::Fault;
use rocarray::prelude::*;

/// The one fault of what the thread has launched.
#[track_caller]
fn fault() -> Fault {
    let error = synchronize().expect_err("the launch fails");
    assert_eq!(error.faults().len(), 1, "{error}");
    error.faults()[0].clone()
}

/// Runs `test` on the CPU at each wave size.
fn at_each_wave_size(test: impl Fn(usize) -> rocarray::Result<()>) -> rocarray::Result<()> {
    Device::cpu().scope(|| test(32))?;
    Device::cpu_wave64().scope(|| test(64))
}
