//! Wave operations, in whole waves, partial ones and divergent code.

use rocarray::prelude::*;

fn wave() -> usize {
    Device::current().unwrap().limits().wave_size
}

/// The work-items of `i`'s wave, in a group of `size`, for which `takes_part` holds.
fn peers(i: usize, size: usize, takes_part: impl Fn(usize) -> bool) -> Vec<usize> {
    (i / wave() * wave()..size).take(wave()).filter(|&j| takes_part(j)).collect()
}

fn mask(items: &[usize]) -> u64 {
    items.iter().map(|i| 1 << (i % wave())).sum()
}

#[test]
fn absent_lanes_add_nothing() {
    #[roc_kernel]
    fn reduce(modulus: usize, out: &mut [[u64; 6]]) {
        let i = local_id().x;
        if i % modulus != 1 {
            let value = i as u64 + 1;
            // This operator is associative, and does not commute.
            let compose =
                |a: (u64, u64), b: (u64, u64)| (a.0 * b.0 % 1009, (a.1 * b.0 + b.1) % 1009);
            let (all, so_far) =
                (wave_reduce((2, value), compose).1, wave_scan((2, value), compose).1);
            out[i] = [
                wave_sum(value),
                wave_prefix_sum(value),
                wave_min(value),
                wave_max(value),
                all,
                so_far,
            ];
        }
    }
    for (size, modulus) in [(48, 1), (128, 1), (128, 3)] {
        let mut out = RocArray::zeros(size).unwrap();
        reduce(modulus, &mut out).launch(Grid::groups(1).of(size)).unwrap();
        for (i, found) in
            out.to_vec().unwrap().into_iter().enumerate().filter(|(i, _)| i % modulus != 1)
        {
            let values: Vec<_> =
                peers(i, size, |j| j % modulus != 1).into_iter().map(|j| j as u64 + 1).collect();
            let so_far = &values[..values.partition_point(|&value| value <= i as u64 + 1)];
            let compose =
                |values: &[u64]| values.iter().fold(0, |total, value| (2 * total + value) % 1009);
            let (sum, prefix, last) =
                (values.iter().sum(), so_far.iter().sum(), values[values.len() - 1]);
            assert_eq!(
                found,
                [sum, prefix, values[0], last, compose(&values), compose(so_far)],
                "item {i} of {size}"
            );
        }
    }
}

#[test]
fn shuffles_move_any_value_and_fall_back_to_the_callers() {
    #[roc_kernel]
    fn shuffle(reach: usize, out: &mut [[usize; 6]]) {
        let i = local_id().y * group_size().x + local_id().x;
        if i != 2 {
            let (small, real, odd) = wave_shuffle_up((i as u8, i as f64, i % 2 == 1), reach);
            let up =
                if small as f64 == real && odd == (small % 2 == 1) { small as usize } else { 999 };
            out[i] = [
                lane_id(),
                wave_size(),
                wave_shuffle(i, reach),
                up,
                wave_shuffle_down(i, reach),
                wave_shuffle_xor(i, reach),
            ];
        }
    }
    let mut out = RocArray::zeros(80).unwrap();
    for reach in [0, 1, 2, 17, 33, 64, (1 << 32) + 1, usize::MAX] {
        shuffle(reach, &mut out).launch(Grid::groups(1).of([10, 8])).unwrap();
        for (i, found) in out.to_vec().unwrap().into_iter().enumerate().filter(|(i, _)| *i != 2) {
            let (lane, peers) = (i % wave(), peers(i, 80, |j| j != 2));
            let from = |source: Option<usize>| {
                peers.iter().copied().find(|j| Some(j % wave()) == source).unwrap_or(i)
            };
            let sources =
                [Some(reach), lane.checked_sub(reach), lane.checked_add(reach), Some(lane ^ reach)];
            assert_eq!(found[..2], [lane, wave()]);
            assert_eq!(found[2..], sources.map(from), "item {i}, reach {reach}");
        }
    }
}

#[test]
fn lanes_meet_again_after_branches_loops_and_returns() {
    #[roc_device]
    fn mask_unless(leave: bool) -> u64 {
        if leave {
            return 0;
        }
        wave_active_mask()
    }
    #[roc_kernel]
    fn diverge(out: &mut [[u64; 8]]) {
        let i = local_id().x;
        let out = &mut out[i];
        out[0] = if i % 2 == 0 { wave_active_mask() } else { wave_ballot(i % 4 == 1) };
        out[1] = mask_unless(i % 3 == 0);
        'outer: for round in 0..i % 4 {
            for step in 0..2 {
                if i % 5 == step && round == 1 {
                    break 'outer;
                }
            }
            if i % 7 == 0 {
                continue;
            }
            out[2 + round] = wave_active_mask();
        }
        out[5] = wave_active_mask();
        let mut steps = 0;
        while steps < i % 3 {
            steps += 1;
        }
        if steps == 2 {
            if i > 10 {
                return;
            }
            out[7] = 100;
        }
        out[6] = wave_active_mask();
        out[7] += wave_any(i == 33) as u64 + 2 * wave_all(i < 64) as u64;
    }
    let mut out = RocArray::zeros(100).unwrap();
    diverge(&mut out).launch(Grid::groups(1).of(100)).unwrap();
    for (i, found) in out.to_vec().unwrap().into_iter().enumerate() {
        let among = |takes_part: &dyn Fn(usize) -> bool| {
            if takes_part(i) { mask(&peers(i, 100, takes_part)) } else { 0 }
        };
        let in_round = |round| among(&|j| j % 4 > round && j % 7 != 0 && (round == 0 || j % 5 > 1));
        let stays = |j| j % 3 != 2 || j <= 10;
        let votes = u64::from(peers(i, 100, stays).contains(&33)) + 2 * u64::from(i < 64);
        let expected = [
            mask(&peers(i, 100, |j| if i % 2 == 0 { j % 2 == 0 } else { j % 4 == 1 })),
            among(&|j| j % 3 != 0),
            in_round(0),
            in_round(1),
            in_round(2),
            among(&|_| true),
            among(&stays),
            if stays(i) { votes + 100 * u64::from(i % 3 == 2) } else { 0 },
        ];
        assert_eq!(found, expected, "item {i}");
    }
}
