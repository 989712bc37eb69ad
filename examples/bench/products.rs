//! rocarray's own matrix products beside BLAS, and the work that `fuse` runs inside them.

use rocarray::linalg::{MatmulElement, matmul_portable};
use rocarray::prelude::*;
use rocarray::random::Rng;
use rocarray::source::Program;
use rocarray::{Float, Numeric, fuse};

use crate::harness::{Bench, Goal, Result, Workload, verify};
use crate::raw::address;

#[path = "../examples/tile_product/kernel.rs"]
mod example;

const fn workload(
    name: &'static str,
    about: &'static str,
    run: fn(&mut Bench) -> Result,
) -> Workload {
    Workload { name, about, needs_gpu: true, run }
}

pub const WORKLOADS: &[Workload] = &[
    workload("matmul_kernel_f16", "`matmul_portable` beside BLAS, near 4096³", |bench| {
        tiles::<f16>(bench, 0.75)
    }),
    workload("matmul_kernel_f32", "the same in f32", |bench| tiles::<f32>(bench, 0.85)),
    workload("matmul_kernel_f64", "the same in f64", |bench| tiles::<f64>(bench, 0.85)),
    workload("tile_checks", "the example `tile_product`, with its checks and without", checks),
    workload("epilogues", "layers in f16, in `fuse` and outside it", epilogues),
];

/// Uniform in `-0.5..0.5`.
fn noise<T: Numeric>(shape: [usize; 2], seed: u64) -> rocarray::Result<RocArray<T>> {
    (&Rng::new(seed).uniform::<f32>(shape)? - 0.5).cast::<T>().eval()
}

/// Fails unless two results differ by no more than the rounding of a half.
fn verify_alike<T: Numeric>(ours: &RocArray<T>, theirs: &RocArray<T>) -> Result {
    let largest = theirs.cast::<f32>().abs().max()?;
    let error = (ours.cast::<f32>() - theirs.cast::<f32>()).abs().max()?;
    verify(error <= largest / 500.0, "the product")
}

/// `speed` is the goal, as a share of BLAS's. Odd sizes may fall 15% short of it.
fn tiles<T: MatmulElement + Float>(bench: &mut Bench, speed: f64) -> Result {
    let square = |side: usize| [side; 3];
    let cases = [
        ("4096³", square(4096), [false, false]),
        ("aᵀ b", square(4096), [true, false]),
        ("a bᵀ", square(4096), [false, true]),
        ("aᵀ bᵀ", square(4096), [true, true]),
        ("4000³", square(4000), [false, false]),
        ("4104³", square(4104), [false, false]),
        ("4095³", square(4095), [false, false]),
        ("4097³", square(4097), [false, false]),
        ("4001×3999×4003", [4001, 3999, 4003], [false, false]),
    ];
    for (name, sides, transposed) in &cases[..bench.size(cases.len(), 1)] {
        let [m, k, n] = bench.size(*sides, [40; 3]);
        let (a, b) = (noise::<T>([m, k], 1)?, noise::<T>([k, n], 2)?);
        let [a, b] = [(&a, transposed[0]), (&b, transposed[1])]
            .map(|(array, is_transposed)| if is_transposed { array.t() } else { array.view() });
        verify_alike(&matmul_portable(&a, &b)?, &a.matmul(&b)?)?;
        let [ours, blas] = bench.device_times(
            3,
            [&mut || Ok(matmul_portable(&a, &b).map(drop)?), &mut || Ok(a.matmul(&b).map(drop)?)],
        )?;
        let speed = if k == 4096 { speed } else { 0.85 * speed };
        bench.ratio(name, ours, "BLAS", blas, Goal::AtMost(1.0 / speed));
    }
    Ok(())
}

/// The baseline is the kernel's own C++, in which a check that fails does nothing.
fn checks(bench: &mut Bench) -> Result {
    let side = bench.size(4096, 40);
    let (a, b) = (noise::<f16>([side; 2], 1)?, noise::<f16>([side; 2], 2)?);
    let (mut c, d) = (RocArray::zeros([side; 2])?, RocArray::<f16>::zeros([side; 2])?);
    let (device, grid) = (a.device(), example::grid(&c));
    let target = device.target().ok_or("the device has no target")?;
    // Only the larger tiles are too much to declare, so that the launch must ask for them.
    let (shared_bytes, source) = match device.limits().shared_bytes >= 96 << 10 {
        true => (96 << 10, example::product::<64>(&a, &b, &mut c).source(grid, target)?),
        false => (0, example::product::<32>(&a, &b, &mut c).source(grid, target)?),
    };
    let failure = "#define ROC_FAIL goto fault";
    verify(source.contains(failure), "the way to remove the checks")?;
    let unchecked = Program::new("unchecked.hip", source.replace(failure, "#define ROC_FAIL"))
        .define("ROC_WAVE_SIZE", target.wave_size())
        .kernel("product_kernel")?;
    // Three words for faults, each view's address, shape and strides, and the length of `shared_slice`.
    let view = |array| [address(array), side as u64, side as u64, side as u64, 1];
    let words = [&[0; 3][..], &view(&a), &view(&b), &view(&d), &[0]].concat();
    let words: [u64; 19] = words.try_into().expect("those are the words");
    let call = || unchecked.call().arg(words).shared_bytes(shared_bytes);
    // SAFETY: the checked kernel passes its checks with such arguments, and the arrays are on this stream.
    let mut theirs = || Ok(unsafe { call().launch(grid) }?);
    let mut blas = || Ok(a.matmul(&b).map(drop)?);
    let [ours, theirs, blas] = bench.device_times(
        3,
        [&mut || Ok(example::multiply(&a, &b, &mut c)?), &mut theirs, &mut blas],
    )?;
    verify_alike(&c, &a.matmul(&b)?)?;
    verify_alike(&d, &c)?;
    bench.ratio("its checks", ours, "unchecked", theirs, Goal::AtMost(1.03));
    bench.ratio("tile_product", ours, "BLAS", blas, Goal::AtMost(1.0 / 0.75));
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
        let (x, w) = (noise::<f16>([m, k], 1)?, noise::<f16>([k, n], 2)?);
        let (bias, residual) = (noise::<f16>([1, n], 3)?, noise::<f16>([m, n], 4)?);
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
