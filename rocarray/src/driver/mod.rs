//! One narrow interface over the HIP and CUDA drivers, and owned handles on top of it.

mod cuda;
mod handles;
mod hip;
pub(crate) mod rehearsal;

use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem::MaybeUninit;

pub(crate) use cuda::devices as cuda_devices;
pub(crate) use handles::{Event, Function, Graph, Memory, Module, Stream};
pub(crate) use hip::devices as hip_devices;

pub(crate) use crate::base::device::{Limits, Properties};
use crate::base::fork::{self, Part};
use crate::{Error, Result, Target};

/// A GPU. It lives as long as the process.
pub(crate) type Gpu = &'static dyn Driver;

/// A driver's pointer to one of its own objects.
#[derive(Clone, Copy)]
pub(crate) struct Handle(pub *mut c_void);

// SAFETY: both drivers let any thread use a handle, and nothing else reads through the pointer.
unsafe impl Send for Handle {}
// SAFETY: as for `Send`.
unsafe impl Sync for Handle {}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MemoryKind {
    Device,
    /// Reached by the host and the device, and moved between them on demand.
    Unified,
    /// Page-locked host memory that every device of the vendor reaches at the host's address.
    Pinned,
    /// The caller's host memory, page-locked.
    Registered,
}

/// The geometry of one launch.
#[derive(Clone, Copy)]
pub(crate) struct Dispatch {
    pub groups: [u32; 3],
    pub size: [u32; 3],
    pub shared_bytes: u32,
}

/// A function, a geometry, and a pointer to each of the function's parameters.
pub(crate) struct Call<'a> {
    function: Handle,
    dispatch: &'a Dispatch,
    parameters: *mut *mut c_void,
}

/// What one compiled function needs of a group.
#[derive(Clone, Copy)]
pub(crate) struct FunctionLimits {
    pub group_size: usize,
    pub static_shared_bytes: usize,
    /// Local memory for each work-item.
    pub local_bytes: usize,
}

/// One device of one vendor. Each call first makes the device current on the calling thread.
///
/// The `unsafe` methods require handles that this device made and that are still alive, and memory
/// that stays valid until the queued work ends.
pub(crate) trait Driver: Send + Sync {
    fn properties(&self) -> &Properties;
    /// Whether this is no real GPU, but one of a [`rehearsal`].
    fn is_rehearsal(&self) -> bool {
        false
    }
    /// Makes the device current on this thread, and gives its context if the vendor has those.
    fn bind(&self) -> Result<Handle>;
    fn free_bytes(&self) -> Result<usize>;
    /// Waits for every stream of this process on the device.
    fn wait_idle(&self) -> Result<()>;
    /// False if the process has no context on the device. This call does not make it current.
    #[cfg(feature = "dlpack")]
    fn may_have_work(&self) -> Result<bool> {
        Ok(true)
    }
    /// The least and the most urgent stream priority.
    fn priorities(&self) -> Result<[c_int; 2]>;
    /// Lets this device reach the memory of `peer`, of the same vendor. False if it cannot.
    fn enable_peer(&self, peer: Gpu) -> Result<bool>;

    /// `None` when the memory has run out. `kind` is not `Registered`.
    fn allocate(&self, kind: MemoryKind, bytes: usize) -> Result<Option<u64>>;
    unsafe fn register(&self, address: u64, bytes: usize) -> Result<()>;
    unsafe fn free(&self, kind: MemoryKind, address: u64) -> Result<()>;
    unsafe fn copy(&self, stream: Handle, to: u64, from: u64, bytes: usize) -> Result<()>;
    unsafe fn copy_from_peer(
        &self,
        stream: Handle,
        to: u64,
        peer: Gpu,
        from: u64,
        bytes: usize,
    ) -> Result<()>;
    unsafe fn zero(&self, stream: Handle, to: u64, bytes: usize) -> Result<()>;

