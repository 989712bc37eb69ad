//! The profile by source line that `ROCARRAY_PROFILE=1` prints at exit.
//!
//! | Hook | Where it goes | What it adds |
//! |---|---|---|
//! | [`call`] | First in each public function that can queue work or compile | One call, and the line that the other hooks charge |
//! | [`share`] | Around held work, which can stand for several lines | Those lines, in place of the caller's |
//! | [`time`] | Around each piece of work, once it has been ordered | Device time |
//! | [`compiling`] | Around lowering, compiling and loading | Compile time |
//! | [`queueing`] | Around a vendor's routine that never waits | The loading of its kernels, as compile time |
//! | [`moved`] | Wherever the sizes are known | Bytes |
//!
//! With the profile off, each hook only tests a flag.

mod burst;
mod scope;
mod table;
mod timeline;

use std::cell::Cell;
use std::panic::Location;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use super::queue::Queue;
use super::{capture, is_set, warn};
use crate::base::fork;
pub(crate) use burst::{holding, planning};
use scope::Line;
pub(crate) use scope::{Scope, Shares, call, line_or, share};
pub(crate) use timeline::queueing;
#[cfg(feature = "linalg")]
pub(crate) use timeline::time_on_host;
pub(super) use timeline::{Timeline, time};

thread_local! {
    static IS_COMPILING: Cell<bool> = const { Cell::new(false) };
    static RECORDED_BYTES: Cell<usize> = const { Cell::new(0) };
}

/// A forked process holds a copy of its parent's figures, so it keeps no profile.
#[inline]
fn is_on() -> bool {
    static IS_ASKED_FOR: LazyLock<bool> = LazyLock::new(|| is_set("ROCARRAY_PROFILE"));
    *IS_ASKED_FOR && fork::generation() == 0
}

/// Counts the bytes that the current call reads and writes. In a capture they count for each replay.
#[inline]
pub(crate) fn moved(bytes: impl FnOnce() -> usize) {
    #[cold]
    fn add(bytes: usize) {
        if capture::is_active() {
            RECORDED_BYTES.set(RECORDED_BYTES.get().wrapping_add(bytes));
        } else {
            table::charge(&scope::shares(), |row, part| row.bytes += part * bytes as f64);
        }
    }
    if is_on() {
        add(bytes());
    }
}

/// As [`moved`], for an array that the caller gives to a kernel or a foreign call. It counts only for
/// rocarray's own routines, since nothing says how much of its arrays a user's code moves.
#[inline]
#[track_caller]
pub(crate) fn given(bytes: impl FnOnce() -> usize) {
    if is_on() && !Line::of(Location::caller()).is_users() {
        moved(bytes);
    }
}

/// The bytes of all the work that this thread has recorded in captures. The sum wraps.
pub(super) fn recorded_bytes() -> usize {
    RECORDED_BYTES.get()
}

/// While this lives, the thread's time is compile time, and no device time.
#[must_use = "the compile ends when this is dropped"]
pub(crate) struct Compiling(Option<Instant>);

/// Begins a compile. It counts nothing inside another compile, or on a thread that only helps with
/// one, since the time of that compile includes it.
pub(crate) fn compiling() -> Compiling {
    let counts = is_on() && scope::is_open() && !IS_COMPILING.replace(true);
    Compiling(counts.then(|| {
        timeline::interrupt();
        Instant::now()
    }))
}

impl Drop for Compiling {
    fn drop(&mut self) {
        if let Some(start) = self.0.filter(|_| is_on()) {
            charge_compile(start.elapsed());
            burst::note_compile();
            IS_COMPILING.set(false);
            timeline::resume();
        }
    }
}

fn charge_compile(time: Duration) {
    table::charge(&scope::shares(), |row, part| row.compile_seconds += part * time.as_secs_f64());
}

/// Waits for the work that is still in flight on `queues`, and prints the table.
pub(super) fn print(queues: &[&'static Queue]) {
    if is_on() {
        let unfinished = queues.iter().filter(|queue| !timeline::finish(queue)).count();
        warn(table::text(unfinished == 0));
    }
}
