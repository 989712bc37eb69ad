//! NVRTC, NVIDIA's run-time compiler, from CUDA 11.2 on.

use std::ffi::{c_char, c_int};

/// An NVRTC status.
pub type nvrtcResult = c_int;

handles!(nvrtcProgram);

constants! {
    nvrtcResult {
        NVRTC_SUCCESS = 0,
        NVRTC_ERROR_INVALID_OPTION = 5,
        NVRTC_ERROR_COMPILATION = 6,
    }
}

function_table! {
    /// The functions of NVRTC.
    pub struct Nvrtc {
        required {
            fn nvrtcVersion(major: *mut c_int, minor: *mut c_int) -> nvrtcResult;
            fn nvrtcGetNumSupportedArchs(count: *mut c_int) -> nvrtcResult;
            fn nvrtcGetSupportedArchs(architectures: *mut c_int) -> nvrtcResult;
            fn nvrtcGetErrorString(result: nvrtcResult) -> *const c_char;
            fn nvrtcCreateProgram(
                program: *mut nvrtcProgram,
                source: *const c_char,
                name: *const c_char,
                header_count: c_int,
                headers: *const *const c_char,
                header_names: *const *const c_char,
            ) -> nvrtcResult;
            fn nvrtcDestroyProgram(program: *mut nvrtcProgram) -> nvrtcResult;
            fn nvrtcCompileProgram(program: nvrtcProgram, count: c_int, options: *const *const c_char) -> nvrtcResult;
            fn nvrtcGetProgramLogSize(program: nvrtcProgram, size: *mut usize) -> nvrtcResult;
            fn nvrtcGetProgramLog(program: nvrtcProgram, log: *mut c_char) -> nvrtcResult;
            fn nvrtcGetCUBINSize(program: nvrtcProgram, size: *mut usize) -> nvrtcResult;
            fn nvrtcGetCUBIN(program: nvrtcProgram, code: *mut c_char) -> nvrtcResult;
            fn nvrtcGetPTXSize(program: nvrtcProgram, size: *mut usize) -> nvrtcResult;
            fn nvrtcGetPTX(program: nvrtcProgram, text: *mut c_char) -> nvrtcResult;
            fn nvrtcAddNameExpression(program: nvrtcProgram, expression: *const c_char) -> nvrtcResult;
            fn nvrtcGetLoweredName(program: nvrtcProgram, expression: *const c_char, name: *mut *const c_char) -> nvrtcResult;
        }
    }
}
