//! The CUDA driver API, from version 11.4. Functions go by their exported names, suffix included.

use std::ffi::{c_char, c_float, c_int, c_uchar, c_uint, c_ulonglong, c_void};

/// A status code.
pub type CUresult = c_int;
/// A device.
pub type CUdevice = c_int;
/// An address on a device.
pub type CUdeviceptr = c_ulonglong;
/// One of the `CU_DEVICE_ATTRIBUTE_*` constants.
pub type CUdevice_attribute = c_int;
/// One of the `CU_FUNC_ATTRIBUTE_*` constants.
pub type CUfunction_attribute = c_int;
/// One of the `CU_JIT_*` options.
pub type CUjit_option = c_int;
/// One of the `CU_JIT_INPUT_*` constants.
pub type CUjitInputType = c_int;

handles!(CUlinkState);
handles!(CUcontext, CUstream, CUevent, CUmodule, CUfunction, CUgraph, CUgraphNode, CUgraphExec);

constants! {
    CUresult {
        CUDA_SUCCESS = 0,
        CUDA_ERROR_OUT_OF_MEMORY = 2,
        CUDA_ERROR_NO_DEVICE = 100,
        CUDA_ERROR_NOT_READY = 600,
        CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED = 704,
    }
    CUdevice_attribute {
        CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 1,
        CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X = 2,
        CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y = 3,
        CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z = 4,
        CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X = 5,
        CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y = 6,
        CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z = 7,
        CU_DEVICE_ATTRIBUTE_WARP_SIZE = 10,
        CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT = 16,
        CU_DEVICE_ATTRIBUTE_INTEGRATED = 18,
        CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE = 38,
        CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR = 39,
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75,
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76,
        CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS = 89,
        CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = 97,
    }
    CUjit_option {
        CU_JIT_ERROR_LOG_BUFFER = 5,
        CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES = 6,
        CU_JIT_GENERATE_LINE_INFO = 13,
    }
    CUjitInputType {
        CU_JIT_INPUT_PTX = 1,
    }
    CUfunction_attribute {
        CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 0,
        CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES = 1,
        CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES = 3,
        CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8,
    }
    c_uint {
        CU_STREAM_NON_BLOCKING = 1,
        CU_EVENT_DEFAULT = 0,
        CU_EVENT_DISABLE_TIMING = 2,
        CU_MEMHOSTALLOC_PORTABLE = 1,
        CU_MEMHOSTALLOC_DEVICEMAP = 2,
        CU_MEMHOSTREGISTER_PORTABLE = 1,
        CU_MEM_ATTACH_GLOBAL = 1,
    }
}

/// A kernel node of a graph, as the unsuffixed `cuGraphAddKernelNode` takes it.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the fields are the header's")]
pub struct CUDA_KERNEL_NODE_PARAMS_v1 {
    pub func: CUfunction,
    pub gridDimX: c_uint,
    pub gridDimY: c_uint,
    pub gridDimZ: c_uint,
    pub blockDimX: c_uint,
    pub blockDimY: c_uint,
    pub blockDimZ: c_uint,
    pub sharedMemBytes: c_uint,
    pub kernelParams: *mut *mut c_void,
    pub extra: *mut *mut c_void,
}

