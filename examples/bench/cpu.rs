//! The CPU back end, whatever the current device is.

use std::time::Instant;

use rayon::prelude::*;
use rocarray::prelude::*;

use crate::harness::{Bench, Goal, Job, Result, Workload, verify};

pub const WORKLOADS: &[Workload] = &[
    Workload {
        name: "cpu-saxpy",
        about: "saxpy on the CPU against a rayon loop",
        needs_gpu: false,
        run: |bench| Device::cpu().scope(|| saxpy_against_rayon(bench)),
    },
    Workload {
        name: "cpu-groups",
        about: "what barriers, wave operations and the checking mode cost on the CPU",
        needs_gpu: false,
        run: |bench| Device::cpu().scope(|| groups(bench)),
    },
];

#[roc_kernel]
fn saxpy(a: f32, x: &[f32], y: &mut [f32]) {
    let i = global_id().x;
    y[i] += a * x[i];
}

fn seconds(job: Job) -> Result<f64> {
    let start = Instant::now();
    job()?;
    synchronize()?;
    Ok(start.elapsed().as_secs_f64())
}

fn saxpy_against_rayon(bench: &mut Bench) -> Result {
    let n = bench.size(1 << 26, 1 << 12);
    let host_x: Vec<f32> = (0..n).map(|i| (i % 1000) as f32).collect();
    let mut host_y = vec![1.0f32; n];
    let (x, mut y) = (RocArray::from_slice(&host_x)?, RocArray::from_slice(&host_y)?);
    let a = std::hint::black_box(0.3);
    let mut ours = || Ok(saxpy(a, &x, &mut y).launch(n)?);
    let mut theirs = || {
        host_y.par_iter_mut().zip(&host_x).for_each(|(y, x)| *y += a * x);
        Ok(())
    };
    let [ours, theirs] = bench.medians(21, [&mut ours, &mut theirs], seconds)?;
    verify(y.to_vec()? == host_y, "saxpy differs from the rayon loop")?;
    bench.ratio("saxpy", ours, "rayon", theirs, Goal::AtMost(1.3));
    Ok(())
}

/// How many times each work-item waits.
const ROUNDS: usize = 32;
const GROUP: usize = 256;

#[roc_kernel]
fn through_barriers(out: &mut [usize]) {
    for _ in 0..ROUNDS {
        out[global_id().x] = barrier_count(true);
    }
}

#[roc_kernel]
fn through_shuffles(out: &mut [usize]) {
    let mut value = global_id().x;
    for _ in 0..ROUNDS {
        value = wave_shuffle_xor(value, 1) + 1;
    }
    out[global_id().x] = value;
}

fn groups(bench: &mut Bench) -> Result {
    let n = bench.size(1 << 18, 2 * GROUP);
    let grid = Grid::covering(n).of(GROUP);
    let (mut counts, mut values) = (RocArray::zeros(n)?, RocArray::zeros(n)?);
    let (x, mut y) = (RocArray::from_slice(&vec![1.0; n])?, RocArray::zeros(n)?);
    let mut calls = 0.0;
    let mut barriers = || Ok(through_barriers(&mut counts).launch(grid)?);
    let mut shuffles = || Ok(through_shuffles(&mut values).launch(grid)?);
    let mut checked = || {
        calls += 1.0;
        Ok(rocarray::with_cpu_checks(|| saxpy(1.0, &x, &mut y).launch(n))?)
    };
    let [barriers, shuffles, checked] =
        bench.medians(5, [&mut barriers, &mut shuffles, &mut checked], seconds)?;
    verify(counts.to_vec()? == vec![GROUP; n], "the barriers' counts")?;
    verify(values.to_vec()?.into_iter().eq(ROUNDS..ROUNDS + n), "the shuffled values")?;
    verify(y.to_vec()? == vec![calls; n], "the checked saxpy")?;
    let per_wait = 1e9 * rayon::current_num_threads() as f64 / (n * ROUNDS) as f64;
    bench.figure(
        "a barrier, for each work-item on one core",
        barriers * per_wait,
        "ns",
        Goal::None,
    );
    bench.figure("a shuffle, for each lane on one core", shuffles * per_wait, "ns", Goal::None);
    bench.figure("checked saxpy, for each work-item", checked * 1e9 / n as f64, "ns", Goal::None);
    Ok(())
}
