//! Counts bytes, first in each group's shared memory and then for the whole launch.

use rocarray::prelude::*;

pub const BINS: usize = 256;

#[roc_kernel]
fn histogram(bytes: &[u8], bins: &mut [u32]) {
    let counts = shared::<[u32; BINS]>();
    let bin = local_id().x;
    counts[bin] = 0;
    barrier();
    for i in (global_id().x..bytes.len()).step_by(global_size().x) {
        atomic_add(&mut counts[bytes[i] as usize], 1);
    }
    barrier();
    atomic_add(&mut bins[bin], counts[bin]);
}

/// Adds to `bins`.
pub fn run(bytes: &RocArray<u8>, bins: &mut RocArray<u32>, groups: usize) -> rocarray::Result<()> {
    histogram(bytes, bins).launch(Grid::groups(groups).of(BINS))
}

pub fn bytes(len: usize) -> Vec<u8> {
    (0..len as u32).map(|i| (i.wrapping_mul(i ^ 0x9e37_79b9) >> 17) as u8).collect()
}

pub fn is_right(bytes: &[u8], bins: &[u32]) -> bool {
    let mut expected = [0; BINS];
    bytes.iter().for_each(|&byte| expected[byte as usize] += 1);
    bins == expected
}
