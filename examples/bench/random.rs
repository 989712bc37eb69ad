//! Arrays of random numbers. `examples/peers.py` times `uniform` in other libraries, in the same
//! way: wall time, with each call allocating its result.

use std::time::Instant;

use rocarray::prelude::*;
use rocarray::random::{Philox, Rng};

use crate::harness::{Bench, Goal, Result, Workload, verify};

pub const WORKLOADS: &[Workload] = &[Workload {
    name: "uniform",
    about: "2^28 uniform f32, and 1 GiB from each other distribution",
    needs_gpu: true,
    run: uniform,
}];

fn uniform(bench: &mut Bench) -> Result {
    let (len, mut rng) = (bench.size(1 << 28, 1 << 12), Rng::new(1));
    let seed = rng.clone().next_seed();
    let drawn = rng.uniform::<f32>(len)?;
    for stream in (0..len / 4).step_by(len / 256 + 1).chain([len / 4 - 1]) {
        let mut serial = Philox::new(seed, stream as u64);
        let four = drawn.slice(s![4 * stream..4 * stream + 4])?.to_vec()?;
        verify(four == [0; 4].map(|_| serial.uniform_f32()), "the host's numbers")?;
    }
    verify((drawn.mean()? - 0.5).abs() < 2.0 / (len as f32).sqrt(), "a mean of one half")?;
    drop(drawn);

    let mut time = |name, draw: &mut dyn FnMut() -> rocarray::Result<()>| -> Result {
        let calls = bench.size(10, 1);
        let [seconds] = bench.medians(9, [&mut || Ok(draw()?)], |job| {
            let start = Instant::now();
            (0..calls).try_for_each(|_| job())?;
            synchronize()?;
            Ok(start.elapsed().as_secs_f64() / f64::from(calls))
        })?;
        bench.figure(name, seconds * 1e6, "us", Goal::None);
        Ok(())
    };
    time("uniform f32", &mut || rng.uniform::<f32>(len).map(drop))?;
    time("normal f32", &mut || rng.normal::<f32>(len).map(drop))?;
    time("integers i32", &mut || rng.integers(0..1000i32, len).map(drop))?;
    time("uniform f64", &mut || rng.uniform::<f64>(len / 2).map(drop))?;
    time("normal f64", &mut || rng.normal::<f64>(len / 2).map(drop))?;
    time("zeros, for the speed of memory", &mut || RocArray::<f32>::zeros(len).map(drop))
}
