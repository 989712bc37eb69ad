//! What a device is. The runtime adds the methods that use one.

use std::any::Any;
use std::ffi::c_int;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fmt, hash, ptr};

use super::target::Target;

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
pub struct Device(&'static Identity);

/// A device's facts, which never change, and the runtime's state for it.
struct Identity {
    index: usize,
    backend: Backend,
    properties: &'static Properties,
    /// Opaque here, because errors name devices and so this type is below the runtime.
    state: Box<dyn Any + Send + Sync>,
}

/// What a device can do. A launch that asks for more fails before it starts.
///
/// ```
/// let device = rocarray::Device::current()?;
/// assert!(device.limits().group_size >= 256);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Work-items in a group.
    pub group_size: usize,
    /// Work-items along each axis of a group.
    pub group_dims: [usize; 3],
    /// Groups along each axis of a launch.
    pub grid_dims: [usize; 3],
    /// Work-items along any one axis of a launch.
    pub items_per_axis: u64,
    /// Bytes of shared memory in a group.
    pub shared_bytes: usize,
    /// Bytes of a kernel's arguments.
    pub argument_bytes: usize,
    /// Compute units, multiprocessors or CPU threads.
    pub compute_units: usize,
    /// Work-items that one compute unit holds at a time.
    pub items_per_unit: usize,
    /// Work-items in a wave.
    pub wave_size: usize,
    /// Bytes of level 2 cache; 0 if the driver does not say.
    pub l2_bytes: usize,
}

/// What a driver says of a device without starting it.
pub(crate) struct Properties {
    /// The name that selects it, such as `hip:0`.
    pub id: String,
    pub ordinal: c_int,
    pub name: String,
    pub target: Option<Target>,
    pub pci_address: Option<String>,
    pub integrated: bool,
    pub memory_bytes: usize,
    pub limits: Limits,
}

impl Device {
    /// A new device, which lives as long as the process.
    pub(crate) fn with_state(
        backend: Backend,
        properties: &'static Properties,
        state: impl Any + Send + Sync,
    ) -> Self {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let index = COUNT.fetch_add(1, Ordering::Relaxed);
        Self(Box::leak(Box::new(Identity { index, backend, properties, state: Box::new(state) })))
    }

    /// The state that [`with_state`](Self::with_state) was given.
    #[inline]
    pub(crate) fn any_state(&self) -> &'static dyn Any {
        &*self.0.state
    }

    /// What runs this device's kernels.
    #[inline]
    pub fn backend(&self) -> Backend {
        self.0.backend
    }

    /// Whether this is the CPU.
    #[inline]
    pub fn is_cpu(&self) -> bool {
        self.0.backend == Backend::Cpu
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

    /// A small number that no other device of this process has.
    #[inline]
    pub(crate) fn index(&self) -> usize {
        self.0.index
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
