//! Machine code for one target.

use std::fmt;
use std::path::Path;
use std::sync::OnceLock;

use super::error::source_name;
use super::job::Output;
use super::{Job, Target};
use crate::toolchain::binary::{KernelResources, elf};
use crate::{Error, Result};

/// Compiled kernels for one [`Target`]: an AMD code object or an NVIDIA cubin.
///
/// Making and reading one needs no GPU.
pub struct CodeObject {
    target: Target,
    bytes: Vec<u8>,
    log: String,
    /// The name and text of each source file, the main one first. Empty for prebuilt code.
    sources: Vec<(String, String)>,
    /// The C++ expressions that were asked for, each with its symbol.
    symbols: Vec<(String, String)>,
    /// The path of each header when the code was compiled, and its path now.
    moves: Vec<(String, String)>,
    kernels: OnceLock<Result<Vec<KernelResources>>>,
}

impl CodeObject {
    pub(super) fn compiled(job: Job, output: Output) -> Self {
        // A Rust kernel answers to its function's name.
        let function = job.function().map(|name| (name.to_owned(), format!("{name}_kernel")));
        Self {
            target: job.target,
            bytes: output.code,
            log: output.log,
            sources: [(job.name, job.text)].into_iter().chain(job.headers).collect(),
            symbols: job.expressions.into_iter().zip(output.symbols).chain(function).collect(),
            moves: Vec::new(),
            kernels: OnceLock::new(),
        }
    }

    /// Notes that the code was compiled from headers at other paths than they have now.
    pub(super) fn moved(mut self, moves: Vec<(String, String)>) -> Self {
        for (old, new) in moves.iter().filter(|(old, new)| old != new) {
            self.log = self.log.replace(old, new);
        }
        Self { moves, ..self }
    }

    pub(crate) fn prebuilt(target: Target, bytes: Vec<u8>) -> Self {
        let (log, sources, symbols, moves, kernels) = Default::default();
        Self { target, bytes, log, sources, symbols, moves, kernels }
    }

    /// The architecture that the code runs on.
    pub fn target(&self) -> &Target {
        &self.target
    }

    /// The ELF file.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The compiler's warnings.
    pub fn log(&self) -> &str {
        &self.log
    }

    /// The C++ that was compiled; `None` for prebuilt code.
    pub fn source(&self) -> Option<&str> {
        self.sources.first().map(|(_, text)| text.as_str())
    }

    /// Every kernel, with what it takes and uses.
    ///
    /// # Errors
    /// If the file's metadata is damaged.
    pub fn kernels(&self) -> Result<&[KernelResources]> {
        let kernels = self.kernels.get_or_init(|| {
            let summary = elf::summarize(self.bytes.as_slice());
            summary.map(|summary| summary.kernels).map_err(|bad| bad.in_code_object())
        });
        kernels.as_deref().map_err(Error::clone)
    }

    /// The C++ expressions that were asked for, each with its symbol.
    pub(crate) fn symbols(&self) -> &[(String, String)] {
        &self.symbols
    }

    /// The name by which the user now knows a file that the code names.
    pub(crate) fn source_name<'a>(&'a self, path: &'a str) -> &'a str {
        let name = source_name(path, self.sources.first().map_or("", |(main, _)| main));
        let moves = self.moves.iter().filter(|(old, _)| Path::new(name).ends_with(old));
        moves.max_by_key(|(old, _)| old.len()).map_or(name, |(_, new)| new)
    }

    pub(crate) fn sources(&self) -> &[(String, String)] {
        &self.sources
    }
}

impl fmt::Debug for CodeObject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "CodeObject({} bytes for {})", self.bytes.len(), self.target)
    }
}
