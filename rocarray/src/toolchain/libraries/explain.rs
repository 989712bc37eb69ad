//! Works out why a vendor's stack offers no device, or will not run a kernel.

use std::env;

use hip_sys::hip::{hipErrorInsufficientDriver, hipErrorInvalidDevice, hipErrorNoDevice};

use super::machine::{self, system_path};
use super::search::{self, Folder};
use super::{cuda, nvrtc, rocm};
use crate::Error;
use crate::base::diagnosis::{Cause, Diagnosis};
use crate::base::target::Vendor;

/// HIP obeys NVIDIA's variable too.
const AMD_VISIBILITY: [&str; 4] =
    ["ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"];

impl Vendor {
    /// Whether the machine has one of this vendor's GPUs, usable or not. This loads nothing.
    pub fn has_hardware(self) -> bool {
        match self {
            Self::Amd => {
                // A container in WSL cannot see whose GPU it was given, so ROCm is the only sign.
                let is_hidden = machine::in_wsl() && !machine::exists(machine::WSL_DRIVERS);
                machine::has_amd_gpu() || (is_hidden && rocm::installation().is_ok())
            }
            Self::Nvidia => machine::has_nvidia_gpu(),
        }
    }
}

/// Each HIP release, with the version of the amdgpu driver that shipped with it. The driver's number
/// is that of the Linux release that it was taken from.
const AMD_DRIVERS: [([u32; 2], [u32; 2]); 11] = [
    ([5, 4], [5, 18]),
    ([5, 5], [6, 0]),
    ([5, 6], [6, 1]),
    ([5, 7], [6, 2]),
    ([6, 0], [6, 3]),
    ([6, 1], [6, 7]),
    ([6, 2], [6, 8]),
    ([6, 3], [6, 10]),
    ([6, 4], [6, 12]),
    ([7, 0], [6, 14]),
    ([7, 1], [6, 16]),
];

/// `CUDA_ERROR_INSUFFICIENT_DRIVER` and the two that report a library and a driver out of step.
const CUDA_DRIVER_MISMATCHES: [i32; 3] = [35, 803, 804];
const CUDA_ERROR_STUB_LIBRARY: i32 = 34;

/// Why HIP has no device. `error` is what loading or starting it gave, if anything.
pub(crate) fn amd(error: Option<&Error>) -> Diagnosis {
    if let Some(Error::Environment(known)) = error {
        return (**known).clone();
    }
    let code = status(error);
    let found_none =
        code.is_none_or(|code| [hipErrorNoDevice, hipErrorInvalidDevice].contains(&code));
    (amd_driver_missing())
        .or_else(|| hidden(&AMD_VISIBILITY, machine::kfd_nodes().len()).filter(|_| found_none))
        .or_else(gpu_unknown_to_rocm)
        .or_else(|| amd_driver_too_old(code == Some(hipErrorInsufficientDriver)))
        .or_else(|| hidden(&AMD_VISIBILITY, 0).filter(|_| found_none))
        .or_else(wsl_bridge_missing)
        .unwrap_or_else(|| {
            let remedy = "run again with AMD_LOG_LEVEL=3, and read `sudo dmesg | grep amdgpu`";
            unexplained("HIP", error, remedy)
        })
}

/// Why CUDA has no device. `error` is what loading or starting it gave, if anything.
pub(crate) fn nvidia(error: Option<&Error>) -> Diagnosis {
    let code = status(error);
    let lacks_files = !machine::exists("/dev/nvidiactl") && !machine::exists("/dev/dxg");
    if lacks_files && machine::in_container() && machine::has_nvidia_gpu() {
        let problem = "this container was not given /dev/nvidiactl";
        return Diagnosis::new(
            Cause::ContainerWithoutDevices,
            problem,
            "start it with `--gpus all`",
        );
    }
    if let Some(Error::Environment(known)) = error {
        return (**known).clone();
    }
    if let Some(error) = error.filter(|_| code.is_some_and(|c| CUDA_DRIVER_MISMATCHES.contains(&c)))
    {
        let problem = format!("libcuda does not match NVIDIA's kernel driver: {error}");
        let remedy = "reboot after a driver update, and keep `compat` folders off LD_LIBRARY_PATH";
        return Diagnosis::new(Cause::DriverTooOld, problem, remedy);
    }
    if code == Some(CUDA_ERROR_STUB_LIBRARY) {
        let problem = "the libcuda that was loaded is the toolkit's stub";
        let remedy = "take the `stubs` folder off LD_LIBRARY_PATH";
        return Diagnosis::new(Cause::BrokenLibrary, problem, remedy);
    }
    if lacks_files && cfg!(target_os = "linux") {
        let problem = "NVIDIA's kernel driver is not loaded: there is no /dev/nvidiactl";
        return Diagnosis::new(Cause::NoDriver, problem, "run `sudo modprobe nvidia`");
    }
    let found_none = code.is_none_or(|code| code == hip_sys::cuda::CUDA_ERROR_NO_DEVICE);
    (machine::check_access(&system_path("/dev/nvidiactl")).err())
        .or_else(|| hidden(&["CUDA_VISIBLE_DEVICES"], 0).filter(|_| found_none))
        .unwrap_or_else(|| unexplained("CUDA", error, "see what `nvidia-smi` says"))
}

