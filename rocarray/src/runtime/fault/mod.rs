//! How a failed work-item becomes an error on the right thread.
//!
//! The device writes numbers to a [`Mailbox`]. After a wait, the host turns them into [`Fault`]s
//! and posts those to the [`ledger`], where they stay until a wait claims them.

pub(super) mod ledger;
mod mailbox;
mod report;

pub(super) use mailbox::Mailbox;
pub(crate) use mailbox::{FAULT_HEADER, HEADER_WORDS};
pub(super) use report::Record;
pub(crate) use report::fnv;
pub use report::{Fault, Site};

/// Writes a kernel's output. Unlike `print!`, it does not panic if standard output is closed.
pub(super) fn print(text: &str) {
    use std::io::Write;
    let _ = std::io::stdout().write_all(text.as_bytes());
}
