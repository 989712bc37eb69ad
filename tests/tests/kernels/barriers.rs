//! Work-items that wait at different barriers, and programs that only look as if they might.

use rocarray::prelude::*;
use rocarray::{Launch, Result, Target};
use rocarray_tests::has;

use crate::fault;

const REASON: &str = "work-items of one group wait at different barriers, or at one in different calls or iterations";

/// At least two waves on every device.
const GROUP: usize = 128;
/// Sides of this width split every wave, and no wave.
const WIDTHS: [usize; 2] = [1, 64];

fn grid() -> Grid {
    Grid::groups(2).of(GROUP)
}

/// Whether the code compares its work-items' barriers.
fn compares(launch: &Launch<'_>) -> Result<bool> {
    let source = launch.source(grid(), &Target::new("gfx942")?)?;
    Ok(source.contains("= roc::atomic_compare_exchange(t"))
}

#[roc_device]
fn side(width: usize) -> usize {
    local_id().x / width % 2
}

#[roc_device]
fn wait() {
    barrier();
}
const WAIT_LINE: u32 = line!() - 2;

#[roc_kernel]
fn arms(width: usize, out: &mut [u32]) {
    let (i, tile) = (local_id().x, shared::<[u32; GROUP]>());
    if side(width) == 0 {
        tile[i] = 1;
        barrier();
        out[global_id().x] = tile[GROUP - 1 - i];
    } else {
        tile[i] = 2;
        barrier();
        out[global_id().x] = tile[GROUP - 1 - i] + 10;
    }
}
const ARMS_LINES: [u32; 2] = [line!() - 8, line!() - 4];

#[test]
fn a_barrier_in_each_arm_is_a_fault_at_one_of_them() -> Result<()> {
    for width in WIDTHS {
        let fault = fault(arms(width, &mut RocArray::zeros(2 * GROUP)?).launch(grid()));
        assert_eq!(fault.reason(), REASON);
        assert_eq!(fault.line(), ARMS_LINES[fault.global_id().x / width % 2]);
        // In each group, the side that arrives second fails.
        assert_eq!(fault.failed_items(), GROUP as u64);
    }
    let mut out = RocArray::zeros(2 * GROUP)?;
    arms(GROUP, &mut out).launch(grid())?;
    assert_eq!(out.to_vec()?, [1; 2 * GROUP]);
    Ok(())
}

#[roc_kernel]
#[allow(clippy::if_same_then_else, reason = "the calls differ")]
fn mismatches(case: u32, width: usize) {
    let side = side(width);
    match case {
        // One barrier, in different iterations.
        0 => {
            for round in 0..2 {
                if round == side {
                    wait();
                }
            }
        }
        // The same, with equal counts of the inner loop.
        1 => {
            for round in 0..2 {
                let mut left = 1;
                while left > 0 && round == side {
                    wait();
                    left -= 1;
                }
            }
        }
        // One side goes round once more.
        2 => {
            for _ in 0..=side {
                wait();
            }
            wait();
        }
        // One side skips a barrier, after which the other would return.
        3 => {
            if side == 0 {
                wait();
                return;
            }
            wait();
        }
        // One barrier, through different calls.
        4 => {
            if side == 0 {
                wait();
            } else {
                wait();
            }
        }
        // One side leaves a loop early.
        5 => {
            for round in 0..3 {
                wait();
                if round == side {
                    break;
                }
            }
            wait();
        }
        // The difference has passed through a variable.
        _ => {
            let mut extra = false;
            if side == 1 {
                extra = true;
            }
            wait();
            if extra {
                wait();
            }
            wait();
        }
    }
}

#[test]
fn other_iterations_and_calls_are_other_barriers() -> Result<()> {
    for (case, width) in (0..7).flat_map(|case| WIDTHS.map(|width| (case, width))) {
        let fault = fault(mismatches(case, width).launch(grid()));
        assert_eq!((fault.reason(), fault.line()), (REASON, WAIT_LINE), "{case}, {width}");
        assert_eq!(fault.failed_items(), GROUP as u64, "{case}, {width}");
        mismatches(case, GROUP).launch(grid())?;
        synchronize()?;
    }
    Ok(())
}

