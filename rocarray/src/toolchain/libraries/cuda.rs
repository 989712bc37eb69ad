//! NVIDIA's driver library, and where its toolkits are found.

use std::path::Path;
use std::sync::OnceLock;

use hip_sys::cuda::*;

use super::search::Places;
use super::{broken, open};
use crate::base::diagnosis::{Cause, Diagnosis};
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

/// Starts the driver, and gives each GPU with the number of its architecture: 90 for `sm_90`.
pub(crate) fn cards() -> Vec<(CUdevice, u32)> {
    let (Ok(api), mut count) = (cuda(), 0) else { return Vec::new() };
    // SAFETY: the pointer is valid for the call. If the driver does not start, the count stays 0.
    unsafe {
        (api.cuInit)(0);
        (api.cuDeviceGetCount)(&mut count);
    }
    let describe = |ordinal| {
        let (mut card, mut major, mut minor) = (0, 0, 0);
        // SAFETY: the pointers are valid for the calls.
        let statuses = unsafe {
            [
                (api.cuDeviceGet)(&mut card, ordinal),
                (api.cuDeviceGetAttribute)(
                    &mut major,
                    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                    card,
                ),
                (api.cuDeviceGetAttribute)(
                    &mut minor,
                    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
                    card,
                ),
            ]
        };
        (statuses == [CUDA_SUCCESS; 3]).then_some((card, (10 * major + minor).cast_unsigned()))
    };
    (0..count).filter_map(describe).collect()
}
