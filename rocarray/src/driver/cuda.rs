//! NVIDIA's devices, through the CUDA driver and each device's primary context.

use std::ffi::{CStr, c_int, c_void};
use std::ptr;
use std::sync::OnceLock;

use hip_sys::cuda::*;

use super::*;

/// Calls a function of the table, and turns its status into a `Result`.
macro_rules! call {
    ($api:expr, $id:expr, $name:ident($($argument:expr),* $(,)?)) => {
        // SAFETY: each argument is a plain value, a pointer to a local, or a handle or an address
        // that the caller of the enclosing `unsafe fn` vouches for.
        check($api, $id, stringify!($name), unsafe { ($api.$name)($($argument),*) })
    };
    ($gpu:ident.$name:ident $arguments:tt) => {
        $gpu.bind().and_then(|_| call!($gpu.api, &$gpu.properties.id, $name $arguments))
    };
}

#[inline]
fn check(api: &Cuda, id: &str, call: &'static str, code: CUresult) -> Result<()> {
    if code == CUDA_SUCCESS {
        return Ok(());
    }
    let mut name = ptr::null();
    // SAFETY: the driver stores a static C string, or null for a status that it does not know.
    unsafe {
        (api.cuGetErrorName)(code, &mut name);
        Err(failure(id, call, code, name))
    }
}

struct CudaGpu {
    api: &'static Cuda,
    device: CUdevice,
    context: OnceLock<Handle>,
    properties: Properties,
}

/// Starts the driver and describes each device. One that cannot be described hides no other.
pub(crate) fn devices() -> Result<Vec<Result<Gpu>>> {
    Part::Cuda.check()?;
    let api = crate::toolchain::libraries::cuda()?;
    fork::note_driver(Part::Cuda);
    call!(api, "", cuInit(0))?;
    let count = output(|count| call!(api, "", cuDeviceGetCount(count)))?;
    Ok((0..count)
        .map(|ordinal| Ok(&*Box::leak(Box::new(describe(api, ordinal)?)) as Gpu))
        .collect())
}

fn describe(api: &'static Cuda, ordinal: c_int) -> Result<CudaGpu> {
    let id = format!("cuda:{ordinal}");
    let device = output(|device| call!(api, &id, cuDeviceGet(device, ordinal)))?;
    let get = |attribute| {
        output(|value| call!(api, &id, cuDeviceGetAttribute(value, attribute, device)))
            .map(|value| value as usize)
    };
    let axes = |x| Ok::<_, Error>([get(x)?, get(x + 1)?, get(x + 2)?]);
    let major = get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
    let minor = get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
    let properties = Properties {
        ordinal,
        name: text(|name, len| call!(api, &id, cuDeviceGetName(name, len, device)))?,
        target: Some(Target::new(&format!("sm_{major}{minor}"))?),
        pci_address: text(|bus, len| call!(api, &id, cuDeviceGetPCIBusId(bus, len, device))).ok(),
        integrated: get(CU_DEVICE_ATTRIBUTE_INTEGRATED)? != 0,
        memory_bytes: output(|bytes| call!(api, &id, cuDeviceTotalMem_v2(bytes, device)))?,
        limits: Limits {
            group_size: get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
            group_dims: axes(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X)?,
            grid_dims: axes(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X)?,
            items_per_axis: u64::MAX,
            shared_bytes: get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?,
            argument_bytes: 4096,
            compute_units: get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            items_per_unit: get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?,
            wave_size: get(CU_DEVICE_ATTRIBUTE_WARP_SIZE)?,
            l2_bytes: get(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)?,
        },
        id,
    };
    Ok(CudaGpu { api, device, context: OnceLock::new(), properties })
}

impl CudaGpu {
    /// A failure is not kept: another process may hold the device, or its memory, only for now.
    #[cold]
    fn start(&self) -> Result<Handle> {
        let Self { api, device, properties, .. } = self;
        let context =
            output(|new| call!(api, &properties.id, cuDevicePrimaryCtxRetain(new, *device)))?;
        Ok(*self.context.get_or_init(|| Handle(context)))
    }

    fn allocate_unified(&self, bytes: usize) -> Result<u64> {
        let concurrent = CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS;
        if output(|value| call!(self.cuDeviceGetAttribute(value, concurrent, self.device)))? == 0 {
            return Err(Error::invalid(format!(
                "{} has no unified arrays: its driver ends a process that reads one while any \
                 kernel runs",
                self.properties.id
            )));
        }
        output(|start| call!(self.cuMemAllocManaged(start, bytes, CU_MEM_ATTACH_GLOBAL)))
    }
}

