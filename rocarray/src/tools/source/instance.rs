//! Loaded copies of code, and their reuse.
//!
//! Code without variables has one instance, which all its modules share. An instance with variables
//! is lent to one module at a time. It returns once that module, its graphs and its launches are
//! gone, and the next module gets it with the variables as they first were. An instance that is
//! neither in use nor among the last to be offered for reuse is unloaded.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::assertions::{self, Assertions};
use super::faults::{self, Place};
use super::helpers::Helpers;
use super::image::{Datum, Image};
use crate::runtime::{self, Buffer, KernelInfo, LoadedCode, Reporting, capture, profile};
use crate::{CodeObject, Device, Result};

/// A device's index, and the identity of an [`Image`].
type Key = (usize, u128);

/// How many instances are kept for reuse.
const MOST_FREE: usize = 64;

/// The instances that a new module may use, the least recently used first.
static FREE: Mutex<Vec<(Key, Arc<Instance>)>> = Mutex::new(Vec::new());

/// One loaded copy of a code object.
pub(super) struct Instance {
    pub device: Device,
    pub assertions: Option<Assertions>,
    code: LoadedCode,
    places: Arc<[Place]>,
    variables: Vec<Variable>,
    /// Whether resetting `variables` makes it as good as a new one.
    can_reset: bool,
    kernels: Mutex<HashMap<String, Functions>>,
}

pub(super) struct Variable {
    /// `None` if the driver does not offer it, as AMD's does not for a `static` one.
    pub symbol: Option<String>,
    /// Whether a kernel can change it, and so mark it with a fault.
    pub is_writable: bool,
    address: u64,
    bytes: usize,
    /// Its first value; `None` stands for zeros.
    initial: Option<Vec<u8>>,
}

/// What a launch of one kernel queues.
#[derive(Clone)]
pub(super) struct Functions {
    pub kernel: Arc<runtime::Kernel>,
    /// Present if the instance has assertions.
    pub collector: Option<Arc<runtime::Kernel>>,
}

/// One module's use of an instance.
pub(super) struct Loan {
    pub instance: Arc<Instance>,
    /// One for each of the instance's variables.
    buffers: Vec<Buffer>,
}

/// Puts an instance back in [`FREE`] when it is dropped. The variables' buffers share ownership of
/// it, so that happens only after their queued work has ended.
struct Return(Key, Arc<Instance>);

impl Drop for Return {
    fn drop(&mut self) {
        if self.1.can_reset {
            FREE.lock().push((self.0, self.1.clone()));
        }
    }
}

/// Takes the newest free instance of this code, and releases the oldest ones beyond [`MOST_FREE`].
fn take_free(key: Key) -> Option<Arc<Instance>> {
    let mut free = FREE.lock();
    let found = free.iter().rposition(|(own, _)| *own == key).map(|place| free.remove(place).1);
    // Code without variables is shared, so it stays listed.
    free.extend(found.iter().filter(|own| own.variables.is_empty()).map(|own| (key, own.clone())));
    let surplus = free.len().saturating_sub(MOST_FREE);
    let released: Vec<_> = free.drain(..surplus).collect();
    // Dropping an instance may wait for its launches.
    drop(free);
    drop(released);
    found
}

impl Loan {
    /// # Safety
    /// The driver trusts the code, which must be as a compiler wrote it.
    pub unsafe fn new(device: &Device, code: &Arc<CodeObject>) -> Result<Self> {
        let image = Image::of(code)?;
        let key = (device.index(), image.identity);
        let (instance, is_reused) = match take_free(key) {
            Some(instance) => (instance, true),
            // SAFETY: the caller vouches for the code.
            None => (Arc::new(unsafe { Instance::load(device, code, &image) }?), false),
        };
        let mut buffers = Vec::new();
        if is_reused && instance.variables.is_empty() {
            return Ok(Self { instance, buffers });
        }
        // If the code has no variables, nothing else holds `owner`, so a new instance enters
        // [`FREE`] at once and all modules share it.
        let owner = Arc::new(Return(key, instance.clone()));
        for variable in &instance.variables {
            let Variable { address, bytes, .. } = *variable;
            // SAFETY: `owner` keeps the variable loaded, and every earlier use of it has ended.
            let buffer =
                unsafe { Buffer::foreign(device, address, bytes, Box::new(owner.clone())) };
            if is_reused {
                // SAFETY: the buffer is the variable's, and new.
                capture::suspend(|| unsafe { variable.reset(&buffer) })?;
            }
            buffers.push(buffer);
        }
        Ok(Self { instance, buffers })
    }

    pub fn variables(&self) -> impl Iterator<Item = (&Variable, &Buffer)> {
        self.instance.variables.iter().zip(&self.buffers)
    }
}

