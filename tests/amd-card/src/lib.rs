//! Emulated AMD cards, on which the real HIP and HSA runtimes run real machine code.
//!
//! The library is preloaded, and lives inside the process under test. It makes no device node and
//! changes no setting of the system.
//!
//! | Module | Stands in for |
//! |---|---|
//! | `hooks` | The C library's and libdrm's way into the kernel |
//! | `topology` | The files in which the kernel driver describes the machine |
//! | `driver` | `/dev/kfd`: memory, events and the making of queues |
//! | `queues` | The command processor and the copy engines. Kernels go on to `amd_isa` |
//!
//! `docs/verification.md` lists the settings, and what is not modelled.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod driver;
mod hooks;
mod queues;
mod settings;
mod topology;

/// Ends the process, for what would hang or corrupt a real card, or what this one cannot do.
fn fatal(reason: impl std::fmt::Display) -> ! {
    eprintln!("AMD card: {reason}");
    std::process::abort()
}

/// The host's clock in nanoseconds. The cards' own clocks tick at a tenth of that rate.
fn nanoseconds() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a local.
    unsafe { libc::clock_gettime(libc::CLOCK_BOOTTIME, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

fn card_clock() -> u64 {
    nanoseconds() / 10
}
