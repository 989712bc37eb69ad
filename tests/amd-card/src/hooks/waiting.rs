//! HIP's spinning waits, which here would take a processor from the card that they wait for.

use std::ffi::{c_int, c_void};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{Duration, Instant};
use std::{mem, thread};

const LESS_THAN: c_int = 2;
const SPIN: c_int = 1;

/// The start of `amd_signal_t`.
#[repr(C)]
struct Signal {
    _kind: i64,
    value: AtomicI64,
}

type Wait = unsafe extern "C" fn(&Signal, c_int, i64, u64, c_int) -> i64;

/// Polls as HSA would, but sleeps in between. Waits that sleep in the driver are left to HSA.
#[unsafe(no_mangle)]
unsafe extern "C" fn hsa_signal_wait_scacquire(
    signal: &Signal,
    condition: c_int,
    bound: i64,
    timeout: u64,
    manner: c_int,
) -> i64 {
    // SAFETY: the caller has loaded HSA, whose function of this name has this signature.
    static REAL: LazyLock<Wait> = LazyLock::new(|| unsafe {
        let hsa =
            libc::dlopen(c"libhsa-runtime64.so.1".as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        mem::transmute::<*mut c_void, Wait>(libc::dlsym(hsa, c"hsa_signal_wait_scacquire".as_ptr()))
    });
    let (start, spins) =
        (Instant::now(), (condition, timeout, manner) == (LESS_THAN, u64::MAX, SPIN));
    while spins && signal.value.load(Ordering::Acquire) >= bound {
        thread::sleep((start.elapsed() / 8).min(Duration::from_millis(1)));
    }
    // SAFETY: the caller vouches for the arguments, as it would to HSA.
    unsafe { REAL(signal, condition, bound, timeout, manner) }
}
