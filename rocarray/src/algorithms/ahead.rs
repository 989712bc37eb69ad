//! Fetches into the cache what a later group will read.
//!
//! A group that holds a tile in registers or shared memory has no loads under way meanwhile. These
//! hints keep memory busy without taking either.

use super::GROUP;
use crate::language::intrinsics::prefetch;
use crate::prelude::*;

/// The bytes that one hint brings.
const LINE: usize = 64;

/// How many elements ahead to fetch: enough to cover memory's latency, and few enough to stay cached.
pub(super) fn distance<T>(device: &Device) -> usize {
    device.planning_limits().l2_bytes / 8 / size_of::<T>()
}

/// The work-items of a group together fetch those of the `len` elements from `start` that exist.
#[roc_device]
pub(super) fn fetch<T: Element>(x: &[T], start: usize, len: usize) {
    let step = LINE / size_of::<T>();
    for round in 0..len.div_ceil(step * GROUP) {
        let offset = (round * GROUP + local_id().x) * step;
        if offset < len && start + offset < x.len() {
            prefetch(&x[start + offset]);
        }
    }
}
