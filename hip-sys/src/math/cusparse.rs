//! cuSPARSE 12's generic interface. Its data types are the `CUDA_*` constants of [`super::cublas`].

use std::ffi::{c_char, c_int, c_void};

use crate::cuda::CUstream;

handles!(cusparseHandle_t, cusparseSpMatDescr_t, cusparseDnVecDescr_t, cusparseDnMatDescr_t);

constants! {
    c_int {
        CUSPARSE_OPERATION_NON_TRANSPOSE = 0,
        CUSPARSE_INDEX_32I = 2,
        CUSPARSE_INDEX_BASE_ZERO = 0,
        CUSPARSE_ORDER_ROW = 2,
        CUSPARSE_SPMV_ALG_DEFAULT = 0,
        CUSPARSE_SPMM_ALG_DEFAULT = 0,
    }
}

function_table! {
    /// The functions of `libcusparse`.
    pub struct Cusparse {
        required {
            fn cusparseCreate(handle: *mut cusparseHandle_t) -> c_int;
            fn cusparseSetStream(handle: cusparseHandle_t, stream: CUstream) -> c_int;
            fn cusparseGetErrorName(status: c_int) -> *const c_char;
            fn cusparseCreateCsr(
                matrix: *mut cusparseSpMatDescr_t, m: i64, n: i64, entries: i64,
                offsets: *mut c_void, columns: *mut c_void, values: *mut c_void,
                offset_type: c_int, column_type: c_int, base: c_int, value_type: c_int,
            ) -> c_int;
            fn cusparseCreateDnVec(
                vector: *mut cusparseDnVecDescr_t, len: i64, values: *mut c_void, value_type: c_int,
            ) -> c_int;
            fn cusparseCreateDnMat(
                matrix: *mut cusparseDnMatDescr_t, m: i64, n: i64, ld: i64,
                values: *mut c_void, value_type: c_int, order: c_int,
            ) -> c_int;
            fn cusparseDestroySpMat(matrix: cusparseSpMatDescr_t) -> c_int;
            fn cusparseDestroyDnVec(vector: cusparseDnVecDescr_t) -> c_int;
            fn cusparseDestroyDnMat(matrix: cusparseDnMatDescr_t) -> c_int;
            fn cusparseSpMV_bufferSize(
                handle: cusparseHandle_t, op: c_int, alpha: *const c_void,
                a: cusparseSpMatDescr_t, x: cusparseDnVecDescr_t,
                beta: *const c_void, y: cusparseDnVecDescr_t,
                compute_type: c_int, algorithm: c_int, bytes: *mut usize,
            ) -> c_int;
            fn cusparseSpMV(
                handle: cusparseHandle_t, op: c_int, alpha: *const c_void,
                a: cusparseSpMatDescr_t, x: cusparseDnVecDescr_t,
                beta: *const c_void, y: cusparseDnVecDescr_t,
                compute_type: c_int, algorithm: c_int, work: *mut c_void,
            ) -> c_int;
            fn cusparseSpMM_bufferSize(
                handle: cusparseHandle_t, op_a: c_int, op_b: c_int, alpha: *const c_void,
                a: cusparseSpMatDescr_t, b: cusparseDnMatDescr_t,
                beta: *const c_void, c: cusparseDnMatDescr_t,
                compute_type: c_int, algorithm: c_int, bytes: *mut usize,
            ) -> c_int;
            fn cusparseSpMM(
                handle: cusparseHandle_t, op_a: c_int, op_b: c_int, alpha: *const c_void,
                a: cusparseSpMatDescr_t, b: cusparseDnMatDescr_t,
                beta: *const c_void, c: cusparseDnMatDescr_t,
                compute_type: c_int, algorithm: c_int, work: *mut c_void,
            ) -> c_int;
        }
    }
}
