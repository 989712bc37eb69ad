//! Scans, sorting, indexing by arrays, selection and counting.
//!
//! No kernel here relies on the order in which groups run, or on two groups running at once.
//! Everything is generic, so a program compiles only the operations and types that it calls.

#![allow(
    clippy::needless_range_loop,
    reason = "in kernels, a constant range is what gets unrolled"
)]

mod ahead;
mod compact;
mod cpu;
mod histogram;
mod indexing;
mod input;
mod members;
mod methods;
mod primitive;
mod rank;
mod readable;
mod repeat;
mod scan;
mod search;
mod sort;
mod unique;

pub use methods::Algorithms;
pub use rank::Ranks;
pub use unique::Unique;

/// The work-items of a group, unless a module has its own number.
const GROUP: usize = 256;
/// The most waves in a group.
const WAVES: usize = GROUP / 32;
