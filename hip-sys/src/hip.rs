//! The HIP runtime API, as ROCm 5.2 to 7.x export it.
//!
//! Only what keeps its number and layout through all of those versions is declared, apart from the
//! device properties, which have one struct for each layout.

use std::ffi::{c_char, c_float, c_int, c_uint, c_void};

/// A status code.
pub type hipError_t = c_int;
/// A device's ordinal.
pub type hipDevice_t = c_int;
/// One of the `hipDeviceAttribute*` constants.
pub type hipDeviceAttribute_t = c_int;
/// One of the `HIP_FUNC_ATTRIBUTE_*` constants.
pub type hipFunction_attribute = c_int;
/// The direction of a copy.
pub type hipMemcpyKind = c_int;
/// Advice about managed memory.
pub type hipMemoryAdvise = c_int;

handles!(
    hipStream_t,
    hipEvent_t,
    hipModule_t,
    hipFunction_t,
    hipGraph_t,
    hipGraphNode_t,
    hipGraphExec_t
);

constants! {
    hipError_t {
        hipSuccess = 0,
        hipErrorInvalidValue = 1,
        hipErrorOutOfMemory = 2,
        hipErrorInsufficientDriver = 35,
        hipErrorNoDevice = 100,
        hipErrorInvalidDevice = 101,
        hipErrorNotReady = 600,
        hipErrorPeerAccessAlreadyEnabled = 704,
    }
    hipDeviceAttribute_t {
        hipDeviceAttributeIntegrated = 16,
        hipDeviceAttributeL2CacheSize = 19,
        hipDeviceAttributeMaxBlockDimX = 26,
        hipDeviceAttributeMaxBlockDimY = 27,
        hipDeviceAttributeMaxBlockDimZ = 28,
        hipDeviceAttributeMaxGridDimX = 29,
        hipDeviceAttributeMaxGridDimY = 30,
        hipDeviceAttributeMaxGridDimZ = 31,
        hipDeviceAttributeMaxThreadsPerBlock = 56,
        hipDeviceAttributeMaxThreadsPerMultiProcessor = 57,
        hipDeviceAttributeMultiprocessorCount = 63,
        hipDeviceAttributePciBusId = 67,
        hipDeviceAttributePciDeviceId = 68,
        hipDeviceAttributeMaxSharedMemoryPerBlock = 74,
        hipDeviceAttributeWarpSize = 87,
    }
    hipFunction_attribute {
        HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 0,
        HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES = 1,
        HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES = 3,
    }
    hipMemcpyKind {
        hipMemcpyHostToDevice = 1,
        hipMemcpyDeviceToHost = 2,
        hipMemcpyDeviceToDevice = 3,
        hipMemcpyDefault = 4,
    }
    hipMemoryAdvise {
        hipMemAdviseSetCoarseGrain = 100,
    }
    c_uint {
        hipStreamNonBlocking = 1,
        hipEventDefault = 0,
        hipEventDisableTiming = 2,
        hipHostMallocPortable = 1,
        hipHostMallocMapped = 2,
        hipHostMallocCoherent = 0x4000_0000,
        hipHostRegisterPortable = 1,
        hipMemAttachGlobal = 1,
    }
}

/// Three sizes.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the fields are the header's")]
pub struct dim3 {
    pub x: u32,
    pub y: u32,
    pub z: u32,
}

/// A kernel node of a graph.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the fields are the header's")]
pub struct hipKernelNodeParams {
    pub blockDim: dim3,
    pub extra: *mut *mut c_void,
    pub func: *mut c_void,
    pub gridDim: dim3,
    pub kernelParams: *mut *mut c_void,
    pub sharedMemBytes: c_uint,
}

/// Device properties, with the one field that no attribute gives and the bytes around it.
#[repr(C, align(8))]
#[derive(Clone, Debug)]
pub struct DeviceProperties<const BEFORE: usize, const AFTER: usize> {
    before: [u8; BEFORE],
    /// The target with its features, such as `gfx90a:sramecc+:xnack-`.
    pub gcnArchName: [c_char; 256],
    after: [u8; AFTER],
}

impl<const BEFORE: usize, const AFTER: usize> Default for DeviceProperties<BEFORE, AFTER> {
    fn default() -> Self {
        Self { before: [0; BEFORE], gcnArchName: [0; 256], after: [0; AFTER] }
    }
}

/// `hipDeviceProp_t` up to ROCm 5.7: 792 bytes.
pub type hipDeviceProp_tR0000 = DeviceProperties<396, 140>;
/// `hipDeviceProp_t` from ROCm 6.0: 1472 bytes.
pub type hipDeviceProp_tR0600 = DeviceProperties<1160, 56>;

