//! Whole programs after NPBench, each as one block of `fuse`. `examples/peers.py` times the same
//! ones in other libraries, and holds their goals. The name `programs` runs the twelve.
//!
//! Every call starts from the same inputs, so a program that works in place copies them first.

mod algebra;
mod inputs;
mod physics;
mod stencils;
mod timer;

use rocarray::Device;

use crate::cold;
use crate::harness::{Bench, Goal, Options, Result, Workload, verify_close};
use algebra::{atax, durbin, mlp, softmax};
use physics::{arc_distance, azimint_hist, mandelbrot1, nbody};
use stencils::{cavity_flow, fdtd_2d, hdiff, jacobi_2d};
use timer::{Timer, Timings};

type Run = fn(&Timer) -> Timings;

struct Program {
    name: &'static str,
    full: Run,
    quick: Run,
    /// What PyTorch, CuPy and JAX give at the full size.
    checksum: f64,
}

macro_rules! programs {
    ($($name:ident $full:tt $quick:tt $checksum:literal $about:literal)*) => {
        const PROGRAMS: &[Program] = &[$(Program {
            name: stringify!($name),
            full: |timer| $name(timer, $full),
            quick: |timer| $name(timer, $quick),
            checksum: $checksum,
        }),*];

        pub const WORKLOADS: &[Workload] = &[$(Workload {
            name: stringify!($name),
            about: $about,
            needs_gpu: false,
            run: |bench| run(bench, stringify!($name)),
        }),*];
    };
}

programs! {
    jacobi_2d [2800, 500] [12, 3] 15664930.007643167 "1000 Jacobi sweeps of a 2800^2 grid"
    fdtd_2d [1000, 1200, 500] [8, 10, 4] 9217975.632962998 "500 steps of Maxwell's equations, 1000 x 1200"
    hdiff [512, 512, 160] [6, 5, 4] 88445686.50293371 "a weather model's horizontal diffusion, 512 x 512 x 160"
    cavity_flow [101, 50, 50] [9, 2, 3] 8875.464553351178 "50 steps of a lid-driven flow, 101^2: 15,000 small statements"
    arc_distance [100_000_000] [100] 188942903.56789863 "10^8 distances on a sphere"
    softmax [64, 16, 512, 512] [2, 3, 4, 16] 2097147.7526354427 "the softmax of each row of 64 x 16 x 512 x 512 f32"
    mlp [8, 3, 30000, 10000, 1000] [4, 3, 12, 10, 8] 32.05339763950906 "three dense layers of 30000, 10000 and 1000 units"
    nbody [4096, 20] [8, 2] 56109.9243519742 "20 leapfrog steps of 4096 bodies, with their energy"
    mandelbrot1 [1000, 200] [12, 8] 14524647.0 "200 iterations of 1000^2 complex points"
    azimint_hist [50_000_000, 1000] [200, 10] 1996.1317557512548 "the mean of 5 * 10^7 values in each of 1000 bins"
    atax [18000, 22000] [9, 11] 4357406142174.908 "(A x) A for an 18000 x 22000 matrix"
    durbin [4000] [8] 1.7290782202124226 "a Toeplitz system of order 4000: 20,000 small statements"
}

pub const FIRST_CALLS: &[Workload] = &[Workload {
    name: "first_calls",
    about: "the first call of each of the twelve programs, from a cold cache",
    needs_gpu: true,
    run: first_calls,
}];

pub const ON_CPU: &[Workload] = &[Workload {
    name: "cpu_programs",
    about: "five programs on the CPU, with `fuse` against without",
    needs_gpu: false,
    run: |bench| Device::cpu().scope(|| on_cpu(bench)),
}];

fn named(name: &str) -> &'static Program {
    PROGRAMS.iter().find(|program| program.name == name).expect("the program is in the table")
}

fn run(bench: &mut Bench, name: &str) -> Result {
    if bench.skip_full_size_on_cpu() {
        return Ok(());
    }
    let program = named(name);
    let timer = Timer { fused: &[bench.options.fuse], repeats: bench.size(6, 1) };
    let timing = bench.size(program.full, program.quick)(&timer)?[0];
    bench.figure(name, timing.median * 1e6, "us", Goal::None);
    bench.figure("first call", timing.first * 1e3, "ms", Goal::None);
    bench.figure("checksum", timing.checksum, "", Goal::None);
    let expected = if bench.options.quick {
        Device::cpu().scope(|| (program.quick)(&Timer { fused: &[false], repeats: 0 }))?[0].checksum
    } else {
        program.checksum
    };
    verify_close(timing.checksum, expected, timing.tolerance)
}

fn first_calls(bench: &mut Bench) -> Result {
    let mut seconds = cold::numbers(bench, "first_calls")?;
    let each: Vec<_> = PROGRAMS.iter().zip(seconds.clone()).collect();
    seconds.sort_by(f64::total_cmp);
    let median = (seconds[(seconds.len() - 1) / 2] + seconds[seconds.len() / 2]) / 2.0;
    bench.figure("median", median * 1e6, "us", Goal::None);
    for (program, seconds) in each {
        bench.figure(program.name, seconds * 1e3, "ms", Goal::None);
    }
    Ok(())
}

/// The seconds of each program's first call, or under `--quick` of one program's. The process must
/// have an empty cache.
pub fn measure_first_calls(options: Options) -> Result<Vec<f64>> {
    let timer = Timer { fused: &[options.fuse], repeats: 0 };
    if options.quick {
        return Ok(vec![(PROGRAMS[0].quick)(&timer)?[0].first]);
    }
    PROGRAMS.iter().map(|program| Ok((program.full)(&timer)?[0].first)).collect()
}

fn on_cpu(bench: &mut Bench) -> Result {
    let moderate: [(&str, Run); 5] = [
        ("jacobi_2d", |timer| jacobi_2d(timer, [700, 20])),
        ("hdiff", |timer| hdiff(timer, [128, 128, 80])),
        ("cavity_flow", |timer| cavity_flow(timer, [61, 10, 50])),
        ("mandelbrot1", |timer| mandelbrot1(timer, [250, 50])),
        ("durbin", |timer| durbin(timer, [1000])),
    ];
    let timer = Timer { fused: &[true, false], repeats: bench.size(22, 1) };
    for (name, run) in moderate {
        let timings = bench.size(run, named(name).quick)(&timer)?;
        let (with, without) = (timings[0], timings[1]);
        verify_close(with.checksum, without.checksum, with.tolerance)?;
        // With the margin that every ratio has, this allows 1.02.
        bench.ratio(name, with.median, "without fuse", without.median, Goal::AtMost(1.0));
    }
    Ok(())
}
