//! How the host's time for a kernel's first launch grows with the kernel's size.

use std::time::Instant;

use rocarray::prelude::*;
use rocarray::{Launch, Target};

use crate::harness::{Bench, Goal, Result, Workload, median, verify};

pub const WORKLOADS: &[Workload] = &[Workload {
    name: "lowering",
    about: "lowering, proof and C++ of 10,000 checks against 1,000",
    needs_gpu: false,
    run: growth,
}];

/// Enough work-items that a launch proves its checks from its arguments.
const ITEMS: usize = 1 << 18;

#[roc_device]
fn straight(x: &[f32], i: usize) -> f32 {
    x[i]
}

#[roc_device]
fn guarded(x: &[f32], i: usize) -> f32 {
    if i < x.len() { x[i] } else { 0.0 }
}

/// Defines functions that each sum ten of the one before, over adjacent runs of elements.
macro_rules! tenfold {
    ($($name:ident = $f:ident * $run:literal;)*) => {$(
        #[roc_device]
        fn $name(x: &[f32], i: usize) -> f32 {
            $f(x, i) + $f(x, i + $run) + $f(x, i + 2 * $run) + $f(x, i + 3 * $run)
                + $f(x, i + 4 * $run) + $f(x, i + 5 * $run) + $f(x, i + 6 * $run)
                + $f(x, i + 7 * $run) + $f(x, i + 8 * $run) + $f(x, i + 9 * $run)
        }
    )*};
}

tenfold! {
    straight_10 = straight * 1;
    straight_100 = straight_10 * 10;
    straight_1000 = straight_100 * 100;
    straight_10000 = straight_1000 * 1000;
    guarded_10 = guarded * 1;
    guarded_100 = guarded_10 * 10;
    guarded_1000 = guarded_100 * 100;
    guarded_10000 = guarded_1000 * 1000;
}

type Kernel = for<'a> fn(&'a RocArray<f32>, &'a mut RocArray<f32>) -> Launch<'a>;
const SAMPLES: usize = 5;

/// A kernel is lowered once in a process, so each sample needs an instantiation of its own.
macro_rules! samples {
    ($sum:ident) => {{
        #[roc_kernel]
        fn sum<const SAMPLE: usize>(x: &[f32], y: &mut [f32]) {
            let i = global_id().x;
            y[i] = $sum(x, i) + SAMPLE as f32;
        }
        let kernels: [Kernel; SAMPLES] = [
            |x, y| sum::<0>(x, y),
            |x, y| sum::<1>(x, y),
            |x, y| sum::<2>(x, y),
            |x, y| sum::<3>(x, y),
            |x, y| sum::<4>(x, y),
        ];
        kernels
    }};
}

fn growth(bench: &mut Bench) -> Result {
    // `x` is too short for the launch, so that every check narrows the range of the id.
    let (x, mut y) = (RocArray::zeros(100_000)?, RocArray::zeros(ITEMS)?);
    let target = Target::new("gfx942")?;
    let forms = [
        ("straight", true, [samples!(straight_1000), samples!(straight_10000)]),
        ("guarded", false, [samples!(guarded_1000), samples!(guarded_10000)]),
    ];
    for (name, can_fail, sizes) in forms {
        let mut times = [Vec::new(), Vec::new()];
        for sample in 0..bench.size(SAMPLES, 1) {
            for ((kernels, checks), times) in sizes.iter().zip([1000, 10_000]).zip(&mut times) {
                let start = Instant::now();
                let source = kernels[sample](&x, &mut y).source(ITEMS, &target)?;
                times.push(start.elapsed().as_secs_f64());
                let left = source.matches("{ site = ").count();
                verify(left == if can_fail { checks } else { 0 }, "the checks that are left")?;
            }
        }
        let [small, large] = times.map(median);
        bench.ratio(&format!("10,000 checks, {name}"), large, "1,000", small, Goal::AtMost(15.0));
    }
    Ok(())
}
