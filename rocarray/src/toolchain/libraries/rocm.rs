//! One consistent set of ROCm libraries.

use std::ffi::CStr;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use hip_sys::comgr::{AMD_COMGR_STATUS_SUCCESS, Comgr};
use hip_sys::{hip::Hip, hiprtc::Hiprtc, hsa::Hsa};

use super::linkage::Linkage;
use super::search::{self, Folder, Found, Places};
use super::{broken, machine, open};
use crate::base::diagnosis::{Cause, Diagnosis};
use crate::{Error, Result, Target};

pub(super) const PLACES: Places = Places {
    variables: ["ROCM_PATH", "HIP_PATH"],
    usual: "/opt/rocm",
    programs: &["hipcc", "rocminfo"],
    wheels: &["_rocm_sdk_core", "_rocm_sdk_devel"],
};
/// Names the parent's HIP library to a child process that compiles for it.
const PARENT_HIP: &str = "ROCARRAY_PARENT_HIP";
const ONE_RELEASE: &str = "install all ROCm packages from one release, and keep other releases \
                           out of LD_LIBRARY_PATH and LD_PRELOAD";

/// A HIP library, and the files that belong with it.
#[derive(Debug)]
pub(crate) struct Installation {
    pub hip: Found,
    /// The same file as `hip` in releases where hipRTC is part of the HIP library.
    pub hiprtc: Found,
    pub comgr: Option<Found>,
    pub hsa: Option<Found>,
}

impl Installation {
    /// The first installation on the search path. A process can hold only one HIP, so one that it
    /// has loaded already, through PyTorch say, is taken instead.
    fn find() -> Option<Self> {
        if let Some(path) = search::variable(PARENT_HIP) {
            return Some(Self::around(Found::new(
                path.clone(),
                &path.canonicalize().ok()?,
                "amdhip64",
            )));
        }
        let first = search::folders(&PLACES).find_map(|folder| hip_in(&folder));
        let Some(loaded) = Found::loaded("amdhip64") else { return first.map(Self::around) };
        // If the search finds the loaded file too, keep the search's path: the other libraries may
        // lie beside that one.
        let mut found =
            Self::around(first.filter(|hip| hip.is_same_file(&loaded)).unwrap_or(loaded));
        found.hsa = Found::loaded("hsa-runtime64").or(found.hsa);
        found.comgr = Found::loaded("amd_comgr").or(found.comgr);
        Some(found)
    }

    fn around(hip: Found) -> Self {
        // Some layouts, `/opt/rocm/hip/lib` for one, hold only links to the real folder. Spack and
        // Nix give each package a folder of its own, and list those in HIP's run path.
        let homes: Vec<_> = hip.homes().iter().map(|home| Folder::read(home)).collect();
        let versions = |stem| {
            let some = |folder: &Folder| Some(folder.versions(stem)).filter(|all| !all.is_empty());
            let on_run_path = || {
                let run_path = Linkage::of(&hip.real_path()).run_path;
                run_path.iter().find_map(|folder| some(&Folder::read(folder)))
            };
            homes.iter().find_map(some).or_else(on_run_path).unwrap_or_default()
        };
        let compilers = versions("hiprtc");
        let matching = compilers.iter().find(|hiprtc| hiprtc.major() == hip.major());
        let other = compilers.first().filter(|_| hip.major() != Some(5));
        Self {
            hiprtc: matching.or(other).unwrap_or(&hip).clone(),
            comgr: versions("amd_comgr").into_iter().next(),
            hsa: versions("hsa-runtime64").into_iter().next(),
            hip,
        }
    }

