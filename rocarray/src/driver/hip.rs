//! AMD's devices, through the HIP runtime.

use std::ffi::{CStr, c_int, c_void};
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering};

use hip_sys::hip::*;
use parking_lot::RwLock;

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
fn check(api: &Hip, id: &str, call: &'static str, code: hipError_t) -> Result<()> {
    if code == hipSuccess {
        return Ok(());
    }
    // SAFETY: neither call takes a pointer, and the name is a static C string. HIP keeps the last
    // error for each thread, where a vendor library would find it and take it for its own.
    unsafe {
        (api.hipGetLastError)();
        Err(failure(id, call, code, (api.hipGetErrorName)(code)))
    }
}

struct HipGpu {
    api: &'static Hip,
    /// Major × 10,000,000 + minor × 100,000 + patch.
    version: c_int,
    properties: Properties,
    /// Held for writing by a call that frees memory, and for reading by the calls that queue a marker
    /// for HIP's callback thread and return: stream queries, waits for events, and graph launches.
    ///
    /// To free memory, HIP waits for each stream. If another thread queues such a marker just then,
    /// HIP sleeps on the marker's signal, and can hang as [`Stream::may_hang_in_copies`] describes.
    /// A stream wait needs no lock: it polls its own marker's signal, and HSA lets no second thread
    /// sleep on a signal that has a waiter.
    freeing: RwLock<()>,
    /// Whether a stream has been made, and with it HIP's own kernels.
    has_stream: AtomicBool,
}

/// Starts the runtime and describes each device. One that cannot be described hides no other.
pub(crate) fn devices() -> Result<Vec<Result<Gpu>>> {
    Part::Hip.check()?;
    let api = crate::toolchain::libraries::hip()?;
    fork::note_driver(Part::Hip);
    call!(api, "", hipInit(0))?;
    let version = output(|version| call!(api, "", hipRuntimeGetVersion(version)))?;
    let count = output(|count| call!(api, "", hipGetDeviceCount(count)))?;
    let gpu = |properties| {
        let (freeing, has_stream) = Default::default();
        &*Box::leak(Box::new(HipGpu { api, version, properties, freeing, has_stream })) as Gpu
    };
    Ok((0..count).map(|ordinal| describe(api, ordinal).map(gpu)).collect())
}

fn describe(api: &Hip, ordinal: c_int) -> Result<Properties> {
    let id = format!("hip:{ordinal}");
    let get = |attribute| {
        output(|value| call!(api, &id, hipDeviceGetAttribute(value, attribute, ordinal)))
            .map(|value| value as u32 as usize)
    };
    let target = Target::new(&architecture(api, &id, ordinal)?)?;
    let limits = Limits {
        group_size: get(hipDeviceAttributeMaxThreadsPerBlock)?,
        group_dims: [
            get(hipDeviceAttributeMaxBlockDimX)?,
            get(hipDeviceAttributeMaxBlockDimY)?,
            get(hipDeviceAttributeMaxBlockDimZ)?,
        ],
        grid_dims: [
            get(hipDeviceAttributeMaxGridDimX)?,
            get(hipDeviceAttributeMaxGridDimY)?,
            get(hipDeviceAttributeMaxGridDimZ)?,
        ],
        // A dispatch packet holds each axis's work-items in 32 bits.
        items_per_axis: u32::MAX.into(),
        shared_bytes: get(hipDeviceAttributeMaxSharedMemoryPerBlock)?,
        argument_bytes: 4096,
        compute_units: get(hipDeviceAttributeMultiprocessorCount)?,
        items_per_unit: get(hipDeviceAttributeMaxThreadsPerMultiProcessor)?,
        wave_size: target.wave_size(),
        l2_bytes: get(hipDeviceAttributeL2CacheSize).unwrap_or(0),
    };
    let name = text(|name, len| call!(api, &id, hipDeviceGetName(name, len, ordinal)))?;
    let pci_address =
        text(|bus, len| call!(api, &id, hipDeviceGetPCIBusId(bus, len, ordinal))).ok();
    // The attribute below is not set for every APU by every release.
    let address = pci_address.as_deref().unwrap_or_default();
    let is_apu = crate::toolchain::libraries::machine::is_apu(address, target.architecture());
    Ok(Properties {
        ordinal,
        name: if name.is_empty() { format!("AMD {}", target.architecture()) } else { name },
        integrated: get(hipDeviceAttributeIntegrated)? != 0 || is_apu,
        pci_address,
        memory_bytes: output(|bytes| call!(api, &id, hipDeviceTotalMem(bytes, ordinal)))?,
        target: Some(target),
        limits,
        id,
    })
}