impl Driver for CudaGpu {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    #[inline]
    fn bind(&self) -> Result<Handle> {
        Part::Cuda.check()?;
        let context = self.context.get().map_or_else(|| self.start(), |context| Ok(*context))?;
        call!(self.api, &self.properties.id, cuCtxSetCurrent(context.0)).map(|()| context)
    }

    fn free_bytes(&self) -> Result<usize> {
        output(|free| call!(self.cuMemGetInfo_v2(free, &mut 0)))
    }

    fn wait_idle(&self) -> Result<()> {
        call!(self.cuCtxSynchronize())
    }

    #[cfg(feature = "dlpack")]
    fn may_have_work(&self) -> Result<bool> {
        let Self { api, device, properties, .. } = self;
        output(|active| {
            call!(api, &properties.id, cuDevicePrimaryCtxGetState(*device, &mut 0, active))
        })
        .map(|active| active != 0)
    }

    fn priorities(&self) -> Result<[c_int; 2]> {
        let mut most = 0;
        Ok([output(|least| call!(self.cuCtxGetStreamPriorityRange(least, &mut most)))?, most])
    }

    fn enable_peer(&self, peer: Gpu) -> Result<bool> {
        let other = output(|device| call!(self.cuDeviceGet(device, peer.properties().ordinal)))?;
        if output(|can| call!(self.cuDeviceCanAccessPeer(can, self.device, other)))? == 0 {
            return Ok(false);
        }
        let context = peer.bind()?;
        unless(PEER_ALREADY_ENABLED, call!(self.cuCtxEnablePeerAccess(context.0, 0))).map(|_| true)
    }

    fn allocate(&self, kind: MemoryKind, bytes: usize) -> Result<Option<u64>> {
        let pinned = CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP;
        let start = match kind {
            MemoryKind::Device => output(|start| call!(self.cuMemAlloc_v2(start, bytes))),
            MemoryKind::Unified => self.allocate_unified(bytes),
            _ => output(|start| call!(self.cuMemHostAlloc(start, bytes, pinned)))
                .map(|start| start.expose_provenance() as u64),
        };
        unless(OUT_OF_MEMORY, start)
    }

    unsafe fn register(&self, address: u64, bytes: usize) -> Result<()> {
        call!(self.cuMemHostRegister_v2(address as *mut c_void, bytes, CU_MEMHOSTREGISTER_PORTABLE))
    }

    unsafe fn free(&self, kind: MemoryKind, address: u64) -> Result<()> {
        match kind {
            MemoryKind::Device | MemoryKind::Unified => call!(self.cuMemFree_v2(address)),
            MemoryKind::Pinned => call!(self.cuMemFreeHost(address as *mut c_void)),
            MemoryKind::Registered => call!(self.cuMemHostUnregister(address as *mut c_void)),
        }
    }

    unsafe fn copy(&self, stream: Handle, to: u64, from: u64, bytes: usize) -> Result<()> {
        call!(self.cuMemcpyAsync(to, from, bytes, stream.0))
    }

    unsafe fn copy_from_peer(
        &self,
        stream: Handle,
        to: u64,
        peer: Gpu,
        from: u64,
        bytes: usize,
    ) -> Result<()> {
        let (other, own) = (peer.bind()?, self.bind()?);
        call!(self.cuMemcpyPeerAsync(to, own.0, from, other.0, bytes, stream.0))
    }

    unsafe fn zero(&self, stream: Handle, to: u64, bytes: usize) -> Result<()> {
        call!(self.cuMemsetD8Async(to, 0, bytes, stream.0))
    }

    fn create_stream(&self, priority: c_int) -> Result<Handle> {
        output(|new| call!(self.cuStreamCreateWithPriority(new, CU_STREAM_NON_BLOCKING, priority)))
            .map(Handle)
    }

    unsafe fn stream_is_idle(&self, stream: Handle) -> Result<Option<bool>> {
        Ok(Some(unless(NOT_READY, call!(self.cuStreamQuery(stream.0)))?.is_some()))
    }

    unsafe fn synchronize_stream(&self, stream: Handle) -> Result<()> {
        call!(self.cuStreamSynchronize(stream.0))
    }

    unsafe fn wait_for_event(&self, stream: Handle, event: Handle) -> Result<()> {
        call!(self.cuStreamWaitEvent(stream.0, event.0, 0))
    }

    fn create_event(&self, timed: bool) -> Result<Handle> {
        let flags = if timed { CU_EVENT_DEFAULT } else { CU_EVENT_DISABLE_TIMING };
        output(|new| call!(self.cuEventCreate(new, flags))).map(Handle)
    }

    unsafe fn destroy_event(&self, event: Handle) -> Result<()> {
        call!(self.cuEventDestroy_v2(event.0))
    }

