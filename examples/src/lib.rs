//! Support code for the examples and benchmarks of rocarray.

pub mod cg;
