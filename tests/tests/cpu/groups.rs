//! The scheduler: ids, barriers, waves and races between threads.

use rocarray::prelude::*;

use crate::{at_each_wave_size, fault};

#[test]
fn every_work_item_runs_once() -> rocarray::Result<()> {
    #[roc_kernel]
    fn visit(visits: ViewMut<u32, 3>) {
        let Dim3 { x, y, z } = global_id();
        assert_eq!(visits.shape(), [global_size().z, global_size().y, global_size().x]);
        atomic_add(&mut visits[[z, y, x]], 1);
    }
    Device::cpu().scope(|| {
        for [x, y, z] in [[1, 1, 1], [70_001, 1, 1], [3, 1001, 1], [37, 5, 11], [1, 1, 333]] {
            let mut visits = RocArray::zeros([z, y, x])?;
            visit(&mut visits).launch([x, y, z])?;
            assert_eq!(visits.to_vec()?, vec![1; x * y * z]);
        }
        let mut visits = RocArray::zeros([6, 15, 8])?;
        visit(&mut visits).launch(Grid::groups([2, 5, 3]).of([4, 3, 2]))?;
        assert_eq!(visits.to_vec()?, [1; 720]);
        Ok(())
    })
}

#[test]
fn barriers_order_shared_memory() -> rocarray::Result<()> {
    #[roc_kernel]
    fn sum(x: &[u64], out: &mut [u64]) {
        let (partial, other) = (shared_slice::<u64>(), shared_slice::<u64>());
        let i = local_id().x;
        (partial[i], other[i]) = (x[global_id().x], 0);
        let mut width = group_size().x / 2;
        while barrier_any(i < width) {
            if i < width {
                partial[i] += partial[i + width];
            }
            width /= 2;
        }
        let odd = barrier_count(i % 2 == 1) as u64;
        if barrier_all(other[i] == 0) && !barrier_all(i > 0) && i == 0 {
            out[group_id().x] = partial[0] + odd;
        }
    }
    Device::cpu().scope(|| {
        let x: Vec<u64> = (0..3072).map(|i| i * i).collect();
        let mut out = RocArray::zeros(3)?;
        sum(&RocArray::from(&x), &mut out).shared_len(1024).launch(Grid::groups(3).of(1024))?;
        let expected: Vec<u64> =
            x.chunks(1024).map(|group| group.iter().sum::<u64>() + 512).collect();
        assert_eq!(out.to_vec()?, expected);
        Ok(())
    })
}

#[roc_device]
fn mask_through(call: impl Fn() -> u64) -> u64 {
    call()
}

#[test]
fn lanes_meet_by_branch_and_iteration() -> rocarray::Result<()> {
    #[roc_kernel]
    fn masks(out: &mut [[u64; 4]]) {
        let (lane, out) = (lane_id(), &mut out[global_id().x]);
        let mask = || wave_active_mask();
        out[0] = if lane % 2 == 0 { mask_through(mask) } else { !!mask_through(mask) };
        for round in 0..3 {
            if lane % 3 != round {
                continue;
            }
            out[1] = wave_ballot(true);
        }
        for _ in 0..lane % 4 {
            out[2] += wave_active_mask().count_ones() as u64;
        }
        out[3] = wave_active_mask();
    }
    at_each_wave_size(|wave| {
        let mut out = RocArray::zeros(48)?;
        masks(&mut out).launch(Grid::groups(1).of(48))?;
        for (item, found) in out.to_vec()?.into_iter().enumerate() {
            let (lane, lanes) = (item % wave, wave.min(48 - item / wave * wave));
            let mask = |is_in: &dyn Fn(usize) -> bool| -> u64 {
                (0..lanes).filter(|&other| is_in(other)).map(|other| 1 << other).sum()
            };
            let met =
                (0..lane % 4).map(|round| mask(&|other| other % 4 > round).count_ones() as u64);
            let same = |modulus| mask(&|other| other % modulus == lane % modulus);
            assert_eq!(found, [same(2), same(3), met.sum(), same(1)], "work-item {item}");
        }
        Ok(())
    })
}

