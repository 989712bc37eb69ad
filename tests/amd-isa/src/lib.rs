//! An interpreter of AMD's GPU machine code, for GCN 5, CDNA and RDNA 2 to 4.
//!
//! LLVM's disassembler turns each instruction into text, so no opcode table lives here. The text is
//! parsed once (`syntax`) and becomes a closure (`ops`) that acts on a `Wave`. A [`Processor`] runs
//! the waves of a dispatch in an order that a seed decides.
//!
//! An instruction or a modifier that is not known is an error, and so is an access outside mapped
//! memory, a group's shared memory or a lane's scratch. Not modelled: caches, wait counters,
//! hazards, and rounding and denormal modes.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod code;
mod disassembler;
mod dispatch;
mod kernel;
mod lanes;
mod memory;
mod ops;
mod syntax;
mod target;
#[cfg(test)]
mod tests;
mod value;
mod wave;

pub use dispatch::Processor;
pub use kernel::Dispatch;
pub use memory::{AddressSpace, PRIVATE_APERTURE, Region, SHARED_APERTURE};
pub use target::Target;
pub use wave::UNWRITTEN;

/// Why a dispatch cannot go on.
pub type Error = Box<dyn std::error::Error>;
/// A value, or why a dispatch cannot go on.
pub type Result<T = ()> = std::result::Result<T, Error>;
