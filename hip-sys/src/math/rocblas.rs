//! rocBLAS. Matrices are column-major.

use std::ffi::{c_char, c_int, c_void};

use super::Scalar;
use crate::hip::hipStream_t;

handles!(rocblas_handle);

constants! {
    c_int {
        rocblas_status_success = 0,
        rocblas_status_size_increased = 9,
        rocblas_status_size_unchanged = 10,
        rocblas_operation_none = 111,
        rocblas_operation_transpose = 112,
        rocblas_operation_conjugate_transpose = 113,
        rocblas_fill_upper = 121,
        rocblas_fill_lower = 122,
        rocblas_diagonal_non_unit = 131,
        rocblas_diagonal_unit = 132,
        rocblas_side_left = 141,
        rocblas_datatype_f16_r = 150,
        rocblas_datatype_f32_r = 151,
        rocblas_datatype_f64_r = 152,
        rocblas_datatype_f32_c = 154,
        rocblas_datatype_f64_c = 155,
        rocblas_datatype_bf16_r = 168,
        rocblas_atomics_not_allowed = 0,
        rocblas_gemm_algo_standard = 0,
    }
}

function_table! {
    /// The functions of `librocblas` that serve every precision.
    pub struct Rocblas {
        required {
            fn rocblas_create_handle(handle: *mut rocblas_handle) -> c_int;
            fn rocblas_set_stream(handle: rocblas_handle, stream: hipStream_t) -> c_int;
            fn rocblas_set_atomics_mode(handle: rocblas_handle, mode: c_int) -> c_int;
            fn rocblas_set_workspace(handle: rocblas_handle, start: *mut c_void, bytes: usize) -> c_int;
            fn rocblas_start_device_memory_size_query(handle: rocblas_handle) -> c_int;
            fn rocblas_stop_device_memory_size_query(handle: rocblas_handle, bytes: *mut usize) -> c_int;
            fn rocblas_status_to_string(status: c_int) -> *const c_char;
            fn rocblas_gemm_strided_batched_ex(
                handle: rocblas_handle, op_a: c_int, op_b: c_int, m: c_int, n: c_int, k: c_int,
                alpha: *const c_void,
                a: *const c_void, a_type: c_int, lda: c_int, a_stride: i64,
                b: *const c_void, b_type: c_int, ldb: c_int, b_stride: i64,
                beta: *const c_void,
                c: *const c_void, c_type: c_int, ldc: c_int, c_stride: i64,
                d: *mut c_void, d_type: c_int, ldd: c_int, d_stride: i64,
                batch: c_int, compute_type: c_int, algorithm: c_int, solution: i32, flags: u32,
            ) -> c_int;
        }
    }
}

family_table! {
    /// The functions of `librocblas` that come in four precisions.
    pub struct RocblasFamilies {
        fn gemv[rocblas_sgemv, rocblas_dgemv, rocblas_cgemv, rocblas_zgemv](
            handle: rocblas_handle, op: c_int, m: c_int, n: c_int, alpha: *const Scalar,
            a: *const Scalar, lda: c_int, x: *const Scalar, x_step: c_int,
            beta: *const Scalar, y: *mut Scalar, y_step: c_int,
        ) -> c_int;
        fn trsm[rocblas_strsm, rocblas_dtrsm, rocblas_ctrsm, rocblas_ztrsm](
            handle: rocblas_handle, side: c_int, fill: c_int, op: c_int, diagonal: c_int,
            m: c_int, n: c_int, alpha: *const Scalar,
            a: *const Scalar, lda: c_int, b: *mut Scalar, ldb: c_int,
        ) -> c_int;
    }
}
