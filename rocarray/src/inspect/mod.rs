//! What the compiler made of a kernel. Nothing here needs a GPU.

mod amd;
mod elf;
mod msgpack;
mod nvidia;
mod resources;

pub(crate) use elf::summarize;
pub use resources::{Argument, ArgumentKind, KernelResources};
