//! cuSPARSE 12's generic interface. Its data types are the `CUDA_*` constants of [`super::cublas`].

use std::ffi::{c_char, c_int, c_void};

use super::Scalar;
use crate::cuda::CUstream;

handles!(cusparseHandle_t, cusparseSpMatDescr_t, cusparseDnVecDescr_t, cusparseDnMatDescr_t);
handles!(cusparseSpSVDescr_t, cusparseSpGEMMDescr_t, cusparseMatDescr_t, csrilu02Info_t);

constants! {
    c_int {
        CUSPARSE_OPERATION_NON_TRANSPOSE = 0,
        CUSPARSE_INDEX_32I = 2,
        CUSPARSE_INDEX_BASE_ZERO = 0,
        CUSPARSE_ORDER_ROW = 2,
        CUSPARSE_SPMV_ALG_DEFAULT = 0,
        CUSPARSE_SPMM_ALG_DEFAULT = 0,
        CUSPARSE_SPSV_ALG_DEFAULT = 0,
        CUSPARSE_SPGEMM_DEFAULT = 0,
        CUSPARSE_SPGEMM_ALG2 = 4,
        CUSPARSE_SPGEMM_ALG3 = 5,
        CUSPARSE_CSR2CSC_ALG1 = 1,
        CUSPARSE_ACTION_NUMERIC = 1,
        CUSPARSE_SPMAT_FILL_MODE = 0,
        CUSPARSE_SPMAT_DIAG_TYPE = 1,
        CUSPARSE_FILL_MODE_LOWER = 0,
        CUSPARSE_FILL_MODE_UPPER = 1,
        CUSPARSE_DIAG_TYPE_NON_UNIT = 0,
        CUSPARSE_DIAG_TYPE_UNIT = 1,
        CUSPARSE_SOLVE_POLICY_NO_LEVEL = 0,
        CUSPARSE_STATUS_INSUFFICIENT_RESOURCES = 11,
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
            fn cusparseCsr2cscEx2_bufferSize(
                handle: cusparseHandle_t, m: c_int, n: c_int, entries: c_int,
                values: *const c_void, offsets: *const c_int, columns: *const c_int,
                to_values: *mut c_void, to_offsets: *mut c_int, to_rows: *mut c_int,
                value_type: c_int, action: c_int, base: c_int, algorithm: c_int, bytes: *mut usize,
            ) -> c_int;
            fn cusparseCsr2cscEx2(
                handle: cusparseHandle_t, m: c_int, n: c_int, entries: c_int,
                values: *const c_void, offsets: *const c_int, columns: *const c_int,
                to_values: *mut c_void, to_offsets: *mut c_int, to_rows: *mut c_int,
                value_type: c_int, action: c_int, base: c_int, algorithm: c_int, work: *mut c_void,
            ) -> c_int;
            fn cusparseSpMatSetAttribute(
                matrix: cusparseSpMatDescr_t, attribute: c_int, value: *mut c_void, bytes: usize,
            ) -> c_int;
            fn cusparseSpSV_createDescr(analysis: *mut cusparseSpSVDescr_t) -> c_int;
            fn cusparseSpSV_destroyDescr(analysis: cusparseSpSVDescr_t) -> c_int;
            fn cusparseSpSV_bufferSize(
                handle: cusparseHandle_t, op: c_int, alpha: *const c_void,
                a: cusparseSpMatDescr_t, x: cusparseDnVecDescr_t, y: cusparseDnVecDescr_t,
                compute_type: c_int, algorithm: c_int, analysis: cusparseSpSVDescr_t, bytes: *mut usize,
            ) -> c_int;
            fn cusparseSpSV_analysis(
                handle: cusparseHandle_t, op: c_int, alpha: *const c_void,
                a: cusparseSpMatDescr_t, x: cusparseDnVecDescr_t, y: cusparseDnVecDescr_t,
                compute_type: c_int, algorithm: c_int, analysis: cusparseSpSVDescr_t, work: *mut c_void,
            ) -> c_int;
            fn cusparseSpSV_solve(
                handle: cusparseHandle_t, op: c_int, alpha: *const c_void,
                a: cusparseSpMatDescr_t, x: cusparseDnVecDescr_t, y: cusparseDnVecDescr_t,
                compute_type: c_int, algorithm: c_int, analysis: cusparseSpSVDescr_t,
            ) -> c_int;
        }
    }
}

