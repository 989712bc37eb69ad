//! A GPU that is not there, on which a program finds out which kernels it needs.
//!
//! Everything above the driver plans as it would for the real card, so it asks for the same kernels. A
//! program's path also depends on its results, so the kernels must really run. Their generated C++ is
//! compiled a second time, for the host. Memory is the host's, and all work has ended when its call returns.

mod build;
mod cards;
mod group;

use std::alloc::{Layout, alloc, dealloc};
use std::collections::BTreeMap;
use std::path::Path;
use std::ptr;
use std::sync::Once;
use std::time::Instant;

use parking_lot::Mutex;

use build::Loaded;
pub(crate) use build::{HOST_BRANCH, image};

use super::*;
use crate::base::text::warn;
use crate::toolchain::bundle::recording::{self, REHEARSAL};
use crate::toolchain::libraries::search::variable;

/// The AMD or the NVIDIA GPUs that this process pretends to have, if it is a rehearsal.
pub(crate) fn devices(is_amd: bool) -> Option<Result<Vec<Result<Gpu>>>> {
    let (names, folder) = (variable(REHEARSAL)?, recording::folder()?);
    let gpu = |(ordinal, target)| {
        let properties = cards::describe(target, ordinal)?;
        Ok(&*Box::leak(Box::new(Rehearsed { properties, folder, layouts: Mutex::default() }))
            as Gpu)
    };
    let targets: Result<Vec<_>> = names.to_string_lossy().split(',').map(Target::new).collect();
    Some(targets.map(|targets| {
        targets.into_iter().filter(|own| own.is_amd() == is_amd).enumerate().map(gpu).collect()
    }))
}

struct Rehearsed {
    properties: Properties,
    /// Where the kernels for the host are kept.
    folder: &'static Path,
    /// Each allocation, by its address.
    layouts: Mutex<BTreeMap<u64, Layout>>,
}

type Moment = Mutex<Instant>;

fn pointer(address: u64) -> *mut u8 {
    ptr::with_exposed_provenance_mut(address as usize)
}

fn no_graphs<T>() -> Result<T> {
    Err(Error::invalid("a rehearsed GPU has no graphs of its own"))
}

impl Driver for Rehearsed {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn is_rehearsal(&self) -> bool {
        true
    }

    fn bind(&self) -> Result<Handle> {
        Ok(Handle(ptr::null_mut()))
    }

    fn free_bytes(&self) -> Result<usize> {
        let used = self.layouts.lock().values().map(Layout::size).sum();
        Ok(self.properties.memory_bytes.saturating_sub(used))
    }

    fn wait_idle(&self) -> Result<()> {
        Ok(())
    }

    fn priorities(&self) -> Result<[c_int; 2]> {
        Ok([0, -1])
    }

    fn enable_peer(&self, _: Gpu) -> Result<bool> {
        Ok(true)
    }

    fn allocate(&self, _: MemoryKind, bytes: usize) -> Result<Option<u64>> {
        let Ok(layout) = Layout::from_size_align(bytes.max(1), 4096) else { return Ok(None) };
        // SAFETY: the size is not zero.
        let address = unsafe { alloc(layout) }.expose_provenance() as u64;
        Ok((address != 0).then(|| {
            self.layouts.lock().insert(address, layout);
            address
        }))
    }

    unsafe fn register(&self, _: u64, _: usize) -> Result<()> {
        Ok(())
    }

    unsafe fn free(&self, kind: MemoryKind, address: u64) -> Result<()> {
        if kind != MemoryKind::Registered
            && let Some(layout) = self.layouts.lock().remove(&address)
        {
            // SAFETY: `allocate` made this with that layout, and the caller is done with it.
            unsafe { dealloc(pointer(address), layout) };
        }
        Ok(())
    }

    unsafe fn copy(&self, _: Handle, to: u64, from: u64, bytes: usize) -> Result<()> {
        // SAFETY: the caller vouches for the ranges, which are the host's.
        unsafe { ptr::copy(pointer(from), pointer(to), bytes) };
        Ok(())
    }

    unsafe fn copy_from_peer(
        &self,
        stream: Handle,
        to: u64,
        _: Gpu,
        from: u64,
        bytes: usize,
    ) -> Result<()> {
        // SAFETY: the caller vouches for the ranges.
        unsafe { self.copy(stream, to, from, bytes) }
    }

    unsafe fn zero(&self, _: Handle, to: u64, bytes: usize) -> Result<()> {
        // SAFETY: the caller vouches for the range, which is the host's.
        unsafe { pointer(to).write_bytes(0, bytes) };
        Ok(())
    }

    fn create_stream(&self, _: c_int) -> Result<Handle> {
        self.create_event(false)
    }

    unsafe fn stream_is_idle(&self, _: Handle) -> Result<Option<bool>> {
        Ok(Some(true))
    }

