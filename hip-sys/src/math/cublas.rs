//! cuBLAS 12 and 13. Matrices are column-major.

use std::ffi::{c_char, c_int, c_void};

use super::Scalar;
use crate::cuda::CUstream;

handles!(cublasHandle_t);

constants! {
    c_int {
        CUBLAS_OP_N = 0,
        CUBLAS_OP_T = 1,
        CUBLAS_OP_C = 2,
        CUBLAS_FILL_MODE_LOWER = 0,
        CUBLAS_FILL_MODE_UPPER = 1,
        CUBLAS_DIAG_NON_UNIT = 0,
        CUBLAS_DIAG_UNIT = 1,
        CUBLAS_SIDE_LEFT = 0,
        CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION = 16,
        CUBLAS_COMPUTE_32F = 68,
        CUBLAS_COMPUTE_64F = 70,
        CUBLAS_GEMM_DEFAULT = -1,
        CUDA_R_32F = 0,
        CUDA_R_64F = 1,
        CUDA_R_16F = 2,
        CUDA_C_32F = 4,
        CUDA_C_64F = 5,
        CUDA_R_16BF = 14,
    }
}

function_table! {
    /// The functions of `libcublas` that serve every precision.
    pub struct Cublas {
        required {
            fn cublasCreate_v2(handle: *mut cublasHandle_t) -> c_int;
            fn cublasSetStream_v2(handle: cublasHandle_t, stream: CUstream) -> c_int;
            fn cublasSetMathMode(handle: cublasHandle_t, mode: c_int) -> c_int;
            fn cublasSetWorkspace_v2(handle: cublasHandle_t, start: *mut c_void, bytes: usize) -> c_int;
            fn cublasGetStatusName(status: c_int) -> *const c_char;
            fn cublasGemmStridedBatchedEx(
                handle: cublasHandle_t, op_a: c_int, op_b: c_int, m: c_int, n: c_int, k: c_int,
                alpha: *const c_void,
                a: *const c_void, a_type: c_int, lda: c_int, a_stride: i64,
                b: *const c_void, b_type: c_int, ldb: c_int, b_stride: i64,
                beta: *const c_void,
                c: *mut c_void, c_type: c_int, ldc: c_int, c_stride: i64,
                batch: c_int, compute_type: c_int, algorithm: c_int,
            ) -> c_int;
        }
    }
}

family_table! {
    /// The functions of `libcublas` that come in four precisions.
    pub struct CublasFamilies {
        fn gemv[cublasSgemv_v2, cublasDgemv_v2, cublasCgemv_v2, cublasZgemv_v2](
            handle: cublasHandle_t, op: c_int, m: c_int, n: c_int, alpha: *const Scalar,
            a: *const Scalar, lda: c_int, x: *const Scalar, x_step: c_int,
            beta: *const Scalar, y: *mut Scalar, y_step: c_int,
        ) -> c_int;
        fn trsm[cublasStrsm_v2, cublasDtrsm_v2, cublasCtrsm_v2, cublasZtrsm_v2](
            handle: cublasHandle_t, side: c_int, fill: c_int, op: c_int, diagonal: c_int,
            m: c_int, n: c_int, alpha: *const Scalar,
            a: *const Scalar, lda: c_int, b: *mut Scalar, ldb: c_int,
        ) -> c_int;
    }
}
