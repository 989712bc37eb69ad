//! Disassembles AMD code, in a child process if this process did not compile it.

use std::process;

use crate::toolchain::binary::elf::Malformed;
use crate::toolchain::binary::{Decoded, amd_isa};
use crate::toolchain::compile::child::{self, Task};
use crate::toolchain::libraries;
use crate::toolchain::wire::{Reader, Writer};
use crate::{CodeObject, Error, Result};

pub(super) fn decode(code: &CodeObject, symbol: &str) -> Result<Vec<Decoded>> {
    if code.source().is_some() {
        return amd_isa::decode(code.bytes(), code.target(), symbol);
    }
    libraries::rocm::installation()?;
    // LLVM's readers can crash on bytes that no compiler wrote.
    let mut request = Writer::default();
    request.number(process::id() as usize);
    request.bytes(code.bytes()).bytes(code.target().to_string()).bytes(symbol);
    let answer = child::run(Task::Disassemble, &request.0);
    let failed = |reason: String| Malformed(reason).in_code_object();
    let answer = answer.map_err(|crash| {
        failed(format!(
            "the disassembler crashed on it, or ran out of time or memory ({})",
            crash.status
        ))
    })?;
    let mut input = Reader(&answer);
    if let Some(reason) = input.text().filter(|reason| !reason.is_empty()) {
        return Err(Error::invalid(reason));
    }
    let next = || {
        let (offset, text, count) = (input.number()? as u64, input.text()?, input.number()?);
        let frames = (0..count).map(|_| Some((input.text()?, input.number()? as u32)));
        Some(Decoded { offset, text, frames: frames.collect::<Option<_>>()? })
    };
    Ok(std::iter::from_fn(next).collect())
}
