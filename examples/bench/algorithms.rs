//! Scans, sorting, indexing, selection and counting. `examples/peers.py` times `cumsum` and `sort`
//! in other libraries, in the same way: wall time, with each call allocating its result.

use rayon::prelude::*;
use rocarray::prelude::*;

use crate::arrays::{Sample, element, input, wall_time};
use crate::harness::{Bench, Goal, Result, Workload, verify};

pub const WORKLOADS: &[Workload] = &[
    Workload {
        name: "cumsum",
        about: "the running sums of 2^28 f32",
        needs_gpu: true,
        run: cumsum,
    },
    Workload { name: "sort", about: "a sorted copy of 2^26 f32", needs_gpu: true, run: sort },
    Workload {
        name: "scan_shapes",
        about: "cumsum of other lengths, types and axes, against aligned f32",
        needs_gpu: true,
        run: scan_shapes,
    },
    Workload {
        name: "algorithms",
        about: "argsort, gather, scatter, selection and counting",
        needs_gpu: false,
        run: others,
    },
];

/// Scans `axis` of a matrix that starts `skip` elements into its array, and checks the last sum.
fn time_scan<T: Sample>(bench: &Bench, shape: [usize; 2], skip: usize, axis: usize) -> Result<f64> {
    let (len, stride) = (shape[0] * shape[1], if axis == 0 { shape[1] } else { 1 });
    // Scaled so that the sums are finite in f16 too.
    let scale = 1.0 / 16384.0;
    let all = (input::<T>(0, len + skip)?.cast::<f64>() * scale).cast::<T>().eval()?;
    let m = all.slice(s![skip..])?.reshape(shape)?;
    let term =
        |k| T::from(element::<T>(0, skip + len - 1 - k * stride) * scale).map_or(f64::NAN, T::as_);
    let expected: f64 = (0..shape[axis]).into_par_iter().map(term).sum();
    let last = m.cumsum(axis)?.slice(s![-1, -1])?.cast::<f64>().item()?;
    let tolerance = (16.0 * T::epsilon().as_()).max(1e-12);
    verify(
        (last / expected - 1.0).abs() < tolerance,
        &format!("the last sum is {last}, not {expected}"),
    )?;
    wall_time(bench, 10, &mut || Ok(m.cumsum(axis).map(drop)?))
}

fn cumsum(bench: &mut Bench) -> Result {
    let seconds = time_scan::<f32>(bench, [1, bench.size(1 << 28, 1 << 14)], 0, 1)?;
    bench.figure("cumsum", seconds * 1e6, "us", Goal::None);
    Ok(())
}

/// Each variant moves the same bytes as the aligned `f32` line.
fn scan_shapes(bench: &mut Bench) -> Result {
    let side = bench.size(1 << 14, 1 << 7);
    let (len, close) = (side * side, Goal::AtMost(1.1));
    let aligned = time_scan::<f32>(bench, [1, len], 0, 1)?;
    let variants = [
        ("odd length", time_scan::<f32>(bench, [1, len - 1], 0, 1)?, close),
        ("unaligned", time_scan::<f32>(bench, [1, len], 1, 1)?, close),
        ("f16", time_scan::<f16>(bench, [1, 2 * len], 0, 1)?, close),
        ("f64", time_scan::<f64>(bench, [1, len / 2], 0, 1)?, close),
        ("rows of odd length", time_scan::<f32>(bench, [side + 1, side - 1], 0, 1)?, close),
        ("rows of 8", time_scan::<f32>(bench, [len / 8, 8], 0, 1)?, close),
        ("columns", time_scan::<f32>(bench, [side, side], 0, 0)?, close),
        ("64 columns", time_scan::<f32>(bench, [len / 64, 64], 0, 0)?, Goal::None),
        ("4 columns", time_scan::<f32>(bench, [len / 4, 4], 0, 0)?, Goal::None),
    ];
    for (variant, seconds, goal) in variants {
        bench.ratio(&format!("cumsum, {variant}"), seconds, "aligned f32", aligned, goal);
    }
    Ok(())
}

