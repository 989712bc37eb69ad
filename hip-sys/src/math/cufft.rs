//! cuFFT. Lengths are listed outermost first.

use std::ffi::{c_int, c_void};

use crate::cuda::CUstream;

/// The number of a plan.
pub type cufftHandle = c_int;

constants! {
    c_int {
        CUFFT_FORWARD = -1,
        CUFFT_INVERSE = 1,
        CUFFT_R2C = 0x2a,
        CUFFT_C2R = 0x2c,
        CUFFT_C2C = 0x29,
        CUFFT_D2Z = 0x6a,
        CUFFT_Z2D = 0x6c,
        CUFFT_Z2Z = 0x69,
        CUFFT_SUCCESS = 0,
        CUFFT_INVALID_PLAN = 1,
        CUFFT_ALLOC_FAILED = 2,
        CUFFT_INVALID_VALUE = 4,
        CUFFT_INTERNAL_ERROR = 5,
        CUFFT_EXEC_FAILED = 6,
        CUFFT_SETUP_FAILED = 7,
        CUFFT_INVALID_SIZE = 8,
        CUFFT_NOT_SUPPORTED = 16,
    }
}

function_table! {
    /// The functions of `libcufft`.
    pub struct Cufft {
        required {
            fn cufftCreate(plan: *mut cufftHandle) -> c_int;
            fn cufftDestroy(plan: cufftHandle) -> c_int;
            fn cufftSetAutoAllocation(plan: cufftHandle, allocates: c_int) -> c_int;
            fn cufftMakePlanMany64(
                plan: cufftHandle, rank: c_int, lengths: *mut i64,
                in_lengths: *mut i64, in_stride: i64, in_distance: i64,
                out_lengths: *mut i64, out_stride: i64, out_distance: i64,
                transform: c_int, batch: i64, work_bytes: *mut usize,
            ) -> c_int;
            fn cufftSetStream(plan: cufftHandle, stream: CUstream) -> c_int;
            fn cufftSetWorkArea(plan: cufftHandle, start: *mut c_void) -> c_int;
            fn cufftXtExec(
                plan: cufftHandle, input: *mut c_void, output: *mut c_void, direction: c_int,
            ) -> c_int;
        }
    }
}
