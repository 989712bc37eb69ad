//! Raw C types and lazily loaded function tables for HIP, hipRTC, comgr, HSA and their CUDA twins.
//!
//! Nothing links at build time, and nothing here decides where a library lives. The caller opens a
//! [`Library`] and resolves a table from it:
//!
//! ```no_run
//! use hip_sys::{Library, hip::Hip};
//!
//! // SAFETY: this file is the HIP runtime.
//! let hip = unsafe { Hip::load(Library::open("libamdhip64.so.6")?) }?;
//! let mut version = 0;
//! // SAFETY: the pointer is valid for the call.
//! unsafe { (hip.hipRuntimeGetVersion)(&mut version) };
//! # Ok::<(), hip_sys::LoadError>(())
//! ```
//!
//! Names and meanings are the vendors' own, so their manuals are the reference.

#![allow(non_camel_case_types, non_snake_case, non_upper_case_globals)]

#[macro_use]
mod table;

pub mod comgr;
pub mod cuda;
pub mod hip;
pub mod hiprtc;
pub mod hsa;
pub mod math;
pub mod nvrtc;

pub use table::{Library, LoadError, Signature};