function_table! {
    /// The functions of `libcuda`.
    pub struct Cuda {
        required {
            fn cuInit(flags: c_uint) -> CUresult;
            fn cuDriverGetVersion(version: *mut c_int) -> CUresult;
            fn cuGetErrorName(error: CUresult, name: *mut *const c_char) -> CUresult;

            fn cuDeviceGetCount(count: *mut c_int) -> CUresult;
            fn cuDeviceGet(device: *mut CUdevice, ordinal: c_int) -> CUresult;
            fn cuDeviceGetName(name: *mut c_char, len: c_int, device: CUdevice) -> CUresult;
            fn cuDeviceGetPCIBusId(id: *mut c_char, len: c_int, device: CUdevice) -> CUresult;
            fn cuDeviceTotalMem_v2(bytes: *mut usize, device: CUdevice) -> CUresult;
            fn cuDeviceGetAttribute(value: *mut c_int, attribute: CUdevice_attribute, device: CUdevice) -> CUresult;
            fn cuDeviceCanAccessPeer(can: *mut c_int, device: CUdevice, peer: CUdevice) -> CUresult;
            fn cuDevicePrimaryCtxRetain(context: *mut CUcontext, device: CUdevice) -> CUresult;
            fn cuDevicePrimaryCtxGetState(device: CUdevice, flags: *mut c_uint, active: *mut c_int) -> CUresult;
            fn cuCtxSetCurrent(context: CUcontext) -> CUresult;
            fn cuCtxGetStreamPriorityRange(least: *mut c_int, greatest: *mut c_int) -> CUresult;
            fn cuCtxEnablePeerAccess(peer: CUcontext, flags: c_uint) -> CUresult;

            fn cuCtxSynchronize() -> CUresult;
            fn cuMemGetInfo_v2(free: *mut usize, total: *mut usize) -> CUresult;
            fn cuMemAlloc_v2(address: *mut CUdeviceptr, bytes: usize) -> CUresult;
            fn cuMemAllocManaged(address: *mut CUdeviceptr, bytes: usize, flags: c_uint) -> CUresult;
            fn cuMemFree_v2(address: CUdeviceptr) -> CUresult;
            fn cuMemHostAlloc(pointer: *mut *mut c_void, bytes: usize, flags: c_uint) -> CUresult;
            fn cuMemFreeHost(pointer: *mut c_void) -> CUresult;
            fn cuMemHostRegister_v2(pointer: *mut c_void, bytes: usize, flags: c_uint) -> CUresult;
            fn cuMemHostUnregister(pointer: *mut c_void) -> CUresult;
            fn cuMemcpyAsync(to: CUdeviceptr, from: CUdeviceptr, bytes: usize, stream: CUstream) -> CUresult;
            fn cuMemcpyPeerAsync(to: CUdeviceptr, to_context: CUcontext, from: CUdeviceptr, from_context: CUcontext, bytes: usize, stream: CUstream) -> CUresult;
            fn cuMemsetD8Async(to: CUdeviceptr, value: c_uchar, count: usize, stream: CUstream) -> CUresult;

            fn cuStreamCreateWithPriority(stream: *mut CUstream, flags: c_uint, priority: c_int) -> CUresult;
            fn cuStreamDestroy_v2(stream: CUstream) -> CUresult;
            fn cuStreamQuery(stream: CUstream) -> CUresult;
            fn cuStreamSynchronize(stream: CUstream) -> CUresult;
            fn cuStreamWaitEvent(stream: CUstream, event: CUevent, flags: c_uint) -> CUresult;

            fn cuEventCreate(event: *mut CUevent, flags: c_uint) -> CUresult;
            fn cuEventDestroy_v2(event: CUevent) -> CUresult;
            fn cuEventRecord(event: CUevent, stream: CUstream) -> CUresult;
            fn cuEventQuery(event: CUevent) -> CUresult;
            fn cuEventSynchronize(event: CUevent) -> CUresult;
            fn cuEventElapsedTime(milliseconds: *mut c_float, start: CUevent, end: CUevent) -> CUresult;

            fn cuLinkCreate_v2(count: c_uint, options: *mut CUjit_option, values: *mut *mut c_void, state: *mut CUlinkState) -> CUresult;
            fn cuLinkAddData_v2(
                state: CUlinkState,
                kind: CUjitInputType,
                data: *mut c_void,
                size: usize,
                name: *const c_char,
                count: c_uint,
                options: *mut CUjit_option,
                values: *mut *mut c_void,
            ) -> CUresult;
            fn cuLinkComplete(state: CUlinkState, cubin: *mut *mut c_void, size: *mut usize) -> CUresult;
            fn cuLinkDestroy(state: CUlinkState) -> CUresult;

            fn cuModuleLoadData(module: *mut CUmodule, image: *const c_void) -> CUresult;
            fn cuModuleUnload(module: CUmodule) -> CUresult;
            fn cuModuleGetFunction(function: *mut CUfunction, module: CUmodule, name: *const c_char) -> CUresult;
            fn cuModuleGetGlobal_v2(address: *mut CUdeviceptr, bytes: *mut usize, module: CUmodule, name: *const c_char) -> CUresult;
            fn cuFuncGetAttribute(value: *mut c_int, attribute: CUfunction_attribute, function: CUfunction) -> CUresult;
            fn cuFuncSetAttribute(function: CUfunction, attribute: CUfunction_attribute, value: c_int) -> CUresult;
            fn cuOccupancyMaxActiveBlocksPerMultiprocessor(groups: *mut c_int, function: CUfunction, group_size: c_int, shared_bytes: usize) -> CUresult;
            fn cuLaunchKernel(
                function: CUfunction,
                groups_x: c_uint, groups_y: c_uint, groups_z: c_uint,
                size_x: c_uint, size_y: c_uint, size_z: c_uint,
                shared_bytes: c_uint,
                stream: CUstream,
                parameters: *mut *mut c_void,
                extra: *mut *mut c_void,
            ) -> CUresult;

            fn cuGraphCreate(graph: *mut CUgraph, flags: c_uint) -> CUresult;
            fn cuGraphDestroy(graph: CUgraph) -> CUresult;
            fn cuGraphAddKernelNode(node: *mut CUgraphNode, graph: CUgraph, after: *const CUgraphNode, count: usize, parameters: *const CUDA_KERNEL_NODE_PARAMS_v1) -> CUresult;
            fn cuGraphInstantiateWithFlags(executable: *mut CUgraphExec, graph: CUgraph, flags: c_ulonglong) -> CUresult;
            fn cuGraphLaunch(executable: CUgraphExec, stream: CUstream) -> CUresult;
            fn cuGraphExecDestroy(executable: CUgraphExec) -> CUresult;
        }
    }
}
