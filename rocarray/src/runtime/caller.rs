//! Gives the work of a call that was held back the line that made the call.
//!
//! `#[track_caller]` does not reach through a stored closure, so its work would name a line of rocarray.

use std::cell::Cell;
use std::panic::Location;

type Line = &'static Location<'static>;

thread_local!(static CALLER: Cell<Option<Line>> = const { Cell::new(None) });

struct Restore(Option<Line>);

impl Drop for Restore {
    fn drop(&mut self) {
        CALLER.set(self.0);
    }
}

/// Runs `body`, whose launches and library calls count as made at `caller`.
pub(crate) fn on_behalf_of<R>(caller: Line, body: impl FnOnce() -> R) -> R {
    let _restore = Restore(CALLER.replace(Some(caller)));
    body()
}

/// The line to name for work that was submitted at `own`.
#[inline]
pub(super) fn or(own: Line) -> Line {
    CALLER.get().unwrap_or(own)
}
