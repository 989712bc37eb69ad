//! What every other layer shares: errors, element types and the state of a forked process.

pub(crate) mod element;
pub(crate) mod error;
pub(crate) mod files;
pub(crate) mod fork;
pub(crate) mod operation;