/// `gcnArchName`, from whichever layout of the properties this runtime has.
fn architecture(api: &Hip, id: &str, ordinal: c_int) -> Result<String> {
    fn read<const BEFORE: usize, const AFTER: usize>(
        get: unsafe extern "C" fn(*mut DeviceProperties<BEFORE, AFTER>, c_int) -> hipError_t,
        ordinal: c_int,
    ) -> (hipError_t, String) {
        let mut properties = DeviceProperties::default();
        // SAFETY: the struct has the layout that this symbol fills.
        (unsafe { get(&mut properties, ordinal) }, until_nul(&properties.gcnArchName))
    }
    let (code, name) = match (api.hipGetDevicePropertiesR0600, api.hipGetDeviceProperties) {
        (Some(get), _) => read(get, ordinal),
        (None, Some(get)) => read(get, ordinal),
        (None, None) => {
            return Err(Error::invalid("the HIP library has no hipGetDeviceProperties"));
        }
    };
    check(api, id, "hipGetDeviceProperties", code).map(|()| name)
}

fn pointer(address: u64) -> *mut c_void {
    ptr::with_exposed_provenance_mut(address as usize)
}

impl Driver for HipGpu {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn bind(&self) -> Result<Handle> {
        Part::Hip.check()?;
        call!(self.api, &self.properties.id, hipSetDevice(self.properties.ordinal))?;
        Ok(Handle(ptr::null_mut()))
    }

    fn free_bytes(&self) -> Result<usize> {
        output(|free| call!(self.hipMemGetInfo(free, &mut 0)))
    }

    fn wait_idle(&self) -> Result<()> {
        call!(self.hipDeviceSynchronize())
    }

    fn priorities(&self) -> Result<[c_int; 2]> {
        let [mut least, mut most] = [0; 2];
        call!(self.hipDeviceGetStreamPriorityRange(&mut least, &mut most)).map(|()| [least, most])
    }

    fn enable_peer(&self, peer: Gpu) -> Result<bool> {
        let (own, peer) = (self.properties.ordinal, peer.properties().ordinal);
        if output(|can| call!(self.hipDeviceCanAccessPeer(can, own, peer)))? == 0 {
            return Ok(false);
        }
        unless(PEER_ALREADY_ENABLED, call!(self.hipDeviceEnablePeerAccess(peer, 0))).map(|_| true)
    }

    fn allocate(&self, kind: MemoryKind, bytes: usize) -> Result<Option<u64>> {
        let pinned = hipHostMallocPortable | hipHostMallocMapped | hipHostMallocCoherent;
        let start = output(|start| match kind {
            MemoryKind::Device => call!(self.hipMalloc(start, bytes)),
            MemoryKind::Unified => call!(self.hipMallocManaged(start, bytes, hipMemAttachGlobal)),
            _ => call!(self.hipHostMalloc(start, bytes, pinned)),
        });
        let Some(start) = unless(OUT_OF_MEMORY, start)? else { return Ok(None) };
        if kind == MemoryKind::Unified {
            // Hardware float atomics do nothing on fine-grained memory, which this is by default.
            let ordinal = self.properties.ordinal;
            if let Err(error) =
                call!(self.hipMemAdvise(start, bytes, hipMemAdviseSetCoarseGrain, ordinal))
            {
                let _alone = self.freeing.write();
                return call!(self.hipFree(start)).and(Err(error));
            }
        }
        Ok(Some(start.expose_provenance() as u64))
    }

