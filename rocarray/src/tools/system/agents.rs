//! The processors and memories that AMD's HSA runtime describes.

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;

use hip_sys::hsa::*;

use super::Vendor;
use crate::toolchain::libraries::{self, explain, machine};
use crate::{Device, Error, Result};

/// A processor, as HSA sees it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Agent {
    /// The architecture of a GPU, such as `gfx90a`, or the model of a CPU.
    pub name: String,
    /// The name that it is sold under.
    pub product: String,
    /// What kind of processor it is.
    pub kind: AgentKind,
    /// The instruction sets that it runs, such as `amdgcn-amd-amdhsa--gfx90a:xnack-`.
    pub isas: Vec<String>,
    /// Work-items in a wave; zero for a CPU.
    pub wave_size: usize,
    /// Compute units, or a CPU's hardware threads.
    pub compute_units: usize,
    /// A GPU's PCI address, such as `0000:c1:00.0`.
    pub pci_address: Option<String>,
    /// Each kind of cache that it has.
    pub caches: Vec<Cache>,
    /// Its memories.
    pub pools: Vec<MemoryPool>,
}

impl Agent {
    /// The HIP device that is this agent; `None` for a CPU, or a GPU that HIP does not list.
    pub fn device(&self) -> Option<Device> {
        let own = self.pci_address.as_deref()?;
        let is_own = |address: &str| address.eq_ignore_ascii_case(own);
        Vendor::Amd.devices().0.into_iter().find(|device| device.pci_address().is_some_and(is_own))
    }
}

/// What an [`Agent`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AgentKind {
    /// The host's processor.
    Cpu,
    /// A GPU with memory of its own.
    DiscreteGpu,
    /// A GPU that shares the host's memory.
    Apu,
    /// Something else, such as a neural engine.
    Other,
}

/// One of an [`Agent`]'s caches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cache {
    /// Its level, from 1.
    pub level: u8,
    /// Its size.
    pub bytes: u64,
}

/// One of an [`Agent`]'s memories.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryPool {
    /// Its address space.
    pub segment: Segment,
    /// Its size.
    pub bytes: u64,
    /// The step that allocations are rounded up to; `None` if programs cannot allocate from it.
    pub granule: Option<u64>,
    /// How each agent reaches it, in the order of [`agents`].
    pub access: Vec<Access>,
}

/// The address space of a [`MemoryPool`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Segment {
    /// Memory for arrays.
    Global(Granularity),
    /// Host memory for kernel arguments.
    Arguments,
    /// The shared memory of a group.
    Group,
    /// Read-only or private memory.
    Other,
}

/// When one agent's writes to global memory reach the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Granularity {
    /// When a kernel ends.
    Coarse,
    /// While it runs.
    Fine,
}

/// Whether an agent can reach a [`MemoryPool`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Access {
    /// It cannot.
    Never,
    /// It can.
    ByDefault,
    /// It can, once an allocation is opened to it.
    OnRequest,
}

/// Every agent of the machine. This starts the HSA runtime, after the checks that
/// [`Device::all`](crate::Device::all) makes.
///
/// ```
/// match rocarray::system::agents() {
///     Ok(agents) => agents.iter().for_each(|agent| println!("{}", agent.product)),
///     Err(why) => println!("{why}"),
/// }
/// ```
///
/// # Errors
/// If ROCm is missing or does not start. The error names the cause.
pub fn agents() -> Result<Vec<Agent>> {
    // The runtime counts its starts, and is never shut down, because HIP shares it.
    static STARTED: OnceLock<Result<Runtime>> = OnceLock::new();
    let start = || {
        let hsa = libraries::hsa()?;
        // SAFETY: the function takes nothing, and what is known to abort it was ruled out.
        let started = check("hsa_init", unsafe { (hsa.hsa_init)() });
        started.map(|()| Runtime(hsa)).map_err(|error| explain::amd(Some(&error)).into())
    };
    let runtime = STARTED.get_or_init(start).clone()?;
    // SAFETY: the runtime has started, and `collect` pairs the callback with its data.
    let all = collect("hsa_iterate_agents", |visit, data| unsafe {
        (runtime.0.hsa_iterate_agents)(visit, data)
    })?;
    all.iter().map(|&agent| runtime.agent(agent, &all)).collect()
}

