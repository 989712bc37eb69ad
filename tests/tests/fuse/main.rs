//! `fuse`, on the current device: a block gives the same results and faults with it as without.

mod generated;
