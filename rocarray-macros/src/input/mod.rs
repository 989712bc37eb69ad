//! Prepares a macro's input for the desugaring.

pub mod cfg;
pub mod file;
mod groups;
mod unroll;

pub use groups::{Ungroup, parenthesise, prepare_groups};
pub use unroll::{unroll_hint, without_unroll_hints};
