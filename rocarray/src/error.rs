//! The one error type.

use std::fmt;

/// The result of anything in rocarray that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Everything that can go wrong. `Debug` prints what `Display` does, because `main` and `unwrap`
/// print `Debug`.
#[derive(Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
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
    Compile(Box<crate::CompileError>),

    /// A library or a driver is missing or unusable.
    #[error("{0}")]
    Environment(Box<crate::system::Diagnosis>),

    /// A file could not be read or written, or is not what it should be.
    #[error("{name}: {reason}")]
    #[non_exhaustive]
    File {
        /// The file.
        name: String,
        /// What is wrong with it.
        reason: String,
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

impl Error {
    pub(crate) fn file(path: &std::path::Path, reason: impl fmt::Display) -> Self {
        Self::File { name: path.display().to_string(), reason: reason.to_string() }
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
