//! Kernels written in HIP C++, compiled at run time or prebuilt.

mod program;

pub use program::Program;
