//! The HSA runtime, which lies under HIP and describes the machine.

use std::ffi::{c_int, c_void};

/// An HSA status.
pub type hsa_status_t = c_int;
/// The kind of an agent.
pub type hsa_device_type_t = c_int;
/// An agent's profile.
pub type hsa_profile_t = c_int;
/// An attribute of an agent, AMD's extensions included.
pub type hsa_agent_info_t = c_int;
/// A bit of an agent's memory properties.
pub type hsa_amd_agent_memory_properties_t = c_int;
/// An attribute of an instruction set.
pub type hsa_isa_info_t = c_int;
/// An attribute of a cache.
pub type hsa_cache_info_t = c_int;
/// An attribute of a memory pool.
pub type hsa_amd_memory_pool_info_t = c_int;
/// The address space of a memory pool.
pub type hsa_amd_segment_t = c_int;
/// A bit of a global pool's flags.
pub type hsa_amd_memory_pool_global_flag_t = c_int;
/// An attribute of an agent's relation to a pool.
pub type hsa_amd_agent_memory_pool_info_t = c_int;
/// Whether an agent can reach a pool.
pub type hsa_amd_memory_pool_access_t = c_int;

numbered_handles!(hsa_agent_t, hsa_isa_t, hsa_cache_t, hsa_amd_memory_pool_t);

constants! {
    hsa_status_t {
        HSA_STATUS_SUCCESS = 0,
        HSA_STATUS_ERROR_OUT_OF_RESOURCES = 0x1008,
    }
    hsa_device_type_t {
        HSA_DEVICE_TYPE_CPU = 0,
        HSA_DEVICE_TYPE_GPU = 1,
    }
    hsa_profile_t {
        HSA_PROFILE_FULL = 1,
    }
    hsa_agent_info_t {
        HSA_AGENT_INFO_NAME = 0,
        HSA_AGENT_INFO_PROFILE = 4,
        HSA_AGENT_INFO_WAVEFRONT_SIZE = 6,
        HSA_AGENT_INFO_DEVICE = 17,
        HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT = 0xA002,
        HSA_AMD_AGENT_INFO_BDFID = 0xA006,
        HSA_AMD_AGENT_INFO_PRODUCT_NAME = 0xA009,
        HSA_AMD_AGENT_INFO_DOMAIN = 0xA00F,
        HSA_AMD_AGENT_INFO_MEMORY_PROPERTIES = 0xA114,
    }
    hsa_amd_agent_memory_properties_t {
        HSA_AMD_MEMORY_PROPERTY_AGENT_IS_APU = 1,
    }
    hsa_isa_info_t {
        HSA_ISA_INFO_NAME_LENGTH = 0,
        HSA_ISA_INFO_NAME = 1,
    }
    hsa_cache_info_t {
        HSA_CACHE_INFO_LEVEL = 2,
        HSA_CACHE_INFO_SIZE = 3,
    }
    hsa_amd_memory_pool_info_t {
        HSA_AMD_MEMORY_POOL_INFO_SEGMENT = 0,
        HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS = 1,
        HSA_AMD_MEMORY_POOL_INFO_SIZE = 2,
        HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_ALLOWED = 5,
        HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_GRANULE = 6,
    }
    hsa_amd_segment_t {
        HSA_AMD_SEGMENT_GLOBAL = 0,
        HSA_AMD_SEGMENT_GROUP = 3,
    }
    hsa_amd_memory_pool_global_flag_t {
        HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT = 1,
        HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED = 4,
    }
    hsa_amd_agent_memory_pool_info_t {
        HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS = 0,
    }
    hsa_amd_memory_pool_access_t {
        HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED = 0,
        HSA_AMD_MEMORY_POOL_ACCESS_ALLOWED_BY_DEFAULT = 1,
        HSA_AMD_MEMORY_POOL_ACCESS_DISALLOWED_BY_DEFAULT = 2,
    }
}

function_table! {
    /// The functions of the HSA runtime.
    pub struct Hsa {
        required {
            fn hsa_init() -> hsa_status_t;
            fn hsa_iterate_agents(
                visit: unsafe extern "C" fn(hsa_agent_t, *mut c_void) -> hsa_status_t,
                data: *mut c_void,
            ) -> hsa_status_t;
            fn hsa_agent_get_info(agent: hsa_agent_t, attribute: hsa_agent_info_t, value: *mut c_void) -> hsa_status_t;
            fn hsa_agent_iterate_isas(
                agent: hsa_agent_t,
                visit: unsafe extern "C" fn(hsa_isa_t, *mut c_void) -> hsa_status_t,
                data: *mut c_void,
            ) -> hsa_status_t;
            fn hsa_isa_get_info_alt(isa: hsa_isa_t, attribute: hsa_isa_info_t, value: *mut c_void) -> hsa_status_t;
            fn hsa_agent_iterate_caches(
                agent: hsa_agent_t,
                visit: unsafe extern "C" fn(hsa_cache_t, *mut c_void) -> hsa_status_t,
                data: *mut c_void,
            ) -> hsa_status_t;
            fn hsa_cache_get_info(cache: hsa_cache_t, attribute: hsa_cache_info_t, value: *mut c_void) -> hsa_status_t;
            fn hsa_amd_agent_iterate_memory_pools(
                agent: hsa_agent_t,
                visit: unsafe extern "C" fn(hsa_amd_memory_pool_t, *mut c_void) -> hsa_status_t,
                data: *mut c_void,
            ) -> hsa_status_t;
            fn hsa_amd_memory_pool_get_info(
                pool: hsa_amd_memory_pool_t,
                attribute: hsa_amd_memory_pool_info_t,
                value: *mut c_void,
            ) -> hsa_status_t;
            fn hsa_amd_agent_memory_pool_get_info(
                agent: hsa_agent_t,
                pool: hsa_amd_memory_pool_t,
                attribute: hsa_amd_agent_memory_pool_info_t,
                value: *mut c_void,
            ) -> hsa_status_t;
        }
    }
}
