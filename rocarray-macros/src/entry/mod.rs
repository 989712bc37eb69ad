//! The items that each macro expands to.

pub mod device;
pub mod element;
pub mod kernel;
mod method;
pub mod operator;
mod options;
mod traits;
