//! Iterators give the items that Rust's give, and run the same closures in the same order.
#![allow(clippy::all, reason = "each form is under test")]

use std::iter;
use std::ops::Range;

use rocarray::prelude::*;
use rocarray_tests::Random;

use crate::{agrees, fault};

/// Eight small numbers, of which the first two also serve as lengths.
fn samples() -> impl Iterator<Item = [i32; 8]> {
    let mut random = Random(17);
    (0..60)
        .map(move |_| std::array::from_fn(|at| random.below(9) as i32 - if at < 2 { 0 } else { 4 }))
}

/// A number that depends on the items and on their order.
#[roc_device]
fn digest(items: impl Iterator<Item = i32>) -> i32 {
    items.fold(1, |hash: i32, item| hash.wrapping_mul(31).wrapping_add(item))
}

#[test]
fn adapters() {
    #[roc_device]
    fn chains(all: [i32; 8]) -> [i32; 22] {
        let (x, n) = (&all[..all[0] as usize], all[1] as usize);
        let running = |total: &mut i32, &v: &i32| {
            *total += v;
            (*total < 12).then_some(*total)
        };
        [
            digest(x.iter().map(|v| v * 3).filter(|v| v % 2 == 0).rev()),
            digest(x.iter().filter_map(|&v| (v > 0).then(|| 12 / v)).skip(1).step_by(2)),
            digest(x.iter().flat_map(|&v| 0..v).take(n + 3)),
            digest((0..n as i32).flat_map(|i| (0..i).map(move |j| i * j)).rev()),
            digest(x.iter().chain(&all[5..]).copied().enumerate().map(|(i, v)| i as i32 * v)),
            digest(iter::once(7).chain(-2..=all[2]).rev()),
            digest(x.iter().cloned().take_while(|&v| v != 0)),
            digest(x.iter().copied().skip_while(|&v| v > 0)),
            digest(x.iter().scan(0, running)),
            digest(x.iter().map_while(|v| 8i32.checked_div(*v))),
            digest(x.windows(n % 3 + 1).map(|w| w[0] - w[w.len() - 1])),
            digest(x.chunks(n % 4 + 1).rev().map(|c| c.iter().sum::<i32>() * c.len() as i32)),
            digest(x.chunks_exact(2).skip(n % 2).map(|c| c[0] * c[1])),
            digest(x.iter().zip(all.iter().filter(|v| **v < 0)).map(|(a, b)| a - b)),
            digest(
                (10..).zip(x.iter().take_while(|v| **v > -3).chain(x).skip(1)).map(|(a, b)| a * b),
            ),
            digest([Some(1), None, all.get(n).copied()].into_iter().flatten()),
            digest(iter::successors(Some(all[1] + 1), |v| (*v < 90).then(|| v * 2))),
            digest(
                iter::zip(iter::repeat(all[3]), 0..3)
                    .map(|(a, b)| a + b)
                    .chain(iter::repeat_n(1, n)),
            ),
            digest((1..20).step_by(n + 1).rev().skip(1)),
            digest(x.iter().map(|v| v + 1).enumerate().rev().take(3).map(|(i, v)| v << i)),
            digest(all.map(i32::abs).into_iter().map(|v| -v).zip(x).rev().map(|(a, b)| a + b)),
            digest([[1, 2], [all[4], all[5]]].iter().flatten().copied()),
        ]
    }
    agrees!(chains, [i32; 8] => [i32; 22], samples());
}

