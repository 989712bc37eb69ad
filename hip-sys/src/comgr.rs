//! The code object manager: AMD's list of targets, disassembler and symbolizer.

use std::ffi::{c_char, c_int, c_void};

/// A comgr status.
pub type amd_comgr_status_t = c_int;
/// What a data object holds.
pub type amd_comgr_data_kind_t = c_int;

numbered_handles!(
    amd_comgr_data_t,
    amd_comgr_metadata_node_t,
    amd_comgr_disassembly_info_t,
    amd_comgr_symbolizer_info_t,
);

constants! {
    amd_comgr_status_t {
        AMD_COMGR_STATUS_SUCCESS = 0,
    }
    amd_comgr_data_kind_t {
        AMD_COMGR_DATA_KIND_EXECUTABLE = 8,
    }
}

function_table! {
    /// The functions of comgr.
    pub struct Comgr {
        required {
            fn amd_comgr_get_version(major: *mut usize, minor: *mut usize);
            fn amd_comgr_get_isa_count(count: *mut usize) -> amd_comgr_status_t;
            fn amd_comgr_get_isa_name(index: usize, name: *mut *const c_char) -> amd_comgr_status_t;
            fn amd_comgr_get_isa_metadata(name: *const c_char, metadata: *mut amd_comgr_metadata_node_t) -> amd_comgr_status_t;
            fn amd_comgr_destroy_metadata(metadata: amd_comgr_metadata_node_t) -> amd_comgr_status_t;
            fn amd_comgr_create_data(kind: amd_comgr_data_kind_t, data: *mut amd_comgr_data_t) -> amd_comgr_status_t;
            fn amd_comgr_release_data(data: amd_comgr_data_t) -> amd_comgr_status_t;
            fn amd_comgr_set_data(data: amd_comgr_data_t, size: usize, bytes: *const c_char) -> amd_comgr_status_t;
            fn amd_comgr_create_disassembly_info(
                isa: *const c_char,
                read: unsafe extern "C" fn(u64, *mut c_char, u64, *mut c_void) -> u64,
                print_instruction: unsafe extern "C" fn(*const c_char, *mut c_void),
                print_address: unsafe extern "C" fn(u64, *mut c_void),
                info: *mut amd_comgr_disassembly_info_t,
            ) -> amd_comgr_status_t;
            fn amd_comgr_destroy_disassembly_info(info: amd_comgr_disassembly_info_t) -> amd_comgr_status_t;
            fn amd_comgr_disassemble_instruction(
                info: amd_comgr_disassembly_info_t,
                address: u64,
                user_data: *mut c_void,
                size: *mut u64,
            ) -> amd_comgr_status_t;
            fn amd_comgr_create_symbolizer_info(
                code_object: amd_comgr_data_t,
                print: unsafe extern "C" fn(*const c_char, *mut c_void),
                info: *mut amd_comgr_symbolizer_info_t,
            ) -> amd_comgr_status_t;
            fn amd_comgr_destroy_symbolizer_info(info: amd_comgr_symbolizer_info_t) -> amd_comgr_status_t;
            fn amd_comgr_symbolize(info: amd_comgr_symbolizer_info_t, address: u64, is_code: bool, user_data: *mut c_void) -> amd_comgr_status_t;
        }
    }
}
