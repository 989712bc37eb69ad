//! Reductions and scans across a group, of any shape and with work-items that have returned.

use rocarray::prelude::*;
use rocarray::{Result, with_cpu_checks};
use rocarray_tests::Random;

use crate::fault;

const ROUNDS: usize = 3;

/// The composition of two affine maps, which is associative and does not commute.
#[roc_device]
fn compose(a: (u32, u32), b: (u32, u32)) -> (u32, u32) {
    (a.0.wrapping_mul(b.0), a.1.wrapping_mul(b.0).wrapping_add(b.1))
}

#[roc_device]
fn value(item: usize, round: usize) -> u32 {
    ((item + 1) * 7919 * (round + 1) % 1009) as u32
}

/// Each work-item returns after its own number of `rounds`.
#[roc_kernel]
#[allow(clippy::needless_range_loop, clippy::redundant_closure, reason = "this is device code")]
fn collect(rounds: &[usize], out: &mut [[[u32; 6]; ROUNDS]]) {
    let (id, size) = (local_id(), group_size());
    let i = id.x + size.x * (id.y + size.y * (id.z + size.z * group_id().x));
    for round in 0..ROUNDS {
        if round == rounds[i] {
            return;
        }
        let x = value(i, round);
        out[i][round] = [
            group_sum(x),
            group_prefix_sum(x),
            group_min(if x % 3 == 0 { f32::NAN } else { x as f32 }) as u32,
            group_max(x),
            group_reduce((3, x), |a, b| compose(a, b)).1,
            group_scan((3, x), |a, b| compose(a, b)).1,
        ];
    }
}

/// In one group all work-items stay, in one they leave at random, and in one they leave in runs that
/// hold whole waves, the first of them at once.
fn check(shape: [usize; 3]) -> Result<()> {
    let size = shape.iter().product();
    let random = &mut Random(size as u64);
    let mut rounds = vec![ROUNDS; size];
    rounds.extend((0..size).map(|_| random.below(ROUNDS + 1)));
    rounds.extend((0..size).map(|i| [0, 3, 1, 2][i / 70 % 4]));
    let mut out = RocArray::zeros(rounds.len())?;
    collect(&RocArray::from(&rounds), &mut out).launch(Grid::groups(3).of(shape))?;
    let out = out.to_vec()?;
    for (group, round) in (0..3).flat_map(|group| (0..ROUNDS).map(move |round| (group, round))) {
        let items = || (group * size..).take(size).filter(|&i| round < rounds[i]);
        let values = || items().map(|i| value(i, round));
        let (sum, most) = (values().sum(), values().max().unwrap_or(0));
        let least = values().filter(|x| x % 3 != 0).min().unwrap_or(0);
        let all = values().fold((1, 0), |map, x| compose(map, (3, x)));
        let (mut prefix, mut so_far) = (0, (1, 0));
        for (i, x) in items().zip(values()) {
            (prefix, so_far) = (prefix + x, compose(so_far, (3, x)));
            let expected = [sum, prefix, least, most, all.1, so_far.1];
            assert_eq!(out[i][round], expected, "item {i} in round {round} of {shape:?}");
        }
    }
    Ok(())
}

#[test]
fn work_items_that_have_returned_add_nothing() -> Result<()> {
    [[11, 5, 3], [1024, 1, 1]].into_iter().try_for_each(check)
}

#[test]
fn any_size_passes_the_checking_mode_at_both_wave_sizes() -> Result<()> {
    let check_all =
        || [1, 2, 31, 32, 33, 64, 65, 200].into_iter().try_for_each(|n| check([n, 1, 1]));
    Device::cpu().scope(|| with_cpu_checks(check_all))?;
    Device::cpu_wave64().scope(|| with_cpu_checks(check_all))
}

#[test]
fn different_calls_are_different_barriers() {
    #[roc_kernel]
    fn split(out: &mut [u32]) {
        let i = local_id().x;
        out[i] = if i < 64 { group_sum(1) } else { group_max(2) };
    }
    let mut out = RocArray::zeros(128).unwrap();
    let fault = fault(split(&mut out).launch(Grid::groups(1).of(128)));
    assert!(fault.reason().contains("different barriers"), "{fault}");
}
