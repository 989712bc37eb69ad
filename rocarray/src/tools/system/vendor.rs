//! One vendor's software on this machine.

use std::path::PathBuf;

use super::{Diagnosis, Vendor};
use crate::runtime::discovery;
use crate::toolchain::libraries::search::Found;
use crate::toolchain::libraries::{cuda, explain, machine, math, nvrtc, rocm};
use crate::{Device, Error, Target, toolchain::compile};

/// A vendor's library that the search chose.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LibraryFile {
    /// What it is, such as `hipRTC`.
    pub name: &'static str,
    /// The file, with links followed.
    pub path: PathBuf,
    /// The version in the file's name.
    pub version: String,
}

impl LibraryFile {
    fn new(name: &'static str, file: &Found) -> Self {
        Self { name, path: file.real_path(), version: file.version_text() }
    }
}

/// The library that compiles kernels for `target`: hipRTC, or the NVRTC that suits it best.
///
/// # Errors
/// If no such compiler is installed.
pub fn compiler(target: &Target) -> crate::Result<LibraryFile> {
    if target.is_amd() {
        return Ok(LibraryFile::new("hipRTC", &rocm::installation()?.hiprtc));
    }
    Ok(LibraryFile::new("NVRTC", &nvrtc::nearest(target)?.file))
}

impl Vendor {
    /// The libraries that the search found. None of them is loaded. NVIDIA's driver library is left
    /// to the system's loader, and is not listed.
    pub fn libraries(self) -> Vec<LibraryFile> {
        let found = match self {
            Self::Amd => rocm::installation().map_or(Vec::new(), |rocm| {
                let runtime = [
                    ("HIP", Some(rocm.hip.clone())),
                    ("hipRTC", Some(rocm.hiprtc.clone())),
                    ("comgr", rocm.comgr.clone()),
                    ("HSA", rocm.hsa.clone()),
                ];
                let math = ["rocBLAS", "rocSOLVER", "rocFFT", "rocSPARSE"]
                    .map(|name| (name, math::find_amd(name, &rocm.hip).ok()));
                [runtime, math].concat()
            }),
            Self::Nvidia => {
                let compilers = nvrtc::installed().into_iter().flatten();
                compilers.map(|compiler| ("NVRTC", Some(compiler.file.clone()))).collect()
            }
        };
        found.into_iter().filter_map(|(name, file)| Some(LibraryFile::new(name, &file?))).collect()
    }

    /// The version of amdgpu, or the newest CUDA that NVIDIA's driver serves.
    pub fn driver_version(self) -> Option<String> {
        match self {
            Self::Amd => explain::amd_driver_version(),
            Self::Nvidia => cuda::driver_version().map(|(major, minor)| format!("{major}.{minor}")),
        }
    }

    /// What is wrong with the installation and the machine, as far as can be told without starting
    /// the runtime. Where the runtime still starts, these are warnings.
    pub fn diagnose(self) -> Vec<Diagnosis> {
        let environment = |error: Error| match error {
            Error::Environment(diagnosis) => Some(*diagnosis),
            _ => None,
        };
        let found = match self {
            Self::Amd => vec![
                rocm::installation().map_or_else(environment, |rocm| rocm.check_consistent().err()),
                rocm::ignored_variable(),
                machine::gfx_override().err(),
                machine::check_amd_access().err(),
                explain::amd_driver_missing(),
                explain::amd_driver_too_old(false),
                rocm::installation().ok().and_then(|_| environment(rocm::hiprtc().err()?)),
                explain::gpu_unknown_to_rocm(),
            ],
            Self::Nvidia => vec![
                cuda::cuda().err().map(|error| explain::nvidia(Some(&error))),
                self.architectures().err().and_then(environment),
                explain::nvidia_driver_too_old(),
            ],
        };
        found.into_iter().flatten().collect()
    }

    /// Starts the vendor's runtime, and not the other's. Gives its devices, and the reason for each
    /// one that is missing.
    pub fn devices(self) -> (Vec<Device>, Vec<Diagnosis>) {
        let (found, explain): (_, fn(Option<&Error>) -> Diagnosis) = match self {
            Self::Amd => (discovery::amd(), explain::amd),
            Self::Nvidia => (discovery::nvidia(), explain::nvidia),
        };
        let listed = match found {
            Ok(listed) if !listed.is_empty() => listed,
            none => return (Vec::new(), vec![explain(none.as_ref().err())]),
        };
        let failures =
            listed.iter().filter_map(|device| Some(explain(Some(device.as_ref().err()?))));
        (listed.iter().flatten().cloned().collect(), failures.collect())
    }

    /// The architectures that the installed compilers can build for.
    ///
    /// # Errors
    /// If there is no compiler.
    pub fn architectures(self) -> crate::Result<Vec<String>> {
        match self {
            Self::Amd => rocm::comgr().map(rocm::architectures),
            Self::Nvidia => compile::nvidia_architectures(),
        }
    }
}
