//! What is wrong with a machine's GPU stack, and what to do about it.

use std::fmt;

/// The kind of a [`Diagnosis`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Cause {
    /// No ROCm installation was found.
    NoRocm,
    /// The driver is there, but hipRTC or NVRTC is not.
    NoCompiler,
    /// A math library, such as rocBLAS or cuFFT, is not installed.
    NoLibrary,
    /// The kernel driver is not loaded.
    NoDriver,
    /// The user may not open the device files.
    NoPermission,
    /// The process is in a container that was not given the device files.
    ContainerWithoutDevices,
    /// The libraries come from different ROCm releases.
    MixedVersions,
    /// The libraries are newer than the kernel driver can serve.
    DriverTooOld,
    /// The GPU works only when `HSA_OVERRIDE_GFX_VERSION` presents it as a sibling.
    NeedsOverride,
    /// The installed compiler knows neither the GPU nor a sibling of it.
    UnsupportedGpu,
    /// `HSA_OVERRIDE_GFX_VERSION` is malformed or names no GPU.
    BadOverride,
    /// A `*_VISIBLE_DEVICES` variable hides every GPU.
    DevicesHidden,
    /// A library does not load, or lacks a function.
    BrokenLibrary,
    /// The runtime does not start, and no more specific cause was found.
    StartFailed,
    /// A kernel is in no installed [`Bundle`](crate::Bundle), and there is no compiler for it.
    NotInBundle,
}

/// A problem with the machine's GPU stack, and its remedy.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnosis {
    /// The kind of problem.
    pub cause: Cause,
    /// What was found.
    pub problem: String,
    /// What to do.
    pub remedy: String,
}

impl Diagnosis {
    pub(crate) fn new(cause: Cause, problem: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { cause, problem: problem.into(), remedy: remedy.into() }
    }
}

impl fmt::Display for Diagnosis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}; {}", self.problem, self.remedy)
    }
}

impl From<Diagnosis> for crate::Error {
    fn from(diagnosis: Diagnosis) -> Self {
        Self::Environment(Box::new(diagnosis))
    }
}