#[test]
fn consumers() {
    #[roc_device]
    fn results(all: [i32; 8]) -> [i64; 20] {
        let (x, n) = (&all[..all[0] as usize], all[1] as usize);
        let floats = all.map(|v| v as f32 * 0.1);
        let bits = |v: f32| v.to_bits() as i64;
        let found = |at: Option<usize>| at.map_or(-1, |at| at as i64);
        let mut marks = [0; 8];
        marks.iter_mut().zip(x).for_each(|(mark, v)| *mark = v * v);
        [
            x.iter().sum::<i32>() as i64,
            x.iter().map(|&v| v as i64 + 5).product(),
            bits(floats[..x.len()].iter().sum()),
            bits(floats.into_iter().fold(f32::MIN, f32::max)),
            floats.iter().map(|&v| f16::from_f32(v)).sum::<f16>().to_bits() as i64,
            x.iter().copied().reduce(|a, b| a * 2 - b).unwrap_or(99) as i64,
            x.iter().any(|&v| v < -2) as i64 + 2 * x.iter().all(|v| *v >= 0) as i64,
            x.iter().filter(|v| v.is_positive()).count() as i64,
            x.iter().find(|&&v| v < 0).map_or(9, |&v| v as i64),
            x.iter().find_map(|&v| (v < 0).then_some(v * 10)).unwrap_or_default() as i64,
            found(x.iter().position(|&v| v == 1)),
            *x.iter().min().unwrap_or(&50) as i64
                + 100 * x.iter().copied().max().unwrap_or(7) as i64,
            found(x.iter().enumerate().max_by_key(|(_, v)| v.abs()).map(|best| best.0)),
            found((0..x.len()).min_by_key(|&i| (x[i].abs(), x[i] < 0))),
            found(floats.iter().enumerate().min_by(|a, b| a.1.total_cmp(b.1)).map(|(i, _)| i)),
            bits(*floats.iter().max_by(|a, b| a.partial_cmp(b).unwrap()).unwrap()),
            bits(floats.into_iter().min_by(f32::total_cmp).unwrap()),
            x.iter().last().map_or(-9, |v| *v as i64),
            x.iter().rev().nth(n).copied().unwrap_or(-9) as i64,
            digest(marks.into_iter()) as i64,
        ]
    }
    agrees!(results, [i32; 8] => [i64; 20], samples());
}

#[test]
fn closures_run_for_the_items_that_rust_runs_them_for() {
    #[roc_device]
    fn logs(all: [i32; 8]) -> [i32; 10] {
        let (len, n, mut log) = (all[0], all[1] as usize % 4, [0i32; 10]);
        macro_rules! logged {
            ($slot:literal) => {
                (0..len).map(|v| {
                    log[$slot] = log[$slot].wrapping_mul(11).wrapping_add(v + 1);
                    v
                })
            };
        }
        for _ in logged!(0).skip(n) {}
        for _ in logged!(1).step_by(n + 1) {}
        for _ in logged!(2).skip(1).step_by(2).take(n) {}
        for _ in logged!(3).take(n).rev() {}
        for _ in logged!(4).step_by(n + 1).rev() {}
        for _ in logged!(5).filter(|v| v % 2 == 1).take(n) {}
        for _ in logged!(6).skip(n).rev() {}
        for _ in logged!(7).zip((0..n).filter(|_| true)) {}
        for _ in (0..n).filter(|_| true).zip(logged!(8).skip(2)) {}
        let _ = logged!(9).inspect(|_| ()).nth(n);
        log
    }
    agrees!(logs, [i32; 8] => [i32; 10], samples());
}

#[derive(DeviceStruct)]
struct Collatz(u32);

#[roc_device]
impl Iterator for Collatz {
    type Item = i32;

    fn next(&mut self) -> Option<Self::Item> {
        self.0 = if self.0 % 2 == 0 { self.0 / 2 } else { 3 * self.0 + 1 };
        (self.0 != 1).then_some(self.0 as i32)
    }
}