    /// Whether a query of a stream, or a wait for it or for the device, can miss queued work. Events
    /// are reliable all the same.
    fn can_overlook_work(&self) -> bool {
        false
    }
    fn create_stream(&self, priority: c_int) -> Result<Handle>;
    /// `None` if the driver cannot be asked at this moment. This never waits.
    unsafe fn stream_is_idle(&self, stream: Handle) -> Result<Option<bool>>;
    unsafe fn synchronize_stream(&self, stream: Handle) -> Result<()>;
    /// The event may belong to another device of the same vendor.
    unsafe fn wait_for_event(&self, stream: Handle, event: Handle) -> Result<()>;

    fn create_event(&self, timed: bool) -> Result<Handle>;
    unsafe fn destroy_event(&self, event: Handle) -> Result<()>;
    unsafe fn record_event(&self, event: Handle, stream: Handle) -> Result<()>;
    unsafe fn event_is_reached(&self, event: Handle) -> Result<bool>;
    unsafe fn synchronize_event(&self, event: Handle) -> Result<()>;
    unsafe fn milliseconds(&self, start: Handle, end: Handle) -> Result<f32>;

    /// `image` must be a whole code object, which stays valid until the module is unloaded.
    unsafe fn load_module(&self, image: *const u8) -> Result<Handle>;
    unsafe fn unload_module(&self, module: Handle) -> Result<()>;
    unsafe fn function(&self, module: Handle, symbol: &CStr) -> Result<(Handle, FunctionLimits)>;
    /// The address and the size of a variable.
    unsafe fn global(&self, module: Handle, symbol: &CStr) -> Result<(u64, usize)>;
    unsafe fn groups_per_unit(
        &self,
        function: Handle,
        size: c_int,
        shared_bytes: usize,
    ) -> Result<c_int>;
    unsafe fn launch(&self, stream: Handle, call: Call) -> Result<()>;

    /// False if the driver's graphs must not be used.
    fn has_sound_graphs(&self) -> bool {
        true
    }
    fn create_graph(&self) -> Result<Handle>;
    unsafe fn add_node(&self, graph: Handle, after: Option<Handle>, call: Call) -> Result<Handle>;
    unsafe fn instantiate(&self, graph: Handle) -> Result<Handle>;
    unsafe fn destroy_graph(&self, graph: Handle) -> Result<()>;
    unsafe fn launch_graph(&self, stream: Handle, executable: Handle) -> Result<()>;
    unsafe fn destroy_executable(&self, executable: Handle) -> Result<()>;
}

/// The value that a driver call stores through its first parameter. `T` must allow all zeros.
fn output<T: bytemuck::Zeroable>(call: impl FnOnce(*mut T) -> Result<()>) -> Result<T> {
    let mut value = MaybeUninit::zeroed();
    call(value.as_mut_ptr())?;
    // SAFETY: zeros are a `T`, and so is what the driver stores.
    Ok(unsafe { value.assume_init() })
}

/// The string that a driver call stores in a buffer of the given length.
fn text(call: impl FnOnce(*mut c_char, c_int) -> Result<()>) -> Result<String> {
    let mut buffer = [0; 256];
    call(buffer.as_mut_ptr(), 255)?;
    Ok(until_nul(&buffer))
}

fn until_nul(chars: &[c_char]) -> String {
    let bytes: &[u8] = bytemuck::cast_slice(chars);
    String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or(bytes)).into_owned()
}

/// # Safety
/// `name` must be null or a C string.
#[cold]
unsafe fn failure(device: &str, call: &'static str, code: c_int, name: *const c_char) -> Error {
    // SAFETY: the caller vouches for the string.
    let name = if name.is_null() { c"unknown error" } else { unsafe { CStr::from_ptr(name) } };
    let name = name.to_string_lossy().into_owned();
    Error::Driver { device: device.to_owned(), call, code, name, detail: String::new() }
}

/// Both drivers give these three statuses the same numbers.
pub(crate) const OUT_OF_MEMORY: c_int = hip_sys::hip::hipErrorOutOfMemory;
const NOT_READY: c_int = hip_sys::hip::hipErrorNotReady;
const PEER_ALREADY_ENABLED: c_int = hip_sys::hip::hipErrorPeerAccessAlreadyEnabled;

/// Turns the one status `expected` into `None`.
fn unless<T>(expected: c_int, result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Error::Driver { code, .. }) if code == expected => Ok(None),
        other => other.map(Some),
    }
}
