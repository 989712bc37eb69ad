//! The vendors' math libraries, which are packaged apart from their runtimes.

use std::path::Path;

use hip_sys::{Library, LoadError};

use super::linkage::Linkage;
use super::search::{self, Folder, Found, Places};
pub(crate) use super::tensile::check_rocblas_kernels;
use super::{broken, cuda, nvrtc, open, rocm};
use crate::Result;
use crate::base::diagnosis::{Cause, Diagnosis};

const NVIDIA_PLACES: Places = Places {
    wheels: &["nvidia/cu13", "nvidia/cublas", "nvidia/cusolver", "nvidia/cufft", "nvidia/cusparse"],
    ..cuda::PLACES
};

/// AMD's wheels keep these libraries apart from the package that has HIP.
const AMD_PLACES: Places = Places { wheels: &["_rocm_sdk_libraries"], ..rocm::PLACES };

type Load<T> = unsafe fn(&'static Library) -> Result<T, LoadError>;

/// Opens AMD's library `name`, such as `rocBLAS`: from the installation whose HIP is in use, or else
/// the first on the search path that was built for this HIP.
///
/// # Safety
/// `load` must suit the library.
pub(crate) unsafe fn amd<T>(name: &str, load: Load<T>) -> Result<T> {
    // The loader binds the library to the HIP that the process has, so that one is opened first.
    rocm::hip()?;
    let found = find_amd(name, &rocm::installation()?.hip)?;
    // SAFETY: the caller vouches for `load`.
    unsafe { load(open(&found.path)?) }.map_err(broken)
}

/// The file that [`amd`] opens. Finding it loads nothing.
pub(crate) fn find_amd(name: &str, hip: &Found) -> Result<Found, Diagnosis> {
    let (stem, homes) = (name.to_lowercase(), hip.homes());
    let site = homes.iter().find_map(|home| named_ancestor(home, "_rocm_sdk_")?.parent());
    let wheels = site.into_iter().flat_map(|site| search::wheels_in(site, AMD_PLACES.wheels));
    let own = homes.iter().cloned().chain(wheels.flat_map(|wheel| search::under(&wheel)));
    let folders = own.chain(search::folders(&AMD_PLACES));
    let mut passed_over = None;
    for found in folders.flat_map(|folder| Folder::read(&folder).versions(&stem)) {
        let Some(other) = other_hip(&found, hip) else { return Ok(found) };
        passed_over.get_or_insert(format!("{} needs {other}", found.path.display()));
    }
    let why = match passed_over {
        Some(other) => format!("{other}, and {} is in use", hip.path.display()),
        None => format!("no folder on the search path has lib{stem}"),
    };
    let in_core = homes.iter().any(|home| named_ancestor(home, "core-").is_some());
    let remedy = if site.is_some() {
        "install the wheel `rocm[libraries]` of the same ROCm release".into()
    } else if in_core || hip.version[..] >= [7, 9][..] {
        format!("install the package `amdrocm-{}` of the same ROCm release", &stem["roc".len()..])
    } else {
        format!("install the package `{stem}` of the same ROCm release (Debian: lib{stem}-dev)")
    };
    Err(Diagnosis::new(Cause::NoLibrary, format!("{name} was not found: {why}"), remedy))
}

/// The soname of the HIP that `library` would bring into the process, if that is not `hip`.
fn other_hip(library: &Found, hip: &Found) -> Option<String> {
    let major = |soname: &str| search::version_in(soname, "amdhip64")?.first().copied();
    let mut needed = Linkage::of(&library.real_path()).needed.into_iter();
    needed.find(|soname| major(soname).zip(hip.major()).is_some_and(|(its, ours)| its != ours))
}

/// The nearest folder at or above `path` whose name starts with `prefix`.
fn named_ancestor<'a>(path: &'a Path, prefix: &str) -> Option<&'a Path> {
    let is_named = |path: &&Path| {
        path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(prefix))
    };
    path.ancestors().find(is_named)
}

/// Opens NVIDIA's library `name`, such as `cuBLAS`, preferably from a toolkit whose NVRTC suits the
/// driver and the GPUs.
///
/// # Safety
/// `load` must suit the library from the soname version `oldest` on.
pub(crate) unsafe fn nvidia<T>(name: &str, oldest: u32, load: Load<T>) -> Result<T> {
    let stem = name.to_lowercase();
    let oldest_card = cuda::cards().into_iter().map(|(_, number)| number).min().unwrap_or(u32::MAX);
    let compilers = nvrtc::installed().into_iter().flatten();
    let suitable = compilers.filter(|compiler| !compiler.has_dropped(oldest_card));
    let own = suitable.flat_map(|compiler| compiler.file.homes());
    let found = (own.chain(search::folders(&NVIDIA_PLACES)))
        .filter_map(|folder| Folder::read(&folder).newest(&stem))
        .find(|found| found.major().is_none_or(|major| major >= oldest));
    let found = found.ok_or_else(|| {
        Diagnosis::new(
            Cause::NoLibrary,
            format!(
                "{name} was not found: no folder on the search path has lib{stem} {oldest} or later"
            ),
            format!("install the CUDA toolkit, conda's lib{stem} or the nvidia-{stem} wheel"),
        )
    })?;
    // SAFETY: the caller vouches for `load`.
    unsafe { load(open(&found.path)?) }.map_err(broken)
}
