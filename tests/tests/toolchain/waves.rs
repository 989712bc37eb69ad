//! What NVRTC makes of wave operations, with no GPU.

use rocarray::prelude::*;
use rocarray_tests::require;

use crate::target;

const STEPS: usize = 16;

/// Every step tests `lane == 0`, which invites the compiler to make one loop for each outcome.
#[roc_kernel]
fn running_sums(x: &mut [[u64; STEPS]], start: u64) {
    let (lane, mut values, mut so_far) = (lane_id() as u32, x[global_id().x], start);
    for value in &mut values {
        let mut total = *value;
        for level in 0..5 {
            let below = wave_shuffle_up(total, 1 << level);
            total = if lane >= 1 << level { below + total } else { total };
        }
        total += so_far;
        let below = wave_shuffle_up(total, 1);
        *value = if lane == 0 { so_far } else { below };
        so_far = wave_shuffle(total, 31);
    }
    x[global_id().x] = values;
}

#[test]
fn a_wave_meets_at_one_copy_of_each_shuffle() {
    require!("nvrtc");
    let mut x = Device::cpu().scope(|| RocArray::zeros(256)).unwrap();
    let grid = Grid::groups(1).of(256);
    let code = running_sums(&mut x, 0).compile(grid, &target("sm_90")).unwrap();
    let listing = code.disassemble(&code.kernel("running_sums").unwrap().name).unwrap();
    let count = |part| listing.instructions.iter().filter(|i| i.text.contains(part)).count();
    assert_eq!(count("SHFL.UP"), 2 * 6 * STEPS, "two words, six times in each step");
    assert_eq!(count("COLLECTIVE"), 0, "a converged wave needs no code to gather its lanes");
}
