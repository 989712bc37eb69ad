//! Has NVIDIA's driver turn PTX into a cubin, for a GPU that is newer than every installed NVRTC.
//! The driver could load PTX as it is, but only a cubin describes its kernels' arguments.

use std::ffi::{CStr, c_void};
use std::{ptr, slice};

use hip_sys::cuda::*;

use super::job::Output;
use super::{CompileError, Job, Target, rtc};
use crate::toolchain::libraries::{self, cuda, nvrtc};
use crate::{Error, Result};

/// A GPU of this machine that is exactly `target`. The driver compiles only for those.
pub(super) fn card_for(target: &Target) -> Option<CUdevice> {
    let number = nvrtc::number(target);
    let card = cuda::cards().into_iter().find(|&(_, architecture)| architecture == number);
    // PTX for an older architecture lacks the instructions that a name such as `sm_90a` asks for.
    card.filter(|_| target.architecture() == format!("sm_{number}")).map(|(card, _)| card)
}

/// Replaces the PTX in an NVRTC's output with a cubin. Any other output stays as it is.
pub(super) fn finish(job: &Job, output: Output) -> Result<Output> {
    if job.target.is_amd() || output.code.starts_with(b"\x7fELF") {
        return Ok(output);
    }
    let Some(card) = card_for(&job.target) else {
        let reason = "it is newer than NVRTC, and this machine has no such GPU".into();
        return Err(CompileError::unsupported(job, reason).into());
    };
    let api = libraries::cuda()?;
    // A thread of its own leaves the caller's current context alone.
    let linked = rtc::on_own_thread(|| link(api, card, &output.code, job.line_tables));
    let code = linked.map_err(|log| Error::from(CompileError::from_log(job, log)))?;
    Ok(Output { code, ..output })
}

/// Gives the cubin, or the driver's log.
fn link(api: &Cuda, card: CUdevice, ptx: &[u8], line_tables: bool) -> Result<Vec<u8>, String> {
    let check = |status| if status == CUDA_SUCCESS { Ok(()) } else { Err(status) };
    let (mut ptx, mut log) = ([ptx, b"\0"].concat(), vec![0u8; 16 << 10]);
    let mut options =
        [CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, CU_JIT_GENERATE_LINE_INFO];
    // The driver takes a number in the place of a pointer.
    let number = ptr::without_provenance_mut::<c_void>;
    let mut values = [log.as_mut_ptr().cast(), number(log.len()), number(line_tables.into())];
    let (mut context, mut state) = (ptr::null_mut(), ptr::null_mut());
    // SAFETY: every pointer is to a local that outlives the linker's state, and each array has the
    // length given with it. The cubin belongs to the state, and is copied before that is destroyed.
    // The primary context stays retained, as it does for every device that the runtime uses.
    let linked = (|| unsafe {
        check((api.cuDevicePrimaryCtxRetain)(&mut context, card))?;
        check((api.cuCtxSetCurrent)(context))?;
        let count = options.len() as u32;
        check((api.cuLinkCreate_v2)(count, options.as_mut_ptr(), values.as_mut_ptr(), &mut state))?;
        let (text, len, name) = (ptx.as_mut_ptr().cast(), ptx.len(), c"kernel.ptx".as_ptr());
        let (no_options, no_values) = (ptr::null_mut(), ptr::null_mut());
        let added = (api.cuLinkAddData_v2)(
            state,
            CU_JIT_INPUT_PTX,
            text,
            len,
            name,
            0,
            no_options,
            no_values,
        );
        let (mut cubin, mut size) = (ptr::null_mut(), 0);
        let code = check(added)
            .and_then(|()| check((api.cuLinkComplete)(state, &mut cubin, &mut size)))
            .map(|()| slice::from_raw_parts(cubin.cast::<u8>(), size).to_vec());
        (api.cuLinkDestroy)(state);
        code
    })();
    linked.map_err(|status| match CStr::from_bytes_until_nul(&log) {
        Ok(log) if !log.is_empty() => log.to_string_lossy().into(),
        _ => format!("the driver could not compile PTX: status {status}"),
    })
}
