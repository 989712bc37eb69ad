//! The CPU's vectorised loops for each operation and reduction, by element type.

pub(super) mod op;

pub(super) mod blocks;
mod complex;
pub(super) mod math;

pub(super) mod forms;
pub(super) mod reducers;

pub(super) mod moments;
pub(super) mod product;
