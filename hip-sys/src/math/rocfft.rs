//! rocFFT. Lengths and strides are listed innermost first.

use std::ffi::{c_int, c_void};

handles!(rocfft_plan, rocfft_plan_description, rocfft_execution_info);

constants! {
    c_int {
        rocfft_transform_type_complex_forward = 0,
        rocfft_transform_type_complex_inverse = 1,
        rocfft_transform_type_real_forward = 2,
        rocfft_transform_type_real_inverse = 3,
        rocfft_precision_single = 0,
        rocfft_precision_double = 1,
        rocfft_placement_inplace = 0,
        rocfft_placement_notinplace = 1,
        rocfft_array_type_complex_interleaved = 0,
        rocfft_array_type_real = 2,
        rocfft_array_type_hermitian_interleaved = 3,
        rocfft_status_success = 0,
        rocfft_status_failure = 1,
        rocfft_status_invalid_arg_value = 2,
        rocfft_status_invalid_dimensions = 3,
        rocfft_status_invalid_array_type = 4,
        rocfft_status_invalid_strides = 5,
        rocfft_status_invalid_distance = 6,
        rocfft_status_invalid_offset = 7,
        rocfft_status_invalid_work_buffer = 8,
    }
}

function_table! {
    /// The functions of `librocfft`.
    pub struct Rocfft {
        required {
            fn rocfft_setup() -> c_int;
            fn rocfft_plan_description_create(description: *mut rocfft_plan_description) -> c_int;
            fn rocfft_plan_description_destroy(description: rocfft_plan_description) -> c_int;
            fn rocfft_plan_description_set_data_layout(
                description: rocfft_plan_description, in_type: c_int, out_type: c_int,
                in_offsets: *const usize, out_offsets: *const usize,
                in_rank: usize, in_strides: *const usize, in_distance: usize,
                out_rank: usize, out_strides: *const usize, out_distance: usize,
            ) -> c_int;
            fn rocfft_plan_create(
                plan: *mut rocfft_plan, placement: c_int, transform: c_int, precision: c_int,
                rank: usize, lengths: *const usize, batch: usize,
                description: rocfft_plan_description,
            ) -> c_int;
            fn rocfft_plan_destroy(plan: rocfft_plan) -> c_int;
            fn rocfft_plan_get_work_buffer_size(plan: rocfft_plan, bytes: *mut usize) -> c_int;
            fn rocfft_execution_info_create(info: *mut rocfft_execution_info) -> c_int;
            fn rocfft_execution_info_destroy(info: rocfft_execution_info) -> c_int;
            fn rocfft_execution_info_set_stream(info: rocfft_execution_info, stream: *mut c_void) -> c_int;
            fn rocfft_execution_info_set_work_buffer(
                info: rocfft_execution_info, start: *mut c_void, bytes: usize,
            ) -> c_int;
            fn rocfft_execute(
                plan: rocfft_plan, inputs: *mut *mut c_void, outputs: *mut *mut c_void,
                info: rocfft_execution_info,
            ) -> c_int;
        }
    }
}