    unsafe fn register(&self, address: u64, bytes: usize) -> Result<()> {
        call!(self.hipHostRegister(pointer(address), bytes, hipHostRegisterPortable))
    }

    unsafe fn free(&self, kind: MemoryKind, address: u64) -> Result<()> {
        let _alone = self.freeing.write();
        match kind {
            MemoryKind::Device | MemoryKind::Unified => call!(self.hipFree(pointer(address))),
            MemoryKind::Pinned => call!(self.hipHostFree(pointer(address))),
            MemoryKind::Registered => call!(self.hipHostUnregister(pointer(address))),
        }
    }

    unsafe fn copy(&self, stream: Handle, to: u64, from: u64, bytes: usize) -> Result<()> {
        call!(self.hipMemcpyAsync(pointer(to), pointer(from), bytes, hipMemcpyDefault, stream.0))
    }

    unsafe fn copy_from_peer(
        &self,
        stream: Handle,
        to: u64,
        peer: Gpu,
        from: u64,
        bytes: usize,
    ) -> Result<()> {
        let (own, peer) = (self.properties.ordinal, peer.properties().ordinal);
        call!(self.hipMemcpyPeerAsync(pointer(to), own, pointer(from), peer, bytes, stream.0))
    }

    unsafe fn zero(&self, stream: Handle, to: u64, bytes: usize) -> Result<()> {
        call!(self.hipMemsetAsync(pointer(to), 0, bytes, stream.0))
    }

    /// At the end of a wait for a stream, early releases forget its last command, even one that
    /// another thread has queued since. They then take the stream to be idle.
    fn can_overlook_work(&self) -> bool {
        self.version < 50_400_000
    }

    fn create_stream(&self, priority: c_int) -> Result<Handle> {
        let create = || {
            output(|new| {
                call!(self.hipStreamCreateWithPriority(new, hipStreamNonBlocking, priority))
            })
        };
        if self.has_stream.load(Ordering::Relaxed) {
            return create().map(Handle);
        }
        let stream = crate::toolchain::compile::while_hip_compiles(create)?;
        self.has_stream.store(true, Ordering::Relaxed);
        Ok(Handle(stream))
    }

    unsafe fn stream_is_idle(&self, stream: Handle) -> Result<Option<bool>> {
        let Some(_not_freeing) = self.freeing.try_read() else { return Ok(None) };
        Ok(Some(unless(NOT_READY, call!(self.hipStreamQuery(stream.0)))?.is_some()))
    }

    unsafe fn synchronize_stream(&self, stream: Handle) -> Result<()> {
        call!(self.hipStreamSynchronize(stream.0))
    }

    unsafe fn wait_for_event(&self, stream: Handle, event: Handle) -> Result<()> {
        let _not_freeing = self.freeing.read();
        call!(self.hipStreamWaitEvent(stream.0, event.0, 0))
    }

    fn create_event(&self, timed: bool) -> Result<Handle> {
        let flags = if timed { hipEventDefault } else { hipEventDisableTiming };
        output(|new| call!(self.hipEventCreateWithFlags(new, flags))).map(Handle)
    }

    unsafe fn destroy_event(&self, event: Handle) -> Result<()> {
        call!(self.hipEventDestroy(event.0))
    }

    unsafe fn record_event(&self, event: Handle, stream: Handle) -> Result<()> {
        call!(self.hipEventRecord(event.0, stream.0))
    }

    unsafe fn event_is_reached(&self, event: Handle) -> Result<bool> {
        Ok(unless(NOT_READY, call!(self.hipEventQuery(event.0)))?.is_some())
    }

    unsafe fn synchronize_event(&self, event: Handle) -> Result<()> {
        call!(self.hipEventSynchronize(event.0))
    }

    unsafe fn milliseconds(&self, start: Handle, end: Handle) -> Result<f32> {
        output(|time| call!(self.hipEventElapsedTime(time, start.0, end.0)))
    }

