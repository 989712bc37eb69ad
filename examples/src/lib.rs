//! Support code for the examples and benchmarks of rocarray.