fn check(call: &'static str, code: hsa_status_t) -> Result<()> {
    let name = match code {
        HSA_STATUS_SUCCESS => return Ok(()),
        HSA_STATUS_ERROR_OUT_OF_RESOURCES => "HSA_STATUS_ERROR_OUT_OF_RESOURCES",
        _ => "an HSA error",
    };
    Err(Error::Driver {
        device: String::new(),
        call,
        code,
        name: name.into(),
        detail: String::new(),
    })
}

type Visit<T> = unsafe extern "C" fn(T, *mut c_void) -> hsa_status_t;

/// The handles that one of HSA's iterating functions visits.
fn collect<T>(
    call: &'static str,
    iterate: impl FnOnce(Visit<T>, *mut c_void) -> hsa_status_t,
) -> Result<Vec<T>> {
    unsafe extern "C" fn push<T>(handle: T, list: *mut c_void) -> hsa_status_t {
        // SAFETY: HSA passes back the pointer below, on the same thread.
        unsafe { (*list.cast::<Vec<T>>()).push(handle) };
        HSA_STATUS_SUCCESS
    }
    let mut list = Vec::new();
    check(call, iterate(push::<T>, (&raw mut list).cast())).map(|()| list)
}

/// An attribute's value. The longest that is asked for in this way is a name of 64 bytes.
#[repr(align(8))]
struct Value([u8; 128]);

impl Value {
    /// Zeros where the runtime lacks the attribute, as older ones do.
    fn of<H>(
        getter: unsafe extern "C" fn(H, c_int, *mut c_void) -> hsa_status_t,
        handle: H,
        attribute: c_int,
    ) -> Self {
        let mut value = Self([0; 128]);
        // SAFETY: handles come from the running runtime, and each attribute that this module names
        // fits the buffer, whose alignment suits them all.
        let status = unsafe { getter(handle, attribute, value.0.as_mut_ptr().cast()) };
        if status == HSA_STATUS_SUCCESS { value } else { Self([0; 128]) }
    }

    /// A number of any width: the bytes past it are still zero.
    fn number(&self) -> u64 {
        u64::from_le_bytes(self.0.as_chunks().0[0])
    }

    fn int(&self) -> c_int {
        self.number() as c_int
    }
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or(bytes)).trim().into()
}

