//! The vendors' libraries and compilers, and the code objects that they make.
//!
//! [`compile`] builds on [`binary`], and both build on [`libraries`].

pub(crate) mod binary;
pub(crate) mod compile;
pub(crate) mod libraries;
pub(crate) mod wire;