    unsafe fn synchronize_stream(&self, _: Handle) -> Result<()> {
        Ok(())
    }

    unsafe fn wait_for_event(&self, _: Handle, _: Handle) -> Result<()> {
        Ok(())
    }

    fn create_event(&self, _: bool) -> Result<Handle> {
        Ok(Handle(Box::into_raw(Box::new(Moment::new(Instant::now()))).cast()))
    }

    unsafe fn destroy_event(&self, event: Handle) -> Result<()> {
        // SAFETY: `create_event` made the box, and the caller is done with it.
        drop(unsafe { Box::from_raw(event.0.cast::<Moment>()) });
        Ok(())
    }

    unsafe fn record_event(&self, event: Handle, _: Handle) -> Result<()> {
        // SAFETY: the caller vouches for the event.
        *unsafe { &*event.0.cast::<Moment>() }.lock() = Instant::now();
        Ok(())
    }

    unsafe fn event_is_reached(&self, _: Handle) -> Result<bool> {
        Ok(true)
    }

    unsafe fn synchronize_event(&self, _: Handle) -> Result<()> {
        Ok(())
    }

    unsafe fn milliseconds(&self, start: Handle, end: Handle) -> Result<f32> {
        // SAFETY: the caller vouches for the events.
        let [start, end] = [start, end].map(|event| *unsafe { &*event.0.cast::<Moment>() }.lock());
        Ok(((end - start).as_secs_f32() - (start - end).as_secs_f32()) * 1e3)
    }

    /// A module's handle is its [`Loaded`], or null for a GPU's own code.
    unsafe fn load_module(&self, image: *const u8) -> Result<Handle> {
        // SAFETY: an ELF file has a NUL in its header, and an `image` ends with one.
        let image = unsafe { CStr::from_ptr(image.cast()) }.to_bytes();
        if image.starts_with(b"\x7fELF") {
            return Ok(Handle(ptr::null_mut()));
        }
        Ok(Handle(Box::into_raw(Box::new(build::load(image, self.folder)?)).cast()))
    }

    unsafe fn unload_module(&self, module: Handle) -> Result<()> {
        // SAFETY: `load_module` made the box, and the caller is done with it.
        drop((!module.0.is_null()).then(|| unsafe { Box::from_raw(module.0.cast::<Loaded>()) }));
        Ok(())
    }

    unsafe fn function(&self, module: Handle, _: &CStr) -> Result<(Handle, FunctionLimits)> {
        // SAFETY: the caller vouches for the module.
        let loaded = unsafe { module.0.cast::<Loaded>().as_ref() };
        let group_size = loaded.map_or(self.properties.limits.group_size, |loaded| loaded.bound);
        Ok((module, FunctionLimits { group_size, static_shared_bytes: 0, local_bytes: 0 }))
    }

    unsafe fn global(&self, _: Handle, symbol: &CStr) -> Result<(u64, usize)> {
        Err(Error::invalid(format!(
            "a rehearsal cannot reach the device variable {symbol:?}; make the bundle on a GPU"
        )))
    }

    unsafe fn groups_per_unit(&self, _: Handle, size: c_int, _: usize) -> Result<c_int> {
        Ok(self.properties.limits.items_per_unit as c_int / size.max(1))
    }

    unsafe fn launch(&self, _: Handle, call: Call) -> Result<()> {
        static SKIPPED: Once = Once::new();
        // SAFETY: the caller vouches for the function, whose handle is that of its module.
        let Some(&Loaded { entry, .. }) = (unsafe { call.function.0.cast::<Loaded>().as_ref() })
        else {
            SKIPPED
                .call_once(|| warn("a rehearsal compiles kernels in C++, but does not run them"));
            return Ok(());
        };
        let wave_size = self.properties.limits.wave_size;
        // SAFETY: the caller vouches for the launch, and a generated kernel has one parameter.
        unsafe {
            group::run(entry, call.dispatch, wave_size, (*call.parameters).expose_provenance())
        }
        .map_err(|error| Error::invalid(format!("no stack for a rehearsed work-item: {error}")))
    }

    fn has_sound_graphs(&self) -> bool {
        false
    }

    fn create_graph(&self) -> Result<Handle> {
        no_graphs()
    }

    unsafe fn add_node(&self, _: Handle, _: Option<Handle>, _: Call) -> Result<Handle> {
        no_graphs()
    }

    unsafe fn instantiate(&self, _: Handle) -> Result<Handle> {
        no_graphs()
    }

    unsafe fn destroy_graph(&self, _: Handle) -> Result<()> {
        no_graphs()
    }

    unsafe fn launch_graph(&self, _: Handle, _: Handle) -> Result<()> {
        no_graphs()
    }

    unsafe fn destroy_executable(&self, _: Handle) -> Result<()> {
        no_graphs()
    }
}
