//! Compiles a generated kernel for the host.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use hip_sys::Library;

use super::group::Entry;
use crate::base::diagnosis::{Cause, Diagnosis};
use crate::toolchain::compile::Source;
use crate::toolchain::libraries::search::variable;
use crate::toolchain::wire::hash;
use crate::{Error, Result};

/// The line of the prelude after which the host's header stands in for a vendor's.
pub(crate) const HOST_BRANCH: &str = "#elif defined(ROC_REHEARSAL)\n";

/// A kernel that is loaded for the host.
pub(super) struct Loaded {
    pub entry: Entry,
    /// The largest group that it allows.
    pub bound: usize,
}

/// The translation unit for the host, which is what a rehearsed GPU loads. It ends with a NUL.
pub(crate) fn image(source: &Source, wave_size: usize) -> Vec<u8> {
    let text =
        source.text.replacen(HOST_BRANCH, &[HOST_BRANCH, include_str!("host.h")].concat(), 1);
    format!(
        "#define ROC_REHEARSAL\n#define ROC_WAVE_SIZE {wave_size}\n#include <math.h>\n{text}\n\
         extern \"C\" void roc_run(roc::host::Launch* launch, const void* fiber) \
         {{ roc::host::run({}, launch, fiber); }}\n\0",
        source.entry
    )
    .into()
}

/// Loads an [`image`], which stays loaded for good.
pub(super) fn load(image: &[u8], folder: &Path) -> Result<Loaded> {
    let path = library(image, folder)?;
    // SAFETY: a generated kernel has no initialisers, and `image` and `host.h` define these functions.
    let loaded = unsafe {
        let library = Library::open(&path).map_err(|error| Error::file(&path, error))?;
        let bound = library.function::<extern "C" fn() -> u32>("roc_bound");
        Option::zip(library.function("roc_run"), bound)
    };
    let (entry, bound) = loaded.ok_or_else(|| Error::file(&path, "it has no kernel"))?;
    Ok(Loaded { entry, bound: bound() as usize })
}

/// The shared library of an [`image`]. Processes that have the same `folder` share it.
fn library(image: &[u8], folder: &Path) -> Result<PathBuf> {
    let path = folder.join(format!("{:032x}.so", hash(image)));
    if path.exists() {
        return Ok(path);
    }
    let in_folder = |error| Error::file(folder, error);
    let mut source = tempfile::NamedTempFile::with_suffix_in(".cpp", folder).map_err(in_folder)?;
    source.write_all(image).map_err(in_folder)?;
    let partial = tempfile::NamedTempFile::new_in(folder).map_err(in_folder)?.into_temp_path();
    let compiler = variable("CXX").unwrap_or_else(|| "c++".into());
    let unusable = |problem: &dyn std::fmt::Display| {
        let problem =
            format!("{} cannot build a kernel for the host: {problem}", compiler.display());
        let remedy = "a rehearsal needs GCC or Clang with C++17, as `c++` or in CXX";
        Error::from(Diagnosis::new(Cause::NoCompiler, problem, remedy))
    };
    let output = Command::new(&compiler)
        .args(["-std=c++17", "-O1", "-w", "-shared", "-fPIC", "-fno-exceptions"])
        .args(["-fno-strict-aliasing", "-fwrapv", "-ffp-contract=off", "-o"])
        .args([&*partial, source.path()])
        .stdin(Stdio::null())
        .output()
        .map_err(|error| unusable(&error))?;
    if !output.status.success() {
        return Err(unusable(&String::from_utf8_lossy(&output.stderr).trim_end()));
    }
    partial.persist(&path).map_err(|failure| in_folder(failure.error))?;
    Ok(path)
}
