//! A GPU or the CPU.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fmt, hash, ptr};

use parking_lot::Mutex;

use super::headroom::Headroom;
use super::pool::{Pool, PoolState};
use super::queue::Queues;
use super::transfer::Stage;
use super::{Limits, discovery, memory, thread};
use crate::base::fork::{self, Part};
use crate::driver::{Gpu, Properties};
use crate::{Error, Result, Target};

/// What runs a device's kernels.
///
/// ```
/// use rocarray::{Backend, Device};
/// let amd = Device::all().into_iter().find(|device| device.backend() == Backend::Hip);
/// assert_ne!(amd, Some(Device::cpu()));
/// # Ok::<(), rocarray::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// An AMD GPU, through HIP.
    Hip,
    /// An NVIDIA GPU, through the CUDA driver.
    Cuda,
    /// The host's cores.
    Cpu,
}

/// A GPU or the CPU. It prints as the name that selects it: `hip:0`, `cuda:1` or `cpu`.
///
/// ```
/// use rocarray::Device;
/// for device in Device::all() {
///     println!("{device}: {}", device.name());
/// }
/// let cpu: Device = "cpu".parse()?;
/// assert_eq!(cpu.scope(Device::current)?, Device::cpu());
/// # Ok::<(), rocarray::Error>(())
/// ```
#[derive(Clone)]
pub struct Device(pub(super) &'static DeviceState);

pub(super) struct DeviceState {
    index: usize,
    backend: Backend,
    gpu: Option<Gpu>,
    properties: &'static Properties,
    pub pool: Mutex<PoolState>,
    pub headroom: Headroom,
    pub queues: Mutex<Queues>,
    /// Pinned memory for staged copies, while no copy is using it.
    pub stages: Mutex<Vec<Stage>>,
    /// The devices whose memory this one was asked to reach, and whether it can.
    peers: Mutex<Vec<(Device, bool)>>,
}

impl Device {
    pub(super) fn new(backend: Backend, gpu: Option<Gpu>, properties: &'static Properties) -> Self {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        fork::note_thread();
        Self(Box::leak(Box::new(DeviceState {
            index: COUNT.fetch_add(1, Ordering::Relaxed),
            backend,
            gpu,
            properties,
            pool: Mutex::default(),
            headroom: Headroom::default(),
            queues: Mutex::default(),
            stages: Mutex::default(),
            peers: Mutex::default(),
        })))
    }

    /// Every device: AMD's GPUs, NVIDIA's GPUs, then the CPU. A vendor whose driver does not start
    /// has none; `rocarray doctor` says why.
    pub fn all() -> Vec<Self> {
        discovery::gpus().chain([Self::cpu()]).collect()
    }

    /// The device that constructors use on this thread: that of the innermost [`scope`](Self::scope),
    /// else the one that `ROCARRAY_DEVICE` names, else the first discrete AMD GPU, another GPU, or
    /// the CPU.
    ///
    /// # Errors
    /// If `ROCARRAY_DEVICE` names a device that cannot be used.
    #[inline]
    pub fn current() -> Result<Self> {
        thread::device().map_or_else(discovery::default_device, Ok)
    }

    /// The host's cores, with waves of 32 work-items. This loads no GPU library.
    pub fn cpu() -> Self {
        static CPU: LazyLock<Device> = LazyLock::new(|| host("cpu", 32));
        CPU.clone()
    }

    /// The host's cores as a device of its own, `cpu:wave64`, whose waves have 64 work-items as
    /// those of AMD's Instinct GPUs do.
    ///
    /// ```
    /// assert_eq!(rocarray::Device::cpu_wave64().limits().wave_size, 64);
    /// ```
    pub fn cpu_wave64() -> Self {
        static CPU: LazyLock<Device> = LazyLock::new(|| host("cpu:wave64", 64));
        CPU.clone()
    }

    /// Runs `body` with this as the calling thread's current device.
    ///
    /// ```
    /// # use rocarray::{Device, RocArray};
    /// let x = Device::cpu().scope(|| RocArray::<u8>::zeros(4))?;
    /// assert!(x.device().is_cpu());
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    pub fn scope<R>(&self, body: impl FnOnce() -> R) -> R {
        let _restore = thread::Scope::enter(self, None);
        body()
    }

    /// The pool that this device's arrays come from.
    pub fn pool(&self) -> Pool {
        Pool(self.clone())
    }

    /// What runs this device's kernels.
    #[inline]
    pub fn backend(&self) -> Backend {
        self.0.backend
    }

    /// Whether this is the CPU.
    #[inline]
    pub fn is_cpu(&self) -> bool {
        self.0.gpu.is_none()
    }

    /// The number by which its vendor's driver knows the device; 0 for the CPU.
    pub fn ordinal(&self) -> usize {
        self.0.properties.ordinal as usize
    }

    /// The product's name, such as `AMD Instinct MI100`.
    pub fn name(&self) -> &str {
        &self.0.properties.name
    }

    /// The architecture that kernels are compiled for; `None` for the CPU.
    #[inline]
    pub fn target(&self) -> Option<&Target> {
        self.0.properties.target.as_ref()
    }

    /// What a launch may ask for.
    #[inline]
    pub fn limits(&self) -> &Limits {
        &self.0.properties.limits
    }

    /// Whether this is a GPU that shares the host's memory, as an APU does.
    pub fn is_integrated(&self) -> bool {
        self.0.properties.integrated
    }

    /// The GPU's place on the PCI bus, such as `0000:03:00.0`.
    pub fn pci_address(&self) -> Option<&str> {
        self.0.properties.pci_address.as_deref()
    }

    /// The size of the device's memory in bytes.
    pub fn total_memory(&self) -> usize {
        self.0.properties.memory_bytes
    }

    /// The bytes that no process holds. What the pool has cached counts as held.
    ///
    /// ```
    /// let device = rocarray::Device::current()?;
    /// assert!(device.free_memory()? <= device.total_memory());
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the driver cannot start the device.
    pub fn free_memory(&self) -> Result<usize> {
        self.gpu().map_or_else(|| Ok(memory::host_free_bytes()), |gpu| gpu.free_bytes())
    }

    /// Waits for all of this process's work on the device, that of other libraries included. Faults
    /// stay for the next [`synchronize`](crate::synchronize).
    ///
    /// ```
    /// rocarray::Device::current()?.wait_idle()?;
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    pub fn wait_idle(&self) -> Result<()> {
        super::capture::refuse("wait")?;
        let Some(gpu) = self.gpu() else { return Ok(()) };
        if gpu.can_overlook_work() {
            let queues = self.0.queues.lock().all.clone();
            queues.iter().try_for_each(|queue| queue.finish_through(queue.submitted()))?;
        }
        gpu.wait_idle()
    }

    /// False if no library of this process has started the device. Asking does not start it.
    #[cfg(feature = "dlpack")]
    pub(crate) fn may_have_work(&self) -> Result<bool> {
        self.gpu().map_or(Ok(true), |gpu| gpu.may_have_work())
    }

    /// Whether copies from `other` to this device go straight between them, and not through the
    /// host.
    ///
    /// ```
    /// # use rocarray::Device;
    /// assert!(!Device::current()?.is_peer_of(&Device::cpu())?);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the driver cannot start either device.
    pub fn is_peer_of(&self, other: &Self) -> Result<bool> {
        let (Some(own), Some(peer)) = (self.gpu(), other.gpu()) else { return Ok(false) };
        if self == other || self.backend() != other.backend() {
            return Ok(false);
        }
        let mut peers = self.0.peers.lock();
        if let Some((_, reached)) = peers.iter().find(|(device, _)| device == other) {
            return Ok(*reached);
        }
        let reached = own.enable_peer(peer)?;
        peers.push((other.clone(), reached));
        Ok(reached)
    }

    /// A small number that no other device of this process has.
    #[inline]
    pub(crate) fn index(&self) -> usize {
        self.0.index
    }

    #[inline]
    pub(super) fn gpu(&self) -> Option<Gpu> {
        self.0.gpu
    }

    /// Fails unless `other` is this device.
    #[inline]
    pub(crate) fn check_same(&self, other: &Self, operation: impl fmt::Display) -> Result<()> {
        if self == other {
            return Ok(());
        }
        let (first, second) = (self.to_string(), other.to_string());
        Err(Error::DeviceMismatch { operation: operation.to_string(), first, second })
    }

    /// Whether a fork has cut this process off from the device.
    #[inline]
    pub(super) fn is_lost(&self) -> bool {
        Part::any_is_lost() && self.part().is_lost()
    }

    /// What must have outlived any fork for this process to use the device.
    #[inline]
    pub(super) fn part(&self) -> Part {
        match self.0.backend {
            Backend::Hip => Part::Hip,
            Backend::Cuda => Part::Cuda,
            Backend::Cpu => Part::Runtime,
        }
    }
}

/// The CPU takes the limits of AMD's GPUs where a kernel's source could depend on them.
fn host(id: &str, wave_size: usize) -> Device {
    let compute_units = std::thread::available_parallelism().map_or(1, usize::from);
    let properties = Properties {
        id: id.to_owned(),
        ordinal: 0,
        name: format!("{} host", std::env::consts::ARCH),
        target: None,
        pci_address: None,
        integrated: false,
        memory_bytes: memory::host_total_bytes(),
        limits: Limits {
            group_size: 1024,
            group_dims: [1024; 3],
            grid_dims: [u32::MAX as usize; 3],
            items_per_axis: u64::MAX,
            shared_bytes: 64 << 10,
            argument_bytes: 4096,
            compute_units,
            items_per_unit: 1024,
            wave_size,
            l2_bytes: 0,
        },
    };
    Device::new(Backend::Cpu, None, Box::leak(Box::new(properties)))
}

impl std::str::FromStr for Device {
    type Err = Error;

    /// Finds the device of this name. `hip` and `cuda` stand for `hip:0` and `cuda:0`.
    fn from_str(name: &str) -> Result<Self> {
        discovery::named(name)
    }
}

impl PartialEq for Device {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self.0, other.0)
    }
}

impl Eq for Device {}

impl hash::Hash for Device {
    fn hash<H: hash::Hasher>(&self, state: &mut H) {
        self.index().hash(state);
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0.properties.id)
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self} ({})", self.name())
    }
}