/// The HSA runtime, once it has started.
#[derive(Clone, Copy)]
struct Runtime(&'static Hsa);

impl Runtime {
    fn agent(self, agent: hsa_agent_t, all: &[hsa_agent_t]) -> Result<Agent> {
        let hsa = self.0;
        let get = |attribute| Value::of(hsa.hsa_agent_get_info, agent, attribute);
        let is_gpu = get(HSA_AGENT_INFO_DEVICE).int() == HSA_DEVICE_TYPE_GPU;
        let name = text(&get(HSA_AGENT_INFO_NAME).0);
        let [domain, packed] = [HSA_AMD_AGENT_INFO_DOMAIN, HSA_AMD_AGENT_INFO_BDFID].map(get);
        let pci_address = machine::pci_address(domain.number() as u32, packed.number() as u32);
        let is_apu = || {
            // Runtimes before ROCm 6.2 lack the first attribute.
            get(HSA_AMD_AGENT_INFO_MEMORY_PROPERTIES).int() & HSA_AMD_MEMORY_PROPERTY_AGENT_IS_APU
                != 0
                || get(HSA_AGENT_INFO_PROFILE).int() == HSA_PROFILE_FULL
                || machine::is_apu(&pci_address, &name)
        };
        let kind = match get(HSA_AGENT_INFO_DEVICE).int() {
            HSA_DEVICE_TYPE_CPU => AgentKind::Cpu,
            HSA_DEVICE_TYPE_GPU if is_apu() => AgentKind::Apu,
            HSA_DEVICE_TYPE_GPU => AgentKind::DiscreteGpu,
            _ => AgentKind::Other,
        };
        // SAFETY: the agent is the running runtime's, and `collect` pairs callbacks with their data.
        let (isas, caches, pools) = unsafe {
            (
                // Some releases fail this for a CPU.
                collect("hsa_agent_iterate_isas", |f, data| {
                    (hsa.hsa_agent_iterate_isas)(agent, f, data)
                })
                .unwrap_or_default(),
                collect("hsa_agent_iterate_caches", |f, data| {
                    (hsa.hsa_agent_iterate_caches)(agent, f, data)
                })
                .unwrap_or_default(),
                collect("hsa_amd_agent_iterate_memory_pools", |f, data| {
                    (hsa.hsa_amd_agent_iterate_memory_pools)(agent, f, data)
                })?,
            )
        };
        Ok(Agent {
            product: text(&get(HSA_AMD_AGENT_INFO_PRODUCT_NAME).0),
            name,
            kind,
            isas: isas.into_iter().map(|isa| self.isa_name(isa)).collect(),
            wave_size: get(HSA_AGENT_INFO_WAVEFRONT_SIZE).number() as usize,
            compute_units: get(HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT).number() as usize,
            pci_address: is_gpu.then_some(pci_address),
            caches: self.caches(caches, is_gpu),
            pools: pools.into_iter().map(|pool| self.pool(pool, all)).collect(),
        })
    }

    fn isa_name(self, isa: hsa_isa_t) -> String {
        let len = Value::of(self.0.hsa_isa_get_info_alt, isa, HSA_ISA_INFO_NAME_LENGTH).number();
        let mut name = vec![0u8; len as usize + 1];
        if len > 0 {
            // SAFETY: the buffer has the length that the runtime gave, and room for a terminator.
            unsafe {
                (self.0.hsa_isa_get_info_alt)(isa, HSA_ISA_INFO_NAME, name.as_mut_ptr().cast())
            };
        }
        text(&name)
    }

    /// Each distinct cache. A GPU lists one for every compute unit.
    fn caches(self, handles: Vec<hsa_cache_t>, of_gpu: bool) -> Vec<Cache> {
        // The runtime hands on the kernel's figures: KiB for a GPU and bytes for a CPU.
        let unit = if of_gpu { 1024 } else { 1 };
        let describe = |cache| {
            let get = |attribute| Value::of(self.0.hsa_cache_get_info, cache, attribute).number();
            Cache { level: get(HSA_CACHE_INFO_LEVEL) as u8, bytes: get(HSA_CACHE_INFO_SIZE) * unit }
        };
        let mut caches: Vec<_> = handles.into_iter().map(describe).collect();
        caches.sort_by_key(|cache| (cache.level, cache.bytes));
        caches.dedup();
        caches
    }

    fn pool(self, pool: hsa_amd_memory_pool_t, all: &[hsa_agent_t]) -> MemoryPool {
        let get = |attribute| Value::of(self.0.hsa_amd_memory_pool_get_info, pool, attribute);
        let flag = |flag| get(HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS).int() & flag != 0;
        let access = |&agent| {
            let mut access = HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED;
            let (attribute, value) =
                (HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS, (&raw mut access).cast());
            // SAFETY: the handles are the running runtime's, and the attribute is an enum.
            unsafe { (self.0.hsa_amd_agent_memory_pool_get_info)(agent, pool, attribute, value) };
            match access {
                HSA_AMD_MEMORY_POOL_ACCESS_ALLOWED_BY_DEFAULT => Access::ByDefault,
                HSA_AMD_MEMORY_POOL_ACCESS_DISALLOWED_BY_DEFAULT => Access::OnRequest,
                _ => Access::Never,
            }
        };
        MemoryPool {
            segment: match get(HSA_AMD_MEMORY_POOL_INFO_SEGMENT).int() {
                HSA_AMD_SEGMENT_GLOBAL if flag(HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT) => {
                    Segment::Arguments
                }
                HSA_AMD_SEGMENT_GLOBAL if flag(HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED) => {
                    Segment::Global(Granularity::Coarse)
                }
                HSA_AMD_SEGMENT_GLOBAL => Segment::Global(Granularity::Fine),
                HSA_AMD_SEGMENT_GROUP => Segment::Group,
                _ => Segment::Other,
            },
            bytes: get(HSA_AMD_MEMORY_POOL_INFO_SIZE).number(),
            granule: (get(HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_ALLOWED).number() != 0)
                .then(|| get(HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_GRANULE).number()),
            access: all.iter().map(access).collect(),
        }
    }
}
