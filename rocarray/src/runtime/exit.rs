//! The end of the process.
//!
//! The drivers tear themselves down in exit handlers while other threads still run. The handler here
//! is registered later, so it runs before theirs. It lets the runtime's own background work stop,
//! and prints the faults of the streams that never ended, and the profile.

use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::{Mutex, RwLock, RwLockReadGuard};

use super::fault::Mailbox;
use super::profile;
use super::queue::{PATIENCE, Queue};
use crate::base::fork::{self, Part};

static QUEUES: Mutex<Vec<&'static Queue>> = Mutex::new(Vec::new());
/// The runtime's background work holds this for reading. The exit handler takes it for writing, and
/// never releases it.
static RUNNING: RwLock<()> = RwLock::new(());

/// Registers a new queue with the exit handler. Its driver must have started, so that the handler
/// runs before the driver's own.
pub(super) fn watch(queue: &'static Queue) {
    let mut queues = QUEUES.lock();
    if queues.iter().all(|known| known.device.backend() != queue.device.backend()) {
        // SAFETY: the handler takes no arguments and does not unwind.
        unsafe { libc::atexit(on_exit) };
    }
    queues.push(queue);
}

/// Delays the process's exit while the guard lives. `None` if the exit has begun, after which no
/// driver may be called.
pub(super) fn postpone() -> Option<RwLockReadGuard<'static, ()>> {
    RUNNING.try_read_recursive()
}

extern "C" fn on_exit() {
    static BEGUN: AtomicBool = AtomicBool::new(false);
    // On Windows the other threads may be dead by now, with whatever locks they held.
    if cfg!(windows) || Part::Runtime.is_lost() || BEGUN.swap(true, Ordering::Relaxed) {
        return;
    }
    let _ = std::panic::catch_unwind(|| {
        // A forked process may have inherited a reader that never leaves.
        let patience = if fork::generation() == 0 { PATIENCE } else { PATIENCE / 100 };
        std::mem::forget(RUNNING.try_write_for(patience));
        let queues = QUEUES.try_lock().map(|queues| queues.clone()).unwrap_or_default();
        for queue in queues.iter().filter(|queue| !queue.device.is_lost()) {
            let raised = queue.mailbox.get().is_some_and(Mailbox::is_raised);
            if raised && queue.finish_patiently() {
                let _ = queue.examine();
            }
            queue.print_uncollected();
        }
        profile::print(&queues);
    });
}