fn status(error: Option<&Error>) -> Option<i32> {
    match error? {
        Error::Driver { code, .. } => Some(*code),
        _ => None,
    }
}

fn unexplained(runtime: &str, error: Option<&Error>, remedy: &str) -> Diagnosis {
    let problem = error.map_or_else(|| format!("{runtime} lists no device"), Error::to_string);
    Diagnosis::new(Cause::StartFailed, problem, remedy)
}

/// The first of `variables` that selects none of `count` GPUs. With a count of 0, the first that is
/// set at all.
fn hidden(variables: &[&str], count: usize) -> Option<Diagnosis> {
    variables.iter().find_map(|name| {
        let value = env::var_os(name)?.to_string_lossy().into_owned();
        // The runtimes stop reading at the first entry that is not a device.
        let first = value.split(',').next().unwrap_or_default().trim();
        let selects = first.parse().map_or(first.starts_with("GPU-"), |index: usize| index < count);
        (count == 0 || !selects).then(|| {
            let problem = format!("{name} is {value:?}, which hides every GPU");
            Diagnosis::new(Cause::DevicesHidden, problem, "unset it, or list GPUs by index from 0")
        })
    })
}

/// What keeps AMD's kernel driver from offering a GPU. Windows and WSL have no such driver.
pub(crate) fn amd_driver_missing() -> Option<Diagnosis> {
    if !cfg!(target_os = "linux") || machine::exists("/dev/dxg") {
        return None;
    }
    let has_gpus = !machine::kfd_nodes().is_empty();
    let (problem, remedy) = match (machine::exists("/dev/kfd"), has_gpus) {
        (true, true) => return None,
        (false, true) if machine::in_container() => {
            return Some(machine::amd_container_without(&system_path("/dev/kfd")));
        }
        (false, true) => (
            "the amdgpu driver is loaded, but there is no /dev/kfd",
            "run `sudo udevadm trigger`, or let the sandbox see /dev/kfd and /dev/dri",
        ),
        (true, false) => (
            "the amdgpu driver lists no GPU for compute",
            "see why in `sudo dmesg | grep -i -e kfd -e amdgpu`; a new GPU needs a new kernel",
        ),
        (false, false) if machine::has_amd_gpu() => (
            "the amdgpu driver is not loaded: there is no /dev/kfd",
            "run `sudo modprobe amdgpu`, on the host if this is a container",
        ),
        (false, false) => (
            "there is no /dev/kfd, and no AMD GPU on the PCI bus",
            "if this is a virtual machine, pass the GPU through, then load the amdgpu driver",
        ),
    };
    Some(Diagnosis::new(Cause::NoDriver, problem, remedy))
}

/// Why ROCm may not reach Windows' driver from WSL. HSA needs librocdxg for that, unless it is one
/// of the older builds for WSL, so this explains a failure and never causes one.
fn wsl_bridge_missing() -> Option<Diagnosis> {
    const SWITCH: &str = "HSA_ENABLE_DXG_DETECTION";
    let hip = &rocm::installation().ok().filter(|_| machine::in_wsl())?.hip;
    let mut folders = hip.homes().into_iter().chain(search::folders(&rocm::PLACES));
    let has_bridge = folders.any(|folder| Folder::read(&folder).newest("rocdxg").is_some());
    // ROCm 7.13 made the switch default to on.
    let is_on = env::var_os(SWITCH).map_or(hip.version[..] >= [7, 13][..], |value| value == "1");
    let (problem, remedy) = match (has_bridge, is_on) {
        (false, _) => (
            "ROCm finds no GPU in WSL, and librocdxg is not installed",
            "install a current `amdrocm-runtime`, or `rocdxg-roct` beside an older ROCm",
        ),
        (true, false) => {
            ("ROCm does not look for WSL's /dev/dxg", "set HSA_ENABLE_DXG_DETECTION=1")
        }
        (true, true) => (
            "ROCm finds no GPU behind WSL's /dev/dxg",
            "update AMD's driver in Windows, and see that `ldconfig -p` lists librocdxg",
        ),
    };
    Some(Diagnosis::new(Cause::NoDriver, problem, remedy))
}

