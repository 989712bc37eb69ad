//! Finds the vendors' libraries, checks for what would make them abort, and opens each once.

pub(crate) mod cuda;
pub(crate) mod explain;
pub(crate) mod linkage;
pub(crate) mod machine;
pub(crate) mod math;
pub(crate) mod nvrtc;
pub(crate) mod rocm;
pub(crate) mod search;
mod tensile;

use std::path::Path;

use hip_sys::{Library, LoadError};

pub(crate) use cuda::cuda;
pub(crate) use rocm::{comgr, hip, hiprtc, hsa};

use crate::Result;
use crate::base::diagnosis::{Cause, Diagnosis};

/// Opens a vendor's library that the search found.
fn open(path: &Path) -> Result<&'static Library> {
    // A library finds its dependencies relative to the path that it was opened by, so links are
    // followed first. A bare name is the loader's to resolve.
    let real = std::fs::canonicalize(path).ok().filter(|_| path.components().count() > 1);
    let path = real.as_deref().unwrap_or(path);
    // SAFETY: the file bears a vendor library's name in a folder that the user or the system chose,
    // so it is trusted as the system's loader would trust it.
    unsafe { Library::open(path) }.map_err(broken)
}

fn broken(error: LoadError) -> crate::Error {
    Diagnosis::new(
        Cause::BrokenLibrary,
        error.to_string(),
        "reinstall the package that holds it, or point ROCM_PATH or CUDA_PATH at a complete \
         installation of a supported version",
    )
    .into()
}
