//! Why a kernel did not compile.

use std::fmt;

use super::target::Target;

/// A failed compilation, with the compiler's whole log.
#[derive(Clone, PartialEq, Eq)]
pub struct CompileError {
    pub(crate) kind: CompileErrorKind,
    pub(crate) name: String,
    pub(crate) target: Target,
    pub(crate) message: String,
    pub(crate) log: String,
}

/// Why a compilation failed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CompileErrorKind {
    /// The source is wrong, or uses a function that the device lacks.
    #[non_exhaustive]
    Source {
        /// The file of the first error.
        file: String,
        /// Its line, from 1. The linker gives none.
        line: Option<u32>,
    },
    /// A kernel needs more of something than the target has.
    #[non_exhaustive]
    Limit {
        /// What ran out.
        resource: Resource,
        /// How much the kernel needs.
        needed: u64,
        /// How much it may have.
        limit: u64,
    },
    /// The installed compiler cannot build for the target.
    UnsupportedTarget,
    /// The compiler refused an option.
    InvalidOption,
    /// The compiler crashed, or failed for a reason of its own.
    Internal,
}

/// Something that a kernel can need too much of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Resource {
    /// Bytes of shared memory for each group, which AMD's compiler calls local memory.
    SharedMemory,
    /// Bytes of stack for each work-item.
    Scratch,
    /// Registers.
    Registers,
    /// Bytes of kernel arguments.
    Arguments,
    /// Bytes of constant memory.
    ConstantMemory,
    /// Something else, which the message names.
    Other,
}

impl CompileError {
    /// Why the compilation failed.
    pub fn kind(&self) -> &CompileErrorKind {
        &self.kind
    }

    /// The first error, on one line.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// Everything that the compiler said.
    pub fn log(&self) -> &str {
        &self.log
    }
}

impl fmt::Display for CompileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cannot compile {} for {}: {}", self.name, self.target, self.message)?;
        self.log.lines().try_for_each(|line| write!(f, "\n  {line}"))
    }
}

impl fmt::Debug for CompileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for CompileError {}

impl From<CompileError> for crate::Error {
    fn from(error: CompileError) -> Self {
        Self::Compile(Box::new(error))
    }
}
