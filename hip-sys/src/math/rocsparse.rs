//! rocSPARSE. Its generic `rocsparse_spmv` changed signature between releases; these did not.

use std::ffi::{c_int, c_void};

use super::Scalar;
use crate::hip::hipStream_t;

handles!(rocsparse_handle, rocsparse_mat_descr, rocsparse_mat_info);

constants! {
    c_int {
        rocsparse_operation_none = 111,
        rocsparse_operation_transpose = 112,
        rocsparse_index_base_zero = 0,
        rocsparse_action_numeric = 1,
        rocsparse_fill_mode_lower = 0,
        rocsparse_fill_mode_upper = 1,
        rocsparse_diag_type_non_unit = 0,
        rocsparse_diag_type_unit = 1,
        rocsparse_analysis_policy_force = 1,
        rocsparse_solve_policy_auto = 0,
        rocsparse_status_success = 0,
        rocsparse_status_invalid_handle = 1,
        rocsparse_status_not_implemented = 2,
        rocsparse_status_invalid_pointer = 3,
        rocsparse_status_invalid_size = 4,
        rocsparse_status_memory_error = 5,
        rocsparse_status_internal_error = 6,
        rocsparse_status_invalid_value = 7,
        rocsparse_status_arch_mismatch = 8,
    }
}

function_table! {
    /// The functions of `librocsparse` that serve every precision.
    pub struct Rocsparse {
        required {
            fn rocsparse_create_handle(handle: *mut rocsparse_handle) -> c_int;
            fn rocsparse_set_stream(handle: rocsparse_handle, stream: hipStream_t) -> c_int;
            fn rocsparse_create_mat_descr(description: *mut rocsparse_mat_descr) -> c_int;
            fn rocsparse_destroy_mat_descr(description: rocsparse_mat_descr) -> c_int;
            fn rocsparse_set_mat_fill_mode(description: rocsparse_mat_descr, triangle: c_int) -> c_int;
            fn rocsparse_set_mat_diag_type(description: rocsparse_mat_descr, diagonal: c_int) -> c_int;
            fn rocsparse_create_mat_info(info: *mut rocsparse_mat_info) -> c_int;
            fn rocsparse_destroy_mat_info(info: rocsparse_mat_info) -> c_int;
            fn rocsparse_csr2csc_buffer_size(
                handle: rocsparse_handle, m: c_int, n: c_int, entries: c_int,
                offsets: *const c_int, columns: *const c_int, action: c_int, bytes: *mut usize,
            ) -> c_int;
            fn rocsparse_csrgemm_nnz(
                handle: rocsparse_handle, op_a: c_int, op_b: c_int, m: c_int, n: c_int, k: c_int,
                a: rocsparse_mat_descr, a_entries: c_int, a_offsets: *const c_int, a_columns: *const c_int,
                b: rocsparse_mat_descr, b_entries: c_int, b_offsets: *const c_int, b_columns: *const c_int,
                d: rocsparse_mat_descr, d_entries: c_int, d_offsets: *const c_int, d_columns: *const c_int,
                c: rocsparse_mat_descr, c_offsets: *mut c_int, c_entries: *mut c_int,
                info: rocsparse_mat_info, work: *mut c_void,
            ) -> c_int;
        }
    }
}

family_table! {
    /// The functions of `librocsparse` that come in four precisions.
    pub struct RocsparseFamilies {
        fn csrmv[rocsparse_scsrmv, rocsparse_dcsrmv, rocsparse_ccsrmv, rocsparse_zcsrmv](
            handle: rocsparse_handle, op: c_int, m: c_int, n: c_int, entries: c_int,
            alpha: *const Scalar, description: rocsparse_mat_descr,
            values: *const Scalar, offsets: *const c_int, columns: *const c_int,
            info: rocsparse_mat_info, x: *const Scalar, beta: *const Scalar, y: *mut Scalar,
        ) -> c_int;
        fn csrmm[rocsparse_scsrmm, rocsparse_dcsrmm, rocsparse_ccsrmm, rocsparse_zcsrmm](
            handle: rocsparse_handle, op_a: c_int, op_b: c_int, m: c_int, n: c_int, k: c_int,
            entries: c_int, alpha: *const Scalar, description: rocsparse_mat_descr,
            values: *const Scalar, offsets: *const c_int, columns: *const c_int,
            b: *const Scalar, ldb: c_int, beta: *const Scalar, c: *mut Scalar, ldc: c_int,
        ) -> c_int;
    }
}