/// The version of the amdgpu driver: its own if it was installed apart, else the kernel's.
pub(crate) fn amd_driver_version() -> Option<String> {
    let own = machine::read_system("/sys/module/amdgpu/version");
    let version =
        if own.is_empty() { machine::read_system("/proc/sys/kernel/osrelease") } else { own };
    (machine::exists("/sys/module/amdgpu") && !version.is_empty()).then_some(version)
}

/// AMD tests each release against the drivers of the two before it. Older ones often work, so this
/// explains a failure and never causes one.
pub(crate) fn amd_driver_too_old(hip_says_so: bool) -> Option<Diagnosis> {
    let hip = &rocm::installation().ok()?.hip;
    let driver = amd_driver_version();
    let outdated = || {
        let numbers = driver.as_ref()?.split(['.', '-']).map_while(|n| n.parse::<u32>().ok());
        let release =
            AMD_DRIVERS.iter().rposition(|(release, _)| release[..] <= hip.version[..])?;
        let (_, oldest) = AMD_DRIVERS[release.checked_sub(2)?];
        Some(numbers.lt(oldest))
    };
    (hip_says_so || outdated() == Some(true)).then(|| {
        let driver = driver.as_deref().unwrap_or("of unknown version");
        Diagnosis::new(
            Cause::DriverTooOld,
            format!("HIP {} is newer than its driver, amdgpu {driver}", hip.version_text()),
            "update the kernel or amdgpu-dkms, or use an older ROCm",
        )
    })
}

/// The driver loads no code from a compiler of a later major version.
pub(crate) fn nvidia_driver_too_old() -> Option<Diagnosis> {
    let (driver, minor) = cuda::driver_version()?;
    let major = nvrtc::installed().ok()?[0].major()?;
    (major > driver).then(|| {
        Diagnosis::new(
            Cause::DriverTooOld,
            format!("NVRTC {major} is newer than the driver, which serves CUDA {driver}.{minor}"),
            format!("update NVIDIA's driver, or {}", nvrtc::how_to_install(driver)),
        )
    })
}

/// A GPU in the kernel's topology, or an override, that this ROCm release has no target for.
pub(crate) fn gpu_unknown_to_rocm() -> Option<Diagnosis> {
    let known = &rocm::architectures(rocm::comgr().ok()?);
    let native = machine::kfd_nodes().into_iter().map(|node| node.gfx);
    let presented = machine::gfx_override().ok()?.map_or(native.collect(), |gfx| vec![gfx]);
    let mut names = presented.into_iter().filter(|gfx| gfx[0] > 0).map(machine::gfx_name);
    names.find(|name| !known.contains(name)).map(|name| unknown_architecture(&name, known))
}

/// What to do about a GPU whose architecture is not among the `known` ones.
pub(crate) fn unknown_architecture(name: &str, known: &[String]) -> Diagnosis {
    if matches!(machine::gfx_override(), Ok(Some(gfx)) if machine::gfx_name(gfx) == name) {
        let problem = format!("HSA_OVERRIDE_GFX_VERSION asks for {name}, which this ROCm lacks");
        return Diagnosis::new(
            Cause::BadOverride,
            problem,
            "unset it, or name a supported sibling",
        );
    }
    let problem = format!("this ROCm release does not support {name}");
    match sibling(name).filter(|gfx| known.contains(&machine::gfx_name(*gfx))) {
        Some(gfx @ [major, minor, stepping]) => Diagnosis::new(
            Cause::NeedsOverride,
            problem,
            format!(
                "set HSA_OVERRIDE_GFX_VERSION={major}.{minor}.{stepping} to run it as {}, or \
                 install a newer ROCm",
                machine::gfx_name(gfx)
            ),
        ),
        None => Diagnosis::new(Cause::UnsupportedGpu, problem, "install a newer ROCm"),
    }
}

/// An architecture whose code also runs on `name`: one of its family with no more registers.
fn sibling(name: &str) -> Option<[u32; 3]> {
    let (family, _stepping) = name.strip_prefix("gfx")?.split_at_checked(name.len() - 4)?;
    match (family, name) {
        (_, "gfx902" | "gfx909" | "gfx90c") => Some([9, 0, 0]),
        ("101", _) => Some([10, 1, 0]),
        ("103", _) => Some([10, 3, 0]),
        ("110" | "115", _) => Some([11, 0, 2]),
        ("120", _) => Some([12, 0, 0]),
        _ => None,
    }
}
