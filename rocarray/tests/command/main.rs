//! The `rocarray` command, and the discovery behind it, on machines that the tests make up.
#![cfg(target_os = "linux")]

mod answers;
mod bundles;
mod diagnoses;
mod discovery;
mod layouts;
mod machine;
mod nvrtc;
mod oversized;
mod tools;
