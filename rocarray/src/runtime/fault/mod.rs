//! How a failed work-item becomes an error, for the right thread and for the right arrays.
//!
//! The device writes numbers to a [`Mailbox`]. After a wait, the host *examines* the queue: it
//! turns those numbers into [`Fault`]s. A fault then reaches the program in two ways.
//!
//! By stream: a notice of the fault stays in the stream's [`Ledger`] until a wait or a future
//! covers the launch.
//!
//! By data: its [`Failure`] is in the [`Marks`] of every array that was computed from the launch,
//! and a read of such an array returns it.
//!
//! A [`Delivery`] gathers the faults that one call returns, from both.

mod delivery;
mod failure;
mod ledger;
mod mailbox;
mod marks;
pub(crate) mod nan;
mod refill;
mod upstream;

use crate::base::fault::Fault;
pub(super) use crate::base::fault::Record;
pub(super) use delivery::Delivery;
pub(super) use failure::{Failure, Written};
pub(super) use ledger::Ledger;
pub(crate) use mailbox::{FAULT_HEADER, HEADER_WORDS};
pub(super) use mailbox::{Mailbox, Reported};
pub(super) use marks::{Marks, Outcome, OutcomeId, Outcomes};
pub(crate) use refill::Refill;
pub(super) use upstream::{Prefixes, Upstream};

/// Writes a kernel's output. Unlike `print!`, it does not panic if standard output is closed.
pub(super) fn print(text: &str) {
    use std::io::Write;
    let _ = std::io::stdout().write_all(text.as_bytes());
}
