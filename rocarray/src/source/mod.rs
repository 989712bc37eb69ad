//! Kernels written in HIP C++, compiled at run time or prebuilt.

mod faults;
mod program;

pub use faults::Faults;
pub use program::Program;