    unsafe fn record_event(&self, event: Handle, stream: Handle) -> Result<()> {
        call!(self.cuEventRecord(event.0, stream.0))
    }

    unsafe fn event_is_reached(&self, event: Handle) -> Result<bool> {
        Ok(unless(NOT_READY, call!(self.cuEventQuery(event.0)))?.is_some())
    }

    unsafe fn synchronize_event(&self, event: Handle) -> Result<()> {
        call!(self.cuEventSynchronize(event.0))
    }

    unsafe fn milliseconds(&self, start: Handle, end: Handle) -> Result<f32> {
        output(|time| call!(self.cuEventElapsedTime(time, start.0, end.0)))
    }

    unsafe fn load_module(&self, image: *const u8) -> Result<Handle> {
        output(|module| call!(self.cuModuleLoadData(module, image.cast()))).map(Handle)
    }

    unsafe fn unload_module(&self, module: Handle) -> Result<()> {
        call!(self.cuModuleUnload(module.0))
    }

    unsafe fn function(&self, module: Handle, symbol: &CStr) -> Result<(Handle, FunctionLimits)> {
        let function = output(|f| call!(self.cuModuleGetFunction(f, module.0, symbol.as_ptr())))?;
        let get = |attribute| output(|n| call!(self.cuFuncGetAttribute(n, attribute, function)));
        let static_shared_bytes = get(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)? as usize;
        // A function gets more than 48 KiB only if it asks.
        let room = self.properties.limits.shared_bytes.saturating_sub(static_shared_bytes) as c_int;
        call!(self.cuFuncSetAttribute(
            function,
            CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
            room
        ))?;
        let group_size = get(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)? as usize;
        let local_bytes = get(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)? as usize;
        Ok((Handle(function), FunctionLimits { group_size, static_shared_bytes, local_bytes }))
    }

    unsafe fn global(&self, module: Handle, symbol: &CStr) -> Result<(u64, usize)> {
        let mut bytes = 0;
        let start = output(|at| {
            call!(self.cuModuleGetGlobal_v2(at, &mut bytes, module.0, symbol.as_ptr()))
        })?;
        Ok((start, bytes))
    }

    unsafe fn groups_per_unit(
        &self,
        function: Handle,
        size: c_int,
        shared_bytes: usize,
    ) -> Result<c_int> {
        let f = function.0;
        output(|n| {
            call!(self.cuOccupancyMaxActiveBlocksPerMultiprocessor(n, f, size, shared_bytes))
        })
    }

    unsafe fn launch(&self, stream: Handle, call: Call) -> Result<()> {
        let Call { function, dispatch, parameters } = call;
        let Dispatch { groups: [gx, gy, gz], size: [x, y, z], shared_bytes } = *dispatch;
        call!(self.cuLaunchKernel(
            function.0,
            gx,
            gy,
            gz,
            x,
            y,
            z,
            shared_bytes,
            stream.0,
            parameters,
            ptr::null_mut()
        ))
    }

    fn create_graph(&self) -> Result<Handle> {
        output(|graph| call!(self.cuGraphCreate(graph, 0))).map(Handle)
    }

    unsafe fn add_node(&self, graph: Handle, after: Option<Handle>, call: Call) -> Result<Handle> {
        let Call { function, dispatch, parameters } = call;
        let Dispatch { groups, size, shared_bytes } = *dispatch;
        let node = CUDA_KERNEL_NODE_PARAMS_v1 {
            func: function.0,
            gridDimX: groups[0],
            gridDimY: groups[1],
            gridDimZ: groups[2],
            blockDimX: size[0],
            blockDimY: size[1],
            blockDimZ: size[2],
            sharedMemBytes: shared_bytes,
            kernelParams: parameters,
            extra: ptr::null_mut(),
        };
        let (list, count) = after.as_ref().map_or((ptr::null(), 0), |node| (&raw const node.0, 1));
        output(|new| call!(self.cuGraphAddKernelNode(new, graph.0, list, count, &node))).map(Handle)
    }

    unsafe fn instantiate(&self, graph: Handle) -> Result<Handle> {
        output(|new| call!(self.cuGraphInstantiateWithFlags(new, graph.0, 0))).map(Handle)
    }

    unsafe fn destroy_graph(&self, graph: Handle) -> Result<()> {
        call!(self.cuGraphDestroy(graph.0))
    }

    unsafe fn launch_graph(&self, stream: Handle, executable: Handle) -> Result<()> {
        call!(self.cuGraphLaunch(executable.0, stream.0))
    }

    unsafe fn destroy_executable(&self, executable: Handle) -> Result<()> {
        call!(self.cuGraphExecDestroy(executable.0))
    }
}
