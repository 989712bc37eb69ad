//! The items that each macro expands to.

pub mod device;
pub mod element;
pub mod kernel;
pub mod library;
mod method;
mod options;
pub mod slots;
mod standard;
mod traits;
