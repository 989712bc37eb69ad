//! hipRTC, the run-time compiler. Early ROCm 5 releases keep these functions in the HIP library.

use std::ffi::{c_char, c_int};

/// A hipRTC status.
pub type hiprtcResult = c_int;

handles!(hiprtcProgram);

constants! {
    hiprtcResult {
        HIPRTC_SUCCESS = 0,
        HIPRTC_ERROR_INVALID_OPTION = 5,
        HIPRTC_ERROR_COMPILATION = 6,
    }
}

function_table! {
    /// The functions of hipRTC.
    pub struct Hiprtc {
        required {
            fn hiprtcGetErrorString(result: hiprtcResult) -> *const c_char;
            fn hiprtcCreateProgram(
                program: *mut hiprtcProgram,
                source: *const c_char,
                name: *const c_char,
                header_count: c_int,
                headers: *const *const c_char,
                header_names: *const *const c_char,
            ) -> hiprtcResult;
            fn hiprtcDestroyProgram(program: *mut hiprtcProgram) -> hiprtcResult;
            fn hiprtcCompileProgram(program: hiprtcProgram, count: c_int, options: *const *const c_char) -> hiprtcResult;
            fn hiprtcGetProgramLogSize(program: hiprtcProgram, size: *mut usize) -> hiprtcResult;
            fn hiprtcGetProgramLog(program: hiprtcProgram, log: *mut c_char) -> hiprtcResult;
            fn hiprtcGetCodeSize(program: hiprtcProgram, size: *mut usize) -> hiprtcResult;
            fn hiprtcGetCode(program: hiprtcProgram, code: *mut c_char) -> hiprtcResult;
            fn hiprtcAddNameExpression(program: hiprtcProgram, expression: *const c_char) -> hiprtcResult;
            fn hiprtcGetLoweredName(program: hiprtcProgram, expression: *const c_char, name: *mut *const c_char) -> hiprtcResult;
        }
    }
}