    /// The libraries that hold the compiler. Distributions link comgr to a shared LLVM, which they
    /// update on its own.
    pub fn compiler_files(&self) -> Vec<PathBuf> {
        let mut files = vec![self.hiprtc.path.clone()];
        let Some(comgr) = &self.comgr else { return files };
        let Linkage { needed, run_path, .. } = Linkage::of(&comgr.real_path());
        let is_llvm = |name: &&String| {
            ["libLLVM", "libclang", "liblld"].iter().any(|own| name.starts_with(own))
        };
        let find = |name: &String| {
            let folders = run_path.iter().cloned().chain(search::folders(&PLACES));
            folders.map(|folder| folder.join(name)).find(|path| path.is_file())
        };
        files.push(comgr.path.clone());
        files.extend(needed.iter().filter(is_llvm).filter_map(find));
        files
    }

    /// Refuses files of different releases, which abort the process when they meet.
    pub fn check_consistent(&self) -> Result<(), Diagnosis> {
        let mixed = |other: &Path| {
            let (hip, other) = (self.hip.real_path(), other.display());
            let problem =
                format!("{} and {other} come from different ROCm releases", hip.display());
            Err(Diagnosis::new(Cause::MixedVersions, problem, ONE_RELEASE))
        };
        // Windows numbers these files by another scheme.
        if let (Some(hip), Some(hiprtc)) = (self.hip.major(), self.hiprtc.major())
            && hip != hiprtc
            && !cfg!(windows)
        {
            return mixed(&self.hiprtc.real_path());
        }
        let Some(hsa) = &self.hsa else { return Ok(()) };
        // ROCm 6.0 shipped HSA 1.12.0. Distributions do pair a newer HSA with an older HIP. WSL's
        // build is called 1.2 in every release, with no third number.
        if self.hip.major() >= Some(6) && matches!(hsa.version[..], [1, ..12, _, ..]) {
            return mixed(&hsa.real_path());
        }
        // The loader binds HIP to whichever HSA the process has already, such as a preloaded one.
        match Found::loaded("hsa-runtime64") {
            Some(first) if !first.is_same_file(hsa) => mixed(&first.path),
            _ => Ok(()),
        }
    }
}

fn hip_in(folder: &Path) -> Option<Found> {
    Folder::read(folder).newest("amdhip64")
}

/// The roots that `ROCM_PATH` and `HIP_PATH` name but that hold no HIP library.
fn fruitless_variables() -> Vec<String> {
    let fruitless = |name: &&str| {
        let root = search::variable(name)?;
        let empty = search::under(&root).iter().all(|path| hip_in(path).is_none());
        empty.then(|| format!("{name} is {}, which holds no HIP library", root.display()))
    };
    PLACES.variables.iter().filter_map(fruitless).collect()
}

/// A variable that the search passed over before it found another installation.
pub(crate) fn ignored_variable() -> Option<Diagnosis> {
    let used = installation().ok()?.hip.path.display();
    let problem = format!("{}, so {used} is used", fruitless_variables().first()?);
    Some(Diagnosis::new(Cause::NoRocm, problem, "correct the variable or unset it"))
}

static FOUND: OnceLock<Result<Installation>> = OnceLock::new();

/// The environment variable that makes a child process use this process's installation. The child's
/// own search would miss a HIP that another library, such as PyTorch, loaded here.
#[cfg(target_os = "linux")]
pub(crate) fn variable_for_child() -> Option<(&'static str, &'static Path)> {
    Some((PARENT_HIP, &FOUND.get()?.as_ref().ok()?.hip.path))
}

/// The installation in use. Finding it loads nothing.
pub(crate) fn installation() -> Result<&'static Installation> {
    let find = || {
        Installation::find().ok_or_else(|| {
            let notes: String = fruitless_variables().iter().map(|n| format!(" ({n})")).collect();
            Error::from(Diagnosis::new(
                Cause::NoRocm,
                format!("ROCm was not found: no folder on the search path has libamdhip64{notes}"),
                "install ROCm 5.2 or later (`amdrocm-runtime`, or `rocm-hip-runtime` up to 7.2), or \
                 set ROCM_PATH to where it is installed",
            ))
        })
    };
    FOUND.get_or_init(find).as_ref().map_err(Error::clone)
}

