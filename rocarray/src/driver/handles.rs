//! A driver's objects, each tied to its device and destroyed when dropped.

use std::ffi::{CStr, c_int, c_void};
use std::ptr;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use smallvec::SmallVec;

use super::{Call, Dispatch, FunctionLimits, Gpu, Handle, MemoryKind};
use crate::Result;

/// Logs a failure in a destructor, which cannot return it. A lost device fails its next call
/// anyway.
fn log_failure(result: Result<()>) {
    if let Err(error) = result {
        tracing::debug!(%error, "a driver object was not released");
    }
}

fn assert_same(one: Gpu, other: Gpu) {
    assert!(ptr::addr_eq(one, other), "a handle was used on another device");
}

/// One allocation of the driver's. Its owner lets the work on it end before dropping it.
pub(crate) struct Memory {
    gpu: Gpu,
    kind: MemoryKind,
    address: u64,
}

impl Memory {
    /// `None` when the memory has run out.
    pub fn new(gpu: Gpu, kind: MemoryKind, bytes: usize) -> Result<Option<Self>> {
        Ok(gpu.allocate(kind, bytes.max(1))?.map(|address| Self { gpu, kind, address }))
    }

    /// # Safety
    /// The range must be host memory that outlives the result.
    pub unsafe fn register(gpu: Gpu, address: u64, bytes: usize) -> Result<Self> {
        // SAFETY: the caller vouches for the range.
        unsafe { gpu.register(address, bytes) }?;
        Ok(Self { gpu, kind: MemoryKind::Registered, address })
    }

    pub fn address(&self) -> u64 {
        self.address
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: this device made the allocation, as this kind.
        log_failure(unsafe { self.gpu.free(self.kind, self.address) });
    }
}

/// A stream. It is never destroyed: the runtime keeps it for its next user.
pub(crate) struct Stream {
    pub gpu: Gpu,
    pub handle: Handle,
    /// See [`Driver::can_overlook_work`](super::Driver::can_overlook_work).
    can_overlook_work: bool,
    waits: AtomicU64,
}

impl Stream {
    pub fn new(gpu: Gpu, priority: c_int) -> Result<Self> {
        let handle = gpu.create_stream(priority)?;
        Ok(Self {
            gpu,
            handle,
            can_overlook_work: gpu.can_overlook_work(),
            waits: AtomicU64::new(0),
        })
    }

    /// `None` if the driver cannot be asked at this moment, or its answer cannot be trusted.
    pub fn is_idle(&self) -> Result<Option<bool>> {
        // SAFETY: the stream is this device's.
        let answer = unsafe { self.gpu.stream_is_idle(self.handle) }?;
        Ok(answer.filter(|&idle| !(idle && self.can_overlook_work)))
    }

    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: the stream is this device's.
        unsafe { self.gpu.synchronize_stream(self.handle) }?;
        if self.can_overlook_work { self.synchronize_by_event() } else { Ok(()) }
    }

    #[cold]
    fn synchronize_by_event(&self) -> Result<()> {
        let end = Event::new(self.gpu, false)?;
        self.record(&end)?;
        end.synchronize()
    }

    pub fn same_vendor(&self, other: &Self) -> bool {
        is_amd(self.gpu) == is_amd(other.gpu)
    }

    /// Whether it is unsafe for the driver to wait for this stream inside a copy, as it does for
    /// pageable memory, between two ranges of host memory, and between GPUs that are not peers.
    ///
    /// HIP sleeps there on the completion signal of the stream's last packet, with the stream
    /// locked. After a wait for an event or a graph's launch, HIP's callback thread sleeps on the
    /// same signal. Before Linux 6.5 (KFD 1.14) the one interrupt may wake only that thread, and the
    /// copy then sleeps for ever. HIP's stream and event waits poll, so they cannot miss it.
    pub fn may_hang_in_copies(&self) -> bool {
        is_amd(self.gpu)
    }

    /// Call this before a copy in which the driver waits for the stream, to leave it nothing to wait
    /// for. See [`may_hang_in_copies`](Self::may_hang_in_copies).
    pub fn drain_before_copy(&self) -> Result<()> {
        if self.may_hang_in_copies() { self.synchronize() } else { Ok(()) }
    }

    /// Holds later work back until the point where `event` was last recorded.
    pub fn wait_for(&self, event: &Event) -> Result<()> {
        assert!(is_amd(self.gpu) == is_amd(event.gpu), "an event was given to another vendor");
        self.waits.fetch_add(1, Relaxed);
        // SAFETY: both handles are alive, and of one vendor.
        unsafe { self.gpu.wait_for_event(self.handle, event.handle) }
    }

    /// How often it has been told to [wait for](Self::wait_for) an event.
    pub fn waits(&self) -> u64 {
        self.waits.load(Relaxed)
    }

    pub fn record(&self, event: &Event) -> Result<()> {
        assert_same(self.gpu, event.gpu);
        // SAFETY: both handles are alive, and this device's.
        unsafe { self.gpu.record_event(event.handle, self.handle) }
    }

    /// # Safety
    /// Both ranges must be valid, on the host or on this device, until the copy ends.
    pub unsafe fn copy(&self, to: u64, from: u64, bytes: usize) -> Result<()> {
        // SAFETY: the caller vouches for the ranges.
        unsafe { self.gpu.copy(self.handle, to, from, bytes) }
    }

    /// # Safety
    /// The range must be valid on this device until the work ends.
    pub unsafe fn zero(&self, to: u64, bytes: usize) -> Result<()> {
        // SAFETY: the caller vouches for the range.
        unsafe { self.gpu.zero(self.handle, to, bytes) }
    }

    /// # Safety
    /// The function must be this device's, and safe to run on these parameters, each of which
    /// starts at its offset in `arguments`.
    #[inline]
    pub unsafe fn launch(
        &self,
        function: &Function,
        dispatch: &Dispatch,
        arguments: &[u64],
        offsets: &[usize],
    ) -> Result<()> {
        // SAFETY: the caller vouches for the launch, and the driver copies the parameters.
        let launch = |parameters: *mut *mut c_void| unsafe {
            self.gpu.launch(self.handle, Call { function: function.handle, dispatch, parameters })
        };
        match offsets {
            [0] => launch(&mut arguments.as_ptr().cast_mut().cast()),
            _ => launch(pointers(arguments, offsets).as_mut_ptr()),
        }
    }

    /// # Safety
    /// Each launch in the graph must be safe to run, and the graph must outlive the run.
    pub unsafe fn launch_graph(&self, graph: &Graph) -> Result<()> {
        assert_same(self.gpu, graph.gpu);
        // SAFETY: the caller vouches for the launches.
        unsafe { self.gpu.launch_graph(self.handle, graph.executable) }
    }
}

