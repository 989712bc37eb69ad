//! Code that is loaded on a device.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use super::instance::{Functions, Loan, has_constructors};
use super::{Call, Program};
use crate::array::check_shared_layout;
use crate::inspect::{CodeFile, KernelResources};
use crate::runtime::{Buffer, Work, profile};
use crate::{CodeObject, Device, Element, Error, Result, RocArray, Target};

/// A [`CodeObject`] on one device, with its kernels and its variables.
///
/// Each module has its own variables, which start with their initial values; a clone shares them.
/// Loaded code stays until the process ends, so nothing can unload it under a running kernel, and
/// later modules of the same code reuse it.
///
/// ```
/// # use rocarray::{Device, source::Program};
/// if !Device::current()?.is_cpu() {
///     let module = Program::new("taps.hip", "__constant__ float taps[3];").load()?;
///     module.set_global("taps", &[0.25f32, 0.5, 0.25])?;
///     assert_eq!(module.global::<f32>("taps")?, [0.25, 0.5, 0.25]);
/// }
/// # Ok::<(), rocarray::Error>(())
/// ```
#[derive(Clone)]
pub struct Module {
    code: Arc<CodeObject>,
    loan: Arc<Loan>,
}

/// One kernel of a [`Module`]. The [module's example](super) launches one.
#[derive(Clone)]
pub struct Kernel {
    module: Module,
    resources: Arc<KernelResources>,
    name: Arc<str>,
    pub(super) functions: Functions,
}

/// The target of a device that can run source kernels.
pub(crate) fn gpu_target(device: &Device) -> Result<&Target> {
    device.target().ok_or_else(|| {
        Error::invalid(format!("C++ kernels need a GPU, and the current device is {device}"))
    })
}

impl Program {
    /// Compiles the program for the current device, and loads it there.
    ///
    /// # Errors
    /// As [`compile`](Self::compile), or if the current device is the CPU.
    #[track_caller]
    pub fn load(&self) -> Result<Module> {
        let _call = profile::call();
        let _compiling = profile::compiling();
        let code = self.job(gpu_target(&Device::current()?)?)?.run_for_device()?;
        Module::of_compiled(Arc::new(code))
    }

    /// Loads the program and fetches one kernel, which is instantiated if it is a template.
    ///
    /// # Errors
    /// As [`load`](Self::load) and [`Module::kernel`].
    #[track_caller]
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let _call = profile::call();
        self.with_kernel(name).load()?.kernel(name)
    }

    pub(crate) fn with_kernel(&self, name: &str) -> Self {
        if name.trim_end().ends_with('>') { self.clone().instantiate(name) } else { self.clone() }
    }
}

impl Module {
    /// Loads the code for the current device from a code object, a cubin or an offload bundle.
    ///
    /// # Safety
    /// The driver trusts the file, which must be as a compiler wrote it.
    ///
    /// # Errors
    /// As [`CodeFile::open`] and [`CodeFile::code_for`].
    #[track_caller]
    pub unsafe fn open(path: impl AsRef<Path>) -> Result<Self> {
        let _call = profile::call();
        let code = CodeFile::open(path)?.code_for(gpu_target(&Device::current()?)?)?;
        // SAFETY: the caller vouches for the file.
        unsafe { Self::load(code) }
    }

    /// Loads a code object on the current device.
    ///
    /// # Safety
    /// The driver trusts the code, which must be as a compiler wrote it.
    ///
    /// # Errors
    /// If the code is for another target, or the driver refuses it.
    #[track_caller]
    pub unsafe fn load(code: Arc<CodeObject>) -> Result<Self> {
        let _call = profile::call();
        let device = Device::current()?;
        let (own, theirs) = (code.target(), gpu_target(&device)?);
        if own.fit(theirs).is_none() {
            return Err(Error::invalid(format!(
                "code for {own} cannot run on {device}, a {theirs}"
            )));
        }
        // SAFETY: the caller vouches for the code.
        let loan = Arc::new(unsafe { Loan::new(&device, &code) }?);
        Ok(Self { code, loan })
    }

    /// Loads what the compiler has just made.
    pub(crate) fn of_compiled(code: Arc<CodeObject>) -> Result<Self> {
        if has_constructors(&code)? {
            return Err(Error::invalid(
                "loading this program would run its constructors; use the unsafe `Module::load`",
            ));
        }
        // SAFETY: the code comes from the vendor's compiler, and loading it runs none of it.
        unsafe { Self::load(code) }
    }

