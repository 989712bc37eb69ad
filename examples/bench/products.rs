//! rocarray's own matrix products beside BLAS, and the work that `fuse` runs inside them.

use rocarray::linalg::{MatmulElement, matmul_portable};
use rocarray::prelude::*;
use rocarray::random::Rng;
use rocarray::{Float, Numeric, fuse};

use crate::harness::{Bench, Goal, Result, Workload, verify};

const fn workload(
    name: &'static str,
    about: &'static str,
    run: fn(&mut Bench) -> Result,
) -> Workload {
    Workload { name, about, needs_gpu: true, run }
}

pub const WORKLOADS: &[Workload] = &[
    workload("tiles_f16", "`matmul_portable` beside BLAS, near 4096³", |bench| {
        tiles::<f16>(bench, 0.75)
    }),
    workload("tiles_f32", "the same in f32", |bench| tiles::<f32>(bench, 0.85)),
    workload("tiles_f64", "the same in f64", |bench| tiles::<f64>(bench, 0.85)),
    workload("epilogues", "layers in f16, in `fuse` and outside it", epilogues),
];

fn normal<T: Numeric>(shape: [usize; 2], seed: u64) -> rocarray::Result<RocArray<T>> {
    Rng::new(seed).normal::<f32>(shape)?.cast::<T>().eval()
}

/// Fails unless two results differ by no more than the rounding of a half.
fn verify_alike<T: Numeric>(ours: &RocArray<T>, theirs: &RocArray<T>) -> Result {
    let largest = theirs.cast::<f32>().abs().max()?;
    let error = (ours.cast::<f32>() - theirs.cast::<f32>()).abs().max()?;
    verify(error <= largest / 500.0, "the product")
}

/// `speed` is the goal, as a share of BLAS's.
fn tiles<T: MatmulElement + Float>(bench: &mut Bench, speed: f64) -> Result {
    let square = |side: usize| [side; 3];
    let cases = [
        ("4096³", square(4096), [false, false]),
        ("aᵀ b", square(4096), [true, false]),
        ("a bᵀ", square(4096), [false, true]),
        ("aᵀ bᵀ", square(4096), [true, true]),
        ("4095³", square(4095), [false, false]),
        ("4097³", square(4097), [false, false]),
        ("4001×3999×4003", [4001, 3999, 4003], [false, false]),
    ];
    let mut even = 0.0;
    for (name, sides, transposed) in &cases[..bench.size(cases.len(), 1)] {
        let [m, k, n] = bench.size(*sides, [40; 3]);
        let (a, b) = (normal::<T>([m, k], 1)?, normal::<T>([k, n], 2)?);
        let [a, b] = [(&a, transposed[0]), (&b, transposed[1])]
            .map(|(array, is_transposed)| if is_transposed { array.t() } else { array.view() });
        verify_alike(&matmul_portable(&a, &b)?, &a.matmul(&b)?)?;
        let [ours, blas] = bench.device_times(
            3,
            [&mut || Ok(matmul_portable(&a, &b).map(drop)?), &mut || Ok(a.matmul(&b).map(drop)?)],
        )?;
        bench.ratio(name, ours, "BLAS", blas, Goal::AtMost(1.0 / speed));
        if *name == cases[0].0 {
            even = ours;
        } else if k != 4096 {
            bench.ratio(&format!("{name}, beside 4096³"), ours, "4096³", even, Goal::AtMost(1.15));
        }
    }
    Ok(())
}

fn epilogues(bench: &mut Bench) -> Result {
    let half = f16::from_f32;
    for (name, sides) in [
        ("relu", [16384, 512, 4096]),
        ("relu", [16384, 64, 4096]),
        ("relu", [4096, 4096, 4096]),
        ("residual", [16384, 512, 4096]),
        ("gelu", [16384, 768, 3072]),
    ] {
        let [m, k, n] = bench.size(sides, [40; 3]);
        let (x, w) = (normal::<f16>([m, k], 1)?, normal::<f16>([k, n], 2)?);
        let (bias, residual) = (normal::<f16>([1, n], 3)?, normal::<f16>([m, n], 4)?);
        let layer = || {
            let h = x.matmul(&w)? + &bias;
            match name {
                "relu" => h.maximum(half(0.0)).eval(),
                "residual" => (h + &residual).eval(),
                _ => {
                    let h = h.cast::<f32>();
                    let inner = 0.797_884_6 * (&h + 0.044715 * &h * &h * &h);
                    (0.5 * h * (1.0 + inner.tanh())).cast::<f16>().eval()
                }
            }
        };
        verify_alike(&fuse(layer)?, &layer()?)?;
        let [fused, apart] = bench.device_times(
            5,
            [&mut || Ok(fuse(layer).map(drop)?), &mut || Ok(layer().map(drop)?)],
        )?;
        bench.ratio(
            &format!("{name}, {m}×{k}×{n}"),
            fused,
            "without fuse",
            apart,
            Goal::AtMost(1.0),
        );
    }
    Ok(())
}
