//! A stand-in for `libamdhip64`, so that rocarray's HIP back end runs with no AMD card.
//!
//! It refuses what ROCm refuses, with ROCm's error codes, and ends the process on what ROCm leaves
//! undefined, such as a handle used after it is destroyed. Streams are threads. The real hipRTC
//! compiles each kernel, and launches are checked against its code object. What runs is the
//! kernel's HIP source built for the host, or that code object on an outside executor.
//! `docs/verification.md` lists the settings.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]
#![allow(non_snake_case, non_upper_case_globals)]

#[macro_use]
mod status;

mod device;
mod event;
mod execute;
mod graph;
mod handles;
mod image;
mod math;
mod memory;
mod module;
mod rtc;
mod settings;
mod stream;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::sync::{Mutex, MutexGuard};

/// A panic cannot leave an exported function, so no lock is ever found poisoned.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap()
}

/// Ends the process, for a use that would hang or corrupt a real device.
fn fatal(reason: impl std::fmt::Display) -> ! {
    eprintln!("HIP stand-in: {reason}");
    std::process::abort()
}

/// A file name for a value.
fn digest(value: impl Hash) -> String {
    format!("{:016x}", BuildHasherDefault::<DefaultHasher>::new().hash_one(value))
}