fn is_amd(gpu: Gpu) -> bool {
    gpu.properties().target.as_ref().is_some_and(crate::Target::is_amd)
}

#[inline]
fn pointers(arguments: &[u64], offsets: &[usize]) -> SmallVec<[*mut c_void; 32]> {
    let start = arguments.as_ptr().cast_mut();
    offsets.iter().map(|&offset| start.wrapping_byte_add(offset).cast()).collect()
}

pub(crate) struct Event {
    gpu: Gpu,
    handle: Handle,
}

impl Event {
    pub fn new(gpu: Gpu, timed: bool) -> Result<Self> {
        Ok(Self { gpu, handle: gpu.create_event(timed)? })
    }

    pub fn is_reached(&self) -> Result<bool> {
        // SAFETY: the event is this device's.
        unsafe { self.gpu.event_is_reached(self.handle) }
    }

    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: the event is this device's.
        unsafe { self.gpu.synchronize_event(self.handle) }
    }

    pub fn milliseconds_since(&self, start: &Self) -> Result<f32> {
        assert_same(self.gpu, start.gpu);
        // SAFETY: both events are this device's.
        unsafe { self.gpu.milliseconds(start.handle, self.handle) }
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the event is this device's. Work that waits for it is not disturbed.
        log_failure(unsafe { self.gpu.destroy_event(self.handle) });
    }
}

/// A loaded code object. Its owner lets the work that runs it end before dropping it.
pub(crate) struct Module {
    gpu: Gpu,
    handle: Handle,
}

impl Module {
    /// # Safety
    /// `image` must be a well-formed code object that outlives the result.
    pub unsafe fn load(gpu: Gpu, image: &[u8]) -> Result<Self> {
        // SAFETY: the caller vouches for the image.
        Ok(Self { gpu, handle: unsafe { gpu.load_module(image.as_ptr()) }? })
    }

    /// The address and the size of a variable.
    pub fn global(&self, symbol: &CStr) -> Result<(u64, usize)> {
        // SAFETY: the module is alive, and this device's.
        unsafe { self.gpu.global(self.handle, symbol) }
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        // SAFETY: the module is this device's, and its functions have been dropped.
        log_failure(unsafe { self.gpu.unload_module(self.handle) });
    }
}

/// A kernel of a [`Module`].
pub(crate) struct Function {
    gpu: Gpu,
    handle: Handle,
    pub limits: FunctionLimits,
}

impl Function {
    /// # Safety
    /// `module` must outlive the result, and every launch and graph of it.
    pub unsafe fn new(module: &Module, symbol: &CStr) -> Result<Self> {
        // SAFETY: the module is alive, and this device's.
        let (handle, limits) = unsafe { module.gpu.function(module.handle, symbol) }?;
        Ok(Self { gpu: module.gpu, handle, limits })
    }

    /// How many groups of this size one compute unit holds at a time.
    pub fn groups_per_unit(&self, size: usize, shared_bytes: usize) -> Result<usize> {
        // SAFETY: the function is this device's.
        let groups = unsafe { self.gpu.groups_per_unit(self.handle, size as c_int, shared_bytes) }?;
        Ok(groups as usize)
    }
}

/// A chain of launches that the driver replays as one.
pub(crate) struct Graph {
    gpu: Gpu,
    /// In some HIP releases the executable graph points into these nodes, so they must live as
    /// long.
    _nodes: Nodes,
    executable: Handle,
}

struct Nodes(Gpu, Handle);

impl Graph {
    /// # Safety
    /// Each function must be this device's, with its parameters as for [`Stream::launch`].
    pub unsafe fn new<'a>(
        gpu: Gpu,
        launches: impl Iterator<Item = (&'a Function, &'a Dispatch, &'a [u64], &'a [usize])>,
    ) -> Result<Self> {
        let nodes = Nodes(gpu, gpu.create_graph()?);
        let mut last = None;
        for (function, dispatch, arguments, offsets) in launches {
            let mut parameters = pointers(arguments, offsets);
            let call =
                Call { function: function.handle, dispatch, parameters: parameters.as_mut_ptr() };
            // SAFETY: the caller vouches for the launch, and the driver copies the parameters.
            last = Some(unsafe { gpu.add_node(nodes.1, last, call) }?);
        }
        // SAFETY: the graph is alive, and this device's.
        let executable = unsafe { gpu.instantiate(nodes.1) }?;
        Ok(Self { gpu, _nodes: nodes, executable })
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: the executable is this device's, and whoever launched it kept it until the end.
        log_failure(unsafe { self.gpu.destroy_executable(self.executable) });
    }
}

impl Drop for Nodes {
    fn drop(&mut self) {
        // SAFETY: the graph is this device's.
        log_failure(unsafe { self.0.destroy_graph(self.1) });
    }
}
