//! The vendors' libraries and compilers, and the code objects that they make.
//!
//! [`compile`] builds on [`binary`] and [`bundle`], and they all build on [`libraries`].

pub(crate) mod binary;
pub(crate) mod bundle;
pub(crate) mod compile;
pub(crate) mod libraries;
pub(crate) mod switch;
pub(crate) mod wire;
