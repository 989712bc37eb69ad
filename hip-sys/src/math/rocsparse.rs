//! rocSPARSE. Its generic `rocsparse_spmv` changed signature between releases; these did not.

use std::ffi::c_int;

use super::Scalar;
use crate::hip::hipStream_t;

handles!(rocsparse_handle, rocsparse_mat_descr, rocsparse_mat_info);

constants! {
    c_int {
        rocsparse_operation_none = 111,
        rocsparse_operation_transpose = 112,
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
