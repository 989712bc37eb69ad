//! Kernels written in Rust: their syntax tree, their translation to C++, and their launch.
//!
//! The macros give a [`tree`], whose types rustc fills in through [`probe`]. [`lower`] inlines it
//! into an [`ir`] program, [`variants`] specialises that for a launch, and [`emit`] writes it as
//! C++. [`cpu`] runs the Rust body itself.

pub(crate) mod arrays;
pub(crate) mod comparisons;
pub(crate) mod cpu;
pub(crate) mod definition;
pub(crate) mod element_fn;
mod emit;
mod grid;
pub(crate) mod intrinsics;
mod ir;
mod launch;
mod lower;
mod operand;
pub(crate) mod operators;
pub(crate) mod prelude;
pub(crate) mod probe;
pub(crate) mod reason;
pub(crate) mod tree;
mod variants;

pub use grid::{Grid, Groups};
pub use launch::{Launch, begin_launch};
pub use operand::Operand;
