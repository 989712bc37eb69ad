//! The example kernels, against the same algorithms in unchecked C++. Both sides contract.

#[path = "../examples/kernels/histogram.rs"]
mod histogram;
#[path = "../examples/kernels/matmul.rs"]
mod matmul;
#[path = "../examples/kernels/nbody.rs"]
mod nbody;
#[path = "../examples/kernels/reduction.rs"]
mod reduction;

use rocarray::prelude::*;

use crate::harness::{Bench, Goal, Result, Workload, verify};
use crate::raw::{Cpp, Raw, address};

pub const WORKLOADS: &[Workload] = &[
    Workload {
        name: "tiled_matmul",
        about: "a 4096² f32 product by 16² tiles",
        needs_gpu: true,
        run: tiled_matmul,
    },
    Workload { name: "nbody", about: "all pairs of 2^17 bodies", needs_gpu: true, run: all_pairs },
    Workload {
        name: "histogram_kernel",
        about: "2^28 bytes into 256 bins",
        needs_gpu: true,
        run: count_bytes,
    },
    Workload {
        name: "wave_reduction",
        about: "a sum of 2^28 u32 by waves",
        needs_gpu: true,
        run: wave_reduction,
    },
];

const GOAL: Goal = Goal::AtMost(1.05);

pub fn baseline(name: &str) -> Result<Cpp> {
    Raw::new()?.kernel(include_str!("kernels.hip"), name)
}

/// A job that launches a baseline, whose arrays the workload sized for these groups.
pub fn unchecked<const N: usize>(
    name: &str,
    groups: [usize; 2],
    size: [usize; 2],
    arguments: [u64; N],
) -> Result<impl FnMut() -> Result + use<N>> {
    let (kernel, [groups, size]) =
        (baseline(name)?, [groups, size].map(|[x, y]| [x as u32, y as u32, 1]));
    // SAFETY: each workload passes the arrays and the geometry that its checked kernel runs on.
    Ok(move || unsafe { kernel.launch(groups, size, arguments) })
}

fn tiled_matmul(bench: &mut Bench) -> Result {
    let (n, tile) = (bench.size(4096, 32), matmul::TILE);
    let host = [1, 2].map(|seed| matmul::matrix(n, seed));
    let (a, b) = (RocArray::from_slice(&host[0])?, RocArray::from_slice(&host[1])?);
    let (mut c, d) = (RocArray::zeros(n * n)?, RocArray::zeros(n * n)?);
    let mut cpp = unchecked(
        "tiled_matmul",
        [n / tile; 2],
        [tile; 2],
        [n as u64, address(&a), address(&b), address(&d)],
    )?;
    let [ours, theirs] =
        bench.device_times(1, [&mut || Ok(matmul::run(n, &a, &b, &mut c)?), &mut cpp])?;
    for product in [c, d] {
        verify(matmul::is_right(n, &host[0], &host[1], &product.to_vec()?), "the product")?;
    }
    bench.ratio("tiled matmul", ours, "C++", theirs, GOAL);
    Ok(())
}

fn all_pairs(bench: &mut Bench) -> Result {
    let (n, group) = (bench.size(1 << 17, 256), nbody::GROUP);
    let host = nbody::cloud(n);
    let (bodies, mut a, b) =
        (RocArray::from_slice(&host)?, RocArray::zeros(n)?, RocArray::zeros(n)?);
    let mut cpp = unchecked(
        "gravity",
        [n / group, 1],
        [group, 1],
        [n as u64, address(&bodies), address(&b)],
    )?;
    let [ours, theirs] =
        bench.device_times(1, [&mut || Ok(nbody::run(&bodies, &mut a)?), &mut cpp])?;
    for pulls in [a, b] {
        verify(nbody::is_right(&host, &pulls.to_vec()?), "the pulls")?;
    }
    bench.ratio("n-body", ours, "C++", theirs, GOAL);
    Ok(())
}

fn count_bytes(bench: &mut Bench) -> Result {
    let (n, groups) = (bench.size(1 << 28, 5000), 8 * bench.device.limits().compute_units);
    let host = histogram::bytes(n);
    let bins = || RocArray::zeros(histogram::BINS);
    let (bytes, mut a, b) = (RocArray::from_slice(&host)?, bins()?, bins()?);
    let mut cpp = unchecked(
        "histogram",
        [groups, 1],
        [histogram::BINS, 1],
        [n as u64, address(&bytes), address(&b)],
    )?;
    histogram::run(&bytes, &mut a, groups)?;
    cpp()?;
    verify(histogram::is_right(&host, &a.to_vec()?) && a.to_vec()? == b.to_vec()?, "the counts")?;
    let [ours, theirs] =
        bench.device_times(10, [&mut || Ok(histogram::run(&bytes, &mut a, groups)?), &mut cpp])?;
    bench.ratio("histogram", ours, "C++", theirs, GOAL);
    Ok(())
}

#[roc_kernel]
fn group_reduction(numbers: &[u32], total: &mut [u32]) {
    let share = (global_id().x..numbers.len()).step_by(global_size().x).map(|i| numbers[i]);
    let sum = group_sum(share.sum::<u32>());
    if local_id().x == 0 {
        atomic_add(&mut total[0], sum);
    }
}

fn wave_reduction(bench: &mut Bench) -> Result {
    let (n, group) = (bench.size(1 << 28, 5000), reduction::GROUP);
    let host = reduction::numbers(n);
    let numbers = RocArray::from_slice(&host)?;
    let resident = 8 * bench.device.limits().compute_units;
    for (name, groups) in [("resident groups", resident), ("one element each", n.div_ceil(group))] {
        let (mut a, b) = (RocArray::zeros(1)?, RocArray::<u32>::zeros(1)?);
        let mut cpp = unchecked(
            "wave_reduction",
            [groups, 1],
            [group, 1],
            [n as u64, address(&numbers), address(&b)],
        )?;
        reduction::run(&numbers, &mut a, groups)?;
        cpp()?;
        verify(reduction::is_right(&host, a.item()?) && a.item()? == b.item()?, "the sum")?;
        let [ours, theirs] = bench
            .device_times(10, [&mut || Ok(reduction::run(&numbers, &mut a, groups)?), &mut cpp])?;
        bench.ratio(&format!("wave reduction, {name}"), ours, "C++", theirs, GOAL);

        let (mut c, grid) = (RocArray::zeros(1)?, Grid::groups(groups).of(group));
        group_reduction(&numbers, &mut c).launch(grid)?;
        verify(reduction::is_right(&host, c.item()?), "the groups' sum")?;
        let [ours, theirs] = bench.device_times(
            10,
            [&mut || Ok(group_reduction(&numbers, &mut c).launch(grid)?), &mut cpp],
        )?;
        bench.ratio(&format!("group_sum, {name}"), ours, "C++", theirs, GOAL);
    }
    Ok(())
}
