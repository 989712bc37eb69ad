//! Lazy expressions: what users write, and the nodes that it builds.

pub(super) mod node;

pub(super) mod arrange;
mod notes;
pub(super) mod record;

pub(super) mod lazy;

mod complex;
mod views;

pub(super) mod join;
pub(super) mod methods;
mod operators;

pub(super) mod reduce;