/// The installation, once nothing is known that would make its runtime abort on start.
fn startable() -> Result<&'static Installation> {
    let installation = installation()?;
    installation.check_consistent()?;
    machine::gfx_override()?;
    machine::check_amd_access()?;
    Ok(installation)
}

/// Opens a library after its companions, so that the loader binds it to those and no others.
fn open_after(companions: &[&Option<Found>], main: &Found) -> Result<&'static hip_sys::Library> {
    for companion in companions.iter().copied().flatten() {
        open(&companion.path)?;
    }
    open(&main.path)
}

fn part(found: &'static Option<Found>, name: &str) -> Result<&'static hip_sys::Library> {
    let Some(found) = found else {
        let problem = format!("{name} is not beside {}", installation()?.hip.path.display());
        return Err(Diagnosis::new(Cause::BrokenLibrary, problem, ONE_RELEASE).into());
    };
    open(&found.path)
}

pub(crate) fn hip() -> Result<&'static Hip> {
    static TABLE: OnceLock<Result<Hip>> = OnceLock::new();
    let load = || {
        let rocm = startable()?;
        // SAFETY: this is the HIP runtime, whose headers the table is tested against.
        unsafe { Hip::load(open_after(&[&rocm.hsa, &rocm.comgr], &rocm.hip)?) }.map_err(broken)
    };
    TABLE.get_or_init(load).as_ref().map_err(Error::clone)
}

pub(crate) fn hsa() -> Result<&'static Hsa> {
    static TABLE: OnceLock<Result<Hsa>> = OnceLock::new();
    // SAFETY: this is the HSA runtime, whose headers the table is tested against.
    let load =
        || unsafe { Hsa::load(part(&startable()?.hsa, "libhsa-runtime64")?).map_err(broken) };
    TABLE.get_or_init(load).as_ref().map_err(Error::clone)
}

/// Compiling starts no runtime, so it needs no device and no permission.
pub(crate) fn hiprtc() -> Result<&'static Hiprtc> {
    static TABLE: OnceLock<Result<Hiprtc>> = OnceLock::new();
    let load = || {
        let rocm = installation()?;
        let inside_hip = rocm.hiprtc.path == rocm.hip.path;
        let hsa = if inside_hip { &rocm.hsa } else { &None };
        let library = open_after(&[hsa, &rocm.comgr], &rocm.hiprtc)?;
        // SAFETY: this is hipRTC, whose header the table is tested against.
        unsafe { Hiprtc::load(library) }.map_err(|error| {
            let problem = format!("hipRTC was not found: {error}");
            let remedy = "install it from the same ROCm release: it is in `amdrocm-runtime`, in \
                          `hip-runtime-amd` up to 7.2, and in Debian's `libamdhip64-dev`";
            Diagnosis::new(Cause::NoCompiler, problem, remedy).into()
        })
    };
    TABLE.get_or_init(load).as_ref().map_err(Error::clone)
}

pub(crate) fn comgr() -> Result<&'static Comgr> {
    static TABLE: OnceLock<Result<Comgr>> = OnceLock::new();
    let load = || {
        // SAFETY: this is comgr, whose header the table is tested against.
        unsafe { Comgr::load(part(&installation()?.comgr, "libamd_comgr")?) }.map_err(broken)
    };
    TABLE.get_or_init(load).as_ref().map_err(Error::clone)
}

/// The architectures that this comgr can build for.
pub(crate) fn architectures(comgr: &Comgr) -> Vec<String> {
    let mut count = 0;
    // SAFETY: the pointer is valid for the call.
    unsafe { (comgr.amd_comgr_get_isa_count)(&mut count) };
    let name = |index| {
        let mut name = std::ptr::null();
        // SAFETY: the index is below the count, and success stores a static C string.
        let name = unsafe {
            ((comgr.amd_comgr_get_isa_name)(index, &mut name) == AMD_COMGR_STATUS_SUCCESS)
                .then(|| CStr::from_ptr(name))
        };
        Some(Target::from_isa_name(name?.to_str().ok()?)?.to_string())
    };
    (0..count).filter_map(name).collect()
}
