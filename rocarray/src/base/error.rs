//! The one error type.

use std::fmt;
use std::time::Duration;

use super::compile_error::CompileError;
use super::device::Device;
use super::diagnosis::Diagnosis;
use super::fault::Fault;
use super::text::Bytes;

/// The result of anything in rocarray that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Everything that can go wrong. `Debug` prints what `Display` does, because `main` and `unwrap`
/// print `Debug`.
#[derive(Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Kernels failed, in launch order. The device keeps working.
    #[error("{}", Fault::describe_all(.0))]
    Faults(Box<[Fault]>),

    /// An allocation did not fit, even with the pool's cache released. Sizes are in bytes.
    #[error(
        "out of memory on {device:?}: {} requested, {} in use, {} cached, {} free{}",
        Bytes(*.requested), Bytes(*.in_use), Bytes(*.cached), Bytes(*.free), pool_limit(*.limit)
    )]
    #[non_exhaustive]
    OutOfMemory {
        /// The device.
        device: Device,
        /// The allocation.
        requested: usize,
        /// Held by live arrays.
        in_use: usize,
        /// Free in the pool, in pieces between live arrays.
        cached: usize,
        /// Held by no process.
        free: usize,
        /// The pool's limit, if it has one.
        limit: Option<usize>,
    },

    /// A launch asked for more than the device allows. Nothing ran.
    #[error("cannot launch `{kernel}` on {device}: its {what} is {value} but the limit is {limit}")]
    #[non_exhaustive]
    Limit {
        /// The kernel.
        kernel: String,
        /// The device.
        device: Device,
        /// What was measured, such as `group size`.
        what: &'static str,
        /// What the launch asked for.
        value: u64,
        /// The most that it may.
        limit: u64,
    },

    /// A wait gave up. The work goes on.
    #[error("the work on {device} did not end within {limit:?}{}", running(.kernels))]
    #[non_exhaustive]
    Timeout {
        /// The device.
        device: Device,
        /// How long the wait was allowed.
        limit: Duration,
        /// The launches since the stream was last seen idle, oldest first and each named once.
        kernels: Vec<String>,
    },

    /// A call into a vendor's driver failed.
    #[error("{call} failed{}: {name} ({code}){detail}", on(.device))]
    #[non_exhaustive]
    Driver {
        /// The device, such as `hip:0`; empty if the call concerned none.
        device: String,
        /// The driver's function.
        call: &'static str,
        /// The driver's status code.
        code: i32,
        /// The driver's name for the status.
        name: String,
        /// What else is known, such as the last kernels launched.
        detail: String,
    },

    /// The device that was asked for does not exist or cannot be used.
    #[error("cannot use device `{wanted}`: {reason}")]
    #[non_exhaustive]
    NoDevice {
        /// The name that was asked for.
        wanted: String,
        /// Why it cannot be used.
        reason: String,
    },

    /// One operation was given arrays or streams of two devices.
    #[error("{operation} mixes {first} and {second}; copy with `to_device` first")]
    #[non_exhaustive]
    DeviceMismatch {
        /// The operation.
        operation: String,
        /// One device.
        first: String,
        /// The other.
        second: String,
    },

    /// A kernel did not compile.
    #[error("{0}")]
    Compile(Box<CompileError>),

    /// A library or a driver is missing or unusable.
    #[error("{0}")]
    Environment(Box<Diagnosis>),

    /// A file could not be read or written, or is not what it should be.
    #[error("{name}: {reason}")]
    #[non_exhaustive]
    File {
        /// The file.
        name: String,
        /// What is wrong with it.
        reason: String,
    },

    /// A shape, an axis or an index does not fit an array.
    #[error("{reason}")]
    #[non_exhaustive]
    Shape {
        /// What does not fit, with the shapes.
        reason: String,
    },

    /// A matrix has no inverse, or is so near one that has none that rounding hides the difference.
    #[error(
        "`{operation}`: {} is singular: pivot {pivot} is zero to working precision", which(.matrix)
    )]
    #[non_exhaustive]
    Singular {
        /// The operation.
        operation: &'static str,
        /// The first such pivot, counted from 0.
        pivot: usize,
        /// Its index in a stack's leading axes; empty for a single matrix.
        matrix: Vec<usize>,
    },

    /// A sparse triangle or an incomplete factorisation needs a diagonal entry that is zero or not stored.
    #[error("`{operation}`: the pivot of row {row} is zero or missing")]
    #[non_exhaustive]
    ZeroPivot {
        /// The operation.
        operation: &'static str,
        /// The row, counted from 0.
        row: usize,
    },

    /// A matrix has no Cholesky factor.
    #[error(
        "`cholesky`: {} is not positive definite, from its leading {order}×{order} block on",
        which(.matrix)
    )]
    #[non_exhaustive]
    NotPositiveDefinite {
        /// The size of the smallest leading block that is not.
        order: usize,
        /// Its index in a stack's leading axes; empty for a single matrix.
        matrix: Vec<usize>,
    },

    /// An argument or a setting makes no sense.
    #[error("{reason}")]
    #[non_exhaustive]
    Invalid {
        /// What is wrong.
        reason: String,
    },
}

fn on(device: &str) -> String {
    if device.is_empty() { String::new() } else { format!(" on {device}") }
}

fn which(matrix: &[usize]) -> String {
    if matrix.is_empty() { "the matrix".into() } else { format!("matrix {matrix:?} of the stack") }
}

fn pool_limit(limit: Option<usize>) -> String {
    limit.map(|bytes| format!("; the pool's limit is {}", Bytes(bytes))).unwrap_or_default()
}

fn running(kernels: &[String]) -> String {
    match kernels {
        [] => String::new(),
        [kernel] => format!(": the running kernel is {kernel}"),
        _ => format!(": the running kernel is one of\n  {}", kernels.join("\n  ")),
    }
}

impl Error {
    /// The failed launches, if that is what this error is about. [`Fault`] has an example.
    pub fn faults(&self) -> &[Fault] {
        if let Self::Faults(faults) = self { faults } else { &[] }
    }

    pub(crate) fn file(path: &std::path::Path, reason: impl fmt::Display) -> Self {
        Self::File { name: path.display().to_string(), reason: reason.to_string() }
    }

    #[cold]
    pub(crate) fn shape(reason: String) -> Self {
        Self::Shape { reason }
    }

    #[cold]
    pub(crate) fn invalid(reason: impl Into<String>) -> Self {
        Self::Invalid { reason: reason.into() }
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