    /// The device that the module is on.
    pub fn device(&self) -> &Device {
        &self.loan.instance.device
    }

    /// Its code, to inspect or to save.
    pub fn code(&self) -> &Arc<CodeObject> {
        &self.code
    }

    /// The kernel that [`CodeObject::kernel`] finds by this name. A template must have been
    /// instantiated, in the source or by [`Program::instantiate`].
    ///
    /// # Errors
    /// If the name fits no kernel or several.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let resources = Arc::new(self.code.kernel(name)?.clone());
        let name = resources.short_name();
        let functions = self.loan.instance.functions(&resources.name, &name)?;
        Ok(Kernel { module: self.clone(), functions, name: name.into(), resources })
    }

    fn variable(&self, name: &str) -> Result<&Buffer> {
        let symbol = self.code.variable(name)?;
        let found = self.loan.variables().find(|(own, _)| own.symbol.as_deref() == Some(symbol));
        found.map(|(_, buffer)| buffer).ok_or_else(|| {
            Error::invalid(format!("the driver does not offer `{name}`; it must not be `static`"))
        })
    }

    /// Writes `values` to the start of a `__constant__` or `__device__` variable. Launches of the
    /// module's kernels see the writes before them and none after, on any stream.
    ///
    /// # Errors
    /// If there is no such variable, or it is too small.
    #[track_caller]
    pub fn set_global<T: Element>(&self, name: &str, values: &[T]) -> Result<()> {
        let _call = profile::call();
        check_shared_layout::<T>("a C++ variable")?;
        let (buffer, bytes) = (self.variable(name)?, size_of_val(values));
        if bytes > buffer.len() {
            let room = buffer.len();
            return Err(Error::invalid(format!(
                "`{name}` has {room} bytes but the values have {bytes}"
            )));
        }
        // SAFETY: `values` is readable for its size, which the variable holds. No reference points
        // into device memory, and the runtime orders the uses.
        unsafe { buffer.upload(0, values.as_ptr().cast(), bytes) }
    }

    /// Reads a whole `__constant__` or `__device__` variable, after the launches before this.
    ///
    /// # Errors
    /// If there is no such variable, if it is not a whole number of `T`s, or on those launches'
    /// faults.
    #[track_caller]
    pub fn global<T: Element>(&self, name: &str) -> Result<Vec<T>> {
        let _call = profile::call();
        check_shared_layout::<T>("a C++ variable")?;
        let (buffer, size) = (self.variable(name)?, size_of::<T>());
        let bytes = buffer.len();
        if bytes.checked_rem(size) != Some(0) {
            return Err(Error::invalid(format!(
                "`{name}` has {bytes} bytes, not a multiple of {size}"
            )));
        }
        let copy = RocArray::<T>::zeros_on(self.device(), &[bytes / size])?;
        // SAFETY: the array is new, and as long as the variable. Reading it checks each `bool`.
        unsafe { copy.buffer.copy_from(0, buffer, 0, bytes) }?;
        copy.to_vec()
    }
}

impl Kernel {
    /// Starts a list of arguments.
    pub fn call(&self) -> Call<'_> {
        Call::new(self)
    }

    /// Its C++ name, with any template arguments.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The module that it belongs to.
    pub fn module(&self) -> &Module {
        &self.module
    }

    /// What it takes and uses.
    pub fn resources(&self) -> &KernelResources {
        &self.resources
    }

    /// How many groups of this size the whole device holds at a time, by the driver's reckoning.
    ///
    /// # Errors
    /// If such a group exceeds a limit.
    pub fn resident_groups(&self, group_size: usize, shared_bytes: usize) -> Result<usize> {
        self.functions.kernel.resident_groups(group_size, shared_bytes)
    }

    /// The variables that a launch may write, or else those that it can only read.
    pub(super) fn variables(&self, writable: bool) -> impl Iterator<Item = &Buffer> {
        let all = self.module.loan.variables();
        all.filter(move |(own, _)| own.is_writable == writable).map(|(_, buffer)| buffer)
    }

    /// Queues the kernel through `launch`, with whatever reports its assertions.
    #[inline]
    pub(super) fn queue(
        &self,
        work: &Work,
        launch: impl FnOnce(&Work) -> Result<()>,
    ) -> Result<()> {
        match (&self.module.loan.instance.assertions, &self.functions.collector) {
            (Some(assertions), Some(collector)) => assertions.launch(collector, work, launch),
            _ => launch(work),
        }
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Module({:?} on {})", self.code, self.device())
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Kernel({} on {})", self.name, self.module.device())
    }
}
