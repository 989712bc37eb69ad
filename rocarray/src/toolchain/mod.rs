//! The vendors' libraries and compilers, and the code objects that they make.

pub(crate) mod compile;
pub(crate) mod libraries;