/// Whether `sorted` rises, and has the bits of `x` as far as their sum can tell.
fn is_sorted_copy(sorted: &RocArray<f32>, x: &RocArray<f32>) -> Result<bool> {
    let digest = |x: &RocArray<f32>| x.map(roc_fn!(|x: f32| x.to_bits())).sum();
    Ok(sorted.slice(s![..-1])?.le(sorted.slice(s![1..])?).all()? && digest(sorted)? == digest(x)?)
}

fn sort(bench: &mut Bench) -> Result {
    let x = input::<f32>(0, bench.size(1 << 26, 1 << 14))?;
    verify(is_sorted_copy(&x.sorted()?, &x)?, "the order")?;
    let seconds = wall_time(bench, 10, &mut || Ok(x.sorted().map(drop)?))?;
    bench.figure("sort", seconds * 1e6, "us", Goal::None);
    Ok(())
}

fn others(bench: &mut Bench) -> Result {
    let len = bench.size(if bench.device.is_cpu() { 1 << 22 } else { 1 << 26 }, 1 << 14);
    let x = input::<f32>(0, len)?;
    let (order, mask, rows) =
        (x.argsort()?, x.lt(0.5).eval()?, x.view().reshape([len / 1024, 1024])?);
    let (sorted, edges) = (x.gather(&order)?, RocArray::linspace(0.0, 1.0, 1025)?);
    let (mut back, mut sums) = (RocArray::zeros(len)?, RocArray::<u32>::zeros(len)?);
    back.scatter(&order, &sorted)?;
    sums.scatter_add(&order, 1)?;
    let (counts, low) = (x.histogram(256, 0.0..=1.0)?, mask.cast::<u64>().sum()?);
    verify(
        is_sorted_copy(&sorted, &x)? && back.eq(&x).all()? && sums.eq(1).all()?,
        "argsort and indexing",
    )?;
    verify(x.sorted_by_key(&x)?.1.eq(&sorted).all()?, "sorted_by_key")?;
    verify(rows.sorted()?.slice(s![.., 0])?.eq(rows.min_axis(1)).all()?, "sorted rows")?;
    verify(x.masked(&mask)?.eq(&x.gather(&mask.nonzero()?)?).all()?, "selection")?;
    verify(counts.slice(s![..128])?.sum()? == low, "histogram")?;
    verify(edges.searchsorted_right(&x)?.le(512).eq(&mask).all()?, "searchsorted")?;
    let steps = sorted.slice(s![..-1])?.ne(sorted.slice(s![1..])?).cast::<u64>().sum()?;
    verify(x.unique()?.len() as u64 == steps + 1, "unique")?;

    let jobs: [(&str, &mut dyn FnMut() -> rocarray::Result<()>); 13] = [
        ("cumsum", &mut || x.cumsum(0).map(drop)),
        ("sorted", &mut || x.sorted().map(drop)),
        ("argsort", &mut || x.argsort().map(drop)),
        ("sorted_by_key", &mut || x.sorted_by_key(&x).map(drop)),
        ("sorted, rows of 1024", &mut || rows.sorted().map(drop)),
        ("gather, a permutation", &mut || x.gather(&order).map(drop)),
        ("scatter, a permutation", &mut || back.scatter(&order, &sorted)),
        ("scatter_add, a permutation", &mut || sums.scatter_add(&order, 1)),
        ("masked, half", &mut || x.masked(&mask).map(drop)),
        ("nonzero, half", &mut || mask.nonzero().map(drop)),
        ("unique", &mut || x.unique().map(drop)),
        ("searchsorted, 1025 edges", &mut || edges.searchsorted(&x).map(drop)),
        ("histogram, 256 bins", &mut || x.histogram(256, 0.0..=1.0).map(drop)),
    ];
    for (name, job) in jobs {
        let seconds = wall_time(bench, 2, &mut || Ok(job()?))?;
        bench.figure(&format!("{name}, 2^{} f32", len.ilog2()), seconds * 1e6, "us", Goal::None);
    }
    Ok(())
}
