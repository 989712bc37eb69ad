//! Checked kernels that memory bounds, against unchecked C++ with one element for each thread.
//! Saxpy also meets C++ that is vectorised by hand.

use rocarray::prelude::*;

use crate::harness::{Bench, Goal, Job, Result, Workload, verify};
use crate::kernels::unchecked;
use crate::raw::address;

pub const WORKLOADS: &[Workload] = &[
    Workload { name: "saxpy", about: "y += a * x on 2^28 f32", needs_gpu: true, run: run_saxpy },
    Workload {
        name: "babelstream",
        about: "copy, mul, add and triad on 2^28 f32",
        needs_gpu: true,
        run: babelstream,
    },
    Workload {
        name: "stencil_kernel",
        about: "five points on 16384² f32",
        needs_gpu: true,
        run: run_stencil,
    },
];

const GROUP: usize = 256;

#[roc_kernel]
fn saxpy(a: f32, x: &[f32], y: &mut [f32]) {
    let i = global_id().x;
    y[i] += a * x[i];
}

#[roc_kernel]
fn copy(a: &[f32], c: &mut [f32]) {
    c[global_id().x] = a[global_id().x];
}

#[roc_kernel]
fn mul(s: f32, c: &[f32], b: &mut [f32]) {
    b[global_id().x] = s * c[global_id().x];
}

#[roc_kernel]
fn add(a: &[f32], b: &[f32], c: &mut [f32]) {
    let i = global_id().x;
    c[i] = a[i] + b[i];
}

#[roc_kernel]
fn triad(s: f32, b: &[f32], c: &[f32], a: &mut [f32]) {
    let i = global_id().x;
    a[i] = b[i] + s * c[i];
}

#[roc_kernel]
fn stencil(n: usize, u: &[f32], out: &mut [f32]) {
    let Dim3 { x, y, .. } = global_id();
    let i = y * n + x;
    if x > 0 && x < n - 1 && y > 0 && y < n - 1 {
        out[i] = 0.2 * (u[i] + u[i - 1] + u[i + 1] + u[i - n] + u[i + n]);
    }
}

#[roc_kernel]
fn write_pattern(x: &mut [f32]) {
    x[global_id().x] = pattern(global_id().x);
}

/// Small integers, so that every result is exact with or without contraction.
#[roc_device]
fn pattern(i: usize) -> f32 {
    (i % 1021) as f32
}

fn patterned(len: usize) -> Result<RocArray<f32>> {
    let mut x = RocArray::zeros(len)?;
    write_pattern(&mut x).launch(len)?;
    Ok(x)
}

/// Runs both kernels once from zeros and checks them, then times them.
fn compare<F: FnMut() -> Result>(
    bench: &mut Bench,
    (name, len, goal): (&str, usize, f64),
    mut ours: impl FnMut(&mut RocArray<f32>) -> rocarray::Result<()>,
    theirs: impl Fn(u64) -> Result<F>,
    expected: impl Fn(usize) -> f32,
) -> Result {
    let (mut out, other) = (RocArray::zeros(len)?, RocArray::<f32>::zeros(len)?);
    ours(&mut out)?;
    theirs(address(&other))?()?;
    for result in [&out, &other] {
        verify(result.to_vec()?.into_iter().enumerate().all(|(i, x)| x == expected(i)), name)?;
    }
    let mut cpp = theirs(address(&out))?;
    let jobs: [Job; 2] = [&mut || Ok(ours(&mut out)?), &mut cpp];
    let [ours, theirs] = bench.device_times(10, jobs)?;
    bench.ratio(name, ours, "C++", theirs, Goal::AtMost(goal));
    Ok(())
}

fn linear<const N: usize>(
    name: &str,
    len: usize,
    arguments: [u64; N],
) -> Result<impl FnMut() -> Result + use<N>> {
    unchecked(name, [len / GROUP, 1], [GROUP, 1], arguments)
}

fn run_saxpy(bench: &mut Bench) -> Result {
    let (n, two) = (bench.size(1 << 28, 1 << 18), 2f32.to_bits().into());
    let (x, expected) = (patterned(n)?, |i| 2.0 * pattern(i));
    let theirs = |y| linear("saxpy", n, [two, address(&x), y]);
    compare(bench, ("saxpy", n, 1.0), |y| saxpy(2.0, &x, y).launch(n), theirs, expected)?;
    let theirs = |y| linear("saxpy_by_fours", n / 4, [two, address(&x), y]);
    let case = ("saxpy, against vectorised C++", n, 1.0);
    compare(bench, case, |y| saxpy(2.0, &x, y).launch(n), theirs, expected)
}

fn babelstream(bench: &mut Bench) -> Result {
    let (n, three) = (bench.size(1 << 28, 1 << 18), 3f32.to_bits().into());
    let (a, b) = (patterned(n)?, patterned(n)?);
    let (p, q, times) = (address(&a), address(&b), |factor: f32| move |i| factor * pattern(i));
    compare(
        bench,
        ("copy", n, 1.0),
        |c| copy(&a, c).launch(n),
        |c| linear("copy", n, [p, c]),
        times(1.0),
    )?;
    compare(
        bench,
        ("mul", n, 1.0),
        |c| mul(3.0, &a, c).launch(n),
        |c| linear("mul", n, [three, p, c]),
        times(3.0),
    )?;
    compare(
        bench,
        ("add", n, 1.0),
        |c| add(&a, &b, c).launch(n),
        |c| linear("add", n, [p, q, c]),
        times(2.0),
    )?;
    let theirs = |c| linear("triad", n, [three, p, q, c]);
    compare(bench, ("triad", n, 1.0), |c| triad(3.0, &a, &b, c).launch(n), theirs, times(4.0))
}

fn run_stencil(bench: &mut Bench) -> Result {
    let n = bench.size(16384, 1024);
    let u = patterned(n * n)?;
    let expected = |i: usize| {
        let inside = [i % n, i / n].iter().all(|position| (1..n - 1).contains(position));
        if inside {
            0.2 * [i, i - 1, i + 1, i - n, i + n].map(pattern).iter().sum::<f32>()
        } else {
            0.0
        }
    };
    let theirs = |out| unchecked("stencil", [n / 64, n / 4], [64, 4], [n as u64, address(&u), out]);
    compare(
        bench,
        ("stencil", n * n, 1.05),
        |out| stencil(n, &u, out).launch([n, n]),
        theirs,
        expected,
    )
}
