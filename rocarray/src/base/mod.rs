//! What every other layer shares: element types, errors, and the plain data that errors hold.

pub(crate) mod compile_error;
pub(crate) mod device;
pub(crate) mod diagnosis;
pub(crate) mod dim3;
pub(crate) mod element;
pub(crate) mod error;
pub(crate) mod fault;
pub(crate) mod files;
pub(crate) mod fork;
#[cfg(test)]
pub(crate) mod mutation;
pub(crate) mod operation;
pub(crate) mod overlap;
pub(crate) mod target;
pub(crate) mod text;