#[test]
fn iterators_and_ranges_are_values() {
    #[roc_device]
    fn halves(range: Range<i32>) -> (Range<i32>, Range<i32>) {
        let middle = (range.start + range.end) / 2;
        (range.start..middle, middle..range.end)
    }

    #[roc_device]
    fn above(x: &[i32], floor: i32) -> impl Iterator<Item = i32> {
        x.iter().map(|v| v * 2).filter(move |v| *v > floor)
    }

    #[roc_device]
    fn total<I: IntoIterator<Item = i32>>(items: I) -> i32 {
        items.into_iter().sum()
    }

    #[roc_device]
    fn stepped(all: [i32; 8]) -> [i32; 12] {
        let mut items = all.iter().map(|v| v + 1);
        let first = items.next().unwrap();
        let some = digest(items.by_ref().take(all[1] as usize));
        let mut odd = all.into_iter().filter(|v| v % 2 != 0);
        let mut pairs = 0;
        while let (Some(a), Some(b)) = (odd.next(), odd.next()) {
            pairs += a * b;
        }
        let (low, mut high) = halves(all[2]..all[0] + 6);
        let mut closed = 0..=all[1];
        let is_any = high.any(|v| v == 4) & closed.all(|v| v < 5);
        let chosen = if all[3] > 0 { 1..4 } else { 2..all[0] as usize };
        let mut path = Collatz(all[0] as u32 + 3);
        let second = path.nth(1).unwrap_or(0);
        [
            first + some,
            digest(items),
            pairs,
            digest(low.clone()) + low.contains(&0) as i32 + low.is_empty() as i32,
            is_any as i32 + digest(high),
            closed.contains(&all[1]) as i32 + digest(closed),
            chosen.len() as i32 + all.get(chosen).map_or(0, |part| part.iter().sum()),
            second + digest(path.filter(|v| v % 2 == 1)),
            Collatz(all[1] as u32 + 2).max().unwrap_or(0),
            digest(above(&all, all[4])),
            total(all) + total(0..all[0]),
            digest(Collatz(27).zip(Collatz(all[0] as u32 + 2)).map(|(a, b)| a - b)),
        ]
    }
    agrees!(stepped, [i32; 8] => [i32; 12], samples());
}

#[test]
fn a_fault_in_the_library_is_reported_at_the_call() {
    #[roc_kernel]
    fn windows(x: &[f32], size: usize, out: &mut [f32]) {
        out[0] = x.windows(size).map(|window| window[1]).sum();
    }
    let (x, mut out) = (RocArray::from(&[1.0f32, 2.0]), RocArray::zeros(1).unwrap());
    let found = fault(windows(&x, 0, &mut out).launch(1)).to_string();
    assert!(
        found.contains("window size must be non-zero") && found.contains("x.windows(size)"),
        "{found}"
    );
    let found = fault(windows(&x, 1, &mut out).launch(1)).to_string();
    assert!(
        found.contains("the len is 1 but the index is 1") && found.contains("window[1]"),
        "{found}"
    );
}

#[test]
fn lanes_meet_by_the_items_of_a_filtered_loop() {
    #[roc_kernel]
    fn sums(out: &mut [u32]) {
        let lane = global_id().x as u32;
        for item in (0..8).filter(|item| item % 2 == lane % 2) {
            out[lane as usize] += wave_sum(item);
        }
    }
    let mut out = RocArray::zeros(2).unwrap();
    sums(&mut out).launch(Grid::groups(1).of(2)).unwrap();
    assert_eq!(out.to_vec().unwrap(), [28, 28]);
}

#[test]
fn counted_chains_keep_their_proofs() {
    #[roc_kernel]
    fn chained(x: &[f32], table: &[f32], out: &mut [f32]) {
        let i = global_id().x;
        let weighted = x
            .iter()
            .map(|v| v * 2.0)
            .skip(1)
            .zip(table)
            .enumerate()
            .map(|(j, (a, b))| a * b * x[j]);
        let smooth = x.windows(3).map(|w| w[0] + w[2]).chain(x.chunks_exact(2).map(|pair| pair[1]));
        let rest =
            (0..x.len()).filter(|&j| j != i).filter_map(|j| (table[j] > 0.0).then_some(x[j]));
        out[i] = weighted.sum::<f32>() + smooth.fold(0.0, f32::max) + rest.product::<f32>();
    }
    let (x, mut out) = (RocArray::<f32>::zeros(64).unwrap(), RocArray::zeros(64).unwrap());
    let source = chained(&x, &x, &mut out).source(64, &"gfx942".parse().unwrap()).unwrap();
    let kernel = source.rsplit("ROC_KERNEL").next().unwrap();
    assert!(kernel.contains("for (") && !kernel.contains("ROC_FAIL"), "{kernel}");
}
