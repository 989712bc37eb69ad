//! What the operating system says about the GPUs, read without loading any vendor library.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use super::search::{Folder, variable};
use crate::base::diagnosis::{Cause, Diagnosis};

const AMD: &str = "0x1002";
const NVIDIA: &str = "0x10de";

/// A standard path such as `/dev/kfd`, moved under `ROCARRAY_SYSROOT` if that is set.
pub(crate) fn system_path(path: &str) -> PathBuf {
    match variable("ROCARRAY_SYSROOT") {
        Some(root) => root.join(path.trim_start_matches('/')),
        None => PathBuf::from(path),
    }
}

pub(crate) fn exists(path: &str) -> bool {
    system_path(path).exists()
}

fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(path).unwrap_or_default().trim().to_owned()
}

pub(crate) fn read_system(path: &str) -> String {
    read(system_path(path))
}

fn entries(folder: &str) -> Vec<PathBuf> {
    Folder::read(&system_path(folder)).starting_with("")
}

/// Whether the PCI bus has a display controller or an accelerator of this vendor.
fn on_pci_bus(vendor: &str) -> bool {
    entries("/sys/bus/pci/devices").iter().any(|device| {
        read(device.join("vendor")) == vendor && {
            let class = read(device.join("class"));
            class.starts_with("0x03") || class.starts_with("0x12")
        }
    })
}

pub(crate) fn has_amd_gpu() -> bool {
    !kfd_nodes().is_empty() || on_pci_bus(AMD) || (in_wsl() && has_radeon_driver_for_windows())
}

pub(crate) fn has_nvidia_gpu() -> bool {
    exists("/dev/nvidiactl")
        || on_pci_bus(NVIDIA)
        || (in_wsl() && exists("/usr/lib/wsl/lib/libcuda.so.1"))
}

/// Whether the GPUs are reached through Windows' driver. The PCI bus then hides their vendors.
pub(crate) fn in_wsl() -> bool {
    exists("/dev/dxg") && !exists("/dev/kfd")
}

/// WSL shows Windows' driver store here. A container inside WSL does not see it.
pub(crate) const WSL_DRIVERS: &str = "/usr/lib/wsl/drivers";

/// AMD's display drivers have names such as `u0390955.inf_amd64_53cfc5cd131b06d4`.
fn has_radeon_driver_for_windows() -> bool {
    Folder::read(&system_path(WSL_DRIVERS)).names.iter().any(|name| {
        let number = name.strip_prefix('u').and_then(|rest| rest.split_once(".inf_"));
        number.is_some_and(|(number, _)| number.parse::<u32>().is_ok())
    })
}

pub(crate) fn in_container() -> bool {
    exists("/.dockerenv")
        || exists("/run/.containerenv")
        || exists("/.singularity.d")
        || read_system("/proc/1/cgroup").contains("kubepods")
}

/// A GPU in the topology of AMD's kernel driver.
pub(crate) struct KfdNode {
    /// Major, minor and stepping of the instruction set. All zero under drivers that do not say.
    pub gfx: [u32; 3],
    pub render_minor: u32,
    pub pci_address: String,
    pub has_cpu_cores: bool,
}

pub(crate) fn kfd_nodes() -> Vec<KfdNode> {
    let node = |folder: &PathBuf| {
        let text = read(folder.join("properties"));
        let property = |name: &str| {
            let value = text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
            value.and_then(|value| value.trim().parse::<u32>().ok()).unwrap_or(0)
        };
        let version = property("gfx_target_version");
        (property("simd_count") > 0).then_some(KfdNode {
            gfx: [version / 10000, version / 100 % 100, version % 100],
            render_minor: property("drm_render_minor"),
            pci_address: pci_address(property("domain"), property("location_id")),
            has_cpu_cores: property("cpu_cores_count") > 0,
        })
    };
    entries("/sys/class/kfd/kfd/topology/nodes").iter().filter_map(node).collect()
}

/// A PCI address as HIP spells it, from its domain and the packed bus, device and function.
pub(crate) fn pci_address(domain: u32, packed: u32) -> String {
    format!("{domain:04x}:{:02x}:{:02x}.{}", packed >> 8 & 0xff, packed >> 3 & 0x1f, packed & 7)
}

/// Whether the GPU at this PCI address shares the host's memory. Its own instruction set decides,
/// since `presented` may come from an override.
pub(crate) fn is_apu(pci_address: &str, presented: &str) -> bool {
    const APUS: [&str; 9] = [
        "gfx902", "gfx909", "gfx90c", "gfx1013", "gfx1033", "gfx1035", "gfx1036", "gfx1103",
        "gfx115",
    ];
    let node = kfd_nodes().into_iter().find(|node| node.pci_address == pci_address);
    let native = node.as_ref().filter(|node| node.gfx[0] > 0).map(|node| gfx_name(node.gfx));
    let name = native.as_deref().unwrap_or(presented);
    node.is_some_and(|node| node.has_cpu_cores) || APUS.iter().any(|apu| name.starts_with(apu))
}

