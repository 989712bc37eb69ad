//! rocBLAS reads its matrix kernels from a folder of Tensile files, and aborts the process if the
//! catalogue for the GPU is not there. This looks for the same files first.

use std::env;
use std::path::{Path, PathBuf};

use super::search::Folder;
use crate::base::diagnosis::{Cause, Diagnosis};
use crate::{Result, Target};

/// Fails unless the rocBLAS in the file `rocblas` has kernels for `target`.
pub(crate) fn check_rocblas_kernels(rocblas: &Path, target: &Target) -> Result<()> {
    // An empty value counts as set, as it does for rocBLAS.
    let chosen = env::var_os("ROCBLAS_TENSILE_LIBPATH").map(PathBuf::from);
    check_folder(chosen.unwrap_or_else(|| base_folder(rocblas)), target)
}

fn check_folder(base: PathBuf, target: &Target) -> Result<()> {
    let processor = target.architecture();
    // Builds that are split by GPU have a subfolder for each, which hides the folder above it.
    let xnack = target.features().find(|feature| feature.starts_with("xnack"));
    let shards = xnack.map(|xnack| format!("{processor}-{xnack}")).into_iter();
    let mut shards = shards.chain([processor.to_owned()]).map(|name| base.join(name));
    let folder = Folder::read(&shards.find(|shard| shard.is_dir()).unwrap_or(base));
    if folder.names.iter().any(|name| is_catalogue_for(name, target, &folder)) {
        return Ok(());
    }
    let problem = format!("rocBLAS has no kernels for {processor} in {}", folder.path.display());
    let remedy = format!(
        "install its build for this GPU (`amdrocm-blas-{processor}`, or `rocblas` up to ROCm 7.2), \
         or set HSA_OVERRIDE_GFX_VERSION to a sibling that it has"
    );
    Err(Diagnosis::new(Cause::UnsupportedGpu, problem, remedy).into())
}

/// The folder that `tensile_host.cpp` in rocBLAS arrives at, whether or not it exists.
fn base_folder(rocblas: &Path) -> PathBuf {
    let home = rocblas.parent().unwrap_or(rocblas);
    let tried = ["../../Tensile/library", "library", "../rocblas/library", "../Tensile/library"];
    let usual = home.join("rocblas/library");
    // Debian's build puts its version in the path, as in `rocblas/2.47.0/library`.
    let versions = Folder::read(&home.join("rocblas")).numbered("");
    let debian = versions.iter().map(|version| version.join("library"));
    let mut folders = tried.iter().map(|path| home.join(path)).chain([usual.clone()]).chain(debian);
    folders.find(|folder| folder.is_dir()).unwrap_or(usual)
}

/// Whether rocBLAS opens the file `name` in `folder` to list the kernels for `target`.
fn is_catalogue_for(name: &str, target: &Target, folder: &Folder) -> bool {
    let stem = name.strip_suffix(".dat").or_else(|| name.strip_suffix(".yaml"));
    match stem.and_then(|stem| stem.strip_prefix("TensileLibrary")) {
        None => false,
        // One catalogue for all GPUs, so only the code files tell which ones the build has.
        Some("") => (folder.names.iter())
            .any(|name| name.split(['_', '.', '-']).any(|word| word == target.architecture())),
        // Distributions also build for whole families, such as `gfx11-generic`.
        Some(rest) => (rest.strip_prefix("_lazy_").or_else(|| rest.strip_prefix('_')))
            .and_then(|built| Target::new(built).ok()?.fit(target))
            .is_some(),
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use rocarray_tests::TempDir;

    use super::*;

    #[test]
    fn only_the_catalogues_that_rocblas_opens_count() {
        let serves = |target: &str, files: &[&str]| {
            let root = TempDir::new();
            let lib = root.path().join("rocm/lib");
            for file in files.iter().map(|file| lib.join("rocblas").join(file)) {
                fs::create_dir_all(file.parent().unwrap()).unwrap();
                fs::write(file, "").unwrap();
            }
            let base = base_folder(&lib.join("librocblas.so.5"));
            check_folder(base, &Target::new(target).unwrap()).is_ok()
        };
        let cases: [(&str, &[&str], bool); 14] = [
            ("gfx1100", &[], false),
            ("gfx1100", &["library/TensileLibrary_lazy_gfx1100.dat"], true),
            ("gfx1100", &["library/TensileLibrary_gfx1100.yaml"], true),
            ("gfx1100", &["2.47.0/library/TensileLibrary_lazy_gfx1100.dat"], true),
            ("gfx1100", &["library/TensileLibrary_lazy_gfx1101.dat"], false),
            ("gfx1100", &["library/Kernels.so-000-gfx1100.hsaco"], false),
            ("gfx1100", &["library/TensileLibrary_Type_SS_fallback_gfx1100.dat"], false),
            ("gfx1100", &["library/TensileLibrary_lazy_gfx11-generic.dat"], true),
            ("gfx1100", &["library/TensileLibrary_lazy_gfx12-generic.dat"], false),
            ("gfx906", &["library/TensileLibrary.dat", "library/TensileLibrary_gfx906.co"], true),
            ("gfx906", &["library/TensileLibrary.dat", "library/TensileLibrary_gfx908.co"], false),
            ("gfx942:xnack-", &["library/gfx942/TensileLibrary_lazy_gfx942.dat"], true),
            ("gfx942:xnack-", &["library/gfx942-xnack-/TensileLibrary_lazy_gfx942.dat"], true),
            ("gfx942:xnack-", &["library/gfx942-xnack+/TensileLibrary_lazy_gfx942.dat"], false),
        ];
        for (target, files, expected) in cases {
            assert_eq!(serves(target, files), expected, "{target} with {files:?}");
        }
    }
}
