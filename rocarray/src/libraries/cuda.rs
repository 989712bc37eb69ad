//! NVIDIA's driver library and NVRTC, which are installed apart.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use hip_sys::{cuda::Cuda, nvrtc::Nvrtc};

use super::diagnosis::{Cause, Diagnosis};
use super::search::{self, Folder, Found};
use super::{broken, open};
use crate::{Error, Result};

const VARIABLES: [&str; 2] = ["CUDA_PATH", "CUDA_HOME"];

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

/// The NVRTC in use. Finding it loads nothing.
pub(crate) fn nvrtc_file() -> Result<&'static Found> {
    static FOUND: OnceLock<Option<Found>> = OnceLock::new();
    let find = || {
        search::folders(&VARIABLES, "/usr/local/cuda")
            .find_map(|folder| Folder::read(&folder).newest("nvrtc"))
    };
    FOUND.get_or_init(find).as_ref().ok_or_else(|| {
        Error::from(Diagnosis::new(
            Cause::NoCompiler,
            "NVRTC was not found: no folder on the search path has libnvrtc",
            "install the CUDA toolkit or conda's cuda-nvrtc and set CUDA_PATH, or add the lib \
             folder of NVIDIA's NVRTC wheel to LD_LIBRARY_PATH",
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

/// A program of the CUDA toolkit: from the installation if it has it, else by name from `PATH`.
pub(crate) fn tool(name: &str) -> PathBuf {
    let name = format!("{name}{}", std::env::consts::EXE_SUFFIX);
    let above = nvrtc_file().into_iter().flat_map(|file| file.path.ancestors().skip(2).take(3));
    let roots = VARIABLES.into_iter().filter_map(search::variable).chain(above.map(PathBuf::from));
    let mut candidates = roots.map(|root| root.join("bin").join(&name));
    candidates.find(|path| path.is_file()).unwrap_or_else(|| name.into())
}