#[test]
fn a_vote_is_a_barrier_too() {
    #[roc_kernel]
    fn votes(width: usize) {
        if side(width) == 0 {
            barrier_count(true);
        }
        barrier_any(true);
    }
    for width in WIDTHS {
        assert_eq!(fault(votes(width).launch(grid())).reason(), REASON);
    }
}

/// Passes values round a ring as often as shared memory says. Work-items from `alive` on return
/// after the first round.
#[roc_kernel]
fn ring(alive: usize, out: &mut [usize]) {
    let (rounds, tile) = (shared::<usize>(), shared::<[usize; GROUP]>());
    let (i, mut round) = (local_id().x, 0);
    let mut value = i;
    if i == 0 {
        *rounds = 3 + group_id().x;
    }
    barrier();
    while round < *rounds {
        tile[i] = value;
        barrier();
        if i >= alive {
            return;
        }
        value = tile[(i + 1) % alive];
        barrier();
        round += 1;
    }
    out[global_id().x] = value + barrier_count(true) + wave_active_mask().min(1) as usize;
}

#[test]
fn barriers_under_a_condition_from_shared_memory_are_compared_and_pass() -> Result<()> {
    for alive in [GROUP, 64, 37] {
        let mut out = RocArray::zeros(2 * GROUP)?;
        assert!(compares(&ring(alive, &mut out))?);
        ring(alive, &mut out).launch(grid())?;
        for (id, found) in out.to_vec()?.into_iter().enumerate() {
            let (group, i) = (id / GROUP, id % GROUP);
            assert_eq!(found, if i < alive { (i + 3 + group) % alive + alive + 1 } else { 0 });
        }
    }
    Ok(())
}

#[test]
fn a_work_item_that_has_failed_takes_no_part() -> Result<()> {
    #[roc_kernel]
    fn one_fails(flags: &mut [u32]) {
        assert!(global_id().x != 70, "its own fault");
        if flags[0] == 0 {
            barrier();
        }
        barrier();
    }
    assert!(compares(&one_fails(&mut RocArray::zeros(1)?))?);
    let fault = fault(one_fails(&mut RocArray::zeros(1)?).launch(grid()));
    assert_eq!((fault.reason(), fault.failed_items()), ("its own fault", 1));
    Ok(())
}

#[test]
fn barriers_that_are_provably_uniform_cost_nothing() -> Result<()> {
    #[roc_device]
    fn first_after_barrier(i: usize) -> usize {
        barrier();
        if i != 0 {
            return 0;
        }
        1
    }
    #[roc_kernel]
    fn uniform(n: usize, counts: &[u32], out: &mut [usize]) {
        let (i, mut total) = (local_id().x, 0);
        if i >= n {
            return;
        }
        let Some(&rounds) = counts.get(group_id().x) else { return };
        for _ in 0..rounds {
            total += first_after_barrier(i);
            if i % 2 == 0 {
                continue;
            }
            total += 10;
        }
        let mut left = i;
        while barrier_any(left > 0) {
            left = left.saturating_sub(50);
        }
        if i < n - 1 {
            total += 100 * barrier_count(true);
        }
        out[global_id().x] = total;
    }
    let (counts, mut out) = (RocArray::from(&[2]), RocArray::zeros(2 * GROUP)?);
    assert!(!compares(&uniform(100, &counts, &mut out))?);
    uniform(100, &counts, &mut out).launch(grid())?;
    let out = out.to_vec()?;
    assert_eq!([0, 1, 2, 99, 100, GROUP].map(|i| out[i]), [9902, 9920, 9900, 20, 0, 0]);
    Ok(())
}

#[test]
fn nvrtc_compiles_the_comparisons() -> Result<()> {
    if !has("nvrtc") {
        return Ok(());
    }
    let (target, mut words, mut out) =
        (Target::new("sm_90")?, RocArray::zeros(1)?, RocArray::zeros(1)?);
    for launch in [arms(1, &mut words), mismatches(0, 1), ring(1, &mut out)] {
        assert!(compares(&launch)?);
        launch.compile(grid(), &target)?;
    }
    Ok(())
}
