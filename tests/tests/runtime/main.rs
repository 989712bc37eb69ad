//! Devices, memory, streams, graphs and the delivery of faults.

mod devices;
mod faults;
mod graphs;
mod headroom;
mod host;
mod memory;
mod process;
mod soak;
mod streams;
mod support;
mod tracing;
mod warm;