pub(crate) fn gfx_name([major, minor, stepping]: [u32; 3]) -> String {
    format!("gfx{major}{minor:x}{stepping:x}")
}

/// The instruction set that `HSA_OVERRIDE_GFX_VERSION` asks for, if it is set.
pub(crate) fn gfx_override() -> Result<Option<[u32; 3]>, Diagnosis> {
    // The per-node forms, such as `HSA_OVERRIDE_GFX_VERSION_1`, go through the same parser.
    const NAME: &str = "HSA_OVERRIDE_GFX_VERSION";
    let mut chosen = None;
    for (name, value) in env::vars_os() {
        let (name, value) = (name.to_string_lossy(), value.to_string_lossy());
        let Some(suffix) = name.strip_prefix(NAME) else { continue };
        if !suffix.trim_start_matches('_').bytes().all(|byte| byte.is_ascii_digit()) {
            continue;
        }
        let numbers: Option<Vec<u32>> =
            value.trim_start().split('.').map(|part| part.parse().ok()).collect();
        match numbers.as_deref() {
            Some(&[major @ 7..=63, minor @ 0..=15, stepping @ 0..=15]) => {
                chosen = Some([major, minor, stepping]);
            }
            _ => {
                return Err(Diagnosis::new(
                    Cause::BadOverride,
                    format!("{name} is {value:?}, which is not a GPU's major.minor.stepping"),
                    "unset it, or give three decimal numbers: 10.3.0 for gfx1030, 9.0.10 for gfx90a",
                ));
            }
        }
    }
    Ok(chosen)
}

fn try_open(path: &Path) -> io::Result<()> {
    fs::File::options().read(true).write(true).open(path).map(drop)
}

/// Checks that this process may open AMD's device files. A missing `/dev/kfd` passes, because the
/// runtime survives that.
pub(crate) fn check_amd_access() -> Result<(), Diagnosis> {
    if in_wsl() {
        return check_access(&system_path("/dev/dxg"));
    }
    let kfd = system_path("/dev/kfd");
    match try_open(&kfd) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        Err(error) => return Err(refused(&kfd, &error)),
        Ok(()) => {}
    }
    // A job is often given some of a machine's GPUs, so one usable render node is enough.
    let mut first_refusal = Ok(());
    for node in kfd_nodes() {
        let path = system_path(&format!("/dev/dri/renderD{}", node.render_minor));
        match try_open(&path) {
            Ok(()) => return Ok(()),
            Err(error) => first_refusal = first_refusal.and(Err(refused(&path, &error))),
        }
    }
    first_refusal
}

/// Checks that permissions do not keep this process from a device file.
pub(crate) fn check_access(path: &Path) -> Result<(), Diagnosis> {
    match try_open(path) {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => Err(refused(path, &error)),
        _ => Ok(()),
    }
}

pub(crate) fn amd_container_without(path: &Path) -> Diagnosis {
    Diagnosis::new(
        Cause::ContainerWithoutDevices,
        format!("this container was not given {}", path.display()),
        "start it with `--device /dev/kfd --device /dev/dri`",
    )
}

fn refused(path: &Path, error: &io::Error) -> Diagnosis {
    let problem = format!("cannot open {}: {error}", path.display());
    if error.kind() == io::ErrorKind::PermissionDenied {
        let (number, name) = group_of(path);
        let remedy = if in_container() {
            format!("start the container with `--group-add {number}` and `--device` for the file")
        } else {
            format!("join its group with `sudo usermod -aG {name} $USER`, then log in again")
        };
        Diagnosis::new(Cause::NoPermission, problem, remedy)
    } else if in_container() {
        amd_container_without(path)
    } else {
        Diagnosis::new(
            Cause::NoDriver,
            problem,
            "see why amdgpu failed: `sudo dmesg | grep amdgpu`",
        )
    }
}

/// The number and name of the group that owns a file.
fn group_of(path: &Path) -> (String, String) {
    #[cfg(unix)]
    let number = fs::metadata(path).map(|file| std::os::unix::fs::MetadataExt::gid(&file)).ok();
    #[cfg(not(unix))]
    let number = fs::metadata(path).ok().and(None::<u32>);
    let number = number.map_or_else(|| "render".into(), |number| number.to_string());
    let groups = read_system("/etc/group");
    let line = groups.lines().find(|line| line.split(':').nth(2) == Some(&number));
    let name = line.and_then(|line| line.split(':').next()).unwrap_or(&number).to_owned();
    (number, name)
}
