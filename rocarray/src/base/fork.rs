//! What a process may still use after `fork`.
//!
//! A child has only the thread that forked it. A GPU driver that had started has lost its threads
//! and its mappings, so the child must not call it. The CPU keeps working, unless another thread
//! was using rocarray: that one may have held a lock, which nothing would ever release.

use std::cell::Cell;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicUsize};

use crate::{Error, Result};

/// Something that a fork can make unusable.
#[derive(Clone, Copy)]
pub(crate) enum Part {
    /// rocarray's own state. Without it no other part is usable.
    Runtime = 1,
    Hip = 2,
    Cuda = 4,
}

/// The drivers that have started, as bits of [`Part`].
static STARTED: AtomicU8 = AtomicU8::new(0);
/// The parts that this process must not use.
static LOST: AtomicU8 = AtomicU8::new(0);
static GENERATION: AtomicUsize = AtomicUsize::new(0);
/// The live threads that have called [`note_thread`].
static THREADS: AtomicUsize = AtomicUsize::new(0);

/// Takes its thread out of [`THREADS`] when that ends.
struct Departure;

impl Drop for Departure {
    fn drop(&mut self) {
        IS_COUNTED.set(false);
        THREADS.fetch_sub(1, SeqCst);
    }
}

thread_local! {
    static IS_COUNTED: Cell<bool> = const { Cell::new(false) };
    static DEPARTURE: Departure = const { Departure };
}

/// Notes that the calling thread uses rocarray, and so may hold one of its locks from now on.
pub(crate) fn note_thread() {
    static WATCHING: AtomicBool = AtomicBool::new(false);
    if IS_COUNTED.get() || DEPARTURE.try_with(|_| {}).is_err() {
        return;
    }
    IS_COUNTED.set(true);
    THREADS.fetch_add(1, SeqCst);
    if !WATCHING.swap(true, Relaxed) {
        // SAFETY: the handler only reads and writes atomics and a constant thread-local.
        #[cfg(unix)]
        let _ = unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
    }
}

/// Notes that a GPU driver is about to start.
pub(crate) fn note_driver(driver: Part) {
    note_thread();
    STARTED.fetch_or(driver as u8, SeqCst);
}

#[cfg_attr(not(unix), allow(dead_code, reason = "only Unix forks"))]
extern "C" fn in_child() {
    let own = usize::from(IS_COUNTED.get());
    let had_company = THREADS.swap(own, SeqCst) > own;
    LOST.fetch_or(if had_company { u8::MAX } else { STARTED.load(SeqCst) }, Relaxed);
    GENERATION.fetch_add(1, Relaxed);
}

/// How many forks lie between rocarray's first use and this process. Threads that were started at
/// another count do not exist here.
#[inline]
pub(crate) fn generation() -> usize {
    GENERATION.load(Relaxed)
}

impl Part {
    #[inline]
    pub fn any_is_lost() -> bool {
        LOST.load(Relaxed) != 0
    }

    #[inline]
    pub fn is_lost(self) -> bool {
        LOST.load(Relaxed) & self as u8 != 0
    }

    #[inline]
    pub fn check(self) -> Result<()> {
        if self.is_lost() { Err(self.refusal()) } else { Ok(()) }
    }

    #[cold]
    #[inline(never)]
    fn refusal(self) -> Error {
        let cause = match self {
            Self::Hip if !Self::Runtime.is_lost() => "after HIP had started, so it cannot use HIP",
            Self::Cuda if !Self::Runtime.is_lost() => {
                "after CUDA had started, so it cannot use CUDA"
            }
            _ => "while another thread was using rocarray, so it cannot use rocarray",
        };
        Error::invalid(format!(
            "this process was forked {cause}; fork before rocarray's first use, or start a new \
             program with `std::process::Command`"
        ))
    }
}
