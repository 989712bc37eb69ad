//! Code that is loaded on a GPU, and its release.
//!
//! Unloading is as costly as freeing memory: CUDA may wait for the whole device, and so does a HIP
//! that frees each of the code's variables. Neither promises to keep the code for kernels that are
//! still queued. So the last holder of a module only lists it as *released*, which calls no driver.
//! The next load, which is slow anyway, or the next trim of the pool unloads it.

use std::sync::Arc;

use super::queue::Queue;
use super::{Device, capture, exit};
use crate::driver;
use crate::toolchain::compile::CodeObject;

/// With this many released modules, a load waits for a busy device in order to unload them.
const MOST_RELEASED: usize = 64;

/// A driver's module, and the file that it may go on reading.
pub(super) struct Loaded {
    pub module: driver::Module,
    pub _code: Arc<CodeObject>,
}

/// A loaded module, which is released when this is dropped.
pub(super) struct Module {
    pub device: Device,
    /// `None` only in the destructor.
    loaded: Option<Loaded>,
}

impl Module {
    pub fn new(device: &Device, loaded: Loaded) -> Self {
        Self { device: device.clone(), loaded: Some(loaded) }
    }

    pub fn handle(&self) -> &driver::Module {
        &self.loaded.as_ref().expect("the module is loaded until it is dropped").module
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        if self.device.is_lost() {
            // The driver stayed with the parent process, and so may the holder of the list's lock.
            return std::mem::forget(self.loaded.take());
        }
        self.device.state().released.lock().extend(self.loaded.take());
    }
}

impl Device {
    /// Unloads the released modules if that needs no wait, or if there are many.
    pub(super) fn unload_if_due(&self) {
        let released = self.state().released.lock().len();
        if released == 0 || capture::is_under_way() {
            return;
        }
        let is_idle = |queue: &&Queue| {
            queue.has_completed(queue.submitted()) || queue.poll().unwrap_or(false)
        };
        if released >= MOST_RELEASED || self.queues().iter().all(is_idle) {
            self.unload_released();
        }
    }

    /// Unloads the released modules, if there are any, after a wait for the device's queues.
    ///
    /// A launch borrows its kernel until it has a ticket, and a queue keeps a graph's kernels until
    /// the replay has ended. So the wait covers every use of a module that was released before it.
    pub(super) fn unload_released(&self) {
        let Some(_running) = exit::postpone().filter(|_| !self.is_lost()) else { return };
        let released = std::mem::take(&mut *self.state().released.lock());
        if released.is_empty() {
            return;
        }
        if self.queues().iter().any(|queue| queue.finish_through(queue.submitted()).is_err()) {
            // The code may still be running.
            return std::mem::forget(released);
        }
        tracing::debug!(device = %self, modules = released.len(), "unload");
    }
}
