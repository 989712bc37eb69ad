//! Kernels written in Rust: their syntax tree, their translation to C++, and their launch.

pub(crate) mod arrays;
pub(crate) mod cpu;
pub(crate) mod intrinsics;
mod operand;
pub(crate) mod prelude;
pub(crate) mod probe;
mod reason;
pub(crate) mod tree;

pub use operand::Operand;