function_table! {
    /// The products of two sparse matrices of `libcusparse`, from release 12.0.1 on.
    pub struct CusparseProducts {
        required {
            fn cusparseSpGEMM_createDescr(plan: *mut cusparseSpGEMMDescr_t) -> c_int;
            fn cusparseSpGEMM_destroyDescr(plan: cusparseSpGEMMDescr_t) -> c_int;
            fn cusparseSpGEMM_workEstimation(
                handle: cusparseHandle_t, op_a: c_int, op_b: c_int, alpha: *const c_void,
                a: cusparseSpMatDescr_t, b: cusparseSpMatDescr_t, beta: *const c_void, c: cusparseSpMatDescr_t,
                compute_type: c_int, algorithm: c_int, plan: cusparseSpGEMMDescr_t,
                bytes: *mut usize, work: *mut c_void,
            ) -> c_int;
            fn cusparseSpGEMM_estimateMemory(
                handle: cusparseHandle_t, op_a: c_int, op_b: c_int, alpha: *const c_void,
                a: cusparseSpMatDescr_t, b: cusparseSpMatDescr_t, beta: *const c_void, c: cusparseSpMatDescr_t,
                compute_type: c_int, algorithm: c_int, plan: cusparseSpGEMMDescr_t,
                share: f32, bytes: *mut usize, work: *mut c_void, compute_bytes: *mut usize,
            ) -> c_int;
            fn cusparseSpGEMM_compute(
                handle: cusparseHandle_t, op_a: c_int, op_b: c_int, alpha: *const c_void,
                a: cusparseSpMatDescr_t, b: cusparseSpMatDescr_t, beta: *const c_void, c: cusparseSpMatDescr_t,
                compute_type: c_int, algorithm: c_int, plan: cusparseSpGEMMDescr_t,
                bytes: *mut usize, work: *mut c_void,
            ) -> c_int;
            fn cusparseSpGEMM_copy(
                handle: cusparseHandle_t, op_a: c_int, op_b: c_int, alpha: *const c_void,
                a: cusparseSpMatDescr_t, b: cusparseSpMatDescr_t, beta: *const c_void, c: cusparseSpMatDescr_t,
                compute_type: c_int, algorithm: c_int, plan: cusparseSpGEMMDescr_t,
            ) -> c_int;
            fn cusparseSpMatGetSize(
                matrix: cusparseSpMatDescr_t, m: *mut i64, n: *mut i64, entries: *mut i64,
            ) -> c_int;
            fn cusparseCsrSetPointers(
                matrix: cusparseSpMatDescr_t, offsets: *mut c_void, columns: *mut c_void, values: *mut c_void,
            ) -> c_int;
        }
    }
}

function_table! {
    /// What [`CusparseIluFamilies`] needs beside its own functions.
    pub struct CusparseIlu {
        required {
            fn cusparseCreateMatDescr(description: *mut cusparseMatDescr_t) -> c_int;
            fn cusparseDestroyMatDescr(description: cusparseMatDescr_t) -> c_int;
            fn cusparseCreateCsrilu02Info(info: *mut csrilu02Info_t) -> c_int;
            fn cusparseDestroyCsrilu02Info(info: csrilu02Info_t) -> c_int;
        }
    }
}

family_table! {
    /// The incomplete LU factorisation of `libcusparse`. It is deprecated with no successor, so it
    /// loads apart from the rest.
    pub struct CusparseIluFamilies {
        fn csrilu02_buffer_size[
            cusparseScsrilu02_bufferSize, cusparseDcsrilu02_bufferSize,
            cusparseCcsrilu02_bufferSize, cusparseZcsrilu02_bufferSize,
        ](
            handle: cusparseHandle_t, m: c_int, entries: c_int, description: cusparseMatDescr_t,
            values: *mut Scalar, offsets: *const c_int, columns: *const c_int,
            info: csrilu02Info_t, bytes: *mut c_int,
        ) -> c_int;
        fn csrilu02_analysis[
            cusparseScsrilu02_analysis, cusparseDcsrilu02_analysis,
            cusparseCcsrilu02_analysis, cusparseZcsrilu02_analysis,
        ](
            handle: cusparseHandle_t, m: c_int, entries: c_int, description: cusparseMatDescr_t,
            values: *mut Scalar, offsets: *const c_int, columns: *const c_int,
            info: csrilu02Info_t, policy: c_int, work: *mut c_void,
        ) -> c_int;
        fn csrilu02[cusparseScsrilu02, cusparseDcsrilu02, cusparseCcsrilu02, cusparseZcsrilu02](
            handle: cusparseHandle_t, m: c_int, entries: c_int, description: cusparseMatDescr_t,
            values: *mut Scalar, offsets: *const c_int, columns: *const c_int,
            info: csrilu02Info_t, policy: c_int, work: *mut c_void,
        ) -> c_int;
    }
}
