//! AMD's LLVM, which runs in the caller's process as it does under the real comgr.

mod api;
mod disassembler;
mod generate;

pub use disassembler::Disassembler;
pub use generate::generate;
