//! Very long blocks of small statements: is the time linear, and the memory bounded?

use std::time::Instant;

use rocarray::prelude::*;

use crate::cold;
use crate::harness::{
    Bench, Goal, Options, Result, Workload, fuse_if, host_memory, median, verify,
};

pub const WORKLOADS: &[Workload] = &[Workload {
    name: "long_blocks",
    about: "one block of 1,000,000 small statements, against one of 100,000",
    needs_gpu: false,
    run: long_blocks,
}];

const LEN: usize = 256;

fn long_blocks(bench: &mut Bench) -> Result {
    let [short, long, host, pool] = cold::measure(bench, "long_blocks")?;
    bench.ratio("1,000,000 statements", long, "100,000", short, Goal::AtMost(11.0));
    bench.figure("growth of the host's peak memory", host, "MB", Goal::AtMost(10.0));
    bench.figure("growth of the pool's peak", pool, "MB", Goal::AtMost(1.0));
    Ok(())
}

/// Runs and checks one block, and gives its seconds. Each step is four statements, with a
/// temporary, a scalar and a position that change.
fn block(statements: usize, options: Options) -> Result<f64> {
    let (mut a, mut b) = (RocArray::<i64>::arange(0, LEN as i64, 1)?, RocArray::<i64>::zeros(LEN)?);
    let steps = 0..statements / 4;
    synchronize()?;
    let start = Instant::now();
    fuse_if(options.fuse, || {
        steps.clone().try_for_each(|step| {
            let scaled = (&a * 3 + step as i64).eval()?;
            b.update(|b| b ^ &scaled)?;
            b.assign_at(s![step % LEN], step as i64)?;
            a.update(|a| a + b.at(s![..;-1]))
        })
    })?;
    synchronize()?;
    let seconds = start.elapsed().as_secs_f64();

    let (mut x, mut y): (Vec<i64>, _) = ((0..LEN as i64).collect(), [0; LEN]);
    for step in steps {
        y.iter_mut().zip(&x).for_each(|(y, x)| *y ^= x.wrapping_mul(3).wrapping_add(step as i64));
        y[step % LEN] = step as i64;
        x.iter_mut().zip(y.iter().rev()).for_each(|(x, &y)| *x = x.wrapping_add(y));
    }
    verify(a.to_vec()? == x && b.to_vec()? == y, "the arrays after the block")?;
    Ok(seconds)
}

/// The seconds of the short and of the long block, and how many MB the long one adds to the peak
/// memory of the host and of the pool. The process must be new, so that the peaks are its own.
pub fn measure(options: Options) -> Result<[f64; 4]> {
    let (statements, rounds) = if options.quick { (8, 1) } else { (100_000, 3) };
    let pool = Device::current()?.pool();
    let peaks = || [host_memory("VmHWM"), pool.stats().peak as f64 / 1e6];
    block(statements, options)?;
    let short = median((0..rounds).map(|_| block(statements, options)).collect::<Result<_>>()?);
    let before = peaks();
    let long = block(10 * statements, options)?;
    let after = peaks();
    Ok([short, long, after[0] - before[0], after[1] - before[1]])
}