function_table! {
    /// The functions of `libamdhip64`.
    pub struct Hip {
        required {
            fn hipInit(flags: c_uint) -> hipError_t;
            fn hipRuntimeGetVersion(version: *mut c_int) -> hipError_t;
            fn hipDriverGetVersion(version: *mut c_int) -> hipError_t;
            fn hipGetErrorName(error: hipError_t) -> *const c_char;
            fn hipGetLastError() -> hipError_t;

            fn hipGetDeviceCount(count: *mut c_int) -> hipError_t;
            fn hipSetDevice(device: c_int) -> hipError_t;
            fn hipDeviceGetName(name: *mut c_char, len: c_int, device: hipDevice_t) -> hipError_t;
            fn hipDeviceGetPCIBusId(id: *mut c_char, len: c_int, device: c_int) -> hipError_t;
            fn hipDeviceTotalMem(bytes: *mut usize, device: hipDevice_t) -> hipError_t;
            fn hipDeviceGetAttribute(value: *mut c_int, attribute: hipDeviceAttribute_t, device: c_int) -> hipError_t;
            fn hipDeviceGetStreamPriorityRange(least: *mut c_int, greatest: *mut c_int) -> hipError_t;
            fn hipDeviceCanAccessPeer(can: *mut c_int, device: c_int, peer: c_int) -> hipError_t;
            fn hipDeviceEnablePeerAccess(peer: c_int, flags: c_uint) -> hipError_t;

            fn hipDeviceSynchronize() -> hipError_t;
            fn hipMemGetInfo(free: *mut usize, total: *mut usize) -> hipError_t;
            fn hipMalloc(pointer: *mut *mut c_void, bytes: usize) -> hipError_t;
            fn hipMallocManaged(pointer: *mut *mut c_void, bytes: usize, flags: c_uint) -> hipError_t;
            fn hipMemAdvise(pointer: *const c_void, bytes: usize, advice: hipMemoryAdvise, device: c_int) -> hipError_t;
            fn hipFree(pointer: *mut c_void) -> hipError_t;
            fn hipHostMalloc(pointer: *mut *mut c_void, bytes: usize, flags: c_uint) -> hipError_t;
            fn hipHostFree(pointer: *mut c_void) -> hipError_t;
            fn hipHostRegister(pointer: *mut c_void, bytes: usize, flags: c_uint) -> hipError_t;
            fn hipHostUnregister(pointer: *mut c_void) -> hipError_t;
            fn hipMemcpyAsync(to: *mut c_void, from: *const c_void, bytes: usize, kind: hipMemcpyKind, stream: hipStream_t) -> hipError_t;
            fn hipMemcpyPeerAsync(to: *mut c_void, to_device: c_int, from: *const c_void, from_device: c_int, bytes: usize, stream: hipStream_t) -> hipError_t;
            fn hipMemsetAsync(to: *mut c_void, value: c_int, bytes: usize, stream: hipStream_t) -> hipError_t;

            fn hipStreamCreateWithPriority(stream: *mut hipStream_t, flags: c_uint, priority: c_int) -> hipError_t;
            fn hipStreamDestroy(stream: hipStream_t) -> hipError_t;
            fn hipStreamQuery(stream: hipStream_t) -> hipError_t;
            fn hipStreamSynchronize(stream: hipStream_t) -> hipError_t;
            fn hipStreamWaitEvent(stream: hipStream_t, event: hipEvent_t, flags: c_uint) -> hipError_t;

            fn hipEventCreateWithFlags(event: *mut hipEvent_t, flags: c_uint) -> hipError_t;
            fn hipEventDestroy(event: hipEvent_t) -> hipError_t;
            fn hipEventRecord(event: hipEvent_t, stream: hipStream_t) -> hipError_t;
            fn hipEventQuery(event: hipEvent_t) -> hipError_t;
            fn hipEventSynchronize(event: hipEvent_t) -> hipError_t;
            fn hipEventElapsedTime(milliseconds: *mut c_float, start: hipEvent_t, end: hipEvent_t) -> hipError_t;

            fn hipModuleLoadData(module: *mut hipModule_t, image: *const c_void) -> hipError_t;
            fn hipModuleUnload(module: hipModule_t) -> hipError_t;
            fn hipModuleGetFunction(function: *mut hipFunction_t, module: hipModule_t, name: *const c_char) -> hipError_t;
            fn hipModuleGetGlobal(address: *mut *mut c_void, bytes: *mut usize, module: hipModule_t, name: *const c_char) -> hipError_t;
            fn hipFuncGetAttribute(value: *mut c_int, attribute: hipFunction_attribute, function: hipFunction_t) -> hipError_t;
            fn hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(groups: *mut c_int, function: hipFunction_t, group_size: c_int, shared_bytes: usize) -> hipError_t;
            fn hipModuleLaunchKernel(
                function: hipFunction_t,
                groups_x: c_uint, groups_y: c_uint, groups_z: c_uint,
                size_x: c_uint, size_y: c_uint, size_z: c_uint,
                shared_bytes: c_uint,
                stream: hipStream_t,
                parameters: *mut *mut c_void,
                extra: *mut *mut c_void,
            ) -> hipError_t;

            fn hipGraphCreate(graph: *mut hipGraph_t, flags: c_uint) -> hipError_t;
            fn hipGraphDestroy(graph: hipGraph_t) -> hipError_t;
            fn hipGraphAddKernelNode(node: *mut hipGraphNode_t, graph: hipGraph_t, after: *const hipGraphNode_t, count: usize, parameters: *const hipKernelNodeParams) -> hipError_t;
            fn hipGraphInstantiate(executable: *mut hipGraphExec_t, graph: hipGraph_t, failed: *mut hipGraphNode_t, log: *mut c_char, log_len: usize) -> hipError_t;
            fn hipGraphLaunch(executable: hipGraphExec_t, stream: hipStream_t) -> hipError_t;
            fn hipGraphExecDestroy(executable: hipGraphExec_t) -> hipError_t;
        }
        optional {
            fn hipGetDeviceProperties(properties: *mut hipDeviceProp_tR0000, device: c_int) -> hipError_t;
            fn hipGetDevicePropertiesR0600(properties: *mut hipDeviceProp_tR0600, device: c_int) -> hipError_t;
        }
    }
}
