//! The vendors' math libraries, which are packaged apart from their runtimes.

use std::path::{Path, PathBuf};

use hip_sys::{Library, LoadError};

use super::diagnosis::{Cause, Diagnosis};
use super::search::{self, Folder, Found, Places};
use super::{broken, cuda, open, rocm};
use crate::Result;

const NVIDIA_PLACES: Places = Places {
    wheels: &["nvidia/cu13", "nvidia/cublas", "nvidia/cusolver", "nvidia/cufft", "nvidia/cusparse"],
    ..cuda::PLACES
};

type Load<T> = unsafe fn(&'static Library) -> Result<T, LoadError>;

/// Opens AMD's library `name`, such as `rocBLAS`, from the installation whose HIP is in use. One
/// from elsewhere could bring a second HIP into the process.
///
/// # Safety
/// `load` must suit the library.
pub(crate) unsafe fn amd<T>(name: &str, load: Load<T>) -> Result<T> {
    let (hip, stem) = (&rocm::installation()?.hip, name.to_lowercase());
    let mut folders: Vec<_> = beside(hip).collect();
    // AMD's wheels keep these libraries in a sibling of the package that has HIP.
    if let Some(site) = hip.path.ancestors().find(|path| path.ends_with("_rocm_sdk_core")) {
        let mut siblings = entries(site.parent().unwrap_or(site));
        siblings.retain(|path| file_name(path).starts_with("_rocm_sdk_libraries"));
        folders.extend(siblings.iter().map(|path| path.join("lib")));
    }
    let found = folders.iter().find_map(|folder| Folder::read(folder).newest(&stem));
    let found = found.ok_or_else(|| {
        Diagnosis::new(
            Cause::NoLibrary,
            format!("{name} was not found: lib{stem} is not beside {}", hip.path.display()),
            format!(
                "install the package `{stem}` of the same ROCm release (Debian: lib{stem}-dev)"
            ),
        )
    })?;
    // SAFETY: the caller vouches for `load`.
    unsafe { load(open(&found.path)?) }.map_err(broken)
}

/// Opens NVIDIA's library `name`, such as `cuBLAS`, preferably from the toolkit whose NVRTC is in use.
///
/// # Safety
/// `load` must suit the library from the soname version `oldest` on.
pub(crate) unsafe fn nvidia<T>(name: &str, oldest: u32, load: Load<T>) -> Result<T> {
    let stem = name.to_lowercase();
    let own = cuda::nvrtc_file().ok().into_iter().flat_map(beside);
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

/// Fails where rocBLAS would abort the process: when it has a folder of matrix kernels, and none of
/// them is for this GPU. A folder in a place that only a distribution's patch knows is not checked.
pub(crate) fn check_rocblas_kernels(rocblas: &Path, processor: &str) -> Result<()> {
    let home = rocblas.parent().unwrap_or(rocblas);
    let usual = ["../../Tensile/library", "library", "../rocblas/library", "rocblas/library"];
    let folder = search::variable("ROCBLAS_TENSILE_LIBPATH")
        .or_else(|| usual.iter().map(|path| home.join(path)).find(|path| path.is_dir()));
    let Some(folder) = folder else { return Ok(()) };
    let serves = |path: &PathBuf| {
        let name = file_name(path);
        name.split(['_', '.', '-']).any(|word| word == processor || word == "generic")
    };
    if entries(&folder).iter().any(serves) {
        return Ok(());
    }
    let problem = format!("rocBLAS has no kernels for {processor} in {}", folder.display());
    let remedy = "install a build of the package `rocblas` for this GPU, or set \
                  HSA_OVERRIDE_GFX_VERSION to a sibling that it has";
    Err(Diagnosis::new(Cause::UnsupportedGpu, problem, remedy).into())
}

/// The folder of a library, and that of the file that it links to.
fn beside(found: &Found) -> impl Iterator<Item = PathBuf> + use<> {
    [found.path.clone(), found.real_path()]
        .into_iter()
        .filter_map(|path| Some(path.parent()?.into()))
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

fn file_name(path: &Path) -> std::borrow::Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}
