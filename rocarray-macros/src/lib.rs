//! The macros behind rocarray kernels. Use them through the `rocarray` crate.
