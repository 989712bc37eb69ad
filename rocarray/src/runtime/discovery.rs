//! Finds each vendor's devices once, and picks the default.

use std::sync::LazyLock;

use super::{Backend, Device, warn};
use crate::base::diagnosis::Diagnosis;
use crate::base::target::Vendor;
use crate::driver::{self, Gpu, rehearsal};
use crate::toolchain::bundle::installed;
use crate::toolchain::libraries::{self, explain};
use crate::{Error, Result};

/// One vendor's devices by ordinal, or why its driver did not start.
pub(crate) type Found = Result<Vec<Result<Device>>>;

fn adopt(backend: Backend, real: fn() -> Result<Vec<Result<Gpu>>>) -> Found {
    let gpus = rehearsal::devices(backend == Backend::Hip).unwrap_or_else(real);
    let device = |gpu: Gpu| Device::new(backend, Some(gpu), gpu.properties());
    Ok(gpus?.into_iter().map(|gpu| gpu.map(device)).collect())
}

pub(crate) fn amd() -> &'static Found {
    static FOUND: LazyLock<Found> = LazyLock::new(|| adopt(Backend::Hip, driver::hip_devices));
    &FOUND
}

pub(crate) fn nvidia() -> &'static Found {
    static FOUND: LazyLock<Found> = LazyLock::new(|| adopt(Backend::Cuda, driver::cuda_devices));
    &FOUND
}

fn devices(found: &'static Found) -> impl Iterator<Item = Device> {
    found.iter().flatten().flatten().cloned()
}

pub(super) fn gpus() -> impl Iterator<Item = Device> {
    devices(amd()).chain(devices(nvidia()))
}

/// A vendor's devices, or why it has none.
fn listed(backend: Backend) -> Result<&'static [Result<Device>], Diagnosis> {
    let is_amd = backend == Backend::Hip;
    match if is_amd { amd() } else { nvidia() } {
        Ok(listed) if !listed.is_empty() => Ok(listed),
        none if is_amd => Err(explain::amd(none.as_ref().err())),
        none => Err(explain::nvidia(none.as_ref().err())),
    }
}

/// The device that a name such as `hip:0` selects. Only that vendor's libraries are loaded.
pub(super) fn named(name: &str) -> Result<Device> {
    let refuse = |reason: String| Error::NoDevice { wanted: name.to_owned(), reason };
    let lower = name.to_ascii_lowercase();
    let (vendor, number) = lower.split_once(':').unwrap_or((&lower, "0"));
    let (vendor, number) = (vendor.trim(), number.trim());
    let (backend, ordinal) = match (vendor, number, number.parse::<usize>()) {
        ("cpu", "0" | "wave32", _) => return Ok(Device::cpu()),
        ("cpu", "wave64", _) => return Ok(Device::cpu_wave64()),
        ("hip", _, Ok(ordinal)) => (Backend::Hip, ordinal),
        ("cuda", _, Ok(ordinal)) => (Backend::Cuda, ordinal),
        _ => return Err(refuse("expected `hip:N`, `cuda:N`, `cpu` or `cpu:wave64`".into())),
    };
    let listed = listed(backend).map_err(|why| refuse(why.to_string()))?;
    match listed.get(ordinal) {
        Some(device) => device.clone().map_err(|error| refuse(error.to_string())),
        None => Err(refuse(match listed.len() {
            1 => format!("the only {vendor} device is {vendor}:0"),
            count => format!("the {vendor} devices are {vendor}:0 to {vendor}:{}", count - 1),
        })),
    }
}

#[inline]
pub(super) fn default_device() -> Result<Device> {
    static DEFAULT: LazyLock<Result<Device>> =
        LazyLock::new(|| match libraries::search::variable("ROCARRAY_DEVICE") {
            Some(name) => named(&name.to_string_lossy()).map_err(|error| match error {
                Error::NoDevice { wanted, reason } => {
                    Error::NoDevice { wanted, reason: format!("{reason} (set by ROCARRAY_DEVICE)") }
                }
                other => other,
            }),
            // A rehearsal that fell back on the CPU would find no kernels.
            None => match rehearsal::devices(true) {
                Some(gpus) => named(if gpus?.is_empty() { "cuda" } else { "hip" }),
                None => Ok(best()),
            },
        });
    DEFAULT.clone()
}

/// Whether kernels can be had for a GPU and run on it.
fn check_usable(device: &Device) -> Result<()> {
    let unbundled = device.target().filter(|target| !installed::may_serve(target));
    if let (Some(target), Backend::Cuda) = (unbundled, device.backend()) {
        libraries::nvrtc::check_serves(target)?;
    } else if let (Some(target), Ok(comgr)) = (unbundled, libraries::comgr()) {
        let known = libraries::rocm::architectures(comgr);
        if !known.iter().any(|name| name == target.architecture()) {
            return Err(explain::unknown_architecture(target.architecture(), &known).into());
        }
    }
    device.gpu().map_or(Ok(()), |gpu| gpu.bind().map(drop))
}

/// The first usable GPU, discrete before integrated and AMD before NVIDIA; else the CPU.
fn best() -> Device {
    let mut problems = Vec::new();
    for integrated in [false, true] {
        for vendor in [amd, nvidia] {
            for device in devices(vendor()).filter(|device| device.is_integrated() == integrated) {
                match check_usable(&device) {
                    Ok(()) => return device,
                    Err(error) => problems.push(format!("{device:?} is unusable: {error}")),
                }
            }
        }
    }
    for (vendor, backend) in [(Vendor::Amd, Backend::Hip), (Vendor::Nvidia, Backend::Cuda)] {
        if vendor.has_hardware() {
            let problem = match listed(backend) {
                Ok(listed) => {
                    listed.iter().find_map(|device| device.as_ref().err()).map(Error::to_string)
                }
                Err(diagnosis) => Some(diagnosis.to_string()),
            };
            problems
                .extend(problem.map(|problem| format!("an {vendor} GPU is unusable: {problem}")));
        }
    }
    if !problems.is_empty() {
        warn(format_args!(
            "running on the CPU, because {}. `rocarray doctor` says more; ROCARRAY_DEVICE=cpu \
             silences this.",
            problems.join(", and ")
        ));
    }
    Device::cpu()
}
