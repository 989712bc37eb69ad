//! What this machine has, and what is wrong with it.

pub use crate::libraries::diagnosis::{Cause, Diagnosis};
