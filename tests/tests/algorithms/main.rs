//! Scans, sorting, indexing, selection and counting, against plain Rust on the current device.

mod errors;
mod graphs;
mod histograms;
mod indexing;
mod large;
mod operators;
mod samples;
mod scans;
mod selection;
mod sorting;
