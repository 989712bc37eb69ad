//! Kernels written in Rust: their syntax tree, their translation to C++, and their launch.

pub(crate) mod arrays;
pub(crate) mod prelude;
