//! What the compiler made of a kernel. Nothing here needs a GPU.
//!
//! A [`CodeObject`](crate::CodeObject) comes from compiling a launch or a
//! [`Program`](crate::source::Program) for any [`Target`](crate::Target), or from a [`CodeFile`].

mod amd_isa;
mod bundle;
mod compression;
mod disassembly;
mod file;
mod names;
mod nvidia_isa;
mod occupancy;
mod span;

pub use crate::toolchain::binary::{Argument, ArgumentKind, KernelResources};
pub use disassembly::{Disassembly, Instruction, SourceLine};
pub use file::{CodeFile, StoredObject};
pub(crate) use names::same_spelling;
pub use occupancy::{Occupancy, OccupancyLimit};
