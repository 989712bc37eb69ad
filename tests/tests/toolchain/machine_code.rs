//! What NVRTC makes of wave operations and wide stores, with no GPU.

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

#[roc_kernel]
#[allow(clippy::needless_range_loop, reason = "the compiler must meet these loops")]
fn spread(x: &[f32], out: &mut [f32], start: usize) {
    let (value, mut vectors) = (x[global_id().x], [[0.0f32; 4]; 8]);
    for k in 0..8 {
        for i in 0..4 {
            vectors[k][i] = value + (4 * k + i) as f32;
        }
    }
    let own = &mut out[start + 4 * global_id().x..];
    if own.len() >= 1024 {
        for k in 0..8 {
            store_wide(own, 128 * k, vectors[k]);
        }
    } else {
        for k in 0..8 {
            for i in 0..4 {
                if 128 * k + i < own.len() {
                    own[128 * k + i] = vectors[k][i];
                }
            }
        }
    }
}

/// Both arms of the test for alignment end in a store to the last element.
#[test]
fn a_store_that_may_be_wide_stays_whole() {
    require!("nvrtc");
    let [x, mut out] = [1, 1024].map(|len| Device::cpu().scope(|| RocArray::zeros(len)).unwrap());
    let code = spread(&x, &mut out, 0).compile(Grid::groups(1).of(256), &target("sm_90")).unwrap();
    let listing = code.disassemble(&code.kernel("spread").unwrap().name).unwrap();
    assert_eq!(listing.instructions.iter().filter(|i| i.text.contains("STG.E.128")).count(), 8);
}

#[roc_kernel]
fn tally(bins: &[usize], sums: &mut [f32], olds: &mut [f32]) {
    let i = global_id().x;
    atomic_add(&mut sums[bins[i]], 1.0);
    olds[i] = atomic_add(&mut sums[bins[i] / 2], 2.0);
}

#[test]
fn a_checked_addition_fetches_the_old_value_only_if_that_is_used() {
    require!("nvrtc");
    let bins = Device::cpu().scope(|| RocArray::zeros(8)).unwrap();
    let [mut sums, mut olds] =
        [8; 2].map(|len| Device::cpu().scope(|| RocArray::zeros(len)).unwrap());
    let code = tally(&bins, &mut sums, &mut olds)
        .compile(Grid::groups(1).of(8), &target("sm_90"))
        .unwrap();
    let listing = code.disassemble(&code.kernel("tally").unwrap().name).unwrap();
    let count = |part| listing.instructions.iter().filter(|i| i.text.contains(part)).count();
    assert_eq!((count("REDG.E.ADD.F32"), count("ATOMG.E.ADD.F32")), (1, 1));
}
