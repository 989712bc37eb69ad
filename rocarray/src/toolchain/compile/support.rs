//! Which targets the installed compilers know. hipRTC kills the process on one that it does not.

use std::ffi::CString;

use hip_sys::comgr::{AMD_COMGR_STATUS_SUCCESS, Comgr};
use hip_sys::nvrtc::Nvrtc;

use super::{CompileError, Job, Target, ptx};
use crate::toolchain::libraries::nvrtc;
use crate::{Result, toolchain::libraries};

/// Refuses a target that the compiler lacks. Gives `false` where that cannot be told in advance.
pub(super) fn check(job: &Job) -> Result<bool> {
    let target = &job.target;
    let refuse = |reason: String| Err(CompileError::unsupported(job, reason).into());
    if !target.is_amd() {
        let usable =
            |choice: &nvrtc::Choice| choice.ptx.is_none() || ptx::card_for(target).is_some();
        if nvrtc::choose(target)?.is_some_and(|choice| usable(&choice)) {
            return Ok(true);
        }
        let known = format!("NVRTC knows only {}", nvidia_architectures()?.join(", "));
        return refuse(match nvrtc::check_serves(target) {
            Ok(()) => known,
            Err(advice) => format!("{advice} ({known})"),
        });
    }
    libraries::hiprtc()?;
    let Ok(comgr) = libraries::comgr() else { return Ok(false) };
    let known = libraries::rocm::architectures(comgr);
    if !known.iter().any(|name| name == target.architecture()) {
        let advice = libraries::explain::unknown_architecture(target.architecture(), &known);
        return refuse(format!("{advice} (it supports {})", known.join(", ")));
    }
    if !has_features(comgr, target) {
        let features = target.features().collect::<Vec<_>>().join(":");
        return refuse(format!("{} cannot be built with {features}", target.architecture()));
    }
    // Some releases list the generic targets before their back end can emit them.
    Ok(!target.is_generic())
}

fn has_features(comgr: &Comgr, target: &Target) -> bool {
    let Ok(name) = CString::new(target.isa_name()) else { return false };
    let mut node = Default::default();
    // SAFETY: the pointers are valid for the call, and only a node that was made is destroyed.
    unsafe {
        (comgr.amd_comgr_get_isa_metadata)(name.as_ptr(), &mut node) == AMD_COMGR_STATUS_SUCCESS
            && (comgr.amd_comgr_destroy_metadata)(node) == AMD_COMGR_STATUS_SUCCESS
    }
}

/// What any of the installed NVRTCs builds for. It fails only if none of them loads.
pub(crate) fn nvidia_architectures() -> Result<Vec<String>> {
    let compilers = nvrtc::installed()?;
    let mut numbers: Vec<_> = compilers.iter().flat_map(|c| c.architectures()).flatten().collect();
    if numbers.is_empty() {
        compilers[0].table()?;
    }
    numbers.sort();
    numbers.dedup();
    Ok(numbers.iter().map(|number| format!("sm_{number}")).collect())
}

pub(crate) fn nvrtc_version(nvrtc: &Nvrtc) -> (i32, i32) {
    let (mut major, mut minor) = (0, 0);
    // SAFETY: the pointers are valid for the call.
    unsafe { (nvrtc.nvrtcVersion)(&mut major, &mut minor) };
    (major, minor)
}