impl Instance {
    /// # Safety
    /// As for [`Loan::new`].
    unsafe fn load(device: &Device, object: &Arc<CodeObject>, image: &Image) -> Result<Self> {
        let _compiling = profile::compiling();
        // SAFETY: the caller vouches for the code.
        let code = unsafe { device.load_code(object.clone()) }?;
        let named = object.variables()?;
        let offered = |datum: &Datum| Some(code.global(&datum.symbol).ok()?.address());
        // AMD loads the file in one piece, so any variable that it offers locates all the others.
        let is_known = |datum: &&Datum| {
            object.target().is_amd()
                && (datum.symbol == assertions::VARIABLE || named.contains(&&*datum.symbol))
        };
        let mut known = image.data.iter().filter(is_known);
        let start = known.find_map(|datum| offered(datum)?.checked_sub(datum.offset));
        let (mut variables, mut can_reset) = (Vec::new(), true);
        for datum in &image.data {
            let address = named.contains(&&*datum.symbol).then(|| offered(datum)).flatten();
            // The compilers' own data, such as literals and tables, has names of these forms.
            let is_users = !datum.symbol.starts_with("__") && !datum.symbol.starts_with(['$', '.']);
            if address.is_none() && !(datum.is_writable && is_users) {
                continue;
            }
            let symbol = address.map(|_| datum.symbol.clone());
            let Some(address) = address.or(start.map(|start| start + datum.offset)) else {
                can_reset = false;
                continue;
            };
            let initial = (!datum.starts_as_zeros).then(Vec::new);
            let Datum { bytes, is_writable, .. } = *datum;
            variables.push(Variable { symbol, is_writable, address, bytes, initial });
        }
        // Constructors run only as code is loaded, and no reset could repeat what they do.
        can_reset &= variables.is_empty() || !has_constructors(object)?;
        // Prebuilt code must load where there is no compiler for the helpers.
        can_reset &=
            variables.iter().all(|own| own.symbol.is_some()) || Helpers::on(device).is_ok();
        if can_reset {
            capture::suspend(|| read_initial_values(device, &mut variables))?;
        }
        let places = faults::places(object);
        let has_assertions = places.iter().any(|place| place.is_assert);
        let assertions = has_assertions.then(|| Assertions::new(device, &code)).transpose()?;
        let (device, kernels) = (device.clone(), Mutex::default());
        Ok(Self { device, assertions, code, places, variables, can_reset, kernels })
    }

    /// The kernel of this symbol, which faults call `name`.
    pub fn functions(&self, symbol: &str, name: &str) -> Result<Functions> {
        let mut kernels = self.kernels.lock();
        if let Some(functions) = kernels.get(symbol) {
            return Ok(functions.clone());
        }
        let info = || KernelInfo { name: name.into(), reports: faults::reports(&self.places) };
        let kernel = self.code.kernel(symbol, info())?;
        let collector = self.assertions.as_ref().map(|own| own.collector(info())).transpose()?;
        Ok(kernels.entry(symbol.into()).or_insert(Functions { kernel, collector }).clone())
    }
}

impl Variable {
    /// Gives the variable its initial value again.
    ///
    /// # Safety
    /// `buffer` must be over this variable, and the caller must hold it exclusively.
    unsafe fn reset(&self, buffer: &Buffer) -> Result<()> {
        let device = buffer.device();
        // SAFETY: the caller vouches for `buffer`. The value and the staging buffer have its size.
        unsafe {
            match (&self.symbol, &self.initial) {
                (Some(_), Some(value)) => buffer.upload(0, value.as_ptr(), self.bytes),
                (Some(_), None) => buffer.zero(0, self.bytes),
                (None, Some(value)) => {
                    let staged = Buffer::new(device, self.bytes)?;
                    staged.upload(0, value.as_ptr(), self.bytes)?;
                    Helpers::on(device)?.copy(buffer, Some(&staged))
                }
                (None, None) => Helpers::on(device)?.copy(buffer, None),
            }
        }
    }
}

/// Whether loading the code runs some of it.
pub(super) fn has_constructors(code: &CodeObject) -> Result<bool> {
    Ok(code.kernels()?.iter().any(|kernel| kernel.name == "amdgcn.device.init"))
}

/// Reads the values from the device, since the loader fills in the pointers among them.
fn read_initial_values(device: &Device, variables: &mut [Variable]) -> Result<()> {
    for Variable { symbol, address, bytes, initial, .. } in variables {
        let Some(value) = initial else { continue };
        value.resize(*bytes, 0);
        // SAFETY: the caller holds the code, whose variable is not in use. `value` and the staging buffer
        // have its size.
        unsafe {
            let mut buffer = Buffer::foreign(device, *address, *bytes, Box::new(()));
            if symbol.is_none() {
                let staged = Buffer::new(device, *bytes)?;
                Helpers::on(device)?.copy(&staged, Some(&buffer))?;
                buffer = staged;
            }
            buffer.download(0, value.as_mut_ptr(), *bytes, Reporting::Nothing)?;
        }
    }
    Ok(())
}
