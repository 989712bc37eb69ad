//! The runtime's side of a [`Device`]: its state, and the methods that need a driver.

use std::fmt;
use std::sync::{LazyLock, OnceLock};

use parking_lot::Mutex;

use super::headroom::Headroom;
use super::modules::Loaded;
use super::pool::{Pool, PoolState};
use super::queue::{Queue, Queues};
use super::transfer::Stage;
use super::{Backend, Device, Limits, discovery, memory, thread};
use crate::base::fork::{self, Part};
use crate::driver::{Gpu, Properties};
use crate::toolchain::bundle::{Card, installed};
use crate::{Error, Result};

/// What the runtime keeps for each device.
pub(super) struct DeviceState {
    gpu: Option<Gpu>,
    pub pool: Mutex<PoolState>,
    pub headroom: Headroom,
    pub queues: Mutex<Queues>,
    /// The modules that nothing holds any more, though queued work may still run them.
    pub released: Mutex<Vec<Loaded>>,
    /// Pinned memory for staged copies, while no copy is using it.
    pub stages: Mutex<Vec<Stage>>,
    /// The devices whose memory this one was asked to reach, and whether it can.
    peers: Mutex<Vec<(Device, bool)>>,
    /// The limits and the name by which work is planned.
    planning: OnceLock<(Limits, String)>,
}

impl Device {
    pub(super) fn new(backend: Backend, gpu: Option<Gpu>, properties: &'static Properties) -> Self {
        fork::note_thread();
        let state = DeviceState {
            gpu,
            pool: Mutex::default(),
            headroom: Headroom::default(),
            queues: Mutex::default(),
            released: Mutex::default(),
            stages: Mutex::default(),
            peers: Mutex::default(),
            planning: OnceLock::new(),
        };
        Self::with_state(backend, properties, state)
    }

    #[inline]
    pub(super) fn state(&self) -> &'static DeviceState {
        self.any_state().downcast_ref().expect("only `Device::new` makes devices")
    }

    /// Every queue that the device has had.
    pub(super) fn queues(&self) -> Vec<&'static Queue> {
        self.state().queues.lock().all.clone()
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
        super::capture::need_results("wait")?;
        let Some(gpu) = self.gpu() else { return Ok(()) };
        super::held::queue_tails_of(self, |_| true);
        if gpu.can_overlook_work() {
            self.queues().iter().try_for_each(|queue| queue.finish_through(queue.submitted()))?;
        }
        gpu.wait_idle()
    }

    /// Waits for the vendor's default stream, which rocarray's own streams do not follow.
    #[cfg(feature = "fft")]
    pub(crate) fn wait_for_default_stream(&self) -> Result<()> {
        let stream = crate::driver::Handle(std::ptr::null_mut());
        // SAFETY: null names the default stream of any device.
        self.gpu().map_or(Ok(()), |gpu| unsafe { gpu.synchronize_stream(stream) })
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
        let mut peers = self.state().peers.lock();
        if let Some((_, reached)) = peers.iter().find(|(device, _)| device == other) {
            return Ok(*reached);
        }
        let reached = own.enable_peer(peer)?;
        peers.push((other.clone(), reached));
        Ok(reached)
    }

    /// The limits by which kernels and their shapes are chosen. With a bundle, the device counts as the
    /// card that the bundle was made for, so that it asks for the same kernels. They never change once read.
    #[inline]
    pub(crate) fn planning_limits(&self) -> &'static Limits {
        &self.planning().0
    }

    /// The name that goes with the [`planning_limits`](Self::planning_limits).
    pub(crate) fn planning_name(&self) -> &'static str {
        &self.planning().1
    }

    #[inline]
    fn planning(&self) -> &'static (Limits, String) {
        self.state().planning.get_or_init(|| {
            let Card { name, compute_units, items_per_unit, l2_bytes } =
                self.target().and_then(installed::card).unwrap_or_else(|| Card::of(self));
            (Limits { compute_units, items_per_unit, l2_bytes, ..self.limits().clone() }, name)
        })
    }

    /// Whether this is no real GPU, but one on which `rocarray bundle` rehearses a program.
    pub(crate) fn is_rehearsal(&self) -> bool {
        self.gpu().is_some_and(|gpu| gpu.is_rehearsal())
    }

    /// Whose math libraries serve the device. A rehearsal's memory is the host's.
    pub(crate) fn math_backend(&self) -> Backend {
        if self.is_rehearsal() { Backend::Cpu } else { self.backend() }
    }

    #[inline]
    pub(super) fn gpu(&self) -> Option<Gpu> {
        self.state().gpu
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

    /// The part of the process's state that this device needs, and that a fork may have made
    /// unusable.
    #[inline]
    pub(super) fn part(&self) -> Part {
        match self.backend() {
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
