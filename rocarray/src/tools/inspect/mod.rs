//! What the compiler made of a kernel. Nothing here needs a GPU.
//!
//! A [`CodeObject`](crate::CodeObject) comes from compiling a launch or a
//! [`Program`](crate::source::Program) for any [`Target`](crate::Target), or from a [`CodeFile`].

mod amd;
mod amd_isa;
mod budget;
mod bundle;
mod compression;
mod disassembly;
mod elf;
mod file;
mod msgpack;
mod names;
mod nvidia;
mod nvidia_isa;
mod occupancy;
mod resources;
mod span;

pub(crate) use amd_isa::serve_disassembly;
pub use disassembly::{Disassembly, Instruction, SourceLine};
pub(crate) use elf::{STT_CUDA_OBJECT, summarize, variables};
pub use file::{CodeFile, StoredObject};
pub(crate) use names::{find_named, same_spelling};
pub use occupancy::{Occupancy, OccupancyLimit};
pub use resources::{Argument, ArgumentKind, KernelResources};
