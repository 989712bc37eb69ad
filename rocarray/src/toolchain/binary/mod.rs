//! Reads code objects: their kernels' metadata, their symbols, and AMD's instructions.
//!
//! Compiling needs this much to check its own output. The `inspect` module builds on it.

mod amd;
pub(crate) mod amd_isa;
pub(crate) mod budget;
mod decoded;
pub(crate) mod elf;
mod msgpack;
mod nvidia;
mod resources;

pub(crate) use decoded::Decoded;
pub use resources::{Argument, ArgumentKind, KernelResources};