    unsafe fn load_module(&self, image: *const u8) -> Result<Handle> {
        output(|module| call!(self.hipModuleLoadData(module, image.cast()))).map(Handle)
    }

    unsafe fn unload_module(&self, module: Handle) -> Result<()> {
        // Some releases free each of the module's variables as `hipFree` does.
        let _alone = self.freeing.write();
        call!(self.hipModuleUnload(module.0))
    }

    unsafe fn function(&self, module: Handle, symbol: &CStr) -> Result<(Handle, FunctionLimits)> {
        let function = output(|f| call!(self.hipModuleGetFunction(f, module.0, symbol.as_ptr())))?;
        let get = |attribute| output(|n| call!(self.hipFuncGetAttribute(n, attribute, function)));
        let limits = FunctionLimits {
            group_size: get(HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)? as usize,
            static_shared_bytes: get(HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)? as usize,
            local_bytes: get(HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)? as usize,
        };
        Ok((Handle(function), limits))
    }

    unsafe fn global(&self, module: Handle, symbol: &CStr) -> Result<(u64, usize)> {
        let mut bytes = 0;
        let start =
            output(|at| call!(self.hipModuleGetGlobal(at, &mut bytes, module.0, symbol.as_ptr())))?;
        Ok((start.expose_provenance() as u64, bytes))
    }

    unsafe fn groups_per_unit(
        &self,
        function: Handle,
        size: c_int,
        shared_bytes: usize,
    ) -> Result<c_int> {
        let f = function.0;
        output(|n| {
            call!(self.hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(n, f, size, shared_bytes))
        })
    }

    unsafe fn launch(&self, stream: Handle, call: Call) -> Result<()> {
        let Call { function, dispatch, parameters } = call;
        let Dispatch { groups: [gx, gy, gz], size: [x, y, z], shared_bytes } = *dispatch;
        call!(self.hipModuleLaunchKernel(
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

    /// HIP gathers a launch's arguments in the kernel's own object. Before 6.3 a graph does so without
    /// the kernel's lock, so it trades arguments with other threads that launch the same kernel.
    fn has_sound_graphs(&self) -> bool {
        self.version >= 60_300_000
    }

    fn create_graph(&self) -> Result<Handle> {
        output(|graph| call!(self.hipGraphCreate(graph, 0))).map(Handle)
    }

    unsafe fn add_node(&self, graph: Handle, after: Option<Handle>, call: Call) -> Result<Handle> {
        let Call { function, dispatch, parameters } = call;
        let dim3 = |[x, y, z]: [u32; 3]| dim3 { x, y, z };
        let node = hipKernelNodeParams {
            blockDim: dim3(dispatch.size),
            extra: ptr::null_mut(),
            func: function.0,
            gridDim: dim3(dispatch.groups),
            kernelParams: parameters,
            sharedMemBytes: dispatch.shared_bytes,
        };
        let (list, count) = after.as_ref().map_or((ptr::null(), 0), |node| (&raw const node.0, 1));
        output(|new| call!(self.hipGraphAddKernelNode(new, graph.0, list, count, &node)))
            .map(Handle)
    }

    unsafe fn instantiate(&self, graph: Handle) -> Result<Handle> {
        let (failed, log) = (ptr::null_mut(), ptr::null_mut());
        output(|new| call!(self.hipGraphInstantiate(new, graph.0, failed, log, 0))).map(Handle)
    }

    unsafe fn destroy_graph(&self, graph: Handle) -> Result<()> {
        call!(self.hipGraphDestroy(graph.0))
    }

    unsafe fn launch_graph(&self, stream: Handle, executable: Handle) -> Result<()> {
        let _not_freeing = self.freeing.read();
        call!(self.hipGraphLaunch(executable.0, stream.0))
    }

    unsafe fn destroy_executable(&self, executable: Handle) -> Result<()> {
        call!(self.hipGraphExecDestroy(executable.0))
    }
}
