//! NVIDIA's driver library and NVRTC, which are installed apart.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use hip_sys::{cuda::Cuda, nvrtc::Nvrtc};

use super::diagnosis::{Cause, Diagnosis};
use super::search::{self, Folder, Found, Places};
use super::{broken, open};
use crate::{Error, Result};

pub(super) const PLACES: Places = Places {
    variables: ["CUDA_PATH", "CUDA_HOME"],
    usual: "/usr/local/cuda",
    programs: &["nvcc"],
    wheels: &["nvidia/cu13", "nvidia/cuda_nvrtc"],
};

/// The driver's library belongs to the kernel driver, so the system's loader picks it.
pub(crate) fn cuda() -> Result<&'static Cuda> {
    static TABLE: OnceLock<Result<Cuda>> = OnceLock::new();
    let load = || {
        let name = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };
        let library = open(Path::new(name)).map_err(|_| {
            let problem = format!("NVIDIA's driver library {name} was not found");
            Diagnosis::new(Cause::NoDriver, problem, "install NVIDIA's driver")
        })?;
        // SAFETY: this is the CUDA driver, whose header the table is tested against.
        unsafe { Cuda::load(library) }.map_err(broken)
    };
    TABLE.get_or_init(load).as_ref().map_err(Error::clone)
}

/// The newest CUDA that the driver serves. Asking does not start the driver.
pub(crate) fn driver_version() -> Option<(u32, u32)> {
    let mut version = 0;
    // SAFETY: the pointer is valid for the call.
    unsafe { (cuda().ok()?.cuDriverGetVersion)(&mut version) };
    u32::try_from(version).ok().filter(|&version| version > 0).map(|v| (v / 1000, v % 1000 / 10))
}

/// The NVRTC in use. Finding it loads nothing.
pub(crate) fn nvrtc_file() -> Result<&'static Found> {
    static FOUND: OnceLock<Option<Found>> = OnceLock::new();
    let find = || search::folders(&PLACES).find_map(|folder| Folder::read(&folder).newest("nvrtc"));
    FOUND.get_or_init(find).as_ref().ok_or_else(|| {
        Error::from(Diagnosis::new(
            Cause::NoCompiler,
            "NVRTC was not found: no folder on the search path has libnvrtc",
            "install the CUDA toolkit, conda's cuda-nvrtc or the nvidia-cuda-nvrtc wheel, or set \
             CUDA_PATH to where one is installed",
        ))
    })
}

pub(crate) fn nvrtc() -> Result<&'static Nvrtc> {
    static TABLE: OnceLock<Result<Nvrtc>> = OnceLock::new();
    let load = || {
        let file = nvrtc_file()?;
        // NVRTC asks the loader for this by name, and not every build says to look beside itself.
        let beside = Folder::read(file.path.parent().unwrap_or(&file.path));
        for builtins in beside.versions("nvrtc-builtins") {
            if builtins.major() == file.major() {
                open(&builtins.path)?;
            }
        }
        // SAFETY: this is NVRTC, whose header the table is tested against.
        unsafe { Nvrtc::load(open(&file.path)?) }.map_err(broken)
    };
    TABLE.get_or_init(load).as_ref().map_err(Error::clone)
}

/// A file of the CUDA toolkit, such as `include/cuda_fp16.h`, from the installation in use.
pub(crate) fn toolkit_file(relative: &str) -> Option<PathBuf> {
    let real = nvrtc_file().ok().map(Found::real_path);
    let above = real.iter().flat_map(|file| file.ancestors().skip(2).take(3)).map(PathBuf::from);
    let named = PLACES.variables.into_iter().filter_map(search::variable);
    above.chain(named).map(|root| root.join(relative)).find(|path| path.is_file())
}
