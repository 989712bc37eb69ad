//! Requests of random shapes, from a cold cache: how long do they stall on compiles?
//!
//! A request stalls if the disk cache gains a kernel while it runs. Each stall is listed on
//! standard error. The same requests then run again, warm, and must give the same bits.

use std::time::Instant;

use rocarray::cache;
use rocarray::prelude::*;
use rocarray::random::{Philox, Rng};

use crate::cold;
use crate::harness::{Bench, Goal, Result, Workload, median, verify};

pub const WORKLOADS: &[Workload] = &[Workload {
    name: "service",
    about: "3000 requests of random shapes up to 1024 x 50000, from a cold cache",
    needs_gpu: false,
    run: service,
}];

fn service(bench: &mut Bench) -> Result {
    if bench.skip_full_size_on_cpu() {
        return Ok(());
    }
    let [first, stalls, kernels, stalled, median, total, hash] = cold::measure(bench, "service")?;
    bench.figure("first request", first, "s", Goal::None);
    bench.figure("later requests that stall", stalls, "", Goal::None);
    bench.figure("their new kernels", kernels, "", Goal::None);
    bench.figure("their time", stalled, "s", Goal::AtMost(2.0));
    bench.figure("warm request, median", median * 1e6, "us", Goal::None);
    bench.figure("warm requests, total", total, "s", Goal::None);
    bench.figure("hash of the results' bits", hash, "", Goal::None);
    Ok(())
}

#[roc_kernel]
fn blur(x: View<f32, 2>, y: ViewMut<f32, 2>) {
    let (id, [m, n]) = (global_id(), x.shape());
    let mut sum = 0.0;
    for d in 0..3 {
        sum += x[[id.y, (id.x + d).min(n - 1)]] + x[[(id.y + d).min(m - 1), id.x]];
    }
    y[[id.y, id.x]] = sum / 6.0;
}

/// Serves one request, and folds its result into `hash` (FNV-1a by words). Gives its seconds.
fn request(data: &RocArray<f32>, [m, n]: [usize; 2], hash: &mut u32) -> Result<f64> {
    let start = Instant::now();
    let x = data.slice(s![..m * n])?.reshape([m, n])?;
    let mut y = RocArray::zeros([m, n])?;
    blur(&x, &mut y).launch([n, m])?;
    let deviation = (y.variance_axis(1).insert_axis(1) + 1e-5).sqrt();
    let z = ((&y - y.mean_axis(1).insert_axis(1)) / deviation).eval()?;
    let e = (&z - z.max_axis(1).insert_axis(1)).exp();
    let p = (&e / e.sum_axis(1).insert_axis(1)).eval()?;
    let columns = p.sum_axis(0).eval()?.sorted()?;
    let total = columns.sum()?;
    let seconds = start.elapsed().as_secs_f64();

    verify((total / m as f32 - 1.0).abs() < 1e-3, &format!("{m} rows of {n} sum to {total}"))?;
    for x in columns.to_vec()?.into_iter().chain([total]) {
        *hash = (*hash ^ x.to_bits()).wrapping_mul(16_777_619);
    }
    Ok(seconds)
}

/// The figures of [`service`], in its order. The process must have an empty cache.
pub fn measure(quick: bool) -> Result<[f64; 7]> {
    let (count, largest) = if quick { (3, [8, 100]) } else { (3000, [1024, 50_000]) };
    let data = Rng::new(1).uniform::<f32>(largest[0] * largest[1])?;
    let mut random = Philox::new(3, 0);
    let mut length = |most: usize| (most as f64).powf(random.uniform_f64()) as usize;
    let shapes: Vec<_> = (0..count).map(|_| largest.map(&mut length)).collect();

    let [mut cold_hash, mut warm_hash] = [2_166_136_261; 2];
    let first = request(&data, shapes[0], &mut cold_hash)?;
    let at_first = cache::usage().entries;
    let (mut entries, mut stalls, mut stalled) = (at_first, 0.0, 0.0);
    for (number, &shape) in shapes.iter().enumerate().skip(1) {
        let seconds = request(&data, shape, &mut cold_hash)?;
        let new = cache::usage().entries.saturating_sub(entries);
        if new > 0 {
            eprintln!("request {number}, {shape:?}: {new} kernels, {:.0} ms", seconds * 1e3);
            (entries, stalls, stalled) = (entries + new, stalls + 1.0, stalled + seconds);
        }
    }
    let warm = shapes.iter().map(|&shape| request(&data, shape, &mut warm_hash));
    let warm = warm.collect::<Result<Vec<_>>>()?;
    verify(warm_hash == cold_hash, "the warm requests' bits differ from the cold ones'")?;
    let (kernels, total) = ((entries - at_first) as f64, warm.iter().sum());
    Ok([first, stalls, kernels, stalled, median(warm), total, warm_hash.into()])
}