#[test]
fn a_shuffle_from_an_absent_lane_keeps_the_value() -> rocarray::Result<()> {
    #[roc_kernel]
    fn shuffle(out: &mut [[usize; 4]]) {
        let lane = lane_id();
        if lane != 2 {
            let (below, _) = wave_shuffle_up((lane, true), 1);
            let far = wave_shuffle(lane, usize::MAX);
            out[lane] = [below, wave_shuffle_down(lane, 1), wave_shuffle_xor(lane, 3), far];
        }
    }
    at_each_wave_size(|_| {
        let mut out = RocArray::zeros(4)?;
        shuffle(&mut out).launch(Grid::groups(1).of(4))?;
        assert_eq!(out.to_vec()?, [[0, 1, 3, 0], [0, 1, 1, 1], [0; 4], [3, 3, 0, 3]]);
        Ok(())
    })
}

#[test]
fn a_fault_hangs_no_barrier_or_wave() -> rocarray::Result<()> {
    #[roc_kernel]
    fn fail_at(stage: u32, out: &mut [u32]) {
        let fails = local_id().x == 37;
        assert!(!(fails && stage == 0), "before");
        barrier();
        assert!(!(fails && stage == 1), "between");
        let votes = wave_ballot(!fails || 1 / (stage ^ 2) < 2);
        let count = barrier_count(!fails || 1 % (stage ^ 3) < 2);
        out[local_id().x] = count as u32 + (votes != 0) as u32;
    }
    let reasons = ["before", "between", "divide by zero", "divisor of zero"];
    at_each_wave_size(|_| {
        for (stage, reason) in (0..).zip(reasons) {
            let mut out = RocArray::zeros(96)?;
            fail_at(stage, &mut out).launch(Grid::groups(1).of(96))?;
            let fault = fault();
            assert!(fault.reason().ends_with(reason), "{fault}");
            assert_eq!((fault.global_id().x, fault.failed_items()), (37, 1));
            let expected: Vec<_> = (0..96).map(|i| if i == 37 { 0 } else { 96 }).collect();
            assert_eq!(out.to_vec()?, expected);
        }
        Ok(())
    })
}

#[test]
fn a_work_item_can_wait_for_another() -> rocarray::Result<()> {
    #[roc_kernel]
    fn relay(turn: &mut [usize]) {
        barrier();
        // Each group waits for the one before, and within a group the last work-item goes first.
        let ticket = group_id().x * group_size().x + group_size().x - 1 - local_id().x;
        while atomic_compare_exchange(&mut turn[0], ticket, ticket + 1) != ticket {}
    }
    Device::cpu().scope(|| {
        let mut turn = RocArray::zeros(1)?;
        relay(&mut turn).launch(Grid::groups(4).of(40))?;
        assert_eq!(turn.to_vec()?, [160]);
        Ok(())
    })
}

#[test]
fn races_leave_whole_leaves_and_stay_in_bounds() -> rocarray::Result<()> {
    #[roc_kernel]
    fn race(cells: &mut [[u64; 2]], index: &mut [usize], sums: &mut [f64]) {
        let i = global_id().x;
        cells[0] = [u64::MAX * (i % 2) as u64; 2];
        let [a, b] = cells[0];
        assert!(a.wrapping_add(1) < 2 && b.wrapping_add(1) < 2, "a leaf was torn");
        index[0] = (i % 2) << 40;
        if let Some(sum) = sums.get_mut(index[0]) {
            atomic_max(sum, 0.0);
        }
        atomic_add(&mut sums[1], 1.0);
    }
    Device::cpu().scope(|| {
        let mut sums = RocArray::zeros(2)?;
        race(&mut RocArray::zeros(1)?, &mut RocArray::zeros(1)?, &mut sums).launch(100_000)?;
        assert_eq!(sums.to_vec()?, [0.0, 100_000.0]);
        Ok(())
    })
}