family_table! {
    /// The transposes, triangular solves, incomplete factorisations and products of two sparse
    /// matrices of `librocsparse`.
    pub struct RocsparseAlgebra {
        fn csr2csc[rocsparse_scsr2csc, rocsparse_dcsr2csc, rocsparse_ccsr2csc, rocsparse_zcsr2csc](
            handle: rocsparse_handle, m: c_int, n: c_int, entries: c_int,
            values: *const Scalar, offsets: *const c_int, columns: *const c_int,
            to_values: *mut Scalar, to_rows: *mut c_int, to_offsets: *mut c_int,
            action: c_int, base: c_int, work: *mut c_void,
        ) -> c_int;
        fn csrsv_buffer_size[
            rocsparse_scsrsv_buffer_size, rocsparse_dcsrsv_buffer_size,
            rocsparse_ccsrsv_buffer_size, rocsparse_zcsrsv_buffer_size,
        ](
            handle: rocsparse_handle, op: c_int, m: c_int, entries: c_int, description: rocsparse_mat_descr,
            values: *const Scalar, offsets: *const c_int, columns: *const c_int,
            info: rocsparse_mat_info, bytes: *mut usize,
        ) -> c_int;
        fn csrsv_analysis[
            rocsparse_scsrsv_analysis, rocsparse_dcsrsv_analysis,
            rocsparse_ccsrsv_analysis, rocsparse_zcsrsv_analysis,
        ](
            handle: rocsparse_handle, op: c_int, m: c_int, entries: c_int, description: rocsparse_mat_descr,
            values: *const Scalar, offsets: *const c_int, columns: *const c_int,
            info: rocsparse_mat_info, analysis_policy: c_int, solve_policy: c_int, work: *mut c_void,
        ) -> c_int;
        fn csrsv_solve[
            rocsparse_scsrsv_solve, rocsparse_dcsrsv_solve,
            rocsparse_ccsrsv_solve, rocsparse_zcsrsv_solve,
        ](
            handle: rocsparse_handle, op: c_int, m: c_int, entries: c_int,
            alpha: *const Scalar, description: rocsparse_mat_descr,
            values: *const Scalar, offsets: *const c_int, columns: *const c_int,
            info: rocsparse_mat_info, x: *const Scalar, y: *mut Scalar, policy: c_int, work: *mut c_void,
        ) -> c_int;
        fn csrilu0_buffer_size[
            rocsparse_scsrilu0_buffer_size, rocsparse_dcsrilu0_buffer_size,
            rocsparse_ccsrilu0_buffer_size, rocsparse_zcsrilu0_buffer_size,
        ](
            handle: rocsparse_handle, m: c_int, entries: c_int, description: rocsparse_mat_descr,
            values: *const Scalar, offsets: *const c_int, columns: *const c_int,
            info: rocsparse_mat_info, bytes: *mut usize,
        ) -> c_int;
        fn csrilu0_analysis[
            rocsparse_scsrilu0_analysis, rocsparse_dcsrilu0_analysis,
            rocsparse_ccsrilu0_analysis, rocsparse_zcsrilu0_analysis,
        ](
            handle: rocsparse_handle, m: c_int, entries: c_int, description: rocsparse_mat_descr,
            values: *const Scalar, offsets: *const c_int, columns: *const c_int,
            info: rocsparse_mat_info, analysis_policy: c_int, solve_policy: c_int, work: *mut c_void,
        ) -> c_int;
        fn csrilu0[rocsparse_scsrilu0, rocsparse_dcsrilu0, rocsparse_ccsrilu0, rocsparse_zcsrilu0](
            handle: rocsparse_handle, m: c_int, entries: c_int, description: rocsparse_mat_descr,
            values: *mut Scalar, offsets: *const c_int, columns: *const c_int,
            info: rocsparse_mat_info, policy: c_int, work: *mut c_void,
        ) -> c_int;
        fn csrgemm_buffer_size[
            rocsparse_scsrgemm_buffer_size, rocsparse_dcsrgemm_buffer_size,
            rocsparse_ccsrgemm_buffer_size, rocsparse_zcsrgemm_buffer_size,
        ](
            handle: rocsparse_handle, op_a: c_int, op_b: c_int, m: c_int, n: c_int, k: c_int,
            alpha: *const Scalar,
            a: rocsparse_mat_descr, a_entries: c_int, a_offsets: *const c_int, a_columns: *const c_int,
            b: rocsparse_mat_descr, b_entries: c_int, b_offsets: *const c_int, b_columns: *const c_int,
            beta: *const Scalar,
            d: rocsparse_mat_descr, d_entries: c_int, d_offsets: *const c_int, d_columns: *const c_int,
            info: rocsparse_mat_info, bytes: *mut usize,
        ) -> c_int;
        fn csrgemm[rocsparse_scsrgemm, rocsparse_dcsrgemm, rocsparse_ccsrgemm, rocsparse_zcsrgemm](
            handle: rocsparse_handle, op_a: c_int, op_b: c_int, m: c_int, n: c_int, k: c_int,
            alpha: *const Scalar,
            a: rocsparse_mat_descr, a_entries: c_int, a_values: *const Scalar,
            a_offsets: *const c_int, a_columns: *const c_int,
            b: rocsparse_mat_descr, b_entries: c_int, b_values: *const Scalar,
            b_offsets: *const c_int, b_columns: *const c_int,
            beta: *const Scalar,
            d: rocsparse_mat_descr, d_entries: c_int, d_values: *const Scalar,
            d_offsets: *const c_int, d_columns: *const c_int,
            c: rocsparse_mat_descr, c_values: *mut Scalar, c_offsets: *const c_int, c_columns: *mut c_int,
            info: rocsparse_mat_info, work: *mut c_void,
        ) -> c_int;
    }
}
