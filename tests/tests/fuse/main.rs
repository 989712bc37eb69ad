//! `fuse`, on the current device: a block gives the same results and faults with it as without.

mod contract;
mod generated;
mod joins;
mod loops;
mod memory;
mod products;
mod support;
