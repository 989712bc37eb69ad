//! Says which kernel was running when the process takes a fatal signal.

use std::cell::Cell;
use std::ffi::c_int;
use std::sync::OnceLock;
use std::{mem, ptr};

const SIGNALS: [(c_int, &str); 3] = [
    (libc::SIGSEGV, "` used a bad or misaligned address\n"),
    (libc::SIGFPE, "` divided by zero or overflowed a division\n"),
    (libc::SIGILL, "` trapped\n"),
];

/// The handler that each signal had before.
static EARLIER: OnceLock<[libc::sigaction; 3]> = OnceLock::new();

thread_local! {
    static RUNNING: Cell<Option<*const str>> = const { Cell::new(None) };
}

/// Runs `body` as the kernel `name`.
pub fn naming<T>(name: &str, body: impl FnOnce() -> T) -> T {
    EARLIER.get_or_init(|| SIGNALS.map(|(signal, _)| install(signal)));
    RUNNING.set(Some(name));
    let result = body();
    RUNNING.set(None);
    result
}

fn install(signal: c_int) -> libc::sigaction {
    // SAFETY: all zeros is a valid action, and the handler makes only calls that a handler may.
    unsafe {
        let (mut action, mut earlier): (libc::sigaction, _) = (mem::zeroed(), mem::zeroed());
        action.sa_sigaction = explain as extern "C" fn(c_int) as usize;
        action.sa_flags = libc::SA_ONSTACK;
        libc::sigaction(signal, &action, &mut earlier);
        earlier
    }
}

/// Prints, then lets the instruction fail again under the earlier handler.
extern "C" fn explain(signal: c_int) {
    let (Some(index), Some(earlier)) = (SIGNALS.iter().position(|s| s.0 == signal), EARLIER.get())
    else {
        return;
    };
    // SAFETY: the name outlives `naming`, and the action is one that the system gave.
    unsafe {
        if let Some(name) = RUNNING.get() {
            for part in ["HIP stand-in: `", &*name, SIGNALS[index].1] {
                libc::write(libc::STDERR_FILENO, part.as_ptr().cast(), part.len());
            }
        }
        libc::sigaction(signal, &earlier[index], ptr::null_mut());
    }
}
