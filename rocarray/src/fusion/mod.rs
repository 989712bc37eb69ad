//! The array compiler. Nothing in it is generic over elements.
//!
//! | Stage | Gives |
//! |---|---|
//! | [`Statement`] | A [`graph`] of pure values, with its sizes and its [`bindings`] apart from it |
//! | [`schedule`] | A [`plan`] of passes over memory, and guards on the [`size`]s that it read |
//! | [`generate`] | The kernel IR of a pass. The [`cpu`] runs the same passes in blocks instead |
//! | [`run`] | The launches, from a plan in the [`cache`] |

mod graph;
mod hash;
mod size;

mod bindings;
mod footprint;
mod pass;
mod plan;
mod sweeps;

mod recipe;

mod stand_in;
mod statement;

mod cpu;
mod generate;
mod schedule;

mod cache;
mod run;

mod block;

#[cfg(test)]
mod testing;

pub(crate) use bindings::{BlockFn, Form, Loops};
pub use block::fuse;
pub(crate) use block::{Producer, Write, hold_call};
pub(crate) use cpu::in_parallel;
pub(crate) use graph::{Id, Kind, MOST_OPERANDS, NanStep, Reduction, Ty, division_report};
pub(crate) use statement::Statement;
#[cfg(test)]
pub(crate) use testing::Planned;
