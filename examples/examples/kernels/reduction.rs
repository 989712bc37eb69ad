//! A sum: each work-item's share, then each wave's, then each group's.

use rocarray::prelude::*;

pub const GROUP: usize = 256;

#[roc_kernel]
fn wave_reduction(numbers: &[u32], total: &mut [u32]) {
    let of_wave = shared::<[u32; GROUP / 32]>();
    let mut sum = 0u32;
    for i in (global_id().x..numbers.len()).step_by(global_size().x) {
        sum += numbers[i];
    }
    let (wave, lane) = (local_id().x / wave_size(), lane_id());
    sum = wave_sum(sum);
    if lane == 0 {
        of_wave[wave] = sum;
    }
    barrier();
    if wave == 0 {
        sum = wave_sum(if lane < GROUP / wave_size() { of_wave[lane] } else { 0 });
        if lane == 0 {
            atomic_add(&mut total[0], sum);
        }
    }
}

/// Adds to `total`, wrapping.
pub fn run(
    numbers: &RocArray<u32>,
    total: &mut RocArray<u32>,
    groups: usize,
) -> rocarray::Result<()> {
    wave_reduction(numbers, total).launch(Grid::groups(groups).of(GROUP))
}

pub fn numbers(len: usize) -> Vec<u32> {
    (0..len as u32).map(|i| i.wrapping_mul(0x9e37_79b9) >> 20).collect()
}

pub fn is_right(numbers: &[u32], total: u32) -> bool {
    numbers.iter().copied().fold(0, u32::wrapping_add) == total
}
