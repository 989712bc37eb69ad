//! Devices, memory, streams, graphs and the delivery of faults.

mod alignment;
mod copies;
mod devices;
mod faults;
mod graphs;
mod headroom;
mod host;
mod marks;
mod memory;
mod model;
mod nan;
mod overwrites;
mod pool;
mod process;
mod profile;
mod regions;
mod replays;
mod soak;
mod streams;
mod support;
mod tasks;
mod tracing;
mod variables;
mod view_model;
mod warm;
